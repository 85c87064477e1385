"""Queue: waiting work keeps a place in line, and room is held for the first gang, so that it cannot starve."""

import math
from collections.abc import Mapping

from kubeadmiral_py.api import keys
from kubeadmiral_py.engine.formats import waiting
from kubeadmiral_py.engine.formats.stored_annotations import StoredAnnotation
from kubeadmiral_py.engine.formats.waiting import Waiting
from kubeadmiral_py.engine.framework.constraints import PlacementConstraints
from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.framework.hooks import Constrains, Description, Need, OnDemand, Remembers
from kubeadmiral_py.engine.framework.registration import Feature
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.model.federated import FederatedObject, namespace_of
from kubeadmiral_py.engine.sharing.entitlements import is_metered
from kubeadmiral_py.engine.sharing.line import PATIENCE, Entry, Standing, WaitingLine
from kubeadmiral_py.engine.state.claims import Claim

# Until it has waited this long, smaller work gets the benefit of the doubt about which node it would be bound to.
_LENIENT_FOR = 600.0


class Queue(OnDemand, Constrains, Remembers):
    """Stores each workload's place in line, and keeps later work off the nodes that the first gang needs."""

    name = "Queue"

    @staticmethod
    def is_needed(need: Need) -> bool:
        return is_metered(need)

    def constraints(self, cycle: CycleState) -> PlacementConstraints | None:
        obj, first = cycle.workload.source, cycle.assume_cache.of(WaitingLine).first()
        if first is None or not _is_behind(cycle, *first):
            return None
        _, (_, _, gang, record) = first
        if (
            not record.gathers
            and namespace_of(obj) != namespace_of(gang)
            and _has_some_room(cycle, gang, record.cluster)
        ):
            cycle.wakes += (gang.key,)  # so that it stores that it gathers room
        why = f"is held for the waiting gang {gang.key}"
        is_lenient = cycle.now < record.since + _LENIENT_FOR
        claim = Claim(gang.key, record.cluster, gang.template.demand, gang.pending_replicas, why, is_lenient)
        return PlacementConstraints(claims=(claim,))

    def remember(self, cycle: CycleState, target: ScheduleResult) -> Mapping[str, str]:
        obj = cycle.workload.source
        is_gang = target.is_all_or_nothing and not cycle.workload.current
        if not (target.pending and obj.takes_room and (is_gang or target.lacks_quota)) or cycle.workload.frozen:
            return {}
        stored = waiting.waiting(obj.annotations)
        since, replicas = stored.since if stored else math.ceil(cycle.now), 0 if is_gang else target.lacks_quota
        gathers = bool(target.nominated) and (bool(stored and stored.gathers) or _begins_to_gather(cycle, target))
        record = Waiting(2 if replicas or gathers else 1, since, target.nominated, replicas, gathers)
        return {keys.WAITING: waiting.write(record)}

    def describe(self, cycle: CycleState) -> Description:
        obj = cycle.workload.source
        if (stored := waiting.waiting(obj.annotations)) is None or keys.PREEMPTING in obj.annotations:
            return Description()
        nominated = f"{stored.cluster} is nearest to fitting it" if stored.cluster else "it holds no cluster"
        return Description(notes=[f"{cycle.assume_cache.of(WaitingLine).place_text(obj)}; {nominated}"])


def _is_behind(cycle: CycleState, standing: Standing, first: Entry) -> bool:
    """Whether the workload must leave the first gang its room."""
    obj, gang = cycle.workload.source, first.obj
    # A preemptor goes ahead only where it has made room. To start elsewhere would waste its evictions.
    if gang.key == obj.key or ((plan := waiting.preempting(obj.annotations)) and first.record.cluster in plan.room):
        return False
    own = cycle.assume_cache.of(WaitingLine).standing(obj)
    if not own.borrows and namespace_of(obj) != namespace_of(gang):
        return False  # a guarantee does not wait for another namespace
    if own.tier != standing.tier:
        return own.tier > standing.tier
    scarce = gang.template.demand.scarce
    size = obj.template.demand.full.get(scarce, 0) * cycle.workload.whole
    is_smaller = size < gang.template.demand.full.get(scarce, 0) * gang.pending_replicas
    return cycle.now >= first.record.since + PATIENCE and (own >= standing or (first.record.gathers and is_smaller))


def _begins_to_gather(cycle: CycleState, target: ScheduleResult) -> bool:
    """Gathering matters only against other namespaces, so it gets a write of its own only if one of them waits."""
    obj, line = cycle.workload.source, cycle.assume_cache.of(WaitingLine)
    if target.lacks_quota or not _has_some_room(cycle, obj, target.nominated):
        return False
    first = line.first()
    if keys.WAITING in obj.annotations:
        return first is not None and first[1].obj.key == obj.key and line.has_others(namespace_of(obj))
    own = line.standing(obj)
    return first is None or own.tier < first[0].tier or (own < first[0] and not first[1].record.gathers)


def _has_some_room(cycle: CycleState, gang: FederatedObject, cluster: str) -> bool:
    free = cycle.assume_cache.capacity.free(cluster, cycle.now) if cluster in cycle.index.positions else {}
    return free.get(gang.template.demand.scarce, 0) > 0


FEATURE = Feature(on_demand=(Queue,), annotations=(StoredAnnotation(keys.WAITING, 2),))
