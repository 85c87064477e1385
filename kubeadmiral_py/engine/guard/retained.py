"""Rule 3 where a member's autoscaler owns a count that we cannot raise.

That is so under KubeAdmiral's `retain-replicas`, and for an Application's workloads other than the counted one.
A copy that is larger than what replaces it therefore stays until it shrinks, or the user consents.
"""

from kubeadmiral_py.api import keys, placements
from kubeadmiral_py.engine.formats.moves import Move
from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.model.classes import consent
from kubeadmiral_py.engine.model.running import available_count, retains_replicas, running


def larger_copies(cycle: CycleState, move: Move) -> dict[str, str]:
    """The clusters that the move leaves and that must stay for now, each with the reason."""
    workload, obj = cycle.workload, cycle.workload.source
    if not retains_replicas(obj):
        return {}
    present = running(obj, workload.config, workload.status)
    present = {name: each for name, each in present.items() if not cycle.index.is_down(name)}
    staying = {name: each.available or 0 for name, each in present.items() if name in move.target}
    new = move.target.keys() - move.origin.keys()
    replacing = sum(staying.get(name, 0) for name in new)
    if not new and workload.total is None:
        replacing = max(staying.values(), default=0)  # the user wants fewer copies
    leaving = (present.keys() & move.origin.keys()) - move.target.keys() - consent(obj, present)
    found, floors = {}, cycle.constraints.floors
    for name in sorted(leaving):
        if (pods := present[name].available) is None:
            found[name] = _unknown(name)
        elif pods > replacing:
            found[name] = _too_large(name, pods, replacing)
        elif any(each.worst_case(staying) < each.least <= each.worst_case(staying | {name: pods}) for each in floors):
            found[name] = f"without the pods on {name}, too few would be left after a loss"
        else:
            replacing -= pods if new else 0
    return found


def larger_old_copy(cycle: CycleState, cluster: str) -> str:
    """Why a copy that was left behind on this cluster must stay, if it must."""
    workload, obj, index = cycle.workload, cycle.workload.source, cycle.index
    present = running(obj, workload.config, workload.status)
    others = [each.available or 0 for name, each in present.items() if name != cluster and not index.is_down(name)]
    replacing = max(others, default=0) if workload.total is None else sum(others)
    member = workload.status.members().get(cluster) if workload.status else None
    if member is None or member.error or (pods := available_count(workload.config, member)) is None:
        return _with_advice(cycle, cluster, _unknown(cluster))
    return _with_advice(cycle, cluster, _too_large(cluster, pods, replacing)) if pods > replacing else ""


def with_added_pods(cycle: CycleState, move: Move) -> dict[str, str]:
    """The same for clusters on which autoscalers have added pods to an Application's other workloads."""
    members = cycle.workload.status.members() if cycle.workload.status else {}
    leaving = (members.keys() & cycle.workload.written.keys()) - move.target.keys()
    return {
        name: f"autoscalers have added {added} pods to its Application's other workloads on {name}"
        for name in sorted(leaving - consent(cycle.workload.source, leaving))
        if (added := members[name].pods_added_beside) and not cycle.index.is_down(name)
    }


def waits_for(cycle: CycleState, move: Move) -> str:
    staying = larger_copies(cycle, move) | with_added_pods(cycle, move)
    return next((_with_advice(cycle, name, why) for name, why in staying.items()), "")


def _unknown(cluster: str) -> str:
    return f"how many pods run on {cluster} is unknown"


def _too_large(cluster: str, pods: int, replacing: int) -> str:
    return f"{cluster} runs {pods} pods, and only {replacing} are available to replace them"


def _with_advice(cycle: CycleState, cluster: str, why: str) -> str:
    obj = cycle.workload.source
    who = f"Under {keys.RETAIN_REPLICAS} the" if retains_replicas(obj) else "The"
    return (
        f"{why}. {who} scheduler cannot add any: raise the autoscaler's minReplicas,"
        f" or stop those pods with `kubeadmiral-py discard {placements.as_written(obj.key)} --from {cluster}`"
    )
