import pytest

from kubeadmiral_py.api import keys
from tests.support.build import annotation, app, cluster, listed, policy, scaled
from tests.support.moves import DRAINED, move_of, reported, serving


def autoscaled(most=50, **members):
    """Each member is the pods that its autoscaler wants, if all are ready, or `(ready, wanted)`."""
    hpa = {"autoscaler": {"minReplicas": 1, "maxReplicas": most}}
    pairs = {name: (each, each) if isinstance(each, int) else each for name, each in members.items()}
    return reported(**{name: pair and (*pair, hpa) for name, pair in pairs.items()})


def draining(status, names="abc", replicas=12, **options):
    return serving(names, replicas, **options).apply(status, cluster("a", taints=[DRAINED]))


def test_a_drain_preserves_the_pods_that_run_and_the_floors_return_five_minutes_later():
    scene = draining(autoscaled(a=20, b=9, c=4))
    assert scene.run() == {"a": 4, "b": 19, "c": 14}
    assert scene.apply(autoscaled(a=20, b=19, c=(13, 14))).run() == {"a": 4, "b": 19, "c": 14}
    assert "it waits for c (13 of 14 are available)" in scene.decision.message
    assert scene.decision.patch is None
    assert scene.apply(autoscaled(a=20, b=19, c=14)).run() == {"b": 19, "c": 14}
    assert move_of(scene) is None
    assert scene.decision.requeue_at == scene.now + 300
    scene.now += 299
    scene.run()
    assert scene.decision.patch is None
    scene.now += 1
    assert scene.run() == {"b": 6, "c": 6}
    assert annotation(scene.object(), keys.RAISED_FLOORS) is None


def test_a_second_drain_carries_on_from_the_raised_floors():
    scene = draining(autoscaled(a=20, b=4, c=4))
    scene.run()
    assert scene.apply(autoscaled(a=20, b=14, c=14)).run() == {"b": 14, "c": 14}
    assert scene.apply(cluster("b", taints=[DRAINED])).run() == {"b": 14, "c": 28}
    assert scene.apply(autoscaled(b=14, c=28)).run() == {"c": 28}


def test_a_maximum_that_is_in_the_way_stalls_the_move_until_it_is_raised():
    scene = draining(autoscaled(20, a=20, b=7), "ab", 7)
    assert scene.run()["b"] == 20
    scene.now += 600
    assert "a" in scene.apply(autoscaled(20, a=20, b=20)).run()
    assert "7 of the pods that it runs have no open cluster" in scene.warnings[-1]
    assert "maxReplicas is 20 on b" in scene.warnings[-1]
    assert scene.apply(autoscaled(30, a=20, b=20)).run()["b"] == 27
    assert scene.apply(autoscaled(30, a=20, b=27)).run() == {"b": 27}


def test_no_floor_is_written_above_the_maximum():
    scene = draining(autoscaled(9, a=6, b=6), "ab")
    assert scene.run() == {"a": 6, "b": 9}
    assert "its share on b is 12, and its autoscaler's maxReplicas there is 9" in scene.decision.message


def test_a_silent_cluster_may_run_any_number_of_pods_so_it_stays():
    scene = draining(autoscaled(a=None, b=6), "ab")
    scene.run()
    assert scene.apply(autoscaled(a=None, b=12)).run() == {"a": 6, "b": 12}
    assert scene.apply(autoscaled(a=15, b=12)).run() == {"a": 6, "b": 21}


def test_a_lifted_drain_lowers_the_floors_at_once():
    scene = draining(autoscaled(a=20, b=4, c=4))
    scene.run()
    assert scene.apply(cluster("a")).run() == {"a": 4, "b": 4, "c": 4}
    assert annotation(scene.object(), keys.RAISED_FLOORS) is None


def test_a_lifted_drain_keeps_the_floor_of_a_cluster_that_is_in_a_rollout():
    scene = draining(autoscaled(a=20, b=4, c=4))
    assert scene.run() == {"a": 4, "b": 14, "c": 14}
    hpa = {"autoscaler": {"minReplicas": 14, "maxReplicas": 50}}
    status = reported(a=(20, 20), b=(14, 14, hpa | {"status": {"updatedReplicas": 1}}), c=(14, 14, hpa))
    assert scene.apply(status, cluster("a")).run() == {"a": 4, "b": 12, "c": 4}  # b gives back only its share
    scene.now += 300
    assert scene.run() == {"a": 4, "b": 4, "c": 4}


def test_lowering_the_floors_does_not_drop_a_busy_cluster_at_once():
    scene = serving("ab", 4, placement=listed(a={"weight": 3}, b={"weight": 1})).apply(autoscaled(a=3, b=10))
    assert scene.edit(scaled(1)).run() == {"a": 10, "b": 1}  # 13 pods, less the 3 given up
    assert scene.apply(autoscaled(a=10, b=10)).run() == {"a": 10}


def test_a_whole_copy_is_replaced_at_its_real_size():
    scene = draining(autoscaled(a=17), "ab", 3, mode="Duplicate", maxClusters=1)
    assert scene.run() == {"a": None, "b": 17}
    assert scene.apply(autoscaled(a=17, b=17)).run() == {"b": 17}
    scene.now += 300
    assert scene.run() == {"b": None}


@pytest.mark.parametrize("mode", ["Duplicate", "Divide"])
def test_under_retain_replicas_a_larger_copy_waits_for_consent(mode):
    web = app(replicas=2, retain_replicas="true")
    scene = draining(reported(a=(40, 40)), "ab", 2, mode=mode, maxClusters=1, workload=web)
    scene.run()
    assert list(scene.apply(reported(a=(40, 40), b=(2, 2))).run()) == ["a", "b"]
    assert "a runs 40 pods, and only 2 are available" in scene.decision.message
    assert list(scene.discard("a").run()) == ["b"]


@pytest.mark.parametrize("mode", ["Duplicate", "Divide"])
def test_under_retain_replicas_an_idle_workload_does_not_wait_for_the_templates_count(mode):
    web = app(replicas=10, retain_replicas="true")
    scene = draining(reported(a=(3, 3)), "ab", 10, mode=mode, maxClusters=1, workload=web)
    scene.run()
    assert list(scene.apply(reported(a=(3, 3), b=(2, 3))).run()) == ["a", "b"]
    assert list(scene.apply(reported(a=(3, 3), b=(3, 3))).run()) == ["b"]


def test_dividing_whole_copies_keeps_the_pods_that_the_load_needs():
    scene = serving("ab", 4, mode="Duplicate").apply(autoscaled(a=5, b=13))
    assert scene.apply(policy(schedulingProfile="x", placement=listed(a={}))).run() == {"a": 18, "b": None}


def test_scaling_whole_copies_to_0_takes_a_raised_floor_with_it():
    scene = draining(autoscaled(a=9, b=4), "ab", 4, mode="Duplicate", maxClusters=1)
    scene.run()
    assert scene.apply(autoscaled(a=9, b=9)).run() == {"b": 9}
    assert scene.edit(scaled(0)).run() == {"b": None}


def test_a_report_from_before_a_floor_was_lowered_does_not_allow_a_second_cut():
    def rolling(ready, floor):
        return ready, floor, {"autoscaler": {"minReplicas": floor, "maxReplicas": 50}, "status": {"updatedReplicas": 1}}

    scene = draining(autoscaled(a=4, b=4), "ab", 8)
    assert scene.run() == {"a": 4, "b": 8}
    scene.apply(cluster("a"), reported(a=rolling(3, 4), b=rolling(6, 8)))
    assert scene.run() == scene.run() == {"a": 4, "b": 7}
