"""Limits, kept connections and health: what one plugin can cost the others."""

import asyncio

import pytest

from kubeadmiral_py.api.calls import Call, ExtenderArgs
from kubeadmiral_py.api.cluster import Cluster
from kubeadmiral_py.api.resources.webhook import WebhookSpec
from kubeadmiral_py.errors import SchedulingError
from kubeadmiral_py.remote.caller import Caller
from kubeadmiral_py.remote.health import PROBE_INTERVAL
from tests.support.build import clusters
from tests.support.plugins import HANG_UP, Stub, hang, served, webhook

LIMIT = 4
FLEET = [Cluster.of(manifest) for manifest in clusters(f"c{i:02}" for i in range(3 * LIMIT))]
PASS, FAIL = {"selected": True}, {"error": "down"}


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def caller(clock):
    made = Caller(clock, LIMIT)
    yield made
    await made.keep_only(())


def target(url, **spec):
    return WebhookSpec.model_validate(webhook(url, **spec)["spec"])


def call(to, key="web", stage="filter", among=FLEET):
    return Call("hook", to, stage, key, {"name": key, "metadata": {"name": key}}, among)


async def fail(caller, to, keys):
    for key in keys:
        with pytest.raises(SchedulingError, match="down"):
            await caller.make(call(to, key))


@pytest.mark.parametrize("objects", [1, 3])
async def test_calls_run_together_up_to_the_limit_over_kept_connections(caller, objects):
    full = asyncio.Barrier(LIMIT)

    async def once_the_limit_is_reached(_):
        await full.wait()
        return PASS

    stub = Stub(filter=once_the_limit_is_reached)
    with served(stub) as url:
        hook = target(url)
        assert await asyncio.gather(*(caller.make(call(hook, str(i))) for i in range(objects))) == [{}] * objects
    assert len(stub.requests) == objects * len(FLEET)
    assert len({request.connection for request in stub.requests}) == LIMIT


async def test_a_hung_plugin_does_not_delay_another(caller):
    with served(Stub(filter=hang)) as hung_url, served(Stub(filter=PASS)) as url:
        stuck = asyncio.create_task(caller.make(call(target(hung_url, httpTimeout="1h"))))
        assert await caller.make(call(target(url))) == {}
        assert not stuck.done()
        stuck.cancel()
        await asyncio.wait([stuck])


async def test_a_failure_stops_the_calls_for_the_other_clusters(caller):
    stub = Stub(filter=FAIL)
    with served(stub) as url:
        await fail(caller, target(url), "a")
    assert len(stub.requests) <= LIMIT


async def test_a_dead_plugin_is_probed_and_not_flooded(caller, clock):
    stub, results = Stub(filter=FAIL), []
    with served(stub) as url:
        hook = target(url)
        await fail(caller, hook, "abc")
        assert caller.health(hook, "filter").is_down
        caller.on_call = lambda _, succeeded: results.append(succeeded)
        for probes in range(3):
            await fail(caller, hook, (f"later-{i}" for i in range(100)))
            assert sum(body["schedulingUnit"]["name"].startswith("later") for body in stub.bodies("filter")) == probes
            clock.now += PROBE_INTERVAL
        stub.replies["filter"] = PASS
        assert [await caller.make(call(hook, key)) for key in "ab"] == [{}, {}]
    assert not caller.health(hook, "filter").is_down
    assert results == [False, False, True, True]


async def test_one_object_that_a_plugin_chokes_on_does_not_shut_out_the_rest(caller):
    with served(Stub(filter=lambda body: FAIL if body["schedulingUnit"]["name"] == "x" else PASS)) as url:
        hook = target(url)
        await fail(caller, hook, "x" * 10)
        assert await caller.make(call(hook)) == {}


async def test_a_stage_that_works_does_not_revive_one_that_is_down(caller):
    with served(Stub(filter=FAIL, score={"score": 1})) as url:
        hook = target(url)
        await fail(caller, hook, "abc")
        assert await caller.make(call(hook, stage="score", among=FLEET[:1])) == {"c00": 1}
    assert caller.health(hook, "filter").is_down


async def test_a_connection_closed_under_a_filter_is_tried_once_more(caller):
    replies = [PASS, HANG_UP]
    with served(Stub(filter=lambda _: replies.pop())) as url:
        assert await caller.make(call(target(url), among=FLEET[:1])) == {}


async def test_a_bind_is_never_repeated(caller):
    stub = Stub(bind=HANG_UP)
    with served(stub) as url, pytest.raises(SchedulingError, match="the connection broke"):
        await caller.make(call(ExtenderArgs.model_validate({"urlPrefix": url, "bindVerb": "bind"}), stage="bind"))
    assert len(stub.requests) == 1


async def test_connections_last_as_long_as_their_target_is_kept(caller):
    stub = Stub(filter=PASS)
    with served(stub) as url:
        hook = target(url)
        for kept in ([hook], [], []):
            await caller.make(call(hook, among=FLEET[:1]))
            await caller.keep_only(kept)
    first, second, third = (request.connection for request in stub.requests)
    assert first == second != third


async def test_a_target_that_cannot_be_set_up_is_refused_and_counts_as_a_failed_call(caller):
    hook, results = target("no URL"), []
    caller.on_call = lambda _, succeeded: results.append(succeeded)
    with pytest.raises(SchedulingError, match="urlPrefix"):
        caller.check(hook)
    with pytest.raises(SchedulingError, match="urlPrefix"):
        await caller.make(call(hook))
    assert results == [False]
