"""From a ranking to a result, under a replica strategy or a course that sets some current clusters aside."""

from dataclasses import replace

from kubeadmiral_py.engine.fleet import Indices
from kubeadmiral_py.engine.replicas import audit
from kubeadmiral_py.engine.replicas.strategy import Division, Offer, Strategy
from kubeadmiral_py.engine.result import Result
from kubeadmiral_py.engine.trace import Trace
from kubeadmiral_py.engine.workload import Cycle


def arrange(cycle: Cycle, trace: Trace, strategy: Strategy, ranked: Indices) -> Result:
    offer = _offer(cycle, trace, ranked)
    if cycle.workload.total is None:
        return _duplicate(offer)
    division = trace.division = _divide(offer, strategy)
    counts, missing = division.counts, max(0, offer.total - sum(division.counts.values()))
    result = Result(counts, starts=division.starts, block_size=division.block_size, full=division.full)
    result.reserves = strategy.reserves
    if room := division.room:
        returning = cycle.course.returning
        result.filled = frozenset(n for n in returning if counts.get(n, 0) >= room.most[cycle.layout.index[n]])
    if strategy.reserves or offer.stay or offer.leaving:
        result.pending = missing
    chosen = [name for name in cycle.workload.settings.listed.minimums if name in counts]
    result.warnings = tuple(audit.misses(cycle.workload, chosen, counts, result.pending))
    if missing:
        result.note = f"{missing} of {offer.total} replicas are pending: {_why_pending(trace, division)}"
        result.fits_nowhere = not counts
        result.warnings += (result.note,) * bool(counts and result.pending)
    return result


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

    offered = {layout.names[position] for position in ranked.tolist()}
    feasible = {layout.names[position] for position in ([] if trace.feasible is None else trace.feasible.tolist())}
    for name, count in held.items():
        if name in course.leaving and (course.gentle or name in feasible):
            offer.leaving[name] = count
        elif (name in course.frozen and name in feasible) or (course.gentle and name not in offered):
            offer.stay[name] = count
    offer.candidates = ranked[~layout.named((*offer.stay, *offer.leaving, *course.barred))[ranked]]
    offer.start = {name: count for name, count in held.items() if name not in offer.stay and name not in offer.leaving}
    if course.returning & offered:
        offer.start = {
            name: count if name in course.returning else min(count, held[name])
            for name, count in course.before.items()
            if name in course.returning or name in offer.start
        }
    if offer.limit is not None:
        offer.limit = max(0, max(offer.limit, len(held) * course.gentle) - len(offer.stay))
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
    offer = replace(offer, stay=_within_total(offer)) if offer.stay else offer
    division = _with_leftovers(offer, strategy.divide(offer))
    if offer.leaving and offer.limit is not None and len(division.counts) > offer.limit + len(offer.stay):
        # A cluster that cannot be left altogether keeps its place under maxClusters.
        offer = replace(offer, limit=max(0, offer.limit - len(offer.leaving)))
        division = _with_leftovers(offer, strategy.divide(offer))
    return division


def _within_total(offer: Offer) -> dict[str, int]:
    """Scaling down spares the clusters that stay, but never leaves them all that there is while others run some."""
    others_run = not offer.cycle.course.gentle and any(name not in offer.stay for name in offer.start)
    left, kept = offer.total - others_run, {}
    for name, count in sorted(offer.stay.items()):
        if left > 0:
            kept[name] = min(count, left)
            left -= count
    return kept


def _with_leftovers(offer: Offer, division: Division) -> Division:
    if division.block_size is None:  # an ordinal cannot be handed to just any cluster
        for name, count in sorted(offer.leaving.items()):
            if (kept := min(count, offer.total - sum(division.counts.values()))) > 0:
                division.counts[name] = kept
    return division
