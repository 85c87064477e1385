"""A cluster, reduced to what scheduling reads."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import msgspec

from kubeadmiral_py.api import gojson, keys, podspec, quantity, times
from kubeadmiral_py.api.caches import sized_cache
from kubeadmiral_py.api.kinds import Manifest, TypeId
from kubeadmiral_py.api.limits import MIB
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.api.resources.cluster import ClusterStatus, FederatedCluster
from kubeadmiral_py.api.schema import validate
from kubeadmiral_py.api.selectors import NO_EXECUTE, NO_SCHEDULE, Taint

# Amounts are capped at 36 PB, so that scoring can multiply them by 100 in the fleet index's int64 arrays.
MAX_AMOUNT = 2**55
_LONGEST_BETWEEN_PROBES = 60
_OUR_TAINTS = ((keys.DRAIN_TAINT, NO_EXECUTE), (keys.CORDON_TAINT, NO_SCHEDULE))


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
    autoscaled: bool = False
    # The drain and cordon taints are kept out of `taints`: they cannot be tolerated, and are not triggers.
    draining: bool = False
    cordoned: bool = False  # also true while it is draining
    left: bool = False  # it has certainly left the fleet; a missing Joined condition does not count
    gap: str = ""  # what is missing from its status, in words, if scheduling needs that
    silent: bool = False  # its Joined or Ready condition is missing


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
        listed = podspec.dig(manifest, ("status", "apiResourceTypes"))
        rest = merge(manifest, {"status": {"apiResourceTypes": None}}) if listed else manifest
        resource = validate(FederatedCluster, rest, exact=from_file)
        types, types_hash = _served(msgspec.json.encode(listed or []), from_file)
        assume_healthy = from_file and not manifest.get("status")
        status, labels = resource.status, resource.metadata.labels
        conditions = {condition.type: condition for condition in status.conditions}
        holds = {name for name, condition in conditions.items() if condition.status == "True"}
        taints = tuple(Taint(t.key, t.effect, t.value, _instant(t.time_added)) for t in resource.spec.taints)
        ours = {taint.key for taint in taints if (taint.key, taint.effect) in _OUR_TAINTS}
        taints = tuple(taint for taint in taints if (taint.key, taint.effect) not in _OUR_TAINTS)
        ready, terminating = conditions.get("Ready"), resource.metadata.deletion_timestamp is not None
        joined, is_ready = assume_healthy or "Joined" in holds, "Ready" in holds and problem is None
        has_left = not joined and (terminating or ("Joined" in conditions and conditions["Joined"].status == "False"))
        gap = "" if assume_healthy or has_left else _gap(status, types, joined, ready is not None, is_ready)
        traits = Traits(
            labels=labels,
            taints=taints,
            types=None if assume_healthy else types,
            hashes=Hashes(gojson.digest(gojson.sort_keys(labels) or None), _taints_hash(taints), types_hash),
            joined=joined,
            ready=assume_healthy or (is_ready and not gap),
            terminating=terminating,
            ready_changed=_instant(ready.last_transition_time if ready and joined else None),
            draining=keys.DRAIN_TAINT in ours,
            cordoned=bool(ours),
            autoscaled=resource.metadata.annotations.get(keys.AUTOSCALED) == "true",
            left=has_left,
            gap=gap,
            silent=bool(gap) and not (joined and ready),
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

    def following(self, earlier: "Cluster") -> "Cluster":
        """Keep the time at which the cluster became unready. KubeAdmiral resets it between False and Unknown."""
        since, traits = earlier.traits.ready_changed, self.traits
        if traits.ready or earlier.traits.ready or since is None or traits.ready_changed in (None, since):
            return self
        # After a long gap since the last probe that we saw, the cluster may have been ready in between.
        if (traits.ready_changed or 0) - earlier.probed > _LONGEST_BETWEEN_PROBES:
            return self
        return replace(self, traits=replace(traits, ready_changed=since))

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


def _gap(
    status: ClusterStatus, types: frozenset[TypeId], joined: bool, has_ready_condition: bool, is_ready: bool
) -> str:
    """What the status lacks for scheduling, if anything. As in KubeAdmiral, a ready cluster's lists may be empty."""
    if not joined:
        return "has no Joined condition that is True or False"
    if not has_ready_condition:
        return "has no Ready condition"
    if not is_ready and not types:
        return "is unready and lists no types"
    if not is_ready and not (status.resources.allocatable and status.resources.available):
        return "is unready and lists no resources"
    return ""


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


@sized_cache(32 * MIB)
def _served(encoded: bytes, exact: bool) -> tuple[frozenset[TypeId], str]:
    """The types that a cluster serves, and their hash. It is cached, since most clusters serve the same types."""
    status = validate(ClusterStatus, {"apiResourceTypes": msgspec.json.decode(encoded)}, exact=exact, path="status")
    rows = [(each.group, each.version, each.kind, each.plural_name, each.scope) for each in status.api_resource_types]
    names = ("group", "version", "kind", "pluralName", "scope")
    listed = [{n: v for n, v in zip(names, row, strict=True) if v or n != "group"} for row in sorted(rows)]
    return frozenset(TypeId.of(*row[:3]) for row in rows), gojson.digest(listed)
