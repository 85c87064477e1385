"""One step from what is written towards a target: the arithmetic of a rolling update, across clusters."""

from collections.abc import Iterable, Mapping, Set
from typing import NamedTuple

from kubeadmiral_py.engine.framework.constraints import DomainFloor
from kubeadmiral_py.engine.guard.availability import Availability

Replicas = Mapping[str, int]


class Budget(NamedTuple):
    """The bounds on the whole workload during a move."""

    least_available: int
    most_written: int
    floors: tuple[DomainFloor, ...] = ()


class Step(NamedTuple):
    """All that one step depends on."""

    written: Replicas
    target: Replicas
    known: Mapping[str, Availability]  # for each written cluster
    down: Set[str]  # the unready clusters
    consent: Set[str]  # the clusters that need not wait for their replacements


def divided_step(step: Step, origin: Replicas | None, budget: Budget, sheds_unavailable: Set[str]) -> dict[str, int]:
    """Lower the losing clusters as far as availability allows, and then raise the gaining ones within the surge.

    `origin` is the placement before the move, if it is intact and the workload has just been scaled down. The clusters
    in `sheds_unavailable` lose their unavailable replicas at once.
    """
    counts = _step(step, origin, budget, sheds_unavailable)
    waits_for_nobody = not any(
        step.known[n].doubt for n, count in step.written.items() if step.target.get(n, 0) >= count
    )
    if counts == step.written and waits_for_nobody:
        # Only unavailable pods stand in the way. They can go by themselves where no rollout is under way.
        rolled_out = {name for name, each in step.known.items() if each.is_rolled_out}
        counts = _step(step, origin, budget, rolled_out)
        has_more_to_start = any(count > step.written.get(name, 0) for name, count in step.target.items())
        if counts == step.written and budget.floors and has_more_to_start:  # the surge is too small for the floors
            return _step(step, origin, budget._replace(floors=()), rolled_out)
    return counts


def _step(step: Step, origin: Replicas | None, budget: Budget, sheds_unavailable: Set[str]) -> dict[str, int]:
    target = step.target
    counts = dict.fromkeys(target, 0) | _lowered(step, budget, sheds_unavailable)
    # Replicas on an unready cluster do not count against the surge, or they could never be replaced.
    spare = budget.most_written - sum(
        min(n, target.get(name, 0)) if name in step.down else n for name, n in counts.items()
    )
    if origin is not None and any(counts.get(name, 0) < count for name, count in origin.items()):
        origin = None
    # After a scale-down too much may be written. New replicas are taken back for that, unless they may be needed.
    for name in sorted(step.written):
        known = step.known[name]
        needed = step.written[name] - (known.unavailable if known.has_none or known.is_rolled_out else 0)
        if origin is not None:
            may_be_available = min(step.written[name] - known.unavailable, sum(target.values()))
            needed = min(needed, max(may_be_available, origin.get(name, 0)))
        cut = max(0, min(-spare, counts[name] - needed))
        counts[name], spare = counts[name] - cut, spare + cut
    for name in sorted(target.keys() - step.down):
        added = max(0, min(spare, target[name] - counts[name]))
        counts[name], spare = counts[name] + added, spare - added
    return {name: count for name, count in counts.items() if count or target.get(name) == 0}


def _lowered(step: Step, budget: Budget, sheds_unavailable: Set[str]) -> dict[str, int]:
    """Every replica that is taken away counts as a ready one, unless its cluster has none."""
    counts, ready = dict(step.written), {name: each.available for name, each in step.known.items()}
    # Clusters that are being left altogether go first, so that a drain does not wait for a mere shift.
    losing = sorted((n for n in counts if counts[n] > step.target.get(n, 0)), key=lambda n: (n in step.target, n))
    for name in losing:
        known, end = step.known[name], step.target.get(name, 0)
        if known.has_none or name in step.consent:
            ready[name], counts[name] = max(0, ready[name] - (counts[name] - end)), end
        elif name in sheds_unavailable and not known.is_overridden:
            counts[name] = max(end, counts[name] - known.unavailable)
    for name in losing:
        end = step.target.get(name, 0)
        above_floors = (floor.removable(ready, name) for floor in budget.floors)
        surplus = min((sum(ready.values()) - budget.least_available, *above_floors))
        if step.known[name].is_overridden:  # its pods stay until the cluster is dropped, and then all of them go
            if end or surplus >= ready[name]:
                counts[name], ready[name] = end, ready[name] if end else 0
            continue
        cut = counts[name] - end if surplus >= ready[name] else max(0, min(counts[name] - end, surplus))
        counts[name], ready[name] = counts[name] - cut, max(0, ready[name] - cut)
    return counts


def are_copies_ready(step: Step, whole_copies: Set[str], floors: Iterable[DomainFloor]) -> bool:
    """Whether every new copy of a duplicated workload, or else some other, is wholly available."""
    grown = (name for name, count in step.target.items() if step.written.get(name, -1) >= count)
    available = {name for name in grown if not step.known[name].doubt}
    ready = {name: each.available for name, each in step.known.items() if name in step.target}
    keeps_floors = all(floor.worst_case(ready) >= floor.least for floor in floors)
    return bool(available) and available >= step.target.keys() - whole_copies and keeps_floors
