"""Reconciling one object. A pass gets only the object's key, so it acts on current state and not on an event."""

import logging
import time
from dataclasses import dataclass, field

from kubeadmiral_py.controller.binding.evictions import EvictionQueue
from kubeadmiral_py.controller.binding.writer import Writer
from kubeadmiral_py.controller.cache.bookkeeping import Bookkeeping
from kubeadmiral_py.controller.compaction import Compaction
from kubeadmiral_py.controller.observability.metrics import Metrics
from kubeadmiral_py.controller.observability.reporter import Reporter
from kubeadmiral_py.controller.queue.unschedulable import UnschedulableQueue
from kubeadmiral_py.controller.remote.plugins import RemotePlugins
from kubeadmiral_py.controller.sharding.ownership import Ownership
from kubeadmiral_py.engine import DecideOptions, Decision, FederatedObject, QueueClass, Status, World, decide
from kubeadmiral_py.errors import Error, PluginError, SchedulingError
from kubeadmiral_py.kube.clock import Clock
from kubeadmiral_py.kube.queue import WorkQueue
from kubeadmiral_py.kube.transport import ApiError, WriteRefusedError

log = logging.getLogger(__name__)

_LONGEST_DELAY_FOR_THE_SERVER = 5.0
_REST_OF_AN_APPLY = 10.0  # the seconds in which one `kubectl apply` is taken to reach all its objects


@dataclass
class Reconciler:
    """Asks the engine about an object, makes the write that it answers with, and arranges the object's next pass."""

    world: World
    queue: WorkQueue
    clock: Clock
    ownership: Ownership
    bookkeeping: Bookkeeping
    plugins: RemotePlugins
    writer: Writer
    reporter: Reporter
    metrics: Metrics
    unschedulable: UnschedulableQueue
    evictions: EvictionQueue
    compaction: Compaction
    _paused_until: dict[str, float] = field(default_factory=dict, init=False)

    async def reconcile(self, key: str, queue_class: int) -> None:
        started = time.perf_counter()
        try:
            # 1. Fetch the fleet revision of the object's last decision, and check that the object is still ours.
            await self._fetch_revision(key)
            if key not in self.world.objects or not self.ownership.works_on(key):
                self.evictions.forget(key)
                self._paused_until.pop(key, None)
                return
            # 2. Decide. There is no decision yet if it has to wait for its turn with a remote plugin.
            obj = self.world.object(key)
            decision = await self._decide(key, queue_class)
            if decision and self._pauses(key, decision):
                return
            # 3. Write.
            if decision:
                self.evictions.decided(key, decision)
            if obj and decision:
                await self._bind(obj, decision)
        except Exception as error:
            if decision := self._failure(key, queue_class, error):
                self.evictions.forget(key)  # a failing object must not block the evictions queued behind it
        finally:
            self.evictions.pass_ended(key)
            self.unschedulable.turns.pass_ended(key)
            self.plugins.limiter.leave(key)
        if decision and key in self.world.objects:
            # 4. Say what happened.
            self.metrics.observe(decision, time.perf_counter() - started)
            self.reporter.report(key, self.world.object(key), decision)
            # 5. Arrange to look again, if the answer can change with no event.
            self._requeue(key, queue_class, decision)

    async def _fetch_revision(self, key: str) -> None:
        if (obj := self.world.object(key)) and obj.stored and obj.stored.inline is None:
            await self.bookkeeping.look_up(self.world.checkpoints.fleet_of(obj))

    async def _decide(self, key: str, queue_class: int) -> Decision | None:
        self.world.capacity.expire(self.clock.time())
        options = DecideOptions(
            vacate=self.compaction.vacating.get(key, ()),
            instead=self.world.object(key),  # if the decision is repeated, it must use the version that we will patch
            permits=self.evictions.permits(),
            stopwatch=time.perf_counter,
        )
        return await self.plugins.drive(key, queue_class, lambda: decide(self.world, key, self.clock.time(), options))

    def _pauses(self, key: str, decision: Decision) -> bool:
        """An apply edits a Service or a policy before the Deployment, so an edit that harms alone waits a little."""
        now = self.clock.time()
        until = self._paused_until.pop(key, now + _REST_OF_AN_APPLY)
        if not (decision.result and decision.result.may_be_half_an_apply):
            return False
        self._paused_until[key] = until
        if now < until:
            self.queue.add_after(key, QueueClass.AFFECTED, until - now)
        return now < until

    async def _bind(self, obj: FederatedObject, decision: Decision) -> None:
        """Write the decision. Its room is reserved first, so that decisions made during the write allow for it."""
        is_writing = False
        try:
            if decision.patch and decision.affects_others:
                if not self.ownership.may_write(obj.key):
                    raise WriteRefusedError
                self.world.assume_cache.assume(obj.patched(decision.patch))
            self.unschedulable.turns.decided(obj.key, decision)
            await self.evictions.count(obj.key, decision)
            await self.plugins.bind(obj.key, decision)
            is_writing = True
            await self.writer.write(obj, decision)
        except Error as error:
            is_unanswered = isinstance(error, ApiError) and (error.status == 0 or error.status >= 500)
            if not (is_writing and is_unanswered):
                self.evictions.refund(obj.key, decision)
            raise
        finally:
            self.world.assume_cache.forget(obj.key)
        if decision.result:
            self.plugins.bound.pop(obj.key, None)

    def _requeue(self, key: str, queue_class: int, decision: Decision) -> None:
        self.unschedulable.decided(key, decision)
        if decision.patch and decision.cycle and (obj := self.world.object(key)):
            # A status or a delivery that came during the write woke nothing if this write is what begins the move.
            seen = decision.cycle.workload
            if (self.world.status_of(obj), obj.delivery) != (seen.status, seen.source.delivery):
                self.queue.add(key, max(queue_class, QueueClass.AFFECTED))
        self.compaction.vacating.pop(key, None)
        self._paused_until.pop(key, None)
        if decision.status is not Status.FAILED:
            self.queue.forget(key)
        elif not (isinstance(decision.error, PluginError) and self.plugins.retry(key, decision.error)):
            self.queue.retry(key, max(queue_class, QueueClass.AFFECTED))

    def _failure(self, key: str, queue_class: int, error: Exception) -> Decision | None:
        """The failed decision to report. None for a passing error such as a conflict, which is just retried."""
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
