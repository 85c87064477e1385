"""The table of the annotations that are stored with a decision. The registry adds each feature's own at import."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

import msgspec

from kubeadmiral_py.api import gojson, keys


class Lifetime(Enum):
    """When the scheduler removes an annotation."""

    DECISION = auto()  # at the first decision that does not return it
    ASSIGNMENT = auto()  # when the replica counts that it describes are replaced
    INPUT = auto()  # never: it belongs to the user, and editing it wakes the object
    REQUEST = auto()  # a user writes it, and the decision that answers it removes it


class StoredAnnotation(NamedTuple):
    """One row of the table. docs/formats.md describes the contents."""

    name: str
    version: int = 0  # the newest that this release can read, or 0 for a bare value
    lifetime: Lifetime = Lifetime.DECISION


STORED: dict[str, StoredAnnotation] = {}
# The annotations that others write for us, those that the scheduler writes, and all that the cache keeps.
INPUTS = {*keys.USER_ANNOTATIONS, keys.AUTO_MIGRATION_INFO, keys.STATEFUL, keys.PREEMPTIBLE, keys.APPLICATION_KINDS}
WRITTEN = {
    keys.APPLIED_MIGRATION,
    keys.DEFERRED_REASONS,
    keys.KEPT_CLAIM,
    keys.PENDING_REPLICAS,
    keys.RESERVED_REPLICAS,
    keys.FOLLOWER_SCHEDULING,
    keys.UNSCHEDULABLE_THRESHOLD,
}
KEPT = {keys.PENDING_CONTROLLERS, *INPUTS, *WRITTEN}
_VERSIONS = {keys.TRIGGERS: 1, keys.RESERVED_REPLICAS: 1, keys.APPLICATION_KINDS: 1, keys.KEPT_CLAIM: 1}


def register(*rows: StoredAnnotation) -> None:
    for row in rows:
        KEPT.add(row.name)
        if row.lifetime is Lifetime.INPUT:
            INPUTS.add(row.name)
            continue
        STORED[row.name] = row
        WRITTEN.add(row.name)
        if row.version:
            _VERSIONS[row.name] = row.version


register(
    StoredAnnotation(keys.PLACED_REQUEST, 1, Lifetime.ASSIGNMENT),
    StoredAnnotation(keys.SPARE_REPLICAS, 1, Lifetime.ASSIGNMENT),
    StoredAnnotation(keys.MOVE, 1),
    StoredAnnotation(keys.LEFT_BEHIND, 1),
    StoredAnnotation(keys.RAISED_FLOORS, 1),
    StoredAnnotation(keys.HELD, 1),
    StoredAnnotation(keys.IDLE_VOLUMES, 1),
    StoredAnnotation(keys.OVERSTAY, 1),
    StoredAnnotation(keys.FINISHED, 2),
    StoredAnnotation(keys.DISCARD_COPIES, lifetime=Lifetime.REQUEST),
)


def having(annotations: Mapping[str, str], lifetime: Lifetime) -> dict[str, str]:
    """Those of an object's annotations that have this lifetime."""
    return {name: text for name, text in annotations.items() if name in STORED and STORED[name].lifetime is lifetime}


class _Versioned(msgspec.Struct):
    version: int | float | str | None = None


def unknown_version(annotations: Mapping[str, str], *, record_was_read: bool) -> str:
    """Which annotation a later release wrote, or empty. An annotation that is not JSON counts as lost instead."""
    for name, known in _VERSIONS.items():
        if name in annotations and not (name == keys.TRIGGERS and record_was_read):
            found = gojson.stored(annotations[name], _Versioned)
            if found and found.version not in (None, *range(1, known + 1)):
                return f"annotation {name} {version_problem(found.version)}"
    return ""


def version_problem(version: object) -> str:
    return f"has format version {version!s:.20}, which this release does not know"
