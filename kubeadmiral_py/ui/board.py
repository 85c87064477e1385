"""Keeping the overview up to date, at a cost that stays small however fast the fleet changes."""

import asyncio
import logging
import secrets
from contextlib import suppress

from kubeadmiral_py.inspect.runner import Runner
from kubeadmiral_py.kube.clock import Clock
from kubeadmiral_py.ui.overview import Overview
from kubeadmiral_py.ui.reading import Source, run_in_thread

log = logging.getLogger(__name__)

_RESTS_PER_SURVEY = 3  # so surveys take at most a quarter of a core
_OLDEST = 10.0  # seconds until a new survey, since moves stall and reports go stale with no event
_PATIENCE = 0.5
_BEHIND_AFTER = 20.0


class Board:
    """Surveys the fleet in a thread: once after the first sync, and afterwards only while a page is polling."""

    def __init__(self, source: Source, clock: Clock) -> None:
        self._source, self._clock = source, clock
        self.overview: Overview | None = None
        self.version = ""  # random, so that no version repeats after the server restarts
        self.failure = ""
        self._changes = 0
        self._began = self._rests_until = 0.0
        self._wanted, self._surveyed = asyncio.Event(), asyncio.Event()

    @property
    def is_behind(self) -> bool:
        """Whether the overview is too old to be called live."""
        return self._source.is_live and self._clock.monotonic() - self._began > _BEHIND_AFTER

    async def run(self) -> None:
        while True:
            await self._survey()
            self._wanted.clear()
            self._surveyed.set()
            await self._wanted.wait()

    async def refresh(self) -> None:
        """Start a new survey if one is due, and wait briefly for it to finish."""
        if self._is_due():
            self._surveyed.clear()
            self._wanted.set()
        with suppress(TimeoutError):
            async with asyncio.timeout(None) as limit:
                timer = self._clock.call_later(_PATIENCE, lambda: limit.reschedule(0))
                try:
                    await self._surveyed.wait()
                finally:
                    timer.cancel()

    def _is_due(self) -> bool:
        source, now = self._source, self._clock.monotonic()
        if not self._surveyed.is_set() or now < self._rests_until:
            return False
        has_aged = source.is_live and not source.loss and now - self._began > _OLDEST
        return has_aged or source.changes != self._changes

    async def _survey(self) -> None:
        began, self._changes, reading = self._clock.monotonic(), self._source.changes, self._source.read()
        loop, is_first = asyncio.get_running_loop(), self.overview is None

        def survey(runner: Runner) -> Overview:
            if is_first:
                loop.call_soon_threadsafe(self._show, Overview.of_clusters(reading, runner))
            return Overview.of(reading, runner)

        try:
            self._show(await run_in_thread(reading, survey))
        except Exception as error:  # a bug: show it on the page, instead of a stale overview
            log.exception("the fleet could not be surveyed")
            self.failure = f"internal error: {error!r}"
        ended = self._clock.monotonic()
        self._began, self._rests_until = began, ended + _RESTS_PER_SURVEY * (ended - began)

    def _show(self, overview: Overview) -> None:
        self.overview, self.version, self.failure = overview, secrets.token_hex(8), ""
