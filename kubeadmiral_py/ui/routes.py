"""The server's routes, which are all GETs. Those under /api are private to the page's own scripts."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from kubeadmiral_py import browser
from kubeadmiral_py.api import placements
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.api.text import printable, reworded
from kubeadmiral_py.errors import Error
from kubeadmiral_py.ui import guard, lists
from kubeadmiral_py.ui.board import Board
from kubeadmiral_py.ui.overview import Overview
from kubeadmiral_py.ui.panels import drain_page, explained
from kubeadmiral_py.ui.reading import Source, run_in_thread

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


class Routes:
    """The handlers. Those under /api answer from the board's latest overview, so that the parts of the page agree."""

    def __init__(self, source: Source, board: Board) -> None:
        self._source, self._board = source, board
        self._one_what_if = asyncio.Lock()  # each what-if takes a copy of the world, and a core

    def table(self) -> list[web.RouteDef]:
        files = {f"/static/{each.name}": each for each in Path(__file__).with_name("static").iterdir()}
        files |= {f"/browser/static/{each.name}": each for each in browser.STATIC.iterdir()}
        files["/"] = files.pop("/static/index.html")
        return [
            *(web.get(path, _asset(file)) for path, file in files.items() if file.suffix in _TYPES),
            web.get("/api/fleet", self._fleet),
            *(web.get(f"/api/{listing.__name__}", self._list(listing)) for listing in lists.LISTS),
            web.get("/api/explain", self._explain),
            web.get("/what-if", self._what_if),
        ]

    async def _fleet(self, request: web.Request) -> web.Response:
        """The source's state and the overview. The overview is omitted if the query's `seen` is its version."""
        source, board = self._source, self._board
        await board.refresh()
        if board.failure:
            raise web.HTTPInternalServerError(text=board.failure)
        lost = source.loss._asdict() if source.loss else None
        state = {"name": source.name, "live": source.is_live, "lost": lost, "behind": board.is_behind}
        overview = board.overview.as_json() if board.overview and request.query.get("seen") != board.version else None
        return _json({"source": state, "version": board.version, "overview": overview})

    def _list(self, listing: Callable[[Overview, lists.Query], Manifest]) -> Handler:
        async def answer(request: web.Request) -> web.Response:
            return _json(listing(self._overview(), request.query))

        return answer

    async def _explain(self, request: web.Request) -> web.Response:
        return _json(await explained(self._overview(), request.query.get("name", "")))

    async def _what_if(self, request: web.Request) -> web.Response:
        self._overview()  # answers 503 until the fleet has been read
        async with self._one_what_if:
            reading, cluster = self._source.read(), request.query.get("drain", "")
            page = await run_in_thread(reading, lambda runner: drain_page(reading, runner, cluster))
        # The report sets its own Content-Security-Policy in a meta tag, but frame-ancestors works only as a header.
        headers = {guard.POLICY: "frame-ancestors 'self'"}
        body = page.encode(errors="backslashreplace")
        return web.Response(body=body, content_type="text/html", charset="utf-8", headers=headers)

    def _overview(self) -> Overview:
        overview = self._board.overview
        if overview is None or not overview.is_whole:
            raise web.HTTPServiceUnavailable(text="The fleet has not been read yet.")
        return overview


@web.middleware
async def errors_as_text(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Send an `Error` as plain text, since its message is meant for the user. The what-if frame may show it too."""
    try:
        return await handler(request)
    except Error as error:
        headers = {guard.POLICY: "default-src 'none'; frame-ancestors 'self'"}
        raise web.HTTPUnprocessableEntity(text=printable(str(error)), headers=headers) from None


def _json(answer: Manifest) -> web.Response:
    """A JSON reply that names each Placement as the commands do. /api/explain accepts that name too."""
    return web.json_response(reworded(answer, placements.as_written))


def _asset(file: Path) -> Handler:
    body = file.read_bytes()

    async def answer(_: web.Request) -> web.Response:
        return web.Response(body=body, content_type=_TYPES[file.suffix], charset="utf-8")

    return answer
