"""Which running workloads a waiting one may evict, and in which order it should."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from kubeadmiral_py.api import keys
from kubeadmiral_py.engine.formats import waiting
from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.model.federated import FederatedObject, namespace_of
from kubeadmiral_py.engine.model.status import parsed_time
from kubeadmiral_py.engine.sharing.entitlements import Entitlements
from kubeadmiral_py.engine.sharing.line import WaitingLine
from kubeadmiral_py.engine.sharing.usage import Usage, per_replica
from kubeadmiral_py.engine.state.assume_cache import AssumeCache, RoomUnit, Tracker

_MOST_REPLICAS = 1000  # of one workload on one cluster, that are offered
_IN_FLUX = frozenset({keys.MOVE, keys.HELD, keys.OVERSTAY, keys.LEFT_BEHIND, keys.FINISHED, keys.PREEMPTING})


class Candidate(NamedTuple):
    """What can be evicted at once: a whole gang, or one replica of a divided workload."""

    preference: tuple[bool, int, float]  # the smallest goes first: borrowers, the lowest priority, the newest
    obj: FederatedObject
    cluster: str
    replicas: int
    borrows: bool
    namespace: str


class Rights(NamedTuple):
    """The grounds on which a waiting workload may evict others."""

    by_guarantee: bool
    by_priority: bool


class Tenants(Tracker):
    """The placed workloads that matter to preemption. Its type is the signal that a new priority is preemptible."""

    def __init__(self, cache: AssumeCache) -> None:
        super().__init__(cache)
        self.preemptible: dict[str, dict[str, FederatedObject]] = {}  # by namespace, and then by key
        self.priorities: Counter[int] = Counter()  # of those
        self.with_devices: defaultdict[str, dict[str, FederatedObject]] = defaultdict(dict)  # by cluster
        self._offered: dict[str, tuple[int, list[Candidate]]] = {}  # a cache, with its `resource_changes`
        self._ranked: dict[tuple[str, int], list[Candidate]] = {}  # a cache, by resource and `resource_changes`

    def ranked(self, scarce: str) -> list[Candidate]:
        """Every namespace's candidates, whoever asks. Of equals, the one with more of this resource goes first."""
        changes = self.cache.resource_changes
        if (scarce, changes) not in self._ranked:
            found = [each for namespace in self.preemptible for each in self._offered_by(namespace)]
            found.sort(key=lambda c: (c.preference, -c.obj.template.demand.full.get(scarce, 0) * c.replicas, c.obj.key))
            self._ranked = {key: each for key, each in self._ranked.items() if key[1] == changes}
            self._ranked[scarce, changes] = found
        return self._ranked[scarce, changes]

    def _offered_by(self, namespace: str) -> list[Candidate]:
        changes, found = self._offered.get(namespace, (None, []))
        if changes != self.cache.resource_changes:
            is_known = self.cache.of(Entitlements).of(namespace).is_known
            found = list(_of_namespace(self.cache, namespace, self.preemptible[namespace])) if is_known else []
            self._offered[namespace] = self.cache.resource_changes, found
        return found

    def update(self, old: FederatedObject | None, new: FederatedObject | None) -> None:
        for obj in filter(None, (old, new)) if self._offered or self._ranked else ():
            if obj.entries.placed:
                self._offered.pop(namespace_of(obj), None)
                self._ranked = {}
        known = set(self.priorities) if new and new.is_preemptible else None
        if old and _runs(old):
            for cluster in old.entries.placed if "/" in old.template.demand.scarce else ():
                del self.with_devices[cluster][old.key]
            if old.is_preemptible:
                del self.preemptible[namespace_of(old)][old.key]
                self.priorities -= {self.cache.priority(old).value: 1}
        if new and _runs(new):
            for cluster in new.entries.placed if "/" in new.template.demand.scarce else ():
                self.with_devices[cluster][new.key] = new
            if known is not None:
                self.preemptible.setdefault(namespace_of(new), {})[new.key] = new
                self.priorities[priority := self.cache.priority(new).value] += 1
                if priority not in known:
                    self.cache.fire(Tenants)


def rights_of(cycle: CycleState) -> Rights:
    """A victim's return causes no preemption. It may only reclaim a guarantee that other work has since left unused."""
    cache, obj = cycle.assume_cache, cycle.workload.source
    priority, priorities = cache.priority(obj), cache.of(Tenants).priorities
    if not (priority.preempts and priorities):
        return Rights(False, False)
    pledged, lacking = cache.of(WaitingLine).pledged(obj), cycle.workload.whole - cycle.workload.placed
    is_guaranteed = cache.of(Entitlements).guarantees(obj, lacking, *pledged)
    if keys.PREEMPTED in obj.annotations:
        record = waiting.preempted(obj.annotations)
        return Rights(is_guaranteed and record is not None and record.borrowed, False)
    return Rights(is_guaranteed, priority.value > min(priorities))


def candidates(cycle: CycleState, rights: Rights) -> list[Candidate]:
    """Everything that the workload may evict, the most preferred first."""
    cache, own = cycle.assume_cache, cycle.workload.source
    line, priority, tenants = cache.of(WaitingLine), cache.priority(own).value, cache.of(Tenants)
    ranked, home = tenants.ranked(own.template.demand.scarce), namespace_of(own)
    below = priority if rights.by_priority else -math.inf

    def place(borrows: bool, priority: float) -> int:
        return bisect_left(ranked, (not borrows, priority), key=lambda each: each.preference[:2])

    found = ranked[: place(True, math.inf if rights.by_guarantee else below)]
    found += [each for each in ranked[place(False, -math.inf) : place(False, below)] if each.namespace == home]
    ready, spoken_for = cycle.index.positions.keys() - cycle.index.unready, {own.key, *line.victims()}
    return [each for each in found if each.cluster in ready and each.obj.key not in spoken_for]


def unit_of(cache: AssumeCache, obj: FederatedObject) -> RoomUnit | None:
    """How the workload can be evicted, or None if it cannot: it must be at rest, and then wait for room."""
    if not (obj.is_preemptible and _runs(obj) and _IN_FLUX.isdisjoint(obj.annotations)):
        return None
    unit = cache.room_unit(obj)
    return None if unit is RoomUnit.WHOLE and len(obj.entries.placed) > 1 else unit


def _of_namespace(cache: AssumeCache, namespace: str, workloads: dict[str, FederatedObject]) -> Iterator[Candidate]:
    """The guarantee covers what is not preemptible first, and then whatever fits, in the order of admission.

    So a borrower does not fit within the guarantee once it is evicted either, and cannot evict another in return.
    """
    guaranteed, firm = cache.of(Entitlements).of(namespace).guaranteed, cache.of(Usage).firm[namespace]
    left = {name: amount - firm[name] for name, amount in guaranteed.items()}
    for obj in sorted(workloads.values(), key=lambda obj: (cache.rank(obj), obj.key)):
        running, each, unit = obj.running(cache.counts(obj)), per_replica(obj), unit_of(cache, obj)
        total, named = sum(running.values()), [name for name in left if each.get(name)]
        covered = min(total, min((max(0, left[name]) // each[name] for name in named), default=0))
        if unit is not RoomUnit.REPLICA and covered < total:
            covered = 0
        left |= {name: left[name] - each[name] * covered for name in named}
        # An object of a file may have no age, as it is yet to be created.
        priority, age, borrowed = cache.priority(obj).value, -(parsed_time(obj.created) or math.inf), total - covered
        for cluster, replicas in sorted(running.items(), key=lambda item: (-item[1], item[0])) if unit else ():
            for size in [replicas] * bool(replicas) if unit is RoomUnit.WHOLE else [1] * min(replicas, _MOST_REPLICAS):
                yield Candidate((borrowed <= 0, priority, age), obj, cluster, size, borrowed > 0, namespace)
                borrowed -= size


def _runs(obj: FederatedObject) -> bool:
    return bool(obj.entries.placed) and obj.holds_room and not obj.deleting
