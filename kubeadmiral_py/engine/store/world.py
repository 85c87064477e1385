"""Everything that the scheduler knows. The controller fills it from watches, and the commands from files."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from kubeadmiral_py.api import kinds
from kubeadmiral_py.api.calls import Target
from kubeadmiral_py.api.cluster import Cluster
from kubeadmiral_py.api.kinds import Kind, Manifest, TypeId
from kubeadmiral_py.api.resources.profile import ProfileSpec
from kubeadmiral_py.api.resources.webhook import SchedulerPluginWebhookConfiguration
from kubeadmiral_py.engine.formats import fleet_revision
from kubeadmiral_py.engine.formats.fleet_revision import FleetRevision
from kubeadmiral_py.engine.model.entries import Counts
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.fleet import Fleet
from kubeadmiral_py.engine.model.policy import Policy
from kubeadmiral_py.engine.model.type_config import TypeConfig
from kubeadmiral_py.engine.plugins import profile_builder
from kubeadmiral_py.engine.plugins.profile_builder import Profile
from kubeadmiral_py.engine.state.assume_cache import AssumeCache
from kubeadmiral_py.engine.state.checkpoints import Checkpoint, Checkpoints
from kubeadmiral_py.engine.state.indexes import ObjectIndexes
from kubeadmiral_py.engine.state.undo import UndoLog
from kubeadmiral_py.engine.store.parsing import Unreadable
from kubeadmiral_py.errors import SchedulingError


@dataclass(frozen=True)
class Options:
    katalyst: bool = False
    upstream_triggers: bool = False
    installed_plugins: frozenset[str] = frozenset()


class World:
    def __init__(self, options: Options) -> None:
        self.options = options
        # A namespaced kind shares a store with its cluster-wide twin: only the former's keys have a slash.
        self.objects: dict[str, FederatedObject | Unreadable] = {}
        self.policies: dict[str, Policy | Unreadable] = {}
        self.clusters: dict[str, Cluster] = {}
        self.type_configs: dict[str, TypeConfig | Unreadable] = {}
        self.profiles: dict[str, ProfileSpec | Unreadable] = {}
        self.webhooks: dict[str, SchedulerPluginWebhookConfiguration | Unreadable] = {}
        self.bookkeeping: dict[str, Any] = {}
        self.indexes = ObjectIndexes()
        self.assume_cache = AssumeCache(self.objects, self.clusters, self.counts)
        self.checkpoints = Checkpoints()
        self.undo_log = UndoLog()
        self._builder = profile_builder.ProfileBuilder(options.katalyst, options.installed_plugins, self.webhooks)
        self._stores: dict[Kind, dict[str, Any]] = {
            **dict.fromkeys(kinds.OBJECTS, self.objects),
            **dict.fromkeys(kinds.POLICIES, self.policies),
            kinds.CLUSTER: self.clusters,
            kinds.TYPE_CONFIG: self.type_configs,
            kinds.PROFILE: self.profiles,
            kinds.WEBHOOK: self.webhooks,
            kinds.CONFIG_MAP: self.bookkeeping,
        }
        self._fleet: Fleet | None = None
        self._same_index: Fleet | None = None
        self._types: dict[TypeId, TypeConfig] | None = None
        self._profiles: dict[str, Profile] = {}

    def keys(self, kind: Kind) -> list[str]:
        return [key for key in self._stores[kind] if ("/" in key) == kind.namespaced]

    def get(self, kind: Kind, key: str) -> Any:
        return self._stores[kind].get(key)

    def put(self, kind: Kind, key: str, value: Any) -> Any:
        """Store what `parsing` made, or remove it with None. Returns what was there."""
        store = self._stores[kind]
        old = store.get(key)
        if self.undo_log.marks:
            self.undo_log.record(partial(self._restore, kind, key, old, self._derived(key)))
        if value is None:
            store.pop(key, None)
        else:
            store[key] = value
        if store is self.objects:
            self.indexes.update(key, _readable(old), _readable(value))
            self.assume_cache.stored(key, _readable(old), _readable(value))
            self.checkpoints.object_changed(key, _readable(old), _readable(value))
        elif isinstance(value, Checkpoint):
            self.checkpoints.add(value)
        elif kind is kinds.CLUSTER:
            self._cluster_changed(old, value)
            self.assume_cache.reservations.cluster_changed(key, old, value)
        elif kind is kinds.TYPE_CONFIG:
            self._types = None
            self.assume_cache.peers.clear()
        elif kind in (kinds.PROFILE, kinds.WEBHOOK) and old != value:
            for name in [key] if kind is kinds.PROFILE else self.profiles_using(key):
                self._profiles.pop(name, None)
        return old

    def _derived(self, key: str) -> tuple[str | None, Fleet | None, Fleet | None]:
        return self.checkpoints.unsaved.get(key), self._fleet, self._same_index

    def _restore(
        self, kind: Kind, key: str, value: Any, derived: tuple[str | None, Fleet | None, Fleet | None]
    ) -> None:
        self.put(kind, key, value)
        unsaved, self._fleet, self._same_index = derived
        self.checkpoints.unsaved.pop(key, None)
        if unsaved:
            self.checkpoints.unsaved[key] = unsaved

    def take_write(self, key: str, patch: Manifest | None, fleet: FleetRevision | None) -> None:
        """Make a pass's write here, where there is no API server to make it."""
        if fleet and fleet.key not in self.bookkeeping:
            self.put(kinds.CONFIG_MAP, fleet.key, fleet)
        if (patch or fleet) and (obj := self.object(key)):
            self.put(obj.kind, key, obj.patched(patch or {}))
        if fleet:
            self.checkpoints.unsaved.pop(key, None)

    def excerpt(self, wanted: Collection[str]) -> "World":
        """A copy with these objects, and the others that their scheduling can depend on."""
        copy, needed = World(self.options), {*wanted, *self.assume_cache.reservations.holders}
        for kind in (kinds.TYPE_CONFIG, kinds.WEBHOOK, kinds.PROFILE, kinds.POLICY, kinds.CLUSTER, kinds.CONFIG_MAP):
            for key, value in self._stores[kind].items():
                copy.put(kind, key, value)
        copy._fleet = copy._same_index = self.fleet
        copy._profiles = dict(self._profiles)
        objects = filter(None, map(self.object, wanted))
        if shared := {kinds.split_key(o.key)[0] for o in objects if (p := self.profile_of(o)) and p.reads_peers}:
            needed.update(key for key in self.objects if kinds.split_key(key)[0] in shared)
        for key in needed & self.objects.keys():
            copy.put(kinds.object_kind(key), key, self.objects[key])
        copy.checkpoints.unsaved = {
            key: self.checkpoints.unsaved[key] for key in needed & self.checkpoints.unsaved.keys()
        }
        return copy

    def _cluster_changed(self, old: Cluster | None, new: Cluster | None) -> None:
        self._fleet = None
        if not (old and new and (old.traits, old.problem) == (new.traits, new.problem)):
            self._same_index = None

    @property
    def fleet(self) -> Fleet:
        if self._fleet is None:
            self._fleet = self._same_index = Fleet(self.clusters.values(), self._same_index)
        return self._fleet

    def object(self, key: str) -> FederatedObject | None:
        return _readable(self.objects.get(key))

    def type_config(self, type_id: TypeId) -> TypeConfig | None:
        if self._types is None:
            # Should two configs claim one type, the first by name wins, whatever order they arrived in.
            configs = (self.type_configs[name] for name in sorted(self.type_configs, reverse=True))
            self._types = {config.type_id: config for config in configs if isinstance(config, TypeConfig)}
        return self._types.get(type_id)

    def policy(self, key: str) -> Policy | None:
        policy = self.policies.get(key)
        if isinstance(policy, Unreadable):
            raise SchedulingError(f"policy {key} cannot be read: {policy.problem}")
        return policy

    def profile(self, name: str) -> Profile | None:
        """The default profile if the name is empty."""
        if name not in self._profiles:
            spec = self.profiles.get(name) if name else ProfileSpec()
            if spec is None:
                return None
            if isinstance(spec, Unreadable):
                raise SchedulingError(f"SchedulingProfile {name} cannot be read: {spec.problem}")
            self._profiles[name] = self._builder.build(name or profile_builder.DEFAULT_NAME, spec)
        return self._profiles[name]

    def profiles_using(self, webhook: str) -> set[str]:
        return {name for name, spec in self.profiles.items() if isinstance(spec, ProfileSpec) and spec.names(webhook)}

    def objects_using(self, profiles: Collection[str]) -> list[str]:
        readable = ((key, policy) for key, policy in self.policies.items() if isinstance(policy, Policy))
        using = (key for key, policy in readable if policy.spec.scheduling_profile in profiles)
        return sorted(key for policy_key in using for key in self.indexes.by_policy[policy_key])

    def oldest_first(self, object_keys: Iterable[str]) -> list[str]:
        """The order in which waiting objects get room. Those of a file have no age, and keep their order."""
        return sorted(
            object_keys, key=lambda key: (obj.created, key) if (obj := self.object(key)) and obj.created else ("~", "")
        )

    def remote_targets(self) -> list[Target]:
        plugins = (plugin for built in self._profiles.values() for plugin in built.plugins.values())
        return [plugin.target for plugin in plugins if plugin.target]

    def profile_of(self, obj: FederatedObject) -> Profile | None:
        """None if something that it names is missing or unreadable."""
        policy = self.policies.get(obj.policy_key or "")
        name = policy.spec.scheduling_profile if isinstance(policy, Policy) else None
        return None if name is None or isinstance(self.profiles.get(name), Unreadable) else self.profile(name)

    def counts(self, obj: FederatedObject) -> Counts:
        config = self.type_config(obj.template.type_id)
        return obj.entries.counts(config.replicas_pointer if config else "")

    def replicas_by_cluster(self, obj: FederatedObject) -> dict[str, int]:
        return obj.running(self.counts(obj))

    def revisions_in_use(self) -> set[str]:
        return self.checkpoints.revisions().union(self.indexes.by_revision.values())

    def bookkeeping_in_use(self) -> list[FleetRevision | Checkpoint]:
        return [*filter(None, map(self.revision, sorted(self.revisions_in_use()))), *self.checkpoints.saved]

    def recorded_fleet(self, obj: FederatedObject) -> FleetRevision | None:
        return (obj.stored.inline or self.revision(self.checkpoints.fleet_of(obj))) if obj.stored else None

    def revision(self, revision_id: str) -> FleetRevision | None:
        found = self.bookkeeping.get(fleet_revision.key_for(revision_id))
        return found if isinstance(found, FleetRevision) else None


def _readable(value: object) -> FederatedObject | None:
    return value if isinstance(value, FederatedObject) else None
