"""Have the real Argo CD deliver a Placement to three sandbox clusters, and drain each while nginx sends them requests.

It exits 1 if a request fails, or if the ready pods ever fall below the wanted number. It needs Linux and git.
"""

import asyncio
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import AsyncExitStack
from pathlib import Path

import yaml
from demo import COMMAND, PATIENCE, Timeline, conclude, run

from kubeadmiral_py.agent.reporter import Timing
from kubeadmiral_py.api import crds, kinds
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.api.text import placement_text
from kubeadmiral_py.errors import Error
from kubeadmiral_py.kube.client import Client, connect
from kubeadmiral_py.sandbox import agents, resources, seed
from kubeadmiral_py.sandbox.argocd import applying, manifests, running, traffic
from kubeadmiral_py.sandbox.member import HUB_FLAGS, Member, running_members
from kubeadmiral_py.sandbox.plane import ControlPlane
from kubeadmiral_py.sandbox.process import Process
from kubeadmiral_py.sandbox.standins.kubelet import Kubelet, set_nodes

HERE = Path(__file__).with_name("argocd")
TRAFFIC = HERE.with_name("traffic")
CHART_FILES = HERE.parents[1] / "charts" / "kubeadmiral-py" / "files"
BALANCED = {"eu-1": 4, "eu-2": 4, "eu-3": 4}
WANTED = sum(BALANCED.values())
PLACEMENT = f"{manifests.NAMESPACE}/web"
POD_START = 2  # seconds


def _read(path: Path) -> list[Manifest]:
    return list(yaml.safe_load_all(path.read_text()))


async def install(hub: Client, members: Sequence[Member]) -> None:
    """What Argo CD's own install, `argocd cluster add` and our chart would put on the hub."""
    await seed.install_crds(hub, [*crds.definitions(optional=True), *manifests.definitions()])
    secrets = (manifests.member_secret(member, {"region": "europe"}) for member in members)
    ours = (*_read(CHART_FILES / "argocd-generator.yaml"), *_read(CHART_FILES / "argocd-admission.yaml"))
    await seed.apply(hub, [*manifests.settings(), *secrets, *ours])


async def deploy(plane: ControlPlane, hub: Client) -> None:
    repository = running.repository(HERE / "repository", plane.directory / "repository")
    (placement, generator), (profile, policy) = _read(HERE / "kustomize.yaml"), _read(TRAFFIC / "policy.yaml")
    placement = merge(placement, {"spec": {"policy": policy["metadata"]["name"], "replicas": WANTED}})
    await seed.apply(hub, [profile, policy])
    await applying.place(hub, repository, placement, generator)


async def upgrade(plane: ControlPlane, hub: Client, timeline: Timeline) -> Counter[str]:
    """The steps of docs/argocd.md, for each cluster in turn. Returns who answered the requests."""
    kubeconfig, follower = str(plane.kubeconfig), TRAFFIC / "nginx_weights.py"
    await timeline.reaches(BALANCED)
    async with asyncio.timeout(PATIENCE):
        while not resources.is_true(await hub.get(kinds.PLACEMENT, PLACEMENT), "Available"):
            await asyncio.sleep(0.1)
    timeline.watch_for_dips()
    async with traffic.under_load(plane, list(BALANCED), timeline.ready, follower, PLACEMENT) as answers:
        for drained in BALANCED:
            await run(kubeconfig, "drain", drained, "--yes")
            await timeline.reaches(dict.fromkeys(BALANCED, WANTED // 2) | {drained: 0})
            await run(kubeconfig, "uncordon", drained, "--yes")
            await run(kubeconfig, "rebalance", "--yes")
            await timeline.reaches(BALANCED)
    return answers


async def demonstrate(plane: ControlPlane, members: Sequence[Member]) -> tuple[int, Counter[str]]:
    """Start Argo CD and our processes, and upgrade the clusters. Returns the fewest ready pods, and the answers."""
    async with AsyncExitStack() as stack:
        hub = await stack.enter_async_context(connect(str(plane.kubeconfig)))
        await install(hub, members)
        stack.enter_context(running.running(plane, members))
        clients = {each.name: await stack.enter_async_context(connect(str(each.kubeconfig))) for each in members}
        await asyncio.gather(*map(set_nodes, clients.values()))
        await stack.enter_async_context(agents.reporting(hub, clients, Timing()))
        for name in ("run", "argocd"):
            flags = (f"--kubeconfig={plane.kubeconfig}", "--port=0", "--export-prometheus=false")
            stack.callback(Process([COMMAND, name, *flags], plane.directory / f"{name}.log").kill)

        print(f"Applying traffic/policy.yaml and argocd/kustomize.yaml, with {WANTED} replicas.\n", flush=True)
        await deploy(plane, hub)
        kubelets = {name: Kubelet(client, POD_START) for name, client in clients.items()}
        timeline = Timeline(kubelets, "web", WANTED)
        work = [each.run() for each in kubelets.values()]
        work += [each.loop.run() for each in kubelets.values()]
        async with asyncio.TaskGroup() as group:
            background = [group.create_task(each) for each in (*work, timeline.keep_showing())]
            answers = await upgrade(plane, hub, timeline)
            for task in background:
                task.cancel()
        return timeline.fewest, answers


def main() -> None:
    """Start the clusters, run the demonstration against them, and stop them."""
    if sys.platform != "linux":
        raise SystemExit("This needs Linux, to keep Argo CD's metrics port off your network.")
    print(f"Starting a hub with Argo CD {running.VERSION}, and three members whose kubelets are stand-ins.", flush=True)
    try:
        with ControlPlane(*HUB_FLAGS) as plane, running_members(plane, list(BALANCED)) as members:
            fewest, answers = asyncio.run(demonstrate(plane, members))
    except Error as error:
        raise SystemExit("\n".join(error.lines())) from None
    conclude(fewest, WANTED)
    if failed := answers[traffic.FAILED]:
        raise SystemExit(f"{failed:,} of {answers.total():,} requests failed.")
    print(f"All {answers.total():,} requests through nginx were answered: {placement_text(answers)}.")


if __name__ == "__main__":
    main()
