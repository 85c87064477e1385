"""Lingering: a job whose pods outlive its end holds its quota until its operator is due to delete them.

No status shows that deletion, so the delay is timed from when we first saw that the job had ended everywhere.
"""

import math
from collections.abc import Mapping

from kubeadmiral_py.api import keys, workload_kinds
from kubeadmiral_py.api.selectors import parse_integer
from kubeadmiral_py.engine.formats.stored_annotations import StoredAnnotation
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Trigger
from kubeadmiral_py.engine.framework.hooks import ActsUntriggered, Constrains, Due, Need, OnDemand, Remembers, Scope
from kubeadmiral_py.engine.framework.registration import Feature
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.model.federated import LINGERED
from kubeadmiral_py.engine.model.finished import finished_on


class Lingering(OnDemand, Constrains, ActsUntriggered, Remembers):
    """Records when such a job ended, and then that its delay is over."""

    name = "Lingering"

    @staticmethod
    def is_needed(need: Need) -> bool:
        return need.obj.template.lingers

    def constraints(self, cycle: CycleState) -> None:
        cycle.wake_at(_record(cycle)[1])

    def due(self, cycle: CycleState) -> Due | None:
        is_recorded = _record(cycle)[0] == cycle.workload.source.annotations.get(keys.LINGERING, "")
        return None if is_recorded else Due(Scope.RECORD, Trigger("its pods are due to be deleted"))

    def remember(self, cycle: CycleState, target: ScheduleResult) -> Mapping[str, str]:
        return {keys.LINGERING: text} if (text := _record(cycle)[0]) else {}


def _record(cycle: CycleState) -> tuple[str, float]:
    """The annotation that the job should have, or empty, and when that changes."""
    obj, status = cycle.workload.source, cycle.workload.status
    if (stored := obj.annotations.get(keys.LINGERING)) == LINGERED and keys.FINISHED in obj.annotations:
        return LINGERED, math.inf
    ended = finished_on(obj, status)
    if not (cycle.workload.frozen and ended) or len(ended) < len(obj.entries.placed):
        return "", math.inf
    delay, shown = workload_kinds.of(obj.template.type_id).shutdown_delay, dict(status.endings if status else ())
    job, since = obj.template.manifest(), parse_integer(stored) or int(cycle.now)
    until = since + max(delay(job, shown.get(name, ())) for name in ended)
    return LINGERED if until <= cycle.now else str(since), until


FEATURE = Feature(on_demand=(Lingering,), annotations=(StoredAnnotation(keys.LINGERING),))
