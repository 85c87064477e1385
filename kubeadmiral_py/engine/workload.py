"""A workload as plugins see it, and the context of one attempt to schedule it."""

from dataclasses import dataclass, field

from kubeadmiral_py.api.podspec import Request
from kubeadmiral_py.engine.claims import Claims
from kubeadmiral_py.engine.entries import Counts
from kubeadmiral_py.engine.federated import FederatedObject
from kubeadmiral_py.engine.fleet import Fleet, Layout, Mask
from kubeadmiral_py.engine.migration import Migration
from kubeadmiral_py.engine.settings import Settings
from kubeadmiral_py.engine.typeconfig import TypeConfig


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


@dataclass(slots=True)
class Cycle:
    workload: Workload
    fleet: Fleet
    now: float
    claims: Claims
    warnings: list[str] = field(default_factory=list)
    layout: Layout = field(init=False)
    current: Mask = field(init=False)

    def __post_init__(self) -> None:
        self.layout = self.fleet.layout
        self.current = self.layout.named(self.workload.current)
