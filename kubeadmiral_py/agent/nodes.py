"""What the agent keeps of a node, and a table of many nodes' resources."""

import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from kubeadmiral_py.api import limits, quantity
from kubeadmiral_py.api.keys import PODS
from kubeadmiral_py.api.selectors import PREFER_NO_SCHEDULE, Taint

Amounts = dict[str, int]  # resource name to millicores or whole units
Integers = NDArray[np.int64]

_LARGEST = np.iinfo(np.int64).max


class Node(NamedTuple):
    """A node that can take pods."""

    name: str
    labels: dict[str, str]
    taints: tuple[Taint, ...]
    allocatable: Amounts
    free: Amounts
    slots: frozenset[tuple[str, ...]] = frozenset()  # each pod's host ports and anti-affinity; see `api/exclusive.py`
    workloads: tuple[tuple[str, Amounts], ...] = ()  # what the pods with extended resources request, by workload


class _Metadata(msgspec.Struct):
    name: str
    labels: dict[str, str] = {}


class _Spec(msgspec.Struct):
    unschedulable: bool = False
    taints: list[Taint] = []


class _Condition(msgspec.Struct):
    type: str = ""
    status: str = ""


class _Status(msgspec.Struct):
    allocatable: dict[str, Any] = {}
    conditions: list[_Condition] = []


class _Node(msgspec.Struct):
    metadata: _Metadata
    spec: _Spec = msgspec.field(default_factory=_Spec)
    status: _Status = msgspec.field(default_factory=_Status)


def read_node(body: bytes | msgspec.Raw) -> Node | None:
    """Parse a node, with all its resources free. None if it is cordoned or not ready."""
    node = msgspec.json.decode(body, type=_Node)
    if node.spec.unschedulable or _Condition("Ready", "True") not in node.status.conditions:
        return None
    # Default to 0 pods, as kube-scheduler does. In a report, a missing `pods` would mean no limit.
    allocatable = {PODS: 0}
    for name, amount in node.status.allocatable.items():
        if (units := quantity.in_units(name, quantity.nanos(amount))) > 0:
            allocatable[sys.intern(name)] = units
    labels = {sys.intern(key): sys.intern(value) for key, value in node.metadata.labels.items()}
    # Drop PreferNoSchedule taints. They block no pod, and the autoscaler's would make every node look different.
    taints = [taint for taint in node.spec.taints if taint.effect != PREFER_NO_SCHEDULE]
    taints.sort(key=lambda taint: (taint.key, taint.effect))
    return Node(node.metadata.name, labels, tuple(taints), allocatable, allocatable)


class Table:
    """Resources as arrays, with a row for each node. Waiting pods are subtracted from `free`."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes = nodes
        listed = Counter(name for node in nodes for name in node.allocatable if name != PODS)
        # Past the limit, the rarest resources are left out, which only understates room.
        self.resources = sorted([PODS, *(name for name, _ in listed.most_common(limits.MAX_RESOURCE_NAMES - 1))])
        self.allocatable = self._matrix([node.allocatable for node in nodes])
        self.free = self._matrix([node.free for node in nodes])
        self.slots = [node.slots for node in nodes]

    def row(self, amounts: Amounts) -> list[int]:
        return [min(amounts.get(name, 0), _LARGEST) for name in self.resources]

    def _matrix(self, rows: list[Amounts]) -> Integers:
        return np.array([self.row(each) for each in rows], np.int64).reshape(len(rows), len(self.resources))
