"""Workloads for which a whole copy on each cluster is seldom what was meant."""

from kubeadmiral_py.api.kinds import TypeId
from kubeadmiral_py.engine import Template
from kubeadmiral_py.offline import stock

# Job, CronJob and the training jobs, such as PyTorchJob, are known by the end of their kind.
_RUN_TO_COMPLETION = ("Job", "JobSet", "Workflow", "SparkApplication")


def is_job(type_id: TypeId) -> bool:
    return type_id.kind.endswith(_RUN_TO_COMPLETION)


def has_replicas(template: Template) -> bool:
    """A custom kind may keep its counts deeper, as a RayCluster does for each group of workers."""
    if template.usual_replicas is not None:
        return True
    return template.type_id not in stock.TYPES and b'"replicas":' in template.encoded()
