"""Finding where a Placement runs when its status or its federated object is lost, so that nothing moves."""

from kubeadmiral_py.api import keys, kinds, placements, times
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.argocd import adoption, conditions, record
from kubeadmiral_py.argocd.applications import Application
from kubeadmiral_py.argocd.cache import Cache
from kubeadmiral_py.argocd.clusters import Clusters
from kubeadmiral_py.argocd.conditions import BlockedError
from kubeadmiral_py.engine import LONGEST_RESTORE, Counts
from kubeadmiral_py.kube.client import Client, Scope
from kubeadmiral_py.kube.transport import ApiError

APPLICATION_RESTORE_WAIT = 60.0  # how long to wait for more Applications, while the replicas add up to too few
NO_CLUSTER = "ClusterNotFound"


class Recovery:
    """Recovers from the Placement's record and its Applications. Raises `BlockedError` while those are not enough."""

    def __init__(self, cache: Cache, clusters: Clusters, client: Client) -> None:
        self._cache, self._clusters, self._client, self._clock = cache, clusters, client, client.transport.clock
        self.remembered: dict[str, dict[str, int]] = {}  # decisions, by the ApplicationSet that reads them

    def remember(self, placement: Manifest) -> None:
        """Argo CD drops the Applications of a cluster with no Secret, so a new Placement would find no sign of them."""
        decided = placements.decisions(placement)
        for owner in adoption.readers(self._cache, placement) if adoption.has_label(placement) and decided else ():
            if decided.keys() <= set(map(self._cache.destination, self._cache.generated_by(owner))):
                self.remembered.pop(owner, None)
            else:
                self.remembered[owner] = decided

    def recalled(self, placement: Manifest) -> dict[str, int]:
        return next(filter(None, map(self.remembered.get, adoption.readers(self._cache, placement))), {})

    async def decisions(self, placement: Manifest) -> dict[str, int]:
        """The decisions that would keep the Placement's Applications. Empty if there is no sign that it has any."""
        wanted = placement["spec"]["replicas"]
        await self._check_applications_are_known()
        recorded = record.read(placement).clusters
        recorded = {**self.recalled(placement)} or recorded
        if not recorded:
            adoption.check_may_decide(self._cache, placement)
        found = {cluster: wanted if count is None else count for cluster, count in recorded.items()}
        applications = self._worth_keeping(adoption.running(self._cache, placement), wanted)
        generated: dict[str, int] = {}
        for application in applications:
            cluster = self._cluster_of(application)
            if application.replicas is None and cluster not in found:
                problem = f"Application {application.name} needs a count in its annotation {keys.APPLICATION_REPLICAS}"
                raise BlockedError("ApplicationUnreadable", problem)
            count = found[cluster] if application.replicas is None else application.replicas
            generated[cluster] = max(count, generated.get(cluster, 0))
        # Applications lag behind the decisions, so the record stands unless it would take something from one of them.
        if any(count > found.get(cluster, -1) for cluster, count in generated.items()):
            found = _without_trusting(recorded, generated, wanted)
        if applications and not recorded and sum(found.values()) < wanted:
            until = max(times.parse_time(each.created) for each in applications) + APPLICATION_RESTORE_WAIT
            if self._clock.time() < until:
                have = f"the Applications have {sum(found.values())} of {wanted} replicas"
                raise BlockedError("Restoring", f"{have}, so waiting for more to be restored", until)
        return {cluster: count for cluster, count in found.items() if self._is_still_there(placement, cluster)}

    def start(self, placement: Manifest) -> tuple[Counts, dict[str, str]]:
        """The placement and the scheduler's annotations with which its federated object is to be created."""
        decided, wanted = placements.decisions(placement), placement["spec"]["replicas"]
        counts = {cluster: count for cluster, count in decided.items() if self._is_still_there(placement, cluster)}
        stored = record.read(placement)
        if {cluster: wanted if count is None else count for cluster, count in stored.clusters.items()} == counts:
            return stored.clusters, stored.state if counts else {}
        return dict(counts), {}

    def _worth_keeping(self, running: list[Application], wanted: int) -> list[Application]:
        """Those that the guard has let go are not taken back, unless the others lack replicas."""
        staying = [each for each in running if each.uid not in self._cache.permitted]
        counts: dict[str | None, int] = {}
        for each in staying:
            cluster = self._cache.destination(each)
            counts[cluster] = max(counts.get(cluster, 0), each.replicas or 0)
        return staying if staying and sum(counts.values()) >= wanted else running

    def _cluster_of(self, application: Application) -> str:
        if (cluster := self._cache.destination(application)) is None:
            raise BlockedError(NO_CLUSTER, _advice(f"the destination of Application {application.name}", application))
        return cluster

    def _is_still_there(self, placement: Manifest, cluster: str) -> bool:
        """Whether the cluster is in the fleet. Raises while it may yet return, so that its Application survives."""
        if self._clusters.argo_name(placements.cluster_name(cluster)):
            return True
        for application in adoption.running(self._cache, placement):
            if self._cluster_of(application) == cluster:
                raise BlockedError(NO_CLUSTER, _advice(f"cluster {cluster}", application))
        if self._clock.time() < (until := conditions.created(placement) + LONGEST_RESTORE):
            waits = f"waiting until {times.format_time(until)} for its Secret to be restored"
            raise BlockedError(NO_CLUSTER, f"cluster {cluster} had replicas, but is not in the fleet; {waits}", until)
        return False

    async def _check_applications_are_known(self) -> None:
        """Make sure that the cache has every Application and ApplicationSet. A 404 means none; a 403 is raised."""
        for kind in (kinds.APPLICATION, kinds.APPLICATION_SET):
            if (reflector := self._cache.reflectors[kind]).is_refused:
                try:
                    found = await self._client.items(Scope(kind, self._cache.namespace))
                except ApiError as error:
                    if error.status != 404:
                        raise
                    continue
                if len(found) > len(self._cache.stores[kind]):
                    await reflector.relist()


def _without_trusting(recorded: Counts, generated: dict[str, int], wanted: int) -> dict[str, int]:
    """Decisions for when the record may be an old one, as in a manifest that was exported before a move.

    If the Applications have every replica, the record's other shares become 0. They stay listed, since their
    Applications may be yet to be restored.
    """
    copies = {cluster: wanted for cluster, count in recorded.items() if count is None}
    shares = {cluster: count for cluster, count in recorded.items() if count is not None}
    if sum(generated.values()) >= wanted:
        return dict.fromkeys(shares, 0) | copies | generated
    return shares | copies | {cluster: max(count, shares.get(cluster, 0)) for cluster, count in generated.items()}


def _advice(cluster: str, application: Application) -> str:
    return f"{cluster} is not in the fleet; give it a cluster Secret, or delete Application {application.name}"
