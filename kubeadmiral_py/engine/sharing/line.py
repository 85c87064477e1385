"""The line in which work waits for room or quota: who is first, and what is held for whom.

Nothing here takes longer as the line grows. Workloads that ask alike of their namespace's entitlement form a class, and
only the first of each class is ever looked at.
"""

import bisect
import heapq
import itertools
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from kubeadmiral_py.api import keys
from kubeadmiral_py.engine.formats import waiting
from kubeadmiral_py.engine.formats.waiting import Preempting, Victim, Waiting
from kubeadmiral_py.engine.model.federated import FederatedObject, namespace_of
from kubeadmiral_py.engine.sharing.entitlements import Entitlement, Entitlements, Pledged
from kubeadmiral_py.engine.sharing.usage import Usage, quota_freed, request_of
from kubeadmiral_py.engine.state.assume_cache import CLAIMS, AssumeCache, Rank, Tracker

# After this long, the first in line also holds room and quota against later work of its own priority.
PATIENCE = 60.0
EVICTIONS = "evictions"  # the signal for any change in a victim


class Standing(NamedTuple):
    """A workload's place in the order in which waiting work is served. The smallest goes first."""

    borrows: bool  # it does not fit within its namespace's guarantee
    minus_priority: int
    share: float
    minus_weight: int  # breaks a tie above 0, since one more job raises the heavier namespace's share less
    rank: Rank

    @property
    def tier(self) -> tuple[bool, int]:
        return self.borrows, self.minus_priority


class Entry(NamedTuple):
    """A workload in line."""

    rank: Rank
    arrival: int  # orders the objects of a file, which have no age
    obj: FederatedObject
    record: Waiting

    @property
    def replicas(self) -> int:
        """How many it needs at once."""
        return min(self.record.replicas or self.obj.pending_replicas, self.obj.pending_replicas)


class Preemptor(NamedTuple):
    """A workload that waits for its victims' pods to go. They sort in the order in which they began."""

    since: int
    rank: Rank
    arrival: int
    obj: FederatedObject
    record: Preempting


class _Head(NamedTuple):
    """The first gang of a class, which its quota allows. They sort by who holds room."""

    tier: tuple[bool, int]
    does_not_gather: bool
    standing: Standing
    entry: Entry


class _Heads(NamedTuple):
    """The first workloads of one namespace."""

    for_room: list[_Head]
    for_quota: Entry | None


@dataclass
class _Team:
    """One namespace's part of the line."""

    entitlement: Entitlement
    entries: list[Entry] = field(default_factory=list)
    classes: dict[Hashable, list[Entry]] = field(default_factory=dict)
    heads: tuple[object, _Heads] | None = None  # a cache, with the usage and the fleet's size that it is right for

    def class_of(self, entry: Entry) -> Hashable:
        obj, record = entry.obj, entry.record
        request = request_of(obj, entry.replicas)
        asked = tuple(request.get(cap.resource, 0) for cap in self.entitlement.caps)
        state = obj.is_preemptible, keys.PREEMPTED in obj.annotations, obj.entries.placed and obj.key
        return asked, state, bool(record.cluster), bool(record.replicas), record.gathers

    def add(self, entry: Entry) -> None:
        bisect.insort(self.entries, entry)
        bisect.insort(self.classes.setdefault(self.class_of(entry), []), entry)
        self.heads = None

    def remove(self, entry: Entry) -> None:
        for entries in (self.entries, self.classes[key := self.class_of(entry)]):
            entries.pop(bisect.bisect_left(entries, entry[:2]))
        if not self.classes[key]:
            del self.classes[key]
        self.heads = None


class WaitingLine(Tracker):
    """The workloads that have a record of waiting, and those that preempt others."""

    def __init__(self, cache: AssumeCache) -> None:
        super().__init__(cache)
        self._entitlements, self._usage = cache.of(Entitlements), cache.of(Usage)
        self._entries: dict[str, Entry] = {}
        self._teams: dict[str, _Team] = {}
        self._arrivals = itertools.count()
        self._firsts: tuple[object, list[_Head]] | None = None  # a cache, like that of `_Team.heads`
        self.pending: Counter[str] = Counter()  # the workloads with pending replicas, by namespace
        self._preemptors: dict[str, Preemptor] = {}
        self._in_order: tuple[int, list[Preemptor]] | None = None  # a cache, with its `resource_changes`
        self._victims: dict[str, set[str]] = {}  # the keys of each victim's preemptors

    def update(self, old: FederatedObject | None, new: FederatedObject | None) -> None:
        if (obj := new or old) is None:
            return
        if obj.key in self._victims or keys.PREEMPTED in obj.annotations:
            self.cache.fire(EVICTIONS)
        for each, change in ((old, -1), (new, 1)):
            if each and keys.PENDING_REPLICAS in each.annotations and not each.template.is_suspended:
                self.pending[namespace_of(each)] += change
        is_waiting = new is not None and keys.PENDING_REPLICAS in new.annotations
        if is_waiting or obj.key in self._entries or obj.key in self._preemptors:
            before, self._firsts = self._remove(obj.key), None
            after = self._add(obj, before) if is_waiting and _wants_room(obj) else None
            if _essence(before) != _essence(after):
                self.cache.fire(CLAIMS)
                if isinstance(before, Preemptor):
                    self.cache.fire(quota_freed(namespace_of(before.obj)))

    def preemptors(self) -> list[Preemptor]:
        """In order. One that can no longer be scheduled, as when its policy is gone, holds nothing."""
        if self._in_order is None or self._in_order[0] != self.cache.resource_changes:
            found = sorted(each for each in self._preemptors.values() if self.cache.room_unit(each.obj))
            self._in_order = self.cache.resource_changes, found
        return self._in_order[1]

    def preemptors_before(self, obj: FederatedObject) -> list[Preemptor]:
        return list(itertools.takewhile(lambda each: each.obj.key != obj.key, self.preemptors()))

    def as_victim(self, obj: FederatedObject) -> list[tuple[Preemptor, Victim]]:
        """Every preemptor that names this workload."""
        if obj.key not in self._victims:
            return []
        named = (self._preemptors[key] for key in self._victims[obj.key])
        found = ((each, victim) for each in sorted(named) for victim in each.record.victims)
        return [(each, victim) for each, victim in found if (victim.key, victim.uid) == (obj.key, obj.uid)]

    def victims(self) -> list[str]:
        """The keys of the workloads that a preemptor names."""
        named = (victim for each in self._preemptors.values() for victim in each.record.victims)
        return [victim.key for victim in named if (obj := self.cache.object(victim.key)) and obj.uid == victim.uid]

    def pledged(self, obj: FederatedObject) -> list[Pledged]:
        """What the preemptors ahead of this workload will take of its namespace's quota."""
        if not self._preemptors:
            return []
        namespace, ahead = namespace_of(obj), (each.obj for each in self.preemptors_before(obj))
        return [pledge(each, each.pending_replicas) for each in ahead if namespace_of(each) == namespace]

    def borrows(self, obj: FederatedObject, *more: Pledged) -> bool:
        """Whether the replicas that the workload lacks go beyond its namespace's guarantee."""
        if not self._entitlements.of(namespace := namespace_of(obj)).guaranteed:
            return True
        if keys.PREEMPTED in obj.annotations and (team := self._teams.get(namespace)):
            # A victim that went ahead of its namespace's more urgent work would only be evicted again.
            firsts = (entries[0] for entries in team.classes.values() if entries[0].record.cluster)
            if any(each.rank.minus_priority < self.cache.rank(obj).minus_priority for each in firsts):
                return True
        return not self._entitlements.guarantees(obj, lacking(obj), *self.pledged(obj), *more)

    def standing(self, obj: FederatedObject) -> Standing:
        return Standing(self.borrows(obj), (rank := self.cache.rank(obj)).minus_priority, *self.share(obj), rank)

    def share(self, obj: FederatedObject, *more: Pledged) -> tuple[float, int]:
        """The `share` and `minus_weight` of the workload's standing."""
        share = self._entitlements.share(namespace := namespace_of(obj), *self.pledged(obj), *more)
        return share, -self._entitlements.of(namespace).weight if share else 0

    def first(self) -> tuple[Standing, Entry] | None:
        """The gang for which room is held. One that gathers room stays first as shares change, or it would starve."""
        if not self._teams:
            return None
        size, signals = self.cache.capacity.size(), self.cache.signals
        if self._firsts is None or self._firsts[0] != (signals[CLAIMS], size):
            found = [each for namespace in list(self._teams) for each in self._heads(namespace, size).for_room]
            heapq.heapify(found)
            self._firsts = (signals[CLAIMS], size), found
        heads = self._firsts[1]
        if heads and not self.cache.room_unit(heads[0].entry.obj):
            heads = sorted(each for each in heads if self.cache.room_unit(each.entry.obj))
        return (heads[0].standing, heads[0].entry) if heads else None

    def has_others(self, namespace: str) -> bool:
        """Whether another namespace has work in line."""
        return len(self._teams) > (namespace in self._teams)

    def quota_holder(self, obj: FederatedObject, now: float) -> Entry | None:
        """The workload of the same namespace to which this one must leave quota."""
        namespace = namespace_of(obj)
        first = self._heads(namespace, self.cache.capacity.size()).for_quota if namespace in self._teams else None
        if first is None or first.obj.key == obj.key or keys.PREEMPTING in obj.annotations:
            return None
        rank, is_patient = self.cache.rank(obj), now < first.record.since + PATIENCE
        is_behind = rank.minus_priority > first.rank.minus_priority or (rank >= first.rank and not is_patient)
        return first if is_behind else None

    def place_text(self, obj: FederatedObject) -> str:
        """Where a workload is, or would be, in its namespace's line, by priority and age."""
        namespace, own = namespace_of(obj), self._entries.get(obj.key)
        entries = self._teams[namespace].entries if namespace in self._teams else []
        place = bisect.bisect_left(entries, own[:2] if own else (self.cache.rank(obj), 2**63)) + 1
        suffix = "th" if place % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(place % 10, "th")
        return f"{place}{suffix} in its namespace's line" if self.has_others(namespace) else f"{place}{suffix} in line"

    def _heads(self, namespace: str, size: object) -> _Heads:
        team, entitlements = self._teams[namespace], self._entitlements
        if team.entitlement != (entitlement := entitlements.of(namespace)):
            entries, team = team.entries, _Team(entitlement)
            self._teams[namespace] = team
            for entry in entries:
                team.add(entry)
        changes = self._usage.changes[namespace], size
        if team.heads is None or team.heads[0] != changes:
            firsts = sorted(entries[0] for entries in team.classes.values()) if team.entitlement.is_known else []
            gangs = (each for each in firsts if each.record.cluster)
            allowed = (e for e in gangs if entitlements.allowance(e.obj, *self.pledged(e.obj))[0] >= e.replicas)
            wanting = (each for each in firsts if each.record.cluster or each.record.replicas)
            for_quota = next((e for e in wanting if entitlements.could_ever_allow(e.obj, e.replicas)), None)
            standings = ((self.standing(each.obj), each) for each in allowed)
            for_room = [_Head(standing.tier, not e.record.gathers, standing, e) for standing, e in standings]
            team.heads = changes, _Heads(for_room, for_quota)
        return team.heads[1]

    def _add(self, obj: FederatedObject, before: Entry | Preemptor | None) -> Entry | Preemptor | None:
        namespace, rank = namespace_of(obj), self.cache.rank(obj)
        arrival = before.arrival if before else next(self._arrivals)
        if preempting := waiting.preempting(obj.annotations):
            self._preemptors[obj.key] = Preemptor(preempting.since, rank, arrival, obj, preempting)
            for victim in preempting.victims:
                self._victims.setdefault(victim.key, set()).add(obj.key)
            self._preemptors_changed(namespace)
            return self._preemptors[obj.key]
        if (record := waiting.waiting(obj.annotations)) and obj.pending_replicas:
            entry = self._entries[obj.key] = Entry(rank, arrival, obj, record)
            self._teams.setdefault(namespace, _Team(self._entitlements.of(namespace))).add(entry)
        return self._entries.get(obj.key)

    def _remove(self, key: str) -> Entry | Preemptor | None:
        if entry := self._entries.pop(key, None):
            team = self._teams[namespace := namespace_of(entry.obj)]
            team.remove(entry)
            if not team.entries:
                del self._teams[namespace]
        if preemptor := self._preemptors.pop(key, None):
            for victim in {each.key for each in preemptor.record.victims}:
                self._victims[victim].discard(key)
                if not self._victims[victim]:
                    del self._victims[victim]
            self._preemptors_changed(namespace_of(preemptor.obj))
        return entry or preemptor

    def _preemptors_changed(self, namespace: str) -> None:
        self._in_order = None
        if namespace in self._teams:
            self._teams[namespace].heads = None


def lacking(obj: FederatedObject) -> int:
    """The replicas that have no cluster. Of a workload that is yet to be decided, that is a whole copy."""
    return obj.pending_replicas or (0 if obj.entries.placed and obj.holds_room else obj.copy_size)


def pledge(obj: FederatedObject, replicas: int) -> Pledged:
    return Pledged(request_of(obj, replicas), obj.is_preemptible)


def _wants_room(obj: FederatedObject) -> bool:
    return obj.takes_room and not (obj.deleting or obj.template.is_suspended)


def _essence(entry: Entry | Preemptor | None) -> object:
    return entry and (entry.rank, entry.record, entry.obj.template.demand, entry.obj.pending_replicas)
