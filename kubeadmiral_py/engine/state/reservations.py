"""Replicas just placed count against a cluster until its status can be expected to show them.

Each object carries its own in an annotation, written with its placement, so a restart or a new leader knows them.
"""

import math
from collections import Counter
from collections.abc import Mapping

import msgspec

from kubeadmiral_py.api import gojson, keys
from kubeadmiral_py.api.cluster import MAX_AMOUNT, Cluster
from kubeadmiral_py.api.podspec import Request
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.fleet import Column, FleetIndex

TIME_TO_SHOW = 30  # from our write until the pods exist in the member cluster
LIFETIME = 300


class Hold(msgspec.Struct, frozen=True, array_like=True, gc=False):
    cluster: str
    replicas: int
    at: int
    probed: int  # the status that the decision was made on: its time,
    free: str  # and a hash of what it had available

    def is_shown_by(self, cluster: Cluster | None) -> bool:
        if cluster is None or cluster.probed >= self.at + TIME_TO_SHOW:
            return True
        return cluster.probed == self.probed and cluster.free_hash != self.free  # edited by hand, so it is believed


class _Annotation(msgspec.Struct):
    version: int
    holds: list[Hold]


_decode = msgspec.json.Decoder(_Annotation).decode


def read(text: str | None) -> list[Hold]:
    try:
        return [hold for hold in _decode(text).holds if hold.replicas > 0] if text else []
    except (msgspec.DecodeError, RecursionError):
        return []


def after_move(text: str | None, gains: Mapping[str, int], clusters: Mapping[str, Cluster], now: float) -> str | None:
    """The annotation once each cluster has gained so many replicas. A loss cancels the latest holds."""
    losses, holds = {name: -gain for name, gain in gains.items() if gain < 0}, []
    for hold in reversed(read(text)):
        cancelled = min(hold.replicas, losses.get(hold.cluster, 0))
        losses[hold.cluster] = losses.get(hold.cluster, 0) - cancelled
        if cancelled < hold.replicas and now < hold.at + LIFETIME and not hold.is_shown_by(clusters.get(hold.cluster)):
            holds.append(msgspec.structs.replace(hold, replicas=hold.replicas - cancelled))
    holds.reverse()
    for name, gain in sorted(gains.items()):
        if gain > 0 and (cluster := clusters.get(name)) and not cluster.traits.unlimited:
            holds.append(Hold(name, gain, math.ceil(now), cluster.probed, cluster.free_hash))
    return gojson.encode(_Annotation(1, holds)) if holds else None


class Reservations:
    """The sum of all objects' holds, by resource and cluster."""

    def __init__(self, clusters: Mapping[str, Cluster]) -> None:
        self._clusters = clusters
        self.holders: dict[str, tuple[list[Hold], Request]] = {}
        self._by_cluster: dict[str, set[str]] = {}
        self._totals: dict[str, Counter[str]] = {}
        self._columns: dict[str, Column] = {}
        self._index: FleetIndex | None = None
        self._next_lapse = math.inf
        self.releases = 0  # grows whenever room may have appeared

    def update(self, old: FederatedObject | None, new: FederatedObject | None) -> None:
        before, after = (obj.annotations.get(keys.RESERVED_REPLICAS) if obj else None for obj in (old, new))
        if not (before or after) or (old and new and (before, old.template.demand) == (after, new.template.demand)):
            return
        if old:
            self._remove(old.key)
        if new:
            self._add(new.key, read(after), new.template.demand.full)

    def cluster_changed(self, name: str, old: Cluster | None, new: Cluster | None) -> None:
        self.releases += 1
        for key in self._by_cluster.get(name, ()):
            holds, request = self.holders[key]
            change = sum(h.replicas * (h.is_shown_by(old) - h.is_shown_by(new)) for h in holds if h.cluster == name)
            self.charge(name, request, change)

    def lapse(self, now: float) -> None:
        if now < self._next_lapse:
            return
        self._next_lapse = math.inf
        for key, (holds, request) in list(self.holders.items()):
            if (due := min(hold.at for hold in holds) + LIFETIME) <= now:
                self._remove(key)
                self._add(key, [hold for hold in holds if now < hold.at + LIFETIME], request)
            else:
                self._next_lapse = min(self._next_lapse, due)

    def charge(self, cluster: str, request: Request, replicas: int) -> None:
        """Fewer than no replicas free room."""
        self.releases += replicas < 0
        position = self._index.positions.get(cluster) if self._index else None
        for resource, amount in request.items():
            totals = self._totals.get(resource) or self._totals.setdefault(resource, Counter())
            total = totals[cluster] = totals[cluster] + amount * replicas
            if position is not None and resource in self._columns:
                self._columns[resource][position] = max(-MAX_AMOUNT, min(total, MAX_AMOUNT))
            if not total:
                del totals[cluster]

    def on(self, cluster: str) -> Request:
        return {resource: totals[cluster] for resource, totals in self._totals.items() if cluster in totals}

    def column(self, index: FleetIndex, resource: str) -> Column:
        if index is not self._index:
            self._index, self._columns = index, {}
        if resource not in self._columns:
            self._columns[resource] = index.column(self._totals.get(resource, {}))
        return self._columns[resource]

    def _add(self, key: str, holds: list[Hold], request: Request) -> None:
        if holds:
            self.holders[key] = holds, request
        for hold in holds:
            self._by_cluster.setdefault(hold.cluster, set()).add(key)
            self._next_lapse = min(self._next_lapse, hold.at + LIFETIME)
            if not hold.is_shown_by(self._clusters.get(hold.cluster)):
                self.charge(hold.cluster, request, hold.replicas)

    def _remove(self, key: str) -> None:
        holds, request = self.holders.pop(key, ([], {}))
        for hold in holds:
            self._by_cluster[hold.cluster].discard(key)
            if not hold.is_shown_by(self._clusters.get(hold.cluster)):
                self.charge(hold.cluster, request, -hold.replicas)
