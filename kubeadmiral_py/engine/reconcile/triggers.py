"""Whether what has changed since an object's last decision schedules it again, or is deferred."""

from typing import NamedTuple

from kubeadmiral_py.engine.formats.fleet_revision import FleetRevision
from kubeadmiral_py.engine.formats.trigger_record import ALWAYS_TRIGGER, TriggerRecord
from kubeadmiral_py.engine.framework.trigger import Trigger
from kubeadmiral_py.engine.model.policy import Policy
from kubeadmiral_py.engine.reconcile import evidence
from kubeadmiral_py.engine.reconcile.resolve import ResolvedObject


class Basis(NamedTuple):
    """What a decision made now would be based on, and the fleet that the last one was."""

    record: TriggerRecord
    fleet: FleetRevision
    recorded_fleet: FleetRevision | None  # None if there was no decision, or its revision is lost
    stands_in: bool  # the present fleet is to be recorded in place of a lost one

    @classmethod
    def of(cls, resolved: ResolvedObject, now: float) -> "Basis":
        world, obj = resolved.world, resolved.obj
        recorded = world.recorded_fleet(obj)
        stands_in = recorded is None and evidence.may_stand_in(world, obj, now)
        return cls(resolved.record(now), evidence.fleet_for(world, obj, recorded, now), recorded, stands_in)


def since_last_decision(resolved: ResolvedObject, basis: Basis, *, force: bool) -> Trigger:
    """KubeAdmiral's rules, which docs/policies.md lists."""
    stored = resolved.obj.stored
    if stored is None or force:
        return Trigger("it has not been scheduled yet")
    # Lost bookkeeping must move nothing, so a missing revision is taken to be the present one.
    old, old_fleet = stored.record, basis.recorded_fleet or basis.fleet
    if old == basis.record:
        if old_fleet is basis.fleet:
            return Trigger()
    else:
        for field, cause in ALWAYS_TRIGGER:
            if getattr(old, field) != getattr(basis.record, field):
                return Trigger(cause)
    if resolved.policy is None:
        return Trigger("the fleet changed", by_cluster=True)
    return _as_the_policy_allows(resolved.policy, old != basis.record, old_fleet, basis.fleet)


def _as_the_policy_allows(policy: Policy, was_edited: bool, old: FleetRevision, new: FleetRevision) -> Trigger:
    rules = policy.spec.reschedule_policy
    if rules.disable_rescheduling:
        return Trigger(deferred=("disableRescheduling:true",))
    if (when := rules.reschedule_when) is None:
        return Trigger(deferred=("rescheduleWhen:nil",))
    fleet = old.change_to(new)
    deferred = []
    for changed, switch, is_on, cause in (
        (was_edited, "policyContentChanged", when.policy_content_changed, "the policy or its profile was edited"),
        (fleet.labels, "clusterLabelsChanged", when.cluster_labels_changed, "a cluster's labels changed, or it left"),
        (fleet.taints, "", True, "a cluster's taints changed, or it left"),
        (fleet.types, "clusterAPIResourcesChanged", when.cluster_api_resources_changed, "a cluster's types changed"),
        (fleet.joined, "clusterJoined", when.cluster_joined, "a cluster joined"),
    ):
        if changed and is_on:
            is_edit = switch == "policyContentChanged"
            return Trigger(cause, by_cluster=not is_edit, by_fleet=not is_edit)
        if changed:
            deferred.append(f"{switch}:false")
    return Trigger(deferred=tuple(deferred))
