"""The promises of a shared fleet. They read the members' true state and the stored manifests, and not the engine."""

import json
from typing import NamedTuple

from kubeadmiral_py.api import keys
from tests.simulator.checks import Violation
from tests.simulator.teams.fleet import PRIORITIES, REPORT_SECONDS
from tests.support.build import annotation, counts_of

# Allowance: the scheduler learns of a change from the next report, and trusts a placement to be in one after 30 s.
_TO_NOTICE = 30 + 40 + 2 * REPORT_SECONDS


class _Plan(NamedTuple):
    victims: list
    at: float
    clusters: set
    frees_quota: bool
    # Allowance: no report shows a pod that fits on no node, and it takes the first room that is freed. Preemptors go
    # in turn, so it also holds up those that come later in that cluster.
    has_rivals: bool


class Referee:
    """Watches every write, and looks at the fleet every few seconds."""

    def __init__(self, fleet):
        self._fleet, self._plans, self._owed_since, self._freed_at = fleet, {}, {}, {}
        self._ended_at_eviction = {}
        self.preemptions = self.checked_for_spares = 0
        fleet.watchers.append(self)
        self._look()

    def wrote(self, job, before, after):
        plan, earlier = (annotation(each, keys.PREEMPTING) for each in (after, before))
        if plan and plan != earlier:
            self._planned(job, json.loads(plan))
        if counts_of(after) and not job.cluster:
            self._admitted(job, *counts_of(after))
        elif job.cluster and job.cluster not in counts_of(after):
            if not job.preemptible or not any(job in plan.victims for plan in self._plans.values()):
                raise Violation("consent", job.key, "it is evicted, though it is no preemptible victim")
            self._ended_at_eviction[job] = self._ended(job.team)

    def _admitted(self, job, cluster):
        fleet, team = self._fleet, self._fleet.teams[job.team]
        plan = self._plans.pop(job, None)
        if plan and plan.at == fleet.clock.now and cluster not in plan.clusters and not plan.frees_quota:
            raise Violation("wasted", job.key, "it starts at once, in a cluster where it has evicted nothing")
        if team.quota is not None and fleet.used(job.team) + job.size > team.quota:
            raise Violation("quota", job.key, "it takes its team past the quota")
        firm = sum(j.size for j in fleet.jobs.values() if j.cluster and j.team == job.team and not j.preemptible)
        if team.guaranteed is not None and not job.preemptible and firm + job.size > team.guaranteed:
            raise Violation("quota", job.key, "it borrows, and is not preemptible")

    def _planned(self, job, stored):
        fleet, victims = self._fleet, [self._fleet.jobs[each["key"]] for each in stored["victims"]]
        fleet.note(f"  {job} preempts {', '.join(map(str, victims))}", job.key)
        self.preemptions += 1
        self._freed_at.pop(job, None)
        if job in self._plans and not self._plans[job].has_rivals:
            raise Violation("wasted", job.key, "it preempts a second time")
        if job.priority == "polite" or len({victim.cluster for victim in victims}) > 1:
            raise Violation("rights", job.key, "its class never preempts, or its victims are in several clusters")
        is_guaranteed, borrowers = self._is_within_guarantee(job), self._borrowers()
        if job.evictions and not (is_guaranteed and self._ended(job.team) > self._ended_at_eviction[job]):
            raise Violation("return", job.key, "a victim preempts, and no work of its team has left since")
        for victim in victims:
            is_outranked = PRIORITIES[victim.priority] < PRIORITIES[job.priority]
            if not (
                (is_outranked and victim.team == job.team) or (victim in borrowers and (is_outranked or is_guaranteed))
            ):
                raise Violation("rights", job.key, f"it may not evict {victim}")
        # Allowance: an earlier victim's pods go as surely when its preemptor has started as when that still waits.
        going = [pod.job for member in fleet.members.values() for pod in member.pods if pod.is_terminating]
        going = [each for each in going if not each.cluster]
        if not self._would_fit(job, victims, also=[*going, *(v for p in self._plans.values() for v in p.victims)]):
            raise Violation("wasted", job.key, "it would not fit without its victims")
        if not self._plans and self._is_known():
            self.checked_for_spares += 1
            for spare in victims:
                if self._would_fit(job, [each for each in victims if each is not spare], only=stored["room"]):
                    raise Violation("spare", job.key, f"it would fit without evicting {spare}")
        clusters, quota = set(stored["room"]), fleet.teams[job.team].quota or 10**9
        has_rivals = any(pod.node is None for name in clusters for pod in fleet.members[name].pods) or any(
            plan.has_rivals and plan.clusters & clusters for plan in self._plans.values()
        )
        pledged = sum(each.size for each in {job, *self._plans} if each.team == job.team)
        self._plans[job] = _Plan(victims, fleet.clock.now, clusters, fleet.used(job.team) + pledged > quota, has_rivals)

    def _look(self):
        fleet, now = self._fleet, self._fleet.clock.now
        leaving = {pod.job for member in fleet.members.values() for pod in member.pods if pod.is_terminating}
        if any(
            job.cluster or job in leaving
            for plan in self._plans.values()
            for job in plan.victims
            if self._is_leaving(job, plan, leaving)
        ):
            self._freed_at = {}
        else:
            self._freed_at = {job: self._freed_at.get(job, now) for job in self._plans}
        for job, since in self._freed_at.items():
            if now > since + _TO_NOTICE and not self._plans[job].has_rivals:
                raise Violation("wasted", job.key, "the victims' pods have gone, and it has not started")
        borrowers = self._borrowers() if any(team.guaranteed for team in fleet.teams.values()) else []
        owed = [job for job in fleet.waiting() if job not in self._plans and self._is_owed(job, borrowers)]
        # Allowance: while victims are leaving, the figures may not tell how many more are needed.
        self._owed_since = {job: now if self._plans else self._owed_since.get(job, now) for job in owed}
        for job, since in self._owed_since.items():
            if now > since + _TO_NOTICE:
                raise Violation("guarantee", job.key, "evicting borrowers would make it fit, and it still waits")
        fleet.clock.call_later(5, self._look)

    def _is_leaving(self, victim, plan, leaving):
        return not victim.is_done and (victim in leaving or victim.waiting_since < plan.at)

    def _is_owed(self, job, borrowers):
        fleet = self._fleet
        own = [each for each in fleet.jobs.values() if each.team == job.team]
        if job.priority == "polite" or sum(each.size for each in own) > (fleet.teams[job.team].guaranteed or 0):
            return False
        # Its own team's work that is ahead of it may hold a cluster, and a victim that did not borrow evicts nothing.
        if job.evictions or any(not each.cluster and _rank(each) < _rank(job) for each in own):
            return False
        return any(member.fits(job, without=borrowers) for member in fleet.members.values())

    def _borrowers(self):
        """The guarantee covers what is not preemptible, and then whatever fits, by priority and age."""
        found = []
        for team in self._fleet.teams.values():
            running = sorted((j for j in self._fleet.jobs.values() if j.cluster and j.team == team.name), key=_rank)
            left = (team.guaranteed or 0) - sum(job.size for job in running if not job.preemptible)
            for job in (job for job in running if job.preemptible):
                found += [job] * (job.size > left)
                left -= job.size * (job.size <= left)
        return found

    def _is_within_guarantee(self, job):
        return self._fleet.used(job.team) + job.size <= (self._fleet.teams[job.team].guaranteed or 0)

    def _would_fit(self, job, victims, also=(), only=None):
        fleet, team, gone = self._fleet, self._fleet.teams[job.team], [*victims, *also]
        used = fleet.used(job.team) - sum(each.size for each in set(gone) if each.team == job.team and each.cluster)
        members = (member for name, member in fleet.members.items() if only is None or name in only)
        return used + job.size <= (team.quota or 10**9) and any(member.fits(job, without=gone) for member in members)

    def _is_known(self):
        """Whether every placed job has its nodes, and the scheduler has been told of all that have gone."""
        fleet = self._fleet
        members, placed = fleet.members.values(), {job for job in fleet.jobs.values() if job.cluster}
        bound = {pod.job for member in members for pod in member.pods if pod.node is not None}
        # Allowance: without an agent, the last totals do not tell whether they still count an earlier victim's pods.
        if any(not member.has_agent and member.terminated_at >= member.reported[1] for member in members):
            return False
        # Allowance: a restart forgets which jobs have ended since the last figures.
        return bound == placed and all(
            member.reported[0] == member.figures() or fleet.restarted_at < fleet.clock.now - REPORT_SECONDS
            for member in members
        )

    def _ended(self, team):
        return sum(job.team == team for job in self._fleet.done)


def _rank(job):
    return -PRIORITIES[job.priority], job.name
