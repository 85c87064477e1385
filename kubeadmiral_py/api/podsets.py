"""Where each kind of workload keeps its pod templates, and how many pods of each it runs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.kinds import Manifest, TypeId
from kubeadmiral_py.api.podspec import dig

MAX_POD_SETS = 100


class Found(NamedTuple):
    """One pod set: a pod template, and its pods in one replica of the workload."""

    name: str
    template: Any
    pods: int


class PodSets(NamedTuple):
    """A whole copy of a workload is so many replicas, each of which is all of these pod sets."""

    sets: list[Found]
    replicas: int


class Described(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An entry of a type config's `pod-sets` annotation: two dotted paths. With no `count` there is one pod."""

    template: str
    count: str = ""


def described(text: str) -> tuple[Described, ...]:
    """Read that annotation. Raises ValueError."""
    entries = msgspec.json.decode(text, type=tuple[Described, ...])
    if len(entries) > MAX_POD_SETS:
        raise ValueError(f"it has more than the limit of {MAX_POD_SETS} pod sets")
    return entries


def find(type_id: TypeId, workload: Manifest, custom: tuple[Described, ...] | None = None) -> PodSets | None:
    """None if the kind is not known to have pods. Raises ValueError if a count cannot be read."""
    if custom is not None:
        found = _as_described(workload, custom)
    elif reader := _READERS.get(_unversioned(type_id)):
        found = reader(workload)
    elif _unversioned(type_id)[0] == "kubeflow.org" and type_id.kind.endswith("Job"):
        found = _training_job(workload)
    else:
        return None
    if len(found.sets) > MAX_POD_SETS:
        raise ValueError(f"it has more than the limit of {MAX_POD_SETS} pod sets")
    return found._replace(sets=[each for each in found.sets if each.pods])


def may_have_pods(type_id: TypeId) -> bool:
    """False for Kubernetes' own kinds that run none, such as a ConfigMap or a Service."""
    group, _ = _unversioned(type_id)
    return _unversioned(type_id) in _READERS or ("." in group and not group.endswith(".k8s.io"))


def unknown_message(type_id: TypeId) -> str:
    return f"the pods of a {type_id.kind} are not known; describe them in its type config's annotation {keys.POD_SETS}"


def _unversioned(type_id: TypeId) -> tuple[str, str]:
    return type_id.api_version.rpartition("/")[0], type_id.kind


def at(value: Any, path: str) -> Any:
    """Like `dig`, with dots, and with a number for an item of a list."""
    for step in filter(None, path.split(".")):
        is_item = isinstance(value, list) and step.isdecimal() and int(step) < len(value)
        value = value[int(step)] if is_item else dig(value, (step,))
    return value


def _count(value: Any, path: str, default: int = 1) -> int:
    count = at(value, path) if path else None
    if count is None:
        return default
    if isinstance(count, bool) or not isinstance(count, int | float) or not 0 <= count < 2**31 or count != int(count):
        raise ValueError(f"{path} must be an integer, 0 or more, not {count!r:.40}")
    return int(count)


def _items(value: Any, path: str) -> list[Any]:
    found = at(value, path)
    return found[: MAX_POD_SETS + 1] if isinstance(found, list) else []


def _replicated(workload: Manifest) -> PodSets:
    return PodSets([Found("main", at(workload, "spec.template"), 1)], _count(workload, "spec.replicas"))


def _pods_of_job(spec: Any) -> int:
    parallelism = _count(spec, "parallelism")
    return min(parallelism, _count(spec, "completions", parallelism))


def _job(spec: Any) -> PodSets:
    return PodSets([Found("main", at(spec, "template"), 1)], _pods_of_job(spec))


def _job_set(workload: Manifest) -> PodSets:
    sets = []
    for job in _items(workload, "spec.replicatedJobs"):
        spec = at(job, "template.spec")
        sets.append(Found(str(at(job, "name")), at(spec, "template"), _count(job, "replicas") * _pods_of_job(spec)))
    return PodSets(sets, 1)


def _training_job(workload: Manifest) -> PodSets:
    """Kubeflow's kinds differ only in the name of the field, such as `pytorchReplicaSpecs`."""
    spec = at(workload, "spec")
    fields = [value for name, value in spec.items() if name.endswith("ReplicaSpecs")] if isinstance(spec, dict) else []
    if not fields or not isinstance(fields[0], dict):
        raise ValueError("it has no field of replica specs")
    return PodSets([Found(role, at(each, "template"), _count(each, "replicas")) for role, each in fields[0].items()], 1)


def _ray_cluster(spec: Any) -> PodSets:
    sets = [Found("head", at(spec, "headGroupSpec.template"), 1)]
    for group in _items(spec, "workerGroupSpecs"):
        replicas = max(_count(group, "replicas", 0), _count(group, "minReplicas", 0))
        replicas = 0 if at(group, "suspend") is True else min(replicas, _count(group, "maxReplicas", replicas))
        sets.append(Found(str(at(group, "groupName")), at(group, "template"), replicas * _count(group, "numOfHosts")))
    return PodSets(sets, 1)


def _ray_job(workload: Manifest) -> PodSets:
    """One that selects an existing cluster runs no pods but its submitter."""
    cluster, submitter = at(workload, "spec.rayClusterSpec"), at(workload, "spec.submitterPodTemplate")
    sets = _ray_cluster(cluster).sets if cluster else []
    return PodSets([*sets, Found("submitter", submitter, 1)] if submitter else sets, 1)


def _leader_worker_set(workload: Manifest) -> PodSets:
    group = at(workload, "spec.leaderWorkerTemplate")
    worker, workers = at(group, "workerTemplate"), max(0, _count(group, "size") - 1)
    sets = [Found("leader", at(group, "leaderTemplate") or worker, 1), Found("worker", worker, workers)]
    return PodSets(sets, _count(workload, "spec.replicas"))


def _as_described(workload: Manifest, entries: tuple[Described, ...]) -> PodSets:
    sets = [Found(entry.template, at(workload, entry.template), _count(workload, entry.count)) for entry in entries]
    # The pods of a lone set are its replicas, so that it can be divided.
    return PodSets([sets[0]._replace(pods=1)], sets[0].pods) if len(sets) == 1 else PodSets(sets, 1)


_READERS: dict[tuple[str, str], Callable[[Manifest], PodSets]] = {
    ("apps", "Deployment"): _replicated,
    ("apps", "ReplicaSet"): _replicated,
    ("apps", "StatefulSet"): _replicated,
    ("apps", "DaemonSet"): _replicated,  # counted as one pod, as the number of nodes is the cluster's affair
    ("", "ReplicationController"): _replicated,
    ("argoproj.io", "Rollout"): _replicated,
    ("scheduler.kubeadmiral.io", "Placement"): _replicated,
    ("", "Pod"): lambda pod: PodSets([Found("main", pod, 1)], 1),
    ("batch", "Job"): lambda job: _job(at(job, "spec")),
    ("batch", "CronJob"): lambda cron_job: _job(at(cron_job, "spec.jobTemplate.spec")),
    ("jobset.x-k8s.io", "JobSet"): _job_set,
    ("ray.io", "RayCluster"): lambda cluster: _ray_cluster(at(cluster, "spec")),
    ("ray.io", "RayJob"): _ray_job,
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"): _leader_worker_set,
}
