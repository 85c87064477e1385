"""Reporting what the clusters run of a Placement: to the scheduler in a CollectedStatus, and to the user."""

from collections.abc import Collection

from kubeadmiral_py.api import placements
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.api.podspec import Request, dig
from kubeadmiral_py.argocd import adoption, clusters, copies, dropped, troubles
from kubeadmiral_py.argocd.applications import Application
from kubeadmiral_py.argocd.cache import OBJECT_SUFFIX, Cache
from kubeadmiral_py.argocd.copies import Copy, Memory
from kubeadmiral_py.argocd.reports import Reports
from kubeadmiral_py.argocd.siblings import Siblings
from kubeadmiral_py.argocd.troubles import Trouble
from kubeadmiral_py.engine import FederatedObject, moves


def _problem_text(trouble: Trouble) -> str:
    return f"{trouble.reason}: {trouble.message}"


class Delivery:
    """One Placement's copies. Here a cluster goes by the name of its FederatedCluster."""

    def __init__(self, decided: dict[str, int], found: dict[str, Copy], ready: Collection[str]) -> None:
        self._decided, self._copies = decided, found
        self._available = {name: found[name].available(count) for name, count in decided.items() if name in ready}
        self.available = sum(filter(None, self._available.values()))
        uncounted = (name for name, count in self._available.items() if count is None)
        self.unknown = sum(decided[name] for name in uncounted if found[name].has_application)
        self.absent = [name for name, copy in found.items() if copy.is_absent]
        self.troubles = {name: copy.trouble for name, copy in found.items() if copy.trouble}
        self.problems: dict[str, Trouble] = {}  # the troubles that have outlasted their patience
        self.next_problem: float | None = None  # when another will have
        self.has_applications = any(copy.has_application for copy in found.values())

    def shortfalls(self) -> list[str]:
        """Each cluster that has fewer replicas available than decided, with the cause."""
        short = (name for name, count in self._decided.items() if (self._available.get(name) or 0) < count)
        return [f"{name} ({self._cause(name)})" for name in short]

    def _cause(self, cluster: str) -> str:
        if cluster not in self._available:
            return "it is not ready"
        return self.troubles[cluster].message if cluster in self.troubles else self._copies[cluster].note

    def requests(self) -> Request | None:
        """The most that a pod requests in any cluster. None if no agent tells, or one that might has fallen silent."""
        decided = [self._copies[name] for name in self._decided]
        reported = [copy.requests for copy in decided if copy.requests is not None]
        if not reported or any(copy.memory.workload and copy.requests is None for copy in decided):
            return None
        return {name: max(each.get(name, 0) for each in reported) for name in set().union(*reported)}

    def entries(self, obj: FederatedObject) -> list[Manifest]:
        """The CollectedStatus's entries. One whose pods are unknown has an error, and no counts."""
        entries = []
        for name, copy in self._copies.items():
            entries.append(
                {"cluster": name, "collectedFields": copy.fields(obj.generation, self._decided.get(name, 0))}
            )
            if copy.trouble and copy.available(0) is None:
                entries[-1]["error"] = copy.trouble.message
        return entries

    def status(self, obj: FederatedObject) -> Manifest:
        """The federated object's status. Its generations let the scheduler detect a stale CollectedStatus."""
        listed = [
            {"cluster": name, "status": self._state(name), "lastObservedGeneration": obj.generation}
            for name in self._copies
        ]
        return {"syncedGeneration": obj.generation, "clusters": listed}

    def _state(self, cluster: str) -> str:
        if (trouble := self.troubles.get(cluster)) is None:
            return "OK"
        is_on_its_way = cluster not in self.problems and cluster in self._decided
        return _problem_text(trouble._replace(reason=placements.ARRIVING) if is_on_its_way else trouble)


class Deliveries:
    """Makes each Placement's `Delivery`, and times its troubles from one pass to the next."""

    def __init__(self, cache: Cache, reports: Reports) -> None:
        self._cache, self._reports = cache, reports
        self._since: dict[str, dict[tuple[str, str], float]] = {}  # by Placement, and then by cluster and reason

    def of(self, placement: str, decisions: dict[str, int], now: float) -> Delivery:
        cache, decided = self._cache, {placements.cluster_name(name): count for name, count in decisions.items()}
        applications: dict[str, list[Application]] = {}
        for application in adoption.applications(cache, placement):
            applications.setdefault(cache.cluster_of(application), []).append(application)
        entries = dig(cache.statuses.get(placement + OBJECT_SUFFIX), ("clusters",)) or ()
        memories = {entry["cluster"]: Memory.of(entry["collectedFields"]) for entry in entries}
        ready = {name for name in (*decided, *applications, *memories) if clusters.is_ready(cache.clusters.get(name))}
        annotations = dig(cache.objects.get(placement + OBJECT_SUFFIX), ("metadata", "annotations")) or {}
        siblings = Siblings(applications, memories, moves.move(annotations))
        undecided = [each for name in applications.keys() - decided.keys() for each in applications[name]]
        refused = self._never_dropped(placement, decisions, undecided, now)
        found, read = {}, {}
        # An Application cannot finish deleting while its cluster is down, and a drain must not wait for that.
        for name in sorted(ready.union(decided)):
            report, before, here = self._reports.get(name), memories.get(name, Memory()), applications.get(name, [])
            if here:
                copy = copies.of_applications(here, decided.get(name), report, before)
                if name in decided:
                    copy = siblings.judged(copy, name, here, decided[name])
                elif kept := [each for each in here if each.uid in refused]:
                    copy = copy._replace(trouble=troubles.never_dropped(kept[0]))
                found[name] = copy
            elif name in decided:
                found[name] = Copy(troubles.no_application(placement), before, has_application=False)
            elif left := copies.left_behind(report, before):
                found[name] = left
            read[name] = {before.workload, *(workload for each in here for workload in each.workloads)}
        self._reports.depends(placement, read)
        delivery = Delivery(decided, found, ready)
        self._find_problems(placement, delivery, ready, now)
        return delivery

    def _never_dropped(
        self, name: str, decisions: dict[str, int], undecided: list[Application], now: float
    ) -> set[str]:
        """The UIDs of those that the admission policy keeps. With no decisions, it has yet to take them over."""
        cache, placement = self._cache, self._cache.placements[name]
        refusable = {each.uid for each in undecided if not (each.deleting or each.preserves_resources)}
        if not (refusable and decisions):
            return set()
        let_go = dropped.applications(cache, placement, dropped.after(cache, placement, decisions, now))
        return refusable - cache.permitted - {each.uid for each in let_go}

    def forget(self, placement: str) -> None:
        self._since.pop(placement, None)
        self._reports.depends(placement, {})

    def _find_problems(self, placement: str, delivery: Delivery, ready: Collection[str], now: float) -> None:
        """An unready cluster is a problem of its own, so its troubles are not listed again."""
        earlier, since, deadlines = self._since.pop(placement, {}), {}, []
        stored = dig(self._cache.objects.get(placement + OBJECT_SUFFIX), ("status", "clusters")) or ()
        listed = {(each["cluster"], each["status"].partition(":")[0]) for each in stored}  # also before a restart
        for name, trouble in delivery.troubles.items():
            if name not in ready or trouble.reason == placements.REMOVING:
                continue
            key = name, trouble.reason
            since[key] = earlier.get(key, now)
            if key in listed or now >= since[key] + trouble.patience:
                delivery.problems[name] = trouble
            else:
                deadlines.append(since[key] + trouble.patience)
        delivery.next_problem = min(deadlines, default=None)
        if since:
            self._since[placement] = since
