"""A seed gives a fleet and its events. Here one is played, shrunk if it fails, and put into words."""

import traceback
from functools import partial
from random import Random
from typing import NamedTuple

from kubeadmiral_py.engine import Rule
from kubeadmiral_py.engine.store.stores import Options
from tests.simulator import safeguards
from tests.simulator.bridge.simulation import WithBridge, WithRareSetUps
from tests.simulator.checks import Violation
from tests.simulator.followers.simulation import WithFollowers, WithNamedServices
from tests.simulator.simulation import Line, Simulation

KINDS = {"": Simulation, "followers": WithFollowers, "bridge": WithBridge}
_RARER = KINDS | {"followers": WithNamedServices, "bridge": WithRareSetUps}
_RARER_SEEDS = range(23, 2**62, 5)
_LINES_SHOWN = 60


class History(NamedTuple):
    """`events` are the numbers of those that happen, or None for all. `without` is a rule or a safeguard."""

    seed: int
    events: tuple[int, ...] | None = None
    without: str = ""
    kind: str = ""

    def command(self):
        events = "" if self.events is None else f" --events {','.join(map(str, self.events)) or 'none'}"
        without = f" --without {self.without}" if self.without else ""
        kind = f"--{self.kind} " if self.kind else ""
        return f'make simulate ARGS="{kind}--seed {self.seed}{events}{without}"'


class Outcome(NamedTuple):
    history: History
    violation: Violation | None
    lines: list[Line]

    def text(self, *, in_full=False):
        """Unless it is in full, it leaves out the writes that move nothing."""
        lines = [f"{line.at:7.1f}  {line.text}" for line in self.lines if in_full or not line.is_detail]
        if len(lines) > _LINES_SHOWN and not in_full:
            lines[_LINES_SHOWN // 2 : -_LINES_SHOWN // 2] = ["    ..."]
        verdict = f"seed {self.history.seed}: {self.violation or 'no violation'}"
        return "\n".join([verdict, *lines, f"Replay: {self.history.command()}"])


def play(history):
    with safeguards.without(history.without):
        return _play(history)


def _play(history):
    rng = Random(history.seed)
    simulation = (_RARER if history.seed in _RARER_SEEDS else KINDS)[history.kind]
    sim = simulation(rng, Options(guard=frozenset(rule for rule in Rule if rule.name != history.without)))
    at, count = rng.choice((0, 130, 130, 130)), rng.randint(2, 9)
    for number, event in enumerate(rng.choices(list(sim.events), list(sim.events.values()), k=count)):
        at += rng.choice((0, 2, 8, 30, 120)) + 0.2 + rng.random()
        if history.events is None or number in history.events:
            sim.later(at, partial(event, sim, Random(f"{history.seed}/{number}")))
    history = history._replace(events=tuple(range(count))) if history.events is None else history
    try:
        sim.play_out(Random(f"{history.seed}/what-if"))
    except Violation as violation:
        return Outcome(history, violation, sim.lines)
    except Exception:
        return Outcome(history, Violation("crash", "", traceback.format_exc()), sim.lines)
    return Outcome(history, None, sim.lines)


def failed_check(history):
    violation = play(history).violation
    return history, violation and violation.check


def shrink(outcome):
    """Drop events for as long as the same check still fails."""
    for number in reversed(outcome.history.events):
        history = outcome.history
        shorter = play(history._replace(events=tuple(each for each in history.events if each != number)))
        if shorter.violation and shorter.violation.check == outcome.violation.check:
            return shrink(shorter)
    return outcome
