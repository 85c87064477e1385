"""What each cluster has free: what it reports as available, less what has been placed on it since.

Everything that asks about free resources asks here. Reading changes nothing, and is right for the time given.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.cluster import MAX_AMOUNT, Cluster
from kubeadmiral_py.api.podspec import Request
from kubeadmiral_py.engine.formats import reservations
from kubeadmiral_py.engine.formats.reservations import Hold
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.fleet import Column, Fleet, FleetIndex


class _Holder(NamedTuple):
    """One object's reservations, and what each of its replicas requests."""

    holds: list[Hold]
    request: Request


class Capacity:
    """Sums all objects' reservations by resource and cluster, and answers what is free and what fits."""

    def __init__(self, clusters: Mapping[str, Cluster]) -> None:
        self._clusters = clusters
        self.holders: dict[str, _Holder] = {}  # by key
        self.releases = 0  # grows whenever room may have appeared
        self._by_cluster: dict[str, set[str]] = {}
        self._reserved: dict[str, Counter[str]] = {}  # by resource, and then by cluster
        self._columns: dict[str, Column] = {}  # the same amounts, in the order of `_index`
        self._index: FleetIndex | None = None
        self._expired_until = -math.inf
        self._last_start, self._next_expiry = -math.inf, math.inf  # between these, every hold in the totals counts

    def reserved(self, cluster: str, now: float) -> Request:
        amounts = Counter({resource: totals[cluster] for resource, totals in self._reserved.items()})
        for name, resource, amount in self._overdue(now):
            if name == cluster:
                amounts[resource] -= amount
        return {resource: amount for resource, amount in amounts.items() if amount}

    def free(self, cluster: str, now: float) -> Request:
        """By resource. An amount is negative where more was placed than there is."""
        return free_after(self._clusters[cluster], self.reserved(cluster, now))

    def fitting(self, fleet: Fleet, request: Request, now: float) -> Column:
        """How many more replicas with this request fit in each cluster."""
        fits = np.full(len(fleet.clusters), MAX_AMOUNT, np.int64)
        for resource, amount in request.items():
            if amount > 0:
                free = fleet.available(resource) - self._column(fleet.index, resource, now)
                np.minimum(fits, free // min(amount, 4 * MAX_AMOUNT), out=fits)
        fits[fleet.index.unlimited] = MAX_AMOUNT
        return np.maximum(fits, 0, out=fits)

    def charge(self, cluster: str, request: Request, replicas: int) -> None:
        """Count replicas against a cluster. A negative number releases them."""
        if replicas < 0:
            self.releases += 1
        position = self._index.positions.get(cluster) if self._index else None
        for resource, amount in request.items():
            totals = self._reserved.get(resource) or self._reserved.setdefault(resource, Counter())
            total = totals[cluster] = totals[cluster] + amount * replicas
            if position is not None and resource in self._columns:
                self._columns[resource][position] = max(-MAX_AMOUNT, min(total, MAX_AMOUNT))
            if not total:
                del totals[cluster]

    def release(self, cluster: str, request: Request, replicas: int) -> None:
        self.charge(cluster, request, -replicas)

    def expire(self, now: float) -> None:
        """Drop the reservations that have run out. It changes no answer, but spares later readers a search."""
        self._expired_until = now
        if self._all_count_at(now):
            return
        self._last_start, self._next_expiry = -math.inf, math.inf
        for key, (holds, request) in list(self.holders.items()):
            if len(counting := [hold for hold in holds if hold.counts_at(now)]) < len(holds):
                self._remove(key)
                self._add(key, counting, request)
            else:
                self._note_times(holds)

    def object_changed(self, old: FederatedObject | None, new: FederatedObject | None) -> None:
        before, after = (obj.annotations.get(keys.RESERVED_REPLICAS) if obj else None for obj in (old, new))
        if not (before or after) or (old and new and (before, old.template.demand) == (after, new.template.demand)):
            return
        if old:
            self._remove(old.key)
        if new and after:
            holds = reservations.believed(after, new.running(new.entries.written_counts()))
            self._add(new.key, holds, new.template.demand.full)

    def cluster_changed(self, name: str, old: Cluster | None, new: Cluster | None) -> None:
        self.releases += 1
        for key in self._by_cluster.get(name, ()):
            holds, request = self.holders[key]
            here = [hold for hold in holds if hold.cluster == name]
            self.charge(name, request, _unshown(here, new) - _unshown(here, old))

    def _column(self, index: FleetIndex, resource: str, now: float) -> Column:
        if not self._all_count_at(now):
            totals = Counter(self._reserved.get(resource, ()))
            for cluster, overdue_resource, amount in self._overdue(now):
                if overdue_resource == resource:
                    totals[cluster] -= amount
            return index.column(totals)
        if index is not self._index:
            self._index, self._columns = index, {}
        if resource not in self._columns:
            self._columns[resource] = index.column(self._reserved.get(resource, {}))
        return self._columns[resource]

    def _overdue(self, now: float) -> Iterator[tuple[str, str, int]]:
        """Each cluster, resource and amount that is still in the totals, though its reservation has run out."""
        if self._all_count_at(now):
            return
        for holds, request in self.holders.values():
            for hold in holds:
                if not hold.counts_at(now) and not hold.is_shown_by(self._clusters.get(hold.cluster)):
                    yield from ((hold.cluster, name, amount * hold.replicas) for name, amount in request.items())

    def _all_count_at(self, now: float) -> bool:
        return self._last_start <= now < self._next_expiry

    def _note_times(self, holds: list[Hold]) -> None:
        self._last_start = max(self._last_start, *(hold.start for hold in holds))
        self._next_expiry = min(self._next_expiry, *(hold.expiry for hold in holds))

    def _add(self, key: str, holds: list[Hold], request: Request) -> None:
        holds = [hold for hold in holds if hold.expiry > self._expired_until]
        if holds:
            self.holders[key] = _Holder(holds, request)
            self._note_times(holds)
        for hold in holds:
            self._by_cluster.setdefault(hold.cluster, set()).add(key)
            if not hold.is_shown_by(self._clusters.get(hold.cluster)):
                self.charge(hold.cluster, request, hold.replicas)

    def _remove(self, key: str) -> None:
        holds, request = self.holders.pop(key, ([], {}))
        for hold in holds:
            self._by_cluster[hold.cluster].discard(key)
            if not hold.is_shown_by(self._clusters.get(hold.cluster)):
                self.release(hold.cluster, request, hold.replicas)


def free_after(cluster: Cluster, reserved: Request) -> Request:
    available = cluster.available
    return {name: available.get(name, 0) - reserved.get(name, 0) for name in (*available, *reserved)}


def _unshown(holds: list[Hold], cluster: Cluster | None) -> int:
    """The replicas that the cluster's status does not include yet."""
    return sum(hold.replicas for hold in holds if not hold.is_shown_by(cluster))
