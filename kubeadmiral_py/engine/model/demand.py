"""What one replica of a workload asks of a cluster."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import msgspec

from kubeadmiral_py.api import exclusive, keys, kinds, podsets, podspec, workload_kinds
from kubeadmiral_py.api.caches import sized_cache
from kubeadmiral_py.api.devices import ClaimTemplate, Devices, as_resources
from kubeadmiral_py.api.kinds import Manifest, TypeId
from kubeadmiral_py.api.limits import MIB, PodLimitError
from kubeadmiral_py.api.pods import PodShape
from kubeadmiral_py.api.podsets import Inheriting
from kubeadmiral_py.api.podspec import PodSpec, Request
from kubeadmiral_py.api.slim import shared
from kubeadmiral_py.api.text import clipped
from kubeadmiral_py.engine.formats import trigger_record

Pods = tuple[tuple[PodShape, int], ...]


_NO_TEMPLATES: Mapping[str, Any] = {}


class Demand(msgspec.Struct, frozen=True, gc=False):
    """The pods of one replica: usually one pod, but a whole training job, or one group of a LeaderWorkerSet."""

    request: Request  # the request as KubeAdmiral counts it, used by its plugins and the triggers
    hash: str
    full: Request  # the request of all of `pods`, as Kubernetes counts it
    problem: str | None = None  # why the request cannot be read, which fails every decision
    pods: Pods = ()  # the largest first
    priority_class: str = ""
    unknown: str = ""  # why the workload may request more than `full`, of any resource
    devices: Devices = ()  # what `pods` claim by dynamic resource allocation
    unknown_devices: str = ""  # why they may claim more
    claim_templates: tuple[str, ...] = ()  # the keys of those that they name
    inheriting: tuple[Inheriting, ...] = ()

    @property
    def scarce(self) -> str:
        """The resource that matters most to it: an extended one such as a GPU if it requests any, or else CPU."""
        return min((name for name in self.full if "/" in name), default=keys.CPU)

    @classmethod
    def of_request(cls, request: Request) -> "Demand":
        """One pod that may run on any node."""
        return cls({}, "", request, pods=((PodShape.requesting(request, PodSpec()), 1),))

    @property
    def why_uncounted(self) -> str:
        """Why it may not fit where it seems to. Of what a runtime may add, only GPUs are reason enough."""
        lacks_gpus = any(not any("/" in name for name in each.named) for each in self.inheriting)
        return self.why_unknown(keys.GPU) if lacks_gpus else self.unknown or self.unknown_devices

    @property
    def uncounted(self) -> str:
        """What is left out of the request and why, to follow the verb "counts". Empty if nothing is."""
        why = self.why_uncounted
        return why and f"{'only part of its request' if self.full else 'its request as 0'}, since {why}"

    def why_unknown(self, resource: str) -> str:
        """Why its use of a resource cannot be counted, or empty if it can."""
        if why := self.unknown or (self.unknown_devices if "/" in resource else ""):
            return why
        fields = " and ".join(each.field for each in self.inheriting if resource not in each.named)
        if not (fields and podspec.is_counted(resource)) or resource in as_resources(self.devices):
            return ""
        hint = " (0 for none)" if "/" in resource else ""
        return f"its runtime decides what it leaves out; set {fields} to include {resource}{hint}"


class _Claims:
    """Looks up the devices of a workload's pods, and notes which it could not count."""

    def __init__(self, namespace: str, templates: Mapping[str, Any]) -> None:
        self._namespace, self._templates = namespace, templates
        self.keys: dict[str, None] = {}
        self.unknown = ""

    def devices(self, pod: PodSpec) -> Devices:
        if not isinstance(pod.resource_claims, list):
            return ()
        found: Counter[str] = Counter()
        for claim in pod.resource_claims:
            if not (name := podspec.dig(claim, ("resourceClaimTemplateName",))):
                self.unknown = "the devices of a shared ResourceClaim are not counted; use a ResourceClaimTemplate"
                continue
            key = kinds.make_key(self._namespace, str(name))
            self.keys[key], template = None, self._templates.get(key)
            if not isinstance(template, ClaimTemplate):
                self.unknown = f"ResourceClaimTemplate {clipped(key)} is not on the hub; create it there too"
                continue
            found.update(dict(template.devices))
            if template.problem:
                self.unknown = f"ResourceClaimTemplate {clipped(key)} {template.problem}"
        return tuple(sorted(found.items()))


def read_demand(
    type_id: TypeId,
    manifest: Manifest,
    custom: tuple[podsets.Described, ...] | None = None,
    claim_templates: Mapping[str, Any] = _NO_TEMPLATES,
) -> tuple[Demand, int | None]:
    """A replica's demand, and the replicas in a whole copy if the pod sets tell."""
    try:
        pod = podspec.pod_spec(type_id, manifest)
        request = pod.request()
    except ValueError as error:
        return Demand({}, "", {}, f"the template's resource request cannot be read: {error}"), None
    amounts, metadata = tuple(request.items()), manifest.get("metadata") or {}
    namespace, name = metadata.get("namespace") or "", metadata.get("name") or ""
    claims, priority_class, pods = _Claims(namespace, claim_templates), "", dict[PodShape, int]()
    try:
        found = workload_kinds.pod_sets(type_id, manifest, custom)
        if found is None:
            unknown = workload_kinds.unknown_pods_message(type_id) if workload_kinds.of(type_id).may_have_pods else ""
            return _shared(amounts, (), "", unknown, "", (), ()), None
        # Nearly every workload has one simple pod, which has just been read.
        is_read = (
            custom is None and podspec.pod_path(type_id) is not None and not (pod.init_containers or pod.resources)
        )
        for each in found.sets:
            spec = pod if is_read else podspec.read(podspec.dig(each.template, ("spec",)), f"pod set {each.name}")
            slots = exclusive.slots(spec, podspec.dig(each.template, ("metadata", "labels")), namespace, name)
            shape = PodShape.requesting(request, pod) if is_read else PodShape.of(spec)
            shape = shape.in_workload(spec, namespace, slots, claims.devices(spec))
            pods[shape] = pods.get(shape, 0) + each.pods
            if not priority_class and isinstance(spec.priority_class_name, str):
                priority_class = spec.priority_class_name
    except PodLimitError as error:
        return Demand({}, "", {}, f"the template's pods cannot be read: {error}"), None
    except ValueError as error:
        return _shared(amounts, (), "", f"its pods cannot be read: {error}", "", (), ()), None
    demand = _shared(
        amounts,
        tuple(pods.items()),
        priority_class,
        found.unknown,
        claims.unknown,
        tuple(claims.keys),
        found.inheriting,
    )
    return demand, found.replicas


@sized_cache(16 * MIB)
def _shared(
    amounts: tuple[tuple[str, int], ...],
    pods: Pods,
    priority_class: str,
    unknown: str,
    unknown_devices: str,
    claim_templates: tuple[str, ...],
    inheriting: tuple[Inheriting, ...],
) -> Demand:
    request = {shared(name): amount for name, amount in amounts}
    full, claimed = Counter[str](), Counter[str]()
    for shape, count in pods:
        claimed.update({name: each * count for name, each in shape.devices})
        full.update({shared(name): amount * count for name, amount in shape.amounts})

    def size(pod_set: tuple[PodShape, int]) -> float:
        return sum(amount / full[name] for name, amount in pod_set[0].amounts)

    largest_first = tuple(sorted(pods, key=size, reverse=True)) if len(pods) > 1 else pods
    total = request if request == dict(full) else dict(full)
    rest = tuple(sorted(claimed.items())), unknown_devices, claim_templates, inheriting
    return Demand(
        request, trigger_record.request_hash(request), total, None, largest_first, priority_class, unknown, *rest
    )
