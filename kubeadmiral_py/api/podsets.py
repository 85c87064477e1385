"""Reading a workload's pod templates, and how many pods of each it runs. `workload_kinds.py` picks the reader."""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

import msgspec

from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.api.podspec import dig

MAX_POD_SETS = 100
# The resources of the containers that KubeRay adds.
_RAY_SUBMITTER = {"requests": {"cpu": "500m", "memory": "200Mi"}, "limits": {"cpu": "1", "memory": "1Gi"}}
_RAY_AUTOSCALER = {"requests": {"cpu": "500m", "memory": "512Mi"}, "limits": {"cpu": "500m", "memory": "512Mi"}}


class Found(NamedTuple):
    """One pod set: a pod template, and its pods in one replica of the workload."""

    name: str
    template: Any
    pods: int


class Inheriting(NamedTuple):
    """A `resources` field whose defaults come from a runtime object in the member. We know only what it sets."""

    field: str
    named: frozenset[str]


class PodSets(NamedTuple):
    """A workload's number of replicas, and the pod sets that make up one replica."""

    sets: list[Found]
    replicas: int
    unknown: str = ""  # why it may request more than this, of any resource
    inheriting: tuple[Inheriting, ...] = ()

    @classmethod
    def of(cls, sets: list[Found], unknown: str = "", inheriting: tuple[Inheriting, ...] = ()) -> "PodSets":
        """With only one set, each pod counts as a replica, so that the workload can be divided between clusters."""
        sets, replicas = ([sets[0]._replace(pods=1)], sets[0].pods) if len(sets) == 1 else (sets, 1)
        return cls(sets, replicas, unknown, inheriting)


class Described(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An entry of a type config's `pod-sets` annotation: two dotted paths. With no `count` there is one pod."""

    template: str
    count: str = ""


def described(text: str) -> tuple[Described, ...]:
    """Parse a type config's `pod-sets` annotation. Raises ValueError."""
    entries = msgspec.json.decode(text, type=tuple[Described, ...])
    if len(entries) > MAX_POD_SETS:
        raise ValueError(f"it has more than the limit of {MAX_POD_SETS} pod sets")
    return entries


def at(value: Any, path: str) -> Any:
    """Like `dig`, with dots, and with a number for an item of a list."""
    for step in filter(None, path.split(".")):
        is_item = isinstance(value, list) and step.isdecimal() and int(step) < len(value)
        value = value[int(step)] if is_item else dig(value, (step,))
    return value


def count_at(value: Any, path: str, default: int = 1) -> int:
    count = at(value, path) if path else None
    if count is None:
        return default
    if isinstance(count, bool) or not isinstance(count, int | float) or not 0 <= count < 2**31 or count != int(count):
        raise ValueError(f"{path} must be an integer, 0 or more, not {count!r:.40}")
    return int(count)


def items_at(value: Any, path: str) -> list[Any]:
    found = at(value, path)
    return found[: MAX_POD_SETS + 1] if isinstance(found, list) else []


def with_container(template: Any, name: str, resources: Any) -> Any:
    """A copy of a pod template with one more container. A malformed template is left for its reader to refuse."""
    if not isinstance(containers := at(template, "spec.containers"), list):
        return template
    return merge(template, {"spec": {"containers": [*containers, {"name": name, "resources": resources}]}})


def of_replicated(workload: Manifest) -> PodSets:
    return PodSets([Found("main", at(workload, "spec.template"), 1)], count_at(workload, "spec.replicas"))


def _pods_of_job(spec: Any) -> int:
    parallelism = count_at(spec, "parallelism")
    return min(parallelism, count_at(spec, "completions", parallelism))


def _job(spec: Any) -> PodSets:
    return PodSets([Found("main", at(spec, "template"), 1)], _pods_of_job(spec))


def of_job_set(workload: Manifest) -> PodSets:
    sets = []
    for job in items_at(workload, "spec.replicatedJobs"):
        spec = at(job, "template.spec")
        sets.append(Found(str(at(job, "name")), at(spec, "template"), count_at(job, "replicas") * _pods_of_job(spec)))
    return PodSets(sets, 1)


def of_training_job(workload: Manifest) -> PodSets:
    """Kubeflow's kinds differ only in the name of the field, such as `pytorchReplicaSpecs`."""
    spec = at(workload, "spec")
    fields = [value for name, value in spec.items() if name.endswith("ReplicaSpecs")] if isinstance(spec, dict) else []
    if not fields or not isinstance(fields[0], dict):
        raise ValueError("it has no field of replica specs")
    sets = []
    for role, each in fields[0].items():
        default = 0 if (workload.get("kind"), role) == ("MPIJob", "Worker") else 1
        sets.append(Found(role, at(each, "template"), count_at(each, "replicas", default)))
    return PodSets(sets, 1)


def _ray_cluster(spec: Any) -> PodSets:
    head = at(spec, "headGroupSpec.template")
    if at(spec, "enableInTreeAutoscaling") is True:
        given = at(spec, "autoscalerOptions.resources")
        head = with_container(head, "autoscaler", _RAY_AUTOSCALER if given is None else given)
    sets = [Found("head", head, 1)]
    for group in items_at(spec, "workerGroupSpecs"):
        replicas = max(count_at(group, "replicas", 0), count_at(group, "minReplicas", 0))
        replicas = 0 if at(group, "suspend") is True else min(replicas, count_at(group, "maxReplicas", replicas))
        sets.append(Found(str(at(group, "groupName")), at(group, "template"), replicas * count_at(group, "numOfHosts")))
    return PodSets(sets, 1)


def of_ray_job(workload: Manifest) -> PodSets:
    """A RayJob's pods. If it selects an existing RayCluster, it runs only its submitter."""
    spec = at(workload, "spec")
    sets = [] if at(spec, "clusterSelector") else _ray_cluster(at(spec, "rayClusterSpec")).sets
    mode = at(spec, "submissionMode") or "K8sJobMode"
    if mode == "K8sJobMode":
        default = {"spec": {"containers": [{"name": "submitter", "resources": _RAY_SUBMITTER}]}}
        sets.append(Found("submitter", at(spec, "submitterPodTemplate") or default, 1))
    elif mode == "SidecarMode" and sets:
        sets[0] = Found("head", with_container(sets[0].template, "submitter", _RAY_SUBMITTER), 1)
    return PodSets(sets, 1)


def ray_shutdown_delay(job: Manifest, endings: Collection[str]) -> float:
    """The seconds for which KubeRay keeps the cluster of a RayJob that has these endings. By default, for ever.

    `DeleteWorkers` leaves the head, and a RayJob that deletes itself is still placed, so only `DeleteCluster` counts.
    """
    spec, shown = at(job, "spec"), ",".join(endings).split(",")
    if at(spec, "clusterSelector"):
        return 0
    strategy, ttl = at(spec, "deletionStrategy"), at(spec, "ttlSecondsAfterFinished")
    rules = [(at(spec, "shutdownAfterJobFinishes") is True and not strategy, ttl)]
    for field, outcome in (("onSuccess", "SUCCEEDED"), ("onFailure", "FAILED")):
        rules.append(
            (at(strategy, f"{field}.policy") == "DeleteCluster" and f"status.jobStatus={outcome}" in shown, ttl)
        )
    for rule in items_at(strategy, "deletionRules"):
        when = at(rule, "condition")
        is_met = any(f"status.{field}={at(when, field)}" in shown for field in ("jobStatus", "jobDeploymentStatus"))
        rules.append((is_met and at(rule, "policy") == "DeleteCluster", at(when, "ttlSeconds")))
    delays = (seconds or 0 for applies, seconds in rules if applies)
    return min((each for each in delays if isinstance(each, int) and 0 <= each < 2**31), default=math.inf)


def of_leader_worker_set(workload: Manifest) -> PodSets:
    group = at(workload, "spec.leaderWorkerTemplate")
    worker, workers = at(group, "workerTemplate"), max(0, count_at(group, "size") - 1)
    sets = [Found("leader", at(group, "leaderTemplate") or worker, 1), Found("worker", worker, workers)]
    return PodSets(sets, count_at(workload, "spec.replicas"))


def as_described(workload: Manifest, entries: tuple[Described, ...]) -> PodSets:
    return PodSets.of(
        [Found(each.template, at(workload, each.template), count_at(workload, each.count)) for each in entries]
    )


def of_pod(pod: Manifest) -> PodSets:
    return PodSets([Found("main", pod, 1)], 1)


def of_job(job: Manifest) -> PodSets:
    return _job(at(job, "spec"))


def of_cron_job(cron_job: Manifest) -> PodSets:
    return _job(at(cron_job, "spec.jobTemplate.spec"))


def of_ray_service(service: Manifest) -> PodSets:
    return _ray_cluster(at(service, "spec.rayClusterConfig"))


def of_ray_cluster(cluster: Manifest) -> PodSets:
    return _ray_cluster(at(cluster, "spec"))
