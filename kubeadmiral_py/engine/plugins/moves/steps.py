"""One step from what is written towards a target: the arithmetic of a rolling update, across clusters."""

from collections.abc import Mapping, Set
from typing import NamedTuple

from kubeadmiral_py.engine.plugins.moves.availability import Availability

Replicas = Mapping[str, int]


class Budget(NamedTuple):
    """The bounds on the whole workload during a move."""

    least_available: int
    most_written: int


def divided_step(
    written: Replicas,
    target: Replicas,
    origin: Replicas | None,
    known: Mapping[str, Availability],
    down: Set[str],
    budget: Budget,
) -> dict[str, int]:
    """Lower the losing clusters as far as availability allows, and then raise the gaining ones within the surge.

    `origin` is the placement before the move, or None once one of its replicas has been removed.
    """
    counts = dict.fromkeys(target, 0) | dict(written)
    # Those that are being left altogether go first, so that a drain does not wait for a mere shift.
    losing = sorted((name for name in written if written[name] > target.get(name, 0)), key=lambda n: (n in target, n))

    def available(name: str) -> int:
        # Kubernetes removes unavailable pods first, so lowering a cluster keeps its available ones.
        return min(known[name].available, counts[name]) if name in known else 0

    for name in losing:
        counts[name] = max(target.get(name, 0), counts[name] - known[name].unavailable)
    total_available = sum(map(available, counts))
    for name in losing:
        elsewhere = total_available - available(name)
        counts[name] = max(target.get(name, 0), min(counts[name], budget.least_available - elsewhere))
        total_available = elsewhere + available(name)

    # After a scale-down too much may be written. Only replicas that surely do no work are taken back for that.
    spare = budget.most_written - sum(counts.values())
    if origin is not None and any(counts.get(name, 0) < count for name, count in origin.items()):
        origin = None
    for name in sorted(written):
        needed = written[name] - known[name].unavailable
        if origin is not None:
            needed = min(needed, max(available(name), origin.get(name, 0)))
        cut = max(0, min(-spare, counts[name] - needed))
        counts[name], spare = counts[name] - cut, spare + cut

    for name in sorted(target.keys() - down):
        added = max(0, min(spare, target[name] - counts[name]))
        counts[name], spare = counts[name] + added, spare - added
    return {name: count for name, count in counts.items() if count or (name in target and not target[name])}


def duplicated_step(
    written: Replicas, target: Set[str], origin: Set[str], known: Mapping[str, Availability], down: Set[str]
) -> set[str]:
    """Add the new copies at once, and keep the old ones until every new one is wholly available."""
    new_copies = target - origin
    are_available = all(name in known and known[name].available >= written[name] for name in new_copies)
    if target and are_available:
        return set(target)
    leaving = (name for name in written.keys() - target if name not in down)
    return {*target, *(name for name in leaving if known[name].unavailable < written[name] or not written[name])}
