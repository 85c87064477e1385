"""The pods of kinds whose operators have fields of their own, and what a quota does when it cannot count them."""

import json
import math

import pytest
import yaml

from kubeadmiral_py.api import keys, kinds, quantity
from kubeadmiral_py.api.kinds import TypeId
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.engine.model.demand import read_demand
from kubeadmiral_py.manifests import stock
from tests.support.build import NAMESPACE, Scene, annotation, app, cluster, policy, profile
from tests.support.capacity import GPU, limit, nodes, priority_class, report
from tests.support.command import ask
from tests.support.moves import DRAINED, collected

TRAIN, SPARK = "trainer.kubeflow.org/v1alpha1 TrainJob", "sparkoperator.k8s.io/v1beta2 SparkApplication"
FLINK, VOLCANO = "flink.apache.org/v1beta1 FlinkDeployment", "batch.volcano.sh/v1alpha1 Job"
KSERVE, KNATIVE = "serving.kserve.io/v1beta1 InferenceService", "serving.knative.dev/v1 Service"
RAY, POSTGRES, WIDGET = "ray.io/v1 RayService", "postgresql.cnpg.io/v1 Cluster", "example.org/v1 Widget"
MPI_V1, MPI_V2, RAY_JOB = "kubeflow.org/v1 MPIJob", "kubeflow.org/v2beta1 MPIJob", "ray.io/v1 RayJob"
JOB_SET, LWS = "jobset.x-k8s.io/v1alpha2 JobSet", "leaderworkerset.x-k8s.io/v1 LeaderWorkerSet"
POD = "{spec: {containers: [{name: c, resources: {limits: {cpu: 2, nvidia.com/gpu: 1}}}]}}"
HEAD = f"headGroupSpec: {{template: {POD}}}"
RAY_CLUSTER, SUBMITTER = f"rayClusterSpec: {{{HEAD}}}", f"submitterPodTemplate: {POD}"
MANAGERS = "jobManager: {resource: {cpu: 0.5, memory: 2048m}}, taskManager: {resource: {cpu: 2, memory: 4Gi}}"
# The kind, its spec, and its pods, CPUs, memory and GPUs in all.
READ = [
    (TRAIN, "{trainer: {numNodes: 3, resourcesPerNode: {limits: {cpu: 4, nvidia.com/gpu: 8}}}}", "3 12 0 24"),
    (TRAIN, "{trainer: {numNodes: 2, resourcesPerNode: {limits: {cpu: 4, nvidia.com/gpu: 0}}}}", "2 8 0 0"),
    (SPARK, "{type: Scala, driver: {memory: 512m}, executor: {instances: 2, cores: 4, memory: 8g}}", "3 9 18918Mi 0"),
    (
        SPARK,
        """{type: Python, sparkConf: {spark.executor.pyspark.memory: '512', spark.executor.instances: '3'},
        driver: {cores: 2, coreRequest: 500m, memory: 1g, memoryOverhead: '100'},
        executor: {memory: 10g, gpu: {name: nvidia.com/gpu, quantity: 2},
        sidecars: [{resources: {requests: {cpu: 1}}}]}}""",
        "4 6500m 45668Mi 6",
    ),
    (SPARK, "{dynamicAllocation: {enabled: true, minExecutors: 4, maxExecutors: 9}}", "5 5 7040Mi 0"),
    (
        FLINK,
        f"{{{MANAGERS}, job: {{parallelism: 5}}, flinkConfiguration: {{taskmanager.numberOfTaskSlots: '2'}}}}",
        "4 6500m 14Gi 0",
    ),
    (
        FLINK,
        """{job: {parallelism: 9}, flinkConfiguration: {jobmanager: {memory: {process: {size: 1 gb}}}},
        jobManager: {replicas: 2}, taskManager: {replicas: 1, resource: {cpu: 3, memory: 1g}, podTemplate: {spec:
        {containers: [{name: flink-main-container, resources: {limits: {nvidia.com/gpu: 1}}}]}}}}""",
        "3 5 3Gi 1",
    ),
    (
        VOLCANO,
        f"{{minAvailable: 2, tasks: [{{replicas: 1, template: {POD}}}, {{replicas: 4, template: {POD}}}]}}",
        "5 10 0 5",
    ),
    (
        RAY,
        f"""{{rayClusterConfig: {{headGroupSpec: {{template: {POD}}},
        workerGroupSpecs: [{{replicas: 2, template: {POD}}}]}}}}""",
        "3 6 0 3",
    ),
    (KNATIVE, f"{{template: {POD}}}", "1 2025m 0 1"),
    (
        KNATIVE,
        f"{{template: {{metadata: {{annotations: {{autoscaling.knative.dev/min-scale: '3'}}}}, {POD[1:]}}}",
        "3 6075m 0 3",
    ),
    (
        KNATIVE,
        f"""{{template: {{metadata: {{annotations: {{queue.sidecar.serving.knative.dev/cpu-resource-request: '1',
        queue.sidecar.serving.knative.dev/memory-resource-limit: 1Gi}}}}, {POD[1:]}}}""",
        "1 3 1Gi 1",
    ),
    (
        KNATIVE,
        f"""{{template: {{metadata: {{annotations: {{autoscaling.knative.dev/minScale: '2',
        queue.sidecar.serving.knative.dev/resource-percentage: '20'}}}}, {POD[1:]}}}""",
        "2 4200m 400Mi 2",
    ),
    (
        KSERVE,
        """{predictor: {minReplicas: 2, model: {resources: {limits: {cpu: 4, nvidia.com/gpu: 1}}}},
        transformer: {minReplicas: 0, containers: [{name: kserve-container}]}}""",
        "3 9 6Gi 2",
    ),
    (
        KSERVE,
        """{predictor: {model: {resources: {limits: {cpu: 1, nvidia.com/gpu: 2}}},
        workerSpec: {tensorParallelSize: 2, pipelineParallelSize: 3,
        containers: [{resources: {limits: {cpu: 1}}}]}}}""",
        "5 5 10Gi 6",
    ),
    (
        KSERVE,
        """{predictor: {model: {resources: {limits: {cpu: 1}}},
        workerSpec: {tensorParallelSize: 6, containers: [{resources: {limits: {cpu: 1, nvidia.com/gpu: 4}}}]}}}""",
        "2 2 4Gi 6",
    ),
    (VOLCANO, f"{{tasks: [{{template: {POD}}}, {{replicas: 2, template: {POD}}}]}}", "2 4 0 2"),
    (POSTGRES, "{instances: 3, storage: {size: 1Ti}, resources: {requests: {cpu: 2, memory: 4Gi}}}", "3 6 12Gi 0"),
    (MPI_V1, f"{{mpiReplicaSpecs: {{Launcher: {{template: {POD}}}, Worker: {{template: {POD}}}}}}}", "1 2 0 1"),
    (MPI_V2, f"{{mpiReplicaSpecs: {{Launcher: {{template: {POD}}}, Worker: {{template: {POD}}}}}}}", "1 2 0 1"),
    (
        MPI_V2,
        f"{{mpiReplicaSpecs: {{Launcher: {{template: {POD}}}, Worker: {{replicas: 2, template: {POD}}}}}}}",
        "3 6 0 3",
    ),
    ("kubeflow.org/v1 PyTorchJob", f"{{pytorchReplicaSpecs: {{Worker: {{template: {POD}}}}}}}", "1 2 0 1"),
    (RAY_JOB, f"{{{RAY_CLUSTER}}}", "2 2500m 200Mi 1"),
    (RAY_JOB, f"{{{RAY_CLUSTER}, {SUBMITTER}, submissionMode: K8sJobMode}}", "2 4 0 2"),
    (RAY_JOB, f"{{{RAY_CLUSTER}, {SUBMITTER}, submissionMode: HTTPMode}}", "1 2 0 1"),
    (RAY_JOB, f"{{{RAY_CLUSTER}, submissionMode: InteractiveMode}}", "1 2 0 1"),
    (RAY_JOB, f"{{{RAY_CLUSTER}, submissionMode: SidecarMode}}", "1 2500m 200Mi 1"),
    (RAY_JOB, "{clusterSelector: {ray.io/cluster: shared}}", "1 500m 200Mi 0"),
    (RAY_JOB, f"{{{RAY_CLUSTER}, clusterSelector: {{ray.io/cluster: shared}}}}", "1 500m 200Mi 0"),
    ("ray.io/v1 RayCluster", f"{{{HEAD}, enableInTreeAutoscaling: true}}", "1 2500m 512Mi 1"),
    (
        "ray.io/v1 RayCluster",
        f"{{{HEAD}, enableInTreeAutoscaling: true, autoscalerOptions: {{resources: {{limits: {{cpu: 1}}}}}}}}",
        "1 3 0 1",
    ),
    (JOB_SET, f"{{replicatedJobs: [{{template: {{spec: {{completions: 5, template: {POD}}}}}}}]}}", "1 2 0 1"),
    (
        JOB_SET,
        f"""{{replicatedJobs: [{{replicas: 3,
        template: {{spec: {{parallelism: 4, completions: 2, template: {POD}}}}}}}]}}""",
        "6 12 0 6",
    ),
    (LWS, f"{{leaderWorkerTemplate: {{workerTemplate: {POD}}}}}", "1 2 0 1"),
    (LWS, f"{{replicas: 2, leaderWorkerTemplate: {{size: 3, workerTemplate: {POD}}}}}", "6 12 0 6"),
    (
        FLINK,
        """{job: {parallelism: 2}, jobManager: {replicas: 0, resource: {cpu: 1, memory: 1g}},
        taskManager: {replicas: 0, resource: {cpu: 2, memory: 1g}}}""",
        "3 5 3Gi 0",
    ),
]
UNKNOWN = [
    (WIDGET, "{}", keys.POD_SETS),
    (TRAIN, "{runtimeRef: {name: torch}, trainer: {numNodes: 2}}", "set spec.trainer.resourcesPerNode"),
    (TRAIN, "{trainer: {resourcesPerNode: {requests: {cpu: 1}}}}", "set spec.trainer.numNodes"),
    (TRAIN, "{trainer: {numNodes: 2, resourcesPerNode: {requests: {cpu: 1}}}}", "nvidia.com/gpu (0 for none)"),
    (KSERVE, "{predictor: {sklearn: {storageUri: 'gs://models/iris'}}}", "set spec.predictor.sklearn.resources"),
    (FLINK, f"{{{MANAGERS}}}", "set spec.taskManager.replicas"),
    (SPARK, "{executor: {memory: lots}}", "spec.executor.memory must be a size"),
    (SPARK, "{driver: [1]}", "driver must be a mapping"),
    (VOLCANO, "{}", "spec.tasks is missing"),
    (RAY_JOB, "{submissionMode: SidecarMode}", "pod set head is missing"),
]


def workload(kind, spec, name="web"):
    api_version, kind = kind.split()
    metadata = {"name": name, "namespace": NAMESPACE}
    template = {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": yaml.safe_load(spec)}
    made = app(name)
    return made | {"spec": {"template": template}}


def scene_of(kind, spec, *more, plugin="Gang", mode="Duplicate", replicas_path=None, names="a", annotations=None):
    own = {"controllers": [[keys.SCHEDULER]], "pathDefinition": {"replicasSpec": replicas_path}}
    config = merge(stock.type_config(TypeId(*kind.split())), {"spec": own, "metadata": {"annotations": annotations}})
    status = {"apiResourceTypes": [config["spec"]["sourceType"]], "resources": {"available": {GPU: "99"}}}
    rules = profile(config={plugin: {}} if plugin else {}), policy(mode=mode, schedulingProfile="x")
    return Scene(
        config, *(merge(cluster(name), {"status": status}) for name in names), *rules, workload(kind, spec), *more
    )


@pytest.mark.parametrize(("kind", "spec", "expected"), READ)
def test_what_each_kind_requests(kind, spec, expected):
    demand, replicas = read_demand(TypeId(*kind.split()), workload(kind, spec)["spec"]["template"])
    amounts = (quantity.text(name, demand.full.get(name, 0) * replicas) for name in ("cpu", "memory", GPU))
    assert " ".join((str(sum(count for _, count in demand.pods) * replicas), *amounts)) == expected
    assert not demand.uncounted
    cpu = quantity.nanos(expected.split()[1]) // 10**6
    placed = [scene_of(kind, spec, limit(quota={"cpu": f"{most}m"})).run() for most in (cpu, cpu - 1)]
    assert placed == [{"a": None}, {}]


@pytest.mark.parametrize("plugin", ["Gang", "Proportional", None])
@pytest.mark.parametrize(("kind", "spec", "why"), UNKNOWN)
def test_under_a_quota_an_unknown_request_waits_and_a_placed_one_stays(kind, spec, why, plugin):
    quota = limit(quota={GPU: "8"})
    new = scene_of(kind, spec, quota, plugin=plugin)
    assert new.run() == {}
    assert why in new.decision.message
    assert why in ask(new, "validate")[2]
    assert new.delete(kinds.PLACEMENT_LIMIT, "team").run() == {"a": None}
    new.apply(quota).annotate(keys.MAX_CLUSTERS, "1")  # a trigger
    assert (new.run(), annotation(new.object(), keys.PENDING_REPLICAS)) == ({"a": None}, None)


@pytest.mark.parametrize("field", ["quota", "guaranteed"])
@pytest.mark.parametrize("capped", ["cpu", "memory", GPU, "amd.com/gpu", "pods"])
@pytest.mark.parametrize("named", ["cpu", "memory", GPU])
@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        (TRAIN, "{trainer: {numNodes: 1, resourcesPerNode: GIVEN}}"),
        (KSERVE, "{predictor: {model: {resources: GIVEN}}}"),
    ],
)
def test_what_is_left_to_a_runtime_waits_only_under_a_cap_on_that_resource(kind, spec, named, capped, field):
    cap = merge(limit(), {"spec": {field: {capped: "8"}}})
    scene = scene_of(kind, spec.replace("GIVEN", f"{{limits: {{{named}: 1}}}}"), cap)
    if capped not in (named, "pods"):
        assert scene.run() == {}
        assert f"to include {capped}" in scene.decision.message
        scene.delete(kinds.PLACEMENT_LIMIT, "team")
    assert scene.run() == {"a": None}
    assert scene.apply(cap).annotate(keys.MAX_CLUSTERS, "1").run() == {"a": None}  # a trigger


@pytest.mark.parametrize(
    ("more", "why"),
    [
        ("workerSpec: {pipelineParallelSize: 2}}", "set spec.predictor.workerSpec.containers[0].resources to"),
        ("workerSpec: {pipelineParallelSize: 1}}", ""),
        ("}, transformer: {containers: [{name: c}]}, explainer: {art: {type: SquareAttack}}", ""),
    ],
)
def test_of_a_models_other_pods_only_its_workers_inherit_from_its_runtime(more, why):
    spec = f"{{predictor: {{model: {{resources: {{limits: {{cpu: 1}}}}}}, {more}}}"
    scene = scene_of(KSERVE, spec, limit(quota={"cpu": "8"}))
    assert scene.run() == ({} if why else {"a": None})
    assert why in scene.decision.message


def test_a_workload_that_no_quota_can_count_holds_nothing_and_evicts_nobody():
    def job(name, size, **metadata):
        made = workload(TRAIN, f"{{trainer: {{{size} resourcesPerNode: {{limits: {{{GPU}: 8}}}}}}}}", name)
        return merge(made, {"metadata": metadata})

    scene = scene_of(TRAIN, "{}", report("a", nodes(1, gpus=8)), limit(quota={GPU: "8"}), priority_class("high", 9))
    override = {"targetJobs": [{"name": "node"}], "spec": {"priorityClassName": "high"}}
    scene.apply(merge(job("web", ""), {"spec": {"template": {"spec": {"podTemplateOverrides": [override]}}}}))
    assert scene.run() == {}
    scene.now += 120
    scene.apply(job("next", "numNodes: 1,", annotations={keys.PREEMPTIBLE: "true"}))
    assert [scene.run("next") for _ in range(3)] == [{"a": None}] * 3
    assert not annotation(scene.object(), keys.PREEMPTING)


def test_a_kind_that_is_described_as_having_no_pods_passes_a_quota():
    scene = scene_of(WIDGET, "{}", limit(quota={"cpu": "0"}), annotations={keys.POD_SETS: "[]"}, plugin=None)
    assert scene.run() == {"a": None}


@pytest.mark.parametrize(("state", "expected"), [("STABLE", {"a": None}), ("UPGRADING", {}), ("SUSPENDED", {})])
def test_a_flink_job_frees_its_quota_only_when_it_has_run_to_its_end(state, expected):
    spec = f"{{{MANAGERS}, job: {{}}}}"
    scene = scene_of(FLINK, spec, limit(quota={"cpu": "3"}), workload(FLINK, spec, "worse"))
    assert (scene.run(), scene.run("worse")) == ({"a": None}, {})
    scene.apply(collected({"a": 0}, status={"jobStatus": {"state": "FINISHED"}, "lifecycleState": state}))
    assert scene.run("worse") == expected


SUCCEEDED = {"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"}
FAILED, TIMED_OUT = ({"jobDeploymentStatus": "Failed", "jobStatus": state} for state in ("FAILED", "RUNNING"))
ON_SUCCESS = "deletionStrategy: {onSuccess: {policy: DeleteCluster}, onFailure: {policy: DeleteNone}}"
RULES = """deletionStrategy: {deletionRules: [{policy: DeleteWorkers, condition: {jobStatus: SUCCEEDED}},
    {policy: DeleteCluster, condition: {jobStatus: FAILED, ttlSeconds: 30}},
    {policy: DeleteCluster, condition: {jobDeploymentStatus: Failed, ttlSeconds: 90}}]}"""


def ended_ray_job(more, status):
    spec = f"{{{RAY_CLUSTER}, {SUBMITTER}, {more}}}"
    quota = limit(quota={GPU: "1" if "clusterSelector" in more else "2"})
    scene = scene_of(RAY_JOB, spec, quota, workload(RAY_JOB, spec, "worse"))
    assert (scene.run(), scene.run("worse")) == ({"a": None}, {})
    assert scene.apply(collected({"a": 0}, status=status)).run() == {"a": None}
    return scene


@pytest.mark.parametrize(
    ("more", "status", "delay"),
    [
        ("", SUCCEEDED, math.inf),
        ("ttlSecondsAfterFinished: 60", FAILED, math.inf),
        ("clusterSelector: {ray.io/cluster: shared}", SUCCEEDED, 0),
        ("shutdownAfterJobFinishes: true", TIMED_OUT, 0),
        ("shutdownAfterJobFinishes: true, ttlSecondsAfterFinished: 60", SUCCEEDED, 60),
        ("shutdownAfterJobFinishes: true, ttlSecondsAfterFinished: soon", SUCCEEDED, math.inf),
        (ON_SUCCESS, SUCCEEDED, 0),
        (f"{ON_SUCCESS}, ttlSecondsAfterFinished: 60", SUCCEEDED, 60),
        (f"{ON_SUCCESS}, shutdownAfterJobFinishes: true", FAILED, math.inf),
        (RULES, SUCCEEDED, math.inf),
        (RULES, FAILED, 30),
        (RULES, TIMED_OUT, 90),
    ],
)
def test_a_finished_ray_job_holds_its_quota_while_its_cluster_runs(more, status, delay):
    scene = ended_ray_job(more, status)
    if delay:
        until = scene.now + delay
        assert scene.decision.requeue_at == until
        scene.now += min(delay, 10**6) - 1
        assert (scene.run(), scene.decision.patch, scene.decision.requeue_at) == ({"a": None}, None, until)
        assert scene.run("worse") == {}
        scene.now += 1
        scene.run()
    assert scene.delete(kinds.STATUS, "web").run() == {"a": None}
    assert scene.run("worse") == ({} if delay == math.inf else {"a": None})


def test_a_ray_job_whose_cluster_runs_on_is_never_started_again():
    scene = ended_ray_job("", SUCCEEDED).delete(kinds.STATUS, "web").delete(kinds.PLACEMENT_LIMIT, "team")
    (member,) = (each for each in scene.manifests.values() if each["metadata"]["name"] == "a")
    scene.apply(merge(member, {"metadata": {"name": "b"}}), merge(member, {"spec": {"taints": [DRAINED]}}))
    assert scene.annotate(keys.DISCARD_COPIES, "*").annotate(keys.MAX_CLUSTERS, "2").run() == {"a": None}
    assert scene.run("worse") == {"b": None}


@pytest.mark.parametrize(("edit", "expected"), [("shutdownAfterJobFinishes", {"a": None}), ("suspend", {})])
def test_a_finished_ray_job_frees_its_quota_by_a_shutdown_and_not_by_suspension(edit, expected):
    scene = ended_ray_job("", SUCCEEDED)
    scene.edit({"spec": {"template": {"spec": {edit: True}}}}).run()
    assert scene.run("worse") == expected


def test_postgres_instances_that_must_be_apart_need_a_node_each():
    for rule, expected in (("preferred", {"a": None}), ("required", {})):
        spec = f"{{instances: 3, affinity: {{podAntiAffinityType: {rule}}}}}"
        assert scene_of(POSTGRES, spec, report("a", nodes(2))).run() == expected


def test_a_train_job_follows_its_overrides_for_its_nodes():
    for target, expected in (("dataset-initializer", {"a": None}), ("node", {})):
        override = f"{{targetJobs: [{{name: {target}}}], spec: {{nodeSelector: {{pool: other}}}}}}"
        assert scene_of(TRAIN, f"{{podTemplateOverrides: [{override}]}}", report("a", nodes(2))).run() == expected


@pytest.mark.parametrize(("target", "expected"), [("dataset-initializer", {"a": None}), ("node", {})])
def test_a_train_job_follows_every_runtime_patch_for_its_nodes(target, expected):
    def patch(selector):
        job = {"name": target, "template": {"spec": {"template": {"spec": {"nodeSelector": selector}}}}}
        return {"trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": [job]}}}}

    spec = json.dumps({"runtimePatches": [patch({"pool": "other"}), patch({"disk": "ssd"})]})
    assert scene_of(TRAIN, spec, report("a", nodes(2, labels={"disk": "ssd"}))).run() == expected


@pytest.mark.parametrize("plugin", ["Gang", "Proportional", None])
@pytest.mark.parametrize(("kind", "spec"), [each[:2] for each in READ])
def test_a_request_that_an_earlier_release_took_as_nothing_moves_nothing(kind, spec, plugin):
    """Described as having no pods, a kind is read as that release read it. Its real pods then fill the clusters."""
    tight = limit(quota={"cpu": "1"}), report("a", nodes(1, free=0)), report("b", nodes(1, free=0))
    scene = scene_of(kind, spec, *tight, plugin=plugin, names="ab", annotations={keys.POD_SETS: "[]"})
    before = scene.run()
    (config,) = (each for each in scene.manifests.values() if annotation(each, keys.POD_SETS))
    scene.apply(merge(config, {"metadata": {"annotations": None}}))
    assert before
    assert (scene.run(), scene.decision.patch) == (before, None)


def test_nor_does_its_next_trigger_take_that_for_a_request_that_has_grown():
    spec = "{predictor: {minReplicas: 4, model: {resources: {limits: {cpu: 2}}}}}"
    options = {"plugin": "Proportional", "mode": "Divide", "replicas_path": "spec.predictor.minReplicas", "names": "ab"}
    scene = scene_of(KSERVE, spec, **options).without_guard()
    assert scene.run() == {"a": 2, "b": 2}
    scene.annotate(keys.PLACED_REQUEST, json.dumps({"version": 1, "request": {}})).apply(report("a", nodes(1, free=0)))
    assert scene.annotate(keys.MAX_CLUSTERS, "2").run() == {"a": 2, "b": 2}


@pytest.mark.parametrize("plugin", ["Gang", "Proportional", None])
@pytest.mark.parametrize(
    ("kind", "spec", "path"),
    [
        (RAY_JOB, f"{{{RAY_CLUSTER}}}", "spec.rayClusterSpec.headGroupSpec.template"),
        (KNATIVE, f"{{template: {POD}}}", "spec.template"),
    ],
)
def test_counting_what_an_operator_adds_moves_nothing_from_a_full_cluster_and_quota(kind, spec, path, plugin):
    earlier = {keys.POD_SETS: json.dumps([{"template": path}])}
    scene = scene_of(kind, spec, limit(quota={"cpu": "2"}), plugin=plugin, names="ab", annotations=earlier)
    (placed,) = before = scene.without_guard().run()
    (config,) = (each for each in scene.manifests.values() if annotation(each, keys.POD_SETS))
    scene.apply(merge(config, {"metadata": {"annotations": None}}), report(placed, nodes(1, cpu=2, free=0, gpus=1)))
    assert (scene.run(), scene.decision.patch) == (before, None)
    assert scene.annotate(keys.MAX_CLUSTERS, "1").run() == before  # a trigger
