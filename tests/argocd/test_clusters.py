"""From Argo CD's cluster Secrets and the agents' reports to FederatedClusters."""

import base64
import gc
import json
import logging

import msgspec
import pytest

from kubeadmiral_py.api import keys, kinds, placements
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.argocd import conditions
from kubeadmiral_py.kube.client import Scope
from kubeadmiral_py.kube.history import Landmark
from tests.support import build
from tests.support.argocd import (
    DATABASE,
    EVEN,
    TOKEN,
    application,
    applications,
    placement,
    policy,
    report,
    secret,
    secrets,
)

ARN = "arn:aws:eks:eu-west-1:111122223333:cluster/Shop"
FAILOVER = build.profile(config={"Proportional": {}, "KeepPlacement": {}, "Failover": {}})


def ready(cluster):
    found = conditions.find(cluster, "Ready")
    return found and (found["status"], found["reason"])


async def test_labels_follow_the_secret_and_taints_are_left_alone(hub):
    await hub.start(secret("a", {"region": "europe", "old": "yes", "app.kubernetes.io/instance": "clusters"}))
    await hub.taint("a", build.DRAIN)
    await hub.change(secret("a", {"region": "america"}))
    cluster = await hub.cluster("a")
    assert (cluster["metadata"]["labels"], cluster["spec"]["taints"]) == ({"region": "america"}, [build.DRAIN])
    assert ready(cluster) == ("True", "NoAgent")
    assert list(hub.controller.world.clusters) == ["a"]  # in-cluster joins only by a Secret


async def test_a_cluster_that_is_made_again_is_still_drained(hub):
    await hub.start(*secrets("ab"), policy())
    await hub.taint("a", build.DRAIN)
    await hub.settle()
    await hub.delete(kinds.CLUSTER, "a")
    assert (await hub.cluster("a"))["spec"]["taints"] == [build.DRAIN]
    await hub.taint("a")
    await hub.settle()
    assert not (await hub.cluster("a"))["spec"].get("taints")


async def test_a_name_that_kubernetes_would_refuse_reaches_argo_cd_unchanged(hub):
    names = [ARN, ARN.lower(), "日本", "in-cluster"]
    await hub.start(*(secret(name, called=f"s{n}") for n, name in enumerate(names)), policy(), placement(replicas=4))
    assert await hub.decisions() == dict.fromkeys(names, 1)
    assert placements.cluster_name(ARN) == "arn-aws-eks-eu-west-1-111122223333-cluster-shop-95a7634a"
    by_name = application("x", 1, destination={"name": ARN})
    await hub.change(by_name, application("y", 1, destination={"server": "https://s2.invalid/"}))
    assert (await hub.placement())["status"]["availableReplicas"] == 2


async def test_a_stale_report_fails_a_cluster_over_and_a_fresh_one_brings_it_back(hub):
    async def after(seconds, *reporting):
        await hub.change(*(report(name, hub.clock.time() + 50) for name in reporting))
        await hub.advance(seconds)

    reports = [report(name, hub.clock.time()) for name in "abc"]
    await hub.start(*secrets(), *reports, FAILOVER, policy(schedulingProfile="x"), placement())
    await hub.change(*applications(EVEN))
    cluster = await hub.cluster("a")
    assert cluster["status"]["resources"]["available"]["cpu"] == "100"
    assert keys.AUTOSCALED not in cluster["metadata"]["annotations"]
    await after(301, "b", "c")
    assert (ready(await hub.cluster("a")), await hub.decisions()) == (("False", "ReportStale"), EVEN)
    await after(305, "b", "c")
    assert await hub.decisions() == {"a": 4, "b": 6, "c": 6}  # only its agent may be dead, and Argo CD would delete
    await hub.change(*applications({"b": 6, "c": 6}))
    assert await hub.decisions() == {"b": 6, "c": 6}
    await hub.delete(kinds.APPLICATION, "web-a")
    for _ in range(2):
        await after(305, "a", "b", "c")
    assert await hub.decisions() == {"a": 4, "b": 6, "c": 6}
    await hub.change(application("a", 4))
    assert await hub.decisions() == EVEN


async def test_a_deleted_secret_takes_its_cluster_out_of_the_fleet_unless_it_comes_straight_back(hub):
    await hub.serving()
    await hub.taint("b", {"key": "mine", "effect": "PreferNoSchedule"})
    await hub.delete(kinds.SECRET, "cluster-b")
    await hub.advance(200)
    await hub.change(secret("b"))
    await hub.advance(600)
    assert (await hub.cluster("b"))["spec"]["taints"] and await hub.decisions() == EVEN
    await hub.delete(kinds.SECRET, "cluster-a")
    await hub.advance(301)
    assert (await hub.cluster("a"), await hub.decisions()) == (None, {"a": 4, "b": 6, "c": 6})
    await hub.delete(kinds.APPLICATION, "web-a")
    assert await hub.decisions() == {"b": 6, "c": 6}


@pytest.mark.parametrize("is_dropped", [False, True])
async def test_a_secret_that_returns_loses_no_data_even_if_argo_cd_has_dropped_the_application(hub, is_dropped):
    running = [application(cluster, 1, lists=DATABASE) for cluster in "abc"]
    await hub.start(*secrets(), policy(mode="Duplicate"), placement(replicas=1))
    await hub.change(*running)
    published = await hub.published()
    await hub.delete(kinds.SECRET, "cluster-a")
    if is_dropped:
        await hub.delete(kinds.APPLICATION, "web-a")
    await hub.advance(7200)
    assert await hub.cluster("a") is None and (await hub.condition())[1] == "Held"
    await hub.change(secret("a"))
    await hub.change(running[0])
    await hub.advance(60)
    assert published == [dict.fromkeys("abc", 1)] and (await hub.condition("Available"))[0] == "True"
    await hub.respecify(replicas=2)
    assert await hub.decisions() == dict.fromkeys("abc", 2)


async def test_a_placement_that_cannot_recover_its_decisions_still_holds_a_drain_up(hub):
    await hub.start(*secrets("ab"), policy(), *applications(EVEN), placement())
    assert (await hub.decisions(), (await hub.condition())[1]) == (None, "ClusterNotFound")
    code, said = await hub.command("drain", "b")
    assert code == 1 and "argocd/web" in said
    await hub.change(secret("c"))
    await hub.advance(5)
    assert await hub.decisions() == EVEN and (await hub.condition())[1] == "Scheduled"


async def test_a_restart_does_not_cut_the_wait_for_a_secret_short(hub):
    await hub.serving()
    await hub.advance(7200)
    await hub.bridge.stop()
    await hub.client.delete(kinds.SECRET, "argocd/cluster-a")
    hub.bridge = await hub.launch_bridge()
    await hub.settle()
    assert await hub.cluster("a")
    await hub.advance(301)
    assert await hub.cluster("a") is None


async def test_with_every_secret_gone_nothing_moves(hub):
    await hub.serving()
    await hub.wipe(kinds.SECRET)
    await hub.settle()
    await hub.advance(7200)
    assert (len(await hub.items(Scope(kinds.CLUSTER))), await hub.decisions()) == (3, EVEN)
    assert hub.bridge.metric("argocd_cluster_problems") == 3


@pytest.mark.parametrize("name", [None, base64.b64encode(b"\xff").decode()])
async def test_a_cluster_whose_secret_cannot_be_read_keeps_what_it_has(hub, name):
    await hub.serving(FAILOVER)
    await hub.change(policy(schedulingProfile="x"))
    await hub.client.patch(kinds.SECRET, "argocd/cluster-a", {"data": {"name": name}})
    await hub.settle()
    await hub.advance(7200)
    assert "has no name that can be read" in conditions.find(await hub.cluster("a"), "Joined")["message"]
    await hub.respecify(replicas=14)
    assert await hub.decisions() == {"a": 4, "b": 5, "c": 5}


async def test_a_cluster_of_kubeadmirals_is_neither_adopted_nor_used(hub, caplog):
    await hub.apply(build.cluster("a"), build.cluster("theirs"))
    before = await hub.items(Scope(kinds.CLUSTER))
    await hub.start(*secrets(), policy(), placement())
    await hub.advance(7200)
    assert ([await hub.cluster("a"), await hub.cluster("theirs")], await hub.decisions()) == (before, {"b": 6, "c": 6})
    assert "Secret cluster-a is ignored" in caplog.text


async def test_a_second_name_for_a_server_joins_only_once_the_first_is_gone(hub, caplog):
    await hub.serving()
    await hub.change(merge(secret("alias"), {"stringData": {"server": "https://c.invalid/"}}))
    assert await hub.cluster("alias") is None
    assert "Secret cluster-alias is ignored: it has the same server as cluster c" in caplog.text
    await hub.delete(kinds.SECRET, "cluster-c")
    assert await hub.cluster("alias")


async def test_a_renamed_cluster_joins_only_once_its_old_name_is_given_up(hub, caplog):
    await hub.serving()
    await hub.change(merge(secret("c"), {"stringData": {"name": "c2"}}))
    await hub.advance(301)
    assert (await hub.cluster("c2"), await hub.decisions()) == (None, EVEN)
    assert "Secret cluster-c gives it another name" in caplog.text
    await hub.delete(kinds.CLUSTER, "c")
    await hub.settle()
    assert await hub.cluster("c2")


async def test_credentials_are_not_kept_written_or_logged(hub, caplog):
    def applied(name, **data):
        given = merge(secret(name), {"stringData": {"server": f"https://admin:{TOKEN}@{name}.invalid", **data}})
        annotations = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(given)}
        return merge(given, {"metadata": {"annotations": annotations}})

    caplog.set_level(logging.DEBUG, "kubeadmiral_py")
    await hub.start(applied("a"), merge(applied("b"), {"stringData": {"name": None}}), policy(), placement())
    await hub.change(applied("c"))  # by the watch, where the others came by the list
    assert len(await hub.items(Scope(kinds.CLUSTER))) == 2 and "cluster-b" in str([vars(r) for r in caplog.records])

    landmarks = [bytes(each.body) for each in gc.get_objects() if isinstance(each, Landmark) and each.body]
    written = [await hub.dump(), await hub.placement(), await hub.items(Scope(kinds.EVENT))]
    kept = str([hub.bridge.cache.stores, landmarks, [vars(record) for record in caplog.records]])
    encoded = base64.b64encode(secret("a")["stringData"]["config"].encode()).decode()
    assert landmarks
    for text in (kept, msgspec.json.encode(written).decode()):
        assert TOKEN not in text and encoded not in text


async def test_a_cluster_with_no_agent_takes_what_the_others_have_no_room_for_even_gpus(hub):
    reported = report("a", hub.clock.time(), cpu=8)
    gpu = placement("gpu", requests={keys.GPU: 1})
    await hub.start(*secrets("ab"), reported, FAILOVER, policy(schedulingProfile="x"), placement(), gpu)
    assert (await hub.decisions(), await hub.decisions("gpu")) == ({"a": 8, "b": 4}, {"b": 12})
