"""The table of kinds: the class of each, where its pods are, and how it reports that it has finished."""

from collections.abc import Callable, Collection
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from kubeadmiral_py.api import keys, operators, podsets
from kubeadmiral_py.api.kinds import Manifest, TypeId
from kubeadmiral_py.api.limits import PodLimitError
from kubeadmiral_py.api.podsets import Described, PodSets


class ObjectClass(StrEnum):
    """What is lost when an object is deleted from a cluster."""

    STATELESS = "stateless"  # pods, which another cluster can replace
    STATEFUL = "stateful"  # data, a run that must not be repeated, or the objects inside it
    SUPPORTING = "supporting"  # something that the pods of other objects use


class WorkloadKind(NamedTuple):
    """One row of the table.

    A *signal* is a condition or a status field with its value, as in `Complete=True`. Commas join fields that must
    all hold.
    """

    object_class: ObjectClass
    may_have_pods: bool = True
    pod_sets: Callable[[Manifest], PodSets] | None = None  # None if we cannot read its pods
    endings: frozenset[str] = frozenset()  # the signals that show that it has finished
    available: str = ""  # the status field that counts its available replicas, if the type config names none
    contains_others: bool = False  # deleting it deletes other objects
    is_known: bool = True
    # How many seconds a job's pods keep running after it has finished with these signals.
    shutdown_delay: Callable[[Manifest, Collection[str]], float] = lambda _job, _endings: 0


def _stateless(pod_sets: Callable[[Manifest], PodSets] | None, available: str = "") -> WorkloadKind:
    return WorkloadKind(ObjectClass.STATELESS, pod_sets=pod_sets, available=available)


def _stateful(pod_sets: Callable[[Manifest], PodSets] | None, *endings: str) -> WorkloadKind:
    return WorkloadKind(ObjectClass.STATEFUL, pod_sets=pod_sets, endings=frozenset(endings))


_AVAILABLE = "status.availableReplicas"
_STORAGE = WorkloadKind(ObjectClass.STATEFUL, may_have_pods=False)
_CONTAINER = _STORAGE._replace(contains_others=True)
_SUPPORTING = WorkloadKind(ObjectClass.SUPPORTING, may_have_pods=False)
_UNKNOWN = WorkloadKind(ObjectClass.STATEFUL, is_known=False)
_UNKNOWN_JOB = _stateful(None, "Complete=True", "Completed=True", "Succeeded=True", "Failed=True")
_KUBEFLOW_JOB = _stateful(podsets.of_training_job, "Succeeded=True", "Failed=True")
_TEKTON_RUN = _stateful(None, "Succeeded=True", "Succeeded=False")
_PHASES = ("status.phase=Succeeded", "status.phase=Failed")

# By API group and kind.
_KINDS: dict[tuple[str, str], WorkloadKind] = {
    ("apps", "Deployment"): _stateless(podsets.of_replicated, _AVAILABLE),
    ("apps", "ReplicaSet"): _stateless(podsets.of_replicated, _AVAILABLE),
    ("", "ReplicationController"): _stateless(podsets.of_replicated, _AVAILABLE),
    ("argoproj.io", "Rollout"): _stateless(podsets.of_replicated, _AVAILABLE),
    ("scheduler.kubeadmiral.io", "Placement"): _stateless(podsets.of_replicated, _AVAILABLE),
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"): _stateless(podsets.of_leader_worker_set, "status.readyReplicas"),
    ("ray.io", "RayService"): _stateless(podsets.of_ray_service),
    ("serving.knative.dev", "Service"): _stateless(operators.of_knative_service),
    ("serving.kserve.io", "InferenceService"): _stateless(operators.of_inference_service),
    # A DaemonSet counts as one pod, since the number of nodes differs between clusters.
    ("apps", "DaemonSet"): WorkloadKind(ObjectClass.SUPPORTING, pod_sets=podsets.of_replicated),
    ("apps", "StatefulSet"): _stateful(podsets.of_replicated)._replace(available=_AVAILABLE),
    ("", "Pod"): _stateful(podsets.of_pod, *_PHASES),
    ("batch", "Job"): _stateful(podsets.of_job, "Complete=True", "Failed=True"),
    ("batch", "CronJob"): _stateful(podsets.of_cron_job),
    ("jobset.x-k8s.io", "JobSet"): _stateful(podsets.of_job_set, "Completed=True", "Failed=True"),
    ("trainer.kubeflow.org", "TrainJob"): _stateful(operators.of_train_job, "Complete=True", "Failed=True"),
    ("ray.io", "RayCluster"): _stateful(podsets.of_ray_cluster),
    ("ray.io", "RayJob"): _stateful(
        podsets.of_ray_job,
        "status.jobDeploymentStatus=Complete",
        "status.jobDeploymentStatus=Failed",
        "status.jobDeploymentStatus=Failed,status.jobStatus=FAILED",  # deletion rules tell this from other failures
        "status.jobStatus=SUCCEEDED",
    )._replace(shutdown_delay=podsets.ray_shutdown_delay),
    ("argoproj.io", "Workflow"): _stateful(None, *_PHASES, "status.phase=Error"),
    ("sparkoperator.k8s.io", "SparkApplication"): _stateful(
        operators.of_spark_application,
        "status.applicationState.state=COMPLETED",
        "status.applicationState.state=FAILED",
    ),
    ("batch.volcano.sh", "Job"): _stateful(
        operators.of_volcano_job,
        "status.state.phase=Completed",
        "status.state.phase=Failed",
        "status.state.phase=Terminated",
    ),
    # A job is also FINISHED while it is suspended or upgraded, and the operator may restart one that has FAILED.
    ("flink.apache.org", "FlinkDeployment"): _stateful(
        operators.of_flink_deployment, "status.jobStatus.state=FINISHED,status.lifecycleState=STABLE"
    ),
    ("postgresql.cnpg.io", "Cluster"): _stateful(operators.of_postgres_cluster),
    ("tekton.dev", "PipelineRun"): _TEKTON_RUN,
    ("tekton.dev", "TaskRun"): _TEKTON_RUN,
    ("", "PersistentVolumeClaim"): _STORAGE,
    ("", "PersistentVolume"): _STORAGE,
    ("snapshot.storage.k8s.io", "VolumeSnapshot"): _STORAGE,
    ("snapshot.storage.k8s.io", "VolumeSnapshotContent"): _STORAGE,
    ("", "Namespace"): _CONTAINER,
    ("apiextensions.k8s.io", "CustomResourceDefinition"): _CONTAINER,
    **{
        (group, kind): _SUPPORTING
        for group, listed in {
            "": "ConfigMap Endpoints LimitRange PodTemplate ResourceQuota Secret Service ServiceAccount",
            "extensions": "Ingress",
            "monitoring.coreos.com": "AlertmanagerConfig PodMonitor Probe PrometheusRule ScrapeConfig ServiceMonitor",
            "cert-manager.io": "Certificate ClusterIssuer Issuer",
            "external-secrets.io": "ClusterExternalSecret ClusterSecretStore ExternalSecret SecretStore",
            "bitnami.com": "SealedSecret",
            "secrets-store.csi.x-k8s.io": "SecretProviderClass",
            "keda.sh": "ClusterTriggerAuthentication ScaledObject TriggerAuthentication",
            "argoproj.io": "AnalysisTemplate ClusterAnalysisTemplate ClusterWorkflowTemplate WorkflowTemplate",
            "cilium.io": "CiliumClusterwideNetworkPolicy CiliumNetworkPolicy",
            "route.openshift.io": "Route",
            "snapshot.storage.k8s.io": "VolumeSnapshotClass",
        }.items()
        for kind in listed.split()
    },
}
# Every kind in these API groups is supporting.
_SUPPORTING_GROUPS = frozenset(
    {
        "admissionregistration.k8s.io",
        "apiregistration.k8s.io",
        "autoscaling",
        "autoscaling.k8s.io",
        "discovery.k8s.io",
        "flowcontrol.apiserver.k8s.io",
        "gateway.networking.k8s.io",
        "networking.istio.io",
        "networking.k8s.io",
        "node.k8s.io",
        "policy",
        "rbac.authorization.k8s.io",
        "resource.k8s.io",
        "scheduling.k8s.io",
        "security.istio.io",
        "storage.k8s.io",
        "traefik.io",
    }
)
ENDINGS = frozenset().union(*(kind.endings for kind in (*_KINDS.values(), _KUBEFLOW_JOB, _UNKNOWN_JOB)))


@lru_cache(maxsize=4096)
def of(type_id: TypeId) -> WorkloadKind:
    """The row for a type, whatever its version. A kind that the table does not know is stateful."""
    return named(type_id.group, type_id.kind)


def named(group: str, kind: str) -> WorkloadKind:
    if found := _KINDS.get((group, kind)):
        return found
    if group in _SUPPORTING_GROUPS:
        return _SUPPORTING
    # A ScaledJob or a custom CronJob starts jobs, and never ends itself.
    if kind.endswith("Job") and not kind.endswith(("CronJob", "ScaledJob")):
        return _KUBEFLOW_JOB if group == "kubeflow.org" else _UNKNOWN_JOB
    return _UNKNOWN


def pod_sets(type_id: TypeId, workload: Manifest, custom: tuple[Described, ...] | None = None) -> PodSets | None:
    """The workload's pods, or None if we cannot find them. Raises ValueError if a count cannot be read."""
    if custom is not None:
        found = podsets.as_described(workload, custom)
    elif reader := of(type_id).pod_sets:
        found = reader(workload)
    else:
        return None
    if len(found.sets) > podsets.MAX_POD_SETS:
        raise PodLimitError(f"it has more than the limit of {podsets.MAX_POD_SETS} pod sets")
    return found._replace(sets=[each for each in found.sets if each.pods])


def unknown_pods_message(type_id: TypeId) -> str:
    advice = f"describe them in its type config's annotation {keys.POD_SETS}, which is [] for a kind without pods"
    return f"the pods of a {type_id.kind} are not known; {advice}"
