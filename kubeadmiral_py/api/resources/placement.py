"""The schema of a Placement."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, WithJsonSchema

from kubeadmiral_py.api.resources.policy import Toleration
from kubeadmiral_py.api.resources.survive import SurviveArgs
from kubeadmiral_py.api.schema import Int64, Model, Nanos, Resource, Timestamp, defaulted, described

SCHEDULED, DELIVERED, AVAILABLE, PENDING = "Scheduled", "Delivered", "Available", "Pending"

_Replicas = Annotated[int, Field(ge=0, lt=2**31), WithJsonSchema({"type": "integer", "format": "int32", "minimum": 0})]
# Argo CD deletes every Application of a Placement that has no status, or an empty list of decisions. A status that
# lacks the list makes its generator fail, which deletes nothing. The API server supplies this one on every read, so it
# is there from the moment that a Placement is created or restored, whether or not we are running.
_UNDECIDED = {
    "conditions": [
        {
            "type": SCHEDULED,
            "status": "Unknown",
            "reason": PENDING,
            "message": "no decisions yet; it must be in Argo CD's namespace, with the scheduler and the bridge running",
            "lastTransitionTime": "1970-01-01T00:00:00Z",
        }
    ]
}


class PlacementSpec(Model):
    policy: str = described("A PropagationPolicy in this namespace. Set this or clusterPolicy.", "")
    cluster_policy: str = described("A ClusterPropagationPolicy.", "")
    replicas: _Replicas = defaulted(1, "Over the whole fleet, or in each cluster if the policy's mode is Duplicate.")
    requests: dict[str, Nanos] = described("What one replica requests. By default, what the agents report.", {})
    node_selector: dict[str, str] = described("The pods' own, so that only the nodes that suit them are counted.", {})
    tolerations: list[Toleration] = described("The pods' own, of the nodes' taints.", [])
    priority_class_name: str = described("A PriorityClass on the hub. Higher priorities get room first.", "")
    survive: SurviveArgs | None = described("Place spare replicas, so that enough remain if a failure domain is lost.")
    stateful: bool | None = described(
        "Whether it leaves a cluster only with consent. If unset, the kinds that its Applications list decide."
    )


class Decision(Model):
    cluster_name: str = Field(description="The cluster's name in Argo CD.")
    replicas: _Replicas


class Dropped(Model):
    cluster_name: str = Field(description="The cluster's name in Argo CD.")
    time: Timestamp = Field(description="When it left the decisions.")
    applications: list[str] = Field(description="The names of the Applications that it had then.")


class ClusterTraffic(Model):
    cluster_name: str = Field(description="The cluster's name in Argo CD.")
    replicas: Int64 = Field(
        description="That it should run. Its own autoscaler may have raised that above its decision."
    )
    ready_replicas: Int64 | None = described("Absent while that is unknown.")
    draining: bool = Field(description="The cluster is being drained, or a move is taking replicas from it.")
    weight: Int64 | None = described("The ready pods that are staying. Absent until that has been known once.")


# Release 0.1.0 stored the printed column in `clusters`.
_Traffic = Annotated[list[ClusterTraffic], BeforeValidator(lambda value: [] if isinstance(value, str) else value)]


class Condition(Model):
    type: str
    status: Literal["True", "False", "Unknown"]
    reason: str
    message: str = ""
    observed_generation: Int64 = 0
    last_transition_time: Timestamp


class PlacementStatus(Model):
    decisions: list[Decision] = described(
        "Where it runs. It is absent until that is decided, and empty only once its last copy is discarded.", []
    )
    dropped: list[Dropped] = described("The clusters that it has just left, whose Applications may be deleted.", [])
    summary: str = described("The decisions in short, for kubectl.", "")
    clusters: _Traffic = described("Where the ready pods are, for a global load balancer.", [])
    selector: str = described("An autoscaler on the hub insists on one. It matches no pod.", "")
    replicas: Int64 = described("The sum of the decisions.", 0)
    available_replicas: Int64 = described("The pods that are known to be available, on ready clusters.", 0)
    observed_generation: Int64 = 0
    conditions: list[Condition] = described(
        "Scheduled, Delivered and Available.",
        [],
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]},
    )


class Placement(Resource):
    """Asks in which clusters an application should run, and with how many replicas. An ApplicationSet reads it."""

    spec: PlacementSpec
    status: PlacementStatus = defaulted(_UNDECIDED)
