"""The rules that most replica strategies share: room, selection, minimums and stability."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from kubeadmiral_py.engine.framework.strategy import Assignment, AssignmentInput, Strategy
from kubeadmiral_py.engine.model.fleet import Column, Indices, Mask
from kubeadmiral_py.engine.plugins.replicas.room import room_of


class Window(NamedTuple):
    """The chosen clusters, in the strategy's order, and the bounds between which `total` is shared."""

    clusters: Indices
    total: int
    least: list[int]
    most: list[int]
    start: list[int]


class Sharing(Strategy):
    """A strategy whose replicas are alike, so that it only has to share out a number."""

    def divide(self, inputs: AssignmentInput) -> Assignment:
        index, room = inputs.cycle.index, room_of(inputs.cycle)
        start = index.column(inputs.start)
        most = self.cut(inputs, room.most, start)
        wanted = self.order(inputs, inputs.candidates)
        chosen = usable = wanted[most[wanted] > 0]
        is_limited = inputs.limit is not None and len(usable) >= inputs.limit
        assignment, is_current = Assignment(dict(inputs.pinned), room=room), start > 0
        while True:
            if is_limited:
                chosen = wanted = usable[np.sort(self.prefer(inputs, usable, is_current[usable])[: inputs.limit])]
            counts = self.share(inputs, _window(inputs, chosen, start, most), assignment)
            if inputs.stable or not is_limited or not is_current[emptied := chosen[np.equal(counts, 0)]].any():
                break
            # Choose again as the next cycle would, when these clusters are empty, so that it moves nothing.
            is_current[emptied] = False
            usable = usable[~np.isin(usable, emptied[room.gainable[emptied] == 0])]
        assignment.counts |= {
            index.names[at]: count for at, count in zip(chosen.tolist(), counts, strict=True) if count
        }
        assignment.full = index.none.copy()
        assignment.full[wanted] = (room.by_resources & (most == room.most))[wanted]
        return assignment

    def cut(self, inputs: AssignmentInput, most: Column, start: Column) -> Column:
        """The most that each cluster may get. A strategy may lower it."""
        return most

    def order(self, inputs: AssignmentInput, clusters: Indices) -> Indices:
        """The candidates in the order in which the strategy wants them. By default, best first."""
        return clusters

    def prefer(self, inputs: AssignmentInput, clusters: Indices, is_current: Mask) -> Indices:
        """Places in `clusters`, in the order in which `maxClusters` admits them."""
        return np.argsort(~is_current, kind="stable")

    @abstractmethod
    def share(self, inputs: AssignmentInput, window: Window, assignment: Assignment) -> list[int]:
        """Split `window.total` between the window's clusters, each within its bounds."""


def _window(inputs: AssignmentInput, chosen: Indices, start: Column, room: Column) -> Window:
    """Stability comes before minimums, as it does for Spread."""
    total = inputs.total - sum(inputs.pinned.values())
    least, most, base = [0] * len(chosen), room[chosen].tolist(), np.minimum(start, room)[chosen].tolist()
    if inputs.stable:
        least, most = (base, most) if sum(base) <= total else (least, base)
    if minimums := inputs.cycle.workload.settings.listed.minimums:
        floors = inputs.cycle.index.column(minimums)[chosen].clip(least, most).astype(np.int64).tolist()
        least, most = (floors, most) if sum(floors) <= total else (least, floors)
    return Window(chosen, min(total, sum(most)), least, most, base)
