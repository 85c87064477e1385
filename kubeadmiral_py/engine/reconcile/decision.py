"""What `decide` is asked, and what it answers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.calls import Call
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.engine.formats.fleet_revision import FleetRevision
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Trigger
from kubeadmiral_py.engine.framework.hooks import Disruption, Permit
from kubeadmiral_py.engine.framework.result import Notice, ScheduleResult
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.reconcile.waiting import Wait
from kubeadmiral_py.engine.scheduler.trace import Stopwatch, Trace
from kubeadmiral_py.errors import SchedulingError

_SHARED = frozenset({keys.WAITING, keys.PREEMPTING, keys.SUSPENDED})


class DecideOptions(NamedTuple):
    """Options for a pass that differs from the controller's ordinary one, as in `explain` and `what-if`."""

    force: bool = False  # schedule as if something had triggered, and it were our turn
    out_of_turn: bool = False  # assume that the controllers before ours have finished
    instant: bool = False  # assume that pods start at once, and return the end of a move instead of its next step
    vacate: tuple[str, ...] = ()  # move off the first of these clusters, and onto none of them
    instead: FederatedObject | None = None  # decide this object instead of the stored one
    permits: tuple[Permit, ...] = ()
    stopwatch: Stopwatch | None = None


DEFAULT_OPTIONS = DecideOptions()


class Status(StrEnum):
    """What a decision came to, as the commands print it."""

    LEFT = "left"  # skipped: the object is being deleted, or it is not the scheduler's turn
    BLOCKED = "blocked"  # a policy, profile or cluster that the object needs is missing
    UNCHANGED = "unchanged"
    DEFERRED = "deferred"
    SCHEDULED = "scheduled"
    UNSCHEDULABLE = "unschedulable"
    HELD = "held"  # the guard holds a removal
    FAILED = "failed"


@dataclass(slots=True)
class Decision:
    """All that one pass over one object found: what to write, what to say, and when to look again."""

    status: Status = Status.UNCHANGED
    message: str = ""
    warnings: list[Notice] = field(default_factory=list)
    trigger: Trigger = field(default_factory=Trigger)
    profile: str = ""
    cycle: CycleState | None = None
    trace: Trace | None = None  # if the cycle was run
    result: ScheduleResult | None = None
    disruption: Disruption | None = None
    error: SchedulingError | None = None
    held: bool = False  # a permit made the move wait

    patch: Manifest | None = None  # the one write, as a JSON merge patch
    moves: bool = False  # the patch changes the scheduler's own placement or overrides
    binds: Sequence[Call] = ()  # remote calls that only the live controller makes, before the write
    revision: FleetRevision | None = None  # a fleet revision that the patch refers to, and that must be stored first
    skippable: bool = False  # the patch only records new taints, so a checkpoint can replace the write

    requeue_at: float = math.inf  # the time at which the object must be decided again
    wait: Wait | None = None  # what else may change the answer
    is_anchored: bool = False  # no change to a cluster that it is not on could alter the placement
    waits_for_clusters: bool = False  # the answer may change with any cluster's readiness

    @property
    def affects_others(self) -> bool:
        """Whether other objects' decisions depend on this write, so that it must be assumed until it has landed."""
        return self.moves or (self.patch is not None and not _SHARED.isdisjoint(self.patch["metadata"]["annotations"]))

    @property
    def wakes(self) -> tuple[str, ...]:
        """The keys of the other objects to decide once the write has landed."""
        return self.cycle.wakes if self.cycle and self.result else ()

    @property
    def waits(self) -> bool:
        """Whether the answer may change with nothing triggered: with room, or with a cluster's readiness."""
        return self.waits_for_clusters or bool(self.result and self.result.pending)

    @property
    def evicts(self) -> bool:
        return self.disruption is not None and self.disruption.evicts

    def fail(self, error: SchedulingError, status: Status = Status.FAILED) -> None:
        self.status, self.message, self.error = status, str(error), error
