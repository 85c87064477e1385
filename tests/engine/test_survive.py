"""Survive: the fewest replicas with which enough remain after the loss of any one domain."""

import itertools
import json
from random import Random

import pytest

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.engine import ProblemKind, Status, diagnose
from tests.support.build import START, Scene, annotation, app, cluster, listed, policy, profile, scaled
from tests.support.moves import DRAINED, collected, move_of, reported, settled

REGION = "topology.kubernetes.io/region"
STRATEGIES = {
    "none": {},
    "Proportional": {"Proportional": {}},
    "EvenSpread": {"EvenSpread": {"topologyKeys": [REGION]}},
    "MaxFillUp": {"MaxFillUp": {}},
}


def member(name, **options):
    """Its region is the first letter of its name."""
    return cluster(name, {REGION: name[0]}, **options)


def surviving(rooms, replicas=12, percent=100, config=None, workload=None, **spec):
    config = {"Survive": {"topologyKey": REGION, "percent": percent}} | (config or {})
    members = (member(name, free=room) for name, room in rooms.items())
    return Scene(
        *members, profile(config=config), policy(schedulingProfile="x", **spec), workload or app(replicas=replicas)
    )


def ample(names):
    return dict.fromkeys(names.split(), 100)


def worst_case(counts):
    return min(sum(n for name, n in counts.items() if name[0] != lost) for lost in {name[0] for name in counts})


def problems(scene):
    return {each.kind: each for each in diagnose(scene.inventory().world, "shop/web", scene.now).problems}


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize(
    ("rooms", "percent", "placed"),
    [
        (ample("a b c"), 100, [6, 6, 6]),
        (ample("a b c d"), 100, [4, 4, 4, 4]),
        (ample("b c") | {"a": 4}, 100, [4, 8, 8]),
        (ample("a b"), 50, [6, 6]),
        (ample("a b"), 100, [12, 12]),
    ],
)
def test_the_fewest_replicas_that_keep_the_promise(strategy, rooms, percent, placed):
    scene = surviving(rooms, percent=percent, config=STRATEGIES[strategy])
    assert sorted(scene.run().values()) == placed
    assert not problems(scene)
    assert not scene.warnings
    scene.run()
    assert scene.decision.patch is None


def test_one_percent_only_keeps_it_out_of_a_single_domain():
    counts = surviving(ample("a1 a2 b"), replicas=3, percent=1, config=STRATEGIES["MaxFillUp"]).run()
    assert counts == {"a1": 2, "b": 1}


@pytest.mark.parametrize("seed", range(120))
def test_the_total_is_the_brute_force_minimum(seed):
    rng = Random(seed)
    rooms = {f"{rng.choice('abcd')}{number}": rng.choice((0, 1, 2, 3, 5, 7)) for number in range(rng.randint(1, 4))}
    wanted, percent = rng.randint(1, 7), rng.choice((1, 34, 50, 75, 100, 100))
    most_clusters, quota = rng.choice((None, None, 2, 3)), rng.choice((None, None, wanted + 1, wanted + 3))
    strategy, promised = STRATEGIES[rng.choice(list(STRATEGIES))], -(-wanted * percent // 100)
    scene = surviving(rooms, wanted, percent, strategy, **({"maxClusters": most_clusters} if most_clusters else {}))
    if quota:
        scene.apply(kinds.PLACEMENT_LIMIT.manifest("limit", "shop", spec={"quota": {"cpu": str(quota)}}))

    def merit(counts):
        return (
            min(sum(counts.values()), wanted),
            min(worst_case(counts), promised) if counts else 0,
            -sum(counts.values()),
        )

    everything = itertools.product(*(range(room + 1) for room in rooms.values()))
    placements = ({name: n for name, n in zip(rooms, each, strict=True) if n} for each in everything)
    allowed = (each for each in placements if len(each) <= (most_clusters or 9) and sum(each.values()) <= (quota or 99))
    counts = scene.run()
    assert merit(counts) == max(map(merit, allowed))
    assert all(count <= rooms[name] for name, count in counts.items())
    assert (ProblemKind.UNPROTECTED in problems(scene)) == (bool(counts) and worst_case(counts) < promised)
    assert scene.run() == counts


def test_minimums_and_maximums_hold():
    placement = listed(a={"minReplicas": 9}, b={}, c={"maxReplicas": 2}, d={})
    counts = surviving(ample("a b c d"), placement=placement).run()
    assert (counts["a"], sum(counts.values()), worst_case(counts)) == (9, 21, 12)
    assert counts["c"] <= 2


def test_a_promise_that_cannot_be_kept_adds_only_useful_spares_and_is_restored_when_room_appears():
    scene = surviving({"a": 100, "b": 5})
    assert scene.run() == {"a": 7, "b": 5}
    assert scene.warnings == ["losing a region may leave only 5 of the 12 replicas promised; `status` says why"]
    problem = problems(scene)[ProblemKind.UNPROTECTED]
    assert problem.replicas == 7
    assert "losing region a would leave 5 of the 12 replicas promised: outside that region" in problem.message
    assert scene.decision.wait.full.tolist() == [True, True]
    assert scene.apply(member("b")).run() == {"a": 12, "b": 12}
    assert not problems(scene)


def test_a_cluster_without_the_label_protects_nothing():
    scene = surviving(ample("a b")).apply(cluster("x"))
    assert scene.run() == {"a": 12, "b": 12}
    mistyped = surviving(ample("a b"), workload=app(replicas=12, survive={"topologyKey": "regoin"}))
    assert mistyped.run() == {"a": 6, "b": 6}
    assert "has no label regoin" in problems(mistyped)[ProblemKind.UNPROTECTED].message


@pytest.mark.parametrize("is_on_the_workload", [True, False])
def test_the_annotation_needs_no_profile_and_removing_it_gives_the_spares_back(is_on_the_workload):
    def annotated(value):
        metadata = {"metadata": {"annotations": {keys.SURVIVE: value}}}
        return {"spec": {"template": metadata}} if is_on_the_workload else metadata

    scene = Scene(*map(member, "abc"), policy(), app(replicas=11))
    assert sum(scene.run().values()) == 11
    assert sorted(scene.edit(annotated("{}")).run().values()) == [5, 6, 6]
    assert sum(settled(scene.edit(annotated(None))).values()) == 11
    assert annotation(scene.object(), keys.SPARE_REPLICAS) is None


@pytest.mark.parametrize(
    ("text", "named"), [('{"percent": 0}', "percent"), ('{"topologykey": "a"}', "topologykey"), ("yes", "JSON")]
)
def test_an_invalid_annotation_holds_the_workload(text, named):
    scene = surviving(ample("a b c"))
    before = scene.run()
    assert scene.annotate(keys.SURVIVE, text).edit(scaled(2)).run() == before
    assert scene.decision.status is Status.FAILED
    assert keys.SURVIVE in scene.decision.message
    assert named in scene.decision.message


@pytest.mark.parametrize("name", ["Failvoer", "failover", "Survival"])
def test_a_misspelt_plugin_holds_the_workload_and_is_a_problem(name):
    scene = surviving(ample("a b c"))
    before = scene.run()
    assert scene.apply(profile(config={"Survive": {"topologyKey": REGION}, name: {}})).run() == before
    assert f"spec.pluginConfig[1].name: no plugin is called {name}" in problems(scene)[ProblemKind.FAILING].message


def test_the_first_version_of_the_spares_record_opens():
    scene = surviving(ample("a b c"))
    before = scene.run()
    assert annotation(scene.object(), keys.SPARE_REPLICAS) == '{"version":1,"replicas":6}'
    assert scene.annotate(keys.SPARE_REPLICAS, '{"version":2}').edit(scaled(2)).run() == before
    assert scene.decision.status is Status.BLOCKED


def test_a_typo_keeps_the_spares_too():
    for config in ({}, {"KeepPlacement": {}}):
        scene = surviving(ample("a b c"), config=config)
        before = scene.run()
        assert settled(scene.annotate(keys.CLUSTER_SELECTOR, '{"env":"prdo"}')) == before
        assert scene.run() == before


def test_scaling_down_needs_no_status():
    scene = surviving(ample("a b c"))
    scene.run()
    assert scene.edit(scaled(4)).run() == {"a": 2, "b": 2, "c": 2}


def test_a_stateful_workload_gains_spares_and_loses_no_replica():
    scene = Scene(*map(member, "abc"), policy(placement=listed(a={})), app(kind="StatefulSet", replicas=4))
    assert scene.run() == {"a": 4}
    assert scene.apply(policy()).annotate(keys.SURVIVE, "{}").run() == {"a": 4, "b": 2, "c": 2}
    assert not problems(scene)


@pytest.mark.parametrize("surge", ["100%", "25%"])
def test_a_move_keeps_the_promise_at_every_step(surge):
    scene = surviving(ample("a b"), config={"GracefulMove": {"maxSurge": surge}})
    ready = scene.run()
    scene.apply(member("c"))
    for _ in range(30):
        counts = scene.apply(collected(ready)).run()
        ready = {name: min(ready.get(name, 0), count) for name, count in counts.items()}
        assert worst_case(ready) >= 12
        ready["c"] = min(ready.get("c", 0) + 1, counts.get("c", 0))
    assert (counts, move_of(scene)) == ({"a": 6, "b": 6, "c": 6}, None)


def test_a_drain_goes_ahead_though_the_promise_lapses_and_uncordoning_restores_it():
    scene = surviving(ample("a b"))
    scene.run()
    assert settled(scene.apply(member("a", taints=[DRAINED]))) == {"b": 12}
    assert "it can use no other region" in problems(scene)[ProblemKind.UNPROTECTED].message
    assert scene.apply(member("a")).run() == {"a": 12, "b": 12}


def test_after_a_loss_failover_restores_the_promise_and_later_gives_the_extra_replicas_back():
    scene = surviving(ample("a1 a2 a3 b c"), config={"Failover": {}, "KeepPlacement": {}})
    before = scene.run()
    scene.apply(*(member(name, ready=False) for name in ("a1", "a2", "a3")))
    assert scene.run() == before
    assert ProblemKind.UNPROTECTED in problems(scene)
    scene.now += 301
    assert settled(scene) == {"b": 12, "c": 12}
    scene.apply(*(member(name, since=scene.now) for name in ("a1", "a2", "a3")))
    assert scene.run() == {"b": 12, "c": 12}
    scene.now += 601
    assert settled(scene) == before


def test_an_outage_in_several_domains_or_in_the_only_one_still_suspends_failover():
    for names, lost in ((("a1", "a2", "b", "c"), ("a1", "a2", "b")), (("a1", "a2", "a3"), ("a1", "a2"))):
        scene = Scene(
            *map(member, names), profile(config={"Failover": {}}), policy(schedulingProfile="x"), app(replicas=12)
        )
        before = scene.run()
        scene.apply(*(member(name, ready=False) for name in lost)).now = START + 3600
        assert settled(scene) == before


def test_copies_under_max_clusters_take_two_domains():
    assert surviving(ample("a1 a2 a3 b"), mode="Duplicate", maxClusters=2).run().keys() == {"a1", "b"}
    scene = Scene(*map(member, ("a1", "a2", "b")), policy(mode="Duplicate", maxClusters=2), app())
    assert scene.run().keys() == {"a1", "a2"}
    assert settled(scene.annotate(keys.SURVIVE, json.dumps({"topologyKey": REGION}))).keys() == {"a1", "b"}


def test_a_single_copy_gains_a_second_in_another_domain_and_does_not_swap():
    scene = surviving(ample("a1"), mode="Duplicate", maxClusters=2)
    assert scene.run().keys() == {"a1"}
    assert settled(scene.apply(member("b"))).keys() == {"a1", "b"}


def test_a_config_map_under_the_profile_is_left_alone():
    scene = surviving(ample("a1 a2 b"), workload=app(kind="ConfigMap"), maxClusters=2)
    assert scene.run().keys() == {"a1", "a2"}
    assert not problems(scene)


def test_a_held_stateful_workload_neither_gains_replacements_nor_loses_spares():
    scene = surviving(ample("a b c"), workload=app(kind="StatefulSet", replicas=4))
    before = scene.run()
    assert scene.apply(member("c", taints=[DRAINED])).run() == before
    assert scene.apply(member("a", free=0), member("b", free=0)).run() == before


def test_spares_are_given_back_in_steps_during_a_rollout():
    scene = surviving(ample("a b"), replicas=4)
    assert scene.run() == {"a": 4, "b": 4}
    rolling = {"status": {"updatedReplicas": 1}}
    scene.apply(reported(a=(2, 4, rolling), b=(2, 4, rolling)))
    scene.annotate(keys.SURVIVE, json.dumps({"topologyKey": REGION, "percent": 50}))
    assert scene.run() == {"a": 4, "b": 4}
    assert scene.apply(reported(a=(4, 4), b=(4, 4))).run() == {"a": 2, "b": 2}


def test_a_relapse_during_the_return_keeps_the_spares():
    scene = surviving(ample("a b c"), 5, config={"Failover": {}, "KeepPlacement": {}})
    assert scene.run() == {"a": 3, "b": 3, "c": 2}
    scene.apply(member("a", ready=False)).now += 301
    assert settled(scene) == {"b": 5, "c": 5}
    scene.apply(member("a", since=scene.now), reported(a=(0, 3), b=(5, 5), c=(5, 5))).now += 601
    assert scene.run() == {"a": 3, "b": 5, "c": 5}
    scene.apply(member("a", ready=False, since=scene.now))
    assert scene.run() == scene.run() == {"a": 3, "b": 5, "c": 5}


def test_a_domain_that_falls_short_takes_no_spare_from_the_others():
    config = {"Failover": {"unhealthyAfter": "1m"}, "KeepPlacement": {}}
    scene = surviving(ample("a1 a2 b"), 5, config=config)
    assert scene.run() == {"a1": 3, "a2": 2, "b": 5}
    scene.apply(reported(a1=(3, 3), a2=(2, 2), b=(4, 5)))
    for _ in range(4):
        scene.now += 100
        scene.run()
    assert scene.run() == {"a1": 3, "a2": 2, "b": 4}
