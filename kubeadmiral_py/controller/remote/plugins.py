"""Remote plugins in the controller: a slow one holds no worker, and a dead one's objects wait for its return."""

from collections import OrderedDict
from collections.abc import Callable

from kubeadmiral_py.api.calls import Call
from kubeadmiral_py.controller.observability.metrics import Metrics
from kubeadmiral_py.controller.remote.limiter import ProfileLimiter
from kubeadmiral_py.controller.remote.recheck import rechecked
from kubeadmiral_py.engine import Decision, QueueClass, Steps, World
from kubeadmiral_py.errors import PluginError, SchedulingError
from kubeadmiral_py.kube.clock import Clock
from kubeadmiral_py.kube.queue import WorkQueue
from kubeadmiral_py.remote.caller import Caller
from kubeadmiral_py.remote.health import Health
from kubeadmiral_py.runtime.workers import Workers

_SLOTS_PER_PROFILE = 16
_LONGEST_RETRY_DELAY = 4.0


class RemotePlugins:
    """Makes the calls that decisions yield, and arranges the retry of an object whose plugin failed."""

    def __init__(
        self, world: World, queue: WorkQueue, workers: Workers, metrics: Metrics, clock: Clock, concurrency: int
    ) -> None:
        self._world, self._queue, self._workers, self._metrics = world, queue, workers, metrics
        self.caller = Caller(clock.monotonic, concurrency)
        self.caller.on_call = self._called
        self.limiter = ProfileLimiter(queue)
        self._parked: dict[Health, OrderedDict[str, None]] = {}
        self.bound: dict[str, set[tuple[str, ...]]] = {}  # until the write lands, so that a retry does not bind again

    async def drive(self, key: str, queue_class: int, decide: Callable[[], Steps[Decision]]) -> Decision | None:
        """Run a decision to its end, making the calls that it yields.

        None if the object has to wait for its turn with the plugins. A decision with bind calls keeps its slot.
        """
        obj = self._world.object(key)
        profile = self._world.profile_of(obj) if obj else None
        if profile and profile.reads_peers and any(plugin.target for plugin in profile.plugins.values()):
            steps, width = rechecked(decide), 1  # one at a time, since each placement makes other replies stale
        else:
            steps, width = decide(), _SLOTS_PER_PROFILE
        profile_name = profile.name if profile else ""
        try:
            call = next(steps)
        except StopIteration as stop:
            decision: Decision = stop.value
            if decision.binds and not self.limiter.enter(profile_name, width, key, queue_class):
                return None
        else:
            if not self.limiter.enter(profile_name, width, key, queue_class):
                return None
            with self._workers.aside():
                decision = await self.caller.run(steps, call)
        if not decision.binds:
            self.limiter.leave(key)
        return decision

    async def bind(self, key: str, decision: Decision) -> None:
        """Make the decision's bind calls, except those that an earlier try has made."""
        for call in decision.binds:
            binding = call.subject["metadata"].get("uid", ""), call.plugin, call.clusters[0].name
            if binding not in self.bound.get(key, ()):
                try:
                    with self._workers.aside():
                        await self.caller.make(call)
                except SchedulingError as error:
                    raise PluginError(call.plugin, call.stage, str(error)) from None
                if key in self._world.objects:
                    self.bound.setdefault(key, set()).add(binding)
        self.limiter.leave(key)

    def retry(self, key: str, error: PluginError) -> bool:
        """Retry the object soon, or park it if its plugin is down. False if the plugin is not a remote one."""
        obj = self._world.object(key)
        profile = self._world.profile_of(obj) if obj else None
        target = profile.plugins[error.plugin].target if profile and error.plugin in profile.plugins else None
        if target is None:
            return False
        if (health := self.caller.health(target, error.stage)) and health.is_down:
            self._parked.setdefault(health, OrderedDict())[key] = None
        else:
            self._queue.retry(key, QueueClass.AFFECTED, _LONGEST_RETRY_DELAY)
        return True

    def probe(self) -> None:
        """Wake all the parked objects of a plugin that is back. While it is down, wake them in turn to test it."""
        for health, waiting in list(self._parked.items()):
            count = len(waiting)
            if health.is_down:
                count = min(1, count) if health.admits else 0
            for _ in range(count):
                self._queue.add(waiting.popitem(last=False)[0], QueueClass.AFFECTED)
            if not waiting:
                del self._parked[health]

    def forget(self, key: str) -> None:
        self.limiter.forget(key)
        self.bound.pop(key, None)
        for waiting in self._parked.values():
            waiting.pop(key, None)

    def _called(self, call: Call, succeeded: bool) -> None:
        self._metrics.plugin_calls.labels(call.plugin, call.stage, "success" if succeeded else "error").inc()
