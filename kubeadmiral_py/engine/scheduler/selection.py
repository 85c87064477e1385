"""What filtering, scoring and selecting made of the fleet."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kubeadmiral_py.engine.framework.interfaces import Ranking
from kubeadmiral_py.engine.framework.verdict import Verdict
from kubeadmiral_py.engine.model.fleet import Column, FleetIndex, Indices, Mask

_REASONS_SHOWN = 10


class Refusal(NamedTuple):
    """The first filter that refused a cluster, and why."""

    plugin: str
    reason: str


@dataclass(slots=True)
class Selection:
    """Filled in stage by stage, so that it shows how far a failed cycle got. Reasons are worked out only on request."""

    index: FleetIndex
    verdicts: list[tuple[str, Verdict]] = field(default_factory=list)
    feasible: Indices | None = None  # None until the filters have run
    scores: dict[str, Column | int] = field(default_factory=dict)  # in the order of `feasible`
    ranking: Ranking | None = None  # None if no cluster is feasible
    is_remotely_ordered: bool = False
    by_resources: set[str] = field(default_factory=set)  # the score plugins that go by a cluster's status
    awaited: tuple[str, ...] = ()  # see `ScheduleResult`
    limit: int | None = None  # see `CycleState.limit`

    @property
    def selected(self) -> Indices:
        """Best first."""
        return np.empty(0, np.intp) if self.ranking is None else self.ranking.clusters

    @property
    def feasible_names(self) -> set[str]:
        return set() if self.feasible is None else set(self.index.names_at(self.feasible))

    def refusals(self, among: Mask | None = None) -> dict[str, Refusal]:
        """By cluster."""
        standing, refusals = self.index.all if among is None else among, {}
        for plugin, verdict in self.verdicts:
            for position in np.flatnonzero(standing & ~verdict.passed).tolist():
                refusals[self.index.names[position]] = Refusal(plugin, verdict.reason_for(position))
            standing = standing & verdict.passed
        return refusals

    def why_none_is_feasible(self) -> str:
        counted = Counter(refusal.reason for refusal in self.refusals().values()).most_common()
        reasons = [f"{count} {reason}" for reason, count in counted[:_REASONS_SHOWN]]
        if rest := sum(count for _, count in counted[_REASONS_SHOWN:]):
            reasons.append(f"{rest} for other reasons")
        return f"0/{len(self.index.names)} clusters are available: {', '.join(reasons) or 'no cluster has joined'}"
