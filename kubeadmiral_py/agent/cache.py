"""A member's nodes and pods."""

import logging
from collections import Counter, defaultdict
from collections.abc import Container, Sequence

from kubeadmiral_py.agent import admission, devices, namespaces, report
from kubeadmiral_py.agent.nodes import Node, read_node
from kubeadmiral_py.agent.pods import BoundPod, WaitingPod, read_pod
from kubeadmiral_py.agent.watching import MemberWatches, Reader
from kubeadmiral_py.api import kinds
from kubeadmiral_py.api.kinds import Kind, Manifest
from kubeadmiral_py.kube.client import Client

log = logging.getLogger(__name__)

_NEEDED: dict[Kind, Reader] = {kinds.NODE: read_node, kinds.POD: read_pod}


class Cache(MemberWatches):
    """The nodes, the pods and the kinds in `admission.py`, reduced to what a report needs."""

    def __init__(self, client: Client, catch_up_seconds: float) -> None:
        super().__init__(client, _NEEDED | admission.READERS, list(_NEEDED), admission.READERS, catch_up_seconds)
        self.listeners.append(self._count_requests)
        self._namespaces_left_out = 0
        self._requested: defaultdict[str, Counter[str]] = defaultdict(Counter)  # by node

    def nodes(self) -> list[Node]:
        """The nodes that can take pods, by name, each with its free resources."""
        found, slots = [], defaultdict[str, set[tuple[str, ...]]](set)
        workloads = defaultdict[str, dict[str, Counter[str]]](dict)
        for pod in self.objects[kinds.POD].values():
            if pod.slots and isinstance(pod, BoundPod):
                slots[pod.node].add(pod.slots)
            if isinstance(pod, BoundPod) and pod.workload:
                workloads[pod.node].setdefault(pod.workload, Counter()).update(dict(pod.request))
        for name, node in sorted(self.objects[kinds.NODE].items()):
            requested = self._requested.get(name) or Counter()
            free = {resource: max(0, amount - requested[resource]) for resource, amount in node.allocatable.items()}
            listed = tuple(sorted(workloads[name].items()))
            found.append(node._replace(free=free, slots=frozenset(slots[name]), workloads=listed))
        return found

    def waiting(self) -> list[WaitingPod]:
        return [pod for pod in self.objects[kinds.POD].values() if isinstance(pod, WaitingPod)]

    def describe(self, refused: Container[Kind]) -> tuple[Sequence[Node], Manifest]:
        """The nodes with their devices, and the report's other fields. Objects of a refused kind may be stale."""
        quotas, ranges, classes, slices, claims = ({} if k in refused else self.objects[k] for k in admission.READERS)
        nodes, limited = self.nodes(), namespaces.by_namespace(quotas, ranges)
        kept = dict(report.within(admission.NAMESPACE_BYTES, list(limited.items())))
        if (left_out := len(limited) - len(kept)) > self._namespaces_left_out:
            log.warning("too many namespaces have limits for one report", extra={"namespaces left out": left_out})
        self._namespaces_left_out = left_out
        fields: Manifest = {"namespaces": kept} if kept else {}
        if not any(kind in refused for kind in (admission.DEVICE_CLASS, admission.SLICE, admission.CLAIM)):
            nodes, counted = devices.with_devices(nodes, classes, slices.values(), claims.values())
            fields |= {} if counted is None else {"deviceClasses": counted}
        return nodes, fields

    def _count_requests(self, _: Kind, __: str, old: object, new: object) -> None:
        if isinstance(old, BoundPod):
            self._requested[old.node] -= Counter(dict(old.request))
            if not self._requested[old.node]:
                del self._requested[old.node]
        if isinstance(new, BoundPod):
            self._requested[new.node].update(dict(new.request))
