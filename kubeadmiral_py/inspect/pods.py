"""What a workload runs on one cluster, and what stops if that cluster is powered off."""

from collections.abc import Iterator
from typing import Any

from kubeadmiral_py.api import keys, podsets, podspec, workload_kinds
from kubeadmiral_py.api.kinds import TypeId
from kubeadmiral_py.engine import FederatedObject, ObjectClass, World, finished_on

DEFAULT_GRACE_SECONDS = 30


def is_job(type_id: TypeId) -> bool:
    """Whether the kind runs to completion like a Job, or starts Jobs like a CronJob."""
    kind = workload_kinds.of(type_id)
    return bool(kind.endings) or kind.pod_sets is podsets.of_cron_job


def is_dry_run(obj: FederatedObject) -> bool:
    """Whether the object is marked as a dry run, and has never been delivered to a cluster."""
    return obj.annotations.get(keys.DRY_RUN) == "true" and not obj.delivery


def has_pods(world: World, obj: FederatedObject, cluster: str) -> bool:
    """Whether the object may have pods on one of its clusters. It has none at 0 replicas, or as a finished job."""
    if not world.classify(obj).may_have_pods or is_dry_run(obj) or cluster in finished_on(obj, world.status_of(obj)):
        return False
    if world.replicas_by_cluster(obj).get(cluster, obj.copy_size):
        return True
    status = world.status_of(obj)
    if status and (member := status.members().get(cluster)) and member.runs_at_zero:
        return True
    config = world.type_config(obj.template.type_id)
    return bool(config and obj.entries.overridden_counts(config.replicas_pointer).get(cluster))


def other_copies(world: World, obj: FederatedObject, cluster: str) -> list[str]:
    """The other clusters that run a full copy of a duplicated object, are ready, and are not being drained."""
    index = world.fleet.index
    whole = (name for name, count in world.counts(obj).items() if count is None and name != cluster)
    return [name for name in whole if not (index.is_down(name) or name in index.draining)]


def blocks_drain(world: World, obj: FederatedObject, cluster: str) -> bool:
    """Whether powering off the cluster would stop pods that are stateful, or have no copy on another cluster."""
    object_class = world.classify(obj).object_class
    if object_class is ObjectClass.SUPPORTING or not has_pods(world, obj, cluster):
        return False
    is_whole_copy = world.counts(obj).get(cluster) is None
    return object_class is ObjectClass.STATEFUL or not (is_whole_copy and other_copies(world, obj, cluster))


def grace_seconds(obj: FederatedObject) -> int:
    """The longest terminationGracePeriodSeconds among the object's pods."""
    specs = (each for _, each in mappings(obj.template.manifest()) if isinstance(each.get("containers"), list))
    given = (spec.get("terminationGracePeriodSeconds") for spec in specs)
    seconds = (each if isinstance(each, int) and each >= 0 else DEFAULT_GRACE_SECONDS for each in given)
    return max(seconds, default=DEFAULT_GRACE_SECONDS)


def claim_names(obj: FederatedObject) -> list[str]:
    """The names of the PersistentVolumeClaims that the object's pods mount."""
    named = (podspec.dig(each, ("persistentVolumeClaim", "claimName")) for _, each in mappings(obj.template.manifest()))
    return sorted({name for name in named if isinstance(name, str)})


def mappings(value: Any, path: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """Every mapping in a manifest with its path, such as `.spec.template`. This finds pod specs in custom kinds too."""
    if isinstance(value, dict):
        yield path, value
        for name, inner in value.items():
            yield from mappings(inner, f"{path}.{name}")
    elif isinstance(value, list):
        for place, inner in enumerate(value):
            yield from mappings(inner, f"{path}[{place}]")
