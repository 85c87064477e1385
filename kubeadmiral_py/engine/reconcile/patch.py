"""The one write of a pass, as a JSON merge patch."""

from kubeadmiral_py.api import gojson, keys
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.engine.formats import pending_controllers, trigger_record
from kubeadmiral_py.engine.formats.fleet_revision import FleetRevision
from kubeadmiral_py.engine.formats.trigger_record import StoredRecord, TriggerRecord
from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.reconcile.resolve import ResolvedObject
from kubeadmiral_py.engine.state import reservations


class PatchBuilder:
    def __init__(self, resolved: ResolvedObject) -> None:
        self._resolved = resolved
        self.annotations: dict[str, str | None] = {}
        self.spec: Manifest | None = None
        self.revision: FleetRevision | None = None
        self._modified = False

    def __bool__(self) -> bool:
        return bool(self.annotations or self.spec)

    def annotate(self, name: str, text: str | None) -> bool:
        changed = self._resolved.obj.annotations.get(name) != text
        if changed:
            self.annotations[name] = text
        return changed

    def place(self, result: ScheduleResult, cycle: CycleState | None) -> None:
        obj, failover = self._resolved.obj, self._resolved.profile.failover
        self.spec = obj.entries.spec_patch(result.counts, self._resolved.config.replicas_pointer, result.starts)
        if self.spec:
            summary: Manifest = {"sourceGeneration": obj.template.generation, "fedGeneration": obj.generation}
            if result.counts:
                summary["placement"] = dict(sorted(result.counts.items()))
            self.annotations[keys.SCHEDULING] = gojson.encode(summary)
            self.annotate(keys.RESERVED_REPLICAS, self._reserved(result, cycle) if result.reserves and cycle else None)
            self._modified = True
        self.annotate(keys.PENDING_REPLICAS, str(result.pending) if result.pending else None)
        self.annotate(keys.ORDINAL_BLOCK_SIZE, str(result.block_size) if result.block_size and result.counts else None)
        self.annotate(keys.FAILED_OVER_FROM, failover.record(cycle, result) if failover and cycle else None)

    def _reserved(self, result: ScheduleResult, cycle: CycleState) -> str | None:
        obj, workload = self._resolved.obj, cycle.workload
        if not obj.template.demand.full:
            return None
        gains = {
            name: (result.counts.get(name) or 0) - workload.holding(name)
            for name in {*result.counts, *workload.current}
        }
        earlier = obj.annotations.get(keys.RESERVED_REPLICAS)
        return reservations.after_move(earlier, gains, self._resolved.world.clusters, cycle.now)

    def follow_policy(self) -> None:
        policy = self._resolved.policy
        follows = policy is not None and not policy.spec.disable_follower_scheduling
        self._modified |= self.annotate(keys.FOLLOWER_SCHEDULING, "true" if follows else "false")
        self._modified |= self.annotate(
            keys.UNSCHEDULABLE_THRESHOLD, policy.unschedulable_threshold if policy else None
        )

    def sign_off(self, waiting: pending_controllers.Groups) -> None:
        left = pending_controllers.signed_off(waiting, self._resolved.config.downstream if self._modified else None)
        if left != waiting:
            self.annotations[keys.PENDING_CONTROLLERS] = pending_controllers.write(left)

    def store(self, basis: TriggerRecord, fleet: FleetRevision) -> None:
        resolved = self._resolved
        if resolved.world.options.upstream_triggers:
            request, report = resolved.obj.template.demand.request, resolved.auto_migration_info
            self.annotations[keys.TRIGGERS] = trigger_record.write_upstream(basis, fleet, request, report)
            return
        self.revision, stored = fleet, StoredRecord(basis, fleet.id, None, resolved.world.checkpoints.epoch)
        if stored != resolved.obj.stored:
            self.annotations[keys.TRIGGERS] = trigger_record.write(stored)

    def patch(self) -> Manifest | None:
        if not self:
            return None
        self.annotate(keys.APPLIED_MIGRATION, self._resolved.annotations.get(keys.APPLIED_MIGRATION))
        patch: Manifest = {"metadata": {"annotations": self.annotations}}
        return patch | {"spec": self.spec} if self.spec else patch


def conversion(obj: FederatedObject, fleet: FleetRevision) -> Manifest | None:
    """Rewrite our record as KubeAdmiral's, even for an object that is otherwise left: it will have its turn later."""
    if obj.stored is None or obj.stored.inline:
        return None
    basis, demand = obj.stored.record, obj.template.demand
    report = obj.annotations.get(keys.AUTO_MIGRATION_INFO) if basis.auto_migration else None
    if (basis.request, basis.auto_migration) != (demand.hash, trigger_record.text_hash(report)):
        return None  # it is due in any case, and KubeAdmiral takes our record for a trigger
    return {
        "metadata": {
            "annotations": {keys.TRIGGERS: trigger_record.write_upstream(basis, fleet, demand.request, report)}
        }
    }
