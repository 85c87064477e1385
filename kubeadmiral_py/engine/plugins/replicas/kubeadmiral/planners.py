"""KubeAdmiral's two planners, which the policy's `replicasStrategy` chooses between."""

from dataclasses import replace

import numpy as np

from kubeadmiral_py.engine.framework.cycle_state import Cycle
from kubeadmiral_py.engine.model.fleet import Indices
from kubeadmiral_py.engine.plugins.replicas.kubeadmiral.binpack import binpack
from kubeadmiral_py.engine.plugins.replicas.kubeadmiral.spread import spread
from kubeadmiral_py.engine.plugins.replicas.sharing import Division, Offer, Strategy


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
        # Binpack waits for the members' reports to agree with its counts, and a cluster set aside may send none.
        migration, set_aside = cycle.workload.migration, {*offer.stay, *offer.leaving}
        reported = {name: count for name, count in migration.scheduled.items() if name not in set_aside}
        migration = migration._replace(scheduled={} if cycle.course.returning else reported)
        among_the_rest = replace(cycle.workload, current=dict(offer.start), settings=settings, migration=migration)
        return Division(offer.stay | plan(replace(cycle, workload=among_the_rest), chosen, total))
