"""Placements that the workload's policy or a PlacementLimit would no longer allow."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.text import names_text
from kubeadmiral_py.api.workload_kinds import ObjectClass
from kubeadmiral_py.engine.formats import held, spares
from kubeadmiral_py.engine.framework.constraints import Verdict
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Workload
from kubeadmiral_py.engine.framework.hooks import ReportsViolations
from kubeadmiral_py.engine.framework.problem import CLUSTERS_NAMED, Problem, ProblemKind, policy_text, share_text
from kubeadmiral_py.engine.framework.profile import Profile
from kubeadmiral_py.engine.model.classes import classify
from kubeadmiral_py.errors import SchedulingError


def problems(cycle: CycleState, profile: Profile) -> Iterator[Problem]:
    """The rules that the placement breaks. A cluster that a move is already leaving does not count."""
    workload, constraints = cycle.workload, cycle.constraints
    if not workload.current:
        return
    hold = held.read(workload.source.annotations)  # held clusters are reported as `held` instead
    refused = {name: why for name, why in _refused(cycle, profile).items() if not (hold and name in hold.clusters)}
    refused |= dict.fromkeys(_pinned_to_drains(cycle), lambda: "is being drained")
    most = workload.settings.max_clusters
    # A failover or a drain may rightly hold one cluster more for a while.
    has_too_many = most is not None and len(workload.current) > most and constraints.are_empty and not hold
    running, causes = workload.source.running(workload.current), []
    surplus = _surplus(workload) if workload.is_sticky else 0
    broken = list(filter(None, (hooks.violation(cycle) for hooks in profile.having(ReportsViolations))))
    if not (refused or has_too_many or broken or surplus):
        return
    replicas = sum(running[name] for name in refused)
    if refused:
        share, (first, why) = share_text(cycle, replicas, sum(running.values())), next(iter(refused.items()))
        which = f"of which {first}" if len(refused) > 1 else "which"
        causes.append(f"{share} on {names_text(list(refused), CLUSTERS_NAMED)}, {which} {why()}")
    if has_too_many:
        causes.append(f"it is on {len(running)} clusters, and {policy_text(cycle)} has maxClusters: {most}")
        replicas = max(replicas, sum(sorted(running.values(), reverse=True)[most:]))
    if surplus:
        causes.append(f"it is scaled to {workload.whole}, and its clusters still have {sum(running.values())} replicas")
        replicas = max(replicas, surplus)
    for violation in broken:
        causes.append(violation.cause)
        replicas = max(replicas, violation.replicas)
    message = f"{'; and '.join(causes)}. {_advice(cycle)}"
    yield Problem(workload.source.key, ProblemKind.VIOLATING, replicas, message, tuple(refused))


def _surplus(workload: Workload) -> int:
    """The replicas that are written and no longer wanted. A whole copy follows the workload's size by itself."""
    counts = workload.source.running(workload.current).values()
    if workload.total is None:
        return sum(max(0, count - workload.whole) for count in counts)
    return max(0, sum(counts) - workload.whole - spares.read(workload.source.annotations))


def _pinned_to_drains(cycle: CycleState) -> list[str]:
    """The draining clusters on which a sticky workload has pods, with no healthy copy elsewhere."""
    workload, index = cycle.workload, cycle.index
    if not (workload.is_sticky and index.draining):
        return []
    is_replaceable = classify(workload.source, workload.config).object_class is ObjectClass.STATELESS
    has_copy = workload.total is None and any(not (index.is_down(n) or n in index.draining) for n in workload.current)
    running = workload.source.running(workload.current)
    return [name for name in sorted(index.draining) if running.get(name) and is_replaceable and not has_copy]


def allowed(cycle: CycleState, profile: Profile) -> list[str]:
    """The clusters on which the workload would violate nothing in its policy."""
    passed = np.logical_and.reduce([cycle.index.all, *(verdict.passed for verdict in _verdicts(cycle, profile))])
    return cycle.index.names_at(np.flatnonzero(passed))


def _refused(cycle: CycleState, profile: Profile) -> dict[str, Callable[[], str]]:
    """The workload's clusters that a filter refuses, and why. Filters that read statuses or call out are skipped."""
    refused: dict[str, Callable[[], str]] = {}
    for verdict in (*(given for _, given in cycle.constraints.verdicts), *_verdicts(cycle, profile)):
        failing = cycle.current > verdict.passed
        if np.count_nonzero(failing):
            for position in np.flatnonzero(failing).tolist():
                refused.setdefault(cycle.index.names[position], partial(verdict.reason_for, position))
    return dict(sorted(refused.items())) if refused else refused


def _verdicts(cycle: CycleState, profile: Profile) -> Iterator[Verdict]:
    for name, run in profile.filters:
        plugin = profile.plugins[name]
        if not (plugin.target or plugin.reads_peers or plugin.reads_status):
            try:
                verdict = run(cycle, cycle.index.all)
            except SchedulingError:
                continue  # a filter that fails has not refused the cluster
            if isinstance(verdict, Verdict):
                yield verdict


def _advice(cycle: CycleState) -> str:
    workload = cycle.workload
    if workload.is_sticky:
        return f"Nothing moves it, as {workload.why_sticky}. Allow rescheduling, or undo the change"
    if workload.source.annotations.get(keys.NO_SCHEDULING):
        return f"Nothing moves it, as annotation {keys.NO_SCHEDULING} is set. Remove that, or undo the change"
    if cycle.constraints.evicting:
        return "It leaves as soon as it has somewhere to go. Make room elsewhere, or undo the change"
    if why := classify(workload.source, workload.config).why:
        return f"It stays until something triggers, and `rebalance` passes it over, as {why}"
    namespace = kinds.split_key(workload.source.key)[0]
    return f"If nothing moves it, run `rebalance{f' -n {namespace}' if namespace else ''} --tolerance 0`"
