"""Reservations: newly placed replicas count against a cluster until its status can be expected to include them.

Each object carries its own in an annotation, written with its placement, so a restart or a new leader knows them.
"""

import math
from collections import Counter
from collections.abc import Mapping

import msgspec

from kubeadmiral_py.api import gojson
from kubeadmiral_py.api.cluster import Cluster

TIME_TO_SHOW = 30  # seconds from our write until the pods exist in the member cluster
_TIME_TO_CREATE = 1  # seconds from delivery until the pods existed, used once a status has shown them
LIFETIME = 300
_CLOCK_SKEW = 60  # between one leader and the next


class Reservation(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Replicas reserved on one cluster at time `at`."""

    cluster: str
    replicas: int
    at: int
    probed: int  # the probe time of the cluster status on which the decision was made
    free: str  # a hash of the available resources in that status

    @property
    def expiry(self) -> int:
        return self.at + LIFETIME

    @property
    def start(self) -> int:
        """The earliest time at which it counts. One dated far in the future would otherwise never expire."""
        return self.at - _CLOCK_SKEW

    def counts_at(self, now: float) -> bool:
        return self.start <= now < self.expiry

    def is_shown_by(self, cluster: Cluster | None, report_observed: float | None = None) -> bool:
        """Whether the cluster's figures include these replicas: its NodeReport's if that is in use, or its status's."""
        if cluster is None:
            return True
        if report_observed is not None and report_observed > self.at - LIFETIME:
            return report_observed >= self.at + TIME_TO_SHOW
        # KubeAdmiral can update resources without the probe time, so a change counts only if there is no probe time.
        return cluster.probed >= self.at + TIME_TO_SHOW or (not cluster.probed and cluster.free_hash != self.free)


class _Annotation(msgspec.Struct):
    version: int
    holds: list[Reservation]


def read(text: str | None) -> list[Reservation]:
    """The reservations in an annotation, or none if it cannot be read."""
    found = gojson.stored(text, _Annotation)
    return [hold for hold in found.holds if hold.replicas > 0] if found else []


def believed(text: str | None, placed: Mapping[str, int]) -> list[Reservation]:
    """The reservations, cut to the object's replicas on each cluster, since anyone with edit rights can forge more."""
    left, holds = dict(placed), []
    for hold in reversed(read(text)):
        if (replicas := min(hold.replicas, left.get(hold.cluster, 0))) > 0:
            left[hold.cluster] -= replicas
            holds.append(hold if replicas == hold.replicas else msgspec.structs.replace(hold, replicas=replicas))
    return holds[::-1]


def with_pods_seen(holds: list[Reservation], missing: Mapping[str, int], delivered: float | None) -> list[Reservation]:
    """Backdate the reservations whose pods exist, so that any NodeReport from after their delivery releases them.

    `missing` counts the replicas that each cluster's status does not show yet, taken to be the last reserved.
    """
    later, found = Counter[str](), []
    for hold in reversed(holds):
        exists = missing.get(hold.cluster, math.inf) <= later[hold.cluster]
        shown_at = math.ceil(max(hold.at, delivered or 0)) + _TIME_TO_CREATE
        found.append(msgspec.structs.replace(hold, at=min(hold.at, shown_at - TIME_TO_SHOW)) if exists else hold)
        later[hold.cluster] += hold.replicas
    return found[::-1]


def after_move(
    text: str | None,
    gains: Mapping[str, int],
    clusters: Mapping[str, Cluster],
    observed: Mapping[str, float],
    now: float,
) -> str | None:
    """The annotation after each cluster gains these replicas. A negative gain cancels the latest reservations.

    `observed` has the time of each cluster's NodeReport.
    """
    losses, holds = {name: -gain for name, gain in gains.items() if gain < 0}, []
    for hold in reversed(read(text)):
        cancelled = min(hold.replicas, losses.get(hold.cluster, 0))
        losses[hold.cluster] = losses.get(hold.cluster, 0) - cancelled
        is_shown = hold.is_shown_by(clusters.get(hold.cluster), observed.get(hold.cluster))
        if cancelled < hold.replicas and hold.counts_at(now) and not is_shown:
            holds.append(msgspec.structs.replace(hold, replicas=hold.replicas - cancelled))
    holds.reverse()
    for name, gain in sorted(gains.items()):
        if gain > 0 and (cluster := clusters.get(name)) and (name in observed or not cluster.traits.unlimited):
            holds.append(Reservation(name, gain, math.ceil(now), cluster.probed, cluster.free_hash))
    return gojson.encode(_Annotation(1, holds)) if holds else None
