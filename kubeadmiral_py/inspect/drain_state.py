"""Whether a draining cluster is safe to power off, and what it waits for if not."""

import math
from typing import NamedTuple

import msgspec

from kubeadmiral_py.api import keys, placements, podspec, times
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.api.text import counted
from kubeadmiral_py.engine import Delivery, FederatedObject, ObjectClass, World, moves
from kubeadmiral_py.errors import Error
from kubeadmiral_py.inspect import departures, drain_record, pods
from kubeadmiral_py.inspect.departures import Departures, Encoded
from kubeadmiral_py.inspect.runner import IN_THE_END, Runner
from kubeadmiral_py.inspect.waits import Wait, for_old_copy, for_other_copy

_ROUNDING = 1  # stored times are cut to whole seconds


class Awaited(NamedTuple):
    """An object that keeps a cluster from being safe to power off."""

    object: str  # empty if it is the drain's own record that cannot be read
    why: str
    since: float | None = None  # its move's last step, or else the beginning of the drain
    is_blocked: bool = True  # waiting will not help, or has not helped for as long as a move may take

    def as_json(self) -> Manifest:
        since = None if self.since is None else times.format_time(self.since)
        return {"object": self.object, "reason": self.why, "since": since, "blocked": self.is_blocked}


class DrainState(NamedTuple):
    """One draining cluster, as `drain` would judge it with the flags that it was last given."""

    cluster: str
    waiting_for: list[Awaited]  # the blocked first
    down: dict[str, str]  # the objects whose pods stop with the cluster
    since: float | None = None

    @classmethod
    def of(cls, runner: Runner, cluster: str, encoded: Encoded) -> "DrainState":
        world = runner.world
        manifest = msgspec.json.decode(world.clusters[cluster].document)
        began = _began(manifest)
        try:
            record = drain_record.read(manifest)
        except Error as error:
            return cls(cluster, [Awaited("", str(error), began)], {}, began)
        leaving = Departures(runner, cluster, encoded, accepts_downtime=record.accepts_downtime)
        leaving.follow_recorded(record)
        for obj in world.readable_objects():
            leaving.follow(obj)
        awaited, traits = [], world.clusters[cluster].traits
        reached = max(filter(None, (began, traits.ready_changed if traits.ready else None)), default=None)
        for key in sorted({*leaving.before, *departures.unreadable_keys(world)}):
            wait, found = leaving.look(key), world.object(key)
            if record.finished and found and _only_serves_others(world, found, cluster):
                continue  # the drain has let it stay, perhaps for a restore that only a running watch has seen
            if wait:
                awaited.append(_awaited(runner, key, wait, began))
            elif key in leaving.stopping and not (
                record.finished or _has_stopped(runner, key, leaving.grace[key], reached)
            ):
                awaited.append(Awaited(key, leaving.for_grace(key).why, began, is_blocked=False))
        return cls(cluster, sorted(awaited, key=lambda each: not each.is_blocked), leaving.down, began)

    @classmethod
    def in_the_end(cls, runner: Runner, cluster: str) -> "DrainState":
        """For a world in which every move has been made in memory, so that the statuses say nothing of it."""
        world, awaited = runner.world, []
        leaving = Departures(runner, cluster, {}, accepts_downtime=False)
        for obj in world.readable_objects():
            if not obj.deleting and departures.is_listed(obj, cluster) and pods.has_pods(world, obj, cluster):
                fate, wait = leaving.if_it_stays(obj, runner.preview(obj.key, IN_THE_END))
                if fate is departures.Fate.COPY:
                    wait = for_other_copy(runner, obj, cluster, is_hopeful=True)
            else:
                wait = for_old_copy(runner, obj, cluster)
            awaited += [Awaited(obj.key, wait.why)] if wait else []
        return cls(cluster, sorted(awaited), leaving.down)

    @property
    def is_safe(self) -> bool:
        return not self.waiting_for

    @property
    def is_blocked(self) -> bool:
        return any(each.is_blocked for each in self.waiting_for)

    def __str__(self) -> str:
        if self.is_safe:
            return f"{self.cluster} is safe to power off"
        state = "is blocked by" if self.is_blocked else "waits for"
        count = sum(each.is_blocked == self.is_blocked for each in self.waiting_for)
        return f"the drain of {self.cluster} {state} {counted(count, 'workload', 'workloads')}"

    def as_json(self) -> Manifest:
        return {
            "safe": self.is_safe,
            "blocked": self.is_blocked,
            "since": None if self.since is None else times.format_time(self.since),
            "waitingFor": [each.as_json() for each in self.waiting_for],
            "down": [{"object": key, "reason": why} for key, why in sorted(self.down.items())],
        }


def _only_serves_others(world: World, obj: FederatedObject, cluster: str) -> bool:
    """An Application that has no pods on the cluster may be listed for its Namespace or its ConfigMaps."""
    is_idle = keys.HELD in obj.annotations and cluster in obj.entries.placed and not pods.has_pods(world, obj, cluster)
    return is_idle or world.classify(obj).object_class is ObjectClass.SUPPORTING


def _began(cluster: Manifest) -> float | None:
    taints = podspec.dig(cluster, ("spec", "taints")) or ()
    added = next((each.get("timeAdded") for each in taints if each.get("key") == keys.DRAIN_TAINT), None)
    return times.parse_time(added) if added else None


def _awaited(runner: Runner, key: str, wait: Wait, began: float | None) -> Awaited:
    obj = runner.world.object(key)
    move, profile = (moves.move(obj.annotations), runner.world.profile_of(obj)) if obj else (None, None)
    since = move.progressed if move else began
    is_overdue = bool(profile and since is not None and runner.now >= since + profile.move_args.stalled_seconds)
    return Awaited(key, wait.why, since, wait.is_hopeless or is_overdue)


def _has_stopped(runner: Runner, key: str, grace: int, reached: float | None) -> bool:
    """Nothing records when pods were told to stop, but the object's delivery or its status has been written since."""
    obj = runner.world.object(key)
    status = runner.world.status_of(obj) if obj else None
    if grace and obj and obj.delivery and status is None and obj.template.type_id == placements.TYPE:
        return False  # the bridge to Argo CD dates only the status
    written = (reached, Delivery.decode(obj.delivery).updated if obj else None, status.updated if status else None)
    return not grace or runner.now >= max(filter(None, written), default=-math.inf) + _ROUNDING + grace
