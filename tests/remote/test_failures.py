"""However a webhook fails, the attempt fails and the placement stays."""

import itertools

import pytest
from aiohttp import web

from kubeadmiral_py.engine.reconcile.decision import Status
from kubeadmiral_py.errors import PluginError
from tests.support.build import Scene, app, clusters, policy, profile, scaled
from tests.support.plugins import BATCH, HANG_UP, PER_CLUSTER, Stub, hang, name_of, refusing, served, webhook

CALLS = [("filter", PER_CLUSTER), ("filter", BATCH), ("score", PER_CLUSTER), ("score", BATCH), ("select", PER_CLUSTER)]
PLACED = {"a": 3, "b": 3}


def text(body, **options):
    return lambda _: web.Response(body=body, **options)


def stream(chunks, *, then_hang=False):
    async def generate():
        for chunk in chunks:
            yield chunk
        if then_hang:
            await hang(None)

    return lambda _: web.Response(body=generate())


FAILURES = {
    "time-out": (hang, "no whole reply within 0.05s"),
    "stalled reply": (stream([b"{"], then_hang=True), "no whole reply within 0.05s"),
    "bad status": (text(b'{"selected": false}', status=503), "status 503"),
    "other success": (text(b"{}", status=201), "status 201"),
    "redirect": (text(b"", status=307, headers={"Location": "/elsewhere"}), "redirects are not followed"),
    "hang-up": (HANG_UP, "the connection broke"),
    "bad JSON": (text(b"<html>"), "not the JSON expected"),
    "not UTF-8": (text(b'{"error": "\xff"}'), "not the JSON expected"),
    "empty": (text(b""), "not the JSON expected"),
    "null": (text(b" null\n"), "not the JSON expected"),
    "deep": (text(b"[" * 100_000), "not the JSON expected"),
    "list": ([], "not the JSON expected"),
    "wrong type": ({"selected": "no", "score": 1.5, "scores": [1], "selectedClusterNames": "a"}, "not the JSON"),
    "oversized": (text(b"{}" + b" " * 2**21), "larger than 1 MiB"),
    "endless": (stream(itertools.repeat(b" " * 2**16)), "larger than 1 MiB"),
    "reported": ({"error": "no database"}, "it reported: no database"),
}


def attempt(hook, stage="filter"):
    """Place a workload, then scale it under the webhook. Gives the scene, having checked that nothing was written."""
    scene = Scene(*clusters("ab"), profile(), policy(schedulingProfile="x"), app())
    assert scene.run() == PLACED
    assert scene.apply(hook, profile(**{stage: ["hook"]})).edit(scaled(8)).run() == PLACED
    assert (scene.decision.status, scene.decision.patch) == (Status.FAILED, None)
    return scene


@pytest.mark.parametrize(("stage", "versions"), CALLS, ids=lambda given: given if isinstance(given, str) else given[0])
@pytest.mark.parametrize("failure", FAILURES)
def test_a_bad_reply_keeps_the_placement(failure, stage, versions):
    reply, said = FAILURES[failure]
    stub = Stub(**{stage: reply})
    with served(stub) as url:
        error = attempt(webhook(url, versions, httpTimeout="50ms" if "within" in said else "5s"), stage).decision.error
    assert isinstance(error, PluginError)
    assert (error.plugin, error.stage) == ("hook", stage)
    assert said in error.reason
    assert {request.path for request in stub.requests} <= {f"/{stage}"}


@pytest.mark.parametrize("stage", ["filter", "score", "select"])
def test_a_cluster_that_was_not_offered_is_an_error(stage):
    with served(Stub(**{stage: {"selectedClusterNames": ["a", "z"], "scores": {"z": 1}}})) as url:
        assert "cluster 'z', which was not offered" in attempt(webhook(url, BATCH), stage).decision.message


@pytest.mark.parametrize("selected", [True, False])
def test_a_per_cluster_reply_to_a_batch_is_not_taken_for_a_refusal(selected):
    with served(Stub(filter={"selected": selected})) as url:
        assert "does not speak batch.v1" in attempt(webhook(url, BATCH)).decision.message


def test_an_error_for_one_cluster_is_not_a_refusal_of_it():
    with served(Stub(filter=lambda b: {"selected": True} if name_of(b["cluster"]) == "a" else {"error": "x"})) as url:
        assert attempt(webhook(url)).decision.message == "filter plugin hook failed: it reported: x"


def test_a_long_error_is_cut_short():
    with served(Stub(filter={"error": "x" * 100_000})) as url:
        assert len(attempt(webhook(url)).decision.message) < 400


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ({}, "cannot connect to 127.0.0.1"),
        ({"filterPath": ""}, "has no filterPath"),
        ({"urlPrefix": "127.0.0.1"}, "urlPrefix is not an http or https URL"),
        ({"urlPrefix": "http://127.0.0.1:port"}, "urlPrefix is not an http or https URL"),
        ({"payloadVersions": ["batch.v1"]}, "payloadVersions does not include v1alpha1"),
    ],
)
def test_a_webhook_that_cannot_be_called_keeps_the_placement(spec, said):
    with refusing() as url:
        assert said in attempt(webhook(url, **spec)).decision.message


def test_a_password_in_the_url_is_sent_but_never_shown():
    stub = Stub(filter=HANG_UP)
    with served(stub) as url:
        assert "secret" not in attempt(webhook(url.replace("//", "//user:secret@"))).decision.message
    assert stub.requests[0].headers["Authorization"].startswith("Basic ")


def test_the_change_is_made_once_the_webhook_returns():
    with refusing() as url:
        scene = attempt(webhook(url))
    with served(Stub(filter={"selected": True})) as url:
        assert scene.apply(webhook(url)).run() == {"a": 4, "b": 4}
