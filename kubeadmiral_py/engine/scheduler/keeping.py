"""What the `keeps` constraint does about the clusters that the filters refuse, and about a workload of no replicas."""

from kubeadmiral_py.api.text import for_each
from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.model.entries import Counts
from kubeadmiral_py.engine.scheduler.selection import Selection


def to_leave(cycle: CycleState, selection: Selection) -> frozenset[str]:
    """The workload's clusters that it has cause to leave, but need not. One that is being deleted is no choice."""
    index, constraints = cycle.index, cycle.constraints
    if not cycle.workload.current:
        return frozenset()
    refused = cycle.current & ~index.terminating
    if selection.feasible is not None:
        refused[selection.feasible] = False
    names = frozenset(index.names_at(refused.nonzero()[0]))
    return names & constraints.evicting if constraints.untriggered else names


def at_zero(cycle: CycleState, selection: Selection) -> Counts:
    """Scaled to 0 it keeps its clusters, with their volumes. If it must leave them all, it takes the best other one."""
    index, leaving = cycle.index, to_leave(cycle, selection)
    existing = [
        name
        for name in cycle.workload.current
        if name in index.positions and not index.terminating[index.positions[name]]
    ]
    staying = [name for name in existing if name not in leaving]
    if leaving and not staying:
        staying = index.names_at(selection.selected[:1]) or existing
    return dict.fromkeys(staying, 0)


def note_overstay(cycle: CycleState, selection: Selection, result: ScheduleResult) -> None:
    """Say which refused clusters the result keeps, and why they are refused."""
    result.overstaying = to_leave(cycle, selection).intersection(result.counts)
    if result.overstaying:

        def stays(name: str) -> str:
            plugin, reason = selection.refusals(cycle.index.named((name,)))[name]
            why = f"{plugin} refuses it there: {name} {reason}"
            return f"it stays on {name} until it has somewhere else to go, though {why}"

        result.warnings += tuple(for_each(sorted(result.overstaying), stays))
