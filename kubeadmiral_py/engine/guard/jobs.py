"""Rule 7: a job starts again only if that loses nothing, and a divided Job's clusters share its completions."""

from dataclasses import replace

from kubeadmiral_py.api import keys, podspec, workload_kinds
from kubeadmiral_py.api.kinds import TypeId
from kubeadmiral_py.api.text import few
from kubeadmiral_py.engine.framework.apportion import apportion
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Workload
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.model.classes import contents_of, why_it_has_claims
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.status import Delivery
from kubeadmiral_py.engine.model.template import as_count
from kubeadmiral_py.errors import SchedulingError

_JOB = TypeId("batch/v1", "Job")


def as_one_copy(cycle: CycleState, target: ScheduleResult) -> ScheduleResult:
    """A job on a single cluster gains no second copy, as it would once `batch` or maxClusters is dropped."""
    workload, obj = cycle.workload, cycle.workload.source
    is_single = workload.total is None and len(workload.written) == 1 and not obj.pending_replicas
    if not (is_single and len(target.counts) > 1 and _runs_only_jobs(obj)):
        return target
    # Under maxClusters a drain replaces the copy, so a review of its hold must come to the same answer.
    leaving = cycle.index.draining if workload.settings.max_clusters else frozenset()
    kept = min(target.counts, key=lambda name: (name in leaving, name not in workload.written))
    others = few(sorted(target.counts.keys() - {kept}))
    warning = f"it has been started, and a job runs once: to run it on {others} too, create it again"
    return replace(target, counts={kept: target.counts[kept]}, pending=0, warnings=(*target.warnings, warning))


def _runs_only_jobs(obj: FederatedObject) -> bool:
    """A Job beside a Deployment, such as a migration, belongs to each cluster's Application, and runs with each."""
    delivered = contents_of(obj).by_name.values() or (workload_kinds.of(obj.template.type_id),)
    return {bool(kind.endings) for kind in delivered if kind.may_have_pods} == {True}


def with_a_pod_for_each_share(cycle: CycleState, target: ScheduleResult) -> ScheduleResult:
    """A cluster whose parallelism is scaled to 0 would never reach its completions, so the Job would never end."""
    shares = cycle.workload.source.entries.completions()
    if target.feasible is None or not 0 < (cycle.workload.total or 0) < len(shares):
        return target
    idle = sorted(
        name for name in cycle.index.names_at(target.feasible) if name in shares and not target.counts.get(name)
    )
    if not idle or len(shares) > (target.most_replicas or len(shares)):
        return target
    warning = f"it keeps one pod on {few(idle)}, or its completions there would never be reached"
    return replace(target, counts={**target.counts, **dict.fromkeys(idle, 1)}, warnings=(*target.warnings, warning))


def with_completions(cycle: CycleState, target: ScheduleResult, *, always: bool) -> ScheduleResult:
    """A Job's `completions` cannot be changed once it exists, so a cluster keeps the share that it was given."""
    workload = cycle.workload
    if workload.source.template.type_id != _JOB or not (always or workload.source.entries.completions()):
        return target
    spec, shares = (
        podspec.dig(workload.source.template.manifest(), ("spec",)),
        workload.source.entries.completions(),
    )
    completions = as_count(podspec.dig(spec, ("completions",)))
    staying = [name for name in target.counts if name in workload.current]
    new = {name: count or 0 for name, count in target.counts.items() if name not in workload.current}
    if workload.total is None and shares:
        if None in target.counts.values():
            raise SchedulingError(
                "its completions are divided among its clusters, and a Job's completions cannot change: go back to"
                " Divide, or create the Job again"
            )
        return replace(target, completions=shares)
    if workload.total is None or completions is None or (len(target.counts) < 2 and not shares):
        return target
    if new and podspec.dig(spec, ("completionMode",)) == "Indexed":
        raise SchedulingError(
            "an Indexed Job cannot be divided, since every cluster would run the same indexes; use the batch profile,"
            " or maxClusters: 1"
        )
    # A cluster that was given the Job whole does all of it.
    left = completions - sum(shares.get(name, completions) for name in staying)
    given = {name: shares[name] for name in staying if name in shares}
    takers = [name for name, count in new.items() if count][: max(0, left)]
    if takers:
        split = apportion(left, [new[name] for name in takers], [1] * len(takers), [left] * len(takers))
        given |= dict(zip(takers, split, strict=True))
    counts = {name: count for name, count in target.counts.items() if name in staying or name in takers}
    result = replace(target, counts=counts, completions=given)
    if left > 0 and staying and not takers:
        result.warnings += (f"{left} of its {completions} completions are lost with the cluster that it left",)
    return result


def may_yield(workload: Workload) -> bool:
    """Whether it may be deleted to make way for other work: it says so, or it is suspended and has nothing to lose."""
    obj = workload.source
    if obj.is_preemptible:
        return True
    is_marked = obj.annotations.get(keys.STATEFUL) or obj.template.annotation(keys.STATEFUL)
    if keys.SUSPENDED not in obj.annotations or is_marked or why_it_has_claims(obj.template):
        return False
    members = workload.status.members() if workload.status else {}
    for name in workload.written.keys() & {*members, *Delivery.decode(obj.delivery).by_cluster()}:
        # A Job that is created again repeats the pods that had succeeded. Of other kinds, we cannot tell.
        member = members.get(name) if obj.template.type_id == _JOB else None
        if member is None or member.error or member.counts.get("status.succeeded"):
            return False
        if not member.conditions.get("Suspended"):  # the suspension has not reached it, so it may be running
            return False
    return True
