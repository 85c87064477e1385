"""A Placement as the scheduler sees it: a labelled workload with a pod template, and the config of that type.

`kubeadmiral-py argocd` and the commands that read files both convert through here.
"""

import hashlib
import re

import msgspec

from kubeadmiral_py.api import gojson, keys, kinds, limits, podspec, quantity
from kubeadmiral_py.api.kinds import Manifest, TypeId
from kubeadmiral_py.api.resources.placement import Placement
from kubeadmiral_py.api.schema import validate
from kubeadmiral_py.api.selectors import is_subdomain
from kubeadmiral_py.errors import InputError

TYPE = TypeId(kinds.PLACEMENT.api_version, kinds.PLACEMENT.name)
TYPE_CONFIG_NAME = f"{kinds.PLACEMENT.plural}.{TYPE.api_version.partition('/')[0]}"
# These pass from a Placement to its federated object. The other user annotations need KubeAdmiral's controllers.
ANNOTATIONS = (*keys.OVERRIDES, keys.NO_SCHEDULING, keys.MIGRATION, keys.STATEFUL, keys.DISCARD_COPIES, keys.SURVIVE)

# The bridge gives each cluster of a federated object the status "OK", or "<reason>: <message>". These reasons are
# for a delivery or a removal that has not finished. Any other means that delivery has failed.
ARRIVING, REMOVING, LEFT_RUNNING = "Arriving", "WaitingForRemoval", "DeletionIncomplete"
NO_AGENT = "NoAgent"  # the reason of the Ready condition of a cluster that is only assumed to be alive
CHANGED_AT = "changedAt"  # among the collected fields of one cluster

_FEDERATED_KEY = re.compile(rf"(?<![\w.-])(?<!FederatedObject )([a-z0-9-]+/[a-z0-9.-]+)-{re.escape(TYPE_CONFIG_NAME)}")
_LONGEST_LABEL = 63
_LONGEST_STEM = 54
_POD_FIELDS = ("nodeSelector", "tolerations", "priorityClassName")
_NOT_COPIED = (*keys.POLICY_LABELS, keys.DECIDED_LABEL)


class _ReportedRequests(msgspec.Struct):
    version: int
    requests: podspec.Request


def type_config() -> Manifest:
    """The FederatedTypeConfig. The scheduler is its only controller."""
    group, _, version = TYPE.api_version.partition("/")
    source = {"group": group, "version": version, "kind": TYPE.kind, "pluralName": kinds.PLACEMENT.plural}
    spec = {
        "sourceType": source | {"scope": "Namespaced"},
        "controllers": [[keys.SCHEDULER]],
        "pathDefinition": {"replicasSpec": "spec.replicas", "availableReplicasStatus": "status.availableReplicas"},
        "statusCollection": {"enabled": True, "fields": ["metadata.generation", "spec.replicas", "status"]},
    }
    return kinds.TYPE_CONFIG.manifest(TYPE_CONFIG_NAME, spec=spec)


def workload(placement: Manifest, *, from_file: bool = False) -> Manifest:
    """The workload that a Placement stands for. Raises `InputError` if it is invalid."""
    limits.check_lists(kinds.PLACEMENT, placement)
    parsed = validate(Placement, placement, exact=from_file)
    _check(parsed)
    metadata, spec, given = parsed.metadata, parsed.spec, placement["spec"]
    labels = {name: value for name, value in metadata.labels.items() if name not in _NOT_COPIED}
    labels |= {keys.POLICY_LABEL: spec.policy} if spec.policy else {keys.CLUSTER_POLICY_LABEL: spec.cluster_policy}
    annotations = {name: metadata.annotations[name] for name in ANNOTATIONS if name in metadata.annotations}
    if spec.stateful is not None:
        annotations[keys.STATEFUL] = "true" if spec.stateful else "false"
    if spec.survive is not None:
        annotations[keys.SURVIVE] = spec.survive.model_dump_json(by_alias=True)
    pod = {field: given[field] for field in _POD_FIELDS if given.get(field)}
    pod["containers"] = [
        {"name": "main", "resources": {"requests": given.get("requests") or _reported_requests(placement)}}
    ]
    return kinds.PLACEMENT.manifest(
        metadata.name,
        metadata.namespace,
        metadata={"labels": labels, "annotations": annotations},
        spec={"replicas": spec.replicas, "template": {"spec": pod}},
    )


def cluster_name(argo_name: str) -> str:
    """The name of the FederatedCluster for a cluster of Argo CD's, whose own name may be any text, such as an ARN."""
    if is_subdomain(argo_name):
        return argo_name
    stem = re.sub(r"[^a-z0-9]+", "-", argo_name.lower())[-_LONGEST_STEM:].strip("-") or "cluster"
    return f"{stem}-{hashlib.sha256(argo_name.encode()).hexdigest()[:8]}"


def as_written(text: str) -> str:
    """The text with each Placement called by its own kind and name, and not by its federated object's."""
    return _FEDERATED_KEY.sub(r"placement/\1", text) if TYPE_CONFIG_NAME in text else text


def decisions(placement: Manifest) -> dict[str, int]:
    """The replicas that a Placement's status gives each cluster, by Argo CD's name for it."""
    return {each["clusterName"]: each["replicas"] for each in podspec.dig(placement, ("status", "decisions")) or ()}


def dated(entries: list[Manifest], stored: Manifest | None, now: str) -> list[Manifest]:
    """Stamp each CollectedStatus entry with the time of its own last change. An unchanged entry keeps its stamp."""

    def at(entry: Manifest, time: object) -> Manifest:
        fields = entry.get("collectedFields")
        return entry | {"collectedFields": fields | {CHANGED_AT: time}} if fields else entry

    before, found = {each["cluster"]: each for each in podspec.dig(stored, ("clusters",)) or ()}, []
    for entry in entries:
        old = before.get(entry["cluster"])
        kept = at(entry, podspec.dig(old, ("collectedFields", CHANGED_AT)))
        found.append(kept if kept == old else at(entry, now))
    return found


def reported_requests_text(requests: podspec.Request) -> str:
    """The annotation in which the bridge keeps what the agents report, for a Placement that has no `spec.requests`."""
    return msgspec.json.encode(_ReportedRequests(1, requests), order="deterministic").decode()


def _reported_requests(placement: Manifest) -> dict[str, str]:
    stored = gojson.stored(
        podspec.dig(placement, ("metadata", "annotations", keys.REPORTED_REQUESTS)), _ReportedRequests
    )
    if stored is None or stored.version != 1 or len(stored.requests) > limits.MAX_RESOURCE_NAMES:
        return {}
    return {
        name: quantity.text(name, n)
        for name, n in stored.requests.items()
        if podspec.is_counted(name) and 0 < n < 2**63
    }


def _check(placement: Placement) -> None:
    spec = placement.spec
    if len(placement.metadata.name) > _LONGEST_LABEL:
        raise InputError(f"metadata.name: Applications name it in a label, so {_LONGEST_LABEL} characters is the most")
    if bool(spec.policy) == bool(spec.cluster_policy):
        raise InputError("spec: set policy or clusterPolicy" + (", not both" if spec.policy else ""))
    for field, name in (("policy", spec.policy), ("clusterPolicy", spec.cluster_policy)):
        if name and not (is_subdomain(name) and len(name) <= _LONGEST_LABEL):
            raise InputError(f"spec.{field}: {name!r:.80} cannot be the name of a policy")
    for resource, amount in spec.requests.items():
        if not podspec.is_counted(resource):
            raise InputError(f"spec.requests: {resource!r:.80} is not a resource, as cpu and example.com/gpu are")
        if amount < 0:
            raise InputError(f"spec.requests.{resource:.80}: must not be negative")
