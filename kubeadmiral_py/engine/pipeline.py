"""Filter, score, select and divide: where one workload should run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import GeneratorType
from typing import Any

import numpy as np

from kubeadmiral_py.api.calls import Call
from kubeadmiral_py.engine.fleet import Indices, Mask
from kubeadmiral_py.engine.plugins.contracts import Ranking, Steps
from kubeadmiral_py.engine.profile import Profile
from kubeadmiral_py.engine.replicas import audit
from kubeadmiral_py.engine.replicas.binpack import binpack
from kubeadmiral_py.engine.replicas.spread import spread
from kubeadmiral_py.engine.trace import Timing, Trace
from kubeadmiral_py.engine.workload import Cycle
from kubeadmiral_py.errors import PluginError, SchedulingError


@dataclass(slots=True)
class Result:
    counts: Mapping[str, int | None]
    note: str = ""  # why there are no clusters, or why they were kept
    fits_nowhere: bool = False
    warnings: tuple[str, ...] = ()


def place(trace: Trace, profile: Profile) -> Steps[Result]:
    workload = trace.cycle.workload
    if profile.problem:
        raise SchedulingError(profile.problem)
    if workload.settings.sticky and workload.current:
        return Result(workload.current, "sticky, so it keeps its clusters")
    for name, problem in trace.cycle.layout.unreadable.items():
        if name in workload.current:
            raise SchedulingError(f"it runs on cluster {name}, which cannot be read: {problem}")

    feasible = trace.feasible = np.flatnonzero((yield from run_filters(trace, profile, trace.cycle.layout.all)))
    if not len(feasible):
        return Result({}, trace.why_none_is_feasible(), fits_nowhere=True)
    ranking = yield from _rank(trace, profile, feasible)
    names = [trace.cycle.layout.names[position] for position in ranking.clusters.tolist()]
    if not names:
        return Result({}, f"none of the {len(feasible)} feasible clusters was selected", fits_nowhere=True)
    if workload.total is None:
        return Result(dict.fromkeys(names))
    if workload.total == 0:
        return Result({}, "it has 0 replicas")

    name, planner = ("PreferenceBinPack", binpack) if workload.settings.binpack else ("ClusterCapacityWeight", spread)
    counts = yield from call(trace, "Replicas", name, planner, ranking.clusters, workload.total)
    misses = audit.misses(workload, names, counts)
    if not counts:
        return Result({}, misses[0], fits_nowhere=True)
    return Result(counts, warnings=tuple(misses))


def run_filters(trace: Trace, profile: Profile, standing: Mask) -> Steps[Mask]:
    for name, plugin in profile.filters:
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


def binds(cycle: Cycle, profile: Profile, result: Result) -> list[Call]:
    binders = [plugin.bind for plugin in profile.plugins.values() if plugin.bind]
    if not binders:
        return []
    gained = np.flatnonzero(cycle.layout.named(result.counts) & ~cycle.current)
    return [bind_call for bind in binders for bind_call in bind(cycle, gained)]
