"""Guarantees, borrowing, the serving order, the room that is held for the first in line, and suspended jobs."""

import json

import pytest

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.mergepatch import merge
from tests.support.build import START, annotation, counts_of, policy
from tests.support.capacity import GPU, gpu_cluster, nodes, report, with_pod
from tests.support.command import ask
from tests.support.moves import CORDONED, DRAINED, delivered
from tests.support.nodes import container
from tests.support.teams import Teams, job_of, team


def jobs(name, count, **options):
    return [job_of(f"{name}-{number}", **options) for number in range(count)]


def teams_of(names):
    return sorted(name.partition("-")[0] for name in names)


def test_the_first_team_to_submit_does_not_take_everything():
    assert (
        teams_of(Teams(gpu_cluster("a", 4), *jobs("red", 4, age=60), *jobs("blue", 2)).placed)
        == ["blue"] * 2 + ["red"] * 2
    )


def test_weights_share_out_what_is_not_guaranteed():
    work = *jobs("red", 12, preemptible=True), *jobs("blue", 12, preemptible=True)
    placed = Teams(gpu_cluster("a", 12), team("red", guaranteed=4), team("blue", weight=3), *work).placed
    assert teams_of(placed) == ["blue"] * 6 + ["red"] * 6


def test_of_equal_shares_the_larger_weight_goes_first():
    work = *jobs("red", 3, age=60), *jobs("gold", 3, age=60), *jobs("blue", 6)
    placed = Teams(gpu_cluster("a", 7), team("blue", weight=3), *work).placed
    assert teams_of(placed).count("blue") == 4


def test_a_guarantee_comes_before_priority_and_priority_before_the_share():
    work = (
        job_of("red-1", priority="low"),
        job_of("blue-1", priority="high"),
        job_of("blue-2", priority="high"),
        job_of("gold-1", age=60),
    )
    assert Teams(gpu_cluster("a", 1), team("red", guaranteed=1), *work).placed == {"red-1"}
    assert Teams(gpu_cluster("a", 3), team("red", guaranteed=1), *work).placed == {"red-1", "blue-1", "blue-2"}


def test_only_preemptible_work_borrows_and_only_up_to_the_quota():
    scene = Teams(gpu_cluster("a", 16), team("red", guaranteed=2, quota=4), *jobs("red", 3))
    assert (scene.placed, "guarantees 2 nvidia.com/gpu" in scene.decisions["red-2"].message) == (
        {"red-0", "red-1"},
        True,
    )
    assert scene.then(*(job_of(f"red-p{n}", preemptible=True) for n in range(3))) == {
        "red-0",
        "red-1",
        "red-p0",
        "red-p1",
    }


@pytest.mark.parametrize("profile_name", ["x", ""])
def test_small_jobs_do_not_starve_an_urgent_one_of_quota(profile_name):
    one = policy(mode="Duplicate", namespace=None, schedulingProfile=profile_name, maxClusters=1)
    scene = Teams(gpu_cluster("a", 64), one, team("red", quota=4), *jobs("red", 4))
    scene.then(job_of("red-urgent", 4, priority="high"))
    for number in range(4):
        assert scene.placed == {f"red-{n}" for n in range(number, 4)}
        scene.delete(kinds.OBJECT, f"red-{number}").then(job_of(f"red-later{number}"))
    assert scene.placed == {"red-urgent"}


def test_a_job_that_the_quota_could_never_allow_holds_none_of_it():
    assert Teams(
        gpu_cluster("a", 64), team("red", quota=4), job_of("red-huge", 8, priority="high"), job_of("red-1")
    ).placed == {"red-1"}


def test_a_cordon_elsewhere_does_not_cancel_the_hold():
    fleet = gpu_cluster("a", 4, 10), gpu_cluster("z", 0, 1, taints=[CORDONED])
    scene = Teams(*fleet, job_of("red-urgent", pods=8, priority="high"), job_of("red-small", pods=2))
    assert (scene.placed, "a is held for the waiting gang" in scene.decisions["red-small"].message) == (set(), True)


def test_the_first_in_line_holds_only_the_nodes_that_it_needs():
    def fleet(at):
        return gpu_cluster("a", 0), report(
            "a", nodes(gpus=8, free_gpus=6, free=6), nodes(gpus=2, labels={"gpu": "small"}), at=at
        )

    scene = Teams(*fleet(START), job_of("red-large", 8, priority="high"))
    assert scene.then(job_of("blue-big", 4), job_of("blue-fits", 2), job_of("blue-next", 2)) == {"blue-fits"}
    assert scene.then(with_pod(job_of("blue-cpu"), containers=[{"resources": {"requests": {"cpu": "1"}}}])) == {
        "blue-fits",
        "blue-cpu",
    }


def test_work_that_would_be_bound_to_the_held_node_waits():
    """The other node has room too, but kube-scheduler prefers the emptier one."""
    groups = nodes(gpus=8, free_gpus=6, free=6), nodes(gpus=8, free_gpus=1, free=1)
    assert (
        Teams(
            gpu_cluster("a", 0), report("a", *groups), job_of("red-large", 8, priority="high"), job_of("blue-1")
        ).placed
        == set()
    )


def test_a_gang_that_gathers_room_stays_ahead_of_smaller_work_as_the_shares_change():
    scene = Teams(gpu_cluster("a", 8), job_of("red-1", 4), job_of("red-large", 8))
    assert scene.then(job_of("blue-1"), after=61) == {"red-1"}
    assert scene.then(team("blue", guaranteed=1)) == {"red-1", "blue-1"}


def suspended(is_suspended):
    return {
        "metadata": {"annotations": {keys.PENDING_CONTROLLERS: json.dumps([[keys.SCHEDULER]])}},
        "spec": {"template": {"spec": {"suspend": is_suspended}}},
    }


def test_a_suspended_job_holds_nothing_and_is_placed_when_it_resumes():
    scene = Teams(gpu_cluster("a", 8), merge(job_of("red-1", 8, priority="high"), suspended(True)), job_of("red-2", 8))
    assert (scene.placed, ask(scene, "status")[1]) == ({"red-2"}, 0)
    assert scene.edit(suspended(False), "red-1").then(gpu_cluster("b", 8)) == {"red-1", "red-2"}


def test_a_job_that_is_suspended_later_keeps_its_copy_and_is_placed_afresh():
    scene = Teams(gpu_cluster("a", 8), team("red", quota=8), job_of("red-1", 8), job_of("red-2", 8))
    assert scene.edit(suspended(True), "red-1").then() == {"red-1", "red-2"}
    assert scene.edit(suspended(False), "red-1").then() == {"red-2"}
    scene.then(team("red", quota=16), gpu_cluster("b", 8))
    assert counts_of(scene.object("red-1")) == {"b": None}


def test_a_job_with_progress_resumes_only_where_it_is_and_is_not_delivered_before_it_fits():
    fields = {"status": {"succeeded": 3, "conditions": [{"type": "Suspended", "status": "True"}]}}
    status = kinds.STATUS.manifest("red-1", "red", clusters=[{"cluster": "a", "collectedFields": fields}])
    scene = Teams(gpu_cluster("a", 8), job_of("red-1", 8), job_of("red-2", 8))
    scene.edit(delivered("a"), "red-1").edit(suspended(True), "red-1").then(status)
    scene.edit(suspended(False), "red-1").then(gpu_cluster("b", 8))

    def state():
        obj = scene.object("red-1")
        return counts_of(obj), keys.SCHEDULER in annotation(obj, keys.PENDING_CONTROLLERS)

    assert state() == ({"a": None}, True)
    scene.delete(kinds.OBJECT, "red-2").then()
    assert state() == ({"a": None}, False)
    scene.then(job_of("red-3", 8))
    assert counts_of(scene.object("red-3")) == {"b": None}


def test_queue_lists_the_teams_and_the_waiting_work_in_order():
    limits = team("red", guaranteed=1, quota=6), team("blue", guaranteed=8, weight=2)
    scene = Teams(gpu_cluster("a", 2), *limits, *jobs("red", 4, preemptible=True, age=60))
    scene.then(*jobs("gold", 2), job_of("blue-1", 4))
    answer, code, table = ask(scene, "queue")
    waiting = [(each["position"], each["object"].partition("/")[2]) for each in answer["waiting"]]
    assert (code, waiting) == (0, list(enumerate(["blue-1", "gold-0", "red-2", "gold-1", "red-3"], 1)))
    assert answer["waiting"][1]["reason"] == f"needs 1 {GPU}; the best cluster has 0"
    red = answer["namespaces"][-1]
    assert (red["name"], red["used"], red["borrowed"], red["share"], red["waiting"]) == (
        "red",
        {GPU: "2"},
        {GPU: "1"},
        0.5,
        2,
    )
    assert [each["position"] for each in ask(scene, "queue", "-n", "red")[0]["waiting"]] == [3, 5]
    for output in (table, ask(scene, "status")[2], ask(scene, "validate")[2]):
        assert f"the guarantees add up to 9 {GPU}, and the fleet has 2" in output


@pytest.mark.parametrize("spec", [{"weight": 0}, {"weight": "2"}, {"guaranteed": -1}])
def test_an_invalid_limit_holds_its_namespace(spec):
    scene = Teams(gpu_cluster("a", 8)).apply(team("red", **spec), job_of("red-1"), job_of("blue-1"))
    answer, code, _ = ask(scene, "schedule")
    assert (code, [counts_of(each) for each in answer["items"] if "spec" in each]) == (2, [{}, {"a": None}])


def test_a_suspended_job_leaves_a_drained_cluster_only_with_consent():
    scene = Teams(gpu_cluster("a", 8), job_of("red-1", 8))
    scene.edit(suspended(True), "red-1").then(gpu_cluster("a", 8, taints=[DRAINED]), gpu_cluster("b", 8))
    assert (scene.run("red-1"), scene.discard("a", "red-1").run("red-1")) == ({"a": None}, {"b": None})


def test_pods_that_are_counted_twice_do_not_hide_the_held_node():
    def reported(at):
        return report("a", nodes(gpus=8, free_gpus=7, free=7), nodes(gpus=8, free_gpus=6, free=4), at=at)

    scene = Teams(
        gpu_cluster("a", 0), reported(START), with_pod(job_of("blue-1"), containers=[container(cpu="1", gpu="1")])
    )
    assert scene.then(reported(START + 10), job_of("red-large", 8, priority="high"), job_of("blue-2"), after=10) == {
        "blue-1"
    }


def test_guaranteed_work_spares_the_room_that_the_first_in_line_has_gathered():
    scene = Teams(gpu_cluster("a", 6, 8), gpu_cluster("b", 7, 7), team("blue", guaranteed=4), job_of("red-0", gpus=8))
    assert not scene.placed
    assert scene.apply(job_of("blue-0", gpus=2)).run("blue-0") == {"b": None}


@pytest.mark.parametrize(("is_suspended_there", "expected"), [("True", "b"), ("False", "a")])
def test_a_job_resumes_elsewhere_only_if_its_suspension_has_reached_its_copy(is_suspended_there, expected):
    fields = {"status": {"conditions": [{"type": "Suspended", "status": is_suspended_there}]}}
    status = kinds.STATUS.manifest("red-1", "red", clusters=[{"cluster": "a", "collectedFields": fields}])
    scene = Teams(gpu_cluster("a", 8), job_of("red-1", 8), job_of("red-2", 8))
    scene.edit(delivered("a"), "red-1").edit(suspended(True), "red-1").then(status)
    scene.edit(suspended(False), "red-1").then(gpu_cluster("b", 8))
    assert list(counts_of(scene.object("red-1"))) == [expected]
