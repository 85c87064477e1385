"""What one cluster runs of a Placement: by its agent's report if it has one, and otherwise by Argo CD's health."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.api.podspec import Request, dig
from kubeadmiral_py.api.reported_workloads import Workload
from kubeadmiral_py.argocd import troubles
from kubeadmiral_py.argocd.applications import HEALTHY, Application, Health
from kubeadmiral_py.argocd.reports import Report
from kubeadmiral_py.argocd.troubles import Trouble


class Memory(NamedTuple):
    """What a cluster's entry in the CollectedStatus carries from one pass to the next, and across restarts."""

    health: Health = Health()
    workload: str = ""  # the one that gets the count, as a report names it
    is_preserved: bool = False  # it will outlive its Application
    others: int = 0  # the workloads beside it, which run whatever the count is
    added: int = 0  # the pods that their autoscalers have added
    was_deleted: bool = False  # its Application was, and a late report may still show the old pods

    @classmethod
    def of(cls, fields: Manifest) -> "Memory":
        counts = (dig(fields, ("status", name)) for name in ("availableReplicas", "lastHealthyReplicas"))
        names = ("workload", "otherWorkloads", "addedPods")
        workload, others, added = (dig(fields, ("application", name)) for name in names)
        return cls(
            Health(*(count if isinstance(count, int) else 0 for count in counts)),
            workload if isinstance(workload, str) else "",
            dig(fields, ("application", "preservesResources")) is True,
            others if isinstance(others, int) else 0,
            added if isinstance(added, int) else 0,
            dig(fields, ("application", "wasDeleted")) is True,
        )


class Copy(NamedTuple):
    """One cluster's part of a Placement. If it has neither `reported` nor `inferred`, the trouble says why."""

    trouble: Trouble | None
    memory: Memory = Memory()
    reported: Workload | None = None
    inferred: Health | None = None
    note: str = ""  # on its pods, for when there is no trouble
    is_absent: bool = False  # a fresh report shows that the workload does not exist
    has_application: bool = True

    def available(self, decided: int) -> int | None:
        """Only an autoscaler may add to the decision. Other pods beyond it are about to be removed."""
        if self.reported:
            return self.reported.available if self.reported.autoscaler else min(self.reported.available, decided)
        return self.inferred.available if self.inferred else None

    @property
    def requests(self) -> Request | None:
        return self.reported.requests if self.reported else None

    def fields(self, generation: int, decided: int) -> Manifest:
        """Its collected fields, in the shape of a Deployment's."""
        application: Manifest = {"workload": self.memory.workload} if self.memory.workload else {}
        if self.memory.is_preserved:
            application["preservesResources"] = True
        if self.memory.others:
            application["otherWorkloads"] = self.memory.others
        if self.memory.added:
            application["addedPods"] = self.memory.added
        if self.memory.was_deleted:
            application["wasDeleted"] = True
        fields: Manifest = {"metadata": {"generation": generation}, "application": application}
        if found := self.reported:
            fields["spec"] = {"replicas": found.desired}
            fields["status"] = {
                "observedGeneration": generation - found.is_behind,
                "replicas": found.pods,
                "updatedReplicas": found.updated,
                "readyReplicas": found.ready,
                "availableReplicas": found.available,
            }
            if bounds := found.autoscaler:
                fields["autoscaler"] = {"minReplicas": bounds.min_replicas, "maxReplicas": bounds.max_replicas}
        elif health := self.inferred:
            # It claims to be about the available replicas only, so that the rest count as unknown.
            fields["spec"] = {"replicas": health.available}
            fields["status"] = {"availableReplicas": health.available, "lastHealthyReplicas": health.last_healthy}
            application["replicas"] = decided
        return fields


def workloads_of(application: Application, before: Memory) -> tuple[str, ...]:
    """Argo CD lists none while it cannot reach the repository, and then the last known one stands."""
    return (before.workload,) if before.workload and not application.contents.kinds else application.workloads


def of_applications(
    applications: list[Application], decided: int | None, report: Report | None, before: Memory
) -> Copy:
    """Of several Applications in one cluster, the least available stands for all."""
    if leaving := [each for each in applications if each.deleting or decided is None]:
        is_preserved = any(before.is_preserved if each.deleting else each.preserves_resources for each in leaving)
        was_deleted = any(each.deleting for each in leaving) and not is_preserved
        memory = Memory(workload=before.workload, is_preserved=is_preserved, was_deleted=was_deleted)
        return Copy(troubles.deleting(leaving[0]), memory)
    count = decided or 0

    def badness(copy: Copy) -> tuple[int, bool, bool]:
        available = copy.available(count)
        return -1 if available is None else min(available, count), copy.trouble is None, copy.reported is None

    found = [_of_application(each, count, report, before) for each in applications]
    worst = min(found, key=badness)
    if autoscaled := [each for each in found if each.reported and each.reported.autoscaler]:
        worst = _held_back(min(autoscaled, key=badness), worst, count)
    is_any_behind = any(each.reported and each.reported.is_behind for each in found)
    if worst.reported and (is_any_behind or len({min(each.available(count) or 0, count) for each in found}) > 1):
        # The others have ready pods that a cut would stop, so its own shortfall must not pass for theirs.
        worst = worst._replace(reported=msgspec.structs.replace(worst.reported, is_behind=True))
    # One that has listed nothing was judged by the last known workload, which may be another Application's.
    if len(applications) > 1 and (unlisted := [each for each in applications if not each.contents.kinds]):
        worst = incomplete(worst, troubles.not_synced(unlisted[0]))
    names = {name for each in applications for name in each.workloads}
    least = Memory() if all(each.lists_everything for each in applications) else before
    added = _added(report, names - {worst.memory.workload}) if report and not report.flaw else before.added
    others = max(0, len(names) - 1) + len(set().union(*(each.uncounted for each in applications)))
    memory = worst.memory._replace(others=max(least.others, others), added=max(least.added, added))
    unproven = [each for each in applications if not (each.is_current and each.health == HEALTHY)]
    if before.was_deleted and unproven and report and not worst.is_absent and worst.available(count) != 0:
        why = f"waiting for the new Application {unproven[0].name} to be Healthy"
        worst, memory = incomplete(worst, troubles.not_healthy(why)), memory._replace(was_deleted=True)
    return worst._replace(memory=memory)


def _added(report: Report, names: Iterable[str]) -> int:
    """The available pods that autoscalers keep above these workloads' minimums."""
    found = filter(None, map(report.workloads.get, names))
    return sum(max(0, each.available - each.autoscaler.min_replicas) for each in found if each.autoscaler)


def _held_back(autoscaled: Copy, worst: Copy, decided: int) -> Copy:
    """A move must replace what an autoscaler has added, so that copy stands for all, with the worst one's flaws."""
    if (available := worst.available(decided)) is None or not (own := autoscaled.reported):
        return worst
    is_behind = own.is_behind or bool(worst.reported and worst.reported.is_behind)
    available = available if available < decided else own.available
    reported = msgspec.structs.replace(own, available=available, is_behind=is_behind)
    return autoscaled._replace(trouble=worst.trouble or autoscaled.trouble, reported=reported, note=worst.note)


def incomplete(copy: Copy, trouble: Trouble) -> Copy:
    """The copy serves, but it cannot replace another cluster's yet, so no move may rely on its pods."""
    reported = copy.reported and msgspec.structs.replace(copy.reported, is_behind=True)
    return copy._replace(trouble=copy.trouble or trouble, reported=reported, inferred=None)


def left_behind(report: Report | None, before: Memory) -> Copy | None:
    """The workload that a deleted Application has left running, until a fresh report shows that it has gone."""
    if not (report and before.is_preserved and before.workload):
        return None
    found = report.workloads.get(before.workload)
    is_running = report.flaw or (found and (found.desired or found.pods))
    return Copy(troubles.left_running(before.workload), before, has_application=False) if is_running else None


def _of_application(application: Application, decided: int, report: Report | None, before: Memory) -> Copy:
    names = workloads_of(application, before)
    memory = Memory(workload=before.workload, is_preserved=application.preserves_resources)
    if report is None or not names:
        if trouble := troubles.of_template(application) or troubles.without_agent(application):
            return Copy(trouble, memory)
        note = f"Application {application.name} is {application.health or 'Unknown'}"
        health = before.health.after(application, decided)
        trouble = troubles.of_sync(application, decided)
        if not (trouble or decided) and len(names) > 1 and application.health != HEALTHY:
            trouble = troubles.not_healthy(note)  # a count of 0 is available at once, unlike the other workloads
        return Copy(trouble, memory, inferred=health, note=note)
    if report.flaw:
        return Copy(troubles.bad_report(report.flaw), memory)
    name = _counted(application, names, report, before)
    return _reported(application, decided, report, memory._replace(workload=name))


def _counted(application: Application, names: tuple[str, ...], report: Report, before: Memory) -> str:
    """Which of an Application's workloads gets the count."""
    known = report.workloads.get(before.workload) if before.workload in names else None
    if application.replicas == 0 and known and known.autoscaler and not application.scaled:
        return before.workload  # a count of 0 gives a floor of 1, which a second autoscaler may well have too

    def likelihood(name: str) -> tuple[bool, ...]:
        workload, own_name = report.workloads.get(name), name.rpartition("/")[2]
        has_count = workload is not None and troubles.has_count(workload, application.replicas or 0)
        # Between an edit and its sync, or the agent's next report, another workload may have that count by chance.
        is_settled = application.is_current and application.health == HEALTHY
        is_named = own_name == application.placement
        # In a tie, the one with an autoscaler has more to lose: only the counted workload's added pods are replaced.
        is_floor = has_count and workload is not None and workload.autoscaler is not None
        is_certain = own_name in application.scaled
        return is_certain, is_settled and has_count, is_named, is_floor, name == before.workload, has_count

    return max(names, key=likelihood)


def _reported(application: Application, decided: int, report: Report, memory: Memory) -> Copy:
    name, waiting = memory.workload, troubles.of_sync(application, decided)
    if (workload := report.workloads.get(name)) is None:
        return Copy(waiting or troubles.not_reported(name), memory, is_absent=True)
    if application.has_autoscaler and not any(
        report.workloads[each].autoscaler for each in (name, *application.workloads) if each in report.workloads
    ):
        return Copy(waiting or troubles.not_reported(f"the autoscaler of {name}"), memory)
    for other in application.workloads:
        beside = report.workloads.get(other)
        if other != name and workload.available and (beside is None or (beside.desired and not beside.available)):
            return Copy(troubles.not_serving(other), memory)
    trouble = troubles.of_template(application) or troubles.of_count(application, name, workload, decided)
    given = decided if application.replicas is None else application.replicas
    if given < min(decided, workload.desired) and not workload.autoscaler:
        workload = msgspec.structs.replace(workload, is_behind=True)  # Argo CD has yet to carry out an earlier cut
    note = f"{name} has {workload.available} of {workload.desired} pods available"
    copy = Copy(trouble, memory, reported=workload, note=note)
    short = workload.available >= min(decided, workload.desired) and _short_beside(application, report, name)
    return incomplete(copy, short) if short else copy


def _short_beside(application: Application, report: Report, counted: str) -> Trouble | None:
    """The trouble if another workload of the Application lacks some of its pods, or its Service may be missing."""
    if application.is_half_synced:
        return troubles.not_synced(application)
    for name in application.workloads:
        if name != counted and (found := report.workloads.get(name)) and found.available < found.desired:
            return troubles.partly_serving(name, found)
    return None
