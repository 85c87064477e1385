"""What a workload that was asked to move is waiting for."""

from typing import NamedTuple

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.text import names_text, placement_text
from kubeadmiral_py.engine import (
    LEFT_BEHIND_REASON,
    Counts,
    FederatedObject,
    ObjectClass,
    ResolvedObject,
    availability,
    finished_on,
    moves,
)
from kubeadmiral_py.errors import SchedulingError
from kubeadmiral_py.inspect import pods
from kubeadmiral_py.inspect.move_state import MoveState
from kubeadmiral_py.inspect.runner import Runner

_DOUBTS_SHOWN = 3
_IS_DUE = "it waits for the controller, which should be running"


class Wait(NamedTuple):
    """Why one workload is not done."""

    why: str
    is_due: bool = False  # the controller should be writing the next step now
    is_hopeless: bool = False  # waiting will not help


def is_moving(obj: FederatedObject) -> bool:
    return keys.MOVE in obj.annotations or keys.REBALANCE in obj.annotations


def origin(runner: Runner, obj: FederatedObject) -> Counts:
    """The workload's placement, or its placement before the move that is under way."""
    move = moves.move(obj.annotations)
    return move.origin if move else runner.world.counts(obj)


def for_next_step(runner: Runner, obj: FederatedObject) -> Wait:
    """What a workload waits for while the controller is still moving it."""
    step = runner.preview(obj.key)
    now_at = f"at {placement_text(runner.world.counts(obj)) or 'no cluster'}"
    if step.moves or (step.patch and keys.REBALANCE in obj.annotations):
        return Wait(f"{now_at}; {_IS_DUE}", is_due=True)
    if moving := MoveState.after(obj, step):
        return Wait(f"{now_at}, {moving}")
    return Wait(f"{now_at}; {step.message or _IS_DUE}", is_due=not step.message)


def for_replacements(runner: Runner, obj: FederatedObject, before: Counts | None) -> Wait | None:
    """Wait for available replicas on the clusters that gained some. With no `before`, on all its ready clusters."""
    world = runner.world
    if obj.deleting or obj.policy_key is None or finished_on(obj, world.status_of(obj)):
        return None
    try:
        known = availability(ResolvedObject.find(world, obj.key).cycle(runner.now), obj.generation)
    except SchedulingError as error:
        return Wait(f"whether its replicas are available is unknown: {error}")
    written = world.replicas_by_cluster(obj)
    if before is None:
        gaining = [name for name in known if name in world.clusters and world.clusters[name].traits.ready]
    else:
        had = obj.running(before)
        gaining = [name for name in known if written[name] > had.get(name, 0)]
    doubts = [f"{name} ({known[name].doubt})" for name in gaining if written[name] and known[name].doubt]
    return Wait(f"it waits for {names_text(doubts, _DOUBTS_SHOWN)}") if doubts else None


def for_old_copy(runner: Runner, obj: FederatedObject, cluster: str) -> Wait | None:
    """Wait until the guard has stopped a copy that was left behind on a cluster which is ready again."""
    world = runner.world
    listed_at = moves.left_behind(obj.annotations).get(cluster)
    if listed_at is None or obj.deleting or world.fleet.index.is_down(cluster):
        return None
    found = world.classify(obj)
    if found.object_class is not ObjectClass.STATELESS:
        # A stateful copy is kept for its data, so only its pods are waited for.
        down = [name for name, n in world.replicas_by_cluster(obj).items() if n and world.fleet.index.is_down(name)]
        why = f"its old copy on {cluster} may be the only one that runs, as {names_text(down)} is not ready"
        return Wait(why) if found.is_stateful and found.may_have_pods and down and not listed_at else None
    notices = [each.message for each in runner.preview(obj.key).warnings if each.reason == LEFT_BEHIND_REASON]
    return Wait(notices[0] if notices else f"its old copy on {cluster} still runs, until the others can do without it")


def for_other_copy(runner: Runner, obj: FederatedObject, cluster: str, *, is_hopeful: bool = False) -> Wait | None:
    """Wait until a full copy is available on another cluster that is ready, and is not being drained.

    A prediction is hopeful: it counts on every copy that is not reported to lack pods.
    """
    world = runner.world
    try:
        known = availability(ResolvedObject.find(world, obj.key).cycle(runner.now), 0 if is_hopeful else obj.generation)
    except SchedulingError as error:
        return Wait(f"whether its replicas are available is unknown: {error}")
    doubts = {name: known[name].doubt for name in pods.other_copies(world, obj, cluster) if name in known}
    if not all(doubts.values()) or (is_hopeful and not all(known[name].unavailable for name in doubts)):
        return None
    listed = names_text([f"{name} ({doubt})" for name, doubt in doubts.items()], _DOUBTS_SHOWN)
    return Wait(f"it waits for a whole copy to be available on one of {listed}")
