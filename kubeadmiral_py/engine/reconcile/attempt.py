"""The part of a decision that runs a scheduling cycle, and calls the profile's hooks around it."""

from dataclasses import replace

from kubeadmiral_py.api import keys
from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.framework.interfaces import Steps
from kubeadmiral_py.engine.framework.permit import Disruption
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.framework.trigger import Trigger
from kubeadmiral_py.engine.reconcile import evidence
from kubeadmiral_py.engine.reconcile.decision import CONSTRAINED_REASON, DecideOptions, Decision, Notice, Status
from kubeadmiral_py.engine.reconcile.patch import PatchBuilder
from kubeadmiral_py.engine.reconcile.resolve import ResolvedObject
from kubeadmiral_py.engine.scheduler import pipeline
from kubeadmiral_py.engine.scheduler.trace import Trace
from kubeadmiral_py.errors import SchedulingError


class Attempt:
    """Fills in a `Decision` as it goes, so that one that fails still says how far it got."""

    def __init__(self, resolved: ResolvedObject, now: float, options: DecideOptions, decision: Decision) -> None:
        self._resolved, self._profile, self._now = resolved, resolved.profile, now
        self._options, self._decision = options, decision
        decision.profile = resolved.profile.name
        decision.warnings = [*resolved.warnings, *evidence.warnings(resolved.world, resolved.obj)]

    def plugins_trigger(self) -> Trigger | None:
        """A cause that only a plugin knows of, such as a deadline."""
        if not self._profile.acts_without_trigger or (cycle := self._movable_cycle()) is None:
            return None
        filters = [name for name, _ in self._profile.filters]
        return next(filter(None, (hooks.due(cycle, filters) for hooks in self._profile.hooks)), None)

    def schedule(self, patch: PatchBuilder) -> Steps[None]:
        """Run a cycle, and put the next step towards its target into the patch."""
        decision, cycle = self._decision, self._cycle()
        if cycle is None:
            result = ScheduleResult({}, "it has no policy label")
        else:
            decision.trace = Trace(self._options.stopwatch)
            try:
                target = yield from pipeline.schedule(cycle, self._profile, decision.trace)
            finally:
                decision.warnings += map(Notice, cycle.warnings)
            target = evidence.check_result(self._resolved.world, cycle, self._profile, decision.trigger, target)
            result = self._step_towards(cycle, target)
        decision.status = Status.UNSCHEDULABLE if result.fits_nowhere else Status.SCHEDULED
        decision.result, decision.message = result, result.note
        decision.warnings += map(Notice, result.warnings)
        patch.place(result, cycle)
        if cycle and patch.moves:
            decision.disruption = _disruption(cycle, result, decision.trigger)

    def adjust(self, patch: PatchBuilder) -> Steps[None]:
        """What needs no trigger: placing pending replicas, emptying a cluster, and what the hooks ask for."""
        decision = self._decision
        if decision.trigger.deferred:
            decision.status, decision.message = Status.DEFERRED, "; ".join(decision.trigger.deferred)
        if (wanted := self._adjustment()) is None or (cycle := self._cycle()) is None:
            return
        vacate, given = self._options.vacate, cycle.constraints
        cycle.constraints = replace(
            given, untriggered=True, draining=given.draining.union(vacate[:1]), cordoned=given.cordoned.union(vacate)
        )
        unmoved, status, message = decision.trigger, decision.status, decision.message
        decision.trigger = wanted._replace(deferred=unmoved.deferred)
        try:
            yield from self.schedule(patch)
        except SchedulingError as error:
            decision.fail(error)  # and go on: the other controllers must not wait for what nobody asked for
        if not patch.moves:
            decision.trigger = unmoved
            if decision.status is Status.SCHEDULED:
                decision.status, decision.message = status, message or decision.message

    def wait_reason(self) -> str | None:
        """Why a permit holds the move back, if one does."""
        if (disruption := self._decision.disruption) is None:
            return None
        return next(filter(None, (each.wait_reason(disruption, self._now) for each in self._options.permits)), None)

    def _adjustment(self) -> Trigger | None:
        profile, vacate = self._profile, self._options.vacate
        is_pending = keys.PENDING_REPLICAS in self._resolved.annotations
        if not (profile.acts_without_trigger or is_pending or (profile.strategy and vacate)):
            return None
        cycle = self._movable_cycle()
        # Only a trigger may drop a cluster that has left the fleet.
        if cycle is None or not cycle.workload.current.keys() <= cycle.index.positions.keys():
            return None
        for hooks in profile.hooks:
            if wanted := hooks.adjustment(cycle):
                return wanted
        if vacate:
            return Trigger(f"{vacate[0]} is being emptied to compact the pool")
        return Trigger("room appeared for pending replicas") if is_pending else None

    def _step_towards(self, cycle: CycleState, target: ScheduleResult) -> ScheduleResult:
        decision, result = self._decision, target
        for hooks in self._profile.hooks:
            result = hooks.transition(cycle, result)
        for hooks in self._profile.hooks:
            result.annotations = {**result.annotations, **hooks.annotations(cycle, result)}
            decision.requeue_at = min(decision.requeue_at, hooks.requeue_at(cycle, result))
        decision.binds = pipeline.binds(cycle, self._profile, result)
        return result

    def _movable_cycle(self) -> CycleState | None:
        cycle = self._cycle()
        return None if cycle is None or cycle.workload.is_sticky else cycle

    def _cycle(self) -> CycleState | None:
        """None if the object has no policy. It is made on first use, since most passes have nothing to do."""
        decision = self._decision
        if decision.cycle is None and self._resolved.policy:
            cycle = decision.cycle = self._resolved.cycle(self._now)
            decision.requeue_at = cycle.constraints.valid_until
            decision.warnings += [Notice(text, CONSTRAINED_REASON) for text in cycle.constraints.warnings]
            decision.waits_for_clusters = not cycle.constraints.are_empty
        return decision.cycle


def _disruption(cycle: CycleState, result: ScheduleResult, trigger: Trigger) -> Disruption | None:
    """None if no cluster loses anything."""
    obj, current = cycle.workload.source, cycle.workload.current
    if not current:
        return None
    before, after = obj.running(current), obj.running(dict(result.counts))
    losses = {name: count - after.get(name, 0) for name, count in before.items() if count > after.get(name, 0)}
    dropped = frozenset(current.keys() - result.counts.keys())
    return Disruption(obj.key, losses, dropped, trigger) if losses or dropped else None
