"""Bringing a world to rest, as the controller would once the other controllers have had their turns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from kubeadmiral_py.engine import DecideOptions, Status
from kubeadmiral_py.offline.runner import Runner

_IN_THE_END = DecideOptions(out_of_turn=True, instant=True)


@dataclass
class Passes:
    """What the passes of one `converge` said and did, by object key."""

    causes: dict[str, str] = field(default_factory=dict)  # of a move
    reasons: dict[str, str] = field(default_factory=dict)  # whatever else was said
    failed: dict[str, str] = field(default_factory=dict)
    evicted: set[str] = field(default_factory=set)


def converge(runner: Runner, order: Sequence[str], progress: Callable[[Sequence[str]], Iterable[str]] = iter) -> Passes:
    """Reconcile every object in order, then those that wait, for as long as anything moves."""
    passes = Passes()
    while order:
        waiting, moved = [], False
        for key in progress(order):
            decision = runner.reconcile(key, _IN_THE_END)
            if said := decision.message or "; ".join(notice.message for notice in decision.warnings):
                passes.reasons[key] = said
            if decision.moves:
                moved = True
                passes.causes.setdefault(key, decision.trigger.cause or "")
                if decision.evicts:
                    passes.evicted.add(key)
            if decision.status in (Status.FAILED, Status.BLOCKED):
                passes.failed[key] = decision.message
            elif decision.waits:
                waiting.append(key)
        order = runner.world.oldest_first(waiting) if moved else ()
    return passes
