"""What the stand-ins share: a watched copy of an API server's objects, and the loop that acts on it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable

import msgspec

from kubeadmiral_py.api import kinds
from kubeadmiral_py.api.kinds import Kind, Manifest
from kubeadmiral_py.errors import Error
from kubeadmiral_py.kube.client import Client, Scope, path_of
from kubeadmiral_py.kube.reflector import Item
from kubeadmiral_py.kube.transport import ApiError, Request
from kubeadmiral_py.runtime.informers import Informers, Watch

log = logging.getLogger(__name__)

_WATCH_SECONDS = 600
_RETRY_SECONDS = 1.0
_PASSING = (0, 404, 409)  # transient errors: a stopped member, or a mirror that is a moment behind


class Mirror(Informers):
    """Every object of some kinds on one API server, kept up to date by watches."""

    def __init__(self, client: Client, watched: Iterable[Kind]) -> None:
        self.client, self.clock = client, client.transport.clock
        self.objects: dict[Kind, dict[str, Manifest]] = {kind: {} for kind in watched}
        super().__init__(client, [Watch(Scope(kind)) for kind in self.objects], _WATCH_SECONDS)

    def all(self, *wanted: Kind) -> list[Manifest]:
        return [manifest for kind in wanted for manifest in self.objects[kind].values()]

    def put(self, kind: Kind, item: Item) -> None:
        # A list of a built-in kind leaves the type out of its items.
        typed = {"apiVersion": kind.api_version, "kind": kind.name}
        old = self.objects[kind].get(item.key)
        self.objects[kind][item.key] = typed | msgspec.json.decode(item.body)
        self.notify(kind, item.key, old, self.objects[kind][item.key])

    def remove(self, kind: Kind, key: str) -> None:
        self.notify(kind, key, self.objects[kind].pop(key, None), None)

    def known(self, kind: Kind) -> Iterable[str]:
        return self.objects[kind]


class Loop:
    """Calls `reconcile` on each of `items()`, whenever a mirror changes, and again a little after a failure."""

    def __init__(
        self,
        items: Callable[[], list[Manifest]],
        reconcile: Callable[[Manifest], Awaitable[None]],
        *mirrors: Mirror,
    ) -> None:
        self._items, self._reconcile, self._clock = items, reconcile, mirrors[0].clock
        self._due = asyncio.Event()
        for mirror in mirrors:
            mirror.listeners.append(self.wake)

    def wake(self, *_: object) -> None:
        self._due.set()

    async def run(self) -> None:
        while True:
            self._due.clear()
            if await reconcile_each(self._items(), self._reconcile):
                await self._due.wait()
                continue
            retry = self._clock.call_later(_RETRY_SECONDS, self.wake)
            await self._due.wait()
            retry.cancel()


async def reconcile_each(items: list[Manifest], reconcile: Callable[[Manifest], Awaitable[None]]) -> bool:
    """Whether all succeeded. One that fails does not stop the rest."""
    succeeded = True
    for item in items:
        try:
            await reconcile(item)
        except Error as error:
            succeeded = False
            level = logging.DEBUG if isinstance(error, ApiError) and error.status in _PASSING else logging.WARNING
            log.log(level, "a stand-in will try again", extra={"object": kinds.key_of(item), "why": str(error)})
    return succeeded


async def patch_unchanged(client: Client, kind: Kind, seen: Manifest, patch: Manifest, *, status: bool = False) -> None:
    """A merge patch that fails with a conflict if the object is no longer as it was seen."""
    metadata = patch.get("metadata", {}) | {"resourceVersion": seen["metadata"]["resourceVersion"]}
    await client.patch(kind, kinds.key_of(seen), patch | {"metadata": metadata}, status=status)


async def delete_now(client: Client, kind: Kind, seen: Manifest) -> None:
    """Delete an object with no grace period, and what it owns too: by default a Job's pods are orphaned."""
    metadata = seen["metadata"]
    path = path_of(kind, metadata.get("namespace", ""), metadata["name"])
    options = {"gracePeriodSeconds": 0, "propagationPolicy": "Background", "preconditions": {"uid": metadata["uid"]}}
    headers = {"Content-Type": "application/json"}
    request = Request("DELETE", path, kind.plural, headers, body=msgspec.json.encode(options))
    try:
        async with client.transport.open(request) as response:
            await response.read()
    except ApiError as error:
        if error.status != 404:
            raise


def is_deleted(manifest: Manifest) -> bool:
    return "deletionTimestamp" in manifest["metadata"]


def owned_by(owner: Manifest) -> list[Manifest]:
    """The ownerReferences of an object that `owner` controls."""
    identity = {"name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"]}
    return [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], **identity, "controller": True}]
