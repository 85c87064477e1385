"""Gang: the whole workload goes to one cluster, with its room reserved, or all of it is pending."""

import math
from itertools import islice

import numpy as np

from kubeadmiral_py.api import keys, quantity, workload_kinds
from kubeadmiral_py.engine.formats import waiting
from kubeadmiral_py.engine.framework.cycle_state import Workload
from kubeadmiral_py.engine.framework.hooks import Hooks
from kubeadmiral_py.engine.framework.registration import Feature, PluginSpec
from kubeadmiral_py.engine.framework.strategy import Assignment, AssignmentInput, Room, Strategy
from kubeadmiral_py.engine.model.fleet import Indices
from kubeadmiral_py.engine.plugins.keep_placement import KeepPlacement
from kubeadmiral_py.engine.plugins.replicas import room
from kubeadmiral_py.engine.sharing.line import WaitingLine

# On a large fleet only a few of the clusters that fit are compared, as kube-scheduler scores only some nodes.
_COMPARED_IN_A_LARGE_FLEET, _LARGE_FLEET = 6, 40
_HEAD_START = 0.2


class Gang(Strategy, Hooks):
    """Places a divided or duplicated workload whole on one cluster. Once placed, the workload stays there."""

    name = "Gang"
    brings = (KeepPlacement,)
    is_all_or_nothing = True

    def applies(self, workload: Workload) -> bool:
        """A ConfigMap or a Service is no gang, and goes where its policy says."""
        demand = workload.source.template.demand
        return (
            workload.total is not None or bool(demand.pods) or workload_kinds.of(workload.config.type_id).may_have_pods
        )

    def divide(self, inputs: AssignmentInput) -> Assignment:
        cycle, held = inputs.cycle, inputs.pinned | inputs.draining
        # A cluster that has left the fleet, or is being deleted, is no candidate, and holds nothing.
        usable = cycle.index.names_at(inputs.candidates[cycle.current[inputs.candidates]])
        held |= {name: cycle.workload.holding(name) for name in usable if name in inputs.start}
        returning = inputs.candidates[cycle.index.named(cycle.constraints.returning)[inputs.candidates]]
        if len(returning) and not inputs.pinned and (home := _best(inputs, returning)):
            return Assignment({home: inputs.total})
        if held and (any(held.values()) or not inputs.total) and not inputs.draining:
            return _in_place(inputs, held)
        is_wanted = ~cycle.index.named(inputs.last_resort)[inputs.candidates]
        if inputs.limit != 0 and not inputs.pinned:
            for clusters in (inputs.candidates[is_wanted], inputs.candidates[~is_wanted]):
                if chosen := _best(inputs, clusters):
                    return Assignment({chosen: inputs.total}, room=room.room_of(cycle))
        return _waiting(inputs, held)


def _in_place(inputs: AssignmentInput, held: dict[str, int]) -> Assignment:
    """Resize a placed gang on its own cluster. It grows only if all the missing replicas fit at once."""
    cycle, missing = inputs.cycle, inputs.total - sum(held.values())
    if cycle.workload.total is None or not missing:
        return Assignment(held)
    largest = max(sorted(held), key=held.__getitem__)
    if missing < 0:
        counts, left = {}, inputs.total
        for name in sorted(held, key=lambda name: (-held[name], name)):
            counts[name] = min(held[name], left)
            left -= counts[name]
        return Assignment({name: count for name, count in counts.items() if count})
    room.look_at_nodes(cycle, [largest])
    found, position = room.room_of(cycle), cycle.index.positions[largest]
    if largest not in inputs.pinned and found.most[position] >= held[largest] + missing:
        return Assignment(held | {largest: held[largest] + missing}, room=found)
    why = f"it grows only where it is, and {largest} lacks room for {missing} more"
    full = found.by_resources & cycle.index.named([largest])
    return Assignment(held, why_pending=why, full=full, enough=missing, room=found)


def _best(inputs: AssignmentInput, clusters: Indices) -> str | None:
    """Among the clusters that fit and that the policy prefers most, the one that would waste the fewest resources."""
    cycle, found = inputs.cycle, room.room_of(inputs.cycle)
    fitting = clusters[found.most[clusters] >= inputs.total]
    if not len(fitting):
        return None
    resource, liking = cycle.workload.source.template.demand.scarce, inputs.liking[fitting]
    free = np.where(cycle.index.unlimited[fitting], np.inf, room.available(cycle, resource)[fitting])
    tightest_first = np.lexsort((found.most[fitting], -liking))
    enough = _COMPARED_IN_A_LARGE_FLEET if len(fitting) > _LARGE_FLEET else _LARGE_FLEET
    compared: list[tuple[int, bool, float, int, str]] = []
    # Work that may go ahead of the first in line still spares the room that it has gathered, if another cluster fits.
    first = cycle.assume_cache.of(WaitingLine).first()
    spared = first[1].record.cluster if first and first[1].obj.key != cycle.workload.source.key else ""
    for place in tightest_first.tolist():
        if compared and (len(compared) >= enough or -liking[place] > compared[0][0]):
            break
        name = cycle.index.names[fitting[place]]
        room.look_at_nodes(cycle, [name])
        needed = inputs.total - cycle.workload.holding(name) - cycle.credit.get(name, 0)
        if cycle.on_nodes.get(name, needed) >= needed:
            stranded = _stranded(inputs, name, resource, free[place])
            compared.append((-int(liking[place]), name == spared, stranded, len(compared), name))
    return min(compared)[-1] if compared else None


def _stranded(inputs: AssignmentInput, cluster: str, resource: str, free: float) -> float:
    """The resources left unused on the node that gets the largest pod, or in the whole cluster if it has no report."""
    cycle, demand = inputs.cycle, inputs.cycle.workload.source.template.demand
    capacity = cycle.assume_cache.capacity
    nodes = capacity.reports.nodes(cluster, cycle.now)
    if nodes is None or not demand.pods or cycle.index.traits[cycle.index.positions[cluster]].autoscaled:
        reserved = capacity.reserved(cluster, cycle.now).get(resource, 0)
        return free - reserved - demand.full.get(resource, 0) * inputs.total
    if capacity.reports.endangers_others(cluster, demand.pods, cycle.now):
        return math.inf
    left = nodes.left_on_chosen_node(demand.pods[0][0])
    if resource == keys.CPU:
        # Avoid taking CPU from a node whose GPUs are free. Unused CPU only breaks ties.
        return left.get(keys.GPU, 0) * 2.0**20 + left.get(keys.CPU, 0)
    return left.get(resource, 0)


def _waiting(inputs: AssignmentInput, held: dict[str, int]) -> Assignment:
    """The assignment for a gang that fits nowhere. If it is placed already, it stays where it is."""
    cycle = inputs.cycle
    roomiest = inputs.candidates[np.argsort(-room.room_of(cycle).most[inputs.candidates])]
    room.look_at_nodes(cycle, cycle.index.names_at(roomiest[:_LARGE_FLEET]))
    found = room.room_of(cycle)
    full = cycle.index.none.copy()
    full[inputs.candidates] = found.by_resources[inputs.candidates]
    nominated = "" if held else _nominated(inputs, found)
    why = _why_pending(inputs, found, nominated) if len(inputs.candidates) else "no cluster is selected"
    why = f"{why}; {cycle.assume_cache.of(WaitingLine).place_text(cycle.workload.source)}"
    return Assignment(held, why_pending=why, full=full, enough=inputs.total, nominated=nominated, room=found)


def _nominated(inputs: AssignmentInput, found: Room) -> str:
    """The cluster that comes closest to fitting a waiting gang. Only the gang that is first in line may switch."""
    cycle, obj = inputs.cycle, inputs.cycle.workload.source
    capacity, stored, demand = cycle.assume_cache.capacity, waiting.waiting(obj.annotations), obj.template.demand
    clusters, free = inputs.candidates[cycle.index.ready[inputs.candidates]], room.available(cycle, demand.scarce)
    names = cycle.index.names_at(clusters[np.lexsort((-free[clusters], -found.gainable[clusters]))])
    maximums, earlier = cycle.workload.settings.listed.maximums, stored.cluster if stored else ""

    def could_fit(name: str) -> bool:
        is_allowed = maximums.get(name, inputs.total) >= inputs.total
        return is_allowed and capacity.could_ever_fit(name, demand, inputs.total, cycle.now)

    def nearness(name: str) -> float:
        """The part of the gang that fits, plus a bonus for the earlier choice, to give that cluster time to empty."""
        if nodes := capacity.nodes(name, cycle.now):
            has, needs = nodes.progress(demand.pods, inputs.total)[0], sum(count for _, count in demand.pods)
        else:
            has, needs = free[cycle.index.positions[name]], demand.full.get(demand.scarce, 0)
        return min(1.0, has / max(1, needs * inputs.total)) + _HEAD_START * (name == earlier)

    kept = [earlier] if earlier in names and could_fit(earlier) else []
    first = cycle.assume_cache.of(WaitingLine).first()
    if kept and (first is None or first[1].obj.key != obj.key):
        return earlier
    return max((*kept, *islice(filter(could_fit, names), _COMPARED_IN_A_LARGE_FLEET)), key=nearness, default="")


def _why_pending(inputs: AssignmentInput, found: Room, nominated: str) -> str:
    cycle, demand = inputs.cycle, inputs.cycle.workload.source.template.demand
    capacity, candidates = cycle.assume_cache.capacity, inputs.candidates
    never = "" if nominated or cycle.workload.current else ", and no cluster is large enough"
    for resource in sorted(demand.full, key=lambda name: (name != demand.scarce, name)):
        needed = demand.full[resource] * inputs.total
        best = int(capacity.unreserved(cycle.fleet, resource, cycle.now)[candidates].max())
        if best < needed and not cycle.index.unlimited[candidates].any():
            has = quantity.text(resource, max(0, best))
            return f"needs {quantity.text(resource, needed)} {resource}; the best cluster has {has}{never}"
    roomiest = cycle.index.names_at(candidates[np.argsort(-found.most[candidates], kind="stable")])
    why = room.why_no_room(cycle, [*(room.withheld(cycle).keys() & set(roomiest)), nominated or roomiest[0]])
    why = why or f"the best cluster has room for {int(found.most[candidates].max())} of its {inputs.total} replicas"
    return why + never


FEATURE = Feature(plugins=(PluginSpec.of(Gang),))
