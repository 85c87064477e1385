"""Rule 5: live pods come before dead ones."""

from kubeadmiral_py.engine.formats.held import Rule
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.guard.availability import availability
from kubeadmiral_py.engine.guard.situation import Situation, capped, is_closed, share_out
from kubeadmiral_py.engine.model.entries import Counts


def without_gains_on_closed(situation: Situation, target: ScheduleResult) -> Counts:
    """An unready, cordoned or draining cluster gains nothing, and nor does one that a constraint rules out."""
    index, verdicts = situation.index, situation.cycle.constraints.verdicts
    checks_state = Rule.LIVE_PODS_FIRST in situation.rules
    closed = [
        name
        for name in target.counts
        if (checks_state and (is_closed(index, name) or name in situation.cycle.constraints.cordoned))
        or (name in index.positions and not all(each.passed[index.positions[name]] for _, each in verdicts))
    ]
    return capped(situation.obj, target.counts, situation.written, closed) if closed else dict(target.counts)


def _may_keep(situation: Situation, target: ScheduleResult, name: str) -> bool:
    """A cluster that the filters refuse keeps its replicas only where the guard would hold them there anyway."""
    is_held = situation.has_own_data and Rule.DATA in situation.rules and name not in situation.consent
    return is_held or not situation.is_refused(name, target)


def scaled_down_on_unready_first(situation: Situation, target: ScheduleResult, counts: Counts) -> Counts:
    """Give ready clusters back what a scale-down took, for as long as unready ones have replicas to give up."""
    unready = situation.index.unready
    if unready.isdisjoint(counts) or not situation.scaled_down_by:
        return counts
    wanted, current = situation.replicas(counts), situation.replicas(situation.workload.current)
    taken = {
        name: min(count, current.get(name, 0)) - wanted.get(name, 0)
        for name, count in situation.had.items()
        if name not in unready and _may_keep(situation, target, name)
    }
    on_unready = {name: count for name, count in wanted.items() if name in unready}
    given_back = share_out(min(situation.scaled_down_by, sum(on_unready.values())), taken)
    given_up = share_out(given_back.total(), on_unready)
    # An unready cluster stays listed with 0 replicas, so that its pods are stopped once it is back.
    return counts | {name: wanted.get(name, 0) + given_back[name] - given_up[name] for name in given_back + given_up}


def cut_from_unavailable_first(situation: Situation, target: ScheduleResult, counts: Counts) -> Counts:
    """For the cuts that take no steps: a stateful scale-down, and a quota's cut of whole copies."""
    is_cut_by_quota = situation.total is None and target.most_replicas is not None and None not in counts.values()
    if not (is_cut_by_quota or (situation.has_own_data and situation.scaled_down_by)):
        return counts
    wanted, known = situation.replicas(counts), availability(situation.cycle)
    taken = {
        name: min(each.available, situation.had[name]) - wanted.get(name, 0)
        for name, each in known.items()
        if (name in counts if is_cut_by_quota else _may_keep(situation, target, name))
    }
    doubtful = {name: min(wanted.get(name, 0), situation.had[name]) - each.available for name, each in known.items()}
    most = sum(count for count in doubtful.values() if count > 0)
    given_back = share_out(most if is_cut_by_quota else min(most, situation.scaled_down_by), taken)
    given_up = share_out(given_back.total(), doubtful)
    return counts | {name: wanted.get(name, 0) + given_back[name] - given_up[name] for name in given_back + given_up}
