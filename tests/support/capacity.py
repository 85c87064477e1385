"""Manifests for node reports, jobs that need GPUs, priorities and limits."""

from kubeadmiral_py.api import keys, kinds, times
from kubeadmiral_py.api.mergepatch import merge
from tests.support.build import NAMESPACE, START, Scene, cluster, policy, profile
from tests.support.moves import JOB_TYPE, job, serving_jobs

GPU = keys.GPU


def nodes(count=1, *, cpu=8, free=None, gpus=None, free_gpus=None, pods=None, **more):
    allocatable = {"cpu": str(cpu)} | ({} if gpus is None else {GPU: str(gpus)}) | ({"pods": str(pods)} if pods else {})
    left = (
        allocatable
        | ({} if free is None else {"cpu": str(free)})
        | ({} if free_gpus is None else {GPU: str(free_gpus)})
    )
    return {"count": count, "allocatable": allocatable, "free": left, **more}


def report(name, *groups, at=START, **status):
    return kinds.NODE_REPORT.manifest(
        name, status={"observedAt": times.format_time(at), "nodes": list(groups), **status}
    )


def with_pod(obj, **spec):
    return merge(obj, {"spec": {"template": {"spec": {"template": {"spec": spec}}}}})


def training(name="web", pods=1, gpus=8, *, priority=None, created=None, **options):
    container = {"name": "main", "resources": {"limits": {GPU: str(gpus)}}}
    obj = with_pod(job(name, **options), containers=[container], priorityClassName=priority)
    metadata = {"creationTimestamp": times.format_time(created)} if created else {}
    return merge(obj, {"metadata": metadata, "spec": {"template": {"spec": {"parallelism": pods}}}})


def gpu_cluster(name, free, size=None, **options):
    resources = {"allocatable": {GPU: str(size or free)}, "available": {GPU: str(free)}}
    return merge(serving_jobs(cluster(name, **options)), {"status": {"resources": resources}})


def batch(*manifests, mode="Duplicate", **spec):
    return Scene(JOB_TYPE, profile(config={"Gang": {}}), policy(mode=mode, schedulingProfile="x", **spec), *manifests)


def priority_class(name, value):
    return kinds.PRIORITY_CLASS.manifest(name, value=value)


def limit(name="team", quota=None, **labels):
    spec = ({"quota": quota} if quota else {}) | ({"clusterSelector": {"matchLabels": labels}} if labels else {})
    return kinds.PLACEMENT_LIMIT.manifest(name, NAMESPACE, spec=spec)
