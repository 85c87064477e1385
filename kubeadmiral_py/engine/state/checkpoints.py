"""Which fleet an object was last scheduled on, when its own record is behind.

A taint makes every object due, yet few move. For the rest the controller skips the write, remembers that here, and
then stores one note for the whole shard: "every record older than this epoch has been dealt with at this revision".
Each later write carries the note's epoch, so that the note does not speak for it.
"""

import zlib
from collections.abc import Iterable, Set
from typing import NamedTuple

import msgspec

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.engine.formats import fleet_revision, trigger_record
from kubeadmiral_py.engine.model.federated import FederatedObject

LABEL_VALUE = "settled-note"
_MOST_EXCEPTIONS = 50_000  # a ConfigMap holds 1 MiB


def shard_of(key: str, count: int) -> int:
    return zlib.crc32(key.rpartition("/")[0].encode()) % count if count > 1 else 0


class Shard(NamedTuple):
    number: int
    of: int

    def holds(self, key: str) -> bool:
        return shard_of(key, self.of) == self.number


class Checkpoint(msgspec.Struct, frozen=True):
    shard: Shard
    epoch: int
    fleet: str
    newest: str  # an object created later, as from a backup, was not seen
    exceptions: frozenset[str] = frozenset()  # hashes of keys

    @classmethod
    def from_manifest(cls, manifest: Manifest) -> "Checkpoint":
        return fleet_revision.read_bookkeeping(manifest, "note", cls)

    @property
    def key(self) -> str:
        return kinds.make_key(keys.SYSTEM_NAMESPACE, "kubeadmiral-py-settled-{}-of-{}".format(*self.shard))

    def manifest(self) -> Manifest:
        return fleet_revision.bookkeeping(self.key, LABEL_VALUE, "note", self)

    def covers(self, obj: FederatedObject) -> bool:
        return (
            obj.stored is not None
            and obj.stored.inline is None
            and obj.stored.epoch < self.epoch
            and obj.created <= self.newest
            and keys.DEFERRED_REASONS not in obj.annotations
            and not (self.exceptions and trigger_record.short_hash(obj.key) in self.exceptions)
        )


class Checkpoints:
    def __init__(self) -> None:
        self.epoch = 0
        self.saved: list[Checkpoint] = []  # the latest first
        self.unsaved: dict[str, str] = {}  # by key, a revision that overrules the notes

    def fleet_of(self, obj: FederatedObject) -> str:
        """The id of the revision that the object's placement is known to be right for."""
        if found := self.unsaved.get(obj.key):
            return found
        checkpoint = next((checkpoint for checkpoint in self.saved if checkpoint.shard.holds(obj.key)), None)
        return checkpoint.fleet if checkpoint and checkpoint.covers(obj) else obj.stored.fleet if obj.stored else ""

    def revisions(self) -> set[str]:
        return {*self.unsaved.values(), *(checkpoint.fleet for checkpoint in self.saved)}

    def object_changed(self, key: str, old: FederatedObject | None, new: FederatedObject | None) -> None:
        if old is None or (new and (old.uid, old.stored) == (new.uid, new.stored)):
            return
        self.unsaved.pop(key, None)
        if new and new.stored and self.fleet_of(new) != new.stored.fleet:
            # An old record has come back, or a delayed write has landed. No note has seen it.
            self.unsaved[key] = new.stored.fleet

    def add(self, checkpoint: Checkpoint) -> None:
        others = [earlier for earlier in self.saved if earlier.shard != checkpoint.shard]
        self.saved = sorted([checkpoint, *others], key=lambda each: -each.epoch)
        self.epoch = max(self.epoch, checkpoint.epoch)

    def draft(self, shard: Shard, objects: Iterable[FederatedObject], fleet: str, busy: Set[str]) -> Checkpoint | None:
        """The next note for a shard's objects. Writes from now on are beyond its reach, stored or not."""
        recorded = [obj for obj in objects if obj.stored]
        self.epoch = max([self.epoch, *(obj.stored.epoch for obj in recorded if obj.stored)]) + 1
        checkpoint = Checkpoint(shard, self.epoch, fleet, max((obj.created for obj in recorded), default=""))
        left_out = [
            obj for obj in recorded if checkpoint.covers(obj) and (obj.key in busy or self.fleet_of(obj) != fleet)
        ]
        if len(left_out) > _MOST_EXCEPTIONS:
            return None
        for obj in left_out:  # what the last note says of them must outlive it
            if obj.stored and (known := self.fleet_of(obj)) != obj.stored.fleet:
                self.unsaved[obj.key] = known
        exceptions = {*busy, *(obj.key for obj in left_out)}
        return msgspec.structs.replace(checkpoint, exceptions=frozenset(map(trigger_record.short_hash, exceptions)))
