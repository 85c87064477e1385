"""Taking keys off the queue, up to a number at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from kubeadmiral_py.engine import QueueClass
from kubeadmiral_py.kube.clock import Clock
from kubeadmiral_py.kube.queue import WorkQueue
from kubeadmiral_py.runtime.concurrency import AdaptiveConcurrency

Work = Callable[[str, int], Awaitable[None]]

# Seconds. Requests and their retries time out long before these, so reaching one means a hang.
_STUCK_WITHOUT_PROGRESS, _STUCK_IN_ONE_PASS = 300, 1800


class Workers:
    """Reconciles queued objects: first those that a user edited, then those whose policy or cluster changed."""

    def __init__(self, queue: WorkQueue, count: int, clock: Clock) -> None:
        self._queue, self._count, self._clock = queue, count, clock
        self._work: Work | None = None
        self._tasks: dict[asyncio.Task[None], str] = {}
        self._aside = 0  # the passes that are waiting for a plugin, which do not count as busy workers
        self.concurrency = AdaptiveConcurrency(count, clock)
        self._dispatch_is_due = False
        self._to_refill = 0  # how many more passes the present batch may start
        self._refilled = asyncio.Event()
        self._progressed = clock.monotonic()
        queue.on_ready = self._wake

    def start(self, work: Work) -> None:
        self._work = work
        self._wake()

    async def stop(self, grace: float) -> None:
        self._work = None
        await self.finish(lambda _: True, grace)

    async def finish(self, chosen: Callable[[str], bool], grace: float) -> None:
        """Let the passes under way on these keys end, and cancel those that take too long."""
        if tasks := [task for task, key in self._tasks.items() if chosen(key)]:
            _, late = await asyncio.wait(tasks, timeout=grace)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)

    @contextmanager
    def aside(self) -> Iterator[None]:
        """While a pass waits for a plugin, another may take its place."""
        self._aside += 1
        self._wake()
        try:
            yield
        finally:
            self._aside -= 1

    async def refilled(self) -> None:
        """Call before a write. It waits until every pass that started in the same batch has made its decision."""
        await asyncio.sleep(0)
        await self._refilled.wait()

    def problem(self) -> str | None:
        """Why /livez fails, or None."""
        now, active = self._clock.monotonic(), self._queue.active
        waited = max(self._queue.oldest_age(), now - min(active.values(), default=now))
        if min(waited, now - self._progressed) > _STUCK_WITHOUT_PROGRESS:
            return f"work is waiting, and no pass has ended for {_STUCK_WITHOUT_PROGRESS} s"
        return next((f"stuck on {key}" for key, since in active.items() if now - since > _STUCK_IN_ONE_PASS), None)

    def _wake(self) -> None:
        if not self._dispatch_is_due:
            self._dispatch_is_due = True
            asyncio.get_running_loop().call_soon(self._dispatch)

    def _dispatch(self) -> None:
        self._dispatch_is_due = False
        if self._queue.depth(QueueClass.EDIT):
            self.concurrency.edited()
            self._fill(QueueClass.EDIT, self._count)
        # Refill only when half the workers are idle: decisions made back to back cost half, thanks to CPU caches.
        before, width = len(self._tasks), self.concurrency.width
        if not self._to_refill and before - self._aside <= width // 2:
            self._to_refill = width - before + self._aside
        if self._to_refill:
            self._fill(QueueClass.AFFECTED, width)
            self._fill(QueueClass.BACKLOG, width)
        started = len(self._tasks) - before
        self._to_refill = max(0, self._to_refill - started)
        if started and self._to_refill:  # objects that take turns are queued one at a time, so another may follow
            self._refilled.clear()
            self._wake()
        else:
            asyncio.get_running_loop().call_soon(self._refilled.set)  # after the last pass has decided

    def _fill(self, queue_class: QueueClass, width: int) -> None:
        while self._work and len(self._tasks) - self._aside < width and (key := self._queue.pop(queue_class)):
            task = asyncio.ensure_future(self._work(key, queue_class))
            self._tasks[task] = key
            task.add_done_callback(self._finished)

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._queue.done(self._tasks.pop(task))
        self._progressed = self._clock.monotonic()
        self._wake()
