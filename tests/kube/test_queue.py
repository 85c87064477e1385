import random

import pytest

from kubeadmiral_py.kube.queue import LONGEST_DELAY, WorkQueue
from tests.support.clock import ManualClock


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def queue(clock):
    return WorkQueue(clock, 3)


def drain(queue):
    taken = [key for priority in range(3) for key in iter(lambda level=priority: queue.pop(level), None)]
    for key in taken:
        queue.done(key)
    return taken


def test_a_key_waits_once_at_its_most_urgent_priority(queue):
    for key, priority in [("a", 2), ("b", 1), ("c", 2), ("c", 0), ("b", 2), ("d", 1)]:
        queue.add(key, priority)
    assert drain(queue) == ["c", "b", "d", "a"]


def test_a_key_added_while_it_is_worked_on_waits_until_that_is_done(queue):
    queue.add("a", 1)
    assert queue.pop(1) == "a"
    queue.add("a", 0)
    queue.add("a", 2)
    assert len(queue) == 0
    queue.done("a")
    assert (len(queue), queue.pop(0)) == (1, "a")


def test_each_key_backs_off_on_its_own_up_to_a_limit(queue, clock):
    def delay(key):
        queue.retry(key, 0)
        (timer,) = clock.timers
        waited = timer.due - clock.monotonic()
        clock.advance(waited + 1)
        assert drain(queue) == [key]
        return waited

    delays = [delay("a") for _ in range(2000)]
    assert delays[1:4] == pytest.approx([2 * each for each in delays[:3]])
    assert max(delays) == pytest.approx(LONGEST_DELAY) == delays[-1]
    queue.forget("a")
    assert [delay("b"), delay("a")] == pytest.approx([delays[0]] * 2)


def test_only_the_earliest_timer_is_kept_and_discarding_stops_it(queue, clock):
    for key, delay in [("a", 5), ("a", 2), ("a", 9), ("b", 2)]:
        queue.add_after(key, 0, delay)
    queue.discard("b")
    clock.advance(2)
    assert (drain(queue), clock.timers) == (["a"], {})


def test_the_oldest_age_spans_the_priorities(queue, clock):
    queue.add("a", 2)
    clock.advance(4)
    queue.add("b", 0)
    assert queue.oldest_age() == 4


@pytest.mark.parametrize("seed", range(20))
def test_it_agrees_with_a_plain_model(queue, clock, seed):
    chance, waiting, active, again, timers = random.Random(seed), {}, set(), {}, {}

    def add(key, priority):
        target = again if key in active else waiting
        if priority < target.get(key, 3):
            target.pop(key, None)
            target[key] = priority

    for _ in range(1000):
        key, priority = chance.choice("abcdef"), chance.randrange(3)
        step = chance.choice(["add", "add", "pop", "pop", "done", "done", "later", "advance", "discard"])
        if step == "add":
            queue.add(key, priority)
            add(key, priority)
        elif step == "pop":
            first = next((each for each, level in waiting.items() if level == priority), None)
            assert queue.pop(priority) == first not in active
            active |= {first} - {None}
            waiting.pop(first, None)
        elif step == "done" and key in active:
            queue.done(key)
            active.remove(key)
            add(key, again.pop(key, 3))
        elif step == "later":
            queue.add_after(key, priority, delay := chance.uniform(0, 3))
            timer = clock.monotonic() + delay, priority
            timers[key] = min(timer, timers.get(key, timer))
        elif step == "advance":
            clock.advance(1)
            for due in sorted((each for each in timers if timers[each][0] <= clock.monotonic()), key=timers.get):
                add(due, timers.pop(due)[1])
        elif step == "discard":
            queue.discard(key)
            for held in (waiting, again, timers):
                held.pop(key, None)
        assert (len(queue), queue.active.keys(), len(clock.timers)) == (len(waiting), active, len(timers))
