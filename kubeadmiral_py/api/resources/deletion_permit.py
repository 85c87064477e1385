"""The schema of a DeletionPermit."""

from pydantic import Field

from kubeadmiral_py.api.schema import Model, Resource


class DeletionPermitSpec(Model):
    application_uids: list[str] = Field(description="Of the Applications whose Placements have dropped their clusters.")


class DeletionPermit(Resource):
    """The Applications that an ApplicationSet may delete. The bridge writes it, and an admission policy reads it."""

    spec: DeletionPermitSpec
