"""One pass over one key. It is given no event, so it can act only on the present state."""

import logging
import time
from dataclasses import dataclass

from kubeadmiral_py.controller.binding.writer import Writer
from kubeadmiral_py.controller.cache.bookkeeping import Bookkeeping
from kubeadmiral_py.controller.config import QueueClass
from kubeadmiral_py.controller.descheduler.compaction import Compaction
from kubeadmiral_py.controller.observability.metrics import Metrics
from kubeadmiral_py.controller.observability.reporter import Reporter
from kubeadmiral_py.controller.queue.evictions import Evictions
from kubeadmiral_py.controller.queue.unschedulable import UnschedulableQueue
from kubeadmiral_py.controller.remote.plugins import RemotePlugins
from kubeadmiral_py.controller.sharding.ownership import Ownership
from kubeadmiral_py.engine import DEFAULT_OPTIONS, DecideOptions, Decision, FederatedObject, Status, World
from kubeadmiral_py.errors import Error, PluginError, SchedulingError
from kubeadmiral_py.kube.queue import WorkQueue
from kubeadmiral_py.kube.transport import ApiError, WriteRefusedError

log = logging.getLogger(__name__)

_LONGEST_DELAY_FOR_THE_SERVER = 5.0


@dataclass
class Reconciler:
    world: World
    queue: WorkQueue
    ownership: Ownership
    bookkeeping: Bookkeeping
    plugins: RemotePlugins
    writer: Writer
    reporter: Reporter
    metrics: Metrics
    unschedulable: UnschedulableQueue
    evictions: Evictions
    compaction: Compaction

    async def reconcile(self, key: str, queue_class: int) -> None:
        started = time.perf_counter()
        try:
            decision = await self._pass(key, queue_class)
        except Exception as error:
            decision = self._broke(key, queue_class, error)
        finally:
            self.plugins.limiter.leave(key)
        if decision is None or key not in self.world.objects:
            return
        self.metrics.observe(decision, time.perf_counter() - started)
        self.reporter.report(key, self.world.object(key), decision)
        self.unschedulable.note(key, decision)
        self.compaction.vacating.pop(key, None)
        if decision.status is not Status.FAILED:
            self.queue.forget(key)
        elif not (isinstance(decision.error, PluginError) and self.plugins.retry(key, decision.error)):
            self.queue.retry(key, max(queue_class, QueueClass.AFFECTED))

    async def _pass(self, key: str, queue_class: int) -> Decision | None:
        if (obj := self.world.object(key)) and obj.stored and obj.stored.inline is None:
            await self.bookkeeping.look_up(self.world.checkpoints.fleet_of(obj))
        if key not in self.world.objects or not self.ownership.works_on(key):
            self.evictions.forget(key)
            return None
        obj = self.world.object(key)
        vacate = self.compaction.vacating.get(key)
        decision = await self.plugins.decide(
            key, queue_class, DecideOptions(vacate=vacate) if vacate else DEFAULT_OPTIONS
        )
        if decision and not self.evictions.admits(key, decision):
            obj, decision = self.world.object(key), await self._hold(key, queue_class, decision)
        if obj and decision:
            await self._carry_out(obj, decision)
        return decision

    async def _hold(self, key: str, queue_class: int, move: Decision) -> Decision | None:
        """The move waits, but the other controllers need not: they may be carrying a user's edit."""
        if key not in self.world.objects:
            return None
        decision = await self.plugins.decide(key, queue_class, DecideOptions(only_sign_off=True))
        if decision and decision.status is Status.UNCHANGED:
            decision.status = Status.DEFERRED
            decision.warnings.append(self.evictions.notice(move))
        return decision

    async def _carry_out(self, obj: FederatedObject, decision: Decision) -> None:
        if decision.patch and decision.moves:
            if not self.ownership.may_write(obj.key):
                raise WriteRefusedError
            self.world.assume_cache.assume(obj.patched(decision.patch))
        try:
            await self.plugins.bind(obj.key, decision)
            await self.writer.write(obj, decision)
        except Error as error:
            if not (isinstance(error, ApiError) and (error.status == 0 or error.status >= 500)):
                self.evictions.refund(decision)
            raise
        finally:
            self.world.assume_cache.forget(obj.key)
        if decision.result:
            self.plugins.bound.pop(obj.key, None)

    def _broke(self, key: str, queue_class: int, error: Exception) -> Decision | None:
        """None if it is no fault of the object's, and is simply tried again."""
        status = error.status if isinstance(error, ApiError) else None
        if status == 409:
            self.metrics.conflicts()
        elif status is not None and (status in (0, 429) or status >= 500):
            log.warning("a write failed, and is retried", extra={"object": key, "why": str(error)})
        elif not isinstance(error, Error):
            log.error("a pass broke", exc_info=error, extra={"object": key})
            return Decision(Status.FAILED, f"internal error: {error!r}")
        elif status != 404 and not isinstance(error, WriteRefusedError):
            return Decision(Status.FAILED, str(error), error=error if isinstance(error, SchedulingError) else None)
        if key in self.world.objects:
            self.queue.retry(key, queue_class, _LONGEST_DELAY_FOR_THE_SERVER)
        return None
