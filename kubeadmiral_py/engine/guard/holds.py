"""From the plugins' target to the placement that the guard will aim for, and a record of what it holds back."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field, replace

from kubeadmiral_py.api import keys, placements
from kubeadmiral_py.api.selectors import NO_EXECUTE
from kubeadmiral_py.api.text import clipped, few
from kubeadmiral_py.api.workload_kinds import ObjectClass
from kubeadmiral_py.engine.formats import stored_annotations
from kubeadmiral_py.engine.formats.held import Edit, Hold, Rule
from kubeadmiral_py.engine.formats.stored_annotations import Lifetime
from kubeadmiral_py.engine.framework.result import REMOVAL_HELD_REASON, Notice, ScheduleResult
from kubeadmiral_py.engine.guard import arrivals, data, dependents, last_copy, live_pods, supporting, volumes
from kubeadmiral_py.engine.guard.situation import Situation, is_closed
from kubeadmiral_py.engine.model.classes import classify, serves_workloads
from kubeadmiral_py.engine.model.entries import Counts
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.type_config import TypeConfig

_LONGEST_CAUSE = 700
_SCORES_CHANGE = 60.0  # a hold against scores can end with a change of free capacity, which wakes nothing


@dataclass
class _Aim:
    """The placement as the rules have amended it so far."""

    counts: Counts
    starts: Mapping[str, int]
    held: dict[str, Rule] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    unquestioned: Set[str] = frozenset()  # clusters that stay with no hold, since nothing has asked them to leave
    cause: str = ""  # of the hold, if that is not the trigger

    def take(self, rule: Rule, counts: Counts, clusters: Iterable[str]) -> None:
        self.counts, self.held = counts, dict.fromkeys(clusters, rule) | self.held


def hold(situation: Situation, target: ScheduleResult, needed_on: Iterable[str]) -> ScheduleResult:
    """The target, with every removal that a rule forbids undone. A new supporting object also goes to `needed_on`."""
    aim = _Aim(live_pods.without_gains_on_closed(situation, target), target.starts)
    if target.blocked_evictions:  # a filter rejects these clusters, but their replicas fit nowhere else
        aim.counts = {
            n: count for n, count in aim.counts.items() if n not in target.blocked_evictions & situation.consent
        }
    edit = _edit(situation)
    if situation.losing(aim.counts) or (situation.written and target.starts != situation.obj.entries.starts()):
        _apply_rules(situation, target, aim, edit)
    if needed := [name for name in needed_on if name not in aim.counts]:
        aim.take(Rule.SUPPORTING_LAST, aim.counts | dict.fromkeys(needed), needed)
    if keys.IDLE_VOLUMES in situation.obj.annotations:
        counts, awaited = volumes.refill(situation, target, aim.counts)
        if awaited and not aim.held:
            aim.cause = f"{few(sorted(awaited))}, with the added replicas' volumes, is unready, cordoned or ruled out"
        aim.take(Rule.DATA, counts, awaited)
    aim.take(Rule.LAST_COPY, aim.counts, target.blocked_evictions - aim.unquestioned)
    stored = situation.stored_hold
    if stored and target.feasible is None and situation.obj.policy_key and not situation.workload.is_sticky:
        aim.held = stored.clusters | aim.held  # no cycle has looked at the cause
    if stored and situation.is_review:
        _steady(situation, target, aim, stored)
    clusters = {name: rule for name, rule in aim.held.items() if name in aim.counts}
    is_changed = (aim.counts, aim.starts) != (target.counts, target.starts)
    result = _aiming_at(situation, target, aim) if is_changed else target
    has_closed = any(is_closed(situation.index, name) for name in situation.written)
    if situation.total and situation.rules and result.counts and has_closed:
        result.pending = _missing(situation, result.counts)  # so that they are placed once the cluster is open
    elif situation.total is None and (is_changed or clusters):  # likewise for a copy that a quota once cut
        result.pending = max(target.pending, _cut_from_copies(situation, target, result.counts))
    result.warnings += aim.warnings
    if clusters:
        if target.feasible is not None and not any(situation.is_refused(name, target) for name in clusters):
            situation.cycle.wake_at(situation.cycle.now + _SCORES_CHANGE)
        result.hold = Hold(1, clusters, aim.cause or _cause(situation, target, clusters), edit)
        is_stuck = clusters[min(clusters)] is Rule.LAST_COPY
        others = target.why_no_other(clusters) if is_stuck and target.why_no_other else ""
        result.note = message(situation.obj, result.hold, situation.workload.config, others=others)
        result.notices += (Notice(result.note, REMOVAL_HELD_REASON),)
    return result


def message(obj: FederatedObject, hold: Hold, config: TypeConfig | None, key: str = "", others: str = "") -> str:
    """What is held and why, and both ways out. `key` is what to call the workload, if not its federated object's.

    `others` says why no other cluster will do. It is not stored, so only a pass that has run a cycle can give it.
    """
    first = min(hold.clusters)
    rule, stateful = hold.clusters[first], classify(obj, config).why
    if rule is Rule.SUPPORTING_LAST:
        why = "workloads there may still use it" if not stateful else "objects inside it there have no consent"
    else:
        why = "it has nowhere else to go" if rule is Rule.LAST_COPY else f"it is stateful ({stateful})"
    why += f": {others}" if others else ""
    loses = "with its data" if stateful else "there"
    name = key or placements.as_written(obj.key)
    return (
        f"it is kept on {few(sorted(hold.clusters))}, since {why}. It would leave because {hold.cause}."
        f" Undo that, or delete it {loses}: `kubeadmiral-py discard {name} --from {first}`"
    )


def _apply_rules(situation: Situation, target: ScheduleResult, aim: _Aim, edit: Edit) -> None:
    rules = situation.rules
    if not rules:
        return
    if target.starts or situation.obj.entries.starts():
        _keep_ordinals(situation, target, aim)
        return
    if Rule.LIVE_PODS_FIRST in rules:
        counts = live_pods.scaled_down_on_unready_first(situation, target, aim.counts)
        counts = live_pods.cut_from_unavailable_first(situation, target, counts)
        aim.take(Rule.DATA, counts, (n for n in counts.keys() - aim.counts.keys() if situation.is_refused(n, target)))
    if Rule.LAST_COPY in rules:
        aim.take(Rule.LAST_COPY, *last_copy.keep(situation, target, aim.counts))
    if Rule.DATA in rules and situation.classification.is_stateful:
        _keep_data(situation, target, aim)
    if Rule.UNREADABLE in rules and situation.obj.stored is None:
        _keep_without_record(situation, target, aim)
    if Rule.SUPPORTING_LAST in rules and situation.classification.object_class is ObjectClass.SUPPORTING:
        counts, needed = supporting.keep(situation, aim.counts, edit)
        aim.take(Rule.SUPPORTING_LAST, counts, needed - arrivals.entitled_to(situation, target))
    if Rule.SUPPORTING_LAST in rules and keys.APPLICATION_KINDS in situation.obj.annotations:
        aim.take(Rule.SUPPORTING_LAST, *dependents.keep(situation, aim.counts))


def _steady(situation: Situation, target: ScheduleResult, aim: _Aim, stored: Hold) -> None:
    """Free capacity comes and goes, and a held workload must not swing with it."""
    if situation.has_own_data:
        unreleased = {name for name, rule in aim.held.items() if rule is not Rule.SUPPORTING_LAST}
        aim.held |= {name: rule for name, rule in stored.clusters.items() if name in unreleased}
    elif situation.classification.object_class is ObjectClass.STATELESS and any(
        name not in stored.clusters and not situation.is_refused(name, target) for name in aim.held
    ):  # it would only exchange one held cluster for another
        aim.counts, aim.held = situation.workload.current, dict(stored.clusters)


def _unconsented(situation: Situation, target: ScheduleResult) -> set[str]:
    """Consent is for a removal that the plugins want. A share that scaling brings to 0 stays listed regardless."""
    constraints, wanted = situation.cycle.constraints, situation.replicas(target.counts)
    # A cluster that stood in for a failed one gives back what it took over, and keeps the data that it had before.
    below_own = {name for name, count in constraints.before.items() if wanted.get(name, -1) < count}
    consent = situation.consent | (constraints.consented - (below_own - constraints.draining))
    is_only_scaled = situation.total is not None and all(n <= situation.had.get(c, 0) for c, n in wanted.items())
    if is_only_scaled and sum(wanted.values()) >= (situation.total or 0):
        consent = frozenset(name for name in consent if situation.is_refused(name, target))
    return situation.written.keys() - consent


def _keep_data(situation: Situation, target: ScheduleResult, aim: _Aim) -> None:
    protected, wanted = _unconsented(situation, target), aim.counts
    if not serves_workloads(situation.obj):
        aim.take(Rule.DATA, *data.keep(situation, target, wanted, situation.written, protected))
        return
    filled = supporting.with_contents(situation, situation.written.keys() - wanted.keys() - protected)
    counts, clusters = data.keep(situation, target, wanted, situation.written, protected | filled)
    # A new Namespace or CRD is no empty stand-in for data, and the workloads that move cannot start without it.
    arriving = supporting.in_use(situation, wanted.keys() - counts.keys())
    aim.take(Rule.SUPPORTING_LAST, counts, clusters & filled)
    aim.take(Rule.DATA, counts | dict.fromkeys(arriving, None if situation.total is None else 0), clusters)
    if filled:
        supporting.look_again(situation)


def _keep_ordinals(situation: Situation, target: ScheduleResult, aim: _Aim) -> None:
    placed, owed = (
        sum(situation.replicas(aim.counts).values()),
        min(sum(situation.had.values()), situation.workload.whole),
    )
    rule = Rule.DATA if situation.classification.is_stateful else Rule.LAST_COPY
    if rule in situation.rules and (rule is Rule.DATA or placed < owed or not aim.counts):
        counts, aim.starts, clusters = data.keep_ordinals(
            situation, target, aim.counts, _unconsented(situation, target)
        )
        aim.take(rule, counts, clusters)


def _keep_without_record(situation: Situation, target: ScheduleResult, aim: _Aim) -> None:
    """With the trigger record lost, a change that the policy would defer cannot be told from one that it acts on."""
    index, before, constraints = situation.index, situation.workload.current, situation.cycle.constraints
    held = situation.stored_hold.clusters if situation.stored_hold else {}
    released = situation.consent.intersection(held)  # consent causes no removal
    evicting = index.untolerated(situation.workload.settings.tolerations, NO_EXECUTE)
    protected = {
        name
        for name in before.keys() - released - index.draining - constraints.draining
        if not situation.is_gone(name) and not evicting[index.positions[name]]
    }
    if constraints.returning:  # going back after a failover needs no trigger, and nor does leaving
        protected = {name for name in protected if situation.is_refused(name, target)}
    aim.counts, kept = data.keep(situation, target, aim.counts, before, protected)
    if kept:
        aim.unquestioned = kept
        advice = "`rebalance` moves it to where its policy would put it"
        aim.warnings += (f"it has no trigger record, so nothing is taken from {few(sorted(kept))}; {advice}",)


def _aiming_at(situation: Situation, target: ScheduleResult, aim: _Aim) -> ScheduleResult:
    stored = stored_annotations.having(situation.obj.annotations, Lifetime.ASSIGNMENT)
    is_kept = bool(aim.counts)
    return replace(
        target,
        counts=aim.counts,
        wanted=target.counts,
        starts=aim.starts,
        fits_nowhere=target.fits_nowhere and not is_kept,
        pending=_missing(situation, aim.counts) if is_kept or target.reserves else 0,
        annotations={**stored, **target.annotations} if is_kept else {},
    )


def _missing(situation: Situation, counts: Mapping[str, int | None]) -> int:
    return max(0, (situation.workload.total or 0) - sum(situation.replicas(counts).values()))


def _cut_from_copies(situation: Situation, target: ScheduleResult, counts: Mapping[str, int | None]) -> int:
    """The replicas that the copies of a duplicated workload lack, for as long as the guard keeps them small."""
    was_cut = situation.obj.pending_replicas and situation.obj.policy_key
    cut = (count for name, count in counts.items() if was_cut or target.counts.get(name, 0) is None)
    return sum(max(0, situation.workload.whole - count) for count in cut if count is not None)


def _edit(situation: Situation) -> Edit:
    """A removal that the fleet caused does not become deliberate through a later edit."""
    stored, edit = situation.stored_hold, situation.cycle.trigger.edit
    return edit if stored is None else stored.edit and (edit or stored.edit)


def _cause(situation: Situation, target: ScheduleResult, clusters: Mapping[str, Rule]) -> str:
    """A hold keeps its first cause, so that looking at it again costs no write."""
    stored, trigger, first = situation.stored_hold, situation.cycle.trigger, min(clusters)
    is_same = stored and (trigger.cause == stored.cause or clusters.keys() <= stored.clusters.keys())
    if stored and stored.cause and is_same and not trigger.edit:
        return stored.cause
    refusal = target.why_refused(first) if target.why_refused else ""
    detail = f"{first} {refusal}" if refusal else target.note
    if first in situation.index.draining and situation.cycle.constraints.untriggered:
        detail = ""  # the trigger names the drain
    cause = trigger.cause if situation.obj.stored or not detail else ""
    if situation.workload.move and situation.cycle.constraints.untriggered:
        cause = situation.workload.move.cause
    return clipped(f"{cause} ({detail})" if cause and detail else cause or detail, _LONGEST_CAUSE)
