"""Reading Argo CD's cluster Secrets, without ever decoding their credentials."""

import hashlib
from typing import NamedTuple

import msgspec

from kubeadmiral_py.api import keys, placements

TYPE_LABEL = "argocd.argoproj.io/secret-type"
SELECTOR = f"{TYPE_LABEL}=cluster"
# These labels name the tool that manages the Secret, which would prune a FederatedCluster that had them.
_NOT_COPIED = (
    TYPE_LABEL,
    "app.kubernetes.io/instance",
    "app.kubernetes.io/managed-by",
    "applyset.kubernetes.io/part-of",
    "argocd.argoproj.io/instance",
)


class _Annotations(msgspec.Struct):
    """Decodes only one annotation, since kubectl's last-applied-configuration contains the credentials."""

    autoscaled: str = msgspec.field(default="", name=keys.AUTOSCALED)


class _Metadata(msgspec.Struct):
    created: str = msgspec.field(default="", name="creationTimestamp")
    labels: dict[str, str] = msgspec.field(default_factory=dict)
    annotations: _Annotations = msgspec.field(default_factory=_Annotations)


class _Data(msgspec.Struct):
    name: bytes | None = None
    server: bytes | None = None


class _Secret(msgspec.Struct):
    metadata: _Metadata
    data: _Data = msgspec.field(default_factory=_Data)


class ClusterSecret(NamedTuple):
    """A cluster as Argo CD knows it. Both names are empty if the Secret has no name that can be read."""

    argo_name: str
    cluster: str  # the name of its FederatedCluster
    labels: dict[str, str]
    address: bytes  # see `address`
    autoscaled: bool
    created: str

    @classmethod
    def of(cls, body: msgspec.Raw) -> "ClusterSecret":
        secret = msgspec.json.decode(body, type=_Secret)
        try:
            name = (secret.data.name or b"").decode()
        except UnicodeDecodeError:
            name = ""
        return cls(
            argo_name=name,
            cluster=placements.cluster_name(name) if name else "",
            labels={key: value for key, value in secret.metadata.labels.items() if key not in _NOT_COPIED},
            address=address(secret.data.server or b""),
            autoscaled=secret.metadata.annotations.autoscaled == "true",
            created=secret.metadata.created,
        )


def address(server: bytes) -> bytes:
    """A digest to match an Application's `destination.server` by. The URL is not kept, as it can hold a password."""
    return hashlib.sha256(server.rstrip(b"/")).digest()
