"""Remote plugins in the controller: a slow one holds no worker, and a dead one's objects wait for its return."""

import time
from collections import OrderedDict

from kubeadmiral_py.api.calls import Call, Target
from kubeadmiral_py.controller.config import Priority
from kubeadmiral_py.controller.lanes import Lanes
from kubeadmiral_py.controller.metrics import Metrics
from kubeadmiral_py.controller.workers import Workers
from kubeadmiral_py.engine.decide import decide
from kubeadmiral_py.engine.outcome import Outcome
from kubeadmiral_py.engine.turn import USUAL, Ask
from kubeadmiral_py.engine.world import World
from kubeadmiral_py.errors import PluginError, SchedulingError
from kubeadmiral_py.kube.clock import Clock
from kubeadmiral_py.kube.queue import WorkQueue
from kubeadmiral_py.remote.caller import Caller

_LANE_WIDTH = 16
_LONGEST_RETRY_DELAY = 4.0


class Plugins:
    def __init__(
        self, world: World, queue: WorkQueue, workers: Workers, metrics: Metrics, clock: Clock, concurrency: int
    ) -> None:
        self._world, self._queue, self._workers, self._metrics, self._clock = world, queue, workers, metrics, clock
        self.caller = Caller(clock.monotonic, concurrency)
        self.caller.on_call = self._called
        self.lanes = Lanes(queue)
        self._parked: dict[int, tuple[Target, OrderedDict[str, None]]] = {}  # by the target's identity
        self.bound: dict[str, set[tuple[str, str]]] = {}  # until the write lands, so that a retry does not bind again

    async def decide(self, key: str, priority: int, ask: Ask = USUAL) -> Outcome | None:
        """None if it has to wait for its turn with the plugins."""
        steps = decide(self._world, key, self._clock.time(), ask._replace(stopwatch=time.perf_counter))
        try:
            call = next(steps)
        except StopIteration as stop:
            self.lanes.leave(key)
            outcome: Outcome = stop.value
            return outcome
        obj = self._world.object(key)
        profile = self._world.profile_of(obj) if obj else None
        # An object must see where its peers went, so those go one at a time.
        width = 1 if profile and profile.reads_peers else _LANE_WIDTH
        if not self.lanes.enter(profile.name if profile else "", width, key, priority):
            return None
        try:
            with self._workers.aside():
                return await self.caller.finish(steps, call)
        finally:
            self.lanes.leave(key)

    async def bind(self, key: str, outcome: Outcome) -> None:
        for call in outcome.binds:
            binding = call.plugin, call.clusters[0].name
            if binding not in self.bound.get(key, ()):
                try:
                    with self._workers.aside():
                        await self.caller.make(call)
                except SchedulingError as error:
                    raise PluginError(call.plugin, call.stage, str(error)) from None
                self.bound.setdefault(key, set()).add(binding)

    def retry(self, key: str, error: PluginError) -> bool:
        """False if the plugin is not a remote one."""
        obj = self._world.object(key)
        profile = self._world.profile_of(obj) if obj else None
        target = profile.plugins[error.plugin].target if profile and error.plugin in profile.plugins else None
        if target is None:
            return False
        if self.caller.is_down(target):
            self._parked.setdefault(id(target), (target, OrderedDict()))[1][key] = None
        else:
            self._queue.retry(key, Priority.AFFECTED, _LONGEST_RETRY_DELAY)
        return True

    def probe(self) -> None:
        """Wake one object of each dead plugin, and all of one that is back or was replaced."""
        for identity, (target, waiting) in list(self._parked.items()):
            for _ in range(min(1, len(waiting)) if self.caller.is_down(target) else len(waiting)):
                self._queue.add(waiting.popitem(last=False)[0], Priority.AFFECTED)
            if not waiting:
                del self._parked[identity]

    def forget(self, key: str) -> None:
        self.lanes.forget(key)
        self.bound.pop(key, None)

    def _called(self, call: Call, succeeded: bool) -> None:
        self._metrics.plugin_calls.labels(call.plugin, call.stage, "success" if succeeded else "error").inc()
