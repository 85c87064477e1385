"""Calling a move off, which is possible until the first of the old replicas has left."""

from kubeadmiral_py.api.text import names_text
from kubeadmiral_py.engine.formats.moves import Move
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Trigger
from kubeadmiral_py.engine.framework.hooks import Proposal
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.guard import move_record
from kubeadmiral_py.engine.guard.availability import availability


def lifted_drain(cycle: CycleState) -> Trigger | None:
    """A reason to call the move off: the drain that caused it has been lifted before any replica left."""
    move = cycle.workload.move
    if move and _may_be_called_off(cycle, move) and _drain_is_lifted(cycle, move):
        return Trigger(f"the drain of {names_text(move.drained)} was lifted")
    return None


def way_back(cycle: CycleState) -> Proposal | None:
    """A cycle from the move's origin. If the workload would stay there, the move is called off."""
    move = cycle.workload.move
    if move is None or not _may_be_called_off(cycle, move):
        return None
    if cycle.constraints.untriggered and not _drain_is_lifted(cycle, move):
        return None
    arriving = cycle.index.named(move.target.keys() - move.origin.keys())

    def stays(result: ScheduleResult) -> bool:
        """A refused origin may be kept only because the move's own replicas have taken the room. That is no reason."""
        is_open = result.feasible is not None and (arriving[result.feasible].any() or not arriving.any())
        return result.counts == move.origin and not (result.blocked_evictions and is_open)

    return Proposal(dict(move.origin), cycle.fleet, stays, bool(move.drained))


def is_called_off(cycle: CycleState, target: ScheduleResult, move: Move) -> bool:
    """Whether the new replicas can simply go, because the old ones never left and are all available.

    In a rollout they cannot: the Deployment controller would take part of the cut from the old, ready pods.
    """
    workload = cycle.workload
    if target.counts != move.origin or not move_record.has_lost_nothing(workload, move):
        return False
    if workload.status is None and not workload.config.collects_available:
        return True  # no status will ever come, so waiting would never end
    known, written = availability(cycle, move.generation), workload.source.running(workload.written)
    return all(
        known[name].available >= count and not (written[name] > count and known[name].is_rolling)
        for name, count in workload.source.running(move.origin).items()
    )


def _may_be_called_off(cycle: CycleState, move: Move) -> bool:
    return move.reversible and move_record.has_lost_nothing(cycle.workload, move)


def _drain_is_lifted(cycle: CycleState, move: Move) -> bool:
    return bool(move.drained) and cycle.index.draining.isdisjoint(move.drained)
