"""Gangs, judged by the pods that real kube-schedulers bind, with the real agent in each member."""

import yaml

from kubeadmiral_py.api import keys
from kubeadmiral_py.sandbox.resources import JOB, POD
from kubeadmiral_py.sandbox.standins.kubelet import node
from tests.support.build import annotation, policy
from tests.support.command import EXAMPLES
from tests.support.members import workload

SHIPPED = list(yaml.safe_load_all((EXAMPLES / "profiles" / "profiles.yaml").read_text()))


def nodes(count, cpu):
    return [node(f"node-{number}", {"cpu": str(cpu)}) for number in range(count)]


async def test_a_gang_starts_whole_or_not_at_all(fleet):
    """By totals it fits in `a`, where no node could run one of its pods, and half of it would fit in `c`."""
    for member, of_member in {"a": nodes(8, 2), "b": nodes(2, 6), "c": nodes(1, 6)}.items():
        await fleet.set_nodes(member, *of_member)
    await fleet.start_agents()
    await fleet.start(*SHIPPED, policy(mode="Duplicate", schedulingProfile="batch"))
    first, second = fleet.record("first"), fleet.record("second")
    await fleet.apply(workload("first", 4, kind=JOB, cpu="3"))
    await fleet.until(lambda: fleet.existing("first"))
    await fleet.apply(workload("second", 4, kind=JOB, cpu="3"))
    await fleet.runs({"b": 4}, "first")

    async def waits():
        return annotation(await fleet.object("second", kind=JOB), keys.PENDING_REPLICAS) == "4"

    await fleet.until(waits)
    assert second.existing == [{}]

    for pod in fleet.pods("b", "first"):
        key = f"shop/{pod['metadata']['name']}"
        await fleet.clients["b"].patch(POD, key, {"status": {"phase": "Succeeded"}}, status=True)
    await fleet.runs({"b": 4}, "second")
    assert first.most_existing("a", "c") == second.most_existing("a", "c") == 0
    assert await fleet.counts("first", kind=JOB) == {"b": None}
