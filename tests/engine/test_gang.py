"""Gang, priority, and what each kind of workload asks for."""

import json

import pytest

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.kinds import TypeId
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.engine import Status, Template
from kubeadmiral_py.manifests import stock
from tests.support.build import DRAIN, START, annotation, app, cluster, clusters, counts_of, listed, scaled
from tests.support.capacity import batch, gpu_cluster, nodes, priority_class, report, training
from tests.support.moves import DRAINED, collected
from tests.support.strategies import pending

HIGH = priority_class("high", 100)


def test_all_of_it_is_placed_with_its_room_reserved_or_none_is():
    scene = batch(
        gpu_cluster("a", 16, 32), gpu_cluster("b", 24), training(pods=3), training("next", 3), training("third", 3)
    )
    assert (scene.run(), counts_of(scene.object("next")), pending(scene, "next")) == ({"b": None}, {}, 3)
    assert scene.decisions["third"].message.endswith("needs 24 nvidia.com/gpu; the best cluster has 16; 2nd in line")
    scene.run()
    assert [decision.patch for decision in scene.decisions.values()] == [None] * 3
    assert (scene.apply(gpu_cluster("a", 32)).run("next"), pending(scene, "third")) == ({"a": None}, 3)
    assert annotation(scene.object("next"), keys.WAITING) is None


def test_a_divided_gang_grows_where_it_is_by_all_or_nothing():
    scene = batch(cluster("a", free=10), cluster("b", free=8), app(replicas=9), mode="Divide")
    assert (scene.run(), scene.edit(scaled(12)).run(), pending(scene)) == ({"a": 9}, {"a": 9}, 3)
    assert (scene.edit(scaled(10)).run(), scene.edit(scaled(2)).run()) == ({"a": 10}, {"a": 2})


# A deletion that has only begun triggers nothing by itself.
@pytest.mark.parametrize(("is_gone", "replicas"), [(True, 9), (True, 10), (False, 10)])
def test_it_leaves_a_cluster_that_is_deleted(is_gone, replicas):
    scene = batch(cluster("a", free=10), cluster("b", free=20), app(replicas=9), mode="Divide")
    assert scene.run() == {"a": 9}
    if is_gone:
        scene.delete(kinds.CLUSTER, "a")
    else:
        scene.apply(cluster("a", free=10, deletionTimestamp="2026-01-01T00:00:00Z"))
    assert scene.edit(scaled(replicas)).run() == {"b": replicas}


@pytest.mark.parametrize("taint", [DRAIN, DRAINED])
def test_it_moves_only_for_cause_and_only_whole_and_with_consent(taint):
    scene = batch(gpu_cluster("a", 16), gpu_cluster("b", 8), gpu_cluster("c", 8), training(pods=2))
    assert scene.run() == scene.apply(gpu_cluster("a", 0, 16), gpu_cluster("c", 8, taints=[DRAIN])).run() == {"a": None}
    assert (scene.apply(gpu_cluster("a", 0, 16, taints=[taint])).run(), pending(scene)) == ({"a": None}, 0)
    assert (scene.apply(gpu_cluster("b", 16)).run(), scene.discard("a").run()) == ({"a": None}, {"b": None})


def test_it_takes_the_cluster_where_least_is_stranded_among_those_the_policy_likes_best():
    reports = (
        report("a", nodes(gpus=8)),
        report("b", nodes(4, gpus=8, free_gpus=2)),
        report("c", nodes(9, gpus=8, free_gpus=1)),
    )
    fleet = [*(gpu_cluster(name, 0) for name in "abc"), *reports, training(gpus=2)]
    assert batch(*fleet).run() == {"b": None}
    assert batch(*fleet, placement=listed(a={"priority": 2}, b={"priority": 1}, c={"priority": 3})).run() == {"a": None}


def test_it_says_why_a_pod_fits_no_node():
    scene = batch(gpu_cluster("a", 0), report("a", nodes(12, gpus=8, free_gpus=2)), training())
    scene.run()
    assert "needs 8 nvidia.com/gpu on one node; the most free is 2" in scene.decision.message


def test_a_kind_with_no_pods_is_no_gang():
    assert batch(*clusters("ab"), app(kind="ConfigMap")).run() == {"a": None, "b": None}


def test_a_finished_job_holds_nothing():
    scene = batch(training("next"), gpu_cluster("a", 8)).delete(kinds.OBJECT, "next").apply(training())
    scene.run()
    ended = collected({"a": 0}, status={"conditions": [{"type": "Complete", "status": "True"}]})
    assert scene.apply(training("next", priority="high"), HIGH, ended).run("next") == {"a": None}


def test_room_goes_by_priority_and_then_by_age():
    jobs = (
        training("young", created=START - 1),
        training("old", created=START - 9),
        training("urgent", priority="high", created=START),
    )
    scene = batch(gpu_cluster("a", 16), HIGH, training("unknown", priority="none", created=START), *jobs)
    scene.run()
    assert {name for name in scene.decisions if counts_of(scene.object(name))} == {"urgent", "old"}


@pytest.mark.parametrize(("priority", "after"), [("high", 0), (None, 60)])
def test_small_jobs_do_not_starve_a_large_one(priority, after):
    scene = batch(
        gpu_cluster("a", 8, 16), gpu_cluster("b", 2, 16), HIGH, training(pods=2, priority=priority, created=START - 9)
    )
    scene.run()
    scene.now += after
    assert scene.apply(training("small", gpus=2, created=START)).run("small") == {"b": None}
    assert scene.apply(training("later", gpus=2, created=START + 1)).run("later") == {}
    assert "a is held for the waiting gang shop/web" in scene.decisions["later"].message
    assert scene.apply(gpu_cluster("a", 16)).run() == {"a": None}


@pytest.mark.parametrize(
    "large", [training(pods=3, priority="high"), training(pods=2, priority="high", dry_run="true"), training(pods=2)]
)
def test_no_cluster_is_held_in_vain_or_at_once_against_equals(large):
    assert batch(gpu_cluster("a", 8, 16), HIGH, large, training("small")).run("small") == {"a": None}


def pod(cpu):
    return {"spec": {"containers": [{"resources": {"requests": {"cpu": str(cpu)}}}]}}


RAY = {
    "headGroupSpec": {"template": pod(1)},
    "workerGroupSpecs": [{"replicas": 2, "numOfHosts": 2, "template": pod(3)}],
}
ROLES = {"Master": {"template": pod(1)}, "Worker": {"replicas": 4, "template": pod(3)}}


@pytest.mark.parametrize(
    ("type_id", "spec", "replicas", "cpus_each"),
    [
        ("apps/v1 ReplicaSet", {"replicas": 3, "template": pod(2)}, 3, 2),
        ("argoproj.io/v1alpha1 Rollout", {"replicas": 3, "template": pod(2)}, 3, 2),
        ("v1 Pod", pod(2)["spec"], 1, 2),
        ("batch/v1 Job", {"parallelism": 14, "template": pod(2)}, 14, 2),
        ("batch/v1 Job", {"parallelism": 14, "completions": 3, "template": pod(2)}, 3, 2),
        ("batch/v1 CronJob", {"jobTemplate": {"spec": {"parallelism": 2, "template": pod(2)}}}, 2, 2),
        (
            "jobset.x-k8s.io/v1alpha2 JobSet",
            {"replicatedJobs": [{"replicas": 2, "template": {"spec": {"parallelism": 3, "template": pod(2)}}}]},
            1,
            12,
        ),
        ("kubeflow.org/v1 PyTorchJob", {"pytorchReplicaSpecs": ROLES}, 1, 13),
        ("kubeflow.org/v2beta1 MPIJob", {"mpiReplicaSpecs": ROLES}, 1, 13),
        ("ray.io/v1 RayCluster", RAY, 1, 13),
        ("ray.io/v1 RayJob", {"rayClusterSpec": RAY, "submissionMode": "HTTPMode"}, 1, 13),
        (
            "leaderworkerset.x-k8s.io/v1 LeaderWorkerSet",
            {"replicas": 2, "leaderWorkerTemplate": {"size": 3, "leaderTemplate": pod(1), "workerTemplate": pod(3)}},
            2,
            7,
        ),
    ],
)
def test_pod_sets(type_id, spec, replicas, cpus_each):
    template = Template.of(dict(zip(("apiVersion", "kind"), type_id.split(), strict=True)) | {"spec": spec})
    assert (template.whole, template.demand.full, template.demand.unknown) == (replicas, {"cpu": cpus_each * 1000}, "")


def custom(pod_sets, *groups):
    config = merge(stock.type_config(TypeId("example.org/v1", "Solver")), {"spec": {"controllers": [[keys.SCHEDULER]]}})
    config = merge(config, {"metadata": {"annotations": {keys.POD_SETS: pod_sets and json.dumps(pod_sets)}}})
    template = {
        "apiVersion": "example.org/v1",
        "kind": "Solver",
        "spec": {"driver": pod(6), "workers": pod(3), "size": 2},
    }
    served = merge(cluster("a"), {"status": {"apiResourceTypes": [config["spec"]["sourceType"]]}})
    return batch(merge(app(kind="ConfigMap"), {"spec": {"template": template}}), config, served, report("a", *groups))


def test_described_pod_sets_are_fitted_together():
    described = [{"template": "spec.driver"}, {"template": "spec.workers", "count": "spec.size"}]
    assert custom(described, nodes(2, cpu=6)).run() == {"a": None}
    assert custom(described, nodes(1, cpu=8), nodes(2, cpu=2), nodes(1, cpu=3)).run() == {}


def test_a_request_that_cannot_be_found_gives_a_warning():
    for pod_sets, why in ((None, keys.POD_SETS), ([{"template": "spec.other"}], "pod set spec.other is missing")):
        scene = custom(pod_sets, nodes())
        assert (scene.run(), scene.decision.status) == ({"a": None}, Status.SCHEDULED)
        assert scene.warnings[0].startswith("Gang counts its request as 0") and why in scene.warnings[0]
