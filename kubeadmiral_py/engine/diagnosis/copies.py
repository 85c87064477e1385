"""Problems with the copies in the member clusters: one that a member refused, or one that was left behind."""

import math
from collections.abc import Iterator, Mapping

from kubeadmiral_py.api import keys, placements
from kubeadmiral_py.api.text import first_and_alike, names_text
from kubeadmiral_py.engine.formats import moves
from kubeadmiral_py.engine.framework.hooks import HandlesOutages
from kubeadmiral_py.engine.framework.problem import CLUSTERS_NAMED, Problem, ProblemKind
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.status import DELIVERED, STARTING_SECONDS, Delivered, Delivery
from kubeadmiral_py.engine.store.world import World

# The sync controller's states that are not errors. Every other state is reported, including new ones.
_NO_REFUSAL = frozenset(
    {"", DELIVERED, "PendingCreate", "WaitingForRemoval", "ClusterNotReady", "ClusterTerminating", placements.ARRIVING}
)
_REMOVALS = ("Deletion", "LabelRemoval")
_ADVICE = {
    "AlreadyExists": "Delete the object of that name there, or let KubeAdmiral adopt it",
    "ApplyOverridesFailed": "Correct the OverridePolicy that applies to it",
}
_USUAL_ADVICE = "The member's reason, such as a quota or an admission rule, is in the federated object's Events"


def problems(world: World, obj: FederatedObject, running: Mapping[str, int], now: float) -> list[Problem]:
    if not (obj.delivery or keys.LEFT_BEHIND in obj.annotations):
        return []
    delivery = Delivery.decode(obj.delivery)
    failed = {each.cluster: each for each in delivery.clusters or () if each.reason not in _NO_REFUSAL}
    found = list(_problems(world, obj, running, failed)) if failed or keys.LEFT_BEHIND in obj.annotations else []
    if all(each.kind is not ProblemKind.LEFTOVER for each in found):
        found += _forgotten(world, obj, delivery, now)
    return found


def _forgotten(world: World, obj: FederatedObject, delivery: Delivery, now: float) -> Iterator[Problem]:
    """KubeAdmiral forgets a removal if the cluster becomes unready before it is made. Only a status shows the copy."""
    if obj.deleting or (status := world.status_of(obj)) is None:
        return
    known, members = {*obj.entries.placed, *delivery.by_cluster()}, status.members()
    clusters = [name for name in sorted(members.keys() - known) if name in world.clusters and not members[name].error]
    if clusters and now >= (delivery.updated or math.inf) + STARTING_SECONDS:
        message = (
            f"it is no longer placed on {names_text(clusters, CLUSTERS_NAMED)}, but its status shows a copy there,"
            " which KubeAdmiral has stopped managing. Delete that copy in the member cluster"
        )
        yield Problem(obj.key, ProblemKind.LEFTOVER, sum(members[n].pods for n in clusters), message, tuple(clusters))


def _problems(
    world: World, obj: FederatedObject, running: Mapping[str, int], failed: Mapping[str, Delivered]
) -> Iterator[Problem]:
    undeleted = {name: each for name, each in failed.items() if each.reason.startswith(_REMOVALS)}
    if not obj.deleting and (refused := {name: failed[name] for name in sorted(failed.keys() - undeleted.keys())}):
        replicas = sum(running.get(name, obj.copy_size) for name in refused)
        advice = _ADVICE.get(
            next(iter(refused.values())).reason, f"{_USUAL_ADVICE}. It is sent again once that is fixed"
        )
        message = _explained(refused) or f"it could not be written to {_listed(refused)}. {advice}"
        yield Problem(obj.key, ProblemKind.UNDELIVERED, replicas, message, tuple(refused))
    noted = {name: listed for name, listed in moves.left_behind(obj.annotations).items() if name in world.clusters}
    if clusters := tuple(sorted({*noted, *undeleted})):
        profile = world.profile_of(obj)
        before = next((hooks.placement_before(obj) for hooks in profile.having(HandlesOutages)), {}) if profile else {}
        # Only a failover records a cluster's earlier count. One that was re-added for clean-up is scaled to 0.
        had = obj.running({name: before[name] for name in clusters if name in before and not noted.get(name)})
        message = _left_behind(world, obj, sorted(noted)) if noted else _undeleted(undeleted)
        yield Problem(obj.key, ProblemKind.LEFTOVER, sum(had.values()), message, clusters)


def _listed(statuses: Mapping[str, Delivered]) -> str:
    return names_text([f"{name} ({each.status:.80})" for name, each in statuses.items()], CLUSTERS_NAMED)


def _explained(statuses: Mapping[str, Delivered]) -> str:
    """The first message for each reason, with its clusters. It is empty under KubeAdmiral."""
    alike: dict[str, list[Delivered]] = {}
    for each in statuses.values():
        if each.message:
            alike.setdefault(each.reason, []).append(each)
    return ". ".join(
        f"on {first_and_alike([each.cluster for each in found])}: {found[0].message:.600}" for found in alike.values()
    )


def _undeleted(statuses: Mapping[str, Delivered]) -> str:
    return (
        _explained(statuses)
        or f"its old copy could not be deleted from {_listed(statuses)}. {_USUAL_ADVICE}. Fix that cause"
    )


def _left_behind(world: World, obj: FederatedObject, clusters: list[str]) -> str:
    names = names_text(clusters, CLUSTERS_NAMED)
    left = f"it was dropped from {names} while that was unready, and may still have a copy there"
    if why := world.classify(obj).why:
        return (
            f"{left}, which is kept for its data, as {why}. To delete it with its volume claims, run"
            f" `kubeadmiral-py discard {obj.key} --from {clusters[0]}`"
        )
    if world.fleet.index.unready.isdisjoint(clusters):
        fate = "goes back to it, or clears it up once the replacements are available"
        return f"{left}. Now that it is ready again, the scheduler {fate}"
    return f"{left}. Bring {names} back, and the scheduler clears it up; or delete the FederatedCluster if it is lost"
