"""Stopping the copy that a workload leaves behind when an unready cluster is dropped.

KubeAdmiral forgets such a cluster, so the copy runs on once it is back. Listing the cluster again makes KubeAdmiral
visit it, and dropping it after that deletes the copy.
"""

from dataclasses import replace

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.schema import Model
from kubeadmiral_py.engine.formats import failover_record, moves
from kubeadmiral_py.engine.framework.constraints import PlacementConstraints
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Workload
from kubeadmiral_py.engine.framework.hooks import Description, Hooks, Need
from kubeadmiral_py.engine.framework.notice import LEFT_BEHIND_REASON, Notice
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.framework.trigger import Trigger
from kubeadmiral_py.engine.model.stateful import why_stateful
from kubeadmiral_py.engine.model.status import DELIVERED, Delivery
from kubeadmiral_py.engine.state.quotas import namespace_of

_NOT_LISTED = 0


class LeftBehind(Hooks):
    """Notes the unready clusters that are dropped, and lists each again for a moment when it is back."""

    name = "LeftBehind"
    acts_without_trigger = True

    def __init__(self, _: Model) -> None:
        pass

    @staticmethod
    def is_needed(need: Need) -> bool:
        if keys.LEFT_BEHIND in need.obj.annotations:
            return True
        # With none of our plugins, what is written must stay as KubeAdmiral writes it.
        return need.has_own_plugins and not need.fleet_index.unready.isdisjoint(need.obj.entries.placed)

    def workload(self, workload: Workload) -> Workload:
        """A cluster that is listed only to be cleared up is not one of the workload's."""
        listed = {name for name, generation in moves.left_behind(workload.source.annotations).items() if generation}
        own = {name: count for name, count in workload.written.items() if name not in listed}
        return replace(workload, current=own, written=own)

    def constraints(self, cycle: CycleState) -> PlacementConstraints:
        return replace(cycle.constraints, watchful=True) if _is_noted(cycle) else cycle.constraints

    def continuation(self, cycle: CycleState) -> Trigger | None:
        return Trigger("a copy that was left behind is being cleared up") if _is_noted(cycle) else None

    def transition(self, cycle: CycleState, target: ScheduleResult) -> ScheduleResult:
        workload, index = cycle.workload, cycle.index
        dropped = dict.fromkeys(index.unready.intersection(workload.written), _NOT_LISTED)
        noted = dropped | moves.left_behind(workload.source.annotations)
        result, still_noted = replace(target, counts=dict(target.counts)), {}
        for name in sorted((noted.keys() & index.positions.keys()) - target.counts.keys()):
            if (generation := _clear_up(cycle, result, name, noted[name])) is not None:
                still_noted[name] = generation
        if still_noted:
            result.annotations = {**result.annotations, keys.LEFT_BEHIND: moves.write(moves.LeftBehind(1, still_noted))}
            if asked := workload.source.annotations.get(keys.DISCARD_COPIES):
                result.annotations |= {keys.DISCARD_COPIES: asked}
        return result

    def describe(self, cycle: CycleState) -> Description:
        noted = sorted(moves.left_behind(cycle.workload.source.annotations))
        return Description(
            notes=[f"{name} was dropped while it was unready, and may still have a copy" for name in noted]
        )


def _is_noted(cycle: CycleState) -> bool:
    return keys.LEFT_BEHIND in cycle.workload.source.annotations


def _clear_up(cycle: CycleState, result: ScheduleResult, name: str, listed_at: int) -> int | None:
    """Add the cluster to the result if it is to be listed. Returns what to note of it, or None once it is done with."""
    obj, is_ready = cycle.workload.source, name not in cycle.index.unready
    if not listed_at and (not is_ready or _is_going_back(cycle, result, name)):
        return _NOT_LISTED
    discarded = obj.annotations.get(keys.DISCARD_COPIES, "").replace(",", " ").split()
    keeps_data = bool(why_stateful(obj)) and name not in discarded
    can_stop = bool(cycle.workload.config.replicas_path)
    if keeps_data:
        result.notices += (_kept_for_its_data(cycle, name, can_stop),)
        if not can_stop:
            return _NOT_LISTED
    elif is_ready and (cycle.instant or (listed_at and _is_delivered(cycle, name, listed_at))):
        return None
    is_limited = namespace_of(obj) in cycle.assume_cache.quotas.limits  # listing it must start no pods there
    is_stopped = cycle.workload.total is not None or (can_stop and (is_limited or bool(why_stateful(obj))))
    result.counts = {**result.counts, name: 0 if is_stopped else None}
    return listed_at or obj.generation + 1


def _is_going_back(cycle: CycleState, result: ScheduleResult, name: str) -> bool:
    """Failover waits a while before it goes back, and the copy that is there saves it a cold start."""
    is_awaited = name in cycle.constraints.last_resort | cycle.constraints.returning
    failed_over = failover_record.read(result.annotations.get(keys.FAILED_OVER_FROM)).clusters
    return (is_awaited and name in failed_over) or name in (result.target or ())


def _is_delivered(cycle: CycleState, name: str, listed_at: int) -> bool:
    obj = cycle.workload.source
    delivery = Delivery.decode(obj.delivery)
    entry = delivery.by_cluster().get(name)
    return entry is not None and entry.status == DELIVERED and delivery.has_reached(min(listed_at, obj.generation))


def _kept_for_its_data(cycle: CycleState, name: str, is_stopped: bool) -> Notice:
    state = "is scaled to 0" if is_stopped else "may still be running, since its type has no replicasSpec"
    return Notice(
        f"its old copy on {name} {state}. It is kept for its data, as {why_stateful(cycle.workload.source)}. To delete"
        f" it with its volume claims, annotate the federated object {keys.DISCARD_COPIES}={name}",
        LEFT_BEHIND_REASON,
    )
