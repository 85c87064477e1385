"""A workload as plugins see it, and the context of one attempt to schedule it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from kubeadmiral_py.api.podspec import Request
from kubeadmiral_py.engine.model.entries import Counts
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.fleet import Fleet, Layout, Mask
from kubeadmiral_py.engine.model.migration import Migration
from kubeadmiral_py.engine.model.settings import Settings
from kubeadmiral_py.engine.model.type_config import TypeConfig
from kubeadmiral_py.engine.state.assume_cache import Claims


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
class Course:
    """How a pass departs from a plain one. Each set holds the names of clusters."""

    gentle: bool = False  # nothing triggered, so no cluster loses a replica unless it is being left
    frozen: frozenset[str] = frozenset()  # they keep what they have, no more and no less
    leaving: frozenset[str] = frozenset()  # they keep only what finds no other place
    avoided: frozenset[str] = frozenset()  # they gain only what finds no other place
    barred: frozenset[str] = frozenset()  # they gain nothing
    returning: frozenset[str] = frozenset()  # they get back what they had `before`
    before: Mapping[str, int] = field(default_factory=dict)
    expired: frozenset[str] = frozenset()  # their taint is tolerated no longer
    next_deadline: float = math.inf

    @property
    def is_plain(self) -> bool:
        return not (self.gentle or self.frozen or self.leaving or self.avoided or self.returning)


PLAIN = Course()


@dataclass(slots=True)
class Cycle:
    workload: Workload
    fleet: Fleet
    now: float
    claims: Claims
    course: Course = PLAIN
    arranges: bool = False  # `arrange` applies maxClusters, so MaxCluster only leaves it in `limit`
    limit: int | None = None
    warnings: list[str] = field(default_factory=list)
    layout: Layout = field(init=False)
    current: Mask = field(init=False)

    def __post_init__(self) -> None:
        self.layout = self.fleet.layout
        self.current = self.layout.named(self.workload.current)
