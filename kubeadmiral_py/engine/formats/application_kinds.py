"""The annotation in which the Argo CD bridge lists what a Placement's Applications deliver."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import msgspec

from kubeadmiral_py.api import gojson, workload_kinds
from kubeadmiral_py.api.workload_kinds import ObjectClass, WorkloadKind


class Contents(NamedTuple):
    """With no kinds, the contents are not known."""

    kinds: frozenset[str] = frozenset()  # each as `group/Kind`
    namespaces: frozenset[str] = frozenset()  # those that its resources are in
    containers: frozenset[str] = frozenset()  # its Namespaces, and the API groups of its CRDs, which have a dot

    @property
    def has_autoscaler(self) -> bool:
        return not self.kinds.isdisjoint(("autoscaling/HorizontalPodAutoscaler", "keda.sh/ScaledObject"))

    @property
    def by_name(self) -> Mapping[str, WorkloadKind]:
        """The kinds, in order."""
        return _by_name(self.kinds)

    @property
    def has_pods(self) -> bool:
        return any(kind.may_have_pods for kind in self.by_name.values())

    @property
    def only_supports(self) -> bool:
        return {kind.object_class for kind in self.by_name.values()} == {ObjectClass.SUPPORTING}

    @property
    def served(self) -> frozenset[str]:
        """The namespaces whose pods may use it. Empty for all, as with a DaemonSet, a CRD or a ClusterRole."""
        has_crd = any("." in name for name in self.containers)
        return frozenset() if has_crd or self.has_pods else self.namespaces | self.containers

    def union(self, *others: "Contents") -> "Contents":
        return Contents(*(frozenset().union(*parts) for parts in zip(self, *others, strict=True)))


@lru_cache(4096)
def _by_name(kinds: frozenset[str]) -> Mapping[str, WorkloadKind]:
    return {each: workload_kinds.named(*each.rpartition("/")[::2]) for each in sorted(kinds)}


class _ApplicationKinds(msgspec.Struct, omit_defaults=True):
    version: int
    kinds: list[str]
    namespaces: list[str] = []
    containers: list[str] = []


@lru_cache(4096)
def read(text: str | None) -> Contents:
    found = gojson.stored(text, _ApplicationKinds)
    return Contents(*map(frozenset, (found.kinds, found.namespaces, found.containers))) if found else Contents()


def write(contents: Contents) -> str:
    return gojson.encode(_ApplicationKinds(1, *map(sorted, contents)))
