"""Choosing victims: the most preferred ones with which the workload fits, and none that it could do without."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

from kubeadmiral_py.engine.features.preemption.candidates import Candidate
from kubeadmiral_py.engine.features.preemption.departures import Departures
from kubeadmiral_py.engine.features.preemption.outlook import Outlook
from kubeadmiral_py.engine.features.preemption.victim import still_to_lose
from kubeadmiral_py.engine.formats import trigger_record
from kubeadmiral_py.engine.formats.waiting import Preempting, Victim
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Workload
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.model.federated import namespace_of
from kubeadmiral_py.engine.sharing.entitlements import Entitlements, Pledged
from kubeadmiral_py.engine.sharing.line import WaitingLine, pledge

_MOST_VICTIMS = 256
_TRIED_FIRST = 8
_CLUSTERS_COMPARED = 8  # of those on which a plan works


def request_hash(workload: Workload) -> str:
    return trigger_record.short_hash([workload.source.template.demand.full, workload.whole])


class Planner:
    """Looks for one workload's plan. `if_room` is its strategy, which has the last word on whether it would fit."""

    def __init__(
        self, cycle: CycleState, target: ScheduleResult, if_room: Callable[[Mapping[str, int]], dict[str, int]]
    ) -> None:
        self._cycle, self._target, self._if_room = cycle, target, if_room
        self._outlooks: dict[str, Outlook] = {}
        self._lacking = cycle.workload.whole - cycle.workload.placed

    @cached_property
    def _gains(self) -> dict[str, int]:
        """What the workload would gain if only a quota stood in its way."""
        return {name: count - self._cycle.workload.holding(name) for name, count in self._if_room({}).items()}

    @cached_property
    def _open(self) -> set[str]:
        cycle, feasible = self._cycle, self._target.feasible
        names = set() if feasible is None else set(cycle.index.names_at(feasible))
        allowed, capacity = names - cycle.constraints.withheld.keys() - cycle.index.unready, cycle.assume_cache.capacity
        return {name for name in allowed if not capacity.is_unlimited(name, cycle.now)}

    @cached_property
    def _usable(self) -> set[str]:
        """Room that is held for the first in line stays with it. An earlier preemptor's is allowed for instead."""
        preemptors = {each.obj.key for each in self._cycle.assume_cache.of(WaitingLine).preemptors()}
        return self._open - {each.cluster for each in self._cycle.constraints.claims if each.holder not in preemptors}

    def plan(self, candidates: list[Candidate]) -> Preempting | None:
        if self._lacking <= 0 or not self._has_quota(candidates, hopeful=False):
            return None
        found: list[tuple[tuple[object, ...], Preempting]] = []
        for pool in self._pools(candidates):
            if found and (len(found) >= _CLUSTERS_COMPARED or (pool[0].preference,) > min(key for key, _ in found)):
                break
            if (victims := self._fewest(pool)) and (plan := self._checked(victims)):
                found.append(((max(each.preference for each in victims), len(plan.victims), len(found)), plan))
        return min(found)[1] if found and not self._is_about_to_fit() else None

    def _pools(self, candidates: list[Candidate]) -> Iterator[list[Candidate]]:
        """The sets to choose victims from, with the most preferred candidate first: one cluster's, or else all."""
        by_cluster = defaultdict(list)
        for each in candidates:
            by_cluster[each.cluster].append(each)
        if len(by_cluster) > 1 and not self._target.is_all_or_nothing:
            yield candidates
        home = namespace_of(self._cycle.workload.source)
        with_quota = by_cluster if self._is_allowed_now else {c.cluster for c in candidates if c.namespace == home}
        useful = with_quota if self._is_enough({}) else self._usable.intersection(with_quota)
        yield from (pool for cluster, pool in by_cluster.items() if cluster in useful)

    def _is_about_to_fit(self) -> bool:
        """Whether it may fit with no victim, once the figures have caught up or the first in line holds nothing."""
        cycle = self._cycle
        if not self._has_quota([], hopeful=True):
            return False
        unsettled = {claim.cluster for claim in cycle.constraints.claims}
        unsettled.update(cycle.assume_cache.capacity.reservations.clusters())
        unsettled.update(filter(cycle.assume_cache.of(Departures).recent, self._open))
        rooms = {name: self._outlook(name).room([], hopeful=True) for name in unsettled & self._open}
        return self._is_enough(rooms) and sum(self._if_room(rooms).values()) >= cycle.workload.whole

    def _fewest(self, pool: list[Candidate]) -> list[Candidate]:
        """Again and again, find the least preferred candidate that is needed if all before it go too."""
        # The first few often do, and then the rest of a large pool is never looked at.
        size = _TRIED_FIRST
        while not self._fits(pool[:size]):
            if size >= len(pool):
                return []
            size *= 4
        pool, needed = pool[:size], list[Candidate]()
        while not self._fits(needed):
            if not pool or len(needed) == _MOST_VICTIMS:
                return []
            last = len(pool) - 1
            if self._fits([*needed, *pool[:last]]):
                last = bisect_left(range(last), True, key=lambda end: self._fits([*needed, *pool[: end + 1]]))
            needed, pool = [*needed, pool[last]], pool[:last]
        return needed

    def _checked(self, victims: list[Candidate]) -> Preempting | None:
        cycle, workload = self._cycle, self._cycle.workload
        if any(self._is_spare(victims, place) for place in range(len(victims))):
            return None
        counts = self._if_room(self._rooms(victims, hopeful=False))
        if sum(counts.values()) < workload.whole:
            return None
        given = workload.source.running(dict(self._target.counts))
        room = {name: count - given.get(name, 0) for name, count in counts.items() if count > given.get(name, 0)}
        lost = Counter[tuple[str, str]]()
        for each in victims:
            lost[each.obj.key, each.cluster] += each.replicas
        named, is_located = [], True
        for (key, cluster), each in sorted({(each.obj.key, each.cluster): each for each in victims[::-1]}.items()):
            loses, has = lost[key, cluster], each.obj.running(cycle.assume_cache.counts(each.obj))[cluster]
            named.append(Victim(key, cluster, each.obj.uid, loses, has - loses, each.borrows))
            is_located &= self._outlook(cluster).locates(each.obj, loses)
        return Preempting(1, math.ceil(cycle.now), request_hash(workload), room, tuple(named), is_located)

    def _fits(self, victims: list[Candidate]) -> bool:
        return self._has_quota(victims, hopeful=False) and self._is_enough(self._rooms(victims, hopeful=False))

    def _is_spare(self, victims: list[Candidate], place: int) -> bool:
        """Its cluster is looked at even if it is the only victim there, since that may have room as it is."""
        others, cluster = victims[:place] + victims[place + 1 :], victims[place].cluster
        return self._has_quota(others, hopeful=True) and self._is_enough(self._rooms(others, cluster, hopeful=True))

    def _has_quota(self, victims: list[Candidate], *, hopeful: bool) -> bool:
        """A victim that is needed only because quota is held for other work counts as spare."""
        namespace = namespace_of(self._cycle.workload.source)
        freed = [pledge(each.obj, -each.replicas) for each in victims if each.namespace == namespace]
        if hopeful:
            return self._is_allowed(freed)
        return self._is_allowed([*freed, *self._held]) if freed else self._is_allowed_now

    @cached_property
    def _held(self) -> list[Pledged]:
        first = self._cycle.assume_cache.of(WaitingLine).quota_holder(self._cycle.workload.source, self._cycle.now)
        return [pledge(first.obj, first.replicas)] if first else []

    @cached_property
    def _is_allowed_now(self) -> bool:
        return self._is_allowed(self._held)

    def _is_allowed(self, freed: list[Pledged]) -> bool:
        workload, entitlements = self._cycle.workload, self._cycle.assume_cache.of(Entitlements)
        if not entitlements.of(namespace_of(workload.source)).caps:
            return True
        return entitlements.allowance(workload.source, *self._pledged, *freed)[0] >= workload.whole

    @cached_property
    def _pledged(self) -> list[Pledged]:
        """The quota that others are about to take or to give up, whichever victims are chosen."""
        cache, obj = self._cycle.assume_cache, self._cycle.workload.source
        line = cache.of(WaitingLine)
        pledged = line.pledged(obj)
        # The victims of an earlier preemptor give up their quota in a moment, if they have not yet.
        for victim in (victim for each in line.preemptors() for victim in each.record.victims):
            if (going := cache.object(victim.key)) and namespace_of(going) == namespace_of(obj):
                pledged.append(pledge(going, -still_to_lose(cache, going, victim)))
        return pledged

    def _rooms(self, victims: list[Candidate], *also: str, hopeful: bool) -> dict[str, int]:
        clusters = {*also, *(each.cluster for each in victims)} & self._usable
        return {
            name: self._outlook(name).room((each for each in victims if each.cluster == name), hopeful=hopeful)
            for name in clusters
        }

    def _is_enough(self, rooms: Mapping[str, int]) -> bool:
        gains = [max(rooms.get(name, 0), self._gains.get(name, 0)) for name in {*rooms, *self._gains}]
        return (max(gains, default=0) if self._target.is_all_or_nothing else sum(gains)) >= self._lacking

    def _outlook(self, cluster: str) -> Outlook:
        if cluster not in self._outlooks:
            self._outlooks[cluster] = Outlook(self._cycle, cluster)
        return self._outlooks[cluster]
