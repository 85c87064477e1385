"""KeepPlacement: a placed workload leaves a cluster only for cause, and only if it has somewhere else to go."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.schema import Model
from kubeadmiral_py.api.text import names_text
from kubeadmiral_py.engine.formats import moves
from kubeadmiral_py.engine.framework.constraints import PlacementConstraints
from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.framework.hooks import Description, Hooks
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.framework.trigger import Trigger

_LOOK_AGAIN = 60.0  # a remote filter changes its mind with no event


class KeepPlacement(Hooks):
    """Sets the `keeps` constraint, and remembers the clusters that the workload has yet to leave."""

    name = "KeepPlacement"
    acts_without_trigger = True

    def __init__(self, _: Model) -> None:
        pass

    def constraints(self, cycle: CycleState) -> PlacementConstraints:
        given, workload = cycle.constraints, cycle.workload
        overstay = moves.overstay(workload.source.annotations).intersection(workload.current)
        return replace(
            given, keeps=True, evicting=given.evicting | overstay, watchful=given.watchful or _is_homeless(cycle)
        )

    def due(self, cycle: CycleState, filters: Sequence[str]) -> Trigger | None:
        # Replicas that are pending are tried again as such.
        if _is_homeless(cycle) and keys.PENDING_REPLICAS not in cycle.workload.source.annotations:
            return Trigger("it was placed nowhere")
        return None

    def adjustment(self, cycle: CycleState) -> Trigger | None:
        if overstay := sorted(cycle.constraints.evicting - cycle.index.draining):
            return Trigger(f"it has somewhere to go from {names_text(overstay)}", by_cluster=True)
        return None

    def annotations(self, cycle: CycleState, result: ScheduleResult) -> Mapping[str, str]:
        # A drain needs no record: its taint is one.
        overstay = sorted(result.overstaying - cycle.index.draining)
        return {keys.OVERSTAY: moves.write(moves.Overstay(1, overstay))} if overstay else {}

    def requeue_at(self, cycle: CycleState, result: ScheduleResult) -> float:
        return (
            cycle.now + _LOOK_AGAIN if result.overstaying or (result.fits_nowhere and not result.pending) else math.inf
        )

    def describe(self, cycle: CycleState) -> Description:
        leaving = sorted(cycle.constraints.evicting - cycle.index.draining)
        notes = [f"it leaves {names_text(leaving)} as soon as it has somewhere else to go"] if leaving else []
        return Description("it leaves a cluster only for cause", notes)


def _is_homeless(cycle: CycleState) -> bool:
    return not cycle.workload.current and cycle.workload.total != 0
