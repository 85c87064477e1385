"""Keeping a FederatedCluster for each of Argo CD's cluster Secrets."""

import logging
import math

from kubeadmiral_py.api import keys, kinds, placements, quantity, times
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.api.podspec import Request, dig
from kubeadmiral_py.argocd import conditions
from kubeadmiral_py.argocd.cache import Cache
from kubeadmiral_py.argocd.conditions import FALSE, TRUE, UNKNOWN, State
from kubeadmiral_py.argocd.config import Config
from kubeadmiral_py.argocd.writer import ECHO_TIME, Writer, version
from kubeadmiral_py.engine import LONGEST_RESTORE
from kubeadmiral_py.kube.clock import Clock

log = logging.getLogger(__name__)

TIME_TO_REPLACE = 300.0  # a tool or a person may renew a Secret by deleting it and creating it again
TIME_TO_BE_SEEN = 1.0  # the scheduler's watch on clusters may lag behind its watch on federated objects
AGENT_SILENT = "AgentSilent"
_SERVED = [placements.type_config()["spec"]["sourceType"]]
_NOTHING = {keys.CPU: 0, keys.MEMORY: 0}


def is_ready(cluster: Manifest | None) -> bool:
    return conditions.find(cluster, "Ready").get("status") == TRUE


class Clusters:
    """Reconciles the FederatedClusters that the bridge created. It never changes their taints."""

    def __init__(self, cache: Cache, writer: Writer, config: Config, clock: Clock) -> None:
        self._cache, self._writer, self._stale_after, self._clock = cache, writer, config.stale_after, clock
        self._lost_at: dict[str, float] = {}  # by cluster, when we saw its Secret deleted
        self._started = clock.time()
        self._last_joined = -math.inf
        self._taints: dict[str, list[Manifest]] = {}  # of deleted clusters that will be recreated
        self.problems: dict[str, str] = {}  # by cluster

    def is_ours(self, cluster: Manifest) -> bool:
        return bool(dig(cluster, ("metadata", "annotations", keys.ARGOCD_CLUSTER)) == self._cache.namespace)

    def argo_name(self, name: str) -> str | None:
        """Argo CD's name for a cluster, or None if it has no Secret, or one that is ignored."""
        secret = self._cache.secret_name(name)
        return self._cache.secrets[secret].argo_name if secret and not self._why_ignored(name, secret) else None

    def _why_ignored(self, name: str, secret_name: str) -> str:
        """One server does not join under two names: a move between them would delete the pods that replace the old."""
        secrets, clusters = self._cache.secrets, self._cache.clusters
        if cluster := clusters.get(name):
            is_ours = self.is_ours(cluster)
            return "" if is_ours else f"something other than the bridge has registered a cluster named {name}"
        if earlier := next((other for other in clusters if self._renamed_in(other) == secret_name), None):
            return f"it was cluster {earlier}, which still has Placements"
        own = secrets[secret_name]
        for other_name, other in secrets.items():
            is_twin = other.address == own.address and other.cluster not in ("", name)
            if is_twin and (other.cluster in clusters or (other.created, other_name) < (own.created, secret_name)):
                return f"it has the same server as cluster {other.cluster}"
        return ""

    def _renamed_in(self, name: str) -> str:
        """The Secret that now gives this cluster another name, if Placements have pods there under the old one."""
        if self._cache.secret_name(name) or not self.is_ours(cluster := self._cache.clusters[name]):
            return ""
        secret = self._cache.secrets.get(secret_name := dig(cluster, ("spec", "secretRef", "name")))
        decided = (each for placement in self._cache.placements.values() for each in placements.decisions(placement))
        return secret_name if secret and secret.cluster and name in map(placements.cluster_name, decided) else ""

    def secret_went(self, name: str) -> None:
        self._lost_at[name] = self._clock.time()

    def keep_taints(self, deleted: Manifest) -> None:
        """Remember a deleted cluster's taints, so that a drained cluster is still drained when it is recreated."""
        if taints := dig(deleted, ("spec", "taints")):
            self._taints[deleted["metadata"]["name"]] = taints

    async def until_seen(self) -> None:
        """Give the scheduler time to see the clusters that have just joined."""
        if (wait := self._last_joined + TIME_TO_BE_SEEN - self._clock.monotonic()) > 0:
            await self._clock.sleep(wait)

    async def reconcile(self, name: str) -> float | None:
        """Returns the time at which to requeue the cluster, if any."""
        if self._writer.is_behind(kinds.CLUSTER, name):
            return self._clock.time() + ECHO_TIME
        cluster, secret = self._cache.clusters.get(name), self._cache.secret_name(name)
        if secret or not cluster:
            self._lost_at.pop(name, None)
        if cluster or not secret:
            self._taints.pop(name, None)
        if secret and (why := self._why_ignored(name, secret)):
            self._note(name, f"Secret {secret} is ignored: {why}")
            return None
        if cluster and not secret and self.is_ours(cluster):
            return await self._without_secret(name, cluster)
        if not secret or dig(cluster, ("metadata", "deletionTimestamp")):
            self._note(name, "")
            return None
        cluster = await self._keep(name, secret, cluster)
        ready, until = self._readiness(name)
        self._note(name, ready.message if ready.reason == AGENT_SILENT else "")
        await self._report(cluster, State(TRUE, "SecretFound", f"the cluster's Secret in Argo CD is {secret}"), ready)
        return until

    async def _keep(self, name: str, secret_name: str, cluster: Manifest | None) -> Manifest:
        secret = self._cache.secrets[secret_name]
        wanted = cluster or kinds.CLUSTER.manifest(name)
        annotations = wanted["metadata"].get("annotations", {}) | {keys.ARGOCD_CLUSTER: self._cache.namespace}
        annotations.pop(keys.AUTOSCALED, None)
        if secret.autoscaled or name not in self._cache.reports:
            annotations[keys.AUTOSCALED] = "true"  # the scheduler then assumes unlimited capacity
        metadata = wanted["metadata"] | {"labels": secret.labels, "annotations": annotations}
        if not secret.labels:
            del metadata["labels"]
        spec = wanted.get("spec", {}) | {"apiEndpoint": "", "secretRef": {"name": secret_name}}
        if name in self._taints:
            spec["taints"] = self._taints[name]
        wanted = wanted | {"metadata": metadata, "spec": spec}
        if wanted == cluster:
            return wanted
        reply = await (self._writer.update if cluster else self._writer.create)(kinds.CLUSTER, wanted)
        if not cluster:
            log.info("a cluster joins the fleet", extra={"cluster": name, "secret": secret_name})
        return wanted | {"metadata": metadata | {"resourceVersion": version(reply)}}

    def _readiness(self, name: str) -> tuple[State, float | None]:
        """The cluster's Ready condition, and the time at which its agent's report goes stale."""
        if (report := self._cache.reports.get(name)) is None:
            return State(
                TRUE, placements.NO_AGENT, "with no agent, the cluster counts as ready, with unlimited capacity"
            ), None
        if report.observed is None:
            return State(UNKNOWN, "ReportUnreadable", "the cluster's NodeReport has no readable status"), None
        if self._clock.time() < (until := report.observed + self._stale_after):
            return State(TRUE, "Reported", "the cluster's agent is reporting"), until
        silence = f"the agent last reported at {times.format_time(report.observed)}"
        if self._clock.time() < (until := self._cache.last_contact(name) + self._stale_after):
            return State(TRUE, AGENT_SILENT, f"{silence}, but Argo CD has reached the cluster since"), until
        return State(FALSE, "ReportStale", silence), None

    async def _without_secret(self, name: str, cluster: Manifest) -> float | None:
        """Delete the FederatedCluster once its Secret is certainly gone. Until then, its readiness is unknown."""
        secret_name, leaves_at = dig(cluster, ("spec", "secretRef", "name")), None
        if secret_name in self._cache.secrets and not self._cache.secrets[secret_name].cluster:
            why = f"Secret {secret_name} has no name that can be read"
        elif self._renamed_in(name):
            advice = "Undo that, or delete this FederatedCluster, which abandons its pods"
            why = f"Secret {secret_name} gives it another name. {advice}. Until then it is unknown"
        elif not self._cache.secrets:
            why = "Argo CD has no cluster Secret at all"
        else:
            why = "Argo CD has no Secret for this cluster"
            # If we saw no deletion, a restore may have created the FederatedCluster before its Secret.
            restored = 0 if name in self._lost_at else conditions.created(cluster) + LONGEST_RESTORE
            leaves_at = max(self._lost_at.get(name, self._started) + TIME_TO_REPLACE, restored)
        if leaves_at is not None and self._clock.time() >= leaves_at:
            await self._writer.delete(kinds.CLUSTER, cluster)
            log.info("a cluster leaves the fleet, since its Secret is gone", extra={"cluster": name})
            return None
        self._note(name, f"{why}, so the cluster keeps its replicas and gets no new ones")
        await self._report(cluster, State(TRUE, "SecretMissing", why), None)
        return leaves_at

    async def _report(self, cluster: Manifest, joined: State, ready: State | None) -> None:
        """Write the status. The scheduler neither adds to nor fails over from a cluster with no Ready condition."""
        now, states = self._clock.time(), {"Joined": joined, "Ready": ready}
        listed = [conditions.build(cluster, name, state, now) for name, state in states.items() if state]
        status: Manifest = {"conditions": listed, "apiResourceTypes": _SERVED}
        report = self._cache.reports.get(cluster["metadata"]["name"])
        if report and report.observed is not None:
            status["resources"] = {"allocatable": _amounts(report.allocatable), "available": _amounts(report.free)}
        for condition in listed:
            condition["lastProbeTime"] = conditions.find(cluster, condition["type"]).get("lastProbeTime")
        if status == cluster.get("status"):
            return
        for condition in listed:
            condition["lastProbeTime"] = times.format_time(now)
        await self._writer.update(kinds.CLUSTER, cluster | {"status": status}, status=True)
        if not conditions.find(cluster, "Ready"):
            self._last_joined = self._clock.monotonic()
        if ready and ready.status != conditions.find(cluster, "Ready").get("status", TRUE):
            change = "a cluster is ready again" if ready.status == TRUE else "a cluster is unready"
            log.warning(change, extra={"cluster": cluster["metadata"]["name"], "why": ready.message})

    def _note(self, name: str, problem: str) -> None:
        if not problem:
            self.problems.pop(name, None)
        elif self.problems.get(name) != problem:
            self.problems[name] = problem
            log.warning(problem, extra={"cluster": name})


def _amounts(totals: Request) -> dict[str, str]:
    return {resource: quantity.text(resource, amount) for resource, amount in (_NOTHING | totals).items()}
