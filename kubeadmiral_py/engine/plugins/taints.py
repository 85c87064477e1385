"""TaintToleration."""

from kubeadmiral_py.api.selectors import NO_EXECUTE, NO_SCHEDULE, PREFER_NO_SCHEDULE
from kubeadmiral_py.engine.framework.cycle_state import Cycle
from kubeadmiral_py.engine.framework.interfaces import MAX_SCORE, Verdict, normalise
from kubeadmiral_py.engine.model.fleet import Column, Indices, Mask


def closed(cycle: Cycle, effect: str) -> Mask:
    """The clusters with a taint of this effect that the workload does not tolerate."""
    layout, tolerations = cycle.layout, cycle.workload.settings.tolerations
    return layout.memo(("closed", tolerations, effect), lambda: layout.untolerated(tolerations, effect) > 0)


def filter_taints(cycle: Cycle, _: Mask) -> Verdict:
    def reason(position: int) -> str:
        if cycle.layout.names[position] in cycle.course.expired:
            return "cluster(s) had a taint whose tolerationSeconds ran out"
        effects = (NO_EXECUTE,) if cycle.current[position] else (NO_EXECUTE, NO_SCHEDULE)
        tolerations = cycle.workload.settings.tolerations
        taint = next(
            taint
            for taint in cycle.layout.traits[position].taints
            if taint.effect in effects and not any(toleration.tolerates(taint) for toleration in tolerations)
        )
        return f"cluster(s) had taint {{{taint.key}: {taint.value}}}, that the schedulingUnit didn't tolerate"

    refused = closed(cycle, NO_EXECUTE) | (closed(cycle, NO_SCHEDULE) & ~cycle.current)
    return Verdict(~(refused | cycle.layout.named(cycle.course.expired) if cycle.course.expired else refused), reason)


def score_taints(cycle: Cycle, feasible: Indices) -> Column | int:
    counts = cycle.layout.untolerated(cycle.workload.settings.tolerations, PREFER_NO_SCHEDULE)[feasible]
    return MAX_SCORE - normalise(counts) if counts.any() else MAX_SCORE
