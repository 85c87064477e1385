"""Rebalance: on request, give a workload the placement that it would get if it were new."""

from dataclasses import replace

import msgspec

from kubeadmiral_py.api import gojson, keys, workload_kinds
from kubeadmiral_py.api.cluster import Cluster
from kubeadmiral_py.api.podspec import Request
from kubeadmiral_py.engine.formats.stored_annotations import Lifetime, StoredAnnotation
from kubeadmiral_py.engine.framework.constraints import PlacementConstraints
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Trigger
from kubeadmiral_py.engine.framework.hooks import (
    ActsUntriggered,
    Constrains,
    Due,
    Need,
    OnDemand,
    Proposal,
    Proposes,
    Scope,
)
from kubeadmiral_py.engine.framework.registration import Feature
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.model.classes import classify
from kubeadmiral_py.engine.model.entries import Counts
from kubeadmiral_py.engine.model.fleet import Fleet
from kubeadmiral_py.engine.plugins.replicas.room import look_at_nodes, room_of
from kubeadmiral_py.engine.plugins.taints import gains_nothing


class _Planned(msgspec.Struct, frozen=True):
    """The annotation as `rebalance` writes it. Any other text asks for whatever placement is best at the time."""

    version: int
    target: dict[str, gojson.Count | None]


def request_for(target: Counts) -> str:
    return gojson.encode(_Planned(1, gojson.sort_keys(target)))


class Rebalance(OnDemand, Constrains, ActsUntriggered, Proposes):
    """The request is an annotation, which the write that answers it removes."""

    name = "Rebalance"

    @staticmethod
    def is_needed(need: Need) -> bool:
        return keys.REBALANCE in need.obj.annotations

    def constraints(self, cycle: CycleState) -> PlacementConstraints:
        return PlacementConstraints(is_requested=True)

    def due(self, cycle: CycleState) -> Due:
        return Due(Scope.ANSWER, Trigger("a rebalance was requested"))

    def proposal(self, cycle: CycleState) -> Proposal | None:
        if why_not(cycle):
            return None
        running = cycle.workload.source.running
        placed = sum(running(cycle.workload.current).values())

        def loses_nothing(result: ScheduleResult) -> bool:
            if _planned(cycle) not in (None, result.counts):
                return False
            if cycle.workload.total is None:
                return len(result.counts) >= len(cycle.workload.current)
            return sum(running(dict(result.counts)).values()) >= min(placed, cycle.workload.total) > 0

        return Proposal({}, _without_own_usage(cycle), loses_nothing, credit=running(cycle.workload.written))


class PlannedRebalance(OnDemand, Proposes):
    """Takes the target that the user agreed to while it still fits, though free capacity would now suggest another."""

    name = "PlannedRebalance"
    is_needed = staticmethod(Rebalance.is_needed)

    def proposal(self, cycle: CycleState) -> Proposal | None:
        if not (target := _planned(cycle)) or why_not(cycle) or not target.keys() <= cycle.index.positions.keys():
            return None

        def still_fits(result: ScheduleResult) -> bool:
            return result.counts == target and _takes_gains(cycle, target, by_room=result.reserves)

        return Proposal(target, _without_own_usage(cycle), still_fits, keeps=True)


def _planned(cycle: CycleState) -> Counts | None:
    request = gojson.stored(cycle.workload.source.annotations.get(keys.REBALANCE), _Planned)
    return request.target if request else None


def _takes_gains(cycle: CycleState, target: Counts, *, by_room: bool) -> bool:
    """The proposed cycle treats the target as placed already, so it checks neither room nor what closes a cluster."""
    had, wanted = map(cycle.workload.source.running, (cycle.workload.written, target))
    gains = {name: count - had.get(name, 0) for name, count in wanted.items() if count > had.get(name, -1)}
    look_at_nodes(cycle, gains)
    is_open, room = cycle.index.ready & ~gains_nothing(cycle), room_of(cycle).gainable
    at = cycle.index.positions
    return all(is_open[at[name]] and (not by_room or gain <= room[at[name]]) for name, gain in gains.items())


def why_not(cycle: CycleState) -> str:
    """Why a rebalance passes this workload over, or empty."""
    workload, index = cycle.workload, cycle.index
    if workload.is_sticky:
        return workload.why_sticky
    # A Namespace or a CRD has to follow the workloads inside it. The guard keeps it on its old clusters too.
    if (why := classify(workload.source, workload.config).why) and not workload_kinds.of(
        workload.config.type_id
    ).contains_others:
        return f"it is stateful: {why}"
    # Whether to leave an unready cluster is not for a rebalance to decide.
    unready = [
        name for name in workload.current if name not in index.positions or not index.ready[index.positions[name]]
    ]
    return f"its cluster {unready[0]} is not ready" if unready else ""


def _without_own_usage(cycle: CycleState) -> Fleet:
    """The fleet without the workload, and without those that would move with it."""
    clusters = {each.name: each for each in cycle.fleet.clusters}
    others = ((obj, cycle.assume_cache.counts(obj)) for obj in cycle.companions())
    for obj, counts in ((cycle.workload.source, cycle.workload.written), *others):
        for name, replicas in obj.running(counts).items():
            if name in clusters:
                clusters[name] = _credited(clusters[name], obj.template.demand.full, replicas)
    return Fleet(clusters.values(), cycle.fleet)


def _credited(cluster: Cluster, request: Request, replicas: int) -> Cluster:
    """The cluster with these replicas' resources counted as free, but never with more free than allocatable."""
    available = dict(cluster.available)
    for name in request.keys() & available.keys():
        most = max(available[name], cluster.allocatable.get(name, 0))
        available[name] = min(available[name] + request[name] * replicas, most)
    return replace(cluster, available=available)


FEATURE = Feature(
    on_demand=(Rebalance, PlannedRebalance),
    annotations=(StoredAnnotation(keys.REBALANCE, 1, lifetime=Lifetime.REQUEST),),
)
