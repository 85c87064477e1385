"""Rules of KubeAdmiral's that no recording exercises. The expected values are worked out by hand."""

import pytest

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.engine import Status
from tests.support.build import Scene, app, cluster, clusters, listed, policy, profile, scaled
from tests.support.plugins import BATCH, PER_CLUSTER, Stub, name_of, scores_of, served, webhook


def rebalanced(held, total, **preferences):
    weights = listed(**{name: {"weight": count} for name, count in held.items()})
    scene = Scene(*clusters(held), policy(placement=weights), app(replicas=sum(held.values())))
    assert scene.run() == held
    return scene.apply(policy(placement=listed(**preferences))).edit(scaled(total)).run()


def test_when_spread_is_short_a_cluster_gains_at_most_its_maximum_less_what_it_holds():
    # The minimums use up all 7, so the ideal is 6 and 1, above a's maximum. Of the 4 missing, a may take 3 - 2.
    a, b = {"weight": 1, "minReplicas": 6, "maxReplicas": 3}, {"weight": 1, "minReplicas": 1}
    assert rebalanced({"a": 2, "b": 1}, 7, a=a, b=b) == {"a": 3, "b": 1}


@pytest.mark.parametrize(("maximum", "total", "counts"), [(1, 4, {"a": 2, "b": 2}), (0, 2, {"b": 2})])
def test_when_spread_is_over_a_cluster_loses_up_to_all_that_it_holds_whatever_its_maximum(maximum, total, counts):
    # Only a is above its ideal, so the whole excess is its to lose.
    assert rebalanced({"a": 6, "b": 2}, total, a={"weight": 1, "maxReplicas": maximum}, b={"weight": 1}) == counts


def katalyst_cluster(name, allocatable=1000, available=1000):
    """None leaves the resource out. Another of Katalyst's resources gets the cluster past the filter."""
    memory = {keys.KATALYST_CPU.replace("millicpu", "memory"): "1Gi"}
    resources = {
        listing: memory | ({} if amount is None else {keys.KATALYST_CPU: str(amount)})
        for listing, amount in {"allocatable": allocatable, "available": available}.items()
    }
    return merge(cluster(name), {"status": {"resources": resources}})


def katalyst_scene(*fleet):
    web = app()
    (container,) = web["spec"]["template"]["spec"]["template"]["spec"]["containers"]
    container["resources"]["requests"][keys.KATALYST_CPU] = "100"
    return Scene(*fleet, policy(), web, katalyst=True)


@pytest.mark.parametrize("listing", ["allocatable", "available"])
def test_a_selected_cluster_without_the_katalyst_resource_fails_the_attempt(listing):
    scene = katalyst_scene(katalyst_cluster("a"), katalyst_cluster("b", **{listing: None}))
    scene.run()
    assert (scene.decision.status, scene.decision.patch) == (Status.FAILED, None)
    assert f"cluster b reports no {listing} {keys.KATALYST_CPU}" in scene.decision.message


def test_the_katalyst_resource_may_be_missing_from_a_list_whose_sum_is_zero():
    scene = katalyst_scene(katalyst_cluster("a", available=0), katalyst_cluster("b", available=None))
    assert scene.run() == {"a": 3, "b": 3}


@pytest.mark.parametrize(
    ("enabled", "culprit"),
    [
        ({"filter": ["NoSuchPlugin"]}, "NoSuchPlugin"),
        ({"filter": ["ClusterReady"]}, "ClusterReady"),
        ({"score": ["MaxCluster"]}, "MaxCluster"),
    ],
    ids=["unknown", "twice", "wrong stage"],
)
def test_a_bad_profile_fails_even_a_sticky_workload(enabled, culprit):
    scene = Scene(*clusters("ab"), profile(), policy(schedulingProfile="x"), app(sticky_cluster="true"))
    assert scene.run() == scene.edit(scaled(8)).run() == {"a": 3, "b": 3}
    assert scene.decision.status is not Status.FAILED
    assert scene.apply(profile(**enabled)).edit(scaled(10)).run() == {"a": 3, "b": 3}
    assert (scene.decision.status, scene.decision.patch) == (Status.FAILED, None)
    assert culprit in scene.decision.message


@pytest.mark.parametrize("versions", [PER_CLUSTER, BATCH])
@pytest.mark.parametrize(
    ("given", "normalised", "winner"),
    [
        ({"a": -1, "b": -7, "c": 3}, {"a": -33, "b": -233, "c": 100}, "c"),  # the division truncates towards zero
        ({"a": -5, "b": -2, "c": -9}, {"a": -5, "b": -2, "c": -9}, "b"),  # the maximum counts as 0, so they stay
    ],
)
def test_a_negative_webhook_score_stays_negative(versions, given, normalised, winner):
    stub = Stub(score=lambda b: {"scores": given} if "clusters" in b else {"score": given[name_of(b["cluster"])]})
    with served(stub) as url:
        rules = profile(score=["hook"]), policy(schedulingProfile="x", maxClusters=1)
        scene = Scene(*clusters("abc"), webhook(url, versions), *rules, app())
        assert scene.run() == {winner: 6}
    assert scores_of(scene, "hook") == normalised
