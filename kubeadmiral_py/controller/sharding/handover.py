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
        self.taking_up[number] = self.tasks.create_task(self._take_up(number))

    async def _take_up(self, number: int) -> None:
        if number not in self.ownership.kept:
            self.ownership.kept.add(number)
            await asyncio.gather(*(self.cache.reflectors[kind].relist() for kind in kinds.OBJECTS))
        await self.bookkeeping.reflector.relist()  # for the last holder's note
        self.world.checkpoints.epoch += 1  # beyond a note that it may still have on its way
        self.ownership.active.add(number)
        self.handlers.wake_all(filter(self.ownership.shard(number).holds, self.world.objects))
        del self.taking_up[number]

    async def wind_up(self, number: int) -> None:
        if number in self.ownership.active:
            self.ownership.active.remove(number)
            await self.workers.finish(self.ownership.shard(number).holds, _GRACE)
            with suppress(Error):  # without the note, some objects are merely scheduled once more
                await self.checkpoints.store(number)

    def lost(self, number: int) -> None:
        if task := self.taking_up.pop(number, None):
            task.cancel()
        self.ownership.active.discard(number)
        self.checkpoints.abandon(number)
        if self.ownership.shards > 1:
            self.ownership.kept.discard(number)
            self.cache.drop_foreign()
