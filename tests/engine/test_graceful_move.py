"""The steps of a move, and drains, cordons and rebalancing."""

import pytest

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.engine import Status
from kubeadmiral_py.engine.formats import stored_annotations
from tests.support.build import (
    DRAIN,
    START,
    Scene,
    annotation,
    app,
    cluster,
    clusters,
    counts_of,
    listed,
    policy,
    profile,
    scaled,
)
from tests.support.guarded import Application, of_kind
from tests.support.moves import CORDONED, DRAINED, SERVICE, collected, delivered, move_of, serving, settled

EVEN = {"a": 4, "b": 4, "c": 4}
SURGED = {"a": 4, "b": 6, "c": 6}
WEIGHTS = listed(a={"weight": 1}, b={"weight": 1}, c={"weight": 1})


def leaving_a(taint=DRAIN, **args):
    return serving(config=SERVICE | {"GracefulMove": args}).apply(cluster("a", taints=[taint]))


def rebalanced(scene):
    return scene.edit({"metadata": {"annotations": {keys.REBALANCE: "now"}}})


@pytest.mark.parametrize(
    "scene",
    [leaving_a, lambda: serving(config={}, placement=WEIGHTS).apply(cluster("a", taints=[DRAINED]))],
    ids=["a taint under the plugins", "a drain with no plugin"],
)
def test_old_replicas_go_only_as_new_ones_become_available(scene):
    scene = scene()
    assert (scene.run(), move_of(scene)["target"]) == (SURGED, {"b": 6, "c": 6})
    assert (scene.run(), scene.decision.patch) == (SURGED, None)
    assert scene.apply(collected({"a": 4, "b": 6, "c": 4})).run() == {"a": 2, "b": 6, "c": 6}
    assert "c (4 of 6 are available)" in scene.decision.message
    assert (scene.apply(collected({"a": 2, "b": 6, "c": 6})).run(), move_of(scene)) == ({"b": 6, "c": 6}, None)


@pytest.mark.parametrize(
    ("args", "first"),
    [
        ({"maxSurge": 1}, {"a": 4, "b": 5, "c": 4}),
        ({"maxSurge": "10%"}, {"a": 4, "b": 6, "c": 4}),
        ({"maxSurge": 0, "maxUnavailable": "30%"}, {"a": 1, "b": 6, "c": 5}),
        ({"maxSurge": 0, "maxUnavailable": "1%"}, {"a": 3, "b": 5, "c": 4}),
        ({"maxUnavailable": "100%"}, {"b": 6, "c": 6}),
    ],
)
def test_the_surge_rounds_up_and_the_unavailable_down(args, first):
    assert leaving_a(**args).run() == first


@pytest.mark.parametrize(
    "args", [{"maxSurge": 0}, {"maxSurge": "0%"}, {"maxSurge": -1}, {"maxSurge": "half"}, {"stalledAfter": "0s"}]
)
def test_arguments_that_cannot_work_are_refused(args):
    scene = Scene(cluster("a"), profile(config={"GracefulMove": args}), policy(schedulingProfile="x"), app())
    assert (scene.run(), scene.decision.status) == ({}, Status.FAILED)
    assert next(iter(args)) in scene.decision.message


@pytest.mark.parametrize(
    "report",
    [
        collected({"a": 4, "b": 6, "c": 6}, metadata={"generation": 2}),
        collected({}),
        collected({"a": 4}) | {"clusters": [e | {"error": "no"} for e in collected({"b": 6, "c": 6})["clusters"]]},
        merge(collected({"a": 4, "b": 6, "c": 6}), {"metadata": {"ownerReferences": [{"uid": "an earlier one"}]}}),
    ],
    ids=["not observed yet", "vanished", "with errors", "another object's"],
)
def test_a_report_that_does_not_count_removes_nothing(report):
    scene = leaving_a().edit({"metadata": {"uid": "this one"}})
    assert scene.run() == scene.apply(report).run() == SURGED


def test_a_report_from_before_the_last_step_is_not_believed():
    scene = leaving_a().edit({"metadata": {"generation": 5}}).apply(collected({"a": 4, "b": 9, "c": 9}))
    assert scene.run() == SURGED
    assert scene.edit({"metadata": {"generation": 6}}).edit(delivered(*"abc", synced=5)).run() == SURGED
    assert scene.edit(delivered(*"abc", synced=6)).run() == {"b": 6, "c": 6}


def test_with_no_status_the_old_replicas_stay_and_the_stall_is_reported():
    scene = leaving_a().delete(kinds.STATUS, "web")
    assert (scene.run(), scene.decision.requeue_at, scene.warnings) == (SURGED, START + 600, [])
    scene.now += 10**6
    assert (scene.run(), scene.decision.patch) == (SURGED, None)
    (stalled,) = scene.decision.warnings
    assert (stalled.reason, "b (no status has come from it)" in stalled.message) == ("MoveStalled", True)


def test_replicas_that_are_known_not_to_run_are_not_waited_for():
    assert leaving_a().apply(collected({"a": 0, "b": 4, "c": 4})).run() == {"b": 6, "c": 6}
    assert serving().delete(kinds.CLUSTER, "a").run() == {"b": 6, "c": 6}


def test_an_unready_cluster_is_dropped_last_since_it_may_be_back_when_that_is_delivered():
    scene = leaving_a().apply(cluster("a", taints=[DRAIN], ready=False))
    assert scene.run() == scene.run() == {"a": 4, "b": 6, "c": 6}
    assert scene.apply(collected({"b": 6, "c": 6})).run() == {"b": 6, "c": 6}


def test_with_no_status_to_wait_for_an_unready_cluster_is_dropped_at_once():
    scene = leaving_a().delete(kinds.STATUS, "web").apply(cluster("a", taints=[DRAIN], ready=False))
    assert scene.run() == {"b": 6, "c": 6}


def test_an_entry_from_before_a_scale_up_does_not_make_replicas_unavailable():
    assert leaving_a().apply(collected({"a": 2, "b": 2, "c": 2}, spec={"replicas": 2})).run() == SURGED


def test_scaling_needs_no_status():
    scene = serving().delete(kinds.STATUS, "web")
    assert (scene.edit(scaled(6)).run(), move_of(scene)) == ({"a": 2, "b": 2, "c": 2}, None)
    assert (scene.edit(scaled(15)).run(), move_of(scene)) == ({"a": 5, "b": 5, "c": 5}, None)


def test_scaling_in_mid_move_starts_from_the_target():
    scene = leaving_a()
    scene.run()
    assert (scene.edit(scaled(14)).run(), move_of(scene)["target"]) == ({"a": 4, "b": 7, "c": 7}, {"b": 7, "c": 7})


@pytest.mark.parametrize("taint", [DRAIN, DRAINED])
def test_a_move_is_called_off_only_until_a_replica_has_left(taint):
    scene = leaving_a(taint)
    scene.run()
    assert (scene.apply(cluster("a")).run(), move_of(scene)) == (EVEN, None)
    scene.apply(cluster("a", taints=[taint])).run()
    scene.apply(collected({"a": 4, "b": 6, "c": 4})).run()
    assert (scene.apply(cluster("a")).run(), move_of(scene)["target"]) == ({"a": 2, "b": 6, "c": 6}, {"b": 6, "c": 6})


@pytest.mark.parametrize(
    ("mode", "reported", "kept"),
    [
        ("Divide", {"a": 3, "b": 3, "c": 1}, {"a": 3, "b": 3, "c": 6}),
        ("Duplicate", {"a": 0, "b": 6, "c": 1}, dict.fromkeys("abc")),
    ],
)
def test_replicas_that_left_and_were_put_back_are_waited_for_like_new_ones(mode, reported, kept):
    def sent_to(names):
        return scene.apply(policy(schedulingProfile="x", mode=mode, placement=listed(**{name: {} for name in names})))

    scene = serving("abc", 6, mode=mode, placement=listed(a={}, b={}))
    origin = counts_of(scene.object())
    sent_to("c").run()
    scene.apply(collected(reported)).run()
    scene.delete(kinds.STATUS, "web")
    assert (sent_to("ab").run(), scene.run()) == (kept, kept)
    assert scene.apply(collected({"a": 6, "b": 6, "c": 6})).run() == origin


def test_an_unrelated_trigger_calls_no_move_off():
    scene = leaving_a().apply(cluster("z", free=0))
    scene.run()
    assert scene.apply(cluster("z", free=0, taints=[DRAIN])).run() == SURGED


def test_a_duplicated_workload_leaves_once_the_new_copy_is_wholly_available():
    scene = serving("ab", 3, mode="Duplicate", maxClusters=1).apply(cluster("a", taints=[DRAIN]))
    assert scene.run() == scene.apply(collected({"a": 3, "b": 2})).run() == {"a": None, "b": None}
    assert scene.apply(collected({"a": 3, "b": 3})).run() == {"b": None}


def test_a_kind_without_a_count_is_available_once_it_is_delivered():
    scene = Application(of_kind("example.org/v1 Proxy"), maxClusters=1).annotate(keys.STATEFUL, "false")
    scene.cluster("a", taints=[DRAINED]).run()
    assert scene.edit(delivered("b", status="CreationFailed")).run() == {"a": None, "b": None}
    assert "b (its delivery is CreationFailed)" in scene.decision.message
    assert scene.edit(delivered("a", "b")).run() == {"b": None}


CLAIM = {
    "spec": {"template": {"spec": {"template": {"spec": {"volumes": [{"persistentVolumeClaim": {"claimName": "d"}}]}}}}}
}


def said(stateful):
    return {"spec": {"template": {"metadata": {"annotations": {keys.STATEFUL: stateful}}}}}


@pytest.mark.parametrize(
    ("workload", "is_stateful"),
    [
        (app(replicas=12, kind="StatefulSet"), True),
        (merge(app(replicas=12), CLAIM), True),
        (merge(app(replicas=12), said("true")), True),
        (app(replicas=12, stateful="true"), True),
        (merge(merge(app(replicas=12), CLAIM), said("false")), False),
    ],
)
def test_a_stateful_workload_never_has_two_copies(workload, is_stateful):
    scene = serving(workload=workload).apply(cluster("a", taints=[DRAIN]))
    assert scene.run() == (EVEN if is_stateful else SURGED)


def test_a_move_whose_record_is_lost_begins_again():
    scene = leaving_a()
    scene.run()
    scene.edit({"metadata": {"annotations": {keys.MOVE: None}}}).run()
    assert move_of(scene)["target"] == {"b": 6, "c": 6}


def test_a_drain_or_a_cordon_touches_no_other_workload():
    scene = Scene(cluster("a"), cluster("b", free=50), cluster("c", free=1), policy(maxClusters=1), app())
    assert scene.run() == {"a": 6}
    for taints in ([DRAINED], [CORDONED], []):
        assert (scene.apply(cluster("a", free=2), cluster("c", taints=taints)).run(), scene.decision.patch) == (
            {"a": 6},
            None,
        )


def test_a_cordon_stops_arrivals_whatever_is_tolerated_and_moves_nothing():
    scene = serving(config={}, placement=WEIGHTS, tolerations=[{"operator": "Exists"}]).apply(
        cluster("a", taints=[CORDONED])
    )
    assert scene.run() == EVEN
    assert scene.edit(scaled(14)).apply(app("new")).run() == {"a": 4, "b": 5, "c": 5}
    assert counts_of(scene.object("new")) == {"b": 3, "c": 3}


def test_a_workload_that_fits_only_a_cordoned_cluster_waits_for_it():
    scene = Scene(cluster("a", taints=[CORDONED]), policy(), app())
    assert (scene.run(), scene.apply(cluster("a")).run()) == ({}, {"a": 6})


def test_a_drain_leaves_a_sticky_workload_and_one_with_no_other_place():
    sticky = serving(config={}, workload=app(replicas=12, sticky_cluster="true"), placement=WEIGHTS)
    assert sticky.apply(cluster("a", taints=[DRAINED])).run() == EVEN
    alone = serving("a", config={}).apply(cluster("a", taints=[DRAINED]))
    assert (alone.run(), "it has nowhere else to go" in alone.warnings[0]) == ({"a": 12}, True)
    assert alone.apply(cluster("b")).run() == {"a": 12, "b": 12}


def test_a_rebalance_gracefully_gives_what_a_new_workload_would_get():
    scene = serving("bc").apply(cluster("a"), *clusters("bc", free=94, probed=START + 60))
    assert scene.run() == {"b": 6, "c": 6}
    assert (rebalanced(scene).run(), annotation(scene.object(), keys.REBALANCE)) == (SURGED, None)
    assert scene.apply(collected(SURGED)).run() == EVEN
    assert rebalanced(scene.apply(*clusters("abc", free=96, probed=START + 120))).run() == EVEN


@pytest.mark.parametrize("options", [{"stateful": "true"}, {"sticky_cluster": "true"}])
def test_a_rebalance_passes_over_stateful_and_sticky_workloads(options):
    scene = rebalanced(serving("bc", workload=app(replicas=12, **options)).apply(cluster("a")))
    assert (scene.run(), annotation(scene.object(), keys.REBALANCE)) == ({"b": 6, "c": 6}, None)


def test_going_back_after_a_failover_is_graceful():
    scene = serving(config=SERVICE | {"Failover": {}}).apply(cluster("a", ready=False, since=START + 1))
    scene.now += 400
    assert settled(scene) == {"b": 6, "c": 6}
    scene.apply(cluster("a", since=scene.now), collected({"b": 6, "c": 6})).now += 600
    assert scene.run() == scene.run() == SURGED
    assert scene.apply(collected(SURGED)).run() == EVEN
    assert [name for name in stored_annotations.STORED if annotation(scene.object(), name)] == [keys.PLACED_REQUEST]
