"""The agent's two loops: one reports the member's nodes, and the other the workloads that Argo CD delivered."""

import asyncio
import logging
from dataclasses import dataclass

from kubeadmiral_py.agent import report
from kubeadmiral_py.agent.cache import Cache
from kubeadmiral_py.agent.publisher import Publisher
from kubeadmiral_py.agent.workloads import Workloads
from kubeadmiral_py.api import reported_workloads
from kubeadmiral_py.api.kinds import NODE_REPORT, WORKLOAD_REPORT, Manifest
from kubeadmiral_py.kube.client import Client
from kubeadmiral_py.kube.reflector import ASK_AGAIN_AFTER, NOT_SERVED
from kubeadmiral_py.runtime.manager import Manager

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Timing:
    """The agent's pace, in seconds."""

    pause: float = 10  # between checks of the nodes, so writes are at least this far apart
    workload_pause: float = 2  # the same for the workloads, which moves and load balancers wait for
    renewal: float = 40  # the age at which an unchanged report is written again
    catch_up: float = 1  # how long the watches must have been open before we trust the cache


class Agent:
    """Keeps one cluster's reports current. It needs a client for the member that nothing else uses."""

    def __init__(self, cluster: str, member: Client, hub: Client, timing: Timing) -> None:
        self._cluster, self._member, self._hub, self._timing = cluster, member, hub, timing
        self._clock, self._cache = member.transport.clock, Cache(member, timing.catch_up)
        self._nodes = Publisher(NODE_REPORT, cluster, hub, self._cache, self._summarize_nodes)

    def unready(self) -> str | None:
        """Why /readyz fails, or None while the hub's NodeReport is current."""
        unwritten = None if self._nodes.written else "no report is written yet"
        return self._cache.problem() or self._nodes.failure or unwritten

    async def run(self, stop: asyncio.Event) -> None:
        """Report until told to stop. The last reports stay on the hub, where they expire."""
        manager = Manager(self._cache)
        manager.add(self._report_nodes, self._report_workloads)
        await manager.run(stop)

    async def _report_nodes(self) -> None:
        while True:
            if self._cache.problem():
                await self._clock.sleep(self._timing.catch_up)
                continue
            await self._nodes.publish(self._timing.renewal)
            if why := self._nodes.failure:
                log.warning("a write failed, and is retried", extra={"cluster": self._cluster, "why": why})
            await self._clock.sleep(self._timing.pause)

    async def _summarize_nodes(self) -> Manifest:
        nodes, fields = self._cache.describe(self._cache.unread())
        # A large cluster takes seconds, during which the watches and the probes must go on.
        summary = await asyncio.to_thread(report.summarize, nodes, self._cache.waiting()) | fields
        if left_out := len(nodes) - sum(group["count"] for group in summary["nodes"]):
            log.warning("the nodes' taints vary too much for one report", extra={"nodes left out": left_out})
        return summary

    async def _report_workloads(self) -> None:
        async with self._member.sibling() as client, asyncio.TaskGroup() as group:
            workloads = Workloads(client, self._timing.catch_up)
            group.create_task(workloads.run())
            await self._publish_workloads(workloads)

    async def _publish_workloads(self, workloads: Workloads) -> None:
        async def summarize() -> Manifest:
            return reported_workloads.encode(workloads.by_name())

        publisher, logged = Publisher(WORKLOAD_REPORT, self._cluster, self._hub, workloads, summarize), None
        while True:
            if not workloads.problem():
                await publisher.publish(self._timing.renewal)
            is_refused = publisher.error is not None and publisher.error.status in NOT_SERVED
            why = publisher.failure
            if publisher.written and "workloads" not in publisher.written:
                why = "there are too many for one report"
            # A hub without Argo CD need not have the CRD, and its members have nothing to report.
            if why != logged and (not is_refused or workloads.by_name()):
                logged = why
                if why:
                    log.warning("the workloads are not being reported", extra={"cluster": self._cluster, "why": why})
            await self._clock.sleep(ASK_AGAIN_AFTER if is_refused else self._timing.workload_pause)
