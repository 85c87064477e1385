"""From process start to the first placement, against a bare list of the same objects."""

import time
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing
from uuid import uuid4

import msgspec

from benchmarks import etcd, yardsticks
from benchmarks.figures import Figure
from benchmarks.scheduler import Scheduler
from kubeadmiral_py.api import kinds
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.kube.client import Client, Scope
from kubeadmiral_py.sandbox.plane import ControlPlane

MANY = 100_000
_OBJECTS = Scope(kinds.OBJECT)


async def latest_version(client: Client) -> str:
    return (await anext(client.pages(_OBJECTS))).version


async def next_change(client: Client, version: str, selector: str = "") -> None:
    """Wait for an object to be written after `version`."""
    async with aclosing(client.watch(_OBJECTS._replace(selector=selector), version, 600)) as events:
        while (await anext(events)).type == "BOOKMARK":
            pass


def figures(when: str, seconds: float, listing: float) -> list[Figure]:
    allowed = round(1.5 * listing + 0.5, 2)
    return [
        Figure(f"A bare list of the objects {when}, seconds", listing),
        Figure(f"From process start to the first placement {when}, seconds", seconds, at_most=allowed),
    ]


async def large_restart(plane: ControlPlane, client: Client, new: Manifest) -> AsyncIterator[Figure]:
    """Multiply the scheduled objects, add one that is new, and start the controller."""
    version, scheduled = await latest_version(client), await etcd.read(plane)
    await etcd.write(plane, _copies(scheduled, MANY // len(scheduled) - 1))
    await client.create(kinds.OBJECT, merge(new, {"metadata": {"name": "new", "labels": {"new": "yes"}}}))
    await next_change(client, version, "new")  # by now the server's cache has taken in the copies
    listing, version = await yardsticks.listing_seconds(client), await latest_version(client)
    started, scheduler = time.perf_counter(), Scheduler(plane)
    try:
        await next_change(client, version)
        for figure in figures("on a restart with 100,000", time.perf_counter() - started, listing):
            yield figure
        await scheduler.rests()
        yield Figure("Writes then, apart from the new object's", await scheduler.metric("writes_total") - 1, at_most=0)
        yield Figure("Peak memory with 100,000 objects, MiB", scheduler.peak_mib, at_most=600)
    finally:
        scheduler.kill()


def _copies(manifests: list[Manifest], times: int) -> Iterator[Manifest]:
    for encoded in map(msgspec.json.encode, manifests):
        for number in range(times):
            copy = msgspec.json.decode(encoded.replace(b'"app-', b'"app%d-' % number))
            copy["metadata"]["uid"] = str(uuid4())
            yield copy
