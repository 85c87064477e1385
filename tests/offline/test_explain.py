import pytest

from kubeadmiral_py.api import keys
from tests.support.build import DRAIN, START, Scene, app, cluster, clusters, listed, policy, profile
from tests.support.command import EXAMPLES, ask, invoke


def explain(scene, *flags, **options):
    answer, code, table = ask(scene, "explain", "shop/web", *flags, **options)
    assert code == 0
    return answer, {each["name"]: each for each in answer["clusters"]}, " ".join(table.split())


def scheduled(*manifests):
    scene = Scene(*manifests)
    scene.run()
    return scene


def test_why_here_and_why_not_there():
    fleet = cluster("a"), cluster("b", free=10), cluster("c", taints=[DRAIN])
    answer, by_name, table = explain(Scene(*fleet, policy(maxClusters=2), app(maxClusters="1")))
    assert (answer["trigger"], answer["deferred"]) == ("it has not been scheduled yet", [])
    assert [(c["feasible"], c["selected"], c["replicas"], c["plugin"]) for c in by_name.values()] == [
        (True, True, 6, None),
        (True, False, 0, None),
        (False, False, 0, "TaintToleration"),
    ]
    assert [by_name[name]["scores"]["ClusterResourcesLeastAllocated"] for name in "ab"] == [100, 55]
    assert "has taint drain:NoExecute" in by_name["c"]["reason"]
    assert "mode Divide PropagationPolicy shop/p" in table
    assert f"maxClusters 1 annotation {keys.MAX_CLUSTERS}" in table


def test_the_table_shows_weights_and_limits():
    weighted = policy(placement=listed(a={"weight": 2, "maxReplicas": 3}, b={"weight": 1, "minReplicas": 1}))
    _, _, table = explain(Scene(*clusters("ab"), weighted, app()))
    assert "a yes 3 2 max=3" in table
    assert "b yes 3 1 min=1" in table


def test_a_deferred_change_is_named_and_todays_answer_differs():
    answer, _, table = explain(scheduled(cluster("a"), policy(mode="Duplicate"), app()).apply(cluster("b")))
    assert (answer["trigger"], answer["deferred"], answer["differs"]) == (None, ["clusterJoined:false"], True)
    assert (answer["stored"], answer["today"]) == ({"a": None}, {"a": None, "b": None})
    assert "differs from what is stored" in table


def test_a_sticky_workload_says_so_and_still_shows_the_refusals():
    scene = scheduled(*clusters("ab"), policy(), app(sticky_cluster="true")).apply(cluster("b", taints=[DRAIN]))
    answer, by_name, table = explain(scene)
    assert (by_name["b"]["selected"], by_name["b"]["plugin"], answer["differs"]) == (True, "TaintToleration", False)
    assert "it is sticky (annotation kubeadmiral.io/sticky-cluster), so it keeps its clusters" in table


@pytest.mark.parametrize(
    ("workload", "why"),
    [
        (app(pending_controllers=[["other"], [keys.SCHEDULER]]), "moves nothing: waiting for other"),
        (app(policy="gone"), "keeps the placement, because PropagationPolicy shop/gone does not exist"),
        (app(no_scheduling="yes"), f"moves nothing: annotation {keys.NO_SCHEDULING} is set"),
        (app(policy=None), "it has no policy label"),
    ],
)
def test_why_nothing_happened(workload, why):
    assert why in explain(Scene(cluster("a"), policy(), workload))[2]


def test_a_large_fleets_refusals_are_grouped():
    fleet = [cluster(f"c{n:03}", ready=n % 2 == 0, taints=[DRAIN] * (n < 30)) for n in range(200)]
    scene = Scene(*fleet, policy(maxClusters=2), app())
    table = explain(scene)[2]
    reason = "is not ready: see the Ready condition of its FederatedCluster"
    assert f"85 ClusterReady {reason} c031, c033, c035, and 82 more" in table
    assert "and 65 more that pass the filters" in table
    assert "c199" not in table
    assert "c199 ClusterReady" in explain(scene, "--all")[2]


def test_it_agrees_with_schedule_when_earlier_workloads_take_the_room():
    scene = Scene(
        cluster("a", cpu=8), profile(config={"Proportional": {}}), policy(schedulingProfile="x"), app("z"), app()
    )
    answer, _, table = explain(scene)
    assert answer["today"] == scene.run() == {"a": 2}
    assert "4 of 6 replicas are pending" in table
    assert "room=2" in table


def test_failover_and_locks_show():
    guarded = profile(config={"Failover": {}, "LockPolicy": {}}), policy(schedulingProfile="x")
    scene = scheduled(*clusters("abc"), *guarded, app(maxClusters="1")).apply(cluster("c", ready=False, since=START))
    answer, _, table = explain(scene, now="2026-01-01T00:01:00Z")
    assert answer["failover"] == [
        "c: unready, so it keeps what it has and gains nothing",
        "the next deadline is at 2026-01-01T00:05:00Z",
    ]
    assert "has LockPolicy" in answer["warnings"][0]
    assert "Failover after 5m0s, returnAfter 10m0s SchedulingProfile x" in table
    assert explain(scene, now="2026-01-01T00:06:00Z")[0]["trigger"] == "c has been unready for too long"


def test_names():
    for name in ("shop/web", "shop/web-deployments.apps"):
        assert "shop/web-deployments.apps" in invoke("explain", name, "-f", EXAMPLES).stdout
    missing = invoke("explain", "shop/wep", "-f", EXAMPLES)
    assert (missing.exit_code, missing.stderr) == (2, "error: there is no workload shop/wep (did you mean shop/web?)\n")
