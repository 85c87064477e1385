"""The one write of a decision, as a JSON merge patch."""

from kubeadmiral_py.api import gojson, keys, limits
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.engine.formats import pending_controllers, reservations, stored_annotations, trigger_record
from kubeadmiral_py.engine.formats.fleet_revision import FleetRevision
from kubeadmiral_py.engine.formats.trigger_record import StoredRecord, TriggerRecord
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Trigger
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.guard import followed_claims
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.reconcile.resolve import ResolvedObject
from kubeadmiral_py.engine.reconcile.triggers import Basis
from kubeadmiral_py.errors import SchedulingError

# A safety margin: other controllers' annotations are measured only in whole KiB, and an unchanged record not at all.
_UNCOUNTED = 2 * limits.KIB


class PatchBuilder:
    """Gathers what differs from the stored object. If nothing does, there is no write."""

    def __init__(self, resolved: ResolvedObject) -> None:
        self._resolved = resolved
        self._annotations: dict[str, str | None] = {}
        self._spec: Manifest | None = None
        self._summary: Manifest = {}  # the `scheduling` annotation without the placement
        self.moves = self._is_placed = self._keeps_turn = False
        self._concerns_others = False  # the controllers after ours must run again
        # The digest of the clusters whose id the patch writes. Its ConfigMap must be stored before the patch.
        self.revision: FleetRevision | None = None

    def place(self, result: ScheduleResult, cycle: CycleState | None) -> None:
        """Set our placement and overrides, and the annotations that go with them."""
        obj, self._is_placed = self._resolved.obj, bool(result.counts)
        self._spec = obj.entries.spec_patch(
            result.counts, self._resolved.config.replicas_pointer, result.starts, result.completions
        )
        self.moves = bool(self._spec)
        if self.moves:
            self._summary = {"sourceGeneration": obj.template.generation, "fedGeneration": obj.generation}
            placement = {"placement": dict(sorted(result.counts.items()))} if result.counts else {}
            self._annotations[keys.SCHEDULING] = gojson.encode(self._summary | placement)
            self._concerns_others = True
        if self.moves or (keys.SUSPENDED in obj.annotations and keys.SUSPENDED not in result.annotations):
            self._annotate(keys.RESERVED_REPLICAS, self._reserved(result, cycle) if result.reserves and cycle else None)
        self._keeps_turn = result.keeps_turn
        self._annotate(keys.PENDING_REPLICAS, str(result.pending) if result.pending else None)
        for name in stored_annotations.STORED:
            if name in result.annotations or name in obj.annotations:
                self._annotate(name, result.annotations.get(name))

    def follow_policy(self) -> None:
        """Copy the two settings of the policy that KubeAdmiral's other controllers read from the object."""
        policy = self._resolved.policy
        if policy is None and self._is_placed:
            return  # the guard keeps the workload, so its followers must not be switched off and deleted
        follows = policy is not None and not policy.spec.disable_follower_scheduling
        threshold = policy.unschedulable_threshold if policy else None
        self._concerns_others |= self._annotate(keys.FOLLOWER_SCHEDULING, "true" if follows else "false")
        self._concerns_others |= self._annotate(keys.UNSCHEDULABLE_THRESHOLD, threshold)

    def keep_claim(self) -> None:
        """Update the placement entry that keeps a follower PersistentVolumeClaim on its clusters."""
        obj, world = self._resolved.obj, self._resolved.world
        if keeping := followed_claims.keeping(obj, world.options.guard, world.assume_cache):
            self._spec = obj.entries.with_entry(self._spec, keys.CLAIM_KEEPER, keeping.clusters)
            for name, text in keeping.annotations.items():
                self._annotate(name, text)

    def defer(self, reasons: tuple[str, ...]) -> None:
        self._annotate(keys.DEFERRED_REASONS, "; ".join(reasons) or None)

    def sign_off(self, in_line: pending_controllers.Groups) -> None:
        left = pending_controllers.signed_off(
            in_line, self._resolved.config.downstream if self._concerns_others else None
        )
        if left != in_line and not self._keeps_turn:
            self._annotations[keys.PENDING_CONTROLLERS] = pending_controllers.write(left)

    def record(self, trigger: Trigger, basis: Basis) -> bool:
        """Bring the trigger record up to date. True if new taints are all that the patch has to record."""
        stored, recorded = self._resolved.obj.stored, basis.recorded_fleet
        is_ours = stored is not None and stored.inline is None
        writes_anyway = bool(self._annotations or self._spec) or self._resolved.world.options.upstream_triggers
        if trigger.cause or stored is None:
            self._store(basis.record, basis.fleet)
            # A checkpoint covers one exact fleet, so the write is skippable only if no cluster's state is unknown.
            is_exact = basis.fleet is self._resolved.world.fleet.index.revision
            if stored and recorded and is_ours and is_exact and not writes_anyway:
                return stored.record == basis.record and bool(recorded.change_to(basis.fleet).taints)
        elif basis.stands_in or (recorded and is_ours and writes_anyway):
            # The checkpoint stops covering an object once it is written, so copy its revision into the record.
            self._store(stored.record, recorded or basis.fleet)
        return False

    def build(self) -> Manifest | None:
        if not (self._annotations or self._spec):
            return None
        self._annotate(keys.APPLIED_MIGRATION, self._resolved.annotations.get(keys.APPLIED_MIGRATION))
        self._make_fit()
        patch: Manifest = {"metadata": {"annotations": self._annotations}}
        return patch | {"spec": self._spec} if self._spec else patch

    def _make_fit(self) -> None:
        """Keep the annotations within Kubernetes' size limit, by dropping the placement from the summary if needed."""
        if self._excess() <= -_UNCOUNTED:
            return
        if self._summary:
            self._annotations[keys.SCHEDULING] = gojson.encode(self._summary)
        if (excess := self._excess()) > 0:
            largest = max(self._annotations, key=lambda name: len(self._annotations[name] or ""))
            is_upstream = largest == keys.TRIGGERS and self._resolved.world.options.upstream_triggers
            advice = "run without --triggers=upstream" if is_upstream else "use fewer clusters, or shorten the others"
            raise SchedulingError(
                f"its annotations would be {excess:,} bytes over Kubernetes' limit of "
                f"{limits.MAX_ANNOTATIONS // limits.KIB} KiB, and the largest to be written is {largest}: {advice}"
            )

    def _excess(self) -> int:
        obj = self._resolved.obj
        size = limits.annotations_size(obj.annotations | self._annotations) + obj.others_annotations_kib * limits.KIB
        return size - limits.MAX_ANNOTATIONS

    def _annotate(self, name: str, text: str | None) -> bool:
        """Set an annotation, or remove it with None. True if that changes it."""
        changed = self._resolved.obj.annotations.get(name) != text
        if changed:
            self._annotations[name] = text
        return changed

    def _reserved(self, result: ScheduleResult, cycle: CycleState) -> str | None:
        obj = self._resolved.obj
        capacity = self._resolved.world.capacity
        # A pod with no requests still takes a pod slot on a node, which only a NodeReport counts.
        if not (obj.takes_room and (obj.template.demand.full or capacity.reports.by_cluster)):
            return None
        before = self._resolved.world.replicas_by_cluster(obj) if obj.holds_room else {}
        after = obj.running(dict(result.counts))
        gains = {name: after.get(name, 0) - before.get(name, 0) for name in {*after, *before}}
        earlier = obj.annotations.get(keys.RESERVED_REPLICAS) if obj.holds_room else None
        return reservations.after_move(
            earlier, gains, self._resolved.world.clusters, capacity.reports.observed, cycle.now
        )

    def _store(self, record: TriggerRecord, fleet: FleetRevision) -> None:
        resolved = self._resolved
        if resolved.world.options.upstream_triggers:
            request, report = resolved.obj.template.demand.request, resolved.auto_migration_info
            self._annotations[keys.TRIGGERS] = trigger_record.write_upstream(record, fleet, request, report)
            return
        self.revision, stored = fleet, StoredRecord(record, fleet.id, None, resolved.world.checkpoints.epoch)
        if stored != resolved.obj.stored:
            self._annotations[keys.TRIGGERS] = trigger_record.write(stored)


def conversion(obj: FederatedObject, fleet: FleetRevision) -> Manifest | None:
    """The patch that rewrites our trigger record in KubeAdmiral's format, so that its scheduler can take over again."""
    if obj.stored is None or obj.stored.inline:
        return None
    record, demand = obj.stored.record, obj.template.demand
    report = obj.annotations.get(keys.AUTO_MIGRATION_INFO) if record.auto_migration else None
    if (record.request, record.auto_migration) != (demand.hash, trigger_record.text_hash(report)):
        return None  # the object is due anyway, and KubeAdmiral treats our format as a trigger
    converted = trigger_record.write_upstream(record, fleet, demand.request, report)
    return {"metadata": {"annotations": {keys.TRIGGERS: converted}}}
