"""GracefulMove: start the new replicas, and remove the old ones only as the new ones become available."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, NamedTuple, Self

import msgspec
from pydantic import PlainValidator, model_validator

from kubeadmiral_py.api import keys, times
from kubeadmiral_py.api.schema import Duration, Model
from kubeadmiral_py.api.text import names_text, placement_text
from kubeadmiral_py.engine.formats import moves
from kubeadmiral_py.engine.formats.moves import Move
from kubeadmiral_py.engine.framework.constraints import PlacementConstraints
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Workload
from kubeadmiral_py.engine.framework.hooks import Description, Hooks, Need, Proposal
from kubeadmiral_py.engine.framework.notice import STALLED_REASON, Notice
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.framework.trigger import Trigger
from kubeadmiral_py.engine.model.entries import Counts
from kubeadmiral_py.engine.model.stateful import why_stateful
from kubeadmiral_py.engine.plugins.moves import steps
from kubeadmiral_py.engine.plugins.moves.availability import Availability, availability, is_down

_PERCENTAGE = re.compile(r"[0-9]{1,6}%")
_DOUBTS_SHOWN = 3


def _amount(value: Any) -> int | str:
    if (type(value) is int and 0 <= value < 2**31) or (isinstance(value, str) and _PERCENTAGE.fullmatch(value)):
        return value
    raise ValueError(f"should be a number of replicas or a percentage such as 25%, not {value!r:.40}")


_Amount = Annotated[int | str, PlainValidator(_amount)]


def _replicas(amount: int | str, wanted: int, *, round_up: bool) -> int:
    if isinstance(amount, int):
        return amount
    hundredths = int(amount.removesuffix("%")) * wanted
    return (hundredths + 99) // 100 if round_up else hundredths // 100


class GracefulMoveArgs(Model):
    """GracefulMove's `pluginConfig` entry."""

    max_surge: _Amount = "100%"
    max_unavailable: _Amount = 0
    stalled_after: Duration = "10m"

    @model_validator(mode="after")
    def _can_move(self) -> Self:
        if not any(_replicas(amount, 100, round_up=True) for amount in (self.max_surge, self.max_unavailable)):
            raise ValueError("maxSurge and maxUnavailable cannot both be 0, or nothing could ever move")
        if times.parse_duration(self.stalled_after) <= 0:
            raise ValueError("stalledAfter must be more than 0")
        return self


class Progress(NamedTuple):
    """How far a move has got."""

    move: Move
    replicas: int  # that change cluster
    arrived: int  # of those, the ones that are available where they are going
    gaining: tuple[str, ...]
    waits_for: str
    is_stalled: bool


class GracefulMove(Hooks):
    """Turns a cycle's target into steps. The target is kept in an annotation, and later cycles start from it."""

    name = "GracefulMove"
    acts_without_trigger = True

    def __init__(self, args: GracefulMoveArgs) -> None:
        self._args, self._stalled_after = args, times.parse_duration(args.stalled_after) / times.SECOND

    @staticmethod
    def is_needed(need: Need) -> bool:
        return keys.MOVE in need.obj.annotations

    def workload(self, workload: Workload) -> Workload:
        move = _stored(workload)
        return replace(workload, current=dict(move.target)) if move else workload

    def constraints(self, cycle: CycleState) -> PlacementConstraints:
        return replace(cycle.constraints, watchful=True) if _stored(cycle.workload) else cycle.constraints

    def due(self, cycle: CycleState, filters: Sequence[str]) -> Trigger | None:
        workload = cycle.workload
        if move := _stored(workload):
            return None if move.target else Trigger(move.cause)  # it fitted nowhere, and may by now
        placed = sum(map(workload.holding, workload.current))
        if workload.total is not None and placed > workload.total and not workload.migration.estimates:
            return Trigger("it has more replicas than it wants, and no move is recorded")
        return None

    def adjustment(self, cycle: CycleState) -> Trigger | None:
        move = _stored(cycle.workload)
        if move and _may_be_called_off(cycle, move) and _drain_is_lifted(cycle, move):
            return Trigger(f"the drain of {names_text(move.drained)} was lifted")
        return None

    def continuation(self, cycle: CycleState) -> Trigger | None:
        move = _stored(cycle.workload)
        if move is None and keys.MOVE not in cycle.workload.source.annotations:
            return None
        return Trigger(f"its move goes on ({move.cause})" if move else "its move's record cannot be read")

    def proposal(self, cycle: CycleState) -> Proposal | None:
        """Would it move at all, if it were asked now?"""
        move = _stored(cycle.workload)
        if move is None or not _may_be_called_off(cycle, move):
            return None
        if cycle.constraints.untriggered and not _drain_is_lifted(cycle, move):
            return None
        return Proposal(dict(move.origin), cycle.fleet, lambda result: result.counts == move.origin, bool(move.drained))

    def transition(self, cycle: CycleState, target: ScheduleResult) -> ScheduleResult:
        workload, move = cycle.workload, _stored(cycle.workload)
        if not _takes_steps(cycle, target, move):
            return target
        move = _towards(cycle, target, move)
        known = availability(cycle, move.generation)
        counts = self._step(cycle, move, known, is_capped=target.waits_for_quota)
        if counts == target.counts:
            return target
        if counts != workload.written:
            move = _stepped(cycle, move, counts)
        waits_for = _waits_for(cycle, move, known)
        result = replace(target, counts=counts, target=target.counts, waits_for=waits_for)
        result.annotations = {**target.annotations, keys.MOVE: moves.write(move)}
        moving = f"moving to {placement_text(move.target)}" if move.target else "it should leave"
        result.note = "; ".join(filter(None, (f"{moving}: {waits_for}", target.note)))
        if self._is_stalled(move, cycle.now):
            since = times.format_time(move.progressed)
            stalled = f"its move has made no progress since {since}, and nothing is removed meanwhile; {result.note}"
            result.notices += (Notice(stalled, STALLED_REASON),)
        return result

    def requeue_at(self, cycle: CycleState, result: ScheduleResult) -> float:
        move = moves.move(result.annotations)
        stalls_at = move.progressed + self._stalled_after if move else math.inf
        return stalls_at if stalls_at > cycle.now else math.inf

    def describe(self, cycle: CycleState) -> Description:
        args, move = self._args, _stored(cycle.workload)
        setting = f"maxSurge {args.max_surge}, maxUnavailable {args.max_unavailable}, stalledAfter {args.stalled_after}"
        if move is None:
            why = why_stateful(cycle.workload.source)
            return Description(setting, [f"{why}, so in a move it stops before it starts again"] if why else [])
        way = f"from {placement_text(move.origin)} to {placement_text(move.target) or 'no cluster'}"
        waits_for = _waits_for(cycle, move, availability(cycle, move.generation))
        last_step = f"the last step was at {times.format_time(move.progressed)}"
        return Description(setting, [f"moving {way}, because {move.cause}", f"{last_step}; {waits_for}"])

    def progress(self, cycle: CycleState) -> Progress | None:
        """Of the move that is stored, if there is one."""
        if (move := _stored(cycle.workload)) is None:
            return None
        origin, target = map(cycle.workload.source.running, (move.origin, move.target))
        known = availability(cycle, move.generation)
        gains = {name: count - origin.get(name, 0) for name, count in target.items() if count > origin.get(name, 0)}
        extra = {name: max(0, each.available - origin.get(name, 0)) for name, each in known.items()}
        losses = sum(max(0, count - target.get(name, 0)) for name, count in origin.items())
        return Progress(
            move=move,
            replicas=max(sum(gains.values()), losses),
            arrived=sum(min(gain, extra.get(name, 0)) for name, gain in gains.items()),
            gaining=tuple(sorted(gains)),
            waits_for=_waits_for(cycle, move, known),
            is_stalled=self._is_stalled(move, cycle.now),
        )

    def _is_stalled(self, move: Move, now: float) -> bool:
        return now >= move.progressed + self._stalled_after

    def _step(self, cycle: CycleState, move: Move, known: Mapping[str, Availability], *, is_capped: bool) -> Counts:
        workload, running = cycle.workload, cycle.workload.source.running
        written = running(workload.written)
        down = {name for name in (*written, *move.target) if is_down(cycle, name)}
        if workload.total is None:
            kept = steps.duplicated_step(written, move.target.keys(), _whole_copies(workload, move), known, down)
            # A cluster that is being left keeps its count, if the workload was divided until now.
            return {name: None if name in move.target else workload.written[name] for name in sorted(kept)}
        origin, target = running(move.origin), running(move.target)
        surge = _replicas(self._args.max_surge, workload.total, round_up=True)
        unavailable = _replicas(self._args.max_unavailable, workload.total, round_up=False)
        if not surge:
            unavailable = max(1, unavailable)  # as for a Deployment, whose percentages can both round to 0
        # Replicas that are pending before and after the move cannot be waited for, and nor can those past a quota.
        before = 0 if is_capped else sum(origin.values())
        reachable = min(workload.total, max(before, sum(target.values())))
        budget = steps.Budget(reachable - unavailable, max(workload.total, sum(target.values())) + surge)
        return dict(steps.divided_step(written, target, None if move.lowered else origin, known, down, budget))


def _stored(workload: Workload) -> Move | None:
    return moves.move(workload.source.annotations)


def _takes_steps(cycle: CycleState, target: ScheduleResult, move: Move | None) -> bool:
    """False if the target can be written at once."""
    workload = cycle.workload
    written, wanted = workload.source.running(workload.written), workload.source.running(dict(target.counts))
    loses = any(count > wanted.get(name, 0) for name, count in written.items())
    if cycle.instant or target.starts or workload.total == 0 or not (loses or move):
        return False
    if move:
        return not (_is_called_off(cycle, target, move) or why_stateful(workload.source))
    gains = any(count > written.get(name, 0) for name, count in wanted.items())
    if not gains and wanted:
        # A copy that nothing replaces has nothing to wait for, and nor has a mere scale-down.
        feasible = written if target.feasible is None else cycle.index.names_at(target.feasible)
        if workload.total is None or (sum(wanted.values()) >= workload.total and written.keys() <= set(feasible)):
            return False
    return not why_stateful(workload.source)


def _is_called_off(cycle: CycleState, target: ScheduleResult, move: Move) -> bool:
    """The old replicas never left, so the new ones can simply go, unless they are known to be standing in for some."""
    if target.counts != move.origin or not _has_lost_nothing(cycle.workload, move):
        return False
    known, running = availability(cycle, move.generation), cycle.workload.source.running
    written = running(cycle.workload.written)
    return all(written[name] - known[name].unavailable >= count for name, count in running(move.origin).items())


def _towards(cycle: CycleState, target: ScheduleResult, move: Move | None) -> Move:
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
    )


def _stepped(cycle: CycleState, move: Move, counts: Counts) -> Move:
    """Once replicas are added, older reports may count pods that an earlier step has since removed."""
    obj = cycle.workload.source
    written = obj.running(cycle.workload.written)
    adds = any(count > written.get(name, 0) for name, count in obj.running(counts).items())
    generation = obj.generation + 1 if adds else move.generation
    lowered = tuple(sorted(_lowered(cycle.workload, move, counts)))
    return msgspec.structs.replace(move, progressed=int(cycle.now), generation=generation, lowered=lowered)


def _lowered(workload: Workload, move: Move, counts: Counts) -> set[str]:
    """The origin's clusters that lack a replica in `counts`, or ever did. One that was put back has to start again."""
    origin, present = map(workload.source.running, (move.origin, counts))
    return {*move.lowered, *(name for name, count in origin.items() if present.get(name, -1) < count)}


def _whole_copies(workload: Workload, move: Move) -> set[str]:
    return {name for name, count in move.origin.items() if count is None} - _lowered(workload, move, workload.written)


def _has_lost_nothing(workload: Workload, move: Move) -> bool:
    return not _lowered(workload, move, workload.written)


def _may_be_called_off(cycle: CycleState, move: Move) -> bool:
    return move.reversible and _has_lost_nothing(cycle.workload, move)


def _drain_is_lifted(cycle: CycleState, move: Move) -> bool:
    return bool(move.drained) and cycle.index.draining.isdisjoint(move.drained)


def _waits_for(cycle: CycleState, move: Move, known: Mapping[str, Availability]) -> str:
    """It names the clusters that hold the move up."""
    written, target = map(cycle.workload.source.running, (cycle.workload.written, move.target))
    doubts = []
    for name in sorted(target, key=lambda name: (name in known and not known[name].doubt, name)):
        if is_down(cycle, name):
            doubts.append(f"{name} (it is not ready)")
        elif name in known and known[name].doubt:
            doubts.append(f"{name} ({known[name].doubt})")
        elif written.get(name, 0) < target[name]:
            doubts.append(f"{name} (its new replicas are starting)")
    if not doubts:
        return "it waits for a place for the replicas that have none"
    return f"it waits for {names_text(doubts, _DOUBTS_SHOWN)}"
