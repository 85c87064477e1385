"""Ordinals."""

import pytest

from kubeadmiral_py.engine.reconcile.decision import Status
from tests.support.build import DRAIN, app, policy, profile, scaled
from tests.support.strategies import STRATEGIES, blocks, member, members, pending, under


def after_a_pass(scene):
    scene.run()
    return blocks(scene)


def test_each_slot_runs_its_block():
    scene = under("Ordinals", map(member, "abc"), 7)
    assert after_a_pass(scene) == {"a": (0, 3), "b": (3, 3), "c": (6, 1)}
    assert after_a_pass(scene.edit(scaled(4))) == {"a": (0, 3), "b": (3, 1)}
    assert scene.object()["spec"]["overrides"][0]["clusters"][1]["patches"] == [
        {"op": "replace", "path": "/spec/replicas", "value": 1},
        {"op": "add", "path": "/spec/ordinals", "value": {"start": 3}},
    ]


def test_a_missing_slot_waits_for_its_cluster():
    scene = under("Ordinals", map(member, "acd"), 3, args={"blockSize": 1})
    assert (after_a_pass(scene), pending(scene)) == ({"a": (0, 1), "c": (2, 1)}, 1)
    assert (after_a_pass(scene.apply(member("b"))), pending(scene)) == ({"a": (0, 1), "b": (1, 1), "c": (2, 1)}, 0)


def test_the_templates_own_start_moves_the_range():
    scene = under("Ordinals", map(member, "abc"), 4)
    scene.run()
    scene.edit({"spec": {"template": {"spec": {"ordinals": {"start": 4}}}}})
    assert after_a_pass(scene) == {"b": (4, 2), "c": (6, 2)}


def test_a_drained_slots_ordinals_are_not_renumbered():
    scene = under("Ordinals", map(member, "abc"))
    scene.run()
    assert (after_a_pass(scene.discard("a").apply(member("a", taints=[DRAIN]))), pending(scene)) == ({"b": (3, 3)}, 3)


def test_a_shared_slot_goes_to_the_best_score_and_stays_with_its_holder():
    scene = under("Ordinals", members(a=10, a2=90), 2)
    assert scene.run() == {"a2": 2}
    assert scene.apply(*members(a=100, a2=5)).edit(scaled(3)).run() == {"a2": 3}


def test_a_slot_that_changes_hands_keeps_its_place_under_max_clusters():
    scene = under("Ordinals", members(a=0, b=100, b2=50), maxClusters=1)
    assert scene.run() == {"b": 3}
    assert scene.discard("b").apply(member("a"), member("b", taints=[DRAIN])).run() == {"b2": 3}


def test_slots_beyond_max_clusters_wait_for_no_room():
    scene = under("Ordinals", map(member, "ab"), maxClusters=1)
    assert (scene.run(), pending(scene)) == ({"a": 3}, 3)
    assert not scene.decision.result.full.any()
    assert "maxClusters allows no more" in scene.decision.message


@pytest.mark.parametrize("label", ["one", "", "1.0", "-1", "9" * 30])
def test_a_bad_label_refuses_that_cluster_alone(label):
    scene = under("Ordinals", [member("a"), member("b", {"slot": label}), member("c")], 9)
    assert (after_a_pass(scene), pending(scene)) == ({"a": (0, 3), "c": (6, 3)}, 3)


def test_block_size_cannot_change_under_a_placed_workload():
    scene = under("Ordinals", map(member, "abc"))
    before = after_a_pass(scene)
    scene.apply(profile(config={"Ordinals": STRATEGIES["Ordinals"] | {"blockSize": 2}}))
    assert after_a_pass(scene) == before == {"a": (0, 3), "b": (3, 3)}
    assert scene.decision.status is Status.FAILED
    assert "placed with blockSize 3" in scene.decision.message
    assert after_a_pass(scene.apply(profile(config={"Ordinals": STRATEGIES["Ordinals"]}))) == before
    assert scene.decision.status is not Status.FAILED


def test_a_sticky_workload_keeps_its_ordinals():
    scene = under("Ordinals", map(member, "abc"), workload=app(kind="StatefulSet", sticky_cluster="true"))
    assert after_a_pass(scene) == after_a_pass(scene.edit(scaled(9))) == {"a": (0, 3), "b": (3, 3)}
    assert pending(scene) == 3


def test_a_deferred_switch_to_ordinals_drops_nothing():
    scene = under("Proportional", members(c=2), workload=app(kind="StatefulSet"), reschedulePolicy={})
    assert scene.run() == {"c": 2}
    assert scene.apply(profile(config={"Ordinals": STRATEGIES["Ordinals"]})).run() == {"c": 2}


def test_a_deployment_is_refused():
    scene = under("Ordinals", [member("a")], workload=app())
    assert scene.run() == {}
    assert "it is for StatefulSets, not for a Deployment" in scene.decision.message


def awaited(scene):
    return scene.decision.cycle.index.names_at(scene.decision.result.full.nonzero()[0])


@pytest.mark.parametrize("free", [1, 100])
def test_room_that_a_slots_rival_has_already_is_not_awaited(free):
    """The workload is woken whenever an awaited cluster has any room, so it would be woken for ever."""
    scene = under("Ordinals", members(a=2), 3)
    assert scene.run() == {"a": 2}
    assert (scene.apply(*members(a2=free, a3=0)).run(), pending(scene)) == ({"a": 2}, 1)
    assert awaited(scene) == ["a", "a3"]


def test_a_draining_slot_waits_for_a_rival_that_has_too_little_room():
    scene = under("Ordinals", members(a=3), 3, config={"Failover": {"stateful": True}})
    scene.run()
    scene.apply(member("a", ready=False), *members(a2=1)).now += 3600
    assert (scene.run(), awaited(scene)) == ({"a": 3}, ["a2"])
    assert scene.apply(*members(a2=3)).run() == {"a2": 3}


def test_a_change_to_duplicate_is_refused():
    scene = under("Ordinals", map(member, "abc"), 7)
    before = after_a_pass(scene)
    assert after_a_pass(scene.apply(policy(mode="Duplicate", schedulingProfile="x"))) == before
    assert (scene.decision.status, "go back to Divide" in scene.decision.message) == (Status.FAILED, True)
