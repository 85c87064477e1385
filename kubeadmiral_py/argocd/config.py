"""The bridge's settings."""

from dataclasses import dataclass, field

from kubeadmiral_py.engine import GOOD_FOR
from kubeadmiral_py.kube.lease import Timing


@dataclass(frozen=True)
class Config:
    """What the flags of `argocd` set."""

    namespace: str = "argocd"
    workers: int = 16
    watch_seconds: int = 60
    stale_after: float = GOOD_FOR  # the age of a NodeReport at which its cluster is unready
    elect: bool = False
    lease_name: str = "kubeadmiral-py-argocd"
    lease_timing: Timing = field(default_factory=Timing)
