"""The difference that a change makes: moves, replicas left without a place, removals, and each cluster's load."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple

from kubeadmiral_py.api.cluster import Cluster
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.api.podspec import Request
from kubeadmiral_py.engine import Counts, NodeReport, Problem, ProblemKind
from kubeadmiral_py.engine.features.survive.promise import Protection
from kubeadmiral_py.inspect.drain_state import DrainState
from kubeadmiral_py.inspect.input_state import InputState
from kubeadmiral_py.inspect.move_state import Held


class Edit(NamedTuple):
    """A resource that the change adds, changes or deletes."""

    verb: str
    kind: str
    name: str
    detail: str = ""


class Move(NamedTuple):
    """An object whose placement changes."""

    object: str
    before: Counts
    after: Counts
    why: str
    gains: dict[str, int]  # change in replicas by cluster; a duplicated workload counts in full on each
    is_graceful: bool = False
    stateful: str = ""  # why the workload is stateful; set only if a cluster loses replicas
    loses_data: bool = False  # that is more than the loss of its copies on clusters that are down

    @property
    def how(self) -> str:
        if self.is_graceful:
            return "graceful"
        if all(gain > 0 for gain in self.gains.values()):
            return "only adds" if self.gains else "-"
        return "only removes" if all(gain < 0 for gain in self.gains.values()) else "stops first"


class Unplaced(NamedTuple):
    """An object with replicas that run nowhere after the change."""

    object: str
    replicas: int
    why: str
    already: int  # how many were unplaced before the change
    stranded: Mapping[str, int] = MappingProxyType({})  # replicas left on each cluster that is down
    dark: int = 0  # how many of `replicas` are on unready clusters
    has_other_copy: bool = False  # it is duplicated, and a whole copy runs on


class Promise(NamedTuple):
    """A workload under Survive, after the change."""

    object: str
    protection: Protection
    covers: bool  # the change takes clusters from it, and leaves it the replicas that were promised

    def as_json(self) -> Manifest:
        figures = self.protection._replace(is_protected=not self.protection.is_short).as_json()
        return {"object": self.object, **figures, "covered": self.covers}


class Removal(NamedTuple):
    """An object that the change deletes from every cluster that has it."""

    object: str
    clusters: list[str]
    why: str


@dataclass
class Load:
    """One cluster's free resources before the change, and what it gains."""

    cluster: Cluster
    state: str  # "drained", "lost", "unready", "new" or empty
    free_before: dict[str, int]
    replicas: int  # before the change
    gained_replicas: int = 0
    gained: Counter[str] = field(default_factory=Counter)  # by resource, net
    report: NodeReport | None = None  # its NodeReport, if that is fresh
    stuck: str = ""  # why some pods that it gains would find no node
    added: dict[str, Request] = field(default_factory=dict)  # each object's share of an overcommitment

    def free(self, resource: str) -> int:
        return self.free_before.get(resource, 0)

    @property
    def short_of(self) -> list[str]:
        traits = self.cluster.traits
        if not self.gained or traits.autoscaled or (traits.unlimited and self.report is None):
            return []
        return sorted(name for name, amount in self.gained.items() if amount > max(0, self.free(name)))

    @property
    def is_overcommitted(self) -> bool:
        return bool(self.short_of or self.stuck)

    def share(self, resource: str, *, after: bool) -> float | None:
        """The part of what is allocatable that is in use, or None if that is not known."""
        size = self.report.total_allocatable if self.report else self.cluster.allocatable
        if (allocatable := size.get(resource, 0)) <= 0:
            return None
        used = allocatable - self.free(resource)
        if after:
            used += self.gained[resource]
        return max(0, used) / allocatable


@dataclass
class Effects:
    """The result of one `what-if` run."""

    moves: list[Move] = field(default_factory=list)
    unplaced: list[Unplaced] = field(default_factory=list)
    loads: dict[str, Load] = field(default_factory=dict)  # every cluster, by name
    failed: dict[str, str] = field(default_factory=dict)  # why each object fails, of those that did not fail before
    evictions: int = 0  # the moves that --max-evictions-per-minute paces
    resized: list[Move] = field(default_factory=list)  # deleted, or in place with new replicas or requests
    removed: list[Removal] = field(default_factory=list)
    held: list[Held] = field(default_factory=list)  # removals that the change causes and the guard holds
    held_already: list[Held] = field(default_factory=list)
    allows_removal: bool = False
    edits: Sequence[Edit] = ()
    input: InputState = field(default_factory=InputState)
    problems: list[Problem] = field(default_factory=list)  # what `status` would find after the change
    new_problems: list[Problem] = field(default_factory=list)  # those that the change causes or makes larger
    weakened: dict[str, str] = field(default_factory=dict)  # workloads that come to depend on a failing copy, and how
    missing_containers: list[str] = field(default_factory=list)  # warnings of a Namespace or CRD that a move lacks
    promises: list[Promise] = field(default_factory=list)
    drains: list[DrainState] = field(default_factory=list)  # of the clusters that the change drains
    takes_clusters: bool = False  # the change drains a cluster, loses one or makes one unready
    unchecked: Mapping[str, str] = field(default_factory=dict)  # objects that failed even before the change, and why
    forbidden: Sequence[str] = ()  # the optional kinds that RBAC did not let us list
    workloads: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # the name and kind that the user wrote

    @cached_property
    def overcommitted(self) -> list[str]:
        return [name for name, load in self.loads.items() if load.is_overcommitted]

    def by_object(self, keys: Iterable[str]) -> Iterator[tuple[str, Move, Unplaced]]:
        """Each key with its move and its unplaced replicas. An object that has neither gets empty ones."""
        moves = {move.object: move for move in (*self.moves, *self.resized)}
        unplaced = {each.object: each for each in self.unplaced}
        for key in keys:
            yield key, moves.get(key) or Move(key, {}, {}, "", {}), unplaced.get(key) or Unplaced(key, 0, "", 0)

    @property
    def concerned(self) -> set[str]:
        """The keys of the objects that the change affects."""
        rows = self.moves, self.resized, self.unplaced, self.removed, self.held
        return {*self.failed, *self.weakened, *(row[0] for listed in rows for row in listed)}

    @property
    def meant_removals(self) -> list[Removal]:
        """The removals that may be intended, which excludes those of workloads that no cluster can take."""
        unplaced = {each.object for each in self.unplaced}
        return [each for each in self.removed if each.object not in unplaced]

    @property
    def newly_unplaced(self) -> int:
        return sum(max(0, each.replicas - each.already) for each in self.unplaced)

    @property
    def loses_data(self) -> list[Move]:
        return [move for move in self.moves if move.loses_data]

    @property
    def is_survived(self) -> bool:
        """Whether the change makes nothing worse. Spares are there to be used up by a loss, but not by an edit."""
        covered = {each.object for each in self.promises if each.covers}
        return not (
            self.failed
            or self.overcommitted
            or self.newly_unplaced
            or self.weakened
            or ((self.removed or self.loses_data) and not self.allows_removal)
            or any(each.needs_action and each.object not in covered for each in self.held)
            or not all(each.is_safe for each in self.drains)
            or (not self.takes_clusters and any(each.kind is ProblemKind.UNPROTECTED for each in self.new_problems))
        )
