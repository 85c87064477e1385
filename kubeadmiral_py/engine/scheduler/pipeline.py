"""Filter, score, select and divide: where one workload should run."""

from collections.abc import Callable, Hashable
from types import GeneratorType
from typing import Any, NamedTuple

import numpy as np

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.calls import Call
from kubeadmiral_py.api.selectors import parse_integer
from kubeadmiral_py.engine.framework.cycle_state import UNCONSTRAINED, CycleState, Workload
from kubeadmiral_py.engine.framework.interfaces import Ranking, Steps, Verdict
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.model.fleet import Column, Indices, Mask
from kubeadmiral_py.engine.plugins.profile_builder import Profile
from kubeadmiral_py.engine.plugins.replicas import audit
from kubeadmiral_py.engine.plugins.replicas.kubeadmiral import planners
from kubeadmiral_py.engine.plugins.replicas.kubeadmiral.planners import KubeAdmiralPlanners
from kubeadmiral_py.engine.scheduler.assign import assign_replicas, loses_replicas
from kubeadmiral_py.engine.scheduler.trace import Timing, Trace
from kubeadmiral_py.errors import PluginError, SchedulingError

_CLASSIC = KubeAdmiralPlanners()


class _Shared(NamedTuple):
    verdicts: list[tuple[str, Verdict]]
    feasible: Indices | None
    scores: dict[str, Column | int]
    ranking: Ranking | None
    limit: int | None
    selected: Indices


def place(trace: Trace, profile: Profile) -> Steps[ScheduleResult]:
    cycle, workload = trace.cycle, trace.cycle.workload
    if profile.problem:
        raise SchedulingError(profile.problem)
    strategy = profile.strategy if workload.total is not None else None
    if workload.settings.sticky and workload.current:
        return _kept(workload, "sticky, so it keeps its clusters", strategy is not None)
    for name, problem in cycle.index.unreadable.items():
        if name in workload.current:
            raise SchedulingError(f"it runs on cluster {name}, which cannot be read: {problem}")

    cycle.arranges = strategy is not None or not cycle.constraints.are_empty
    selected = yield from filter_score_select(trace, profile)
    if trace.selected is None and not (cycle.constraints.untriggered or (strategy and workload.total)):
        return ScheduleResult({}, trace.why_none_is_feasible(), fits_nowhere=True)
    if trace.selected is not None and not len(selected) and not cycle.arranges:
        return ScheduleResult({}, "none of the feasible clusters was selected", fits_nowhere=True)
    if workload.total == 0:
        return ScheduleResult({}, "it has 0 replicas")
    if cycle.arranges:
        name = profile.strategy_name if strategy else planners.name_for(cycle)
        arranged: ScheduleResult = yield from call(
            trace, "Replicas", name, assign_replicas, trace, strategy or _CLASSIC, selected
        )
        if cycle.constraints.untriggered and loses_replicas(workload, arranged.counts):
            return _kept(workload, "a move would cost it running replicas", strategy is not None)
        return arranged

    names = [cycle.index.names[position] for position in selected.tolist()]
    if workload.total is None:
        return ScheduleResult(dict.fromkeys(names))
    counts = yield from call(trace, "Replicas", planners.name_for(cycle), planners.plan, selected, workload.total)
    misses = audit.misses(workload, names, counts)
    return (
        ScheduleResult(counts, warnings=tuple(misses)) if counts else ScheduleResult({}, misses[0], fits_nowhere=True)
    )


def _kept(workload: Workload, note: str, counts_pending: bool) -> ScheduleResult:
    obj = workload.source
    missing = (workload.total or 0) - sum(map(workload.holding, workload.current))
    return ScheduleResult(
        workload.current,
        note,
        pending=max(0, missing) * counts_pending,
        starts=obj.entries.starts(),
        block_size=parse_integer(obj.annotations.get(keys.ORDINAL_BLOCK_SIZE)),
    )


def filter_score_select(trace: Trace, profile: Profile) -> Steps[Indices]:
    """Filter, score and select. Workloads that the plugins cannot tell apart share the work."""
    cycle = trace.cycle
    equivalence_key = _equivalence_key(cycle, profile)
    shared: list[_Shared] = cycle.fleet.memo(equivalence_key, list) if equivalence_key else []
    if not shared:
        selected = yield from _run_plugins(trace, profile)
        shared.append(_Shared(trace.verdicts, trace.feasible, trace.scores, trace.selected, cycle.limit, selected))
    trace.verdicts, trace.feasible, trace.scores, trace.selected, cycle.limit, selected = shared[0]
    return selected


def _equivalence_key(cycle: CycleState, profile: Profile) -> Hashable:
    """All that the plugins would read of this workload, or None if that is more than its settings and type."""
    workload, index = cycle.workload, cycle.index
    if (
        cycle.arranges
        or cycle.constraints is not UNCONSTRAINED
        or workload.request
        or workload.migration.unavailable_until
    ):
        return None
    # Being current makes a difference only on an unready or tainted cluster.
    if not profile.is_self_contained or not index.troubled.isdisjoint(workload.current):
        return None
    return profile, workload.settings, workload.config.type_id, workload.total is None


def _run_plugins(trace: Trace, profile: Profile) -> Steps[Indices]:
    feasible = trace.feasible = np.flatnonzero((yield from run_filters(trace, profile, trace.cycle.index.all)))
    return (yield from _rank(trace, profile, feasible)).clusters if len(feasible) else feasible


def run_filters(trace: Trace, profile: Profile, standing: Mask) -> Steps[Mask]:
    filters = profile.filters
    if profile.strategy and trace.cycle.workload.total is not None:
        filters = (*filters, (profile.strategy_name, profile.strategy.filter))
    for name, plugin in filters:
        verdict = yield from call(trace, "Filter", name, plugin, standing)
        if verdict is not None:
            trace.verdicts.append((name, verdict))
            standing = standing & verdict.passed
    return standing


def _rank(trace: Trace, profile: Profile, feasible: Indices) -> Steps[Ranking]:
    total = np.zeros(len(feasible), np.int64)
    for name, score in profile.scores:
        column = yield from call(trace, "Score", name, score, feasible)
        trace.scores[name] = column * profile.weights[name] if name in profile.weights else column
        total += trace.scores[name]
    ranking = Ranking(feasible, total)
    for name, select in profile.selects:
        ranking = yield from call(trace, "Select", name, select, ranking)
    trace.selected = ranking
    return ranking


def call(trace: Trace, stage: str, name: str, plugin: Callable[..., Any], *arguments: Any) -> Steps[Any]:
    """Run one plugin: pass its remote calls up, time it, and put its name on its errors."""
    stopwatch, failed = trace.stopwatch, False
    started = stopwatch() if stopwatch else 0.0
    try:
        answer = plugin(trace.cycle, *arguments)
        return (yield from answer) if isinstance(answer, GeneratorType) else answer
    except SchedulingError as error:
        failed = True
        raise PluginError(name, stage.lower(), str(error)) from error
    finally:
        if stopwatch:
            trace.timings.append(Timing(stage, name, stopwatch() - started, failed))


def binds(cycle: CycleState, profile: Profile, result: ScheduleResult) -> list[Call]:
    binders = [plugin.bind for plugin in profile.plugins.values() if plugin.bind]
    if not binders:
        return []
    gained = np.flatnonzero(cycle.index.named(result.counts) & ~cycle.current)
    return [bind_call for bind in binders for bind_call in bind(cycle, gained)]
