"""Room that is held for a waiting workload, and how much other work may use beside it.

We choose only the cluster. Its kube-scheduler prefers the emptiest node, which is often the very one that is held. So
other work may enter only if its pods, bound in that way, leave the waiting workload as near to fitting as it was.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kubeadmiral_py.engine.model.demand import Demand
from kubeadmiral_py.engine.state.capacity import Capacity
from kubeadmiral_py.engine.state.nodes import Nodes

# We only estimate kube-scheduler's scores. A lenient claim assumes that a close call goes to a node that is not held,
# and a strict one that a tie goes to a held node. The scale is the sum of the shares of CPU and memory left.
_LENIENT, _STRICT = -0.2, 1e-6
_ROUNDING = 1e-9


class Claim(NamedTuple):
    """The replicas for which room is held on one cluster."""

    holder: str  # the workload's key
    cluster: str
    demand: Demand
    replicas: int
    why: str  # it follows the cluster's name
    is_lenient: bool = False
    # The room is being freed on particular nodes, so work that needs the same resource waits until all of it fits.
    is_firm: bool = False


def room_beside(capacity: Capacity, claims: Sequence[Claim], demand: Demand, fitting: int, now: float) -> int:
    """How many of the `fitting` replicas may be added to the cluster of these claims."""
    cluster = claims[0].cluster
    if not fitting or capacity.is_unlimited(cluster, now):
        return fitting
    if nodes := capacity.nodes(cluster, now):
        may_be_shown = [each.may_be_shown for each in capacity.reservations.unshown(cluster, now)]
        if _firm(claims, demand) and not all(may_be_shown):
            return 0  # others were evicted for this room, so it is not staked on a guess at where the last pods went
        fitting = _on_nodes(nodes, claims, demand, fitting)
        if fitting and any(may_be_shown):
            # Pods that are counted twice make the held node look as full as the others.
            fitting = _on_nodes(Nodes(nodes.report), claims, demand, fitting)
        return fitting
    free = capacity.free(cluster, now)
    for resource, amount in demand.full.items():
        if held := sum(claim.demand.full.get(resource, 0) * claim.replicas for claim in claims):
            fitting = min(fitting, max(0, free.get(resource, 0) - held) // amount)
    return fitting


def _firm(claims: Sequence[Claim], demand: Demand) -> list[Claim]:
    return [claim for claim in claims if claim.is_firm and claim.demand.scarce in demand.full]


def _on_nodes(nodes: Nodes, claims: Sequence[Claim], demand: Demand, fitting: int) -> int:
    before = [nodes.progress(claim.demand.pods, claim.replicas) for claim in claims]
    held = np.concatenate([groups for _, groups in before])
    bonus = _LENIENT if all(claim.is_lenient for claim in claims) else _STRICT
    firm = _firm(claims, demand)

    def harms(replicas: int) -> bool:
        after = nodes.biased(held, bonus)
        if not after.add(demand.pods, replicas):
            return True
        for claim, (progress, _) in zip(claims, before, strict=True):
            if after.progress(claim.demand.pods, claim.replicas)[0] < progress - _ROUNDING:
                return True
        return not all(after.add(claim.demand.pods, claim.replicas) for claim in firm)

    return bisect_left(range(1, fitting), True, key=harms) if harms(fitting) else fitting
