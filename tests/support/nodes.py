"""Nodes and pods of a member cluster, and reading what the agent says of them."""

import json
from types import SimpleNamespace

from kubeadmiral_py.agent import admission, report
from kubeadmiral_py.agent.cache import Cache
from kubeadmiral_py.api import kinds, quantity
from kubeadmiral_py.api.kinds import POD
from kubeadmiral_py.api.resources.node_report import MAX_GROUPS, NodeReport
from kubeadmiral_py.api.schema import validate
from kubeadmiral_py.kube.reflector import Item
from tests.support.build import NAMESPACE
from tests.support.clock import ManualClock

GPU = "nvidia.com/gpu"


def container(name="main", **requests):
    """`gpu` stands for nvidia.com/gpu, which the API server wants among the limits too."""
    limits = {GPU: requests.pop("gpu")} if "gpu" in requests else {}
    return {"name": name, "image": "example.org/app:1", "resources": {"requests": requests | limits, "limits": limits}}


def pod(name="p", cpu="1", *, status=None, metadata=None, **spec):
    spec = {"containers": [container(cpu=cpu)], **spec}
    return POD.manifest(name, "default", metadata=metadata or {}, spec=spec, status=status or {})


def requiring(*terms):
    """A pod's `affinity`, with these node selector terms."""
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": list(terms)}}}


def free(status, resource="cpu"):
    """What a report says is free on each node, in whole units and in order."""
    amounts = [(quantity.nanos(group["free"].get(resource, 0)), group["count"]) for group in status["nodes"]]
    return sorted(amount / quantity.NANO for amount, count in amounts for _ in range(count))


def with_port(host_port, cpu="1"):
    return container(cpu=cpu) | {"ports": [{"containerPort": 8080} | ({"hostPort": host_port} if host_port else {})]}


def apart(term=None, **labels):
    """A pod's `affinity` that keeps it off the nodes of pods with these labels."""
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": labels}} | (term or {})
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def quota(hard, used=None, *, name="compute", namespace=NAMESPACE, priority=None, **spec):
    if priority:
        spec["scopeSelector"] = {
            "matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": [priority]}]
        }
    status = {"hard": hard, "used": dict.fromkeys(hard, "0") | (used or {})}
    return admission.QUOTA.manifest(name, namespace, spec={"hard": hard, **spec}, status=status)


def limit_range(of="Container", namespace=NAMESPACE, **item):
    return admission.LIMIT_RANGE.manifest("sizes", namespace, spec={"limits": [{"type": of, **item}]})


def cache_of(*manifests):
    cache = Cache(SimpleNamespace(transport=SimpleNamespace(clock=ManualClock())), 0)
    by_name = {kind.name: kind for kind in cache.reflectors}
    for each in manifests:
        cache.put(by_name[each["kind"]], Item(kinds.key_of(each), "1", json.dumps(each).encode()))
    return cache


def summary(*manifests, refused=()):
    """What the agent reports of these objects. Whatever the cluster, that is valid and bounded."""
    cache = cache_of(*manifests)
    nodes, fields = cache.describe(refused)
    status = report.summarize(nodes, cache.waiting())
    whole = kinds.NODE_REPORT.manifest("a", status={"observedAt": "2026-01-01T00:00:00Z", **status})
    assert len(json.dumps(whole, separators=(",", ":"))) <= report.MAX_BYTES
    assert len(status["nodes"]) <= MAX_GROUPS
    validate(NodeReport, whole | {"status": whole["status"] | fields}, exact=True)
    return status | fields
