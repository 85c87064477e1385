"""Making edits to a world that is already scheduled, as `kubectl apply` and `kubectl scale` would."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from kubeadmiral_py.api import keys, kinds, podspec
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.engine import FederatedObject, Template, World
from kubeadmiral_py.errors import InputError
from kubeadmiral_py.offline import names
from kubeadmiral_py.offline.files import Document
from kubeadmiral_py.offline.inventory import Inventory


def apply(inventory: Inventory, documents: Iterable[Document]) -> None:
    """Add or replace objects, as `kubectl apply` would.

    What the controllers wrote stays: an object's placement and records, and a cluster's status if none is given.
    """
    world, known_errors = inventory.world, len(inventory.errors)
    before, unsaved = dict(world.objects), dict(world.checkpoints.unsaved)
    inventory.add(_with_status(inventory, documents))
    if errors := inventory.errors[known_errors:]:
        raise InputError(*errors)
    for key, new in list(world.objects.items()):
        if new is (old := before.get(key)):
            continue
        if not isinstance(new, FederatedObject):
            raise InputError(f"{inventory.origins[kinds.object_kind(key), key]}: {key}: {new.problem}")
        world.put(new.kind, key, _over(old if isinstance(old, FederatedObject) else None, new))
    world.checkpoints.unsaved = unsaved


def _with_status(inventory: Inventory, documents: Iterable[Document]) -> Iterator[Document]:
    for origin, manifest in documents:
        name = podspec.dig(manifest, ("metadata", "name"))
        exists = manifest["kind"] == kinds.CLUSTER.name and isinstance(name, str) and name in inventory.world.clusters
        if exists and not manifest.get("status"):
            manifest = manifest | {"status": inventory.manifest(kinds.CLUSTER, name).get("status")}
        yield Document(origin, manifest)


def _over(old: FederatedObject | None, new: FederatedObject) -> FederatedObject:
    """The edited object, with what the controllers had written on the old one."""
    if old is None:
        return replace(new, annotations={keys.PENDING_CONTROLLERS: "[]"} | new.annotations)
    written = {name: text for name, text in old.annotations.items() if name not in keys.USER_ANNOTATIONS}
    given = {name: text for name, text in new.annotations.items() if name not in keys.SCHEDULER_ANNOTATIONS}
    return replace(old, policy_key=new.policy_key, template=new.template, annotations=written | given)


def scale(world: World, name: str, replicas: int) -> None:
    """Set a workload's replica count, as `kubectl scale` would."""
    key = names.object_key(world, name)
    obj = world.object(key)
    config = world.type_config(obj.template.type_id) if obj else None
    path = config.replicas_path if config and config.replicas_path else ("spec", "replicas")
    if obj is None or podspec.dig(manifest := obj.template.manifest(), path) is None:
        raise InputError(f"{name} cannot be scaled: it has no {'.'.join(path)}")
    patch: object = replicas
    for step in reversed(path):
        patch = {step: patch}
    world.put(obj.kind, key, replace(obj, template=Template.of(merge(manifest, patch))))
