"""The schema of the statuses that are collected from member clusters."""

from pydantic import Field

from kubeadmiral_py.api.resources.federated import ClusterRef
from kubeadmiral_py.api.schema import AnyJson, Resource, Timestamp, described


class ClusterEntry(ClusterRef):
    collected_fields: AnyJson = Field(description="Parts of the copy in that cluster, such as its status.")
    error: str = described("Why the fields could not all be collected.", "")


class CollectedStatus(Resource):
    """What the member clusters report of the federated object that has the same name."""

    clusters: list[ClusterEntry] = Field(description="An entry for each cluster that has a copy.")
    last_update_time: Timestamp
