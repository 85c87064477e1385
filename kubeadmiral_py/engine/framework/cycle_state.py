"""A workload as plugins see it, and the context of one attempt to schedule it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from kubeadmiral_py.api.podspec import Request
from kubeadmiral_py.engine.model.entries import Counts
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.fleet import Fleet, FleetIndex, Mask
from kubeadmiral_py.engine.model.migration import Migration
from kubeadmiral_py.engine.model.settings import Settings
from kubeadmiral_py.engine.model.type_config import TypeConfig
from kubeadmiral_py.engine.state.assume_cache import AssumeCache


@dataclass(slots=True)
class Workload:
    source: FederatedObject
    config: TypeConfig
    settings: Settings
    total: int | None  # the replicas to divide, or None if it is duplicated
    request: Request  # GPU and Katalyst only: KubeAdmiral's plugins count CPU and memory as 0
    current: Counts
    migration: Migration

    def holding(self, cluster: str) -> int:
        """The replicas on a cluster now. One without a count runs the template's."""
        count = self.current.get(cluster, 0)
        return (self.total or 0) if count is None else count


@dataclass(frozen=True, slots=True)
class PlacementConstraints:
    """How a pass departs from a plain one. Each set holds the names of clusters."""

    untriggered: bool = False  # nothing triggered, so no cluster loses a replica unless it is being left
    pinned: frozenset[str] = frozenset()  # they keep what they have, no more and no less
    draining: frozenset[str] = frozenset()  # they keep only what finds no other place
    last_resort: frozenset[str] = frozenset()  # they gain only what finds no other place
    cordoned: frozenset[str] = frozenset()  # they gain nothing
    returning: frozenset[str] = frozenset()  # they get back what they had `before`
    before: Mapping[str, int] = field(default_factory=dict)
    expired: frozenset[str] = frozenset()  # their taint is tolerated no longer
    next_deadline: float = math.inf

    @property
    def are_empty(self) -> bool:
        return not (self.untriggered or self.pinned or self.draining or self.last_resort or self.returning)


UNCONSTRAINED = PlacementConstraints()


@dataclass(slots=True)
class CycleState:
    workload: Workload
    fleet: Fleet
    now: float
    assume_cache: AssumeCache
    constraints: PlacementConstraints = UNCONSTRAINED
    arranges: bool = False  # `arrange` applies maxClusters, so MaxCluster only leaves it in `limit`
    limit: int | None = None
    warnings: list[str] = field(default_factory=list)
    index: FleetIndex = field(init=False)
    current: Mask = field(init=False)

    def __post_init__(self) -> None:
        self.index = self.fleet.index
        self.current = self.index.named(self.workload.current)
