"""Faults that the simulator has found, each as a small case that no change to its events can lose."""

import json

import pytest

from kubeadmiral_py.api import keys, kinds, times
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.controller.queue.unschedulable import UnschedulableQueue
from kubeadmiral_py.engine import FederatedObject, QueueClass, WaitChecker, diagnose
from kubeadmiral_py.engine.features import traffic
from kubeadmiral_py.inspect.runner import Runner
from kubeadmiral_py.kube.clock import Clock
from kubeadmiral_py.kube.queue import WorkQueue
from tests.support.build import (
    DRAIN,
    NAMESPACE,
    Scene,
    annotation,
    app,
    cluster,
    clusters,
    listed,
    policy,
    profile,
    scaled,
)
from tests.support.capacity import limit
from tests.support.guarded import Application, held, of_kind
from tests.support.moves import CORDONED, DRAINED, SERVICE, collected, delivered, move_of, reported, serving, settled

WEB = kinds.make_key(NAMESPACE, "web")
JOB = of_kind("batch/v1 Job", spec={"template": {"spec": {"containers": [{"name": "main"}]}}})
COMPLETE = {"conditions": [{"type": "Complete", "status": "True"}]}


def label(name):
    return {"metadata": {"labels": {keys.POLICY_LABEL: name}}}


def under_service(**spec):
    return policy(schedulingProfile="x", **spec)


def test_room_that_a_held_workload_may_not_take_does_not_wake_it():
    scene = serving("a", 2, workload=app(replicas=2, kind="StatefulSet"))
    assert scene.apply(cluster("a", taints=[DRAIN]), cluster("b")).run() == {"a": 2}
    assert held(scene) == {"a": "data"}
    world, wait = scene.inventory().world, scene.decision.wait
    assert not WaitChecker(world, scene.now).is_over(wait._replace(fleet_index=world.fleet.index))


def test_a_move_that_fills_its_new_cluster_is_not_called_off_and_keeps_its_first_cause():
    scene = serving("a", 12).apply(cluster("a", taints=[DRAIN]), cluster("b", free=7))
    assert scene.run() == {"a": 12, "b": 7}
    record = annotation(scene.object(), keys.HELD)
    assert scene.run() == scene.run() == {"a": 12, "b": 7}
    assert annotation(scene.object(), keys.HELD) == record


def test_a_move_is_not_called_off_in_a_rollout():
    scene = serving("ab", 12, config={}, placement=listed(a={"weight": 1}, b={"weight": 1}))
    assert scene.apply(under_service(placement=listed(b={"weight": 1}))).run() == {"a": 6, "b": 12}
    scene.apply(collected({"a": 6, "b": 6}, status={"replicas": 15, "updatedReplicas": 9}))
    assert scene.apply(under_service(placement=listed(a={"weight": 1}, b={"weight": 1}))).run() == {"a": 6, "b": 12}
    assert scene.apply(collected({"a": 6, "b": 12})).run() == {"a": 6, "b": 6}


def test_a_move_keeps_its_surge_while_replicas_are_pending():
    scene = serving("a", 3).apply(cluster("a", taints=[DRAIN]), cluster("b", free=3))
    assert scene.run() == scene.edit(scaled(7)).run() == {"a": 3, "b": 3}
    assert scene.apply(collected({"a": 3, "b": 3})).run() == {"a": 3, "b": 3}


def test_the_status_of_a_deleted_copy_does_not_stand_for_a_new_one():
    scene = serving("a", 2, config={}).apply(cluster("a", taints=[DRAIN]), cluster("b"), collected({"a": 2, "b": 2}))
    assert scene.edit(delivered("a")).run() == {"a": 2}
    assert scene.decision.requeue_at == scene.now + 60
    assert scene.apply(collected({"a": 2})).run() == {"a": 2, "b": 2}


def test_a_finished_job_with_no_cluster_does_not_start_again():
    scene = Application(JOB, maxClusters=1).apply(collected({"a": 0}, status=COMPLETE))
    scene.run()
    assert scene.delete(kinds.STATUS, "web").discard("*").edit(label(None)).run() == {}
    assert scene.cluster("c").run() == scene.edit(label("p")).run() == {}


def test_a_namespace_waits_for_consent_on_a_finished_job():
    scene = Application(of_kind("v1 Namespace", NAMESPACE), JOB, on="a").apply(collected({"a": 0}, status=COMPLETE))
    scene.run()
    assert scene.edit(label(None), NAMESPACE).policies(maxClusters=0).discard("a", NAMESPACE).placements() == {
        NAMESPACE: "a",
        "web": "a",
    }


def test_undoing_a_typo_ends_the_hold_on_a_duplicated_workload_with_weights():
    weighted = {"maxClusters": 1, "placement": listed(a={"weight": 1}, b={"weight": 1})}
    scene = Application(app(kind="StatefulSet"), **weighted).cluster("a", free=10)
    assert scene.policies(placement=listed(nowhere={})).run() == scene.policies(**weighted).run() == {"a": None}
    assert not held(scene)


def test_a_workload_that_is_discarded_from_its_last_cluster_is_written_once():
    scene = Application(app(kind="StatefulSet"), on="a", mode="Divide").policies("Divide", placement=listed(nowhere={}))
    assert (scene.run(), scene.discard("*").run(), scene.run(), scene.decision.patch) == ({"a": 6}, {}, {}, None)


def test_a_blank_list_of_types_is_no_trigger():
    eager = {"rescheduleWhen": {"clusterAPIResourcesChanged": True}}
    scene = Scene(*clusters("abc"), policy(maxClusters=1, reschedulePolicy=eager), app())
    assert scene.run() == {"a": 6}
    scene.apply(cluster("a", free=10), merge(cluster("c"), {"status": {"apiResourceTypes": []}}))
    assert (scene.run(), move_of(scene)) == ({"a": 6}, None)


def test_a_restore_does_not_forget_a_copy_that_was_left_behind():
    scene = serving("ab", 2, config={}).apply(cluster("b", ready=False, taints=[DRAIN]))
    assert settled(scene) == {"a": 2}
    restored = {"metadata": {"generation": 1, "creationTimestamp": times.format_time(scene.now)}}
    scene.delete(kinds.CLUSTER, "b").edit(restored).run()
    assert '"b"' in annotation(scene.object(), keys.LEFT_BEHIND)


def test_a_quota_cuts_an_unready_cluster_first_and_its_deletion_makes_every_copy_whole():
    scene = Scene(*clusters("ab"), profile(config=SERVICE), under_service(mode="Duplicate"), app())
    scene.run()
    assert scene.apply(cluster("a", ready=False), limit(quota={"cpu": "4"})).edit(scaled(7)).run() == {"a": 0, "b": 4}
    assert scene.delete(kinds.PLACEMENT_LIMIT, "team").run() == {"a": 0, "b": None}
    assert scene.apply(cluster("a")).run() == {"a": None, "b": None}


def test_status_says_why_a_sticky_workload_is_not_scaled_down():
    scene = Scene(cluster("a"), policy(reschedulePolicy={"disableRescheduling": True}), app())
    assert scene.run() == scene.edit(scaled(2)).run() == {"a": 6}
    (problem,) = diagnose(scene.inventory().world, WEB, scene.now).problems
    assert (problem.kind, problem.replicas) == ("violating", 4)
    assert "it is sticky" in problem.message


def test_a_move_is_not_called_off_while_its_origin_may_be_short():
    scene = serving("a", 6, config={}).apply(cluster("a", taints=[DRAIN]), cluster("b"))
    assert scene.run() == {"a": 6, "b": 6}
    scene.apply(collected({"b": 3}), cluster("a"), cluster("b", free=50), under_service(placement=listed(a={})))
    assert scene.run() == {"a": 6, "b": 6}
    assert scene.apply(collected({"a": 6, "b": 3})).run() == {"a": 6}


def test_a_scale_down_keeps_the_replica_that_is_known_to_be_available():
    scene = serving("ab", 3, config={}, placement=listed(a={"weight": 1}, b={"weight": 2}))
    assert scene.apply(collected({"a": 1})).edit(scaled(2)).run()["a"] == 1


def test_a_stateful_scale_down_takes_unavailable_replicas_first():
    even = listed(a={"weight": 1}, b={"weight": 1})
    scene = serving("ab", workload=app(replicas=4, kind="StatefulSet"), placement=even)
    assert scene.apply(collected({"a": 0, "b": 2})).edit(scaled(2)).run() == {"a": 0, "b": 2}


def test_a_stateful_scale_down_spares_a_held_cluster_before_an_unready_one():
    scene = serving("ab", workload=app(replicas=2, kind="StatefulSet"))
    scene.apply(cluster("a", ready=False), cluster("b", taints=[DRAIN]))
    assert (scene.edit(scaled(1)).run(), held(scene)) == ({"a": 0, "b": 1}, {"b": "data"})


def test_a_held_workload_does_not_swing_with_free_capacity():
    scene = serving("a", 12, config={"Proportional": {}}, maxClusters=1)
    scene.apply(cluster("a", free=0, taints=[DRAIN]), cluster("b", free=6)).run()
    assert scene.apply(collected({"a": 12, "b": 6})).run() == {"a": 6, "b": 6}
    scene.now += 400  # the reservations run out
    scene.apply(cluster("a", free=0), cluster("b", free=0)).run()
    (kept,) = held(scene)
    assert scene.apply(cluster(kept, free=2)).run() == {"a": 6, "b": 6}


def test_a_workload_that_has_lost_its_label_keeps_its_service_through_a_policy_edit():
    scene = Application(app(), of_kind("v1 Service", "door"), placement=listed(a={})).edit(label(None))
    scene.run()
    assert scene.policies(placement=listed(b={})).placements() == {"web": "a", "door": "ab"}


def test_copies_that_a_quota_cut_stay_pending_while_they_are_held():
    scene = Scene(*clusters("ab"), policy(mode="Duplicate"), app(replicas=4))
    scene.run()
    assert scene.apply(limit(quota={"cpu": "4"})).edit(scaled(5)).run() == {"a": 2, "b": 2}
    scene.delete(kinds.PLACEMENT_LIMIT, "team").apply(policy(mode="Duplicate", placement=listed(nowhere={})))
    assert (scene.run(), annotation(scene.object(), keys.PENDING_REPLICAS)) == ({"a": 2, "b": 2}, "6")


def test_a_restored_config_map_waits_for_the_workloads_that_may_not_be_back_yet():
    scene = Scene(*clusters("ab"), policy(mode="Duplicate"), app(kind="ConfigMap"))
    before = scene.run()
    restored = {"metadata": {"generation": 1, "creationTimestamp": times.format_time(scene.now)}}
    assert scene.edit(restored).apply(cluster("a", taints=[DRAIN])).run() == before
    assert scene.decision.requeue_at == scene.now + 3600
    scene.now += 3600
    assert scene.run() == {"b": None}


def test_a_bad_move_record_does_not_make_a_supporting_object_act_on_a_deferred_change():
    members = cluster("a", {"env": "prod"}), cluster("b", {"env": "prod"})
    scene = Scene(*members, policy(mode="Duplicate", clusterSelector={"env": "prod"}), app(kind="ConfigMap"))
    before = scene.run()
    assert scene.apply(cluster("a", {"env": "test"})).annotate(keys.MOVE, "{").run() == before
    assert annotation(scene.object(), keys.MOVE) is None


def test_old_consent_does_not_let_a_lost_trigger_record_move_a_workload():
    scene = Scene(cluster("a"), cluster("b", free=50), policy(maxClusters=1), app())
    assert scene.run() == {"a": 6}
    assert scene.discard("*").apply(cluster("a", free=10)).annotate(keys.TRIGGERS, "{").run() == {"a": 6}


def test_the_surge_of_a_move_is_no_scale_down_once_the_trigger_record_is_lost():
    scene = serving("a", 2, config={}, maxClusters=1)
    assert scene.apply(cluster("a", taints=[DRAIN]), cluster("b")).run() == {"a": 2, "b": 2}
    scene.apply(cluster("a"), cluster("b", ready=False)).annotate(keys.TRIGGERS, None)
    assert scene.run()["a"] == 2


def test_one_clusters_surplus_does_not_release_a_copy_that_was_left_behind():
    scene = serving("abc", 6, config={}).apply(cluster("a", ready=False, taints=[DRAIN]))
    assert settled(scene) == {"b": 3, "c": 3}
    scene.annotate(keys.RETAIN_REPLICAS, "true").apply(cluster("a", taints=[DRAIN]), reported(b=(13, 13), c=(0, 3)))
    assert scene.run() == {"b": 3, "c": 3}
    assert scene.apply(reported(b=(13, 13), c=(3, 3))).run() == {"a": 0, "b": 3, "c": 3}


def test_a_share_on_a_cordoned_cluster_is_no_whole_copy_to_fall_back_on():
    scene = serving("ab", 4, config={})
    scene.apply(cluster("a", taints=[CORDONED]), cluster("b", taints=[DRAIN])).run()
    assert scene.apply(under_service(mode="Duplicate")).run() == {"a": 2, "b": 2}
    assert held(scene) == {"b": "last-copy"}


ROLLING = {"status": {"updatedReplicas": 1}}
EAGER = {"rescheduleWhen": {"policyContentChanged": True}, "replicaRescheduling": {"avoidDisruption": False}}
EVEN = listed(a={"weight": 1}, b={"weight": 1})


def test_dividing_a_duplicated_workload_in_a_rollout_counts_every_cut_as_a_ready_pod():
    scene = serving("ab", 4, config={}, mode="Duplicate", placement=EVEN)
    scene.apply(reported(a=(2, 4, ROLLING), b=(2, 4, ROLLING)), under_service(placement=EVEN))
    assert scene.run() == {"a": 4, "b": 4}


def test_a_scale_down_in_a_move_keeps_the_new_replicas_that_may_be_the_only_ready_ones():
    scene = serving("a", 6, config={}).delete(kinds.STATUS, "web").apply(cluster("a", taints=[DRAIN]), cluster("b"))
    assert scene.run() == {"a": 6, "b": 6}
    assert scene.apply(cluster("a"), under_service(placement=EVEN)).edit(scaled(4)).run()["b"] == 4


def left_behind_on_a(replicas=6, **spec):
    scene = serving("ab", replicas, config={}, **spec).apply(cluster("a", ready=False, taints=[DRAIN]))
    assert "a" not in settled(scene)
    return scene


def test_a_workload_that_returns_to_its_old_copy_keeps_those_pods_until_the_others_are_ready():
    scene = left_behind_on_a(12, placement=EVEN).apply(cluster("a"), reported(a=(6, 6), b=(6, 12)))
    weights = listed(a={"weight": 1}, b={"weight": 5})
    assert scene.apply(under_service(placement=weights, reschedulePolicy=EAGER)).run()["a"] == 6
    assert scene.apply(reported(a=(6, 6), b=(12, 12))).run() == {"a": 2, "b": 10}


def test_a_copy_that_a_quota_has_cut_does_not_replace_an_old_copy():
    scene = serving("abc", 4, config={}, mode="Duplicate").apply(cluster("a", ready=False, taints=[DRAIN]))
    scene.run()
    assert scene.apply(limit(quota={"cpu": "6"})).edit(scaled(5)).run() == {"b": 3, "c": 3}
    scene.apply(cluster("a", taints=[DRAIN]), reported(a=(4, 4), b=(3, 3), c=(0, 3)))
    assert scene.run() == {"b": 3, "c": 3}


def test_an_old_copy_stays_while_survive_needs_its_pods():
    scene = serving("abc", 4, config={"Survive": {}}, mode="Duplicate").apply(cluster("a", ready=False, taints=[DRAIN]))
    assert scene.run() == {"b": None, "c": None}
    scene.apply(cluster("a", taints=[DRAIN]), reported(a=(4, 4), b=(0, 4), c=(4, 4)))
    assert scene.run() == {"b": None, "c": None}
    assert "a" in scene.apply(reported(a=(4, 4), b=(4, 4), c=(4, 4))).run()


def test_an_old_copy_that_is_being_cleared_up_gets_no_traffic():
    scene = left_behind_on_a(mode="Duplicate").apply(cluster("a", taints=[]), reported(a=(6, 6), b=(6, 6)))
    assert scene.apply(under_service(mode="Duplicate", placement=listed(b={}))).run() == {"a": None, "b": None}
    assert weights(scene) == {"a": 0, "b": 6}


def test_withdrawn_pods_get_traffic_again_if_no_others_are_ready():
    scene = serving("a", 2, config={"GracefulMove": {"trafficDelay": "20s"}})
    scene.apply(cluster("a", taints=[DRAIN]), cluster("b")).run()
    scene.apply(reported(a=(2, 2), b=(2, 2))).run()
    assert weights(scene) == {"a": 0, "b": 2}
    assert weights(scene.apply(reported(a=(2, 2), b=(0, 2)))) == {"a": 2, "b": 0}


def weights(scene):
    world = scene.inventory().world
    return {name: each.weight for name, each in traffic.clusters(world, world.object(WEB), scene.now).items()}


def test_a_retained_copy_with_a_count_of_0_still_has_pods_to_wait_for():
    scene = serving("a", 2, config={}).annotate(keys.RETAIN_REPLICAS, "true").apply(reported(a=(5, 5)))
    assert scene.edit(scaled(0)).run() == {"a": 0}
    scene.apply(cluster("a", taints=[DRAIN]), cluster("b")).run()
    assert scene.run() == scene.run() == {"a": 0, "b": 0}
    assert move_of(scene)["target"] == {"b": 0}
    assert scene.edit(scaled(2)).run() == {"a": 0, "b": 2}


def test_a_config_map_stays_under_a_workload_that_has_lost_its_label_when_both_are_edited():
    scene = Application(app(), of_kind("v1 ConfigMap", "door")).edit(label(None)).cluster("c", {"region": "east"})
    scene.run()
    for name in ("web", "door"):
        scene.annotate(keys.CLUSTER_SELECTOR, '{"region": "east"}', name)
    assert scene.placements() == {"web": "ab", "door": "abc"}


def test_a_supporting_object_that_is_placed_during_an_outage_waits_for_that_cluster():
    scene = Application(app(), of_kind("v1 ConfigMap", "door"), on="ab")
    scene.cluster("b", taints=[DRAIN]).discard("b", "door").run()
    assert scene.cluster("b", ready=False).run("door") == {"a": None}
    assert scene.decisions["door"].waits


def test_max_clusters_0_keeps_every_copy_and_not_only_the_tainted_one():
    scene = Application(app(), on="abc").policies(maxClusters=0).cluster("a", taints=[DRAIN])
    scene.apply(collected(dict.fromkeys("abc", 6)))
    assert scene.placements() == {"web": "abc"}


def test_a_lost_record_does_not_make_a_new_limit_move_a_workload():
    for record in (keys.TRIGGERS, keys.MOVE):
        scene = serving("a", workload=app(replicas=2, kind="StatefulSet")).discard("*")
        scene.apply(cluster("b", {"region": "west"}), limit(region="west"))
        assert scene.annotate(record, "{").run() == scene.run() == {"a": 2}


def test_a_neighbour_that_is_still_shrinking_does_not_have_a_workload_cut():
    scene = Scene(cluster("a"), policy(), app(replicas=4), app("other", replicas=6))
    scene.run()
    move = {"version": 1, "target": {"a": 2}, "origin": {"a": 6}, "progressed": int(scene.now), "generation": 0}
    scene.annotate(keys.MOVE, json.dumps(move), "other").apply(limit(quota={"cpu": "6"}))
    assert scene.edit(scaled(5)).run() == {"a": 4}


def test_status_says_why_a_sticky_workload_has_no_whole_copies():
    fixed = {"reschedulePolicy": {"disableRescheduling": True}}
    scene = Scene(*clusters("ab"), policy(**fixed), app())
    assert scene.run() == scene.apply(policy(mode="Duplicate", **fixed)).run() == {"a": 3, "b": 3}
    for replicas, expected in ((6, ("pending", 6)), (1, ("violating", 4))):
        scene.edit(scaled(replicas)).run()
        (problem,) = diagnose(scene.inventory().world, WEB, scene.now).problems
        assert (problem.kind, problem.replicas) == expected


def test_status_says_why_a_sticky_workload_is_not_divided():
    fixed = {"reschedulePolicy": {"disableRescheduling": True}}
    scene = Scene(*clusters("abc"), policy(mode="Duplicate", **fixed), app(replicas=1))
    assert scene.run() == scene.apply(policy(**fixed)).run() == dict.fromkeys("abc")
    (problem,) = diagnose(scene.inventory().world, WEB, scene.now).problems
    assert (problem.kind, problem.replicas) == ("violating", 2)


def test_a_move_that_is_called_off_in_a_rollout_keeps_the_promise_of_survive():
    scene = serving("abc", 4, config={"Survive": {}})
    assert scene.apply(cluster("a", taints=[DRAIN])).run() == {"a": 2, "b": 4, "c": 4}
    scene.apply(cluster("a"), reported(a=(2, 2, ROLLING), b=(2, 4, ROLLING), c=(2, 4, ROLLING)))
    assert scene.run() == scene.run() == {"a": 2, "b": 4, "c": 4}


def test_failed_pods_are_a_problem_while_a_scale_up_is_not_delivered():
    scene = serving("a", 4, config={}).edit(delivered("a", synced=0)).apply(reported(a=(3, 4)))
    scene.edit(scaled(6)).run()
    assert [each.kind for each in diagnose(scene.inventory().world, WEB, scene.now + 3600).problems] == ["unavailable"]


def test_a_held_config_map_stays_when_only_the_workloads_edit_is_undone():
    scene = Application(app(kind="StatefulSet"), of_kind("v1 ConfigMap", "door")).cluster("c", {"region": "east"})
    scene.run()
    scene.annotate(keys.CLUSTER_SELECTOR, '{"region": "east"}', "door").annotate(keys.CLUSTER_SELECTOR, "region=east")
    assert scene.placements() == {"web": "ab", "door": "abc"}
    assert scene.annotate(keys.CLUSTER_SELECTOR, None).placements()["door"] == "abc"
    assert scene.cluster("c", {"region": "east"}, taints=[CORDONED]).placements()["door"] == "abc"


@pytest.mark.parametrize("spec", [{}, {"mode": "Duplicate", "reschedulePolicy": {"disableRescheduling": True}}])
def test_a_workload_under_a_quota_of_0_comes_to_rest(spec):
    scene = Scene(cluster("a"), policy(**spec), app())
    scene.run()
    scene.edit(scaled(0)).run()
    for _ in range(2):
        scene.apply(limit(quota={"cpu": "0"})).edit(scaled(2)).run()
    for _ in range(2):
        scene.run()
        assert scene.decision.patch is None


def test_an_application_that_is_scaling_does_not_vouch_for_its_old_pods():
    def health(available, last_healthy, decided):
        return (
            available,
            available,
            {"status": {"lastHealthyReplicas": last_healthy}, "application": {"replicas": decided}},
        )

    scene = serving("ab", 6, config={}).apply(cluster("a", taints=[DRAIN]))
    assert scene.run() == {"a": 3, "b": 6}
    scene.apply(cluster("c"), reported(a=health(3, 3, 3), b=health(3, 3, 6)))
    assert scene.edit(scaled(4)).run()["a"] == 3


def test_whole_copies_become_shares_only_once_every_status_is_in():
    scene = serving("ab", 4, config={}, mode="Duplicate", placement=EVEN).apply(reported(a=None, b=None))
    assert scene.apply(under_service(placement=EVEN)).run() == {"a": 4, "b": 4}
    assert scene.apply(reported(a=(4, 4), b=(4, 4))).run() == {"a": 2, "b": 2}


def test_the_controller_reviews_a_hold_that_it_has_just_written():
    scene = Scene(*clusters("ab"), policy(placement=listed(a={})), app())
    scene.run()
    scene.edit(scaled(0)).run()
    assert scene.apply(policy(placement=listed(b={}))).run() == {"a": 0}
    queue = WorkQueue(Clock(), len(QueueClass))
    UnschedulableQueue(scene.inventory().world, queue, Clock()).decided(WEB, scene.decision)
    assert WEB in queue
    assert scene.run() == {"b": 0}


def test_a_surge_with_no_record_is_no_scale_down_while_a_placements_class_is_unknown():
    scene = serving("a", 2, config={}).apply(cluster("a", taints=[DRAIN]), cluster("b"))
    assert scene.run() == {"a": 2, "b": 2}
    scene.annotate(keys.TRIGGERS, None).annotate(keys.MOVE, None)
    assert scene.annotate(keys.APPLICATION_KINDS, '{"version":1,"kinds":[]}').run() == {"a": 2, "b": 2}
    assert scene.annotate(keys.APPLICATION_KINDS, '{"version":1,"kinds":["apps/Deployment"]}').run() == {"a": 2, "b": 2}
    assert scene.apply(collected({"a": 2, "b": 2})).run() == {"b": 2}


def test_a_surplus_with_no_record_is_not_cut_before_a_status_tells_which_pods_are_ready():
    scene = serving("a", 6, config={}, placement=listed(a={})).apply(
        cluster("b"), under_service(placement=listed(b={}))
    )
    assert scene.run() == {"a": 6, "b": 6}
    scene.annotate(keys.TRIGGERS, None).annotate(keys.MOVE, None).apply(under_service(placement=EVEN), reported())
    assert scene.run() == {"a": 6, "b": 6}
    assert scene.apply(reported(a=(6, 6), b=(6, 6))).run() == {"a": 3, "b": 3}


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_a_count_above_a_whole_copy_is_scaled_down_without_a_record(kind):
    scene = serving("a", 6, config={}, workload=app(kind=kind)).annotate(keys.TRIGGERS, None)
    assert scene.apply(policy(mode="Duplicate")).edit(scaled(5)).run() == {"a": None}


@pytest.mark.parametrize("replicas", [0, 2])
def test_an_application_stays_for_its_other_workloads_though_the_counted_one_has_no_pod(replicas):
    beside = {"application": {"otherWorkloads": 1}}
    scene = serving("a", 2, config={}).edit(scaled(replicas))
    scene.run()
    scene.apply(reported(a=(0, replicas, beside)), cluster("a", taints=[DRAIN]), cluster("b")).now += 600
    scene.run()
    assert scene.run() == {"a": 0, "b": replicas}
    scene.apply(reported(a=(0, 0, beside), b=(replicas, replicas, beside)))
    assert scene.edit(delivered("a", synced=99)).run() == {"a": 0, "b": replicas}
    assert scene.edit(delivered("a", "b", synced=99)).run() == {"b": replicas}


def test_an_autoscaler_that_runs_pods_at_a_count_of_0_keeps_its_cluster_until_they_are_replaced():
    bounds = {"autoscaler": {"minReplicas": 1, "maxReplicas": 20}}
    scene = serving("a", 2, config={}, placement=listed(a={})).edit(scaled(0))
    assert scene.run() == {"a": 0}
    scene.apply(reported(a=(8, 8, bounds)), cluster("b"), under_service(placement=listed(b={}))).edit(scaled(2))
    assert scene.run()["a"] == 0


def test_a_change_to_duplicate_waits_for_the_replica_count_that_goes_with_it():
    scene = serving("abc", 6, placement=[{"cluster": "a"}]).apply(under_service(mode="Duplicate"))
    assert (scene.run(), scene.decision.result.may_be_half_an_apply) == (dict.fromkeys("abc"), True)


@pytest.mark.parametrize(("replicas", "waits"), [(4, True), (12, False)])
def test_a_change_to_divide_waits_for_the_replica_count_that_goes_with_it(replicas, waits):
    scene = Scene(*clusters("abc"), policy(mode="Duplicate"), app(replicas=4))
    assert scene.run() == dict.fromkeys("abc")
    scene.apply(policy(mode="Divide")).edit(scaled(replicas))
    assert sum(scene.run().values()) == replicas
    assert scene.decision.result.may_be_half_an_apply is waits


def test_an_application_with_a_count_of_0_stays_until_a_status_tells_of_its_other_workloads():
    scene = serving("a", 2, config={}).delete(kinds.STATUS, "web").edit(scaled(0))
    scene.annotate(keys.APPLICATION_KINDS, '{"version":1,"kinds":["apps/Deployment"]}').run()
    scene.apply(cluster("a", taints=[DRAIN]), cluster("b")).run()
    assert scene.run() == {"a": 0, "b": 0}
    assert scene.apply(reported(a=(0, 0))).run() == {"b": 0}


def test_a_surplus_that_a_trigger_leaves_is_looked_at_again():
    scene = serving("ab", 6, config={}).apply(cluster("a", taints=[DRAIN]))
    assert scene.run() == {"a": 3, "b": 6}
    taint = {"key": "busy", "effect": "PreferNoSchedule"}
    restored = {"metadata": {"generation": 1, "creationTimestamp": times.format_time(scene.now)}}
    assert scene.annotate(keys.MOVE, None).edit(restored).apply(cluster("a", taints=[taint])).run() == {"a": 3, "b": 6}
    assert scene.decision.requeue_at == scene.now + 1


def test_a_raised_share_is_not_taken_back_while_its_pods_do_not_start():
    bounds = {"autoscaler": {"minReplicas": 4, "maxReplicas": 50}}
    scene = serving("a", 4, config={"GracefulMove": {"maxSurge": 1}}, placement=listed(a={})).apply(
        reported(a=(13, 13, bounds)), cluster("b")
    )
    assert scene.apply(under_service(placement=listed(b={}))).run() == {"a": 4, "b": 13}
    floors = annotation(scene.object(), keys.RAISED_FLOORS)
    scene.apply(reported(a=(13, 13, bounds), b=(0, 13, bounds))).edit(delivered("a", "b", synced=99)).now += 700
    assert scene.run() == {"a": 4, "b": 13}
    assert annotation(scene.object(), keys.RAISED_FLOORS) == floors


def test_room_that_an_untriggered_cycle_leaves_does_not_wake_it_again():
    scene = Scene(cluster("a", free=2), profile(config={"Proportional": {}}), under_service(), app(replicas=4))
    assert scene.run() == {"a": 2}
    scene.apply(cluster("a", free=50)).now += 400
    assert scene.run() == {"a": 4}
    result = scene.decision.result
    assert result.full.any() and result.spare["a"] > 0


@pytest.mark.parametrize(
    ("mode", "replicas", "after", "step"),
    [
        ("Divide", 7, "abc", {"a": 7, "b": None, "c": None}),
        ("Duplicate", 6, "bc", {"a": 6, "b": None, "c": None}),
        ("Duplicate", 7, "bc", {"a": 6, "b": None, "c": None}),
        ("Duplicate", 7, "b", {"a": None, "b": None}),
    ],
)
def test_old_pods_stay_when_one_edit_makes_the_copies_smaller_and_adds_some(mode, replicas, after, step):
    scene = serving("abc", replicas, mode=mode, placement=[{"cluster": "a"}])
    scene.apply(under_service(mode="Duplicate", placement=[{"cluster": name} for name in after])).edit(scaled(3))
    assert scene.run() == scene.run() == step
    assert scene.apply(collected({name: count or 3 for name, count in step.items()})).run() == dict.fromkeys(after)


def test_pods_that_a_member_is_stopping_do_not_replace_others():
    scene = serving("ab", 7, placement=[{"cluster": "a"}]).apply(under_service(placement=[{"cluster": "b"}]))
    assert scene.run() == {"a": 7, "b": 7}
    assert scene.apply(reported(a=(7, 7), b=(7, 1))).run() == {"a": 6, "b": 7}


def held_on_a():
    """A database and a ConfigMap share a policy, which has been changed from a to b."""
    scene = Application(of_kind("v1 ConfigMap"), app("db", kind="StatefulSet"), placement=[{"cluster": "a"}])
    scene.placements()
    assert scene.policies(placement=[{"cluster": "b"}]).placements() == {"web": "ab", "db": "a"}
    return scene


def test_a_new_config_map_reaches_the_cluster_on_which_its_workload_is_held():
    pod = {"spec": {"volumes": [{"configMap": {"name": "renamed"}}]}}
    scene = held_on_a().edit({"spec": {"template": {"spec": {"template": pod}}}}, "db")
    assert scene.apply(of_kind("v1 ConfigMap", "unused")).placements()["unused"] == "b"
    scene.apply(of_kind("v1 ConfigMap", "renamed"))
    assert scene.placements()["renamed"] == scene.placements()["renamed"] == "ab"
    scene.discard("a", "db").placements()
    assert scene.placements() == dict.fromkeys(("web", "db", "unused", "renamed"), "b")


def test_a_later_edit_does_not_release_a_held_config_map():
    scene = Application(of_kind("v1 ConfigMap"), app("db", kind="StatefulSet", policy="q"))
    on_a, on_b = ({"mode": "Duplicate", "placement": [{"cluster": name}]} for name in "ab")
    scene.apply(policy(**on_a), policy("q", **on_a)).placements()
    scene.apply(policy(**on_b), policy("q", **on_b)).placements()
    scene.apply(policy("q", **on_a)).placements()
    edited = policy(**on_b, tolerations=[{"key": "spot", "operator": "Exists"}])
    assert scene.apply(edited).placements() == {"web": "ab", "db": "a"}


@pytest.mark.parametrize(("allowed", "expected"), [("abc", "c"), ("a", "a")])
def test_a_stateful_set_that_is_created_again_prefers_the_cluster_with_its_claims(allowed, expected):
    def created(uid):
        claims = {"spec": {"template": {"spec": {"volumeClaimTemplates": [{"metadata": {"name": "data"}}]}}}}
        return merge(app(kind="StatefulSet"), claims | {"metadata": {"uid": uid}})

    scene = Scene(*clusters("abc"), policy(placement=[{"cluster": "c"}]), created("first"))
    scene.run()
    scene.edit(delivered("c")).apply(policy(maxClusters=1, placement=[{"cluster": name} for name in allowed]))
    world = scene.inventory().world
    world.put(kinds.OBJECT, WEB, FederatedObject.of(created("second")))
    with Runner(world, scene.now) as runner:
        assert list(runner.reconcile(WEB).result.counts) == [expected]


@pytest.mark.parametrize(
    ("supporting", "stays"),
    [
        (of_kind("v1 Service", "front", {"selector": {"app": "shop"}}), True),
        (of_kind("v1 Service", "front", {"selector": {"app": "blog"}}), False),
        (of_kind("v1 ConfigMap", "settings"), True),
        (of_kind("v1 ConfigMap", "unused"), False),
    ],
)
def test_an_edit_of_its_own_does_not_take_an_object_from_the_pods_that_use_it(supporting, stays):
    pod = {"metadata": {"labels": {"app": "shop"}}, "spec": {"volumes": [{"configMap": {"name": "settings"}}]}}
    web = merge(app(policy="q"), {"spec": {"template": {"spec": {"template": pod}}}})
    scene = Application(supporting, web).apply(policy("q"))
    scene.placements()
    scene.apply(policy(mode="Duplicate", placement=[{"cluster": "a"}, {"cluster": "bb"}]))
    assert scene.placements()[supporting["metadata"]["name"]] == ("ab" if stays else "a")


def test_a_service_joins_its_pods_though_their_shared_policy_allows_one_cluster():
    scene = Application(of_kind("v1 Service"), app("api"), maxClusters=1)
    assert scene.placements() == {"web": "a", "api": "a"}
    scene.annotate(keys.PLACEMENTS, '[{"cluster": "b"}]', "api").placements()
    assert scene.placements() == {"web": "ab", "api": "ab"}


def test_a_database_gives_a_deleted_cluster_time_to_be_created_again():
    scene = Application(app(kind="StatefulSet"))
    scene.placements()
    assert scene.delete(kinds.CLUSTER, "b").run() == {"a": None}
    assert scene.decision.result.may_be_half_an_apply


def test_the_hold_on_a_drained_job_with_fewer_copies_than_max_clusters_is_steady():
    scene = Application(JOB, on="a", maxClusters=2).cluster("b").cluster("a", taints=[DRAINED])
    for _ in range(3):
        assert (scene.run(), held(scene)) == ({"a": None}, {"a": "data"})
    assert scene.discard("a").run() == {"b": None}


def test_a_workload_that_a_quota_keeps_at_0_is_pending_and_not_held():
    scene = Scene(*clusters("ab"), policy(placement=listed(b={})), app())
    scene.run()
    scene.edit(scaled(0)).apply(policy(maxClusters=1)).run()
    scene.apply(limit(quota={"cpu": "0"})).edit(scaled(6))
    for _ in range(3):
        assert (scene.run(), held(scene), annotation(scene.object(), keys.PENDING_REPLICAS)) == ({"b": 0}, {}, "6")


def test_a_service_that_a_trigger_leaves_apart_from_its_pods_is_woken_to_join_them():
    scene = Application(of_kind("v1 Service"), app("api"), maxClusters=1)
    scene.annotate(keys.PLACEMENTS, '[{"cluster": "b"}]', "api").policies(maxClusters=1, placement=listed(a={}))
    assert scene.placements() == {"web": "a", "api": "ab"}
    assert scene.policies(maxClusters=1).run().keys() == {"a"}
    assert scene.decision.requeue_at == scene.now + 1
    assert scene.run().keys() == {"a", "b"}


def test_a_change_to_duplicate_adds_nothing_where_replicas_have_just_failed():
    scene = serving("ab", 6, config={"Failover": {"unhealthyAfter": "10m"}}).apply(reported(a=(3, 3), b=(2, 3)))
    scene.run()
    scene.now += 600
    scene.run()
    assert scene.apply(reported(a=(4, 4), b=(2, 3))).run() == {"a": 4, "b": 2}
    scene.apply(reported(a=(4, 4), b=(2, 2)), under_service(mode="Duplicate"))
    assert scene.run() == scene.run() == {"a": None, "b": 2}
    assert scene.decision.patch is None
    scene.now += 600
    assert scene.apply(reported(a=(6, 6), b=(2, 2))).run() == {"a": None, "b": None}


def test_a_move_that_an_autoscalers_maximum_leaves_short_is_soon_a_problem():
    hpa = {"autoscaler": {"minReplicas": 1, "maxReplicas": 9}}
    scene = serving("ab").apply(reported(a=(6, 6, hpa), b=(6, 6, hpa))).edit(scaled(20))
    assert scene.apply(cluster("a", taints=[DRAIN])).run() == {"a": 6, "b": 9}
    world = scene.apply(reported(a=(6, 6, hpa), b=(9, 9, hpa))).inventory().world
    assert diagnose(world, WEB, scene.now + 119).problems == []
    (problem,) = diagnose(world, WEB, scene.now + 120).problems
    assert (problem.kind, "maxReplicas there is 9" in problem.message) == ("stalled", True)


def test_a_held_service_joins_its_pods_under_their_shared_max_clusters():
    scene = Application(of_kind("v1 Service"), app("api"), on="a", maxClusters=1)
    scene.cluster("b").cluster("c").annotate(keys.PLACEMENTS, '[{"cluster": "a"}, {"cluster": "c"}]', "api")
    scene.apply(collected({"a": 6}, "api")).cluster("a", taints=[DRAIN])
    assert scene.placements()["api"] == "ac"
    assert scene.placements()["web"] in ("abc", "ac")
    assert scene.placements() == scene.placements()


@pytest.mark.parametrize(("listed_kinds", "copies"), [(["batch/Job"], 1), (["apps/Deployment", "batch/Job"], 2)])
def test_an_application_of_only_a_job_gains_no_second_copy(listed_kinds, copies):
    scene = Application(app(), maxClusters=1)
    scene.annotate(keys.APPLICATION_KINDS, json.dumps({"version": 1, "kinds": ["/ConfigMap", *listed_kinds]}))
    assert len(scene.policies().run()) == copies


def test_a_service_with_no_cluster_joins_its_pods_once_their_cluster_is_ready():
    scene = Application(of_kind("v1 Service"), app("api"), on="a").discard("a")
    assert scene.cluster("a", taints=[DRAIN]).run() == scene.cluster("a", ready=False).run() == {}
    assert scene.decision.waits
    assert scene.cluster("a").placements() == {"web": "a", "api": "a"}


def test_a_service_beside_its_pods_is_not_held_for_their_shared_max_clusters():
    scene = Application(of_kind("v1 Service"), app("api"), maxClusters=1)
    scene.annotate(keys.PLACEMENTS, '[{"cluster": "b"}]', "api").placements()
    scene.policies(maxClusters=1, placement=listed(a={}, b={}))
    assert (scene.placements(), held(scene)) == ({"web": "ab", "api": "ab"}, {})
