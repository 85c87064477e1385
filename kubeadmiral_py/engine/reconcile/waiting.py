"""The conditions that wake a waiting object, and checking whether they have come true."""

from collections.abc import Hashable, Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from kubeadmiral_py.api import keys
from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.framework.profile import Profile
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.model.demand import Demand
from kubeadmiral_py.engine.model.federated import namespace_of
from kubeadmiral_py.engine.model.fleet import Column, FleetIndex, Mask
from kubeadmiral_py.engine.store.world import World

# An object with only these annotations is decided by its settings and its request.
_PLAIN = frozenset(
    {
        *keys.OVERRIDES,
        keys.PENDING_CONTROLLERS,
        keys.PENDING_REPLICAS,
        keys.WAITING,
        keys.PREEMPTIBLE,
        keys.STATEFUL,
        keys.DEFERRED_REASONS,
        keys.FOLLOWER_SCHEDULING,
        keys.UNSCHEDULABLE_THRESHOLD,
    }
)


class Wait(NamedTuple):
    """The conditions that wake an object. They must all start out false, or the object is requeued for ever."""

    fleet_index: FleetIndex  # a change to any cluster replaces it
    demand: Demand | None = None
    full: Mask | None = None  # the clusters where it waits for room
    enough: int = 1  # the replicas that must fit in one of those clusters
    spare: Mapping[str, int] = MappingProxyType({})  # spare replicas by cluster; wake it only above this
    signals: Mapping[Hashable, int] = MappingProxyType({})  # see `CycleState.wake_on`
    held: Mapping[str, int] = MappingProxyType({})  # its replicas, if each needs a node of its own
    # Set if it has pending replicas. A cohort's objects have equal requests, so only the first is tried.
    cohort: Hashable = None

    @classmethod
    def on(cls, cycle: CycleState, result: ScheduleResult, profile: Profile) -> "Wait":
        demand, cohort = cycle.workload.source.template.demand, _cohort(cycle, result, profile)
        is_apart = any(shape.slots for shape, _ in demand.pods)
        held = cycle.workload.source.running(dict(result.counts)) if is_apart else {}
        return cls(cycle.index, demand, result.full, result.enough, result.spare, cycle.signals, held, cohort)


def _cohort(cycle: CycleState, result: ScheduleResult, profile: Profile) -> Hashable:
    workload, obj = cycle.workload, cycle.workload.source
    if not result.pending:
        return None
    is_plain = _PLAIN.issuperset({*obj.annotations, *result.annotations})
    if workload.written or result.counts or not (is_plain and profile.is_self_contained):
        return obj.key
    # Equal demands are interned, and the `Wait` holds a reference, so the id stays valid.
    asked = id(obj.template.demand), obj.template.type_id, workload.whole, obj.is_preemptible
    return namespace_of(obj), workload.settings, *asked


class WaitChecker:
    """Checks many waits at one moment. Workloads with the same request share the computation."""

    def __init__(self, world: World, now: float) -> None:
        self._world, self._now = world, now
        self._by_totals: dict[int, Column] = {}  # by the demand's identity, which equal demands share
        self._on_nodes: dict[tuple[int, int, str, int], bool] = {}

    @staticmethod
    def basis(world: World, now: float) -> object:
        """A value that changes whenever a wait may have ended."""
        reporting = world.capacity.reports.fresh(world.fleet.index, now)  # a report goes stale with no event
        return world.fleet, world.assume_cache.openings, reporting.tobytes()

    def is_over(self, wait: Wait) -> bool:
        world, signals = self._world, self._world.assume_cache.signals
        if wait.fleet_index is not world.fleet.index or any(signals[each] != n for each, n in wait.signals.items()):
            return True
        if wait.full is None or wait.demand is None:
            return False
        if id(wait.demand) not in self._by_totals:
            self._by_totals[id(wait.demand)] = world.capacity.by_totals(world.fleet, wait.demand, self._now)
        totals = self._by_totals[id(wait.demand)]
        for position in np.flatnonzero((totals >= wait.enough) & wait.full).tolist():
            name = wait.fleet_index.names[position]
            needed = max(wait.enough, wait.spare.get(name, 0) + 1)
            if totals[position] >= needed and self._fits(wait.demand, needed, name, wait.held.get(name, 0)):
                return True
        return False

    def _fits(self, demand: Demand, replicas: int, cluster: str, held: int) -> bool:
        key = id(demand), replicas, cluster, held
        if key not in self._on_nodes:
            fits = self._world.capacity.on_nodes(cluster, demand, replicas, self._now, held=held)
            self._on_nodes[key] = fits is None or fits >= replicas
        return self._on_nodes[key]
