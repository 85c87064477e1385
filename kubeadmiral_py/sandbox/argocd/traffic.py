"""The real nginx on loopback, in front of a stand-in back end for each member, under steady requests."""

import asyncio
import grp
import os
import pwd
import signal
import sys
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

import aiohttp
from aiohttp import web

from kubeadmiral_py.runtime.endpoints import serving
from kubeadmiral_py.sandbox import programs
from kubeadmiral_py.sandbox.plane import ControlPlane
from kubeadmiral_py.sandbox.process import LOOPBACK, Process, free_port, listens

FAILED = "failed"
_PAUSE = 0.02  # between requests
_PATIENCE = 90
# It never retries on another cluster, which would hide a request that was sent to one with no ready pod.
_CONFIG = """
daemon off;
user {user};
pid nginx.pid;
events {{}}
http {{
  access_log off;
  {temporary}
  include upstream.conf;
  server {{
    listen {address};
    location / {{ proxy_pass http://fleet; proxy_next_upstream off; }}
  }}
}}
"""
_TEMPORARY = " ".join(f"{name}_temp_path {name};" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))

ReadyPods = Callable[[], Mapping[str, int]]  # by member


@asynccontextmanager
async def under_load(
    hub: ControlPlane, members: list[str], ready: ReadyPods, follower: Path, placement: str
) -> AsyncIterator[Counter[str]]:
    """Yield the answers so far, by member or as FAILED. `follower` is the script that writes nginx's weights."""
    nginx = programs.installed("nginx", "nginx").with_name("sbin") / "nginx"
    directory = hub.directory / f"nginx-{free_port()}"
    directory.mkdir()
    port, ports = free_port(), {name: free_port() for name in members}
    (directory / "nginx.conf").write_text(
        _CONFIG.format(user=_user(), temporary=_TEMPORARY, address=f"{LOOPBACK}:{port}")
    )
    async with AsyncExitStack() as stack:
        for name in members:
            await stack.enter_async_context(
                serving([web.get("/", partial(_answer, name, ready))], LOOPBACK, ports[name])
            )
        addresses = (f"{name}={LOOPBACK}:{each}" for name, each in ports.items())
        command = ["env", f"KUBECONFIG={hub.kubeconfig}", sys.executable, follower, placement, directory, *addresses]
        following = Process(command, directory / "weights.log")
        stack.callback(following.kill)
        await asyncio.to_thread(following.wait_until, (directory / "upstream.conf").exists)
        command = [nginx, "-e", "stderr", "-p", directory, "-c", directory / "nginx.conf"]
        proxy = Process(command, directory / "nginx.log")
        stack.callback(_stop, proxy)
        await asyncio.to_thread(proxy.wait_until, partial(listens, port))
        answers: Counter[str] = Counter()
        done = asyncio.Event()
        requests = asyncio.create_task(_request(f"http://{LOOPBACK}:{port}/", answers, done))
        try:
            yield answers
        finally:
            done.set()
            await requests  # a connection that reaches a server as it closes would stay open


def _user() -> str:
    """Under root, nginx would run its workers as a user and group that may not exist."""
    return f"{pwd.getpwuid(os.geteuid()).pw_name} {grp.getgrgid(os.getegid()).gr_name}"


def _stop(proxy: Process) -> None:
    """SIGKILL would leave its workers running."""
    proxy.child.send_signal(signal.SIGTERM)
    proxy.child.wait(_PATIENCE)


async def _answer(name: str, ready: ReadyPods, _: web.Request) -> web.Response:
    return web.Response(text=name, status=200 if ready().get(name) else 503)


async def _request(url: str, answers: Counter[str], done: asyncio.Event) -> None:
    while not done.is_set():
        try:
            async with aiohttp.request("GET", url, raise_for_status=True) as reply:
                answers[await reply.text()] += 1
        except (aiohttp.ClientError, TimeoutError):
            answers[FAILED] += 1
        await asyncio.sleep(_PAUSE)
