"""Following one kind: a paged list, and then watches from where the last one ended.

- Every object is delivered at least once in its latest version, and so is every deletion, even one that was missed.
- A missing CRD or permission is fatal until the first list has succeeded, and so is a forbidden first watch.
  Afterwards everything is retried.
"""

import asyncio
import logging
from collections.abc import Callable, Iterable
from contextlib import aclosing
from typing import NamedTuple, Protocol

import msgspec
import tenacity

from kubeadmiral_py.api import kinds
from kubeadmiral_py.api.kinds import Kind
from kubeadmiral_py.errors import Error
from kubeadmiral_py.kube import nesting
from kubeadmiral_py.kube.client import Client, Scope
from kubeadmiral_py.kube.transport import ApiError

log = logging.getLogger(__name__)

_GONE, _TOO_NEW = 410, 504  # the latter after etcd was restored from a backup
_LONGEST_WAIT = 5.0
_SHORTEST_WATCH = 1.0
_ITEMS_BETWEEN_YIELDS = 100


class Item(NamedTuple):
    """The body is left encoded, since most of what a watch brings is known already."""

    key: str
    version: str
    body: msgspec.Raw

    @classmethod
    def of(cls, body: msgspec.Raw) -> "Item":
        metadata = nesting.read_metadata(_HEAD, body).metadata
        return cls(kinds.make_key(metadata.namespace, metadata.name), metadata.resource_version, body)


class Store(Protocol):
    def put(self, kind: Kind, item: Item) -> None: ...
    def remove(self, kind: Kind, key: str) -> None: ...
    def known(self, kind: Kind) -> Iterable[str]: ...
    def watch_broke(self, kind: Kind, cause: str) -> None: ...


class _Metadata(msgspec.Struct, rename="camel"):
    name: str = ""
    namespace: str = ""
    resource_version: str = ""


class _Head(msgspec.Struct):
    metadata: _Metadata


_HEAD = msgspec.json.Decoder(_Head)


class Reflector:
    def __init__(self, client: Client, scope: Scope, store: Store, watch_seconds: int) -> None:
        self._client, self._scope, self._store, self._watch_seconds = client, scope, store, watch_seconds
        self._clock = client.transport.clock
        self._version: str | None = None
        self._following: asyncio.Task[None] | None = None
        self._relisted = asyncio.Event()
        self._watches = 0
        self.synced = asyncio.Event()
        # Told each key and version that the store was given. A deletion has no version.
        self.on_delivered: Callable[[str, str | None], None] = lambda key, version: None

    async def run(self) -> None:
        while True:
            async with asyncio.TaskGroup() as group:  # it takes a cancelled child for one that has ended
                self._following = group.create_task(self._follow())

    async def relist(self) -> None:
        """Returns once the store holds a list that was begun after this call."""
        self._version = None
        self._relisted.clear()
        if self._following:
            self._following.cancel()
        await self._relisted.wait()

    async def _follow(self) -> None:
        while True:
            await tenacity.AsyncRetrying(
                retry=tenacity.retry_if_exception_type(ApiError),
                wait=tenacity.wait_random_exponential(0.2, _LONGEST_WAIT, min=0.05),
                sleep=self._clock.sleep,
            )(self._list_or_watch)

    async def _list_or_watch(self) -> None:
        kind = self._scope.kind
        try:
            await (self._list() if self._version is None else self._watch(self._version))
        except ApiError as error:
            may_never_watch = self._version is not None and self._watches == 1 and error.status == 403
            if may_never_watch or (not self.synced.is_set() and error.status in (401, 403, 404)):
                raise cannot_read(kind, error) from None
            if expired := error.status in (_GONE, _TOO_NEW):
                self._version = None
            self._store.watch_broke(kind, "expired" if expired else "error" if error.status else "connection")
            log.warning("a list or watch broke, and is retried", extra={"kind": kind.name, "why": str(error)})
            raise

    async def _list(self) -> None:
        kind, version = self._scope.kind, ""
        missing = set(self._store.known(kind))
        pages = self._client.pages(self._scope)
        following = asyncio.ensure_future(anext(pages, None))
        try:
            while page := await following:
                following = asyncio.ensure_future(anext(pages, None))  # the server encodes it while we read this one
                version = page.version
                for count, item in enumerate(map(Item.of, page.items)):
                    if count % _ITEMS_BETWEEN_YIELDS == 0:
                        await asyncio.sleep(0)
                    missing.discard(item.key)
                    self._put(item)
        finally:
            following.cancel()
        for key in missing:
            self._remove(key)
        self._version = version
        self.synced.set()
        self._relisted.set()

    async def _watch(self, version: str) -> None:
        started = self._clock.monotonic()
        self._watches += 1
        async with aclosing(self._client.watch(self._scope, version, self._watch_seconds)) as events:
            async for event in events:
                item = Item.of(event.object)
                if event.type == "DELETED":
                    self._remove(item.key)
                elif event.type != "BOOKMARK":
                    self._put(item)
                self._version = item.version
        if self._version == version and self._clock.monotonic() - started < _SHORTEST_WATCH:
            raise ApiError(0, "the watch was closed at once")

    def _put(self, item: Item) -> None:
        self._store.put(self._scope.kind, item)
        self.on_delivered(item.key, item.version)

    def _remove(self, key: str) -> None:
        self._store.remove(self._scope.kind, key)
        self.on_delivered(key, None)


def cannot_read(kind: Kind, error: ApiError) -> Error:
    advice = {
        401: "the credentials were refused",
        403: "the account needs permission to get, list and watch them",
        404: "their CRD is not installed; `kubeadmiral-py crds` prints it",
    }.get(error.status)
    return Error(f"cannot read {kind.plural}: " + (f"{advice} ({error})" if advice else str(error)))
