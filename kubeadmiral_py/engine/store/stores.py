"""The parsed resources by kind, and the look-ups across them."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from kubeadmiral_py.api import keys, workload_kinds
from kubeadmiral_py.api.cluster import Cluster
from kubeadmiral_py.api.devices import ClaimTemplate
from kubeadmiral_py.api.kinds import Kind, TypeId
from kubeadmiral_py.api.resources.profile import ProfileSpec
from kubeadmiral_py.api.resources.webhook import SchedulerPluginWebhookConfiguration
from kubeadmiral_py.api.workload_kinds import ObjectClass
from kubeadmiral_py.engine.formats import fleet_revision
from kubeadmiral_py.engine.formats.checkpoint import Checkpoint
from kubeadmiral_py.engine.formats.fleet_revision import FleetRevision
from kubeadmiral_py.engine.formats.held import ALL_RULES, Rule
from kubeadmiral_py.engine.framework.hooks import Need
from kubeadmiral_py.engine.framework.profile import Profile
from kubeadmiral_py.engine.guard import guard
from kubeadmiral_py.engine.model.classes import Classification, classify
from kubeadmiral_py.engine.model.entries import Counts
from kubeadmiral_py.engine.model.federated import FederatedObject, namespace_of
from kubeadmiral_py.engine.model.finished import finished_on
from kubeadmiral_py.engine.model.fleet import Fleet
from kubeadmiral_py.engine.model.node_report import NodeReport
from kubeadmiral_py.engine.model.policy import Policy
from kubeadmiral_py.engine.model.priority import Priority
from kubeadmiral_py.engine.model.settings import NO_POLICY, with_overrides
from kubeadmiral_py.engine.model.status import CollectedStatus
from kubeadmiral_py.engine.model.type_config import TypeConfig
from kubeadmiral_py.engine.model.unreadable import Unreadable
from kubeadmiral_py.engine.profiles import registry
from kubeadmiral_py.engine.profiles.builder import ProfileBuilder
from kubeadmiral_py.engine.profiles.cache import ProfileCache
from kubeadmiral_py.engine.sharing.entitlements import Entitlements
from kubeadmiral_py.engine.sharing.line import lacking
from kubeadmiral_py.engine.sharing.order import ServingOrder
from kubeadmiral_py.engine.state.assume_cache import AssumeCache, Rank, RoomUnit
from kubeadmiral_py.engine.state.capacity import Capacity
from kubeadmiral_py.engine.state.checkpoints import Checkpoints
from kubeadmiral_py.engine.state.indexes import ObjectIndexes
from kubeadmiral_py.engine.state.restores import Restores
from kubeadmiral_py.engine.state.undo import UndoLog
from kubeadmiral_py.errors import SchedulingError

_WORKLOADS_TURN = 1


class CachedFleet(NamedTuple):
    """The fleet as last built. The undo log restores it, and copies of the world share it."""

    fleet: Fleet | None = None
    same_index: Fleet | None = None  # an earlier fleet that differs from the present one only in resources


@dataclass(frozen=True)
class Options:
    """The flags that change the engine's answers."""

    katalyst: bool = False
    upstream_triggers: bool = False
    installed_plugins: frozenset[str] = frozenset()
    guard: frozenset[Rule] = ALL_RULES  # the guard's rules that are on; `--no-guard` leaves none
    sharded: bool = False  # the world holds only some namespaces' objects


class Stores:
    """A store for each watched kind, what is derived from those, and look-ups across them. `World` fills it."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.objects: dict[str, FederatedObject | Unreadable] = {}
        self.policies: dict[str, Policy | Unreadable] = {}
        self.clusters: dict[str, Cluster] = {}
        self.type_configs: dict[str, TypeConfig | Unreadable] = {}
        self.profiles: dict[str, ProfileSpec | Unreadable] = {}
        self.webhooks: dict[str, SchedulerPluginWebhookConfiguration | Unreadable] = {}
        self.statuses: dict[str, CollectedStatus | Unreadable] = {}
        self.node_reports: dict[str, NodeReport | Unreadable] = {}
        self.of_features: dict[Kind, dict[str, Any]] = {watch.kind: {} for watch in registry.WATCHES}
        self.priority_classes: dict[str, Priority | Unreadable] = {}
        self.claim_templates: dict[str, ClaimTemplate | Unreadable] = {}
        self.bookkeeping: dict[str, Any] = {}

        self.indexes = ObjectIndexes()
        self.assume_cache: AssumeCache = AssumeCache(
            self.objects,
            self.clusters,
            self.statuses,
            self.priority_classes,
            self.counts,
            self.room_unit,
            is_partial=options.sharded,
        )
        self.capacity: Capacity = self.assume_cache.capacity
        self.checkpoints = Checkpoints()
        self.restores = Restores()
        self.cached_fleet = CachedFleet()
        builder = ProfileBuilder(options.katalyst, options.installed_plugins, self.webhooks)
        self.profile_cache = ProfileCache(self.profiles, builder)
        self.undo_log = UndoLog()

    @property
    def fleet(self) -> Fleet:
        fleet = self.cached_fleet.fleet
        if fleet is None:
            fleet = Fleet(self.clusters.values(), self.cached_fleet.same_index)
            self.cached_fleet = CachedFleet(fleet, fleet)
        return fleet

    def object(self, key: str) -> FederatedObject | None:
        """The federated object, or None if it does not exist or cannot be read."""
        found = self.objects.get(key)
        return found if isinstance(found, FederatedObject) else None

    def readable_objects(self) -> list[FederatedObject]:
        return [obj for obj in self.objects.values() if isinstance(obj, FederatedObject)]

    def status_of(self, obj: FederatedObject) -> CollectedStatus | None:
        """The object's CollectedStatus, or None. One that belongs to an earlier object of this name is ignored."""
        found = self.statuses.get(obj.key)
        if isinstance(found, CollectedStatus) and (not obj.uid or found.owner_uid in ("", obj.uid)):
            return found
        return None

    def classify(self, obj: FederatedObject) -> Classification:
        return classify(obj, self.type_config(obj.template.type_id))

    def type_config(self, type_id: TypeId) -> TypeConfig | None:
        return self.indexes.type_configs.get(type_id)

    def policy(self, key: str) -> Policy | None:
        policy = self.policies.get(key)
        if isinstance(policy, Unreadable):
            raise SchedulingError(f"policy {key} cannot be read: {policy.problem}")
        return policy

    def profile(self, name: str) -> Profile | None:
        """The profile of this name, or the default profile if the name is empty."""
        return self.profile_cache.get(name)

    def profile_of(self, obj: FederatedObject) -> Profile | None:
        """The object's profile, or None if its policy or its profile is missing or unreadable."""
        policy = self.policies.get(obj.policy_key or "")
        name = policy.spec.scheduling_profile if isinstance(policy, Policy) else None
        return None if name is None or isinstance(self.profiles.get(name), Unreadable) else self.profile(name)

    def profile_for(self, obj: FederatedObject, profile: Profile) -> Profile:
        """The profile with the on-demand plugins that the object needs now."""
        return registry.extended(profile, Need(obj, self.fleet.index, self.assume_cache, profile.strategy is not None))

    def reads_peers(self, obj: FederatedObject) -> bool:
        """Whether the object's placement depends on the other workloads of its namespace."""
        profile = self.profile_of(obj)
        return profile is not None and self.profile_for(obj, profile).reads_peers

    def acts_without_trigger(self, key: str) -> bool:
        """Whether the object may need a write though nobody edited it, as for a failover or a move's next step."""
        obj = self.object(key)
        if obj and guard.has_work(obj, self.status_of(obj)):
            return True
        return bool(obj and (profile := self.profile_of(obj)) and self.profile_for(obj, profile).acts_without_trigger)

    def profiles_using(self, webhook: str) -> set[str]:
        return {name for name, spec in self.profiles.items() if isinstance(spec, ProfileSpec) and spec.names(webhook)}

    def objects_using(self, profiles: Collection[str]) -> list[str]:
        if not set(profiles).isdisjoint(self.profile_cache.default_names()):
            profiles = {*profiles, ""}
        readable = ((key, policy) for key, policy in self.policies.items() if isinstance(policy, Policy))
        using = (key for key, policy in readable if policy.spec.scheduling_profile in profiles)
        return sorted(key for policy_key in using for key in self.indexes.by_policy[policy_key])

    def room_unit(self, obj: FederatedObject) -> RoomUnit | None:
        """None unless the workload can be scheduled, and its strategy makes it wait when there is no room."""
        profile, config = self.profile_of(obj), self.type_config(obj.template.type_id)
        if not (profile and profile.strategy and config) or profile.problem or obj.template.demand.problem:
            return None
        policy = self.policy(obj.policy_key or "")
        settings = with_overrides(policy.settings, obj.annotations) if policy else NO_POLICY
        if settings.invalid or obj.unknown_format or obj.annotations.get(keys.NO_SCHEDULING):
            return None
        if profile.strategy.is_all_or_nothing:
            return RoomUnit.WHOLE
        is_divided = settings.divide and config.replicas_path and profile.strategy.interchangeable
        return RoomUnit.REPLICA if is_divided and not settings.sticky else None

    def competes(self, obj: FederatedObject) -> bool:
        """Whether the workload lacks replicas, and what it gets depends on who is served before it."""
        if not (lacking(obj) and obj.template.demand.pods) or obj.deleting:
            return False
        profile = self.profile_of(obj)
        return bool(profile and (profile.strategy or self.assume_cache.of(Entitlements).of(namespace_of(obj)).caps))

    def in_serving_order(self, object_keys: Iterable[str]) -> list[str]:
        """The order in which objects get room, by the present shares. Those with no creation time keep their order."""
        return list(self.serving(object_keys))

    def serving(self, object_keys: Iterable[str], *, admits_all: bool = False) -> Iterator[str]:
        """Like `in_serving_order`, but lazy, so that each placement changes the shares before the next is picked."""

        def rank(key: str) -> tuple[int, Rank]:
            obj = self.object(key)
            return (self._turn(obj), self.assume_cache.rank(obj)) if obj else (0, Rank(0, "", ""))

        ranked = sorted(((rank(key), key) for key in object_keys), key=itemgetter(0))
        for turn, of_turn in groupby(ranked, lambda each: each[0][0]):
            ordered = [key for _, key in of_turn]
            objects = list(filter(None, map(self.object, ordered))) if turn == _WORKLOADS_TURN else []
            if any(map(self.competes, objects)):
                order = ServingOrder(self.assume_cache, admits_all=admits_all)
                for obj in objects:
                    order.add(obj)
                yield from order
            else:
                yield from ordered

    def _turn(self, obj: FederatedObject) -> int:
        """Finished jobs go first, as they free room. Then come workloads, and then the objects that their pods use."""
        kind = workload_kinds.of(obj.template.type_id)
        if not obj.entries.placed or (kind.may_have_pods and kind.object_class is not ObjectClass.SUPPORTING):
            return 0 if obj.template.is_suspended or finished_on(obj, self.status_of(obj)) else _WORKLOADS_TURN
        return 2 if kind.may_have_pods else 4 if kind.contains_others else 3

    def counts(self, obj: FederatedObject) -> Counts:
        config = self.type_config(obj.template.type_id)
        return obj.entries.counts(config.replicas_pointer if config else "")

    def replicas_by_cluster(self, obj: FederatedObject) -> dict[str, int]:
        return obj.running(self.counts(obj))

    def revision(self, revision_id: str) -> FleetRevision | None:
        found = self.bookkeeping.get(fleet_revision.key_for(revision_id))
        return found if isinstance(found, FleetRevision) else None

    def recorded_fleet(self, obj: FederatedObject) -> FleetRevision | None:
        """The fleet that the object's placement was decided on. None if it has no record, or the revision is lost."""
        if obj.stored is None:
            return None
        return obj.stored.inline or self.revision(self.checkpoints.fleet_of(obj))

    def newer_bookkeeping(self, obj: FederatedObject) -> list[str]:
        """The keys of the ConfigMaps that the object's record depends on, and that a later release wrote."""
        if obj.stored is None or obj.stored.inline:
            return []
        own, revisions = fleet_revision.key_for(self.checkpoints.fleet_of(obj)), fleet_revision.key_for("")
        return [key for key in sorted(self.checkpoints.unknown_formats) if key == own or not key.startswith(revisions)]

    def begin(self) -> None:
        """Call once everything has been read, before the first decision."""
        present = self.fleet.index.revision.id
        self.restores.inherited = present if self.revision(present) else None

    def revisions_in_use(self) -> set[str]:
        return self.checkpoints.revisions().union(self.indexes.by_revision.values())

    def bookkeeping_in_use(self) -> list[FleetRevision | Checkpoint]:
        return [*filter(None, map(self.revision, sorted(self.revisions_in_use()))), *self.checkpoints.saved]
