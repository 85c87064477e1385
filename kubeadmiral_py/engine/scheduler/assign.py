"""From a ranking to a result, under a replica strategy or a course that sets some current clusters aside."""

from collections.abc import Mapping
from dataclasses import replace

from kubeadmiral_py.engine.framework.cycle_state import CycleState, Workload
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.model.fleet import Indices
from kubeadmiral_py.engine.plugins.replicas import audit
from kubeadmiral_py.engine.plugins.replicas.room import Room
from kubeadmiral_py.engine.plugins.replicas.sharing import Assignment, AssignmentInput, Strategy
from kubeadmiral_py.engine.scheduler.trace import Trace


def assign_replicas(cycle: CycleState, trace: Trace, strategy: Strategy, ranked: Indices) -> ScheduleResult:
    inputs = _offer(cycle, trace, ranked)
    if cycle.workload.total is None:
        return _duplicate(inputs)
    assignment = _divide(inputs, strategy)
    cramped = _cramped(inputs, assignment)
    if cycle.constraints.returning and _is_futile(inputs, assignment, cramped):
        constraints, awaited = cycle.constraints, cycle.index.named(cramped)
        cycle.constraints = replace(
            constraints, returning=frozenset(), last_resort=constraints.last_resort | constraints.returning
        )
        inputs = _offer(cycle, trace, ranked)
        assignment = _divide(inputs, strategy)
        assignment.full = None if assignment.full is None else assignment.full | awaited
    trace.assignment = assignment
    counts, missing = assignment.counts, max(0, inputs.total - sum(assignment.counts.values()))
    result = ScheduleResult(counts, starts=assignment.starts, block_size=assignment.block_size, full=assignment.full)
    result.reserves, result.filled = strategy.reserves, cramped
    if strategy.reserves or inputs.stay or inputs.draining:
        result.pending = missing
    chosen = [name for name in cycle.workload.settings.listed.minimums if name in counts]
    result.warnings = tuple(audit.misses(cycle.workload, chosen, counts, result.pending))
    if missing:
        result.note = f"{missing} of {inputs.total} replicas are pending: {_why_pending(trace, assignment)}"
        result.fits_nowhere = not counts
        result.warnings += (result.note,) * bool(counts and result.pending)
    return result


def _cramped(inputs: AssignmentInput, assignment: Assignment) -> frozenset[str]:
    """The returning clusters that lack the resources for what they had."""
    constraints, positions = inputs.cycle.constraints, inputs.cycle.index.positions
    if (room := assignment.room) is None:
        return frozenset()
    owed = {name: min(constraints.before.get(name, 0), inputs.total) for name in constraints.returning}
    return frozenset(
        name for name in owed if room.by_resources[positions[name]] and room.most[positions[name]] < owed[name]
    )


def _is_futile(inputs: AssignmentInput, assignment: Assignment, cramped: frozenset[str]) -> bool:
    """Whether going back now would cost running replicas, or only shuffle them among the other clusters."""
    workload, returning = inputs.cycle.workload, inputs.cycle.constraints.returning
    gains = any(assignment.counts.get(name, 0) > workload.holding(name) for name in returning)
    return loses_replicas(workload, assignment.counts) or (cramped == returning and not gains)


def loses_replicas(workload: Workload, counts: Mapping[str, int | None]) -> bool:
    running = sum(map(workload.holding, workload.current))
    return sum(count or 0 for count in counts.values()) < min(running, workload.total or 0)


def _why_pending(trace: Trace, assignment: Assignment) -> str:
    if trace.feasible is not None and not len(trace.feasible):
        return trace.why_none_is_feasible()
    if assignment.block_size:
        return "no cluster with their slot can take them"
    return "no cluster that it may use has room"


def _offer(cycle: CycleState, trace: Trace, ranked: Indices) -> AssignmentInput:
    workload, constraints, index = cycle.workload, cycle.constraints, cycle.index
    held = {name: workload.holding(name) for name in workload.current}
    inputs = AssignmentInput(cycle, workload.total or 0, ranked, cycle.limit, held, {}, {})
    if constraints.are_empty:
        return inputs

    offered = {index.names[position] for position in ranked.tolist()} - constraints.cordoned
    feasible = {index.names[position] for position in ([] if trace.feasible is None else trace.feasible.tolist())}
    for name, count in held.items():
        if name in constraints.draining and (constraints.untriggered or name in feasible):
            inputs.draining[name] = count
        elif (name in constraints.pinned and name in feasible) or (constraints.untriggered and name not in offered):
            inputs.stay[name] = count
    inputs.candidates = ranked[~index.named((*inputs.stay, *inputs.draining, *constraints.cordoned))[ranked]]
    inputs.start = {
        name: count for name, count in held.items() if name not in inputs.stay and name not in inputs.draining
    }
    if inputs.limit is not None:
        # If maxClusters has been lowered, the last place goes to a ready cluster.
        limit = max(inputs.limit, len(held) * constraints.untriggered)
        inputs.stay = dict(sorted(inputs.stay.items())[: max(0, limit - bool(inputs.start.keys() & offered))])
        inputs.limit = limit - len(inputs.stay)
    if constraints.returning & offered:
        maximums = workload.settings.listed.maximums
        inputs.start = {
            name: min(count, maximums.get(name, count) if name in constraints.returning else held[name])
            for name, count in constraints.before.items()
            if name in constraints.returning or name in inputs.start
        }
    return inputs


def _duplicate(inputs: AssignmentInput) -> ScheduleResult:
    """A failed cluster comes last, so it is left only if `maxClusters` cuts it off."""
    cycle, constraints = inputs.cycle, inputs.cycle.constraints
    current, limit = cycle.workload.current, inputs.limit
    names = [cycle.index.names[position] for position in inputs.candidates.tolist()]
    names.sort(key=lambda name: (name not in inputs.start, name not in current, name in constraints.last_resort))
    if constraints.untriggered:
        if limit is None:
            return ScheduleResult(current)
        limit = len(current) - len(inputs.stay)
    counts = dict.fromkeys((*inputs.stay, *[*names, *inputs.draining][:limit]))
    return ScheduleResult(counts, "" if counts else "no cluster was selected", fits_nowhere=not counts)


def _divide(inputs: AssignmentInput, strategy: Strategy) -> Assignment:
    index, last_resort = inputs.cycle.index, inputs.cycle.constraints.last_resort
    if last_resort:
        held = {name: inputs.start[name] for name in last_resort if name in inputs.start}
        wary = replace(
            inputs,
            candidates=inputs.candidates[~index.named(last_resort)[inputs.candidates]],
            limit=inputs.limit and max(0, inputs.limit - len(held)),
            stay=inputs.stay | held,
        )
        assignment = _attempt(wary, strategy)
        if sum(count for name, count in assignment.counts.items() if name not in inputs.draining) >= inputs.total:
            return assignment
    return _attempt(inputs, strategy)


def _attempt(inputs: AssignmentInput, strategy: Strategy) -> Assignment:
    if inputs.stay and strategy.interchangeable:
        inputs = replace(inputs, stay=_within_total(inputs))
    assignment = strategy.divide(inputs)
    if not (inputs.draining and strategy.interchangeable):
        return assignment
    leftovers = _leftovers(inputs, assignment)
    if inputs.limit is not None:
        places = inputs.limit + len(inputs.stay)
        if leftovers and len(assignment.counts) + len(leftovers) > places:
            assignment = _within_limit(inputs, inputs.limit, strategy, assignment.room)
            leftovers = _leftovers(inputs, assignment)[: places - len(assignment.counts)]
    assignment.counts.update(leftovers)
    return assignment


def _within_limit(inputs: AssignmentInput, limit: int, strategy: Strategy, room: Room | None) -> Assignment:
    """A cluster gives up its place under maxClusters only if it can be left altogether."""
    is_current = inputs.cycle.index.named(inputs.start)[inputs.candidates]
    if room:
        is_roomy = room.most[inputs.candidates] >= max(inputs.draining.values())
        assignment = strategy.divide(replace(inputs, candidates=inputs.candidates[is_current | is_roomy]))
        if not _leftovers(inputs, assignment):
            return assignment
    assignment = strategy.divide(
        replace(inputs, limit=max(limit - len(inputs.draining), min(limit, int(is_current.sum()))))
    )
    if room:
        assignment.full = inputs.cycle.index.none.copy()
        assignment.full[inputs.candidates] = room.by_resources[inputs.candidates]
    return assignment


def _within_total(inputs: AssignmentInput) -> dict[str, int]:
    """Scaling down spares the clusters that stay, but never leaves them all that there is while others run some."""
    others_run = not inputs.cycle.constraints.untriggered and any(name not in inputs.stay for name in inputs.start)
    return dict(_up_to(inputs.total - others_run, inputs.stay))


def _leftovers(inputs: AssignmentInput, assignment: Assignment) -> list[tuple[str, int]]:
    """What found no other place, on the clusters that are being left."""
    return _up_to(inputs.total - sum(assignment.counts.values()), inputs.draining)


def _up_to(total: int, counts: dict[str, int]) -> list[tuple[str, int]]:
    kept = []
    for name, count in sorted(counts.items()):
        if total > 0:
            kept.append((name, min(count, total)))
            total -= count
    return kept
