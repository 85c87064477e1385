"""The schema of a FederatedTypeConfig."""

from pydantic import Field

from kubeadmiral_py.api.kinds import TypeId
from kubeadmiral_py.api.schema import (
    SERVER_DEFAULT,
    SERVER_REQUIRED,
    Model,
    Resource,
    defaulted,
    described,
    server_required,
)


# A type of workload, as API discovery describes it.
class APIResource(Model):
    group: str = ""
    version: str
    kind: str
    plural_name: str = server_required()
    scope: str = server_required("Namespaced")

    @property
    def type_id(self) -> TypeId:
        return TypeId.of(self.group, self.version, self.kind)


class Switch(Model):
    enabled: bool


class StatusAggregation(Model):
    enabled: bool = Field(True, json_schema_extra={SERVER_DEFAULT: True, SERVER_REQUIRED: True})


class StatusCollection(Switch):
    fields: list[str] = Field([])


# Where this type keeps its replica counts and selector, as dotted paths.
class PathDefinition(Model):
    replicas_spec: str = described("Where the replica count is, such as spec.replicas. Divide needs it.", "")
    replicas_status: str = ""
    available_replicas_status: str = ""
    ready_replicas_status: str = ""
    label_selector: str = ""


class TypeConfigSpec(Model):
    source_type: APIResource
    controllers: list[list[str]] = described("The groups of controllers that handle an object, in order.", [])
    path_definition: PathDefinition = PathDefinition.model_construct()
    auto_migration: Switch | None = None
    status_aggregation: StatusAggregation = defaulted({"enabled": True})
    status_collection: StatusCollection | None = None


class FederatedTypeConfig(Resource):
    """Makes one type of workload schedulable."""

    spec: TypeConfigSpec
