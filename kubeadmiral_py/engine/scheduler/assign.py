"""From the selected clusters to a result, under a replica strategy or under constraints on some clusters."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from functools import partial

from kubeadmiral_py.api import keys
from kubeadmiral_py.engine.formats import placed_request, spares
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Workload
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.framework.strategy import Assignment, AssignmentInput, Strategy
from kubeadmiral_py.engine.plugins.replicas import audit, room
from kubeadmiral_py.engine.scheduler import copies, shortfall
from kubeadmiral_py.engine.scheduler.candidates import assignment_input
from kubeadmiral_py.engine.scheduler.divide import divide
from kubeadmiral_py.engine.scheduler.selection import Selection
from kubeadmiral_py.engine.scheduler.trace import Trace

_CLUSTERS_NAMED = 5


def assign_replicas(cycle: CycleState, selection: Selection, strategy: Strategy, trace: Trace) -> ScheduleResult:
    """Run the strategy, cancel a return to a recovered cluster if it would not help, and report what is pending."""
    cycle.by_totals = None  # other workloads may have been placed while this cycle waited for a remote plugin
    cycle.beside_claims.clear()
    inputs = assignment_input(cycle, selection, strategy)
    if cycle.workload.total is None and not strategy.is_all_or_nothing:
        return copies.assign(inputs, selection, strategy)
    assignment = divide(inputs, strategy)
    lack_room = _lacking_room(inputs, assignment)
    if strategy.is_all_or_nothing:
        lack_room = cycle.constraints.returning - assignment.counts.keys()
    elif cycle.constraints.returning and _return_is_futile(inputs, assignment, lack_room):
        given = cycle.constraints
        cycle.constraints = replace(given, returning=frozenset(), last_resort=given.last_resort | given.returning)
        inputs = assignment_input(cycle, selection, strategy)
        assignment = divide(inputs, strategy)
        if assignment.full is not None:
            assignment.full = assignment.full | cycle.index.named(lack_room)
    for name in cycle.constraints.healthy.keys() & inputs.pinned.keys() & assignment.counts.keys():
        unplaced = max(0, inputs.total - sum(assignment.counts.values()))  # those stay, as on any draining cluster
        assignment.counts[name] = min(assignment.counts[name] + unplaced, cycle.workload.holding(name))
    trace.assignment = assignment
    return _result(inputs, assignment, selection, strategy, lack_room)


def loses_replicas(workload: Workload, counts: Mapping[str, int | None]) -> bool:
    """Whether these counts place fewer of the wanted replicas than are placed now."""
    running = sum(map(workload.holding, workload.current))
    return sum(count or 0 for count in counts.values()) < min(running, workload.total or 0)


def _result(
    inputs: AssignmentInput, assignment: Assignment, selection: Selection, strategy: Strategy, lack_room: frozenset[str]
) -> ScheduleResult:
    cycle, workload, counts = inputs.cycle, inputs.cycle.workload, assignment.counts
    missing = max(0, inputs.total - sum(counts.values()))
    result = ScheduleResult(
        dict.fromkeys(counts) if workload.total is None else counts,
        # KubeAdmiral's planners leave replicas out by design, so those count as pending only under a constraint.
        pending=missing if strategy.reserves or inputs.pinned or inputs.draining else 0,
        starts=assignment.starts,
        annotations=_annotations(cycle, assignment, strategy),
        reserves=strategy.reserves,
        lack_room=lack_room,
        full=assignment.full,
        lacks_spares=assignment.lacks_spares,
        enough=assignment.enough,
        nominated=assignment.nominated,
        is_all_or_nothing=strategy.is_all_or_nothing,
    )
    with_minimum = [name for name in workload.settings.listed.minimums if name in counts]
    if spare := spares.read(assignment.annotations):
        result.note = f"{spare} of these replicas are spares"
    misses = [] if workload.total is None else audit.misses(workload, with_minimum, counts, result.pending, spare)
    result.warnings = (*misses, *assignment.warnings)
    if strategy.reserves:
        result.if_room = partial(_counts_if_room, inputs, strategy)
        asked = cycle.index.names_at(inputs.candidates[:_CLUSTERS_NAMED]) if missing else []
        result.warnings += tuple(room.report_warnings(cycle, dict.fromkeys((*counts, *asked))))
        result.warnings += tuple(room.unproven(cycle, counts))
    shares_room = strategy.reserves and not strategy.is_all_or_nothing
    if shares_room and strategy.interchangeable:
        result.counts = _with_unschedulable(workload, counts)
    may_wait = cycle.constraints.healthy or cycle.constraints.untriggered  # the second may run again at every pass
    if missing or inputs.draining or lack_room or assignment.lacks_spares or may_wait:
        result.spare = _spare(cycle, assignment)
    if missing:
        result.shortfall = shortfall.of(inputs, assignment, selection, shares_room=shares_room)
        result.note = f"{missing} of {inputs.total} replicas are pending: {result.shortfall.why}"
        result.fits_nowhere = not counts
        if counts and result.pending:
            result.warnings += (result.note,)
    return result


def _counts_if_room(inputs: AssignmentInput, strategy: Strategy, gainable: Mapping[str, int]) -> dict[str, int]:
    cycle, given = copy(inputs.cycle), inputs.cycle.constraints
    cycle.on_nodes, cycle.signals, cycle.beside_claims = cycle.on_nodes | dict(gainable), {}, {}
    cycle.constraints = replace(given, claims=tuple(each for each in given.claims if each.cluster not in gainable))
    return divide(replace(inputs, cycle=cycle), strategy).counts


def _annotations(cycle: CycleState, assignment: Assignment, strategy: Strategy) -> Mapping[str, str]:
    workload, obj = cycle.workload, cycle.workload.source
    if not assignment.counts:
        return {}
    if strategy.is_all_or_nothing or not (strategy.reserves and any(assignment.counts.values())):
        return assignment.annotations
    is_idle = cycle.constraints.untriggered and assignment.counts == workload.current
    if is_idle and keys.PLACED_REQUEST not in obj.annotations:
        return assignment.annotations  # recording the request is not worth a write of its own
    return assignment.annotations | {keys.PLACED_REQUEST: placed_request.write(obj.template.demand.full)}


def _with_unschedulable(workload: Workload, counts: dict[str, int]) -> dict[str, int]:
    """Under `keepUnschedulableReplicas`, add back the replicas that a cluster cannot run, beside their replacements."""
    if not workload.settings.keep_unschedulable:
        return counts
    stuck = {}
    for name, estimate in workload.migration.estimates.items():
        bounds = (workload.settings.listed.maximums, workload.migration.limits)
        held = min(workload.holding(name), workload.whole, *(each[name] for each in bounds if name in each))
        if held > estimate == counts.get(name, 0):
            stuck[name] = held
    return counts | stuck


def _spare(cycle: CycleState, assignment: Assignment) -> dict[str, int]:
    """How many more replicas already fit in each cluster where the workload waits for room."""
    if assignment.full is None or assignment.room is None:
        return {}
    gainable = assignment.room.gainable
    if assignment.enough > 1 or not assignment.counts:
        # Pods that are counted twice can leave less in the totals than on the nodes, and a wait goes by both.
        demand = cycle.workload.source.template.demand
        gainable = gainable.clip(max=cycle.assume_cache.capacity.by_totals(cycle.fleet, demand, cycle.now))
    positions = (assignment.full & (gainable > 0)).nonzero()[0]
    spare = dict(zip(cycle.index.names_at(positions), gainable[positions].tolist(), strict=True))
    for name in spare.keys() & assignment.counts.keys():
        spare[name] -= max(0, assignment.counts[name] - cycle.workload.holding(name))
    return spare


def _lacking_room(inputs: AssignmentInput, assignment: Assignment) -> frozenset[str]:
    """The returning clusters that lack the resources for what they had."""
    constraints, positions = inputs.cycle.constraints, inputs.cycle.index.positions
    if (room := assignment.room) is None:
        return frozenset()
    owed = {name: min(constraints.before.get(name, 0), inputs.total) for name in constraints.returning}
    return frozenset(n for n in owed if room.by_resources[positions[n]] and room.most[positions[n]] < owed[n])


def _return_is_futile(inputs: AssignmentInput, assignment: Assignment, lack_room: frozenset[str]) -> bool:
    """Whether going back now would cost running replicas, or only shuffle them among the other clusters."""
    workload, returning = inputs.cycle.workload, inputs.cycle.constraints.returning
    gains = any(assignment.counts.get(name, 0) > workload.holding(name) for name in returning)
    return loses_replicas(workload, assignment.counts) or (lack_room == returning and not gains)
