"""Failover: leaving a failed cluster, and going back."""

import json
import math

import pytest

from kubeadmiral_py.api import keys, times
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.engine.reconcile.decision import Status
from tests.support.build import START, annotation, app, counts_of, listed, policy, scaled
from tests.support.moves import collected, delivered, move_of, serving, settled
from tests.support.strategies import CLASSIC, SHARING, STRATEGIES, UNSTABLE, blocks, member, members, pending, under

AFTER, RETURN_AFTER = 300, 600
EVEN = {"a": 3, "b": 3, "c": 3}
MOVABLE = [*CLASSIC, *SHARING]
movable = pytest.mark.parametrize("strategy", MOVABLE)
every_strategy = pytest.mark.parametrize("strategy", [*CLASSIC, *STRATEGIES])
EQUAL = listed(**{name: {"weight": 1} for name in "abc"})
AT_MOST_3 = {"maxReplicas": 3}


def guarded(strategy, fleet, replicas=9, failover=None, **more):
    args = {"stateful": True} if strategy == "Ordinals" else {}
    scene = under(strategy, fleet, replicas, config={"Failover": args | (failover or {})}, **more)
    scene.run()
    return scene


def three_each(strategy, failover=None, **spec):
    """A cap makes every strategy start alike. It is then lifted."""
    capped = listed(a=AT_MOST_3, b=AT_MOST_3, c=AT_MOST_3)
    scene = guarded(strategy, map(member, "abc"), 9, failover, placement=capped)
    assert repolicy(scene, strategy, **spec).run() == EVEN
    return scene


def repolicy(scene, strategy, **spec):
    return scene.apply(
        policy(schedulingProfile="x", replicasStrategy="Binpack" if strategy == "Binpack" else "Spread", **spec)
    )


def fail(scene, *names):
    return scene.apply(*(member(name, ready=False, since=scene.now) for name in names))


def recover(scene, name, **options):
    return scene.apply(member(name, since=scene.now, **options))


def wait(scene, seconds):
    scene.now += seconds
    return settled(scene)


def left(scene):
    return json.loads(annotation(scene.object(), keys.FAILED_OVER_FROM) or "{}").get("clusters", [])


@movable
def test_replicas_leave_at_the_deadline_and_come_back_at_the_next(strategy):
    scene = three_each(strategy)
    assert (scene.decision.requeue_at, scene.decision.waits_for_clusters) == (math.inf, False)
    assert wait(fail(scene, "a"), AFTER - 1) == EVEN
    assert (scene.decision.requeue_at, scene.decision.waits_for_clusters) == (START + AFTER, True)
    away = wait(scene, 1)
    assert (set(away), sum(away.values()), min(away.values()) >= 3) == ({"b", "c"}, 9, True)
    assert (left(scene), scene.decision.evicts) == (["a"], True)
    assert scene.decision.trigger.cause == "a has been unready for too long"
    assert wait(recover(scene, "a"), RETURN_AFTER - 1) == away
    assert scene.decision.requeue_at == scene.now + 1
    scene.now += 1
    assert (scene.run(), move_of(scene)["cause"]) == (away | {"a": 3}, "a has been ready again for long enough")
    assert (settled(scene), left(scene)) == (EVEN, [])
    scene.run()
    assert (scene.decision.patch, scene.decision.requeue_at, scene.decision.waits_for_clusters) == (
        None,
        math.inf,
        False,
    )


def test_without_the_plugin_an_unready_cluster_keeps_its_replicas():
    scene = under("Proportional", map(member, "abc"), 9)
    assert scene.run() == wait(fail(scene, "a"), 3600) == EVEN


@every_strategy
def test_a_blip_moves_nothing(strategy):
    scene = three_each(strategy)
    assert wait(fail(scene, "a"), 60) == wait(recover(scene, "a"), 3600) == EVEN
    assert scene.decision.patch is None


@every_strategy
@pytest.mark.parametrize("spec", [{}, UNSTABLE])
@pytest.mark.parametrize("replicas", [5, 12])
def test_an_unready_cluster_gains_nothing_from_scaling_and_is_the_first_to_lose(strategy, spec, replicas):
    scene = repolicy(three_each(strategy), strategy, **spec).apply(member("d"))
    fail(scene, "a").edit(scaled(replicas)).now += 60
    written = scene.run()
    counts = (move_of(scene) or {}).get("target", written)
    assert written["a"] == counts["a"]
    gives_way = replicas < 9 and strategy != "Ordinals"  # an ordinal is not interchangeable with another
    assert (counts["a"], sum(counts.values())) == (0 if gives_way else 3, replicas)
    assert wait(recover(scene, "a"), 3600) == counts


@movable
@pytest.mark.parametrize("replicas", [3, 1])
def test_scaling_down_leaves_nothing_on_an_unready_cluster(strategy, replicas):
    counts = fail(three_each(strategy), "a").edit(scaled(replicas)).run()
    assert (counts.get("a", 0), sum(counts.values())) == (0, replicas)


@pytest.mark.parametrize("replicas", [1, 3])
def test_scaling_down_keeps_an_unready_clusters_ordinals(replicas):
    assert fail(three_each("Ordinals"), "a").edit(scaled(replicas)).run() == {"a": replicas, "b": 0, "c": 0}


@movable
def test_lowering_max_clusters_does_not_leave_everything_on_an_unready_cluster(strategy):
    counts = settled(repolicy(fail(three_each(strategy), "a"), strategy, maxClusters=1))
    assert counts in ({"b": 9}, {"c": 9})


@movable
def test_lowering_max_clusters_does_not_prefer_a_failed_cluster(strategy):
    scene = fail(three_each(strategy), "a").discard("*")  # or the replicas that b cannot take would stay
    repolicy(scene, strategy, maxClusters=1, placement=listed(a={}, b=AT_MOST_3))
    assert wait(scene, AFTER) == {"b": 3}


@movable
def test_replicas_added_during_a_blip_wait_for_the_only_cluster(strategy):
    scene = guarded(strategy, [member("a")], 2)
    assert (fail(scene, "a").edit(scaled(5)).run(), pending(scene)) == ({"a": 2}, 3)
    assert (recover(scene, "a").run(), pending(scene)) == ({"a": 5}, 0)


@every_strategy
def test_an_unready_cluster_that_reports_no_types_keeps_its_replicas(strategy):
    silent = merge(member("a", ready=False), {"status": {"apiResourceTypes": None}})
    assert three_each(strategy).apply(silent).edit(scaled(10)).run()["a"] == 3


@movable
def test_an_hour_of_flapping_is_one_move_away_and_one_back(strategy):
    scene, moves = three_each(strategy), []
    for minute in range(80):
        if minute < 60 and minute % 6 == 0:
            recover(scene, "a") if minute % 12 else fail(scene, "a")
        before = counts_of(scene.object())
        if (counts := wait(scene, 60)) != before:
            moves.append((minute + 1, counts.get("a")))
    assert moves == [(5, None), (64, 3)]


@movable
def test_a_cluster_that_has_just_recovered_gains_only_what_fits_nowhere_else(strategy):
    scene = three_each(strategy, placement=listed(a={}, b={"maxReplicas": 5}, c={"maxReplicas": 5}))
    wait(fail(scene, "a"), AFTER)
    assert recover(scene, "a").edit(scaled(10)).run() == {"b": 5, "c": 5}
    assert scene.edit(scaled(11)).run() == {"a": 1, "b": 5, "c": 5}


@movable
def test_only_replicas_with_somewhere_to_go_leave(strategy):
    scene = three_each(strategy, placement=listed(a={}, b={"maxReplicas": 4}, c=AT_MOST_3))
    assert (wait(fail(scene, "a"), AFTER), pending(scene)) == ({"a": 2, "b": 4, "c": 3}, 0)
    assert wait(recover(scene, "a"), RETURN_AFTER) == EVEN


@pytest.mark.parametrize("strategy", SHARING)
def test_the_rest_leave_when_room_appears(strategy):
    scene = three_each(strategy).apply(*members(b=0, c=0))
    assert (wait(fail(scene, "a"), AFTER), left(scene)) == (EVEN, [])
    assert scene.decision.result.full.tolist() == [False, True, True]
    assert scene.apply(member("c")).run() == {"b": 3, "c": 6}


def test_spread_does_not_empty_a_full_cluster_while_failing_over():
    scene = three_each("Spread", placement=listed(a={}, b={}, c=AT_MOST_3)).apply(member("b", free=0))
    assert wait(fail(scene, "a"), AFTER) == EVEN


def test_binpack_does_not_wait_for_a_failed_clusters_report():
    scene = three_each("Binpack", autoMigration={"when": {"podUnschedulableFor": "1m"}})
    scene.edit({"metadata": {"annotations": {keys.AUTO_MIGRATION_INFO: json.dumps({"scheduledReplicas": EVEN})}}}).run()
    assert wait(fail(scene, "a"), AFTER) == {"b": 6, "c": 3}


def test_primary_and_backup_overflow_fail_over_and_return():
    scene = guarded("MaxFillUp", members(a=4, b=10), 3)
    assert scene.run() == {"a": 3}
    assert scene.edit(scaled(6)).run() == {"a": 4, "b": 2}
    assert wait(fail(scene, "a"), AFTER) == {"b": 6}
    assert wait(recover(scene, "a", free=4), RETURN_AFTER) == {"a": 4, "b": 2}
    assert scene.edit(scaled(3)).run() == {"a": 3}


@movable
@pytest.mark.parametrize("replicas", [6, 12])
def test_a_workload_that_was_scaled_while_away_returns_with_its_new_total(strategy, replicas):
    scene = three_each(strategy)
    wait(fail(scene, "a"), AFTER)
    scene.edit(scaled(replicas)).run()
    counts = wait(recover(scene, "a"), RETURN_AFTER)
    assert (counts["a"] >= 2, sum(counts.values()), left(scene)) == (True, replicas, [])


@pytest.mark.parametrize("strategy", SHARING)
def test_replicas_go_back_as_room_allows_and_are_not_shuffled_meanwhile(strategy):
    scene = three_each(strategy)
    wait(fail(scene, "a"), AFTER)
    since = scene.now
    partly = wait(recover(scene, "a", free=1), RETURN_AFTER)
    assert (partly["a"], sum(partly.values()), left(scene)) == (1, 9, ["a"])
    scene.now += 60
    scene.apply(member("a", free=0, since=since, probed=scene.now), member("b", free=1))
    assert scene.run() == partly
    assert scene.decision.result.full[0]
    assert (settled(scene.apply(member("a", since=since, probed=scene.now))), left(scene)) == (EVEN, [])


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_single_cluster_workload_goes_back_only_when_all_of_it_fits(strategy):
    scene = guarded(strategy, members(a=100, a2=50), 3, maxClusters=1)
    assert wait(fail(scene, "a"), AFTER) == {"a2": 3}
    since = scene.now
    stopped = {"a": 0} if strategy == "Ordinals" else {}  # a stateful old copy gives up its room, and keeps its data
    assert wait(recover(scene, "a", free=1), RETURN_AFTER) == {"a2": 3} | stopped
    assert scene.decision.result.full[0]
    assert settled(scene.apply(member("a", since=since))) == {"a": 3}


@movable
def test_going_back_respects_a_maximum_that_was_set_meanwhile(strategy):
    scene = three_each(strategy)
    wait(fail(scene, "a"), AFTER)
    repolicy(scene, strategy, placement=listed(a={"maxReplicas": 1}, b={}, c={})).run()
    counts = wait(recover(scene, "a"), RETURN_AFTER)
    assert (counts["a"], sum(counts.values()), left(scene)) == (1, 9, [])


@movable
def test_going_back_waits_for_another_clusters_blip_to_end(strategy):
    scene = three_each(strategy)
    away = wait(fail(scene, "a"), AFTER)
    wait(recover(scene, "a"), RETURN_AFTER - 10)
    assert wait(fail(scene, "b"), 60) == away
    assert settled(recover(scene, "b")) == EVEN


@movable
def test_return_after_never(strategy):
    scene = three_each(strategy, {"after": "1m", "returnAfter": "never"})
    away = wait(fail(scene, "a"), 60)
    assert "a" not in away
    assert recover(scene, "a").apply(collected(away)).run() == away | {
        "a": 0
    }  # listed, so that the copy there is stopped
    scene.edit(delivered("a"))
    assert (wait(scene, 10**7), left(scene), scene.decision.requeue_at) == (away, ["a"], math.inf)


@movable
def test_nothing_moves_while_most_of_the_fleet_is_unready(strategy):
    scene = three_each(strategy)
    assert wait(fail(scene, "a", "b"), 3600) == EVEN
    assert (scene.decision.requeue_at, scene.decision.waits_for_clusters) == (math.inf, True)
    assert recover(scene, "b").run() == EVEN  # its wait begins only now
    assert set(wait(scene, 300)) == {"b", "c"}


def test_nothing_goes_back_while_most_of_the_fleet_is_unready():
    scene = three_each("Spread")
    away = wait(fail(scene, "a"), AFTER)
    assert wait(fail(recover(scene, "a"), *"defg"), 3600) == away
    assert settled(recover(scene, "d")) == EVEN


@pytest.mark.parametrize(("percent", "counts"), [(66, EVEN), (67, {"c": 9})])
def test_max_unready_percent(percent, counts):
    assert wait(fail(three_each("Spread", {"maxUnreadyPercent": percent}), "a", "b"), AFTER) == counts


@every_strategy
def test_a_sticky_workload_stays(strategy):
    scene = three_each(strategy).apply(member("a2"))
    scene.edit({"metadata": {"annotations": {keys.STICKY_CLUSTER: "true"}}}).run()
    assert wait(fail(scene, "a"), 3600) == EVEN


@pytest.mark.parametrize("strategy", ["Spread", "Proportional"])
@pytest.mark.parametrize(
    ("spec", "names"),
    [({"placement": listed(a={})}, "a"), ({"placement": listed(a={}), "maxClusters": 1}, "a"), ({}, "abc")],
)
def test_a_config_map_that_no_cluster_can_take_over_is_never_removed(strategy, spec, names):
    scene = guarded(strategy, map(member, "abc"), workload=app(kind="ConfigMap"), mode="Duplicate", **spec)
    assert set(wait(fail(scene, "a"), 3600)) == set(names)
    scene.edit({"metadata": {"annotations": {keys.TOLERATIONS: "[]"}}})
    assert (set(scene.run()), scene.decision.status) == (set(names), Status.SCHEDULED)


def test_a_duplicated_workload_gives_its_place_to_another_cluster_and_takes_it_back():
    scene = guarded("Spread", map(member, "abc"), mode="Duplicate", maxClusters=2)
    assert set(wait(fail(scene, "a"), AFTER - 1)) == {"a", "b"}
    assert set(wait(scene, 1)) == set(wait(recover(scene, "a"), RETURN_AFTER - 1)) == {"b", "c"}
    assert (wait(scene, 1), left(scene)) == ({"a": None, "b": None}, [])


def test_an_ordinal_moves_only_within_its_slot():
    scene = three_each("Ordinals").apply(member("d"))
    home = blocks(scene)
    wait(fail(scene, "a"), 3600)
    assert blocks(scene) == home
    scene.apply(member("a2")).run()
    assert blocks(scene) == {"a2": (0, 3), "b": (3, 3), "c": (6, 3)}
    wait(recover(scene, "a"), RETURN_AFTER)
    assert blocks(scene) == home


def test_leaving_and_going_back_need_no_trigger_record():
    scene = fail(three_each("Proportional"), "a")
    assert "a" not in wait(scene.annotate(keys.TRIGGERS, None), AFTER)
    assert wait(recover(scene, "a").annotate(keys.TRIGGERS, None), RETURN_AFTER) == EVEN


def test_a_condition_without_a_time_never_fails_over():
    timeless = member("a", ready=False)
    del timeless["status"]["conditions"][1]["lastTransitionTime"]
    assert wait(three_each("Spread").apply(timeless), 10**6) == EVEN


@movable
@pytest.mark.parametrize("text", ["{", "[]", '{"clusters": ["a"], "before": {"a": -4, "b": 9}}'])
def test_a_damaged_record_moves_nothing(strategy, text):
    scene = three_each(strategy).edit({"metadata": {"annotations": {keys.FAILED_OVER_FROM: text}}})
    assert wait(scene, 3600) == EVEN


@pytest.mark.parametrize(
    "args", [{"after": "soon"}, {"returnAfter": "-1m"}, {"maxUnreadyPercent": 101}, {"afer": "1m"}]
)
def test_a_bad_argument_is_named(args):
    scene = guarded("Spread", [member("a")], failover=args)
    assert scene.decision.status is Status.FAILED
    assert f"args.{next(iter(args))}" in scene.decision.message


TAINTED = member("a", taints=[{"key": "drain", "effect": "NoExecute", "timeAdded": times.format_time(START)}])
TOLERATION = {"key": "drain", "operator": "Exists", "effect": "NoExecute"}
BRIEFLY = [TOLERATION | {"tolerationSeconds": 120}]


@every_strategy
def test_toleration_seconds_count_from_time_added(strategy):
    scene = three_each(strategy, tolerations=BRIEFLY).apply(TAINTED)
    assert (wait(scene, 119), scene.decision.requeue_at) == (EVEN, START + 120)
    scene.discard("a").now += 1
    assert "a" not in scene.run()
    assert scene.decision.trigger.cause == "the tolerationSeconds in PropagationPolicy shop/p ran out on a"
    assert scene.decision.evicts
    assert "a" not in scene.edit(scaled(30)).run()


def test_a_workload_placed_on_a_tainted_cluster_is_woken_when_its_toleration_ends():
    scene = guarded("Spread", [TAINTED, member("b")], tolerations=BRIEFLY)
    assert scene.decision.requeue_at == START + 120


@pytest.mark.parametrize(("config", "tolerations"), [({}, BRIEFLY), ({"Failover": {}}, [TOLERATION])])
def test_a_toleration_lasts_without_the_plugin_or_without_seconds(config, tolerations):
    scene = under("Spread", [TAINTED, member("b")], config=config, tolerations=tolerations)
    assert scene.run() == wait(scene, 3600) == {"a": 3, "b": 3}


@pytest.mark.parametrize("strategy", ["Spread", "Proportional", "EvenSpread"])
@pytest.mark.parametrize(("config", "counts"), [({"Failover": {}}, {"a": 3, "b": 3}), ({}, {"b": 6})])
def test_valid_until_passing_is_a_trigger_under_the_plugin(strategy, config, counts):
    migration = {"workloadMigrations": [{"cluster": "a", "validUntil": times.format_time(START + 90)}]}
    web = app(migration_configuration=migration)
    scene = under(strategy, map(member, "ab"), config=config, workload=web, **UNSTABLE)
    assert scene.run() == wait(scene, 89) == {"b": 6}
    assert scene.decision.requeue_at == (START + 90 if config else math.inf)
    assert wait(scene, 1) == counts


@pytest.mark.parametrize("strategy", SHARING)
def test_a_failed_clusters_place_goes_to_one_that_can_take_everything(strategy):
    placement = listed(a={"priority": 3}, b={"priority": 2}, c={"priority": 1})
    scene = guarded(strategy, members(a=9, b=2, c=0), maxClusters=1, placement=placement)
    assert wait(fail(scene, "a"), AFTER) == {"a": 9}
    assert scene.decision.result.full.tolist() == [False, True, True]
    assert scene.apply(member("c")).run() == {"c": 9}


def test_nine_replicas_on_three_clusters_of_equal_weight():
    scene = guarded("Spread", map(member, "abc"), placement=listed(**{name: {"weight": 1} for name in "abc"}))
    assert sorted(wait(fail(scene, "a"), AFTER).values()) == [4, 5]
    assert wait(recover(scene, "a"), RETURN_AFTER) == EVEN


def test_ordinals_fail_over_to_a_cluster_with_room_for_those_still_wanted():
    scene = guarded("Ordinals", members(a=100, a2=2), 3)
    assert wait(fail(scene, "a"), AFTER) == {"a": 3}
    assert scene.edit(scaled(2)).run() == {"a2": 2}


def failed_over_with_data():
    config = {"Failover": {"stateful": True}, "KeepPlacement": {}}
    scene = serving("abc", 9, config=config, workload=app(replicas=9, kind="StatefulSet"), placement=EQUAL)
    assert wait(fail(scene, "c"), AFTER).keys() == {"a", "b"}
    return scene


def test_going_back_with_data_takes_only_what_was_added():
    assert wait(recover(failed_over_with_data(), "c"), RETURN_AFTER) == EVEN


def test_going_back_after_a_scale_down_deletes_no_data_that_was_there_before():
    scene = failed_over_with_data().edit(scaled(1))
    scene.run()
    assert wait(recover(scene, "c"), RETURN_AFTER).keys() >= {"a", "b"}


def test_going_back_is_no_consent_to_a_removal_that_is_held():
    scene = failed_over_with_data().apply(policy(schedulingProfile="x", placement=listed(b={}, c={})))
    assert "a" in scene.run()
    assert wait(recover(scene, "c"), RETURN_AFTER)["a"] >= 3
