"""A fast check that an object has no problem, which is true of nearly all. Any doubt leads to the full diagnosis."""

from typing import NamedTuple

from kubeadmiral_py.api import keys
from kubeadmiral_py.engine.diagnosis import violations
from kubeadmiral_py.engine.formats import stored_annotations
from kubeadmiral_py.engine.formats.stored_annotations import Lifetime
from kubeadmiral_py.engine.framework.hooks import ReportsProblems, ReportsViolations
from kubeadmiral_py.engine.model.entries import Counts
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.fleet import FleetIndex
from kubeadmiral_py.engine.model.policy import Policy
from kubeadmiral_py.engine.reconcile.resolve import ResolvedObject
from kubeadmiral_py.engine.store.world import World

# These annotations neither limit the workload nor show that it is moving.
_HARMLESS = frozenset(
    {
        keys.PENDING_CONTROLLERS,
        keys.DEFERRED_REASONS,
        keys.RESERVED_REPLICAS,
        keys.FOLLOWER_SCHEDULING,
        keys.UNSCHEDULABLE_THRESHOLD,
        *(name for name, row in stored_annotations.STORED.items() if row.lifetime is Lifetime.ASSIGNMENT),
    }
)


class PlacedReplicas(NamedTuple):
    """An object's clusters, and the replicas that it wants over all of them."""

    counts: Counts
    running: dict[str, int]  # `counts`, with a whole copy where that has no number
    wanted: int


def plainly_well(world: World, obj: FederatedObject, now: float) -> PlacedReplicas | None:
    """The object's placement if all its replicas are on healthy clusters that its policy allows, or else None."""
    placed, policy = obj.entries.placed, world.policies.get(obj.policy_key or "")
    config = world.type_config(obj.template.type_id)
    if not (placed and config and isinstance(policy, Policy) and _HARMLESS.issuperset(obj.annotations)):
        return None
    settings, most = policy.settings, policy.settings.max_clusters
    index, profile = world.fleet.index, world.profile(policy.spec.scheduling_profile)
    if profile is None or profile.problem or (most is not None and len(placed) > most):
        return None
    if any(isinstance(each, ReportsViolations | ReportsProblems) for each in world.profile_for(obj, profile).hooks):
        return None
    if not index.memo(("suitable", settings, profile), lambda: _suitable(world, obj, index, now)).issuperset(placed):
        return None
    counts = obj.entries.counts(config.replicas_pointer)
    running = obj.running(counts)
    has = sum(running.values())
    is_divided = settings.divide and config.replicas_path
    wanted = obj.template.replicas(config.replicas_path) if is_divided else obj.copy_size * len(counts)
    return PlacedReplicas(counts, running, wanted) if wanted == has else None


def _suitable(world: World, obj: FederatedObject, index: FleetIndex, now: float) -> frozenset[str]:
    """The healthy, untainted clusters that the policy allows. All objects of one policy share the answer."""
    resolved = ResolvedObject.find(world, obj.key)
    return frozenset(violations.allowed(resolved.cycle(now), resolved.profile)) - index.troubled
