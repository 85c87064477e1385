"""A cluster leaves a placement only on positive evidence. Absent, partial or stale data is not evidence.

Every way in which a cluster can leave, the evidence that it takes, and what stops it when that is lacking:

- It left the fleet: `Joined=False`, or its deletion. `fleet_for` and `check_clusters`.
- A filter refuses it: its spec, the policy, or a status with no gap. `pin_unknown`, and the filter stage.
- Others score higher or have more room: a trigger that is surely new, and its status. `check_result` and `pin_unknown`.
- No cluster is feasible: a report from every cluster that might be. `check_result`.
- It has failed: a Ready condition that has long not been True. With no condition there is no deadline.
- The workload, its policy or its profile was edited: the edit, read whole. `check_formats`, and any `SchedulingError`.
- It is emptied on request: room elsewhere. An untriggered cycle loses no replica.

docs/safety.md says the same for users.
"""

from dataclasses import replace

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.text import for_each, names_text
from kubeadmiral_py.engine.formats import moves
from kubeadmiral_py.engine.formats.fleet_revision import FleetRevision
from kubeadmiral_py.engine.formats.held import Rule
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Trigger
from kubeadmiral_py.engine.framework.profile import Profile
from kubeadmiral_py.engine.framework.result import UNKNOWN_REASON, Notice, ScheduleResult
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.policy import Policy
from kubeadmiral_py.engine.model.unreadable import Unreadable
from kubeadmiral_py.engine.scheduler import pipeline
from kubeadmiral_py.engine.store.world import World
from kubeadmiral_py.errors import SchedulingError

LOOK_AGAIN = 60.0  # some conditions that a held object waits for send no event, so it is also polled


class NoEvidenceError(SchedulingError):
    """Too little is known to act safely. The object is decided again when more is known."""


def check_formats(world: World, obj: FederatedObject) -> None:
    """Stop at a record that a later release stored. We cannot read it, and must not treat it as lost."""
    problem = obj.unknown_format
    if world.checkpoints.unknown_formats and (newer := world.newer_bookkeeping(obj)):
        problem = f"ConfigMap {newer[0]} {world.bookkeeping[newer[0]].problem}"
    if problem:
        raise NoEvidenceError(f"{problem}; run the release that wrote it")


def check_default_profile(world: World, obj: FederatedObject, policy: Policy | None) -> None:
    """Stop if the default profile that placed the object has been deleted, as for any other missing profile."""
    if policy is None or policy.spec.scheduling_profile or obj.stored is None:
        return
    record, cache = obj.stored.record, world.profile_cache
    is_same_policy = (record.policy, record.policy_content) == (policy.name, policy.content_hash)
    if record.plugin_config and is_same_policy and cache.get("") is cache.built_in:
        # If the profile is still there, someone has removed its annotation on purpose.
        readable = (name for name, spec in world.profiles.items() if not isinstance(spec, Unreadable))
        if not any(profile.config_hash == record.plugin_config for profile in filter(None, map(cache.get, readable))):
            raise NoEvidenceError(
                "the default SchedulingProfile that placed it does not exist or cannot be read; restore it, or annotate"
                f" another with {keys.DEFAULT_PROFILE} (an empty one will do)"
            )


def check_clusters(world: World, obj: FederatedObject, now: float) -> None:
    """Stop if one of the object's clusters does not exist, unless we saw that cluster being deleted."""
    if missing := _missing(world, obj, (*obj.entries.placed, *moves.left_behind(obj.annotations)), now):
        if not world.clusters:
            raise NoEvidenceError(f"it runs on {names_text(missing)}, and there is no FederatedCluster at all")
        raise NoEvidenceError(
            f"it was restored with a placement on {names_text(missing)}, whose FederatedCluster has not been restored"
        )


def fleet_for(world: World, obj: FederatedObject, recorded: FleetRevision | None, now: float) -> FleetRevision:
    """The fleet revision for this object's triggers. Where a cluster's state is unknown, the recorded one is used."""
    index = world.fleet.index
    if recorded is None or not (index.gaps or not world.clusters or world.restores.is_recent(obj, now)):
        return index.revision

    def build() -> FleetRevision:
        clusters = index.revision.clusters | {name: recorded.clusters[name] for name in missing}
        for name in index.gaps.keys() & recorded.clusters.keys():
            clusters[name] = index.traits[index.positions[name]].hashes._replace(types=recorded.clusters[name].types)
        return FleetRevision.of(clusters)

    absent = index.memo(("absent", recorded), lambda: tuple(sorted(recorded.clusters.keys() - index.positions.keys())))
    missing = _missing(world, obj, absent, now)
    return index.memo(("revision", recorded, missing), build)


def have_gone_blank(world: World, clusters: tuple[str, ...]) -> bool:
    """Whether all these clusters list no types at all. The guard takes that for a status that cannot be read."""
    return Rule.UNREADABLE in world.options.guard and all(
        name in world.clusters and world.clusters[name].traits.types == frozenset() for name in clusters
    )


def may_stand_in(world: World, obj: FederatedObject, now: float) -> bool:
    """Whether the present fleet is complete enough to be recorded in place of a lost revision.

    We do not wait for a restore to end, since an object without a revision notices no change, not even a drain.
    The clusters that are restored later then seem to join, which `check_result` allows for.
    """
    missing = _missing(world, obj, obj.entries.placed, now)
    return bool(world.clusters) and not world.fleet.index.gaps and not missing


def warnings(world: World, obj: FederatedObject) -> list[Notice]:
    gaps = world.fleet.index.gaps
    if not gaps:
        return []
    unknown = [name for name in obj.entries.placed if name in gaps]
    said = for_each(unknown, lambda name: f"cluster {name} {gaps[name]}, so it keeps what it has and gains nothing")
    return [Notice(text, UNKNOWN_REASON) for text in said]


def pin_unknown(cycle: CycleState) -> None:
    """Pin the clusters whose status is incomplete. Only their spec or the policy can then refuse the workload."""
    if cycle.index.gaps and (unknown := cycle.index.gaps.keys() & cycle.workload.current.keys()):
        cycle.constraints = replace(cycle.constraints, pinned=cycle.constraints.pinned | unknown)


def check_result(
    world: World, cycle: CycleState, profile: Profile, trigger: Trigger, result: ScheduleResult
) -> ScheduleResult:
    """The result, or the present placement if the result takes replicas away on no evidence."""
    workload, obj = cycle.workload, cycle.workload.source
    is_guarded = workload.current and Rule.LAST_COPY in world.options.guard
    waits_for_room = result.pending and not workload.written and result.feasible is not None and len(result.feasible)
    if result.fits_nowhere and result.awaited and not (cycle.constraints.untriggered or is_guarded or waits_for_room):
        recorded = world.recorded_fleet(obj)
        # A placed workload does not wait for a cluster that is joining for the first time.
        awaited = [n for n in result.awaited if not (recorded and workload.current) or n in recorded.clusters]
        if awaited := [name for name in awaited if _is_large_enough(cycle, result, name)]:
            names = names_text(awaited)
            raise NoEvidenceError(f"it fits no cluster now, but may fit {names}: {result.note}")
    if trigger.by_fleet and _may_be_late_clusters(world, obj, cycle.now):
        return pipeline.kept(cycle, profile, "the clusters that joined may only have been restored after it")
    if trigger.by_fleet and _may_have_been_handled(world, obj, cycle.now) and result.feasible is not None:
        is_refused = workload.current.keys() - set(cycle.index.names_at(result.feasible))
        if not is_refused and any(workload.loses(name, result.counts) for name in workload.current):
            return pipeline.kept(cycle, profile, "its clusters still suit it, and the change may be an old one")
    return result


def _is_large_enough(cycle: CycleState, result: ScheduleResult, cluster: str) -> bool:
    """Whether the cluster could take the workload once it is open. Only a strategy looks at sizes."""
    demand, least = cycle.workload.source.template.demand, cycle.workload.whole if result.is_all_or_nothing else 1
    return not result.reserves or cycle.assume_cache.capacity.could_ever_fit(cluster, demand, least, cycle.now)


def _may_be_late_clusters(world: World, obj: FederatedObject, now: float) -> bool:
    """Whether the object was just restored, and nothing has changed since its record but that clusters have joined."""
    if obj.stored is None or obj.stored.inline or not world.restores.is_recent(obj, now):
        return False
    recorded = world.recorded_fleet(obj)
    if recorded is None:
        return False
    change = recorded.change_to(fleet_for(world, obj, recorded, now))
    return bool(change.joined) and not (change.labels or change.taints or change.types)


def _may_have_been_handled(world: World, obj: FederatedObject, now: float) -> bool:
    """Whether the fleet's change may have been handled already, in a checkpoint that has since been lost."""
    wrote_by_controller = obj.stored is not None and obj.stored.epoch > 0
    return (wrote_by_controller and world.restores.inherited == world.fleet.index.revision.id) or (
        obj.stored is not None and obj.stored.inline is None and world.restores.is_recent(obj, now)
    )


def _missing(world: World, obj: FederatedObject, clusters: tuple[str, ...], now: float) -> tuple[str, ...]:
    """Those of these clusters that do not exist, though nothing shows that they were deleted."""
    if not world.clusters:
        return clusters
    if not world.restores.is_recent(obj, now):
        return ()
    return tuple(n for n in clusters if n not in world.clusters and not world.restores.saw_deletion(n, obj))
