"""The schema of a NodeReport. The scheduler reads it into arrays: see `engine.model.node_report`."""

from pydantic import Field

from kubeadmiral_py.api.resources.cluster import Taint
from kubeadmiral_py.api.schema import Count, Model, Nanos, Resource, Timestamp, described

MAX_GROUPS = 1000


class NodeGroup(Model):
    count: Count = Field(description="How many nodes are like this.")
    labels: dict[str, str] = Field({})
    taints: list[Taint] = Field([])
    allocatable: dict[str, Nanos] = described("Of each node.", {})
    free: dict[str, Nanos] = described("Of each node: allocatable, less what its pods request.", {})


class NodeReportStatus(Model):
    observed_at: Timestamp = Field(description="A report is used for five minutes from this time.")
    nodes: list[NodeGroup] = described("The schedulable nodes, with alike ones grouped.", [])
    omitted_labels: list[str] = described("Label keys that were left out to keep the report small.", [])


class NodeReport(Resource):
    """What is free on the nodes of the cluster of the same name. The agent in that cluster writes it."""

    status: NodeReportStatus | None = None
