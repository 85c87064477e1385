"""The fleet's state as JSON for the page. Users' names are never keys, since `__proto__` is special in JavaScript."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from kubeadmiral_py.api import kinds, times
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.api.text import Table, placement_text
from kubeadmiral_py.engine import Problem, World
from kubeadmiral_py.inspect import queue_state
from kubeadmiral_py.inspect.cluster_state import ClusterState
from kubeadmiral_py.inspect.drain_state import Awaited, DrainState
from kubeadmiral_py.inspect.fleet_state import FleetState, survey
from kubeadmiral_py.inspect.input_state import InputState
from kubeadmiral_py.inspect.move_state import MoveState
from kubeadmiral_py.inspect.runner import Runner
from kubeadmiral_py.inspect.survival import protection_of
from kubeadmiral_py.inspect.workload_state import WorkloadState, available_replicas, problem_as_json
from kubeadmiral_py.ui.reading import Reading

_TITLES = {"cpu": "CPU", "memory": "Memory", "gpu": "GPU"}
_CLUSTERS_SHOWN, _AWAITED_SHOWN, _QUEUE_ROWS = 6, 2, 15


@dataclass(frozen=True)
class Overview:
    """One survey of the fleet, with the reading that it was made from. Only the event loop may use its methods."""

    reading: Reading
    fleet: FleetState
    world: World  # for available replicas, which are counted only for the rows on show
    is_whole: bool = True
    queue: Sequence[Table] = ()

    @classmethod
    def of_clusters(cls, reading: Reading, runner: Runner) -> "Overview":
        """An overview of only the clusters, to show while a slow plugin delays the survey of the workloads."""
        return cls(reading, FleetState.of(runner.world, runner.now, (), (), InputState()), runner.world, is_whole=False)

    @classmethod
    def of(cls, reading: Reading, runner: Runner) -> "Overview":
        world = runner.world
        fleet = survey(runner, world.objects, reading.input_state(world), reading.origins.encoded)
        is_shared = world.indexes.pending or world.store(kinds.PLACEMENT_LIMIT)
        queue = queue_state.survey(runner, most=_QUEUE_ROWS).tables(_QUEUE_ROWS) if is_shared else []
        return cls(reading, fleet, world, queue=queue)

    @cached_property
    def workloads(self) -> dict[str, WorkloadState]:
        return {each.key: each for each in self.fleet.workloads}

    @cached_property
    def listed(self) -> list[WorkloadState]:
        """The workloads that `get` would list."""
        return [each for each in self.fleet.workloads if each.is_workload or each.problems]

    @cached_property
    def _ready(self) -> set[str]:
        return {each.name for each in self.fleet.clusters if each.ready}

    def as_json(self) -> Manifest:
        """Every cluster in full, and counts of the workloads, problems and moves."""
        return {
            "at": self.reading.now,
            "whole": self.is_whole,
            "verdict": self.fleet.verdict.as_json(),
            "warnings": len(self.fleet.input.warnings),
            "clusters": [_cluster(each, self.is_whole) for each in self.fleet.clusters],
            "workloads": len(self.listed),
            "problems": list(Counter(problem.kind for problem in self.fleet.problems).items()),
            "moves": len(self.fleet.moves),
            "queue": [table._asdict() for table in self.queue],
            "unread": len(self.reading.unread),
        }

    def problem(self, problem: Problem) -> Manifest:
        return problem_as_json(problem) | self._named(problem.object)

    def drain(self, drain: DrainState) -> Manifest:
        """A drain's row. It has the first few of the workloads that it waits for, or else of those that it stops."""
        first = (drain.waiting_for or stopped(drain))[:_AWAITED_SHOWN]
        return _drain(drain) | {"cluster": drain.cluster, "first": list(map(self.awaited, first))}

    def awaited(self, each: Awaited) -> Manifest:
        age = None if each.since is None else times.age_text(self.reading.now - each.since)
        return each.as_json() | self._named(each.object) | {"age": age}

    def _named(self, key: str) -> Manifest:
        """The name and kind that the user wrote. A drain may also wait for a workload that has been deleted."""
        workload = self.workloads.get(key) or WorkloadState(key, [], name=key)
        return {"name": workload.name, "workloadKind": workload.kind}

    def move(self, move: MoveState) -> Manifest:
        row = move.as_json()
        texts = {end: placement_text(row[end], _CLUSTERS_SHOWN) or "no cluster" for end in ("origin", "target")}
        return row | texts | self._named(move.key)

    def workload(self, workload: WorkloadState, first: str = "") -> Manifest:
        """A workload's row. It names only a few clusters: `first`, then the unready ones, then the rest."""
        counts = workload.counts
        shown = sorted(counts, key=lambda name: (name != first, name in self._ready, name))[:_CLUSTERS_SHOWN]
        clusters = [(name, counts[name], name in self._ready) for name in shown]
        available = available_replicas(self.world, workload.key, self.reading.now)
        row = workload.as_json(available.replicas) | {"isPartial": available.is_partial}
        promise = protection_of(self.world, workload.key, self.reading.now)
        return row | {"clusters": clusters, "more": len(counts) - len(shown), "survive": promise and promise.as_json()}


def stopped(drain: DrainState) -> list[Awaited]:
    """The workloads whose pods stop with the cluster, in the form of those that the drain waits for."""
    return [Awaited(key, why, is_blocked=False) for key, why in sorted(drain.down.items())]


def _cluster(cluster: ClusterState, is_counted: bool) -> Manifest:
    return {
        "name": cluster.name,
        "ready": cluster.ready,
        "condition": cluster.condition,
        "age": cluster.seconds is not None and times.age_text(cluster.seconds),
        "closed": "draining" if cluster.draining else "cordoned" if cluster.cordoned else None,
        "labels": sorted(cluster.labels.items()),
        "taints": cluster.taints,
        "use": [(_TITLES[name], use.percent / 100) for name, use in cluster.use.items()],
        "workloads": cluster.workloads if is_counted else None,
        "problems": cluster.problems,
        "drain": cluster.drain and _drain(cluster.drain),
    }


def _drain(drain: DrainState) -> Manifest:
    """A drain with counts in place of its long lists. /api/awaited and /api/down serve those in pages."""
    return drain.as_json() | {"waitingFor": len(drain.waiting_for), "down": len(drain.down)}
