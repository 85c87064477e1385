"""Rule 3: new pods start before old ones stop. A move is written in steps, and its target is kept in an annotation."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import msgspec

from kubeadmiral_py.api import keys, times
from kubeadmiral_py.api.text import names_text, placement_text
from kubeadmiral_py.api.workload_kinds import ObjectClass
from kubeadmiral_py.engine.formats import moves, spares
from kubeadmiral_py.engine.formats.held import Rule
from kubeadmiral_py.engine.formats.moves import Move
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Trigger, Workload
from kubeadmiral_py.engine.framework.hooks import Proposal
from kubeadmiral_py.engine.framework.result import STALLED_REASON, Notice, ScheduleResult
from kubeadmiral_py.engine.guard import autoscalers, left_behind, retained, steps, withdrawal
from kubeadmiral_py.engine.guard.availability import Availability, availability, with_outlived_status
from kubeadmiral_py.engine.guard.situation import Situation
from kubeadmiral_py.engine.model.classes import classify, contents_of
from kubeadmiral_py.engine.model.entries import Counts
from kubeadmiral_py.engine.model.move_args import MoveArgs, replicas_of
from kubeadmiral_py.engine.model.running import retains_replicas, running
from kubeadmiral_py.engine.model.status import DELIVERED, STARTING_SECONDS, Delivery


class Progress(NamedTuple):
    """How far a move has got."""

    move: Move
    replicas: int  # that change cluster
    arrived: int  # of those, the ones that are available where they are going
    gaining: tuple[str, ...]
    waits_for: str
    is_stalled: bool


_DOUBTS_SHOWN = 3
_CLOCK_SKEW = 3600
_STATUS_CATCHES_UP = 60  # an entry that lasts longer is of a copy that KubeAdmiral has forgotten, and still runs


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


def next_step(situation: Situation, args: MoveArgs, target: ScheduleResult) -> ScheduleResult:
    """The target itself if it can be written at once, or else one step towards it."""
    cycle = situation.cycle
    takes_steps = _takes_steps(situation, target)
    may_return = keys.LEFT_BEHIND in situation.obj.annotations and _may_take_steps(situation, target)
    keeps_old_copy = (
        may_return and left_behind.with_serving_copies(situation, target, dict(target.counts)) != target.counts
    )
    overridden, beside = _kept_running_by_override(situation, target), _with_other_workloads(situation, target)
    if not (
        takes_steps or keeps_old_copy or overridden or beside or _waits_to_empty_a_cluster(situation, args, target)
    ):
        return target
    move = _towards(cycle, target, situation.workload.move)
    known = availability(cycle, move.generation)
    counts = _step(situation, args, move, known) if takes_steps else dict(target.counts)
    counts = autoscalers.restrained(situation, move, known, _postponed(situation, target, known) or counts)
    counts |= {name: situation.written[name] for name in retained.larger_copies(cycle, move).keys() & situation.had}
    counts = left_behind.with_serving_copies(situation, target, counts)
    if overridden and _is_awaited(situation, counts, known):
        counts |= dict.fromkeys(overridden, 0)
    if beside and (_is_awaited(situation, counts, known) or not _is_delivered(situation, counts)):
        counts |= {name: 0 for name in beside if name not in counts}
    counts |= {name: 0 for name in retained.with_added_pods(cycle, move) if name in beside and name not in counts}
    counts, move = withdrawal.delayed(situation, args.traffic_delay_seconds, move, known, counts)
    if cycle.now < move.progressed + _STATUS_CATCHES_UP and (outlived := with_outlived_status(cycle, counts)):
        # A new copy starts its generations afresh, so the deleted copy's entry would pass for the new one's.
        counts = {name: count for name, count in counts.items() if name not in outlived} or situation.written
        cycle.wake_at(move.progressed + _STATUS_CATCHES_UP)
    if counts == target.counts:
        return target
    if counts != situation.written:
        move = _stepped(cycle, move, counts)
    waits_for = target.gains_wait_for or target.removals_wait_for or _waits_for(cycle, move, known)
    result = replace(target, counts=counts, target=target.counts, waits_for=waits_for)
    result.annotations = {**target.annotations, keys.MOVE: moves.write(move)}
    result.note = "; ".join(filter(None, (f"moving to {placement_text(move.target)}: {waits_for}", target.note)))
    if (stalls_at := move.progressed + args.stalled_seconds) > cycle.now:
        cycle.wake_at(stalls_at)
    else:
        since = times.format_time(move.progressed)
        stalled = f"its move has made no progress since {since}, and nothing is removed meanwhile; {result.note}"
        result.notices += (Notice(stalled, STALLED_REASON),)
    return result


def describe(cycle: CycleState) -> list[str]:
    if (move := cycle.workload.move) is None:
        return []
    way = f"from {placement_text(move.origin)} to {placement_text(move.target)}"
    waits_for = _waits_for(cycle, move, availability(cycle, move.generation))
    last_step = f"the last step was at {times.format_time(move.progressed)}"
    return [f"moving {way}, because {move.cause}", f"{last_step}; {waits_for}"]


def progress(cycle: CycleState, args: MoveArgs) -> Progress | None:
    """How far the stored move has got, if there is one."""
    if (move := cycle.workload.move) is None:
        return None
    origin, target = map(cycle.workload.source.running, (move.origin, move.target))
    known = availability(cycle, move.generation)
    gains = {name: count - origin.get(name, 0) for name, count in target.items() if count > origin.get(name, 0)}
    extra = {name: max(0, each.available - origin.get(name, 0)) for name, each in known.items()}
    losses = sum(max(0, count - target.get(name, 0)) for name, count in origin.items())
    # Replicas that are above an autoscaler's maximum are missing now, and waiting does not bring them.
    needs, written = autoscalers.plan(cycle, move), cycle.workload.source.running(cycle.workload.written)
    is_capped = needs and any(count > needs.most.get(name, count) for name, count in target.items())
    is_short = is_capped and sum(written.values()) < sum(target.values())
    return Progress(
        move=move,
        replicas=max(sum(gains.values()), losses),
        arrived=sum(min(gain, extra.get(name, 0)) for name, gain in gains.items()),
        gaining=tuple(sorted(gains)),
        waits_for=_waits_for(cycle, move, known),
        is_stalled=cycle.now >= move.progressed + min(args.stalled_seconds, STARTING_SECONDS if is_short else math.inf),
    )


def _step(situation: Situation, args: MoveArgs, move: Move, known: Mapping[str, Availability]) -> Counts:
    total, written, had = situation.workload.total, situation.written, situation.had
    origin, target = situation.replicas(move.origin), situation.replicas(move.target)
    down = {name for name in (*written, *target) if situation.index.is_down(name)}
    step = steps.Step(had, target, known, down, situation.consent)
    live = {name: count for name, count in target.items() if name not in down}
    floors = tuple(
        each._replace(least=min(each.least, each.worst_case(live))) for each in situation.cycle.constraints.floors
    )
    if total is None:
        if steps.are_copies_ready(step, _whole_copies(situation.workload, move), floors):
            return dict(move.target)
        # The new copies start at once. The old ones stay, and so do their pods above the size of a new copy.
        leaving = (name for name in written.keys() - target.keys() - step.consent if not known[name].has_none)
        counts = {name: written[name] for name in leaving} | move.target
        larger = {n: count for n, count in _old_copies(situation, target, known).items() if n in counts}
        return dict(sorted((counts | larger).items()))
    surge = replicas_of(args.max_surge, total, round_up=True)
    unavailable = replicas_of(args.max_unavailable, total, round_up=False)
    if not surge:
        unavailable = max(1, unavailable)  # as for a Deployment, whose percentages can both round to 0
    placed = sum(target.values())  # replicas that have no place cannot be waited for
    if retains_replicas(situation.obj):  # nor can those that a member's autoscaler does not want
        present = running(situation.obj, situation.workload.config, situation.workload.status)
        placed = min(placed, sum(present[name].wanted if name in present else count for name, count in target.items()))
    floors = tuple(each._replace(least=max(0, each.least - unavailable)) for each in floors)
    most = max(total, placed, sum(origin.values()) if floors else 0) + surge
    budget = steps.Budget(min(total, placed) - unavailable, most, floors)
    only_shrinks = not move.drained and all(count <= origin.get(name, 0) for name, count in target.items())
    sheds: set[str] = set()
    if only_shrinks and (situation.workload.move is not None or _is_scaled(situation)):
        # In a rollout any cut may stop ready pods. The user accepts that of a scale-down, but not of undoing our surge.
        is_users = (situation.workload.move is None and None not in written.values()) or situation.scaled_down_by > 0
        sheds = {n for n, each in known.items() if each.is_rolled_out or (is_users and had[n] <= origin.get(n, 0))}
    is_intact = situation.scaled_down_by > 0 and not move.lowered
    return dict(steps.divided_step(step, origin if is_intact else None, budget, sheds))


def _old_copies(situation: Situation, target: Mapping[str, int], known: Mapping[str, Availability]) -> dict[str, int]:
    """The clusters with more pods than a new copy has, each with as many of them as all the copies want together."""
    obj, whole = situation.obj, situation.workload.whole
    if not situation.workload.config.replicas_pointer or retains_replicas(obj):
        return {}
    earlier = obj.stored.record.replicas if obj.stored else whole
    had = {
        name: earlier if count is None else count
        for name, count in situation.written.items()
        if count or not known[name].unavailable
    }
    kept = {name: min(count, sum(target.values())) for name, count in had.items() if name not in situation.consent}
    return {name: count for name, count in kept.items() if count > whole and not situation.index.is_down(name)}


def _moves_gradually(situation: Situation, target: ScheduleResult) -> bool:
    if Rule.NEW_PODS_FIRST not in situation.rules or situation.cycle.instant or target.starts:
        return False
    return situation.classification.object_class is ObjectClass.STATELESS


def _may_take_steps(situation: Situation, target: ScheduleResult) -> bool:
    if not _moves_gradually(situation, target):
        return False
    has_own_count = bool(target.counts) and retains_replicas(situation.obj)  # so it runs pods even when scaled to 0
    return has_own_count or any(situation.replicas(target.counts).values())


def _waits_to_empty_a_cluster(situation: Situation, args: MoveArgs, target: ScheduleResult) -> bool:
    """Whether a write that could be made at once has to wait, since it takes a cluster's last pods."""
    wanted = situation.replicas(target.counts)
    if retains_replicas(situation.obj):  # a count of 0 stops none of its pods
        if wanted.keys() >= situation.had.keys():
            return False
    elif all(wanted.get(name) for name, count in situation.had.items() if count):
        return False
    if not _may_take_steps(situation, target):
        return False
    return args.traffic_delay_seconds > 0 or autoscalers.apply_to(situation.workload) or retains_replicas(situation.obj)


def _kept_running_by_override(situation: Situation, target: ScheduleResult) -> list[str]:
    """The clusters that the target drops, and on which an OverridePolicy runs pods though our count is 0."""
    idle = [name for name, count in situation.written.items() if count == 0 and name not in target.counts]
    if not (idle and _may_take_steps(situation, target)):
        return []
    pods = situation.obj.entries.overridden_counts(situation.workload.config.replicas_pointer)
    return [n for n in idle if pods.get(n) and n not in situation.consent and not situation.index.is_down(n)]


def _with_other_workloads(situation: Situation, target: ScheduleResult) -> list[str]:
    """The clusters that the target drops, and whose Applications have pods that our count does not stand for."""
    dropped, status = situation.dropped(target.counts) - situation.consent, situation.workload.status
    if not (dropped and target.counts and _moves_gradually(situation, target)):
        return []
    if status is None:  # its Applications may have any, as when its federated object has just been made again
        return sorted(dropped) if contents_of(situation.obj).kinds else []
    serving = (
        name
        for name, member in status.members().items()
        if member.has_other_workloads or (member.runs_at_zero and not situation.had.get(name))
    )
    return sorted(dropped.intersection(serving))


def _is_awaited(situation: Situation, counts: Counts, known: Mapping[str, Availability]) -> bool:
    return any(count != situation.written.get(name, -1) or known[name].doubt for name, count in counts.items())


def _is_delivered(situation: Situation, counts: Counts) -> bool:
    """A count of 0 is available at once, even in an Application that has not been synced."""
    delivery = Delivery.decode(situation.obj.delivery)
    done = {name for name, entry in delivery.by_cluster().items() if entry.status == DELIVERED}
    return delivery.has_reached(situation.obj.generation) and done >= counts.keys()


def _postponed(situation: Situation, target: ScheduleResult, known: Mapping[str, Availability]) -> Counts | None:
    """The step of a move that a plugin makes wait for other workloads, or None if it need not wait."""
    if target.gains_wait_for:
        return situation.written
    if not target.removals_wait_for:
        return None
    # Nothing is removed, so the whole target must start at once, whatever maxSurge says.
    staying = (
        name for name in situation.losing(target.counts) if not (known[name].has_none or name in situation.consent)
    )
    return dict(target.counts) | {name: situation.written[name] for name in staying}


def _takes_steps(situation: Situation, target: ScheduleResult) -> bool:
    """False if the target can be written at once."""
    cycle, move, wanted = situation.cycle, situation.workload.move, situation.replicas(target.counts)
    if not _may_take_steps(situation, target):
        return False
    losing = [name for name, count in situation.had.items() if count > wanted.get(name, 0)]
    if not (losing or move):
        return False
    if move:
        return not _is_called_off(cycle, target, move)
    if any(count > situation.had.get(name, 0) for name, count in wanted.items()):
        return True
    if situation.total is None:
        return not all(name in wanted for name in losing)  # a quota may cut whole copies where they are
    if not _is_scaled(situation) or any(situation.is_refused(name, target) for name in losing):
        return True
    # A scale-down needs no status. It waits only if a status shows that it would keep worse replicas than it stops.
    known = availability(cycle)
    workload = situation.workload
    may_be_surge = situation.obj.stored is None and len(situation.written) > 1 and workload.config.collects_available
    if may_be_surge or (None in situation.written.values() and workload.status):
        # Whole copies become shares, or no record tells a surplus from a move's surge. Nobody is known to have asked
        # for fewer pods, so it waits for a rollout, and for late statuses.
        unsure = (n for n, each in known.items() if each.available + each.unavailable < situation.had[n])
        if any(unsure) or any(each.is_rolling for each in known.values()):
            return True
    at_least = {name: each.available for name, each in known.items()}
    at_most = {name: situation.had[name] - each.unavailable for name, each in known.items()}
    return any(
        sum(min(count, wanted.get(name, 0)) for name, count in ready.items())
        < min(sum(wanted.values()), sum(ready.values()))
        for ready in (at_least, at_most)
    )


def _is_scaled(situation: Situation) -> bool:
    """Whether the replicas above the target are the user's to give up, and not the surge of a move."""
    stored, status = situation.obj.stored, situation.workload.status
    if stored is None or None in situation.written.values():
        return True
    has_only_spares = keys.SPARE_REPLICAS in situation.obj.annotations and not situation.scaled_down_by
    if has_only_spares and status and any(each.is_rolling for each in status.members().values()):
        return False  # in a rollout, giving a spare back may stop a ready pod
    return sum(situation.had.values()) <= max(situation.obj.planned_replicas, situation.total or 0)


def _is_called_off(cycle: CycleState, target: ScheduleResult, move: Move) -> bool:
    """Whether the new replicas can simply go, because the old ones never left and are all available.

    In a rollout they cannot: the Deployment controller would take part of the cut from the old, ready pods.
    """
    workload = cycle.workload
    if target.counts != move.origin or not _has_lost_nothing(workload, move):
        return False
    if workload.status is None and not workload.config.collects_available:
        return True  # no status will ever come, so waiting would never end
    known, written = availability(cycle, move.generation), workload.source.running(workload.written)
    return all(
        known[name].available >= count and not (written[name] > count and known[name].is_rolling)
        for name, count in workload.source.running(move.origin).items()
    )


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
        withdrawn=move.withdrawn if move else {},
    )


def _stepped(cycle: CycleState, move: Move, counts: Counts) -> Move:
    """The record after a step. Earlier reports may count pods that the step removes, so they are not believed."""
    generation = cycle.workload.source.generation + 1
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
    if (needs := autoscalers.plan(cycle, move)) and needs.waits_for:
        return needs.waits_for
    doubts = []
    for name in sorted(target, key=lambda name: (name in known and not known[name].doubt, name)):
        if cycle.index.is_down(name):
            doubts.append(f"{name} (it is not ready)")
        elif name in known and known[name].doubt:
            doubts.append(f"{name} ({known[name].doubt})")
        elif written.get(name, 0) < target[name]:
            doubts.append(f"{name} (its new replicas are starting)")
    if not doubts and (why := retained.waits_for(cycle, move)):
        return why
    if move.withdrawn and not doubts:
        return f"it waits for traffic to leave {names_text(sorted(move.withdrawn), _DOUBTS_SHOWN)} (trafficDelay)"
    if not doubts:
        return "its new replicas are available, and the old ones are being removed"
    return f"it waits for {names_text(doubts, _DOUBTS_SHOWN)}"
