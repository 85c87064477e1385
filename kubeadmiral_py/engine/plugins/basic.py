"""Filters on what a cluster is, and on the lists that name it."""

from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.framework.verdict import Verdict
from kubeadmiral_py.engine.model.fleet import Mask


def api_resources(cycle: CycleState, _: Mask) -> Verdict:
    """APIResources: refuse the clusters that do not serve the workload's type."""
    serving = cycle.index.serving(cycle.workload.config.type_id)
    if cycle.constraints.pinned:  # a cluster that cannot be reached may report no types
        serving = serving | cycle.index.named(cycle.constraints.pinned)
    return Verdict(serving, "cluster(s) didn't support this APIVersion")


def placement_list(cycle: CycleState, _: Mask) -> Verdict | None:
    """PlacementFilter: if there is a placement list, refuse the clusters that are not on it."""
    names, index = cycle.workload.settings.listed.clusters, cycle.index
    if not names:
        return None
    return Verdict(index.memo(("named", names), lambda: index.named(names)), "cluster(s) were not in placement list")


def ready(cycle: CycleState, _: Mask) -> Verdict:
    """ClusterReady: an unready cluster gets no new workload, but keeps those that it has."""
    return Verdict(cycle.index.ready | cycle.current, "cluster(s) were unready")


def terminating(cycle: CycleState, _: Mask) -> Verdict:
    """ClusterTerminating: refuse the clusters that are being deleted."""
    return Verdict(~cycle.index.terminating, "cluster(s) were terminating")


def evicted(cycle: CycleState, _: Mask) -> Verdict | None:
    """ClusterEvicted: refuse the clusters that a workload migration names, until its `validUntil`."""
    names = [name for name, until in cycle.workload.migration.unavailable_until.items() if cycle.now < until]
    if not names:
        return None
    return Verdict(~cycle.index.named(names), "cluster(s) were evicted due to custom migration configuration")
