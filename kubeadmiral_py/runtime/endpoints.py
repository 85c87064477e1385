"""/livez, /readyz and /metrics."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CollectorRegistry, generate_latest

from kubeadmiral_py.errors import Error

Check = Callable[[], str | None]  # what is wrong, if anything


def health_routes(live: Check, ready: Check) -> list[web.RouteDef]:
    """The two probes. Each answers 503 with the problem that its check finds."""

    def probe(path: str, check: Check) -> web.RouteDef:
        async def answer(_: web.Request) -> web.Response:
            problem = check()
            return web.Response(text=f"{problem or 'ok'}\n", status=503 if problem else 200)

        return web.get(path, answer)

    return [probe("/livez", live), probe("/readyz", ready)]


def metrics_routes(
    registry: CollectorRegistry, refresh: Callable[[], Awaitable[None]] | None = None
) -> list[web.RouteDef]:
    """The route that Prometheus scrapes."""

    async def answer(_: web.Request) -> web.Response:
        if refresh:
            await refresh()
        return web.Response(body=generate_latest(registry), headers={"Content-Type": "text/plain; version=0.0.4"})

    return [web.get("/metrics", answer)]


@asynccontextmanager
async def serving(routes: list[web.RouteDef], host: str, port: int) -> AsyncIterator[None]:
    """Serve the routes for the length of the block."""
    application = web.Application()
    application.add_routes(routes)
    async with listening(web.AppRunner(application, access_log=None, shutdown_timeout=1), host, port):
        yield


@asynccontextmanager
async def listening(runner: web.AppRunner, host: str, port: int) -> AsyncIterator[None]:
    """Run the server for the length of the block."""
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            why = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror  # without the address
            raise Error(f"cannot listen on {host} port {port}: {why}; give another --port") from None
        yield
    finally:
        await runner.cleanup()
