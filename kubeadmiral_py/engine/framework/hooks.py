"""Extension points for plugins that belong to no stage, such as those that act on deadlines or keep a record.

A plugin subclasses the interfaces that it needs. They are listed in the order in which `decide` calls them. A hook
writes nothing to the world: it returns what it wants, keeps its working state in `CycleState.write`, and declares
what wakes the workload with `CycleState.wake_at` and `wake_on`. Raising `SchedulingError` keeps the placement.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum, auto
from types import MappingProxyType
from typing import ClassVar, NamedTuple, Protocol, Self

from kubeadmiral_py.engine.formats.trigger_record import TriggerRecord
from kubeadmiral_py.engine.framework.constraints import PlacementConstraints
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Trigger, Workload
from kubeadmiral_py.engine.framework.problem import Problem
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.framework.strategy import Strategy
from kubeadmiral_py.engine.model.entries import Counts
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.fleet import Fleet, FleetIndex
from kubeadmiral_py.engine.model.template import Template
from kubeadmiral_py.engine.state.assume_cache import AssumeCache


class Description(NamedTuple):
    """What `explain` shows of a plugin."""

    setting: str = ""  # its arguments, in a few words
    notes: Sequence[str] = ()  # what it is doing to this workload now


class Hooks:
    """The base of every such plugin."""

    name: ClassVar[str]
    brings: ClassVar[tuple[type["Hooks"], ...]] = ()  # plugins without arguments that are switched on with this one
    reads_peers: ClassVar[bool] = False  # its answers depend on the other workloads of the namespace

    def merged(self, earlier: Self) -> Self:
        """Called when a profile has two entries for the plugin. By default the later entry wins."""
        return self

    def describe(self, cycle: CycleState) -> Description:
        return Description()


class Need(NamedTuple):
    """What an on-demand plugin may look at to tell whether a workload needs it."""

    obj: FederatedObject
    fleet_index: FleetIndex
    assume_cache: AssumeCache
    has_strategy: bool  # the workload's profile has a replica strategy


class OnDemand(Hooks, ABC):
    """A plugin without arguments that joins any profile for as long as a workload needs it."""

    @staticmethod
    @abstractmethod
    def is_needed(need: Need) -> bool:
        """Asked at every pass over every object, so it must be quick."""


class LocksAnnotations(Hooks, ABC):
    @abstractmethod
    def ignored_annotations(self) -> tuple[str, ...]:
        """The annotations with which a workload may not override its policy."""


class RecordsInputs(Hooks, ABC):
    @abstractmethod
    def record(
        self, record: TriggerRecord, template: Template, annotations: Mapping[str, str], now: float
    ) -> TriggerRecord:
        """Fill in the plugin's fields of the trigger record. A later change in one of them triggers."""


class Adapts(Hooks, ABC):
    @abstractmethod
    def adapt(self, workload: Workload) -> Workload:
        """Called before a cycle begins, to change how the other plugins see the workload."""


class Constrains(Hooks, ABC):
    @abstractmethod
    def constraints(self, cycle: CycleState) -> PlacementConstraints | None:
        """Called once as a cycle begins. Returns the plugin's own constraints, or None if it has none."""


class WrapsStrategy(Hooks, ABC):
    @abstractmethod
    def wrapped(self, strategy: Strategy | None) -> Strategy:
        """Called once for a profile. The result takes the strategy's place for the workloads that it applies to."""


class Scope(Enum):
    """How much a plugin asks for when it acts with no trigger. A sticky workload gets no cycle for any of them."""

    RESCHEDULE = auto()  # a full cycle, as after a trigger
    ADJUST = auto()  # an untriggered cycle, which costs no running replica
    ANSWER = auto()  # the same, but a write is made even if no cycle can run, to remove the user's request
    RECORD = auto()  # no cycle, but only a write of what the plugins remember


class Due(NamedTuple):
    """A plugin's reason to act now."""

    scope: Scope
    trigger: Trigger


class ActsUntriggered(Hooks, ABC):
    """A change in a cluster's readiness wakes the workloads that have such a plugin."""

    @abstractmethod
    def due(self, cycle: CycleState) -> Due | None:
        """Called when nothing has triggered. Returns None to leave the workload alone."""


class Proposal(NamedTuple):
    """A cycle to try first, as if the workload's placement were `start`."""

    start: Counts
    fleet: Fleet
    accepts: Callable[[ScheduleResult], bool]
    keeps: bool = False  # see `PlacementConstraints`
    credit: Mapping[str, int] = MappingProxyType({})  # see `CycleState`


class Proposes(Hooks, ABC):
    @abstractmethod
    def proposal(self, cycle: CycleState) -> Proposal | None:
        """Called before a cycle runs. If the proposal accepts its own cycle's result, that result is the target."""


class Amends(Hooks, ABC):
    @abstractmethod
    def amend(self, cycle: CycleState, target: ScheduleResult) -> ScheduleResult:
        """Change the target before the guard sees it. No remote call comes later, so shared state is still current."""


class Remembers(Hooks, ABC):
    @abstractmethod
    def remember(self, cycle: CycleState, target: ScheduleResult) -> Mapping[str, str]:
        """The annotations to store with the final target. A registered one that no plugin returns is removed."""


class Violation(NamedTuple):
    """A rule that a workload's present placement breaks."""

    replicas: int
    cause: str


class ReportsViolations(Hooks, ABC):
    @abstractmethod
    def violation(self, cycle: CycleState) -> Violation | None:
        """Called by the diagnosis, for a broken rule that the plugin's filters do not show."""


class ReportsProblems(Hooks, ABC):
    @abstractmethod
    def problems(self, cycle: CycleState) -> Iterable[Problem]:
        """Called by the diagnosis, for the kinds of problem that only this plugin finds."""


class HandlesOutages(Hooks, ABC):
    """Called by the diagnosis of a workload on an unready cluster."""

    @abstractmethod
    def outlook(self, cycle: CycleState) -> str:
        """A sentence on what the plugin will do with the replicas that are on unready clusters."""

    @abstractmethod
    def placement_before(self, obj: FederatedObject) -> Counts:
        """The placement before the plugin moved the workload off an unready cluster, or empty if it has not."""


class TracksHealth(Hooks, ABC):
    """The workload is woken when a cluster begins or ceases to have unavailable replicas."""

    tracks_health = True  # false if the plugin's arguments switch that off

    @abstractmethod
    def unavailable_since(self, obj: FederatedObject) -> Mapping[str, float]:
        """Called by the diagnosis: the times that the plugin has stored, by cluster."""

    @abstractmethod
    def health_outlook(self, obj: FederatedObject, now: float) -> str:
        """Called by the diagnosis: a sentence on what the plugin will do with the unavailable replicas, or empty."""


class Disruption(NamedTuple):
    """What a new placement takes away from one object's clusters, and why."""

    key: str
    dropped: frozenset[str]  # the clusters that it leaves altogether, and is deleted from
    trigger: Trigger

    @property
    def evicts(self) -> bool:
        """Whether a cluster's change takes the workload off some cluster."""
        return bool(self.dropped) and self.trigger.by_cluster


class Permit(Protocol):
    """Asked before any move that takes something from a cluster. It changes nothing when asked."""

    def wait_reason(self, disruption: Disruption, now: float) -> str | None:
        """Why the move must wait, or None. A move that waits keeps its placement, and stays due."""
