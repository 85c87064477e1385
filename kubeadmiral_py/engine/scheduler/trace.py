"""What each plugin said during one attempt, kept as the masks and columns that it gave."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.framework.interfaces import Ranking, Verdict
from kubeadmiral_py.engine.model.fleet import Column, Indices, Mask
from kubeadmiral_py.engine.plugins.replicas.sharing import Assignment

Stopwatch = Callable[[], float]

_REASONS_SHOWN = 10


class Timing(NamedTuple):
    stage: str
    plugin: str
    seconds: float
    failed: bool


class Refusal(NamedTuple):
    plugin: str
    reason: str


@dataclass(slots=True)
class Trace:
    cycle: CycleState
    stopwatch: Stopwatch | None = None
    verdicts: list[tuple[str, Verdict]] = field(default_factory=list)
    feasible: Indices | None = None
    scores: dict[str, Column | int] = field(default_factory=dict)
    selected: Ranking | None = None
    assignment: Assignment | None = None
    timings: list[Timing] = field(default_factory=list)

    def refusals(self, among: Mask | None = None) -> dict[str, Refusal]:
        """Each refused cluster's first refusal."""
        index = self.cycle.index
        standing, refusals = index.all if among is None else among, {}
        for plugin, verdict in self.verdicts:
            for position in np.flatnonzero(standing & ~verdict.passed).tolist():
                refusals[index.names[position]] = Refusal(plugin, verdict.reason_for(position))
            standing = standing & verdict.passed
        return refusals

    def why_none_is_feasible(self) -> str:
        size = len(self.cycle.index.names)
        counted = Counter(refusal.reason for refusal in self.refusals().values()).most_common()
        reasons = [f"{count} {reason}" for reason, count in counted[:_REASONS_SHOWN]]
        if rest := sum(count for _, count in counted[_REASONS_SHOWN:]):
            reasons.append(f"{rest} for other reasons")
        return f"0/{size} clusters are available: {', '.join(reasons) or 'no cluster has joined'}"
