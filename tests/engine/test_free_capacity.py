"""What a cluster has room for, and the replicas that wait for it."""

import json

import pytest

from kubeadmiral_py.api import keys
from kubeadmiral_py.engine.reconcile.decision import Status
from tests.support.build import DRAIN, START, annotation, app, counts_of, listed, scaled
from tests.support.strategies import SHARING, STRATEGIES, UNSTABLE, member, members, pending, under

every_strategy = pytest.mark.parametrize("strategy", STRATEGIES)
CORDON = {"key": "cordon", "effect": "NoSchedule"}


def container(name, restart=None, **requests):
    return {"name": name, "resources": {"requests": requests}} | ({"restartPolicy": restart} if restart else {})


@every_strategy
def test_what_does_not_fit_is_pending(strategy):
    scene = under(strategy, members(a=2.9), 3)
    assert scene.run() == {"a": 2}
    assert annotation(scene.object(), keys.PENDING_REPLICAS) == "1"
    assert scene.decision.status is Status.SCHEDULED
    assert [warning.split(":")[0] for warning in scene.warnings] == ["1 of 3 replicas are pending"]


@pytest.mark.parametrize(
    ("pod", "fits"),
    [
        ({"containers": [container("m", cpu="1"), container("n", cpu="2")]}, 4),
        ({"containers": [container("m", cpu="1", memory="300Gi")]}, 3),
        ({"containers": [container("m", cpu="1", **{keys.GPU: "1"})]}, 0),
        ({"containers": [container("m")]}, 20),
        ({"initContainers": [container("init", cpu="2")]}, 6),
        ({"initContainers": [container("sidecar", "Always", cpu="2")]}, 4),
        ({"initContainers": [container("sidecar", "Always", cpu="2"), container("init", cpu="4")]}, 2),
        ({"initContainers": [container("init", cpu="4"), container("sidecar", "Always", cpu="2")]}, 3),
    ],
)
def test_room_is_for_the_whole_pod(pod, fits):
    scene = under("Proportional", members(a=12), 20).edit({"spec": {"template": {"spec": {"template": {"spec": pod}}}}})
    assert scene.run().get("a", 0) == fits
    assert pending(scene) == 20 - fits


@every_strategy
def test_an_autoscaled_cluster_has_no_resource_limit(strategy):
    scene = under(strategy, [member("a", free=0, annotations={keys.AUTOSCALED: "true"})], 3)
    assert scene.run() == {"a": 3}
    assert annotation(scene.object(), keys.RESERVED_REPLICAS) is None


@every_strategy
@pytest.mark.parametrize(
    ("spec", "annotations"),
    [
        ({"placement": listed(a={"maxReplicas": 2})}, {}),
        ({}, {keys.MIGRATION: {"replicasMigrations": [{"cluster": "a", "limitedCapacity": 2}]}}),
        (
            {"autoMigration": {"when": {"podUnschedulableFor": "1m"}}},
            {keys.AUTO_MIGRATION_INFO: {"estimatedCapacity": {"a": 2}}},
        ),
    ],
)
def test_maximums_limits_and_estimates_cut_room(strategy, spec, annotations):
    scene = under(strategy, [member("a", annotations={keys.AUTOSCALED: "true"})], 3, **spec)
    scene.edit({"metadata": {"annotations": {name: json.dumps(value) for name, value in annotations.items()}}})
    assert (scene.run(), pending(scene)) == ({"a": 2}, 1)
    assert not scene.decision.result.full.any()


@every_strategy
@pytest.mark.parametrize("spec", [{}, UNSTABLE])
@pytest.mark.parametrize("trouble", [{"ready": False}, {"taints": [CORDON]}, {"free": 0}, {"free": -5}])
def test_a_closed_or_full_cluster_gains_nothing_and_loses_nothing(strategy, spec, trouble):
    scene = under(strategy, [member("a")], 2, **spec)
    scene.run()
    scene.apply(member("a", **trouble)).edit(scaled(3))
    assert (scene.run(), pending(scene)) == ({"a": 2}, 1)


@every_strategy
@pytest.mark.parametrize("rules", [{}, {"reschedulePolicy": {}}])
def test_pending_replicas_are_placed_when_room_appears(strategy, rules):
    scene = under(strategy, members(a=0), 3, **rules)
    assert (scene.run(), pending(scene), scene.decision.status) == ({}, 3, Status.UNSCHEDULABLE)
    assert scene.decision.result.full.tolist() == [True]
    scene.run()
    assert scene.decision.patch is None
    assert scene.apply(member("a", free=2)).run() == {"a": 2}
    assert scene.apply(member("a", free=1, probed=START + 60)).run() == {"a": 3}
    assert scene.decision.trigger.cause == "room appeared for pending replicas"
    assert annotation(scene.object(), keys.PENDING_REPLICAS) is None


@pytest.mark.parametrize("strategy", SHARING)
def test_placing_pending_replicas_moves_no_running_one(strategy):
    scene = under(strategy, members(a=0, b=4), 5, **UNSTABLE)
    assert scene.run() == {"b": 4}
    assert scene.apply(member("a")).run() == {"a": 1, "b": 4}


@every_strategy
def test_placing_pending_replicas_does_not_carry_out_a_deferred_eviction(strategy):
    scene = under(strategy, members(a=3, b=0), 5, reschedulePolicy={})
    assert scene.run() == {"a": 3}
    assert scene.apply(member("a", taints=[DRAIN]), member("b")).run() == {"a": 3, "b": 2}


@pytest.mark.parametrize("strategy", SHARING)
def test_a_burst_reserves_as_it_goes(strategy):
    names = [f"app-{number}" for number in range(20, 0, -1)]
    scene = under(strategy, members(a=2, b=2), workload=app(names[0], 1)).apply(*(app(n, 1) for n in names[1:]))
    for _ in range(2):
        scene.run()
        assert sorted(at for name in names[:4] for at in counts_of(scene.object(name))) == ["a", "a", "b", "b"]
        assert [pending(scene, name) for name in names] == [0] * 4 + [1] * 16


@pytest.fixture
def queue():
    scene = under("Proportional", members(a=2), 2).apply(app("late", 1))
    assert scene.run("late") == {}
    return scene


def test_a_reservation_lapses_on_a_probe_that_can_show_it(queue):
    queue.now += 60
    assert queue.apply(member("a", free=2, probed=START + 29)).run("late") == {}
    assert queue.apply(member("a", free=0, probed=START + 30)).run("late") == {}
    assert queue.apply(member("a", free=1, probed=START + 30)).run("late") == {"a": 1}


def test_a_reservation_lapses_after_five_minutes(queue):
    queue.now = START + 299
    assert queue.run("late") == {}
    queue.now = START + 300
    assert queue.run("late") == {"a": 1}


def test_scaling_down_gives_a_reservation_back(queue):
    assert queue.edit(scaled(1)).run("late") == {"a": 1}


def test_a_workload_without_a_strategy_neither_reserves_nor_waits():
    scene = under("Spread", members(a=2), 6)
    assert (scene.run(), pending(scene)) == ({"a": 6}, 0)
    assert annotation(scene.object(), keys.RESERVED_REPLICAS) is None
