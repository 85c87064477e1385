"""Everything that the scheduler knows. The controller fills it from watches, and the commands from files."""

from functools import partial
from typing import Any

from kubeadmiral_py.api.kinds import Kind
from kubeadmiral_py.engine.store.stores import CachedFleet, Stores
from kubeadmiral_py.engine.store.watched_kinds import WATCHED_KINDS


class World(Stores):
    """The stores, and `put`, which is the only way to change them."""

    def store(self, kind: Kind) -> dict[str, Any]:
        return WATCHED_KINDS[kind].store(self)

    def keys(self, kind: Kind) -> list[str]:
        return [key for key in self.store(kind) if ("/" in key) == kind.namespaced]

    def get(self, kind: Kind, key: str) -> Any:
        return self.store(kind).get(key)

    def put(self, kind: Kind, key: str, value: Any) -> Any:
        """Store what `parsing` made, or remove it with None. Returns what was there."""
        watched = WATCHED_KINDS[kind]
        store = watched.store(self)
        old = store.get(key)
        if self.undo_log.marks:
            unsaved = self.checkpoints.unsaved.get(key)
            self.undo_log.record(partial(self._undo, kind, key, old, unsaved, self.cached_fleet))
        if value is None:
            store.pop(key, None)
        else:
            value = store[key] = watched.complete(self, value)
        self.assume_cache.resource_changes += store is not self.objects and store is not self.statuses
        watched.reindex(self, key, old, value)
        for obj in watched.outdated(self, old, value):
            self.put(obj.kind, obj.key, obj)
        return old

    def _undo(self, kind: Kind, key: str, value: Any, unsaved: str | None, fleet: CachedFleet) -> None:
        self.put(kind, key, value)
        self.cached_fleet = fleet
        self.checkpoints.unsaved.pop(key, None)
        if unsaved:
            self.checkpoints.unsaved[key] = unsaved
