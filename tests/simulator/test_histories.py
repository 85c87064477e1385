import pytest

from kubeadmiral_py.engine import Rule
from tests.simulator.histories import History, play, shrink

# The checks that stand for each rule. A history counts only if it passes them with the whole guard on.
CHECKS = {
    Rule.LAST_COPY: {"last copy"},
    Rule.DATA: {"data"},
    Rule.NEW_PODS_FIRST: {"ready pods"},
    Rule.SUPPORTING_LAST: {"supporting"},
    Rule.LIVE_PODS_FIRST: {"closed cluster", "ready pods"},
    Rule.UNREADABLE: {"unreadable"},
    Rule.JOB_ONCE: {"job"},
}


@pytest.mark.parametrize("first", range(0, 300, 50))
def test_every_promise_is_kept(first):
    for seed in range(first, first + 50):
        outcome = play(History(seed))
        assert not outcome.violation, shrink(outcome).text()


@pytest.mark.parametrize("rule", Rule)
def test_a_violation_is_found_without_each_rule(rule):
    def is_caught(seed):
        violation = play(History(seed, without=rule.name)).violation
        return violation and violation.check in CHECKS[rule] and not play(History(seed)).violation

    assert any(map(is_caught, range(300)))


def test_a_failure_is_shrunk_to_a_history_that_replays_it():
    outcomes = (play(History(seed, without=Rule.LAST_COPY.name)) for seed in range(300))
    failed = next(each for each in outcomes if each.violation and len(each.history.events) > 4)
    short = shrink(failed)
    assert len(short.history.events) < len(failed.history.events)
    assert play(short.history).text() == short.text()
    assert f"--seed {failed.history.seed} --events " in short.text()


def test_an_old_copy_is_not_stopped_for_quota_that_another_move_is_about_to_free():
    assert not play(History(5267, (0, 2, 3, 5))).violation
