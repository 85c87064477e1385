"""How far a move has got, and what it waits for."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from kubeadmiral_py.api import times
from kubeadmiral_py.api.text import names_text, placement_text
from kubeadmiral_py.engine.formats.moves import Move
from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.guard import autoscalers, retained
from kubeadmiral_py.engine.guard.availability import Availability, availability
from kubeadmiral_py.engine.model.move_args import MoveArgs
from kubeadmiral_py.engine.model.status import STARTING_SECONDS

_DOUBTS_SHOWN = 3


class Progress(NamedTuple):
    """How far a move has got."""

    move: Move
    replicas: int  # that change cluster
    arrived: int  # of those, the ones that are available where they are going
    gaining: tuple[str, ...]
    waits_for: str
    is_stalled: bool


def progress(cycle: CycleState, args: MoveArgs) -> Progress | None:
    """How far the stored move has got, if there is one."""
    if (move := cycle.workload.move) is None:
        return None
    origin, target = map(cycle.workload.source.running, (move.origin, move.target))
    known = availability(cycle, move.generation)
    gains = {name: count - origin.get(name, 0) for name, count in target.items() if count > origin.get(name, 0)}
    extra = {name: max(0, each.available - origin.get(name, 0)) for name, each in known.items()}
    losses = sum(max(0, count - target.get(name, 0)) for name, count in origin.items())
    # Replicas that are above an autoscaler's maximum are missing now, and waiting does not bring them.
    needs, written = autoscalers.plan(cycle, move), cycle.workload.source.running(cycle.workload.written)
    is_capped = needs and any(count > needs.most.get(name, count) for name, count in target.items())
    is_short = is_capped and sum(written.values()) < sum(target.values())
    return Progress(
        move=move,
        replicas=max(sum(gains.values()), losses),
        arrived=sum(min(gain, extra.get(name, 0)) for name, gain in gains.items()),
        gaining=tuple(sorted(gains)),
        waits_for=waits_for(cycle, move, known),
        is_stalled=cycle.now >= move.progressed + min(args.stalled_seconds, STARTING_SECONDS if is_short else math.inf),
    )


def describe(cycle: CycleState) -> list[str]:
    if (move := cycle.workload.move) is None:
        return []
    way = f"from {placement_text(move.origin)} to {placement_text(move.target)}"
    why = waits_for(cycle, move, availability(cycle, move.generation))
    last_step = f"the last step was at {times.format_time(move.progressed)}"
    return [f"moving {way}, because {move.cause}", f"{last_step}; {why}"]


def waits_for(cycle: CycleState, move: Move, known: Mapping[str, Availability]) -> str:
    """It names the clusters that hold the move up."""
    written, target = map(cycle.workload.source.running, (cycle.workload.written, move.target))
    if (needs := autoscalers.plan(cycle, move)) and needs.waits_for:
        return needs.waits_for
    doubts = []
    for name in sorted(target, key=lambda name: (name in known and not known[name].doubt, name)):
        if cycle.index.is_down(name):
            doubts.append(f"{name} (it is not ready)")
        elif name in known and known[name].doubt:
            doubts.append(f"{name} ({known[name].doubt})")
        elif written.get(name, 0) < target[name]:
            doubts.append(f"{name} (its new replicas are starting)")
    if not doubts and (why := retained.waits_for(cycle, move)):
        return why
    if move.withdrawn and not doubts:
        return f"it waits for traffic to leave {names_text(sorted(move.withdrawn), _DOUBTS_SHOWN)} (trafficDelay)"
    if not doubts:
        return "its new replicas are available, and the old ones are being removed"
    return f"it waits for {names_text(doubts, _DOUBTS_SHOWN)}"
