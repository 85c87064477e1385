"""The checkpoint: one ConfigMap that is written in place of many trigger records. It is labelled `settled-note`."""

import zlib
from typing import NamedTuple

import msgspec

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.engine.formats import fleet_revision

LABEL_VALUE = "settled-note"


def shard_of(key: str, count: int) -> int:
    """Which of `count` shards an object is in. A namespace is never split."""
    return zlib.crc32(key.rpartition("/")[0].encode()) % count if count > 1 else 0


class Shard(NamedTuple):
    """One part of the namespaces, such as number 0 of 4."""

    number: int
    of: int

    def holds(self, key: str) -> bool:
        return shard_of(key, self.of) == self.number


class Checkpoint(msgspec.Struct, frozen=True):
    """Records that the shard's objects with an epoch below `epoch` have been checked against revision `fleet`."""

    shard: Shard
    epoch: int
    fleet: str
    newest: str  # the latest creation time that was seen; later objects, as from a backup, are not covered
    exceptions: frozenset[str] = frozenset()  # hashes of the keys of the objects that are not covered

    @classmethod
    def from_manifest(cls, manifest: Manifest) -> "Checkpoint":
        return fleet_revision.read_bookkeeping(manifest, "note", cls)

    @property
    def key(self) -> str:
        return kinds.make_key(keys.SYSTEM_NAMESPACE, "kubeadmiral-py-settled-{}-of-{}".format(*self.shard))

    def manifest(self) -> Manifest:
        return fleet_revision.bookkeeping(self.key, LABEL_VALUE, "note", self)
