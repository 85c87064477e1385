"""On a real control plane, one resource past a limit gets a Warning and the others go on."""

import json

import pytest

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.engine import FleetRevision
from kubeadmiral_py.kube.transport import Request
from tests.support.build import app, cluster, clusters, policy, profile, scaled
from tests.support.large import long_names, revision_of
from tests.support.live import BOOKKEEPING, until
from tests.support.nested import DEEP, deepened
from tests.support.strategies import STRATEGIES, member

OVERRIDE = {"controller": "other", "clusters": [{"cluster": "a", "patches": [{"path": "/x", "value": DEEP}]}]}
DEEP_REQUEST = {"template": {"spec": {"containers": [{"resources": {"requests": {"cpu": DEEP}}}]}}}


async def send(live, path, patch):
    """It bypasses the client's encoder and decoder, which could not take the patch or the reply."""
    headers = {"Content-Type": "application/merge-patch+json"}
    request = Request("PATCH", f"/apis/{kinds.API_VERSION}/{path}", "", headers, body=deepened(patch))
    async with live.client.transport.open(request) as response:
        await response.read()


async def warned(live, name, why):
    async def found():
        return [event for event in await live.events(name, "Warning") if why in event["message"]]

    return await until(found)


@pytest.mark.parametrize(
    ("patch", "why"),
    [
        ({"spec": {"overrides": [OVERRIDE]}}, "nested more than 100 levels"),
        ({"spec": {"template": {"spec": DEEP_REQUEST}}}, "nested more than 100 levels"),
        ({"metadata": {"annotations": {keys.TOLERATIONS: json.dumps([{}] * 60_000)}}}, "the limit is 65,536"),
    ],
    ids=["override", "request", "tolerations"],
)
async def test_an_object_past_a_limit_is_warned_about_and_recovers(live, patch, why):
    await live.start(*clusters("ab"), policy(), app(), app("bad"))
    sound, path = await live.object("bad"), f"namespaces/shop/{kinds.OBJECT.plural}/bad"
    try:
        await send(live, path, merge(patch, scaled(2)))
        (event,) = await warned(live, "bad", why)
        assert event["involvedObject"]["uid"] == sound["metadata"]["uid"]
        await live.edit(scaled(8))
        await live.reaches({"a": 4, "b": 4})
    finally:
        spec = {name: sound["spec"][name] for name in ("template", "overrides")}
        await send(live, path, {"spec": spec, "metadata": {"annotations": {keys.TOLERATIONS: None}}})
    assert await live.counts("bad") == {"a": 3, "b": 3}
    await live.edit(scaled(4), "bad")
    await live.reaches({"a": 2, "b": 2}, "bad")


async def test_deep_arguments_stop_only_the_workloads_of_that_profile(live):
    await live.start(
        *clusters("ab"), profile(), policy(), policy("q", schedulingProfile="x"), app(), app("bad", policy="q")
    )
    path = f"{kinds.PROFILE.plural}/x"
    try:
        await send(live, path, {"spec": {"pluginConfig": [{"name": "Proportional", "args": {"x": DEEP}}]}})
        await warned(live, "bad", "SchedulingProfile x cannot be read: nested more than 100 levels")
        await live.edit(scaled(8))
        await live.reaches({"a": 4, "b": 4})
        assert await live.counts("bad") == {"a": 3, "b": 3}
    finally:
        await send(live, path, {"spec": {"pluginConfig": None}})


async def test_a_slot_beyond_max_clusters_is_not_tried_again_and_again(live):
    ordinals = profile(config={"Ordinals": STRATEGIES["Ordinals"]}), policy(schedulingProfile="x", maxClusters=1)
    controller = await live.start(*map(member, "ab"), *ordinals, app(kind="StatefulSet"))
    await live.rest()
    passes = controller.passes
    controller.unschedulable.wake()
    await live.settle()
    assert (await live.counts(), controller.passes) == ({"a": 3}, passes)


async def test_the_server_takes_a_revision_of_over_a_mebibyte(live):
    controller, revision = await live.start(cluster("a")), revision_of(3650)
    await controller.bookkeeping.ensure(revision, lambda: True)
    stored = await live.client.get(kinds.CONFIG_MAP, revision.key)
    assert FleetRevision.from_manifest(stored).clusters == revision.clusters


async def test_a_pile_of_unused_revisions_goes_at_the_first_look(live):
    bookkeeping = (await live.start(cluster("a"))).bookkeeping
    for count in range(1, 21):
        await bookkeeping.ensure(revision_of(count), lambda: True)
    await bookkeeping.remove_unused(set(), lambda: True)
    assert len(await live.client.items(BOOKKEEPING)) <= 4


async def test_a_workload_with_nearly_full_annotations_is_still_placed(live):
    await live.start(*clusters(long_names(30)), policy(mode="Duplicate"), app(note="x" * 258_000))
    assert len(await live.counts()) == 30
