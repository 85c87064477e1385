"""A virtual clock that jumps from one timer to the next."""

import heapq
import itertools
import types

from kubeadmiral_py.kube.clock import Clock
from tests.support.build import START


class _Timer:
    def __init__(self, callback):
        self.callback = callback

    def cancel(self):
        self.callback = None


class VirtualClock(Clock):
    def __init__(self):
        self.now = 0.0
        self._timers, self._order, self._due = [], itertools.count(), set()

    def time(self):
        return START + self.now

    def monotonic(self):
        return self.now

    def call_later(self, delay, callback):
        timer = _Timer(callback)
        # Real time always passes, so a deadline that has just been reached cannot ring for ever.
        heapq.heappush(self._timers, (self.now + max(delay, 0.001), next(self._order), timer))
        return timer

    @types.coroutine
    def sleep(self, delay):
        yield delay

    def start(self, coroutine, then):
        """Run a coroutine that waits for nothing but `sleep`, and call `then` when it has ended."""
        try:
            self.call_later(coroutine.send(None), lambda: self.start(coroutine, then))
        except StopIteration:
            then()

    def call_once(self, delay, function, *arguments):
        """Like `call_later`, unless the same call is due already."""
        call = function, arguments

        def ring():
            self._due.remove(call)
            function(*arguments)

        if call not in self._due:
            self._due.add(call)
            self.call_later(delay, ring)

    def run_until(self, end, after_each):
        while self._timers and self._timers[0][0] <= end:
            self.now, _, timer = heapq.heappop(self._timers)
            if timer.callback:
                timer.callback()
                after_each()
        self.now = end


def finish(coroutine):
    """Run a coroutine that never has to wait."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        return stop.value
    raise RuntimeError(f"{coroutine} waits for something that the simulator does not play")
