"""An inventory as the sandbox takes it: with what a file may leave out filled in."""

from collections.abc import Iterator

from kubeadmiral_py.api import keys, kinds, times
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.engine import pending_controllers
from kubeadmiral_py.manifests.inventory import Inventory

# These belong to the server that the objects were dumped from.
_SERVER_SET = dict.fromkeys(
    (
        "uid",
        "resourceVersion",
        "generation",
        "creationTimestamp",
        "deletionTimestamp",
        "managedFields",
        "ownerReferences",
    )
)
# KubeAdmiral's other controllers do not run in the sandbox, so nothing may wait for them.
_ALONE = ((keys.SCHEDULER,),)
_TYPE_DEFAULTS = {"pluralName": "", "scope": "Namespaced"}


def server_form(inventory: Inventory, now: float) -> Iterator[Manifest]:
    """Each manifest of the inventory, in a form that the sandbox's API server accepts."""
    configs = (inventory.manifest(kinds.TYPE_CONFIG, name) for name in inventory.world.type_configs)
    types = [config["spec"]["sourceType"] for config in configs]
    for kind, manifest in inventory.manifests():
        if kind is kinds.CLUSTER:
            manifest = _complete_cluster(manifest, types, times.format_time(now))
        elif kind is kinds.TYPE_CONFIG:
            manifest = merge({"spec": {"sourceType": _TYPE_DEFAULTS}}, manifest)
            manifest = merge(manifest, {"spec": {"controllers": _ALONE}})
        elif kind is kinds.NODE_REPORT and manifest.get("status"):
            manifest = merge(manifest, {"status": {"observedAt": times.format_time(now)}})  # or it would be stale
        elif kind is kinds.PRIORITY_CLASS and kinds.key_of(manifest).startswith("system-"):
            continue  # every API server has these, and lets nobody make others
        elif kind in kinds.OBJECTS:
            manifest = merge(
                manifest, {"metadata": {"annotations": {keys.PENDING_CONTROLLERS: pending_controllers.write(_ALONE)}}}
            )
        yield without_server_fields(manifest)


def without_server_fields(manifest: Manifest) -> Manifest:
    """The manifest without the fields that an API server sets, so that a dump can be applied to another."""
    cleaned: Manifest = merge(manifest, {"metadata": _SERVER_SET})
    return cleaned


def _complete_cluster(cluster: Manifest, types: list[Manifest], now: str) -> Manifest:
    healthy = [{"type": name, "status": "True"} for name in ("Joined", "Ready")]
    status = cluster.get("status") or {"conditions": healthy, "apiResourceTypes": types}
    blank = {"lastProbeTime": now, "lastTransitionTime": now, "reason": "", "message": ""}
    filled = {
        "conditions": [blank | condition for condition in status.get("conditions", ())],
        "apiResourceTypes": [_TYPE_DEFAULTS | served for served in status.get("apiResourceTypes", ())],
    }
    spec = {"apiEndpoint": "https://cluster.invalid", "secretRef": {"name": cluster["metadata"]["name"]}}
    return cluster | {"spec": spec | cluster.get("spec", {}), "status": status | filled}
