"""What the API server can do with no scheduler: the units in which the live figures are given."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

import msgspec

from kubeadmiral_py.api import kinds
from kubeadmiral_py.api.kinds import Kind
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.kube.client import Client, Scope, path_of
from kubeadmiral_py.kube.transport import Request

T = TypeVar("T")

_CONNECTIONS = 16


async def on_every_connection(items: Iterable[T], work: Callable[[T], Awaitable[object]]) -> None:
    remaining = iter(items)

    async def connection() -> None:
        for item in remaining:
            await work(item)

    await asyncio.gather(*(connection() for _ in range(_CONNECTIONS)))


async def write_ceiling(client: Client, kind: Kind = kinds.OBJECT) -> float:
    """The most updates a second that this API server takes.

    The bodies are made beforehand and the replies left unread, so that the client costs as little as it can.
    """
    updates = []
    for manifest in await client.items(Scope(kind)):
        path = path_of(kind, *kinds.split_key(kinds.key_of(manifest)))
        change = {"metadata": {"annotations": {"benchmark": manifest["metadata"]["resourceVersion"]}}}
        body = msgspec.json.encode(merge(manifest, change))
        updates.append(Request("PUT", path, "", {"Content-Type": "application/json"}, body=body))

    async def send(update: Request) -> None:
        async with client.transport.open(update) as response:
            await response.read()

    started = time.perf_counter()
    await on_every_connection(updates, send)
    return len(updates) / (time.perf_counter() - started)


async def listing_seconds(client: Client) -> float:
    """How long a running client takes to list the clusters, policies and objects side by side, and parse none."""

    async def list_all(kind: Kind) -> None:
        async for _ in client.pages(Scope(kind)):
            pass

    started = time.perf_counter()
    await asyncio.gather(*map(list_all, (kinds.CLUSTER, kinds.POLICY, kinds.OBJECT)))
    return time.perf_counter() - started
