"""The SDK's plugins, with no network."""

import asyncio
import json
from pathlib import Path

import pytest

from kubeadmiral_py import sdk
from tests.support.build import DRAIN, cluster, clusters

RECORDED = json.loads((Path(__file__).parents[1] / "conformance" / "webhook-requests.json").read_text())["requests"]
UNIT = {"schedulingUnit": {"name": "web", "labels": None}}
ONE, BOTH = UNIT | {"cluster": cluster("a")}, UNIT | {"clusters": clusters("ab")}
OFFERED = UNIT | {"clusterScores": [{"cluster": cluster("a"), "score": 1}, {"cluster": cluster("b"), "score": 7}]}
NODES = [{"metadata": {"name": name, "uid": name}} for name in "ab"]
POD = {"Pod": {"metadata": {"name": "web"}}}
LISTED, NAMED = POD | {"Nodes": {"items": NODES}, "NodeNames": None}, POD | {"Nodes": None, "NodeNames": ["a", "b"]}


def only_a(_, place):
    return place.name == "a" or sdk.Refusal("not a")


def rank(_, place):
    return "-ab".index(place.name)


def best(_, offered):
    return [max(offered, key=lambda scored: scored.score).cluster.name]


def as_async(function):
    async def wrapped(*arguments):
        return function(*arguments)

    return wrapped


def as_lambda(function):
    return lambda *arguments: as_async(function)(*arguments)


def test_the_public_names_are_pinned():
    names = "Binding Cluster ClusterScore Extender Node Plugin Pod PodSet Refusal SchedulingUnit application serve"
    assert sdk.__all__ == names.split()
    assert sorted(name for name in vars(sdk) if not name.startswith("_")) == sdk.__all__


@pytest.mark.parametrize("style", [lambda function: function, as_async, as_lambda])
@pytest.mark.parametrize(
    ("route", "given", "reply"),
    [
        ("filter", ONE, {"selected": True}),
        ("filter", UNIT | {"cluster": cluster("b")}, {"selected": False}),
        ("filter", BOTH, {"selectedClusterNames": ["a"], "reasons": {"b": "not a"}}),
        ("score", ONE, {"score": 1}),
        ("score", BOTH, {"scores": {"a": 1, "b": 2}}),
        ("select", OFFERED, {"selectedClusterNames": ["b"]}),
    ],
)
async def test_plain_and_async_functions_answer_both_payloads(style, route, given, reply):
    plugin = sdk.Plugin(filter=style(only_a), score=style(rank), select=style(best))
    assert await plugin.answer(route, given) == reply


@pytest.mark.parametrize(
    ("route", "given", "reply"),
    [
        ("filter", LISTED, {"Nodes": {"items": NODES[:1]}, "FailedNodes": {"b": "not a"}}),
        ("filter", NAMED, {"NodeNames": ["a"], "FailedNodes": {"b": "not a"}}),
        ("filter", POD | {"Nodes": {"items": None}}, {"Nodes": {"items": []}, "FailedNodes": {}}),
        ("prioritize", LISTED, [{"Host": "a", "Score": 1}, {"Host": "b", "Score": 2}]),
        ("bind", {"PodName": "web", "Node": "a"}, {"Error": "the plugin has no bind function"}),
    ],
)
async def test_an_extender_replies_in_the_form_that_it_was_asked_in(route, given, reply):
    assert await sdk.Extender(filter=only_a, prioritize=rank).answer(route, given) == reply


async def test_bind_is_given_the_binding():
    bound, given = [], {"PodName": "web", "PodNamespace": "shop", "PodUID": "1", "Node": "a"}
    assert await sdk.Extender(bind=bound.append).answer("bind", given) == {"Error": ""}
    assert bound == [sdk.Binding(pod_name="web", pod_namespace="shop", pod_uid="1", node="a")]


@pytest.mark.parametrize(
    ("route", "function", "given", "said"),
    [
        ("filter", lambda *_: None, ONE, "filter returned NoneType, not bool or Refusal"),
        ("filter", as_async(lambda *_: ""), BOTH, "filter returned str"),
        ("filter", lambda *_: 1 / 0, BOTH, "ZeroDivisionError"),
        ("filter", as_async(lambda *_: {}["key"]), ONE, "key"),
        ("filter", None, ONE, "has no filter function"),
        ("filter", only_a, UNIT, "validation error"),
        ("score", lambda *_: 0.5, ONE, "score returned float, not int"),
        ("select", lambda *_: "a", OFFERED, "select returned str, not list"),
        ("select", lambda _, offered: offered, OFFERED, "select must return the names of clusters"),
    ],
)
async def test_a_fault_is_an_error_and_never_a_refusal(route, function, given, said):
    reply = await sdk.Plugin(**{route: function}).answer(route, given)
    assert list(reply) == ["error"]
    assert said in reply["error"]


async def test_the_async_calls_of_a_batch_run_together():
    both = asyncio.Barrier(2)

    async def score(*_):
        return await both.wait()

    async with asyncio.timeout(5):
        assert sorted((await sdk.Plugin(score=score).answer("score", BOTH))["scores"].values()) == [0, 1]


async def test_kubeadmirals_own_request_is_read_whole():
    seen, body = [], RECORDED[0]["body"]
    assert await sdk.Plugin(filter=lambda *pair: not seen.extend(pair)).answer("filter", body) == {"selected": True}
    unit, place = seen
    assert unit.model_dump(by_alias=True, exclude_unset=True) == body["schedulingUnit"]
    assert (place.name, place.labels, place.available["cpu"]) == ("b", {"region": "eu"}, "1k")
    assert place.manifest == body["cluster"]


def test_a_model_is_built_from_keywords_or_from_a_manifest():
    assert sdk.Cluster(name="a", labels={"region": "eu"}).labels == {"region": "eu"}
    assert sdk.SchedulingUnit(name="web", desired_replicas=3).desired_replicas == 3
    assert sdk.Cluster.model_validate(cluster("a", taints=[DRAIN])).taints == [DRAIN]
