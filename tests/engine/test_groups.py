"""Groups that move as one, and groups that stay apart."""

import pytest

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.engine import Status
from tests.support.build import DRAIN, Scene, annotation, app, cluster, counts_of, policy, profile
from tests.support.moves import DRAINED, SERVICE, collected, settled

GROUP = {"app.kubernetes.io/part-of": "store"}
NAMES = ("web", "cache", "settings")
STRATEGIES = pytest.mark.parametrize(
    "config", [{}, SERVICE | {"GracefulMove": {"maxSurge": "25%"}}], ids=["none", "service"]
)


def member(name, **options):
    return cluster(name, {"site": name, "region": name[0]}, **options)


def store(config, *, label="site", rooms=None, cache=None):
    """A front end of 5 replicas, a cache of 3 and a ConfigMap, which all start on a."""
    plugins = profile(config=config | {"ServiceAffinity": {"labels": [label]}}, filter=["ServiceAffinity"])
    workloads = (
        app("web", 5, labels=GROUP),
        cache or app("cache", 3, labels=GROUP),
        app("settings", kind="ConfigMap", labels=GROUP),
    )
    scene = Scene(member("a"), plugins, policy(schedulingProfile="x"), *workloads)
    scene.run()
    return scene.apply(*(member(name, free=room) for name, room in (rooms or {"b": 7, "c": 8}).items()))


def placements(scene):
    return {name: counts_of(scene.object(name)) for name in NAMES}


def passes(scene, available=(), count=4):
    """These workloads' pods all become available, and the others' only on a."""
    for _ in range(count):
        for name in NAMES[:2]:
            counts = counts_of(scene.object(name))
            scene.apply(collected({c: n * (name in available or c == "a") for c, n in counts.items()}, name))
        scene.run()
    return placements(scene)


ON_C = {"web": {"c": 5}, "cache": {"c": 3}, "settings": {"c": None}}


@STRATEGIES
@pytest.mark.parametrize("taint", [DRAINED, DRAIN], ids=["drain", "taint"])
def test_a_group_goes_where_all_of_it_fits_and_none_leaves_before_all_have_arrived(config, taint):
    scene = store(config).apply(member("a", taints=[taint]))
    scene.run()
    assert placements(scene) == {"web": {"a": 5}, "cache": {"a": 3}, "settings": {"a": None, "c": None}}
    both = {"web": {"a": 5, "c": 5}, "cache": {"a": 3, "c": 3}, "settings": {"a": None, "c": None}}
    assert passes(scene, available=["web"]) == both
    assert "waits for shop/cache" in scene.decision.message
    assert passes(scene, available=NAMES) == ON_C
    assert not any(annotation(scene.object(name), keys.GROUP_MOVE) for name in NAMES)
    scene.run()
    assert not any(decision.patch for decision in scene.decisions.values())


@STRATEGIES
def test_a_group_stays_whole_if_no_domain_has_room_for_all_of_it(config):
    scene = store(config, rooms={"b": 7, "c": 6})
    before = placements(scene)
    assert passes(scene.apply(member("a", taints=[DRAINED])), NAMES) == before
    assert "no other domain has a place for shop/cache" in scene.decision.result.why_refused("b")
    assert passes(scene.apply(member("c", free=8)), NAMES, 8) == ON_C


def test_a_stateful_member_keeps_the_group_until_it_has_consent():
    scene = store(SERVICE, cache=app("cache", 3, kind="StatefulSet", labels=GROUP))
    before = placements(scene)
    assert passes(scene.apply(member("a", taints=[DRAINED])), NAMES) == before
    assert "shop/cache is stateful" in scene.decision.result.why_refused("c")
    assert passes(scene.discard("a", "cache"), NAMES, 8) == ON_C


def test_a_group_stays_in_its_region_if_that_has_room():
    scene = store(SERVICE, label="region", rooms={"a2": 8, "b": 100})
    moved = passes(scene.apply(member("a", taints=[DRAINED])), NAMES)
    assert (moved["web"], moved["cache"]) == ({"a2": 5}, {"a2": 3})


def test_a_group_fails_over_and_returns_as_one():
    scene = store(SERVICE | {"Failover": {}})
    scene.apply(member("a", ready=False)).now += 301
    failed_over = passes(scene, NAMES)
    assert (failed_over["web"], failed_over["cache"]) == ({"c": 5}, {"c": 3})
    scene.apply(member("a", since=scene.now)).now += 601
    assert passes(scene, NAMES, 10) == {"web": {"a": 5}, "cache": {"a": 3}, "settings": {"a": None}}


def test_a_rebalance_moves_the_group_once():
    scene = store(SERVICE, rooms={"c": 100}).apply(member("a", free=20))
    for _ in range(2):
        for name in NAMES:
            scene.annotate(keys.REBALANCE, "true", name)
        assert passes(scene, NAMES, 8) == ON_C
        scene.apply(member("a", free=95), member("c", free=92))


def test_a_group_turns_to_another_domain_if_its_destination_closes():
    scene = store(SERVICE, rooms={"b": 9, "c": 8}).apply(member("b", free=100), member("a", taints=[DRAINED]))
    assert passes(scene)["web"] == {"a": 5, "b": 5}
    assert passes(scene.apply(member("b", taints=[DRAINED])), ["web"], 2)["cache"]["a"] == 3
    assert passes(scene, NAMES, 8) == ON_C


def apart(*names):
    args = {"label": "region", "required": True}
    plugins = profile(config={"ServiceAntiAffinity": args}, score=["ServiceAntiAffinity"])
    workloads = (app(name, 2, labels=GROUP) for name in names)
    return Scene(*map(member, ("a1", "a2", "b")), plugins, policy(schedulingProfile="x", maxClusters=1), *workloads)


def test_required_members_never_share_a_domain_and_one_without_a_place_waits():
    scene = apart("db", "standby", "web")
    assert scene.run() == {}
    assert {next(iter(counts_of(scene.object(name))))[0] for name in ("db", "standby")} == {"a", "b"}
    assert scene.decision.status is Status.UNSCHEDULABLE
    assert "is in region=a, where shop/db of its group runs" in scene.decision.message
    assert scene.delete(kinds.OBJECT, "db").run() == {"a1": 2}


def test_a_required_member_is_not_drained_into_another_members_domain():
    scene = apart("db", "web")
    assert scene.run() == {"b": 2}
    assert settled(scene.apply(member("b", taints=[DRAINED]))) == {"b": 2}
    assert settled(scene.apply(member("c"))) == {"c": 2}


def test_the_first_version_of_the_group_move_record_opens():
    text = '{"version":1,"groupLabel":"app.kubernetes.io/part-of","to":{"site":"c"},"since":1767225600}'
    scene = store(SERVICE)
    scene.apply(merge(scene.object("cache"), {"metadata": {"annotations": {keys.GROUP_MOVE: text}}}))
    assert passes(scene, NAMES, 8) == ON_C


@STRATEGIES
def test_a_group_stays_whole_if_its_old_cluster_is_down_for_a_while_during_its_move(config):
    scene = store(config).apply(member("a", taints=[DRAINED]))
    passes(scene, available=["web"])
    for is_ready in (False, True):
        scene.apply(member("a", taints=[DRAINED], ready=is_ready))
        assert passes(scene, available=["web"])["web"] == {"a": 5, "c": 5}


@STRATEGIES
def test_a_groups_old_copies_are_cleared_up_as_one(config):
    scene = store(config).apply(member("a", taints=[DRAINED], ready=False))
    assert passes(scene, available=NAMES, count=6)["web"] == {"c": 5}
    assert passes(scene.apply(member("a", taints=[DRAINED])), available=["web"])["web"] == {"c": 5}
    assert passes(scene, available=NAMES, count=1)["web"] == {"a": 0, "c": 5}
