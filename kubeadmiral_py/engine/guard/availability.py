"""How many of a workload's replicas are available in each cluster, as far as the members' reports tell."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from kubeadmiral_py.api import workload_kinds
from kubeadmiral_py.api.workload_kinds import ObjectClass
from kubeadmiral_py.engine.formats import moves
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Workload
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.running import READY_CONDITIONS, available_count, retains_replicas, staying
from kubeadmiral_py.engine.model.status import (
    DELIVERED,
    STARTING_SECONDS,
    Delivered,
    Delivery,
    MemberStatus,
    parsed_time,
)
from kubeadmiral_py.engine.model.type_config import TypeConfig


class Availability(NamedTuple):
    """Of the replicas that one cluster has been told to run. Those that are in neither count are unknown."""

    available: int = 0
    unavailable: int = 0
    doubt: str = ""  # why not all of them are available
    has_none: bool = False  # it is known to have no ready pod that a removal would stop
    # No rollout is under way, so lowering the count removes the unavailable pods first. In a rollout, the Deployment
    # controller takes the cut from the old and the new ReplicaSet alike.
    is_rolled_out: bool = False
    is_rolling: bool = False  # its last report, however old, shows a rollout
    is_overridden: bool = False  # an OverridePolicy or `retain-replicas` sets its replicas, so our count has no effect


def availability(cycle: CycleState, generation: int = 0) -> dict[str, Availability]:
    """For each cluster that has replicas written. Reports from before the object's `generation` are not believed."""
    workload, index = cycle.workload, cycle.index
    obj, config = workload.source, workload.config
    delivery, members = Delivery.decode(obj.delivery), workload.status.members() if workload.status else {}
    delivered, is_synced = delivery.by_cluster(), delivery.has_reached(min(generation, obj.generation))
    overridden, found = obj.entries.overridden_counts(config.replicas_pointer), {}
    is_retained = retains_replicas(obj)
    for name, written in obj.running(workload.written).items():
        entry, replicas = delivered.get(name), overridden.get(name, written)
        if is_retained and name in members:
            replicas = members[name].counts.get("spec.replicas", replicas)
        if index.is_down(name):
            # Its pods may well be serving. Argo CD would delete them, and so would KubeAdmiral if the cluster were back
            # by the time of the delivery. With no status, though, the wait for their replacements could never end.
            is_reached = name in index.unready and (config.reaches_unready_clusters or workload.status is not None)
            found[name] = Availability(0, 0 if is_reached else replicas, "it is not ready", has_none=not is_reached)
            continue
        if name in index.gaps:
            known = Availability(doubt=f"it {index.gaps[name]}")
        elif not is_synced:
            known = Availability(doubt="the new placement has not been delivered to it yet")
        else:
            known = _reported(config, members.get(name), entry, replicas)
        if known.has_none and cycle.now < (trusted_at := _starting_since(workload, name) + STARTING_SECONDS):
            known = known._replace(
                has_none=False
            )  # its first pods may have become ready since the status was collected
            cycle.wake_at(trusted_at)
        if entry and entry.status != DELIVERED and known.doubt:
            known = known._replace(doubt=entry.message or f"its delivery is {entry.status}")
        if is_retained:
            known = known._replace(is_overridden=True)
        elif name in overridden:
            # A duplicated workload is meant to differ between clusters in this way, unless the copy is switched off.
            is_short = replicas < written and (workload.total is not None or not replicas)
            doubts = (known.doubt, _override_text(obj, replicas, written) if is_short else "")
            known = known._replace(doubt=", and ".join(filter(None, doubts)), is_overridden=True)
        found[name] = known._replace(is_rolling=True) if name in members and members[name].is_rolling else known
    return found


def _starting_since(workload: Workload, cluster: str) -> float:
    """When the cluster began to lack pods, as far as anything tells."""
    shortage = workload.status.shortage_on(cluster) if workload.status else None
    if shortage is None:
        return -math.inf
    return shortage.began or max(shortage.reported or -math.inf, parsed_time(workload.source.created) or -math.inf)


def with_outlived_status(cycle: CycleState, clusters: Iterable[str]) -> set[str]:
    """Those of these clusters whose copy has been deleted, though the CollectedStatus still has an entry for it."""
    workload = cycle.workload
    members = workload.status.members() if workload.status else {}
    found = {name for name in clusters if name in members and name not in workload.source.entries.placed}
    if not (found and workload.source.delivery):
        return set()
    delivered = Delivery.decode(workload.source.delivery).by_cluster()
    kept = {name for name, entry in delivered.items() if entry.status == DELIVERED}
    return {
        name for name in found - kept - moves.left_behind(workload.source.annotations).keys() if not members[name].error
    }


def _reported(config: TypeConfig, member: MemberStatus | None, entry: Delivered | None, replicas: int) -> Availability:
    is_counted = bool(config.available_path)
    has_conditions = member is not None and not member.conditions.keys().isdisjoint(READY_CONDITIONS)
    if not (is_counted or has_conditions or workload_kinds.of(config.type_id).object_class is ObjectClass.STATELESS):
        # The kind reports nothing that we can read, so its delivery is the only sign.
        is_delivered = entry is not None and entry.status == DELIVERED
        return Availability(replicas) if is_delivered else Availability(doubt="it has not been delivered")
    if member is None:
        return Availability(doubt="no status has come from it")
    if member.error:
        return Availability(doubt=f"its status has an error: {member.error:.200}")
    delivered_generation = entry.last_observed_generation if entry else 0
    if not member.is_current or (member.generation or delivered_generation) < delivered_generation:
        return Availability(doubt="its status is out of date")
    if is_counted:
        return _counted(config, member, replicas)
    is_ready = any(member.conditions.get(name) for name in READY_CONDITIONS)
    return Availability(replicas) if is_ready else Availability(doubt="its status has no true Ready condition")


def _counted(config: TypeConfig, member: MemberStatus, replicas: int) -> Availability:
    counts = member.counts
    reported, asked_for = available_count(config, member, replicas), counts.get("spec.replicas", replicas)
    if reported is None:
        if replicas:
            return Availability(doubt=f"its status has no {config.available_path}")
        reported = 0
    if reported and member.inferred_for not in (None, counts.get("status.lastHealthyReplicas")):
        return Availability(doubt="its Application is not Healthy yet")  # its old pods may have failed meanwhile
    reported = staying(reported, counts.get("spec.replicas"))
    if member.autoscaler_maximum is not None:
        # The count is a floor. What the autoscaler adds is not being cut, but what an earlier floor asked for is.
        asked_for = min(asked_for, max(replicas, counts.get("autoscaler.minReplicas", 0)))
    # An entry from before a cut still counts the pods that the cut removes.
    available = max(0, min(reported - max(0, asked_for - replicas), replicas))
    # An entry from before the cluster was given more replicas says nothing of those.
    is_about_all = asked_for >= replicas
    pods = counts.get("status.replicas")
    return Availability(
        available,
        replicas - min(reported, replicas) if is_about_all else 0,
        f"{available} of {replicas} are available" if available < replicas else "",
        has_none=is_about_all and not reported and not counts.get("status.readyReplicas"),
        is_rolled_out=asked_for == replicas and pods is not None and counts.get("status.updatedReplicas", 0) >= pods,
    )


def _override_text(obj: FederatedObject, replicas: int, written: int) -> str:
    policy = f"OverridePolicy {obj.override_policy}" if obj.override_policy else "an OverridePolicy"
    return f"{policy} sets its replicas to {replicas}, in place of {written}"
