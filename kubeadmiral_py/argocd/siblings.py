"""Comparing a cluster's Applications with the Placement's others, for flaws that Argo CD calls Synced and Healthy."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from kubeadmiral_py.argocd import copies, troubles
from kubeadmiral_py.argocd.applications import Application
from kubeadmiral_py.argocd.copies import Copy, Memory
from kubeadmiral_py.argocd.troubles import Trouble
from kubeadmiral_py.engine import Contents, ObjectClass, moves


class _Delivered(NamedTuple):
    """What one cluster's Applications list between them."""

    contents: Contents
    workloads: frozenset[str]
    counted: frozenset[str]  # the workloads that are known to get the count

    @classmethod
    def of(cls, applications: list[Application], memory: Memory) -> "_Delivered":
        workloads = frozenset(name for each in applications for name in each.workloads)
        named = {name for each in applications for name in (each.placement, *each.scaled)}
        counted = (n for n in workloads if len(workloads) == 1 or n == memory.workload or n.rpartition("/")[2] in named)
        return cls(Contents().union(*(each.contents for each in applications)), workloads, frozenset(counted))

    @property
    def serves(self) -> bool:
        """Whether it certainly has replicas, as with an Argo Rollout. A kind that we do not know may have none."""
        classes = {kind.object_class for kind in self.contents.by_name.values()}
        return bool(self.workloads) or ObjectClass.STATELESS in classes

    @property
    def size(self) -> tuple[int, bool, int]:
        return len(self.workloads), self.serves, len(self.contents.kinds)

    def missing(self, other: "_Delivered") -> frozenset[str]:
        """The other's workloads that this lacks. With as many of its own, an overlay has only renamed them."""
        return other.workloads - self.workloads if len(self.workloads) < len(other.workloads) else frozenset()


class Siblings:
    """One Placement's generated Applications on all its clusters."""

    def __init__(
        self, applications: Mapping[str, list[Application]], memories: Mapping[str, Memory], move: moves.Move | None
    ) -> None:
        self._move = move
        live = {name: [a for a in here if a.owner and not a.deleting] for name, here in applications.items()}
        self._owners = {each.owner for here in live.values() for each in here}
        self._delivered = {name: _Delivered.of(here, memories.get(name, Memory())) for name, here in live.items()}

    def judged(self, copy: Copy, cluster: str, here: list[Application], decided: int) -> Copy:
        """The copy of a decided cluster. No move relies on it if it has a workload too few, or one twice."""
        if twins := _twins(here):
            return copies.incomplete(copy._replace(trouble=None), twins)
        present = {each.owner for each in here}
        if "" in present:  # one that was made by hand may stand for any
            return copy
        if lacking := self._owners - present:
            return copies.incomplete(copy, troubles.not_generated_by(min(lacking)))
        if not (decided and all(each.is_current and not each.deleting for each in here)):
            return copy
        if hollow := self._hollow(cluster):
            return Copy(hollow, copy.memory, is_absent=True)
        return copies.incomplete(copy, lost) if (lost := self._lost_in_the_move(cluster)) else copy

    def _hollow(self, cluster: str) -> Trouble | None:
        """A cluster's overlay may leave the workload out, and an Application with nothing to run is Healthy at once."""
        own, other = self._delivered[cluster], self._delivered[self._fullest]
        if counted := own.missing(other) & other.counted:
            return troubles.workload_missing(min(counted), self._fullest)
        if other.serves and not own.contents.has_pods:
            return troubles.workload_missing("the pods", self._fullest)
        is_empty = other.contents.kinds and not own.contents.kinds
        return troubles.workload_missing("the resources", self._fullest) if is_empty else None

    @cached_property
    def _fullest(self) -> str:
        return max(sorted(self._delivered), key=lambda name: self._delivered[name].size)

    def _lost_in_the_move(self, cluster: str) -> Trouble | None:
        """Clusters may differ in their other workloads, but the move must not delete the last copy of one."""
        if not (self._move and cluster in self._move.target and self._irreplaceable):
            return None
        missing = self._delivered[cluster].missing(self._delivered[self._irreplaceable])
        return troubles.workload_missing(min(missing), self._irreplaceable)

    @cached_property
    def _irreplaceable(self) -> str:
        """A cluster that the move leaves, and that has more workloads than any that stays."""
        origin, target = (self._move.origin, self._move.target) if self._move else ({}, {})
        counts = {name: len(each.workloads) for name, each in self._delivered.items()}
        most = max((counts.get(name, 0) for name in target), default=0)
        return min((name for name in origin.keys() - target.keys() if counts.get(name, 0) > most), default="")


def _twins(applications: list[Application]) -> Trouble | None:
    """If a generator renames an Application, the admission policy keeps the old one beside the new."""
    first: dict[tuple[str, str], Application] = {}
    for each in sorted(applications, key=lambda application: application.created):
        for workload in each.workloads if each.owner and not each.deleting else ():
            if (old := first.setdefault((each.owner, workload), each)) is not each:
                return troubles.delivered_twice(old, each, workload)
    return None
