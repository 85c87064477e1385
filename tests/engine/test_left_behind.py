"""The copy that runs on in a cluster that was dropped while it was unready."""

import pytest

from kubeadmiral_py.api import keys, kinds
from tests.support.build import DRAIN, NAMESPACE, START, annotation, app, cluster, scaled
from tests.support.guarded import Application, of_kind
from tests.support.moves import DRAINED, collected, delivered, reported, serving, settled


def failed_over(return_after="never", **options):
    scene = serving(
        "ab", 4, config={"Failover": {"returnAfter": return_after, "stateful": True}}, maxClusters=1, **options
    )
    scene.apply(cluster("a", ready=False, since=START + 1)).now += 400
    assert list(settled(scene)) == list(scene.run()) == ["b"]
    return scene.apply(cluster("a", since=scene.now), collected({"b": 4}))


@pytest.mark.parametrize(("mode", "listed", "kept"), [("Divide", 0, 4), ("Duplicate", None, None)])
def test_the_cluster_is_listed_until_that_is_delivered_and_then_dropped(mode, listed, kept):
    scene = failed_over(mode=mode).edit({"metadata": {"generation": 3}}).edit(delivered("b", synced=3))
    assert scene.run() == {"a": listed, "b": kept}
    scene.edit({"metadata": {"generation": 4}})
    assert (
        scene.edit(delivered("a", "b", synced=3)).run()
        == scene.edit(delivered("b", synced=4)).run()
        == {"a": listed, "b": kept}
    )
    assert (scene.edit(delivered("a", "b", synced=4)).run(), annotation(scene.object(), keys.LEFT_BEHIND)) == (
        {"b": kept},
        None,
    )


def test_the_listing_is_not_one_of_the_workloads_clusters():
    scene = failed_over().apply(cluster("a", free=1))
    scene.run()
    assert scene.edit(scaled(6)).run() == {"a": 0, "b": 6}


def test_a_cluster_that_fails_again_stays_listed():
    scene = failed_over()
    scene.run()
    assert scene.edit(delivered("a", "b")).apply(cluster("a", ready=False, since=scene.now)).run() == {"a": 0, "b": 4}


def test_a_workload_that_is_going_back_keeps_its_copy():
    scene = failed_over("10m")
    assert scene.run() == {"b": 4}
    scene.now += 600
    assert (settled(scene), annotation(scene.object(), keys.LEFT_BEHIND)) == ({"a": 4}, None)


@pytest.mark.parametrize("mode", ["Divide", "Duplicate"])
def test_a_stateful_copy_is_stopped_and_kept_until_a_person_decides(mode):
    scene = failed_over(workload=app(replicas=4, kind="StatefulSet"), mode=mode)
    scene.run()
    assert scene.edit(delivered("a", "b")).run()["a"] == 0
    assert [notice.reason for notice in scene.decision.warnings] == ["CopyLeftBehind"]
    scene.edit({"metadata": {"annotations": {keys.DISCARD_COPIES: "a"}}})
    assert (list(scene.run()), annotation(scene.object(), keys.DISCARD_COPIES), scene.warnings) == (["b"], None, [])


def test_a_namespace_waits_for_a_copy_that_was_left_behind_in_it():
    scene = Application(of_kind("v1 Namespace", NAMESPACE), of_kind("v1 PersistentVolumeClaim"), on="ab")
    scene.cluster("a", ready=False, taints=[DRAIN]).discard("a")
    assert scene.placements() == {NAMESPACE: "ab", "web": "b"}
    scene.annotate(keys.DISCARD_COPIES, None).discard("a", NAMESPACE).cluster("a", taints=[DRAIN])
    assert scene.placements() == {NAMESPACE: "ab", "web": "b"}
    assert scene.discard("a").placements()[NAMESPACE] == "b"


@pytest.mark.parametrize(("is_listed", "expected"), [(False, "b"), (True, "ab")])
def test_a_namespace_that_was_left_behind_is_not_cleared_up_over_data(is_listed, expected):
    scene = Application(of_kind("v1 Namespace", NAMESPACE), of_kind("v1 PersistentVolumeClaim"), on="ab")
    scene.cluster("a", ready=False, taints=[DRAIN]).discard("a").discard("a", NAMESPACE)
    assert scene.placements() == {NAMESPACE: "b", "web": "b"}
    scene.cluster("a", taints=[DRAIN])
    if is_listed:
        assert scene.placements() == {NAMESPACE: "ab", "web": "ab"}
    scene.annotate(keys.DISCARD_COPIES, None)
    for name in (NAMESPACE, "web"):
        scene.edit(delivered("a", "b"), name)
    assert scene.placements() == {NAMESPACE: expected, "web": expected}
    assert annotation(scene.object(NAMESPACE), keys.LEFT_BEHIND)


def test_a_deleted_cluster_is_forgotten():
    scene = failed_over().delete(kinds.CLUSTER, "a")
    assert (scene.run(), annotation(scene.object(), keys.LEFT_BEHIND)) == ({"b": 4}, None)


@pytest.mark.parametrize(("config", "expected"), [({}, {"b": 4}), ({"Proportional": {}}, {"a": 0, "b": 4})])
def test_with_no_guard_only_our_own_plugins_clear_up(config, expected):
    scene = serving("ab", 4, config=config).without_guard()
    scene.apply(cluster("a", ready=False, taints=[DRAIN])).run()
    assert scene.apply(cluster("a", taints=[DRAIN])).run() == expected


def test_under_retain_replicas_an_old_copy_that_is_larger_than_its_replacement_stays():
    scene = serving("a", 2, config={}).annotate(keys.RETAIN_REPLICAS, "true")
    scene.apply(cluster("a", ready=False, taints=[DRAIN]), cluster("b"), reported(b=(2, 2))).run()
    assert scene.run() == {"b": 2}
    listed = {"a": 0, "b": 2}
    assert scene.apply(cluster("a", taints=[DRAIN], since=scene.now)).run() == listed
    scene.edit(delivered("a", "b")).now += 3600
    assert scene.run() == listed, "only now is its status collected"
    assert scene.apply(reported(a=(9, 9), b=(2, 2))).run() == listed
    assert "a runs 9 pods, and only 2 are available" in scene.warnings[0]
    assert scene.apply(reported(a=(9, 9), b=(9, 9))).run() == {"b": 2}


def test_a_copy_is_not_kept_for_a_return_to_a_cluster_that_is_being_drained():
    scene = failed_over("10m")
    assert scene.apply(cluster("a", since=scene.now, taints=[DRAINED])).run() == {"a": 0, "b": 4}


def test_a_stateful_copy_is_not_stopped_while_its_replacement_is_down():
    scene = failed_over(workload=app(replicas=4, kind="StatefulSet"))
    assert scene.apply(cluster("b", ready=False, since=scene.now)).run() == {"b": 4}
    assert scene.apply(cluster("b", since=scene.now)).run() == {"a": 0, "b": 4}
