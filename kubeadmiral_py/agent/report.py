"""Making a NodeReport's status, of a bounded size whatever the cluster's."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeVar

import msgspec

from kubeadmiral_py.agent import grouping, waiting
from kubeadmiral_py.agent.nodes import Integers, Node, Table
from kubeadmiral_py.agent.pods import WaitingPod
from kubeadmiral_py.api import keys, quantity
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.api.resources.node_report import MAX_GROUPS
from kubeadmiral_py.api.selectors import HOSTNAME_LABEL

T = TypeVar("T")

GROUPS = 200
MAX_BYTES = 300_000
_POOLS = GROUPS // 2  # the other half is for splitting pools into fuller and emptier nodes
_FEWEST_GROUPS = 50  # if the report is still too large with this few groups, we drop labels instead
_SLOT_BYTES = 30_000
_OMITTED_BYTES = 40_000
_GROUP_BYTES = MAX_BYTES - _OMITTED_BYTES - 1000  # the rest is for the name and the time


def summarize(nodes: Sequence[Node], pods: Iterable[WaitingPod] = ()) -> Manifest:
    """A NodeReport's status, without `observedAt`, for these nodes and these unscheduled pods."""
    table = Table(nodes)
    waiting.charge(table, pods)
    _shed_slots(table)
    groups, labels = _exact(table) or _rounded(table)
    workloads = [group.pop("workloads") for group in groups]
    labels -= _shed_labels(groups)
    reported = _largest(groups)
    if _size(workloads) <= _GROUP_BYTES - _size(reported) - len(groups) * len(',"workloads":'):  # never a partial list
        for group, listed in zip(groups, workloads, strict=True):
            group |= {"workloads": listed} if listed else {}
    return {"nodes": reported, "omittedLabels": _omitted(nodes, labels)}


def _exact(table: Table) -> tuple[list[Manifest], set[str]] | None:
    """Groups of identical nodes, and their label keys. None if those groups do not fit in a report."""
    pools, labels = grouping.pools(table.nodes, GROUPS)
    parts, is_exact = grouping.split(table, pools, GROUPS)
    has_every_label = all(node.labels.keys() - labels <= {HOSTNAME_LABEL} for node in table.nodes)
    if not (is_exact and has_every_label and len(parts) <= GROUPS):
        return None
    groups = [_group(table, rows, labels) for rows in parts]
    return (groups, labels) if _size_of_nodes(groups) <= _GROUP_BYTES else None


def _rounded(table: Table) -> tuple[list[Manifest], set[str]]:
    pools, labels = grouping.pools(table.nodes, _POOLS)
    # Varied taints can make more pools than GROUPS. Then allow extra groups, so that large pools can still be split.
    most = GROUPS if len(pools) <= GROUPS else min(MAX_GROUPS, len(pools) + _POOLS)
    while True:
        groups = [_group(table, rows, labels) for rows in grouping.split(table, pools, most)[0]]
        if _size_of_nodes(groups) <= _GROUP_BYTES or most <= _FEWEST_GROUPS:
            return groups, labels
        most = max(_FEWEST_GROUPS, most * 3 // 4)


def _group(table: Table, rows: Integers, labels: set[str]) -> Manifest:
    node = table.nodes[rows[0]]
    allocatable = dict(zip(table.resources, table.allocatable[rows].min(axis=0).tolist(), strict=True))
    free = dict(zip(table.resources, table.free[rows].min(axis=0).tolist(), strict=True))
    listed = [name for name, amount in allocatable.items() if amount or name == keys.PODS]
    group: Manifest = {"count": len(rows)}
    if reported := {key: value for key, value in node.labels.items() if key in labels}:
        group["labels"] = reported
    if node.taints:
        group["taints"] = [
            {"key": taint.key, "effect": taint.effect} | ({"value": taint.value} if taint.value else {})
            for taint in node.taints
        ]
    group["allocatable"] = {name: _quantity(name, allocatable[name]) for name in listed}
    group["free"] = {name: _quantity(name, free[name]) for name in listed}
    if taken := Counter(",".join(slots) for row in rows.tolist() for slots in table.slots[row]):
        group["taken"] = dict(sorted(taken.items()))
    group["workloads"] = [
        {"name": name, "node": number, "requests": {each: _quantity(each, amount) for each, amount in request.items()}}
        for number, row in enumerate(rows.tolist())
        for name, request in table.nodes[row].workloads
    ]
    return group


def _size_of_nodes(groups: list[Manifest]) -> int:
    """The size without the workloads, which are listed only if there is room to spare."""
    return _size([{name: value for name, value in group.items() if name != "workloads"} for group in groups])


def _quantity(resource: str, amount: int) -> str:
    if resource == keys.CPU:
        return quantity.canonical(f"{amount}m")
    return quantity.canonical(f"{amount // 1024}Ki") if amount % 1024 == 0 else str(amount)


def _shed_slots(table: Table) -> None:
    """Drop the slots that exceed the size limit. Host ports are kept first, as they also block other workloads."""
    nodes, room, kept = Counter(slots for listed in table.slots for slots in listed), _SLOT_BYTES, set()
    for slots in sorted(nodes):  # a protocol's name is in capitals, which sort first
        if (size := min(nodes[slots], GROUPS) * len(f'"taken":{{"{",".join(slots)}":99}},')) <= room:
            room -= size
            kept.add(slots)
    table.slots = [listed & kept for listed in table.slots]


def _shed_labels(groups: list[Manifest]) -> set[str]:
    """Take the bulkiest labels out of the groups until they are small enough, and return their keys."""
    bulk: Counter[str] = Counter()
    for group in groups:
        for key, value in group.get("labels", {}).items():
            bulk[key] += len(f'"{key}":"{value}"')
    excess, shed = _size(groups) - _GROUP_BYTES, set()
    for key, size in bulk.most_common():
        if excess <= 0:
            break
        excess -= size
        shed.add(key)
        for group in groups:
            group.get("labels", {}).pop(key, None)
    return shed


def _largest(groups: list[Manifest]) -> list[Manifest]:
    """As many groups as a report can hold. Leaving nodes out only understates room."""
    return within(_GROUP_BYTES, sorted(groups, key=lambda group: -group["count"])[:MAX_GROUPS])


def _omitted(nodes: Sequence[Node], reported: set[str]) -> list[str]:
    carriers = Counter(key for node in nodes for key in node.labels if key not in reported)
    return sorted(within(_OMITTED_BYTES, [key for key, _ in carriers.most_common()]))


def within(room: int, values: list[T]) -> list[T]:
    """The values, without those that would take the list past so many bytes."""
    kept = []
    for value in values:
        if (size := _size(value) + 1) <= room:
            room -= size
            kept.append(value)
    return kept


def _size(value: object) -> int:
    return len(msgspec.json.encode(value))
