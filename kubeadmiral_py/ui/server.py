"""Putting the server together, and running it until it is told to stop."""

import asyncio
from collections.abc import Callable

from aiohttp import web

from kubeadmiral_py.kube.clock import Clock
from kubeadmiral_py.runtime import endpoints
from kubeadmiral_py.runtime.manager import Manager
from kubeadmiral_py.ui import guard
from kubeadmiral_py.ui.board import Board
from kubeadmiral_py.ui.reading import Source
from kubeadmiral_py.ui.routes import Routes, errors_as_text

_LOOPBACK = "127.0.0.1"  # there is no flag for another address, since the page has no login


async def serve(source: Source, port: int, stop: asyncio.Event, listening: Callable[[str], None], clock: Clock) -> None:
    """Serve the page, and pass its URL to `listening`. Raises if the source fails, for example on a missing CRD."""
    board = Board(source, clock)
    application = web.Application(middlewares=[guard.refuse_strangers, errors_as_text])
    application.on_response_prepare.append(guard.add_headers)
    application.add_routes(Routes(source, board).table())
    # With handler_cancellation, closing or leaving a page cancels the work that it asked for.
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
    async with endpoints.listening(runner, _LOOPBACK, port):
        listening(f"http://{_LOOPBACK}:{runner.addresses[0][1]}/")
        manager = Manager(source)
        manager.add(board.run)
        await manager.run(stop)
