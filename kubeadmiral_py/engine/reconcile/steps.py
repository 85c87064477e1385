"""Our turn on an object: what is due, scheduling if anything is, and the record of it."""

from dataclasses import replace
from typing import NamedTuple

from kubeadmiral_py.api import keys
from kubeadmiral_py.engine.formats import pending_controllers
from kubeadmiral_py.engine.formats.fleet_revision import Revision
from kubeadmiral_py.engine.formats.trigger_record import Record
from kubeadmiral_py.engine.framework.cycle_state import Cycle
from kubeadmiral_py.engine.framework.interfaces import Steps
from kubeadmiral_py.engine.framework.result import Result
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.plugins.failover import next_toleration_end
from kubeadmiral_py.engine.reconcile import triggers
from kubeadmiral_py.engine.reconcile.decision import Notice, Outcome, Status
from kubeadmiral_py.engine.reconcile.patch import Change
from kubeadmiral_py.engine.reconcile.resolve import Subject
from kubeadmiral_py.engine.reconcile.triggers import Due
from kubeadmiral_py.engine.scheduler import pipeline
from kubeadmiral_py.engine.scheduler.trace import Stopwatch, Trace
from kubeadmiral_py.errors import SchedulingError


class Ask(NamedTuple):
    force: bool = False  # schedule as if something had triggered, and it were our turn
    out_of_turn: bool = False  # take the other controllers to have finished
    only_sign_off: bool = False  # let the other controllers go on, and leave what is due for later
    vacate: tuple[str, ...] = ()  # move off the first of these clusters, and onto none of them
    instead: FederatedObject | None = None  # stands in for the stored object
    stopwatch: Stopwatch | None = None


USUAL = Ask()


class Turn:
    def __init__(self, subject: Subject, outcome: Outcome, now: float, ask: Ask) -> None:
        self._subject, self._outcome, self._now, self._ask = subject, outcome, now, ask
        self._change = Change(subject)
        self._cycle: Cycle | None = None
        outcome.warnings, outcome.profile = subject.warnings, subject.profile.name

    def take(self, waiting: pending_controllers.Groups) -> Steps[None]:
        subject, outcome, change = self._subject, self._outcome, self._change
        if self._ask.only_sign_off:
            change.sign_off(waiting)
            outcome.patch = change.patch()
            return
        basis, fleet = subject.record(self._now), subject.world.fleet.layout.revision
        recorded = subject.world.recorded_fleet(subject.obj)
        due = outcome.due = self._due(basis, fleet, recorded)
        if subject.annotations.get(keys.NO_SCHEDULING) and not self._ask.force:
            outcome.message = f"annotation {keys.NO_SCHEDULING} is set"
        elif due.trigger:
            yield from self._schedule()
            change.follow_policy()
        else:
            if due.deferred:
                outcome.status, outcome.message = Status.DEFERRED, "; ".join(due.deferred)
            yield from self._adjust()
        change.annotate(keys.DEFERRED_REASONS, "; ".join(due.deferred) or None)
        change.sign_off(waiting)
        self._store(due, basis, fleet, recorded)
        outcome.patch, outcome.revision = change.patch(), change.revision

    def _due(self, basis: Record, fleet: Revision, recorded: Revision | None) -> Due:
        subject, stored = self._subject, self._subject.obj.stored
        if stored is None or self._ask.force:
            due = Due("it has not been scheduled yet")
        else:
            # Lost bookkeeping must move nothing, so a missing revision is taken to be the present one.
            due = triggers.compare(stored.record, recorded or fleet, basis, fleet, subject.policy)
        if not due.trigger and subject.profile.failover and (cycle := self._movable()):
            heeds_taints = any(name == "TaintToleration" for name, _ in subject.profile.filters)
            if heeds_taints and not cycle.course.expired.isdisjoint(cycle.workload.current):
                return Due("a toleration's seconds ran out", by_cluster=True)
        return due

    def _movable(self) -> Cycle | None:
        """None if it has no policy, or is sticky."""
        cycle = self._context()
        return None if cycle is None or (cycle.workload.settings.sticky and cycle.workload.current) else cycle

    def _context(self) -> Cycle | None:
        if self._cycle is None and self._subject.policy:
            cycle = self._cycle = self._subject.cycle(self._now)
            self._outcome.wake_at = cycle.course.next_deadline
            self._outcome.watchful = not cycle.course.is_plain
        return self._cycle

    def _schedule(self) -> Steps[None]:
        outcome, cycle, profile = self._outcome, self._context(), self._subject.profile
        if cycle is None:
            result = Result({}, "it has no policy label")
        else:
            outcome.trace = Trace(cycle, self._ask.stopwatch)
            try:
                result = yield from pipeline.place(outcome.trace, profile)
            finally:
                outcome.warnings += map(Notice, cycle.warnings)
            outcome.binds = pipeline.binds(cycle, profile, result)
            if profile.failover:
                outcome.wake_at = min(outcome.wake_at, next_toleration_end(cycle, result.counts))
        outcome.status = Status.UNSCHEDULABLE if result.fits_nowhere else Status.SCHEDULED
        outcome.result, outcome.message = result, result.note
        outcome.warnings += map(Notice, result.warnings)
        self._change.place(result, cycle)

    def _adjust(self) -> Steps[None]:
        """What needs no trigger: placing pending replicas, failing over, going back and compacting."""
        subject, outcome, vacate = self._subject, self._outcome, self._ask.vacate
        is_pending = keys.PENDING_REPLICAS in subject.annotations
        if not (subject.profile.failover or (subject.profile.strategy and (is_pending or vacate))):
            return
        cycle = self._movable()
        if cycle is None or not cycle.workload.current.keys() <= cycle.layout.index.keys():
            return
        course = cycle.course
        causes = (
            (course.leaving, f"{', '.join(sorted(course.leaving))} has been unready for too long"),
            (course.returning, f"{', '.join(sorted(course.returning))} has been ready again for long enough"),
            (vacate, f"{''.join(vacate[:1])} is being emptied to compact the pool"),
            (is_pending, "room appeared for pending replicas"),
        )
        if (cause := next((cause for applies, cause in causes if applies), None)) is None:
            return
        cycle.course = replace(course, gentle=True, leaving=course.leaving.union(vacate[:1]), barred=frozenset(vacate))
        unmoved = outcome.status, outcome.message
        try:
            yield from self._schedule()
        except SchedulingError as error:  # the other controllers must not wait for what nobody asked for
            outcome.status, outcome.message, outcome.error = Status.FAILED, str(error), error
            return
        if self._change.spec:
            outcome.due = outcome.due._replace(trigger=cause, by_cluster=bool(course.leaving or course.returning))
        elif outcome.status is Status.SCHEDULED:
            outcome.status, outcome.message = unmoved[0], unmoved[1] or outcome.message

    def _store(self, due: Due, basis: Record, fleet: Revision, recorded: Revision | None) -> None:
        stored, change = self._subject.obj.stored, self._change
        converting = self._subject.world.options.upstream_triggers
        if due.trigger or stored is None:
            if stored and recorded and stored.inline is None and not (change or converting):
                self._outcome.skippable = stored.record == basis and recorded.change_to(fleet).taints
            change.store(basis, fleet)
        elif recorded is None or (stored.inline is None and (change or converting)):
            # Any write brings the record level with what a settled note says of it.
            change.store(stored.record, recorded or fleet)
