"""The schema of a FederatedCluster."""

from pydantic import Field

from kubeadmiral_py.api.resources.typeconfig import APIResource
from kubeadmiral_py.api.schema import Int64, Model, Nanos, Resource, Timestamp, described, server_required


# Names the Secret with the cluster's credentials. The scheduler never reads it.
class SecretRef(Model):
    name: str


class Taint(Model):
    key: str
    value: str = ""
    effect: str = Field(description="NoSchedule, PreferNoSchedule or NoExecute.")
    time_added: Timestamp | None = None


class ClusterSpec(Model):
    api_endpoint: str = server_required()
    insecure: bool = False
    use_service_account: bool = False
    secret_ref: SecretRef | None = server_required(None)
    taints: list[Taint] = described("Keep away, or drive out, the workloads that do not tolerate them.", [])


class Condition(Model):
    type: str
    status: str
    last_probe_time: Timestamp | None = server_required(None)
    last_transition_time: Timestamp | None = server_required(None)
    reason: str = server_required()
    message: str = server_required()


# The capacity that the cluster last reported.
class Resources(Model):
    schedulable_nodes: Int64 | None = None
    allocatable: dict[str, Nanos] = described("The total over the cluster's schedulable nodes.", {})
    available: dict[str, Nanos] = described("Allocatable, less what running pods request.", {})


class ClusterStatus(Model):
    conditions: list[Condition] = described(
        "The scheduler reads Joined and Ready.",
        [],
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]},
    )
    resources: Resources = Resources.model_construct()
    api_resource_types: list[APIResource] = described("The types that the cluster serves.", [])
    join_performed: bool = False


class FederatedCluster(Resource):
    """A member of the fleet."""

    spec: ClusterSpec = ClusterSpec.model_construct()
    status: ClusterStatus = ClusterStatus.model_construct()
