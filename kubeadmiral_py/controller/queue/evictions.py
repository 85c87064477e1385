"""Pacing the moves by which a cluster's change takes workloads off clusters."""

from collections import deque
from itertools import islice

from kubeadmiral_py.controller.config import QueueClass
from kubeadmiral_py.controller.sharding.ownership import Ownership
from kubeadmiral_py.engine import HELD_REASON, Decision, Notice
from kubeadmiral_py.kube.clock import Clock
from kubeadmiral_py.kube.queue import WorkQueue

_WINDOW = 60.0


class Evictions:
    def __init__(self, limit: int | None, ownership: Ownership, queue: WorkQueue, clock: Clock) -> None:
        self._limit, self._ownership, self._queue, self._clock = limit, ownership, queue, clock
        self._recent: deque[float] = deque()
        self.held: dict[str, None] = {}  # in the order in which they will go

    def admits(self, key: str, decision: Decision) -> bool:
        if self._limit is not None and decision.evicts:
            if self._allowance() <= 0:
                self.held.setdefault(key)
                return False
            self._recent.append(self._clock.monotonic())
        self.forget(key)
        return True

    def refund(self, decision: Decision) -> None:
        """The write of an admitted outcome certainly did not land."""
        if decision.evicts and self._recent:
            self._recent.pop()

    def notice(self, decision: Decision) -> Notice:
        pace = f"--max-evictions-per-minute is {self._limit}"
        return Notice(f"the move is held, since {pace}: {decision.trigger.cause}", HELD_REASON)

    def forget(self, key: str) -> None:
        self.held.pop(key, None)

    def wake(self) -> None:
        for key in list(islice(self.held, max(0, self._allowance()))):
            self._queue.add(key, QueueClass.AFFECTED)

    def _allowance(self) -> int:
        now = self._clock.monotonic()
        while self._recent and self._recent[0] <= now - _WINDOW:
            self._recent.popleft()
        # The limit is the whole scheduler's, so a replica has its shards' share of it.
        share = max(1, (self._limit or 0) * len(self._ownership.active) // self._ownership.shards)
        return share - len(self._recent)
