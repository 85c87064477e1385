"""Running the engine's passes to their end, and making their writes in memory."""

import asyncio
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeVar

from kubeadmiral_py.api import kinds
from kubeadmiral_py.engine.decide import decide
from kubeadmiral_py.engine.outcome import Outcome
from kubeadmiral_py.engine.plugins.contracts import Steps
from kubeadmiral_py.engine.world import World

if TYPE_CHECKING:
    from kubeadmiral_py.remote.caller import Caller

T = TypeVar("T")


class Runner:
    def __init__(self, world: World, now: float) -> None:
        self.world = world
        self.now = now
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
        try:
            call = next(steps)
        except StopIteration as stop:
            result: T = stop.value
            return result
        if self._caller is None:
            from kubeadmiral_py.remote.caller import Caller  # most runs make no call, and aiohttp is slow to import

            self._caller = Caller(time.monotonic)
        return self._loop.run(self._caller.finish(steps, call))

    def preview(self, key: str, *, force: bool = False) -> Outcome:
        return self.finish(decide(self.world, key, self.now, force=force))

    def reconcile(self, key: str) -> Outcome:
        outcome, obj = self.preview(key), self.world.object(key)
        if outcome.revision:
            self.world.put(kinds.CONFIG_MAP, outcome.revision.key, outcome.revision)
            self.world.settled.unnoted.pop(key, None)
        if obj and outcome.patch:
            self.world.put(obj.kind, key, obj.patched(outcome.patch))
        return outcome

    def reconcile_all(self) -> Iterator[tuple[str, Outcome]]:
        return ((key, self.reconcile(key)) for key in list(self.world.objects))
