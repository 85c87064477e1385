"""Replicas that are placed on a ready cluster, and that its status shows to stay unavailable."""

import math
from collections.abc import Mapping

from kubeadmiral_py.api import times, workload_kinds
from kubeadmiral_py.api.text import names_text
from kubeadmiral_py.api.workload_kinds import ObjectClass
from kubeadmiral_py.engine.formats import moves
from kubeadmiral_py.engine.framework.hooks import TracksHealth
from kubeadmiral_py.engine.framework.problem import CLUSTERS_NAMED, Problem, ProblemKind
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.running import Running, running
from kubeadmiral_py.engine.model.status import DELIVERED, STARTING_SECONDS, CollectedStatus, Delivery
from kubeadmiral_py.engine.store.world import World

_ADVICE = "Look at its pods and their Events there"


def problems(world: World, obj: FederatedObject, now: float) -> tuple[list[Problem], float]:
    """The problem, if there is one, and when to check again if pods are still within their start-up time."""
    status, config = world.status_of(obj), world.type_config(obj.template.type_id)
    if not (status and config and obj.takes_room):
        return [], math.inf
    pods = running(obj, config, status)
    short = {n: each for n, each in pods.items() if each.available is not None and each.available < each.wanted}
    short = {name: short[name] for name in short.keys() - _surging(obj, pods)} if short else short
    if not (short and _runs_for_ever(obj)):
        return [], math.inf
    profile = world.profile_of(obj)
    plugins = profile.having(TracksHealth) if profile else []
    recorded = {name: since for hooks in plugins for name, since in hooks.unavailable_since(obj).items()}
    starts = {
        name: recorded.get(name) or _since(obj, status, name, now)
        for name, each in sorted(short.items())
        if not (world.fleet.index.is_down(name) or _is_on_its_way(obj, status, name, each))
    }
    listed_at = {name: (since or -math.inf) + STARTING_SECONDS for name, since in starts.items()}
    next_change = min((at for at in listed_at.values() if at > now), default=math.inf)
    if not (clusters := tuple(name for name, at in listed_at.items() if at <= now)):
        return [], next_change
    states = [_state(name, short[name]) + _age(status, name, recorded.get(name)) for name in clusters]
    sentences = (names_text(states, CLUSTERS_NAMED), *(hooks.health_outlook(obj, now) for hooks in plugins), _ADVICE)
    replicas = sum(short[name].wanted - (short[name].available or 0) for name in clusters)
    message = ". ".join(filter(None, sentences))
    return [Problem(obj.key, ProblemKind.UNAVAILABLE, replicas, message, clusters)], next_change


def _runs_for_ever(obj: FederatedObject) -> bool:
    """False for a job, whose pods end, and for a kind such as a DaemonSet, whose pods we do not count."""
    kind = workload_kinds.of(obj.template.type_id)
    return kind.may_have_pods and not kind.endings and kind.object_class is not ObjectClass.SUPPORTING


def _surging(obj: FederatedObject, pods: Mapping[str, Running]) -> set[str]:
    """The clusters whose only unavailable pods are a move's surge. If that lasts, the problem is `stalled`."""
    if (move := moves.move(obj.annotations)) is None or not move.target:
        return set()
    origin, target = obj.running(move.origin), obj.running(move.target)
    available = {name: each.available or 0 for name, each in pods.items()}
    needed = max(sum(origin.values()), obj.copy_size)  # it may have been scaled up since the move began
    if sum(available.values()) < min(needed, sum(target.values())):
        return set()
    return {name for name, count in available.items() if pods[name].written > origin.get(name, 0) <= count}


def _since(obj: FederatedObject, status: CollectedStatus, cluster: str, now: float) -> float | None:
    """Our best estimate of when the cluster's replicas became unavailable, or None."""
    shortage = status.shortage_on(cluster)
    if shortage and shortage.began:
        return shortage.began
    move = moves.move(obj.annotations)
    is_gaining = move and obj.running(move.target).get(cluster, 0) > obj.running(move.origin).get(cluster, 0)
    hints = (shortage and shortage.reported, obj.created_by(now), move.progressed if move and is_gaining else None)
    return max((each for each in hints if each and each <= now + STARTING_SECONDS), default=None)


def _is_on_its_way(obj: FederatedObject, status: CollectedStatus, cluster: str, pods: Running) -> bool:
    """Whether the status predates the delivery of the present count. A failed delivery is `undelivered` instead."""
    if pods.desired is not None and (pods.desired >= pods.wanted or (pods.available or 0) < pods.desired):
        return False
    delivery = Delivery.decode(obj.delivery)
    if (entry := delivery.by_cluster().get(cluster)) is None:
        return False
    generation = status.members()[cluster].generation or entry.last_observed_generation
    is_delivered = delivery.has_reached(obj.generation) and entry.status == DELIVERED
    return not is_delivered or generation < entry.last_observed_generation


def _state(cluster: str, pods: Running) -> str:
    state = f"{cluster} has {pods.available} of {pods.wanted} replicas available"
    if pods.maximum is not None and pods.maximum < pods.written:
        return f"{state}, as its autoscaler's maxReplicas is {pods.maximum}"
    if pods.desired is not None and pods.desired < pods.wanted:
        return f"{state}, as its own count is still {pods.desired}"
    return state


def _age(status: CollectedStatus, cluster: str, recorded: float | None) -> str:
    """Since when it has been short. It uses only stored times, so that every command and `ui` agree."""
    if recorded:
        return f" (since {times.format_time(recorded)})"
    shortage = status.shortage_on(cluster)
    return f" (its status is dated {times.format_time(shortage.reported)})" if shortage and shortage.reported else ""
