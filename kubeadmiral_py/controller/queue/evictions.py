"""The objects whose moves wait for --max-evictions-per-minute."""

from itertools import islice

from kubeadmiral_py.controller.sharding.ownership import Ownership
from kubeadmiral_py.engine import Decision, EvictionLimit, Permit, QueueClass
from kubeadmiral_py.kube.clock import Clock
from kubeadmiral_py.kube.queue import WorkQueue


class EvictionQueue:
    """Tells the engine's `EvictionLimit` which evictions were made, and wakes the held objects as it allows more."""

    def __init__(self, per_minute: int | None, ownership: Ownership, queue: WorkQueue, clock: Clock) -> None:
        self._limit = None if per_minute is None else EvictionLimit(per_minute)
        self._ownership, self._queue, self._clock = ownership, queue, clock
        self.held: dict[str, None] = {}  # in the order in which they will go

    def permits(self) -> tuple[Permit, ...]:
        return (self._shared_out(self._limit),) if self._limit else ()

    def decided(self, key: str, decision: Decision) -> None:
        if decision.held:
            self.held.setdefault(key)
            return
        self.forget(key)
        if self._limit and decision.evicts:
            self._limit.record(self._clock.time())

    def refund(self, decision: Decision) -> None:
        """The decision's write certainly did not land."""
        if self._limit and decision.evicts:
            self._limit.refund()

    def forget(self, key: str) -> None:
        self.held.pop(key, None)

    def wake(self) -> None:
        if self._limit:
            allowance = self._shared_out(self._limit).allowance(self._clock.time())
            for key in list(islice(self.held, max(0, allowance))):
                self._queue.add(key, QueueClass.AFFECTED)

    def _shared_out(self, limit: EvictionLimit) -> EvictionLimit:
        """The limit is the whole scheduler's, so a replica has its shards' share of it."""
        limit.share = max(1, limit.per_minute * len(self._ownership.active) // self._ownership.shards)
        return limit
