"""Which objects to reconcile after a resource changes. A change that cannot affect a decision wakes none."""

from collections.abc import Collection
from enum import IntEnum
from typing import Any, NamedTuple

from msgspec.structs import replace

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.cluster import Cluster
from kubeadmiral_py.engine.formats import stored_annotations
from kubeadmiral_py.engine.formats.stored_annotations import Lifetime
from kubeadmiral_py.engine.framework.hooks import TracksHealth
from kubeadmiral_py.engine.guard import arrivals, followed_claims
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.finished import finished_record
from kubeadmiral_py.engine.model.status import USUAL_COUNTS
from kubeadmiral_py.engine.model.type_config import TypeConfig
from kubeadmiral_py.engine.profiles.cache import DefaultProfileSpec
from kubeadmiral_py.engine.store.stores import Stores


class QueueClass(IntEnum):
    """How soon an object is reconciled. The objects that go first also get the free room first."""

    EDIT = 0  # somebody changed the object, and is waiting
    AFFECTED = 1  # its policy changed, or a cluster that it runs on
    BACKLOG = 2


class Affected(NamedTuple):
    """The objects to reconcile after one change."""

    keys: Collection[str] = ()
    queue_class: QueueClass = QueueClass.AFFECTED
    and_all_others: bool = False  # every other object is due too, as backlog


NOBODY = Affected()


def by_object(world: Stores, key: str, old: Any, new: Any) -> Affected:
    if new is None:
        return NOBODY
    new = world.objects.get(key, new)  # the stored version, which has its pod sets filled in
    if not (isinstance(old, FederatedObject) and isinstance(new, FederatedObject)) or _was_edited(old, new):
        # A claim must note at once that a workload is new or has let go of it. The follower controller may miss that.
        versions = (each for each in (old, new) if isinstance(each, FederatedObject))
        claims = {claim.key for each in versions for claim in followed_claims.mounted_by(each, world.assume_cache)}
        missed = arrivals.missed_by(new, world.assume_cache) if isinstance(new, FederatedObject) else set()
        return Affected((key, *sorted(claims | missed)), QueueClass.EDIT)
    if not _waits_for_members(new):
        old = replace(old, delivery=new.delivery)
    if replace(old, resource_version=new.resource_version, generation=new.generation, remainder=new.remainder) == new:
        return NOBODY
    is_busy = _waits_for_members(new) or stored_annotations.having(new.annotations, Lifetime.REQUEST)
    return Affected((key,), QueueClass.AFFECTED if new.is_waited_for or is_busy else QueueClass.BACKLOG)


def by_cluster(world: Stores, name: str, old: Cluster | None, new: Cluster | None) -> Affected:
    if _recorded(old) != _recorded(new):
        return Affected(sorted(world.indexes.by_cluster[name]), and_all_others=True)
    if old and new and old.traits != new.traits:  # the readiness or a taint's time has changed
        return Affected([key for key in sorted(world.indexes.by_cluster[name]) if world.acts_without_trigger(key)])
    return NOBODY  # a heartbeat


def by_policy(world: Stores, key: str, old: Any, new: Any) -> Affected:
    return NOBODY if _spec(old) == _spec(new) else Affected(sorted(world.indexes.by_policy[key]))


def by_profile(world: Stores, name: str, old: Any, new: Any) -> Affected:
    was_default = isinstance(old, DefaultProfileSpec)
    return NOBODY if old == new else Affected(world.objects_using({name, ""} if was_default else {name}))


def by_webhook(world: Stores, name: str, old: Any, new: Any) -> Affected:
    return NOBODY if _spec(old) == _spec(new) else Affected(world.objects_using(world.profiles_using(name)))


def by_type_config(world: Stores, _: str, old: Any, new: Any) -> Affected:
    if old == new:
        return NOBODY
    types = {config.type_id for config in (old, new) if isinstance(config, TypeConfig)}
    return Affected([key for type_id in types for key in world.indexes.by_type[type_id]], QueueClass.BACKLOG)


def by_status(world: Stores, key: str, old: Any, new: Any) -> Affected:
    """Statuses change all the time, so this wakes an object only for a move, a job's end or a change of health."""
    obj = world.object(key)
    if obj is None or old == new:
        return NOBODY
    has_just_finished = finished_record(obj, world.status_of(obj)) not in (None, obj.annotations.get(keys.FINISHED))
    if has_just_finished or _waits_for_members(obj):
        return Affected((key,))
    return Affected((key,), QueueClass.BACKLOG) if _health_matters(world, obj, old, new) else NOBODY


def _health_matters(world: Stores, obj: FederatedObject, old: Any, new: Any) -> bool:
    """Whether a plugin times its unavailable replicas, and the clusters that have some may have changed."""
    profile, config = world.profile_of(obj), world.type_config(obj.template.type_id)
    if not (config and profile and any(hooks.tracks_health for hooks in profile.having(TracksHealth))):
        return False
    before, after = ({each.cluster for each in getattr(status, "shortages", ())} for status in (old, new))
    return before != after or config.available_path not in ("", *USUAL_COUNTS)


def by_priority_class(world: Stores, _: str, old: Any, new: Any) -> Affected:
    return NOBODY if old == new else Affected(world.in_serving_order(world.indexes.pending))


def _waits_for_members(obj: FederatedObject) -> bool:
    return keys.MOVE in obj.annotations or keys.LEFT_BEHIND in obj.annotations


def _spec(resource: Any) -> Any:
    return getattr(resource, "spec", resource)


def _recorded(cluster: Cluster | None) -> object:
    """The parts of a cluster whose change affects every object."""
    if cluster is None:
        return None
    traits = cluster.traits
    return traits.hashes, cluster.problem, traits.gap, traits.left, traits.cordoned, traits.draining


def _was_edited(old: FederatedObject, new: FederatedObject) -> bool:
    return (old.uid, old.policy_key, old.template) != (new.uid, new.policy_key, new.template) or any(
        old.annotations.get(name) != new.annotations.get(name) for name in stored_annotations.INPUTS
    )
