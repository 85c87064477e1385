"""Graceful moves on the real API server. The tests write the statuses that KubeAdmiral would collect."""

import pytest

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.controller.compaction import COOL_DOWN
from kubeadmiral_py.engine import shard_of
from kubeadmiral_py.kube.lease import Timing
from tests.support.build import DRAIN, START, TYPES, annotation, app, cluster, clusters, listed, policy, profile, scaled
from tests.support.live import until
from tests.support.moves import DRAINED, JOB_TYPE, SERVICE, collected, delivered, job, serving_jobs

EVEN, SURGED = {"a": 4, "b": 4, "c": 4}, {"a": 4, "b": 6, "c": 6}
HALFWAY, MOVED = {"a": 2, "b": 6, "c": 6}, {"b": 6, "c": 6}
B_IS_UP = {"a": 4, "b": 6, "c": 4}
TAINTED = "the taints of a changed (it now has drain:NoExecute)"
STALLED_AFTER, MINUTE = 600, 61
ELECTED = {"elect": True, "lease_timing": Timing(3)}


def service(config=SERVICE, **spec):
    return profile(config=config), policy(schedulingProfile="x", **spec)


async def serve(live, **config):
    return await live.start(*clusters("abc"), *service(), app(replicas=12), collected(EVEN), **config)


async def taint(live, name="a", given=DRAIN):
    await live.taint(name, given)
    await live.settle()


async def report(live, available, name="web"):
    """The placement once the controller has seen these replicas available."""
    await live.change(collected(available, name))
    return await live.counts(name)


async def said(live, reason, name="web"):
    events = sorted(await live.events(name), key=lambda event: int(event["metadata"]["resourceVersion"]))
    return [event["message"] for event in events if event["reason"] == reason]


async def test_each_step_has_an_event_that_names_the_target_and_the_cause(live):
    controller = await serve(live)
    await taint(live)
    assert (await live.counts(), controller.metric("moving_objects")) == (SURGED, 1)
    assert (await report(live, B_IS_UP), await report(live, HALFWAY)) == (HALFWAY, MOVED)
    assert (controller.metric("moving_objects"), await live.events(event_type="Warning")) == (0, [])
    assert set(await said(live, "ScheduleFederatedObject")) == {
        "scheduled to a=4, b=4, c=4: it has not been scheduled yet",
        f"scheduled to a=4, b=6, c=6, on the way to b=6, c=6: {TAINTED}",
        f"scheduled to a=2, b=6, c=6, on the way to b=6, c=6: {TAINTED}",
        f"scheduled to b=6, c=6, which ends its move: {TAINTED}",
    }


@pytest.mark.parametrize("end", ["stop", "crash"])
async def test_a_move_goes_on_across_restarts(live, end):
    await serve(live)
    await taint(live)
    await getattr(live.controller, end)()
    assert ((await live.start()).writes, await live.counts()) == (0, SURGED)
    await getattr(live.controller, end)()
    await live.start(collected(B_IS_UP))  # reported while no controller ran
    assert (await live.counts(), await report(live, HALFWAY)) == (HALFWAY, MOVED)


async def test_a_new_leader_carries_the_move_on(live):
    leader = await serve(live, **ELECTED)
    standby = await live.launch(**ELECTED)
    await taint(live)
    await until(lambda: standby.unready() is None and standby.world.indexes.by_annotation[keys.MOVE])
    assert [each.metric("moving_objects") for each in (leader, standby)] == [1, 0]
    await leader.crash()
    live.controller = standby
    assert (await report(live, B_IS_UP), await report(live, HALFWAY)) == (HALFWAY, MOVED)


async def test_moves_go_on_when_their_shard_changes_hands(live):
    namespaces = {shard_of(f"team-{number}/web", 2): f"team-{number}" for number in range(8)}.values()
    assert len(namespaces) == 2

    async def step(available, counts):
        await live.apply(*(merge(collected(available), {"metadata": {"namespace": name}}) for name in namespaces))
        for name in namespaces:
            await live.reaches(counts, namespace=name)

    await live.apply(*TYPES, *clusters("abc", cpu=10_000), profile(config=SERVICE))
    for name in namespaces:
        await live.apply(policy(schedulingProfile="x", namespace=name), app(replicas=12, namespace=name))
    first = await live.launch(shards=2, **ELECTED)
    await step(EVEN, EVEN)
    await live.taint("a", DRAIN)
    await step(EVEN, SURGED)
    second = await live.launch(shards=2, **ELECTED)
    await until(lambda: [each.metric("moving_objects") for each in (first, second)] == [1, 1])
    await step(B_IS_UP, HALFWAY)
    await first.crash()
    await step(HALFWAY, MOVED)  # the survivor missed these statuses of the other shard, and must list them


@pytest.mark.parametrize(
    ("config", "spec"),
    [
        ({}, {}),
        ({}, {"replicasStrategy": "Binpack"}),
        ({"Proportional": {}}, {}),
        ({"EvenSpread": {"topologyKeys": ["zone"]}}, {}),
        ({"MaxFillUp": {}}, {}),
    ],
    ids=["Spread", "Binpack", "Proportional", "EvenSpread", "MaxFillUp"],
)
async def test_a_drain_keeps_the_replicas_available_under_every_strategy(live, config, spec):
    fleet = [cluster(name, {"zone": name}) for name in "abc"]
    await live.start(*fleet, *service(config | {"GracefulMove": {"maxSurge": 2}}, **spec), app(replicas=12))
    counts = await live.counts()
    assert counts["a"]
    available = await report(live, counts)
    await taint(live, given=DRAINED)
    for _ in range(12):
        counts = await live.counts()
        assert sum(min(count, available.get(name, 0)) for name, count in counts.items()) >= 12
        assert sum(counts.values()) <= 14
        available = counts
        await report(live, available)
    assert ("a" in counts, sum(counts.values()), annotation(await live.object(), keys.MOVE)) == (False, 12, None)


async def test_an_ordinal_never_runs_twice(live):
    fleet = [cluster(name, {"slot": slot}) for name, slot in zip("abc", "010", strict=True)]
    config = {"Ordinals": {"slotLabel": "slot", "blockSize": 3}, "GracefulMove": {}}
    await live.start(*fleet, *service(config), app(kind="StatefulSet", stateful="false"))
    assert await report(live, await live.counts()) == {"a": 3, "b": 3}
    await taint(live, given=DRAINED)
    assert (await live.counts(), annotation(await live.object(), keys.MOVE)) == ({"b": 3, "c": 3}, None)


async def test_compaction_empties_a_cluster_only_once_the_new_replicas_are_available(live):
    packed = service({"MaxFillUp": {"compact": True}, "KeepPlacement": {}, "GracefulMove": {}})
    controller = await live.start(*clusters("ab", cpu=4), *packed, app("pad", 4))
    await live.change(app(replicas=2), collected({"b": 2}))
    await live.remove(kinds.OBJECT, "shop/pad")
    await live.settle()
    for _ in range(2):  # a later round leaves the move as it is
        live.clock.advance(COOL_DOWN)
        await controller.compaction.round(may_move=True)
        await live.settle()
        assert await live.counts() == {"a": 2, "b": 2}
    assert await report(live, {"a": 2, "b": 2}) == {"a": 2}


async def test_the_eviction_limit_counts_a_move_once_when_it_begins(live):
    names = ("one", "two")
    workloads = [each for name in names for each in (app(name, 12), collected(EVEN, name))]
    controller = await live.start(*clusters("abc", cpu=10_000), *service(), *workloads, max_evictions=1)
    await taint(live)
    first, second = names if await live.counts("one") == SURGED else names[::-1]
    assert (await live.counts(first), await live.counts(second)) == (SURGED, EVEN)
    assert await report(live, B_IS_UP, first) == HALFWAY  # though the minute's eviction is used up
    assert controller.metric("held_evictions") == 1
    live.clock.advance(MINUTE)
    controller.evictions.wake()
    await live.reaches(SURGED, second)
    assert [await report(live, SURGED, name) for name in names] == [MOVED, MOVED]


async def test_the_status_of_a_workload_that_is_not_moving_causes_no_pass(live):
    controller = await serve(live)
    await live.rest()
    before = controller.passes, controller.writes
    for available in ({"a": 0}, {}, EVEN):
        assert await report(live, available) == EVEN
    await live.client.update(kinds.OBJECT, merge(await live.object(), delivered(*"abc", synced=2)), status=True)
    await live.remove(kinds.STATUS, "shop/web")
    await live.settle()
    assert (controller.passes, controller.writes) == before


async def test_a_stall_is_reported_once_and_again_only_after_progress(live):
    controller = await serve(live)
    await taint(live)
    live.clock.advance(STALLED_AFTER)
    await until(lambda: controller.metric("stalled_moves") == 1)
    for flapping in ({"a": 4, "b": 3, "c": 4}, {"a": 4, "b": 4, "c": 2}, EVEN):
        assert await report(live, flapping) == SURGED
    (message,) = await said(live, "MoveStalled")
    assert "b (4 of 6 are available)" in message
    assert (await report(live, B_IS_UP), controller.metric("stalled_moves")) == (HALFWAY, 0)
    live.clock.advance(STALLED_AFTER)
    await until(lambda: controller.metric("stalled_moves") == 1)
    assert len(await said(live, "MoveStalled")) == 2
    await live.remove(kinds.OBJECT, "shop/web")
    await until(lambda: controller.metric("stalled_moves") == 0)


async def test_a_rebalance_request_is_answered_and_a_second_moves_nothing(live):
    async def rebalanced():
        await live.edit({"metadata": {"annotations": {keys.REBALANCE: "now"}}})
        await live.settle()
        assert annotation(await live.object(), keys.REBALANCE) is None
        return await live.counts()

    weights = listed(a={"weight": 1}, b={"weight": 1}, c={"weight": 1})
    await live.start(*clusters("abc"), policy(placement=weights), app(replicas=12), collected(EVEN))
    await taint(live, given=DRAINED)
    assert await report(live, SURGED) == await report(live, MOVED) == MOVED
    await live.taint("a")
    await live.settle()
    assert (await live.counts(), await rebalanced()) == (MOVED, SURGED)
    assert (await report(live, SURGED), await rebalanced()) == (EVEN, EVEN)


async def test_scaling_in_mid_move_is_not_lost(live):
    await serve(live)
    await taint(live)
    await live.edit(scaled(16))
    await live.settle()
    assert (await live.counts(), await report(live, {"a": 4, "b": 8, "c": 8})) == (
        {"a": 4, "b": 8, "c": 8},
        {"b": 8, "c": 8},
    )


async def test_a_copy_left_behind_is_counted_until_it_is_cleared_up(live):
    config = SERVICE | {"Failover": {"after": "1s", "returnAfter": "never"}}
    controller = await live.start(*clusters("abc"), *service(config), app(replicas=12), collected(EVEN))
    live.clock.advance(MINUTE)
    await live.change(cluster("a", ready=False, since=START + 1))
    assert await live.counts() == MOVED | {"a": 4}
    await live.apply(collected(MOVED))
    await live.reaches(MOVED)
    await live.change(collected(EVEN))
    assert controller.metric("left_behind_objects") == 1
    await live.change(cluster("a", since=START + MINUTE))
    await live.rest()
    assert await live.counts() == MOVED  # the old copy serves on until its replacements are available
    await live.apply(collected(MOVED))
    await live.reaches(MOVED | {"a": 0})
    await live.client.update(kinds.OBJECT, merge(await live.object(), delivered(*"abc")), status=True)
    await live.settle()
    assert (await live.counts(), controller.metric("left_behind_objects")) == (MOVED, 0)


async def test_a_job_stays_finished_after_its_status_has_gone(live):
    await live.start(JOB_TYPE, *map(serving_jobs, clusters("ab")), policy(mode="Duplicate", maxClusters=1), job())
    await live.change(collected({"a": 0}, status={"conditions": [{"type": "Complete", "status": "True"}]}))
    await live.remove(kinds.STATUS, "shop/web")
    await live.restart()
    await taint(live)
    assert await live.counts() == {"a": None}
