"""The trigger record, which says what the last decision was based on: ours, and KubeAdmiral's."""

import hashlib
from typing import Any
from weakref import WeakValueDictionary

import msgspec

from kubeadmiral_py.api import gojson, keys, podspec
from kubeadmiral_py.api.cluster import Hashes
from kubeadmiral_py.api.podspec import Request
from kubeadmiral_py.api.slim import shared
from kubeadmiral_py.engine.formats.fleet_revision import FleetRevision

_FORMAT = 1
SCHEDULING_ANNOTATIONS = sorted((*keys.OVERRIDES, keys.FOLLOWS_OBJECT, keys.DRY_RUN, keys.APPLIED_MIGRATION))
_NO_ANNOTATIONS = gojson.digest({})
_BASIC = (keys.CPU, keys.MEMORY, keys.EPHEMERAL_STORAGE)


class TriggerRecord(msgspec.Struct, frozen=True, gc=False, rename="camel", omit_defaults=True):
    """The inputs of a decision, other than the fleet. Texts and maps are held as hashes, so its size is constant."""

    annotations: str
    replicas: int
    request: str
    auto_migration: str = ""
    policy: str = ""
    policy_content: str = ""
    plugin_config: str = ""
    first_ordinal: int = 0  # this field and the next are filled in by `RecordsInputs` plugins
    ended_migrations: int = 0


AUTO_MIGRATION_CAUSE = "the auto-migration report changed"
# The fields in which any change triggers, whatever the policy says.
ALWAYS_TRIGGER = ("annotations", "replicas", "request", "policy", "auto_migration", "first_ordinal", "ended_migrations")


class StoredRecord(msgspec.Struct, frozen=True, gc=False):
    """A trigger record as an object carries it, with the fleet revision and checkpoint epoch of its write."""

    record: TriggerRecord
    fleet: str
    inline: FleetRevision | None = None  # set for KubeAdmiral's record, which contains its whole fleet
    epoch: int = 0


class _Ours(TriggerRecord, frozen=True, kw_only=True):
    version: int
    fleet: str
    epoch: int = 0


class _UpstreamRequest(msgspec.Struct, rename="camel"):
    millicpu: int = 0
    memory: int = 0
    ephemeral_storage: int = 0
    scalar_resources: dict[str, int] | None = None


_NULL = msgspec.Raw(b"null")


class _Upstream(msgspec.Struct, rename="camel"):
    version: int | None = None
    scheduling_annotations_hash: str = ""
    replica_count: int = 0
    resource_request: _UpstreamRequest = msgspec.field(default_factory=_UpstreamRequest)
    auto_migration_info: str | None = None
    policy_name: str = ""
    policy_content_hash: str = ""
    plugin_config_hash: str = ""
    first_ordinal: int = 0
    ended_migrations: int = 0
    cluster_labels_hashes: msgspec.Raw = _NULL
    cluster_taints_hashes: msgspec.Raw = _NULL
    cluster_types_hashes: msgspec.Raw = msgspec.field(default=_NULL, name="clusterAPIResourceTypesHashes")


_decode_ours = msgspec.json.Decoder(_Ours).decode
_decode_upstream = msgspec.json.Decoder(_Upstream).decode
_decode_hashes = msgspec.json.Decoder(dict[str, str] | None).decode
_inline_revisions: WeakValueDictionary[bytes, FleetRevision] = WeakValueDictionary()


def short_hash(value: object) -> str:
    return hashlib.blake2b(msgspec.json.encode(value, order="sorted"), digest_size=6).hexdigest()


def annotations_hash(annotations: dict[str, str]) -> str:
    present = {name: annotations[name] for name in SCHEDULING_ANNOTATIONS if name in annotations}
    return gojson.digest(present) if present else _NO_ANNOTATIONS


def request_hash(request: Request) -> str:
    return short_hash({name: amount for name, amount in request.items() if amount or name not in _BASIC})


def text_hash(text: str | None) -> str:
    return "" if text is None else short_hash(text)


def read(text: str | None) -> StoredRecord | None:
    """Parse our trigger record or KubeAdmiral's. Returns None if it is missing or cannot be read."""
    if not text:
        return None
    try:
        upstream = _decode_upstream(text)
        if upstream.version is None:
            return _from_upstream(upstream)
        if upstream.version != _FORMAT:
            return None
        ours = _decode_ours(text)
    except (msgspec.DecodeError, RecursionError):
        return None
    fields: tuple[Any, ...] = msgspec.structs.astuple(ours)[: len(TriggerRecord.__struct_fields__)]
    fields = tuple([shared(value) if isinstance(value, str) else value for value in fields])
    return StoredRecord(TriggerRecord(*fields), shared(ours.fleet), None, ours.epoch)


def write(stored: StoredRecord) -> str:
    fields = msgspec.structs.astuple(stored.record)
    return gojson.encode(_Ours(*fields, version=_FORMAT, fleet=stored.fleet, epoch=stored.epoch))


def _from_upstream(upstream: _Upstream) -> StoredRecord:
    asked = upstream.resource_request
    request = dict(zip(_BASIC, (asked.millicpu, asked.memory, asked.ephemeral_storage), strict=True))
    record = TriggerRecord(
        annotations=upstream.scheduling_annotations_hash,
        replicas=upstream.replica_count,
        request=request_hash(request | (asked.scalar_resources or {})),
        auto_migration=text_hash(upstream.auto_migration_info),
        policy=upstream.policy_name,
        policy_content=upstream.policy_content_hash,
        plugin_config=upstream.plugin_config_hash,
        first_ordinal=upstream.first_ordinal,
        ended_migrations=upstream.ended_migrations,
    )
    revision = _inline_revision(
        upstream.cluster_labels_hashes, upstream.cluster_taints_hashes, upstream.cluster_types_hashes
    )
    return StoredRecord(record, revision.id, revision)


def _inline_revision(*maps: msgspec.Raw) -> FleetRevision:
    """The fleet in KubeAdmiral's record. Nearly all objects hold the same one, so it is parsed once."""
    fingerprint = hashlib.sha256(b"".join(maps)).digest()
    revision = _inline_revisions.get(fingerprint)
    if revision is None:
        labels, taints, types = (_decode_hashes(raw) or {} for raw in maps)
        names = labels.keys() | taints.keys() | types.keys()
        revision = FleetRevision.of({n: Hashes(labels.get(n, ""), taints.get(n, ""), types.get(n, "")) for n in names})
        _inline_revisions[fingerprint] = revision
    return revision


def write_upstream(
    record: TriggerRecord, fleet: FleetRevision, request: Request, auto_migration_info: str | None
) -> str:
    """KubeAdmiral's record. It holds in full the request and the report that `record` holds as hashes."""
    scalars = {name: amount for name, amount in sorted(request.items()) if podspec.is_scalar(name)}
    cpu, memory, storage = (request.get(name, 0) for name in _BASIC)
    fields: dict[str, Any] = {
        "schedulingAnnotationsHash": record.annotations,
        "replicaCount": record.replicas,
        "resourceRequest": _UpstreamRequest(cpu, memory, storage, scalars or None),
        "autoMigrationInfo": auto_migration_info,
        "policyName": record.policy,
        "policyContentHash": record.policy_content,
        "clusters": list(fleet.clusters),
        "clusterLabelsHashes": {name: hashes.labels for name, hashes in fleet.clusters.items()},
        "clusterTaintsHashes": {name: hashes.taints for name, hashes in fleet.clusters.items()},
        "clusterAPIResourceTypesHashes": {name: hashes.types for name, hashes in fleet.clusters.items()},
        # The rest are ours alone, and KubeAdmiral ignores them.
        "pluginConfigHash": record.plugin_config or None,
        "firstOrdinal": record.first_ordinal or None,
        "endedMigrations": record.ended_migrations or None,
    }
    return gojson.encode({name: value for name, value in fields.items() if value is not None})
