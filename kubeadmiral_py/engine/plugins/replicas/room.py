"""How many replicas each cluster can hold."""

import numpy as np

from kubeadmiral_py.api.cluster import MAX_AMOUNT
from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.framework.strategy import Room
from kubeadmiral_py.engine.plugins import taints


def room_of(cycle: CycleState) -> Room:
    """What each cluster holds and could gain. One that is unready or tainted NoSchedule gains nothing."""
    workload, index = cycle.workload, cycle.index
    held = index.column({name: workload.holding(name) for name in workload.current})
    fits = cycle.assume_cache.capacity.fitting(cycle.fleet, workload.source.template.demand.full, cycle.now)
    may_gain = index.ready & ~taints.gains_nothing(cycle)
    gainable = np.where(may_gain, fits, 0)
    most = held + gainable
    for cut in (workload.settings.listed.maximums, workload.migration.limits, workload.migration.estimates):
        if cut:
            ceiling = index.column(cut, 2 * MAX_AMOUNT)
            may_gain = may_gain & (most < ceiling)
            most = np.minimum(most, ceiling)
    return Room(held, gainable, np.maximum(most, held) if cycle.constraints.untriggered else most.clip(0), may_gain)
