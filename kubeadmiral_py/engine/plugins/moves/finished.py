"""A Job that has finished is never moved: the next cluster would run it again."""

from collections.abc import Mapping
from dataclasses import replace

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.kinds import TypeId
from kubeadmiral_py.api.schema import Model
from kubeadmiral_py.engine.formats import moves
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Workload
from kubeadmiral_py.engine.framework.hooks import Description, Hooks, Need
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.framework.trigger import Trigger
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.status import CollectedStatus

_JOB = TypeId("batch/v1", "Job")


def has_finished(obj: FederatedObject, status: CollectedStatus | None) -> bool:
    if obj.template.type_id != _JOB or not obj.entries.placed:
        return False
    return keys.FINISHED in obj.annotations or (status is not None and status.has_ended)


class Finished(Hooks):
    """Makes the Job sticky. Its status can vanish, so the fact is kept in an annotation."""

    name = "Finished"
    acts_without_trigger = True

    def __init__(self, _: Model) -> None:
        pass

    @staticmethod
    def is_needed(need: Need) -> bool:
        return has_finished(need.obj, need.status)

    def workload(self, workload: Workload) -> Workload:
        return replace(workload, frozen="finished")

    def continuation(self, cycle: CycleState) -> Trigger | None:
        return None if keys.FINISHED in cycle.workload.source.annotations else Trigger("it has finished")

    def annotations(self, cycle: CycleState, result: ScheduleResult) -> Mapping[str, str]:
        return {keys.FINISHED: moves.FINISHED}

    def describe(self, cycle: CycleState) -> Description:
        return Description(notes=["it has finished, so it is never moved"])
