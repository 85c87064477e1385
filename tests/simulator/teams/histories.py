"""A seed gives a fleet, its teams and their jobs. Every fifth is a standing backlog, and the rest are bursts."""

import traceback
from functools import partial
from random import Random

from tests.simulator.checks import Violation
from tests.simulator.teams.checks import Referee
from tests.simulator.teams.fleet import Job, Member, SharedFleet, Team

_TEAMS = ("red", "blue", "green", "gold")
_SHAPES = ((1, 1), (1, 1), (1, 2), (1, 4), (1, 8), (2, 2), (2, 4), (2, 8))
_BACKLOG_SECONDS = 3000


def play(seed):
    """The fleet as it ended, its referee, and the first broken promise or None."""
    rng = Random(seed)
    fleet, story = (_backlog if seed % 5 == 4 else _bursts)(rng)
    referee = Referee(fleet)
    for _ in range(rng.randint(1, 3)):
        fleet.clock.call_later(rng.uniform(0, 900), fleet.restart)
    fleet.watchers.append(_Restarter(fleet, rng))
    try:
        story()
    except Violation as violation:
        return fleet, referee, violation
    except Exception:
        return fleet, referee, Violation("crash", "", traceback.format_exc())
    return fleet, referee, None


def text(seed, fleet, violation):
    lines = [f"{line.at:7.1f}  {line.text}" for line in fleet.lines]
    return "\n".join(
        [f"seed {seed}: {violation or 'no violation'}", *lines, f'Replay: make simulate ARGS="--teams --seed {seed}"']
    )


class _Restarter:
    """Restarts the scheduler in the middle of some preemptions."""

    def __init__(self, fleet, rng):
        self._fleet, self._rng = fleet, rng

    def wrote(self, job, before, after):
        if job.cluster and before["spec"] != after["spec"] and self._rng.random() < 0.3:
            self._fleet.clock.call_later(self._rng.choice((0, 2, 20)), self._fleet.restart)


def _bursts(rng):
    members = [
        Member(name, rng.choices((4, 8, 8), k=rng.randint(2, 4))) if rng.random() < 0.8 else Member(name, [16], False)
        for name in "abc"[: rng.randint(1, 3)]
    ]
    size, names = sum(sum(member.sizes) for member in members), _TEAMS[: rng.randint(2, 4)]
    teams = [
        Team(
            name,
            rng.choice((size // len(names),) * 3 + (None,)),
            rng.choice((None, None, size * 3 // 4)),
            rng.randint(1, 2),
        )
        for name in names
    ]
    fleet = SharedFleet(rng, members, teams, delivery=rng.choice((1, 3)), grace=rng.choice((2, 30, 60)))
    for _ in range(rng.randint(4, 9)):
        at, team = rng.uniform(0, 900), rng.choice(names)
        for _ in range(rng.choice((1, 1, 3, 8))):
            priority = rng.choice(("low", "normal", "normal", "normal", "urgent", "polite"))
            job = Job(team, *rng.choice(_SHAPES), rng.uniform(200, 1200), priority, rng.random() < 0.8)
            fleet.clock.call_later(at + rng.uniform(0, 5), partial(fleet.submit, job))
    return fleet, partial(fleet.run_until, 1800)


def _backlog(rng):
    """Every team always has small jobs waiting. One large job joins them."""
    members = [Member(name, [8] * rng.randint(2, 3)) for name in "ab"[: rng.randint(1, 2)]]
    teams = [Team(name, weight=rng.randint(1, 3)) for name in _TEAMS[: rng.randint(2, 3)]]
    fleet, gpus = SharedFleet(rng, members, teams), rng.choice((1, 2))
    large = Job(rng.choice(teams).name, rng.choice((1, 2)), 8, 200)

    def refill():
        for team in teams:
            for _ in range(8 - sum(job.team == team.name for job in fleet.waiting())):
                fleet.submit(Job(team.name, 1, gpus, rng.uniform(150, 450)))
        fleet.clock.call_later(20, refill)

    def story():
        refill()
        _check_shares(fleet, gpus)
        older = [job for job in fleet.waiting() if job.team == large.team]
        fleet.submit(large)
        while large.first_start is None:
            # Allowance: its team's older jobs are ahead of it, and a small share runs them one at a time.
            since = max([large.submitted, *(job.first_start or 0 for job in older)])
            if fleet.clock.now > since + _BACKLOG_SECONDS:
                raise Violation("starvation", large.key, f"{large} has waited for {_BACKLOG_SECONDS} s")
            fleet.run_until(fleet.clock.now + 60)

    return fleet, story


def _check_shares(fleet, gpus):
    """Once the first jobs have ended, each team has its weight's part of the fleet, to within one job."""
    size, weights = sum(sum(m.sizes) for m in fleet.members.values()), sum(t.weight for t in fleet.teams.values())
    for at in range(600, 900, 10):
        fleet.run_until(at + 0.5)  # just after a report
        for team in fleet.teams.values():
            used, idle = fleet.used(team.name), size - sum(map(fleet.used, fleet.teams))
            if not -gpus - idle <= used - size * team.weight / weights <= gpus:
                raise Violation(
                    "shares", team.name, f"it has {used} of {size} GPUs, with weight {team.weight} of {weights}"
                )
