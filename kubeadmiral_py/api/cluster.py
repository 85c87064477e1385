"""A cluster, reduced to what scheduling reads."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

import msgspec

from kubeadmiral_py.api import gojson, keys, podspec, quantity, times
from kubeadmiral_py.api.kinds import Manifest, TypeId
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.api.resources.cluster import FederatedCluster
from kubeadmiral_py.api.resources.typeconfig import APIResource
from kubeadmiral_py.api.schema import validate
from kubeadmiral_py.api.selectors import Taint

# Amounts are capped at 36 PB, so that scoring can multiply them by 100 in the fleet index's int64 arrays.
MAX_AMOUNT = 2**55


class Hashes(NamedTuple):
    """KubeAdmiral's hashes of a cluster's labels, taints and types. A change in one can be a trigger."""

    labels: str
    taints: str
    types: str


@dataclass(frozen=True, slots=True)
class Traits:
    """The part of a cluster that a heartbeat does not change."""

    labels: dict[str, str]
    taints: tuple[Taint, ...]
    types: frozenset[TypeId] | None  # None: it serves every type
    hashes: Hashes
    joined: bool
    ready: bool
    terminating: bool
    ready_changed: float | None
    unlimited: bool  # it is autoscaled, or a file gave it no status


@dataclass(frozen=True)
class Cluster:
    """A parsed FederatedCluster: its traits, and the capacity that it last reported."""

    name: str
    traits: Traits
    document: bytes = field(repr=False)  # the whole resource, as webhooks are sent it
    allocatable: dict[str, int] = field(default_factory=dict)
    available: dict[str, int] = field(default_factory=dict)
    probed: int = 0  # when its status was collected
    problem: str | None = None  # why part of it could not be read

    @classmethod
    def of(cls, manifest: Manifest, *, from_file: bool = False, problem: str | None = None) -> "Cluster":
        """Parse a manifest. In a file, a cluster with no status counts as joined, ready and serving every type."""
        resource = validate(FederatedCluster, manifest, exact=from_file)
        assume_healthy = from_file and not manifest.get("status")
        status, labels = resource.status, resource.metadata.labels
        conditions = {condition.type: condition for condition in status.conditions}
        holds = {name for name, condition in conditions.items() if condition.status == "True"}
        taints = tuple(Taint(t.key, t.effect, t.value, _instant(t.time_added)) for t in resource.spec.taints)
        types, types_hash = _served(tuple(map(_type_row, status.api_resource_types)))
        ready = conditions.get("Ready")
        traits = Traits(
            labels=labels,
            taints=taints,
            types=None if assume_healthy else types,
            hashes=Hashes(gojson.digest(gojson.sort_keys(labels) or None), _taints_hash(taints), types_hash),
            joined=assume_healthy or "Joined" in holds,
            ready=(assume_healthy or "Ready" in holds) and problem is None,
            terminating=resource.metadata.deletion_timestamp is not None,
            ready_changed=_instant(ready.last_transition_time if ready else None),
            unlimited=assume_healthy or resource.metadata.annotations.get(keys.AUTOSCALED) == "true",
        )
        return cls(
            name=resource.metadata.name,
            traits=traits,
            document=_document(manifest),
            allocatable=_amounts(status.resources.allocatable),
            available=_amounts(status.resources.available),
            probed=int(_instant(ready.last_probe_time if ready else None) or 0),
            problem=problem,
        )

    @cached_property
    def free_hash(self) -> str:
        return gojson.digest(gojson.sort_keys(self.available))

    @cached_property
    def node(self) -> bytes:
        """The Node that an extender is shown."""
        manifest = msgspec.json.decode(self.document)
        allocatable = podspec.dig(manifest, ("status", "resources", "allocatable")) or {}
        taints = podspec.dig(manifest, ("spec", "taints"))
        return msgspec.json.encode(
            {
                "metadata": {"name": self.name, "labels": self.traits.labels},
                "spec": {"taints": taints} if taints else {},
                "status": {"capacity": allocatable, "allocatable": allocatable},
            }
        )


def _document(manifest: Manifest) -> bytes:
    resources = {}
    for listing in ("allocatable", "available"):
        if amounts := podspec.dig(manifest, ("status", "resources", listing)):
            resources[listing] = {name: quantity.canonical(str(amount)) for name, amount in amounts.items()}
    status = {"status": {"resources": resources}} if resources else {}
    return msgspec.json.encode(merge(manifest, {"metadata": {"managedFields": None}, **status}))


def _instant(text: str | None) -> float | None:
    return None if text is None else times.parse_time(text)


def _amounts(nanos: dict[str, int]) -> dict[str, int]:
    return {name: max(-MAX_AMOUNT, min(MAX_AMOUNT, quantity.in_units(name, amount))) for name, amount in nanos.items()}


def _taints_hash(taints: tuple[Taint, ...]) -> str:
    ordered = sorted(taints, key=lambda taint: (taint.key, taint.value))
    return gojson.digest(
        [{"key": t.key, **({"value": t.value} if t.value else {}), "effect": t.effect} for t in ordered]
    )


def _type_row(served: APIResource) -> tuple[str, ...]:
    return served.group, served.version, served.kind, served.plural_name, served.scope


@lru_cache(maxsize=2048)
def _served(rows: tuple[tuple[str, ...], ...]) -> tuple[frozenset[TypeId], str]:
    """Most clusters serve the same types, so they share one set and one hash."""
    names = ("group", "version", "kind", "pluralName", "scope")
    listed = [{n: v for n, v in zip(names, row, strict=True) if v or n != "group"} for row in sorted(rows)]
    return frozenset(TypeId.of(*row[:3]) for row in rows), gojson.digest(listed)
