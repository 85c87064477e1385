"""Comparing a cluster's Applications with the Placement's others, for flaws that Argo CD calls Synced and Healthy."""

from collections.abc import Iterable

from kubeadmiral_py.argocd import copies, troubles
from kubeadmiral_py.argocd.applications import Application
from kubeadmiral_py.argocd.copies import Copy
from kubeadmiral_py.argocd.troubles import Trouble


class Siblings:
    """One Placement's Applications on all its clusters, by their ApplicationSets."""

    def __init__(self, applications: Iterable[Application]) -> None:
        self._unlike: dict[str, dict[object, Application]] = {}  # one for each distinct list of resources
        for each in (each for each in applications if each.owner and not each.deleting):
            self._unlike.setdefault(each.owner, {}).setdefault((each.contents.kinds, each.workloads), each)

    def judged(self, copy: Copy, here: list[Application], decided: int) -> Copy:
        """The copy of a decided cluster. No move relies on it if it has a workload too few, or one twice."""
        if decided and (hollow := next(filter(None, map(self._hollow, here)), None)):
            return Copy(hollow, copy.memory, is_absent=True)
        if twins := _twins(here):
            return copies.incomplete(copy._replace(trouble=None), twins)
        present = {each.owner for each in here}  # one that was made by hand may stand for any
        if "" not in present and (lacking := self._unlike.keys() - present):
            return copies.incomplete(copy, troubles.not_generated_by(min(lacking)))
        return copy

    def _hollow(self, application: Application) -> Trouble | None:
        """A cluster's overlay may leave the workload out, and an Application with nothing to run is Healthy at once."""
        if application.is_current and not application.deleting:
            for other in self._unlike.get(application.owner, {}).values():
                if lacking := _lacking(application, other):
                    return troubles.hollow(application, other, lacking)
        return None


def _lacking(application: Application, other: Application) -> str:
    """Overlays may rename a workload, or add lesser ones to some clusters. Neither is a flaw."""
    if set(application.workloads) < set(other.workloads):
        for name in set(other.workloads).difference(application.workloads):
            if name.rpartition("/")[2] in (other.placement, *other.scaled):
                return name
    if other.contents.kinds and not application.contents.kinds:
        return "resources"
    return "pods" if _may_have_pods(other) and not _may_have_pods(application) else ""


def _may_have_pods(application: Application) -> bool:
    return any(kind.may_have_pods for kind in application.contents.by_name.values())


def _twins(applications: list[Application]) -> Trouble | None:
    """After a rename in the template, the admission policy keeps the old Application beside the new one."""
    first: dict[tuple[str, str], Application] = {}
    for each in sorted(applications, key=lambda application: application.created):
        for workload in each.workloads if each.owner and not each.deleting else ():
            if (old := first.setdefault((each.owner, workload), each)) is not each:
                return troubles.delivered_twice(old, each, workload)
    return None
