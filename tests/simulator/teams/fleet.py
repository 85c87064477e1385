"""A fleet of GPU nodes that teams share: the real scheduler, with the members and the delivery played here."""

import itertools
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from kubeadmiral_py.agent import report
from kubeadmiral_py.agent.nodes import Node as ReportedNode
from kubeadmiral_py.api import keys, kinds, times
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.engine import Options
from tests.simulator.clock import VirtualClock
from tests.simulator.hub import Hub
from tests.simulator.scheduler import Scheduler
from tests.simulator.simulation import Line
from tests.support.build import counts_of, policy, profile
from tests.support.capacity import GPU, gpu_cluster, priority_class, training
from tests.support.moves import JOB_TYPE

PRIORITIES = {"low": -10, "normal": 0, "urgent": 100, "polite": 100}  # "polite" has preemptionPolicy: Never
CPUS_PER_GPU = 4
REPORT_SECONDS = 10


class Team(NamedTuple):
    name: str
    guaranteed: int | None = None
    quota: int | None = None
    weight: int = 1


@dataclass(eq=False)
class Job:
    team: str
    pods: int
    gpus: int  # of each pod
    seconds: float
    priority: str = "normal"
    preemptible: bool = False
    name: str = ""
    submitted: float = 0.0
    cluster: str = ""  # where the scheduler has placed it
    waiting_since: float = 0.0
    waited: float = 0.0  # until its pods ran, over all its runs
    first_start: float | None = None
    run: object = None  # stands for the present run, so that the ending of an evicted one is ignored
    evictions: int = 0
    is_done: bool = False

    @property
    def key(self):
        return f"{self.team}/{self.name}"

    @property
    def size(self):
        return self.pods * self.gpus

    def __str__(self):
        return f"{self.key} ({self.pods}x{self.gpus}, {self.priority}{', preemptible' * self.preemptible})"

    def manifest(self):
        cpu = {"name": "main", "resources": {"limits": {GPU: str(self.gpus), "cpu": str(self.gpus * CPUS_PER_GPU)}}}
        spec = {"template": {"spec": {"containers": [cpu]}}}
        own = {"annotations": {keys.PREEMPTIBLE: "true"}} if self.preemptible else {}
        obj = training(self.name, self.pods, self.gpus, priority=self.priority, namespace=self.team, policy=None)
        labels = {keys.CLUSTER_POLICY_LABEL: "p"}
        return merge(obj, {"metadata": {"labels": labels}, "spec": {"template": {"metadata": own, "spec": spec}}})


@dataclass(eq=False)
class Pod:
    job: Job
    node: int | None = None
    is_terminating: bool = False


@dataclass
class Member:
    """One cluster. Without an agent it has a single node, since totals could not tell of more."""

    name: str
    sizes: list[int]  # each node's GPUs
    has_agent: bool = True
    pods: list[Pod] = field(default_factory=list)
    reported: tuple = ()  # the last figures, and when they were written
    terminated_at: float = -1.0  # when a victim's pods last went
    _summary: tuple = ()  # a cache

    def free(self, without=()):
        """Each node's free GPUs, if these jobs' pods had gone."""
        free = list(self.sizes)
        for pod in self.pods:
            if pod.node is not None and pod.job not in without:
                free[pod.node] -= pod.job.gpus
        return free

    def fits(self, job, without=()):
        return sum(gpus // job.gpus for gpus in self.free(without)) >= job.pods

    def bind(self, rng):
        """As kube-scheduler does: each pod goes to the least allocated node, and a tie to any."""
        for pod in self.pods:
            free = self.free() if pod.node is None and not pod.is_terminating else []
            if nodes := [node for node, gpus in enumerate(free) if gpus >= pod.job.gpus]:
                pod.node = max(nodes, key=lambda node: ((free[node] - pod.job.gpus) / self.sizes[node], rng.random()))

    def figures(self):
        if not self.has_agent:
            return sum(self.sizes) - sum(pod.job.gpus for pod in self.pods)
        bound = [(pod.job, pod.node) for pod in self.pods]
        if not self._summary or self._summary[0] != bound:
            self._summary = bound, self._summarize()
        return self._summary[1]

    def _summarize(self):
        nodes = []
        for number, (size, free) in enumerate(zip(self.sizes, self.free(), strict=True)):
            here = Counter(pod.job for pod in self.pods if pod.node == number)
            listed = tuple(sorted((job.key, _amounts(job.gpus * pods, pods)) for job, pods in here.items()))
            nodes.append(
                ReportedNode(
                    str(number), {}, (), _amounts(size, 110), _amounts(free, 110 - here.total()), workloads=listed
                )
            )
        return report.summarize(nodes)


def _amounts(gpus, pods):
    return {GPU: gpus, keys.CPU: gpus * CPUS_PER_GPU * 1000, keys.PODS: pods}


class SharedFleet:
    """`watchers` are told of each write by `wrote(job, before, after)`, before the members are."""

    def __init__(self, rng, members, teams, *, delivery=1, grace=30, scheduler=Scheduler):
        self.rng, self.members, self.teams = rng, {m.name: m for m in members}, {t.name: t for t in teams}
        self.delivery, self.grace, self._new_scheduler = delivery, grace, scheduler
        self.options, self.clock, self.lines = Options(), VirtualClock(), []
        self.hub, self.jobs, self.done, self.watchers = Hub(self.clock), {}, [], []
        self._numbers, self.restarted_at = itertools.count(), 0.0
        classes = [priority_class(name, value) for name, value in PRIORITIES.items()]
        classes[-1]["preemptionPolicy"] = "Never"
        batch = profile(config={"Gang": {}}), policy(mode="Duplicate", namespace=None, schedulingProfile="x")
        clusters = [gpu_cluster(m.name, sum(m.sizes), cpu=10**4) for m in members]
        for manifest in (JOB_TYPE, *batch, *classes, *clusters, *map(_limit, teams)):
            self.hub.put(kinds.BY_NAME.get(manifest["kind"], kinds.PRIORITY_CLASS), manifest)
        self.note(f"{', '.join(f'{m.name}={m.sizes}' for m in members)}; {teams}")
        self._report()
        self.scheduler = scheduler(self, self.hub.stored)
        self.hub.watchers.append(self.scheduler)

    def note(self, text, key=""):
        self.lines.append(Line(self.clock.now, text, key, False))

    def run_until(self, end):
        self.clock.run_until(end, lambda: self.scheduler.work())

    def restart(self):
        self.note("the scheduler restarts")
        self.hub.watchers[:] = [scheduler := self._new_scheduler(self, self.hub.stored)]
        self.scheduler, self.restarted_at = scheduler, self.clock.now

    def submit(self, job):
        job.name, job.submitted = f"j{next(self._numbers):05}", self.clock.now
        job.waiting_since, self.jobs[job.key] = job.submitted, job
        self.note(f"{job} is submitted", job.key)
        self.hub.put(kinds.OBJECT, job.manifest())

    def end(self, job):
        """Its pods end, and it is deleted."""
        self.note(f"{job.key} ends", job.key)
        job.is_done, member = True, self.members[job.cluster]
        member.pods = [pod for pod in member.pods if pod.job is not job]
        self.done.append(self.jobs.pop(job.key))
        self.hub.delete(kinds.OBJECT, job.key)
        self._bind(member)

    def used(self, team):
        return sum(job.size for job in self.jobs.values() if job.cluster and job.team == team)

    def waiting(self):
        return [job for job in self.jobs.values() if not job.cluster]

    def wrote(self, key, before, after, cause):
        job, (cluster, *_) = self.jobs[key], [*counts_of(after), ""]
        for watcher in self.watchers:
            watcher.wrote(job, before, after)
        if cluster == job.cluster:
            return
        self.note(f"  {key} is written: {job.cluster or '-'} -> {cluster or '-'} ({cause})", key)
        left, job.cluster, job.run = job.cluster, cluster, object()
        if left:
            job.evictions, job.waiting_since = job.evictions + 1, self.clock.now
        self.clock.call_later(self.delivery, lambda: self._deliver(job))

    def _deliver(self, job):
        if job.is_done:
            return
        for member in self.members.values():
            own = [pod for pod in member.pods if pod.job is job and not pod.is_terminating]
            if member.name == job.cluster and not own:
                member.pods += [Pod(job) for _ in range(job.pods)]
                self._bind(member)
            elif member.name != job.cluster and own:
                for pod in own:
                    pod.is_terminating = True
                self.clock.call_later(self.grace, lambda member=member, own=own: self._remove(member, own))
        delivered = [{"cluster": job.cluster, "status": "OK"}] if job.cluster else None
        self.hub.patch(kinds.OBJECT, job.key, {"status": {"clusters": delivered}})

    def _remove(self, member, pods):
        member.pods, member.terminated_at = [pod for pod in member.pods if pod not in pods], self.clock.time()
        self._bind(member)

    def _bind(self, member):
        starting = dict.fromkeys(pod.job for pod in member.pods if pod.node is None and not pod.is_terminating)
        member.bind(self.rng)
        for job in starting:
            if all(pod.node is not None for pod in member.pods if pod.job is job and not pod.is_terminating):
                job.waited += self.clock.now - job.waiting_since
                job.first_start = self.clock.now if job.first_start is None else job.first_start
                self.clock.call_later(job.seconds, lambda job=job, run=job.run: job.run is run and self.end(job))

    def _report(self):
        """The agent writes a report that has changed, and renews one that has not."""
        now = self.clock.time()
        for member in self.members.values():
            figures = member.figures()
            if member.reported and member.reported[0] == figures and now < member.reported[1] + 40:
                continue
            member.reported = figures, now
            if member.has_agent:
                status = {"observedAt": times.format_time(now), **figures}
                self.hub.put(kinds.NODE_REPORT, kinds.NODE_REPORT.manifest(member.name, status=status))
            else:
                cluster = gpu_cluster(member.name, max(0, figures), sum(member.sizes), cpu=10**4, probed=now)
                self.hub.put(kinds.CLUSTER, cluster)
        self.clock.call_later(REPORT_SECONDS, self._report)


def _limit(team):
    amounts = {name: {GPU: str(gpus)} for name in ("guaranteed", "quota") if (gpus := getattr(team, name)) is not None}
    return kinds.PLACEMENT_LIMIT.manifest("team", team.name, spec=amounts | {"weight": team.weight})
