"""Dividing replicas with the profile's own strategy, under the cap that Survive puts on each domain."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kubeadmiral_py.api import workload_kinds
from kubeadmiral_py.api.cluster import MAX_AMOUNT
from kubeadmiral_py.engine.features.survive import sizing
from kubeadmiral_py.engine.features.survive.promise import Promise
from kubeadmiral_py.engine.formats import spares
from kubeadmiral_py.engine.framework.apportion import apportion
from kubeadmiral_py.engine.framework.constraints import Verdict
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Workload
from kubeadmiral_py.engine.framework.strategy import Assignment, AssignmentInput, Strategy
from kubeadmiral_py.engine.model.classes import classify
from kubeadmiral_py.engine.model.fleet import Column, FleetIndex, Indices, Mask
from kubeadmiral_py.engine.plugins.replicas.even_spread import turns
from kubeadmiral_py.engine.plugins.replicas.max_fill_up import MaxFillUp, MaxFillUpArgs
from kubeadmiral_py.engine.plugins.replicas.proportional import Proportional
from kubeadmiral_py.engine.plugins.replicas.room import outgrown, room_of
from kubeadmiral_py.engine.plugins.replicas.sharing import Sharing, Window, within_outgrown

_UNLABELLED = 0  # the code of the clusters that are in no domain


class _Limits(NamedTuple):
    """Each cluster's domain and bounds, and each domain's pinned replicas."""

    codes: Column
    pinned: Column
    least: Column
    most: Column


class Surviving(Strategy):
    """Adds the spares. Spares are useless without room, so a profile that has no strategy gets one that checks it."""

    name = "Survive"

    def __init__(self, inner: Strategy | None) -> None:
        self._inner = inner

    def applies(self, workload: Workload) -> bool:
        """A gang cannot be split, and the replicas of Ordinals cannot stand in for each other."""
        is_job = bool(workload_kinds.of(workload.config.type_id).endings)
        has_choice = workload.total is not None or (
            (workload.settings.max_clusters or 0) > 1 and _PROPORTIONAL.applies(workload)
        )
        return has_choice and not is_job and (self._inner is None or isinstance(self._inner, Sharing))

    def filter(self, cycle: CycleState, standing: Mask) -> Verdict | None:
        return self._inner.filter(cycle, standing) if self._inner and self._inner.applies(cycle.workload) else None

    def choose_copies(self, inputs: AssignmentInput, names: list[str]) -> list[str]:
        """If all the copies would be in one domain, the last goes to the best cluster of another."""
        domains, limit = inputs.cycle.read(Promise).floor.domains, inputs.limit
        names = self._sharing(inputs).choose_copies(inputs, names)
        used = {domains[name] for name in (*inputs.pinned, *names[:limit]) if name in domains}
        if not limit or limit + len(inputs.pinned) < 2 or len(used) != 1:
            return names
        other = next((name for name in names[limit:] if name in domains and domains[name] not in used), None)
        if other is None:
            return names
        kept = sorted(names[:limit], key=lambda name: name not in domains)[:-1]
        return [*kept, other]

    def accepts_copies(self, inputs: AssignmentInput, names: list[str]) -> bool:
        domains = inputs.cycle.read(Promise).floor.domains
        return len({domains[name] for name in (*inputs.pinned, *names) if name in domains}) > 1

    def divide(self, inputs: AssignmentInput) -> Assignment:
        inner, cycle, promise = self._sharing(inputs), inputs.cycle, inputs.cycle.read(Promise)
        if promise.args is None:
            return inner.divide(inputs)
        room, codes = room_of(cycle), _codes(cycle.index, promise.args.topology_key)
        most = within_outgrown(cycle, inner.cut(inputs, room.most, cycle.index.column(inputs.start)), outgrown(cycle))
        least = np.minimum(_least(inputs), most)
        pinned = np.bincount(codes, cycle.index.column(inputs.pinned)).astype(np.int64)  # by domain
        sized, clusters = _best(inputs, _choices(inputs, inner, codes, most), _Limits(codes, pinned, least, most))
        if 0 < sized.survivors < promise.floor.least and inputs.start and not _is_scaled_down(inputs):
            # A replica that the worst loss no longer needs may still keep the promise for another domain's loss.
            present = np.maximum(least, np.minimum(cycle.index.column(inputs.start), most))
            kept = _size(inputs, clusters, _Limits(codes, pinned, present, most))
            if kept.survivors == sized.survivors and kept.total <= _ceiling(inputs):
                sized, least = kept, present
        if sized.survivors:
            capped = _Capped(inner, codes, _allowances(pinned, sized))
            start = capped.trimmed(inputs, clusters, least)
            spread = replace(inputs, total=sized.total, candidates=clusters, limit=None, start=start, on_free_nodes={})
            assignment = capped.divide(spread)
            assignment.annotations |= spares.write(sum(assignment.counts.values()) - inputs.total)
        else:
            assignment = inner.divide(inputs)
        if sized.survivors < promise.floor.least:
            left = f"{sized.survivors} of the {promise.floor.least} replicas promised"
            assignment.warnings.append(f"losing a {promise.domain_word} may leave only {left}; `status` says why")
        if sum(assignment.counts.values()) >= inputs.total and not inputs.draining:
            # More room can complete the promise, or let it be kept with fewer spares.
            assignment.lacks_spares = sized.survivors < promise.floor.least or sized.total > inputs.total
            is_short = np.zeros_like(room.by_resources)
            is_short[inputs.candidates] = (sized.survivors < promise.floor.least) | (
                most[inputs.candidates] < sized.cap
            )
            assignment.full = is_short & room.by_resources & (most == room.most) if assignment.lacks_spares else None
        return assignment

    def _sharing(self, inputs: AssignmentInput) -> Sharing:
        if isinstance(self._inner, Sharing):
            return self._inner
        return _IN_ORDER if inputs.cycle.workload.settings.binpack else _PROPORTIONAL


class _InOrder(MaxFillUp):
    """Binpack's rule, with room checked: fill the clusters in the order in which they were selected."""

    def order(self, inputs: AssignmentInput, ties: Column) -> Indices:
        return inputs.candidates

    def choose_copies(self, inputs: AssignmentInput, names: list[str]) -> list[str]:
        return names


_IN_ORDER, _PROPORTIONAL = _InOrder(MaxFillUpArgs()), Proportional()


class _Capped(Sharing):
    """A strategy, with a limit on the replicas that each domain's candidates get together."""

    def __init__(self, inner: Sharing, codes: Column, allowed: Column) -> None:
        self._inner, self._codes, self._allowed = inner, codes, allowed

    def cut(self, inputs: AssignmentInput, most: Column, start: Column) -> Column:
        return np.minimum(self._inner.cut(inputs, most, start), self._allowed[self._codes])

    def order(self, inputs: AssignmentInput, ties: Column) -> Indices:
        return self._inner.order(inputs, ties)

    def trimmed(self, inputs: AssignmentInput, clusters: Indices, least: Column) -> dict[str, int]:
        """The present counts, cut where a domain is above its cap, so that keeping them cannot break the cap."""
        if not inputs.start:
            return {}
        index = inputs.cycle.index
        start = index.column(inputs.start)
        floors = np.maximum(start, least)
        sums = np.bincount(self._codes[clusters], floors[clusters], len(self._allowed))
        for domain in np.flatnonzero(sums > self._allowed).tolist():
            members = clusters[(self._codes[clusters] == domain) & (floors[clusters] > 0)]
            low, high = least[members].tolist(), floors[members].tolist()
            counts = apportion(max(int(self._allowed[domain]), sum(low)), high, low, high)
            start[members] = np.minimum(start[members], counts)
        return {name: int(start[index.positions[name]]) for name in inputs.start if name in index.positions}

    def share(self, inputs: AssignmentInput, window: Window, assignment: Assignment) -> list[int]:
        """Share freely. Then cut each domain that is above its cap, and share the rest again among the others."""
        codes, counts = self._codes[window.clusters], np.array(self._inner.share(inputs, window, assignment), np.int64)
        is_open = np.ones(len(codes), np.bool_)
        least, most, start = (np.array(each, np.int64) for each in (window.least, window.most, window.start))

        def among(places: Indices, total: int, highest: Column) -> None:
            low, high = least[places].tolist(), highest[places].tolist()
            part = Window(
                window.clusters[places], max(sum(low), min(total, sum(high))), low, high, start[places].tolist()
            )
            counts[places] = self._inner.share(
                inputs, part, assignment if len(places) == len(codes) else Assignment({})
            )

        while True:
            excess = np.bincount(codes, counts * is_open, len(self._allowed)) - self._allowed
            if not (excess[codes[is_open]] > 0).any():
                break
            for domain in np.flatnonzero(excess > 0).tolist():
                among(np.flatnonzero((codes == domain) & (counts > 0)), int(self._allowed[domain]), counts)
            is_open &= excess[codes] < 0
            if is_open.any():
                among(np.flatnonzero(is_open), window.total - int(counts[~is_open].sum()), most)
        shares: list[int] = counts.tolist()
        return shares


def _codes(index: FleetIndex, key: str) -> Column:
    """Each cluster's domain as a small number."""
    return index.label_codes(key)[1] if key else np.arange(1, len(index.names) + 1)


def _least(inputs: AssignmentInput) -> Column:
    """What each candidate keeps in any case: its minimum, and a stateful workload's replicas unless it shrinks."""
    workload, index = inputs.cycle.workload, inputs.cycle.index
    minimums = workload.settings.listed.minimums
    least = index.column(minimums if sum(minimums.values()) <= inputs.total else {})
    if inputs.start and not _is_scaled_down(inputs) and classify(workload.source, workload.config).is_stateful:
        return np.maximum(least, index.column(inputs.start))
    return least


def _is_scaled_down(inputs: AssignmentInput) -> bool:
    stored = inputs.cycle.workload.source.stored
    return stored is not None and stored.record.replicas > inputs.total


def _ceiling(inputs: AssignmentInput) -> int:
    return min(inputs.cycle.constraints.ceilings, default=MAX_AMOUNT)


def _best(inputs: AssignmentInput, choices: Iterator[Indices], limits: _Limits) -> tuple[sizing.Sizing, Indices]:
    """The first of the choices that places the most, then protects the most, and then has the fewest spares."""

    def rank(sized: sizing.Sizing) -> tuple[int, int, int]:
        return -min(sized.total, inputs.total), -sized.survivors, sized.total

    offered = int(np.count_nonzero(np.bincount(limits.codes[inputs.candidates])[1:]))
    domains = min(offered, offered if inputs.limit is None else inputs.limit) + len(inputs.pinned)
    promised = inputs.cycle.read(Promise).floor.least if domains > 1 else 0
    ideal, tried = (-inputs.total, -promised, sizing.fewest(inputs.total, promised, domains)), []
    for clusters in choices:
        tried.append((_size(inputs, clusters, limits), clusters))
        if rank(tried[-1][0]) == ideal:
            break
    return min(tried, key=lambda each: rank(each[0]))


def _size(inputs: AssignmentInput, clusters: Indices, limits: _Limits) -> sizing.Sizing:
    codes, least, promised = limits.codes[clusters], limits.least[clusters], inputs.cycle.read(Promise).floor.least
    useful = np.minimum(limits.most[clusters], np.maximum(least, inputs.total + promised))
    low, high = (
        limits.pinned + np.bincount(codes, each, len(limits.pinned)).astype(np.int64) for each in (least, useful)
    )
    in_use = high[1:].nonzero()[0] + 1
    domains = list(map(sizing.Bounds, low[in_use].tolist(), high[in_use].tolist()))
    unlabelled = sizing.Bounds(int(low[_UNLABELLED]), int(high[_UNLABELLED]))
    return sizing.size(inputs.total, promised, domains, unlabelled, _ceiling(inputs))


def _allowances(pinned: Column, sized: sizing.Sizing) -> Column:
    allowed = np.full(len(pinned), sized.cap, np.int64)
    allowed[_UNLABELLED] = sized.unlabelled
    left: Column = np.maximum(allowed - pinned, 0)
    return left


def _choices(inputs: AssignmentInput, inner: Sharing, codes: Column, most: Column) -> Iterator[Indices]:
    """The sets of clusters to consider. Under maxClusters, each takes one cluster from every domain in turn."""
    index = inputs.cycle.index
    if inputs.limit is None or inputs.limit >= len(inputs.candidates):
        yield inputs.candidates
        return
    ranked = inner.order(inputs, np.zeros(len(codes), np.int64))
    ranked, is_new = ranked[most[ranked] > 0], ~index.named(inputs.start)
    size, pinned = np.minimum(most, inputs.total), np.flatnonzero(index.named(inputs.pinned))
    # The first set that is as good as any wins, so the workload keeps its clusters unless others protect it better.
    for keys in ((is_new[ranked],), (-size[ranked], is_new[ranked]), (is_new[ranked], -size[ranked])):
        ordered = ranked[np.lexsort(keys)]
        turn = turns(codes[np.concatenate((pinned, ordered))])[len(pinned) :]
        yield ordered[np.lexsort((turn, codes[ordered] == _UNLABELLED))][: inputs.limit]
        yield ordered[: inputs.limit]
