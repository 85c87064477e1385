"""Skipping writes, and storing the note that stands for them. `engine.settled` has the rules."""

from dataclasses import dataclass, field

from kubeadmiral_py.controller.cache.bookkeeping import Bookkeeping
from kubeadmiral_py.controller.sharding.ownership import Ownership
from kubeadmiral_py.engine.formats.fleet_revision import Revision
from kubeadmiral_py.engine.state.checkpoints import Shard, shard_of
from kubeadmiral_py.engine.store.world import World
from kubeadmiral_py.kube.queue import WorkQueue


@dataclass
class Notes:
    world: World
    queue: WorkQueue
    ownership: Ownership
    bookkeeping: Bookkeeping
    due: set[int] = field(default_factory=set)  # the shards with skips that no note holds yet

    def skip(self, key: str, fleet: Revision) -> None:
        self.world.settled.unnoted[key] = fleet.id
        self.due.add(shard_of(key, self.ownership.shards))

    def abandon(self, number: int) -> None:
        self.due.discard(number)
        unnoted = self.world.settled.unnoted
        for key in list(filter(self.ownership.shard(number).holds, unnoted)):
            del unnoted[key]

    async def store(self, number: int) -> None:
        if number not in self.due:
            return
        world, shard, fleet = self.world, self.ownership.shard(number), self.world.fleet.layout.revision

        def guard() -> bool:
            return self.ownership.holds(number)

        waiting = self._waiting(shard, fleet)
        if waiting and waiting <= self.queue.active.keys():
            return  # a note would have to leave them all out
        await self.bookkeeping.ensure(fleet, guard)
        objects = list(filter(None, map(world.object, filter(shard.holds, world.objects))))
        busy = set(self.queue.active)
        note = world.settled.draft(shard, objects, fleet.id, busy)
        if note is None:
            return
        self.due.discard(number)
        try:
            await self.bookkeeping.store_note(note, guard)
        except BaseException:
            self.due.add(number)
            raise
        for obj in objects:
            if world.settled.unnoted.get(obj.key) == note.fleet and note.covers(obj):
                del world.settled.unnoted[obj.key]
        if busy & self._waiting(shard, fleet):
            self.due.add(number)

    def _waiting(self, shard: Shard, fleet: Revision) -> set[str]:
        return {key for key, known in self.world.settled.unnoted.items() if known == fleet.id and shard.holds(key)}
