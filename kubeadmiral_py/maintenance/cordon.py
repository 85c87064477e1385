"""Closing a cluster to new arrivals, and opening it again."""

from dataclasses import replace

from kubeadmiral_py.api import kinds
from kubeadmiral_py.engine import moves
from kubeadmiral_py.maintenance import drain, taints
from kubeadmiral_py.maintenance.fleet import LiveFleet
from kubeadmiral_py.offline import names
from kubeadmiral_py.offline.converge import IN_THE_END


def cordon(fleet: LiveFleet, cluster: str) -> None:
    fleet.call(taints.add(fleet.client, cluster, taints.CORDON, {}))


def uncordon(fleet: LiveFleet, cluster: str) -> None:
    fleet.call(taints.lift(fleet.client, cluster, {drain.RECORD: None}))


def moves_off(fleet: LiveFleet, name: str) -> dict[str, bool]:
    """The moves that the cluster's drain has begun, each with whether lifting the drain calls it off."""
    world, cluster, found = fleet.world, names.cluster(fleet.world, name), {}
    with world.undo_log.trial():
        world.put(kinds.CLUSTER, name, replace(cluster, traits=replace(cluster.traits, draining=False, cordoned=False)))
        for obj in world.readable_objects():
            if (move := moves.move(obj.annotations)) and name in move.drained:
                end = fleet.runner.preview(obj.key, IN_THE_END).result
                found[obj.key] = end is not None and end.counts == move.origin
    return found
