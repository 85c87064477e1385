"""The kube-scheduler extender protocol."""

import logging
from dataclasses import dataclass
from typing import Any

import msgspec
from yarl import URL

from kubeadmiral_py.api.calls import Call, ExtenderArgs
from kubeadmiral_py.api.gojson import Int64, Value
from kubeadmiral_py.errors import SchedulingError
from kubeadmiral_py.remote import replies
from kubeadmiral_py.remote.http import Server

log = logging.getLogger(__name__)

MAX_PRIORITY = 10


class _Name(Value, frozen=True):
    """A returned Node's metadata, of which only the name is read."""

    name: str = ""


class _Node(Value, frozen=True):
    """A Node that passed the filter."""

    metadata: _Name = _Name()


class _Nodes(Value, frozen=True):
    """The NodeList in a filter's reply."""

    items: tuple[_Node, ...] = ()


class _Bound(Value, frozen=True):
    """The reply to a bind."""

    error: str = ""


class _Filtered(_Bound, frozen=True):
    """The reply to a filter: kube-scheduler's ExtenderFilterResult."""

    nodes: _Nodes | None = None
    node_names: tuple[str, ...] | None = None
    failed_nodes: dict[str, str] = msgspec.field(default_factory=dict)
    failed_and_unresolvable_nodes: dict[str, str] = msgspec.field(default_factory=dict)


class _Priority(Value, frozen=True):
    """One entry of the reply to a prioritize."""

    host: str = ""
    score: Int64 = 0


@dataclass
class Extender:
    """Calls a kube-scheduler extender, showing it the workload as a Pod and each cluster as a Node."""

    server: Server
    args: ExtenderArgs

    def __post_init__(self) -> None:
        for warning in self.args.warnings():
            log.warning("the extender at %s: %s", URL(self.args.url_prefix).origin(), warning)

    async def answer(self, call: Call, careful: bool) -> Any:
        if call.stage == "bind":
            return await self._bind(call)
        by_name = self.args.node_cache_capable
        nodes = None if by_name else {"metadata": {}, "items": [msgspec.Raw(cluster.node) for cluster in call.clusters]}
        names = [cluster.name for cluster in call.clusters] if by_name else None
        request = msgspec.json.encode({"Pod": call.subject, "Nodes": nodes, "NodeNames": names})
        return await (self._filter if call.stage == "filter" else self._prioritize)(call, request)

    async def _filter(self, call: Call, request: bytes) -> dict[str, str]:
        reply = await self.server.post(self.args.filter_verb, request, _Filtered)
        if reply.node_names is not None and (self.args.node_cache_capable or reply.nodes is None):
            survivors = reply.node_names
        else:
            survivors = tuple(node.metadata.name for node in (reply.nodes or _Nodes()).items)
        replies.check(call, reply.error, survivors)
        return replies.refusals(call, survivors, reply.failed_nodes | reply.failed_and_unresolvable_nodes)

    async def _prioritize(self, call: Call, request: bytes) -> dict[str, int]:
        reply = await self.server.post(self.args.prioritize_verb, request, tuple[_Priority, ...])
        scores = {priority.host: priority.score for priority in reply}
        replies.check(call, "", scores)
        if not all(0 <= score <= MAX_PRIORITY for score in scores.values()):
            raise SchedulingError(f"a score is outside 0 to {MAX_PRIORITY}")
        return scores

    async def _bind(self, call: Call) -> None:
        pod = call.subject["metadata"]
        binding = {
            "PodName": pod.get("name", ""),
            "PodNamespace": pod.get("namespace", ""),
            "PodUID": pod.get("uid", ""),
            "Node": call.clusters[0].name,
        }
        reply = await self.server.post(self.args.bind_verb, msgspec.json.encode(binding), _Bound, repeatable=False)
        replies.check(call, reply.error)
