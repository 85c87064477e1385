"""Finding what a user has named."""

from collections.abc import Iterable
from difflib import get_close_matches

from kubeadmiral_py.api.cluster import Cluster
from kubeadmiral_py.engine import World
from kubeadmiral_py.errors import InputError


def object_key(world: World, name: str) -> str:
    """The key of the federated object that a user means.

    By the federated object's own name or its workload's. With no namespace: cluster-wide, or else in `default`.
    """
    for wanted in (name, f"default/{name}"):
        if wanted in world.objects:
            return wanted
        matches = [obj.key for obj in filter(None, map(world.object, world.objects)) if obj.template.key == wanted]
        if len(matches) > 1:
            raise InputError(f"{name} names several workloads; give one of {', '.join(matches)}")
        if matches:
            return matches[0]
    known = (obj.template.key for obj in filter(None, map(world.object, world.objects)))
    raise InputError(f"there is no workload {name}{_hint(name, known)}")


def cluster(world: World, name: str) -> Cluster:
    """The cluster of this name, or an error that suggests a similar name."""
    if name not in world.clusters:
        raise InputError(f"there is no cluster {name}{_hint(name, world.clusters)}")
    return world.clusters[name]


def _hint(name: str, known: Iterable[str]) -> str:
    close = get_close_matches(name, (each for each in known if each[:2] == name[:2]), 1, 0.8)
    return f" (did you mean {close[0]}?)" if close else ""
