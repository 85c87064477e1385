"""How many replicas each cluster can hold."""

from typing import NamedTuple

import numpy as np

from kubeadmiral_py.api.cluster import MAX_AMOUNT
from kubeadmiral_py.api.podspec import Request
from kubeadmiral_py.api.selectors import NO_SCHEDULE
from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.model.fleet import Column, Fleet, Mask
from kubeadmiral_py.engine.plugins import taints
from kubeadmiral_py.engine.state.reservations import Reservations


class Room(NamedTuple):
    """Over the whole fleet."""

    held: Column
    gainable: Column  # by resources alone
    most: Column
    by_resources: Mask  # where more free resources would raise `most`


def fitting(fleet: Fleet, reservations: Reservations, request: Request, now: float) -> Column:
    """How many more replicas fit in what is available and not reserved."""
    reservations.lapse(now)
    index = fleet.index
    fits = np.full(len(index.names), MAX_AMOUNT, np.int64)
    for resource, amount in request.items():
        if amount > 0:
            free = fleet.available(resource) - reservations.column(index, resource)
            np.minimum(fits, free // min(amount, 4 * MAX_AMOUNT), out=fits)
    fits[index.unlimited] = MAX_AMOUNT
    return np.maximum(fits, 0, out=fits)


def room_of(cycle: CycleState) -> Room:
    workload, index = cycle.workload, cycle.index
    held = index.column({name: workload.holding(name) for name in workload.current})
    fits = fitting(cycle.fleet, cycle.assume_cache.reservations, workload.source.template.demand.full, cycle.now)
    may_gain = index.ready & ~taints.closed(cycle, NO_SCHEDULE)
    gainable = fits * may_gain
    most = held + gainable
    for cut in (workload.settings.listed.maximums, workload.migration.limits, workload.migration.estimates):
        if cut:
            ceiling = index.column(cut, 2 * MAX_AMOUNT)
            may_gain = may_gain & (most < ceiling)
            most = np.minimum(most, ceiling)
    return Room(held, gainable, np.maximum(most, held) if cycle.constraints.untriggered else most.clip(0), may_gain)
