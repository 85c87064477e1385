"""The members, with the real Argo CD in place of KubeAdmiral's stand-ins. tests/members gets it as `argo`."""

import asyncio
import os
import re
import subprocess
import sys
from contextlib import AsyncExitStack, contextmanager, suppress
from pathlib import Path

import yaml

from kubeadmiral_py.agent.reporter import Timing
from kubeadmiral_py.api import kinds, placements
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.argocd import clusters, conditions, secrets
from kubeadmiral_py.kube.client import Scope, connect
from kubeadmiral_py.kube.transport import ApiError
from kubeadmiral_py.sandbox import agents, seed
from kubeadmiral_py.sandbox.argocd import applying, manifests, running
from kubeadmiral_py.sandbox.argocd.manifests import NAMESPACE
from kubeadmiral_py.sandbox.member import AUTOSCALER_FLAGS
from kubeadmiral_py.sandbox.process import Process
from kubeadmiral_py.sandbox.standins.kubelet import Kubelet
from tests.support import kubectl
from tests.support.command import EXAMPLES
from tests.support.members import PACE, Fleet

_COMMAND = Path(sys.executable).with_name("kubeadmiral-py")
_CHART_FILES = EXAMPLES.parent / "charts" / "kubeadmiral-py" / "files"
_POLLS = re.compile(r"Kind.Group/Version Reference")
# A CRD serves the API of external metrics as well as an adapter does, since an HPA only lists the values.
_METRIC = kinds.Kind("ExternalMetricValue", "requests-per-second", True, "external.metrics.k8s.io/v1beta1")


def example(name):
    return list(yaml.safe_load_all((EXAMPLES / "argocd" / name).read_text()))


def listening(pid):
    """The addresses in our own network on which a process and its children listen, as /proc spells them."""
    sockets = set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has ended
            if str(pid) in (process.name, (process / "stat").read_text().rpartition(")")[2].split()[1]):
                sockets.update(map(os.path.realpath, (process / "fd").iterdir()))
    inodes = set(re.findall(r"socket:\[(\d+)\]", " ".join(sockets)))
    rows = (line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()[1:])
    return {row[1].partition(":")[0] for row in rows if row[3] == "0A" and row[9] in inodes}


@contextmanager
def argo_cd(hub, members):
    """Its processes, and the URL of the repository."""

    async def prepare():
        async with connect(str(hub.kubeconfig)) as client:
            await seed.install_crds(client, manifests.definitions())
            await seed.apply(client, manifests.settings())
            for file in ("argocd-generator.yaml", "argocd-admission.yaml"):
                await seed.apply(client, yaml.safe_load_all((_CHART_FILES / file).read_text()))

    asyncio.run(prepare())
    url = running.repository(EXAMPLES / "argocd" / "repository", hub.directory / "repository")
    with running.running(hub, members) as processes:
        yield processes, url


class ArgoFleet(Fleet):
    """The scheduler and the bridge are processes of their own, so that they can be killed."""

    patience = 240
    agent_timing = Timing(pause=0.5, workload_pause=0.3, renewal=1, catch_up=0.1)

    def __init__(self, hub, members, processes, repository):
        super().__init__(hub, members)
        self._argo, self._repository = processes, repository

    async def _connect_members(self):
        self.kubelets = {name: Kubelet(client, PACE.pod_start) for name, client in self.clients.items()}
        self._run_stand_ins(self._run_kubelets())
        await self.wipe(kinds.WORKLOAD_REPORT)  # other tests' agents leave theirs
        self.stack.push_async_callback(self._clear)

    async def _run_kubelets(self):
        async with asyncio.TaskGroup() as group:
            for kubelet in self.kubelets.values():
                for part in (kubelet, kubelet.loop):
                    group.create_task(part.run())

    async def _clear(self):
        async def is_empty():
            with suppress(ApiError):  # Argo CD deleted one first, so the next round gets the rest
                await self.wipe(kinds.AUTOSCALER, kinds.APPLICATION_SET, kinds.PLACEMENT, kinds.APPLICATION)
            return not await self.applications()

        await self.until(is_empty)
        await self.wipe(kinds.NODE_REPORT, kinds.WORKLOAD_REPORT)
        await self.unjoin()

    async def agent(self, member):
        """Run one member's agent. Closing the result stops it, and leaves its last reports."""
        running = await self.stack.enter_async_context(AsyncExitStack())
        await running.enter_async_context(
            agents.reporting(self.client, {member: self.clients[member]}, self.agent_timing)
        )
        return running

    async def set_load(self, client, namespace, requests):
        """Have an API server's HPAs see this many requests a second."""
        approval = {"metadata": {"annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in"}}}
        await seed.apply(client, [merge(manifests.definition(_METRIC), approval), kinds.NAMESPACE.manifest(namespace)])
        await seed.until_served(client, _METRIC)
        value = {"metricName": _METRIC.plural, "value": str(requests)}
        if await client.find(_METRIC, f"{namespace}/all"):
            await client.patch(_METRIC, f"{namespace}/all", value)
        else:
            await client.create(_METRIC, _METRIC.manifest("all", namespace, **value))

    def run_autoscaler_on_hub(self):
        flags = (f"--kubeconfig={self.plane.kubeconfig}", "--secure-port=0", "--leader-elect=false", *AUTOSCALER_FLAGS)
        command = [self.plane.programs / "kube-controller-manager", "--controllers=horizontalpodautoscaling", *flags]
        self.stack.callback(Process(command, self.plane.directory / "autoscaler.log").kill)

    async def apply_example(self, file, *, source=None, spec=None, template=None, preserves=False, **renames):
        """Apply a Placement and its ApplicationSet, with patches to the Placement's spec and to the template."""
        text = (EXAMPLES / "argocd" / file).read_text()
        for old, new in renames.items():
            text = text.replace(old, new)
        placement, generator = yaml.safe_load_all(text)
        for patch in (template or {}, {"spec": {"source": source or {}}}):
            generator = merge(generator, {"spec": {"template": patch}})
        generator["spec"]["syncPolicy"] = {"preserveResourcesOnDeletion": preserves}
        placement = merge(placement, {"spec": spec or {}})
        await applying.place(self.client, self._repository, placement, generator)

    async def condition(self, name, condition):
        return conditions.find(await self.client.get(kinds.PLACEMENT, f"{NAMESPACE}/{name}"), condition)

    async def until_condition(self, name, condition, **wanted):
        async def matches():
            return wanted.items() <= (await self.condition(name, condition)).items()

        try:
            await self.until(matches)
        except TimeoutError:
            raise AssertionError(f"{name} has {await self.condition(name, condition)}, not {wanted}") from None

    async def serve(self, members, *names, instead=None, stale_after=300, has_profile=True):
        """Join members, run our two processes with the chart's default profile or none, and apply these examples."""
        service = next(yaml.safe_load_all((_CHART_FILES / "profiles.yaml").read_text()))
        service["metadata"]["annotations"] = {"kubeadmiral.io/default-profile": "true"}
        await self.apply(*[service] * has_profile, *(instead or example("policy.yaml")))
        self.scheduler = self._process("run")
        self.bridge = self._process("argocd", f"--stale-after-seconds={stale_after}")
        await asyncio.gather(*map(self.join, members))
        await asyncio.gather(*map(self.apply_example, names))

    async def deliver(self, directory, **applications):
        """Commit each list of manifests to a new repository, and give it a Placement and an ApplicationSet."""
        for name, content in applications.items():
            (directory / "files" / name).mkdir(parents=True)
            (directory / "files" / name / "all.yaml").write_text(yaml.safe_dump_all(content))
        url = running.repository(directory / "files", directory / "repository")
        for name in applications:
            text = (EXAMPLES / "argocd" / "kustomize.yaml").read_text().replace("web", name)
            placement, generator = yaml.safe_load_all(text)
            plain = {"spec": {"template": {"spec": {"source": {"path": name, "kustomize": None}}}}}
            await applying.place(self.client, url, merge(placement, {"spec": {"replicas": 1}}), merge(generator, plain))

    async def until_scheduled(self, reason, *names):
        """Wait until the Scheduled condition of each of these Placements has this reason."""

        async def matches():
            found = [await self.client.get(kinds.PLACEMENT, f"{NAMESPACE}/{name}") for name in names]
            return all(conditions.find(each, "Scheduled")["reason"] == reason for each in found)

        await self.until(matches)

    def _process(self, *arguments):
        flags = (f"--kubeconfig={self.plane.kubeconfig}", "--port=0", "--export-prometheus=false")
        process = Process([_COMMAND, *arguments, *flags], self.plane.directory / f"{arguments[0]}.log")
        self.stack.callback(process.kill)
        return process

    def kill(self):
        self.scheduler.kill()
        self.bridge.kill()

    def revive(self):
        self.scheduler.start()
        self.bridge.start()

    @contextmanager
    def down(self):
        """Argo CD's controllers and ours are all dead for the length of the block."""
        controllers = [self._argo[f"{name}-controller"] for name in ("applicationset", "application")]
        dead = [self.scheduler, self.bridge, *controllers]
        for process in dead:
            process.kill()
        try:
            yield
        finally:
            for process in dead:
                process.start()

    async def join(self, member, name=""):
        async def is_ready():
            return clusters.is_ready(await self.client.find(kinds.CLUSTER, placements.cluster_name(name or member)))

        await self.apply(manifests.member_secret(self.members[member], {"region": "europe"}, name))
        await self.until(is_ready)

    async def unjoin(self):
        for secret in await self.client.items(Scope(kinds.SECRET, NAMESPACE, secrets.SELECTOR)):
            await self.client.delete(kinds.SECRET, kinds.key_of(secret))

    async def restart(self, member):
        await self._start(self.members[member])

    async def kubectl(self, *arguments):
        flags = (
            f"--kubeconfig={self.plane.kubeconfig}",
            f"--cache-dir={self.plane.directory}/kubectl",
            "-n",
            NAMESPACE,
        )
        command = [kubectl.directory() / "kubectl", *flags, *arguments]
        done = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    async def applications(self):
        """Each one's UID, by name. One that is being deleted has none."""
        listed = (each["metadata"] for each in await self.client.items(Scope(kinds.APPLICATION)))
        return {each["name"]: None if "deletionTimestamp" in each else each["uid"] for each in listed}

    async def decisions(self, name="web"):
        return placements.decisions(await self.client.get(kinds.PLACEMENT, f"{NAMESPACE}/{name}"))

    async def until_decided(self, counts, name="web"):
        async def matches():
            return await self.decisions(name) == counts

        await self.until(matches)

    async def until_placed(self, replicas):
        async def matches():
            return sum((await self.decisions()).values()) == replicas

        await self.until(matches)

    async def available(self, counts, name="web"):
        """Wait until it has just these pods, and its Placement says so."""
        await self.until_decided(counts, name)
        await self.runs(counts, name)
        await self.until_condition(name, "Available", status="True")

    def refused_deletions(self):
        """Argo CD only logs that the admission policy has refused one, and tries again at its next poll."""
        return self._argo["applicationset-controller"].log.read_text().count("its Placement has not dropped")

    async def has_polled(self, name="web"):
        """Wait until the generator has begun twice, and so has acted on what the hub holds now."""
        generating = self._argo["applicationset-controller"]

        def polls():
            assert generating.child.poll() is None, generating.log.read_text()[-3000:]
            return len(_POLLS.findall(generating.log.read_text()))

        for _ in range(2):
            before = polls()
            # After a failure it backs off, and an edit ends that.
            refresh = {"metadata": {"annotations": {"example.org/poll": str(before)}}}
            await self.client.patch(kinds.APPLICATION_SET, f"{NAMESPACE}/{name}", refresh)
            await self.until(lambda before=before: polls() > before)
