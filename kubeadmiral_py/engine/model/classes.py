"""The class of one object: its kind's, unless its claims, its Applications or an annotation say otherwise."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from kubeadmiral_py.api import keys, kinds, placements, podspec, workload_kinds
from kubeadmiral_py.api.text import clipped
from kubeadmiral_py.api.workload_kinds import ObjectClass
from kubeadmiral_py.engine.formats import application_kinds
from kubeadmiral_py.engine.formats.application_kinds import Contents
from kubeadmiral_py.engine.model.federated import FederatedObject, namespace_of
from kubeadmiral_py.engine.model.template import Template
from kubeadmiral_py.engine.model.type_config import TypeConfig

_CLAIM_FIELDS = ("claimName", "volumeClaimTemplates", "storageUri")
_CLAIM_NAME = ("persistentVolumeClaim", "claimName")
_UNLISTED = "its Applications list no resources yet, so they may hold data"


class Classification(NamedTuple):
    """What deleting the object from a cluster would lose."""

    object_class: ObjectClass
    why: str  # why it is stateful, such as "it is a Job"; empty for the other classes
    may_have_pods: bool

    @property
    def is_stateful(self) -> bool:
        return self.object_class is ObjectClass.STATEFUL


def classify(obj: FederatedObject, config: TypeConfig | None) -> Classification:
    """The workload's own annotation comes first, then its type config's, and then the table of kinds."""
    kind, name = workload_kinds.of(obj.template.type_id), obj.template.type_id.kind
    own = obj.setting(keys.STATEFUL)
    of_type = config.stateful if config else ""
    # Only "false" gives the protection up, so that a mistyped value loses nothing.
    if own:
        why = "" if own == "false" else f"it is annotated {keys.STATEFUL}"
    elif config and of_type not in ("", "false"):
        why = f"FederatedTypeConfig {config.name} is annotated {keys.STATEFUL}"
    elif kind.object_class is ObjectClass.STATEFUL and not of_type:
        why = f"it is a {name}" if kind.is_known else f"{name} is not a kind that is known to be stateless"
    else:
        why = _by_applications(obj) or (why_it_has_claims(obj.template) if kind.may_have_pods else "")
    if why:
        return Classification(ObjectClass.STATEFUL, why, kind.may_have_pods)
    is_supporting = kind.object_class is ObjectClass.SUPPORTING or not kind.may_have_pods
    return Classification(ObjectClass.SUPPORTING if is_supporting else ObjectClass.STATELESS, "", kind.may_have_pods)


def consent(obj: FederatedObject, clusters: Iterable[str]) -> frozenset[str]:
    """Those of these clusters from which the user allows the object to be deleted."""
    given = (obj.annotations.get(keys.DISCARD_COPIES, ""), obj.template.annotation(keys.DISCARD_COPIES))
    named = frozenset(" ".join(given).replace(",", " ").split())
    return frozenset(clusters) if "*" in named else named.intersection(clusters)


def has_unlisted_applications(obj: FederatedObject) -> bool:
    """Whether it is a Placement whose class is not known yet."""
    return not obj.setting(keys.STATEFUL) and _by_applications(obj) == _UNLISTED


def _by_applications(obj: FederatedObject) -> str:
    """A Placement is as stateful as the resources that Argo CD delivers for it."""
    is_from_the_bridge = obj.owner_uid is not None and obj.template.type_id == placements.TYPE
    # A bridge of an earlier release did not write the annotation.
    if keys.APPLICATION_KINDS not in obj.annotations and not is_from_the_bridge:
        return ""
    listed = contents_of(obj).by_name
    for name, kind in listed.items():
        if kind.object_class is ObjectClass.STATEFUL:
            return f"its Applications list a {clipped(name.rpartition('/')[2])}"
    return "" if listed else _UNLISTED if obj.policy_key else "its Placement is deleted, or is being recovered"


def contents_of(obj: FederatedObject) -> Contents:
    """What a Placement's Applications deliver. Empty for any other object."""
    return application_kinds.read(obj.annotations.get(keys.APPLICATION_KINDS))


def serves_workloads(obj: FederatedObject) -> bool:
    """Whether it is a supporting object, a Namespace or a CRD, or is a Placement that delivers nothing else."""
    found = contents_of(obj).by_name.values() or (workload_kinds.of(obj.template.type_id),)
    return all(kind.object_class is ObjectClass.SUPPORTING or kind.contains_others for kind in found)


def why_it_has_claims(template: Template) -> str:
    for value in _where_claims_may_be(template):
        if claim := podspec.dig(value, _CLAIM_NAME):
            return f"it mounts the PersistentVolumeClaim {clipped(str(claim))}"
        if value.get("volumeClaimTemplates") or str(value.get("storageUri")).startswith("pvc://"):
            return "its pods mount PersistentVolumeClaims"
    return ""


def mounted_claims(template: Template) -> set[str]:
    """The claims that its pods mount by name."""
    return {str(claim) for value in _where_claims_may_be(template) if (claim := podspec.dig(value, _CLAIM_NAME))}


def _where_claims_may_be(template: Template) -> Iterator[dict[str, Any]]:
    """Every mapping in the spec, so that the claims of pods that we cannot count are found too."""
    encoded = template.encoded()
    if not any(field.encode() in encoded for field in _CLAIM_FIELDS):
        return
    unvisited: list[Any] = [template.manifest().get("spec")]
    while unvisited:
        value = unvisited.pop()
        if isinstance(value, dict):
            yield value
            value = list(value.values())
        if isinstance(value, list):
            unvisited += reversed(value)


def provided_container(obj: FederatedObject) -> str:
    """The name of a Namespace, or the `Kind.group` that a CRD defines. Empty for any other object."""
    type_id = obj.template.type_id
    if not workload_kinds.of(type_id).contains_others:
        return ""
    if type_id.kind == kinds.NAMESPACE.name:
        return obj.template.key
    spec = obj.template.manifest().get("spec")
    return f"{podspec.dig(spec, ('names', 'kind'))}.{podspec.dig(spec, ('group',))}"


def containers_needed(obj: FederatedObject) -> list[str]:
    """The containers without which the object cannot exist, named as by `provided_container`."""
    type_id = obj.template.type_id
    return list(filter(None, (namespace_of(obj), f"{type_id.kind}.{type_id.group}")))
