"""Rule 4, for arriving: a supporting object needs no trigger to join the workloads that may use it.

It can lack one of their clusters because that joined later, or was unready or cordoned when the object was placed.
"""

from collections import Counter, defaultdict
from collections.abc import Set

from kubeadmiral_py.api import keys, workload_kinds
from kubeadmiral_py.engine.formats.held import Rule
from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.guard.occupants import ANY_NAMESPACE
from kubeadmiral_py.engine.guard.situation import Situation, is_closed
from kubeadmiral_py.engine.guard.supporting import served_namespace
from kubeadmiral_py.engine.model.classes import contents_of, serves_workloads
from kubeadmiral_py.engine.model.federated import FederatedObject, namespace_of
from kubeadmiral_py.engine.state.assume_cache import AssumeCache, Tracker

_Scope = str | tuple[str, str | None]  # a namespace, or the objects in one that name a policy


def _served(obj: FederatedObject) -> Set[str]:
    """The namespaces whose workloads a supporting object joins."""
    return contents_of(obj).served or {served_namespace(obj)}


def _with_policy(obj: FederatedObject) -> _Scope:
    return namespace_of(obj), obj.policy_key


def _occupied(obj: FederatedObject) -> list[_Scope]:
    """The scopes in which a workload counts."""
    return [*sorted({namespace_of(obj), ANY_NAMESPACE, *contents_of(obj).namespaces}), _with_policy(obj)]


def _is_workload(obj: FederatedObject) -> bool:
    return workload_kinds.of(obj.template.type_id).may_have_pods and obj.takes_room and not serves_workloads(obj)


def _may_follow(obj: FederatedObject) -> bool:
    """One that KubeAdmiral's scheduler decided last keeps that answer until it triggers: a takeover moves nothing."""
    is_ours = bool(obj.entries.placed or obj.policy_key)
    return is_ours and serves_workloads(obj) and obj.stored is not None and not obj.stored.inline


class _Supporters(Tracker):
    """The clusters of each supporting object, by the scope that it serves."""

    def __init__(self, cache: AssumeCache) -> None:
        super().__init__(cache)
        self.serving: defaultdict[_Scope, dict[str, tuple[str, ...]]] = defaultdict(dict)

    def update(self, old: FederatedObject | None, new: FederatedObject | None) -> None:
        if old and _may_follow(old):
            for scope in (*_served(old), _with_policy(old)):
                self.serving[scope].pop(old.key, None)
        if new and _may_follow(new):
            for scope in (*_served(new), _with_policy(new)):
                self.serving[scope][new.key] = new.entries.placed


class _Workloads(Tracker):
    """Counts the workloads on each cluster, by scope."""

    def __init__(self, cache: AssumeCache) -> None:
        super().__init__(cache)
        self.on: defaultdict[_Scope, Counter[str]] = defaultdict(Counter)

    def update(self, old: FederatedObject | None, new: FederatedObject | None) -> None:
        for obj, change in ((new, 1), (old, -1)):
            if obj is None or not _is_workload(obj):
                continue
            for scope in _occupied(obj):
                counts = self.on[scope]
                for cluster in obj.entries.placed:
                    counts[cluster] += change
                    if not counts[cluster]:
                        del counts[cluster]

    def served_by(self, obj: FederatedObject) -> set[str]:
        """The clusters with workloads that may use this supporting object."""
        return set().union(*(self.on[namespace] for namespace in _served(obj)))


def lacking(obj: FederatedObject, cache: AssumeCache) -> list[str]:
    """The clusters that have workloads but not this supporting object."""
    if not _may_follow(obj):
        return []
    return sorted(cache.of(_Workloads).served_by(obj).difference(obj.entries.placed))


def beside_its_policy(obj: FederatedObject, cache: AssumeCache) -> Set[str]:
    """The clusters whose workloads share its policy. A maxClusters in that is meant to keep them together."""
    return set() if keys.MAX_CLUSTERS in obj.annotations else cache.of(_Workloads).on[_with_policy(obj)].keys()


def entitled_to(situation: Situation, target: ScheduleResult) -> set[str]:
    """The clusters that only a shared maxClusters denies it. It would join them again, so to stay is no hold."""
    if not situation.workload.settings.max_clusters or target.feasible is None:
        return set()
    beside = beside_its_policy(situation.obj, situation.cycle.assume_cache)
    return {name for name in beside if not (situation.is_refused(name, target) or is_closed(situation.index, name))}


def may_miss_closed_cluster(cycle: CycleState, target: ScheduleResult) -> bool:
    """Whether this supporting object may have to join workloads once their cluster is ready, or is uncordoned."""
    obj = cycle.workload.source
    if not serves_workloads(obj):
        return False
    missed = cycle.assume_cache.of(_Workloads).served_by(obj) - target.counts.keys()
    return any(is_closed(cycle.index, name) for name in missed)


def missed_by(obj: FederatedObject, cache: AssumeCache) -> set[str]:
    """The supporting Placements that lack a cluster of this one. Its namespaces are known only once it is placed."""
    serving = (each for name in contents_of(obj).namespaces for each in cache.of(_Supporters).serving[name].items())
    return {key for key, placed in serving if not set(placed).issuperset(obj.entries.placed)}


def announce(situation: Situation, result: ScheduleResult) -> None:
    """Wake the supporting objects that are missing from a cluster on which this workload is the first.

    A supporting object wakes itself if its maxClusters parts it from its workloads, as a triggered pass joins none.
    """
    cycle, obj, gained = situation.cycle, situation.obj, result.counts.keys() - situation.written.keys()
    may_join = result.counts and not (result.hold or cycle.constraints.untriggered)
    if Rule.SUPPORTING_LAST not in situation.rules or (result.counts == situation.written and not may_join):
        return
    is_limited = situation.workload.settings.max_clusters and serves_workloads(obj)
    if is_limited and beside_its_policy(obj, cycle.assume_cache) - result.counts.keys():
        cycle.wake_at(cycle.now + 1)
    if not (gained and _is_workload(obj)):
        return
    for scope in _occupied(obj):
        if supporters := cycle.assume_cache.of(_Supporters).serving.get(scope):
            new = gained - cycle.assume_cache.of(_Workloads).on[scope].keys()
            missing = (key for key, placed in supporters.items() if new.difference(placed)) if new else ()
            cycle.wakes = tuple(dict.fromkeys((*cycle.wakes, *missing)))
