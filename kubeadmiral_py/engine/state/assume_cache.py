"""The assume cache, through which one object's placement affects the decisions for other objects.

A decision counts from the moment it is made, not from when its write lands. Otherwise objects that are scheduled at
the same time would not see each other.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

from kubeadmiral_py.api.cluster import Cluster
from kubeadmiral_py.engine.model.entries import Counts
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.fleet import Column, FleetIndex
from kubeadmiral_py.engine.model.priority import Priority
from kubeadmiral_py.engine.state.capacity import Capacity
from kubeadmiral_py.engine.state.predecessors import Predecessors


class Residents:
    """Breaks ties between equal clusters, so that the odd replicas of all workloads do not go to the same one."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._column: tuple[FleetIndex, Column] | None = None

    def move(self, old: Sequence[str], new: Sequence[str]) -> None:
        if old == new:
            return
        for names, change in ((old, -1), (new, 1)):
            for name in names:
                self._counts[name] += change
                if not self._counts[name]:
                    del self._counts[name]
                if self._column and (position := self._column[0].positions.get(name)) is not None:
                    self._column[1][position] += change

    def column(self, index: FleetIndex) -> Column:
        if self._column is None or self._column[0] is not index:
            self._column = index, index.column(self._counts)
        return self._column[1]


S = TypeVar("S", bound="SharedState")
EVERYTHING = "everything"  # fired when the trackers are rebuilt; every wait on a signal also waits on this one
CLAIMS = "claims"  # fired when the room that is held for waiting workloads may have changed
_NO_AGE = "~"  # sorts after every timestamp


_NO_CLASS = Priority()


class SharedState:
    """State that a plugin keeps for the whole fleet. `AssumeCache.of` builds it on first use."""

    def __init__(self, cache: "AssumeCache") -> None:
        self.cache = cache


class Tracker(SharedState, ABC):
    """Shared state that is derived from the objects alone, so that the cache can build it again at any time."""

    @abstractmethod
    def update(self, old: FederatedObject | None, new: FederatedObject | None) -> None:
        """One object was added, changed or removed. Call `cache.fire` if that may end another object's wait."""


class Rank(NamedTuple):
    """An object's place in the order in which objects get room. The smallest is served first."""

    minus_priority: int
    created: str
    key: str


class RoomUnit(Enum):
    """How a workload that waits for room is given it."""

    WHOLE = auto()
    REPLICA = auto()


def figures_of(cluster: str) -> Hashable:
    """The signal for a new status or NodeReport of the cluster."""
    return Capacity, cluster


class AssumeCache:
    """Keeps what decisions share up to date with every placement, whether it is stored or still being written."""

    def __init__(
        self,
        objects: Mapping[str, Any],
        clusters: Mapping[str, Cluster],
        statuses: Mapping[str, Any],
        priority_classes: Mapping[str, Any],
        counts: Callable[[FederatedObject], Counts],
        room_unit: Callable[[FederatedObject], "RoomUnit | None"],
        *,
        is_partial: bool,
    ) -> None:
        self._objects, self._priority_classes = objects, priority_classes
        self.counts, self.room_unit = counts, room_unit
        self.is_partial = is_partial  # this replica holds only some shards, and so sees only some namespaces
        self.capacity = Capacity(clusters, statuses)
        self.residents, self.predecessors = Residents(), Predecessors()
        self.signals: Counter[Hashable] = Counter()  # how often each has been fired
        self._fired = 0
        self.resource_changes = 0  # grows with any change to a resource that is neither a workload nor its status
        self.assumed: dict[str, FederatedObject] = {}  # the objects whose placement is being written
        self._shared: dict[type, Any] = {}
        self._trackers: list[Tracker] = []

    def of(self, key: type[S]) -> S:
        """The shared state of this type. A fleet pays for a tracker only once something has asked for it."""
        state: S | None = self._shared.get(key)
        if state is None:
            state = self._shared[key] = key(self)
            if isinstance(state, Tracker):
                self._trackers.append(state)
                for obj in self.objects():
                    state.update(None, obj)
        return state

    def rebuild_trackers(self) -> None:
        """Call when something has changed that alters how objects are counted or ranked."""
        stale, self._trackers = self._trackers, []
        for tracker in stale:
            del self._shared[type(tracker)]
        for tracker in stale:
            self.of(type(tracker))
        self.fire(EVERYTHING)

    def fire(self, signal: Hashable) -> None:
        """Wake the waiting objects that declared this signal with `CycleState.wake_on`."""
        self.signals[signal] += 1
        self._fired += 1

    @property
    def openings(self) -> tuple[int, int]:
        """A value that changes whenever room may have been freed, or a signal was fired."""
        return self.capacity.reservations.releases, self._fired

    def priority(self, obj: FederatedObject) -> Priority:
        found = self._priority_classes.get(obj.template.demand.priority_class)
        return found if isinstance(found, Priority) else _NO_CLASS

    def rank(self, obj: FederatedObject) -> Rank:
        """By priority, and then by age. The objects of a file may have no age, and then rank alike."""
        return Rank(-self.priority(obj).value, obj.created or _NO_AGE, obj.key if obj.created else "")

    def object(self, key: str) -> FederatedObject | None:
        """The object with its assumed placement, if it has one."""
        found = self.assumed.get(key) or self._objects.get(key)
        return found if isinstance(found, FederatedObject) else None

    def objects(self) -> Iterator[FederatedObject]:
        return filter(None, map(self.object, self._objects))

    def stored(self, key: str, old: FederatedObject | None, new: FederatedObject | None) -> None:
        """The stored object changed. An assumed placement still counts in its place, until `forget`."""
        self.predecessors.object_changed(old, new)
        if key not in self.assumed:
            self._update(old, new)

    def assume(self, obj: FederatedObject) -> None:
        """Count a placement that has been decided, but not yet written."""
        self._update(self.object(obj.key), obj)
        self.assumed[obj.key] = obj

    def forget(self, key: str) -> None:
        """The write has landed or failed, so the stored object counts again."""
        if assumed := self.assumed.pop(key, None):
            self._update(assumed, self.object(key))

    def _update(self, old: FederatedObject | None, new: FederatedObject | None) -> None:
        self.capacity.reservations.object_changed(old, new)
        self.residents.move(old.entries.placed if old else (), new.entries.placed if new else ())
        for tracker in self._trackers:
            tracker.update(old, new)
