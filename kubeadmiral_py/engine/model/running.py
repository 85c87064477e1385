"""What each member really runs of a workload, by its last report. A count that is not known is None, and never 0."""

from typing import NamedTuple

from kubeadmiral_py.api import keys
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.status import CollectedStatus, MemberStatus
from kubeadmiral_py.engine.model.type_config import TypeConfig

READY_CONDITIONS = ("Ready", "Available")


class Running(NamedTuple):
    """One cluster of a workload's placement."""

    written: int  # the scheduler's count, which is only a floor if the member has an autoscaler
    wanted: int  # what the member should run, after an OverridePolicy or its autoscaler
    desired: int | None = None  # the member's own `spec.replicas`
    available: int | None = None
    ready: int | None = None
    maximum: int | None = None  # the maxReplicas of an autoscaler whose floor we set
    is_autoscaled: bool = False


def retains_replicas(obj: FederatedObject) -> bool:
    """Whether KubeAdmiral leaves the count of an existing copy to the member, so that ours has no effect on it."""
    return obj.annotations.get(keys.RETAIN_REPLICAS) == "true"


def running(obj: FederatedObject, config: TypeConfig, status: CollectedStatus | None) -> dict[str, Running]:
    """For each cluster of the stored placement, whether or not the cluster is ready."""
    members, is_retained = status.members() if status else {}, retains_replicas(obj)
    overridden, found = obj.entries.overridden_counts(config.replicas_pointer), {}
    for name, written in obj.running(obj.entries.counts(config.replicas_pointer)).items():
        wanted, member = overridden.get(name, written), members.get(name)
        if member is None or member.error:
            found[name] = Running(written, wanted, is_autoscaled=is_retained)
            continue
        desired, maximum = member.counts.get("spec.replicas"), member.autoscaler_maximum
        if desired is not None and (is_retained or maximum is not None):
            wanted = desired if is_retained else max(wanted, desired)
        available = available_count(config, member) if config.available_path else _by_condition(member, wanted)
        ready = member.counts.get("status.readyReplicas", available)
        if member.inferred_for is not None and (available or 0) < wanted:
            desired = ready = None
        found[name] = Running(written, wanted, desired, available, ready, maximum, is_retained or maximum is not None)
    return found


def available_count(config: TypeConfig, member: MemberStatus, replicas: int = 0) -> int | None:
    """The count in the type's field. Kubernetes omits a 0, but so does a collection that does not list the field."""
    counts = member.counts
    if config.available_path in counts:
        return counts[config.available_path]
    is_complete = config.collects_available and "status.observedGeneration" in counts
    all_pods = counts.get("status.replicas", counts.get("spec.replicas", replicas))
    return 0 if is_complete or 0 < all_pods <= counts.get("status.unavailableReplicas", 0) else None


def staying(available: int, desired: int | None) -> int:
    """The available pods, less those above the member's own count, which are being stopped."""
    return available if desired is None else min(available, desired)


def _by_condition(member: MemberStatus, replicas: int) -> int | None:
    given = [member.conditions[name] for name in READY_CONDITIONS if name in member.conditions]
    return replicas * any(given) if given else None
