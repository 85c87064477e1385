"""Dynamic resource allocation: the devices that a ResourceClaimTemplate asks for, and their names as resources."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from kubeadmiral_py.api import gojson, keys, kinds, limits
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.api.podspec import Request, dig

Devices = tuple[tuple[str, int], ...]  # each device class with a count

SUFFIX = ".deviceclass.resource.k8s.io/devices"  # as a ResourceQuota names a class's devices
# The device plugin's resource for the same hardware.
PLUGIN_RESOURCES = {"gpu.nvidia.com": keys.GPU, "gpu.amd.com": "amd.com/gpu"}


class _Request(msgspec.Struct, rename="camel"):
    device_class_name: str = ""
    allocation_mode: str = "ExactCount"
    count: gojson.Count = 1
    admin_access: bool = False
    exactly: "_Request | None" = None  # v1beta1 has its fields in the request itself


class ClaimTemplate(NamedTuple):
    """A ResourceClaimTemplate. `problem` says why some of its devices cannot be counted."""

    key: str
    devices: Devices = ()
    problem: str = ""

    @classmethod
    def of(cls, manifest: Manifest) -> "ClaimTemplate":
        key, counts, problem = kinds.key_of(manifest), Counter[str](), ""
        try:
            listed = msgspec.convert(dig(manifest, ("spec", "spec", "devices", "requests")) or [], list[_Request])
        except msgspec.ValidationError as error:
            return cls(key, problem=f"cannot be read: {error}")
        for request in (each.exactly or each for each in listed):
            if request.admin_access:
                continue  # it shares devices that others use
            if request.device_class_name and request.allocation_mode == "ExactCount":
                counts[request.device_class_name] += request.count
            else:
                problem = "does not ask for an exact count of one device class"
        if len(counts) > limits.MAX_RESOURCE_NAMES:
            return cls(key, problem=f"names more than the limit of {limits.MAX_RESOURCE_NAMES} device classes")
        return cls(key, tuple(sorted((+counts).items())), problem)


def as_resources(devices: Iterable[tuple[str, int]]) -> Request:
    return {name + SUFFIX: count for name, count in devices}


def as_plugin_resources(devices: Iterable[tuple[str, int]]) -> Request:
    return {PLUGIN_RESOURCES[name]: count for name, count in devices if name in PLUGIN_RESOURCES}
