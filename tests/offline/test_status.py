"""Each kind of problem, as `status`, `get` and `explain` show it."""

import json

import pytest
from msgspec.structs import replace

from kubeadmiral_py.api import keys, kinds, times
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.engine import Options
from kubeadmiral_py.inspect.fleet_state import schedule_new, survey
from kubeadmiral_py.inspect.input_state import InputState
from kubeadmiral_py.inspect.runner import Runner
from kubeadmiral_py.manifests import files
from kubeadmiral_py.manifests.inventory import Inventory
from tests.support.build import NAMESPACE, START, TYPES, Scene, app, cluster, clusters, listed, policy, profile, scaled
from tests.support.command import EXAMPLES, ask, invoke
from tests.support.moves import DRAINED, JOB_TYPE, collected, delivered, job, reported, serving, serving_jobs, settled
from tests.support.plugins import Stub, served, webhook

LATER = START + 1200
EVEN = listed(a={"weight": 1}, b={"weight": 1})


def placed(*manifests):
    scene = Scene(*manifests)
    scene.run()
    return scene


def problems(scene, now=LATER):
    """By kind. The three commands must agree on them."""
    at = times.format_time(now)
    status, code, table = ask(scene, "status", now=at)
    found = status["problems"]
    assert code == (1 if found else 0)
    assert all(each["message"] in table for each in found)
    explained, _, text = ask(scene, "explain", "shop/web", now=at)
    assert explained["problems"] == [each for each in found if each["object"] == "shop/web"]
    assert all(each["message"] in text for each in explained["problems"])
    rows = ask(scene, "get", "--problems", now=at)[0]["workloads"]
    assert {(row["object"], kind) for row in rows for kind in row["problems"]} == {
        (each["object"], each["kind"]) for each in found
    }
    return {each["kind"]: (each["replicas"], each["message"]) for each in explained["problems"]}


def only(scene, kind, replicas, *phrases, now=LATER):
    found = problems(scene, now)
    assert list(found) == [kind]
    assert found[kind][0] == replicas
    for phrase in phrases:
        assert phrase in found[kind][1]


def limit(**spec):
    return kinds.PLACEMENT_LIMIT.manifest("team", NAMESPACE, spec=spec)


def test_a_healthy_fleet_has_no_problem():
    assert problems(serving()) == {}


def test_replicas_on_an_unready_cluster_are_stranded():
    scene = placed(*clusters("ab"), policy(placement=EVEN), app()).apply(cluster("a", ready=False))
    only(
        scene, "stranded", 3, "3 of 6 replicas are on a, unready for 20 minutes", "shop/p has no Failover", "`drain a`"
    )
    explained, _, text = ask(scene, "explain", "shop/web", now=times.format_time(LATER))
    assert {each["name"]: each["ready"] for each in explained["clusters"]} == {"a": False, "b": True}
    assert "yes, but unready for 20 minutes" in text


@pytest.mark.parametrize(
    ("args", "dead", "phrase"),
    [
        ({"after": "1h"}, "a", "Failover moves it at 2026-01-01T01:00:00Z"),
        ({"after": "never"}, "a", "after: never"),
        ({}, "a", "Failover is due"),
        ({}, "ab", "maxUnreadyPercent"),
    ],
)
def test_a_stranded_workload_is_told_what_failover_will_do(args, dead, phrase):
    scene = serving(config={"Proportional": {}, "Failover": args}).apply(*clusters(dead, ready=False))
    only(scene, "stranded", 4 * len(dead), phrase)


def test_a_cluster_without_status_strands_too():
    scene = placed(*clusters("ab"), policy(mode="Duplicate"), app(kind="ConfigMap"))
    scene.apply(merge(cluster("a"), {"status": {"conditions": []}}))
    only(scene, "stranded", 1, "1 of 2 copies is on a, which has no Joined condition")
    assert ask(scene, "status")[0]["clusters"][0]["condition"] == "Unknown"


def test_what_does_not_run_is_not_stranded():
    fleet = [serving_jobs(each) for each in clusters("a")]
    finished = placed(JOB_TYPE, *fleet, policy(mode="Duplicate"), job())
    finished.edit({"metadata": {"annotations": {keys.FINISHED: '{"version":1}'}}})
    for scene in (finished, placed(*fleet, policy(), app(dry_run="true")), placed(*fleet, policy(), app(replicas=0))):
        assert problems(scene.apply(serving_jobs(cluster("a", ready=False)))) == {}


def test_replicas_without_room_are_pending():
    scene = placed(cluster("a", cpu=4), profile(config={"Proportional": {}}), policy(schedulingProfile="x"), app())
    only(scene.apply(cluster("a", cpu=4, free=0)), "pending", 2, "2 of 6 replicas are pending", "shop/p", "cpu")


def test_replicas_that_kubeadmirals_planner_drops_are_pending():
    only(placed(cluster("a"), policy(placement=listed(a={"maxReplicas": 4})), app()), "pending", 2, "may take more")


def test_replicas_past_a_quota_are_pending():
    only(placed(cluster("a"), limit(quota={"cpu": "4"}), policy(), app()), "pending", 2, "PlacementLimit team", "quota")


def test_replicas_that_the_scheduler_has_not_seen_are_pending():
    only(placed(cluster("a"), policy(), app()).edit(scaled(9)), "pending", 3, "check that it is running")


def test_a_sticky_workload_that_is_scaled_up_is_pending():
    scene = placed(cluster("a"), policy(), app(sticky_cluster="true")).edit(scaled(9))
    scene.run()
    only(scene, "pending", 3, keys.STICKY_CLUSTER)


@pytest.mark.parametrize("is_scheduled", [False, True])
def test_a_workload_that_fits_nowhere_is_unplaced(is_scheduled):
    scene = Scene(cluster("a", {"region": "us"}), policy(clusterSelector={"region": "eu"}), app())
    if is_scheduled:
        scene.run()
    only(scene, "unplaced", 6, "a has label region=us", "shop/p", "region=eu")


def test_an_unplaced_workload_that_would_fit_says_why_it_waits():
    rules = {"rescheduleWhen": {"clusterJoined": False}}
    scene = placed(cluster("a"), policy(clusterSelector={"region": "eu"}, reschedulePolicy=rules), app())
    only(scene.apply(cluster("b", {"region": "eu"})), "unplaced", 6, "would now give it b=6", "Nothing has triggered")


def test_a_missing_policy_is_failing_and_hides_no_dead_cluster():
    scene = placed(*clusters("ab"), policy(placement=EVEN), app()).delete(kinds.POLICY, "p")
    only(scene, "failing", 6, "PropagationPolicy shop/p does not exist")
    assert list(problems(scene.apply(cluster("a", ready=False)))) == ["stranded", "failing"]


def test_a_broken_plugin_is_failing():
    with served(Stub(filter={"error": "out of order"})) as url:
        scene = Scene(cluster("a"), webhook(url), profile(filter=["hook"]), policy(schedulingProfile="x"), app())
        only(scene, "failing", 6, "hook", "out of order")


def test_a_move_shows_its_progress_and_then_stalls():
    scene = serving().apply(cluster("a", taints=[DRAINED]))
    assert scene.run() == {"a": 4, "b": 6, "c": 6}
    scene.apply(collected({"a": 4, "b": 5, "c": 4}))
    assert problems(scene, START + 599) == {}
    status, _, table = ask(scene, "status")
    (move,) = status["moves"]
    assert (move["target"], move["arrived"], move["replicas"], move["stalled"]) == ({"b": 6, "c": 6}, 1, 4, False)
    assert "1/4" in table and "Ready,Draining" in table
    (row,) = ask(scene, "get")[0]["workloads"]
    assert (row["wanted"], row["placed"], row["available"]) == (12, 16, 13)
    only(scene, "stalled", 3, "no progress for 20 minutes", "c (4 of 6 are available)")


@pytest.mark.parametrize(
    ("status", "kind"),
    [
        ("CreationFailed", "undelivered"),
        ("AlreadyExists", "undelivered"),
        ("DeletionFailed", "leftover"),
        ("PendingCreate", None),
        ("OK", None),
    ],
)
def test_a_members_refusal(status, kind):
    scene = placed(*clusters("ab"), policy(placement=EVEN), app()).edit(delivered("a", status=status))
    if kind:
        only(scene, kind, 3 if kind == "undelivered" else 0, f"a ({status})")
    else:
        assert problems(scene) == {}


def test_a_copy_on_a_cluster_that_failed_is_left_over():
    scene = serving(config={"Proportional": {}, "Failover": {}}).apply(cluster("a", ready=False))
    scene.now = LATER
    assert settled(scene) == {"b": 6, "c": 6}
    only(scene.apply(collected({"b": 6, "c": 6})), "leftover", 4, "dropped from a", "Bring a back")


def test_a_copy_that_kubeadmiral_has_forgotten_is_left_over():
    scene = placed(*clusters("ab"), policy(placement=listed(a={})), app()).edit(delivered("a"))
    scene.edit({"status": {"conditions": [{"lastUpdateTime": times.format_time(scene.now)}]}})
    assert problems(scene.apply(reported(a=(6, 6), b=(2, 2))), scene.now) == {}
    only(scene, "leftover", 2, "no longer placed on b")


def test_a_relabelled_cluster_is_violating():
    rules = {"rescheduleWhen": {"clusterLabelsChanged": False}}
    selective = policy(clusterSelector={"region": "eu"}, placement=EVEN, reschedulePolicy=rules)
    scene = placed(*clusters("ab", labels={"region": "eu"}), selective, app()).apply(cluster("a", {"region": "us"}))
    assert scene.run() == {"a": 3, "b": 3}
    only(scene, "violating", 3, "on a, which has label region=us", "shop/p", "`rebalance -n shop")


def test_a_taint_that_only_keeps_new_workloads_out_is_no_violation():
    scene = placed(*clusters("ab"), policy(placement=EVEN), app())
    assert problems(scene.apply(cluster("a", taints=[{"key": "k", "effect": "NoSchedule"}]))) == {}


def test_a_lowered_max_clusters_is_violating():
    scene = placed(*clusters("ab"), policy(placement=EVEN), app(sticky_cluster="true"))
    only(scene.apply(policy(placement=EVEN, maxClusters=1)), "violating", 3, "maxClusters: 1", "sticky")


@pytest.mark.parametrize(
    ("spec", "replicas"), [({"clusterSelector": {"matchLabels": {"pci": "yes"}}}, 3), ({"quota": {"cpu": "4"}}, 2)]
)
def test_a_new_placement_limit_is_violated(spec, replicas):
    scene = placed(cluster("a"), cluster("b", {"pci": "yes"}), policy(placement=EVEN), app()).apply(limit(**spec))
    only(scene, "violating", replicas, "PlacementLimit team")


def test_the_clusters():
    gpus = {"status": {"resources": {"allocatable": {keys.GPU: "8"}, "available": {keys.GPU: "2"}}}}
    tainted = merge(cluster("b", free=75, taints=[{"key": "k", "value": "v", "effect": "NoSchedule"}]), gpus)
    status, code, table = ask([*TYPES, cluster("a"), tainted, policy(), app()], "status", now=times.format_time(LATER))
    a, b = status["clusters"]
    assert (code, a["ready"], a["seconds"], a["workloads"], a["replicas"]) == (0, True, 1200, 1, 6)
    assert {name: use["percent"] for name, use in b["use"].items()} == {"cpu": 25, "memory": 0, "gpu": 75}
    assert "b Ready 20 minutes 25% 0% 75% 0 0 k=v:NoSchedule" in " ".join(table.split())


def test_a_large_fleet_fits_one_screen_with_the_worst_of_each_kind():
    names = [f"c{number:03}" for number in range(200)]
    apps = [app(f"app{number}", replicas=number + 1) for number in range(30)]
    scene = placed(*clusters(names), policy(placement=listed(c199={})), *apps, app("lost", policy="none"))
    status, _, table = ask(scene.apply(cluster("c199", ready=False)), "status")
    assert [each["replicas"] for each in status["problems"]] == [*range(30, 0, -1), 6]
    assert len(table.splitlines()) <= 30 and len(status["clusters"]) == 200
    assert "c199      NotReady" in table and "shop/lost" in table and "and 23 more" in table
    assert ask(scene, "status", "--all")[2].count("\nstranded ") == 30


def test_a_namespace_limits_the_problems_and_the_exit_code():
    scene = Scene(cluster("a"), policy(), app(), app("api", namespace="other"))
    assert [ask(scene, "status", *flags)[1] for flags in ([], ["-n", "shop"], ["-n", "shop", "-A"])] == [1, 0, 1]


@pytest.mark.parametrize("manifests", [[], [cluster("a"), policy(maxCluster=1)]])
def test_nothing_is_called_healthy_that_was_not_read(manifests):
    _, code, output = ask(manifests, "status")
    assert code == 2 and "none in what could be read" in output


def test_an_unreadable_object_is_failing():
    broken = merge(app(), {"spec": {"placements": "everywhere"}})
    status, code, _ = ask([cluster("a"), policy(), broken], "status")
    assert code != 0 and [each["kind"] for each in status["problems"]] == ["failing"]


def test_a_message_stays_text():
    _, _, table = ask(Scene(cluster("a"), app(policy="\x1b[2Jp")), "status")
    assert "\x1b" not in table and "\\x1b[2Jp" in table


def test_a_survey_leaves_the_world_as_it_was():
    world = Scene(*clusters("ab"), profile(config={"Proportional": {}}), policy(schedulingProfile="x"), app())
    world = world.inventory().world
    before = dict(world.objects), dict(world.bookkeeping), world.capacity.free("a", START)
    with Runner(world, START) as runner:
        (problem,) = survey(runner, world.objects, InputState(), {}).problems
        assert problem.kind == "unplaced" and "check that it is running" in problem.message
        assert (world.objects, world.bookkeeping, world.capacity.free("a", START)) == before
        assert survey(runner, world.objects, InputState(), {}, from_files=True).workloads[0].counts == {"a": 3, "b": 3}


def test_files_show_what_schedule_would_place():
    rows = json.loads(invoke("get", "-f", EXAMPLES, "-o", "json").stdout)["workloads"]
    assert {row["name"]: (row["wanted"], row["placed"], row["available"]) for row in rows} == {
        "shop/checkout": (6, 6, None),
        "shop/settings": (4, 4, None),
        "shop/web": (10, 10, None),
    }


@pytest.mark.parametrize(
    "name", ["", *(path.name for path in sorted(EXAMPLES.glob("strategies/*.yaml")) if "type" not in path.name)]
)
def test_the_short_cuts_change_no_answer(name):
    """`status` skips writes, and most objects skip the whole diagnosis. A harmless annotation takes the long way."""

    def read():
        inventory = Inventory(Options())
        inventory.add(files.read([str(EXAMPLES / "strategies" / name if name else EXAMPLES)], recursive=False))
        return inventory.world

    with Runner(read(), START) as runner:
        quick = survey(runner, runner.world.objects, InputState(), {}, from_files=True)
    with Runner(world := read(), START) as runner:
        schedule_new(runner)
        assert survey(runner, world.objects, InputState(), {}) == quick and any(each.placed for each in quick.workloads)
        for obj in world.readable_objects():
            world.put(obj.kind, obj.key, replace(obj, annotations=obj.annotations | {keys.NO_SCHEDULING: ""}))
        assert survey(runner, world.objects, InputState(), {}) == quick
