"""What the agent keeps of a node."""

import sys
from typing import Any, NamedTuple

import msgspec

from kubeadmiral_py.api import quantity
from kubeadmiral_py.api.keys import PODS
from kubeadmiral_py.api.selectors import PREFER_NO_SCHEDULE, Taint

Amounts = dict[str, int]  # resource name to millicores or whole units


class Node(NamedTuple):
    """A node that can take pods."""

    name: str
    labels: dict[str, str]
    taints: tuple[Taint, ...]
    allocatable: Amounts
    free: Amounts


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
    """The node as if it were empty, or None if it is cordoned or not ready."""
    node = msgspec.json.decode(body, type=_Node)
    if node.spec.unschedulable or _Condition("Ready", "True") not in node.status.conditions:
        return None
    # kube-scheduler binds nothing to a node that lists no pod slots, while a report without them has no limit.
    allocatable = {PODS: 0}
    for name, amount in node.status.allocatable.items():
        if (units := quantity.in_units(name, quantity.nanos(amount))) > 0:
            allocatable[sys.intern(name)] = units
    labels = {sys.intern(key): sys.intern(value) for key, value in node.metadata.labels.items()}
    # A preference keeps no pod off, and the cluster autoscaler gives its own a different value on each node.
    taints = [taint for taint in node.spec.taints if taint.effect != PREFER_NO_SCHEDULE]
    taints.sort(key=lambda taint: (taint.key, taint.effect))
    return Node(node.metadata.name, labels, tuple(taints), allocatable, allocatable)
