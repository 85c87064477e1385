"""From the selected clusters to a result, under a replica strategy or under constraints on some clusters."""

from collections.abc import Mapping
from dataclasses import replace

from kubeadmiral_py.engine.framework.cycle_state import CycleState, Workload
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.framework.strategy import Assignment, AssignmentInput, Strategy
from kubeadmiral_py.engine.plugins.replicas import audit
from kubeadmiral_py.engine.scheduler.candidates import assignment_input
from kubeadmiral_py.engine.scheduler.divide import divide
from kubeadmiral_py.engine.scheduler.selection import Selection
from kubeadmiral_py.engine.scheduler.trace import Trace


def assign_replicas(cycle: CycleState, selection: Selection, strategy: Strategy, trace: Trace) -> ScheduleResult:
    """Ask the strategy, call off a return that would do no good, and say what is left pending."""
    inputs = assignment_input(cycle, selection)
    if cycle.workload.total is None:
        return _duplicate(inputs)
    assignment = divide(inputs, strategy)
    cramped = _cramped(inputs, assignment)
    if cycle.constraints.returning and _return_is_futile(inputs, assignment, cramped):
        given = cycle.constraints
        cycle.constraints = replace(given, returning=frozenset(), last_resort=given.last_resort | given.returning)
        inputs = assignment_input(cycle, selection)
        assignment = divide(inputs, strategy)
        if assignment.full is not None:
            assignment.full = assignment.full | cycle.index.named(cramped)
    trace.assignment = assignment
    return _result(inputs, assignment, selection, strategy, cramped)


def loses_replicas(workload: Workload, counts: Mapping[str, int | None]) -> bool:
    """Whether these counts place fewer of the wanted replicas than are placed now."""
    running = sum(map(workload.holding, workload.current))
    return sum(count or 0 for count in counts.values()) < min(running, workload.total or 0)


def _result(
    inputs: AssignmentInput, assignment: Assignment, selection: Selection, strategy: Strategy, cramped: frozenset[str]
) -> ScheduleResult:
    workload, counts = inputs.cycle.workload, assignment.counts
    missing = max(0, inputs.total - sum(counts.values()))
    result = ScheduleResult(
        counts,
        # KubeAdmiral's planners leave replicas out by design, so theirs are pending only because of a constraint.
        pending=missing if strategy.reserves or inputs.pinned or inputs.draining else 0,
        starts=assignment.starts,
        annotations=assignment.annotations if counts else {},
        reserves=strategy.reserves,
        cramped=cramped,
        full=assignment.full,
    )
    with_minimum = [name for name in workload.settings.listed.minimums if name in counts]
    result.warnings = tuple(audit.misses(workload, with_minimum, counts, result.pending))
    if missing:
        why = selection.why_none_is_feasible() if selection.ranking is None else assignment.why_pending
        result.note = f"{missing} of {inputs.total} replicas are pending: {why}"
        result.fits_nowhere = not counts
        if counts and result.pending:
            result.warnings += (result.note,)
    return result


def _cramped(inputs: AssignmentInput, assignment: Assignment) -> frozenset[str]:
    """The returning clusters that lack the resources for what they had."""
    constraints, positions = inputs.cycle.constraints, inputs.cycle.index.positions
    if (room := assignment.room) is None:
        return frozenset()
    owed = {name: min(constraints.before.get(name, 0), inputs.total) for name in constraints.returning}
    return frozenset(n for n in owed if room.by_resources[positions[n]] and room.most[positions[n]] < owed[n])


def _return_is_futile(inputs: AssignmentInput, assignment: Assignment, cramped: frozenset[str]) -> bool:
    """Whether going back now would cost running replicas, or only shuffle them among the other clusters."""
    workload, returning = inputs.cycle.workload, inputs.cycle.constraints.returning
    gains = any(assignment.counts.get(name, 0) > workload.holding(name) for name in returning)
    return loses_replicas(workload, assignment.counts) or (cramped == returning and not gains)


def _duplicate(inputs: AssignmentInput) -> ScheduleResult:
    """A draining cluster comes last, so it is left only if `maxClusters` cuts it off."""
    cycle, constraints = inputs.cycle, inputs.cycle.constraints
    current, limit = cycle.workload.current, inputs.limit
    names = cycle.index.names_at(inputs.candidates)
    names.sort(key=lambda name: (name not in inputs.start, name not in current, name in constraints.last_resort))
    if constraints.untriggered and limit is None and not inputs.refused:
        return ScheduleResult(current)
    if constraints.untriggered:
        # It gains no more copies than it loses. With no maxClusters it gains none, unless it would have none left.
        if limit is not None:
            limit = len(current) - len(inputs.pinned)
        elif not cycle.index.unready.issuperset(current.keys() - inputs.refused):
            names = [name for name in names if name in current]
    failed = [name for name in inputs.draining if name not in inputs.refused]
    counts = dict.fromkeys((*inputs.pinned, *[*names, *failed][:limit]))
    if inputs.refused and cycle.index.unready.issuperset(counts):
        counts |= dict.fromkeys(inputs.refused)  # the last copies that can run
    if not counts:
        return ScheduleResult({}, "no cluster was selected", fits_nowhere=True)
    return ScheduleResult(counts)
