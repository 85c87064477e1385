"""The guard's rules for a single workload, and consent. Rule 3's steps are in test_graceful_move.py."""

import json

import pytest

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.engine import Status
from tests.support.build import DRAIN, START, Scene, annotation, app, cluster, clusters, listed, policy, scaled
from tests.support.guarded import held
from tests.support.moves import CORDONED, DRAINED, SERVICE, collected, move_of, serving, settled

WEIGHTS = listed(a={"weight": 1}, b={"weight": 1})
either_mode = pytest.mark.parametrize("mode", ["Divide", "Duplicate"])


def plain(workload=None, **spec):
    """Eight replicas, all available, under no plugin."""
    return serving("ab", 8, config={}, workload=workload, **{"placement": WEIGHTS} | spec)


def database(**spec):
    return plain(app(replicas=8, kind="StatefulSet"), **spec)


def repolicy(scene, **spec):
    return scene.apply(merge(scene.manifests[kinds.POLICY.name, "p"], {"spec": spec}))


# Rule 1: the last copy stays

MISTAKES = {
    "a mistyped selector": lambda scene: repolicy(scene, clusterSelector={"tier": "golf"}),
    "a taint on every cluster": lambda scene: scene.apply(*clusters("ab", taints=[DRAIN])),
    "maxClusters: 0": lambda scene: repolicy(scene, maxClusters=0),
    "a removed label": lambda scene: scene.edit({"metadata": {"labels": {keys.POLICY_LABEL: None}}}),
}
every_mistake = pytest.mark.parametrize("mistake", MISTAKES.values(), ids=MISTAKES)


@either_mode
@every_mistake
def test_a_mistake_is_held_and_reported_until_it_is_undone(mistake, mode):
    scene = plain(mode=mode)
    before, right = scene.run(), dict(scene.manifests)
    assert (mistake(scene).run(), scene.decision.status) == (before, Status.HELD)
    assert held(scene) == {"a": "last-copy", "b": "last-copy"}
    assert (scene.run(), scene.decision.patch) == (before, None)
    (notice,) = (each for each in scene.decision.warnings if each.reason == "RemovalHeld")
    assert notice.message.endswith("Undo that, or delete it there: `kubeadmiral-py discard shop/web --from a`")
    scene.apply(*clusters("ab"), right[kinds.POLICY.name, "p"]).edit({"metadata": {"labels": {keys.POLICY_LABEL: "p"}}})
    assert (scene.run(), held(scene), scene.warnings) == (before, {}, [])


@every_mistake
def test_the_last_copy_goes_with_consent_or_with_no_guard(mistake):
    assert mistake(plain().without_guard()).run() == {}
    scene = mistake(plain())
    scene.run()
    assert (scene.discard("a").run(), scene.discard("*").run(), held(scene)) == ({"b": 4}, {}, {})


def test_scaled_to_zero_a_workload_keeps_its_clusters_even_with_consent():
    assert plain().edit(scaled(0)).run() == plain().discard("*").edit(scaled(0)).run() == {"a": 0, "b": 0}


# Rule 2: data stays

CAUSES = {
    "a taint": lambda scene: scene.apply(cluster("a", taints=[DRAIN])),
    "a drain": lambda scene: scene.apply(cluster("a", taints=[DRAINED])),
    "an edit": lambda scene: repolicy(scene, placement=listed(b={"weight": 1})),
    "a deleted cluster": lambda scene: scene.delete(kinds.CLUSTER, "a"),
}


@pytest.mark.parametrize("cause", CAUSES.values(), ids=CAUSES)
def test_a_stateful_workload_leaves_only_with_consent_and_its_replacement_waits(cause):
    scene = cause(database())
    assert (scene.run(), held(scene)) == ({"a": 4, "b": 4}, {"a": "data"})
    assert "it is a StatefulSet" in scene.decision.message
    assert (scene.run(), scene.decision.patch) == ({"a": 4, "b": 4}, None)
    assert (scene.discard("a").run(), held(scene)) == ({"b": 8}, {})


def test_a_deleted_cluster_needs_no_consent_if_no_replacement_would_start():
    assert database(mode="Duplicate").delete(kinds.CLUSTER, "a").run() == {"b": None}


def test_scaling_a_stateful_workload_keeps_it_with_its_volumes():
    eager = {"replicaRescheduling": {"avoidDisruption": False}}
    scene = database(placement=None, maxClusters=1, reschedulePolicy=eager).apply(cluster("a", free=5))
    assert (scene.edit(scaled(9)).run(), held(scene)) == ({"a": 9}, {})
    scene = database().edit(scaled(1))
    assert (sorted(scene.run().values()), held(scene)) == ([0, 1], {})


# Rule 3: new pods start before old ones stop


def test_an_edit_moves_gracefully_with_no_plugin():
    scene = repolicy(plain(), placement=listed(b={"weight": 1}))
    assert (scene.run(), scene.apply(collected({"a": 4, "b": 8})).run()) == ({"a": 4, "b": 8}, {"b": 8})


def test_a_copy_with_no_replacement_leaves_only_while_another_is_wholly_available():
    scene = plain(mode="Duplicate").apply(collected({"a": 8, "b": 7}), cluster("a", taints=[DRAIN]))
    assert scene.run() == {"a": None, "b": None}
    assert scene.apply(collected({"a": 8, "b": 8})).run() == {"b": None}


def test_a_status_without_the_count_is_unknown():
    scene = plain().apply(collected({"a": 0, "b": 0}, status=None), cluster("a", taints=[DRAINED]))
    assert scene.run() == scene.run() == {"a": 4, "b": 8}


def test_during_a_rollout_every_replica_that_is_taken_counts_as_ready():
    rolling = collected({"a": 3, "b": 4}, status={"replicas": 5, "updatedReplicas": 2})
    scene = plain().apply(rolling, cluster("a", taints=[DRAINED]))
    assert scene.run() == scene.run() == {"a": 4, "b": 8}


def test_an_old_copy_runs_until_its_replacements_are_available():
    scene = plain().apply(cluster("a", taints=[DRAINED], ready=False))
    assert settled(scene) == {"b": 8}
    assert scene.apply(cluster("a", taints=[DRAINED]), collected({"b": 7})).run() == {"b": 8}
    assert scene.apply(collected({"b": 8})).run() == {"a": 0, "b": 8}


def test_pods_that_an_override_keeps_running_at_0_replicas_stay_until_they_are_replaced():
    patches = [{"op": "replace", "path": "/spec/replicas", "value": 2}]
    override = {
        "controller": keys.PREFIX + "overridepolicy-controller",
        "clusters": [{"cluster": "a", "patches": patches}],
    }
    scene = Scene(cluster("a", free=8), policy(maxClusters=1), app())
    scene.run()
    assert scene.edit(scaled(0)).run() == {"a": 0}
    scene.edit({"spec": {"overrides": [*scene.object()["spec"]["overrides"], override]}})
    scene.apply(cluster("b"), collected({"a": 2})).edit(scaled(5))
    assert scene.run() == scene.run() == {"a": 0, "b": 5}
    assert scene.apply(collected({"a": 2, "b": 5})).run() == {"b": 5}


def test_a_move_record_that_cannot_be_read_takes_no_whole_copy_away():
    scene = Scene(cluster("a", {"env": "prod"}), cluster("b", {"env": "prod"}))
    scene.apply(policy(mode="Duplicate", clusterSelector={"env": "prod"}), app()).run()
    scene.apply(cluster("b", {"env": "test"}), collected({"a": 6, "b": 6}))
    assert scene.run() == scene.annotate(keys.MOVE, "{").run() == {"a": None, "b": None}
    assert annotation(scene.object(), keys.MOVE) is None


def test_an_override_that_stalls_a_move_is_named():
    patches = [{"op": "replace", "path": "/spec/replicas", "value": 2}]
    override = {
        "controller": keys.PREFIX + "overridepolicy-controller",
        "clusters": [{"cluster": "b", "patches": patches}],
    }
    scene = plain().apply(cluster("a", taints=[DRAINED]), collected({"a": 4, "b": 2}))
    scene.edit({"spec": {"overrides": [*scene.object()["spec"]["overrides"], override]}})
    assert scene.run() == scene.run() == {"a": 4, "b": 8}
    assert "OverridePolicy sets its replicas to 2, in place of 8" in scene.decision.message


# Rule 5: live pods come before dead ones


@pytest.mark.parametrize("closed", [{"taints": [DRAINED]}, {"taints": [CORDONED]}, {"ready": False}])
def test_a_move_that_is_under_way_adds_nothing_to_a_closed_cluster(closed):
    scene = serving("a", 9, config=SERVICE | {"GracefulMove": {"maxSurge": 3}}).apply(*clusters("bc"))
    scene.apply(cluster("a", free=91, probed=START + 60)).annotate(keys.REBALANCE, "now")
    assert (scene.run(), move_of(scene)["target"]) == ({"a": 9, "b": 3}, {"a": 3, "b": 3, "c": 3})
    assert "c" not in scene.apply(cluster("c", **closed), collected({"a": 9, "b": 3})).run()
    assert "c" not in (move_of(scene) or {}).get("target", ())


@pytest.mark.parametrize("config", [{}, SERVICE | {"Failover": {}}])
def test_scaling_down_takes_from_an_unready_cluster_first(config):
    scene = serving("ab", 10, config=config).apply(cluster("a", ready=False))
    assert scene.edit(scaled(7)).run() == {"a": 2, "b": 5}


# Rule 6: what cannot be read changes nothing


def test_an_invalid_annotation_holds_the_workload():
    scene = Scene(cluster("a"), cluster("b", {"tier": "gold"}), policy(), app(clusterSelector={"tier": "gold"}))
    assert scene.run() == scene.annotate(keys.CLUSTER_SELECTOR, '{"tier": gold}').run() == {"b": 6}
    assert (scene.decision.status, keys.CLUSTER_SELECTOR in scene.decision.message) == (Status.FAILED, True)


def test_a_ready_cluster_that_lists_no_types_loses_nothing():
    emptied = merge(cluster("a"), {"status": {"apiResourceTypes": []}})
    assert plain().apply(emptied).edit(scaled(9)).run()["a"] >= 4


def test_a_lost_trigger_record_takes_nothing_away():
    scene = plain(placement=None, maxClusters=1).apply(cluster("a", free=10))
    assert (scene.annotate(keys.TRIGGERS, None).run(), move_of(scene)) == ({"a": 8}, None)


@pytest.mark.parametrize("nonsense", [{"target": {"b": 5000}}, {"target": {}}, {"progressed": int(START) + 10**6}])
def test_a_move_record_that_makes_no_sense_counts_as_lost(nonsense):
    record = {"version": 1, "target": {"b": 8}, "origin": {"a": 4, "b": 4}, "progressed": int(START), "generation": 0}
    assert plain().annotate(keys.MOVE, json.dumps(record)).run() == {"a": 4, "b": 8}
    scene = plain().annotate(keys.MOVE, json.dumps(record | nonsense))
    assert (scene.run(), move_of(scene)) == ({"a": 4, "b": 4}, None)


# Consent


def test_consent_causes_nothing_and_is_removed_by_the_write_that_uses_it():
    scene = database().discard("a")
    assert (scene.run(), annotation(scene.object(), keys.DISCARD_COPIES)) == ({"a": 4, "b": 4}, "a")
    assert scene.apply(cluster("a", taints=[DRAIN])).run() == {"b": 8}
    assert annotation(scene.object(), keys.DISCARD_COPIES) is None


@pytest.mark.parametrize(("given", "leaves"), [("b, a", True), ("*", True), ("b", False), ("aa", False), ("", False)])
def test_consent_on_the_workload_is_for_the_clusters_that_it_names(given, leaves):
    scene = database().edit({"spec": {"template": {"metadata": {"annotations": {keys.DISCARD_COPIES: given}}}}})
    assert ("a" not in scene.apply(cluster("a", taints=[DRAIN])).run()) == leaves


def test_consent_ends_a_move_that_is_stuck():
    scene = plain().apply(cluster("a", taints=[DRAINED]))
    assert (scene.run(), scene.discard("a").run()) == ({"a": 4, "b": 8}, {"b": 8})
