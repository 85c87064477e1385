"""What a Placement's status says, and that nothing empties it."""

import asyncio
import re

from kubeadmiral_py.api import keys, kinds, placements
from kubeadmiral_py.kube.client import Scope
from tests.support import build
from tests.support.argocd import EVEN, application, applications, object_key, placement, policy, report, secrets
from tests.support.command import EXAMPLES, invoke, saved
from tests.support.live import until

DRAIN = {"key": keys.DRAIN_TAINT, "effect": "NoExecute"}


async def test_a_new_placement_has_a_status_but_no_list_until_the_scheduler_has_decided(hub):
    await hub.apply(*secrets(), policy(), placement())
    assert (await hub.decisions(), (await hub.condition())[:2]) == (None, ("Unknown", "Pending"))
    hub.bridge = await hub.launch_bridge()
    await until(lambda: hub.client.find(kinds.OBJECT, object_key()), 120)
    await until(hub.bridge.is_idle, 120)
    assert await hub.decisions() is None

    hub.controller = await hub.launch()
    await hub.settle()
    status = (await hub.placement())["status"]
    assert status["decisions"] == [{"clusterName": name, "replicas": 4} for name in "abc"]
    assert (status["replicas"], status["availableReplicas"], status["summary"]) == (12, 0, "a=4, b=4, c=4")
    assert await hub.condition() == ("True", "Scheduled", "")
    assert await hub.condition("Available") == ("False", "Unavailable", "0 of 12 replicas are available")
    assert (await hub.placement())["metadata"]["labels"] == {keys.DECIDED_LABEL: "web"}


async def test_the_api_server_replaces_a_lost_status_and_leaves_stateful_unset(hub):
    await hub.apply(placement())
    assert "stateful" not in (await hub.placement())["spec"]
    await hub.client.patch(kinds.PLACEMENT, "argocd/web", {"status": None}, status=True)
    assert (await hub.placement())["status"]["conditions"]


async def test_a_placement_costs_three_writes_and_a_restart_none(hub):
    await hub.start(*secrets(), policy())
    before = hub.bridge.writes
    await hub.change(*(placement(f"web-{number}") for number in range(40)))
    assert hub.bridge.writes - before == 3 * 40
    assert all(keys.LAST_DECISIONS in m["metadata"]["annotations"] for m in await hub.items(Scope(kinds.PLACEMENT)))
    await hub.change(application("a", 4, of="web-0"))
    await hub.stop()
    await hub.start()
    assert (hub.bridge.writes, hub.controller.writes) == (0, 0)


MISTAKES = [
    ({"policy": "typo"}, "PolicyNotFound", "PropagationPolicy argocd/typo does not exist"),
    ({"policy": None, "clusterPolicy": "x"}, "PolicyNotFound", "ClusterPropagationPolicy x does not exist"),
    ({"policy": "profiled"}, "ProfileNotFound", "SchedulingProfile absent does not exist"),
    ({"policy": None}, "Invalid", "spec: set policy or clusterPolicy"),
    ({"requests": {"cpu": "-1"}}, "Invalid", "spec.requests.cpu: must not be negative"),
]


async def test_a_mistake_is_named_and_keeps_the_last_decisions(hub):
    await hub.serving(policy("profiled", schedulingProfile="absent"), policy("nowhere", clusterSelector={"x": "y"}))
    published = await hub.published()
    for edit, reason, message in MISTAKES:
        await hub.change(placement(replicas=20, **edit), placement("new", 20, **edit))
        assert (await hub.decisions(), await hub.decisions("new")) == (EVEN, None)
        assert "labels" not in (await hub.placement("new"))["metadata"]
        status, found, said = await hub.condition()
        assert (status, found) == ("False", reason) and said.startswith(message)
        assert (await hub.condition(name="new"))[:2] == ("False", reason)
        assert hub.bridge.metric("argocd_placements", reason=reason) == 2
    await hub.change(placement(replicas=20, policy="nowhere"), placement("new", 20, policy="nowhere"))
    assert (await hub.condition())[2].startswith("it is kept on a, b, c, since it has nowhere else to go")
    assert (await hub.condition(name="new"))[1:] == (
        "Unschedulable",
        "20 of 20 replicas have no cluster; `kubeadmiral-py explain argocd/new` says why",
    )
    assert published == [EVEN]
    await hub.change(placement(replicas=15))
    assert (await hub.decisions(), (await hub.condition())[0]) == (dict.fromkeys("abc", 5), "True")


async def test_a_deleted_policy_is_named(hub):
    await hub.serving()
    await hub.delete(kinds.POLICY, "p")
    assert (await hub.decisions(), (await hub.condition())[1]) == (EVEN, "PolicyNotFound")


async def test_scaled_to_zero_it_keeps_its_clusters(hub):
    await hub.serving(placement("idle", 0))
    await hub.respecify(replicas=0)
    assert (await hub.decisions(), await hub.decisions("idle")) == (dict.fromkeys("abc", 0), None)
    assert (await hub.condition())[0] == (await hub.condition("Available"))[0] == "True"
    await hub.respecify(replicas=3)
    assert await hub.decisions() == dict.fromkeys("abc", 1)


async def test_a_duplicated_placement_gives_each_cluster_the_whole_count(hub):
    everywhere = build.policy("all", "Duplicate", namespace="")
    await hub.start(*secrets(), everywhere, placement(replicas=2, policy=None, clusterPolicy="all"))
    assert await hub.decisions() == dict.fromkeys("abc", 2)
    await hub.change(*applications({"a": 2, "b": 2}))
    assert (await hub.condition("Available"))[2].startswith("4 of 6 replicas are available: c (no Application")
    await hub.respecify(replicas=3)
    assert await hub.decisions() == dict.fromkeys("abc", 3)


async def test_requests_count_against_what_the_agents_report(hub):
    reports = [report(name, hub.clock.time(), cpu) for name, cpu in (("a", 2), ("b", 6))]
    proportional = build.profile(config={"Proportional": {}})
    await hub.start(*secrets("ab"), *reports, proportional, policy(schedulingProfile="x"), placement(replicas=10))
    assert await hub.decisions() == {"a": 2, "b": 6}
    assert (await hub.condition())[2].startswith("2 of 10 replicas have no cluster")


async def test_a_drain_believes_an_application_only_once_it_is_healthy_at_its_new_count(hub):
    await hub.serving()
    assert (await hub.condition("Available"))[0] == "True"
    await hub.taint("a", DRAIN)
    await hub.settle()
    surged = {"a": 4, "b": 6, "c": 6}
    assert (await hub.decisions(), (await hub.condition())[1]) == (surged, "Moving")
    for not_yet in ({"compared": 4}, {"sync": "OutOfSync"}, {"health": "Progressing"}):
        await hub.change(application("b", 6, **not_yet), application("c", 6, **not_yet))
        assert (await hub.decisions(), (await hub.condition("Available"))[0]) == (surged, "True")
    await hub.change(application("b", 6))
    assert await hub.decisions() == surged  # c is Progressing, and its old pods may have failed
    await hub.change(application("c", 6))
    assert await hub.decisions() == {"b": 6, "c": 6}

    async def delivered_to():
        return [each["cluster"] for each in (await hub.client.get(kinds.OBJECT, object_key()))["status"]["clusters"]]

    assert await delivered_to() == ["a", "b", "c"]  # so `drain` goes on waiting
    await hub.delete(kinds.APPLICATION, "web-a")
    assert await delivered_to() == ["b", "c"]


async def test_a_federated_object_of_kubeadmirals_is_not_adopted(hub):
    theirs = build.app(f"web-{placements.TYPE_CONFIG_NAME}", namespace="argocd")
    await hub.apply(theirs)
    before = await hub.client.get(kinds.OBJECT, object_key())
    await hub.start(*secrets(), policy(), placement(), placement("other"))
    assert (await hub.decisions(), (await hub.condition())[1], await hub.decisions("other")) == (None, "Conflict", EVEN)
    await hub.delete(kinds.PLACEMENT, "web")
    assert await hub.client.get(kinds.OBJECT, object_key()) == before


async def test_a_deleted_placement_blocks_a_drain_until_its_applications_go_and_then_leaves_nothing(hub):
    await hub.serving()
    await hub.delete(kinds.PLACEMENT, "web")
    await hub.settle()
    code, said = await hub.command("drain", "a", "--yes")
    assert code == 1 and "its Placement is deleted" in said
    for cluster in EVEN:
        await hub.delete(kinds.APPLICATION, f"web-{cluster}")
    await hub.settle()
    assert await asyncio.gather(*(hub.client.find(k, object_key()) for k in (kinds.OBJECT, kinds.STATUS))) == [None] * 2


async def test_only_the_leader_writes_and_a_standby_takes_over(hub):
    await hub.serving(elect=True)
    standby = await hub.launch_bridge(elect=True)
    await until(lambda: standby.unready() is None, 120)
    await hub.respecify(replicas=15)
    assert (standby.writes, standby.metric("argocd_leader"), hub.bridge.metric("argocd_leader")) == (0, 0, 1)
    await hub.bridge.stop()
    hub.bridge = standby
    await hub.respecify(replicas=18)
    assert await hub.decisions() == dict.fromkeys("abc", 6)


async def test_the_documented_gauges_are_those_that_it_exports(hub):
    await hub.serving()
    exported = {family.name.removeprefix("kubeadmiral_py_") for family in hub.bridge.metrics.registry.collect()}
    documented = re.findall(r"`(argocd_\w+)`", (EXAMPLES.parent / "docs" / "monitoring.md").read_text())
    assert set(documented) == {name for name in exported if name.startswith("argocd_")} != set()


async def test_the_commands_take_a_placement_by_its_name_and_as_an_edit(hub, tmp_path):
    async def output(*arguments):
        return (await asyncio.to_thread(invoke, *arguments, f"--kubeconfig={hub.plane.kubeconfig}")).output

    await hub.serving()
    assert "a=4, b=4, c=4" in await output("explain", "argocd/web")
    assert "a=5, b=5, c=5" in await output("what-if", "--apply", saved(tmp_path / "edit.json", placement(replicas=15)))
    assert "0 workloads move" in await output("what-if", "--apply", saved(tmp_path / "same.json", placement()))
