"""Running the engine's passes to their end, and making their writes in memory."""

from collections.abc import Iterator
from typing import TypeVar

from kubeadmiral_py.api import kinds
from kubeadmiral_py.engine.decide import decide
from kubeadmiral_py.engine.outcome import Outcome
from kubeadmiral_py.engine.plugins.contracts import Steps
from kubeadmiral_py.engine.world import World

T = TypeVar("T")


class Runner:
    def __init__(self, world: World, now: float) -> None:
        self.world = world
        self.now = now

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def finish(self, steps: Steps[T]) -> T:
        try:
            call = next(steps)
        except StopIteration as stop:
            result: T = stop.value
            return result
        raise AssertionError(f"no plugin makes the call {call!r}")

    def preview(self, key: str, *, force: bool = False) -> Outcome:
        return self.finish(decide(self.world, key, self.now, force=force))

    def reconcile(self, key: str) -> Outcome:
        outcome, obj = self.preview(key), self.world.object(key)
        if outcome.revision:
            self.world.put(kinds.CONFIG_MAP, outcome.revision.key, outcome.revision)
        if obj and outcome.patch:
            self.world.put(obj.kind, key, obj.patched(outcome.patch))
        return outcome

    def reconcile_all(self) -> Iterator[tuple[str, Outcome]]:
        return ((key, self.reconcile(key)) for key in list(self.world.objects))
