"""KubeAdmiral's two planners, which the policy's `replicasStrategy` chooses between."""

from dataclasses import replace

import numpy as np

from kubeadmiral_py.engine.fleet import Indices
from kubeadmiral_py.engine.replicas.binpack import binpack
from kubeadmiral_py.engine.replicas.spread import spread
from kubeadmiral_py.engine.replicas.strategy import Division, Offer, Strategy
from kubeadmiral_py.engine.workload import Cycle


def name_for(cycle: Cycle) -> str:
    return "PreferenceBinPack" if cycle.workload.settings.binpack else "ClusterCapacityWeight"


def plan(cycle: Cycle, selected: Indices, total: int) -> dict[str, int]:
    return (binpack if cycle.workload.settings.binpack else spread)(cycle, selected, total)


class Classic(Strategy):
    """The same planners, for a pass in which Failover has set some clusters aside."""

    reserves = False

    def divide(self, offer: Offer) -> Division:
        cycle, total = offer.cycle, offer.total - sum(offer.stay.values())
        is_current = cycle.layout.named(offer.start)[offer.candidates]
        chosen = offer.candidates[np.sort(np.argsort(~is_current, kind="stable")[: offer.limit])]
        if not (len(chosen) and total):
            return Division(dict(offer.stay))
        settings = replace(cycle.workload.settings, avoid_disruption=offer.stable)
        among_the_rest = replace(cycle, workload=replace(cycle.workload, current=dict(offer.start), settings=settings))
        return Division(offer.stay | plan(among_the_rest, chosen, total))
