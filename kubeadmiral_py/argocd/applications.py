"""What an Application of Argo CD's says about a Placement's replicas in one cluster."""

from typing import NamedTuple

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.api.podspec import dig
from kubeadmiral_py.api.selectors import parse_integer
from kubeadmiral_py.argocd import secrets

HEALTHY, PROGRESSING = "Healthy", "Progressing"


class Application(NamedTuple):
    """The few facts that are read, so that most of Argo CD's writes wake nothing."""

    name: str
    placement: str
    created: str
    deleting: bool
    destination: str  # the cluster's name, or empty if it is given by address
    address: bytes
    replicas: int | None  # as its template says
    health: str
    is_current: bool  # its cluster has what its present spec asks for, and `health` is about that

    @classmethod
    def of(cls, manifest: Manifest) -> "Application":
        metadata, sync = manifest["metadata"], dig(manifest, ("status", "sync"))
        replicas = parse_integer(dig(metadata, ("annotations", keys.APPLICATION_REPLICAS)))
        # Just after its count has changed, it still says Synced and Healthy, of the source that it had before.
        field = "sources" if dig(manifest, ("spec", "sources")) else "source"
        is_compared = dig(sync, ("comparedTo", field)) == dig(manifest, ("spec", field))
        return cls(
            name=metadata["name"],
            placement=metadata["labels"][keys.PLACEMENT_LABEL],
            created=metadata["creationTimestamp"],
            deleting="deletionTimestamp" in metadata,
            destination=_text(manifest, "spec", "destination", "name"),
            address=secrets.address(_text(manifest, "spec", "destination", "server").encode()),
            replicas=replicas if replicas is not None and 0 <= replicas < 2**31 else None,
            health=_text(manifest, "status", "health", "status"),
            is_current=is_compared and dig(sync, ("status",)) == "Synced",
        )


class Health(NamedTuple):
    """Of a Placement in one cluster. Argo CD counts no pods, so replicas are known only by a whole healthy count."""

    available: int = 0
    last_healthy: int = 0  # the count at which it was last healthy

    def after(self, application: Application, decided: int) -> "Health":
        """What is known now, if this much was known before."""
        count = application.replicas
        if count is None or application.deleting or application.health not in (HEALTHY, PROGRESSING):
            return Health()
        if application.is_current and application.health == HEALTHY:
            return Health(min(count, decided), count)
        if application.is_current and count == self.last_healthy:
            return Health()  # no change of count explains it: pods have failed, or are being replaced
        return Health(min(self.available, count, decided), self.last_healthy)


def _text(manifest: Manifest, *path: str) -> str:
    found = dig(manifest, path)
    return found if isinstance(found, str) else ""
