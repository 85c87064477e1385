"""Everyday edits that must lose nothing: scaling back up, changing the mode, and applying manifests again."""

import pytest

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.engine import Status
from tests.support.build import TYPES, Scene, annotation, app, cluster, clusters, policy, scaled
from tests.support.guarded import Application, held, of_kind
from tests.support.moves import CORDONED, JOB_TYPE, SERVICE, collected, job, serving, serving_jobs

ON_B = [{"cluster": "b"}]
any_profile = pytest.mark.parametrize("config", [{}, {"KeepPlacement": {}}, SERVICE], ids=["none", "keep", "service"])


def paused(names, replicas, config):
    scene = serving(names, replicas, config=config, workload=app(replicas=replicas, kind="StatefulSet"))
    assert scene.edit(scaled(0)).run() == dict.fromkeys(names, 0)
    return scene


@any_profile
def test_replicas_that_were_scaled_away_come_back_to_their_volumes(config):
    scene = paused("ab", 8, config).apply(cluster("a", free=10), cluster("c", cpu=900))
    assert "c" not in scene.edit(scaled(5)).run()
    assert scene.edit(scaled(8)).run() == {"a": 4, "b": 4}
    assert annotation(scene.object(), keys.IDLE_VOLUMES) is None
    assert sum(scene.edit(scaled(11)).run().values()) == 11


@any_profile
@pytest.mark.parametrize(
    "state",
    [{"ready": False}, {"taints": [CORDONED]}, {"taints": [{"key": "x", "effect": "NoSchedule"}]}],
    ids=["unready", "cordoned", "tainted"],
)
def test_they_wait_for_the_cluster_with_their_volumes_or_for_consent(config, state):
    def waiting():
        scene = paused("a", 3, config).apply(cluster("a", **state), cluster("b")).edit(scaled(3))
        assert (scene.run(), held(scene)) == ({"a": 0}, {"a": "data"})
        assert (scene.run(), scene.decision.patch) == ({"a": 0}, None)
        return scene

    assert waiting().apply(cluster("a")).run() == {"a": 3}
    assert waiting().discard("a").run()["b"] == 3


def test_a_share_that_becomes_the_only_copy_grows_before_the_others_go():
    scene = serving("abc", 9).apply(policy(mode="Duplicate", schedulingProfile="x", placement=ON_B))
    assert scene.run() == scene.run() == {"a": 3, "b": None, "c": 3}
    assert scene.apply(collected({"a": 3, "b": 9, "c": 3})).run() == {"b": None}


def test_a_type_config_that_loses_its_replicas_path_multiplies_nothing():
    scene = serving("ab", 8, config={}).apply(merge(TYPES[0], {"spec": {"pathDefinition": {"replicasSpec": None}}}))
    assert (scene.run(), scene.decision.status) == ({"a": 4, "b": 4}, Status.FAILED)
    assert scene.apply(policy(mode="Duplicate")).run() == {"a": None, "b": None}


@pytest.mark.parametrize(
    "change",
    [
        lambda scene: scene.apply(policy(mode="Duplicate")),
        lambda scene: scene.edit({"metadata": {"labels": {keys.POLICY_LABEL: None}}}),
    ],
    ids=["Duplicate", "no label"],
)
def test_a_divided_job_keeps_its_shares_of_the_completions(change):
    divisible = merge(JOB_TYPE, {"spec": {"pathDefinition": {"replicasSpec": "spec.parallelism"}}})
    work = merge(job(), {"spec": {"template": {"spec": {"parallelism": 4, "completions": 11}}}})
    scene = Scene(divisible, *map(serving_jobs, clusters("ab")), policy(), work)
    assert scene.run() == {"a": 2, "b": 2}
    before = scene.object()["spec"]
    change(scene).run()
    assert scene.object()["spec"] == before


@pytest.mark.parametrize(
    "metadata",
    [{"labels": {keys.POLICY_LABEL: "q"}}, {"annotations": {keys.PLACEMENTS: '[{"cluster": "b"}]'}}],
    ids=["label", "annotation"],
)
def test_an_edit_to_a_whole_application_leaves_its_service_under_its_pods(metadata):
    scene = Application(of_kind("v1 Service", "door"), app(), on="a").cluster("b")
    scene.apply(policy("q", "Duplicate", placement=ON_B)).edit({"metadata": metadata}, "door")
    assert scene.edit({"metadata": metadata}).placements() == {"door": "ab", "web": "ab"}
    assert scene.apply(collected({"a": 6, "b": 6})).placements() == {"door": "b", "web": "b"}


@pytest.mark.parametrize("name", ["Service", "Namespace", "ClusterRole"])
def test_supporting_objects_follow_a_workload_to_a_cluster_that_joined(name):
    version = "rbac.authorization.k8s.io/v1" if name == "ClusterRole" else "v1"
    scene = Application(of_kind(f"{version} {name}", "shop"), app(), on="a", mode="Divide")
    assert scene.cluster("b").cluster("c", free=0).placements() == {"shop": "a", "web": "a"}
    assert scene.edit(scaled(12)).run() == {"a": 6, "b": 6}
    assert [key.rpartition("/")[2] for key in scene.decision.wakes] == ["shop"]
    assert scene.placements() == {"shop": "ab", "web": "ab"}
    scene.run()
    assert not scene.decisions["shop"].patch


def test_they_do_not_follow_it_where_their_own_policy_rules_them_out():
    scene = Application(app(), on="a", mode="Divide").apply(
        policy("own", "Duplicate", placement=[{"cluster": "a"}]), of_kind("v1 ConfigMap", "key", policy="own")
    )
    scene.cluster("a").run()
    assert scene.cluster("b").edit(scaled(12)).placements() == {"key": "a", "web": "ab"}


@any_profile
@pytest.mark.parametrize("state", [{"ready": False}, {"taints": [CORDONED]}], ids=["unready", "cordoned"])
def test_a_config_map_that_was_created_while_a_cluster_was_closed_arrives_when_it_opens(config, state):
    scene = serving("ab", 8, config=config).apply(cluster("b", **state), app("key", kind="ConfigMap"))
    assert scene.run("key") == scene.run("key") == {"a": None}
    assert scene.decisions["key"].waits
    assert scene.apply(cluster("b")).run("key") == {"a": None, "b": None}


@pytest.mark.parametrize(("kind", "door"), [("Deployment", "b"), ("StatefulSet", "ab")])
def test_the_same_edit_to_two_policies_leaves_a_service_under_its_pods(kind, door):
    scene = Application(app(kind=kind), of_kind("v1 Service", "door", policy="q"), on="a", mode="Divide")
    assert scene.apply(policy("q", "Duplicate")).placements() == {"web": "a", "door": "a"}
    scene.cluster("b").policies("Divide", placement=ON_B).run()
    assert scene.apply(policy("q", "Duplicate", placement=ON_B)).placements()["door"] == "ab"
    assert scene.apply(collected({"a": 6, "b": 6})).placements()["door"] == door


@pytest.mark.parametrize("fault", ["sticky", "deferred", "blocked", ""])
def test_a_service_stays_under_a_workload_that_cannot_follow_the_same_edit(fault):
    frozen = {"sticky": {"disableRescheduling": True}, "deferred": {"rescheduleWhen": {"policyContentChanged": False}}}
    spec = {"reschedulePolicy": frozen[fault]} if fault in frozen else {}
    scene = Application(app(), of_kind("v1 Service", "door", policy="q"), on="a", mode="Divide", **spec)
    assert scene.apply(policy("q", "Duplicate")).placements() == {"web": "a", "door": "a"}
    if fault == "blocked":
        scene.annotate(keys.MAX_CLUSTERS, "one")
    scene.cluster("b").policies("Divide", placement=ON_B if fault else [{"cluster": "a"}], **spec).run()
    placed = scene.apply(policy("q", "Duplicate", placement=ON_B)).placements()
    assert placed == {"web": "a", "door": "ab" if fault else "b"}
