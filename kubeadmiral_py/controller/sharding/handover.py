"""What taking up a shard and laying it down involve."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from kubeadmiral_py.api import kinds
from kubeadmiral_py.controller.binding.checkpoints import CheckpointWriter
from kubeadmiral_py.controller.cache.bookkeeping import Bookkeeping
from kubeadmiral_py.controller.cache.informers import Informers
from kubeadmiral_py.controller.queue.event_handlers import EventHandlers
from kubeadmiral_py.controller.queue.workers import Workers
from kubeadmiral_py.controller.sharding.ownership import Ownership
from kubeadmiral_py.engine import World
from kubeadmiral_py.errors import Error

_GRACE = 2.0


@dataclass
class Handover:
    """The election's `Duties`: it starts and stops the work on a shard."""

    world: World
    ownership: Ownership
    cache: Informers
    bookkeeping: Bookkeeping
    checkpoints: CheckpointWriter
    handlers: EventHandlers
    workers: Workers
    tasks: asyncio.TaskGroup
    taking_up: dict[int, asyncio.Task[None]] = field(default_factory=dict)

    def gained(self, number: int) -> None:
        """Bring the shard's caches up to date in the background, then queue all its objects."""
        self.taking_up[number] = self.tasks.create_task(self._take_up(number))

    async def _take_up(self, number: int) -> None:
        if number not in self.ownership.kept:
            self.ownership.kept.add(number)
            await asyncio.gather(*(self.cache.reflectors[kind].relist() for kind in kinds.OBJECTS))
        await self.bookkeeping.reflector.relist()  # to read the previous holder's checkpoint
        # Raise the epoch, so that a late checkpoint from the previous holder cannot cover our writes.
        self.world.checkpoints.epoch += 1
        self.world.begin()
        self.ownership.active.add(number)
        self.handlers.wake_all(filter(self.ownership.shard(number).holds, self.world.objects))
        del self.taking_up[number]

    async def wind_up(self, number: int) -> None:
        """While we still hold the Lease, finish the passes under way and store the checkpoint."""
        if number in self.ownership.active:
            self.ownership.active.remove(number)
            await self.workers.finish(self.ownership.shard(number).holds, _GRACE)
            with suppress(Error):  # without the checkpoint, some objects are merely scheduled once more
                await self.checkpoints.store(number)

    def lost(self, number: int) -> None:
        """Stop at once, and write nothing more: another replica may hold the Lease."""
        if task := self.taking_up.pop(number, None):
            task.cancel()
        self.ownership.active.discard(number)
        self.checkpoints.abandon(number)
        if self.ownership.shards > 1:
            self.ownership.kept.discard(number)
            self.cache.drop_foreign()
