"""Recording the placements before a change, and comparing the placements after the change with them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Set
from typing import NamedTuple

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.cluster import Cluster
from kubeadmiral_py.api.pods import PodShape
from kubeadmiral_py.engine import Counts, FederatedObject, Problem, World, less, on_nodes
from kubeadmiral_py.whatif import changes
from kubeadmiral_py.whatif.converge import Passes
from kubeadmiral_py.whatif.effects import Effects, Load, Move
from kubeadmiral_py.whatif.outlook import Outlook

_SHAPES_NAMED = 3


class _Shift(NamedTuple):
    """One object before and after the change. `old` is None for an added object, and `new` for a deleted one."""

    key: str
    old: FederatedObject | None
    before: Counts
    new: FederatedObject | None
    after: Counts

    def sides(self) -> list[tuple[FederatedObject, dict[str, int], int]]:
        sides = (self.old, self.before, -1), (self.new, self.after, 1)
        return [(obj, obj.running(counts), sign) for obj, counts, sign in sides if obj]


class Baseline:
    """The placements and the clusters' loads before the change."""

    def __init__(self, world: World, now: float) -> None:
        self._now = now
        self.objects = {obj.key: obj for obj in world.readable_objects()}
        self._clusters = {name: cluster for name, cluster in world.clusters.items() if not cluster.traits.left}
        self._counts = {key: world.counts(obj) for key, obj in self.objects.items()}
        self._reserved = {name: world.capacity.reserved(name, now) for name in world.clusters}
        self._before = Outlook(world, self._counts, now)
        self._replicas: Counter[str] = Counter()
        for key, obj in self.objects.items():
            self._replicas.update(obj.running(self._counts[key]))

    def stopped(self, world: World) -> dict[str, str]:
        """The clusters that edits have made "lost", "drained" or "unready"."""
        states = {}
        for name, old in self._clusters.items():
            if (new := world.clusters.get(name)) is None or new.traits.left:
                states[name] = "lost"
            elif new.traits.draining and not old.traits.draining:
                states[name] = "drained"
            elif old.traits.ready and not new.traits.ready:
                states[name] = "unready"
        return states

    def edited(self, world: World) -> set[str]:
        """The objects that the change has added or deleted, or whose replicas or requests it may have edited."""
        pairs = ((key, self.objects.get(key), world.object(key)) for key in self.objects.keys() | world.objects.keys())
        return {key for key, old, new in pairs if not (old and new and _is_same_size(old, new))}

    def compare(
        self,
        world: World,
        states: Mapping[str, str],
        passes: Passes,
        reasons: Mapping[str, str],
        among: Iterable[str] | None = None,
    ) -> Effects:
        """The moves, unplaced replicas and cluster loads that result from the change.

        `states` maps each cluster that stops running pods to "drained", "lost" or "unready". `among` limits the
        objects.
        """
        present = {name: cluster for name, cluster in world.clusters.items() if not cluster.traits.left}
        loads = {
            name: self._load(world, cluster, states.get(name) or self._state(cluster))
            for name, cluster in sorted((self._clusters | present).items())
        }
        effects, shifts = Effects(loads=loads, evictions=len(passes.evicted), takes_clusters=bool(states)), []
        for key in sorted(self.objects.keys() | world.objects.keys() if among is None else among):
            old, new = self.objects.get(key), world.object(key)
            before = after = self._counts.get(key, {})
            if not (old and new and old.entries is new.entries and _is_same_size(old, new)):
                after = world.counts(new) if new else {}
                shifts.append(_Shift(key, old, before, new, after))
                _record(world, effects, shifts[-1], passes)
            if new:
                self._before.add_to(effects, world, new, states, reasons.get(key, ""))
        effects.problems.sort(key=Problem.rank)
        if world.node_reports:
            self._try_on_nodes(world, loads, shifts, passes.reserving)
        _blame({name: loads[name] for name in effects.overcommitted}, shifts)
        return effects

    def _state(self, cluster: Cluster) -> str:
        return "new" if cluster.name not in self._clusters else "" if cluster.traits.ready else "unready"

    def _load(self, world: World, cluster: Cluster, state: str) -> Load:
        report = world.capacity.reports.fresh_one(cluster.name, self._now)
        free = report.total_free if report else cluster.available
        if reserved := self._reserved.get(cluster.name):
            free = less(free, reserved)
        return Load(cluster, state, free, self._replicas[cluster.name], report=report)

    def _try_on_nodes(self, world: World, loads: Mapping[str, Load], shifts: list[_Shift], reserving: Set[str]) -> None:
        traffic = _Traffic(reserving)
        for shift in shifts:
            traffic.add(shift.old, shift.before, shift.new, shift.after)
        for name in traffic.arriving.keys() & loads.keys() & world.clusters.keys():
            load = loads[name]
            load.stuck, senders = traffic.stuck(world, name, self._now)
            if not load.short_of:
                load.added = {key: {keys.PODS: count} for key, count in senders.items()}


def _is_same_size(old: FederatedObject, new: FederatedObject) -> bool:
    return old.template is new.template and old.takes_room == new.takes_room


def _record(world: World, effects: Effects, shift: _Shift, passes: Passes) -> None:
    """Add one object's change to the clusters' loads, and to the list of moves."""
    key, old, before, new, after = shift
    net: dict[str, int] = {}
    for obj, running, sign in shift.sides():
        request = obj.template.demand.full.items() if obj.takes_room else ()
        for name, replicas in running.items():
            net[name] = net.get(name, 0) + sign * replicas
            if load := effects.loads.get(name):
                load.gained_replicas += sign * replicas
                for resource, amount in request:
                    load.gained[resource] += sign * replicas * amount
    gains = {name: gain for name, gain in net.items() if gain}
    if before != after:
        leaves = before.keys() - after.keys() or min(gains.values(), default=0) < 0 < max(gains.values())
        stateful = world.classify(new).why if leaves and new and after else ""
        changed = dict.fromkeys(before.keys() - after.keys(), 0) | gains  # a copy at 0 replicas still has its volumes
        down = {name for name in changed if name in effects.loads and effects.loads[name].state in ("lost", "unready")}
        loses_data = bool(stateful) and any(gain > 0 or name not in down for name, gain in changed.items())
        move = Move(key, before, after, passes.causes.get(key, ""), gains, key in passes.graceful, stateful, loses_data)
        (effects.moves if new else effects.resized).append(move)
    elif after and old and new and (why := changes.of_size(old, new)):
        effects.resized.append(Move(key, before, after, why, gains))


def _blame(overcommitted: Mapping[str, Load], shifts: list[_Shift]) -> None:
    """For each overcommitted cluster, record how much of the scarce resources each object adds."""
    short = {name: load.short_of for name, load in overcommitted.items()}
    for shift in shifts:
        for name in short.keys() & shift.after.keys():
            added: Counter[str] = Counter()
            for obj, running, sign in shift.sides():
                request = obj.template.demand.full if obj.takes_room else {}
                added.update({each: sign * running.get(name, 0) * request.get(each, 0) for each in short[name]})
            if added := +added:
                overcommitted[name].added[shift.key] = dict(added)


class _Traffic:
    """The pods that arrive on and leave each cluster, by shape. Pods with a reservation are already counted."""

    def __init__(self, reserving: Set[str]) -> None:
        self._reserving = reserving
        self.arriving: defaultdict[str, Counter[PodShape]] = defaultdict(Counter)
        self._senders: defaultdict[tuple[str, PodShape], dict[str, int]] = defaultdict(dict)
        self._leaving: defaultdict[str, Counter[PodShape]] = defaultdict(Counter)

    def add(self, old: FederatedObject | None, before: Counts, new: FederatedObject | None, after: Counts) -> None:
        had, has = _pods(old, before), _pods(new, after)
        for (cluster, shape), count in (had - has).items():
            self._leaving[cluster][shape] += count
        if new and new.key not in self._reserving:
            for (cluster, shape), count in (has - had).items():
                self.arriving[cluster][shape] += count
                self._senders[cluster, shape][new.key] = count

    def stuck(self, world: World, cluster: str, now: float) -> tuple[str, dict[str, int]]:
        """Why some arriving pods fit on no node, and how many of those pods each object sends."""
        arriving, leaving = self.arriving[cluster], self._leaving[cluster]
        # An arriving pod takes the place of a leaving pod of the same shape.
        found = dict(on_nodes.stuck(world, cluster, arriving - leaving, bool(leaving - arriving), now))
        senders = sum((Counter(self._senders[cluster, shape]) for shape in found), Counter[str]())
        return "; ".join(list(found.values())[:_SHAPES_NAMED]), senders


def _pods(obj: FederatedObject | None, counts: Counts) -> Counter[tuple[str, PodShape]]:
    if obj is None:
        return Counter()
    running, pods = obj.running(counts).items(), obj.template.demand.pods if obj.takes_room else ()
    return Counter({(cluster, shape): replicas * count for cluster, replicas in running for shape, count in pods})
