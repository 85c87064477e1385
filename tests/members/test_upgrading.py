"""`drain`, `uncordon` and `rebalance` as real commands, judged by the pods in the members."""

import asyncio

from kubeadmiral_py.api import keys
from kubeadmiral_py.sandbox.resources import DEPLOYMENT, JOB
from tests.support.build import NAMESPACE, annotation
from tests.support.members import EVEN, evenly, finish_job, workload


async def footprint(fleet, name):
    """What rescheduling a workload, or restarting a pod, would change."""

    async def at_rest():
        """The stand-ins note each placement on the Deployment, which raises the generation of both once more."""
        obj, source = await fleet.object(name), await fleet.client.get(DEPLOYMENT, f"{NAMESPACE}/{name}")
        is_noted = annotation(source, keys.SCHEDULING) == annotation(obj, keys.SCHEDULING)
        is_wrapped = obj["spec"]["template"]["metadata"]["generation"] == source["metadata"]["generation"]
        return is_noted and is_wrapped and annotation(obj, keys.PENDING_CONTROLLERS) == "[]" and obj["metadata"]

    metadata = await fleet.until(at_rest)
    pods = {pod["metadata"]["uid"] for member in fleet.members for pod in fleet.pods(member, name)}
    return metadata["generation"], metadata["annotations"][keys.TRIGGERS], pods


async def test_a_cluster_is_drained_and_filled_again_with_no_profile_and_no_dip(fleet):
    await fleet.start(evenly(), workload(replicas=12), evenly("b", "c", name="q"), workload("other", 2, policy="q"))
    await fleet.serves(EVEN)
    await fleet.serves({"b": 1, "c": 1}, "other")
    untouched, pods = await footprint(fleet, "other"), fleet.record()

    drained = await fleet.succeeds("drain", "a", "--yes")
    assert "safe to power off" in drained.stdout + drained.stderr
    assert fleet.ready() == {"b": 6, "c": 6}
    assert await fleet.copy("a") is None

    await fleet.succeeds("uncordon", "a", "--yes")
    await fleet.settle()
    assert await fleet.counts() == {"b": 6, "c": 6}

    await fleet.succeeds("rebalance", "--yes")
    assert await fleet.counts() == EVEN
    await fleet.serves(EVEN)
    balanced = await footprint(fleet, "web")
    await fleet.succeeds("rebalance", "--yes")
    assert await footprint(fleet, "web") == balanced

    assert (pods.fewest_ready(), pods.most_existing()) == (12, 16)
    assert await footprint(fleet, "other") == untouched


async def test_pods_that_never_become_ready_remove_nothing_and_drain_says_so(fleet):
    await fleet.start(evenly(), workload(replicas=12))
    await fleet.serves(EVEN)
    pods = fleet.record()
    fleet.hold()
    await fleet.succeeds("drain", "a", "--yes", "--no-wait")
    await fleet.has_pods({"a": 4, "b": 6, "c": 6})

    async def is_reported():
        return [each["status"].get("replicas") for each in (await fleet.collected()).values()] == [4, 6, 6]

    await fleet.until(is_reported)
    waited = await fleet.command("drain", "a", "--yes", "--timeout=2s")
    said = waited.stdout + waited.stderr
    assert waited.returncode == 1, said
    assert "b (4 of 6 are available)" in said and "is safe to power off" not in said

    fleet.clock.advance(3600)  # long past stalledAfter

    async def is_stalled():
        return any("no progress" in event["message"] for event in await fleet.events("web-deployments.apps"))

    await fleet.until(is_stalled)
    assert await fleet.counts() == {"a": 4, "b": 6, "c": 6}

    await fleet.succeeds("uncordon", "a", "--yes")
    await fleet.serves(EVEN)
    assert pods.ready == [EVEN]


async def test_a_finished_job_does_not_run_again(fleet):
    await fleet.start(evenly("a", mode="Duplicate"), workload("train", 2, kind=JOB), workload(replicas=1))
    await asyncio.gather(fleet.runs({"a": 2}, "train"), fleet.runs({"a": 1}))
    await finish_job(fleet.kubelets["a"], "train")

    async def has_finished():
        return annotation(await fleet.object("train", kind=JOB), keys.FINISHED)

    await fleet.until(has_finished)
    pods = fleet.record("train")
    await fleet.apply(evenly("b", mode="Duplicate"))
    await fleet.runs({"b": 1})  # the Deployment under the same policy has moved
    await fleet.succeeds("drain", "a", "--yes", "--force", "--no-wait")
    await fleet.settle()
    assert await fleet.counts("train", kind=JOB) == {"a": None}
    assert (await fleet.copy("b", "train", JOB), pods.most_existing("b", "c")) == (None, 0)
