"""The last say on a move, once it is known what the move costs."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from kubeadmiral_py.engine.framework.trigger import Trigger


class Disruption(NamedTuple):
    """What a new placement takes away from one object's clusters, and why."""

    key: str
    losses: Mapping[str, int]  # replicas, by cluster
    dropped: frozenset[str]  # the clusters that it leaves altogether, and is deleted from
    trigger: Trigger

    @property
    def evicts(self) -> bool:
        """Whether a cluster's change takes the workload off some cluster."""
        return bool(self.dropped) and self.trigger.by_cluster


class Permit(Protocol):
    """Asked before any move that takes something from a cluster. It changes nothing when asked."""

    def wait_reason(self, disruption: Disruption, now: float) -> str | None:
        """Why the move must wait, or None. A move that waits keeps its placement, and stays due."""
