"""The controller's settings."""

from dataclasses import dataclass, field

from kubeadmiral_py.engine import Options
from kubeadmiral_py.kube.lease import Timing
from kubeadmiral_py.remote.caller import DEFAULT_CONCURRENCY


@dataclass(frozen=True)
class Config:
    """What the flags of `run` set."""

    options: Options = field(default_factory=Options)
    workers: int = 16
    watch_seconds: int = 60
    plugin_concurrency: int = DEFAULT_CONCURRENCY
    elect: bool = False
    lease_name: str = "kubeadmiral-py-scheduler"
    lease_timing: Timing = field(default_factory=Timing)
    shards: int = 1
    shadow: bool = False
    max_evictions: int | None = None  # per minute, over all replicas
