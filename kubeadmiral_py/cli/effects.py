"""The tables that `what-if` prints, which are also the plan of a command that writes."""

from collections.abc import Iterable

import click

from kubeadmiral_py.api.text import placement_text
from kubeadmiral_py.cli import render
from kubeadmiral_py.offline.whatif import summary
from kubeadmiral_py.offline.whatif.effects import Effects, Move

_WARNINGS_SHOWN = 20


def show_plan(effects: Effects) -> None:
    click.echo(f"{summary.moving(effects)}.")
    show_tables(effects)
    warn_of_stateful(effects.moves)


def show_tables(effects: Effects) -> None:
    render.section(("FAILED", "WHY"), effects.failed.items())
    render.section(
        ("UNPLACED", "REPLICAS", "BEFORE", "WHY"), ((u.object, u.replicas, u.already, u.why) for u in effects.unplaced)
    )
    render.section(
        ("OVERCOMMITTED", "WHY"), ((name, summary.shortage(effects.loads[name])) for name in effects.overcommitted)
    )
    render.section(
        ("MOVED", "BEFORE", "AFTER", "HOW", "BECAUSE"),
        (
            (m.object, placement_text(m.before) or "-", placement_text(m.after) or "-", m.how, m.why)
            for m in effects.moves
        ),
    )


def warn_of_stateful(moves: Iterable[Move]) -> None:
    stateful = [move for move in moves if move.stateful]
    for move in stateful[:_WARNINGS_SHOWN]:
        render.say("warning", f"{move.object} is stateful ({move.stateful}), and its data does not move with it")
    if len(stateful) > _WARNINGS_SHOWN:
        render.say("warning", f"{len(stateful) - _WARNINGS_SHOWN:,} more stateful workloads move")
