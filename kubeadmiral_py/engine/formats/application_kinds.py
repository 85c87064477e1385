"""The annotation in which the Argo CD bridge lists what a Placement's Applications deliver."""

from typing import NamedTuple

import msgspec

from kubeadmiral_py.api import gojson


class Contents(NamedTuple):
    """With no kinds, the contents are not known."""

    kinds: frozenset[str] = frozenset()  # each as `group/Kind`
    namespaces: frozenset[str] = frozenset()  # those that its resources are in
    containers: frozenset[str] = frozenset()  # its Namespaces, and the API groups of its CRDs, which have a dot

    @property
    def has_autoscaler(self) -> bool:
        return not self.kinds.isdisjoint(("autoscaling/HorizontalPodAutoscaler", "keda.sh/ScaledObject"))

    def union(self, *others: "Contents") -> "Contents":
        return Contents(*(frozenset().union(*parts) for parts in zip(self, *others, strict=True)))


class _ApplicationKinds(msgspec.Struct, omit_defaults=True):
    version: int
    kinds: list[str]
    namespaces: list[str] = []
    containers: list[str] = []


def read(text: str | None) -> Contents:
    found = gojson.stored(text, _ApplicationKinds)
    return Contents(*map(frozenset, (found.kinds, found.namespaces, found.containers))) if found else Contents()


def write(contents: Contents) -> str:
    return gojson.encode(_ApplicationKinds(1, *map(sorted, contents)))
