"""The minimal set of objects that Argo CD needs on its API server."""

import base64
import json

from kubeadmiral_py.api import kinds
from kubeadmiral_py.api.kinds import Kind, Manifest
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.sandbox.member import Member
from kubeadmiral_py.sandbox.resources import PROJECT

NAMESPACE = "argocd"


def definitions() -> list[Manifest]:
    """Argo CD's CRDs, without their schemas."""
    return [definition(kind) for kind in (kinds.APPLICATION, kinds.APPLICATION_SET, PROJECT)]


def definition(kind: Kind) -> Manifest:
    group, _, name = kind.api_version.partition("/")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version: Manifest = {"name": name, "served": True, "storage": True, "schema": schema}
    if kind is kinds.APPLICATION_SET:
        version["subresources"] = {"status": {}}
    names = {"kind": kind.name, "plural": kind.plural}
    spec = {"group": group, "scope": "Namespaced", "names": names, "versions": [version]}
    return kinds.CRD.manifest(f"{kind.plural}.{group}", spec=spec)


def settings() -> list[Manifest]:
    """Argo CD's ConfigMap, Secret and default project."""
    own = {"labels": {"app.kubernetes.io/part-of": "argocd"}}
    anywhere = {
        "sourceRepos": ["*"],
        "destinations": [{"server": "*", "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    }
    return [
        # Argo CD runs outside a pod here, so it must not try the in-cluster address.
        kinds.CONFIG_MAP.manifest("argocd-cm", NAMESPACE, metadata=own, data={"cluster.inClusterEnabled": "false"}),
        kinds.SECRET.manifest("argocd-secret", NAMESPACE, metadata=own, stringData={"server.secretkey": "unused"}),
        PROJECT.manifest("default", NAMESPACE, spec=anywhere),
    ]


def cluster_secret(secret: str, data: dict[str, str], labels: dict[str, str]) -> Manifest:
    """What `argocd cluster add` would store."""
    metadata = {"labels": {"argocd.argoproj.io/secret-type": "cluster", **labels}}
    return kinds.SECRET.manifest(secret, NAMESPACE, metadata=metadata, stringData=data)


def member_secret(member: Member, labels: dict[str, str], name: str = "") -> Manifest:
    """A member's cluster Secret. `name` is the cluster's name in Argo CD, by default the member's."""
    token = json.loads(member.kubeconfig.read_text())["users"][0]["user"]["token"]
    trust = {"caData": base64.b64encode(member.certificate.read_bytes()).decode()}
    config = json.dumps({"bearerToken": token, "tlsClientConfig": trust})
    data = {"name": name or member.name, "server": member.url, "config": config}
    return cluster_secret(f"cluster-{member.name}", data, labels)


def pointed_at(repository: str, manifest: Manifest) -> Manifest:
    """Make an ApplicationSet deliver from `repository` and poll every second. Other kinds are returned unchanged."""
    if manifest["kind"] != kinds.APPLICATION_SET.name:
        return manifest
    often = {"clusterDecisionResource": {"requeueAfterSeconds": 1}}
    generators = [merge(each, often) for each in manifest["spec"]["generators"]]
    template = {"spec": {"source": {"repoURL": repository}}}
    pointed: Manifest = merge(manifest, {"spec": {"generators": generators, "template": template}})
    return pointed
