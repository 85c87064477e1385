"""Filters on what a cluster is, and on the lists that name it."""

from kubeadmiral_py.engine.framework.cycle_state import Cycle
from kubeadmiral_py.engine.framework.interfaces import Verdict
from kubeadmiral_py.engine.model.fleet import Mask


def api_resources(cycle: Cycle, _: Mask) -> Verdict:
    serving = cycle.layout.serving(cycle.workload.config.type_id)
    if cycle.course.frozen:  # a cluster that cannot be reached may report no types
        serving = serving | cycle.layout.named(cycle.course.frozen)
    return Verdict(serving, "cluster(s) didn't support this APIVersion")


def placement_list(cycle: Cycle, _: Mask) -> Verdict | None:
    names, layout = cycle.workload.settings.listed.clusters, cycle.layout
    if not names:
        return None
    return Verdict(layout.memo(("named", names), lambda: layout.named(names)), "cluster(s) were not in placement list")


def ready(cycle: Cycle, _: Mask) -> Verdict:
    return Verdict(cycle.layout.ready | cycle.current, "cluster(s) were unready")


def terminating(cycle: Cycle, _: Mask) -> Verdict:
    return Verdict(~cycle.layout.terminating, "cluster(s) were terminating")


def evicted(cycle: Cycle, _: Mask) -> Verdict | None:
    names = [name for name, until in cycle.workload.migration.unavailable_until.items() if cycle.now < until]
    if not names:
        return None
    return Verdict(~cycle.layout.named(names), "cluster(s) were evicted due to custom migration configuration")
