"""The views agree, and none is green over harm."""

import json
import re

import pytest

from kubeadmiral_py.api import keys, placements, times
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.inspect import drain_record
from kubeadmiral_py.inspect.runner import IN_THE_END, Runner
from tests.offline.test_drain import DB, WEB, Fleet, database, member
from tests.support import guarded
from tests.support.build import START, TYPES, Scene, app, cluster, clusters, policy, profile, scaled
from tests.support.capacity import limit
from tests.support.command import EXAMPLES, ask, invoke, saved
from tests.support.moves import DRAINED, collected, delivered, reported, serving

LATER = "2026-01-01T02:00:00Z"
SURVIVE = "what-if", "-f", EXAMPLES / "survive"
CRON = {"jobTemplate": {"spec": {"template": {"spec": {"containers": [{"name": "main"}]}}}}}
FOLLOWING_WEB = {drain_record.ANNOTATION: drain_record.text(drain_record.Record(1, [WEB]))}
REGION = "topology.kubernetes.io/region"


def drain_of(fleet, name="a", **when):
    answer, code, table = ask(fleet.scene, "status", **when)
    return next(each["drain"] for each in answer["clusters"] if each["name"] == name), code, table


def awaited(drain):
    return [each["object"] for each in drain["waitingFor"]]


def test_status_says_that_a_drain_is_safe_when_drain_does():
    fleet = Fleet(app())
    assert drain_of(fleet)[0] is None
    drain, _ = fleet.begin()
    found, code, table = drain_of(fleet)
    assert (found["safe"], awaited(found), code, "do not power it off" in table) == (False, [WEB], 0, True)
    found, code, _ = drain_of(fleet, now=LATER)  # the scheduler has done nothing
    assert (found["blocked"], code, "controller" in found["waitingFor"][0]["reason"]) == (True, 1, True)
    fleet.settle(broken="b")
    assert drain_of(fleet)[0]["waitingFor"][0]["reason"] == fleet.verdict(drain)[WEB]
    fleet.settle()
    assert "30 s to stop" in drain_of(fleet)[0]["waitingFor"][0]["reason"]
    assert fleet.verdict(drain) == {}
    found, code, table = drain_of(fleet)
    assert (found["safe"], code, "a is safe to power off" in table) == (True, 0, True)


@pytest.mark.parametrize(("seconds", "is_safe"), [(30, False), (31, True)])
def test_with_no_drain_watching_the_grace_period_counts_from_the_last_delivery(seconds, is_safe):
    fleet = Fleet(app())
    fleet.begin()
    fleet.settle()
    fleet.scene.edit({"status": {"conditions": [{"lastUpdateTime": times.format_time(START + 100)}]}})
    assert drain_of(fleet, now=times.format_time(START + 100 + seconds))[0]["safe"] is is_safe


def test_under_argo_cd_a_lost_status_does_not_end_the_grace_period():
    web = guarded.of_kind(f"{placements.TYPE.api_version} Placement", spec={"replicas": 0})
    scene = Scene(placements.type_config(), policy(), web)
    scene.apply(merge(cluster("a", taints=[DRAINED]), {"metadata": {"annotations": FOLLOWING_WEB}}), cluster("b"))
    scene.edit(delivered("b"))

    def is_safe():
        return ask(scene, "status", now=LATER)[0]["clusters"][0]["drain"]["safe"]

    assert not is_safe()
    scene.apply(collected({"b": 0}))
    assert is_safe()


def test_a_sticky_workload_blocks_a_drain_and_is_a_problem_for_the_metrics_too():
    fleet = Fleet(app(sticky_cluster="true"))
    fleet.watch(member("a", taints=[DRAINED]))
    found, code, table = drain_of(fleet)
    assert (found["blocked"], awaited(found), code) == (True, [WEB], 1)
    assert re.search("violating .* on a, which is being drained. Nothing moves it", table)


def test_stateful_pods_block_a_drain_unless_it_was_told_to_ignore_them():
    fleet = Fleet(database())
    fleet.watch(member("a", taints=[DRAINED]))
    assert "--ignore-stateful" in drain_of(fleet)[0]["waitingFor"][0]["reason"]
    fleet.begin(ignore_stateful=True)
    found, _, table = drain_of(fleet)
    assert (found["safe"], [each["object"] for each in found["down"]]) == (True, [DB])
    assert "kubeadmiral-py discard shop/db --from a" in table


def beside_a_dead_cluster(mode):
    scene = Scene(*(cluster(name, {"z": name}) for name in "ab"), policy(mode=mode), app())
    scene.run()
    return scene.apply(cluster("a", {"z": "a"}, ready=False))


@pytest.mark.parametrize("guard", [(), ("--no-guard",)])
@pytest.mark.parametrize(("mode", "unplaced"), [("Divide", 3), ("Duplicate", 6)])
def test_the_last_working_cluster_cannot_go_in_any_way(tmp_path, mode, unplaced, guard):
    scene, dies = beside_a_dead_cluster(mode), saved(tmp_path / "b.json", cluster("b", {"z": "b"}, ready=False))
    for change in (("--drain", "b"), ("--lose", "z=b"), ("--unready", "b"), ("--apply", dies)):
        answer, code, _ = ask(scene, "what-if", *change, *guard)
        assert (answer["unplaced"], code) == ([{"object": WEB, "replicas": unplaced}], 1), change
    loss = ask(scene, "what-if", "--each", "z", *guard)[0]["losses"][1]
    assert (loss["survives"], loss["outage"]["survives"]) == (False, False)


def test_a_problem_that_the_change_leaves_alone_passes_but_is_not_green():
    answer, code, table = ask(beside_a_dead_cluster("Divide"), "what-if", "--scale", "shop/web=7")
    assert [(each["kind"], each["already"]) for each in answer["problems"]] == [("stranded", True)]
    assert (answer["verdict"]["tone"], code, "The check passes" in table) == ("warn", 0, True)


def test_every_output_has_the_terminals_warnings(tmp_path):
    stale = {"apiVersion": "scheduler.kubeadmiral.io/v1alpha1", "kind": "NodeReport", "metadata": {"name": "a"}}
    stale["status"] = {"observedAt": "2025-01-01T00:00:00Z", "nodes": []}
    given = [
        *TYPES,
        *clusters("ab"),
        policy(),
        app(stateful="true", discard_copies="*"),
        app("lost", policy="x"),
        stale,
    ]
    new = saved(tmp_path / "new.json", app("new", policy=None))
    flags = "what-if", "-f", "-", "--now", LATER, "--drain", "a", "--apply", new
    ran = invoke(*flags, "-o", "json", "--html", tmp_path / "page.html", stdin=given)
    said = re.findall("^warning: (.*)", ran.stderr, re.MULTILINE)
    data = json.loads(re.search('type="application/json">(.*)</script>', (tmp_path / "page.html").read_text())[1])
    assert (len(said), json.loads(ran.stdout)["warnings"], data["warnings"]) == (4, said, said)
    for command in (("status",), ("get",), ("explain", "shop/web")):
        assert said[0] in ask(given, *command, now=LATER)[0]["warnings"]


def test_deleting_data_fails_the_check_even_with_consent():
    scene = serving(workload=app(replicas=12, stateful="true", discard_copies="*"))
    answer, code, _ = ask(scene, "what-if", "--drain", "a")
    assert ([each["object"] for each in answer["losesData"]], code) == ([WEB], 1)
    assert ask(scene, "what-if", "--drain", "a", "--allow-removal")[1] == 0


@pytest.mark.parametrize("mistake", [("--drain", "absent"), ("--lose", "no-value")])
def test_a_failed_run_leaves_no_earlier_verdict_on_the_page(tmp_path, mistake):
    flags = "what-if", "-f", EXAMPLES, "--html", tmp_path / "page.html"
    invoke(*flags, "--drain", "eu-1")
    assert "The check passes" in (tmp_path / "page.html").read_text()
    assert invoke(*flags, *mistake).exit_code == 2
    assert "gave no answer" in (tmp_path / "page.html").read_text()


def test_a_loss_that_the_promise_covers_is_no_harm():
    ran = invoke(*SURVIVE, "--unready", f"{REGION}=america", "-o", "json")
    answer = json.loads(ran.stdout)
    assert (answer["unplaced"], answer["survive"][0]["covered"], ran.exit_code) == ([], True, 0)
    assert invoke(*SURVIVE, "--unready", f"{REGION}=america", "--unready", "ap-1").exit_code == 1


def test_each_shows_the_spares_and_survives_every_outage_that_they_cover():
    ran = invoke(*SURVIVE, "--each", REGION, "--outage", "-o", "json")
    (promise,) = json.loads(ran.stdout)["survive"]
    assert (promise["spares"], promise["worstCase"], ran.exit_code) == (8, 12, 0)
    assert re.search(r"SPARES +PROMISED +WORST CASE.*\n\S+ +8 +12 +12", invoke(*SURVIVE, "--each", REGION).stdout)


def test_an_edit_that_breaks_a_promise_fails(tmp_path):
    scene = Scene(*clusters("ab"), policy(), app(survive={}))
    answer, code, _ = ask(scene, "what-if", "--apply", saved(tmp_path / "p.json", policy(maxClusters=1)))
    assert ([each["kind"] for each in answer["problems"]], code) == (["unprotected"], 1)


def test_a_sticky_workloads_spares_are_no_surplus():
    scene = Scene(*clusters("ab"), profile(), policy(), app(survive={}, sticky_cluster="true"))
    scene.apply(collected(scene.run()))
    assert ask(scene, "status")[0]["problems"] == []


@pytest.mark.parametrize(("available", "code"), [(6, 0), (0, 1)])
def test_a_drain_does_not_pass_while_the_only_other_copy_is_crashing(available, code):
    scene = Scene(*clusters("ab"), policy(mode="Duplicate"), app())
    scene.run()
    _, exit_code, table = ask(scene.apply(collected({"a": 6, "b": available})), "what-if", "--drain", "a")
    assert (exit_code, "waits for a whole copy" in table) == (code, bool(code))


def test_deleting_a_copy_that_is_scaled_to_zero_loses_data():
    scene = serving("ab", workload=app(stateful="true"))
    assert scene.edit(scaled(0)).run() == {"a": 0, "b": 0}
    answer, code, _ = ask(scene.discard("*"), "what-if", "--drain", "a")
    assert ([each["object"] for each in answer["losesData"]], code) == ([WEB], 1)


def failing_on_b(mode, names="ab"):
    scene = Scene(*(cluster(name, {"z": name}) for name in names), policy(mode=mode), app())
    counts = {name: count or 6 for name, count in scene.run().items()}
    return scene.apply(reported(**{name: (1 if name == "b" else n, n) for name, n in counts.items()}))


@pytest.mark.parametrize(
    ("mode", "change", "lacking"),
    [
        ("Divide", ("--drain", "a"), "5 of its 6"),
        ("Divide", ("--scale", "shop/web=12"), "5 of its 12"),
        ("Duplicate", ("--lose", "z=a"), "5 of its 6"),
        ("Duplicate", ("--unready", "a"), "5 of its 6"),
    ],
)
def test_a_change_that_leans_on_a_failing_copy_fails(mode, change, lacking):
    answer, code, table = ask(failing_on_b(mode), "what-if", *change, now=LATER)
    assert (code, f"is failing on b already, and would depend on that: {lacking} replicas" in table) == (1, True)
    assert "unavailable" in [each["kind"] for each in answer["problems"]]


@pytest.mark.parametrize(
    ("container", "workload"),
    [
        (guarded.of_kind("v1 Namespace", "shop", policy="own"), app()),
        (
            guarded.of_kind(
                "apiextensions.k8s.io/v1 CustomResourceDefinition",
                "rollouts.argoproj.io",
                {"group": "argoproj.io", "names": {"kind": "Rollout"}},
                policy="own",
            ),
            guarded.of_kind("argoproj.io/v1alpha1 Rollout", spec={"replicas": 1, **CRON["jobTemplate"]["spec"]}),
        ),
    ],
)
def test_a_move_to_a_cluster_without_its_namespace_or_crd_is_warned_of(container, workload):
    def warnings(*names):
        scene = guarded.Application(container, workload, maxClusters=1)
        scene.apply(policy("own", "Duplicate", namespace=None, placement=[{"cluster": name} for name in names])).run()
        return ask(scene, "what-if", "--drain", "a")[0]["warnings"]

    kind, name = container["spec"]["template"]["kind"], container["metadata"]["name"]
    assert [f"{WEB} goes to b, where the {kind} {name} is not placed" in each for each in warnings("a")] == [True]
    assert warnings("a", "b") == []


def test_a_failing_copy_that_is_not_needed_is_only_listed_and_one_that_goes_is_not():
    answer, code, _ = ask(failing_on_b("Duplicate", "abc"), "what-if", "--lose", "z=a", now=LATER)
    assert ([(each["kind"], each["already"]) for each in answer["problems"]], code) == ([("unavailable", True)], 0)
    answer, code, _ = ask(failing_on_b("Divide"), "what-if", "--drain", "b", now=LATER)
    assert (answer["problems"], code) == ([], 0)


def test_each_says_which_loss_leaves_only_a_failing_copy():
    answer, code, _ = ask(failing_on_b("Duplicate"), "what-if", "--each", "z", now=LATER)
    assert ([each["survives"] for each in answer["losses"]], code) == ([False, True], 1)
    assert answer["warnings"][0].startswith(f"without z=a, {WEB} is failing on b")


def test_a_copy_that_the_member_refuses_is_failing_too():
    scene = serving("ab", 6).edit(delivered("b", status="CreationFailed")).apply(collected({"a": 3}))
    answer, code, _ = ask(scene, "what-if", "--drain", "a")
    assert ([each["kind"] for each in answer["problems"]], code) == (["undelivered"], 1)


@pytest.mark.parametrize(("available", "unplaced"), [(6, []), (3, [{"object": DB, "replicas": 3}])])
def test_pending_replicas_get_the_room_that_running_pods_free(available, unplaced):
    scene = serving("a", 6)
    scene.now += 7200
    scene.apply(cluster("a", free=0, probed=scene.now), app("db", 4), collected({"a": available}))
    assert scene.run("db") == {}
    answer, _, _ = ask(scene, "what-if", "--scale", "shop/web=2", now=LATER)
    assert (answer["unplaced"], answer["overcommitted"]) == (unplaced, [])


def test_old_pods_do_not_excuse_a_move_that_has_been_scaled_up():
    scene = serving("a", 4).apply(cluster("a", taints=[DRAINED]), cluster("b"))
    assert scene.run() == {"a": 4, "b": 4}

    def problems():
        answer = ask(scene, "status", now=times.format_time(START + 300))[0]
        return [each["kind"] for each in answer["problems"]]

    scene.apply(reported(a=(4, 4), b=(0, 4)))
    assert problems() == []
    assert scene.edit(scaled(8)).run() == {"a": 4, "b": 8}
    scene.apply(reported(a=(4, 4), b=(0, 8)))
    assert problems() == ["unavailable"]


def test_news_from_one_cluster_does_not_make_a_shortage_on_another_look_young():
    scene, stored = serving("ab", 6), None
    for time, on_a in ((times.format_time(START), 2), (LATER, 3)):
        status = reported(a=(on_a, 3), b=(1, 3))
        stored = status | {"clusters": placements.dated(status["clusters"], stored, time), "lastUpdateTime": time}
    assert placements.dated(status["clusters"], stored, "2027-01-01T00:00:00Z") == stored["clusters"]
    (problem,) = ask(scene.apply(stored), "status", now=LATER)[0]["problems"]
    assert (problem["kind"], problem["clusters"]) == ("unavailable", ["b"])


def test_a_drain_waits_as_status_does_for_the_pods_that_a_copy_left_behind_stands_in_for():
    fleet = Fleet(app(policy="all"))
    fleet.watch(member("a", ready=False))
    drain, _ = fleet.begin()
    fleet.watch(policy("all", "Duplicate", placement=[{"cluster": "b"}, {"cluster": "c"}]))
    fleet.settle(broken="bc")
    assert list(fleet.verdict(drain)) == awaited(drain_of(fleet)[0]) == [WEB]
    fleet.settle()
    assert fleet.verdict(drain) == {}


def test_a_supporting_object_does_not_reopen_a_finished_drain():
    fleet = Fleet(app("config", kind="ConfigMap", policy="all"))
    drain, _ = fleet.begin()
    assert fleet.verdict(drain) == {}
    fleet.watch(policy("all", "Duplicate", placement=[{"cluster": "b"}]))
    assert drain_of(fleet)[0]["safe"]


def test_a_prediction_keeps_a_supporting_object_under_a_copy_that_was_left_behind_with_its_data():
    scene = guarded.Application(
        guarded.of_kind("batch/v1 CronJob", spec=CRON), guarded.of_kind("v1 Service", "service"), on="b"
    )
    scene.cluster("a").annotate(keys.LEFT_BEHIND, json.dumps({"version": 1, "clusters": {"a": 0}}))
    scene.edit(
        {"spec": {"placements": [{"controller": keys.SCHEDULER, "placement": [{"cluster": "a"}, {"cluster": "b"}]}]}},
        "service",
    ).policies(placement=[{"cluster": "b"}])
    assert scene.placements() == {"web": "b", "service": "ab"}
    with Runner(scene.inventory().world, scene.now) as runner:
        assert not runner.preview("shop/service", IN_THE_END).moves


def test_what_if_reviews_a_new_hold_as_the_controller_does():
    stays = policy("only-a", placement=[{"cluster": "a"}]), app(policy="only-a")
    scene = Scene(*clusters("ac"), cluster("b", {"z": "b"}), *stays, policy(), app("config", kind="ConfigMap"))
    scene.run()
    scene.apply(limit(z="b")).run()
    predicted = [each["after"] for each in ask(scene, "what-if", "--drain", "a")[0]["moves"]]
    scene.apply(cluster("a", taints=[DRAINED])).run()
    assert predicted == [scene.run("config")] == [{"a": None, "b": None}]


def test_a_drain_waits_for_a_copy_left_behind_whose_replacement_has_died():
    fleet = Fleet(app(policy="all"))
    fleet.watch(member("a", ready=False), policy("all", "Duplicate", placement=[{"cluster": "b"}]))
    fleet.settle()
    fleet.watch(member("b", ready=False), member("a"))
    drain, _ = fleet.begin()
    fleet.settle()
    assert "old copy on a still runs" in fleet.verdict(drain)[WEB]
    assert awaited(drain_of(fleet)[0]) == [WEB]
    assert ask(fleet.scene, "what-if", "--drain", "a")[1] == 1
    fleet.watch(member("b"))
    fleet.settle()
    fleet.settle()
    assert fleet.verdict(drain) == {}


@pytest.mark.parametrize("ignore_stateful", [False, True])
def test_a_drain_names_a_stateful_copy_left_behind_whose_replacement_has_died(ignore_stateful):
    fleet = Fleet(app(kind="StatefulSet", policy="all", discard_copies="a,c"))
    fleet.watch(member("a", ready=False), policy("all", "Duplicate", placement=[{"cluster": "b"}]))
    fleet.settle()
    fleet.scene.annotate(keys.DISCARD_COPIES, None)
    fleet.watch(member("b", ready=False), member("a"))
    drain, _ = fleet.begin(ignore_stateful=ignore_stateful)
    fleet.settle()
    assert list(fleet.verdict(drain)) == [WEB] * (not ignore_stateful)
    assert "may be the only one that runs" in str(drain_of(fleet)[0]["down" if ignore_stateful else "waitingFor"])
