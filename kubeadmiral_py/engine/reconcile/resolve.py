"""An object together with everything that it names, looked up once for each decision."""

from dataclasses import dataclass, replace
from functools import cache, partial

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.engine.formats import trigger_record
from kubeadmiral_py.engine.formats.held import Rule
from kubeadmiral_py.engine.formats.trigger_record import TriggerRecord
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Peer, Workload
from kubeadmiral_py.engine.framework.hooks import Adapts, Constrains, Proposal, RecordsInputs
from kubeadmiral_py.engine.framework.profile import Profile
from kubeadmiral_py.engine.framework.result import MIGRATION_REASON, Notice
from kubeadmiral_py.engine.guard import guard
from kubeadmiral_py.engine.model import migration
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.policy import Policy
from kubeadmiral_py.engine.model.settings import NO_POLICY, Settings, with_overrides
from kubeadmiral_py.engine.model.type_config import TypeConfig
from kubeadmiral_py.engine.reconcile import evidence
from kubeadmiral_py.engine.scheduler.stages import passing_locally
from kubeadmiral_py.engine.store.world import World
from kubeadmiral_py.errors import SchedulingError

NO_POLICY_LABEL = f"it has no policy label: name a policy in label {keys.POLICY_LABEL}"
_VISIBLE = (keys.GPU,)
_VISIBLE_WITH_KATALYST = (keys.GPU, *keys.KATALYST_RESOURCES)


class MissingReferenceError(SchedulingError):
    """A policy, profile or type config is missing. Retrying is of no use: the object is woken when it appears."""


def readable(world: World, key: str) -> FederatedObject:
    """The stored object. Raises `SchedulingError` if it could not be parsed."""
    obj = world.objects[key]
    if not isinstance(obj, FederatedObject):
        raise SchedulingError(f"the object cannot be read: {obj.problem}")
    return obj


def untyped(obj: FederatedObject) -> str:
    """The message for an object whose type has no config."""
    return "no FederatedTypeConfig has the source type {} {}".format(*obj.template.type_id)


@dataclass(slots=True)
class ResolvedObject:
    """An object with its type config, policy and profile: all that a decision needs besides the fleet."""

    world: World
    obj: FederatedObject
    config: TypeConfig
    policy: Policy | None
    profile: Profile
    annotations: dict[str, str]  # with the applied migration brought up to date
    warnings: list[Notice]

    @classmethod
    def of(cls, world: World, obj: FederatedObject, config: TypeConfig) -> "ResolvedObject":
        policy = None if obj.policy_key is None else world.policy(obj.policy_key)
        if policy is None and obj.policy_key is not None:
            missing = f"{kinds.policy_kind(obj.policy_key).name} {obj.policy_key}"
            raise MissingReferenceError(f"{missing} does not exist: create it, or name another in the policy label")
        profile_name = policy.spec.scheduling_profile if policy else ""
        profile = world.profile(profile_name) if policy else world.profile_cache.built_in
        if profile is None:
            advice = f"create it, or name another in {policy and policy.settings.policy}"
            raise MissingReferenceError(f"SchedulingProfile {profile_name} does not exist: {advice}")
        if policy:
            profile = world.profile_for(obj, profile)
        resolved = cls(world, obj, config, policy, profile, obj.annotations, [])
        resolved._derive_migration()
        return resolved

    @classmethod
    def find(cls, world: World, key: str) -> "ResolvedObject":
        obj = readable(world, key)
        if (config := world.type_config(obj.template.type_id)) is None:
            raise MissingReferenceError(untyped(obj))
        return cls.of(world, obj, config)

    def _derive_migration(self) -> None:
        asked = self.annotations.get(keys.MIGRATION)
        if asked is not None:
            try:
                applied = migration.derive_applied(asked, has_replicas=self.replicas is not None)
                self.annotations = self.annotations | {keys.APPLIED_MIGRATION: applied}
            except ValueError as error:
                self.warnings.append(Notice(f"annotation {keys.MIGRATION} is ignored: {error}", MIGRATION_REASON))
        elif keys.APPLIED_MIGRATION in self.annotations:
            self.annotations = {k: v for k, v in self.annotations.items() if k != keys.APPLIED_MIGRATION}

    @property
    def replicas(self) -> int | None:
        return self.obj.template.replicas(self.config.replicas_path)

    @property
    def auto_migration_info(self) -> str | None:
        wanted = self.policy and self.policy.spec.auto_migration
        return self.annotations.get(keys.AUTO_MIGRATION_INFO) if wanted else None

    def record(self, now: float) -> TriggerRecord:
        """The trigger record that a decision made now would store."""
        demand, policy = self.obj.template.demand, self.policy
        if demand.problem:
            raise SchedulingError(demand.problem)
        record = TriggerRecord(
            annotations=trigger_record.annotations_hash(self.annotations),
            replicas=self.replicas or 0,
            request=demand.hash,
            auto_migration=trigger_record.text_hash(self.auto_migration_info),
            policy=policy.name if policy else "",
            policy_content=policy.content_hash if policy else "",
            plugin_config=self.profile.config_hash,
        )
        for hooks in self.profile.having(RecordsInputs):
            record = hooks.record(record, self.obj.template, self.annotations, now)
        return record

    @property
    def is_divided(self) -> bool:
        return self.policy is not None and self.settings().divide and self.replicas is not None

    def settings(self) -> Settings:
        """The policy's settings, with the annotation overrides that the profile allows."""
        if (policy := self.policy) is None:
            raise SchedulingError(NO_POLICY_LABEL)
        ignored, annotations = self.profile.ignored_annotations, self.annotations
        allowed = {name: text for name, text in annotations.items() if name not in ignored} if ignored else annotations
        return with_overrides(policy.settings, allowed)

    def cycle(self, now: float, *, instant: bool = False) -> CycleState:
        """Begin a scheduling cycle on the present fleet, with the plugins' constraints."""
        obj, config = self.obj, self.config
        settings = self.settings() if self.policy else NO_POLICY
        warnings = [*settings.problems, *self.profile.warnings]
        for name, plugin in self.profile.ignored_annotations.items():
            if name in self.annotations:
                warnings.append(f"annotation {name} is ignored: SchedulingProfile {self.profile.name} has {plugin}")
        total = self.replicas if settings.divide else None
        if settings.divide and config.replicas_path and total is None:
            raise SchedulingError(
                f"Divide needs a replica count, and the template has no {'.'.join(config.replicas_path)}"
            )
        if settings.divide and not config.replicas_path and obj.template.usual_replicas is not None:
            cause = f"FederatedTypeConfig {config.name} has no pathDefinition.replicasSpec"
            warnings.append(f"every cluster gets all the replicas, though the mode is Divide: {cause}")
        if (settings.divide or not self.policy) and self._has_lost_its_replicas_path():
            raise SchedulingError(
                f"it is divided, but FederatedTypeConfig {config.name} no longer has pathDefinition.replicasSpec:"
                " put that back, or change the mode to Duplicate"
            )
        strategy, uncounted = self.profile.strategy, obj.template.demand.uncounted
        if uncounted and strategy and (total is not None or strategy.is_all_or_nothing):
            warnings.append(f"{self.profile.strategy_name} counts {uncounted}")
        request = obj.template.demand.request
        visible = _VISIBLE_WITH_KATALYST if self.world.options.katalyst else _VISIBLE
        written = obj.entries.counts(config.replicas_pointer)
        workload = Workload(
            source=obj,
            config=config,
            settings=settings,
            total=total,
            request={name: request[name] for name in visible if name in request},
            current=written,
            written=written,
            status=self.world.status_of(obj),
            restored_until=self.world.restores.ends_by(obj),
            migration=migration.read(self.annotations.get(keys.APPLIED_MIGRATION), self.auto_migration_info),
        )
        workload = guard.as_plugins_see_it(workload, self.world.fleet.index, now, self.world.options.guard)
        for hooks in self.profile.having(Adapts):
            workload = hooks.adapt(workload)
        return self._constrained(
            CycleState(workload, self.world.fleet, now, self.world.assume_cache, instant=instant, warnings=warnings)
        )

    def _has_lost_its_replicas_path(self) -> bool:
        """Without the path its counts cannot be read, and any write would give every cluster all the replicas."""
        if self.config.replicas_path or not self.obj.entries.placed or Rule.UNREADABLE not in self.world.options.guard:
            return False
        return any(count is not None for count in self.obj.entries.written_counts().values())

    def cycle_for(self, proposal: Proposal, cycle: CycleState) -> CycleState:
        """A cycle for a proposal: as if something had triggered, with the proposed placement and fleet."""
        workload = replace(cycle.workload, current=proposal.start)
        proposed = self._constrained(CycleState(workload, proposal.fleet, cycle.now, cycle.assume_cache))
        proposed.constraints = replace(proposed.constraints, keeps=proposed.constraints.keeps or proposal.keeps)
        proposed.credit = proposal.credit
        return proposed

    def _constrained(self, cycle: CycleState) -> CycleState:
        evidence.pin_unknown(cycle)
        cycle.filter_names, cycle.look_up = self.profile.filter_names, partial(_peer, self.world, cycle.now)
        for hooks in self.profile.having(Constrains):
            cycle.constraints = cycle.constraints.merged(hooks.constraints(cycle))
        return cycle


def _peer(world: World, now: float, obj: FederatedObject) -> Peer | None:
    if obj.policy_key is None or (config := world.type_config(obj.template.type_id)) is None:
        return None
    try:
        resolved = ResolvedObject.of(world, obj, config)
        cycle = resolved.cycle(now)
    except SchedulingError:
        return None
    return Peer(cycle, cache(partial(passing_locally, cycle, resolved.profile)))
