"""Running a profile's filter, score and select plugins. Workloads that they cannot tell apart share the work."""

from collections.abc import Hashable

import numpy as np

from kubeadmiral_py.engine.framework.constraints import UNCONSTRAINED
from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.framework.interfaces import Ranking, Steps, Verdict
from kubeadmiral_py.engine.framework.profile import Profile
from kubeadmiral_py.engine.model.fleet import Indices, Mask
from kubeadmiral_py.engine.scheduler.selection import Selection
from kubeadmiral_py.engine.scheduler.trace import Trace


def filter_score_select(cycle: CycleState, profile: Profile, trace: Trace) -> Steps[Selection]:
    """The clusters that the workload may use, best first."""
    key = _equivalence_key(cycle, profile)
    shared: list[Selection] = cycle.fleet.memo(key, list) if key else []
    if shared:
        trace.selection = shared[0]
        return shared[0]
    selection = trace.selection = Selection(cycle.index)
    selection.feasible = np.flatnonzero((yield from _filter(cycle, profile, cycle.index.all, selection, trace)))
    if len(selection.feasible):
        yield from _score_and_select(cycle, profile, selection.feasible, selection, trace)
    shared.append(selection)
    return selection


def run_filters(cycle: CycleState, profile: Profile, among: Mask) -> Steps[tuple[Mask, Selection]]:
    """Only the first stage: which of these clusters pass, and the verdicts that say why the others do not."""
    selection = Selection(cycle.index)
    passed = yield from _filter(cycle, profile, among, selection, Trace())
    return passed, selection


def _equivalence_key(cycle: CycleState, profile: Profile) -> Hashable:
    """All that the plugins would read of this workload, or None if that is more than its settings and type."""
    workload = cycle.workload
    if cycle.defers_limit or cycle.constraints is not UNCONSTRAINED or not profile.is_self_contained:
        return None
    if workload.request or workload.migration.unavailable_until:
        return None
    # Running on a cluster makes a difference to the filters only if it is unready or tainted.
    if not cycle.index.troubled.isdisjoint(workload.current):
        return None
    return profile, workload.settings, workload.config.type_id, workload.total is None


def _filter(cycle: CycleState, profile: Profile, standing: Mask, selection: Selection, trace: Trace) -> Steps[Mask]:
    filters, index = profile.filters, cycle.index
    if profile.strategy and cycle.workload.total is not None:
        filters = (*filters, (profile.strategy_name, profile.strategy.filter))
    for name, plugin in filters:
        spares_unknown = index.gaps and (found := profile.plugins.get(name)) and (found.reads_status or found.target)
        asked = standing & ~index.unknown if spares_unknown else standing
        verdict = yield from trace.run("Filter", name, plugin, cycle, asked)
        if verdict is not None:
            if spares_unknown:
                verdict = verdict._replace(passed=verdict.passed | index.unknown)
            selection.verdicts.append((name, verdict))
            standing = standing & verdict.passed
    return _without_unknown(cycle, standing, selection) if index.gaps else standing


def _without_unknown(cycle: CycleState, standing: Mask, selection: Selection) -> Mask:
    """Whatever the profile, a workload does not arrive on a cluster whose status has a gap."""
    index = cycle.index
    refused = index.unknown & ~cycle.current
    silent = (position for position in np.flatnonzero(standing & refused).tolist() if index.traits[position].silent)
    selection.awaited = tuple(index.names[position] for position in silent)
    verdict = Verdict(~refused, lambda position: f"cluster(s) whose status is unknown: it {index.traits[position].gap}")
    selection.verdicts.append(("ClusterStatus", verdict))
    return standing & ~refused


def _score_and_select(
    cycle: CycleState, profile: Profile, feasible: Indices, selection: Selection, trace: Trace
) -> Steps[None]:
    total = np.zeros(len(feasible), np.int64)
    for name, score in profile.scores:
        column = yield from trace.run("Score", name, score, cycle, feasible)
        selection.scores[name] = column * profile.weights[name] if name in profile.weights else column
        total += selection.scores[name]
    ranking = Ranking(feasible, total)
    for name, select in profile.selects:
        ranking = yield from trace.run("Select", name, select, cycle, ranking)
    selection.ranking, selection.limit = ranking, cycle.limit
