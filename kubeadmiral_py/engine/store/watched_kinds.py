"""The table of the kinds that the scheduler reads. The controller, the commands and `what-if` all go by it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import msgspec

from kubeadmiral_py.api import keys, kinds, podspec
from kubeadmiral_py.api.cluster import Cluster
from kubeadmiral_py.api.devices import ClaimTemplate
from kubeadmiral_py.api.kinds import Kind, Manifest
from kubeadmiral_py.api.resources.policy import PropagationPolicy
from kubeadmiral_py.api.resources.profile import ProfileSpec, SchedulingProfile
from kubeadmiral_py.api.resources.typeconfig import FederatedTypeConfig
from kubeadmiral_py.api.resources.webhook import SchedulerPluginWebhookConfiguration
from kubeadmiral_py.api.schema import validate
from kubeadmiral_py.engine.formats import checkpoint, fleet_revision
from kubeadmiral_py.engine.formats.checkpoint import Checkpoint
from kubeadmiral_py.engine.formats.fleet_revision import FleetRevision
from kubeadmiral_py.engine.framework.registration import Watch
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.node_report import NodeReport
from kubeadmiral_py.engine.model.policy import Policy
from kubeadmiral_py.engine.model.priority import Priority
from kubeadmiral_py.engine.model.status import CollectedStatus
from kubeadmiral_py.engine.model.type_config import TypeConfig
from kubeadmiral_py.engine.model.unreadable import Unreadable
from kubeadmiral_py.engine.profiles import registry
from kubeadmiral_py.engine.profiles.cache import DefaultProfileSpec
from kubeadmiral_py.engine.state.assume_cache import figures_of
from kubeadmiral_py.engine.store import affected
from kubeadmiral_py.engine.store.affected import Affected
from kubeadmiral_py.engine.store.stores import CachedFleet, Stores
from kubeadmiral_py.errors import InputError


@dataclass(frozen=True)
class WatchedKind:
    """How the scheduler handles one kind. `reindex` and `affects` are given the key, the old value and the new."""

    # The flag is true for a file, where an unknown field is an error. A live one may come from a newer KubeAdmiral.
    parse: Callable[[Manifest, bool], Any]
    store: Callable[[Stores], dict[str, Any]]
    reindex: Callable[[Stores, str, Any, Any], None] = lambda *_: None
    affects: Callable[[Stores, str, Any, Any], Affected] = lambda *_: affected.NOBODY
    # Merges a new version from a watch with the previous one. It is also given the time.
    follow: Callable[[Any, Any, float], Any] = lambda old, new, now: new
    # Fills in the parts of a parsed value that depend on other resources.
    complete: Callable[[Stores, Any], Any] = lambda world, value: value
    # The objects that must be stored again after a change, given the old value and the new.
    outdated: Callable[[Stores, Any, Any], Iterable[FederatedObject]] = lambda *_: ()
    event: str = "PolicyChanged"  # the `event` label of KubeAdmiral's metric for the objects that a change wakes
    optional: bool = False  # the scheduler works without its CRD, or without permission to read it


def bookkeeping_role(manifest: Manifest) -> Any:
    """Which of the scheduler's own formats a ConfigMap holds, if any."""
    return podspec.dig(manifest, ("metadata", "labels", keys.BOOKKEEPING_LABEL))


def _parse_policy(manifest: Manifest, from_file: bool) -> Policy:
    return Policy.of(validate(PropagationPolicy, manifest, exact=from_file))


def _parse_type_config(manifest: Manifest, from_file: bool) -> TypeConfig:
    return TypeConfig.of(validate(FederatedTypeConfig, manifest, exact=from_file))


def _parse_profile(manifest: Manifest, from_file: bool) -> ProfileSpec:
    profile = validate(SchedulingProfile, manifest, exact=from_file)
    if profile.metadata.annotations.get(keys.DEFAULT_PROFILE) == "true":
        return DefaultProfileSpec.model_construct(**dict(profile.spec))
    return profile.spec


def _parse_webhook(manifest: Manifest, from_file: bool) -> SchedulerPluginWebhookConfiguration:
    return validate(SchedulerPluginWebhookConfiguration, manifest, exact=from_file)


def _parse_node_report(manifest: Manifest, _: bool) -> NodeReport | Unreadable:
    """An invalid report is not an error, even in a file: its cluster's totals are used instead, with a warning."""
    try:
        return NodeReport.of(manifest)
    except InputError as error:
        return Unreadable(str(error))


def _parse_bookkeeping(manifest: Manifest, _: bool) -> FleetRevision | Checkpoint | Unreadable:
    try:
        if bookkeeping_role(manifest) == fleet_revision.LABEL_VALUE:
            return FleetRevision.from_manifest(manifest)
        if bookkeeping_role(manifest) == checkpoint.LABEL_VALUE:
            return Checkpoint.from_manifest(manifest)
    except fleet_revision.NewerFormatError as error:
        return Unreadable(str(error), is_newer=True)
    return Unreadable("it is not a kind of bookkeeping that this release knows")


def _follow_status(old: Any, new: Any, now: float) -> Any:
    """Time each shortage of pods. Keep a job's ending if its entry vanishes, so that it can still be recorded."""
    if not (isinstance(old, CollectedStatus) and isinstance(new, CollectedStatus) and old.owner_uid == new.owner_uid):
        return new
    reported = new.members() if old.endings else {}
    vanished = tuple(each for each in old.endings if each[0] not in reported or reported[each[0]].error)
    earlier = {each.cluster: each for each in old.shortages}
    shortages = tuple(each.following(earlier.get(each.cluster), now) for each in new.shortages)
    return msgspec.structs.replace(new, endings=(*new.endings, *vanished), shortages=shortages)


def _reindex_object(world: Stores, key: str, old: Any, new: Any) -> None:
    old = old if isinstance(old, FederatedObject) else None
    new = new if isinstance(new, FederatedObject) else None
    world.indexes.update(key, old, new)
    world.assume_cache.stored(key, old, new)
    world.checkpoints.object_changed(key, old, new)
    world.restores.object_changed(key, old, new)


def _reindex_cluster(world: Stores, name: str, old: Cluster | None, new: Cluster | None) -> None:
    is_heartbeat = old and new and (old.traits, old.problem) == (new.traits, new.problem)
    world.cached_fleet = CachedFleet(None, world.cached_fleet.same_index if is_heartbeat else None)
    world.capacity.cluster_changed(name, old)
    world.assume_cache.fire(figures_of(name))
    if not (old and new and old.traits.hashes == new.traits.hashes):
        world.restores.inherited = None
    if new is None:
        world.restores.cluster_deleted(name)


def _reindex_node_report(world: Stores, name: str, _: Any, new: Any) -> None:
    world.capacity.report_changed(name, new)
    world.assume_cache.fire(figures_of(name))


def _with_pod_sets(world: Stores, obj: Any) -> Any:
    """Read the object's pods with its type config and its claim templates, which the parser does not have."""
    if not isinstance(obj, FederatedObject):
        return obj
    config = world.type_config(obj.template.type_id)
    described = config.pod_sets if config else None
    if described is None and not obj.template.demand.claim_templates:
        return obj
    return msgspec.structs.replace(obj, template=obj.template.with_pod_sets(described, world.claim_templates))


def _claiming(world: Stores, old: Any, new: Any) -> list[FederatedObject]:
    """The objects that name a claim template which has changed."""
    changed = {each.key for each in (old, new) if isinstance(each, ClaimTemplate) and old != new}
    return list(filter(None, (world.object(key) for each in changed for key in world.indexes.by_claim_template[each])))


def _reindex_type_config(world: Stores, _: str, old: Any, new: Any) -> None:
    world.indexes.update_types(world.type_configs)
    if old != new:
        world.assume_cache.rebuild_trackers()  # a type's config says how its objects' counts are read


def _with_old_pod_sets(world: Stores, old: Any, new: Any) -> list[FederatedObject]:
    """The objects whose pods a changed type config described or now describes, with their pods read afresh."""
    types = {each.type_id for each in (old, new) if isinstance(each, TypeConfig) and each.pod_sets is not None}
    objects = filter(None, (world.object(key) for type_id in types for key in world.indexes.by_type[type_id]))
    return [msgspec.structs.replace(obj, template=obj.template.with_pod_sets(None, {})) for obj in objects]


def _of_feature(watch: Watch) -> WatchedKind:
    def affects(world: Stores, key: str, old: Any, new: Any) -> Affected:
        concerned = (obj.key for obj in world.readable_objects() if watch.concerns(key, obj)) if old != new else ()
        return Affected(world.in_serving_order(concerned))

    return WatchedKind(
        parse=watch.parse,
        store=lambda world: world.of_features[watch.kind],
        reindex=lambda world, key, _, new: watch.changed(world.assume_cache, key, new),
        affects=affects,
        optional=True,
    )


def _reindex_profile(world: Stores, name: str, old: Any, new: Any) -> None:
    if old != new:
        world.profile_cache.forget({name})


def _reindex_webhook(world: Stores, name: str, old: Any, new: Any) -> None:
    if old != new:
        world.profile_cache.forget(world.profiles_using(name))


def _reindex_bookkeeping(world: Stores, key: str, _: Any, new: Any) -> None:
    world.checkpoints.unknown_formats.discard(key)
    if isinstance(new, Unreadable) and new.is_newer:
        world.checkpoints.unknown_formats.add(key)
    if isinstance(new, Checkpoint):
        world.checkpoints.add(new)


# A namespaced kind shares a store with its cluster-wide counterpart. Only namespaced keys contain a slash.
_OBJECTS = WatchedKind(
    parse=lambda manifest, _: FederatedObject.of(manifest),
    store=lambda world: world.objects,
    reindex=_reindex_object,
    complete=_with_pod_sets,
    affects=affected.by_object,
    event="FedObjChanged",
)
_POLICIES = WatchedKind(_parse_policy, lambda world: world.policies, affects=affected.by_policy)
_STATUSES = WatchedKind(
    parse=lambda manifest, _: CollectedStatus.of(manifest),
    store=lambda world: world.statuses,
    reindex=lambda world, key, *_: world.capacity.reservations.status_changed(world.assume_cache.object(key)),
    affects=affected.by_status,
    follow=_follow_status,
    event="FedObjChanged",
    optional=True,
)

# `what-if` assumes that changes to these kinds happen in this order.
WATCHED_KINDS: dict[Kind, WatchedKind] = {
    kinds.OBJECT: _OBJECTS,
    kinds.CLUSTER_OBJECT: _OBJECTS,
    kinds.POLICY: _POLICIES,
    kinds.CLUSTER_POLICY: _POLICIES,
    kinds.PROFILE: WatchedKind(_parse_profile, lambda world: world.profiles, _reindex_profile, affected.by_profile),
    kinds.WEBHOOK: WatchedKind(_parse_webhook, lambda world: world.webhooks, _reindex_webhook, affected.by_webhook),
    kinds.CLUSTER: WatchedKind(
        parse=lambda manifest, from_file: Cluster.of(manifest, from_file=from_file),
        store=lambda world: world.clusters,
        reindex=_reindex_cluster,
        affects=affected.by_cluster,
        follow=lambda old, new, _: new.following(old),
        event="ClusterChanged",
    ),
    kinds.TYPE_CONFIG: WatchedKind(
        parse=_parse_type_config,
        store=lambda world: world.type_configs,
        reindex=_reindex_type_config,
        outdated=_with_old_pod_sets,
        affects=affected.by_type_config,
        event="FTCChanged",
    ),
    kinds.STATUS: _STATUSES,
    kinds.CLUSTER_STATUS: _STATUSES,
    kinds.NODE_REPORT: WatchedKind(
        parse=_parse_node_report,
        store=lambda world: world.node_reports,
        reindex=_reindex_node_report,
        event="ClusterChanged",
        optional=True,
    ),
    **{watch.kind: _of_feature(watch) for watch in registry.WATCHES},
    kinds.PRIORITY_CLASS: WatchedKind(
        parse=lambda manifest, _: Priority.of(manifest),
        store=lambda world: world.priority_classes,
        reindex=lambda world, *_: world.assume_cache.rebuild_trackers(),
        affects=affected.by_priority_class,
        optional=True,
    ),
    kinds.CLAIM_TEMPLATE: WatchedKind(
        parse=lambda manifest, _: ClaimTemplate.of(manifest),
        store=lambda world: world.claim_templates,
        outdated=_claiming,
        affects=lambda world, _, old, new: Affected(
            world.in_serving_order(obj.key for obj in _claiming(world, old, new))
        ),
        optional=True,
    ),
    kinds.CONFIG_MAP: WatchedKind(_parse_bookkeeping, lambda world: world.bookkeeping, _reindex_bookkeeping),
}
