"""The part of a decision that runs a scheduling cycle, and calls the profile's hooks around it."""

from collections.abc import Sequence
from dataclasses import replace

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.text import few
from kubeadmiral_py.engine.formats.held import Rule
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Trigger
from kubeadmiral_py.engine.framework.hooks import ActsUntriggered, Amends, Disruption, Due, Proposes, Remembers, Scope
from kubeadmiral_py.engine.framework.interfaces import Steps
from kubeadmiral_py.engine.framework.result import CONSTRAINED_REASON, Notice, ScheduleResult
from kubeadmiral_py.engine.guard import arrivals, guard
from kubeadmiral_py.engine.guard.situation import is_closed
from kubeadmiral_py.engine.reconcile import evidence
from kubeadmiral_py.engine.reconcile.decision import DecideOptions, Decision, Status
from kubeadmiral_py.engine.reconcile.patch import PatchBuilder
from kubeadmiral_py.engine.reconcile.resolve import NO_POLICY_LABEL, ResolvedObject
from kubeadmiral_py.engine.reconcile.waiting import Wait
from kubeadmiral_py.engine.scheduler import keeping, pipeline
from kubeadmiral_py.engine.scheduler.trace import Trace
from kubeadmiral_py.errors import SchedulingError


class Attempt:
    """Runs one object's cycle. It fills in the `Decision` step by step, so a failed attempt shows how far it got."""

    _guard: guard.Guard  # made together with the cycle
    _due: Sequence[Due] = ()  # what the plugins ask for, if nothing has triggered

    def __init__(self, resolved: ResolvedObject, now: float, options: DecideOptions, decision: Decision) -> None:
        self._resolved, self._profile, self._now = resolved, resolved.profile, now
        self._options, self._decision = options, decision
        decision.profile = resolved.profile.name
        decision.warnings = [*resolved.warnings, *evidence.warnings(resolved.world, resolved.obj)]

    def plugins_trigger(self) -> Trigger | None:
        """Ask the plugins what is due, such as a deadline. Returns a trigger if one of them asks for a full cycle."""
        if not self._profile.acts_without_trigger or (cycle := self._cycle()) is None:
            return None
        self._due = list(filter(None, (hooks.due(cycle) for hooks in self._profile.having(ActsUntriggered))))
        return None if cycle.workload.is_sticky else self._first_due(Scope.RESCHEDULE)

    def schedule(self, patch: PatchBuilder) -> Steps[None]:
        """Run a cycle, and put the next step towards its target into the patch."""
        if (cycle := self._cycle()) is None:
            self._place(patch, None, ScheduleResult({}, NO_POLICY_LABEL))
            return
        cycle.trigger = self._decision.trigger
        if cycle.constraints.overrules_sticky:
            _set_sticky(cycle, False)
        target = (yield from self._target(cycle)) if self._resolved.policy else ScheduleResult({}, NO_POLICY_LABEL)
        self._step(patch, cycle, target)
        if self._resolved.policy and Rule.SUPPORTING_LAST in self._resolved.world.options.guard:
            self._decision.waits_for_clusters |= arrivals.may_miss_closed_cluster(cycle, target)
        self._decision.is_anchored = not self._decision.warnings and keeping.is_anchored(cycle, self._profile, target)

    def enforce_rules(self, patch: PatchBuilder) -> Steps[None]:
        """For a workload that asks not to be scheduled: on a trigger, change only what a plugin does not allow."""
        if not self._profile.acts_without_trigger or (cycle := self._cycle()) is None:
            return
        if not cycle.constraints.overrules_no_scheduling:
            return
        _set_sticky(cycle, True)
        if self._decision.trigger.cause:
            yield from self.schedule(patch)
        elif not self._resolved.annotations.keys().isdisjoint((keys.MOVE, keys.HELD)):
            yield from self.adjust(patch)  # the guard may have left that change half done

    def adjust(self, patch: PatchBuilder) -> Steps[None]:
        """Do the work that needs no trigger: place pending replicas, empty a cluster, or continue a move."""
        decision, profile, vacate = self._decision, self._profile, self._options.vacate
        if decision.trigger.deferred:
            decision.status, decision.message = Status.DEFERRED, decision.trigger.why_deferred
        guard_has_work = guard.has_work(self._resolved.obj, self._resolved.world.status_of(self._resolved.obj))
        may_adjust = (
            guard_has_work or profile.acts_without_trigger or self._is_pending() or (profile.strategy and vacate)
        )
        if not may_adjust or (cycle := self._cycle()) is None:
            return
        unmoved, status, message = decision.trigger, decision.status, decision.message
        review = self._guard.review() if guard_has_work else None
        if wanted := review or self._adjustment(cycle):
            decision.trigger, given = wanted._replace(deferred=unmoved.deferred), cycle.constraints
            cycle.constraints = replace(
                given,
                untriggered=not review,
                draining=given.draining.union(vacate[:1]),
                cordoned=given.cordoned.union(vacate),
            )
            if review:
                self._guard.prepare_review()
            try:
                yield from self.schedule(patch)
                if self._resolved.policy is None:
                    patch.follow_policy()
            except SchedulingError as error:
                decision.fail(error)  # still hand the object on: an optional step must not block the other controllers
        elif wanted := self._first_due(Scope.ANSWER) or self._guard.continuation() or self._first_due(Scope.RECORD):
            decision.trigger = cycle.trigger = wanted._replace(deferred=unmoved.deferred)
            cycle.constraints = cycle.constraints.put_off()
            self._step(patch, cycle, pipeline.kept(cycle, profile, ""))
        if not (patch.moves or decision.disruption):
            decision.trigger = unmoved
            if decision.status is Status.SCHEDULED:
                decision.status, decision.message = status, "; ".join(filter(None, (message, decision.message)))

    def join_workloads(self, patch: PatchBuilder) -> Steps[None]:
        """Add a supporting object to the clusters that its policy allows and workloads use. It removes nothing."""
        decision, resolved, world = self._decision, self._resolved, self._resolved.world
        if patch.moves or decision.error or resolved.policy is None or Rule.SUPPORTING_LAST not in world.options.guard:
            return
        if not (lacking := arrivals.lacking(resolved.obj, world.assume_cache)):
            return
        trial = resolved.cycle(self._now)
        workload = trial.workload
        if workload.is_sticky or workload.settings.invalid or workload.settings.max_clusters == 0:
            return
        if is_limited := workload.settings.max_clusters is not None:
            lacking = sorted(arrivals.beside_its_policy(resolved.obj, world.assume_cache) & set(lacking))
        elif keys.HELD in resolved.annotations:
            return  # the review of its hold adds every cluster that it may have
        opened = [name for name in lacking if not is_closed(trial.index, name)]
        try:
            found = (yield from pipeline.schedule(trial, self._profile, Trace())) if opened else ScheduleResult({}, "")
        except SchedulingError as error:
            decision.fail(error)  # as in `adjust`
            return
        allowed = trial.index.names_at(found.feasible) if is_limited and found.feasible is not None else found.counts
        if (added := [name for name in opened if name in allowed]) and (cycle := self._cycle()):
            cause = f"workloads that may use it are on {few(added)}"
            decision.trigger = cycle.trigger = Trigger(cause, decision.trigger.deferred)
            kept = pipeline.kept(cycle, self._profile, "")
            count = None if workload.total is None else 0  # a Placement's Application needs no replicas
            self._step(patch, cycle, replace(kept, counts={**kept.counts, **dict.fromkeys(added, count)}))
        decision.waits_for_clusters |= opened != lacking

    def wait_reason(self) -> str | None:
        """Why a permit holds the move back, if one does."""
        if (disruption := self._decision.disruption) is None:
            return None
        return next(filter(None, (each.wait_reason(disruption, self._now) for each in self._options.permits)), None)

    def _adjustment(self, cycle: CycleState) -> Trigger | None:
        # Only a trigger may drop a cluster that has left the fleet.
        has_lost_a_cluster = not cycle.workload.current.keys() <= cycle.index.positions.keys()
        if cycle.workload.is_sticky or self._resolved.policy is None or has_lost_a_cluster:
            return None
        if wanted := self._first_due(Scope.ADJUST, Scope.ANSWER) or self._guard.adjustment():
            return wanted
        if vacate := self._options.vacate:
            return Trigger(f"{vacate[0]} is being emptied to compact the pool")
        return Trigger("room appeared for pending replicas") if self._is_pending() else None

    def _first_due(self, *scopes: Scope) -> Trigger | None:
        return next((due.trigger for due in self._due if due.scope in scopes), None)

    def _is_pending(self) -> bool:
        return keys.PENDING_REPLICAS in self._resolved.annotations

    def _target(self, cycle: CycleState) -> Steps[ScheduleResult]:
        """Where the workload should end up: the first proposal that is accepted, or else an ordinary cycle's result."""
        decision, profile = self._decision, self._profile
        trace = decision.trace = Trace(self._options.stopwatch)
        if not cycle.workload.frozen:
            self._guard.check_input()
        proposals = []
        if not cycle.workload.is_sticky:
            proposals = [*(hooks.proposal(cycle) for hooks in profile.having(Proposes)), self._guard.proposal()]
        try:
            for proposal in filter(None, proposals):
                proposed = yield from pipeline.schedule(self._resolved.cycle_for(proposal, cycle), profile, trace)
                if proposal.accepts(proposed):
                    return proposed
            target = yield from pipeline.schedule(cycle, profile, trace)
            if constraints := self._guard.caution(target):
                cycle.constraints = constraints
                target = yield from pipeline.schedule(cycle, profile, trace)
        finally:
            decision.warnings += map(Notice, dict.fromkeys(cycle.warnings))
        return evidence.check_result(self._resolved.world, cycle, profile, decision.trigger, target)

    def _step(self, patch: PatchBuilder, cycle: CycleState, target: ScheduleResult) -> None:
        """Let the plugins amend the target, and then let the guard decide how much of it is written now."""
        decision, profile = self._decision, self._profile
        for amending in profile.having(Amends):
            target = amending.amend(cycle, target)
        target = self._guard.hold(target)
        for remembering in profile.having(Remembers):
            target.annotations = {**target.annotations, **remembering.remember(cycle, target)}
        decision.binds = pipeline.binds(cycle, self._profile, target)
        decision.disruption = _disruption(cycle, target, decision.trigger)
        result = self._guard.step(target)
        if result.hold and not self._profile.is_self_contained:
            cycle.wake_at(cycle.now + evidence.LOOK_AGAIN)  # no event tells us when a remote filter's answer changes
        decision.requeue_at = cycle.deadline
        decision.waits_for_clusters |= not result.annotations.keys().isdisjoint(guard.RECORDS)
        self._place(patch, cycle, result)
        if decision.waits:
            decision.wait = Wait.on(cycle, result, profile)

    def _place(self, patch: PatchBuilder, cycle: CycleState | None, result: ScheduleResult) -> None:
        decision = self._decision
        decision.status = (
            Status.HELD if result.hold else Status.UNSCHEDULABLE if result.fits_nowhere else Status.SCHEDULED
        )
        decision.result, decision.message = result, result.note
        decision.warnings += (*map(Notice, result.warnings), *result.notices)
        patch.place(result, cycle)

    def _cycle(self) -> CycleState | None:
        """The cycle, made on first use since most passes need none. None if the object has no policy and no copy."""
        decision, obj = self._decision, self._resolved.obj
        if decision.cycle is None and (
            self._resolved.policy
            or obj.entries.placed
            or not obj.annotations.keys().isdisjoint(guard.OUTLIVE_PLACEMENT)
        ):
            cycle = decision.cycle = self._resolved.cycle(self._now, instant=self._options.instant)
            self._guard = guard.Guard(cycle, self._resolved.world.options.guard, self._profile)
            decision.requeue_at = cycle.deadline
            decision.warnings += [Notice(text, CONSTRAINED_REASON) for text in cycle.standing_warnings]
            decision.waits_for_clusters = cycle.watches_clusters or not cycle.constraints.are_empty
            decision.wait = Wait(cycle.index, signals=cycle.signals) if decision.waits else None
        return decision.cycle


def _set_sticky(cycle: CycleState, sticky: bool) -> None:
    cycle.workload = replace(cycle.workload, settings=replace(cycle.workload.settings, sticky=sticky))


def _disruption(cycle: CycleState, target: ScheduleResult, trigger: Trigger) -> Disruption | None:
    """What the target takes from the workload's clusters, or None. A move is judged as a whole, when it begins."""
    obj, current = cycle.workload.source, cycle.workload.current
    if not current or current == target.counts:
        return None
    before, after = obj.running(current), obj.running(dict(target.counts))
    shrinks = any(count > after.get(name, 0) for name, count in before.items())
    dropped = frozenset(current.keys() - target.counts.keys())
    return Disruption(obj.key, dropped, trigger) if shrinks or dropped else None
