"""Putting the controller together, and running it until it is told to stop."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from kubeadmiral_py.api import kinds
from kubeadmiral_py.api.kinds import Kind
from kubeadmiral_py.controller.binding.checkpoints import CheckpointWriter
from kubeadmiral_py.controller.binding.evictions import EvictionQueue
from kubeadmiral_py.controller.binding.freshness import FreshnessCheck
from kubeadmiral_py.controller.binding.writer import Writer
from kubeadmiral_py.controller.cache.bookkeeping import Bookkeeping
from kubeadmiral_py.controller.cache.informers import ControllerCache
from kubeadmiral_py.controller.compaction import Compaction
from kubeadmiral_py.controller.observability import gauges, limit_status
from kubeadmiral_py.controller.observability.metrics import Metrics
from kubeadmiral_py.controller.observability.problems import ProblemCounts
from kubeadmiral_py.controller.observability.reporter import Reporter
from kubeadmiral_py.controller.observability.takeover import TakeoverCheck
from kubeadmiral_py.controller.queue.event_handlers import EventHandlers
from kubeadmiral_py.controller.queue.unschedulable import UnschedulableQueue
from kubeadmiral_py.controller.reconciler import Reconciler
from kubeadmiral_py.controller.remote.plugins import RemotePlugins
from kubeadmiral_py.controller.remote.registration import Registrations
from kubeadmiral_py.controller.shadow import Shadow
from kubeadmiral_py.controller.sharding.handover import Handover
from kubeadmiral_py.controller.sharding.ownership import Ownership
from kubeadmiral_py.engine import Options, QueueClass, World
from kubeadmiral_py.errors import Error
from kubeadmiral_py.kube.client import Client
from kubeadmiral_py.kube.events import EventRecorder
from kubeadmiral_py.kube.queue import WorkQueue
from kubeadmiral_py.remote.caller import DEFAULT_CONCURRENCY
from kubeadmiral_py.runtime.election import ElectionConfig
from kubeadmiral_py.runtime.manager import Manager
from kubeadmiral_py.runtime.workers import Workers

log = logging.getLogger(__name__)

TICK, TIDY_INTERVAL = 0.5, 10.0
_EVENT_GRACE = 1.0  # seconds allowed at shutdown for writing the last Events


@dataclass(frozen=True, kw_only=True)
class Config(ElectionConfig):
    """What the flags of `run` set."""

    options: Options = field(default_factory=Options)
    workers: int = 16
    watch_seconds: int = 60
    plugin_concurrency: int = DEFAULT_CONCURRENCY
    lease_name: str = "kubeadmiral-py-scheduler"
    shadow: bool = False
    max_evictions: int | None = None  # per minute, over all replicas


class Controller:
    """Builds the controller's parts, and gives them to a manager along with the periodic chores."""

    def __init__(self, client: Client, config: Config) -> None:
        clock = self.clock = client.transport.clock
        self.config = config

        # What every part shares.
        world = self.world = World(config.options)
        queue = self.queue = WorkQueue(clock, len(QueueClass))
        ownership = self.ownership = Ownership(config.shards)

        # From the API server into the world.
        self.bookkeeping = Bookkeeping(world, client)
        self.cache = ControllerCache(world, client, ownership, self.bookkeeping, config.watch_seconds)
        metrics = self.metrics = Metrics(client, self.cache)
        reflectors = self.cache.reflectors

        # What puts keys on the queue.
        self.unschedulable = UnschedulableQueue(world, queue, clock)
        self.handlers = EventHandlers(world, queue, metrics, clock, None if config.shadow else self.unschedulable.turns)
        self.evictions = EvictionQueue(config.max_evictions, ownership, queue, client)

        # What takes them off, decides and writes.
        self.workers = Workers(queue, config.workers, clock)
        self.plugins = RemotePlugins(world, queue, self.workers, metrics, clock, config.plugin_concurrency)
        self.compaction = Compaction(world, queue, self.plugins.caller, clock)
        self.checkpoints = CheckpointWriter(world, queue, ownership, self.bookkeeping, reflectors[kinds.CONFIG_MAP])
        self.events = EventRecorder(client, "scheduler", self._is_busy)
        self.reporter = Reporter(self.events)
        self.problems = ProblemCounts(world, ownership, self.reporter.failing, self._is_busy, clock)
        self.limit_status = limit_status.LimitStatus(world, client, ownership)
        takeover = TakeoverCheck(world, client, self.events, metrics, ownership.may_write)
        self._registrations = Registrations(world, self.plugins.caller, self.events)
        self.reconciler = self._new_reconciler(client)
        self.shadow = Shadow(world, queue, self.plugins, clock) if config.shadow else None
        self.cache.listeners += [self._changed, takeover.changed, self.problems.changed]
        if self.shadow:
            self.cache.listeners.append(self.shadow.changed)
        self._register_gauges()

        # What runs them.
        manager = self.manager = Manager(self.cache, [self.workers])
        handover = Handover(world, ownership, self.cache, self.checkpoints, self.handlers, self.workers, manager)
        ownership.holds = lambda shard: not config.shadow and manager.holds(shard)
        manager.add(self._start_workers, self.events.run, takeover.run, self.problems.run)
        # Compaction has its own loop, since it may wait for a remote plugin.
        for interval, chore in ((TICK, self._tick), (TIDY_INTERVAL, self._tidy), (TIDY_INTERVAL, self._compact)):
            manager.add(partial(self._every, interval, chore))
        manager.add(partial(self._every, limit_status.INTERVAL, self.limit_status.update))
        manager.add_election(client, config, handover)
        manager.on_stop(self.events.flush, _EVENT_GRACE)

    def _new_reconciler(self, client: Client) -> Reconciler:
        writer = Writer(
            self.world,
            client,
            self.cache,
            self.bookkeeping,
            self.checkpoints,
            self.ownership,
            self.metrics,
            self.workers,
            FreshnessCheck(self.world, client, self.cache.reflectors[kinds.CLUSTER]),
        )
        return Reconciler(
            self.world,
            self.queue,
            self.clock,
            self.ownership,
            self.bookkeeping,
            self.plugins,
            writer,
            self.reporter,
            self.metrics,
            self.unschedulable,
            self.evictions,
            self.compaction,
        )

    def _register_gauges(self) -> None:
        sample, events = self.metrics.sample, self.events
        gauges.register(self.metrics, self.cache, self.ownership, self.reporter, self.problems)
        gauges.register_queue(self.metrics, self.queue, lambda: self.unschedulable.turns.waiting)
        sample("held_evictions", "Moves that wait for --max-evictions-per-minute.", lambda: len(self.evictions.held))
        sample(
            "pool_desired_clusters",
            "The clusters that a MaxFillUp profile needs.",
            lambda: self.compaction.desired,
            label="profile",
        )
        sample("events_waiting", "Events not written yet.", lambda: len(events))
        sample("events_dropped", "Events given up.", lambda: events.dropped, counter=True)
        if self.shadow:
            self.shadow.register(self.metrics)

    async def run(self, stop: asyncio.Event) -> None:
        """Work until `stop` is set, then finish the passes in progress and release the Leases."""
        try:
            await self.manager.run(stop)
        finally:
            await self.plugins.caller.keep_only(())

    async def _start_workers(self) -> None:
        counts = {"objects": len(self.world.objects), "clusters": len(self.world.clusters)}
        log.info("the caches have synced", extra=counts)
        self.workers.start((self.shadow or self.reconciler).reconcile)

    def _changed(self, kind: Kind, key: str, old: Any, new: Any) -> None:
        is_object = kind in kinds.OBJECTS
        if is_object and new is None:
            self.reporter.forget(key)
            self.plugins.forget(key)
            self.unschedulable.forget(key)
            self.evictions.forget(key)
        concerns_us = self.ownership.works_on(key) if is_object else bool(self.ownership.active)
        if concerns_us:
            self.handlers.changed(kind, key, old, new)

    async def _every(self, interval: float, chore: Callable[[], Awaitable[None]]) -> None:
        while True:
            await self.clock.sleep(interval)
            try:
                await chore()
            except Error as error:
                log.warning("cannot store or remove bookkeeping; it is retried", extra={"why": str(error)})

    async def _tick(self) -> None:
        """Wake the objects whose wait is over, and store checkpoints once the queue is empty."""
        self.plugins.probe()
        self.unschedulable.wake()
        self.evictions.wake()
        if self._leads():
            self._registrations.announce()
        if not (self._is_busy() or self.handlers.sweep_is_due):
            await self._store_checkpoints()

    async def _compact(self) -> None:
        if self.ownership.active:
            await self.compaction.round(may_move=self.ownership.may_write_any() and not self._is_busy())
        else:
            self.compaction.desired = {}

    async def _tidy(self) -> None:
        """Close unused plugin connections, put back deleted ConfigMaps and remove unused fleet revisions."""
        await self.plugins.caller.keep_only(self.world.profile_cache.remote_targets())
        if self.ownership.may_write_any():
            await self.bookkeeping.restore(self.ownership.may_write_any)
        guard = self._leads if self._leads() else None  # the other replicas delete nothing
        await self.bookkeeping.remove_unused(self.world.revisions_in_use().union(self.cache.foreign.values()), guard)
        await self._store_checkpoints()

    def _is_busy(self) -> bool:
        return bool(self.queue or self.unschedulable.turns.waiting)

    def _leads(self) -> bool:
        """Whether this replica does the fleet-wide chores. They go with the shard of the cluster-scoped objects."""
        return self.ownership.may_write("")

    async def _store_checkpoints(self) -> None:
        for number in self.checkpoints.due & self.ownership.active:
            await self.checkpoints.store(number)
