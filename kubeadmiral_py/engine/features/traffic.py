"""Traffic: each cluster's weight for a global load balancer. It only reads, and so changes no decision.

The guard's part, which is to wait for `trafficDelay`, is in `guard/withdrawal.py`.
"""

from collections.abc import Mapping, Set
from typing import NamedTuple, Protocol

from kubeadmiral_py.api.kinds import Manifest, TypeId
from kubeadmiral_py.engine.formats import moves
from kubeadmiral_py.engine.formats.moves import Move
from kubeadmiral_py.engine.framework.registration import Feature
from kubeadmiral_py.engine.guard import move_record
from kubeadmiral_py.engine.guard.situation import share_out
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.fleet import Fleet, FleetIndex
from kubeadmiral_py.engine.model.running import Running, retains_replicas, running
from kubeadmiral_py.engine.model.status import CollectedStatus
from kubeadmiral_py.engine.model.type_config import TypeConfig


class Traffic(NamedTuple):
    """One cluster of a workload's placement. None is unknown: a load balancer should keep the weight that it has."""

    replicas: int  # that the cluster should run, which its own autoscaler may have raised
    ready_replicas: int | None
    draining: bool  # the cluster is being drained, or a move is taking replicas from it
    weight: int | None

    def as_json(self) -> Manifest:
        counts = {"replicas": self.replicas, "readyReplicas": self.ready_replicas}
        return counts | {"draining": self.draining, "weight": self.weight}


class View(Protocol):
    """The part of the engine's world that the weights depend on."""

    @property
    def fleet(self) -> Fleet: ...

    def type_config(self, type_id: TypeId) -> TypeConfig | None: ...

    def status_of(self, obj: FederatedObject) -> CollectedStatus | None: ...


def clusters(
    world: View, obj: FederatedObject, now: float, published: Mapping[str, int] | None = None
) -> dict[str, Traffic]:
    """By cluster name. Where a report is missing, the weight that was `published` before stands in for it.

    The weight counts the ready pods that are staying. Pods that are leaving count only until they have been replaced,
    or a workload would have no weight anywhere while it moves.
    """
    if (config := world.type_config(obj.template.type_id)) is None:
        return {}
    index, pods = world.fleet.index, running(obj, config, world.status_of(obj))
    move = moves.move(obj.annotations)
    move = move if move and move_record.could_be_real(move, now) else None
    withdrawn = {name: each.staying for name, each in move.withdrawn.items()} if move else {}
    target = obj.running(move.target) if move else {name: each.written for name, each in pods.items()}
    cleared_up = {name for name, listed in moves.left_behind(obj.annotations).items() if listed}
    leaving = index.draining | cleared_up
    staying = {name: 0 if name in leaving else _left(each, target.get(name, 0)) for name, each in pods.items()}
    serving = _serving(index, pods, withdrawn, published or {})
    if withdrawn and not any(serving.values()):  # what was to replace the withdrawn pods is not ready after all
        serving = _serving(index, pods, {}, published or {})
    weights = {name: min(count, staying[name]) for name, count in serving.items() if count is not None}
    unreplaced = _needed(obj, config, pods, move, index.draining) - sum(weights.values())
    unweighted = {name: (serving[name] or 0) - count for name, count in weights.items()}
    # An old copy that is listed with no replicas is deleted by the next write, with no trafficDelay.
    stopping = {name for name in cleared_up & pods.keys() if not (pods[name].written or retains_replicas(obj))}
    extra = share_out(unreplaced, {name: count for name, count in unweighted.items() if name not in stopping})
    return {
        name: Traffic(
            each.wanted,
            None if index.is_down(name) else each.ready,
            name in index.draining or staying[name] < each.wanted,
            weights[name] + extra[name] if name in weights else None,
        )
        for name, each in sorted(pods.items())
    }


def _serving(
    index: FleetIndex, pods: Mapping[str, Running], withdrawn: Mapping[str, int], published: Mapping[str, int]
) -> dict[str, int | None]:
    """The ready pods that may get traffic, or None where that is unknown."""
    serving: dict[str, int | None] = {}
    for name, each in pods.items():
        most = 0 if index.is_down(name) else _left(each, withdrawn.get(name, each.written))
        ready = published.get(name) if each.ready is None else each.ready
        serving[name] = most and (None if ready is None else min(ready, most))
    return serving


def _left(pods: Running, count: int) -> int:
    """The pods that the cluster keeps once it is given this count. Only 0 overrules an autoscaler or an override."""
    has_own_count = pods.is_autoscaled or pods.wanted != pods.written
    return pods.wanted if count >= pods.written or (count and has_own_count) else count


def _needed(
    obj: FederatedObject, config: TypeConfig, pods: Mapping[str, Running], move: Move | None, draining: Set[str]
) -> int:
    """How many pods must have traffic, even if some of them are leaving."""
    present = sum(each.wanted for each in pods.values())
    if move and any(each.is_autoscaled for each in pods.values()):
        return present  # what replaces them is for the guard to say, by its next step
    counts = move.target if move else obj.entries.counts(config.replicas_pointer)
    if None not in counts.values():
        return sum(obj.running(counts).values()) if move else present
    copies = obj.running(counts) if move else {}
    return max(obj.copy_size, sum(count for name, count in copies.items() if name not in draining))


FEATURE = Feature()
