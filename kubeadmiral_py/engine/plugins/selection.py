"""PrioritySort and MaxCluster."""

import numpy as np

from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.framework.interfaces import Ranking
from kubeadmiral_py.errors import SchedulingError


def priority_sort(cycle: CycleState, ranking: Ranking) -> Ranking:
    """Sort by score. If priorities are listed, or replicas are binpacked, priority replaces the score."""
    workload, index = cycle.workload, cycle.index
    priorities = workload.settings.listed.priorities
    if priorities or (workload.total is not None and workload.settings.binpack):
        column = index.memo(
            ("priorities", workload.settings),
            lambda: np.array([priorities.get(name, 0) for name in index.names], np.int64),
        )
        ranking = Ranking(ranking.clusters, column[ranking.clusters])
    # The fleet is in name order, so a cluster's position breaks ties by name.
    return ranking.take(np.lexsort((ranking.clusters, -ranking.scores)))


def max_cluster(cycle: CycleState, ranking: Ranking) -> Ranking:
    """Keep the best `maxClusters` clusters, unless the replica strategy applies that limit itself."""
    limit = cycle.workload.settings.max_clusters
    if limit is not None and limit < 0:
        raise SchedulingError(f"maxClusters is {limit} in {cycle.workload.settings.policy}, and must be 0 or more")
    cycle.limit = limit
    return ranking.take(np.argsort(-ranking.scores, kind="stable")[: None if cycle.defers_limit else limit])
