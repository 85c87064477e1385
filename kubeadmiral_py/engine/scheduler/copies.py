"""Choosing the clusters of a duplicated workload, under a replica strategy or under constraints on some clusters."""

from dataclasses import replace

from kubeadmiral_py.api.text import few
from kubeadmiral_py.engine.framework.result import ScheduleResult, Shortfall
from kubeadmiral_py.engine.framework.strategy import AssignmentInput, Strategy
from kubeadmiral_py.engine.model.fleet import Mask
from kubeadmiral_py.engine.plugins.replicas import room
from kubeadmiral_py.engine.scheduler.growth import sparing_nodes
from kubeadmiral_py.engine.scheduler.selection import Selection


def assign(inputs: AssignmentInput, selection: Selection, strategy: Strategy) -> ScheduleResult:
    """A draining cluster is dropped only if `maxClusters` excludes it. A strategy adds a copy only where it fits."""
    cycle, constraints, current = inputs.cycle, inputs.cycle.constraints, inputs.cycle.workload.current
    names, limit = cycle.index.names_at(inputs.candidates), inputs.limit
    if constraints.keeps or not constraints.are_empty:
        names.sort(key=lambda name: (name not in inputs.start, name not in current, name in constraints.last_resort))
    if constraints.untriggered and not ((strategy.reserves or not current) and cycle.workload.source.pending_replicas):
        # The workload gains only as many copies as it loses. Without maxClusters it gains one only if none is ready.
        if limit is not None:
            for_floors = min(limit, 2 - len(inputs.pinned)) if constraints.floors else 0  # one copy survives no loss
            limit = max(len(current) - len(inputs.pinned), for_floors)
        elif not inputs.refused:
            return ScheduleResult(current)
        elif not cycle.index.unready.issuperset(current.keys() - inputs.refused):
            names = [name for name in names if name in current]
    wanted = len(inputs.pinned) + len(names[:limit])
    names, full = _on_fewest_new_nodes(inputs, names, limit, strategy) if strategy.reserves else (names, [])
    refused = inputs.refused - selection.only_draining(inputs.refused)
    failed = [name for name in inputs.draining if name not in refused]
    counts = dict.fromkeys((*inputs.pinned, *[*names, *failed][:limit]))
    is_typo = cycle.workload.settings.max_clusters == 0  # the guard then keeps every copy, not only the refused ones
    if refused and not is_typo and (cycle.index.unready.issuperset(counts) or (full and len(counts) < wanted)):
        counts |= dict.fromkeys(refused)  # keep the refused clusters if their copies have no replacement
    result = ScheduleResult(counts, fits_nowhere=not counts, reserves=strategy.reserves)
    if strategy.reserves:
        result.warnings = tuple(room.unproven(cycle, dict.fromkeys(counts, inputs.total)))
    if full:
        result.full, result.enough = cycle.index.named(full) & room.room_of(cycle).by_resources, inputs.total
    if full and len(counts) < wanted:
        result.pending = (wanted - len(counts)) * inputs.total
        detail = room.why_no_room(cycle, full)
        result.shortfall = Shortfall(f"no whole copy fits on {few(sorted(full))}" + (f" ({detail})" if detail else ""))
        result.note = f"{result.pending} of {wanted * inputs.total} replicas are pending: {result.shortfall.why}"
        result.warnings += (result.note,) if counts else ()
    elif not counts:
        result.note = selection.why_none_is_selected(cycle.workload.settings)
    return result


def _on_fewest_new_nodes(
    inputs: AssignmentInput, names: list[str], limit: int | None, strategy: Strategy
) -> tuple[list[str], list[str]]:
    """Like `_with_room`. Under maxClusters, the clusters with free nodes come before those that must add some."""

    def attempt(held_back: Mask) -> tuple[list[str], list[str]] | None:
        chosen, _ = _with_room(inputs, names, limit, strategy)
        is_enough = len(chosen) >= (limit or 0) and strategy.accepts_copies(inputs, chosen[:limit])
        return (chosen, []) if is_enough and inputs.last_resort.isdisjoint(chosen[:limit]) else None

    return (sparing_nodes(inputs, attempt) if limit else None) or _with_room(inputs, names, limit, strategy)


def _with_room(
    inputs: AssignmentInput, names: list[str], limit: int | None, strategy: Strategy
) -> tuple[list[str], list[str]]:
    """The strategy's choice among the clusters that have the copy or room for it, and those that have neither."""
    cycle, inputs = inputs.cycle, replace(inputs, limit=limit)
    while True:
        found, positions = room.room_of(cycle), cycle.index.positions
        lacking = (found.gainable < inputs.total) & ~cycle.current
        chosen = strategy.choose_copies(inputs, [name for name in names if not lacking[positions[name]]])
        checked = len(cycle.on_nodes)
        room.look_at_nodes(cycle, (name for name in chosen[:limit] if name not in cycle.workload.current))
        if len(cycle.on_nodes) == checked:
            return chosen, [name for name in names if lacking[positions[name]]]
