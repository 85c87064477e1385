"""The ConfigMaps, Secrets and other objects that KubeAdmiral places wherever a workload that uses them is."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from kubeadmiral_py.api import kinds, podspec
from kubeadmiral_py.engine import FederatedObject, Policy, World

_CONTAINERS = ("containers", "initContainers", "ephemeralContainers")
# The fields of a pod spec that refer to each kind. A path that meets a list continues in every item.
_NAMED_AT = {
    "ConfigMap": (
        "volumes.configMap.name",
        "volumes.projected.sources.configMap.name",
        *(f"{each}.envFrom.configMapRef.name" for each in _CONTAINERS),
        *(f"{each}.env.valueFrom.configMapKeyRef.name" for each in _CONTAINERS),
    ),
    "Secret": (
        "imagePullSecrets.name",
        "volumes.secret.secretName",
        "volumes.projected.sources.secret.name",
        "volumes.csi.nodePublishSecretRef.name",
        *(f"{each}.envFrom.secretRef.name" for each in _CONTAINERS),
        *(f"{each}.env.valueFrom.secretKeyRef.name" for each in _CONTAINERS),
    ),
    "PersistentVolumeClaim": ("volumes.persistentVolumeClaim.claimName",),
    "ServiceAccount": ("serviceAccountName",),
}
_PATHS = [(kind, path.split(".")) for kind, paths in _NAMED_AT.items() for path in paths]

_Named = tuple[str, str]  # a kind, and an object's key


class Follower(NamedTuple):
    """An object that a workload's pods refer to, or whose annotation says that it follows the workload."""

    kind: str
    name: str
    object: str | None  # its federated object, if there is one
    follows: bool  # false if the workload's policy has disableFollowerScheduling
    clusters: list[str]  # where any controller has placed it
    missing: list[str]  # the workload's clusters on which the follower is not placed


class Followers:
    """An index of followers. Building it reads every object, so reuse one index for many workloads."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._by_name: dict[_Named, FederatedObject] = {}
        self._by_leader: dict[_Named, set[_Named]] = defaultdict(set)
        for obj in world.readable_objects():
            self._by_name[_named(obj)] = obj
            for kind, name in obj.follows:
                self._by_leader[kind, _beside(obj, name)].add(_named(obj))

    def of(self, key: str) -> list[Follower]:
        if (obj := self._world.object(key)) is None:
            return []
        policy = self._world.policies.get(obj.policy_key or "")
        follows = not (isinstance(policy, Policy) and policy.spec.disable_follower_scheduling)
        found = []
        for kind, target in sorted({*used(obj), *self._by_leader.get(_named(obj), ())}):
            follower = self._by_name.get((kind, target))
            clusters = follower.entries.union() if follower else set()
            missing = sorted(set(obj.entries.placed) - clusters) if follower else []
            name = kinds.split_key(target)[1]
            found.append(Follower(kind, name, follower.key if follower else None, follows, sorted(clusters), missing))
        return found


def _named(obj: FederatedObject) -> _Named:
    return obj.template.type_id.kind, _beside(obj, kinds.split_key(obj.template.key)[1])


def _beside(obj: FederatedObject, name: str) -> str:
    return kinds.make_key(kinds.split_key(obj.key)[0], name)


def used(obj: FederatedObject) -> Iterator[_Named]:
    """The objects that a workload's pods refer to, whether or not they exist."""
    if (path := podspec.pod_path(obj.template.type_id)) is not None:
        pod = podspec.dig(obj.template.manifest(), (*path, "spec"))
        for kind, steps in _PATHS:
            yield from ((kind, _beside(obj, name)) for name in _names(pod, steps))


def _names(value: Any, steps: list[str]) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _names(item, steps)
    elif steps and isinstance(value, dict) and steps[0] in value:
        yield from _names(value[steps[0]], steps[1:])
    elif not steps and value and isinstance(value, str):
        yield value
