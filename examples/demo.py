"""Run the controller in the sandbox on the manifests beside this file, drain a cluster, and show what moves."""

import asyncio
import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from kubeadmiral_py.api import kinds
from kubeadmiral_py.api.text import placement_text
from kubeadmiral_py.engine import Counts, FederatedObject
from kubeadmiral_py.kube.client import Client, Scope, connect

DRAINED = "eu-1"


async def show(client: Client, title: str, is_done: Callable[[Counts], bool]) -> None:
    """Wait until every placement satisfies `is_done`, and print them."""
    async with asyncio.timeout(60):
        while True:
            objects = map(FederatedObject.of, await client.items(Scope(kinds.OBJECT)))
            placements = {obj.template.key: obj.entries.counts("/spec/replicas") for obj in objects}
            if all(map(is_done, placements.values())):
                break
            await asyncio.sleep(0.1)
    print(f"\n{title}")
    for name, counts in placements.items():
        print(f"  {name:16}{placement_text(counts)}")


async def demonstrate(kubeconfig: str) -> None:
    """Print the placements before and after a cluster is drained."""
    async with connect(kubeconfig) as client:
        await show(client, "Placements:", bool)
        await client.patch(kinds.CLUSTER, DRAINED, {"spec": {"taints": [{"key": "drain", "effect": "NoExecute"}]}})
        await show(client, f"After a NoExecute taint on {DRAINED}:", lambda counts: DRAINED not in counts)


def main() -> None:
    """Start the sandbox, run the demonstration against it, and stop it."""
    print("Starting etcd, kube-apiserver and the scheduler on loopback ...", flush=True)
    command = [
        str(Path(sys.executable).with_name("kubeadmiral-py")),
        "sandbox",
        "--quiet",
        "-f",
        str(Path(__file__).parent),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as sandbox:
        try:
            exported = sandbox.stdout.readline() if sandbox.stdout else ""
            if not exported:
                raise SystemExit("the sandbox did not start")
            asyncio.run(demonstrate(shlex.split(exported)[1].removeprefix("KUBECONFIG=")))
        finally:
            sandbox.terminate()


if __name__ == "__main__":
    main()
