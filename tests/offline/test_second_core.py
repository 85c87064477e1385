"""The forked process behind `what-if --each`."""

import os
import signal

import pytest

from kubeadmiral_py.whatif import second_core

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")


def test_another_process_gives_the_results_in_order():
    with second_core.mapped(lambda item: (item, os.getpid()), "abc") as results:
        items, processes = zip(*results, strict=True)
    assert items == ("a", "b", "c")
    assert os.getpid() not in processes


def test_this_process_does_what_a_killed_one_left():
    parent = os.getpid()

    def work(item):
        if item == "b" and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return item, os.getpid() == parent

    with second_core.mapped(work, "abc") as results:
        assert list(results) == [("a", False), ("b", True), ("c", True)]


def test_an_error_is_raised_here_and_printed_nowhere(capfd):
    with second_core.mapped(int, ["1", "x"]) as results, pytest.raises(ValueError, match="'x'"):
        list(results)
    assert capfd.readouterr() == ("", "")
