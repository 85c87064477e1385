"""What the agent keeps of a pod. There may be 150,000, so pods share the values that they have in common."""

import sys
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import msgspec

from kubeadmiral_py.api import exclusive, quantity
from kubeadmiral_py.api.keys import PODS
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.api.podspec import Container, PodSpec, dig
from kubeadmiral_py.api.selectors import REQUIRED

T = TypeVar("T")

Request = tuple[tuple[str, int], ...]  # each resource's name and amount, including `pods: 1`

_JOB_SET, _TEMPLATE_HASH = "jobset.sigs.k8s.io/jobset-name", "pod-template-hash"


class BoundPod(NamedTuple):
    """A pod that holds room on a node."""

    node: str
    request: Request
    slots: tuple[str, ...]  # see `api/exclusive.py`
    workload: str = ""  # its namespace and name, if the pod has a GPU or another extended resource


class WaitingPod(NamedTuple):
    """A pod that is yet to be given a node."""

    priority: int
    created: str
    request: Request
    constraints: bytes  # the fields of its spec that choose nodes, as JSON
    only_node: str | None  # a DaemonSet's pod names its node
    slots: tuple[str, ...]


class _Container(msgspec.Struct, rename="camel"):
    """A container, or its status."""

    name: str = ""
    resources: dict[str, Any] = {}
    restart_policy: str | None = None
    allocated_resources: dict[str, Any] = {}
    ports: list[Any] = []


class _Owner(msgspec.Struct):
    name: str = ""
    controller: bool | None = None


class _Metadata(msgspec.Struct, rename="camel"):
    name: str = ""
    owner_references: list[_Owner] = []
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None
    namespace: str = ""
    labels: dict[str, str] = {}


class _Spec(msgspec.Struct, rename="camel"):
    node_name: str = ""
    priority: int = 0
    scheduling_gates: list[Any] = []
    containers: list[_Container] = []
    init_containers: list[_Container] = []
    overhead: dict[str, Any] | None = None
    resources: dict[str, Any] | None = None
    node_selector: dict[str, str] = {}
    affinity: dict[str, Any] = {}
    tolerations: list[Any] = []


class _Condition(msgspec.Struct):
    type: str = ""
    reason: str = ""


class _Status(msgspec.Struct, rename="camel"):
    phase: str = ""
    nominated_node_name: str = ""
    conditions: list[_Condition] = []
    resize: str = ""  # before Kubernetes 1.33
    container_statuses: list[_Container] = []
    init_container_statuses: list[_Container] = []


class _Pod(msgspec.Struct):
    metadata: _Metadata
    spec: _Spec
    status: _Status = msgspec.field(default_factory=_Status)


def read_pod(body: bytes | msgspec.Raw) -> BoundPod | WaitingPod | None:
    """Parse a pod. None if it has finished, or if it is unscheduled and either gated or being deleted."""
    pod = msgspec.json.decode(body, type=_Pod)
    spec = pod.spec
    if pod.status.phase in ("Succeeded", "Failed"):
        return None
    if not spec.node_name and (spec.scheduling_gates or pod.metadata.deletion_timestamp):
        return None
    # kube-scheduler holds room for a pod on the node where it has preempted others.
    if node := spec.node_name or pod.status.nominated_node_name:
        request = _request(pod)
        has_device = any("/" in name and amount for name, amount in request)
        return BoundPod(sys.intern(node), request, _slots(pod), _workload(pod.metadata) if has_device else "")
    terms = dig(spec.affinity, ("nodeAffinity", REQUIRED, "nodeSelectorTerms"))
    only_node = _take_node_name(terms) if terms else None
    constraints: Manifest = {"nodeSelector": spec.node_selector, "tolerations": spec.tolerations}
    if terms:
        constraints["affinity"] = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}
    created = pod.metadata.creation_timestamp or ""
    return WaitingPod(
        spec.priority, created, _request(pod), _shared(msgspec.json.encode(constraints)), only_node, _slots(pod)
    )


def _workload(metadata: _Metadata) -> str:
    """The key of the pod's top-level workload, guessed from its owner reference and labels."""
    owner = next((each.name for each in metadata.owner_references if each.controller), metadata.name)
    name = metadata.labels.get(_JOB_SET) or owner.removesuffix(f"-{metadata.labels.get(_TEMPLATE_HASH)}")
    return sys.intern(f"{metadata.namespace}/{name}")


def _take_node_name(terms: list[Manifest]) -> str | None:
    """Remove the requirement by which a DaemonSet names a pod's node, and return the name."""
    match terms:
        case [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [str(name)]}]} as term]:
            del term["matchFields"]
            if not term:  # an empty term would match no node
                terms.clear()
            return name
    return None


def _slots(pod: _Pod) -> tuple[str, ...]:
    """The API server has already given a pod on the host's network its host ports."""
    containers, inits = (
        [Container(None, each.restart_policy, each.ports) for each in listed if each.ports]
        for listed in (pod.spec.containers, pod.spec.init_containers)
    )
    spec = PodSpec(containers, inits, affinity=pod.spec.affinity)
    found: tuple[str, ...] = _shared(exclusive.slots(spec, pod.metadata.labels, pod.metadata.namespace))
    return found


def _request(pod: _Pod) -> Request:
    is_infeasible = (
        pod.status.resize == "Infeasible" or _Condition("PodResizePending", "Infeasible") in pod.status.conditions
    )
    statuses = {each.name: each for each in (*pod.status.container_statuses, *pod.status.init_container_statuses)}
    spec = {
        "containers": [_held(each, statuses.get(each.name), is_infeasible) for each in pod.spec.containers],
        "initContainers": [_held(each, statuses.get(each.name), is_infeasible) for each in pod.spec.init_containers],
        "overhead": pod.spec.overhead,
        "resources": pod.spec.resources,
    }
    request = msgspec.convert(spec, PodSpec).full_request() | {PODS: 1}
    shared: Request = _shared(tuple((sys.intern(name), amount) for name, amount in sorted(request.items())))
    return shared


def _held(container: _Container, status: _Container | None, is_infeasible: bool) -> Manifest:
    """While a container is resized in place, it holds the larger of what it has and what it may yet get."""
    is_refused = is_infeasible and status and (status.resources or status.allocated_resources)
    requests = {} if is_refused else dict(container.resources.get("requests") or {})
    if status:
        for name, amount in (*status.allocated_resources.items(), *(status.resources.get("requests") or {}).items()):
            requests[name] = max(requests.get(name, amount), amount, key=quantity.nanos)
    return {"resources": {"requests": requests}, "restartPolicy": container.restart_policy}


@lru_cache(maxsize=4096)
def _shared(value: T) -> T:
    """Return an equal value from an earlier call if there is one, so that pods share a single copy."""
    return value
