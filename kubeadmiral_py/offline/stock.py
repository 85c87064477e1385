"""The type configs that apply when the input has none."""

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.kinds import Manifest, TypeId

DEPLOYMENT = TypeId("apps/v1", "Deployment")

_CONTROLLERS = [[keys.SCHEDULER], [keys.PREFIX + "overridepolicy-controller"]]
_CLUSTER_WIDE = frozenset(
    {
        "ClusterRole",
        "ClusterRoleBinding",
        "CustomResourceDefinition",
        "IngressClass",
        "MutatingWebhookConfiguration",
        "Namespace",
        "PersistentVolume",
        "PriorityClass",
        "RuntimeClass",
        "StorageClass",
        "ValidatingWebhookConfiguration",
    }
)


def type_config(type_id: TypeId) -> Manifest:
    """A FederatedTypeConfig for a type, with its plural and scope guessed from its kind.

    As in KubeAdmiral's stock set, only a Deployment's replicas can be divided.
    """
    group, _, version = type_id.api_version.rpartition("/")
    plural = _plural(type_id.kind.lower())
    source = {
        "group": group,
        "version": version,
        "kind": type_id.kind,
        "pluralName": plural,
        "scope": "Cluster" if type_id.kind in _CLUSTER_WIDE else "Namespaced",
    }
    spec: Manifest = {"sourceType": source, "controllers": _CONTROLLERS}
    if type_id == DEPLOYMENT:
        spec["pathDefinition"] = {"replicasSpec": "spec.replicas"}
    return kinds.TYPE_CONFIG.manifest(f"{plural}.{group}" if group else plural, spec=spec)


def _plural(noun: str) -> str:
    if noun == "endpoints":
        return noun
    if noun.endswith(("s", "x", "ch", "sh")):
        return noun + "es"
    return noun[:-1] + "ies" if noun.endswith("y") and noun[-2:-1] not in "aeiou" else noun + "s"
