"""How many of a workload's replicas are available in each cluster, as far as can be known from what is reported."""

from typing import NamedTuple

from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.model.status import DELIVERED, Delivery, MemberStatus


class Availability(NamedTuple):
    """Of the replicas that are written for one cluster. Those that are in neither count are unknown."""

    available: int = 0
    unavailable: int = 0
    doubt: str = ""  # why not all of them are available


def is_down(cycle: CycleState, cluster: str) -> bool:
    """Whether it is known to be unready or gone. A cluster that has said nothing may be running everything."""
    position = cycle.index.positions.get(cluster)
    if position is None:
        return True
    traits = cycle.index.traits[position]
    return traits.terminating or not (traits.ready or traits.silent)


def availability(cycle: CycleState, generation: int = 0) -> dict[str, Availability]:
    """For each cluster that has replicas written. Reports from before the object's `generation` are not believed."""
    workload = cycle.workload
    obj, path = workload.source, workload.config.available_path
    delivery, members = Delivery.decode(obj.delivery), workload.status.members() if workload.status else {}
    delivered, is_synced = delivery.by_cluster(), delivery.has_reached(min(generation, obj.generation))
    found = {}
    for name, written in obj.running(workload.written).items():
        entry = delivered.get(name)
        if is_down(cycle, name):
            found[name] = Availability(0, written, "it is not ready")
        elif name in cycle.index.gaps:
            found[name] = Availability(doubt=f"it {cycle.index.gaps[name]}")
        elif not is_synced:
            found[name] = Availability(doubt="KubeAdmiral is sending it the new placement")
        elif not path and entry and entry.status == DELIVERED:
            found[name] = Availability(written)
        else:
            found[name] = _reported(members.get(name), path, written, entry.last_observed_generation if entry else 0)
        if entry and entry.status != DELIVERED and found[name].doubt and not is_down(cycle, name):
            found[name] = found[name]._replace(doubt=f"its delivery is {entry.status}")
    return found


def _reported(member: MemberStatus | None, path: str, written: int, delivered_generation: int) -> Availability:
    if not path:
        return Availability(doubt="it has not been delivered")
    if member is None:
        return Availability(doubt="no CollectedStatus has an entry for it")
    if member.error:
        return Availability(doubt=f"its status has an error: {member.error:.200}")
    if not member.is_current or (member.generation or delivered_generation) < delivered_generation:
        return Availability(doubt="its status is out of date")
    available = min(member.counts.get(path, 0), written)
    # An entry from before the cluster was given more replicas says nothing of those.
    is_about_all = member.counts.get("spec.replicas", written) >= written
    doubt = f"{available} of {written} are available" if available < written else ""
    return Availability(available, written - available if is_about_all else 0, doubt)
