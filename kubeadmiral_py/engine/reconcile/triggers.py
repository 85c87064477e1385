"""Whether the difference between two trigger records reschedules an object, or is deferred."""

from typing import NamedTuple

from kubeadmiral_py.api import gojson, keys
from kubeadmiral_py.engine.formats.fleet_revision import FleetRevision
from kubeadmiral_py.engine.formats.trigger_record import TriggerRecord
from kubeadmiral_py.engine.model.policy import Policy

_SCHEDULING_ANNOTATIONS = sorted((*keys.OVERRIDES, keys.FOLLOWS_OBJECT, keys.DRY_RUN, keys.APPLIED_MIGRATION))
_NO_ANNOTATIONS = gojson.digest({})
_ALWAYS = (
    ("annotations", "a scheduling annotation changed"),
    ("replicas", "the replica count changed"),
    ("request", "the resource request changed"),
    ("policy", "the object names another policy"),
    ("auto_migration", "the auto-migration report changed"),
    ("first_ordinal", "the first ordinal changed"),
    ("ended_migrations", "a migration's validUntil passed"),
)


class Trigger(NamedTuple):
    cause: str | None = None
    deferred: tuple[str, ...] = ()
    by_cluster: bool = False  # a cluster's change is the only cause


def annotations_hash(annotations: dict[str, str]) -> str:
    present = {name: annotations[name] for name in _SCHEDULING_ANNOTATIONS if name in annotations}
    return gojson.digest(present) if present else _NO_ANNOTATIONS


def compare(
    old: TriggerRecord, old_fleet: FleetRevision, new: TriggerRecord, new_fleet: FleetRevision, policy: Policy | None
) -> Trigger:
    if old != new:
        for field, cause in _ALWAYS:
            if getattr(old, field) != getattr(new, field):
                return Trigger(cause)
    elif old_fleet is new_fleet:
        return Trigger()
    if policy is None:
        return Trigger("the fleet changed", by_cluster=True)

    rules = policy.spec.reschedule_policy
    if rules.disable_rescheduling:
        return Trigger(deferred=("disableRescheduling:true",))
    if (when := rules.reschedule_when) is None:
        return Trigger(deferred=("rescheduleWhen:nil",))

    fleet = old_fleet.change_to(new_fleet)
    deferred = []
    for changed, switch, is_on, cause in (
        (old != new, "policyContentChanged", when.policy_content_changed, "the policy or its profile was edited"),
        (fleet.labels, "clusterLabelsChanged", when.cluster_labels_changed, "a cluster's labels changed, or it left"),
        (fleet.taints, "", True, "a cluster's taints changed, or it left"),
        (fleet.types, "clusterAPIResourcesChanged", when.cluster_api_resources_changed, "a cluster's types changed"),
        (fleet.joined, "clusterJoined", when.cluster_joined, "a cluster joined"),
    ):
        if changed and is_on:
            return Trigger(cause, by_cluster=switch != "policyContentChanged")
        if changed:
            deferred.append(f"{switch}:false")
    return Trigger(deferred=tuple(deferred))
