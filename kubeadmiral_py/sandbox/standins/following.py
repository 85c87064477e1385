"""Stands in for KubeAdmiral's follower controller: a volume claim goes wherever a workload that mounts it is placed."""

from kubeadmiral_py.api import keys, kinds, podspec
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.sandbox import resources
from kubeadmiral_py.sandbox.standins.hub import Hub, placed_on, workload_key
from kubeadmiral_py.sandbox.standins.mirror import is_deleted, patch_unchanged


def mounted_claims(federated: Manifest) -> set[str]:
    """The keys of the claims that a workload's pods mount by name."""
    volumes = podspec.dig(federated, ("spec", "template", "spec", "template", "spec", "volumes"))
    if not isinstance(volumes, list):
        return set()
    names = (podspec.dig(volume, ("persistentVolumeClaim", "claimName")) for volume in volumes)
    return {kinds.make_key(federated["metadata"].get("namespace", ""), name) for name in names if name}


async def follow(hub: Hub, federated: Manifest) -> None:
    """Place a claim on its leaders' clusters, and on no others."""
    if federated["spec"]["template"]["kind"] != resources.CLAIM.name:
        return
    leaders = [each for each in hub.federated_objects() if _leads(each, workload_key(federated))]
    clusters = sorted({cluster for leader in leaders for cluster in placed_on(leader)})
    placements = [
        entry for entry in federated["spec"].get("placements", ()) if entry["controller"] != keys.FOLLOWER_CONTROLLER
    ]
    if clusters:
        placements.insert(
            0, {"controller": keys.FOLLOWER_CONTROLLER, "placement": [{"cluster": name} for name in clusters]}
        )
    follows = [_reference(leader["spec"]["template"]) for leader in leaders]
    wanted = {"placements": placements or None, "follows": follows or None}
    if any(federated["spec"].get(field) != value for field, value in wanted.items()):
        await patch_unchanged(hub.client, kinds.OBJECT, federated, {"spec": wanted})


def _leads(federated: Manifest, claim: str) -> bool:
    enabled = federated["metadata"].get("annotations", {}).get(keys.FOLLOWER_SCHEDULING) == "true"
    return enabled and not is_deleted(federated) and claim in mounted_claims(federated)


def _reference(workload: Manifest) -> Manifest:
    group = workload["apiVersion"].rpartition("/")[0]
    return {"group": group, "kind": workload["kind"], "name": workload["metadata"]["name"]}
