"""Where replicas come from and where they go, summed over all workloads."""

from collections import Counter
from collections.abc import Mapping
from enum import Enum

from kubeadmiral_py.offline.whatif.effects import Effects, Move


class End(Enum):
    """An end of a flow that is not a cluster."""

    ADDED = "Not placed before"
    UNPLACED = "Unplaced"
    REMOVED = "Removed"


Flows = Counter[tuple[str | End, str | End]]


def flows(effects: Effects) -> Flows:
    """How many replicas go from each source to each target, for the page's flow diagram."""
    found: Flows = Counter()
    down = {name: load for name, load in effects.loads.items() if load.state not in ("", "new")}
    newly_unplaced = {each.object: max(0, each.replicas - each.already) for each in effects.unplaced}
    # A duplicated workload that is scaled changes the load without moving.
    unexplained = Counter({name: load.gained_replicas for name, load in effects.loads.items()})
    for move in effects.moves:
        unexplained.subtract(move.gains)
        _pair(found, move.gains, _dropped(move, newly_unplaced.get(move.object, 0), down))
    for name, gain in unexplained.items():
        _pair(found, {name: gain}, 0)
    untraced = sum(newly_unplaced.values()) - sum(n for (_, target), n in found.items() if target is End.UNPLACED)
    for name, load in down.items():
        stranded = min(untraced, load.replicas + load.gained_replicas)
        found[name, End.UNPLACED] += stranded
        untraced -= stranded
    found[End.ADDED, End.UNPLACED] = untraced
    return +found


def _dropped(move: Move, unplaced: int, down: Mapping[str, object]) -> int:
    """The unplaced replicas, less those that stay on a cluster that is down."""
    if None in move.after.values():
        return 0
    return max(0, unplaced - sum(count or 0 for name, count in move.after.items() if name in down))


def _pair(found: Flows, gains: Mapping[str, int], unplaced: int) -> None:
    """Add flows that match one workload's lost replicas with its gained and unplaced ones.

    Replicas are alike, so any pairing is true. Taking the largest first keeps the flows few.
    """
    losses = Counter({name: -gain for name, gain in gains.items() if gain < 0})
    wanted = Counter({name: gain for name, gain in gains.items() if gain > 0})
    sources: list[tuple[str | End, int]] = [(End.ADDED, wanted.total()), *reversed(losses.most_common())]
    targets: list[tuple[str | End, int]] = [(End.REMOVED, losses.total()), (End.UNPLACED, unplaced)]
    targets += reversed(wanted.most_common())
    while len(sources) > 1 or len(targets) > 2:
        (source, offered), (target, taken) = sources.pop(), targets.pop()
        replicas = min(offered, taken)
        found[source, target] += replicas
        if offered > replicas or source is End.ADDED:
            sources.append((source, offered - replicas))
        if taken > replicas or target is End.REMOVED:
            targets.append((target, taken - replicas))
