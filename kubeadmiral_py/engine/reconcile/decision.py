"""What one pass over one object came to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from kubeadmiral_py.api.calls import Call
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.engine.formats.fleet_revision import FleetRevision
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.reconcile.triggers import Trigger
from kubeadmiral_py.engine.scheduler.trace import Trace
from kubeadmiral_py.errors import SchedulingError

SCHEDULE_REASON = "ScheduleFederatedObject"
MIGRATION_REASON = "ParseMigrationConfiguration"
HELD_REASON = "EvictionHeld"


class Status(StrEnum):
    LEFT = "left"  # not ours to handle, or not yet
    BLOCKED = "blocked"  # something that it names does not exist
    UNCHANGED = "unchanged"
    DEFERRED = "deferred"
    SCHEDULED = "scheduled"
    UNSCHEDULABLE = "unschedulable"
    FAILED = "failed"


class Notice(NamedTuple):
    message: str
    reason: str = SCHEDULE_REASON


@dataclass(slots=True)
class Decision:
    status: Status = Status.UNCHANGED
    message: str = ""
    warnings: list[Notice] = field(default_factory=list)
    trigger: Trigger = field(default_factory=Trigger)
    profile: str = ""
    trace: Trace | None = None
    result: ScheduleResult | None = None
    error: SchedulingError | None = None
    patch: Manifest | None = None  # the one write, as a JSON merge patch
    binds: Sequence[Call] = ()  # for the live controller alone to make, before the write
    revision: FleetRevision | None = None  # must be stored before the write, which names it
    requeue_at: float = math.inf  # a deadline after which the answer may be another
    waits_for_clusters: bool = False  # the answer may change with any cluster's readiness
    skippable: bool = False  # the write would only record other taints: see `settled`

    @property
    def moves(self) -> bool:
        return self.patch is not None and "spec" in self.patch

    @property
    def waits(self) -> bool:
        """Whether the answer may change with nothing triggered: with room, or with a cluster's readiness."""
        return self.waits_for_clusters or bool(self.result and self.result.pending)

    @property
    def evicts(self) -> bool:
        """Whether a cluster's change takes the workload off some cluster."""
        if not (self.moves and self.trigger.by_cluster and self.trace and self.result):
            return False
        return not self.trace.cycle.workload.current.keys() <= self.result.counts.keys()
