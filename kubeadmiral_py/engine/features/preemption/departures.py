"""The workloads that have just ended or left each cluster, whose room its figures may not show as free yet."""

from typing import NamedTuple

from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.state.assume_cache import AssumeCache, Tracker, figures_of

_REMEMBERED = 64  # for each cluster
_USUALLY_GONE = 120.0  # pods that are listed for longer may be stuck, or were left there on purpose


class Departure(NamedTuple):
    """A workload as it was before it left."""

    obj: FederatedObject
    replicas: int
    figures: int  # how many times the cluster's figures had changed by then
    observed: float  # the time of its NodeReport by then


class Departures(Tracker):
    """A restart forgets these, so they may only be grounds to wait."""

    def __init__(self, cache: AssumeCache) -> None:
        super().__init__(cache)
        self._by_cluster: dict[str, list[Departure]] = {}

    def update(self, old: FederatedObject | None, new: FederatedObject | None) -> None:
        if not (old and old.entries.placed and old.holds_room) or old.deleting:
            return
        staying = new.entries.placed if new and new.holds_room and not new.deleting else ()
        for cluster, replicas in old.running(self.cache.counts(old)).items() if old.entries.placed != staying else ():
            if replicas and cluster not in staying:
                departure = Departure(old, replicas, self._figures(cluster), self._observed(cluster))
                self._by_cluster[cluster] = [*self.recent(cluster)[-_REMEMBERED:], departure]

    def recent(self, cluster: str) -> list[Departure]:
        """Those that left after the cluster's last figures, or whose pods may still be ending."""
        figures, observed = self._figures(cluster), self._observed(cluster)
        known = self._by_cluster.get(cluster, ())
        return [each for each in known if each.figures == figures or 0 < observed < each.observed + _USUALLY_GONE]

    def is_unreported(self, cluster: str, departure: Departure) -> bool:
        return departure.figures == self._figures(cluster)

    def _figures(self, cluster: str) -> int:
        return self.cache.signals[figures_of(cluster)]

    def _observed(self, cluster: str) -> float:
        return self.cache.capacity.reports.observed.get(cluster, 0.0)
