"""One pass over one key. It is given no event, so it can act only on the present state."""

import logging
import time
from dataclasses import dataclass

from kubeadmiral_py.controller.binding.writer import Writer
from kubeadmiral_py.controller.cache.bookkeeping import Bookkeeping
from kubeadmiral_py.controller.config import Priority
from kubeadmiral_py.controller.descheduler.compaction import Compaction
from kubeadmiral_py.controller.observability.metrics import Metrics
from kubeadmiral_py.controller.observability.reporter import Reporter
from kubeadmiral_py.controller.queue.evictions import Evictions
from kubeadmiral_py.controller.queue.unschedulable import Waiting
from kubeadmiral_py.controller.remote.plugins import Plugins
from kubeadmiral_py.controller.sharding.ownership import Ownership
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.reconcile.decision import Outcome, Status
from kubeadmiral_py.engine.reconcile.steps import USUAL, Ask
from kubeadmiral_py.engine.store.world import World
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
    plugins: Plugins
    writer: Writer
    reporter: Reporter
    metrics: Metrics
    waiting: Waiting
    evictions: Evictions
    compaction: Compaction

    async def reconcile(self, key: str, priority: int) -> None:
        started = time.perf_counter()
        try:
            outcome = await self._pass(key, priority)
        except Exception as error:
            outcome = self._broke(key, priority, error)
        finally:
            self.plugins.lanes.leave(key)
        if outcome is None or key not in self.world.objects:
            return
        self.metrics.observe(outcome, time.perf_counter() - started)
        self.reporter.report(key, self.world.object(key), outcome)
        self.waiting.note(key, outcome)
        self.compaction.vacating.pop(key, None)
        if outcome.status is not Status.FAILED:
            self.queue.forget(key)
        elif not (isinstance(outcome.error, PluginError) and self.plugins.retry(key, outcome.error)):
            self.queue.retry(key, max(priority, Priority.AFFECTED))

    async def _pass(self, key: str, priority: int) -> Outcome | None:
        if (obj := self.world.object(key)) and obj.stored and obj.stored.inline is None:
            await self.bookkeeping.look_up(self.world.settled.fleet_of(obj))
        if key not in self.world.objects or not self.ownership.works_on(key):
            self.evictions.forget(key)
            return None
        obj = self.world.object(key)
        vacate = self.compaction.vacating.get(key)
        outcome = await self.plugins.decide(key, priority, Ask(vacate=vacate) if vacate else USUAL)
        if outcome and not self.evictions.admits(key, outcome):
            obj, outcome = self.world.object(key), await self._hold(key, priority, outcome)
        if obj and outcome:
            await self._carry_out(obj, outcome)
        return outcome

    async def _hold(self, key: str, priority: int, move: Outcome) -> Outcome | None:
        """The move waits, but the other controllers need not: they may be carrying a user's edit."""
        if key not in self.world.objects:
            return None
        outcome = await self.plugins.decide(key, priority, Ask(only_sign_off=True))
        if outcome and outcome.status is Status.UNCHANGED:
            outcome.status = Status.DEFERRED
            outcome.warnings.append(self.evictions.notice(move))
        return outcome

    async def _carry_out(self, obj: FederatedObject, outcome: Outcome) -> None:
        if outcome.patch and outcome.moves:
            if not self.ownership.may_write(obj.key):
                raise WriteRefusedError
            self.world.claims.assume(obj.patched(outcome.patch))
        try:
            await self.plugins.bind(obj.key, outcome)
            await self.writer.write(obj, outcome)
        except Error as error:
            if not (isinstance(error, ApiError) and (error.status == 0 or error.status >= 500)):
                self.evictions.refund(outcome)
            raise
        finally:
            self.world.claims.settle(obj.key)
        if outcome.result:
            self.plugins.bound.pop(obj.key, None)

    def _broke(self, key: str, priority: int, error: Exception) -> Outcome | None:
        """None if it is no fault of the object's, and is simply tried again."""
        status = error.status if isinstance(error, ApiError) else None
        if status == 409:
            self.metrics.conflicts()
        elif status is not None and (status in (0, 429) or status >= 500):
            log.warning("a write failed, and is retried", extra={"object": key, "why": str(error)})
        elif not isinstance(error, Error):
            log.error("a pass broke", exc_info=error, extra={"object": key})
            return Outcome(Status.FAILED, f"internal error: {error!r}")
        elif status != 404 and not isinstance(error, WriteRefusedError):
            return Outcome(Status.FAILED, str(error), error=error if isinstance(error, SchedulingError) else None)
        if key in self.world.objects:
            self.queue.retry(key, priority, _LONGEST_DELAY_FOR_THE_SERVER)
        return None
