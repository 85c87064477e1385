"""What a plugin is. Each works on the whole fleet at once, and raises `SchedulingError` if it breaks.

A plugin that needs an answer from outside is a generator: it yields the call, and is resumed with the reply.
"""

from collections.abc import Callable, Generator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from kubeadmiral_py.api.calls import Call, Target
from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.model.fleet import Column, Indices, Mask

T = TypeVar("T")
Steps = Generator[Call, Any, T]

MAX_SCORE = 100


class Verdict(NamedTuple):
    passed: Mask
    reason: str | Callable[[int], str]  # by position in the fleet, and worked out only when someone asks

    def reason_for(self, position: int) -> str:
        return self.reason if isinstance(self.reason, str) else self.reason(position)


class Ranking(NamedTuple):
    """Clusters by position in the fleet, best first, and their scores in the same order."""

    clusters: Indices
    scores: Column

    def take(self, places: Indices | Mask | slice) -> "Ranking":
        return Ranking(self.clusters[places], self.scores[places])


# Given the clusters still standing. None refuses nothing.
Filter = Callable[[CycleState, Mask], Verdict | Steps[Verdict | None] | None]
# Given the feasible clusters, and gives their scores in the same order. A plain number is every cluster's score.
Score = Callable[[CycleState, Indices], Column | int | Steps[Column | int]]
Select = Callable[[CycleState, Ranking], Ranking | Steps[Ranking]]


class Plugin(NamedTuple):
    filter: Filter | None = None
    score: Score | None = None
    select: Select | None = None
    bind: Callable[[CycleState, Indices], list[Call]] | None = None  # given the clusters that the workload gains
    target: Target | None = None  # what it calls
    reads_peers: bool = False


def normalise(scores: Column) -> Column:
    best = max(int(scores.max()), 0)
    if best == 0:
        return scores
    # Go truncates towards zero, and scores may be negative.
    normalised: Column = np.sign(scores) * (np.abs(scores) * MAX_SCORE // best)
    return normalised
