"""The pods that operators make from their own fields, as pod templates. `workload_kinds.py` picks the reader.

Where an operator scales its pods by itself, they count at their minimum, and as at least one.
"""

import math
import re
from itertools import product
from typing import Any

from kubeadmiral_py.api import keys, quantity
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.api.limits import MIB
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.api.podsets import Found, Inheriting, PodSets, at, count_at, items_at, with_container
from kubeadmiral_py.api.selectors import HOSTNAME_LABEL, REQUIRED

_POD_FIELDS = ("nodeSelector", "tolerations", "affinity", "priorityClassName", "hostNetwork", "resourceClaims")
_JAVA_SIZE = re.compile(r"(\d{1,18}) *(?:([kmgtp])b?|(b))?", re.ASCII | re.IGNORECASE)
_SPARK_LEAST_OVERHEAD = 384 * MIB
_QUEUE_PROXY = "queue.sidecar.serving.knative.dev/"
_KSERVE_DEFAULTS = {keys.CPU: "1", keys.MEMORY: "2Gi"}
_KSERVE_SERVERS = (
    *("model", "sklearn", "xgboost", "lightgbm", "tensorflow", "pytorch", "triton", "onnx", "huggingface", "pmml"),
    *("paddle", "art"),
)


def _mapping(value: Any, path: str = "") -> Manifest:
    found = at(value, path)
    if found is not None and not isinstance(found, dict):
        raise ValueError(f"{path or 'a field'} must be a mapping, not {found!r:.40}")
    return {name: inner for name, inner in (found or {}).items() if inner is not None}


def _pod_fields(value: Any) -> Manifest:
    return {name: inner for name, inner in _mapping(value).items() if name in (*_POD_FIELDS, "initContainers")}


def _template(spec: Manifest, containers: list[Any], labels: Any = None) -> Manifest:
    return {"metadata": {"labels": labels or {}}, "spec": spec | {"containers": containers}}


def _requests(container: Any) -> Manifest:
    return _mapping(container, "resources.limits") | _mapping(container, "resources.requests")


def _requesting(container: Any, requests: Manifest) -> Manifest:
    return _mapping(container) | {"resources": _mapping(container, "resources") | {"requests": requests}}


def _inheriting(field: str, container: Any, *derived: str) -> Inheriting:
    return Inheriting(field, frozenset((*_requests(container), *derived)))


def _first(*values: Any) -> Any:
    return next((value for value in values if value is not None), None)


def _number(value: Any, field: str) -> int:
    """A count that may be written as text, as in an annotation or a configuration map."""
    if not re.fullmatch(r"\d{1,9}", text := str(value).strip(), re.ASCII):
        raise ValueError(f"{field} must be an integer, 0 or more, not {value!r:.40}")
    return int(text)


def _java_bytes(value: Any, field: str, bare_unit: int) -> int:
    """A size as Spark and Flink write it, where `512m` is 512 MiB. Flink also takes a quantity, such as `2Gi`."""
    if match := _JAVA_SIZE.fullmatch(str(value).strip()):
        number, prefix, in_bytes = match.groups()
        return int(number) * (
            1 << 10 * "bkmgtp".index((prefix or in_bytes).lower()) if prefix or in_bytes else bare_unit
        )
    try:
        return quantity.in_units(keys.MEMORY, quantity.nanos(value))
    except ValueError:
        raise ValueError(f"{field} must be a size such as 512m or 2g, not {value!r:.40}") from None


def of_train_job(job: Manifest) -> PodSets:
    """What a TrainJob leaves out, even one resource, comes from its runtime, which is in the member."""
    spec, pod = _mapping(job, "spec"), dict[str, Any]()
    for override in (*items_at(spec, "podSpecOverrides"), *items_at(spec, "podTemplateOverrides")):
        if any(at(target, "name") == "node" for target in items_at(override, "targetJobs")):
            pod = merge(pod, _pod_fields(at(override, "spec") or override))
    for patch in items_at(spec, "runtimePatches"):
        for target in items_at(patch, "trainingRuntimeSpec.template.spec.replicatedJobs"):
            if at(target, "name") == "node":
                pod = merge(pod, _pod_fields(at(target, "template.spec.template.spec")))
    main = {"name": "node", "resources": _mapping(spec, "trainer.resourcesPerNode")}
    is_sized = at(spec, "trainer.numNodes") is not None
    return PodSets.of(
        [Found("node", _template(pod, [main]), count_at(spec, "trainer.numNodes"))],
        "" if is_sized else "its size is left to its runtime; set spec.trainer.numNodes",
        (_inheriting("spec.trainer.resourcesPerNode", main),),
    )


def of_volcano_job(job: Manifest) -> PodSets:
    sets, of_job = [], _pod_fields(at(job, "spec"))
    for task in items_at(job, "spec.tasks"):
        template = _mapping(task, "template")
        template |= {"spec": of_job | _mapping(template, "spec")} if "spec" in template else {}
        sets.append(Found(str(at(task, "name")), template, count_at(task, "replicas", 0)))
    if not sets:
        raise ValueError("spec.tasks is missing")
    return PodSets(sets, 1)


def of_spark_application(application: Manifest) -> PodSets:
    spec = _mapping(application, "spec")
    conf, dynamic = _mapping(spec, "sparkConf"), _mapping(spec, "dynamicAllocation")
    counts = [_first(at(spec, "executor.instances"), conf.get("spark.executor.instances"), 1)]
    if dynamic.get("enabled") is True or str(conf.get("spark.dynamicAllocation.enabled")).lower() == "true":
        fields = ("initialExecutors", "minExecutors")
        counts += [1, *(_first(dynamic.get(name), conf.get(f"spark.dynamicAllocation.{name}"), 0) for name in fields)]
    executors = max(_number(count, "the number of executors") for count in counts)
    return PodSets([_spark_pods(spec, "driver", 1), _spark_pods(spec, "executor", executors)], 1)


def _spark_pods(spec: Manifest, role: str, count: int) -> Found:
    own, conf = _mapping(spec, role), _mapping(spec, "sparkConf")

    def setting(field: str, default: Any = None) -> Any:
        return _first(own.get(field), conf.get(f"spark.{role}.{field}"), default)

    memory = _java_bytes(setting("memory", "1g"), f"spec.{role}.memory", MIB)
    if (overhead := setting("memoryOverhead")) is not None:
        memory += _java_bytes(overhead, f"spec.{role}.memoryOverhead", MIB)
    else:
        usual = "0.4" if spec.get("type") in ("Python", "R") else "0.1"
        shared = _first(spec.get("memoryOverheadFactor"), conf.get("spark.kubernetes.memoryOverheadFactor"), usual)
        factor = quantity.nanos(setting("memoryOverheadFactor", shared))
        memory += max(memory * factor // quantity.NANO // MIB * MIB, _SPARK_LEAST_OVERHEAD)
    extras = {
        "spark.executor.pyspark.memory": (spec.get("type") == "Python", MIB),
        "spark.memory.offHeap.size": (str(conf.get("spark.memory.offHeap.enabled")).lower() == "true", 1),
    }
    for name, (applies, unit) in extras.items():
        memory += _java_bytes(conf.get(name, 0), name, unit) if applies and role == "executor" else 0
    cpu = _first(own.get("coreRequest"), conf.get(f"spark.kubernetes.{role}.request.cores"), setting("cores", 1))
    limits = {keys.MEMORY: str(memory)}
    if (most := _first(own.get("coreLimit"), conf.get(f"spark.kubernetes.{role}.limit.cores"))) is not None:
        limits[keys.CPU] = most
    if vendor := conf.get(f"spark.{role}.resource.gpu.vendor"):
        limits[f"{vendor}/gpu"] = conf.get(f"spark.{role}.resource.gpu.amount", 0)
    if gpu := _mapping(own, "gpu"):
        limits[str(gpu.get("name", keys.GPU))] = gpu.get("quantity", 0)
    base = _mapping(own, "template.spec")
    first, *others = items_at(base, "containers") or [{}]
    resources = {"limits": _mapping(first, "resources.limits") | limits}
    main = _requesting({"name": role, "resources": resources}, _requests(first) | limits | {keys.CPU: cpu})
    pod = base | _pod_fields(spec) | _pod_fields(own)
    labels = {"spark-role": role} | _mapping(own, "template.metadata.labels") | _mapping(own, "labels")
    return Found(role, _template(pod, [main, *others, *items_at(own, "sidecars")], labels), count)


def of_flink_deployment(deployment: Manifest) -> PodSets:
    spec = _mapping(deployment, "spec")
    slots = max(1, _number(_flink_setting(spec, "taskmanager.numberOfTaskSlots", 1), "taskmanager.numberOfTaskSlots"))
    parallelism = count_at(spec, "job.parallelism", 0) or _flink_setting(spec, "parallelism.default", 1)
    given = count_at(spec, "taskManager.replicas", 0)  # the operator takes 0 as unset
    managers = given or math.ceil(_number(parallelism, "parallelism.default") / slots)
    sets = [
        _flink_pods(spec, "jobManager", 1, count_at(spec, "jobManager.replicas") or 1),
        _flink_pods(spec, "taskManager", slots, managers),
    ]
    lacking = [f"spec.{each.name}.resource.memory" for each in sets if not _flink_memory_is_known(each)]
    if "job" not in spec and not given:
        lacking.append("spec.taskManager.replicas")  # a session cluster starts them as jobs arrive
    return PodSets(sets, 1, f"its size is left to the operator; set {' and '.join(lacking)}" if lacking else "")


def _flink_memory_is_known(pods: Found) -> bool:
    return keys.MEMORY in _requests(at(pods.template, "spec.containers.0"))


def _flink_setting(spec: Manifest, name: str, default: Any = None) -> Any:
    """Flink's configuration may be flat or nested."""
    conf = _mapping(spec, "flinkConfiguration")
    found = _first(conf.get(name), at(conf, name))
    return default if found is None or isinstance(found, dict) else found


def _flink_pods(spec: Manifest, role: str, default_cpu: int, count: int) -> Found:
    own, component = _mapping(spec, role), role.lower()
    pod, labels, containers = dict[str, Any](), {"component": component}, dict[str, Manifest]()
    for template in (at(spec, "podTemplate"), at(own, "podTemplate")):
        pod |= _mapping(template, "spec")
        labels |= _mapping(template, "metadata.labels")
        for container in items_at(template, "spec.containers"):
            containers.setdefault(str(at(container, "name")), {}).update(_mapping(container))
    main = containers.pop("flink-main-container", {})
    cpus = (_flink_setting(spec, f"kubernetes.{component}.cpu{suffix}") for suffix in (".amount", ""))
    memory = _first(at(own, "resource.memory"), _flink_setting(spec, f"{component}.memory.process.size"))
    given = {
        keys.CPU: _first(at(own, "resource.cpu"), *cpus),
        keys.MEMORY: None if memory is None else str(_java_bytes(memory, f"spec.{role}.resource.memory", 1)),
        keys.EPHEMERAL_STORAGE: at(own, "resource.ephemeralStorage"),
    }
    requests = {keys.CPU: default_cpu} | _requests(main) | _mapping(given) | _requests(own)
    main |= {"resources": {"requests": requests, "limits": requests | _mapping(own, "resources.limits")}}
    return Found(role, _template(pod, [main, *containers.values()], labels), count)


def of_knative_service(service: Manifest) -> PodSets:
    template = at(service, "spec.template")
    annotations = _mapping(template, "metadata.annotations")
    least = _first(*(annotations.get(f"autoscaling.knative.dev/{name}") for name in ("min-scale", "minScale")), 1)
    template = with_container(template, "queue-proxy", _queue_proxy_resources(annotations))
    return PodSets.of([Found("main", template, max(1, _number(least, "autoscaling.knative.dev/min-scale")))])


def _queue_proxy_resources(annotations: Manifest) -> Manifest:
    """What Knative's sidecar asks for. A size given as a percentage counts as the most that it can come to."""
    is_share = any(_QUEUE_PROXY + name in annotations for name in ("resource-percentage", "resourcePercentage"))
    resources = {"requests": {keys.CPU: "100m", keys.MEMORY: "200Mi"} if is_share else {keys.CPU: "25m"}, "limits": {}}
    for name, bound in product((keys.CPU, keys.MEMORY, keys.EPHEMERAL_STORAGE), ("request", "limit")):
        if amount := annotations.get(f"{_QUEUE_PROXY}{name}-resource-{bound}"):
            resources[f"{bound}s"][name] = amount
    return resources


def of_inference_service(service: Manifest) -> PodSets:
    """A predictor's model and workers take what they leave out from a ServingRuntime. The rest have fixed defaults."""
    sets, inheriting = list[Found](), list[Inheriting]()
    if at(service, "spec.predictor") is None:
        raise ValueError("spec.predictor is missing")
    for role in ("predictor", "transformer", "explainer"):
        if not (own := _mapping(service, f"spec.{role}")):
            continue
        server = next((name for name in _KSERVE_SERVERS if name in own), None)
        main, *others = [own[server], *items_at(own, "containers")] if server else items_at(own, "containers") or [{}]
        containers = [_with_kserve_defaults(main), *others]
        replicas, workers = max(1, count_at(own, "minReplicas")), list[Found]()
        if "workerSpec" in own:
            containers[0], workers = _multi_node(containers[0], _mapping(own, "workerSpec"), replicas)
        if server and role == "predictor":
            gpus = [name for name in _requests(containers[0]) if "/" in name]
            inheriting.append(_inheriting(f"spec.{role}.{server}.resources", main, *gpus))
            if any(each.pods for each in workers):
                worker = at(own, "workerSpec.containers.0")
                inheriting.append(_inheriting(f"spec.{role}.workerSpec.containers[0].resources", worker, *gpus))
        sets += [Found(role, _template(_pod_fields(own), containers, own.get("labels")), replicas), *workers]
    return PodSets.of(sets, inheriting=tuple(inheriting))


def _with_kserve_defaults(container: Any) -> Manifest:
    requests = _KSERVE_DEFAULTS | _requests(container)
    return {"resources": {"requests": requests, "limits": requests | _mapping(container, "resources.limits")}}


def _multi_node(head: Manifest, spec: Manifest, replicas: int) -> tuple[Manifest, list[Found]]:
    """The head's container, and the workers that make up `tensorParallelSize` times `pipelineParallelSize` GPUs."""
    worker = _with_kserve_defaults(at(spec, "containers.0"))
    resource = next((name for name in _requests(head) | _requests(worker) if "/" in name), keys.GPU)
    on_head, on_worker = (_number(_requests(each).get(resource, 0), resource) for each in (head, worker))
    total = max(1, count_at(spec, "tensorParallelSize")) * max(1, count_at(spec, "pipelineParallelSize"))
    if on_worker and max(on_head, on_worker) >= total:
        on_head, count = total, 0
    elif on_worker:
        count = (total - 1) // on_worker
        on_head = on_head or total - count * on_worker
    else:  # a pod that asks for no GPU gets one
        on_head, on_worker = on_head or 1, 1
        count = max(0, total - on_head)
    head, worker = (
        _requesting(each, _requests(each) | {resource: n}) for each, n in ((head, on_head), (worker, on_worker))
    )
    return head, [Found("worker", _template(_pod_fields(spec), [worker]), count * replicas)]


def of_postgres_cluster(cluster: Manifest) -> PodSets:
    spec, labels = _mapping(cluster, "spec"), {"cnpg.io/cluster": str(at(cluster, "metadata.name"))}
    rules = _mapping(spec, "affinity")
    terms = items_at(rules, f"additionalPodAntiAffinity.{REQUIRED}")
    if rules.get("podAntiAffinityType") == "required" and rules.get("enablePodAntiAffinity") is not False:
        terms.append(
            {"labelSelector": {"matchLabels": labels}, "topologyKey": rules.get("topologyKey") or HOSTNAME_LABEL}
        )
    affinity = {"nodeAffinity": rules.get("nodeAffinity"), "podAntiAffinity": {REQUIRED: terms}}
    pod = _pod_fields(spec) | _pod_fields(rules) | {"affinity": _mapping(affinity)}
    template = _template(pod, [{"name": "postgres", "resources": _mapping(spec, "resources")}], labels)
    return PodSets.of([Found("instance", template, count_at(spec, "instances"))])
