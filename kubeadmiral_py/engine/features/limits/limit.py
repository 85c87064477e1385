"""A parsed PlacementLimit, and the state that the plugin keeps about all namespaces."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from kubeadmiral_py.api import keys, kinds, podspec, quantity
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.api.podspec import Request
from kubeadmiral_py.api.resources import placement_limit as schema
from kubeadmiral_py.api.schema import validate
from kubeadmiral_py.api.selectors import Requirement, expression_problem
from kubeadmiral_py.engine.formats import moves
from kubeadmiral_py.engine.model.federated import FederatedObject, namespace_of
from kubeadmiral_py.engine.model.unreadable import Unreadable
from kubeadmiral_py.engine.sharing.entitlements import Cap, Entitlement, Entitlements, Pledged
from kubeadmiral_py.engine.sharing.usage import Usage, request_of
from kubeadmiral_py.engine.state.assume_cache import CLAIMS, AssumeCache, SharedState, Tracker
from kubeadmiral_py.errors import InputError


@dataclass(frozen=True)
class PlacementLimit:
    """The clusters that a namespace's workloads may use, and the most that they may request together."""

    name: str
    requirements: tuple[Requirement, ...]
    quota: Request
    guaranteed: Request
    weight: int | None
    status: Any = field(compare=False)  # as stored; a change in it wakes no workload

    @classmethod
    def parse(cls, manifest: Manifest, from_file: bool) -> "PlacementLimit":
        resource = validate(schema.PlacementLimit, manifest, exact=from_file)
        selector = resource.spec.cluster_selector or schema.LabelSelector()
        requirements = (
            *(Requirement(key, "In", (value,)) for key, value in selector.match_labels.items()),
            *(Requirement(each.key, each.operator, tuple(each.values)) for each in selector.match_expressions),
        )
        if problem := next(filter(None, map(expression_problem, requirements)), None):
            raise InputError(f"spec.clusterSelector: {problem}")
        spec, status = resource.spec, podspec.dig(manifest, ("status",))
        amounts = _amounts("quota", spec.quota), _amounts("guaranteed", spec.guaranteed)
        return cls(resource.metadata.name, requirements, *amounts, spec.weight, status)

    def caps(self) -> Iterator[Cap]:
        for resource, most in self.quota.items():
            yield Cap(resource, most, f"PlacementLimit {self.name} allows {quantity.listed({resource: most})}")
        for resource, most in self.guaranteed.items():
            guarantees = f"PlacementLimit {self.name} guarantees {quantity.listed({resource: most})}"
            yield Cap(resource, most, f"{guarantees}, beyond which only preemptible work may run", is_guarantee=True)


def _amounts(field_name: str, listed: Mapping[str, int]) -> Request:
    amounts: Request = {}
    for given, nanos in listed.items():
        name = given.removeprefix("requests.")  # as a ResourceQuota may spell it
        if nanos < 0 or name.startswith(("limits.", "count/")):
            raise InputError(f"spec.{field_name}.{given}: should be a resource that pods request, and 0 or more")
        amounts[name] = min(quantity.in_units(name, nanos), amounts.get(name, 2**63))
    return amounts


def _entitlement(limits: Collection[PlacementLimit | Unreadable]) -> Entitlement:
    """Where a namespace has several limits, the least amounts and the lowest weight hold."""
    readable = [limit for limit in limits if isinstance(limit, PlacementLimit)]
    caps = tuple(cap for limit in readable for cap in limit.caps())
    named = dict.fromkeys(cap.resource for cap in caps if cap.is_guarantee)
    guaranteed = {name: min(cap.most for cap in caps if cap.resource == name) for name in named}
    weight = min((limit.weight for limit in readable if limit.weight), default=1)
    return Entitlement(guaranteed, caps, weight, is_known=len(readable) == len(limits))


class Limits(SharedState):
    """Each namespace's PlacementLimits."""

    def __init__(self, cache: AssumeCache) -> None:
        super().__init__(cache)
        self.by_namespace: dict[str, dict[str, PlacementLimit | Unreadable]] = {}  # and then by key

    def put(self, key: str, limit: PlacementLimit | Unreadable | None) -> None:
        namespace = kinds.split_key(key)[0]
        limits = {name: each for name, each in self.by_namespace.pop(namespace, {}).items() if name != key}
        if limit is not None:
            limits[key] = limit
        entitlements = self.cache.of(Entitlements).by_namespace
        before = entitlements.pop(namespace, None)
        if limits:
            self.by_namespace[namespace] = dict(sorted(limits.items()))
            entitlements[namespace] = _entitlement(self.by_namespace[namespace].values())
        if entitlements.get(namespace) != before:
            self.cache.fire(CLAIMS)
            self.cache.fire(Usage)  # other workloads may have become borrowers


class Shrinking(Tracker):
    """Tracks the workloads that are in a move, to tell how much quota they will give back when it ends."""

    def __init__(self, cache: AssumeCache) -> None:
        super().__init__(cache)
        self._moving: defaultdict[str, dict[str, FederatedObject]] = defaultdict(dict)

    def update(self, old: FederatedObject | None, new: FederatedObject | None) -> None:
        if old and keys.MOVE in old.annotations:
            self._moving[namespace_of(old)].pop(old.key, None)
        if new and keys.MOVE in new.annotations:
            self._moving[namespace_of(new)][new.key] = new

    def freed_beside(self, obj: FederatedObject) -> list[Pledged]:
        """The quota that each other moving workload of its namespace will free, as negative amounts."""
        freed = []
        for key, other in self._moving[namespace_of(obj)].items():
            if key != obj.key and (move := moves.move(other.annotations)) and move.target:
                needed = request_of(other, sum(other.running(move.target).values()))
                used = self.cache.of(Usage).own.get(key, {})
                freed.append(Pledged({name: needed[name] - used[name] for name in used}, other.is_preemptible))
        return freed
