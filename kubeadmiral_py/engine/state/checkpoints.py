"""Which fleet an object was last scheduled on, when its own record is behind.

A taint makes every object due, yet few move. For the rest the controller skips the write, remembers that here, and
then stores one checkpoint per shard: "every record older than this epoch has been dealt with at this revision".
Each later write carries the checkpoint's epoch, so that the checkpoint does not cover it.
"""

from collections.abc import Iterable, Set

import msgspec

from kubeadmiral_py.api import keys
from kubeadmiral_py.engine.formats import trigger_record
from kubeadmiral_py.engine.formats.checkpoint import Checkpoint, Shard
from kubeadmiral_py.engine.model.federated import FederatedObject

_MOST_EXCEPTIONS = 50_000  # a ConfigMap holds 1 MiB


def covers(checkpoint: Checkpoint, obj: FederatedObject) -> bool:
    """Whether a checkpoint of the object's shard applies to it, in place of its own record's fleet revision."""
    return (
        obj.stored is not None
        and obj.stored.inline is None
        and obj.stored.epoch < checkpoint.epoch
        and obj.created <= checkpoint.newest
        and keys.DEFERRED_REASONS not in obj.annotations
        and not (checkpoint.exceptions and trigger_record.short_hash(obj.key) in checkpoint.exceptions)
    )


class Checkpoints:
    """The saved checkpoints, and the skipped writes that none of them covers yet."""

    def __init__(self) -> None:
        self.epoch = 0
        self.unknown_formats: set[str] = set()  # the keys of the ConfigMaps that a later release stored
        self.saved: list[Checkpoint] = []  # the latest first
        self.unsaved: dict[str, str] = {}  # by key, a revision that overrules the checkpoints

    def fleet_of(self, obj: FederatedObject) -> str:
        """The id of the revision that the object's placement is known to be right for."""
        if found := self.unsaved.get(obj.key):
            return found
        checkpoint = next((checkpoint for checkpoint in self.saved if checkpoint.shard.holds(obj.key)), None)
        if checkpoint and covers(checkpoint, obj):
            return checkpoint.fleet
        return obj.stored.fleet if obj.stored else ""

    def revisions(self) -> set[str]:
        return {*self.unsaved.values(), *(checkpoint.fleet for checkpoint in self.saved)}

    def object_changed(self, key: str, old: FederatedObject | None, new: FederatedObject | None) -> None:
        if old is None or (new and (old.uid, old.stored) == (new.uid, new.stored)):
            return
        self.unsaved.pop(key, None)
        if new and new.stored and self.fleet_of(new) != new.stored.fleet:
            # An old record has come back, or a delayed write has landed. No checkpoint has seen it.
            self.unsaved[key] = new.stored.fleet

    def add(self, checkpoint: Checkpoint) -> None:
        others = [earlier for earlier in self.saved if earlier.shard != checkpoint.shard]
        self.saved = sorted([checkpoint, *others], key=lambda each: -each.epoch)
        self.epoch = max(self.epoch, checkpoint.epoch)

    def draft(self, shard: Shard, objects: Iterable[FederatedObject], fleet: str, busy: Set[str]) -> Checkpoint | None:
        """The shard's next checkpoint, or None if too large. It raises the epoch, so it covers no later write."""
        recorded = [obj for obj in objects if obj.stored]
        self.epoch = max([self.epoch, *(obj.stored.epoch for obj in recorded if obj.stored)]) + 1
        checkpoint = Checkpoint(shard, self.epoch, fleet, max((obj.created for obj in recorded), default=""))
        left_out = [
            obj for obj in recorded if covers(checkpoint, obj) and (obj.key in busy or self.fleet_of(obj) != fleet)
        ]
        if len(left_out) > _MOST_EXCEPTIONS:
            return None
        for obj in left_out:  # the new checkpoint replaces the last, so remember what that said of them
            if obj.stored and (known := self.fleet_of(obj)) != obj.stored.fleet:
                self.unsaved[obj.key] = known
        exceptions = {*busy, *(obj.key for obj in left_out)}
        return msgspec.structs.replace(checkpoint, exceptions=frozenset(map(trigger_record.short_hash, exceptions)))
