"""Making the write that a decision asks for."""

import time
from dataclasses import dataclass
from functools import partial

from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.controller.binding.checkpoints import CheckpointWriter
from kubeadmiral_py.controller.binding.freshness import FreshnessCheck
from kubeadmiral_py.controller.cache.bookkeeping import Bookkeeping
from kubeadmiral_py.controller.cache.informers import ControllerCache
from kubeadmiral_py.controller.observability.metrics import Metrics
from kubeadmiral_py.controller.sharding.ownership import Ownership
from kubeadmiral_py.engine import Decision, FederatedObject, World, update
from kubeadmiral_py.kube.client import Client
from kubeadmiral_py.kube.transport import Guard
from kubeadmiral_py.runtime.workers import Workers


@dataclass
class Writer:
    """Sends a decision's patch, if the object is unchanged and its shard is still ours."""

    world: World
    client: Client
    cache: ControllerCache
    bookkeeping: Bookkeeping
    checkpoints: CheckpointWriter
    ownership: Ownership
    metrics: Metrics
    workers: Workers
    freshness: FreshnessCheck

    async def write(self, obj: FederatedObject, decision: Decision) -> None:
        """Store the fleet revision that the patch names, then send the patch or leave it to a checkpoint."""
        guard = partial(self.ownership.may_write, obj.key)
        await self.freshness.clear(decision)
        if decision.revision:
            await self.bookkeeping.ensure(decision.revision, guard)
        if decision.revision and decision.skippable:
            if (cached := self.world.object(obj.key)) and (cached.uid, cached.stored) == (obj.uid, obj.stored):
                self.checkpoints.skip(obj.key, decision.revision)
                self.metrics.skips()
            return
        if decision.patch:
            await self.workers.refilled()
            with self.cache.writing(obj.key):
                self.cache.wrote(obj, decision.patch, await self._send(obj, decision.patch, guard))
        if decision.revision:
            self.world.checkpoints.unsaved.pop(obj.key, None)

    async def _send(self, obj: FederatedObject, patch: Manifest, guard: Guard) -> Manifest:
        """Return the new metadata. The resourceVersion makes the server refuse if the object has changed."""
        guarded = patch | {"metadata": patch["metadata"] | {"resourceVersion": obj.resource_version}}
        started = time.perf_counter()
        if whole := update.updated(obj, guarded):
            reply = await self.client.update(obj.kind, whole, guard=guard, brief=True)
        else:
            reply = await self.client.patch(obj.kind, obj.key, guarded, guard=guard)
        self.workers.concurrency.wrote(time.perf_counter() - started)
        self.metrics.writes()
        metadata: Manifest = reply["metadata"]
        return metadata
