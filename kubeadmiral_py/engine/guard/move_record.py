"""The record of a move: whether to believe the stored one, and what to store after a step."""

import msgspec

from kubeadmiral_py.api import keys
from kubeadmiral_py.engine.formats import moves, spares
from kubeadmiral_py.engine.formats.held import Rule
from kubeadmiral_py.engine.formats.moves import Move
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Workload
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.model.classes import classify
from kubeadmiral_py.engine.model.entries import Counts

_CLOCK_SKEW = 3600


def believable_move(workload: Workload, now: float, rules: frozenset[Rule]) -> Move | None:
    """The stored move, unless it makes no sense for this workload. Anyone who can edit the object can write one."""
    obj, move = workload.source, moves.move(workload.source.annotations)
    if move is None or not move.target:
        return None
    if Rule.DATA in rules and classify(obj, workload.config).is_stateful:
        return None  # it became stateful during its move, so every copy that it has now may hold data
    if Rule.UNREADABLE not in rules:
        return move
    most = max(workload.whole + spares.read(obj.annotations), obj.planned_replicas)
    most = max(most, sum(filter(None, workload.written.values())))
    # Auto-migration keeps unschedulable replicas beside their stand-ins, so only single counts are bounded there,
    # as they are for the copies of a duplicated workload that a quota has cut.
    size = max if keys.AUTO_MIGRATION_INFO in obj.annotations or workload.total is None else sum
    is_too_large = size([0, *filter(None, move.target.values())]) > most
    return move if could_be_real(move, now) and not is_too_large else None


def could_be_real(move: Move, now: float) -> bool:
    return bool(move.target) and move.progressed <= now + _CLOCK_SKEW


def towards(cycle: CycleState, target: ScheduleResult, move: Move | None) -> Move:
    """The move that is under way, or a new one, aimed at this target."""
    if move and move.target == target.counts:
        return move
    index, workload = cycle.index, cycle.workload
    origin = move.origin if move else dict(workload.written)
    drained = tuple(sorted(index.draining & origin.keys()))
    return Move(
        version=1,
        target=dict(target.counts),
        origin=origin,
        progressed=int(cycle.now),
        generation=move.generation if move else 0,
        cause=cycle.trigger.cause or "",
        reversible=(move.reversible if move else True) and (bool(drained) or not cycle.constraints.untriggered),
        drained=drained,
        lowered=move.lowered if move else (),
        withdrawn=move.withdrawn if move else {},
    )


def stepped(cycle: CycleState, move: Move, counts: Counts) -> Move:
    """The record after a step. Earlier reports may count pods that the step removes, so they are not believed."""
    generation = cycle.workload.source.generation + 1
    lowered = tuple(sorted(_lowered(cycle.workload, move, counts)))
    return msgspec.structs.replace(move, progressed=int(cycle.now), generation=generation, lowered=lowered)


def _lowered(workload: Workload, move: Move, counts: Counts) -> set[str]:
    """The origin's clusters that lack a replica in `counts`, or ever did. One that was put back has to start again."""
    origin, present = map(workload.source.running, (move.origin, counts))
    return {*move.lowered, *(name for name, count in origin.items() if present.get(name, -1) < count)}


def whole_copies(workload: Workload, move: Move) -> set[str]:
    return {name for name, count in move.origin.items() if count is None} - _lowered(workload, move, workload.written)


def has_lost_nothing(workload: Workload, move: Move) -> bool:
    return not _lowered(workload, move, workload.written)
