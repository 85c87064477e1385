"""Subtracting the requests of unscheduled pods, which get nodes before any workload that the hub sends later."""

from collections.abc import Iterable
from functools import lru_cache, partial

import msgspec
import numpy as np

from kubeadmiral_py.agent.nodes import Integers, Table
from kubeadmiral_py.agent.pods import Request, WaitingPod
from kubeadmiral_py.api import keys
from kubeadmiral_py.api.pods import PodShape

_CONSTRAINTS_REMEMBERED = 512


def charge(table: Table, pods: Iterable[WaitingPod]) -> None:
    """Take each pod's request from the least allocated node that it fits. Pods go by priority, and then by age."""
    row_of = {node.name: row for row, node in enumerate(table.nodes)}
    allowed = lru_cache(_CONSTRAINTS_REMEMBERED)(partial(_allowed, table))
    unfit: set[object] = set()  # if one pod does not fit, no identical pod will
    for pod in sorted(pods, key=lambda pod: (-pod.priority, pod.created)):
        shape_key = pod.request, pod.constraints, pod.only_node, pod.slots
        if shape_key in unfit:
            continue
        rows = allowed(pod.constraints)
        if pod.only_node is not None:
            rows = rows[rows == row_of.get(pod.only_node, -1)]
        if not _take(table, rows, pod.request, pod.slots):
            unfit.add(shape_key)


def _allowed(table: Table, constraints: bytes) -> Integers:
    """The rows of the nodes that a pod's selector, affinity and tolerations allow."""
    try:
        shape = PodShape.of(msgspec.json.decode(constraints))
    except ValueError:  # kube-scheduler cannot place it either
        return np.array([], np.int64)
    return np.flatnonzero([shape.allows(node.labels, node.taints) for node in table.nodes])


def _take(table: Table, rows: Integers, request: Request, slots: tuple[str, ...]) -> bool:
    """Charge the request to the best of these nodes, if it fits any."""
    if any(name not in table.resources for name, _ in request):
        return False
    for name, amount in request:
        rows = rows[table.free[rows, table.resources.index(name)] >= amount]
    if own := set(slots):
        rows = rows[np.array([all(map(own.isdisjoint, table.slots[row])) for row in rows.tolist()], np.bool_)]
    if not len(rows):
        return False
    needed = table.row(dict(request))
    score = np.zeros(len(rows))
    for column, name in enumerate(table.resources):
        if name in (keys.CPU, keys.MEMORY):
            score += (table.free[rows, column] - needed[column]) / np.maximum(table.allocatable[rows, column], 1)
    chosen = rows[score.argmax()]
    table.free[chosen] -= needed
    if slots:
        table.slots[chosen] |= {slots}
    return True
