"""The base of every live cache: one reflector for each row of a table of watches."""

import asyncio
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from kubeadmiral_py.api.kinds import Kind
from kubeadmiral_py.kube.client import Client, Scope
from kubeadmiral_py.kube.reflector import Reflector, Store
from kubeadmiral_py.kube.transport import ApiError

Listener = Callable[[Kind, str, Any, Any], None]  # is given the kind, the key, and the old and new values


class Watch(NamedTuple):
    """The objects to watch. If `optional`, a missing CRD or permission is not an error."""

    scope: Scope
    optional: bool = False


class Informers(Store):
    """Runs the reflectors. A subclass stores what they deliver, by defining `put`, `remove` and `known`."""

    def __init__(self, client: Client, watches: Iterable[Watch], watch_seconds: int) -> None:
        self.listeners: list[Listener] = []
        self.on_watch_broke: Callable[[Kind, str], None] = lambda kind, cause: None
        self.reflectors = {
            scope.kind: Reflector(client, scope, self, watch_seconds, optional=optional) for scope, optional in watches
        }
        for reflector in self.reflectors.values():
            reflector.on_rewound = self.start_over

    async def run(self) -> None:
        """List and watch until cancelled. Raises if a required kind cannot be read at the start."""
        async with asyncio.TaskGroup() as group:
            for reflector in self.reflectors.values():
                group.create_task(reflector.run())

    async def list_once(self) -> None:
        """List the kinds in the table's order, without retrying. A later `run` watches from there."""
        for reflector in self.reflectors.values():
            await reflector.list_once()

    async def synced(self) -> None:
        for reflector in self.reflectors.values():
            await reflector.synced.wait()

    async def relist(self, kinds: Iterable[Kind]) -> None:
        await asyncio.gather(*(self.reflectors[kind].relist() for kind in kinds))

    def start_over(self) -> None:
        """List every kind again. When one reflector finds that etcd was restored, all of them are out of date."""
        for reflector in self.reflectors.values():
            reflector.start_over()

    def refusals(self) -> dict[Kind, ApiError]:
        """The optional kinds that cannot be read at present, each with the API server's answer."""
        return {kind: reflector.refusal for kind, reflector in self.reflectors.items() if reflector.refusal}

    def notify(self, kind: Kind, key: str, old: Any, new: Any) -> None:
        for listener in self.listeners:
            listener(kind, key, old, new)

    def watch_broke(self, kind: Kind, cause: str) -> None:
        self.on_watch_broke(kind, cause)
