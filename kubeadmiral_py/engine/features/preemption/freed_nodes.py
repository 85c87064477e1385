"""A cluster's nodes as they would be after some evictions."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kubeadmiral_py.api.pods import PodShape
from kubeadmiral_py.api.podspec import Request
from kubeadmiral_py.engine.model.demand import Pods
from kubeadmiral_py.engine.model.node_report import NodeId, NodeReport
from kubeadmiral_py.engine.state.nodes import Nodes

_ADDED_SINGLY = 8  # of a workload's replicas, so that they can share a node; further ones are spread


class FreedNodes(Nodes):
    """The report's nodes, with resources given back to single nodes. A key of `taken` frees those slots."""

    def __init__(self, report: NodeReport, freed: Mapping[NodeId, Request]) -> None:
        if report.taken:
            taken = {slots: Counter(groups) for slots, groups in report.taken.items()}
            for (group, _), request in freed.items():
                for slots in taken.keys() & request.keys():
                    taken[slots] -= {group: 1}
            report = replace(report, taken=dict(taken))
        super().__init__(report)
        counts, columns, places = report.counts.tolist(), list(range(len(report.counts))), []
        for group, _ in freed:
            places.append(group if counts[group] == 1 else len(counts))
            if counts[group] > 1:
                counts[group] -= 1
                counts.append(1)
                columns.append(group)
        free = report.free[:, columns]
        for place, request in zip(places, freed.values(), strict=True):
            free[:, place] += [request.get(resource, 0) for resource in report.rows]
        self._counts, self._group = np.array(counts, np.int64), np.array(columns, np.int64)
        self._free = np.minimum(free, report.allocatable[:, columns])
        # Each freed node is a group of its own, so it keeps its column when others are split.
        self._given_back = self._free - report.free[:, columns]
        self._pull: tuple[PodShape, float] | None = None

    def add_earlier(self, sent: Iterable[tuple[Pods, int]], wanted: PodShape, pull: float) -> bool:
        """Add pods that are bound before the evictions. Returns False if some found no node.

        A positive `pull` draws each to the node where it is most in the way of `wanted` pods, and a negative one away.
        """
        self._pull = (wanted, pull) if self._fitting_pods(wanted) else None
        self._free, self._last_asked = self._free - self._given_back, None
        fitted = [
            self.add(pods, each)
            for pods, replicas in sent
            for each in (*[1] * min(replicas, _ADDED_SINGLY), max(0, replicas - _ADDED_SINGLY))
        ]
        self._free, self._last_asked, self._pull = self._once_freed(), None, None
        return all(fitted)

    def _once_freed(self) -> NDArray[np.int64]:
        free = self._free.copy()
        free[:, : self._given_back.shape[1]] += self._given_back
        return free

    def _scores(self, shape: PodShape) -> NDArray[np.float64]:
        if self._pull is None:
            return super()._scores(shape)
        wanted, pull = self._pull
        needs, free = self._vector(wanted)[:, None], self._once_freed()
        asked, left = needs[:, 0] > 0, free - self._vector(shape)[:, None]
        before, after = ((each[asked] / needs[asked]).min(axis=0) for each in (free, left))
        # The wanted pods that no longer fit, and then how near the node comes to losing another.
        harm: NDArray[np.float64] = before // 1 - after // 1 + (after >= 1) * (1 - after % 1) / 2
        return super()._scores(shape) + pull * harm * self._allowed(wanted)
