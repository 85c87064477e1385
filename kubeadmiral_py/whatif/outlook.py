"""Diagnosing the fleet after a change as `status` would, and telling the new problems from the old."""

from collections import Counter
from collections.abc import Mapping

from kubeadmiral_py.api import keys
from kubeadmiral_py.engine import Counts, Diagnosis, FederatedObject, ProblemKind, World, diagnose
from kubeadmiral_py.inspect import pods
from kubeadmiral_py.inspect.survival import protection_of
from kubeadmiral_py.whatif import failing_copies
from kubeadmiral_py.whatif.effects import Effects, Promise, Unplaced

# The members' statuses show the other kinds, and say nothing of a placement that has not been made.
_PREDICTABLE = frozenset(ProblemKind) - {*failing_copies.KINDS, ProblemKind.STALLED, ProblemKind.LEFTOVER}
_WITHOUT_CLUSTER = (ProblemKind.UNPLACED, ProblemKind.PENDING)
_EXPLAINED_BY_A_PASS = (*_WITHOUT_CLUSTER, ProblemKind.HELD)


class Outlook:
    """Keeps the diagnoses from before the change, to compare each object with."""

    def __init__(self, world: World, counts: Mapping[str, Counts], now: float) -> None:
        self._now, self._counts = now, counts
        diagnoses = ((key, diagnose(world, key, now)) for key in counts)
        self._troubled = {key: found for key, found in diagnoses if found.problems}
        self._failing = {
            key: failing_copies.FailingCopies(world, obj, found)
            for key, found in self._troubled.items()
            if any(each.kind in failing_copies.KINDS for each in found.problems) and (obj := world.object(key))
        }

    def add_to(
        self, effects: Effects, world: World, obj: FederatedObject, states: Mapping[str, str], reason: str
    ) -> None:
        """Add the object's problems, promise and unplaced replicas. `reason` is what its last pass said."""
        before, after = self._troubled.get(obj.key), diagnose(world, obj.key, self._now)
        had = {each.kind: each for each in before.problems} if before else {}
        is_in_place = after.placement.counts == self._counts.get(obj.key)
        for problem in after.problems:
            if problem.kind in _PREDICTABLE or (is_in_place and problem.kind in had):
                said = problem._replace(message=reason) if reason and problem.kind in _EXPLAINED_BY_A_PASS else problem
                effects.problems.append(said)
                if problem.kind not in had or problem.replicas > had[problem.kind].replicas:
                    effects.new_problems.append(said)
        promise = self._promise(world, obj, after, states)
        effects.promises += [promise] if promise else []
        if failing := self._failing.get(obj.key):
            effects.problems += () if is_in_place else failing.lasting(after.placement.running)
            needed = promise.protection.promised if promise and promise.covers else obj.copy_size
            if harm := failing.harm(world, after.placement.running, needed):
                effects.weakened[obj.key] = harm
        if unplaced := _unplaced(
            world, obj, before, after, states, reason, is_covered=bool(promise and promise.covers)
        ):
            effects.unplaced.append(unplaced)

    def _promise(
        self, world: World, obj: FederatedObject, after: Diagnosis, states: Mapping[str, str]
    ) -> Promise | None:
        if (protection := protection_of(world, obj.key, self._now, without=states)) is None:
            return None
        is_hit = any(states.get(name) in ("lost", "unready") for name in self._counts.get(obj.key, ()))
        running = after.placement.running.items()
        left = sum(count for name, count in running if name not in states and not world.fleet.index.is_down(name))
        return Promise(obj.key, protection, covers=is_hit and left >= protection.promised)


def _unplaced(
    world: World,
    obj: FederatedObject,
    before: Diagnosis | None,
    after: Diagnosis,
    states: Mapping[str, str],
    reason: str,
    *,
    is_covered: bool,
) -> Unplaced | None:
    """The replicas that have no cluster, that the change strands, or that keep a drain from ending."""
    if obj.deleting or not (after.problems or states):
        return None
    down = {} if is_covered else _newly_stranded(world, obj, before, after, states)
    blocking = {
        name: count
        for name, count in after.placement.running.items()
        if states.get(name) == "drained" and pods.blocks_drain(world, obj, name)
    }
    stranded = down | blocking
    if not (replicas := (0 if is_covered else _without_cluster(obj, after)) + sum(stranded.values())):
        return None
    stays = ", ".join(f"{name}, which is {states.get(name, 'unready')}" for name in stranded)
    why = ": ".join(filter(None, (stays and f"it stays on {stays}", reason)))
    dark = sum(count for name, count in down.items() if states.get(name, "unready") == "unready")
    has_other_copy = bool(pods.other_copies(world, obj, ""))
    return Unplaced(obj.key, replicas, why, _without_cluster(obj, before), stranded, dark, has_other_copy)


def _without_cluster(obj: FederatedObject, diagnosis: Diagnosis | None) -> int:
    if diagnosis is None or obj.annotations.get(keys.NO_SCHEDULING):
        return 0
    lacking = _WITHOUT_CLUSTER if diagnosis.placement.running else (*_WITHOUT_CLUSTER, ProblemKind.FAILING)
    return sum(each.replicas for each in diagnosis.problems if each.kind in lacking)


def _newly_stranded(
    world: World, obj: FederatedObject, before: Diagnosis | None, after: Diagnosis, states: Mapping[str, str]
) -> dict[str, int]:
    """The replicas on clusters that the change takes down, and those that it sends to clusters that are down."""
    index, (counts, running, _) = world.fleet.index, after.placement
    down = {name: count for name, count in running.items() if index.is_down(name) and states.get(name) != "drained"}
    if not (down and obj.takes_room):
        return {}
    old = next((each.clusters for each in before.problems if each.kind is ProblemKind.STRANDED), ()) if before else ()
    had = {name: before.placement.running[name] for name in old if name not in states} if before else {}
    if before and None in counts.values() and had.keys() == running.keys() and before.placement.running.keys() - old:
        had = {}  # it had a working copy, and is left with only these
    if obj.policy_key is None:  # it has no diagnosis to tell what was stranded already
        had = {name: count for name, count in down.items() if name not in states}
    return dict(+(Counter(down) - Counter(had)))
