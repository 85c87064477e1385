"""A fleet revision: the clusters' trigger hashes, stored once for all the objects that were scheduled on them."""

import hashlib
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar
from weakref import WeakValueDictionary

import msgspec

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.cluster import Hashes
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.engine.formats import versions
from kubeadmiral_py.errors import InputError

T = TypeVar("T")

LABEL_VALUE = "fleet-revision"
NAME_PREFIX = "kubeadmiral-py-fleet-"
_FORMAT = "1"

_interned: WeakValueDictionary[str, "FleetRevision"] = WeakValueDictionary()


class NewerFormatError(InputError):
    """A later release stored it."""


class FleetChange(NamedTuple):
    """The ways in which two revisions differ. A cluster's removal counts as a change of labels, taints and types."""

    labels: bool = False
    taints: bool = False
    types: bool = False
    joined: bool = False


@dataclass(eq=False)
class FleetRevision:
    """The fleet as triggers see it. Its id is a hash of its content, so equal fleets share one ConfigMap."""

    id: str
    clusters: dict[str, Hashes]
    _compared: tuple[str, FleetChange] = field(default=("", FleetChange()), repr=False)

    @classmethod
    def of(cls, clusters: dict[str, Hashes]) -> "FleetRevision":
        ordered = dict(sorted(clusters.items()))
        identity = hashlib.sha256(msgspec.json.encode(ordered)).hexdigest()[:20]
        return _interned.setdefault(identity, cls(identity, ordered))

    @classmethod
    def from_manifest(cls, manifest: Manifest) -> "FleetRevision":
        revision = cls.of(read_bookkeeping(manifest, "clusters", dict[str, Hashes]))
        if revision.key != kinds.key_of(manifest):
            raise InputError("data.clusters: does not match the name, so it was edited")
        return revision

    @property
    def key(self) -> str:
        return key_for(self.id)

    def manifest(self) -> Manifest:
        return bookkeeping(self.key, LABEL_VALUE, "clusters", self.clusters) | {"immutable": True}

    def change_to(self, present: "FleetRevision") -> FleetChange:
        if self._compared[0] != present.id:
            self._compared = present.id, self._compare(present.clusters)
        return self._compared[1]

    def _compare(self, present: dict[str, Hashes]) -> FleetChange:
        if not self.clusters.keys() <= present.keys():
            return FleetChange(labels=True, taints=True, types=True)
        pairs = [(hashes, present[name]) for name, hashes in self.clusters.items() if hashes != present[name]]
        return FleetChange(
            labels=any(old.labels != new.labels for old, new in pairs),
            taints=any(old.taints != new.taints for old, new in pairs),
            types=any(old.types != new.types for old, new in pairs),
            joined=len(present) > len(self.clusters),
        )


def key_for(revision_id: str) -> str:
    return kinds.make_key(keys.SYSTEM_NAMESPACE, NAME_PREFIX + revision_id)


def bookkeeping(key: str, role: str, field_name: str, content: object) -> Manifest:
    """The versioned ConfigMap in which a fleet revision or a checkpoint is stored."""
    namespace, name = kinds.split_key(key)
    data = {"version": _FORMAT, field_name: msgspec.json.encode(content, order="deterministic").decode()}
    return kinds.CONFIG_MAP.manifest(name, namespace, metadata={"labels": {keys.BOOKKEEPING_LABEL: role}}, data=data)


def read_bookkeeping(manifest: Manifest, field_name: str, shape: type[T]) -> T:
    """The content of such a ConfigMap. Raises `InputError` if its version or shape is unknown."""
    try:
        data = manifest["data"]
        if data["version"] != _FORMAT:
            raise NewerFormatError(versions.problem(data["version"]))
        return msgspec.json.decode(data[field_name], type=shape)
    except (KeyError, TypeError, msgspec.DecodeError) as error:
        raise InputError(f"data: not the scheduler's bookkeeping ({error})") from None
