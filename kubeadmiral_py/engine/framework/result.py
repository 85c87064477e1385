"""Where one workload should run, and the warnings that go with that."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from kubeadmiral_py.engine.formats.held import Hold
from kubeadmiral_py.engine.model.fleet import Indices, Mask

# The reasons of Events.
SCHEDULE_REASON = "ScheduleFederatedObject"
MIGRATION_REASON = "ParseMigrationConfiguration"
HELD_REASON = "EvictionHeld"
REMOVAL_HELD_REASON = "RemovalHeld"
UNKNOWN_REASON = "ClusterStatusUnknown"
CONSTRAINED_REASON = "PlacementConstrained"
STALLED_REASON = "MoveStalled"
LEFT_BEHIND_REASON = "CopyLeftBehind"
PREEMPTED_REASON = "Preempted"
# Every pass repeats these warnings while they hold, so a pass without one shows that the condition has ended.
STANDING_REASONS = (
    HELD_REASON,
    REMOVAL_HELD_REASON,
    UNKNOWN_REASON,
    CONSTRAINED_REASON,
    STALLED_REASON,
    LEFT_BEHIND_REASON,
)


class Notice(NamedTuple):
    """A warning, with the reason that its Event gets."""

    message: str
    reason: str = SCHEDULE_REASON


class Shortfall(NamedTuple):
    """Why fewer replicas are placed than the workload wants."""

    why: str
    advice: str = "Add room, let the policy use more clusters, or scale it down"  # empty if `why` already advises


@dataclass(slots=True)
class ScheduleResult:
    """A placement, with what the scheduler stores and says about it."""

    counts: Mapping[str, int | None]
    note: str = ""  # why there are no clusters, or why they were kept
    fits_nowhere: bool = False
    warnings: tuple[str, ...] = ()
    notices: tuple[Notice, ...] = ()  # warnings whose Events have reasons of their own
    starts: Mapping[str, int] = field(default_factory=dict)  # each cluster's `spec.ordinals.start`
    annotations: Mapping[str, str] = field(default_factory=dict)  # see `Assignment`
    reserves: bool = False  # the replicas that clusters gain count against their capacity at once
    is_all_or_nothing: bool = False  # see `Strategy`
    most_replicas: int | None = None  # the most that the plugins allow the workload, if that is bounded

    # What the filters found.
    feasible: Indices | None = None  # the clusters that passed, or None if the filters did not run
    why_refused: Callable[[str], str] | None = None  # a filter's reason for a cluster, or empty if it passed
    why_no_other: Callable[[Collection[str]], str] | None = None  # why no cluster takes these ones' replicas
    awaited: tuple[str, ...] = ()  # clusters that passed the filters, but are cordoned or have not reported yet
    blocked_evictions: frozenset[str] = frozenset()  # refused clusters, kept because the replicas fit nowhere else

    # The replicas that found no room, and when to try again.
    pending: int = 0
    shortfall: Shortfall | None = None
    lacks_spares: bool = False  # see `Assignment`
    full: Mask | None = None  # the clusters where more free resources could change the answer
    # Spare replicas in each of those; wake the workload only above this.
    spare: Mapping[str, int] = field(default_factory=dict)
    enough: int = 1  # see `Assignment`
    nominated: str = ""  # see `Assignment`
    lacks_quota: int = 0  # if a quota stops it: the replicas for which it needs quota at once
    # The strategy's counts if these clusters could gain so many replicas. None unless the strategy goes by room.
    if_room: Callable[[Mapping[str, int]], dict[str, int]] | None = None
    victims: tuple[str, ...] = ()  # the keys of the workloads that are evicted for it
    keeps_turn: bool = False  # the controllers after ours must not act yet, so its latest edit is not delivered

    # The clusters that the workload has left and will return to, and those of them that lack room for its replicas.
    will_return: frozenset[str] = frozenset()
    lack_room: frozenset[str] = frozenset()

    # What a move must wait for before it starts any pod, and before it stops any, besides its own replacements.
    gains_wait_for: str = ""
    removals_wait_for: str = ""

    # The guard fills in the rest.
    completions: Mapping[str, int] = field(default_factory=dict)  # each cluster's share of a Job's completions
    target: Mapping[str, int | None] | None = None  # the end of the move, if `counts` is only a step
    waits_for: str = ""  # what the next step waits for
    wanted: Mapping[str, int | None] | None = None  # the plugins' own target, if the guard aims elsewhere
    hold: Hold | None = None
    may_be_half_an_apply: bool = False  # it stops or strands pods, which an edit that is about to arrive would spare
