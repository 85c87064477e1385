"""The sum of all objects' reservations that the clusters' own figures do not show yet."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.cluster import MAX_AMOUNT, Cluster
from kubeadmiral_py.api.podspec import Request
from kubeadmiral_py.engine.formats import reservations
from kubeadmiral_py.engine.formats.reservations import Reservation
from kubeadmiral_py.engine.model.demand import Demand
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.fleet import Column, FleetIndex
from kubeadmiral_py.engine.model.status import CollectedStatus, Delivery
from kubeadmiral_py.engine.state.node_reports import NodeReports


class _Holder(NamedTuple):
    """One object's reservations, and the request of each of its replicas."""

    holds: list[Reservation]
    demand: Demand


class Unshown(NamedTuple):
    """Replicas that are reserved on a cluster."""

    key: str
    demand: Demand
    replicas: int
    may_be_shown: bool  # the cluster's figures are newer, so the replicas may be counted twice


class Reservations:
    """Keeps the reserved amounts by resource and cluster, and tells the node reports which pods are reserved."""

    def __init__(self, clusters: Mapping[str, Cluster], reports: NodeReports, statuses: Mapping[str, Any]) -> None:
        self._clusters, self._reports, self._statuses = clusters, reports, statuses
        self.holders: dict[str, _Holder] = {}  # by key
        self.releases = 0  # grows whenever room may have appeared
        self._by_cluster: dict[str, set[str]] = {}
        self._reserved: dict[str, Counter[str]] = {}  # by resource, and then by cluster
        self._columns: dict[str, Column] = {}  # the same amounts, in the order of `_index`
        self._index: FleetIndex | None = None
        self._expired_until = -math.inf
        # Between these times, no reservation in the totals has expired or lies in the future.
        self._last_start, self._next_expiry = -math.inf, math.inf

    def on(self, cluster: str, now: float) -> Request:
        amounts = Counter({resource: totals[cluster] for resource, totals in self._reserved.items()})
        for name, demand, replicas in self.overdue(now):
            if name == cluster:
                amounts.subtract({resource: amount * replicas for resource, amount in demand.full.items()})
        return {resource: amount for resource, amount in amounts.items() if amount}

    def clusters(self) -> list[str]:
        """The clusters on which some object has a reservation."""
        return [name for name, holders in self._by_cluster.items() if holders]

    def column(self, index: FleetIndex, resource: str, now: float) -> Column:
        if not self.all_count_at(now):
            totals = Counter(self._reserved.get(resource, ()))
            for cluster, demand, replicas in self.overdue(now):
                totals[cluster] -= demand.full.get(resource, 0) * replicas
            return index.column(totals)
        if index is not self._index:
            self._index, self._columns = index, {}
        if resource not in self._columns:
            self._columns[resource] = index.column(self._reserved.get(resource, {}))
        return self._columns[resource]

    def overdue(self, now: float) -> Iterator[tuple[str, Demand, int]]:
        """The replicas, by cluster, whose reservations have expired but are still in the totals."""
        if not self.all_count_at(now):
            for holds, demand in self.holders.values():
                for hold in holds:
                    if not hold.counts_at(now) and not self._is_shown(hold):
                        yield hold.cluster, demand, hold.replicas

    def unshown(self, cluster: str, now: float) -> Iterator[Unshown]:
        """The reservations that count against the cluster now."""
        for key in sorted(self._by_cluster.get(cluster, ())):
            holds, demand = self.holders[key]
            for hold in holds:
                if hold.cluster == cluster and hold.counts_at(now) and not self._is_shown(hold):
                    yield Unshown(key, demand, hold.replicas, self._may_be_shown(hold, now))

    def _may_be_shown(self, hold: Reservation, now: float) -> bool:
        """Later totals may show it though they are the same, since other pods may have gone meanwhile."""
        if report := self._reports.fresh_one(hold.cluster, now):
            return report.observed > hold.at
        cluster = self._clusters[hold.cluster]
        return cluster.probed > hold.at or cluster.free_hash != hold.free

    def charge(self, cluster: str, demand: Demand, replicas: int) -> None:
        if replicas < 0:
            self.releases += 1
        if not replicas:
            return
        self._reports.charge(cluster, demand.pods, replicas)
        position = self._index.positions.get(cluster) if self._index else None
        for resource, amount in demand.full.items():
            totals = self._reserved.get(resource) or self._reserved.setdefault(resource, Counter())
            total = totals[cluster] = totals[cluster] + amount * replicas
            if position is not None and resource in self._columns:
                self._columns[resource][position] = max(-MAX_AMOUNT, min(total, MAX_AMOUNT))
            if not total:
                del totals[cluster]

    def expire(self, now: float) -> None:
        self._expired_until = now
        if self.all_count_at(now):
            return
        self._last_start, self._next_expiry = -math.inf, math.inf
        for key, (holds, demand) in list(self.holders.items()):
            if len(counting := [hold for hold in holds if hold.counts_at(now)]) < len(holds):
                self._remove(key)
                self._add(key, counting, demand)
            else:
                self._note_times(holds)

    def object_changed(self, old: FederatedObject | None, new: FederatedObject | None) -> None:
        before, after = (obj.annotations.get(keys.RESERVED_REPLICAS) if obj else None for obj in (old, new))
        if not (before or after):
            return
        if (
            old
            and new
            and (before, old.template.demand, old.holds_room) == (after, new.template.demand, new.holds_room)
            and old.delivery == new.delivery
        ):
            return
        if old:
            self._remove(old.key)
        if new:
            self._read(new)

    def status_changed(self, obj: FederatedObject | None) -> None:
        if obj and obj.key in self.holders and self._reports.observed:
            self._remove(obj.key)
            self._read(obj)

    def _read(self, obj: FederatedObject) -> None:
        if not (obj.holds_room and (text := obj.annotations.get(keys.RESERVED_REPLICAS))):
            return
        written = obj.running(obj.entries.written_counts())
        holds, status = reservations.believed(text, written), self._statuses.get(obj.key)
        if isinstance(status, CollectedStatus) and self._reports.observed:
            members = {name: each for name, each in status.members().items() if name in self._reports.observed}
            missing = {name: count - members[name].pods for name, count in written.items() if name in members}
            holds = reservations.with_pods_seen(holds, missing, Delivery.decode(obj.delivery).updated)
        self._add(obj.key, holds, obj.template.demand)

    def figures_changed(self, name: str, old_cluster: Cluster | None, old_observed: float | None) -> None:
        """A cluster has a new status or report. Release the reservations that its figures now include."""
        self.releases += 1
        for key in self._by_cluster.get(name, ()):
            holds, demand = self.holders[key]
            here = [hold for hold in holds if hold.cluster == name]
            before = sum(hold.replicas for hold in here if not hold.is_shown_by(old_cluster, old_observed))
            self.charge(name, demand, sum(hold.replicas for hold in here if not self._is_shown(hold)) - before)

    def _is_shown(self, hold: Reservation) -> bool:
        return hold.is_shown_by(self._clusters.get(hold.cluster), self._reports.observed.get(hold.cluster))

    def all_count_at(self, now: float) -> bool:
        return self._last_start <= now < self._next_expiry

    def _note_times(self, holds: list[Reservation]) -> None:
        self._last_start = max(self._last_start, *(hold.start for hold in holds))
        self._next_expiry = min(self._next_expiry, *(hold.expiry for hold in holds))

    def _add(self, key: str, holds: list[Reservation], demand: Demand) -> None:
        holds = [hold for hold in holds if hold.expiry > self._expired_until]
        if holds:
            self.holders[key] = _Holder(holds, demand)
            self._note_times(holds)
        for hold in holds:
            self._by_cluster.setdefault(hold.cluster, set()).add(key)
            if not self._is_shown(hold):
                self.charge(hold.cluster, demand, hold.replicas)

    def _remove(self, key: str) -> None:
        if holder := self.holders.pop(key, None):
            for hold in holder.holds:
                self._by_cluster[hold.cluster].discard(key)
                if not self._is_shown(hold):
                    self.charge(hold.cluster, holder.demand, -hold.replicas)
