"""What each object on a draining cluster waits for. `drain`, `status`, `ui` and `what-if` all ask here."""

from collections.abc import Mapping
from enum import Enum, auto

import msgspec

from kubeadmiral_py.api import kinds, placements
from kubeadmiral_py.api.kinds import Kind
from kubeadmiral_py.api.text import few, names_text
from kubeadmiral_py.engine import (
    Counts,
    Decision,
    Delivery,
    FederatedObject,
    ObjectClass,
    Status,
    Unreadable,
    World,
    finished_on,
    moves,
)
from kubeadmiral_py.errors import PluginError
from kubeadmiral_py.inspect import drain_record, pods, waits
from kubeadmiral_py.inspect.runner import IN_THE_END, Runner
from kubeadmiral_py.inspect.waits import Wait

Encoded = Mapping[tuple[Kind, str], bytes]  # the resources as they were read
_NOT_APPLIED = (placements.ARRIVING, "NotGenerated", "NotSynced", "CountNotApplied", "ClusterNotReady", "UpdateFailed")


class Fate(Enum):
    """What it means for a drain that some pods are left on the cluster."""

    STUCK = auto()  # the cluster must not be powered off
    STATEFUL = auto()  # the pods may stop only with --force or --ignore-stateful
    COPY = auto()  # the pods may stop once a copy on another cluster is available
    HARMLESS = auto()


def fate(world: World, obj: FederatedObject, cluster: str, end: Decision) -> tuple[Fate, str]:
    """What it means that an object keeps pods on the cluster, and why. `end` is the object's final decision."""
    found = world.classify(obj)
    if found.object_class is ObjectClass.STATEFUL:
        ended = sorted(finished_on(obj, world.status_of(obj)))
        only = f", and has ended only on {names_text(ended)}" if ended else ""
        return Fate.STATEFUL, f"it is stateful ({found.why}){only}"
    if found.object_class is ObjectClass.SUPPORTING:
        return Fate.HARMLESS, "its pods serve only the cluster that they run on"
    if cluster not in obj.entries.placed:
        return Fate.HARMLESS, "another controller places it there"
    if pods.blocks_drain(world, obj, cluster) or end.status in (Status.FAILED, Status.BLOCKED):
        return Fate.STUCK, _why_it_stays(world, obj, cluster, end)
    others = pods.other_copies(world, obj, cluster)
    why = f"only its copy on {cluster} stops; it has other copies on {names_text(others)}"
    if all(_has_no_agent(world, name) for name in others):
        why += ". Check that they serve: with no agent, Argo CD calls even a dead cluster's copy Healthy"
    return Fate.COPY, why


def _has_no_agent(world: World, cluster: str) -> bool:
    return f'"reason":"{placements.NO_AGENT}"'.encode() in world.clusters[cluster].document


def is_listed(obj: FederatedObject, cluster: str) -> bool:
    """Whether any controller places the object on the cluster. Followers and namespaces are placed by others."""
    if cluster.encode() not in obj.entries.encoded:
        return False
    return cluster in obj.entries.union()


def unreadable_keys(world: World) -> list[str]:
    return [key for key, obj in world.objects.items() if isinstance(obj, Unreadable)]


def why_unreadable(runner: Runner, encoded: Encoded, key: str, cluster: str) -> str:
    """The parse error of an unreadable object, unless its text shows that it is not on the cluster. Else empty."""
    if not isinstance(runner.world.objects.get(key), Unreadable):
        return ""
    text = encoded.get((kinds.object_kind(key), key))
    return runner.preview(key).message if text is None or msgspec.json.encode(cluster) in text else ""


class Departures:
    """The objects that one drain follows. The caller times the grace periods, which `look` notes in `stopping`."""

    def __init__(self, runner: Runner, cluster: str, encoded: Encoded, *, accepts_downtime: bool) -> None:
        self._runner, self._world, self._cluster = runner, runner.world, cluster
        self._encoded, self._accepts_downtime = encoded, accepts_downtime
        self.before: dict[str, Counts | None] = {}  # each followed object's placement before the drain, if known
        self.grace: dict[str, int] = {}  # in seconds, for the followed objects that may have pods
        self.stopping: set[str] = set()  # those of them whose pods have been told to stop
        self.down: dict[str, str] = {}  # the objects whose pods stop with the cluster, and why that is accepted

    def follow(self, obj: FederatedObject) -> None:
        """Follow the object if it is on the cluster, or is on its way off."""
        if obj.key in self.before or pods.is_dry_run(obj):
            return
        move = moves.move(obj.annotations)
        if is_listed(obj, self._cluster) or (move and self._cluster in move.origin | move.target):
            self.before[obj.key] = waits.origin(self._runner, obj)
        elif self._has_copy(obj) or self._cluster in moves.left_behind(obj.annotations):
            self.before[obj.key] = None
        else:
            return
        if self._world.classify(obj).may_have_pods:
            self.grace[obj.key] = pods.grace_seconds(obj)

    def follow_recorded(self, record: drain_record.Record) -> None:
        """Follow the objects that an unfinished run did, which may have left no other trace."""
        world = self._world
        for key in () if record.finished else world.objects if record.overflowed else record.workloads:
            obj = world.object(key)
            if obj and pods.is_dry_run(obj):
                continue
            self.before[key] = record.origins.get(key)
            if obj is None or world.classify(obj).may_have_pods:
                self.grace[key] = pods.grace_seconds(obj) if obj else record.grace_seconds

    def look(self, key: str) -> Wait | None:
        """What the object waits for, apart from its pods' grace period."""
        self.stopping.discard(key)
        if why := why_unreadable(self._runner, self._encoded, key, self._cluster):
            return Wait(why, is_hopeless=True)
        if key not in self.before:
            return None
        obj = self._world.object(key)
        if obj and not obj.deleting:
            return self._wait(obj)
        if obj and self._has_copy(obj):
            return Wait("it is being deleted")
        self.stopping |= self.grace.keys() & {key}
        return None

    def for_grace(self, key: str) -> Wait:
        return Wait(f"its pods on {self._cluster} have {self.grace[key]} s to stop (terminationGracePeriodSeconds)")

    def if_it_stays(self, obj: FederatedObject, end: Decision) -> tuple[Fate, Wait | None]:
        """The fate of an object that keeps pods on the cluster, with a hopeless wait if that blocks the drain."""
        found, why = fate(self._world, obj, self._cluster, end)
        if found is Fate.STATEFUL and not self._accepts_downtime:
            ways = (
                f"`drain {self._cluster} --ignore-stateful` leaves it to be down, and --force moves it without its data"
            )
            return found, Wait(f"{why}: {ways}", is_hopeless=True)
        if found is Fate.STUCK:
            return found, Wait(why, is_hopeless=True)
        self.down[obj.key] = why
        return found, None

    def _wait(self, obj: FederatedObject) -> Wait | None:
        world, runner, cluster, key = self._world, self._runner, self._cluster, obj.key
        is_there = is_listed(obj, cluster)
        if is_there and pods.has_pods(world, obj, cluster):
            return self._wait_with_pods(obj)
        if cluster in finished_on(obj, world.status_of(obj)):
            return None
        if cluster in obj.entries.placed and runner.preview(key, IN_THE_END).moves:
            return waits.for_next_step(runner, obj)
        delivery = Delivery.decode(obj.delivery)
        is_delivered, entry = delivery.has_reached(obj.generation), delivery.by_cluster().get(cluster)
        if is_there and key in self.grace and entry and entry.reason in _NOT_APPLIED:  # its count of 0 is on its way
            if world.fleet.index.is_down(cluster):
                self.down[key] = f"its count of 0 has not reached {cluster}, which is not ready"
            else:
                is_delivered = False
        if (not is_there and entry) or (not is_delivered and (key in self.grace or not is_there)):
            why = f": {entry.message}" if entry and entry.message else " to be delivered"
            return Wait(f"it waits for its removal from {cluster}{why}")
        self.stopping |= self.grace.keys() & {key}
        if waits.is_moving(obj) and not is_there:
            return waits.for_next_step(runner, obj)
        # A copy that was left behind may serve in place of any missing pod, and not only of those that moved.
        is_left_behind = cluster in moves.left_behind(obj.annotations)
        if wait := waits.for_replacements(runner, obj, None if is_left_behind else self.before[key]):
            return wait
        wait = waits.for_old_copy(runner, obj, cluster)
        if wait and self._accepts_downtime and world.classify(obj).is_stateful:
            self.down[key] = wait.why
            return None
        return wait

    def _wait_with_pods(self, obj: FederatedObject) -> Wait | None:
        end = self._runner.preview(obj.key, IN_THE_END)
        if isinstance(end.error, PluginError):  # the controller may still be able to reach the plugin
            return Wait(f"it cannot be scheduled: {end.message}")
        if self._cluster in obj.entries.placed and end.result and end.result.counts.get(self._cluster, 0) == 0:
            return waits.for_next_step(self._runner, obj)
        found, wait = self.if_it_stays(obj, end)
        return waits.for_other_copy(self._runner, obj, self._cluster) if found is Fate.COPY else wait

    def _has_copy(self, obj: FederatedObject) -> bool:
        return self._cluster.encode() in obj.delivery and self._cluster in Delivery.decode(obj.delivery).by_cluster()


def _why_it_stays(world: World, obj: FederatedObject, cluster: str, end: Decision) -> str:
    if end.status in (Status.FAILED, Status.BLOCKED, Status.HELD):
        return end.message
    if end.cycle and end.cycle.workload.is_sticky:
        return end.cycle.workload.why_sticky
    closed = [name for name, count in world.counts(obj).items() if count is None and name != cluster]
    copies = f"its copies on {few(closed)} do not count while unready or draining" if closed else ""
    return "; ".join(filter(None, ("it has nowhere else to go", copies, end.message)))
