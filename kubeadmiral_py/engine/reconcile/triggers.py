"""Comparing an object with its last decision, to find whether it is scheduled again or the change is deferred."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kubeadmiral_py.engine.formats.fleet_revision import FleetRevision
from kubeadmiral_py.engine.formats.held import Edit
from kubeadmiral_py.engine.formats.trigger_record import ALWAYS_TRIGGER, TriggerRecord
from kubeadmiral_py.engine.framework.cycle_state import Trigger
from kubeadmiral_py.engine.model.policy import Policy
from kubeadmiral_py.engine.reconcile import causes, evidence
from kubeadmiral_py.engine.reconcile.resolve import ResolvedObject

_EDIT = "policyContentChanged"
# In KubeAdmiral's order: each part of a `FleetChange`, its switch under `rescheduleWhen`, and that switch's field.
_FLEET_SWITCHES = (
    ("labels", "clusterLabelsChanged", "cluster_labels_changed"),
    ("taints", "", ""),
    ("types", "clusterAPIResourcesChanged", "cluster_api_resources_changed"),
    ("joined", "clusterJoined", "cluster_joined"),
)


class _Change(NamedTuple):
    switch: str  # empty if no switch can defer it
    field: str
    cause: str


class Basis(NamedTuple):
    """The inputs of a decision made now, and the fleet revision of the last decision."""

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
    """What has triggered since the last decision, by KubeAdmiral's rules. docs/policies.md lists them."""
    stored = resolved.obj.stored
    if stored is None or force:
        return Trigger("it has not been scheduled yet")
    # Lost bookkeeping must move nothing, so a missing revision is taken to be the present one.
    old, old_fleet = stored.record, basis.recorded_fleet or basis.fleet
    if old != basis.record:
        for field in ALWAYS_TRIGGER:
            if getattr(old, field) != getattr(basis.record, field):
                edit = _edit("object" if field in ("annotations", "policy") else "", resolved, old_fleet, basis)
                return Trigger(causes.of_object(field, old, basis.record, resolved), edit=edit)
    elif old_fleet is basis.fleet:
        return Trigger()
    if resolved.policy is None:
        return Trigger("the fleet changed", by_cluster=True)
    trigger = _as_the_policy_allows(resolved.policy, _changes(resolved, old, old_fleet, basis))
    return trigger._replace(edit=_edit(trigger.edit, resolved, old_fleet, basis))


def _edit(edit: Edit, resolved: ResolvedObject, old_fleet: FleetRevision, basis: Basis) -> Edit:
    """An edit counts as the only cause if none of the object's clusters has changed too."""
    if not edit or old_fleet is basis.fleet:
        return edit
    change = old_fleet.change_to(basis.fleet)
    return edit if set(resolved.obj.entries.placed).isdisjoint((*change.labels, *change.taints, *change.types)) else ""


def _changes(resolved: ResolvedObject, old: TriggerRecord, old_fleet: FleetRevision, basis: Basis) -> Iterator[_Change]:
    if old != basis.record:
        yield _Change(_EDIT, "policy_content_changed", causes.of_edit(old, basis.record, resolved))
    change = old_fleet.change_to(basis.fleet)
    for part, switch, field in _FLEET_SWITCHES:
        if getattr(change, part) and not (part == "types" and evidence.have_gone_blank(resolved.world, change.types)):
            yield _Change(switch, field, causes.of_fleet(part, old_fleet, basis.fleet, resolved.world.fleet.index))


def _as_the_policy_allows(policy: Policy, changes: Iterator[_Change]) -> Trigger:
    rules = policy.spec.reschedule_policy
    if rules.disable_rescheduling:
        return _deferred(policy, changes, ("disableRescheduling:true",), "set that to false")
    if (when := rules.reschedule_when) is None:
        return _deferred(policy, changes, ("rescheduleWhen:nil",), "add `rescheduleWhen: {}`, or run `rebalance`")
    deferred = []
    for change in changes:
        if not change.switch or getattr(when, change.field):
            is_edit = change.switch == _EDIT
            return Trigger(change.cause, by_cluster=not is_edit, by_fleet=not is_edit, edit="policy" if is_edit else "")
        deferred.append(change)
    if not deferred:
        return Trigger()
    reasons = tuple(f"{change.switch}:false" for change in deferred)
    return _deferred(policy, deferred, reasons, "turn that on under rescheduleWhen, or run `rebalance`")


def _deferred(policy: Policy, changes: Iterable[_Change], reasons: tuple[str, ...], advice: str) -> Trigger:
    what = " and ".join(dict.fromkeys(change.cause for change in changes))
    why = f"{what}, but {policy.settings.policy} has {', '.join(reasons)}; to act on it, {advice}"
    return Trigger(deferred=reasons, why_deferred=why)
