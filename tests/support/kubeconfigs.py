"""Kubeconfigs, and loopback servers that say who called them."""

import asyncio
import json
import os
from contextlib import asynccontextmanager, suppress

import yaml
from aiohttp import web

from kubeadmiral_py.kube import kubeconfig
from kubeadmiral_py.sandbox.process import LOOPBACK, free_port


def isolate(monkeypatch, directory):
    """Hide this machine's own kubeconfig, service account and proxies."""
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(("KUBECONFIG", "KUBERNETES_", "POD_NAMESPACE")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(directory))
    monkeypatch.setattr(kubeconfig, "SERVICE_ACCOUNT", directory / "account")
    monkeypatch.chdir(directory)


def document(cluster, user, name="x", **context):
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, **context}}],
    }


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else yaml.safe_dump(content))
    return str(path)


@asynccontextmanager
async def echo_server(name, tls):
    """Gives its port. Every answer has the server's name, the path, and the caller's credentials."""

    async def answer(request):
        headers = [(key.lower(), value) for key, value in request.headers.items()]
        certificate = request.transport.get_extra_info("peercert")
        seen = {
            "server": name,
            "path": request.path,
            "token": request.headers.get("Authorization", "").removeprefix("Bearer "),
            "as": sorted(header for header in headers if header[0].startswith("impersonate-")),
            "certificate": certificate["subject"][0][0][1] if certificate else None,
        }
        return web.Response(text=json.dumps(seen))

    runner, port = web.ServerRunner(web.Server(answer), shutdown_timeout=0.1), free_port()
    await runner.setup()
    await web.TCPSite(runner, LOOPBACK, port, ssl_context=tls).start()
    try:
        yield port
    finally:
        await runner.cleanup()


class Tunnel:
    """An HTTP proxy that takes every CONNECT to one loopback port, and keeps the passwords that it was shown."""

    def __init__(self, port):
        self.port, self.passwords, self.refuses, self._tasks = port, [], False, []

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, LOOPBACK, 0)
        self.address = f"{LOOPBACK}:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        await asyncio.gather(*self._tasks)

    async def _serve(self, reader, writer):
        self._tasks.append(asyncio.current_task())
        lines = (await reader.readuntil(b"\r\n\r\n")).decode().splitlines()
        self.passwords += [line.split()[-1] for line in lines if line.lower().startswith("proxy-authorization")]
        if self.refuses:
            writer.write(b"HTTP/1.1 407 No\r\nContent-Length: 0\r\n\r\n")
            writer.close()
            return
        far_reader, far_writer = await asyncio.open_connection(LOOPBACK, self.port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))


async def _copy(reader, writer):
    with suppress(OSError):
        while chunk := await reader.read(2**16):
            writer.write(chunk)
    writer.close()
