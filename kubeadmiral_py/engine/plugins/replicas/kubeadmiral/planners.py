"""KubeAdmiral's two planners, which the policy's `replicasStrategy` chooses between."""

from dataclasses import replace

import numpy as np

from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.framework.strategy import Assignment, AssignmentInput, Strategy
from kubeadmiral_py.engine.model.fleet import Indices
from kubeadmiral_py.engine.plugins.replicas.kubeadmiral.binpack import binpack
from kubeadmiral_py.engine.plugins.replicas.kubeadmiral.spread import spread


def name_for(cycle: CycleState) -> str:
    return "PreferenceBinPack" if cycle.workload.settings.binpack else "ClusterCapacityWeight"


def plan(cycle: CycleState, selected: Indices, total: int) -> dict[str, int]:
    return (binpack if cycle.workload.settings.binpack else spread)(cycle, selected, total)


class KubeAdmiralPlanners(Strategy):
    """Spread or Binpack for a cycle with constraints: they divide among the clusters not pinned or draining."""

    reserves = False

    def divide(self, inputs: AssignmentInput) -> Assignment:
        cycle, total = inputs.cycle, inputs.total - sum(inputs.pinned.values())
        is_current = cycle.index.named(inputs.start)[inputs.candidates]
        chosen = inputs.candidates[np.sort(np.argsort(~is_current, kind="stable")[: inputs.limit])]
        if not (len(chosen) and total):
            return Assignment(dict(inputs.pinned))
        settings = replace(cycle.workload.settings, avoid_disruption=inputs.stable)
        # Binpack waits for the members' reports to agree with its counts, and a pinned or draining one may send none.
        migration, set_aside = cycle.workload.migration, {*inputs.pinned, *inputs.draining}
        reported = {name: count for name, count in migration.scheduled.items() if name not in set_aside}
        migration = migration._replace(scheduled={} if cycle.constraints.returning else reported)
        among_the_rest = replace(cycle.workload, current=dict(inputs.start), settings=settings, migration=migration)
        return Assignment(inputs.pinned | plan(replace(cycle, workload=among_the_rest), chosen, total))
