"""Why a cluster does not run what was decided. Each reason is public, as that of the condition Delivered."""

from typing import NamedTuple

from kubeadmiral_py.api import keys, placements
from kubeadmiral_py.api.reported_workloads import Workload
from kubeadmiral_py.argocd.applications import Application

_TIME_TO_ARRIVE = 30.0
_TIME_TO_GENERATE = 60.0


class Trouble(NamedTuple):
    """The message names the cause, and then what to change."""

    reason: str
    message: str
    patience: float = 0  # for how many seconds it is normal, and not yet a problem


def no_application(placement: str) -> Trouble:
    message = (
        f"no Application has this destination and the label {keys.PLACEMENT_LABEL}={placement}. Check the"
        " ApplicationSet: it must be in Argo CD's own namespace, and Argo CD must be 3.3.9 or later. If it is new or"
        " has just been edited, Argo CD may take three minutes to try it again"
    )
    return Trouble("NoApplication", message, _TIME_TO_GENERATE)


def deleting(application: Application) -> Trouble:
    return Trouble(placements.REMOVING, f"waiting for Application {application.name} to be deleted")


def never_dropped(application: Application) -> Trouble:
    message = (
        f"Application {application.name} is on a cluster that the Placement neither lists nor has dropped, so no"
        " ApplicationSet may delete it. Undo the edit of its ApplicationSet or cluster, or delete it yourself,"
        " which deletes its data"
    )
    return Trouble("DeletionRefused", message)


def delivered_twice(old: Application, new: Application, workload: str) -> Trouble:
    message = (
        f"Applications {old.name} and {new.name} both deliver {workload}, and undo each other's counts. Remove the"
        " one that is no longer generated with `argocd app delete --cascade=false`, which keeps its resources"
    )
    return Trouble("DeliveredTwice", message, _TIME_TO_ARRIVE)


def workload_missing(lacking: str, other_cluster: str) -> Trouble:
    message = f"it is Synced, but lacks {lacking} that {other_cluster} has. Add that to this cluster's manifests"
    return Trouble("WorkloadMissing", message, _TIME_TO_ARRIVE)


def left_running(name: str) -> Trouble:
    message = (
        f"{name} was left running when its Application was deleted. Delete it there, and remove"
        " preserveResourcesOnDeletion from the ApplicationSet"
    )
    return Trouble(placements.LEFT_RUNNING, message)


def bad_report(flaw: str) -> Trouble:
    advice = "Check the agent, or delete its WorkloadReport if you have removed it"
    return Trouble("ReportUnusable", f"the agent's report {flaw}, so the pods are unknown. {advice}")


def not_reported(name: str) -> Trouble:
    return Trouble("NotReported", f"the agent does not find {name}", _TIME_TO_ARRIVE)


def not_serving(name: str) -> Trouble:
    return Trouble("Incomplete", f"{name}, of the same Application, has no available pod", 4 * _TIME_TO_ARRIVE)


def partly_serving(name: str, workload: Workload) -> Trouble:
    message = f"{name}, of the same Application, has {workload.available} of {workload.desired} pods available"
    return Trouble("Incomplete", message, 4 * _TIME_TO_ARRIVE)


def not_healthy(message: str) -> Trouble:
    return Trouble("Incomplete", message, 4 * _TIME_TO_ARRIVE)


def not_generated_by(application_set: str) -> Trouble:
    message = f"ApplicationSet {application_set} has Applications of this Placement elsewhere, but none here"
    return Trouble("Incomplete", message, 4 * _TIME_TO_GENERATE)


def of_template(application: Application) -> Trouble | None:
    """A mistake in the ApplicationSet, after which only an agent can tell how many pods run."""
    if application.replicas is None:
        return Trouble("NoCount", f"Application {application.name} has no count in {keys.APPLICATION_REPLICAS}")
    if application.may_have_wrong_count:
        risk = f"Argo CD may render {application.name} with another Application's count"
        return Trouble("CountsMixedUp", f"{risk}. Set kustomize.namespace in the ApplicationSet")
    return None


def without_agent(application: Application) -> Trouble | None:
    """A set-up in which Synced and Healthy does not mean that the count is running, or will stop."""
    if application.has_autoscaler:
        cause, advice = "has an autoscaler", "Run the agent there, and write the count to the autoscaler's minimum"
    elif application.ignores_replicas:
        cause, advice = "ignores differences in replicas", "Remove that from ignoreDifferences, or run the agent there"
    elif application.preserves_resources:
        cause = "would leave its pods running when it is deleted"
        advice = "Remove preserveResourcesOnDeletion from the ApplicationSet, or run the agent there"
    else:
        return None
    return Trouble("PodsUnknown", f"Application {application.name} {cause}, and no agent counts its pods. {advice}")


def of_sync(application: Application, decided: int) -> Trouble | None:
    if application.replicas != decided:
        message = f"waiting for the ApplicationSet to give {application.name} the count {decided}"
        message += ". If it is no longer generated, delete it yourself"
        return Trouble("NotGenerated", message, _TIME_TO_GENERATE)
    return None if application.is_current else not_synced(application)


def not_synced(application: Application) -> Trouble:
    why = f": {application.error}" if application.error else ""
    return Trouble("NotSynced", f"waiting for Application {application.name} to be synced{why}", _TIME_TO_ARRIVE)


def has_count(workload: Workload, count: int) -> bool:
    """An autoscaler's minimum cannot be 0."""
    return workload.autoscaler.min_replicas == max(1, count) if workload.autoscaler else workload.desired == count


def of_count(application: Application, name: str, workload: Workload, decided: int) -> Trouble | None:
    """Why the decision has not reached the workload, or will not stay in force."""
    bounds = workload.autoscaler
    if bounds and decided > bounds.max_replicas:
        message = f"{name} is given {decided} replicas, and its autoscaler's maxReplicas is {bounds.max_replicas}"
        return Trouble("AboveMaximum", f"{message}. Raise that, or add a cluster")
    is_reset = workload.has_applied_count and not (application.ignores_replicas and application.respects_ignored)
    if bounds and is_reset:
        advice = "Remove replicas from its manifest, and write the count to the autoscaler's minReplicas"
        return Trouble("AutoscalerOverruled", f"each sync of {name} undoes its autoscaler's work. {advice}")
    if has_count(workload, decided):
        return None
    if waiting := of_sync(application, decided):
        return waiting
    if bounds:
        found, advice = f"its autoscaler's minReplicas is {bounds.min_replicas}", "Write the count to minReplicas"
    elif application.ignores_replicas:
        found, advice = f"it has {workload.desired}", "Remove replicas from ignoreDifferences"
    else:
        found, advice = f"it has {workload.desired}", "Write the count to its replicas"
    message = f"{name} is given {decided} replicas, but {found}. {advice} in the ApplicationSet"
    return Trouble("CountNotApplied", message, _TIME_TO_ARRIVE)
