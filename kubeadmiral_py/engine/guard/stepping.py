"""Rule 3: new pods start before old ones stop. A move is written in steps, and its target is kept in an annotation."""

from collections.abc import Mapping
from dataclasses import replace

from kubeadmiral_py.api import keys, times
from kubeadmiral_py.api.text import placement_text
from kubeadmiral_py.api.workload_kinds import ObjectClass
from kubeadmiral_py.engine.formats import moves
from kubeadmiral_py.engine.formats.held import Rule
from kubeadmiral_py.engine.formats.moves import Move
from kubeadmiral_py.engine.framework.result import STALLED_REASON, Notice, ScheduleResult
from kubeadmiral_py.engine.guard import (
    autoscalers,
    calling_off,
    left_behind,
    move_progress,
    move_record,
    retained,
    steps,
    withdrawal,
)
from kubeadmiral_py.engine.guard.availability import Availability, availability, with_outlived_status
from kubeadmiral_py.engine.guard.situation import Situation
from kubeadmiral_py.engine.model.classes import contents_of
from kubeadmiral_py.engine.model.entries import Counts
from kubeadmiral_py.engine.model.move_args import MoveArgs, replicas_of
from kubeadmiral_py.engine.model.running import retains_replicas, running
from kubeadmiral_py.engine.model.status import DELIVERED, Delivery

_STATUS_CATCHES_UP = 60  # an entry that lasts longer is of a copy that KubeAdmiral has forgotten, and still runs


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
    move = move_record.towards(cycle, target, situation.workload.move)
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
        move = move_record.stepped(cycle, move, counts)
    waits_for = target.gains_wait_for or target.removals_wait_for or move_progress.waits_for(cycle, move, known)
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


def _step(situation: Situation, args: MoveArgs, move: Move, known: Mapping[str, Availability]) -> Counts:
    total, written, had = situation.workload.total, situation.written, situation.had
    origin, target = situation.replicas(move.origin), situation.replicas(move.target)
    down = {name for name in (*written, *target) if situation.index.is_down(name)}
    step = steps.Step(had, target, known, down, situation.consent)
    live = {name: count for name, count in target.items() if name not in down}
    if len(live) < len(target):  # the others' spares are then all that keeps the floors
        live = {name: max(count, had.get(name, 0)) for name, count in live.items()}
    floors = tuple(
        each._replace(least=min(each.least, each.worst_case(live))) for each in situation.cycle.constraints.floors
    )
    if total is None:
        if steps.are_copies_ready(step, move_record.whole_copies(situation.workload, move), floors):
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
        return not calling_off.is_called_off(cycle, target, move)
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
