"""A federated object, slim enough to cache by the hundred thousand.

It holds what scheduling reads in a form that is quick to read, and the rest encoded or not at all.
"""

import sys
from typing import Any

import msgspec

from kubeadmiral_py.api import keys, kinds, limits, podspec, workload_kinds
from kubeadmiral_py.api.kinds import Kind, Manifest
from kubeadmiral_py.api.resources import federated as schema
from kubeadmiral_py.api.schema import validate
from kubeadmiral_py.api.selectors import parse_integer
from kubeadmiral_py.api.slim import shared
from kubeadmiral_py.engine.formats import moves, spares, stored_annotations, trigger_record
from kubeadmiral_py.engine.formats.trigger_record import StoredRecord
from kubeadmiral_py.engine.model import entries
from kubeadmiral_py.engine.model.entries import Counts, Entries
from kubeadmiral_py.engine.model.status import STARTING_SECONDS, Delivery, parsed_time
from kubeadmiral_py.engine.model.template import Template, as_count
from kubeadmiral_py.errors import InputError

LINGERED = "over"  # the annotation `lingering`, once the job's pods are due to have been deleted


class _Owner(msgspec.Struct, rename="camel"):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool | None = None


class _Metadata(msgspec.Struct, rename="camel"):
    name: str
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 1
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None
    owner_references: list[_Owner] | None = None


class _Spec(msgspec.Struct):
    template: dict[str, Any]
    placements: list[entries.PlacementEntry] | None = None
    overrides: list[entries.OverrideEntry] | None = None


class _Body(msgspec.Struct):
    metadata: _Metadata
    spec: _Spec


class FederatedObject(msgspec.Struct, frozen=True, gc=False):
    """A workload to place, with its present placement and the record of its last decision."""

    key: str
    uid: str
    resource_version: str
    generation: int
    created: str
    deleting: bool
    owner_uid: str | None  # the UID of the source object, if that is this object's controller
    policy_key: str | None  # with a namespace for a PropagationPolicy, without for a cluster-wide one
    annotations: dict[str, str]
    stored: StoredRecord | None
    template: Template
    entries: Entries
    delivery: bytes = b""  # its `status`: see `Delivery`
    unknown_format: str = ""  # which of our annotations a later release wrote
    others_annotations_kib: int = 0  # the size of the annotations that are not kept in `annotations`
    # The kind and name of each leader, under KubeAdmiral's follower scheduling.
    follows: tuple[tuple[str, str], ...] = ()
    override_policy: str = ""  # the name in its override policy label
    remainder: bytes | None = None  # see `update`

    @classmethod
    def of(cls, manifest: Manifest) -> "FederatedObject":
        try:
            body = msgspec.convert(manifest, _Body)
        except msgspec.ValidationError as error:
            validate(schema.FederatedObject, manifest, exact=False)  # pydantic is slower, but its error names the field
            raise InputError(str(error).replace("`$.", "`")) from None
        try:
            template = Template.of(body.spec.template)
        except msgspec.ValidationError as error:
            raise InputError(f"spec.template: {error}".replace("`$.", "`")) from None
        metadata, spec = body.metadata, manifest["spec"]
        annotations = metadata.annotations or {}
        kept = {sys.intern(name): shared(text) for name, text in annotations.items() if name in stored_annotations.KEPT}
        stored = trigger_record.read(annotations.get(keys.TRIGGERS))
        return cls(
            key=kinds.make_key(metadata.namespace, metadata.name),
            uid=metadata.uid,
            resource_version=metadata.resource_version,
            generation=metadata.generation,
            created=shared(metadata.creation_timestamp or ""),
            deleting=metadata.deletion_timestamp is not None,
            owner_uid=_owner_uid(metadata, template),
            policy_key=_policy_key(metadata),
            annotations=kept,
            stored=stored,
            unknown_format=stored_annotations.unknown_version(annotations, record_was_read=stored is not None),
            others_annotations_kib=limits.annotations_size(annotations, (*kept, keys.TRIGGERS, keys.SCHEDULING))
            // limits.KIB,
            template=template,
            follows=_leaders(spec["follows"]) if "follows" in spec else (),
            override_policy=_override_policy(metadata),
            delivery=Delivery.encode(manifest.get("status")),
            entries=Entries.of(spec.get("placements"), spec.get("overrides")),
        )

    @property
    def kind(self) -> Kind:
        return kinds.object_kind(self.key)

    @property
    def pending_replicas(self) -> int:
        return max(0, parse_integer(self.annotations.get(keys.PENDING_REPLICAS)) or 0)

    @property
    def planned_replicas(self) -> int:
        """The replicas that the last decision was for, with its spares. Without a trigger record, only the spares."""
        return (self.stored.record.replicas if self.stored else 0) + spares.read(self.annotations)

    def setting(self, name: str) -> str:
        """An annotation that a user may put on the federated object or on the workload itself, or else empty."""
        return self.annotations.get(name) or self.template.annotation(name)

    @property
    def is_waited_for(self) -> bool:
        """Whether the scheduler is still in the object's list of pending controllers."""
        return keys.SCHEDULER in self.annotations.get(keys.PENDING_CONTROLLERS, "")

    @property
    def copy_size(self) -> int:
        """The replicas on a cluster that has no count. A workload without replicas counts as one."""
        whole = as_count(self.template.usual_replicas) if self.template.whole is None else self.template.whole
        return 1 if whole is None else whole

    @property
    def takes_room(self) -> bool:
        """False for a dry run, which KubeAdmiral never delivers, and for a job that has finished everywhere."""
        record = moves.finished(self.annotations)
        if (
            record
            and record.clusters is None
            and self.entries.placed
            and workload_kinds.of(self.template.type_id).endings
        ):
            return False
        return self.annotations.get(keys.DRY_RUN) != "true"

    def created_by(self, now: float) -> float | None:
        """When it was created, unless that is unknown, or so far ahead of our clock that it says nothing."""
        created = parsed_time(self.created)
        return created if created and created <= now + STARTING_SECONDS else None

    @property
    def is_lingering(self) -> bool:
        """Whether it is a job that has ended and still has its pods, as a RayJob may."""
        annotations = self.annotations
        return self.template.lingers and keys.FINISHED in annotations and annotations.get(keys.LINGERING) != LINGERED

    @property
    def holds_room(self) -> bool:
        """Whether it counts against a quota and reserves room. A suspended job does not, until it is placed again."""
        return (self.takes_room and keys.SUSPENDED not in self.annotations) or self.is_lingering

    @property
    def is_preemptible(self) -> bool:
        given = self.annotations.get(keys.PREEMPTIBLE)
        return self.template.is_preemptible if given is None else given == "true"

    def running(self, counts: Counts) -> dict[str, int]:
        """The replicas on each cluster, taking one without a count to run a whole copy."""
        return {cluster: self.copy_size if count is None else count for cluster, count in counts.items()}

    def patched(self, patch: Manifest) -> "FederatedObject":
        """The object after a merge patch of the scheduler's own."""
        written = podspec.dig(patch, ("metadata", "annotations")) or {}
        annotations = self.annotations | {name: written[name] for name in written.keys() & stored_annotations.KEPT}
        spec = patch.get("spec")
        return msgspec.structs.replace(
            self,
            annotations={name: shared(text) for name, text in annotations.items() if text is not None},
            stored=trigger_record.read(written[keys.TRIGGERS]) if keys.TRIGGERS in written else self.stored,
            entries=Entries.of(spec["placements"], spec["overrides"]) if spec else self.entries,
            generation=self.generation + 1 if spec else self.generation,
            remainder=None,
        )


def namespace_of(obj: FederatedObject) -> str:
    """The workload's namespace, which it has even if a cluster-wide federated object wraps it."""
    return kinds.split_key(obj.key)[0] or kinds.split_key(obj.template.key)[0]


def _policy_key(metadata: _Metadata) -> str | None:
    labels = metadata.labels or {}
    if metadata.namespace and keys.POLICY_LABEL in labels:
        return shared(kinds.make_key(metadata.namespace, labels[keys.POLICY_LABEL]))
    return labels.get(keys.CLUSTER_POLICY_LABEL)


def _override_policy(metadata: _Metadata) -> str:
    labels = metadata.labels or {}
    return next((shared(labels[name]) for name in keys.OVERRIDE_POLICY_LABELS if name in labels), "")


def _leaders(follows: Any) -> tuple[tuple[str, str], ...]:
    """The leaders in `spec.follows`. They are only displayed, so unreadable entries are skipped."""
    listed = [each for each in follows if isinstance(each, dict)] if isinstance(follows, list) else ()
    return tuple((shared(str(each.get("kind"))), shared(str(each.get("name")))) for each in listed)


def _owner_uid(metadata: _Metadata, template: Template) -> str | None:
    source = (*template.type_id, kinds.split_key(template.key)[1])
    owners = metadata.owner_references or ()
    return next((o.uid for o in owners if o.controller and (o.api_version, o.kind, o.name) == source), None)
