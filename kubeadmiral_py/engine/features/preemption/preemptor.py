"""The preemptor's side: making a plan, holding its room, and waiting for the victims to go."""

from collections.abc import Iterator
from dataclasses import replace

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.text import few, names_text
from kubeadmiral_py.engine.features.preemption import locating
from kubeadmiral_py.engine.features.preemption.candidates import Tenants, candidates, rights_of, unit_of
from kubeadmiral_py.engine.features.preemption.departures import Departures
from kubeadmiral_py.engine.features.preemption.planning import Planner, request_hash
from kubeadmiral_py.engine.features.preemption.victim import is_being_deleted, still_to_lose
from kubeadmiral_py.engine.formats import waiting
from kubeadmiral_py.engine.formats.waiting import Preempting, Victim
from kubeadmiral_py.engine.framework.constraints import PlacementConstraints
from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.framework.hooks import Amends, Constrains, Description, Need, OnDemand
from kubeadmiral_py.engine.framework.result import ScheduleResult, Shortfall
from kubeadmiral_py.engine.model.demand import Demand
from kubeadmiral_py.engine.model.federated import namespace_of
from kubeadmiral_py.engine.sharing.entitlements import Entitlements
from kubeadmiral_py.engine.sharing.line import EVICTIONS, Preemptor, WaitingLine
from kubeadmiral_py.engine.sharing.usage import Usage, quota_freed
from kubeadmiral_py.engine.state.assume_cache import AssumeCache
from kubeadmiral_py.engine.state.claims import Claim

# A plan may become possible with any cluster's new figures or any admission. A search is too costly to repeat for each.
_LOOK_AGAIN = 10.0
# By then the victims' pods have usually gone. If not, the room is held only as it is for the first in line.
_USUALLY_DONE = 300.0
_VICTIMS_NAMED = 10


class Preemption(OnDemand, Constrains, Amends):
    """Keeps every workload out of the room that is being freed, and lets one that waits evict others."""

    name = "Preemption"

    @staticmethod
    def is_needed(need: Need) -> bool:
        return need.has_strategy

    def constraints(self, cycle: CycleState) -> PlacementConstraints | None:
        cycle.assume_cache.of(Departures)  # it must be watching before the first plan
        preemptors, obj = cycle.assume_cache.of(WaitingLine).preemptors(), cycle.workload.source
        if not preemptors:
            return None
        own = next((each for each in preemptors if each.obj.key == obj.key), None)
        claims = tuple(claim for each in preemptors if each is not own for claim in _claims(cycle, each, own))
        withheld = {}
        if own and (going := next(_not_yet_deleted(cycle, own.record), None)):
            withheld = dict.fromkeys(own.record.room, f"still runs its victim {going.key}")
        return PlacementConstraints(claims=claims, withheld=withheld)

    def amend(self, cycle: CycleState, target: ScheduleResult) -> ScheduleResult:
        obj = cycle.workload.source
        if not (target.pending and obj.takes_room and obj.template.demand.pods) or obj.template.is_suspended:
            return target
        plan = waiting.preempting(obj.annotations)
        if plan and not _stands(cycle, target, plan):
            plan = None
        elif plan and cycle.instant and not any(_not_yet_deleted(cycle, plan)):
            return _as_planned(cycle, target, plan)
        if (plan := plan or _new_plan(cycle, target)) is None:
            return target
        cycle.wake_at(plan.since + _USUALLY_DONE)
        cycle.wakes += tuple(dict.fromkeys(v.key for v in plan.victims if _is_yet_to_go(cycle.assume_cache, v)))
        victims, clusters = tuple(dict.fromkeys(v.key for v in plan.victims)), sorted({v.cluster for v in plan.victims})
        named = names_text(victims, _VICTIMS_NAMED)
        why = f"it preempts {named} on {few(clusters)}, and starts once their pods have gone"
        return replace(
            target,
            note=why,
            warnings=(*(text for text in target.warnings if text != target.note), *([why] if target.counts else ())),
            shortfall=Shortfall(why, advice=""),
            victims=victims,
            nominated=min(plan.room, default="") if target.nominated else "",
            annotations={**target.annotations, keys.PREEMPTING: waiting.write(plan)},
        )

    def describe(self, cycle: CycleState) -> Description:
        is_preemptible = cycle.workload.source.is_preemptible
        return Description(notes=["it is preemptible, so it may borrow, and may be evicted"] if is_preemptible else [])


def _new_plan(cycle: CycleState, target: ScheduleResult) -> Preempting | None:
    obj = cycle.workload.source
    if (
        target.if_room is None
        or not cycle.assume_cache.room_unit(obj)
        or cycle.assume_cache.of(WaitingLine).as_victim(obj)
    ):
        return None
    if obj.template.demand.uncounted:
        return None  # it may not fit however many go
    cycle.wake_on(Tenants)
    if (
        cycle.assume_cache.of(Tenants).priorities
        and cycle.assume_cache.of(Entitlements).of(namespace_of(obj)).guaranteed
    ):
        cycle.wake_on(quota_freed(namespace_of(obj)))
    if not any(rights := rights_of(cycle)):
        return None
    if target.is_all_or_nothing and not (target.nominated or cycle.workload.current):
        plan = None  # no cluster would fit it even if empty
    elif found := candidates(cycle, rights):
        plan = Planner(cycle, target, target.if_room).plan(found)
    else:
        cycle.wake_on(Usage)
        return None
    if plan is None:
        cycle.wake_at(cycle.now + _LOOK_AGAIN)
    return plan


def _stands(cycle: CycleState, target: ScheduleResult, plan: Preempting) -> bool:
    """A stored plan stands unless it cannot work. Time alone does not end it: the victims' pods may be slow to go."""
    cache = cycle.assume_cache
    feasible = cycle.index.positions.keys() if target.feasible is None else set(cycle.index.names_at(target.feasible))
    if plan.request != request_hash(cycle.workload) or not feasible >= plan.room.keys():
        return False
    staying = [obj for v in plan.victims if (obj := cache.object(v.key)) and still_to_lose(cache, obj, v)]
    if staying:
        cycle.wake_on(EVICTIONS)
        return all(unit_of(cache, obj) for obj in staying)
    if not plan.located or cycle.now < plan.since + _USUALLY_DONE:
        return True
    cycle.wake_at(cycle.now + _LOOK_AGAIN)
    return any(_may_have_pods(cycle, victim) for victim in plan.victims)  # or else something has taken the room


def _may_have_pods(cycle: CycleState, victim: Victim) -> bool:
    report = cycle.assume_cache.capacity.reports.fresh_one(victim.cluster, cycle.now)
    obj = cycle.assume_cache.object(victim.key)
    if report is None or obj is None:
        return report is None
    listed = report.workloads()
    return bool(listed) and locating.located(listed, obj, victim.loses) != []


def _is_yet_to_go(cache: AssumeCache, victim: Victim) -> bool:
    obj = cache.object(victim.key)
    return obj is not None and still_to_lose(cache, obj, victim) > 0


def _not_yet_deleted(cycle: CycleState, plan: Preempting) -> Iterator[Victim]:
    for victim in plan.victims:
        obj = cycle.assume_cache.object(victim.key)
        if _is_yet_to_go(cycle.assume_cache, victim) or (
            obj and is_being_deleted(cycle, obj, victim.cluster, plan.since)
        ):
            cycle.wake_on(EVICTIONS)
            yield victim


def _claims(cycle: CycleState, other: Preemptor, own: Preemptor | None) -> Iterator[Claim]:
    """A cluster's preemptors go in turn. But one must not take the nodes that are freed for one with larger pods."""
    demand, why = other.obj.template.demand, f"is held for {other.obj.key}, which has preempted others there"
    is_larger = _largest_pod(demand, demand.scarce) > _largest_pod(cycle.workload.source.template.demand, demand.scarce)
    for cluster, replicas in other.record.room.items():
        is_ahead = own is None or other < own or cluster not in own.record.room
        if is_ahead or is_larger:
            is_firm = is_ahead and cycle.now < other.since + _USUALLY_DONE
            yield Claim(other.obj.key, cluster, demand, min(replicas, other.obj.pending_replicas), why, is_firm=is_firm)


def _largest_pod(demand: Demand, resource: str) -> int:
    return max((shape.request.get(resource, 0) for shape, _ in demand.pods), default=0)


def _as_planned(cycle: CycleState, target: ScheduleResult, plan: Preempting) -> ScheduleResult:
    """For a simulation, in which the victims' pods go at once and no cluster reports that."""
    given = cycle.workload.source.running(dict(target.counts))
    counts = {name: given.get(name, 0) + plan.room.get(name, 0) for name in (*given, *plan.room)}
    note = f"it has preempted {names_text([victim.key for victim in plan.victims], _VICTIMS_NAMED)}"
    return ScheduleResult(dict.fromkeys(counts) if cycle.workload.total is None else counts, note, reserves=True)
