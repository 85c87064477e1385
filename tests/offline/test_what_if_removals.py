import json
from unittest.mock import ANY

import pytest

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.mergepatch import merge
from tests.support.build import DRAIN, Scene, app, cluster, clusters, policy
from tests.support.command import EXAMPLES, ask, invoke, saved

NAMESPACE = kinds.NAMESPACE.manifest("shop")


def plain(name="web", kind="Deployment", policy="p", **options):
    template = app(name, kind=kind, **options)["spec"]["template"]
    return merge(template, {"metadata": {"labels": {keys.POLICY_LABEL: policy}}}) if policy else template


def using(**pod):
    return merge(plain(), {"spec": {"template": {"spec": pod}}})


MOUNTING = using(volumes=[{"name": "v", "configMap": {"name": "settings"}}])
SETTINGS = plain("settings", "ConfigMap", None)


@pytest.fixture
def trees(tmp_path):
    """Compares two trees, on a fleet that is in neither."""

    def compare(main, change, *flags):
        change = saved(tmp_path / "change.json", *change)
        answer, code, _ = ask([*clusters("ab"), *main], "what-if", "--apply", change, "--prune", *flags)
        return {each["object"].removeprefix("shop/"): each["reason"] for each in answer["removed"]}, code

    return compare


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "ConfigMap"])
@pytest.mark.parametrize("labels", [None, {"kubeadmiral.io/propagation-policy": "p"}])
def test_losing_the_policy_label_is_held_or_without_the_guard_is_a_removal(tmp_path, kind, labels):
    given = [*clusters("ab"), policy(), plain(kind=kind)]
    flags = "what-if", "--apply", saved(tmp_path / "e.json", plain(kind=kind, policy=None, labels=labels))
    answer, code, _ = ask(given, *flags, "--allow-removal")
    assert (answer["removed"], answer["moves"], answer["held"][0]["clusters"], code) == ([], [], ["a", "b"], 1)
    flags += ("--no-guard",)
    answer, code, table = ask(given, *flags)
    (removed,) = answer["removed"]
    assert (removed["clusters"], answer["moves"][0]["after"], code) == (["a", "b"], {}, 1)
    assert table.count(f"it no longer has the label {keys.POLICY_LABEL}") == 2  # as the move's cause too
    assert "1 workload is removed from every cluster" in table
    assert ask(given, *flags, "--allow-removal")[:2] == (answer | {"verdict": ANY}, 0)


@pytest.mark.parametrize(
    "name", ["deployment/web", "Deployment/shop/web", "deploy/web", "deployments.apps/web", "federatedobject/shop/web"]
)
def test_delete_takes_kubectls_names_and_frees_the_room(name):
    scene = Scene(cluster("a", free=0), policy(), app(), app("other"))
    answer, code, _ = ask(scene, "what-if", "--delete", name, "--scale", "shop/other=12", "--allow-removal")
    assert (answer["removed"], code) == ([{"object": "shop/web", "clusters": ["a"], "reason": "it is deleted"}], 0)


def test_a_name_in_two_namespaces_must_be_spelt_out():
    _, code, said = ask([cluster("a"), plain(), plain(namespace="other")], "what-if", "--delete", "deploy/web")
    assert code == 2
    assert "give one of deploy/other/web, deploy/shop/web" in said
    given = [cluster("a"), policy(), plain(), plain(namespace="other"), plain("db")]
    answer, _, table = ask(given, "what-if", "-n", "shop", "--delete", "deploy/web", "--scale", "deploy/db=1")
    assert "1 workload moves" in table
    assert [each["after"] for each in answer["moves"]] == [{"a": 1}, {}]
    assert [each["object"] for each in answer["removed"]] == ["shop/web-deployments.apps"]


def test_deleting_a_policy_removes_nothing_but_fails():
    answer, code, _ = ask(Scene(cluster("a"), policy(), app()), "what-if", "--delete", "pp/p", "--allow-removal")
    assert (answer["removed"], answer["moves"], len(answer["failed"]), code) == ([], [], 1, 1)


def test_a_deleted_cluster_is_lost():
    scene = Scene(*clusters("ab"), policy(), app(), app("sticky", sticky_cluster="true"))
    deleted = ask(scene, "what-if", "--delete", "federatedcluster/b")[0]
    assert (deleted["moves"][0]["after"], deleted["unplaced"]) == ({"a": 6}, [{"object": "shop/sticky", "replicas": 3}])


def test_deleting_a_namespace_deletes_what_is_in_it(trees):
    answer, code, _ = ask([cluster("a"), policy(), plain()], "what-if", "--delete", "namespace/shop")
    assert ([each["reason"] for each in answer["removed"]], code) == (["its Namespace shop is deleted"], 1)
    pruned = trees([NAMESPACE, policy(), plain()], [policy(), plain()])
    assert pruned == ({"web-deployments.apps": "its Namespace shop is deleted"}, 1)


def test_scaling_to_nothing_is_a_removal_only_without_the_guard():
    flags = "what-if", "--scale", "shop/web=0"
    answer, code, _ = ask(Scene(cluster("a"), policy(), app()), *flags, "--no-guard")
    assert (answer["removed"][0]["reason"][:17], code) == ("it has 0 replicas", 1)
    answer, code, _ = ask(Scene(cluster("a"), policy(), app()), *flags)
    assert (answer["removed"], code) == ([], 0)


@pytest.mark.parametrize("edit", [policy(clusterSelector={"no": "such"}), cluster("a", taints=[DRAIN])])
def test_a_workload_that_fits_nowhere_fails_even_if_removal_is_allowed(tmp_path, edit):
    flags = "what-if", "--apply", saved(tmp_path / "e.json", edit), "--allow-removal", "--no-guard"
    answer, code, _ = ask(Scene(cluster("a"), policy(), app()), *flags)
    assert (answer["unplaced"], code) == ([{"object": "shop/web", "replicas": 6}], 1)
    assert "no cluster takes it: 0/1 clusters" in answer["removed"][0]["reason"]


def test_what_is_on_no_cluster_cannot_be_removed(trees):
    assert trees([policy(), plain(policy=None), app("trial", dry_run="true")], [policy()]) == ({}, 0)


def test_prune_deletes_what_the_change_lacks(trees):
    main, why = [policy(), plain(), plain("db", "StatefulSet")], "the change lacks it, so it is pruned"
    assert trees(main, main) == ({}, 0)
    assert trees(main, [policy(), plain("renamed"), main[2]]) == ({"web-deployments.apps": why}, 1)
    assert trees(main, [policy()]) == ({"web-deployments.apps": why, "db-statefulsets.apps": why}, 1)
    assert trees(main, main[1:]) == ({}, 1)  # they fail, without their policy


def test_two_equal_trees_differ_in_nothing(trees):
    job = merge(plain(), {"metadata": {"name": None, "generateName": "train-"}})
    assert trees([policy(), job], [policy(), job]) == ({}, 0)
    result = invoke("what-if", "-f", EXAMPLES, "--apply", EXAMPLES, "--prune", "-o", "markdown")
    assert (result.exit_code, "Everything fits" in result.stdout, "Edits" in result.stdout) == (0, True, False)


def test_clusters_are_pruned_only_by_a_change_that_has_some(tmp_path):
    def moves(*fleet):
        change = saved(tmp_path / "change.json", policy(), app(), *fleet)
        return ask(Scene(*clusters("ab"), policy(), app()), "what-if", "--apply", change, "--prune")[0]["moves"]

    assert moves() == []
    assert [each["after"] for each in moves(cluster("a"))] == [{"a": 6}]


def placed_by(controller, obj):
    placements = [{"controller": keys.PREFIX + controller, "placement": [{"cluster": "a"}]}]
    return merge(obj, {"spec": {"placements": placements}})


def test_what_other_controllers_place_is_neither_pruned_nor_removed(trees):
    certificate = placed_by("follower-controller", app("root-ca", kind="ConfigMap", policy=None))
    shared = placed_by("nsautoprop-controller", app("shared", kind="ConfigMap"))
    unlabelled = [policy(), plain("shared", "ConfigMap", None)]
    assert trees([policy(), certificate, shared], unlabelled, "--no-guard") == ({}, 0)
    assert list(trees([policy(), certificate, shared], [policy()])[0]) == ["shared"]


@pytest.mark.parametrize(("flags", "others"), [((), []), (("--no-guard",), ["data-persistentvolumeclaims"])])
def test_the_guard_keeps_the_claim_of_a_deleted_workload(trees, flags, others):
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data", "namespace": "shop"}}
    leader = using(volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}])
    removed, _ = trees([policy(), leader, claim], [policy(), claim], *flags)
    assert list(removed) == [*others, "web-deployments.apps"]


def test_a_follower_needs_no_label_of_its_own(trees):
    labelled = [policy(), MOUNTING, plain("settings", "ConfigMap")]
    assert trees(labelled, [policy(), MOUNTING, SETTINGS], "--no-guard") == ({}, 0)


@pytest.mark.parametrize(
    "leader",
    [
        MOUNTING,
        using(volumes=[{"name": "v", "projected": {"sources": [{"configMap": {"name": "settings"}}]}}]),
        using(initContainers=[{"name": "c", "envFrom": [{"configMapRef": {"name": "settings"}}]}]),
        using(containers=[{"name": "c", "env": [{"valueFrom": {"configMapKeyRef": {"name": "settings"}}}]}]),
    ],
)
def test_a_follower_that_is_pruned_while_in_use_is_a_removal(trees, leader):
    removed, code = trees([policy(), leader, SETTINGS], [policy(), leader])
    assert (list(removed), code) == (["settings-configmaps"], 1)
    assert removed["settings-configmaps"].endswith("though it is still used by shop/web-deployments.apps")


def test_a_follower_that_is_replaced_by_another_is_not_missed(trees):
    renamed = json.loads(json.dumps([MOUNTING, SETTINGS]).replace("settings", "settings-2"))
    assert trees([policy(), MOUNTING, SETTINGS], [policy(), *renamed]) == ({}, 0)


def test_a_follower_goes_with_its_last_leader(trees):
    second = merge(MOUNTING, {"metadata": {"name": "second"}})
    main = [policy(), MOUNTING, second, SETTINGS]
    assert list(trees(main, [policy(), second, SETTINGS])[0]) == ["web-deployments.apps"]
    why = trees(main, [policy(), SETTINGS])[0]["settings-configmaps"]
    assert why.startswith("it follows shop/web-deployments.apps, shop/second-deployments.apps")


def test_switching_following_off_removes_the_followers(trees):
    removed, code = trees([policy(), MOUNTING, SETTINGS], [policy(disableFollowerScheduling=True), MOUNTING, SETTINGS])
    assert ("disableFollowerScheduling" in removed["settings-configmaps"], code) == (True, 1)


def test_a_removal_counts_against_each_loss():
    scene = Scene(cluster("a", {"z": "a"}), cluster("b", {"z": "b"}), policy(), app())
    answer, code, table = ask(scene, "what-if", "--each", "z", "--delete", "deploy/web")
    assert ([loss["survives"] for loss in answer["losses"]], code) == ([False, False], 1)
    assert "shop/web it is deleted" in " ".join(table.split())
