"""Making the write that a pass asks for."""

import time
from dataclasses import dataclass
from functools import partial

from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.controller.binding.checkpoints import Notes
from kubeadmiral_py.controller.binding.freshness import Doubts
from kubeadmiral_py.controller.cache.bookkeeping import Bookkeeping
from kubeadmiral_py.controller.cache.informers import Cache
from kubeadmiral_py.controller.observability.metrics import Metrics
from kubeadmiral_py.controller.queue.concurrency import Headroom
from kubeadmiral_py.controller.sharding.ownership import Ownership
from kubeadmiral_py.engine.model import update
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.reconcile.decision import Outcome
from kubeadmiral_py.engine.store.world import World
from kubeadmiral_py.kube.client import Client
from kubeadmiral_py.kube.transport import Guard


@dataclass
class Writer:
    world: World
    client: Client
    cache: Cache
    bookkeeping: Bookkeeping
    notes: Notes
    ownership: Ownership
    metrics: Metrics
    headroom: Headroom
    doubts: Doubts

    async def write(self, obj: FederatedObject, outcome: Outcome) -> None:
        guard = partial(self.ownership.may_write, obj.key)
        await self.doubts.clear(outcome)
        if outcome.revision:
            await self.bookkeeping.ensure(outcome.revision, guard)
        if outcome.revision and outcome.skippable:
            if (cached := self.world.object(obj.key)) and (cached.uid, cached.stored) == (obj.uid, obj.stored):
                self.notes.skip(obj.key, outcome.revision)
                self.metrics.skips()
            return
        if outcome.patch:
            with self.cache.writing(obj.key):
                self.cache.wrote(obj, outcome.patch, await self._send(obj, outcome.patch, guard))
        if outcome.revision:
            self.world.settled.unnoted.pop(obj.key, None)

    async def _send(self, obj: FederatedObject, patch: Manifest, guard: Guard) -> Manifest:
        guarded = patch | {"metadata": patch["metadata"] | {"resourceVersion": obj.resource_version}}
        started = time.perf_counter()
        if whole := update.updated(obj, guarded):
            reply = await self.client.update(obj.kind, whole, guard=guard, brief=True)
        else:
            reply = await self.client.patch(obj.kind, obj.key, guarded, guard=guard)
        self.headroom.wrote(time.perf_counter() - started)
        self.metrics.writes()
        metadata: Manifest = reply["metadata"]
        return metadata
