"""The built-in kinds that the sandbox handles, and the type configs of those that it delivers to members."""

from functools import cache

from kubeadmiral_py.api import kinds
from kubeadmiral_py.api.kinds import Kind, Manifest, TypeId
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.manifests import stock

JOB = Kind("Job", "jobs", True, "batch/v1")
SERVICE = Kind("Service", "services", True, "v1")
CLAIM = Kind("PersistentVolumeClaim", "persistentvolumeclaims", True, "v1")
ADMISSION_POLICY = Kind(
    "ValidatingAdmissionPolicy", "validatingadmissionpolicies", False, "admissionregistration.k8s.io/v1"
)
ADMISSION_BINDING = Kind(
    "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings", False, ADMISSION_POLICY.api_version
)
PROJECT = Kind("AppProject", "appprojects", True, kinds.APPLICATION.api_version)
POD, NODE, DEPLOYMENT, STATEFUL_SET = kinds.POD, kinds.NODE, kinds.DEPLOYMENT, kinds.STATEFUL_SET

DELIVERED = {
    TypeId(kind.api_version, kind.name): kind
    for kind in (DEPLOYMENT, STATEFUL_SET, JOB, kinds.CONFIG_MAP, SERVICE, CLAIM, kinds.NAMESPACE, kinds.CRD)
}

_COLLECTED = ["metadata.creationTimestamp", "metadata.generation", "status"]
_REPLICATED = {
    "pathDefinition": {
        "labelSelector": "spec.selector",
        "replicasSpec": "spec.replicas",
        "replicasStatus": "status.replicas",
        "availableReplicasStatus": "status.availableReplicas",
        "readyReplicasStatus": "status.readyReplicas",
    },
    "statusCollection": {"enabled": True, "fields": [*_COLLECTED, "spec.replicas"]},
}
_SPECS = {
    DEPLOYMENT: _REPLICATED,
    STATEFUL_SET: _REPLICATED,
    JOB: {"statusCollection": {"enabled": True, "fields": _COLLECTED}},
}


def type_configs() -> list[Manifest]:
    """A FederatedTypeConfig for each built-in kind that is delivered."""
    return [merge(stock.type_config(type_id), {"spec": _SPECS.get(kind, {})}) for type_id, kind in DELIVERED.items()]


def source_type(type_config: Manifest) -> TypeId:
    source = type_config["spec"]["sourceType"]
    return TypeId.of(source.get("group", ""), source["version"], source["kind"])


def source_kind(type_config: Manifest) -> Kind:
    """The kind that a type config is for, which may be a custom one."""
    type_id, source = source_type(type_config), type_config["spec"]["sourceType"]
    return DELIVERED.get(type_id) or _custom_kind(type_id, source["pluralName"], source["scope"] == "Namespaced")


@cache  # kinds are compared by identity
def _custom_kind(type_id: TypeId, plural: str, namespaced: bool) -> Kind:
    return Kind(type_id.kind, plural, namespaced, type_id.api_version)


def delivered_kind(manifest: Manifest) -> Kind | None:
    """The kind of a plain manifest, if the sandbox delivers that kind."""
    return DELIVERED.get(TypeId(manifest.get("apiVersion", ""), manifest.get("kind", "")))


def is_true(manifest: Manifest, condition: str) -> bool:
    """Whether a condition, such as Ready, holds in the object's status."""
    conditions = manifest.get("status", {}).get("conditions", ())
    return any(each["type"] == condition and each["status"] == "True" for each in conditions)
