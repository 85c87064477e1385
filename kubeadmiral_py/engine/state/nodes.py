"""One cluster's nodes as its report shows them, with the pods that have been sent there since."""

import numpy as np
from numpy.typing import NDArray

from kubeadmiral_py.api import keys, quantity
from kubeadmiral_py.api.pods import PodShape
from kubeadmiral_py.engine.model.demand import Pods
from kubeadmiral_py.engine.model.fleet import Column, Mask
from kubeadmiral_py.engine.model.node_report import PLENTY, NodeReport


class Nodes:
    """Pods are put where kube-scheduler puts them by default: on the least allocated node that fits.

    Groups are split as that happens. An array is replaced and never changed, so a copy costs nothing.
    """

    def __init__(self, report: NodeReport) -> None:
        self.report = report
        self._counts, self._free = report.counts, report.free
        self._group = np.arange(len(report.counts))  # the report's group that each of ours is part of
        self._freed: dict[PodShape, int] = {}

    def copy(self) -> "Nodes":
        other = Nodes(self.report)
        other._counts, other._free, other._group = self._counts, self._free, self._group
        other._freed = dict(self._freed)
        return other

    def fitting(self, pods: Pods, enough: int) -> int:
        """How many replicas fit, each of which is all these pods. Beyond `enough`, the answer may be too low."""
        if not pods:
            return PLENTY
        most = min(self._fitting_pods(shape) // count for shape, count in pods)
        if len(pods) == 1:
            return most
        # The sets compete for the same nodes, so they are tried together.
        least, most = 0, min(most, enough)
        while least < most:
            middle = (least + most + 1) // 2
            least, most = (middle, most) if self.copy().add(pods, middle) else (least, middle - 1)
        return least

    def could_ever_fit(self, pods: Pods, replicas: int) -> bool:
        """Whether they would fit if the nodes were empty."""
        empty = Nodes(self.report)
        empty._free = self.report.allocatable
        return empty.add(pods, replicas)

    def add(self, pods: Pods, replicas: int) -> bool:
        """False if some found no node. Fewer than no replicas leave room for as many of the same."""
        return all([self._add_pods(shape, count * replicas) for shape, count in pods])  # noqa: C419  (all are added)

    def left_on_chosen_node(self, shape: PodShape, resource: str) -> int:
        """How much of a resource would stay free on the node that the next such pod would get."""
        fitting, row = np.flatnonzero(self._fits(shape)), self.report.rows.get(resource)
        if row is None or not len(fitting):
            return 0
        chosen = fitting[self._scores(shape)[fitting].argmax()]
        return int(self._free[row, chosen]) - shape.request.get(resource, 0)

    def why_not(self, shape: PodShape) -> str:
        """Why not even one such pod fits, or empty if one does."""
        allowed = self._allowed(shape)
        if self._fitting_pods(shape):
            return ""
        if not allowed.any():
            return "no node matches its node selector and affinity, with taints that it tolerates"
        for resource, amount in (*shape.amounts, (keys.PODS, 1)):
            row = self.report.rows.get(resource)
            if (most := 0 if row is None else int(self._free[row][allowed].max())) < amount:
                needs, has = quantity.text(resource, amount), quantity.text(resource, most)
                return f"needs {needs} {resource} on one node; the most free is {has}"
        return f"no one node has all of {quantity.listed(shape.request)} free"

    def _allowed(self, shape: PodShape) -> Mask:
        allowed: Mask = self.report.allowed(shape)[self._group]
        return allowed

    def _fits(self, shape: PodShape) -> Column:
        """On one node of each group."""
        rows = self.report.rows
        fits: Column = self._free[rows[keys.PODS]] * self._allowed(shape)
        for resource, amount in shape.amounts:
            if resource not in rows or amount > PLENTY:
                return np.zeros_like(fits)
            np.minimum(fits, self._free[rows[resource]] // amount, out=fits)
        return fits

    def _fitting_pods(self, shape: PodShape) -> int:
        return int(self._fits(shape) @ self._counts) + self._freed.get(shape, 0)

    def _scores(self, shape: PodShape) -> NDArray[np.float64]:
        """The share of CPU and of memory that each group's nodes would have left."""
        request, scores = shape.request, np.zeros(len(self._counts))
        for resource in (keys.CPU, keys.MEMORY):
            if (row := self.report.rows.get(resource)) is not None:
                size = np.maximum(self.report.allocatable[row][self._group], 1)
                scores += (self._free[row] - request.get(resource, 0)) / size
        return scores

    def _add_pods(self, shape: PodShape, count: int) -> bool:
        taken = min(count, self._freed.get(shape, 0))
        self._freed[shape], count = self._freed.get(shape, 0) - taken, count - taken
        while count > 0:
            fits = self._fits(shape)
            groups = np.flatnonzero(fits)
            if not len(groups):
                return False
            nodes = int(self._counts[groups].sum())
            if count >= nodes:
                each = np.minimum(fits, count // nodes)
                count -= int(each @ self._counts)
            else:
                each, count = self._one_each(groups[np.argsort(-self._scores(shape)[groups], kind="stable")], count), 0
            self._free = self._free - self._vector(shape)[:, None] * each
        return True

    def _one_each(self, best_first: Column, count: int) -> Column:
        """Mark the groups of the best `count` nodes, splitting the last group if only some of it is needed."""
        reached = np.cumsum(self._counts[best_first])
        place = int(np.searchsorted(reached, count))
        last, spare = best_first[place], int(reached[place]) - count
        if spare:
            self._counts = np.append(self._counts, spare)
            self._counts[last] -= spare
            self._free = np.concatenate((self._free, self._free[:, last, None]), axis=1)
            self._group = np.append(self._group, self._group[last])
        each = np.zeros(len(self._counts), np.int64)
        each[best_first[: place + 1]] = 1
        return each

    def _vector(self, shape: PodShape) -> Column:
        request = shape.request | {keys.PODS: 1}
        return np.array([request.get(resource, 0) for resource in self.report.rows], np.int64)
