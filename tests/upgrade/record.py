"""Freeze what a release stores: `python -m tests.upgrade.record SOURCE OUTPUT`, with its dependencies installed."""

import asyncio
import json
import sys
import time
from pathlib import Path

import click
import yaml

from kubeadmiral_py.api import times
from kubeadmiral_py.sandbox.plane import ControlPlane
from kubeadmiral_py.sandbox.process import Process, free_port
from tests.support.live import Live, install
from tests.upgrade.scenario import history

_QUIET_SECONDS = 4  # nothing shows when another process has decided to do nothing
_SERVERS_OWN = ("managedFields", "resourceVersion", "uid")


def start_release(plane, source):
    port = free_port()
    program = f"import sys; sys.path.insert(0, {str(source)!r}); from kubeadmiral_py.cli.main import main; main()"
    flags = [f"--kubeconfig={plane.kubeconfig}", f"--port={port}", f"--prometheus-port={port}"]
    return Process([sys.executable, "-c", program, "run", *flags], plane.directory / "release.log")


async def at_rest(live):
    earlier = None
    while (dump := await live.dump()) != earlier:
        earlier = dump
        await asyncio.sleep(_QUIET_SECONDS)
    return dump


async def run_release(live, source):
    """Take it through the scenario, and stop it. Returns what the API server then holds."""
    release = start_release(live.plane, source)
    try:
        for stage in history(int(time.time())):
            await live.apply(*stage)
            await at_rest(live)
        assert release.child.poll() is None, release.log.read_text()
        release.child.terminate()
        await asyncio.to_thread(release.child.wait)
    finally:
        release.kill()
    return await live.dump()


def definitions(source):
    return [yaml.safe_load(path.read_text()) for path in sorted((source / "crds").glob("*.yaml"))]


def freeze(dump, output):
    """One manifest to a line, after a line with the time."""
    bare = [m | {"metadata": {k: v for k, v in m["metadata"].items() if k not in _SERVERS_OWN}} for m in dump]
    lines = [{"stoppedAt": times.format_time(time.time())}, *bare]
    output.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))


async def record(source, output):
    with ControlPlane() as plane:
        await install(plane, definitions(source))
        async with Live(plane) as live:
            freeze(await run_release(live, source), output)


@click.command()
@click.argument("source", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.argument("output", type=click.Path(dir_okay=False, path_type=Path))
def main(source, output):
    asyncio.run(record(source, output))


if __name__ == "__main__":
    main()
