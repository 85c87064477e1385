"""Reconciling a world until nothing moves, without waiting for other controllers or for pods to start."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kubeadmiral_py.api import keys
from kubeadmiral_py.engine import DecideOptions, Decision, FederatedObject, Status, Wait, WaitChecker, trial
from kubeadmiral_py.inspect.move_state import Held
from kubeadmiral_py.inspect.runner import IN_THE_END, Runner

_FAILURES = (Status.FAILED, Status.BLOCKED)


@dataclass
class Passes:
    """What the passes of one `converge` said and did, by object key."""

    causes: dict[str, str] = field(default_factory=dict)  # why each object moved
    reasons: dict[str, str] = field(default_factory=dict)  # each object's last message or warnings
    failed: dict[str, str] = field(default_factory=dict)
    held: dict[str, Held] = field(default_factory=dict)  # the holds that remain after the last pass
    evicted: set[str] = field(default_factory=set)
    reserving: set[str] = field(default_factory=set)  # objects whose strategy reserved room for them
    graceful: set[str] = field(default_factory=set)  # objects that move in steps; needs `tells_graceful`

    def note(self, key: str, decision: Decision) -> None:
        if said := decision.message or "; ".join(notice.message for notice in decision.warnings):
            self.reasons[key] = said
        if decision.moves:
            self.causes.setdefault(key, decision.trigger.cause or "")
            if decision.result and decision.result.reserves:
                self.reserving.add(key)
            if decision.evicts:
                self.evicted.add(key)
        self.held.pop(key, None)
        if held := Held.of(key, decision):
            self.held[key] = held
        if decision.status in _FAILURES:
            self.failed[key] = decision.message


def converge(
    runner: Runner,
    order: Sequence[str] | None = None,
    progress: Callable[[Sequence[str]], Iterable[str]] = iter,
    *,
    tells_graceful: bool = False,
    observe: Callable[[str, Decision], None] | None = None,
    report: Callable[[bool], bool] = lambda has_holds: False,
) -> Passes:
    """Reconcile the objects in `order`, or all of them. Then retry those whose wait is over, until none is.

    If some still wait for room, `report` may bring the clusters' figures up to date, and return True for another round.
    """
    passes, world = Passes(), runner.world
    is_ordered, order = order is not None, list(world.objects) if order is None else order
    waiting: dict[str, _Waiter] = {}
    while order:
        moved, woken = False, list[str]()
        in_turn = zip(progress(order), order if is_ordered else world.serving(order), strict=True)
        for key in _with_woken((key for _, key in in_turn), woken):
            decision = runner.preview(key, IN_THE_END)
            woken += decision.wakes
            if observe:
                observe(key, decision)
            if tells_graceful and decision.moves and (obj := world.object(key)) and is_graceful(runner, obj):
                passes.graceful.add(key)
            trial.take_write(world, key, decision)
            was_held, moved = key in passes.held, moved or decision.moves
            passes.note(key, decision)
            waiting.pop(key, None)
            if decision.waits and decision.status not in _FAILURES:
                is_held = key in passes.held
                is_new_hold = is_held and bool(decision.patch) and not was_held  # its review may give another answer
                waiting[key] = _Waiter(decision.wait, decision.moves or is_new_hold, is_held)
        is_ordered, order = False, _due(runner, waiting, with_held=moved)
        if not order and any(each.goes_by_totals for each in waiting.values()) and report(bool(passes.held)):
            order = _due(runner, waiting, with_held=True)
    return passes


class _Waiter(NamedTuple):
    """What would make the controller decide an object again."""

    wait: Wait | None
    is_due: bool
    is_held: bool  # it may be polled, and so notice any change

    @property
    def goes_by_totals(self) -> bool:
        return self.is_held or (self.wait is not None and self.wait.full is not None and bool(self.wait.full.any()))


def _due(runner: Runner, waiting: Mapping[str, _Waiter], *, with_held: bool) -> list[str]:
    checker = WaitChecker(runner.world, runner.now)
    return [
        key
        for key, each in waiting.items()
        if each.is_due or (with_held and each.is_held) or (each.wait and checker.is_over(each.wait))
    ]


def _with_woken(keys: Iterable[str], woken: list[str]) -> Iterator[str]:
    """After each key, those that its decision has put into `woken`."""
    for key in keys:
        yield key
        others, woken[:] = woken[:], []
        yield from others


def is_graceful(runner: Runner, obj: FederatedObject) -> bool:
    """Whether the object's next move keeps its old replicas until the new ones are available."""
    step = runner.preview(obj.key, DecideOptions(out_of_turn=True, instead=obj)).result
    return keys.MOVE in obj.annotations or (step is not None and step.target is not None)
