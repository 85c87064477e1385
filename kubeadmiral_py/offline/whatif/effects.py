"""The difference that a change makes: moves, replicas left without a place, and each cluster's load."""

from collections import Counter
from collections.abc import Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.cluster import Cluster
from kubeadmiral_py.engine import Counts, FederatedObject, NodeReport, ResolvedObject, World, less, why_stateful
from kubeadmiral_py.errors import SchedulingError
from kubeadmiral_py.offline.converge import Passes
from kubeadmiral_py.offline.whatif.traffic import Traffic


class Move(NamedTuple):
    """An object whose placement changes."""

    object: str
    before: Counts
    after: Counts
    why: str
    gains: dict[str, int]  # replicas by cluster, below 0 for a loss; a duplicated workload counts whole on each
    is_graceful: bool = False
    stateful: str = ""  # why it is, if it is and some cluster loses replicas

    @property
    def how(self) -> str:
        if self.is_graceful:
            return "graceful"
        if all(gain > 0 for gain in self.gains.values()):
            return "only adds" if self.gains else "-"
        return "only removes" if all(gain < 0 for gain in self.gains.values()) else "stops first"


class Unplaced(NamedTuple):
    """An object with replicas that run nowhere after the change."""

    object: str
    replicas: int
    why: str
    already: int  # how many were unplaced before the change


@dataclass
class Load:
    """One cluster's free resources before the change, and what it gains."""

    cluster: Cluster
    state: str  # "drained", "lost", "unready", "new" or empty
    free_before: dict[str, int]
    replicas: int  # before the change
    gained_replicas: int = 0
    gained: Counter[str] = field(default_factory=Counter)  # by resource, net
    report: NodeReport | None = None  # if its room goes by one
    stuck: str = ""  # why some pods that it gains would find no node

    def free(self, resource: str) -> int:
        return self.free_before.get(resource, 0)

    @property
    def short_of(self) -> list[str]:
        if self.cluster.traits.autoscaled or (self.cluster.traits.unlimited and self.report is None):
            return []
        return sorted(name for name, amount in self.gained.items() if amount > max(0, self.free(name)))

    @property
    def is_overcommitted(self) -> bool:
        return bool(self.short_of or self.stuck)

    def share(self, resource: str, *, after: bool) -> float | None:
        """The part of what is allocatable that is in use, or None if that is not known."""
        size = self.report.total_allocatable if self.report else self.cluster.allocatable
        if (allocatable := size.get(resource, 0)) <= 0:
            return None
        used = allocatable - self.free(resource)
        if after:
            used += self.gained[resource]
        return max(0, used) / allocatable


@dataclass
class Effects:
    """The result of one `what-if` run."""

    moves: list[Move]
    unplaced: list[Unplaced]
    loads: dict[str, Load]  # every cluster, by name
    failed: dict[str, str]  # objects that could be scheduled before, and cannot now, with the reason
    evictions: int  # the moves that --max-evictions-per-minute paces

    @property
    def overcommitted(self) -> list[str]:
        return [name for name, load in self.loads.items() if load.is_overcommitted]

    @property
    def is_survived(self) -> bool:
        """Whether it makes nothing worse."""
        return not (self.failed or self.overcommitted or any(each.replicas > each.already for each in self.unplaced))


class Baseline:
    """The world at rest before the change, kept to compare with."""

    def __init__(self, world: World, now: float) -> None:
        self._now = now
        self.objects, self.clusters = dict(world.objects), dict(world.clusters)
        self._counts = {obj.key: world.counts(obj) for obj in filter(None, map(world.object, world.objects))}
        self._reserved = {name: world.capacity.reserved(name, now) for name in world.clusters}
        self.unplaced = {key: n for key, counts in self._counts.items() if (n := _unplaced(world, key, counts, set()))}
        self._replicas: Counter[str] = Counter()
        for obj in filter(None, map(world.object, world.objects)):
            self._replicas.update(obj.running(self._counts[obj.key]))

    def compare(
        self, world: World, states: Mapping[str, str], passes: Passes, reasons: Mapping[str, str]
    ) -> tuple[list[Move], list[Unplaced], dict[str, Load]]:
        """The moves, unplaced replicas and loads. `states` says which clusters run nothing any more, and why."""
        loads = {
            name: self._load(world, cluster, states.get(name, "" if name in self.clusters else "new"))
            for name, cluster in sorted((self.clusters | world.clusters).items())
            if not cluster.traits.left
        }
        moves, unplaced, traffic = [], [], Traffic(passes.reserving)
        for obj in filter(None, map(world.object, sorted(world.objects))):
            key, old = obj.key, self.objects.get(obj.key)
            before = after = self._counts.get(key, {})
            if not (isinstance(old, FederatedObject) and old.entries is obj.entries and old.template is obj.template):
                after = world.counts(obj)
                old = old if isinstance(old, FederatedObject) else None
                gains = _shift(loads, old, before, obj, after)
                if world.node_reports:
                    traffic.add(old, before, obj, after)
                if before != after:
                    leaves = before.keys() - after.keys() or min(gains.values(), default=0) < 0 < max(gains.values())
                    stateful = why_stateful(obj) if leaves else ""
                    cause = passes.causes.get(key, "")
                    moves.append(Move(key, before, after, cause, gains, key in passes.graceful, stateful))
            if replicas := _unplaced(world, key, after, states.keys()):
                stays = ", ".join(f"{name}, which is {states[name]}" for name in after if name in states)
                why = ": ".join(filter(None, (stays and f"it stays on {stays}", reasons.get(key))))
                unplaced.append(Unplaced(key, replicas, why, self.unplaced.get(key, 0)))
        for name in traffic.arriving.keys() & loads.keys() & world.clusters.keys():
            loads[name].stuck = traffic.why_stuck(world, name, self._now)
        return moves, unplaced, loads

    def _load(self, world: World, cluster: Cluster, state: str) -> Load:
        report = world.capacity.reports.fresh_one(cluster.name, self._now)
        free = less(report.total_free if report else cluster.available, self._reserved.get(cluster.name, {}))
        return Load(cluster, state, free, self._replicas[cluster.name], report=report)


def _shift(
    loads: dict[str, Load], old: FederatedObject | None, before: Counts, new: FederatedObject, after: Counts
) -> dict[str, int]:
    """Add one object's move to the loads, and return the replicas that each cluster gains."""
    gains: Counter[str] = Counter()
    for obj, counts, sign in ((old, before, -1), (new, after, 1)):
        for name, replicas in obj.running(counts).items() if obj else ():
            gains[name] += sign * replicas
            if obj and name in loads:
                loads[name].gained_replicas += sign * replicas
                for resource, amount in obj.template.demand.full.items() if obj.takes_room else ():
                    loads[name].gained[resource] += sign * replicas * amount
    return {name: gain for name, gain in gains.items() if gain}


def _unplaced(world: World, key: str, counts: Counts, dead: Set[str]) -> int:
    """How many of the object's replicas have no cluster, or are on a dead one."""
    obj = world.object(key)
    if obj is None or obj.deleting:
        return 0
    running = obj.running(counts)
    stranded = sum(replicas for name, replicas in running.items() if name in dead)
    if obj.policy_key is None or obj.annotations.get(keys.NO_SCHEDULING):
        return stranded
    with suppress(SchedulingError):
        if None not in counts.values() and (resolved := ResolvedObject.find(world, key)).is_divided:
            return max(0, (resolved.replicas or 0) - sum(running.values()) + stranded)
    return stranded if counts else obj.copy_size
