"""The schema of a PlacementLimit."""

from typing import Literal

from pydantic import Field

from kubeadmiral_py.api.schema import Model, Nanos, Resource, described


class LabelRequirement(Model):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: list[str] = Field([])


class LabelSelector(Model):
    match_labels: dict[str, str] = Field({})
    match_expressions: list[LabelRequirement] = Field([])


class PlacementLimitSpec(Model):
    cluster_selector: LabelSelector | None = described("The only clusters that the namespace's workloads may use.")
    quota: dict[str, Nanos] = described("The most that they may request, over the whole fleet.", {})


class PlacementLimit(Resource):
    """Binds every workload of its namespace, whatever its policy, profile or annotations."""

    spec: PlacementLimitSpec
