"""Replicas that have no cluster: some of a workload's, or all."""

from collections.abc import Iterator
from typing import NamedTuple

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.text import placement_text
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Workload
from kubeadmiral_py.engine.framework.problem import CLUSTERS_NAMED, Problem, ProblemKind, policy_text, share_text
from kubeadmiral_py.engine.framework.result import Shortfall
from kubeadmiral_py.engine.reconcile.decision import Decision, Status


class Preview(NamedTuple):
    """A pass that ran a cycle, and so can tell why replicas have no cluster."""

    decision: Decision
    is_due: bool  # the scheduler would run it by itself


def wanted_replicas(workload: Workload) -> int:
    """The replicas wanted over the whole fleet. A duplicated workload wants a whole copy on each of its clusters."""
    obj = workload.source
    if workload.total is not None or not workload.current:
        return workload.whole
    placed = sum(obj.running(workload.current).values())
    return max(placed + obj.pending_replicas, obj.copy_size * len(workload.current))


def problems(cycle: CycleState, preview: Preview | None) -> Iterator[Problem]:
    workload, obj = cycle.workload, cycle.workload.source
    wanted = wanted_replicas(workload)
    placed = sum(obj.running(workload.current or workload.written).values())
    if placed >= wanted or workload.frozen:
        return
    cause = _cause(cycle, preview)
    if workload.written:
        message = f"{share_text(cycle, wanted - placed, wanted)} pending{cause}"
        yield Problem(obj.key, ProblemKind.PENDING, wanted - placed, message)
    else:
        yield Problem(obj.key, ProblemKind.UNPLACED, wanted, f"it has no cluster{cause}")


def _cause(cycle: CycleState, preview: Preview | None) -> str:
    """The end of the message: why the replicas have no cluster, and what to do."""
    workload, policy = cycle.workload, policy_text(cycle)
    if workload.source.annotations.get(keys.NO_SCHEDULING):
        return f", as annotation {keys.NO_SCHEDULING} is set. Remove that"
    if workload.is_sticky:
        return f", as {workload.why_sticky} under {policy}. Allow rescheduling, or restore the replica count"
    if preview is None:
        return f" under {policy}. `explain` says why"
    decision = preview.decision
    if (result := decision.result) is None:
        return f" under {policy}: {decision.message}. Fix that first"
    counts = dict(result.counts if result.target is None else result.target)
    if not (result.shortfall or result.pending or decision.status is Status.UNSCHEDULABLE) and counts:
        fits = f", though {policy} would now give it {placement_text(counts, CLUSTERS_NAMED)}"
        if not preview.is_due:
            return f"{fits}. Nothing has triggered: a change of its replicas would"
        return f"{fits}. The scheduler has not acted yet: if this lasts, check that it is running"
    why, advice = result.shortfall or Shortfall(result.note or "it waits for room")
    if result.feasible is not None and not len(result.feasible):
        return f": {why}"  # each filter's reason says whose rule it is, and what to do
    return f" under {policy}: {why}. {advice}" if advice else f" under {policy}: {why}"
