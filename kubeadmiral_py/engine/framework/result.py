"""Where one workload should run."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kubeadmiral_py.engine.model.fleet import Mask


@dataclass(slots=True)
class ScheduleResult:
    counts: Mapping[str, int | None]
    note: str = ""  # why there are no clusters, or why they were kept
    fits_nowhere: bool = False
    warnings: tuple[str, ...] = ()
    pending: int = 0
    starts: Mapping[str, int] = field(default_factory=dict)  # each cluster's first ordinal
    block_size: int | None = None
    reserves: bool = False
    filled: frozenset[str] = frozenset()  # the returning clusters that lack room for what they had
    full: Mask | None = None  # where more free resources could change the answer
