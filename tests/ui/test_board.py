"""When the fleet is surveyed again, and when it is not."""

import asyncio
from dataclasses import replace

import pytest

from kubeadmiral_py.ui.board import Board
from kubeadmiral_py.ui.files import Files
from kubeadmiral_py.ui.reading import Loss
from tests.support.build import START, Scene, app, clusters, policy
from tests.support.clock import ManualClock


class Changing(Files):
    """Each survey of it takes a quarter of a second."""

    is_live = True

    def __init__(self):
        super().__init__("test", Scene(*clusters("ab"), policy(), app()).inventory(), START)
        self.clock, self.surveys, self.is_broken = ManualClock(), 0, False

    def read(self):
        self.surveys += 1
        self.clock.advance(0.25)
        reading = super().read()
        return replace(reading, origins=None) if self.is_broken else reading

    async def surveys_after(self, seconds):
        self.clock.advance(seconds)
        await self.board.refresh()
        return self.surveys


@pytest.fixture
async def source():
    source = Changing()
    source.board = Board(source, source.clock)
    running = asyncio.create_task(source.board.run())
    await source.board.refresh()
    yield source
    running.cancel()


async def test_it_rests_three_times_as_long_as_it_worked(source):
    source.changes += 1
    assert [await source.surveys_after(seconds) for seconds in (0.7, 0.1, 4)] == [1, 2, 2]


async def test_time_alone_brings_a_survey_but_not_while_the_api_server_is_lost(source):
    assert await source.surveys_after(10) == 2
    source.loss = Loss(START, "gone")
    assert (await source.surveys_after(60), source.board.is_behind) == (2, True)
    source.loss = None
    assert (await source.surveys_after(0), source.board.is_behind) == (3, False)


async def test_a_survey_that_breaks_is_reported_and_tried_again(source):
    source.is_broken = True
    await source.surveys_after(10)
    assert source.board.failure.startswith("internal error")
    source.is_broken = False
    await source.surveys_after(10)
    assert source.board.failure == ""
