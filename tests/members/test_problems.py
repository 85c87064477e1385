"""Each kind of problem is made to happen, and `status`, `explain`, `ui` and the metrics say the same of it."""

import asyncio
import json
import re
from collections import Counter
from contextlib import ExitStack

import aiohttp

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.kinds import Kind
from kubeadmiral_py.sandbox.resources import SERVICE, STATEFUL_SET
from kubeadmiral_py.sandbox.standins.kubelet import node
from tests.support import ui
from tests.support.build import NAMESPACE, policy, profile
from tests.support.command import invoke
from tests.support.members import evenly, workload

QUOTA = Kind("ResourceQuota", "resourcequotas", True, "v1")
# By kind: the object, the replicas affected, and the cause that its sentence must name.
EXPECTED = {
    "stranded": ("web", 2, "on c, unready"),
    "unplaced": ("moon", 1, "region=moon"),
    "undelivered": ("door", 1, "a (CreationFailed)"),
    "pending": ("big", 1, "cpu"),
    "failing": ("lost", 1, "shop/none does not exist"),
    "held": ("db", 1, "discard shop/db"),
    "stalled": ("slow", 1, "waits for b"),
    "violating": ("gold", 1, "tier=gold"),
    "leftover": ("api", 1, "dropped from c"),
}


async def test_every_kind_of_problem_appears_alike(fleet):
    scheduler = await start(fleet)
    with ExitStack() as stack:
        server = await asyncio.to_thread(stack.enter_context, ui.served(f"--kubeconfig={fleet.plane.kubeconfig}"))
        await break_things(fleet)

        async def gauges(name):
            found = re.findall(rf'kubeadmiral_py_{name}{{kind="(.*)"}} (.*)', (await scheduler.get("/metrics"))[1])
            return {kind: float(value) for kind, value in found if float(value)}

        async def has_all():
            return await gauges("problems") == dict.fromkeys(EXPECTED, 1) and "(0 of 1" in str(await shown())

        async def shown():
            async with aiohttp.request("GET", f"{server.url}api/fleet"):  # the page's poll, which renews the list
                pass
            async with aiohttp.request("GET", f"{server.url}api/problems?size=20") as response:
                return timeless((await response.json())["rows"]) if response.ok else []

        await fleet.until(has_all)
        status = await ask(fleet, "status", code=1)
        problems = timeless(status["problems"])
        assert [each["kind"] for each in problems] == list(EXPECTED)
        for problem, (name, replicas, cause) in zip(problems, EXPECTED.values(), strict=True):
            assert problem["object"].startswith(f"shop/{name}-") and problem["replicas"] == replicas, problem
            assert cause in problem["message"]
            assert timeless((await ask(fleet, "explain", name, "-n", NAMESPACE))["problems"]) == [problem]
        assert await gauges("problem_replicas") == {each["kind"]: each["replicas"] for each in problems}

        async def page_agrees():
            return await shown() == problems

        await fleet.until(page_agrees)

    placed = Counter()
    for row in (await ask(fleet, "get"))["workloads"]:
        placed.update({name: 1 if count is None else count for name, count in row["clusters"].items()})
    for cluster in status["clusters"]:
        name = cluster["name"]
        assert await scheduler.metric("placed_replicas", cluster=name) == cluster["replicas"] == placed[name]
        assert await scheduler.metric("cluster_ready", cluster=name) == cluster["ready"] == (name != "c")

    # Doing what three of the sentences say ends those problems.
    fleet.release()
    await fleet.apply(evenly("a", name="none"))
    await fleet.succeeds("drain", "c", "--yes", "--no-wait")

    async def are_over():
        return EXPECTED.keys() - await gauges("problems") == {
            "stalled",
            "failing",
            "stranded",
        }

    await fleet.until(are_over)


async def start(fleet):
    """Those that are wrong from the start, and the healthy ones that `break_things` needs."""
    member = fleet.clients["a"]
    if not await member.find(kinds.NAMESPACE, NAMESPACE):
        await member.create(kinds.NAMESPACE, kinds.NAMESPACE.manifest(NAMESPACE))
    none = {"services": "0"}
    await member.create(QUOTA, QUOTA.manifest("none", NAMESPACE, spec={"hard": none}))
    await member.patch(QUOTA, f"{NAMESPACE}/none", {"status": {"hard": none, "used": none}}, status=True)
    await fleet.set_nodes("a", node("only", {"cpu": "16"}))

    async def has_shrunk():
        return (await fleet.client.get(kinds.CLUSTER, "a"))["status"]["resources"]["allocatable"]["cpu"] == "16"

    await fleet.until(has_shrunk)
    await label(fleet, "gold")
    deaf = {"rescheduleWhen": {"clusterLabelsChanged": False}}
    labelled = {"labels": {keys.POLICY_LABEL: "a"}}
    await fleet.apply(
        *(evenly(), workload()),
        *(policy("moon", clusterSelector={"region": "moon"}), workload("moon", 1, policy="moon")),
        *(
            evenly("a", name="a"),
            SERVICE.manifest("door", NAMESPACE, metadata=labelled, spec={"ports": [{"port": 80}]}),
        ),
        profile("room", {"Proportional": {}}),
        *(evenly("a", name="big", schedulingProfile="room"), workload("big", 2, policy="big", cpu="10")),
        workload("lost", 1, policy="none"),
        profile("graceful", {"GracefulMove": {"stalledAfter": "1s"}}),
        *(evenly("a", name="slow", schedulingProfile="graceful"), workload("slow", 1, policy="slow")),
        workload("db", 1, kind=STATEFUL_SET, policy="slow"),
        *(policy("gold", clusterSelector={"tier": "gold"}, reschedulePolicy=deaf), workload("gold", 1, policy="gold")),
        profile("failover", {"Failover": {"after": "1s"}}),
        *(evenly("a", "c", name="api", schedulingProfile="failover"), workload("api", 2, policy="api")),
    )
    return fleet.replica()


async def break_things(fleet):
    await fleet.runs({"a": 2, "b": 2, "c": 2})
    await fleet.serves({"a": 1, "c": 1}, "api")
    await fleet.runs({"b": 1}, "gold")
    await fleet.serves({"a": 1}, "slow")
    await fleet.runs({"a": 1}, "db")
    fleet.kubelets["b"].hold()
    await fleet.apply(evenly("b", name="slow", schedulingProfile="graceful"))
    await label(fleet, "tin")
    await fleet.stop_member("c")


async def label(fleet, tier):
    await fleet.client.patch(kinds.CLUSTER, "b", {"metadata": {"labels": {"tier": tier}}})


async def ask(fleet, *arguments, code=0):
    """In this process, which spares ten start-ups."""
    done = await asyncio.to_thread(invoke, *arguments, "-o", "json", f"--kubeconfig={fleet.plane.kubeconfig}")
    assert done.exit_code == code, done.output
    return json.loads(done.stdout)


def timeless(problems):
    """Without how long each has lasted, which grows between one question and the next."""
    return [
        {name: each[name] for name in ("object", "kind", "replicas")}
        | {"message": re.sub(r" for \d+ (second|minute)s?", "", each["message"])}
        for each in problems
    ]
