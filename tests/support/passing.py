"""Letting a live controller's time pass."""

import asyncio

from kubeadmiral_py.controller.manager import TICK
from tests.support.live import until


async def pass_time(live, seconds, controller=None):
    """A tick at a time, so that each chore comes up as often as it would."""
    end = live.clock.monotonic() + seconds
    while live.clock.monotonic() < end:
        live.clock.advance(TICK)
        for _ in range(3):  # for the chore to wake, and to queue its work
            await asyncio.sleep(0)
        await until((controller or live.controller).is_idle)


async def seconds_until(live, condition):
    """Of the injected clock. It gives up at a minute."""
    started = live.clock.monotonic()
    while not condition() and live.clock.monotonic() - started < 60:
        await pass_time(live, TICK)
    return live.clock.monotonic() - started
