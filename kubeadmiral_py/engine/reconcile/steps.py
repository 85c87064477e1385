"""Our turn on an object: what is due, scheduling if anything is, and the record of it."""

from dataclasses import replace
from typing import NamedTuple

from kubeadmiral_py.api import keys
from kubeadmiral_py.engine.formats import pending_controllers
from kubeadmiral_py.engine.formats.fleet_revision import FleetRevision
from kubeadmiral_py.engine.formats.trigger_record import TriggerRecord
from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.framework.interfaces import Steps
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.plugins.failover import next_toleration_end
from kubeadmiral_py.engine.reconcile import triggers
from kubeadmiral_py.engine.reconcile.decision import Decision, Notice, Status
from kubeadmiral_py.engine.reconcile.patch import PatchBuilder
from kubeadmiral_py.engine.reconcile.resolve import ResolvedObject
from kubeadmiral_py.engine.reconcile.triggers import Trigger
from kubeadmiral_py.engine.scheduler import pipeline
from kubeadmiral_py.engine.scheduler.trace import Stopwatch, Trace
from kubeadmiral_py.errors import SchedulingError


class DecideOptions(NamedTuple):
    force: bool = False  # schedule as if something had triggered, and it were our turn
    out_of_turn: bool = False  # take the other controllers to have finished
    only_sign_off: bool = False  # let the other controllers go on, and leave what is due for later
    vacate: tuple[str, ...] = ()  # move off the first of these clusters, and onto none of them
    instead: FederatedObject | None = None  # stands in for the stored object
    stopwatch: Stopwatch | None = None


DEFAULT_OPTIONS = DecideOptions()


class Turn:
    def __init__(self, resolved: ResolvedObject, decision: Decision, now: float, options: DecideOptions) -> None:
        self._resolved, self._outcome, self._now, self._options = resolved, decision, now, options
        self._change = PatchBuilder(resolved)
        self._cycle: CycleState | None = None
        decision.warnings, decision.profile = resolved.warnings, resolved.profile.name

    def take(self, waiting: pending_controllers.Groups) -> Steps[None]:
        resolved, decision, change = self._resolved, self._outcome, self._change
        if self._options.only_sign_off:
            change.sign_off(waiting)
            decision.patch = change.patch()
            return
        basis, fleet = resolved.record(self._now), resolved.world.fleet.index.revision
        recorded = resolved.world.recorded_fleet(resolved.obj)
        due = decision.trigger = self._due(basis, fleet, recorded)
        if resolved.annotations.get(keys.NO_SCHEDULING) and not self._options.force:
            decision.message = f"annotation {keys.NO_SCHEDULING} is set"
        elif due.cause:
            yield from self._schedule()
            change.follow_policy()
        else:
            if due.deferred:
                decision.status, decision.message = Status.DEFERRED, "; ".join(due.deferred)
            yield from self._adjust()
        change.annotate(keys.DEFERRED_REASONS, "; ".join(due.deferred) or None)
        change.sign_off(waiting)
        self._store(due, basis, fleet, recorded)
        decision.patch, decision.revision = change.patch(), change.revision

    def _due(self, basis: TriggerRecord, fleet: FleetRevision, recorded: FleetRevision | None) -> Trigger:
        resolved, stored = self._resolved, self._resolved.obj.stored
        if stored is None or self._options.force:
            due = Trigger("it has not been scheduled yet")
        else:
            # Lost bookkeeping must move nothing, so a missing revision is taken to be the present one.
            due = triggers.compare(stored.record, recorded or fleet, basis, fleet, resolved.policy)
        if not due.cause and resolved.profile.failover and (cycle := self._movable()):
            heeds_taints = any(name == "TaintToleration" for name, _ in resolved.profile.filters)
            if heeds_taints and not cycle.constraints.expired.isdisjoint(cycle.workload.current):
                return Trigger("a toleration's seconds ran out", by_cluster=True)
        return due

    def _movable(self) -> CycleState | None:
        """None if it has no policy, or is sticky."""
        cycle = self._context()
        return None if cycle is None or (cycle.workload.settings.sticky and cycle.workload.current) else cycle

    def _context(self) -> CycleState | None:
        if self._cycle is None and self._resolved.policy:
            cycle = self._cycle = self._resolved.cycle(self._now)
            self._outcome.requeue_at = cycle.constraints.next_deadline
            self._outcome.waits_for_clusters = not cycle.constraints.are_empty
        return self._cycle

    def _schedule(self) -> Steps[None]:
        decision, cycle, profile = self._outcome, self._context(), self._resolved.profile
        if cycle is None:
            result = ScheduleResult({}, "it has no policy label")
        else:
            decision.trace = Trace(cycle, self._options.stopwatch)
            try:
                result = yield from pipeline.place(decision.trace, profile)
            finally:
                decision.warnings += map(Notice, cycle.warnings)
            decision.binds = pipeline.binds(cycle, profile, result)
            if profile.failover:
                decision.requeue_at = min(decision.requeue_at, next_toleration_end(cycle, result.counts))
        decision.status = Status.UNSCHEDULABLE if result.fits_nowhere else Status.SCHEDULED
        decision.result, decision.message = result, result.note
        decision.warnings += map(Notice, result.warnings)
        self._change.place(result, cycle)

    def _adjust(self) -> Steps[None]:
        """What needs no trigger: placing pending replicas, failing over, going back and compacting."""
        resolved, decision, vacate = self._resolved, self._outcome, self._options.vacate
        is_pending = keys.PENDING_REPLICAS in resolved.annotations
        if not (resolved.profile.failover or (resolved.profile.strategy and (is_pending or vacate))):
            return
        cycle = self._movable()
        if cycle is None or not cycle.workload.current.keys() <= cycle.index.positions.keys():
            return
        constraints = cycle.constraints
        causes = (
            (constraints.draining, f"{', '.join(sorted(constraints.draining))} has been unready for too long"),
            (constraints.returning, f"{', '.join(sorted(constraints.returning))} has been ready again for long enough"),
            (vacate, f"{''.join(vacate[:1])} is being emptied to compact the pool"),
            (is_pending, "room appeared for pending replicas"),
        )
        if (cause := next((cause for applies, cause in causes if applies), None)) is None:
            return
        cycle.constraints = replace(
            constraints, untriggered=True, draining=constraints.draining.union(vacate[:1]), cordoned=frozenset(vacate)
        )
        unmoved = decision.status, decision.message
        try:
            yield from self._schedule()
        except SchedulingError as error:  # the other controllers must not wait for what nobody asked for
            decision.status, decision.message, decision.error = Status.FAILED, str(error), error
            return
        if self._change.spec:
            decision.trigger = decision.trigger._replace(
                cause=cause, by_cluster=bool(constraints.draining or constraints.returning)
            )
        elif decision.status is Status.SCHEDULED:
            decision.status, decision.message = unmoved[0], unmoved[1] or decision.message

    def _store(self, due: Trigger, basis: TriggerRecord, fleet: FleetRevision, recorded: FleetRevision | None) -> None:
        stored, change = self._resolved.obj.stored, self._change
        converting = self._resolved.world.options.upstream_triggers
        if due.cause or stored is None:
            if stored and recorded and stored.inline is None and not (change or converting):
                self._outcome.skippable = stored.record == basis and recorded.change_to(fleet).taints
            change.store(basis, fleet)
        elif recorded is None or (stored.inline is None and (change or converting)):
            # Any write brings the record level with what a settled note says of it.
            change.store(stored.record, recorded or fleet)
