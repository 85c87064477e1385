"""Nodes and pods of a member cluster, and reading what the agent says of them."""

from kubeadmiral_py.api import quantity
from kubeadmiral_py.api.kinds import POD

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
