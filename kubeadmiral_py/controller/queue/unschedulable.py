"""Waking the objects that wait for something other than a trigger: room, a deadline, or a cluster's readiness."""

import math
from typing import NamedTuple

from kubeadmiral_py.engine import Decision, Fleet, FleetIndex, Mask, QueueClass, World
from kubeadmiral_py.kube.clock import Clock
from kubeadmiral_py.kube.queue import WorkQueue


class _Wait(NamedTuple):
    fleet_index: FleetIndex  # the one that it was decided on: a new one may change the answer
    full: Mask | None  # the clusters on which it waits for room


class UnschedulableQueue:
    """Holds the objects that wait, and queues each again when its answer may have changed."""

    def __init__(self, world: World, queue: WorkQueue, clock: Clock) -> None:
        self._world, self._queue, self._clock = world, queue, clock
        self._waits: dict[str, _Wait] = {}
        self._looked_at: tuple[Fleet, int] | None = None

    def decided(self, key: str, decision: Decision) -> None:
        """Record what the object waits for after this decision, if anything."""
        result, cycle = decision.result, decision.cycle
        if decision.requeue_at < math.inf:
            self._queue.add_after(key, QueueClass.AFFECTED, max(0.0, decision.requeue_at - self._clock.time()))
        if decision.moves and self._world.acts_without_trigger(key):
            self._queue.add(key, QueueClass.BACKLOG)  # its new clusters may have taints that set a new deadline
        if decision.waits:
            index = cycle.index if cycle else self._world.fleet.index
            self._waits[key] = _Wait(index, result.full if result else None)
            self._looked_at = None  # room may have appeared during the write
        else:
            self.forget(key)

    def forget(self, key: str) -> None:
        self._waits.pop(key, None)

    def wake(self) -> None:
        """Queue, oldest first, the objects for which the fleet index has changed or room has appeared."""
        world, now = self._world, self._clock.time()
        capacity = world.capacity
        capacity.expire(now)
        if not self._waits or self._looked_at == (world.fleet, capacity.releases):
            return
        fleet = world.fleet
        self._looked_at = fleet, capacity.releases
        has_room: dict[int, Mask] = {}  # by id(request): equal requests are one shared object
        due = []
        for key, wait in self._waits.items():
            if wait.fleet_index is not fleet.index:
                due.append(key)
            elif wait.full is not None and (obj := world.object(key)):
                request = obj.template.demand.full
                if id(request) not in has_room:
                    has_room[id(request)] = capacity.fitting(fleet, request, now) > 0
                if (has_room[id(request)] & wait.full).any():
                    due.append(key)
        for key in world.oldest_first(due):
            del self._waits[key]
            self._queue.add(key, QueueClass.AFFECTED)
