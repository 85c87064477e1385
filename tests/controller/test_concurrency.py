from kubeadmiral_py.controller.queue.concurrency import Headroom
from tests.support.clock import ManualClock


def width_after_writes(seconds_at):
    clock = ManualClock()
    headroom = Headroom(16, clock)
    headroom.edited()
    for _ in range(500):
        headroom.wrote(seconds_at(headroom.width))
    narrowed = headroom.width
    clock.advance(31)
    return narrowed, headroom.width


def test_a_server_that_saturates_gets_few_writes_at_once_until_the_edits_stop():
    narrowed, afterwards = width_after_writes(lambda width: 0.003 * width)
    assert (narrowed <= 6, afterwards) == (True, 16)


def test_a_server_that_is_only_far_away_gets_them_all():
    assert width_after_writes(lambda _: 0.05) == (16, 16)
