"""A hub with three real member clusters, a, b and c, and the sandbox's stand-ins. tests/members gets it as `fleet`."""

import asyncio
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from kubeadmiral_py.agent import admission
from kubeadmiral_py.agent.reporter import Timing
from kubeadmiral_py.api import crds, keys, kinds, times
from kubeadmiral_py.api.kinds import Kind
from kubeadmiral_py.kube.client import Scope
from kubeadmiral_py.kube.transport import ApiError
from kubeadmiral_py.sandbox import agents, joining, resources
from kubeadmiral_py.sandbox.member import HUB_FLAGS, running_members
from kubeadmiral_py.sandbox.plane import ControlPlane
from kubeadmiral_py.sandbox.resources import DEPLOYMENT, JOB, POD
from kubeadmiral_py.sandbox.standins import kubelet
from kubeadmiral_py.sandbox.standins.fleet import Pace, StandIns
from kubeadmiral_py.sandbox.standins.mirror import delete_now, is_deleted
from tests.support.build import NAMESPACE, counts_of, listed, policy
from tests.support.clock import JumpingClock
from tests.support.live import Live, install, until
from tests.support.replica import Replica

NAMES = ("a", "b", "c")
EVEN = {"a": 4, "b": 4, "c": 4}
PACE = Pace(pod_start=1, collection=0.3, probe=0.3)
AGENT_TIMING = Timing(pause=0.2, catch_up=0.1)
PATIENCE = 90  # seconds

_COMMAND = Path(sys.executable).with_name("kubeadmiral-py")
_IN_NAMESPACES = [kind for kind in resources.DELIVERED.values() if kind.namespaced]
_OWNED = (Kind("ReplicaSet", "replicasets", True, "apps/v1"), POD)


@contextmanager
def planes():
    with ControlPlane(*HUB_FLAGS) as hub, running_members(hub, NAMES) as members:
        asyncio.run(install(hub, crds.definitions(optional=True)))
        yield hub, members


def evenly(*clusters, mode="Divide", **spec):
    """The policy p, with equal weights. Weights from free CPU would round 6 replicas over three to 3, 1 and 2."""
    return policy(mode=mode, placement=listed(**{name: {"weight": 1} for name in clusters or NAMES}), **spec)


def workload(name="web", replicas=6, *, kind=DEPLOYMENT, policy="p", image="example.org/app:1", cpu="100m", claim=None):
    """A labelled Deployment, StatefulSet or Job, whose pods have the label app=NAME. It may mount a claim."""
    pod = {"containers": [{"name": "main", "image": image, "resources": {"requests": {"cpu": cpu}}}]}
    pod["terminationGracePeriodSeconds"] = 1  # `drain` waits it out
    if claim:
        pod["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]
    spec = {"template": {"metadata": {"labels": {"app": name}}, "spec": pod}}
    if kind is JOB:
        pod["restartPolicy"] = "Never"
        spec |= {"parallelism": replicas, "completions": replicas}
    else:
        spec |= {"replicas": replicas, "selector": {"matchLabels": {"app": name}}}
    return kind.manifest(name, NAMESPACE, metadata={"labels": {keys.POLICY_LABEL: policy}}, spec=spec)


def volume_claim(name="data"):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return resources.CLAIM.manifest(name, NAMESPACE, spec=spec)


async def finish_job(member, job):
    """Let a Job's running pods succeed. `member` is the Kubelet of their cluster."""
    status = {"phase": "Succeeded", "conditions": kubelet.conditions("False", times.format_time(member.clock.time()))}
    for pod in await member.client.items(Scope(POD, NAMESPACE, f"batch.kubernetes.io/job-name={job}")):
        if pod["status"].get("phase") == "Running":
            await member.client.patch(POD, kinds.key_of(pod), {"status": status}, status=True)


class Recorder:
    """A workload's pods after every event of the members' pod watches. A stopped member's pods run on."""

    def __init__(self, fleet, name):
        self._fleet, self._name = fleet, name
        self.ready, self.existing = [], []  # each a list of {member: count}
        self.record()

    def record(self, *_):
        for history, counts in ((self.ready, self._fleet.ready), (self.existing, self._fleet.existing)):
            if history[-1:] != [now := counts(self._name)]:
                history.append(now)

    def fewest_ready(self, *members):
        """The lowest total over these members, or over all."""
        return min(_totals(self.ready, members))

    def most_ready(self, *members):
        return max(_totals(self.ready, members))

    def most_existing(self, *members):
        """Ready or not, which is what a surge limits."""
        return max(_totals(self.existing, members))


def _totals(history, members):
    return [sum(counts.get(member, 0) for member in members or NAMES) for counts in history]


class Fleet(Live):
    """An emptied hub and members. The stand-ins run in the test's own loop, so a test must not block it."""

    patience, agent_timing = PATIENCE, AGENT_TIMING

    def __init__(self, hub, members, pace=PACE):
        super().__init__(hub)
        self._pace = pace
        self.clock = JumpingClock(time.time())  # the members' own controllers go by the real time
        self.members = {member.name: member for member in members}

    async def __aenter__(self):
        await super().__aenter__()
        try:
            await asyncio.gather(*(self._start(member) for member in self.members.values() if not member.processes))
            self.clients = {name: await self.connect(path=each.kubeconfig) for name, each in self.members.items()}
            await _empty(self.client, (*_IN_NAMESPACES, kinds.STATUS))
            await asyncio.gather(*map(_reset, self.clients.values()))
            await self._connect_members()
        except BaseException:
            await self.stack.aclose()
            raise
        return self

    async def _connect_members(self):
        await self.apply(*resources.type_configs(), *map(joining.federated_cluster, self.members.values()))
        stand_ins = StandIns(await self.connect(), self.clients, self._pace)
        self.kubelets = stand_ins.kubelets
        self._run_stand_ins(stand_ins.run())
        await joining.wait_until_joined(self.client)

    def _run_stand_ins(self, work):
        self._stand_ins = asyncio.create_task(work)
        self.stack.push_async_callback(self._stop_stand_ins)

    async def _stop_stand_ins(self):
        self._stand_ins.cancel()
        with suppress(asyncio.CancelledError):
            await self._stand_ins  # raises if one of them crashed

    # The scheduler

    async def start(self, *manifests, **config):
        """Apply to the hub, and run a scheduler in this process. Its `crash()` kills it."""
        await self.apply(*manifests)
        self.controller = await self.launch(**config)
        return self.controller

    def replica(self, *flags):
        """A scheduler in a process of its own. Its `kill()` kills it, as does the end of the test."""
        return self.stack.enter_context(Replica(self.plane, *flags))

    async def command(self, *arguments):
        """Run `kubeadmiral-py` against the hub, and give the CompletedProcess."""
        command = [_COMMAND, *arguments, f"--kubeconfig={self.plane.kubeconfig}"]
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 2 * self.patience}
        return await asyncio.to_thread(subprocess.run, command, **options)

    async def succeeds(self, *arguments):
        done = await self.command(*arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    # The hub

    async def object(self, name="web", namespace=NAMESPACE, kind=DEPLOYMENT):
        """A workload's federated object, once it has one."""
        return await self.until(lambda: self.client.find(kinds.OBJECT, _wrapper_key(name, namespace, kind)))

    async def counts(self, name="web", namespace=NAMESPACE, kind=DEPLOYMENT):
        return counts_of(await self.object(name, namespace, kind))

    async def collected(self, name="web", kind=DEPLOYMENT):
        """The collected fields, by cluster."""
        status = await self.client.find(kinds.STATUS, _wrapper_key(name, NAMESPACE, kind))
        return {entry["cluster"]: entry["collectedFields"] for entry in (status or {}).get("clusters", ())}

    async def scale(self, replicas, name="web", kind=DEPLOYMENT):
        await self.client.patch(kind, f"{NAMESPACE}/{name}", {"spec": {"replicas": replicas}})

    # The members

    def pods(self, member, name="web"):
        """A workload's pods that are not being deleted, as last watched."""
        pods = self.kubelets[member].all(POD)
        return [pod for pod in pods if pod["metadata"].get("labels", {}).get("app") == name and not is_deleted(pod)]

    def ready(self, name="web"):
        """The number of ready pods, for each member that has any."""
        return self._count(name, kubelet.is_serving)

    def existing(self, name="web"):
        return self._count(name, lambda pod: not kubelet.has_ended(pod))

    def _count(self, name, counts):
        found = {member: len(list(filter(counts, self.pods(member, name)))) for member in self.members}
        return {member: count for member, count in found.items() if count}

    async def runs(self, counts, name="web"):
        """Wait until the workload has just these pods, all of them ready."""
        try:
            await self.until(lambda: self.ready(name) == self.existing(name) == counts)
        except TimeoutError:
            raise AssertionError(f"wanted {counts}; {self.ready(name)} of {self.existing(name)} are ready") from None

    async def reports(self, available, name="web"):
        """Wait until the hub knows of these available replicas. A move does not wait for those reported unavailable."""

        async def matches():
            collected = await self.collected(name)
            found = {each: fields.get("status", {}).get("availableReplicas") for each, fields in collected.items()}
            return {each: count for each, count in found.items() if count} == available

        await self.until(matches)

    async def serves(self, counts, name="web"):
        """`runs`, and the hub knows it."""
        await self.runs(counts, name)
        await self.reports(counts, name)

    async def has_pods(self, counts, name="web"):
        """Wait until the workload has just these pods, ready or not."""
        try:
            await self.until(lambda: self.existing(name) == counts)
        except TimeoutError:
            raise AssertionError(f"wanted {counts}; there are {self.existing(name)}") from None

    def record(self, name="web"):
        recorder = Recorder(self, name)
        for each in self.kubelets.values():
            each.listeners.append(recorder.record)
        return recorder

    def hold(self):
        """Let no more pods become ready, in any member, until `release`. That stops a move halfway."""
        for each in self.kubelets.values():
            each.hold()

    def release(self):
        for each in self.kubelets.values():
            each.release()

    async def copy(self, member, name="web", kind=DEPLOYMENT):
        """What a member has under this name, or None."""
        return await self.clients[member].find(kind, f"{NAMESPACE}/{name}")

    async def set_nodes(self, member, *nodes):
        """`kubelet.node` makes them."""
        await kubelet.set_nodes(self.clients[member], nodes)

    async def start_agents(self, *members):
        """Run the agent of these members, or of all, until the test ends. It returns once each has reported."""
        clients = {name: self.clients[name] for name in members or NAMES}
        for name in clients:
            self.stack.push_async_callback(self.client.delete, kinds.NODE_REPORT, name)
        await self.stack.enter_async_context(agents.reporting(self.client, clients, self.agent_timing))

    async def stop_member(self, name):
        """Kill its control plane, and wait until the hub says that it is unready."""
        self.members[name].stop()
        await self._reported(name, ready=False)

    async def start_member(self, name):
        await self._start(self.members[name])
        await self._reported(name, ready=True)

    async def _start(self, member):
        member.start_server()  # not in a thread, whose end would kill the process
        await asyncio.to_thread(member.wait_until_ready)
        member.start_controllers()

    async def _reported(self, name, ready):
        async def is_reported():
            return resources.is_true(await self.client.get(kinds.CLUSTER, name), "Ready") == ready

        await self.until(is_reported)

    async def until(self, condition):
        """Like `live.until`, but patient, and it stops at once if a stand-in has crashed."""

        def checked():
            if self._stand_ins.done():
                self._stand_ins.result()
            return condition()

        return await until(checked, self.patience)


def _wrapper_key(name, namespace, kind):
    group = kind.api_version.rpartition("/")[0]
    return f"{namespace}/{name}-{kind.plural}" + (f".{group}" if group else "")


async def _reset(member):
    await _empty(member, (kinds.AUTOSCALER, *_IN_NAMESPACES, *_OWNED, admission.QUOTA, admission.LIMIT_RANGE))
    await kubelet.set_nodes(member)


async def _empty(client, emptied_kinds):
    async def is_empty():
        found = [
            (kind, manifest)
            for kind in emptied_kinds
            for manifest in await client.items(Scope(kind))
            if not manifest["metadata"]["namespace"].startswith(("kube-", "argocd"))
            and manifest["metadata"]["name"] != "kubernetes"
        ]
        for kind, manifest in found:
            with suppress(ApiError):  # replaced meanwhile, so the next round gets it
                await delete_now(client, kind, manifest)
        return not found

    await until(is_empty, PATIENCE)
