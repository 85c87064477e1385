"""The sandbox's members and stand-ins behave as KubeAdmiral's fleet was recorded to."""

import json
from pathlib import Path

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.kinds import Kind
from kubeadmiral_py.sandbox import resources
from kubeadmiral_py.sandbox.resources import CLAIM, DEPLOYMENT, JOB, SERVICE, STATEFUL_SET
from kubeadmiral_py.sandbox.standins.kubelet import node
from tests.support.build import NAMESPACE
from tests.support.live import NO_GUARD
from tests.support.members import evenly, finish_job, volume_claim, workload

OBSERVED = Path(__file__).parents[1] / "observed"
EVICT = {"key": "upgrade", "effect": "NoExecute"}
QUOTA = Kind("ResourceQuota", "resourcequotas", True, "v1")


def fields(value, path=""):
    """The dotted path of every value, with a list's items taken together."""
    if isinstance(value, dict):
        return {found for name, inner in value.items() for found in fields(inner, f"{path}.{name}")}
    return {found for item in value for found in fields(item, path)} if isinstance(value, list) else {path}


def last_recorded(recording, kind, before):
    lines = map(json.loads, (OBSERVED / f"{recording}.jsonl").read_text().splitlines())
    objects = [line["object"] for line in lines if line["seconds"] < before and "object" in line]
    return [each for each in objects if each["kind"] == kind.name][-1]


async def assert_is_as_recorded(fleet, name, kind, recording, before):
    federated = await fleet.object(name, kind=kind)
    collected = await fleet.client.get(kinds.STATUS, kinds.key_of(federated))
    theirs = last_recorded(recording, kinds.OBJECT, before)
    assert kinds.key_of(federated).endswith(theirs["metadata"]["name"])
    assert federated["metadata"]["labels"].keys() == theirs["metadata"]["labels"].keys()
    assert fields(federated["status"]) == fields(theirs["status"])
    theirs = last_recorded(recording, kinds.STATUS, before)
    assert (collected.keys(), fields(collected["clusters"])) == (theirs.keys(), fields(theirs["clusters"]))


async def sync_statuses(fleet, name="web", kind=DEPLOYMENT):
    federated = await fleet.object(name, kind=kind)
    return {each["cluster"]: each["status"] for each in federated.get("status", {}).get("clusters", ())}


async def becomes(fleet, read, expected):
    async def matches():
        return await read() == expected

    await fleet.until(matches)


async def available(fleet):
    return {name: each["status"].get("availableReplicas") for name, each in (await fleet.collected()).items()}


async def test_a_labelled_deployment_gets_pods_and_the_recorded_statuses(fleet):
    await fleet.start(evenly("a", "b"), workload())
    await fleet.runs({"a": 3, "b": 3})
    await becomes(fleet, lambda: available(fleet), {"a": 3, "b": 3})
    await assert_is_as_recorded(fleet, "web", DEPLOYMENT, "deployment", before=20)
    assert (await fleet.copy("a"))["metadata"]["generation"] > 1  # though nobody edited it

    key = kinds.key_of(await fleet.object())
    await fleet.client.patch(kinds.OBJECT, key, {"metadata": {"annotations": {"example.org/note": "kept"}}})
    await fleet.scale(4)
    await fleet.runs({"a": 2, "b": 2})
    metadata = (await fleet.object())["metadata"]
    assert (metadata["annotations"]["example.org/note"], metadata["ownerReferences"][0]["name"]) == ("kept", "web")

    await fleet.client.delete(DEPLOYMENT, f"{NAMESPACE}/web")
    await fleet.runs({})
    await becomes(fleet, lambda: fleet.client.find(kinds.STATUS, key), None)


async def test_without_the_guard_a_taint_makes_ready_pods_dip(fleet):
    await fleet.start(evenly("a", "b"), workload(), options=NO_GUARD)
    await fleet.runs({"a": 3, "b": 3})
    pods = fleet.record()
    fleet.kubelets["b"].hold()
    await fleet.taint("a", EVICT)
    await fleet.until(lambda: fleet.existing() == {"b": 6})
    fleet.kubelets["b"].release()
    await fleet.runs({"b": 6})
    assert (pods.fewest_ready(), pods.most_ready(), pods.fewest_ready("a"), pods.fewest_ready("b")) == (3, 6, 0, 3)


async def test_an_unready_member_that_is_dropped_keeps_its_copy(fleet):
    await fleet.start(evenly("a"), workload(replicas=2), options=NO_GUARD)
    await becomes(fleet, lambda: available(fleet), {"a": 2})
    await fleet.stop_member("a")
    assert await available(fleet) == {"a": 2}
    await fleet.apply(evenly("b"))
    await becomes(fleet, lambda: sync_statuses(fleet), {"b": "OK"})
    await fleet.start_member("a")
    await fleet.scale(3)
    await fleet.runs({"a": 2, "b": 3})
    assert (await fleet.copy("a"))["spec"]["replicas"] == 2

    # Only listing it again, and then dropping it, removes the copy.
    await fleet.apply(evenly("a", "b", mode="Duplicate"))
    await becomes(fleet, lambda: sync_statuses(fleet), {"a": "OK", "b": "OK"})
    await fleet.apply(evenly("b"))
    await fleet.runs({"b": 3})


async def test_a_job_runs_and_finishes_as_recorded(fleet):
    await fleet.start(evenly("a", mode="Duplicate"), workload("train", 2, kind=JOB))
    await fleet.runs({"a": 2}, "train")
    await finish_job(fleet.kubelets["a"], "train")

    async def is_complete():
        return resources.is_true((await fleet.collected("train", JOB)).get("a", {}), "Complete")

    await fleet.until(is_complete)
    await assert_is_as_recorded(fleet, "train", JOB, "job", before=60)


async def test_a_member_that_refuses_the_copy_is_tried_again(fleet):
    member = fleet.clients["a"]
    if not await member.find(kinds.NAMESPACE, NAMESPACE):
        await member.create(kinds.NAMESPACE, kinds.NAMESPACE.manifest(NAMESPACE))
    await member.create(QUOTA, QUOTA.manifest("none", NAMESPACE, spec={"hard": {"services": "0"}}))
    status = {"hard": {"services": "0"}, "used": {"services": "0"}}
    await member.patch(QUOTA, f"{NAMESPACE}/none", {"status": status}, status=True)
    labelled = {"labels": {keys.POLICY_LABEL: "p"}}
    await fleet.start(
        evenly("a"), SERVICE.manifest("web", NAMESPACE, metadata=labelled, spec={"ports": [{"port": 80}]})
    )
    await becomes(fleet, lambda: sync_statuses(fleet, kind=SERVICE), {"a": "CreationFailed"})
    theirs = last_recorded("job-refused", kinds.OBJECT, before=60)
    assert fields((await fleet.object(kind=SERVICE))["status"]) == fields(theirs["status"])
    await member.delete(QUOTA, f"{NAMESPACE}/none")
    await becomes(fleet, lambda: sync_statuses(fleet, kind=SERVICE), {"a": "OK"})


async def test_a_claim_follows_its_workload_and_is_deleted_with_it(fleet):
    await fleet.start(evenly("a"), volume_claim(), workload("db", 1, kind=STATEFUL_SET, claim="data"), options=NO_GUARD)
    await fleet.runs({"a": 1}, "db")
    assert await fleet.copy("a", "data", CLAIM)
    await fleet.apply(evenly("b"))
    await fleet.runs({"b": 1}, "db")
    await becomes(fleet, lambda: fleet.copy("a", "data", CLAIM), None)
    assert await fleet.copy("b", "data", CLAIM)


async def test_pods_need_a_node_with_room_and_an_image_that_starts(fleet):
    await fleet.set_nodes("a", node("small", {"cpu": "2"}), node("tainted", taints=[EVICT]))
    await fleet.start(evenly("a"), workload("broken", 1, image="example.org/never-ready:1", cpu="500m"))
    await fleet.until(lambda: any(pod["spec"].get("nodeName") for pod in fleet.pods("a", "broken")))
    await fleet.apply(workload(replicas=2, cpu="1"))
    await fleet.until(lambda: fleet.ready() == {"a": 1} and fleet.existing() == {"a": 2})

    async def cpu():
        totals = (await fleet.client.get(kinds.CLUSTER, "a"))["status"]["resources"]
        return totals["allocatable"]["cpu"], totals["available"]["cpu"]

    await becomes(fleet, cpu, ("2", "500m"))
    assert fleet.ready("broken") == {}
