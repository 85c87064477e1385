"""Which namespaces have pods on each cluster, so that the guard can keep supporting objects under them."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from kubeadmiral_py.api import keys, workload_kinds
from kubeadmiral_py.api.workload_kinds import ObjectClass
from kubeadmiral_py.engine.formats import held, moves
from kubeadmiral_py.engine.guard import followed_claims
from kubeadmiral_py.engine.model.federated import FederatedObject, namespace_of
from kubeadmiral_py.engine.model.status import Delivery
from kubeadmiral_py.engine.state.assume_cache import AssumeCache, Tracker

ANY_NAMESPACE = "*"


def occupancy(namespace: str) -> Hashable:
    """The signal for a change in the clusters on which the namespace has pods."""
    return Occupants, namespace


class _Presence(NamedTuple):
    """The key under which a workload is counted on one cluster."""

    cluster: str
    namespace: str
    is_daemon: bool
    is_placed: bool  # false if the copy is being deleted. One that was left behind may stay for good, so it counts.


class Occupants(Tracker):
    """Counts the objects that run pods. It fires `occupancy` when a cluster gains its first or loses its last."""

    def __init__(self, cache: AssumeCache) -> None:
        super().__init__(cache)
        self._present: Counter[_Presence] = Counter()
        self._policies: Counter[tuple[str, str | None]] = Counter()  # by namespace and policy key
        self._overrides: Counter[tuple[str, str]] = Counter()  # by namespace and annotation
        self._leaving: defaultdict[str, dict[str, tuple[FederatedObject, set[str]]]] = defaultdict(dict)

    def has_pods(self, cluster: str, namespace: str, *, daemons: bool, lingering: bool) -> bool:
        """Whether the namespace has a workload there. DaemonSets and undeleted copies count only if asked for."""
        return any(
            self._present[_Presence(cluster, namespace, is_daemon, is_placed)]
            for is_daemon in {False, daemons}
            for is_placed in {True, not lingering}
        )

    def use_policy(self, namespace: str, policy_key: str | None) -> bool:
        """Whether any workload of the namespace names this policy, or may have until it lost its label."""
        return self._policies[namespace, policy_key] + self._policies[namespace, None] > 0

    def are_placed_like(self, namespace: str, obj: FederatedObject) -> bool:
        """Whether workloads of the namespace have this object's policy, and each annotation that overrides it.

        Their values may differ, since one of them may be mistyped.
        """
        is_shared = all(self._overrides[namespace, name] for name in _overrides(obj))
        return is_shared and self.use_policy(namespace, obj.policy_key)

    def leaving(self, namespace: str) -> Iterable[tuple[FederatedObject, set[str]]]:
        """The namespace's workloads that are on their way off some clusters, or are held there, with those clusters."""
        return self._leaving[namespace].values()

    def placed_on(self, cluster: str) -> Iterator[FederatedObject]:
        """The objects that have a copy there, including one that was left behind, and a claim that followed another."""
        return (
            obj
            for obj in self.cache.objects()
            if cluster in obj.entries.placed
            or cluster in moves.left_behind(obj.annotations)
            or followed_claims.is_kept_on(obj, cluster)
        )

    def update(self, old: FederatedObject | None, new: FederatedObject | None) -> None:
        if old:
            for namespace in (namespace_of(old), ANY_NAMESPACE):
                self._leaving[namespace].pop(old.key, None)
        for obj, change in ((new, 1), (old, -1)):  # adding first, a count that stays the same never passes through 0
            if obj is None or not (kind := workload_kinds.of(obj.template.type_id)).may_have_pods or not obj.takes_room:
                continue
            is_daemon = kind.object_class is ObjectClass.SUPPORTING
            placed = {*obj.entries.placed, *moves.left_behind(obj.annotations)}
            for namespace in {namespace_of(obj), ANY_NAMESPACE}:
                if not is_daemon and (obj.policy_key or obj.entries.placed):
                    self._policies[namespace, obj.policy_key] += change
                    self._overrides.update({(namespace, name): change for name in _overrides(obj)})
                    if change > 0 and (departures := _departures(obj)):
                        self._leaving[namespace][obj.key] = obj, departures
                for cluster in placed.union(Delivery.decode(obj.delivery).by_cluster()):
                    self._add(_Presence(cluster, namespace, is_daemon, cluster in placed), change)

    def _add(self, presence: _Presence, change: int) -> None:
        before = self._present.pop(presence, 0)
        if before + change:
            self._present[presence] = before + change
        if not (before and before + change):
            self.cache.fire(occupancy(presence.namespace))


def _departures(obj: FederatedObject) -> set[str]:
    hold, move = held.read(obj.annotations), moves.move(obj.annotations)
    left = set(obj.entries.placed).difference(move.target) if move else set()
    return left.union(hold.clusters if hold else ())


def _overrides(obj: FederatedObject) -> list[str]:
    return [name for name in keys.OVERRIDES if name in obj.annotations]
