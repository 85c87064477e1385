"""Finding one object's problems. It changes nothing, runs no cycle and calls no plugin, so it is cheap."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from kubeadmiral_py.api import kinds, times
from kubeadmiral_py.api.text import placement_text
from kubeadmiral_py.engine.diagnosis import copies, shortage, stranded, unavailable, violations
from kubeadmiral_py.engine.diagnosis.screening import PlacedReplicas, plainly_well
from kubeadmiral_py.engine.diagnosis.shortage import Preview
from kubeadmiral_py.engine.formats import held
from kubeadmiral_py.engine.framework.hooks import ReportsProblems
from kubeadmiral_py.engine.framework.problem import Problem, ProblemKind
from kubeadmiral_py.engine.guard import holds, move_progress
from kubeadmiral_py.engine.guard.move_progress import Progress
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.reconcile.resolve import ResolvedObject, readable
from kubeadmiral_py.engine.store.world import World
from kubeadmiral_py.errors import SchedulingError


class Diagnosis(NamedTuple):
    """An object's problems, worst first, with its placement and the progress of its move."""

    problems: list[Problem]
    placement: PlacedReplicas
    move: Progress | None = None
    valid_until: float = math.inf  # the time after which the diagnosis may change by itself


def diagnose(world: World, key: str, now: float, failure: str = "", preview: Preview | None = None) -> Diagnosis:
    """What is wrong with the object as it is stored: at most one problem of each kind.

    Two things are not stored, so a caller that has run a pass gives them. `failure` is why that pass failed.
    `preview` changes only a message: it tells why replicas have no cluster.
    """
    obj = world.object(key)
    # We do not place this object, but a member may still refuse it.
    if obj and (obj.deleting or obj.policy_key is None):
        placement = _as_stored(world, obj)
        return Diagnosis(
            [*_held(world, obj, placement.running), *copies.problems(world, obj, placement.running, now)], placement
        )
    try:
        obj = obj or readable(world, key)
        unhealthy, valid_until = unavailable.problems(world, obj, now)
        if not failure and (well := plainly_well(world, obj, now)):
            found = [*copies.problems(world, obj, well.running, now), *unhealthy]
            return Diagnosis(sorted(found, key=Problem.rank), well, None, valid_until)
        resolved = ResolvedObject.find(world, key)
        cycle = resolved.cycle(now)
    except SchedulingError as error:
        return _without_cycle(world, key, obj, now, error)
    running, found = obj.running(cycle.workload.written), unhealthy
    move = move_progress.progress(cycle, resolved.profile.move_args)
    found += _held(world, obj, running)
    if obj.takes_room and not cycle.workload.frozen:
        found += stranded.problems(cycle, resolved.profile, running)
        found += violations.problems(cycle, resolved.profile)
        found += (each for hooks in resolved.profile.having(ReportsProblems) for each in hooks.problems(cycle))
    if failure := failure or resolved.profile.problem or "":
        found.append(_failing(key, sum(running.values()) or cycle.workload.whole, bool(running), failure))
    if running or not failure:
        found += shortage.problems(cycle, preview)
    if move and move.is_stalled:
        found.append(_stalled(key, move, now))
    found += copies.problems(world, obj, running, now)
    placement = PlacedReplicas(cycle.workload.written, running, shortage.wanted_replicas(cycle.workload))
    return Diagnosis(
        sorted(found, key=Problem.rank), placement, move, now if move else min(valid_until, cycle.deadline)
    )


def _as_stored(world: World, obj: FederatedObject) -> PlacedReplicas:
    running = obj.running(counts := world.counts(obj))
    return PlacedReplicas(counts, running, sum(running.values()) or (0 if obj.policy_key is None else obj.copy_size))


def _without_cycle(world: World, key: str, obj: FederatedObject | None, now: float, error: Exception) -> Diagnosis:
    """The diagnosis when no cycle can be set up, as with a missing policy. Unready clusters are still reported."""
    if obj is None:
        message = f"{error}. Correct {kinds.object_kind(key).name} {key}"
        return Diagnosis([Problem(key, ProblemKind.FAILING, 0, message)], PlacedReplicas({}, {}, 0))
    _, running, wanted = placement = _as_stored(world, obj)
    found = [_failing(key, wanted, bool(running), str(error)), *copies.problems(world, obj, running, now)]
    if obj.takes_room:
        found += stranded.without_policy(world.fleet.index, key, running, now)
    unhealthy, valid_until = unavailable.problems(world, obj, now)
    return Diagnosis(sorted((*found, *unhealthy), key=Problem.rank), placement, None, valid_until)


def _held(world: World, obj: FederatedObject, running: Mapping[str, int]) -> list[Problem]:
    hold = None if obj.deleting else held.read(obj.annotations)
    if hold is None or not (clusters := tuple(sorted(hold.clusters.keys() & running.keys()))):
        return []
    message = holds.message(obj, hold, world.type_config(obj.template.type_id))
    return [Problem(obj.key, ProblemKind.HELD, sum(running[name] for name in clusters), message, clusters)]


def _failing(key: str, replicas: int, is_placed: bool, why: str) -> Problem:
    state = "it cannot be scheduled, and stays as it is" if is_placed else "it cannot be scheduled, and has no cluster"
    return Problem(key, ProblemKind.FAILING, replicas, f"{state}: {why}. It is tried again once that is fixed")


def _stalled(key: str, progress: Progress, now: float) -> Problem:
    move = progress.move
    advice = "See why its pods do not start there, or undo the cause" if move.target else "Give it somewhere to go"
    if move.target and progress.arrived >= progress.replicas:
        advice = "Its new replicas have arrived, so check that the scheduler is running"
    message = (
        f"its move to {placement_text(move.target) or 'no cluster'} has made no progress for "
        f"{times.age_text(now - move.progressed)}: {progress.waits_for}. Nothing is removed meanwhile. {advice}"
        + (f" ({move.cause})" if move.cause else "")
    )
    return Problem(key, ProblemKind.STALLED, progress.replicas - progress.arrived, message, progress.gaining)
