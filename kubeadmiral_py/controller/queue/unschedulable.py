"""Waking the objects that wait for something other than a trigger: room, a deadline, or a cluster's readiness."""

import math

from kubeadmiral_py.controller.queue.turns import Turns
from kubeadmiral_py.engine import Decision, QueueClass, Wait, WaitChecker, World
from kubeadmiral_py.kube.clock import Clock
from kubeadmiral_py.kube.queue import WorkQueue

_BETWEEN_REVIEWS = 10.0  # so that two reviews that disagree cannot flood the API server


class UnschedulableQueue:
    """Holds the objects that wait, and queues each again when its answer may have changed."""

    def __init__(self, world: World, queue: WorkQueue, clock: Clock) -> None:
        self._world, self._queue, self._clock = world, queue, clock
        self._waits: dict[str, Wait] = {}
        self._looked_at: object = None
        self.turns = Turns(world, queue, clock)  # it holds those that have pending replicas

    def decided(self, key: str, decision: Decision) -> None:
        """Record what the object waits for after this decision, if anything."""
        self.turns.add(decision.wakes, QueueClass.AFFECTED)
        if decision.requeue_at < math.inf and not self.turns.follows_another(key):
            self._queue.add_after(key, QueueClass.AFFECTED, max(0.0, decision.requeue_at - self._clock.time()))
        if decision.moves and self._world.acts_without_trigger(key):
            self._queue.add(key, QueueClass.BACKLOG)  # its new clusters may have taints that set a new deadline
        elif decision.patch and decision.result and decision.result.hold:  # the guard's review may find a way out
            if decision.trigger.cause:
                self._queue.add(key, QueueClass.BACKLOG)
            else:
                self._queue.add_after(key, QueueClass.BACKLOG, _BETWEEN_REVIEWS)
        if decision.waits and not (decision.wait and decision.wait.cohort):
            self._waits[key] = decision.wait or Wait(
                decision.cycle.index if decision.cycle else self._world.fleet.index
            )
            self._looked_at = None  # room may have appeared during the write
        else:
            self._waits.pop(key, None)

    def forget(self, key: str) -> None:
        self.turns.forget(key)
        self._waits.pop(key, None)

    def wake(self) -> None:
        """Queue the objects whose wait is over, by priority and then by age."""
        world, now = self._world, self._clock.time()
        world.capacity.expire(now)
        self.turns.wake()
        if not self._waits:
            return
        if self._looked_at == (present := WaitChecker.basis(world, now)):
            return
        self._looked_at = present
        checker = WaitChecker(world, now)
        for key in world.in_serving_order(key for key, wait in self._waits.items() if checker.is_over(wait)):
            del self._waits[key]
            self._queue.add(key, QueueClass.AFFECTED)
