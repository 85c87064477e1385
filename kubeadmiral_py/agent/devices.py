"""Counting each node's devices by DeviceClass, for dynamic resource allocation.

A class selects its devices in CEL. We count a class only if it compares the driver and attributes with constants,
as the classes that drivers install do, and only if each of its devices belongs whole to one node.
"""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import msgspec

from kubeadmiral_py.agent.nodes import Node
from kubeadmiral_py.api.devices import SUFFIX
from kubeadmiral_py.api.podspec import dig

_COMPARISON = re.compile(
    r"""device\.(?:driver|attributes\[["']([^"']+)["']\]\.(\w+))\s*==\s*(?:"([^"\\]*)"|'([^'\\]*)')""", re.ASCII
)
_DRIVER = ""  # the attribute name under which we keep a device's driver
_MOST_CLASSES = 100

DeviceId = tuple[str, str, str]  # the driver, the pool and the device's name


class DeviceClass(NamedTuple):
    """The attributes that its devices have. None if we cannot evaluate its selectors."""

    wanted: frozenset[tuple[str, str]] | None


class _Device(msgspec.Struct, rename="camel"):
    name: str
    attributes: dict[str, dict[str, Any]] = {}
    consumes_counters: list[Any] = []  # it is a partition, which overlaps others
    allow_multiple_allocations: bool = False


class _Pool(msgspec.Struct):
    name: str = ""
    generation: int = 0


class _SliceSpec(msgspec.Struct, rename="camel"):
    driver: str
    pool: _Pool
    node_name: str = ""
    devices: list[_Device] = []


class Slice(NamedTuple):
    """A ResourceSlice, with each device's name and its attributes that are text."""

    driver: str
    pool: str
    generation: int
    node: str  # empty if its devices cannot be counted for one node
    devices: list[tuple[str, frozenset[tuple[str, str]]]]


class _Selector(msgspec.Struct):
    cel: dict[str, str] = {}


class _ClassSpec(msgspec.Struct):
    selectors: list[_Selector] = []


class _Result(msgspec.Struct, rename="camel"):
    driver: str
    pool: str
    device: str
    admin_access: bool = False


def _at(body: bytes | msgspec.Raw, *path: str) -> Any:
    return dig(msgspec.json.decode(body), path)


def read_class(body: bytes | msgspec.Raw) -> DeviceClass:
    wanted = set()
    for selector in msgspec.convert(_at(body, "spec") or {}, _ClassSpec).selectors:
        for clause in selector.cel.get("expression", "").split("&&"):
            if not (match := _COMPARISON.fullmatch(clause.strip())):
                return DeviceClass(None)
            wanted.add((f"{match[1]}/{match[2]}" if match[1] else _DRIVER, match[3] or match[4] or ""))
    return DeviceClass(frozenset(wanted))


def read_slice(body: bytes | msgspec.Raw) -> Slice:
    spec = msgspec.convert(_at(body, "spec"), _SliceSpec)

    def attributes(device: _Device) -> frozenset[tuple[str, str]]:
        texts = ((name, value["string"]) for name, value in device.attributes.items() if "string" in value)
        named = ((name if "/" in name else f"{spec.driver}/{name}", text) for name, text in texts)
        return frozenset(((_DRIVER, spec.driver), *((sys.intern(name), sys.intern(text)) for name, text in named)))

    is_shared = any(each.consumes_counters or each.allow_multiple_allocations for each in spec.devices)
    devices = [(each.name, attributes(each)) for each in spec.devices]
    return Slice(spec.driver, spec.pool.name, spec.pool.generation, "" if is_shared else spec.node_name, devices)


def read_claim(body: bytes | msgspec.Raw) -> list[DeviceId]:
    """The devices that a ResourceClaim has been given."""
    results = msgspec.convert(_at(body, "status", "allocation", "devices", "results") or [], list[_Result])
    return [(each.driver, each.pool, each.device) for each in results if not each.admin_access]


def with_devices(
    nodes: Iterable[Node], classes: Mapping[str, DeviceClass], slices: Iterable[Slice], claims: Iterable[list[DeviceId]]
) -> tuple[list[Node], dict[str, bool] | None]:
    """The nodes with each class's devices as a resource, and a NodeReport's `deviceClasses`."""
    if len(classes) > _MOST_CLASSES:
        return list(nodes), None
    allocated, newest = {device for claim in claims for device in claim}, dict[tuple[str, str], int]()
    countable = {name: each.wanted for name, each in classes.items() if each.wanted is not None}
    total, free = defaultdict[str, Counter[str]](Counter), defaultdict[str, Counter[str]](Counter)
    uncounted = classes.keys() - countable.keys()
    for each in sorted(slices, key=lambda each: -each.generation):
        if newest.setdefault((each.driver, each.pool), each.generation) > each.generation:
            continue
        for device, attributes in each.devices:
            for name in (name for name, wanted in countable.items() if wanted <= attributes):
                total[each.node][name] += 1
                free[each.node][name] += (each.driver, each.pool, device) not in allocated
    uncounted |= total[""].keys()

    def resources(counts: Counter[str]) -> dict[str, int]:
        return {name + SUFFIX: count for name, count in counts.items() if name not in uncounted}

    listed = [
        node._replace(
            allocatable=node.allocatable | resources(total[node.name]), free=node.free | resources(free[node.name])
        )
        if node.name in total
        else node
        for node in nodes
    ]
    return listed, {name: name not in uncounted for name in sorted(classes)}
