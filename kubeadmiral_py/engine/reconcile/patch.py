"""The one write of a pass, as a JSON merge patch."""

from kubeadmiral_py.api import gojson, keys
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.engine.formats import pending_controllers, trigger_record
from kubeadmiral_py.engine.formats.fleet_revision import Revision
from kubeadmiral_py.engine.formats.trigger_record import Record, Stored
from kubeadmiral_py.engine.framework.cycle_state import Cycle
from kubeadmiral_py.engine.framework.result import Result
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.reconcile.resolve import Subject
from kubeadmiral_py.engine.state import reservations


class Change:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self.annotations: dict[str, str | None] = {}
        self.spec: Manifest | None = None
        self.revision: Revision | None = None
        self._modified = False

    def __bool__(self) -> bool:
        return bool(self.annotations or self.spec)

    def annotate(self, name: str, text: str | None) -> bool:
        changed = self._subject.obj.annotations.get(name) != text
        if changed:
            self.annotations[name] = text
        return changed

    def place(self, result: Result, cycle: Cycle | None) -> None:
        obj, failover = self._subject.obj, self._subject.profile.failover
        self.spec = obj.entries.spec_patch(result.counts, self._subject.config.replicas_pointer, result.starts)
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

    def _reserved(self, result: Result, cycle: Cycle) -> str | None:
        obj, workload = self._subject.obj, cycle.workload
        if not obj.template.demand.full:
            return None
        gains = {
            name: (result.counts.get(name) or 0) - workload.holding(name)
            for name in {*result.counts, *workload.current}
        }
        earlier = obj.annotations.get(keys.RESERVED_REPLICAS)
        return reservations.after_move(earlier, gains, self._subject.world.clusters, cycle.now)

    def follow_policy(self) -> None:
        policy = self._subject.policy
        follows = policy is not None and not policy.spec.disable_follower_scheduling
        self._modified |= self.annotate(keys.FOLLOWER_SCHEDULING, "true" if follows else "false")
        self._modified |= self.annotate(
            keys.UNSCHEDULABLE_THRESHOLD, policy.unschedulable_threshold if policy else None
        )

    def sign_off(self, waiting: pending_controllers.Groups) -> None:
        left = pending_controllers.signed_off(waiting, self._subject.config.downstream if self._modified else None)
        if left != waiting:
            self.annotations[keys.PENDING_CONTROLLERS] = pending_controllers.write(left)

    def store(self, basis: Record, fleet: Revision) -> None:
        subject = self._subject
        if subject.world.options.upstream_triggers:
            request, report = subject.obj.template.demand.request, subject.auto_migration_info
            self.annotations[keys.TRIGGERS] = trigger_record.write_upstream(basis, fleet, request, report)
            return
        self.revision, stored = fleet, Stored(basis, fleet.id, None, subject.world.settled.epoch)
        if stored != subject.obj.stored:
            self.annotations[keys.TRIGGERS] = trigger_record.write(stored)

    def patch(self) -> Manifest | None:
        if not self:
            return None
        self.annotate(keys.APPLIED_MIGRATION, self._subject.annotations.get(keys.APPLIED_MIGRATION))
        patch: Manifest = {"metadata": {"annotations": self.annotations}}
        return patch | {"spec": self.spec} if self.spec else patch


def conversion(obj: FederatedObject, fleet: Revision) -> Manifest | None:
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
