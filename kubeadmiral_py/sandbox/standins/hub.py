"""The hub as the stand-ins see it, and how they read a federated object."""

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.kinds import Manifest, TypeId
from kubeadmiral_py.engine import pending_controllers
from kubeadmiral_py.errors import SchedulingError
from kubeadmiral_py.kube.client import Client
from kubeadmiral_py.sandbox import resources
from kubeadmiral_py.sandbox.standins.mirror import Mirror


class Hub(Mirror):
    """A mirror of the hub's workloads, federated objects, statuses, type configs and clusters."""

    def __init__(self, client: Client) -> None:
        custom = (kinds.OBJECT, kinds.STATUS, kinds.TYPE_CONFIG, kinds.CLUSTER)
        super().__init__(client, (*custom, *resources.DELIVERED.values()))

    def federated_objects(self) -> list[Manifest]:
        """Those whose template is of a kind that the sandbox delivers."""
        return [each for each in self.all(kinds.OBJECT) if _is_deliverable(each["spec"]["template"])]

    def type_config(self, workload: Manifest) -> Manifest | None:
        type_id = TypeId(workload["apiVersion"], workload["kind"])
        return next((each for each in self.all(kinds.TYPE_CONFIG) if resources.source_type(each) == type_id), None)

    def is_ready(self, cluster: str) -> bool:
        return resources.is_true(self.objects[kinds.CLUSTER].get(cluster, {}), "Ready")


def _is_deliverable(template: object) -> bool:
    if not isinstance(template, dict) or not resources.delivered_kind(template):
        return False
    return isinstance(template.get("metadata"), dict) and "name" in template["metadata"]


def workload_key(federated: Manifest) -> str:
    """The key of the workload on the hub, and of its copies."""
    return kinds.make_key(federated["metadata"]["namespace"], federated["spec"]["template"]["metadata"]["name"])


def placed_on(federated: Manifest) -> set[str]:
    """The clusters that any controller asks for."""
    return {each["cluster"] for entry in federated["spec"].get("placements", ()) for each in entry["placement"]}


def sync_statuses(federated: Manifest) -> dict[str, Manifest]:
    """The entries of `status.clusters`, by cluster."""
    return {each["cluster"]: each for each in federated.get("status", {}).get("clusters", ())}


def pending(federated: Manifest) -> pending_controllers.Groups | None:
    """The controllers that have yet to handle it, or None if that cannot be read."""
    try:
        return pending_controllers.read(federated["metadata"].get("annotations", {}).get(keys.PENDING_CONTROLLERS))
    except SchedulingError:
        return None
