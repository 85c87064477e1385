"""Watches on a member, and whether what they have delivered can be trusted to be current."""

import logging
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any

import msgspec

from kubeadmiral_py.api.kinds import Kind
from kubeadmiral_py.kube.client import Client, Scope
from kubeadmiral_py.kube.reflector import Item
from kubeadmiral_py.kube.transport import Request
from kubeadmiral_py.runtime.informers import Informers, Watch

log = logging.getLogger(__name__)

_WATCH_SECONDS = 60  # short, so that we notice a stalled watch before the last report expires

Reader = Callable[[msgspec.Raw], Any]  # returns what a report needs of an object; an empty value drops it


class MemberWatches(Informers):
    """The base of the agent's caches. Each needs a client that nothing else uses."""

    drops_unreadable = False  # whether to forget an object whose new version cannot be read

    def __init__(
        self,
        client: Client,
        readers: Mapping[Kind, Reader],
        needed: Sequence[Kind],
        optional: Container[Kind],
        catch_up_seconds: float,
    ) -> None:
        super().__init__(client, [Watch(Scope(kind), kind in optional) for kind in readers], _WATCH_SECONDS)
        self._readers = readers
        self.objects: dict[Kind, dict[str, Any]] = {kind: {} for kind in readers}
        self.clock, self._catch_up_seconds = client.transport.clock, catch_up_seconds
        self._needed = needed  # the kinds without which nothing is reported
        self._watched_since: dict[str, float] = {}  # by plural, while that watch is unbroken
        self.revision = 0  # rises with each change that could alter the report
        client.transport.on_reply = self._replied

    def problem(self) -> str | None:
        """Why the cache may be out of date, or None if it is current."""
        for kind in self._needed:
            since = self._watched_since.get(kind.plural)
            if since is None:
                return f"the cluster's {kind.plural} are not being watched"
            # A new watch may still be replaying missed events, or may be about to fail with 410 Gone.
            if self.clock.monotonic() - since < self._catch_up_seconds:
                return f"the watch on {kind.plural} is catching up"
        for kind, reflector in self.reflectors.items():
            if not (reflector.synced.is_set() or reflector.last_error):
                return f"the cluster's {kind.plural} are being listed"
        return None

    @property
    def version(self) -> object:
        """Changes whenever the report may."""
        return self.revision, self.unread()

    def unread(self) -> set[Kind]:
        """The optional kinds that have not been listed, or may no longer be."""
        return {kind for kind, each in self.reflectors.items() if each.is_refused or not each.synced.is_set()}

    def put(self, kind: Kind, item: Item) -> None:
        try:
            self.store(kind, item.key, self._readers[kind](item.body) or None)
        except (ValueError, RecursionError) as error:
            log.warning("cannot read an object", extra={"kind": kind.name, "object": item.key, "why": str(error)})
            if self.drops_unreadable:
                self.remove(kind, item.key)

    def remove(self, kind: Kind, key: str) -> None:
        self.store(kind, key, None)

    def known(self, kind: Kind) -> Iterable[str]:
        return self.objects[kind]

    def store(self, kind: Kind, key: str, value: Any) -> None:
        """Keep a reader's value, or remove the object with None. The listeners hear only of real changes."""
        if (old := self.objects[kind].get(key)) == value:
            return
        if value is None:
            del self.objects[kind][key]
        else:
            self.objects[kind][key] = value
        self.revision += 1
        self.notify(kind, key, old, value)

    def start_over(self) -> None:
        self._watched_since.clear()
        super().start_over()

    def watch_broke(self, kind: Kind, cause: str) -> None:
        self._watched_since.pop(kind.plural, None)

    def _replied(self, request: Request, status: int) -> None:
        """Track which watches are open. A reflector lists before it watches, so an open watch means it has synced."""
        if status != 200:
            self._watched_since.pop(request.resource, None)
        elif request.query and "watch" in request.query:
            self._watched_since.setdefault(request.resource, self.clock.monotonic())
