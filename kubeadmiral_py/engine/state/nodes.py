"""One cluster's nodes as its report shows them, with the pods that have been sent there since."""

import numpy as np
from numpy.typing import NDArray

from kubeadmiral_py.api import exclusive, keys, quantity
from kubeadmiral_py.api.pods import PodShape
from kubeadmiral_py.api.podspec import Request
from kubeadmiral_py.engine.model.admission import Budget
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
        self._group = np.arange(len(report.counts))  # for each of our groups, the report's group that it was split from
        self._freed: dict[PodShape, int] = {}
        self._taken: dict[str, Column] = {}  # as in the report, by our groups, for the slots that were asked about
        self._charged: dict[Budget, int] = {}
        self._bias: NDArray[np.float64] | None = None  # added to the score of each of the report's groups
        # A cache, since the same pod shape is checked, scored and then added.
        self._last_asked: tuple[PodShape, Column] | None = None

    def copy(self) -> "Nodes":
        other = Nodes(self.report)
        other._counts, other._free, other._group = self._counts, self._free, self._group
        other._freed, other._last_asked = dict(self._freed), self._last_asked
        other._taken, other._charged = self._taken, self._charged
        return other

    def fitting(self, pods: Pods, enough: int, held: int = 0) -> int:
        """How many more replicas fit beside `held`. One replica is all these pods. Counting may stop at `enough`."""
        most = self.admitting(pods)
        for shape, count in pods:
            most = min(most, self._fitting_pods(shape) // count)
            if held and shape.slots:  # a report may not say which nodes these replicas are on
                most = min(most, max(0, Nodes(self.report.emptied)._fitting_pods(shape) // count - held))
        if len(pods) <= 1:
            return most
        # The sets compete for the same nodes, so they are tried together.
        least, most = 0, min(most, enough)
        while least < most:
            middle = (least + most + 1) // 2
            least, most = (middle, most) if self.copy().add(pods, middle) else (least, middle - 1)
        return least

    def could_ever_fit(self, pods: Pods, replicas: int) -> bool:
        """Whether they would fit if the nodes were empty."""
        return Nodes(self.report.emptied).add(pods, replicas)

    def admitting(self, pods: Pods) -> int:
        """How many more replicas the namespace's ResourceQuotas and LimitRanges allow."""
        if not self.report.namespaces:
            return PLENTY
        if any(self.report.admitted(shape).refusal for shape, _ in pods):
            return 0
        return min((self._left(budget) // each for budget, each in self._charges(pods).items()), default=PLENTY)

    def why_not_admitted(self, pods: Pods, replicas: int = 1) -> str:
        """Why the namespace cannot take so many more replicas, or empty. It omits what is left, which varies."""
        for shape, _ in pods:
            if refusal := self.report.admitted(shape).refusal:
                return refusal
        for budget, each in self._charges(pods).items():
            if self._left(budget) < each * replicas:
                quota = (
                    f"ResourceQuota {budget.quota} has too little left of its {budget.text(budget.hard)} {budget.entry}"
                )
                return f"{quota}, and each replica needs {budget.text(each)}"
        return ""

    def add(self, pods: Pods, replicas: int) -> bool:
        """Add the pods, and return False if some found no node. A negative count frees slots for pods of that shape."""
        admitted = min(replicas, self.admitting(pods))
        if self.report.namespaces and (charges := self._charges(pods)):
            self._charged = self._charged | {
                b: self._charged.get(b, 0) + each * admitted for b, each in charges.items()
            }
        return all([admitted == replicas, *(self._add_pods(shape, count * admitted) for shape, count in pods)])

    def biased(self, groups: Column, bonus: float) -> "Nodes":
        """A copy in which the nodes of these groups of the report score higher by `bonus`."""
        other = self.copy()
        other._bias = np.zeros(len(self.report.counts))
        other._bias[groups] = bonus
        return other

    def progress(self, pods: Pods, replicas: int) -> tuple[float, Column]:
        """How many of these pods fit, in fractions too, on the nodes that come nearest; and those nodes' groups."""
        total, groups = 0.0, [np.empty(0, np.int64)]
        for shape, count in pods:
            fits, missing = self._fits(shape), count * replicas - self._fitting_pods(shape)
            total += count * replicas - max(0, missing)
            groups.append(self._group[fits > 0])
            asked = self._created(shape).amounts
            if missing > 0 and asked and all(name in self.report.rows for name, _ in asked):
                rows = [self.report.rows[name] for name, _ in asked]
                amounts = np.array([[amount] for _, amount in asked], float)
                ever = (self.report.allocatable[rows] // amounts).min(axis=0).take(self._group) * self._allowed(shape)
                parts = ((self._free[rows] / amounts).min(axis=0) - fits).clip(0, 1) * (fits < ever)
                nearest = np.argsort(-parts, kind="stable")
                nearest = nearest.repeat(self._counts.take(nearest).clip(0, missing))[:missing]
                total += float(parts.take(nearest).sum())
                groups.append(self._group.take(nearest[parts.take(nearest) > 0]))
        return total, np.concatenate(groups)

    def left_on_chosen_node(self, shape: PodShape) -> Request:
        """What would stay free on the node that the next such pod would get."""
        fitting = self._fits(shape).nonzero()[0]
        if not len(fitting):
            return {}
        chosen, request = fitting[self._scores(shape)[fitting].argmax()], self._created(shape).request
        free = zip(self.report.rows, self._free[:, chosen].tolist(), strict=True)
        return {resource: amount - request.get(resource, 0) for resource, amount in free}

    def why_not(self, shape: PodShape) -> str:
        """Why not even one such pod fits, or empty if one does."""
        allowed = self._allowed(shape)
        if self._fitting_pods(shape):
            return ""
        if not allowed.any():
            return "no node matches its node selector and affinity, with taints that it tolerates"
        if self._fits(shape).any():
            return f"{exclusive.described(shape.slots)} allows one pod on a node, and every node with room has one"
        shape = self._created(shape)
        for resource, amount in (*shape.amounts, (keys.PODS, 1)):
            row = self.report.rows.get(resource)
            if (most := 0 if row is None else int(self._free[row][allowed].max())) < amount:
                needs, has = quantity.text(resource, amount), quantity.text(resource, most)
                return f"a pod needs {needs} {resource} on one node; the most free is {has}"
        return f"no one node has all of {quantity.listed(shape.request)} free"

    def _created(self, shape: PodShape) -> PodShape:
        return (
            self.report.admitted(shape).shape if shape.devices or shape.namespace in self.report.namespaces else shape
        )

    def _charges(self, pods: Pods) -> dict[Budget, int]:
        charges: dict[Budget, int] = {}
        for shape, count in pods:
            for budget, each in (
                self.report.admitted(shape).charges if shape.namespace in self.report.namespaces else ()
            ):
                charges[budget] = charges.get(budget, 0) + each * count
        return charges

    def _left(self, budget: Budget) -> int:
        return max(0, budget.hard - budget.used * (not self.report.is_emptied) - self._charged.get(budget, 0))

    def _allowed(self, shape: PodShape) -> Mask:
        allowed = self.report.allowed(shape)
        return allowed if len(allowed) == len(self._group) else allowed.take(self._group)

    def _fits(self, shape: PodShape) -> Column:
        """How many such pods fit on one node of each group."""
        if self._last_asked and self._last_asked[0] == shape:
            return self._last_asked[1]
        rows = self.report.rows
        fits: Column = self._free[rows[keys.PODS]] * self._allowed(shape)
        if shape.slots:
            np.minimum(fits, 1, out=fits)
        for resource, amount in self._created(shape).amounts:
            if resource not in rows or amount > PLENTY:
                return np.zeros_like(fits)
            np.minimum(fits, self._free[rows[resource]] // amount, out=fits)
        self._last_asked = shape, fits
        return fits

    def _fitting_pods(self, shape: PodShape) -> int:
        return int(self._fits(shape).dot(self._open(shape) if shape.slots else self._counts)) + self._freed.get(
            shape, 0
        )

    def _open(self, shape: PodShape) -> Column:
        """How many nodes of each group have none of the pod's slots taken."""
        nodes = self._counts
        for slots in {*self._taken, *(each for slot in shape.slots for each in self.report.taken_with.get(slot, ()))}:
            if not set(shape.slots).isdisjoint(slots.split(",")):
                nodes = nodes - self._having(slots)
        return np.maximum(nodes, 0)

    def _having(self, slots: str) -> Column:
        if slots not in self._taken:
            column = np.zeros(len(self._counts), np.int64)
            for group, nodes in self.report.taken.get(slots, {}).items():
                parts = (self._group == group).nonzero()[0]
                column[parts] = _first(nodes, self._counts.take(parts))
            self._taken = self._taken | {slots: column}
        return self._taken[slots]

    def _scores(self, shape: PodShape) -> NDArray[np.float64]:
        """The share of CPU and of memory that each group's nodes would have left."""
        request = shape.request
        scores = np.zeros(len(self._counts)) if self._bias is None else self._bias.take(self._group)
        for resource, sizes in self.report.scored_sizes.items():
            scores += (self._free[self.report.rows[resource]] - request.get(resource, 0)) / sizes.take(self._group)
        return scores

    def _add_pods(self, shape: PodShape, count: int) -> bool:
        taken = min(count, self._freed.get(shape, 0))
        if taken:
            self._freed[shape] = self._freed.get(shape, 0) - taken
            count -= taken
        if shape.slots and count > 0:
            return self._add_apart(shape, count)
        while count > 0:
            fits = self._fits(shape)
            groups = fits.nonzero()[0]
            if not len(groups):
                return False
            nodes = int(self._counts.take(groups).sum())
            if count >= nodes:
                each = np.minimum(fits, count // nodes)
                count -= int(each.dot(self._counts))
            else:
                best_first = groups.take((-self._scores(shape).take(groups)).argsort(kind="stable"))
                each, count = self._one_each(best_first, count), 0
            self._free, self._last_asked = self._free - self._vector(shape)[:, None] * each, None
        return True

    def _add_apart(self, shape: PodShape, count: int) -> bool:
        """Add pods that each need a node of their own."""
        own, best_first = ",".join(shape.slots), (-self._scores(shape)).argsort(kind="stable")
        chosen, _ = np.zeros(len(self._counts), np.int64), self._having(own)
        chosen[best_first] = _first(count, (self._fits(shape) * self._open(shape)).take(best_first))
        each, partly = (chosen == self._counts), ((chosen > 0) & (chosen < self._counts)).nonzero()[0]
        self._split(partly, chosen.take(partly))
        each = np.concatenate((each, np.ones(len(partly), np.bool_)))
        self._taken = self._taken | {own: np.where(each, self._counts, self._taken[own])}
        self._free, self._last_asked = self._free - self._vector(shape)[:, None] * each, None
        return int(chosen.sum()) == count

    def _split(self, groups: Column, moved: Column) -> None:
        """Move so many nodes of each of these groups to a new group. Nodes with taken slots move last."""
        self._counts = np.concatenate((self._counts, moved))
        self._counts[groups] -= moved
        self._free = np.concatenate((self._free, self._free.take(groups, axis=1)), axis=1)
        self._group = np.concatenate((self._group, self._group.take(groups)))
        taken, self._taken = self._taken, {}
        for slots, nodes in taken.items():
            staying = np.minimum(nodes, self._counts[: len(nodes)])
            self._taken[slots] = np.concatenate((staying, (nodes - staying).take(groups)))

    def _one_each(self, best_first: Column, count: int) -> Column:
        """Mark the groups of the best `count` nodes, splitting the last group if only some of it is needed."""
        reached = self._counts.take(best_first).cumsum()
        place = int(reached.searchsorted(count))
        spare = int(reached[place]) - count
        if spare:
            self._split(best_first[place : place + 1], np.array((spare,)))
        each = np.zeros(len(self._counts), np.int64)
        each[best_first[: place + 1]] = 1
        return each

    def _vector(self, shape: PodShape) -> Column:
        request = self._created(shape).request | {keys.PODS: 1}
        return np.array([request.get(resource, 0) for resource in self.report.rows], np.int64)


def _first(wanted: int, counts: Column) -> Column:
    """How many of each count are among the first `wanted` of them all."""
    taken: Column = np.diff(np.minimum(counts.cumsum(), wanted), prepend=0)
    return taken
