"""Rule 3 for a Placement with an autoscaler in each member, where the count that we write is only a floor.

A move raises the floors of the clusters that stay, by the pods that really run on those that are left. The plugins and
the other rules never see that: they work with each cluster's share of the replicas.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from kubeadmiral_py.api import keys, times
from kubeadmiral_py.api.text import names_text, placement_text
from kubeadmiral_py.engine.formats import moves
from kubeadmiral_py.engine.formats.moves import Move, RaisedFloors
from kubeadmiral_py.engine.framework.apportion import apportion
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Workload
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.guard.availability import Availability
from kubeadmiral_py.engine.guard.situation import Situation, is_closed, share_out
from kubeadmiral_py.engine.model.classes import contents_of
from kubeadmiral_py.engine.model.entries import Counts
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.running import Running, running, staying

_KEPT_FOR = 300  # an HPA's own default wait before it scales down, by when it has seen the traffic that moved
_CLUSTERS_NAMED = 3


class Plan(NamedTuple):
    """What a move needs beyond the shares."""

    floors: dict[str, int]  # for the clusters that take pods over
    most: dict[str, int]  # the highest count that each cluster's autoscaler accepts
    pods: dict[str, int]  # what each cluster ran before the move
    waits_for: str  # why nothing may be taken away yet, or empty


def shares_of(obj: FederatedObject, written: Counts) -> Counts:
    """The counts that the plugins chose, without what a move has added to each autoscaler's minReplicas."""
    record = moves.raised_floors(obj.annotations)
    shares = record.shares if record else {}
    return written | {
        name: shares[name]
        for name, share in obj.running(shares).items()
        if name in written and shares[name] != 0 and share < (written[name] or 0)
    }


def guessed_shares(workload: Workload) -> Counts | None:
    """With every record lost, as when a Placement is created again, a surplus may be the floors that a move raised."""
    obj = workload.source
    if obj.stored or keys.MOVE in obj.annotations or not (workload.whole and contents_of(obj).has_autoscaler):
        return None
    written = obj.entries.written_counts()
    counts = {name: count for name, count in written.items() if count}
    if workload.total is None:
        shares = written | {name: None for name, count in counts.items() if count > workload.whole}
    else:
        sizes = list(counts.values())
        total = min(sum(sizes), max(workload.total, len(sizes)))
        shares = written | dict(zip(counts, apportion(total, sizes, [1] * len(sizes), sizes), strict=True))
    return None if shares == written else shares


def apply_to(workload: Workload) -> bool:
    has_autoscaler = workload.status is not None and workload.status.has_autoscaler
    return has_autoscaler or keys.RAISED_FLOORS in workload.source.annotations or bool(guessed_shares(workload))


def plan(cycle: CycleState, move: Move) -> Plan | None:
    """None if no member has an autoscaler."""
    workload, obj = cycle.workload, cycle.workload.source
    if not apply_to(workload):
        return None
    present, origin, target = (
        running(obj, workload.config, workload.status),
        *map(obj.running, (move.origin, move.target)),
    )
    pods = _pods_before(cycle, present, origin, target)
    most = _maximums(present, target)
    gains = {name: count - origin.get(name, 0) for name, count in target.items() if count > origin.get(name, 0)}
    # Each cluster keeps what its autoscaler had added to its share, and takes its part of what the others had added.
    wanted = {name: count + max(0, pods.get(name, 0) - origin.get(name, 0)) for name, count in target.items() if count}
    surplus = sum(max(0, count - origin.get(name, 0)) for name, count in pods.items() if not target.get(name))
    if cycle.constraints.floors and move.drained:  # spares that lapse are not replaced, but their pods carry load too
        shares = sum(min(count, origin.get(name, 0)) for name, count in pods.items() if not target.get(name))
        surplus += max(0, shares - sum(gains.values()))
    if workload.total is not None and None in move.origin.values():
        # Whole copies shrink to shares, but the pods that an autoscaler ran above its floor show what the load needs.
        loaded = {name: count for name, count in pods.items() if count > origin.get(name, 0)}
        wanted |= {name: max(count, loaded[name]) for name, count in wanted.items() if name in loaded}
        surplus += sum(origin[name] for name in loaded if not target.get(name))
    highest = {name: _highest(cycle, name, present, most.get(name, count + surplus)) for name, count in wanted.items()}
    for name, gain in gains.items():
        overflow = max(0, min(gain, wanted[name] - highest[name]))
        wanted[name], surplus = wanted[name] - overflow, surplus + overflow
    room = {name: min(surplus, highest[name] - count) for name, count in wanted.items()}
    by_gain = {name: min(room[name], math.ceil(surplus * gain / sum(gains.values()))) for name, gain in gains.items()}
    others = {name: count for name, count in room.items() if _takes_extra(cycle, name)}
    taken = share_out(surplus, by_gain, {name: room[name] for name in gains}, others)
    floors = {name: min(wanted[name] + taken[name], highest[name]) for name in sorted({*gains, *taken})}
    waits_for = (
        _blocked(target, most, surplus - taken.total())
        or _unknown(cycle, present, pods, target)
        or _starting(cycle, present, floors)
    )
    return Plan(floors, most, pods, waits_for)


def restrained(situation: Situation, move: Move, known: Mapping[str, Availability], counts: Counts) -> Counts:
    """The step, with every gain made at once, and nothing taken away until the raised floors are available."""
    if (needs := plan(situation.cycle, move)) is None:
        return counts
    had, stepped, result = situation.had, situation.replicas(counts), dict(counts)
    if needs.waits_for:
        waiting = (n for n in situation.losing(counts) if not (known[n].has_none or n in situation.consent))
        result |= {name: situation.written[name] for name in waiting}
    for name, count in situation.replicas(move.target).items():
        if count > min(had.get(name, 0), stepped.get(name, 0)) and not situation.index.is_down(name):
            # An HPA whose minimum is above its maximum is refused, which would stop the whole Application's sync.
            accepted = max(had.get(name, 1), needs.most.get(name, count))
            result[name] = move.target[name] if count <= accepted else accepted
    return result


def with_floors(situation: Situation, result: ScheduleResult) -> ScheduleResult:
    """The counts to write in place of the shares, and their record."""
    cycle, obj = situation.cycle, situation.obj
    if cycle.instant or not apply_to(situation.workload):
        return result
    record, move = moves.raised_floors(obj.annotations) or RaisedFloors(1, {}), moves.move(result.annotations)
    shares, written = situation.replicas(result.counts), situation.replicas(obj.entries.written_counts())
    floors = {  # a floor falls by as much as its share does
        name: written[name] - max(0, count - shares[name])
        for name, count in situation.had.items()
        if written[name] > count and shares.get(name)
    }
    earlier = situation.workload.move
    ending = earlier if earlier and earlier.target == result.counts else None
    needs = plan(cycle, present) if (present := move or ending) else None
    if needs:
        floors |= {name: max(count, floors.get(name, 0)) for name, count in needs.floors.items() if shares.get(name)}
    if not move and earlier and earlier.origin == result.counts and not earlier.lowered:  # it is called off
        # In a rollout, a lower floor may stop ready pods, so there it stays as long as after a move.
        members = situation.workload.status.members() if situation.workload.status else {}
        settled = (name for name in floors if not (name in members and members[name].is_rolling))
        floors |= {name: min(floors[name], record.pods.get(name, 0)) for name in settled}
    pods = needs.pods if move and needs else {}
    until = 0 if move else min(record.until or math.inf, math.ceil(cycle.now) + _KEPT_FOR)
    raised = {name: count for name, count in floors.items() if count > shares[name] and not 0 < until <= cycle.now}
    if not (raised or pods):
        return result
    cycle.wake_at(until)
    record = RaisedFloors(1, {name: result.counts[name] for name in raised}, pods, int(until))
    annotations = {**result.annotations, keys.RAISED_FLOORS: moves.write(record)}
    return replace(result, counts={**result.counts, **raised}, annotations=annotations)


def describe(workload: Workload) -> list[str]:
    record, written = moves.raised_floors(workload.source.annotations), workload.source.entries.written_counts()
    raised = {name: count for name, count in written.items() if record and name in record.shares}
    if not (record and raised):
        return []
    end = times.format_time(record.until) if record.until else "five minutes after its move"
    return [f"its autoscalers' floors are raised to {placement_text(raised)}, until {end}"]


def _pods_before(
    cycle: CycleState, present: Mapping[str, Running], origin: Mapping[str, int], target: Mapping[str, int]
) -> dict[str, int]:
    """A cluster that stays is measured once, since its count then follows the floor that we raise."""
    record = moves.raised_floors(cycle.workload.source.annotations)
    pods = {name: count for name, count in record.pods.items() if name in origin} if record else {}
    for name in origin.keys() & present.keys():
        each, is_first_step = present[name], cycle.workload.move is None
        if not target.get(name):
            if each.desired is not None or (is_first_step and each.written > origin[name]):
                pods[name] = max(pods.get(name, 0), each.wanted if each.ready != 0 else 0)
        elif name not in pods and (each.desired is not None or (is_first_step and each.written > origin[name])):
            pods[name] = each.wanted if is_first_step or each.wanted > each.written else origin[name]
    return pods


def _maximums(present: Mapping[str, Running], target: Mapping[str, int]) -> dict[str, int]:
    """A cluster that has not reported is taken to have the lowest maximum of the others, as it has the same source."""
    reported = {name: each.maximum for name, each in present.items() if each.maximum is not None}
    silent = (name for name in target if name not in present or present[name].desired is None)
    return dict.fromkeys(silent, min(reported.values())) | reported if reported else {}


def _highest(cycle: CycleState, name: str, present: Mapping[str, Running], most: int) -> int:
    """The highest floor that the cluster may get. It stays as it is on a closed cluster, and while nothing is known."""
    is_blind = not (cycle.workload.status and cycle.workload.status.has_autoscaler)
    if is_blind or is_closed(cycle.index, name) or not _passes(cycle, name):
        return present[name].written if name in present else 0
    return most


def _passes(cycle: CycleState, name: str) -> bool:
    return all(verdict.passed[cycle.index.positions[name]] for _, verdict in cycle.constraints.verdicts)


def _takes_extra(cycle: CycleState, name: str) -> bool:
    """Whether a cluster that the plugins give nothing may take the pods that the gaining ones cannot."""
    given = cycle.constraints
    return not any(name in each for each in (cycle.index.troubled, given.pinned, given.cordoned, given.last_resort))


def _blocked(target: Mapping[str, int], most: Mapping[str, int], unplaced: int) -> str:
    advice = "Raise maxReplicas, or add a cluster"
    for name, count in sorted(target.items()):
        if count > most.get(name, count):
            return f"its share on {name} is {count}, and its autoscaler's maxReplicas there is {most[name]}. {advice}"
    if not unplaced:
        return ""
    if not any(target.values()):
        return f"it is scaled to 0, but its autoscalers run {unplaced} pods. Scale it to 1, so that those can move"
    limits = names_text([f"{most[name]} on {name}" for name in sorted(most.keys() & target.keys())], _CLUSTERS_NAMED)
    why = f"its autoscalers' maxReplicas is {limits}. {advice}" if limits else "no autoscaler is reported"
    return f"{unplaced} of the pods that it runs have no open cluster to go to: {why}"


def _unknown(
    cycle: CycleState, present: Mapping[str, Running], pods: Mapping[str, int], target: Mapping[str, int]
) -> str:
    leaving = (name for name, each in present.items() if each.written and not target.get(name))
    silent = [n for n in leaving if present[n].desired is None and n not in pods and not cycle.index.is_down(n)]
    return f"it waits for a report of how many pods run on {names_text(silent, _CLUSTERS_NAMED)}" if silent else ""


def _starting(cycle: CycleState, present: Mapping[str, Running], floors: Mapping[str, int]) -> str:
    doubts = []
    for name, floor in floors.items():
        available = present[name].available if name in present and not cycle.index.is_down(name) else None
        if available is None:
            doubts.append(f"{name} (it has not reported its {floor} pods)")
        elif (available := staying(available, present[name].desired)) < floor:
            doubts.append(f"{name} ({available} of {floor} are available)")
    return f"it waits for {names_text(doubts, _CLUSTERS_NAMED)}" if doubts else ""
