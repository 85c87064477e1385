"""CustomResourceDefinitions, generated from the resource models."""

from typing import Any

import msgspec
import yaml

from kubeadmiral_py.api import kinds
from kubeadmiral_py.api.kinds import Kind, Manifest
from kubeadmiral_py.api.resources import (
    cluster,
    deletion_permit,
    federated,
    node_report,
    placement,
    placement_limit,
    policy,
    profile,
    typeconfig,
    webhook,
    workload_report,
)
from kubeadmiral_py.api.schema import SERVER_DEFAULT, SERVER_REQUIRED, Resource

_RESOURCES: dict[Kind, tuple[type[Resource], str | None]] = {
    kinds.OBJECT: (federated.FederatedObject, "fo"),
    kinds.CLUSTER_OBJECT: (federated.FederatedObject, "cfo"),
    kinds.POLICY: (policy.PropagationPolicy, "pp"),
    kinds.CLUSTER_POLICY: (policy.PropagationPolicy, "cpp"),
    kinds.CLUSTER: (cluster.FederatedCluster, "fcluster"),
    kinds.TYPE_CONFIG: (typeconfig.FederatedTypeConfig, "ftc"),
    kinds.PROFILE: (profile.SchedulingProfile, "sp"),
    kinds.WEBHOOK: (webhook.SchedulerPluginWebhookConfiguration, None),
    kinds.STATUS: (federated.CollectedStatus, "cs"),
    kinds.CLUSTER_STATUS: (federated.CollectedStatus, "ccs"),
    kinds.NODE_REPORT: (node_report.NodeReport, None),
    kinds.WORKLOAD_REPORT: (workload_report.WorkloadReport, None),
    kinds.PLACEMENT_LIMIT: (placement_limit.PlacementLimit, None),
    kinds.PLACEMENT: (placement.Placement, None),
    kinds.DELETION_PERMIT: (deletion_permit.DeletionPermit, None),
}
_AGE = ("age", "date", ".metadata.creationTimestamp")
_OBSERVED = ("observed", "date", ".status.observedAt")
# What `kubectl get` prints: each column's name, type and JSON path.
_COLUMNS = {
    kinds.CLUSTER: [
        ("ready", "string", ".status.conditions[?(@.type=='Ready')].status"),
        ("joined", "string", ".status.conditions[?(@.type=='Joined')].status"),
        _AGE,
    ],
    kinds.NODE_REPORT: [_OBSERVED],
    kinds.WORKLOAD_REPORT: [_OBSERVED],
    kinds.PLACEMENT_LIMIT: [
        ("guaranteed", "string", ".spec.guaranteed"),
        ("used", "string", ".status.used"),
        ("borrowed", "string", ".status.borrowed"),
        ("waiting", "integer", ".status.waiting"),
        _AGE,
    ],
    kinds.PLACEMENT: [
        ("replicas", "integer", ".spec.replicas"),
        ("available", "integer", ".status.availableReplicas"),
        ("status", "string", ".status.conditions[?(@.type=='Scheduled')].reason"),
        ("clusters", "string", ".status.summary"),
        _AGE,
    ],
}
_WITHOUT_SUBRESOURCES = (
    *(kinds.PROFILE, kinds.WEBHOOK, *kinds.STATUSES),
    *(kinds.NODE_REPORT, kinds.WORKLOAD_REPORT, kinds.DELETION_PERMIT),
)
_SCALE = {
    "specReplicasPath": ".spec.replicas",
    "statusReplicasPath": ".status.replicas",
    "labelSelectorPath": ".status.selector",
}
# The name of a policy or a Placement is used as a label value.
_LABEL_METADATA = {"type": "object", "properties": {"name": {"type": "string", "maxLength": 63}}}
_PYDANTIC_ONLY = ("title", "default", "$defs", SERVER_REQUIRED)


def definitions(*, optional: bool = False) -> list[Manifest]:
    """The CRD of each kind that the scheduler needs, as a manifest. `optional` adds those that it can do without."""
    wanted = (*kinds.CUSTOM_KINDS, *kinds.OPTIONAL_KINDS) if optional else kinds.CUSTOM_KINDS
    return [_definition(kind) for kind in wanted]


def render(definition: Manifest) -> str:
    """One CRD as the YAML that `crds/` holds."""
    # Going through JSON copies the values that appear twice, which YAML would otherwise write as aliases.
    return yaml.safe_dump(msgspec.json.decode(msgspec.json.encode(definition)), sort_keys=False, width=120)


def _definition(kind: Kind) -> Manifest:
    model, short_name = _RESOURCES[kind]
    generated = model.model_json_schema()
    schema = _structural(generated, generated["$defs"])
    is_label = kind in (*kinds.POLICIES, kinds.PLACEMENT)
    schema["properties"]["metadata"] = _LABEL_METADATA if is_label else {"type": "object"}
    schema["required"].remove("metadata")
    if not schema["required"]:
        del schema["required"]

    group, _, version_name = kind.api_version.partition("/")
    version: Manifest = {"name": version_name, "served": True, "storage": True}
    if kind not in _WITHOUT_SUBRESOURCES:
        version["subresources"] = {"status": {}, "scale": _SCALE} if kind is kinds.PLACEMENT else {"status": {}}
    if columns := _COLUMNS.get(kind):
        version["additionalPrinterColumns"] = [{"name": n, "type": t, "jsonPath": path} for n, t, path in columns]
    names = {"kind": kind.name, "listKind": f"{kind.name}List", "plural": kind.plural, "singular": kind.name.lower()}
    spec = {
        "group": group,
        "names": {**names, "shortNames": [short_name]} if short_name else names,
        "scope": "Namespaced" if kind.namespaced else "Cluster",
        "versions": [{**version, "schema": {"openAPIV3Schema": schema}}],
    }
    return kinds.CRD.manifest(f"{kind.plural}.{group}", spec=spec)


def _structural(node: dict[str, Any], shared: dict[str, Any]) -> dict[str, Any]:
    """Rewrite pydantic's JSON schema as a structural schema.

    Kubernetes takes no references, no `const` and no unions with null.
    """
    node = dict(node)
    if {"type": "null"} in node.get("anyOf", ()):
        node = node.pop("anyOf")[0] | node
    if "$ref" in node:
        node = shared[node.pop("$ref").rpartition("/")[2]] | node
    if "const" in node:
        node["enum"] = [node.pop("const")]
    if fields := node.get("properties"):
        if insisted := [name for name, field in fields.items() if SERVER_REQUIRED in field]:
            node["required"] = [*node.get("required", ()), *insisted]
        node["properties"] = {name: _structural(field, shared) for name, field in fields.items()}
    for child in ("items", "additionalProperties"):
        if child in node:
            node[child] = _structural(node[child], shared)
    return {
        "default" if name == SERVER_DEFAULT else name: value
        for name, value in node.items()
        if name not in _PYDANTIC_ONLY
    }
