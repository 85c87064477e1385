from random import Random

import pytest

from kubeadmiral_py.api import kinds
from kubeadmiral_py.engine.features import queue
from kubeadmiral_py.engine.features.preemption import planning, preemptor
from kubeadmiral_py.engine.features.preemption.candidates import Rights
from kubeadmiral_py.engine.sharing.entitlements import Entitlements
from tests.simulator.teams.fleet import Job, Member, SharedFleet, Team
from tests.simulator.teams.histories import play, text


def running(member, *jobs):
    """A fleet in which these jobs have run for a minute. It has just reported."""
    fleet = SharedFleet(Random(0), [member], [Team("blue")])
    for job in jobs:
        fleet.submit(job)
    fleet.run_until(61)
    return fleet


@pytest.mark.parametrize("has_agent", [True, False])
def test_nothing_is_evicted_for_room_that_an_ended_job_has_yet_to_be_reported_to_free(has_agent):
    ending, staying, urgent = Job("blue", 1, 4, 999), Job("blue", 1, 4, 999, "low", True), Job("blue", 1, 4, 999)
    fleet = running(Member("a", [8], has_agent), ending, staying)
    fleet.end(ending)
    fleet.submit(urgent)
    fleet.scheduler.work()
    fleet.run_until(90)
    assert (urgent.cluster, staying.evictions) == ("a", 0)


def test_totals_that_have_returned_to_what_they_were_may_show_a_new_job():
    ending, victims = Job("blue", 1, 1, 999), [Job("blue", 1, gpus, 999, "low", True) for gpus in (1, 4)]
    fleet = running(Member("a", [8], has_agent=False), ending, *victims)
    fleet.delivery = 3
    fleet.run_until(69)
    fleet.end(ending)
    fleet.submit(Job("blue", 1, 1, 999))
    fleet.scheduler.work()
    fleet.run_until(81)
    fleet.submit(urgent := Job("blue", 1, 6, 999))
    fleet.scheduler.work()
    fleet.run_until(200)
    assert (urgent.cluster, [each.evictions for each in victims]) == ("a", [0, 1])


def test_a_job_that_has_come_back_is_not_taken_to_be_where_its_old_pods_are_listed():
    again, staying = Job("blue", 1, 4, 999), Job("blue", 1, 4, 999, "low", True)
    fleet = running(Member("a", [8, 8]), again, staying)
    fleet.end(again)
    fleet.jobs[again.key], again.cluster, again.is_done = again, "", False
    fleet.hub.put(kinds.OBJECT, again.manifest())
    fleet.scheduler.work()
    fleet.submit(Job("blue", 1, 8, 999))
    fleet.scheduler.work()
    assert (again.cluster, staying.evictions) == ("a", 0)


def test_no_work_is_placed_beside_freed_room_on_a_guess_at_where_unreported_pods_are():
    fleet, urgent = running(Member("a", [8, 8, 4])), Job("blue", 1, 4, 999, "urgent")
    sent_first = Job("blue", 2, 8, 999, preemptible=True), Job("blue", 2, 2, 999)
    for job in (*sent_first, Job("blue", 2, 2, 999), Job("blue", 2, 4, 999), urgent):
        fleet.submit(job)
        fleet.scheduler.work()
        fleet.run_until(fleet.clock.now + 1.2)
    fleet.run_until(180)
    assert urgent.first_start


def test_an_admission_does_not_repeat_a_failed_search_for_victims(monkeypatch):
    fleet = SharedFleet(Random(0), [Member("a", [8]), Member("b", [1] * 4)], [Team("red", 8), Team("blue")])
    for job in (Job("blue", 1, 2, 1000), Job("blue", 1, 2, 1000, preemptible=True), Job("red", 1, 8, 1000)):
        fleet.submit(job)
        fleet.run_until(fleet.clock.now + 61)
    monkeypatch.setattr(preemptor, "candidates", lambda *_: pytest.fail("it searches again"))
    fleet.submit(small := Job("blue", 1, 1, 1000))
    fleet.scheduler.work()
    assert small.cluster == "b"


def test_every_promise_is_kept():
    checked = 0
    for seed in range(10):
        fleet, referee, violation = play(seed)
        assert not violation, text(seed, fleet, violation)
        checked += referee.checked_for_spares
    assert checked


@pytest.mark.parametrize(
    ("check", "owner", "name", "fault"),
    [
        ("guarantee", preemptor, "rights_of", lambda _: Rights(False, False)),
        ("rights", preemptor, "rights_of", lambda _: Rights(True, True)),
        ("spare", planning.Planner, "_fewest", lambda self, pool: pool if self._fits(pool) else []),
        ("wasted", preemptor, "_claims", lambda *_: ()),
        ("shares", Entitlements, "share", lambda *_: 0.0),
        ("starvation", queue, "_is_behind", lambda *_: False),
    ],
)
def test_a_violation_is_found_with_each_fault(monkeypatch, check, owner, name, fault):
    monkeypatch.setattr(owner, name, fault)
    if check == "spare":
        monkeypatch.setattr(planning.Planner, "_is_spare", lambda *_: False)
    seeds = [seed for seed in range(60) if (seed % 5 == 4) == (check in ("shares", "starvation"))]
    violations = (play(seed)[2] for seed in seeds)
    assert any(each and each.check == check for each in violations)
