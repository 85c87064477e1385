"""Running the engine's passes to their end, and making their writes in memory."""

import asyncio
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeVar

from kubeadmiral_py.engine import DEFAULT_OPTIONS, DecideOptions, Decision, Steps, World, decide, trial

if TYPE_CHECKING:
    from kubeadmiral_py.remote.caller import Caller

T = TypeVar("T")
IN_THE_END = DecideOptions(out_of_turn=True, instant=True)


class Runner:
    """Runs the engine as the controller does, but synchronously, at a fixed time, and with no API server."""

    def __init__(self, world: World, now: float) -> None:
        self.world = world
        self.now = now
        world.capacity.expire(now)
        world.begin()
        self._loop = asyncio.Runner()
        self._caller: Caller | None = None

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._caller:
            self._loop.run(self._caller.keep_only(()))
            self._loop.close()
            self._loop, self._caller = asyncio.Runner(), None

    def finish(self, steps: Steps[T]) -> T:
        """Run the engine's steps to their result, making any remote calls that they yield."""
        try:
            call = next(steps)
        except StopIteration as stop:
            result: T = stop.value
            return result
        if self._caller is None:
            from kubeadmiral_py.remote.caller import Caller  # most runs make no call, and aiohttp is slow to import

            self._caller = Caller(time.monotonic)
        return self._loop.run(self._caller.run(steps, call))

    def preview(self, key: str, options: DecideOptions = DEFAULT_OPTIONS) -> Decision:
        """Decide, and change nothing."""
        return self.finish(decide(self.world, key, self.now, options))

    def reconcile(self, key: str, options: DecideOptions = DEFAULT_OPTIONS) -> Decision:
        """Decide, and apply the write to the world."""
        decision = self.preview(key, options)
        trial.take_write(self.world, key, decision)
        return decision

    def reconcile_all(self) -> Iterator[tuple[str, Decision]]:
        """Reconcile every object in the order in which the controller would, and again those that a decision wakes."""
        for key in self.world.serving(self.world.objects):
            yield key, (decision := self.reconcile(key))
            for woken in decision.wakes:
                yield woken, self.reconcile(woken)
