"""Nodes' resources as arrays, with a row for each node and a column for each resource."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kubeadmiral_py.agent.nodes import Amounts, Node
from kubeadmiral_py.api import limits
from kubeadmiral_py.api.keys import PODS

Integers = NDArray[np.int64]

_LARGEST = np.iinfo(np.int64).max


class Table:
    """The nodes that a report is made from. `free` falls as waiting pods are charged to them."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes = nodes
        listed = Counter(name for node in nodes for name in node.allocatable if name != PODS)
        # Past the limit, the rarest resources are left out, which only understates room.
        self.resources = sorted([PODS, *(name for name, _ in listed.most_common(limits.MAX_RESOURCE_NAMES - 1))])
        self.allocatable = self._matrix([node.allocatable for node in nodes])
        self.free = self._matrix([node.free for node in nodes])

    def row(self, amounts: Amounts) -> list[int]:
        return [min(amounts.get(name, 0), _LARGEST) for name in self.resources]

    def _matrix(self, rows: list[Amounts]) -> Integers:
        return np.array([self.row(each) for each in rows], np.int64).reshape(len(rows), len(self.resources))
