"""The fleet as it is now: its clusters, workloads, problems and moves. `status`, `get` and `ui` all show this."""

from collections import Counter
from collections.abc import Iterable, Set
from dataclasses import dataclass
from itertools import chain

from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.engine import Problem, Status, World, diagnose
from kubeadmiral_py.offline.cluster_state import ClusterState
from kubeadmiral_py.offline.runner import Runner
from kubeadmiral_py.offline.workload_state import MoveState, WorkloadState, described, full_diagnosis, problem_as_json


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
        return state_of(runner, just_placed=schedule_new(runner) if from_files else frozenset())


def state_of(
    runner: Runner,
    keys: Iterable[str] | None = None,
    just_placed: Set[str] = frozenset(),
    *,
    with_available: bool = True,
) -> FleetState:
    """Of these objects, or of all. Those that `schedule_new` has just placed need no second pass."""
    world, now = runner.world, runner.now

    def examined(key: str) -> WorkloadState:
        if key not in just_placed or (diagnosis := diagnose(world, key, now)).problems:
            diagnosis = runner.finish(full_diagnosis(world, key, now))
        return described(world, key, now, diagnosis, with_available=with_available)

    return FleetState.of(world, now, map(examined, world.objects if keys is None else keys))


def schedule_new(runner: Runner, keys: Iterable[str] | None = None) -> set[str]:
    """Schedule, in the world, the objects that never have been, as most in files. Returns those that it placed."""
    world = runner.world
    objects = filter(None, map(world.object, world.objects if keys is None else keys))
    new = world.in_serving_order(obj.key for obj in objects if obj.stored is None and not obj.entries.placed)
    return {key for key in new if runner.reconcile(key).status is Status.SCHEDULED}
