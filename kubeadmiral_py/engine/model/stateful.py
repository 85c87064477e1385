"""Which workloads have state that a move loses, and so must never run in two places at once."""

from kubeadmiral_py.api import keys, podspec
from kubeadmiral_py.engine.model.federated import FederatedObject

_KINDS = frozenset({"Job", "CronJob", "StatefulSet", "PersistentVolumeClaim", "RayJob", "JobSet"})
_TRAINING_GROUPS = ("kubeflow.org/", "trainer.kubeflow.org/")


def why_stateful(obj: FederatedObject) -> str:
    """Such as "it is a Job", or empty if it is not stateful."""
    template, type_id = obj.template.manifest(), obj.template.type_id
    # KubeAdmiral leaves the annotation on the workload, so it is found in the template.
    said = obj.annotations.get(keys.STATEFUL) or podspec.dig(template, ("metadata", "annotations", keys.STATEFUL))
    if said in ("true", "false"):
        return f"it is annotated {keys.STATEFUL}" if said == "true" else ""
    if type_id.kind in _KINDS or (type_id.api_version.startswith(_TRAINING_GROUPS) and type_id.kind.endswith("Job")):
        return f"it is a {type_id.kind}"
    pod_path = podspec.pod_path(type_id)
    volumes = podspec.dig(template, (*(("spec", "template") if pod_path is None else pod_path), "spec", "volumes"))
    for volume in volumes if isinstance(volumes, list) else ():
        if claim := podspec.dig(volume, ("persistentVolumeClaim", "claimName")):
            return f"it mounts the PersistentVolumeClaim {claim}"
    return ""
