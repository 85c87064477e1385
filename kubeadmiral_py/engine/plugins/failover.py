"""Failover: which clusters a workload leaves, spares or returns to at a given time.

Times come from the clusters' conditions and the rest from the object's annotation, so a restart loses nothing.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np
from pydantic import AfterValidator, Field

from kubeadmiral_py.api import gojson, keys, times
from kubeadmiral_py.api.schema import Model
from kubeadmiral_py.api.selectors import NO_EXECUTE, NO_SCHEDULE
from kubeadmiral_py.engine.framework.cycle_state import CycleState, PlacementConstraints
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.model.fleet import FleetIndex
from kubeadmiral_py.engine.plugins import taints

_NEVER = "never"


def _seconds(text: str) -> float:
    seconds = math.inf if text == _NEVER else times.parse_duration(text) / times.SECOND
    if seconds < 0:
        raise ValueError("it must not be negative")
    return seconds


_Wait = Annotated[str, AfterValidator(lambda text: (_seconds(text), text)[1])]


class FailoverArgs(Model):
    after: _Wait = "5m"
    return_after: _Wait = "10m"
    max_unready_percent: int = Field(50, ge=0, le=100)


_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class _Departure(msgspec.Struct):
    version: int = 1
    clusters: list[str] = msgspec.field(default_factory=list)  # those that it left
    before: dict[str, _Count | None] = msgspec.field(default_factory=dict)  # the placement before the first of them


@dataclass(frozen=True)
class Failover:
    after: float
    return_after: float
    max_unready_percent: int

    @classmethod
    def of(cls, args: FailoverArgs) -> "Failover":
        return cls(_seconds(args.after), _seconds(args.return_after), args.max_unready_percent)

    def is_suspended(self, index: FleetIndex) -> bool:
        return int(np.count_nonzero(~index.ready)) * 100 > self.max_unready_percent * len(index.names)

    def constraints(self, cycle: CycleState) -> PlacementConstraints:
        index, workload, now = cycle.index, cycle.workload, cycle.now
        departure = _read(workload.source.annotations.get(keys.FAILED_OVER_FROM))
        unready = [
            name for name in workload.current if name in index.positions and not index.ready[index.positions[name]]
        ]
        leaves = {name: _since(index, name) + self.after for name in unready}
        if leaves and self.is_suspended(index):
            leaves = dict.fromkeys(leaves, math.inf)
        away = [name for name in departure.clusters if name in index.positions and self.return_after < math.inf]
        back = [name for name in away if index.ready[index.positions[name]]]
        returns = {name: _since(index, name) + self.return_after for name in back}
        expiries = _toleration_ends(cycle)
        due = {name for name, when in returns.items() if when <= now}
        if due and (self.is_suspended(index) or any(when > now for when in leaves.values())):
            due = set()  # a cluster that keeps what it has could not give its part back
        deadlines = (*leaves.values(), *returns.values(), *workload.migration.unavailable_until.values())
        return PlacementConstraints(
            pinned=frozenset(unready),
            draining=frozenset(name for name, when in leaves.items() if when <= now),
            last_resort=frozenset(away) - due,
            returning=frozenset(name for name in due if not taints.closed(cycle, NO_SCHEDULE)[index.positions[name]]),
            before={
                name: (workload.total or 0) if count is None else count for name, count in departure.before.items()
            },
            expired=frozenset(name for name, when in expiries.items() if when <= now),
            next_deadline=min([next_toleration_end(cycle, workload.current), *(at for at in deadlines if at > now)]),
        )

    def record(self, cycle: CycleState, result: ScheduleResult) -> str | None:
        """The annotation that says what the workload has left, once it has this result."""
        constraints, index, current = cycle.constraints, cycle.index, cycle.workload.current
        departure = _read(cycle.workload.source.annotations.get(keys.FAILED_OVER_FROM))

        def has_less(name: str, count: int | None) -> bool:
            return name not in result.counts or (result.counts[name] or 0) < (count or 0)

        def is_back(name: str) -> bool:
            return name in constraints.returning and not (
                name in result.filled and has_less(name, departure.before.get(name))
            )

        away = {name for name in departure.clusters if name in index.positions and not is_back(name)}
        if left := {name for name in constraints.draining & constraints.pinned if has_less(name, current[name])}:
            if not away or self.return_after == math.inf:
                away, departure = set(), _Departure(before=gojson.sort_keys(current))
            away |= left & departure.before.keys()
        return gojson.encode(_Departure(1, sorted(away), departure.before)) if away and result.counts else None


def next_toleration_end(cycle: CycleState, clusters: Iterable[str]) -> float:
    ends = _toleration_ends(cycle)
    return min((ends[name] for name in clusters if ends.get(name, cycle.now) > cycle.now), default=math.inf)


def _read(text: str | None) -> _Departure:
    try:
        return msgspec.json.decode(text, type=_Departure) if text else _Departure()
    except (msgspec.DecodeError, RecursionError):
        return _Departure()


def _since(index: FleetIndex, name: str) -> float:
    """With no time to go by, the deadline never comes."""
    since = index.traits[index.positions[name]].ready_changed
    return math.inf if since is None or name in index.unreadable else since


def _toleration_ends(cycle: CycleState) -> dict[str, float]:
    index, tolerations = cycle.index, cycle.workload.settings.tolerations

    def build() -> dict[str, float]:
        ends: dict[str, float] = {}
        for taint, holders in index.tainted.items():
            seconds = next((each.toleration_seconds for each in tolerations if each.tolerates(taint)), None)
            if taint.effect == NO_EXECUTE and taint.added is not None and seconds is not None:
                for name in map(index.names.__getitem__, holders):
                    ends[name] = min(ends.get(name, math.inf), taint.added + seconds)
        return ends

    return index.memo(("toleration ends", tolerations), build)
