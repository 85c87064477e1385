"""Stopping the copy that a workload leaves behind when an unready cluster is dropped.

KubeAdmiral forgets such a cluster, so the copy runs on once the cluster is back. Listing the cluster again makes
KubeAdmiral visit it, and dropping it after that deletes the copy.
"""

from collections.abc import Mapping
from dataclasses import replace

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.workload_kinds import ObjectClass
from kubeadmiral_py.engine.formats import moves
from kubeadmiral_py.engine.formats.held import Rule
from kubeadmiral_py.engine.framework.result import LEFT_BEHIND_REASON, Notice, ScheduleResult
from kubeadmiral_py.engine.guard import retained, supporting
from kubeadmiral_py.engine.guard.availability import Availability, availability
from kubeadmiral_py.engine.guard.occupants import Occupants
from kubeadmiral_py.engine.guard.situation import Situation
from kubeadmiral_py.engine.model.entries import Counts
from kubeadmiral_py.engine.model.federated import FederatedObject, namespace_of
from kubeadmiral_py.engine.model.running import available_count, retains_replicas
from kubeadmiral_py.engine.model.status import DELIVERED, Delivery

_NOT_LISTED = 0


def own_counts(obj: FederatedObject, written: Counts) -> Counts:
    """The placement without the clusters that are listed only so that their old copies can be deleted."""
    listed = {name for name, generation in moves.left_behind(obj.annotations).items() if generation}
    own = {name: count for name, count in written.items() if name not in listed or count}
    # Only a record that makes no sense would hide every copy that runs.
    return own if own or None not in written.values() else written


def with_serving_copies(situation: Situation, target: ScheduleResult, counts: Counts) -> Counts:
    """The counts, raised where the workload returns to an old copy that runs more pods than its new share."""
    workload, obj = situation.workload, situation.obj
    returning = (moves.left_behind(obj.annotations).keys() & counts.keys()) - situation.had.keys() - situation.consent
    if not (returning and situation.total and workload.status):
        return counts
    members = workload.status.members()
    larger = {
        name: pods
        for name in returning & members.keys()
        if (pods := available_count(workload.config, members[name]) or 0) > (counts[name] or 0)
    }
    is_needed = larger and _lacks_pods(situation, target, availability(situation.cycle, obj.generation))
    return counts | larger if is_needed else counts


def clear_up(situation: Situation, target: ScheduleResult, *, notes_new: bool) -> ScheduleResult:
    """Note the unready clusters that this write drops, and take the next step for those noted before."""
    index, noted = situation.index, moves.left_behind(situation.obj.annotations)
    if notes_new and not situation.workload.config.reaches_unready_clusters:
        noted = dict.fromkeys(index.unready.intersection(situation.written), _NOT_LISTED) | noted
    if not noted:
        return target
    result, still_noted = replace(target, counts=dict(target.counts)), {}
    for name in sorted((noted.keys() & index.positions.keys()) - target.counts.keys()):
        if (generation := _next_step(situation, result, name, noted[name])) is not None:
            still_noted[name] = generation
    if still_noted:
        result.annotations = {**result.annotations, keys.LEFT_BEHIND: moves.write(moves.LeftBehind(1, still_noted))}
    return result


def _next_step(situation: Situation, result: ScheduleResult, name: str, listed_at: int) -> int | None:
    """Add the cluster to the result if it is to be listed. Returns what to note of it, or None once it is done with."""
    cycle, obj, is_ready = situation.cycle, situation.obj, name not in situation.index.unready
    if not listed_at and (not is_ready or name in result.will_return or name in (result.target or ())):
        return _NOT_LISTED  # a workload that is going back keeps its copy, which saves it a cold start
    is_stateful, can_stop = situation.classification.is_stateful, bool(situation.workload.config.replicas_path)
    is_needed = name not in situation.consent and (is_stateful or _is_serving(situation, result, name))
    if is_needed and is_stateful and not listed_at and _has_too_few_in_the_end(situation, result):
        return _NOT_LISTED  # its pods may be the only ones that run
    if is_needed and is_stateful:
        result.notices += (_kept_for_its_data(situation, name, can_stop),)
    is_needed = is_needed or _has_contents(situation, name)
    if is_needed and not (listed_at or (is_stateful and can_stop)):
        return _NOT_LISTED
    is_stopped = bool(listed_at) and obj.entries.written_counts().get(name) == 0
    may_go = is_ready and (not is_needed or (is_stopped and not is_stateful))
    if may_go and listed_at and not is_stateful and retains_replicas(obj):  # our count of 0 stops none of its pods
        may_go = not (is_needed or _is_too_large(situation, result, name))
    if may_go and (cycle.instant or (listed_at and _is_delivered(obj, name, listed_at))):
        return None
    is_limited = bool(cycle.constraints.verdicts or result.most_replicas is not None)  # it may start no pods there
    is_stopped |= not listed_at and (situation.total is not None or (can_stop and (is_limited or is_stateful)))
    result.counts = {**result.counts, name: 0 if is_stopped else None}
    return listed_at or obj.generation + 1


def _has_contents(situation: Situation, name: str) -> bool:
    """Whether deleting this old copy of a Namespace or CRD would delete an object that has no consent."""
    if not (Rule.DATA in situation.rules and situation.kind.contains_others):
        return False
    supporting.look_again(situation)
    return bool(supporting.with_contents(situation, (name,)))


def _is_serving(situation: Situation, result: ScheduleResult, name: str) -> bool:
    """Whether the old copy still does work that nothing has taken over."""
    if situation.classification.object_class is ObjectClass.SUPPORTING:
        supporting.watch_workloads(situation)
        return Rule.SUPPORTING_LAST in situation.rules and bool(supporting.in_use(situation, (name,), if_unseen=False))
    if Rule.NEW_PODS_FIRST not in situation.rules or not situation.workload.whole:
        return False
    if situation.cycle.instant:
        return _has_too_few_in_the_end(situation, result)
    if result.target is not None or situation.losing(result.counts) or result.removals_wait_for:
        return True  # one removal at a time, or both would count on the same replacements
    return _lacks_pods(situation, result, availability(situation.cycle, situation.obj.generation))


def _is_too_large(situation: Situation, result: ScheduleResult, name: str) -> bool:
    """Whether the member's autoscaler runs more pods than replace them. Only a listed cluster's status can tell."""
    if Rule.NEW_PODS_FIRST not in situation.rules or situation.cycle.instant or name in situation.consent:
        return False
    if why := retained.larger_old_copy(situation.cycle, name):
        result.notices += (Notice(f"its old copy stays: {why}", LEFT_BEHIND_REASON),)
    return bool(why)


def _has_too_few_in_the_end(situation: Situation, result: ScheduleResult) -> bool:
    """Whether it would lack pods even if all of them started, because some of its clusters are down."""
    placed = situation.replicas(result.counts)
    live = [count for name, count in placed.items() if not situation.index.is_down(name)]
    return len(live) < len(placed) and sum(live) < (situation.total or situation.workload.whole)


def _lacks_pods(situation: Situation, result: ScheduleResult, known: Mapping[str, Availability]) -> bool:
    """Whether the workload's own clusters have fewer available replicas than it needs."""
    had, needed = situation.had, situation.total or situation.workload.whole
    if situation.total is None:
        available = {name: had[name] for name, each in known.items() if not each.doubt}
    else:  # the pods that an autoscaler added in one cluster do not stand in for those that another cluster lacks
        available = {name: min(each.available, had[name]) for name, each in known.items()}
    running = {
        name: min(count, known[name].available) for name, count in available.items()
    }  # an autoscaler's may be fewer
    if result.most_replicas and result.most_replicas < needed and not _may_get_more_quota(situation):
        needed = result.most_replicas
    return sum(available.values()) < needed or any(
        floor.worst_case(running) < min(floor.least, floor.worst_case(had))
        for floor in situation.cycle.constraints.floors
    )


def _may_get_more_quota(situation: Situation) -> bool:
    """Another workload's move may free quota when it ends, so the present allowance is no reason to stop pods."""
    leaving = situation.cycle.assume_cache.of(Occupants).leaving(namespace_of(situation.obj))
    if is_moving := any(keys.MOVE in obj.annotations and obj.key != situation.obj.key for obj, _ in leaving):
        supporting.look_again(situation)
    return is_moving


def _is_delivered(obj: FederatedObject, name: str, listed_at: int) -> bool:
    delivery = Delivery.decode(obj.delivery)
    entry = delivery.by_cluster().get(name)
    return entry is not None and entry.status == DELIVERED and delivery.has_reached(min(listed_at, obj.generation))


def _kept_for_its_data(situation: Situation, name: str, is_stopped: bool) -> Notice:
    state = "is scaled to 0" if is_stopped else "may still be running, since its type has no replicasSpec"
    return Notice(
        f"its old copy on {name} {state}. It is kept for its data, as {situation.classification.why}. To delete it"
        f" with its volume claims, run `kubeadmiral-py discard {situation.obj.key} --from {name}`",
        LEFT_BEHIND_REASON,
    )
