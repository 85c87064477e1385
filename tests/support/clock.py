import asyncio
import time

from kubeadmiral_py.kube.clock import Clock
from tests.support.build import START


class _Timer:
    def __init__(self, due, callback, pending):
        self.due, self._callback, self._pending, self.real = due, callback, pending, None
        pending[self] = None

    def cancel(self):
        self._pending.pop(self, None)
        if self.real:
            self.real.cancel()

    def ring(self):
        self.cancel()
        self._callback()


class ManualClock(Clock):
    """It stands still until a test advances it."""

    def __init__(self, start=START):
        self._start, self._jumped, self.timers = start, 0.0, {}

    def time(self):
        return self._start + self.monotonic()

    def monotonic(self):
        return self._jumped

    def call_later(self, delay, callback):
        return _Timer(self.monotonic() + delay, callback, self.timers)

    def advance(self, seconds):
        self._jumped += seconds
        for timer in sorted(self.timers, key=lambda timer: timer.due):
            if timer in self.timers and timer.due <= self.monotonic():
                timer.ring()


class JumpingClock(ManualClock):
    """It also runs by itself, as a client of a real server needs."""

    def __init__(self, start=START):
        super().__init__(start)
        self._made = time.monotonic()

    def monotonic(self):
        return self._jumped + time.monotonic() - self._made

    def call_later(self, delay, callback):
        return self._armed(super().call_later(delay, callback))

    def advance(self, seconds):
        super().advance(seconds)
        for timer in self.timers:
            timer.real.cancel()
            self._armed(timer)

    def _armed(self, timer):
        timer.real = asyncio.get_running_loop().call_later(timer.due - self.monotonic(), timer.ring)
        return timer
