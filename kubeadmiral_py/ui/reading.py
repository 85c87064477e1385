"""A snapshot of the fleet. Each request builds its own world from it, so that threads share nothing mutable."""

import asyncio
import threading
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

from kubeadmiral_py.api import kinds
from kubeadmiral_py.engine import Steps, World, trial
from kubeadmiral_py.inspect.input_state import InputState
from kubeadmiral_py.inspect.runner import Runner
from kubeadmiral_py.manifests.inventory import Inventory
from kubeadmiral_py.runtime.manager import Cache

T = TypeVar("T")


@dataclass(frozen=True)
class Reading:
    """The parsed resources, and a sentence on each object or kind that could not be read."""

    contents: trial.Contents
    origins: Inventory  # says where each came from; its world is not used
    now: float
    unread: list[str]

    def world(self) -> World:
        world = World(self.origins.world.options)
        # Objects go last, or each type config would have them parsed again.
        for kind in sorted(self.contents, key=kinds.OBJECTS.__contains__):
            for key, value in self.contents[kind].items():
                world.put(kind, key, value)
        return world

    def inventory(self, world: World) -> Inventory:
        inventory = copy(self.origins)
        inventory.world = world
        return inventory

    def input_state(self, world: World) -> InputState:
        return InputState.of(self.inventory(world), self.now)._replace(errors=self.unread)


class Loss(NamedTuple):
    """Since when the API server has been out of reach, and why."""

    since: float
    why: str


class Source(Cache, Protocol):
    """Where the fleet comes from: files, or watches."""

    name: str
    is_live: bool
    changes: int  # rises whenever a new reading would differ

    @property
    def loss(self) -> Loss | None: ...

    def read(self) -> Reading: ...


def unreadable(contents: trial.Contents) -> dict[tuple[str, str], str]:
    """An error message for each resource that could not be parsed, by its kind's name and its key."""
    return {
        (kind.name, key): f"{kind.name} {key}: {problem}"
        for kind, values in contents.items()
        for key, value in values.items()
        if (problem := getattr(value, "problem", None))
    }


class _StoppableRunner(Runner):
    """A runner that stops before its next object once the caller has cancelled."""

    def __init__(self, reading: Reading, stop: threading.Event) -> None:
        super().__init__(reading.world(), reading.now)
        self._stop = stop

    def finish(self, steps: Steps[T]) -> T:
        if self._stop.is_set():
            raise asyncio.CancelledError
        return super().finish(steps)


async def run_in_thread(reading: Reading, work: Callable[[Runner], T]) -> T:
    """Run the engine on a world of its own, without blocking the event loop. Cancelling the call stops it too."""
    stop = threading.Event()

    def in_thread() -> T:
        with _StoppableRunner(reading, stop) as runner:
            return work(runner)

    try:
        return await asyncio.to_thread(in_thread)
    finally:
        stop.set()
