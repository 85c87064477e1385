"""The bridge and the scheduler on a bare API server, where a test plays Argo CD. tests/argocd gets it as `hub`."""

import asyncio
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from kubeadmiral_py.api import keys, kinds, placements, reported_workloads, times
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.api.reported_workloads import Autoscaler, Workload
from kubeadmiral_py.argocd import conditions
from kubeadmiral_py.argocd.clusters import TIME_TO_BE_SEEN
from kubeadmiral_py.argocd.config import Config
from kubeadmiral_py.argocd.manager import Bridge
from kubeadmiral_py.kube.client import Scope
from kubeadmiral_py.sandbox.argocd import manifests
from kubeadmiral_py.sandbox.argocd.manifests import NAMESPACE
from kubeadmiral_py.sandbox.serverform import without_server_fields
from tests.support import build
from tests.support.clock import JumpingClock
from tests.support.command import invoke
from tests.support.live import Live, until

PATIENCE = 120
TOKEN = "credential-that-must-not-leak"
EVEN = {"a": 4, "b": 4, "c": 4}
# What an Application lists in status.resources
SERVICE = [
    {"group": "apps", "kind": "Deployment", "namespace": "shop", "name": "web"},
    {"kind": "Service"},
    {"group": "batch", "kind": "Job", "hook": True},
]
AUTOSCALED = [*SERVICE, {"group": "autoscaling", "kind": "HorizontalPodAutoscaler"}]
WEB = "Deployment shop/web"
DATABASE = [{"group": "apps", "kind": "StatefulSet"}, {"kind": "PersistentVolumeClaim"}]
OWN_KINDS = (
    *(kinds.PLACEMENT, kinds.APPLICATION_SET, kinds.APPLICATION),
    *(kinds.SECRET, kinds.WORKLOAD_REPORT, kinds.DELETION_PERMIT),
)


def secret(name, labels=None, *, called=None):
    data = {"name": name, "server": f"https://{called or name}.invalid", "config": f'{{"bearerToken": "{TOKEN}"}}'}
    return manifests.cluster_secret(f"cluster-{called or name}", data, labels or {})


def secrets(names="abc"):
    return [secret(name) for name in names]


def policy(name="p", mode="Divide", **spec):
    return build.policy(name, mode, namespace=NAMESPACE, **spec)


def placement(name="web", replicas=12, **spec):
    spec = {"policy": "p", "replicas": replicas, "requests": {"cpu": "1"}} | spec
    return kinds.PLACEMENT.manifest(name, NAMESPACE, spec={field: v for field, v in spec.items() if v is not None})


def application(
    cluster, replicas, *, of="web", health="Healthy", compared=None, sync="Synced", destination=None, lists=SERVICE
):
    """`compared` is the count of the source that Argo CD last compared, if that is not the present one."""

    def source(count):
        kustomize = {"namespace": "shop", "replicas": [{"name": of, "count": str(count)}]}
        return {"repoURL": "file:///shop", "kustomize": kustomize}

    metadata = {"labels": {keys.PLACEMENT_LABEL: of}, "annotations": {keys.APPLICATION_REPLICAS: str(replicas)}}
    spec = {"destination": destination or {"name": cluster}, "source": source(replicas)}
    compared_to = {"source": source(replicas if compared is None else compared)}
    status = {"health": {"status": health}, "sync": {"status": sync, "comparedTo": compared_to}, "resources": lists}
    return kinds.APPLICATION.manifest(f"{of}-{cluster}", NAMESPACE, metadata=metadata, spec=spec, status=status)


def applications(counts):
    return [application(cluster, replicas) for cluster, replicas in counts.items()]


def application_set(generator, name="web"):
    return kinds.APPLICATION_SET.manifest(name, NAMESPACE, spec={"generators": [generator]})


def by_label(name, label=keys.DECIDED_LABEL):
    return {"clusterDecisionResource": {"labelSelector": {"matchLabels": {label: name}}}}


def by_name(name):
    return {"clusterDecisionResource": {"name": name}}


def generated(manifest, owner="web"):
    reference = {"apiVersion": kinds.APPLICATION_SET.api_version, "kind": "ApplicationSet", "name": owner, "uid": owner}
    return merge(manifest, {"metadata": {"ownerReferences": [reference]}})


def pruning(manifest, owner="web"):
    """As an ApplicationSet makes it by default: its deletion deletes its resources."""
    return merge(generated(manifest, owner), {"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}})


def report(cluster, observed, cpu=100):
    size = {"cpu": str(cpu), "memory": "1Ti", "pods": "110"}
    status = {"observedAt": times.format_time(observed), "nodes": [{"count": 1, "allocatable": size, "free": size}]}
    return kinds.NODE_REPORT.manifest(cluster, status=status)


def pods(desired, available=None, *, bounds=None, **fields):
    """A workload as an agent reports it."""
    available, autoscaler = desired if available is None else available, bounds and Autoscaler(*bounds)
    return Workload(desired, desired, desired, available, available, autoscaler=autoscaler, **fields)


def workload_report(cluster, observed, workloads):
    status = {"observedAt": times.format_time(observed), **reported_workloads.encode(workloads)}
    return kinds.WORKLOAD_REPORT.manifest(cluster, status=status)


def object_key(name="web"):
    return f"{NAMESPACE}/{name}-{placements.TYPE_CONFIG_NAME}"


def as_backed_up(kind, manifest):
    """Without its status, or anything else that the server sets."""
    saved = {field: value for field, value in manifest.items() if field != "status"}
    return without_server_fields(saved | {"apiVersion": kind.api_version, "kind": kind.name})


class RunningBridge(Bridge):
    def __init__(self, client, config):
        super().__init__(client, config)
        self.versions, self.stopping, self.transport = {}, asyncio.Event(), client.transport
        for kind, reflector in self.cache.reflectors.items():
            reflector.on_delivered = lambda key, version, kind=kind: self.versions.update({(kind, key): version})
        self.unready = self.manager.unready
        self.task = asyncio.create_task(self.manager.run(self.stopping))

    async def stop(self):
        self.stopping.set()
        if not self.task.cancelled():
            await self.task

    async def crash_after(self, writes):
        """Die when the server has taken that many writes, before the last one's answer is read."""
        taken = []

        def count(request, status):
            taken.extend([request] if request.method != "GET" else [])
            if len(taken) == writes:
                self.passes.pause()
                self.task.cancel()

        self.transport.on_reply = count
        await until(self.task.done, PATIENCE)
        assert self.task.cancelled()

    def is_idle(self):
        if self.task.done():
            self.task.result()
        queues = (loop.queue or loop.queue.active or loop.queue.backing_off for loop in self.passes.loops)
        return self.leads() and not (self.passes.sweep_is_due or any(queues))

    def metric(self, name, **labels):
        """The sum over the series that have these labels."""
        samples = (sample for family in self.metrics.registry.collect() for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == f"kubeadmiral_py_{name}" and labels.items() <= s.labels.items()
        )

    @property
    def writes(self):
        return sum(self.metric("api_requests_total", method=method) for method in ("POST", "PUT", "PATCH", "DELETE"))


class Hub(Live):
    def __init__(self, plane):
        super().__init__(plane)
        self.clock, self.bridge = JumpingClock(time.time()), None  # creation times are the server's

    async def __aenter__(self):
        await super().__aenter__()
        await self.wipe(*OWN_KINDS)
        return self

    async def launch_bridge(self, path=None, **config):
        bridge = RunningBridge(await self.connect(path=path), Config(**config))
        self.stack.push_async_callback(lambda: asyncio.sleep(0) if bridge.task.done() else bridge.stop())
        return bridge

    async def start(self, *manifests, **config):
        """The Placements come last, when the scheduler has surely seen the clusters."""
        last = [each for each in manifests if each["kind"] == kinds.PLACEMENT.name]
        await self.apply(*(each for each in manifests if each not in last))
        self.controller, self.bridge = await self.launch(), await self.launch_bridge(**config)
        await self.settle()
        self.clock.advance(TIME_TO_BE_SEEN)
        if last:
            await self.change(*last)

    async def change(self, *manifests):
        await super().change(*manifests)
        if any(each["kind"] == kinds.SECRET.name for each in manifests):
            self.clock.advance(TIME_TO_BE_SEEN)

    async def serving(self, *manifests, **config):
        """12 replicas on a, b and c, which Argo CD has delivered."""
        await self.start(*secrets(), policy(), placement(), *manifests, **config)
        await self.change(*applications(EVEN))
        assert await self.decisions() == EVEN

    async def report(self, **clusters):
        """What each of these clusters' agents finds of web: a workload, a count of available pods, or None."""
        found = {name: pods(each) if isinstance(each, int) else each for name, each in clusters.items()}
        now = self.clock.time()
        await self.change(*(workload_report(name, now, {WEB: each} if each else {}) for name, each in found.items()))

    async def weights(self):
        return {each["clusterName"]: each.get("weight") for each in (await self.placement())["status"]["clusters"]}

    async def command(self, *words):
        """Its exit code and output. It has a process of its own, since `drain` exits while its watches connect."""
        line = [Path(sys.executable).with_name("kubeadmiral-py"), *words, f"--kubeconfig={self.plane.kubeconfig}"]
        done = await asyncio.to_thread(subprocess.run, line, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    async def problems(self):
        """What `status` lists, by kind."""
        result = await asyncio.to_thread(invoke, "status", "-o", "json", f"--kubeconfig={self.plane.kubeconfig}")
        return {each["kind"]: each["message"] for each in msgspec.json.decode(result.stdout)["problems"]}

    async def stop(self):
        await asyncio.gather(self.bridge.stop(), self.controller.stop())

    async def settle(self):
        """Until both have seen all that the server holds, and have nothing left to do."""
        running = [each for each in (self.controller, self.bridge) if not each.task.done()]
        async with asyncio.timeout(PATIENCE):
            while True:
                await until(lambda: all(each.is_idle() for each in running), PATIENCE)
                seen = [dict(each.versions) for each in running]
                held = await self.versions(self.bridge.cache.reflectors)
                if not all(self._has_seen(each, held) for each in running):
                    continue
                if all(each.is_idle() for each in running) and seen == [each.versions for each in running]:
                    return

    def _has_seen(self, process, held):
        both = process.cache.reflectors.keys() & self.bridge.cache.reflectors.keys()
        known = {at: version for at, version in process.versions.items() if version and at[0] in both}
        return known == {at: version for at, version in held.items() if at[0] in both}

    async def advance(self, seconds):
        self.clock.advance(seconds)
        await self.settle()

    async def delete(self, kind, name):
        await self.client.delete(kind, f"{NAMESPACE}/{name}" if kind.namespaced and "/" not in name else name)
        await self.settle()

    async def respecify(self, name="web", **spec):
        await self.client.patch(kinds.PLACEMENT, f"{NAMESPACE}/{name}", {"spec": spec})
        await self.settle()

    async def placement(self, name="web"):
        return await self.client.get(kinds.PLACEMENT, f"{NAMESPACE}/{name}")

    async def decisions(self, name="web"):
        """None if the status has no list, which is not the same to Argo CD as an empty one."""
        found = await self.placement(name)
        return placements.decisions(found) if "decisions" in found["status"] else None

    async def condition(self, condition="Scheduled", name="web"):
        found = conditions.find(await self.placement(name), condition)
        return found["status"], found["reason"], found["message"]

    async def cluster(self, name):
        return await self.client.find(kinds.CLUSTER, name)

    async def backup(self, *saved):
        return {kind: [as_backed_up(kind, each) for each in await self.client.items(Scope(kind))] for kind in saved}

    async def published(self):
        """A list of the present decisions, which grows by every later one that Argo CD might have read."""
        scope, seen = Scope(kinds.PLACEMENT), []
        page = await anext(self.client.pages(scope))

        def see(encoded):
            manifest = msgspec.json.decode(encoded)
            assert manifest["status"]
            if "decisions" in manifest["status"] and placements.decisions(manifest) not in seen:
                seen.append(placements.decisions(manifest))

        for item in page.items:
            see(item)

        async def follow():
            async for event in self.client.watch(scope, page.version, 3600):
                if event.type != "BOOKMARK":
                    see(event.object)

        async def finish():
            following.cancel()
            with suppress(asyncio.CancelledError):
                await following

        following = asyncio.create_task(follow())
        self.stack.push_async_callback(finish)
        return seen
