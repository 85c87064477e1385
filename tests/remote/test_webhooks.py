"""The webhook protocol, in both payload versions."""

import json
from pathlib import Path

import pytest

from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.engine.reconcile.decision import Status
from tests.support.build import DRAIN, Scene, app, cluster, clusters, policy, profile
from tests.support.plugins import BATCH, PER_CLUSTER, Stub, name_of, reason_for, scores_of, served, webhook

RECORDED = json.loads((Path(__file__).parents[1] / "conformance" / "webhook-requests.json").read_text())


def scene_with(hook, stage, *more, **spec):
    plugins = profile(**{stage: ["hook"]})
    return Scene(*clusters("abc"), hook, plugins, policy(schedulingProfile="x", **spec), app(), *more)


@pytest.mark.parametrize("recorded", RECORDED["requests"], ids=lambda recorded: recorded["path"])
def test_a_request_is_the_one_that_kubeadmiral_sent(recorded):
    stored = {name_of(s["cluster"]): s["cluster"]["metadata"] for s in RECORDED["requests"][2]["body"]["clusterScores"]}
    stub = Stub(filter={"selected": True}, score={"score": 1}, select={"selectedClusterNames": ["a"]})
    with served(stub) as url:
        edits = {name: {"metadata": metadata | {"managedFields": [{}]}} for name, metadata in stored.items()}
        edits["hook"] = {"spec": {"urlPrefix": url}}
        Scene(*(merge(given, edits.get(name_of(given), {})) for given in RECORDED["objects"])).run()
    assert recorded["body"] in stub.bodies(recorded["path"][1:])


def test_a_request_has_kubeadmirals_headers_and_no_credential():
    stub = Stub(filter={"selected": True})
    with served(stub) as url:
        scene_with(webhook(url), "filter").run()
    headers = {
        name: value for name, value in stub.requests[0].headers.items() if name not in ("Host", "Content-Length")
    }
    assert headers == dict.fromkeys(("Content-Type", "Accept"), "application/json") | {
        "User-Agent": "kubeadmiral-scheduler"
    }


@pytest.mark.parametrize(
    ("prefix", "path", "joined"),
    [("", "filter", "/filter"), ("/v1/", "/filter", "/v1/filter"), ("/v1?k=1", "a/filter", "/v1/a/filter?k=1")],
)
def test_the_path_is_joined_to_the_prefix(prefix, path, joined):
    stub = Stub(filter={"selected": True})
    with served(stub) as url:
        scene_with(webhook(url + prefix, filterPath=path), "filter").run()
    assert {request.path for request in stub.requests} == {joined}


def test_a_filter_is_asked_about_each_cluster_still_standing():
    stub = Stub(filter=lambda body: {"selected": name_of(body["cluster"]) == "a"})
    with served(stub) as url:
        scene = scene_with(webhook(url), "filter", cluster("c", taints=[DRAIN]))
        assert scene.run() == {"a": 6}
    assert sorted(name_of(body["cluster"]) for body in stub.bodies("filter")) == ["a", "b"]
    assert reason_for(scene, "b") == "is refused by webhook hook, which gave no reason"


@pytest.mark.parametrize("versions", [PER_CLUSTER, BATCH])
def test_a_filter_is_not_called_when_no_cluster_stands(versions):
    stub = Stub()
    with served(stub) as url:
        assert scene_with(webhook(url, versions), "filter", clusterSelector={"no": "such"}).run() == {}
    assert stub.requests == []


@pytest.mark.parametrize(
    ("reply", "passes"),
    [({"SELECTED": True, "Error": ""}, True), ({"selected": True, "error": None, "new": 1}, True), ({}, False)],
)
def test_reply_keys_match_in_any_case_and_missing_ones_are_zero(reply, passes):
    with served(Stub(filter=reply)) as url:
        scene = scene_with(webhook(url), "filter")
        scene.run()
    assert scene.decision.status == (Status.SCHEDULED if passes else Status.UNSCHEDULABLE)


def test_a_batch_filter_makes_one_call_and_gives_reasons():
    stub = Stub(filter={"selectedClusterNames": ["c", "a"], "reasons": {"b": "too far"}})
    with served(stub) as url:
        scene = scene_with(webhook(url, BATCH), "filter")
        assert scene.run() == {"a": 3, "c": 3}
    (body,) = stub.bodies("filter")
    assert (list(body), list(map(name_of, body["clusters"]))) == (["schedulingUnit", "clusters"], ["a", "b", "c"])
    assert reason_for(scene, "b") == "is refused by webhook hook: too far"


def test_batches_are_sent_only_if_listed_first():
    stub = Stub(filter={"selected": True})
    with served(stub) as url:
        scene_with(webhook(url, BATCH[::-1]), "filter").run()
    assert [list(body) for body in stub.bodies("filter")] == [["schedulingUnit", "cluster"]] * 3


@pytest.mark.parametrize(("versions", "calls"), [(PER_CLUSTER, 3), (BATCH, 1)])
def test_scores_are_normalised_and_a_missing_one_is_zero(versions, calls):
    given = {"b": 4, "c": 1}
    stub = Stub(score=lambda b: {"scores": given} if "clusters" in b else {"score": given.get(name_of(b["cluster"]))})
    with served(stub) as url:
        scene = scene_with(webhook(url, versions), "score", maxClusters=1)
        assert scene.run() == {"b": 6}
    assert (scores_of(scene, "hook"), len(stub.requests)) == ({"a": 0, "b": 100, "c": 25}, calls)


def test_the_largest_scores_do_not_overflow():
    with served(Stub(score={"scores": {"a": -(2**63), "c": 2**63 - 1}})) as url:
        scene = scene_with(webhook(url, BATCH), "score")
        scene.run()
    assert scores_of(scene, "hook") == {"a": -100, "b": 0, "c": 100}


@pytest.mark.parametrize("versions", [PER_CLUSTER, BATCH])
def test_select_is_called_once_and_its_order_stands(versions):
    stub = Stub(select={"selectedClusterNames": ["c", "a", "c"]})
    with served(stub) as url:
        scene = scene_with(webhook(url, versions), "select", replicasStrategy="Binpack")
        assert scene.run() == {"c": 6}
    (body,) = stub.bodies("select")
    assert [name_of(scored["cluster"]) for scored in body["clusterScores"]] == ["a", "b", "c"]


def test_a_duplicated_workload_has_no_replica_fields():
    stub = Stub(filter={"selected": True})
    with served(stub) as url:
        scene_with(webhook(url), "filter", policy(mode="Duplicate", schedulingProfile="x")).run()
    unit = stub.requests[0].body["schedulingUnit"]
    assert unit["schedulingMode"] == "Duplicate"
    assert unit.keys().isdisjoint(("desiredReplicas", "currentReplicaDistribution"))
