"""Who may evict whom, which victims are chosen, and what becomes of them."""

import pytest

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.mergepatch import merge
from tests.support.build import START, annotation, app, cluster, counts_of, policy, profile
from tests.support.capacity import GPU, gpu_cluster, nodes, priority_class, report, with_pod
from tests.support.command import ask, saved
from tests.support.moves import delivered
from tests.support.teams import Teams, job_of, shared, team

LATER = 400  # by then the reservations have expired


def full(*manifests, sizes=(8,)):
    """The workloads fill clusters a, b and so on, whose figures show that."""
    scene = Teams(*(gpu_cluster(name, size) for name, size in zip("abc", sizes, strict=False)), *manifests)
    scene.then(*(gpu_cluster(name, 0, size) for name, size in zip("abc", sizes, strict=False)), after=LATER)
    return scene


def spot(name, gpus=8, **options):
    return job_of(name, gpus, preemptible=True, **options)


def urgent(name="red-urgent", gpus=8, **options):
    return job_of(name, gpus, priority="high", **options)


def test_the_room_is_held_until_the_victims_pods_have_gone_however_long_that_takes():
    scene = full(spot("blue-1"), spot("blue-2", age=60), sizes=(16,))
    assert (scene.then(urgent()), scene.victims("red-urgent")) == ({"blue-2"}, {"blue-1"})
    assert "preempted by red/red-urgent" in scene.decisions["blue-1"].message
    assert scene.then() == scene.then(after=7200) == {"blue-2"}
    assert scene.then(gpu_cluster("a", 8, 16)) == {"blue-2", "red-urgent"}
    assert scene.then(gpu_cluster("b", 8)) == {"blue-1", "blue-2", "red-urgent"}
    assert not any(
        annotation(scene.object(name), key) for name in scene.placed for key in (keys.PREEMPTING, keys.PREEMPTED)
    )


def test_not_even_more_urgent_work_takes_the_freed_room():
    scene = full(spot("blue-1"), priority_class("top", 1000))
    scene.then(urgent())
    assert scene.then(gpu_cluster("a", 8), job_of("gold-1", priority="top")) == {"red-urgent"}


def test_neither_starts_before_the_victims_copy_is_deleted():
    scene = Teams(gpu_cluster("a", 8), spot("blue-1")).edit(delivered("a"), "blue-1")
    assert scene.then(urgent()) == scene.then() == set()
    assert scene.edit(delivered(), "blue-1").then() == {"red-urgent"}


@pytest.mark.parametrize(
    ("running", "waiting", "others"),
    [
        (job_of("blue-1", 8), urgent(), ()),
        (spot("blue-1", priority="high"), urgent(), ()),
        (spot("blue-1"), urgent(), [team("blue", guaranteed=8)]),
        (spot("blue-1"), urgent(gpus=9), ()),
        (spot("blue-1"), urgent(), [team("red", quota=4)]),
        (spot("blue-1"), urgent(), [merge(priority_class("high", 100), {"preemptionPolicy": "Never"})]),
        (spot("blue-1"), urgent(dry_run="true"), ()),
        (spot("blue-1"), merge(urgent(), {"spec": {"template": {"spec": {"suspend": True}}}}), ()),
        (spot("blue-1"), spot("red-1"), [team("red", guaranteed=4)]),
    ],
    ids=["not opted in", "equal", "guaranteed", "too large", "no quota", "never", "dry run", "suspended", "borrows"],
)
def test_nothing_is_evicted(running, waiting, others):
    assert full(running).then(waiting, *others) == {"blue-1"}


def test_a_guarantee_evicts_a_borrower_of_any_priority_and_that_causes_no_more():
    scene = full(
        team("red", guaranteed=8), spot("blue-1", priority="high"), spot("gold-1", priority="low"), sizes=(8, 8)
    )
    only_a = {"placements": [{"cluster": next(iter(counts_of(scene.object("blue-1"))))}]}
    assert scene.then(job_of("red-1", 8, priority="low", **only_a)) == scene.then() == {"gold-1"}


def test_borrowers_go_first_then_the_lowest_priority_then_the_newest():
    work = (
        spot("red-own", 2, priority="low"),
        spot("blue-old", 2, age=60),
        spot("blue-new", 2),
        spot("gold-low", 2, priority="low", age=90),
    )
    expected = ["gold-low", "blue-new", "blue-old", "red-own"]
    for count in range(1, 5):
        scene = full(team("red", guaranteed=2), *work)
        scene.then(urgent(gpus=2 * count, preemptible=True))
        assert scene.victims("red-urgent") == set(expected[:count])


def test_no_victim_is_spare_and_a_gangs_victims_are_in_one_cluster():
    scene = full(spot("blue-small", 2), spot("blue-large", 6, age=60))
    assert scene.then(urgent(gpus=6)) == {"blue-small"}
    apart = [
        job_of(f"blue-{name}{kind}", 4, preemptible=kind, placements=[{"cluster": name}])
        for name in "ab"
        for kind in (0, 1)
    ]
    assert len(full(*apart, sizes=(8, 8)).then(urgent(gpus=4, pods=2))) == 4


def test_several_preemptors_take_no_more_than_their_guarantee():
    scene = full(team("red", guaranteed=3), *(spot(f"blue-{n}", 1) for n in range(8)))
    assert len(scene.then(*(spot(f"red-{n}", 1) for n in range(5)))) == len(scene.then()) == 5
    assert {"red-0", "red-1", "red-2"} < scene.then(gpu_cluster("a", 3, 8))


def test_an_urgent_job_evicts_its_own_namespaces_for_quota():
    scene = Teams(
        gpu_cluster("a", 64), team("red", quota=8), spot("red-1", 4), spot("red-2", 4, age=60), spot("blue-1", 4)
    )
    scene.then(urgent(gpus=4))
    assert scene.then() == {"red-2", "red-urgent", "blue-1"}


def on_nodes(work, *groups):
    scene = Teams(gpu_cluster("a", 0), report("a", nodes(2, gpus=8)), *work)
    scene.then(report("a", *groups, at=START + LATER), after=LATER)
    scene.then(urgent())
    return scene.victims("red-urgent")


def test_victims_are_chosen_by_the_nodes_that_they_are_on():
    work = [spot(f"blue-{n}", 4, age=n) for n in range(4)]
    listed = [{"name": f"blue/blue-{n}", "node": n % 2, "requests": {GPU: "4"}} for n in range(4)]
    assert on_nodes(work, nodes(2, gpus=8, free_gpus=0, workloads=listed)) == {"blue-0", "blue-2"}


@pytest.mark.parametrize(
    ("work", "victims"),
    [
        ([spot(f"blue-{n}", 4, age=n) for n in range(4)], {"blue-0", "blue-1", "blue-2"}),
        ([spot("blue-0", 4), spot("blue-1", 4), job_of("blue-2", 4, 2)], set()),
        ([spot("blue-0", 4), spot("blue-1", 4), job_of("blue-2", 8)], {"blue-0", "blue-1"}),
        ([spot("blue-0"), spot("blue-1", age=60)], {"blue-0"}),
    ],
)
def test_where_the_report_lists_no_workloads_the_worst_case_must_fit(work, victims):
    assert on_nodes(work, nodes(2, gpus=8, free_gpus=0)) == victims


def listed(gpus, *names):
    return nodes(1, gpus=8, free_gpus=8 - gpus * len(names), workloads=[on_node(name, gpus) for name in names])


def on_node(name, gpus):
    return {"name": f"{name.partition('-')[0]}/{name}", "node": 0, "requests": {GPU: str(gpus)}}


def reported(work, *groups):
    """The work runs in cluster a, whose report shows that."""
    scene = Teams(gpu_cluster("a", 0), report("a", nodes(len(groups), gpus=8)), *work)
    scene.then(report("a", *groups, at=START + LATER), after=LATER)
    return scene


def test_nothing_is_evicted_while_a_pod_that_was_just_sent_may_be_in_the_way():
    work = spot("blue-1", 2), job_of("gold-1", 4), job_of("gold-2", 6)
    shared_node = nodes(1, gpus=8, free_gpus=2, workloads=[on_node("blue-1", 2), on_node("gold-1", 4)])
    idle_cpus = merge(listed(6, "gold-2"), {"allocatable": {"cpu": "64"}, "free": {"cpu": "64"}})
    scene = reported(work, merge(shared_node, {"free": {"cpu": "1"}}), idle_cpus)
    scene.then(job_of("gold-new", 1))
    assert "blue-1" in scene.then(urgent(gpus=4))
    bound = merge(idle_cpus, {"free": {GPU: "1"}, "workloads": [on_node("gold-2", 6), on_node("gold-new", 1)]})
    assert "blue-1" not in scene.then(report("a", shared_node, bound, at=scene.now + 5), after=5)


def test_a_pod_that_was_just_sent_is_not_taken_to_be_on_a_node_that_was_full():
    work = spot("blue-1"), spot("blue-2", age=60), job_of("gold-1", 4)
    scene = reported(work, listed(8, "blue-1"), listed(8, "blue-2"), merge(listed(4, "gold-1"), {"free": {"cpu": "1"}}))
    scene.then(job_of("gold-new", 1))
    scene.then(urgent())
    assert scene.victims("red-urgent") == {"blue-1"}


NEVER = merge(priority_class("polite", 1000), {"preemptionPolicy": "Never"})


def test_nothing_is_evicted_for_quota_that_is_only_held_while_pods_are_counted_twice():
    scene = reported([team("red", guaranteed=8, quota=12), NEVER, spot("red-1", 1, priority="low")], listed(1, "red-1"))
    scene.then(spot("red-first", priority="polite"), team("gold", guaranteed=2), job_of("gold-1", 2))
    node = nodes(1, gpus=8, free_gpus=5, workloads=[on_node("red-1", 1), on_node("gold-1", 2)])
    assert scene.then(report("a", node, at=scene.now + 5), spot("red-2", 4), after=5) == {"red-1", "gold-1"}


def beside_a_held_cluster(free):
    """A preemptible job fills cluster a. Cluster b is held for a gang that evicts nothing."""
    in_a, in_b = ({"placements": [{"cluster": name}]} for name in "ab")
    scene = full(NEVER, spot("blue-1", **in_a), job_of("gold-1", 8, **in_b), sizes=(8, 8))
    scene.then(gpu_cluster("b", free, 8), job_of("gold-first", 8, priority="polite", **in_b))
    return scene


def test_work_that_waits_only_behind_the_first_in_line_evicts_nothing():
    assert beside_a_held_cluster(4).then(urgent(gpus=4)) == {"blue-1", "gold-1"}


def test_a_preemptor_takes_no_held_room_where_it_has_evicted_nothing():
    scene = beside_a_held_cluster(0)
    assert scene.then(urgent(gpus=4)) == scene.then(gpu_cluster("b", 4, 8)) == {"gold-1"}


def test_an_earlier_preemptor_leaves_a_later_one_the_room_in_another_cluster():
    scene = full(*(spot(f"blue-{name}", placements=[{"cluster": name}]) for name in "ab"), sizes=(8, 8))
    scene.then(urgent("red-early"))
    scene.then(urgent("red-late"), after=5)
    (victim,) = scene.victims("red-late")
    assert scene.then(gpu_cluster(victim[-1], 8)) == {"red-late"}


def test_a_divided_victim_loses_only_the_replicas_that_are_needed():
    divided = profile(config={"Proportional": {}}), policy(namespace=None, schedulingProfile="x")
    scene = Teams(cluster("a", cpu=6), cluster("b", cpu=4), *divided, shared(app("web", 10), preemptible=True))
    scene.then(cluster("a", cpu=6, free=0), cluster("b", cpu=4, free=0), after=LATER)
    scene.then(shared(with_pod(app("api", 7), priorityClassName="high")))
    assert (scene.run(), counts_of(scene.object("api"))) == ({"b": 3}, {})
    scene.then(cluster("a", cpu=6), cluster("b", cpu=4, free=1))
    assert (scene.run(), counts_of(scene.object("api"))) == ({"b": 3}, {"a": 6, "b": 1})


def test_being_preemptible_is_no_consent_to_any_other_removal():
    assert full(spot("blue-1")).then(
        policy(mode="Duplicate", namespace=None, schedulingProfile="x", clusterSelector={"a": "typo"})
    ) == {"blue-1"}


def test_a_forged_plan_evicts_nothing_that_has_not_opted_in():
    scene, honest = full(job_of("blue-1", 8)), full(spot("blue-1"))
    honest.then(urgent())
    assert scene.then(honest.object("red-urgent")) == scene.then() == {"blue-1"}


def test_a_deleted_preemptor_holds_nothing():
    scene = full(spot("blue-1"))
    scene.then(urgent())
    assert scene.delete(kinds.OBJECT, "red-urgent").then(gpu_cluster("a", 8)) == {"blue-1"}


def test_the_commands_name_the_victims_beforehand(tmp_path):
    scene, now = full(spot("blue-1")), "2026-01-01T00:10:00Z"
    answer, _, table = ask(scene, "what-if", "--apply", saved(tmp_path / "urgent.json", urgent()), now=now)
    assert {each["object"]: each["after"] for each in answer["moves"]} == {
        "blue/blue-1": {},
        "red/red-urgent": {"a": None},
    }
    assert "preempted by red/red-urgent" in table
    scene.apply(urgent())
    assert ask(scene, "explain", "red/red-urgent", now=now)[0]["victims"] == ["blue/blue-1"]
    written = ask(scene, "schedule", now=now)[0]["items"]
    assert [counts_of(each) for each in written if "spec" in each] == [{}, {}]
