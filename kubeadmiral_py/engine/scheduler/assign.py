"""From a ranking to a result, under a replica strategy or a course that sets some current clusters aside."""

from collections.abc import Mapping
from dataclasses import replace

from kubeadmiral_py.engine.framework.cycle_state import Cycle, Workload
from kubeadmiral_py.engine.framework.result import Result
from kubeadmiral_py.engine.model.fleet import Indices
from kubeadmiral_py.engine.plugins.replicas import audit
from kubeadmiral_py.engine.plugins.replicas.room import Room
from kubeadmiral_py.engine.plugins.replicas.sharing import Division, Offer, Strategy
from kubeadmiral_py.engine.scheduler.trace import Trace


def arrange(cycle: Cycle, trace: Trace, strategy: Strategy, ranked: Indices) -> Result:
    offer = _offer(cycle, trace, ranked)
    if cycle.workload.total is None:
        return _duplicate(offer)
    division = _divide(offer, strategy)
    cramped = _cramped(offer, division)
    if cycle.course.returning and _is_futile(offer, division, cramped):
        course, awaited = cycle.course, cycle.layout.named(cramped)
        cycle.course = replace(course, returning=frozenset(), avoided=course.avoided | course.returning)
        offer = _offer(cycle, trace, ranked)
        division = _divide(offer, strategy)
        division.full = None if division.full is None else division.full | awaited
    trace.division = division
    counts, missing = division.counts, max(0, offer.total - sum(division.counts.values()))
    result = Result(counts, starts=division.starts, block_size=division.block_size, full=division.full)
    result.reserves, result.filled = strategy.reserves, cramped
    if strategy.reserves or offer.stay or offer.leaving:
        result.pending = missing
    chosen = [name for name in cycle.workload.settings.listed.minimums if name in counts]
    result.warnings = tuple(audit.misses(cycle.workload, chosen, counts, result.pending))
    if missing:
        result.note = f"{missing} of {offer.total} replicas are pending: {_why_pending(trace, division)}"
        result.fits_nowhere = not counts
        result.warnings += (result.note,) * bool(counts and result.pending)
    return result


def _cramped(offer: Offer, division: Division) -> frozenset[str]:
    """The returning clusters that lack the resources for what they had."""
    course, index = offer.cycle.course, offer.cycle.layout.index
    if (room := division.room) is None:
        return frozenset()
    owed = {name: min(course.before.get(name, 0), offer.total) for name in course.returning}
    return frozenset(name for name in owed if room.by_resources[index[name]] and room.most[index[name]] < owed[name])


def _is_futile(offer: Offer, division: Division, cramped: frozenset[str]) -> bool:
    """Whether going back now would cost running replicas, or only shuffle them among the other clusters."""
    workload, returning = offer.cycle.workload, offer.cycle.course.returning
    gains = any(division.counts.get(name, 0) > workload.holding(name) for name in returning)
    return loses_replicas(workload, division.counts) or (cramped == returning and not gains)


def loses_replicas(workload: Workload, counts: Mapping[str, int | None]) -> bool:
    running = sum(map(workload.holding, workload.current))
    return sum(count or 0 for count in counts.values()) < min(running, workload.total or 0)


def _why_pending(trace: Trace, division: Division) -> str:
    if trace.feasible is not None and not len(trace.feasible):
        return trace.why_none_is_feasible()
    if division.block_size:
        return "no cluster with their slot can take them"
    return "no cluster that it may use has room"


def _offer(cycle: Cycle, trace: Trace, ranked: Indices) -> Offer:
    workload, course, layout = cycle.workload, cycle.course, cycle.layout
    held = {name: workload.holding(name) for name in workload.current}
    offer = Offer(cycle, workload.total or 0, ranked, cycle.limit, held, {}, {})
    if course.is_plain:
        return offer

    offered = {layout.names[position] for position in ranked.tolist()} - course.barred
    feasible = {layout.names[position] for position in ([] if trace.feasible is None else trace.feasible.tolist())}
    for name, count in held.items():
        if name in course.leaving and (course.gentle or name in feasible):
            offer.leaving[name] = count
        elif (name in course.frozen and name in feasible) or (course.gentle and name not in offered):
            offer.stay[name] = count
    offer.candidates = ranked[~layout.named((*offer.stay, *offer.leaving, *course.barred))[ranked]]
    offer.start = {name: count for name, count in held.items() if name not in offer.stay and name not in offer.leaving}
    if offer.limit is not None:
        # If maxClusters has been lowered, the last place goes to a ready cluster.
        limit = max(offer.limit, len(held) * course.gentle)
        offer.stay = dict(sorted(offer.stay.items())[: max(0, limit - bool(offer.start.keys() & offered))])
        offer.limit = limit - len(offer.stay)
    if course.returning & offered:
        maximums = workload.settings.listed.maximums
        offer.start = {
            name: min(count, maximums.get(name, count) if name in course.returning else held[name])
            for name, count in course.before.items()
            if name in course.returning or name in offer.start
        }
    return offer


def _duplicate(offer: Offer) -> Result:
    """A failed cluster comes last, so it is left only if `maxClusters` cuts it off."""
    cycle, course = offer.cycle, offer.cycle.course
    current, limit = cycle.workload.current, offer.limit
    names = [cycle.layout.names[position] for position in offer.candidates.tolist()]
    names.sort(key=lambda name: (name not in offer.start, name not in current, name in course.avoided))
    if course.gentle:
        if limit is None:
            return Result(current)
        limit = len(current) - len(offer.stay)
    counts = dict.fromkeys((*offer.stay, *[*names, *offer.leaving][:limit]))
    return Result(counts, "" if counts else "no cluster was selected", fits_nowhere=not counts)


def _divide(offer: Offer, strategy: Strategy) -> Division:
    layout, avoided = offer.cycle.layout, offer.cycle.course.avoided
    if avoided:
        held = {name: offer.start[name] for name in avoided if name in offer.start}
        wary = replace(
            offer,
            candidates=offer.candidates[~layout.named(avoided)[offer.candidates]],
            limit=offer.limit and max(0, offer.limit - len(held)),
            stay=offer.stay | held,
        )
        division = _attempt(wary, strategy)
        if sum(count for name, count in division.counts.items() if name not in offer.leaving) >= offer.total:
            return division
    return _attempt(offer, strategy)


def _attempt(offer: Offer, strategy: Strategy) -> Division:
    if offer.stay and strategy.interchangeable:
        offer = replace(offer, stay=_within_total(offer))
    division = strategy.divide(offer)
    if not (offer.leaving and strategy.interchangeable):
        return division
    leftovers = _leftovers(offer, division)
    if offer.limit is not None:
        places = offer.limit + len(offer.stay)
        if leftovers and len(division.counts) + len(leftovers) > places:
            division = _within_limit(offer, offer.limit, strategy, division.room)
            leftovers = _leftovers(offer, division)[: places - len(division.counts)]
    division.counts.update(leftovers)
    return division


def _within_limit(offer: Offer, limit: int, strategy: Strategy, room: Room | None) -> Division:
    """A cluster gives up its place under maxClusters only if it can be left altogether."""
    is_current = offer.cycle.layout.named(offer.start)[offer.candidates]
    if room:
        is_roomy = room.most[offer.candidates] >= max(offer.leaving.values())
        division = strategy.divide(replace(offer, candidates=offer.candidates[is_current | is_roomy]))
        if not _leftovers(offer, division):
            return division
    division = strategy.divide(replace(offer, limit=max(limit - len(offer.leaving), min(limit, int(is_current.sum())))))
    if room:
        division.full = offer.cycle.layout.none.copy()
        division.full[offer.candidates] = room.by_resources[offer.candidates]
    return division


def _within_total(offer: Offer) -> dict[str, int]:
    """Scaling down spares the clusters that stay, but never leaves them all that there is while others run some."""
    others_run = not offer.cycle.course.gentle and any(name not in offer.stay for name in offer.start)
    return dict(_up_to(offer.total - others_run, offer.stay))


def _leftovers(offer: Offer, division: Division) -> list[tuple[str, int]]:
    """What found no other place, on the clusters that are being left."""
    return _up_to(offer.total - sum(division.counts.values()), offer.leaving)


def _up_to(total: int, counts: dict[str, int]) -> list[tuple[str, int]]:
    kept = []
    for name, count in sorted(counts.items()):
        if total > 0:
            kept.append((name, min(count, total)))
            total -= count
    return kept
