"""The schemas of federated objects and their statuses. The engine has leaner forms, since there are so many."""

from pydantic import Field

from kubeadmiral_py.api.schema import AnyJson, Int64, Model, Resource, Timestamp, described


class ClusterRef(Model):
    cluster: str


# The clusters that one controller asks for. The scheduler writes only its own entry.
class ControllerPlacement(Model):
    controller: str
    placement: list[ClusterRef]


class Patch(Model):
    op: str = ""
    path: str
    value: AnyJson = None


class ClusterPatches(ClusterRef):
    patches: list[Patch] = Field([])


# One controller's patches. The scheduler's set each cluster's replica count.
class ControllerOverrides(Model):
    controller: str
    clusters: list[ClusterPatches]


# A workload that this object follows, as a ConfigMap follows the Deployment that mounts it.
class Leader(Model):
    group: str = ""
    kind: str
    namespace: str = ""
    name: str


class ObjectSpec(Model):
    template: AnyJson = Field(description="The workload.")
    placements: list[ControllerPlacement] = described("The clusters that each controller wants it on.", [])
    overrides: list[ControllerOverrides] = described("Each controller's JSON patches, by cluster.", [])
    follows: list[Leader] = described("The workloads that this one goes along with.", [])


# How the copy to one cluster went, as KubeAdmiral's sync controller reports it.
class SyncStatus(ClusterRef):
    status: str
    last_observed_generation: Int64 = 0


class Condition(Model):
    type: str
    status: str
    reason: str = ""
    last_update_time: Timestamp | None = None
    last_transition_time: Timestamp | None = None


class ObjectStatus(Model):
    synced_generation: Int64 = 0
    clusters: list[SyncStatus] = Field([])
    conditions: list[Condition] = Field([])


class FederatedObject(Resource):
    """A workload, with the clusters that it is placed on."""

    spec: ObjectSpec
    status: ObjectStatus | None = None


class ClusterEntry(ClusterRef):
    collected_fields: AnyJson = Field(description="Parts of the copy in that cluster, such as its status.")
    error: str = described("Why the fields could not all be collected.", "")


class CollectedStatus(Resource):
    """What the member clusters report of the federated object that has the same name."""

    clusters: list[ClusterEntry] = Field(description="An entry for each cluster that has a copy.")
    last_update_time: Timestamp
