"""PlacementLimits: the clusters and the quota that bind every workload of a namespace, whatever it says."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from kubeadmiral_py.api import keys, quantity
from kubeadmiral_py.api.cluster import MAX_AMOUNT
from kubeadmiral_py.api.text import for_each, names_text
from kubeadmiral_py.engine.features.limits.limit import Limits, PlacementLimit, Shrinking
from kubeadmiral_py.engine.framework.apportion import apportion
from kubeadmiral_py.engine.framework.constraints import PlacementConstraints, Verdict
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Trigger
from kubeadmiral_py.engine.framework.hooks import (
    ActsUntriggered,
    Amends,
    Constrains,
    Description,
    Due,
    Need,
    OnDemand,
    ReportsViolations,
    Scope,
    Violation,
)
from kubeadmiral_py.engine.framework.result import ScheduleResult, Shortfall
from kubeadmiral_py.engine.model.entries import Counts
from kubeadmiral_py.engine.model.federated import namespace_of
from kubeadmiral_py.engine.model.fleet import FleetIndex
from kubeadmiral_py.engine.model.unreadable import Unreadable
from kubeadmiral_py.engine.plugins.affinity import meeting_all, unmet
from kubeadmiral_py.engine.sharing.entitlements import Entitlements, Pledged
from kubeadmiral_py.engine.sharing.line import WaitingLine, pledge
from kubeadmiral_py.engine.sharing.usage import per_replica, quota_freed
from kubeadmiral_py.engine.state.assume_cache import CLAIMS, RoomUnit
from kubeadmiral_py.errors import SchedulingError


class _Allowance(NamedTuple):
    """How many replicas the tightest quota leaves for a workload, and what to say of that quota."""

    replicas: int = MAX_AMOUNT
    why: str = ""


class PlacementLimits(OnDemand, Constrains, ActsUntriggered, Amends, ReportsViolations):
    """Enforces the limits. A new limit moves nothing: a workload that breaks it is reported until its next trigger."""

    name = "PlacementLimit"
    reads_peers = True

    @staticmethod
    def is_needed(need: Need) -> bool:
        if keys.PENDING_REPLICAS in need.obj.annotations and need.obj.entries.placed and not need.has_strategy:
            return True  # its replicas may be pending under a limit that has since been deleted
        limited = need.assume_cache.of(Limits).by_namespace
        return bool(limited) and namespace_of(need.obj) in limited

    def constraints(self, cycle: CycleState) -> PlacementConstraints:
        verdicts = []
        for limit in _limits(cycle):
            if limit.requirements:
                reason = partial(_why_outside, cycle.index, limit)
                verdicts.append((self.name, Verdict(meeting_all(cycle.index, limit.requirements), reason)))
        cycle.standing_warnings += tuple(_violations(cycle))
        cycle.watches_clusters |= not cycle.workload.current
        is_outside, allowance = bool(_outside(cycle, cycle.workload.current)), _allowance(cycle)
        is_leaving = cycle.workload.move is not None and bool(_outside(cycle, cycle.workload.written))
        return PlacementConstraints(
            verdicts=tuple(verdicts),
            ceilings=(allowance.replicas,) if allowance.why else (),
            overrules_sticky=is_outside,
            overrules_no_scheduling=is_outside or is_leaving or _held(cycle) > allowance.replicas,
        )

    def due(self, cycle: CycleState) -> Due | None:
        workload, is_pending = cycle.workload, cycle.workload.source.pending_replicas > 0
        if not workload.current and workload.whole and not is_pending:
            return Due(Scope.RESCHEDULE, Trigger("it was placed nowhere"))  # a limit may have been widened
        # Adding a copy needs a full cycle, since an untriggered one adds none.
        is_waiting_gang = not workload.current and cycle.assume_cache.room_unit(workload.source) is RoomUnit.WHOLE
        lacks_copies = workload.total is None and is_pending and not is_waiting_gang
        cut = {name for name, count in workload.current.items() if count is not None}
        cordoned = cycle.constraints.cordoned.union(cycle.index.names_at(cycle.index.cordoned.nonzero()[0]))
        cannot_grow = cut and cut <= cycle.index.unready | cordoned
        if lacks_copies and not cannot_grow and _allowance_in_turn(cycle).replicas >= _next_step(cycle):
            return Due(Scope.RESCHEDULE, Trigger("its namespace's quota has room again"))
        return None

    def amend(self, cycle: CycleState, target: ScheduleResult) -> ScheduleResult:
        workload, obj = cycle.workload, cycle.workload.source
        allowance, wanted = _allowance_in_turn(cycle), sum(obj.running(dict(target.counts)).values())
        if (why := _why_uncounted(cycle)) and 0 < wanted <= allowance.replicas:
            target.warnings += (f"it may not grow: {why}",)
        if target.lacks_spares:
            cycle.wake_on(quota_freed(namespace_of(obj)))
        may_lose = not cycle.constraints.untriggered or cycle.constraints.is_requested
        kept = _held(cycle)
        if may_lose and kept > allowance.replicas:  # do not cut it for quota that others' moves will free
            kept = min(kept, _allowance(cycle, *cycle.assume_cache.of(Shrinking).freed_beside(obj)).replicas)
        allowed = max(allowance.replicas, kept)
        target.most_replicas = allowed if allowance.why else None
        lacks_copies = workload.total is None and obj.pending_replicas
        if lacks_copies and not may_lose and target.full is None and target.counts == workload.current:
            return _waiting_for_quota(cycle, replace(target, pending=obj.pending_replicas))
        if wanted <= allowed:
            if allowed >= workload.whole:
                return target
            target = replace(target, nominated=_if_ever_allowed(cycle, target.nominated))
            return _waiting_for_quota(cycle, target) if wanted == allowed else target
        counts = _within(cycle, target, allowed)
        removed = wanted - sum(obj.running(counts).values())
        is_counted = workload.total is None and workload.is_sticky  # its pending count is the one that we stored
        pending = max(target.pending, removed) if is_counted else target.pending + removed
        note = f"{pending} of {max(wanted, workload.whole)} replicas are pending: {allowance.why}"
        is_waiting_gang = target.is_all_or_nothing and not workload.current
        cut = replace(
            target,
            counts=counts,
            starts={name: start for name, start in target.starts.items() if name in counts},
            pending=pending,
            note=note,
            fits_nowhere=not counts,
            warnings=(*(text for text in target.warnings if text != target.note), *([note] if counts else ())),
            full=None,
            nominated=_if_ever_allowed(cycle, target.nominated or min(target.counts)) if is_waiting_gang else "",
            shortfall=Shortfall(allowance.why),
        )
        return _waiting_for_quota(cycle, cut)

    def violation(self, cycle: CycleState) -> Violation | None:
        allowance = _allowance(cycle)
        excess = _held(cycle) - allowance.replicas
        return Violation(excess, f"its namespace is over its quota, as {allowance.why}") if excess > 0 else None

    def describe(self, cycle: CycleState) -> Description:
        if not _limits(cycle):
            return Description()
        allowance = _allowance(cycle)
        notes = [f"the quota allows it {allowance.replicas} replicas: {allowance.why}"] if allowance.why else []
        return Description(notes=[f"bound by {names_text([limit.name for limit in _limits(cycle)])}", *notes])


def _violations(cycle: CycleState) -> Iterator[str]:
    """How the workload's present placement breaks its namespace's limits."""
    workload, advice = cycle.workload, "`rebalance` or its next trigger corrects that"
    outside = _outside(cycle, workload.current)
    yield from for_each(
        list(outside),
        lambda name: f"it runs on {name}, outside the clusterSelector of PlacementLimit {outside[name]}; {advice}",
    )
    allowance = _allowance(cycle)
    if _held(cycle) > allowance.replicas:
        if not workload.config.replicas_path and workload.source.copy_size > allowance.replicas:
            advice = "its type has no replicasSpec, so the scheduler cannot cap it: make it smaller, or raise the quota"
        yield f"its namespace is over its quota, as {allowance.why}; {advice}"


def _waiting_for_quota(cycle: CycleState, target: ScheduleResult) -> ScheduleResult:
    cycle.wake_on(quota_freed(namespace_of(cycle.workload.source)))
    allowance = _allowance_in_turn(cycle)
    why = target.shortfall.why if target.shortfall else allowance.why
    if why != allowance.why and allowance.replicas >= max(cycle.workload.whole, _held(cycle) + 1):
        return target  # it lacks room, and not quota
    if why == _why_uncounted(cycle):
        return replace(target, shortfall=Shortfall(why, advice=""), nominated="")
    shortfall = Shortfall(why, "Raise that quota, or scale something in the namespace down")
    if cycle.workload.total is None:
        at_once = _next_step(cycle) - _held(cycle)
    else:
        at_once = target.pending if target.is_all_or_nothing else 1
    return replace(target, shortfall=shortfall, lacks_quota=at_once)


def _if_ever_allowed(cycle: CycleState, nominated: str) -> str:
    """The nominated cluster, or none if the gang is larger than the whole quota and so can never start."""
    is_allowed = cycle.assume_cache.of(Entitlements).could_ever_allow(cycle.workload.source, cycle.workload.whole)
    return nominated if is_allowed else ""


def _held(cycle: CycleState) -> int:
    return sum(cycle.workload.source.running(cycle.workload.current).values())


def _why_outside(index: FleetIndex, limit: PlacementLimit, position: int) -> str:
    why = unmet(index, position, limit.requirements, f"the clusterSelector of PlacementLimit {limit.name}")
    return f"{why}: ask that limit's owner to widen it"


def _limits(cycle: CycleState) -> list[PlacementLimit]:
    limits = []
    for key, limit in cycle.assume_cache.of(Limits).by_namespace.get(namespace_of(cycle.workload.source), {}).items():
        if isinstance(limit, Unreadable):
            raise SchedulingError(f"PlacementLimit {key} cannot be read: {limit.problem}")
        limits.append(limit)
    return limits


def _outside(cycle: CycleState, clusters: Collection[str]) -> dict[str, str]:
    """Those of these clusters that a limit rules out, each with that limit's name."""
    index, found = cycle.index, dict[str, str]()
    for limit in _limits(cycle):
        allowed = meeting_all(index, limit.requirements)
        found |= {n: limit.name for n in clusters if n in index.positions and not allowed[index.positions[n]]}
    return found


def _allowance(cycle: CycleState, *pledged: Pledged) -> _Allowance:
    obj = cycle.workload.source
    if not _limits(cycle) or not obj.takes_room or cycle.workload.frozen:
        return _Allowance()
    replicas, cap = cycle.assume_cache.of(Entitlements).allowance(obj, *pledged)
    # Never scale a workload down for a request that we only guessed, since its runtime sets the real one.
    is_assumed = cap and obj.template.demand.inheriting and obj.template.demand.why_unknown(cap.resource)
    if (why := _why_uncounted(cycle)) and (_held(cycle) < replicas or is_assumed):
        return _Allowance(_held(cycle), why)
    if cap is None:
        return _Allowance()
    each = quantity.text(cap.resource, per_replica(obj)[cap.resource])
    return _Allowance(replicas, f"{cap.text}, and each replica requests {each}")


def _allowance_in_turn(cycle: CycleState) -> _Allowance:
    """The allowance, less the quota that is held for the work ahead in line. Running replicas are kept."""
    obj, allowance = cycle.workload.source, _allowance(cycle)
    if not allowance.why:
        return allowance
    line = cycle.assume_cache.of(WaitingLine)
    first, pledged = line.quota_holder(obj, cycle.now), line.pledged(obj)
    left = _allowance(cycle, *pledged, *([pledge(first.obj, first.replicas)] if first else []))
    if (replicas := max(left.replicas, _held(cycle))) >= allowance.replicas:
        return allowance
    if first:
        cycle.wake_on(CLAIMS)
    holder = first.obj.key if first else "work that preempts others"
    return _Allowance(replicas, f"{left.why}; quota is held for {holder}, which is ahead in line")


def _why_uncounted(cycle: CycleState) -> str:
    """Why a quota cannot count the workload, which then keeps what it has and gains nothing."""
    demand = cycle.workload.source.template.demand
    for limit in _limits(cycle):
        for resource in (*limit.quota, *limit.guaranteed):
            if why := demand.why_unknown(resource):
                return f"PlacementLimit {limit.name} has a quota, which cannot count its {resource}, since {why}"
    return ""


def _next_step(cycle: CycleState) -> int:
    """The replicas that a duplicated workload would have with one more copy, or with a cut copy made whole."""
    is_cut = any(count is not None for count in cycle.workload.current.values())
    return _held(cycle) + (1 if is_cut else cycle.workload.source.copy_size)


def _within(cycle: CycleState, target: ScheduleResult, allowed: int) -> Counts:
    """The target, cut to `allowed` replicas. Replicas that already run are cut last."""
    workload, running = cycle.workload, cycle.workload.source.running
    wanted, held = running(dict(target.counts)), running(workload.current)
    if target.is_all_or_nothing and not held:
        return {}
    if workload.total is None:
        kept = [name for name in wanted if name in held]
        if sum(wanted[name] for name in kept) <= allowed or not workload.config.replicas_path:
            # Only whole copies are added or removed. A running copy that cannot be scaled is kept.
            copies = max(allowed // max(1, workload.source.copy_size), min(1, len(kept)))
            return dict.fromkeys([*kept, *(name for name in wanted if name not in held)][:copies])
        wanted = {name: wanted[name] for name in kept}
    elif target.is_all_or_nothing:
        allowed = min(allowed, sum(held.values()))
    most = list(wanted.values())
    least = [min(count, held.get(name, 0)) for name, count in wanted.items()]
    if sum(least) > allowed:  # replicas on an unready cluster are cut first
        live = [0 if name in cycle.index.unready else count for name, count in zip(wanted, least, strict=True)]
        least, most = (live, least) if sum(live) <= allowed else ([0] * len(least), live)
    weights = [max(1, count) for count in wanted.values()]
    counts = dict(zip(wanted, apportion(allowed, weights, least, most), strict=True))
    # A cluster that is dropped loses its volumes, so it stays with no replicas under `keeps`, or if it had none.
    listed = {name for name, count in held.items() if cycle.constraints.keeps or not count}
    return {name: count for name, count in counts.items() if count or name in listed}
