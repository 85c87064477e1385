"""The fleet as it is now: its clusters, workloads, problems and moves. `status`, `get` and `ui` all show this."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.engine import Problem, World
from kubeadmiral_py.offline.cluster_state import ClusterState
from kubeadmiral_py.offline.runner import Runner
from kubeadmiral_py.offline.workload_state import MoveState, WorkloadState, examine, problem_as_json


@dataclass(frozen=True)
class FleetState:
    """Plain values, which outlive the world that they came from."""

    clusters: list[ClusterState]  # by name
    workloads: list[WorkloadState]  # by key
    problems: list[Problem]  # the worst first
    moves: list[MoveState]  # the stalled first

    @classmethod
    def of(cls, world: World, now: float, workloads: Iterable[WorkloadState]) -> "FleetState":
        """From what `examine` gave for each object. A caller that watches need examine again only what has changed."""
        ordered = sorted(workloads, key=lambda each: each.key)
        problems = sorted((problem for each in ordered for problem in each.problems), key=Problem.rank)
        moves = sorted(filter(None, (each.move for each in ordered)), key=lambda move: not move.stalled)
        troubled = Counter(name for problem in problems for name in problem.clusters)
        placed = Counter(chain.from_iterable(each.running for each in ordered))
        replicas = dict.fromkeys((*world.clusters, *placed), 0)
        for each in ordered:
            for name, count in each.running.items():
                replicas[name] += count
        clusters = [
            ClusterState.of(cluster, now, placed[name], replicas[name], troubled[name])
            for name, cluster in sorted(world.clusters.items())
        ]
        return cls(clusters, ordered, problems, moves)

    def as_json(self) -> Manifest:
        """What `status -o json` prints."""
        return {
            "clusters": [each.as_json() for each in self.clusters],
            "problems": list(map(problem_as_json, self.problems)),
            "moves": [each.as_json() for each in self.moves],
        }


def survey(world: World, now: float, *, from_files: bool = False) -> FleetState:
    """Examine every object, and leave the world as it was. It blocks while a remote plugin is called."""
    with Runner(world, now) as runner, world.undo_log.trial():
        if from_files:
            schedule_new(runner)
        return state_of(runner)


def state_of(runner: Runner, keys: Iterable[str] | None = None, *, with_available: bool = True) -> FleetState:
    """Of these objects, or of all."""
    world, now = runner.world, runner.now
    steps = (
        examine(world, key, now, with_available=with_available) for key in (world.objects if keys is None else keys)
    )
    return FleetState.of(world, now, map(runner.finish, steps))


def schedule_new(runner: Runner, keys: Iterable[str] | None = None) -> None:
    """Place the objects that have never been scheduled, in the world. In files, that is how they were written."""
    world = runner.world
    objects = filter(None, map(world.object, world.objects if keys is None else keys))
    new = (obj.key for obj in objects if obj.stored is None and not obj.entries.placed)
    for key in world.in_serving_order(new):
        runner.reconcile(key)
