"""Drain a cluster in the sandbox and fill it again, while counting a Deployment's ready pods in the members.

It exits 1 if they ever fall below the wanted number.
"""

import asyncio
import shlex
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import AsyncExitStack
from pathlib import Path

import yaml

from kubeadmiral_py.api import kinds
from kubeadmiral_py.kube.client import Client, connect
from kubeadmiral_py.sandbox import seed
from kubeadmiral_py.sandbox.resources import POD
from kubeadmiral_py.sandbox.standins.kubelet import is_serving
from kubeadmiral_py.sandbox.standins.mirror import Mirror

COMMAND = str(Path(sys.executable).with_name("kubeadmiral-py"))
MANIFESTS = Path(__file__).with_name("upgrade") / "api.yaml"
APP = "api"
DRAINED = "eu-1"
BALANCED = {"eu-1": 4, "eu-2": 4, "us-1": 4}
WITHOUT_DRAINED = {"eu-1": 0, "eu-2": 6, "us-1": 6}
WANTED = sum(BALANCED.values())
PATIENCE = 120  # seconds


class Timeline:
    """Counts the ready pods after every change of a pod, and prints the counts a few times a second."""

    def __init__(self, members: Mapping[str, Mirror], app: str, wanted: int) -> None:
        self._members, self._app, self._start = members, app, time.monotonic()
        self._shown: dict[str, int] = {}
        self.fewest = wanted

    def ready(self) -> dict[str, int]:
        return {name: _ready_pods(member, self._app) for name, member in self._members.items()}

    def watch_for_dips(self) -> None:
        for member in self._members.values():
            member.listeners.append(self._count)

    def _count(self) -> None:
        self.fewest = min(self.fewest, sum(self.ready().values()))

    def show(self) -> None:
        ready = self.ready()
        if ready != self._shown:
            total = sum(ready.values())
            _row(f"{time.monotonic() - self._start:.1f}s", *ready.values(), total, bar="#" * total)
            self._shown = ready

    async def keep_showing(self) -> None:
        _row("", *self._members, "ready")
        while True:
            await asyncio.sleep(0.3)
            self.show()

    async def reaches(self, counts: Mapping[str, int]) -> None:
        deadline = time.monotonic() + PATIENCE
        while self.ready() != counts:
            if time.monotonic() > deadline:
                raise SystemExit(f"the ready pods are {self.ready()}, and should be {counts}")
            await asyncio.sleep(0.1)
        self.show()


def _ready_pods(member: Mirror, app: str) -> int:
    pods = [pod for pod in member.all(POD) if pod["metadata"].get("labels", {}).get("app") == app]
    return len(list(filter(is_serving, pods)))


def _row(*cells: object, bar: str = "") -> None:
    print(("".join(f"{cell:>7}" for cell in cells) + f"  {bar}").rstrip(), flush=True)


async def run(kubeconfig: str, *arguments: str) -> None:
    """Run a command as a user would, and print its last line."""
    print(f"$ kubeadmiral-py {shlex.join(arguments)}", flush=True)
    command = [COMMAND, *arguments, f"--kubeconfig={kubeconfig}"]
    done = await asyncio.to_thread(subprocess.run, command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    print(done.stdout.strip().rpartition("\n")[2], flush=True)


async def until_reported(hub: Client) -> None:
    """Statuses lag behind the pods, and a move does not wait for replicas that are reported unavailable."""
    async with asyncio.timeout(PATIENCE):
        while True:
            entries = (await hub.find(kinds.STATUS, f"shop/{APP}-deployments.apps") or {}).get("clusters", ())
            statuses = (entry["collectedFields"].get("status", {}) for entry in entries)
            if sum(status.get("availableReplicas", 0) for status in statuses) == WANTED:
                return
            await asyncio.sleep(0.1)


async def upgrade(kubeconfig: str, hub: Client, timeline: Timeline) -> None:
    """The steps of docs/upgrading-a-cluster.md."""
    await timeline.reaches(BALANCED)
    await until_reported(hub)
    timeline.watch_for_dips()
    await run(kubeconfig, "drain", DRAINED, "--yes")
    await timeline.reaches(WITHOUT_DRAINED)
    await run(kubeconfig, "uncordon", DRAINED, "--yes")
    await run(kubeconfig, "rebalance", "--yes")
    await timeline.reaches(BALANCED)


async def demonstrate(kubeconfig: str) -> int:
    """Apply the Deployment and upgrade a cluster under it. Returns the fewest pods that were ready."""
    async with AsyncExitStack() as stack:
        print(f"Applying {MANIFESTS.name}: {WANTED} replicas over {len(BALANCED)} clusters.\n", flush=True)
        hub = await stack.enter_async_context(connect(kubeconfig))
        await seed.apply(hub, yaml.safe_load_all(MANIFESTS.read_text()))
        members = {
            name: Mirror(await stack.enter_async_context(connect(kubeconfig, context=name)), [POD]) for name in BALANCED
        }
        timeline = Timeline(members, APP, WANTED)
        watches = [reflector.run() for member in members.values() for reflector in member.reflectors]
        async with asyncio.TaskGroup() as group:
            background = [group.create_task(work) for work in (*watches, timeline.keep_showing())]
            await upgrade(kubeconfig, hub, timeline)
            for task in background:
                task.cancel()
        return timeline.fewest


def conclude(fewest: int, wanted: int) -> None:
    if fewest < wanted:
        raise SystemExit(f"\nThe ready pods dipped to {fewest} of {wanted}.")
    print(f"\nThe ready pods never dipped: at least {fewest} of {wanted} were ready throughout.")


def main() -> None:
    """Start the sandbox, run the demonstration against it, and stop it."""
    print(
        "Starting a hub and three member clusters on loopback. Stand-ins play KubeAdmiral and the kubelets.", flush=True
    )
    command = [COMMAND, "sandbox", "--quiet", f"--members={len(BALANCED)}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as sandbox:
        try:
            exported = sandbox.stdout.readline() if sandbox.stdout else ""
            if not exported:
                raise SystemExit("the sandbox did not start")
            fewest = asyncio.run(demonstrate(shlex.split(exported)[1].removeprefix("KUBECONFIG=")))
        finally:
            sandbox.terminate()
    conclude(fewest, WANTED)


if __name__ == "__main__":
    main()
