"""Plugin servers on loopback, and the manifests that point at them."""

import asyncio
import inspect
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from typing import Any, NamedTuple

from aiohttp import web

from kubeadmiral_py import sdk
from kubeadmiral_py.api import kinds
from tests.support.build import profile

LOOPBACK = "127.0.0.1"
PER_CLUSTER, BATCH = ["v1alpha1"], ["batch.v1", "v1alpha1"]


class Request(NamedTuple):
    path: str
    body: Any
    headers: dict
    connection: tuple


class Stub:
    """Answers each path with JSON, or with what a function of the body gives: JSON or a response, maybe awaited."""

    def __init__(self, **replies):
        self.replies, self.requests = replies, []

    def bodies(self, path):
        return [request.body for request in self.requests if request.path == f"/{path}"]

    def application(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_route("*", "/{path:.*}", self._handle)
        return app

    async def _handle(self, request):
        body, peer = await request.json(), request.transport.get_extra_info("peername")
        self.requests.append(Request(request.path_qs, body, dict(request.headers), peer))
        reply = self.replies[request.path.rpartition("/")[2]]
        reply = reply(body) if callable(reply) else reply
        reply = await reply if inspect.isawaitable(reply) else reply
        if reply is HANG_UP:
            request.transport.close()
            return web.Response()
        return reply if isinstance(reply, web.StreamResponse) else web.json_response(reply)


HANG_UP = object()


async def hang(_):
    await asyncio.Event().wait()


@contextmanager
def served(plugin, *, tls=None, port=0):
    """Serve a Stub, an SDK plugin or an aiohttp application from a thread. Gives its URL."""
    if isinstance(plugin, sdk.Plugin | sdk.Extender):
        plugin = sdk.application(plugin)
    app = plugin.application() if isinstance(plugin, Stub) else plugin
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    loop, listener = asyncio.new_event_loop(), socket.create_server((LOOPBACK, port))
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()

    async def start():
        await runner.setup()
        await web.SockSite(runner, listener, ssl_context=tls).start()

    async def stop():
        # asyncio leaks a socket that it has accepted but not yet set up when its server closes.
        loop.remove_reader(listener)
        for _ in range(5):
            await asyncio.sleep(0)
        await runner.cleanup()
        # A connection that is still shaking hands belongs to a task that the runner does not know.
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    try:
        asyncio.run_coroutine_threadsafe(start(), loop).result()
        yield f"{'https' if tls else 'http'}://{LOOPBACK}:{listener.getsockname()[1]}"
    finally:
        asyncio.run_coroutine_threadsafe(stop(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@contextmanager
def served_by_python(*arguments):
    """Run a program that calls `sdk.serve` on port 0. Gives the URL that it announces."""
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True) as child:
        try:
            yield next(word for word in child.stdout.readline().split() if "://" in word)
        finally:
            child.terminate()
    assert child.returncode == 0


@contextmanager
def refusing():
    """The URL of a port that is held, but not listened on."""
    with socket.socket() as held:
        held.bind((LOOPBACK, 0))
        yield f"http://{LOOPBACK}:{held.getsockname()[1]}"


def webhook(url, versions=PER_CLUSTER, name="hook", **spec):
    paths = {f"{stage}Path": f"/{stage}" for stage in ("filter", "score", "select")}
    return kinds.WEBHOOK.manifest(name, spec={"payloadVersions": versions, "urlPrefix": url, **paths, **spec})


def extender_profile(url, *verbs, **args):
    """Profile `x`, with an extender `ext` that has these verbs."""
    stages = {stage: ["ext"] for verb, stage in (("filter", "filter"), ("prioritize", "score")) if verb in verbs}
    args = {"plugin": "Extender", "urlPrefix": url, **{f"{verb}Verb": verb for verb in verbs}, **args}
    return profile(config={"ext": args}, **stages)


def name_of(manifest):
    return manifest["metadata"]["name"]


def scores_of(scene, plugin, name="web"):
    """What a score plugin gave each feasible cluster, its weight included."""
    selection = scene.decisions[name].trace.selection
    names, column = selection.index.names_at(selection.feasible), selection.scores[plugin]
    return dict.fromkeys(names, column) if isinstance(column, int) else dict(zip(names, column.tolist(), strict=True))


def reason_for(scene, cluster):
    trace = scene.decision.trace
    at = scene.decision.cycle.index.positions[cluster]
    return next(verdict.reason_for(at) for _, verdict in trace.selection.verdicts if not verdict.passed[at])
