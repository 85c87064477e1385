"""Which objects a change can make due. Reconciling is cheap but not free, so a change that cannot matter wakes none."""

from collections.abc import Collection, Iterable
from typing import Any

from msgspec.structs import replace

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.cluster import Cluster
from kubeadmiral_py.api.kinds import Kind
from kubeadmiral_py.controller.config import QueueClass
from kubeadmiral_py.controller.observability.metrics import Metrics
from kubeadmiral_py.engine import FederatedObject, TypeConfig, World
from kubeadmiral_py.kube.clock import Clock
from kubeadmiral_py.kube.queue import WorkQueue

# Clusters often change together, and one sweep serves them all.
_SWEEP_DELAY = 0.1
_INPUT_ANNOTATIONS = (*keys.USER_ANNOTATIONS, keys.AUTO_MIGRATION_INFO)


class EventHandlers:
    def __init__(self, world: World, queue: WorkQueue, metrics: Metrics, clock: Clock) -> None:
        self._world, self._queue, self._clock = world, queue, clock
        events = ("FedObjChanged", "PolicyChanged", "ClusterChanged", "FTCChanged")
        self._incoming = {event: metrics.incoming.labels(event) for event in events}
        self.sweep_is_due = False

    def wake_all(self, object_keys: Iterable[str]) -> None:
        """At the start of our turn: those that were never scheduled come first."""
        ordered = sorted(object_keys, key=lambda key: bool((obj := self._world.object(key)) and obj.stored))
        self._wake("FedObjChanged", ordered, QueueClass.BACKLOG)

    def changed(self, kind: Kind, key: str, old: Any, new: Any) -> None:
        if kind in kinds.OBJECTS:
            self._object_changed(key, old, new)
        elif kind is kinds.CLUSTER:
            self._cluster_changed(key, old, new)
        elif _content(old) == _content(new):
            return
        elif kind in kinds.POLICIES:
            self._wake("PolicyChanged", sorted(self._world.indexes.by_policy[key]), QueueClass.AFFECTED)
        elif kind is kinds.TYPE_CONFIG:
            for type_id in {config.type_id for config in (old, new) if isinstance(config, TypeConfig)}:
                self._wake("FTCChanged", self._world.indexes.by_type[type_id], QueueClass.BACKLOG)
        elif kind is kinds.PROFILE:
            self._wake("PolicyChanged", self._world.objects_using({key}), QueueClass.AFFECTED)
        elif kind is kinds.WEBHOOK:
            self._wake("PolicyChanged", self._world.objects_using(self._world.profiles_using(key)), QueueClass.AFFECTED)

    def _object_changed(self, key: str, old: Any, new: Any) -> None:
        if new is None:
            self._queue.discard(key)
        elif not (isinstance(old, FederatedObject) and isinstance(new, FederatedObject)) or _was_edited(old, new):
            self._queue.forget(key)
            self._wake("FedObjChanged", (key,), QueueClass.EDIT)
        elif (
            replace(old, resource_version=new.resource_version, generation=new.generation, remainder=new.remainder)
            != new
        ):
            turn = new.annotations.get(keys.PENDING_CONTROLLERS, "")
            self._wake("FedObjChanged", (key,), QueueClass.AFFECTED if keys.SCHEDULER in turn else QueueClass.BACKLOG)

    def _cluster_changed(self, name: str, old: Cluster | None, new: Cluster | None) -> None:
        if _recorded(old) == _recorded(new):
            if old and new and old.traits != new.traits:  # its readiness, or when a taint was added
                residents = sorted(self._world.indexes.by_cluster[name])
                self._wake("ClusterChanged", list(filter(self._fails_over, residents)), QueueClass.AFFECTED)
            return
        self._wake("ClusterChanged", sorted(self._world.indexes.by_cluster[name]), QueueClass.AFFECTED)
        if not self.sweep_is_due:
            self.sweep_is_due = True
            self._clock.call_later(_SWEEP_DELAY, self._sweep)

    def _fails_over(self, key: str) -> bool:
        return bool((obj := self._world.object(key)) and (profile := self._world.profile_of(obj)) and profile.failover)

    def _sweep(self) -> None:
        self.sweep_is_due = False
        self._wake("ClusterChanged", self._world.objects, QueueClass.BACKLOG)

    def _wake(self, event: str, object_keys: Collection[str], queue_class: QueueClass) -> None:
        self._incoming[event].inc(len(object_keys))
        for key in object_keys:
            self._queue.add(key, queue_class)


def _content(resource: Any) -> Any:
    return getattr(resource, "spec", resource)


def _recorded(cluster: Cluster | None) -> object:
    return (cluster.traits.hashes, cluster.problem) if cluster and cluster.traits.joined else None


def _was_edited(old: FederatedObject, new: FederatedObject) -> bool:
    return (old.uid, old.policy_key, old.template) != (new.uid, new.policy_key, new.template) or any(
        old.annotations.get(name) != new.annotations.get(name) for name in _INPUT_ANNOTATIONS
    )
