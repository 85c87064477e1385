"""The table of kinds, and the guard's rules for supporting objects and for jobs."""

import pytest

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.mergepatch import merge
from tests.support.build import DRAIN, NAMESPACE, START, annotation, app, listed, policy, profile
from tests.support.capacity import GPU, batch, gpu_cluster, limit, training
from tests.support.guarded import Application, held, of_kind
from tests.support.moves import DRAINED, collected

POD = {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1"}}}]}}
MOUNTING = merge(POD, {"spec": {"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "ledger"}}]}})
ANY_SPEC = {"replicas": 1, "template": POD, "jobTemplate": {"spec": {"template": POD}}, **POD["spec"]}
ON_B = listed(b={})


def class_of(obj, of_type=None):
    """As the guard's conduct shows it, when the object's cluster is tainted under a workload that stays."""
    scene = Application(obj, app("resident", sticky_cluster="true"), maxClusters=1)
    for config in [m for m in scene.manifests.values() if m["kind"] == kinds.TYPE_CONFIG.name]:
        scene.apply(merge(config, {"metadata": {"annotations": {keys.STATEFUL: of_type}}}))
    counts = scene.cluster("a", taints=[DRAIN]).run()
    is_moving = bool(annotation(scene.object(), keys.MOVE))
    outcomes = {
        ("ab", None, True): "stateless",
        ("a", "data", False): "stateful",
        ("ab", "supporting-last", False): "supporting",
    }
    return outcomes["".join(counts), held(scene).get("a"), is_moving]


KINDS = {
    "stateless": (
        "apps/v1 Deployment, apps/v1 ReplicaSet, argoproj.io/v1alpha1 Rollout, ray.io/v1 RayService, "
        "leaderworkerset.x-k8s.io/v1 LeaderWorkerSet, serving.knative.dev/v1 Service, "
        "serving.kserve.io/v1beta1 InferenceService"
    ),
    "stateful": (
        "apps/v1 StatefulSet, v1 PersistentVolumeClaim, v1 PersistentVolume, v1 Pod, batch/v1 Job, batch/v1 CronJob, "
        "argoproj.io/v1alpha1 Workflow, example.org/v1 KafkaCluster, example.org/v1 Deployment, example.org/v1 Secret"
    ),
    "supporting": (
        "v1 Service, v1 ConfigMap, v1 Secret, networking.k8s.io/v1 Ingress, gateway.networking.k8s.io/v1 HTTPRoute, "
        "rbac.authorization.k8s.io/v1 ClusterRole, policy/v1 PodDisruptionBudget, cert-manager.io/v1 Certificate, "
        "autoscaling/v2 HorizontalPodAutoscaler, apps/v1 DaemonSet"
    ),
}


@pytest.mark.parametrize(("type_id", "expected"), [(each, name) for name in KINDS for each in KINDS[name].split(", ")])
def test_the_class_of_a_kind(type_id, expected):
    assert class_of(of_kind(type_id, spec=ANY_SPEC)) == expected


@pytest.mark.parametrize(
    ("type_id", "spec"),
    [
        ("apps/v1 Deployment", {"replicas": 1, "template": MOUNTING}),
        ("apps/v1 DaemonSet", {"template": MOUNTING}),
        (
            "leaderworkerset.x-k8s.io/v1 LeaderWorkerSet",
            {"leaderWorkerTemplate": {"size": 2, "leaderTemplate": POD, "workerTemplate": MOUNTING}},
        ),
        ("ray.io/v1 RayService", {"rayClusterConfig": {"workerGroupSpecs": [{"template": MOUNTING}]}}),
        ("serving.kserve.io/v1beta1 InferenceService", {"predictor": {"model": {"storageUri": "pvc://weights/v1"}}}),
    ],
)
def test_a_claim_in_any_pod_set_makes_it_stateful(type_id, spec):
    assert class_of(of_kind(type_id, spec=spec)) == "stateful"


@pytest.mark.parametrize(
    ("kind", "own", "of_type", "expected"),
    [
        ("Deployment", "true", None, "stateful"),
        ("Deployment", None, "true", "stateful"),
        ("Deployment", "false", "true", "stateless"),
        ("StatefulSet", None, "false", "stateless"),
        ("StatefulSet", "true", "false", "stateful"),
        ("StatefulSet", "flase", None, "stateful"),
    ],
)
def test_an_annotation_overrides_the_class(kind, own, of_type, expected):
    assert class_of(merge(app(kind=kind), {"metadata": {"annotations": {keys.STATEFUL: own}}}), of_type) == expected


def test_failover_leaves_an_unknown_kind_where_it_is():
    scene = Application(of_kind("example.org/v1 KafkaCluster"), on="").apply(profile(config={"Failover": {}}))
    assert scene.policies(maxClusters=1, schedulingProfile="x").cluster("a").cluster("b").run() == {"a": None}
    scene.cluster("a", ready=False, since=START + 1).now += 3600
    assert scene.run() == {"a": None}


# Rule 4: supporting objects leave last

CRD = of_kind("apiextensions.k8s.io/v1 CustomResourceDefinition", "crd", {"group": "x.org", "names": {"kind": "Cache"}})


@pytest.mark.parametrize("name", ["a-first", "z-last"])
@pytest.mark.parametrize("type_id", ["v1 Service", "rbac.authorization.k8s.io/v1 ClusterRole", "apps/v1 DaemonSet"])
def test_it_follows_the_pods_out_whichever_is_decided_first(type_id, name):
    scene = Application(app(), of_kind(type_id, name, ANY_SPEC), maxClusters=1).cluster("a", taints=[DRAIN])
    assert scene.placements() == {"web": "ab", name: "ab"}
    assert scene.apply(collected({"a": 6, "b": 6})).placements() == {"web": "b", name: "b"}


def test_only_the_workloads_of_its_own_namespace_keep_a_namespaced_object():
    scene = Application(app(sticky_cluster="true"), of_kind("v1 Service", "door", namespace="lab"))
    assert list(scene.apply(policy(mode="Duplicate", namespace="lab", name="p")).run("door")) == ["a", "b"]
    assert scene.cluster("a", taints=[DRAIN]).run("door") == {"b": None}


def test_only_a_deliberate_edit_takes_it_from_under_a_workload():
    def application():
        scene = Application(
            app(sticky_cluster="true"), of_kind("v1 Secret", "key", policy="own"), of_kind("v1 Service", "door")
        )
        assert scene.apply(policy("own", "Duplicate")).placements() == {"web": "ab", "key": "ab", "door": "ab"}
        return scene

    assert application().policies(placement=ON_B).placements()["door"] == "ab"
    assert application().apply(policy("own", "Duplicate", placement=ON_B)).placements()["key"] == "b"
    assert application().annotate(keys.PLACEMENTS, '[{"cluster": "b"}]', "door").placements()["door"] == "b"


def test_a_drain_leaves_what_is_copied_everywhere_and_reports_no_problem():
    scene = Application(of_kind("v1 Namespace", NAMESPACE), CRD, of_kind("v1 Service", "door"), app())
    assert set(scene.cluster("a", taints=[DRAINED]).placements().values()) == {"ab"}
    assert [held(scene, name) for name in scene.decisions] == [{}] * 4


@pytest.mark.parametrize("container", [of_kind("v1 Namespace", NAMESPACE), CRD], ids=["Namespace", "CRD"])
def test_a_namespace_or_crd_goes_only_once_its_contents_have_consent_too(container):
    name = container["metadata"]["name"]
    scene = Application(container, of_kind("x.org/v1 Cache")).cluster("a", taints=[DRAIN])
    assert scene.placements() == scene.discard("a", name).placements() == {name: "ab", "web": "ab"}
    assert scene.discard("a").placements() == {name: "b", "web": "b"}


def test_a_namespace_arrives_where_its_workload_moves():
    scene = Application(of_kind("v1 Namespace", NAMESPACE), app(), maxClusters=1).cluster("a", taints=[DRAINED])
    assert scene.placements() == {NAMESPACE: "ab", "web": "ab"}
    assert scene.apply(collected({"a": 6, "b": 6})).placements() == {NAMESPACE: "ab", "web": "b"}


def test_a_rebalance_takes_nothing_from_under_a_workload():
    needed = of_kind("v1 Namespace", NAMESPACE), of_kind("v1 Service", "door"), of_kind("v1 PersistentVolume", "disk")
    scene = Application(app(kind="StatefulSet"), *needed, maxClusters=1).cluster("a", free=10)
    for name in scene.decisions:
        scene.annotate(keys.REBALANCE, "now", name)
    assert all("a" in names for names in scene.placements().values())


# Rule 7: a job runs once


def condition(kind, status="True"):
    return {"conditions": [{"type": kind, "status": status}]}


@pytest.mark.parametrize(
    ("type_id", "ended", "running"),
    [
        ("batch/v1 Job", condition("Failed"), condition("Suspended")),
        ("kubeflow.org/v1 TFJob", condition("Succeeded"), condition("Running")),
        ("jobset.x-k8s.io/v1alpha2 JobSet", condition("Completed"), condition("Completed", "False")),
        ("jobset.x-k8s.io/v1alpha2 JobSet", condition("Failed"), condition("StartupPolicyCompleted")),
        ("trainer.kubeflow.org/v1alpha1 TrainJob", condition("Complete"), condition("Suspended")),
        ("trainer.kubeflow.org/v1alpha1 TrainJob", condition("Failed"), condition("Failed", "False")),
        ("tekton.dev/v1 TaskRun", condition("Succeeded", "False"), condition("Succeeded", "Unknown")),
        ("ray.io/v1 RayJob", {"jobDeploymentStatus": "Complete"}, {"jobDeploymentStatus": "Running"}),
        ("argoproj.io/v1alpha1 Workflow", {"phase": "Error"}, {"phase": "Running"}),
        ("v1 Pod", {"phase": "Succeeded"}, {"phase": "Pending"}),
    ],
)
def test_consent_moves_a_running_job_and_never_one_that_has_ended(type_id, ended, running):
    def drained(status):
        scene = Application(of_kind(type_id, spec=ANY_SPEC), maxClusters=1).apply(collected({"a": 0}, status=status))
        return scene.discard("*").cluster("a", taints=[DRAINED]).run()

    assert (drained(ended), drained(running)) == ({"a": None}, {"b": None})


def test_a_job_is_finished_only_where_it_has_ended_and_that_outlives_its_label_and_status():
    scene = Application(of_kind("batch/v1 Job", spec=ANY_SPEC)).apply(collected({"b": 0}, status=condition("Complete")))
    scene.run()
    scene.delete(kinds.STATUS, "web").edit({"metadata": {"labels": {keys.POLICY_LABEL: None}}}).run()
    assert annotation(scene.object(), keys.FINISHED) == '{"version":2,"clusters":["b"]}'


def test_a_finished_job_holds_no_quota():
    scene = batch(gpu_cluster("a", 64), limit(quota={GPU: "8"}), training())
    assert (scene.run(), scene.apply(training("younger")).run("younger")) == ({"a": None}, {})
    scene.apply(collected({"a": 0}, status=condition("Complete"))).run()
    assert scene.run("younger") == {"a": None}


def test_a_tighter_fit_elsewhere_does_not_restart_a_gang_even_with_no_guard():
    scene = batch(gpu_cluster("a", 32), gpu_cluster("b", 4), gpu_cluster("c", 0), training()).without_guard()
    assert scene.run() == {"a": None}
    assert scene.apply(gpu_cluster("b", 8), gpu_cluster("c", 0, taints=[DRAIN])).run() == {"a": None}


def test_a_job_with_one_copy_gains_no_second_when_max_clusters_is_dropped():
    scene = Application(of_kind("batch/v1 Job", spec={"template": POD}), on="abc", maxClusters=1)
    before = scene.run()
    assert scene.policies().run() == before
    assert "a job runs once" in scene.warnings[-1]


def divided_job():
    scene = Application(of_kind("batch/v1 Job", spec={"parallelism": 4, "completions": 10, "template": POD}), on="")
    divisible = {"spec": {"pathDefinition": {"replicasSpec": "spec.parallelism"}}}
    scene.apply(merge(scene.manifests[kinds.TYPE_CONFIG.name, "jobs.batch"], divisible))
    assert scene.policies("Divide").cluster("a").cluster("b").run() == {"a": 2, "b": 2}
    return scene


def test_a_divided_job_keeps_a_pod_wherever_it_has_completions():
    scene = divided_job()
    assert scene.edit({"spec": {"template": {"spec": {"parallelism": 1}}}}).run() == {"a": 1, "b": 1}
    assert (scene.run(), scene.decision.patch) == ({"a": 1, "b": 1}, None)
    assert scene.edit({"spec": {"template": {"spec": {"parallelism": 0}}}}).run() == {"a": 0, "b": 0}


def test_a_divided_jobs_completions_are_divided():
    scene = divided_job()
    patches = [patch for each in scene.object()["spec"]["overrides"][0]["clusters"] for patch in each["patches"]]
    assert [patch["value"] for patch in patches if patch["path"] == "/spec/completions"] == [5, 5]
