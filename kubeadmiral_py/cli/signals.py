"""Lets the long-running commands shut down in order."""

import asyncio
import signal


def stop_event() -> asyncio.Event:
    """Set on SIGTERM, SIGINT or SIGHUP."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop
