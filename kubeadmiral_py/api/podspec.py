"""What one replica of a workload requests."""

from typing import Any

import msgspec

from kubeadmiral_py.api import keys, limits, quantity
from kubeadmiral_py.api.kinds import Manifest, TypeId

# Resource name to millicores or whole units.
Request = dict[str, int]

_POD_PATHS = {
    TypeId("apps", "Deployment"): ("spec", "template"),
    TypeId("apps", "StatefulSet"): ("spec", "template"),
    TypeId("apps", "DaemonSet"): ("spec", "template"),
    TypeId("batch", "Job"): ("spec", "template"),
    TypeId("batch", "CronJob"): ("spec", "jobTemplate", "spec", "template"),
    TypeId("", "Pod"): (),
    TypeId("scheduler.kubeadmiral.io", "Placement"): ("spec", "template"),  # as `placements.workload` makes it
}


class Resources(msgspec.Struct, omit_defaults=True):
    """A container's or pod's `resources`, with the quantities still unparsed."""

    requests: dict[str, Any] | None = None
    limits: dict[str, Any] | None = None


class Container(msgspec.Struct, rename="camel", omit_defaults=True):
    """The fields of a container that count towards its pod's request."""

    resources: Resources | None = None
    restart_policy: str | None = None
    ports: Any = None

    def nanos(self, *, limits_stand_in: bool = True) -> dict[str, int]:
        if self.resources is None:
            return {}
        stand_ins = self.resources.limits if limits_stand_in else None
        return _nanos((stand_ins or {}) | (self.resources.requests or {}))


class PodSpec(msgspec.Struct, rename="camel", omit_defaults=True):
    """The fields of a pod's spec that decide how much it requests, and where it may run."""

    containers: list[Container] | None = None
    init_containers: list[Container] | None = None
    overhead: dict[str, Any] | None = None
    resources: Resources | None = None
    node_selector: Any = None
    affinity: Any = None
    tolerations: Any = None
    priority_class_name: Any = None
    host_network: Any = None
    active_deadline_seconds: Any = None
    resource_claims: Any = None

    def request(self) -> Request:
        """The request as KubeAdmiral counts it: a sidecar is like any init container, whose limits do not count."""
        total: dict[str, int] = {}
        for container in self.containers or ():
            _add(total, container.nanos())
        for container in self.init_containers or ():
            _raise_to(total, container.nanos(limits_stand_in=False))
        return self._with_overhead(total)

    def full_request(self) -> Request:
        """The request as Kubernetes counts it: a sidecar runs beside the containers and later init containers."""
        total: dict[str, int] = {}
        starting: dict[str, int] = {}
        for container in self.init_containers or ():
            # A sidecar keeps running, so it adds to the total itself. Any other init container adds to a copy.
            running = total if container.restart_policy == "Always" else dict(total)
            _add(running, container.nanos())
            _raise_to(starting, running)
        for container in self.containers or ():
            _add(total, container.nanos())
        _raise_to(total, starting)
        if self.resources:
            # Pod-level requests replace the containers' sum. A pod-level limit is the default request.
            total = _nanos(self.resources.limits or {}) | total | _nanos(self.resources.requests or {})
        return {name: amount for name, amount in self._with_overhead(total).items() if amount > 0}

    def _with_overhead(self, total: dict[str, int]) -> Request:
        _add(total, _nanos(self.overhead or {}))
        return {name: quantity.in_units(name, amount) for name, amount in total.items() if is_counted(name)}


def is_scalar(resource: str) -> bool:
    """Whether it is what kube-scheduler calls a scalar resource: an extended resource, huge pages or volumes."""
    return "/" in resource or resource.startswith(("hugepages-", "attachable-volumes-"))


def is_extended(resource: str) -> bool:
    return "/" in resource and "kubernetes.io/" not in resource


def dig(value: Any, path: tuple[str, ...]) -> Any:
    """The value at a path of nested mappings, or None if a step is missing."""
    for step in path:
        if not isinstance(value, dict):
            return None
        value = value.get(step)
    return value


def pod_path(type_id: TypeId) -> tuple[str, ...] | None:
    """Where a type keeps its pod template, if it has one."""
    return _POD_PATHS.get(TypeId(type_id.group, type_id.kind))


def pod_spec(type_id: TypeId, template: Manifest) -> PodSpec:
    """The pod spec inside a workload. It is empty for a type that runs no pods."""
    path = pod_path(type_id)
    if path is None:
        return PodSpec()
    return read(dig(template, (*path, "spec")), ".".join((*path, "spec")))


def read(spec: Any, where: str) -> PodSpec:
    """Parse a pod's spec. Raises ValueError, with a message that begins with `where`."""
    if spec is None:
        raise ValueError(f"{where} is missing")
    try:
        pod = msgspec.convert(spec, PodSpec)
    except msgspec.ValidationError as error:
        raise ValueError(f"{where}: {error}") from None
    if len(pod.containers or ()) + len(pod.init_containers or ()) > limits.MAX_CONTAINERS:
        raise limits.PodLimitError(f"the pod has more than the limit of {limits.MAX_CONTAINERS:,} containers")
    return pod


def is_counted(resource: str) -> bool:
    return resource in (keys.CPU, keys.MEMORY, keys.EPHEMERAL_STORAGE) or is_scalar(resource)


def _nanos(amounts: dict[str, Any]) -> dict[str, int]:
    parsed = {}
    for name, amount in amounts.items():
        try:
            parsed[name] = 0 if amount is None else quantity.nanos(amount)
        except ValueError as error:
            raise ValueError(f"the pod's {name}: {error}") from None
    return parsed


def _add(total: dict[str, int], amounts: dict[str, int]) -> None:
    for name, amount in amounts.items():
        total[name] = total.get(name, 0) + amount
    if len(total) > limits.MAX_RESOURCE_NAMES:
        raise limits.PodLimitError(f"the pod names more than the limit of {limits.MAX_RESOURCE_NAMES} resources")


def _raise_to(total: dict[str, int], amounts: dict[str, int]) -> None:
    for name, amount in amounts.items():
        total[name] = max(total.get(name, amount), amount)
