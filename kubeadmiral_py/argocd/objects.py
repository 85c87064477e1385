"""Building and updating the federated object that represents a Placement to the scheduler."""

from collections.abc import Collection

from kubeadmiral_py.api import keys, kinds, placements
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.api.podspec import dig
from kubeadmiral_py.argocd import adoption, clusters
from kubeadmiral_py.argocd.cache import Cache
from kubeadmiral_py.argocd.conditions import BlockedError
from kubeadmiral_py.engine import Contents, Counts, FederatedObject, TypeConfig, application_kinds, parsing
from kubeadmiral_py.errors import InputError
from kubeadmiral_py.manifests import wrapping

CONFIG: TypeConfig = parsing.parse(kinds.TYPE_CONFIG, placements.type_config(), from_file=True)


def is_ours(manifest: Manifest, placement: str) -> bool:
    """Whether the bridge created this object. It goes by a label, as a restore changes or drops owner references."""
    return bool(dig(manifest, ("metadata", "labels", keys.PLACEMENT_LABEL)) == placement)


def belonging_to(owner: Manifest, placement: str) -> Manifest:
    """The label and owner reference that mark an object as created for this Placement."""
    identity = {field: owner["metadata"][field] for field in ("name", "uid")}
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], **identity, "controller": True}
    return {"labels": {keys.PLACEMENT_LABEL: placement}, "ownerReferences": [reference]}


def counts(obj: FederatedObject) -> Counts:
    """The replicas that the scheduler has placed in each cluster."""
    return obj.entries.counts(CONFIG.replicas_pointer)


def listed_kinds(manifest: Manifest, placement: Manifest) -> Contents:
    """The Applications' contents, as stored on the federated object. A restored object's are ignored as stale."""
    if all(owner["uid"] != placement["metadata"]["uid"] for owner in manifest["metadata"].get("ownerReferences", ())):
        return Contents()
    return application_kinds.read(dig(manifest, ("metadata", "annotations", keys.APPLICATION_KINDS)))


def with_kinds(manifest: Manifest, listed: Contents) -> Manifest:
    annotations = {keys.APPLICATION_KINDS: application_kinds.write(listed)}
    return manifest | {"metadata": merge(manifest["metadata"], {"annotations": annotations})}


def new(placement: Manifest, placed: Counts, annotations: dict[str, str]) -> Manifest:
    """A federated object that is pending for the scheduler. Raises `BlockedError` if the Placement is invalid."""
    try:
        wrapper = wrapping.wrap_placement(placement, CONFIG, placed)
    except InputError as error:
        raise BlockedError("Invalid", str(error)) from None
    metadata = belonging_to(placement, placement["metadata"]["name"]) | {"annotations": annotations}
    return wrapper | {"metadata": merge(wrapper["metadata"], metadata)}


def stand_in(name: str, namespace: str, placed: dict[str, int]) -> Manifest:
    """Shows `drain` and the guard where Applications run. With no policy and no known kinds, it is kept as it is.

    It has no owner, since it may stand for a Placement that was deleted.
    """
    bare = kinds.PLACEMENT.manifest(name, namespace, spec={"policy": "none", "replicas": sum(placed.values())})
    made = with_kinds(wrapping.wrap_placement(bare, CONFIG, dict(placed)), Contents())
    labels = {keys.POLICY_LABEL: None, keys.PLACEMENT_LABEL: name}
    return made | {"metadata": merge(made["metadata"], {"labels": labels})}


def is_stand_in(manifest: Manifest, placement: str) -> bool:
    return is_ours(manifest, placement) and set(keys.POLICY_LABELS).isdisjoint(manifest["metadata"]["labels"])


def replicas(manifest: Manifest) -> object:
    return dig(manifest, ("spec", "template", "spec", "replicas"))


def edited(existing: Manifest, placement: Manifest) -> Manifest | None:
    """The federated object, updated from its Placement and pending again, or None if nothing has changed."""
    wanted = new(placement, {}, {})
    updated = wrapping.rewrap(existing, wanted)
    updated["metadata"]["ownerReferences"] = wanted["metadata"]["ownerReferences"]
    if not placement["spec"].get("requests") and _pods(existing) != _pods(updated):
        # Reported requests are those of pods that run already, so the scheduler must not look for room for the growth.
        updated["metadata"]["annotations"].pop(keys.PLACED_REQUEST, None)
    pending = dig(existing, ("metadata", "annotations", keys.PENDING_CONTROLLERS))
    as_it_was = updated | {"metadata": merge(updated["metadata"], {"annotations": {keys.PENDING_CONTROLLERS: pending}})}
    return None if pending is not None and as_it_was == existing else updated


def _pods(manifest: Manifest) -> object:
    return dig(manifest, ("spec", "template", "spec", "template", "spec", "containers"))


def kinds_of(cache: Cache, placement: Manifest, decided: Collection[str], known: Contents) -> Contents:
    """What a Placement delivers, which decides whether it is stateful, and whether others need it.

    `known` was stored before. An Application's list is incomplete while it is new, or Argo CD cannot reach
    its cluster or repository. So one Application can add a kind, but all must agree to remove one.
    """
    applications = adoption.applications(cache, placement["metadata"]["name"])
    listed = Contents().union(*(each.contents for each in applications))
    complete = {cache.destination(each) for each in applications if each.lists_everything}
    unreported = [name for name in decided if name not in complete]
    # Argo CD drops and makes the Applications of each ApplicationSet at a different time, as around a lost Secret.
    silent = set(adoption.readers(cache, placement))
    silent -= {each.owner for each in applications if each.lists_everything}
    if complete and not (unreported or silent):
        return listed
    if known.kinds:
        return known.union(listed)
    # Waiting for an unready cluster's list would stop a stateless Placement from failing over.
    is_awaited = any(clusters.is_ready(cache.clusters.get(placements.cluster_name(name))) for name in unreported)
    return listed if complete and not is_awaited else Contents()
