"""The guard's part in one decision, in the order in which `reconcile/attempt.py` calls it."""

from dataclasses import replace

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.selectors import NO_EXECUTE
from kubeadmiral_py.api.text import few
from kubeadmiral_py.api.workload_kinds import ObjectClass
from kubeadmiral_py.engine.formats import held, moves
from kubeadmiral_py.engine.formats.held import Rule
from kubeadmiral_py.engine.framework.constraints import PlacementConstraints, Verdict
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Trigger, Workload
from kubeadmiral_py.engine.framework.hooks import Proposal
from kubeadmiral_py.engine.framework.profile import Profile
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.guard import (
    arrivals,
    autoscalers,
    calling_off,
    followed_claims,
    holds,
    jobs,
    left_behind,
    move_progress,
    move_record,
    stepping,
    supporting,
    volumes,
)
from kubeadmiral_py.engine.guard.situation import Situation, capped, is_closed
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.finished import finished_record
from kubeadmiral_py.engine.model.fleet import FleetIndex, Mask
from kubeadmiral_py.engine.model.status import CollectedStatus
from kubeadmiral_py.errors import SchedulingError

RECORDS = (keys.HELD, keys.OVERSTAY, keys.MOVE, keys.LEFT_BEHIND, keys.RAISED_FLOORS)
OUTLIVE_PLACEMENT = (keys.LEFT_BEHIND, keys.FINISHED)  # the records that an object keeps when it has no cluster


def has_work(obj: FederatedObject, status: CollectedStatus | None) -> bool:
    """Whether the guard may act on the object though nothing triggers. It is asked at every pass, so it is quick."""
    if not obj.annotations.keys().isdisjoint(RECORDS):
        return True
    return finished_record(obj, status) not in (None, obj.annotations.get(keys.FINISHED)) or _lost_its_move(obj)


def as_plugins_see_it(workload: Workload, index: FleetIndex, now: float, rules: frozenset[Rule]) -> Workload:
    """During a move, the plugins take the move's target for the present placement. A finished job is frozen."""
    obj = workload.source
    if Rule.JOB_ONCE in rules and finished_record(obj, workload.status):
        workload = replace(workload, frozen="finished")
    if keys.LEFT_BEHIND in obj.annotations:
        own = left_behind.own_counts(obj, workload.written)
        workload = replace(workload, current=own, written=own)
    if keys.RAISED_FLOORS in obj.annotations:
        shares = autoscalers.shares_of(obj, workload.written)
        workload = replace(workload, current=shares, written=shares)
    elif guessed := autoscalers.guessed_shares(workload):
        workload = replace(workload, current=guessed, written=guessed)
    if keys.MOVE in obj.annotations and (move := move_record.believable_move(workload, now, rules)):
        closed = [name for name in move.target if Rule.LIVE_PODS_FIRST in rules and is_closed(index, name)]
        workload = replace(workload, move=move, current=capped(obj, move.target, workload.written, closed))
    return workload


class Guard:
    """Applies the rules to one cycle. With no rules (`--no-guard`) it only finishes what is under way."""

    def __init__(self, cycle: CycleState, rules: frozenset[Rule], profile: Profile) -> None:
        self._cycle, self._rules, self._profile = cycle, rules, profile
        self._situation = Situation(cycle, rules)
        self._why_confined = ""

    def review(self) -> Trigger | None:
        """Why the target must be worked out again though nothing has triggered, if it must."""
        situation, workload = self._situation, self._cycle.workload
        if hold := situation.stored_hold:
            return Trigger(hold.cause or "a removal is held", by_cluster=not hold.edit)
        if move := workload.move:
            closed = [name for name, count in move.target.items() if workload.current.get(name, -1) != count]
            return Trigger(f"{few(closed)} can take no more of its move") if closed else None
        if (stored := moves.move(situation.obj.annotations)) and stored.cause:
            return Trigger(stored.cause)
        annotations = situation.obj.annotations
        if keys.HELD in annotations or keys.OVERSTAY in annotations or (keys.MOVE in annotations and self._may_move()):
            return Trigger("the record of its move cannot be used")
        if self._rules and workload.total is not None and _lost_its_move(situation.obj):
            return Trigger("it has more replicas than it wants, and no move is recorded")
        return None

    def prepare_review(self) -> None:
        """A review moves nothing for scores or free capacity, or a held workload could never come to rest."""
        cycle, situation, hold = self._cycle, self._situation, self._situation.stored_hold
        situation.is_review = True
        if situation.has_own_data:
            return  # `caution` sees to that
        if hold and situation.classification.object_class is not ObjectClass.STATELESS:
            # Its new clusters are its placement now, and the held ones count only if the plugins choose them again.
            arrived = {name: count for name, count in situation.written.items() if name not in hold.clusters}
            if not arrived:
                return
            cycle.workload = replace(cycle.workload, current=arrived)
            cycle.current = cycle.index.named(arrived)
        cycle.constraints = replace(cycle.constraints, keeps=True)

    def adjustment(self) -> Trigger | None:
        return calling_off.lifted_drain(self._cycle)

    def continuation(self) -> Trigger | None:
        """A reason to take the next step with no cycle."""
        workload, obj = self._cycle.workload, self._situation.obj
        if workload.move:
            return Trigger(f"its move goes on ({workload.move.cause})")
        if keys.MOVE in obj.annotations:
            return Trigger("the record of its move cannot be used")
        if keys.LEFT_BEHIND in obj.annotations:
            return Trigger("a copy that was left behind is being cleared up")
        if keys.RAISED_FLOORS in obj.annotations:
            return Trigger("the floors that its move raised return to their shares")
        is_recorded = finished_record(obj, workload.status) == obj.annotations.get(keys.FINISHED)
        return Trigger("it has finished") if workload.frozen and not is_recorded else None

    def proposal(self) -> Proposal | None:
        return calling_off.way_back(self._cycle)

    def check_input(self) -> None:
        """Rule 6: an annotation that cannot be read fails the attempt, as an unreadable policy does."""
        if Rule.UNREADABLE in self._rules and (invalid := self._cycle.workload.settings.invalid):
            raise SchedulingError(f"{invalid[0]}. Correct or remove it")

    def caution(self, target: ScheduleResult) -> PlacementConstraints | None:
        """Constraints for a second cycle, if the rules would undo part of this target that the plugins can avoid."""
        situation, given = self._situation, self._cycle.constraints
        if not situation.written:
            return self._back_to_its_claims(target) or self._beside_its_data(target)
        if not self._rules or target.feasible is None:
            return None
        losing, pinned, keeps = situation.losing(target.counts), set(given.pinned), given.keeps
        if Rule.LIVE_PODS_FIRST in self._rules and (unready := situation.index.unready.intersection(target.counts)):
            wanted = situation.replicas(target.counts)
            if any(wanted[name] > situation.had.get(name, 0) for name in unready):
                pinned |= unready.intersection(situation.written)
        if losing and Rule.UNREADABLE in self._rules:
            pinned.update(name for name in losing if _has_empty_lists(self._cycle, name))
        if losing and Rule.DATA in self._rules and situation.has_own_data:
            keeps |= not self._is_asked_to_prefer_others()
        made = replace(given, pinned=frozenset(pinned), keeps=keeps)
        return None if made == given else made

    def _back_to_its_claims(self, target: ScheduleResult) -> PlacementConstraints | None:
        """A workload that was created again starts where its claims were kept, and not on empty ones elsewhere."""
        cycle, situation = self._cycle, self._situation
        kept = followed_claims.awaiting(situation.obj, cycle.assume_cache) if Rule.DATA in self._rules else {}
        clusters = sorted(kept.keys() & cycle.index.positions.keys())
        if target.counts.keys() >= set(clusters) or not situation.classification.is_stateful:
            return None
        self._why_confined = followed_claims.why_awaited(kept[clusters[0]], clusters)
        return _confined(cycle, clusters, self._why_confined)

    def _beside_its_data(self, target: ScheduleResult) -> PlacementConstraints | None:
        """A new workload takes no cluster without its data in place of one that has it, and that its policy allows."""
        cycle, situation = self._cycle, self._situation
        if Rule.DATA not in self._rules or target.feasible is None:
            return None
        found = followed_claims.clusters_with_data(situation.obj, cycle.assume_cache)
        passed_over = [name for name in found - target.counts.keys() if not situation.is_refused(name, target)]
        if not (passed_over and target.counts.keys() - found and situation.classification.is_stateful):
            return None
        return _confined(cycle, sorted(found), f"its data is on {few(sorted(found))}")

    def hold(self, target: ScheduleResult) -> ScheduleResult:
        """Where the workload may end up: the target, less every removal that the rules forbid."""
        situation = self._situation
        if self._why_confined and not (target.counts or target.pending):
            # A failure is retried, whereas a change to the claim would trigger nothing.
            raise SchedulingError(f"it cannot start where its data is: {self._why_confined}")
        situation.count_spares(target)
        if situation.workload.frozen and not situation.written:
            return ScheduleResult({}, f"it is {situation.workload.frozen}, so it is given no cluster")
        if Rule.JOB_ONCE in self._rules:
            target = jobs.with_a_pod_for_each_share(self._cycle, jobs.as_one_copy(self._cycle, target))
        needed = [] if situation.written else supporting.under_leaving_workloads(situation)
        if situation.written or situation.index.troubled or self._cycle.constraints.verdicts or needed:
            target = holds.hold(situation, target, needed)
        if target.hold and not (
            situation.has_own_data or situation.classification.object_class is ObjectClass.STATELESS
        ):
            supporting.watch_workloads(situation)
        divides_jobs = Rule.JOB_ONCE in self._rules or self._profile.strategy is not None
        return jobs.with_completions(self._cycle, target, always=divides_jobs)

    def step(self, target: ScheduleResult) -> ScheduleResult:
        """What to write now, on the way to a target that `hold` gave, with the guard's own annotations."""
        situation, obj = self._situation, self._situation.obj
        if not situation.written:
            followed_claims.keep_in_step(self._cycle, is_placed=bool(target.counts))
        is_plain = obj.annotations.keys().isdisjoint((*OUTLIVE_PLACEMENT, keys.DISCARD_COPIES))
        if is_plain and not (situation.written or target.hold):
            arrivals.announce(situation, target)
            return target
        result = stepping.next_step(situation, self._profile.move_args, target)
        if result.counts == situation.written and not situation.is_review and _lost_its_move(obj) and self.review():
            self._cycle.wake_at(self._cycle.now + 1)  # this trigger has left the surplus, and our write wakes nothing
        has_plugins = bool(self._profile.strategy or self._profile.hooks)
        result = left_behind.clear_up(situation, result, notes_new=bool(self._rules) or has_plugins)
        if result.full is not None and (result.wanted, result.target) != (None, None):
            result.spare = self._unused_room(result, result.full)
        records = {
            keys.HELD: held.write(target.hold) if target.hold else None,
            keys.FINISHED: finished_record(obj, situation.workload.status) if situation.workload.frozen else None,
            keys.IDLE_VOLUMES: volumes.record(situation, result),
            keys.DISCARD_COPIES: self._unused_consent(result),
        }
        result.annotations = {**result.annotations, **{name: text for name, text in records.items() if text}}
        arrivals.announce(situation, result)
        result.may_be_half_an_apply = situation.may_be_half_an_apply(result)
        return autoscalers.with_floors(situation, result)

    def describe(self) -> list[str]:
        """What `explain` says of the guard."""
        situation, obj = self._situation, self._situation.obj
        notes = [*move_progress.describe(self._cycle), *autoscalers.describe(situation.workload)]
        if situation.stored_hold and situation.stored_hold.clusters:
            notes.append(holds.message(obj, situation.stored_hold, situation.workload.config))
        elif Rule.DATA in self._rules and situation.classification.is_stateful:
            notes.append(f"{situation.classification.why}, so it leaves a cluster only with consent")
        if situation.workload.frozen:
            notes.append(f"it is {situation.workload.frozen}, so it is not moved")
        left = sorted(moves.left_behind(obj.annotations))
        return [*notes, *(f"{name} was dropped while it was unready, and may still have a copy" for name in left)]

    def _may_move(self) -> bool:
        """Whether the placement could be a step of a move. If not, a record that cannot be used is just removed."""
        situation, index = self._situation, self._situation.index
        if situation.classification.object_class is ObjectClass.SUPPORTING:
            return False
        evicting = index.untolerated(situation.workload.settings.tolerations, NO_EXECUTE)
        if situation.total is None:
            most = situation.workload.settings.max_clusters or len(situation.written)
            has_surge = len(situation.written) > most or set(situation.written.values()) != {None}
        else:
            has_surge = sum(situation.had.values()) != situation.total
        return has_surge or bool((evicting & self._cycle.current).any())

    def _is_asked_to_prefer_others(self) -> bool:
        """Whether an edit to weights or priorities is the cause. That is worth reporting, unlike a change of scores."""
        settings, stored = self._cycle.workload.settings, self._situation.stored_hold
        is_edited = self._cycle.trigger.edit or (stored and stored.edit)
        divides_as_listed = self._situation.total is not None and settings.listed.weights
        return bool(is_edited and (divides_as_listed or settings.listed.priorities or settings.preferred_terms))

    def _unused_room(self, result: ScheduleResult, full: Mask) -> dict[str, int]:
        """Room that the plugins chose and this write does not take stays free, and must not wake the workload."""
        cycle, situation, unused = self._cycle, self._situation, {}
        fits = cycle.assume_cache.capacity.by_totals(cycle.fleet, situation.obj.template.demand, cycle.now)
        given = situation.replicas(result.counts)
        for name in cycle.index.names_at((full & (fits > 0)).nonzero()[0]):
            taken = max(0, given.get(name, 0) - situation.had.get(name, 0))
            unused[name] = cycle.on_nodes.get(name, int(fits[cycle.index.positions[name]])) - taken
        return unused

    def _unused_consent(self, result: ScheduleResult) -> str | None:
        """The write that uses consent removes it, except for the clusters whose removal is still to come."""
        situation = self._situation
        if not (given := situation.obj.annotations.get(keys.DISCARD_COPIES)):
            return None
        noted = moves.left_behind(result.annotations)
        cleared = moves.left_behind(situation.obj.annotations).keys() - noted.keys()
        if situation.consent.isdisjoint((*situation.losing(result.counts), *cleared)):
            return given
        return ",".join(
            sorted(situation.consent.intersection((*noted, *(result.hold.clusters if result.hold else ()))))
        )


def _confined(cycle: CycleState, clusters: list[str], why: str) -> PlacementConstraints:
    verdict = Verdict(cycle.index.named(clusters), f"is ruled out, since {why}")
    return cycle.constraints.merged(PlacementConstraints(verdicts=(("KeptClaim", verdict),)))


def _lost_its_move(obj: FederatedObject) -> bool:
    """Whether we wrote more replicas than it wants. Auto-migration does that on purpose, and so may KubeAdmiral."""
    stored = obj.stored
    if stored is None or stored.inline or stored.record.auto_migration or len(obj.entries.placed) < 2:
        return False
    shares = autoscalers.shares_of(obj, obj.entries.written_counts())
    return stored.record.replicas > 0 and obj.planned_replicas < sum(filter(None, shares.values()))


def _has_empty_lists(cycle: CycleState, name: str) -> bool:
    """Whether a ready cluster's status is blank where the plugins go by it, as just after a restore."""
    if name not in cycle.index.positions or name not in cycle.workload.current:
        return False
    cluster, listed = cycle.fleet.clusters[cycle.index.positions[name]], cycle.workload.settings.listed
    if cluster.traits.types is not None and not cluster.traits.types:
        return True
    lacks_resources = not (cluster.allocatable and cluster.available) and bool(cycle.fleet.allocatable(keys.CPU).any())
    return lacks_resources and not (cluster.traits.unlimited or listed.weights or listed.priorities)
