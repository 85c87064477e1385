"""`what-if`: try a change on a copy of the fleet, and report what it would move."""

from collections.abc import Iterable
from pathlib import Path

import click

from kubeadmiral_py.api.selectors import parse_integer
from kubeadmiral_py.api.text import names_text
from kubeadmiral_py.cli import inputs, options, render
from kubeadmiral_py.cli.effects import show_tables, warn_of_stateful
from kubeadmiral_py.errors import Error
from kubeadmiral_py.offline import files, room
from kubeadmiral_py.offline.runner import Runner
from kubeadmiral_py.offline.whatif import page, summary
from kubeadmiral_py.offline.whatif.effects import Effects
from kubeadmiral_py.offline.whatif.simulation import Outage, Simulation


def _pairs(_: click.Context, option: click.Parameter, given: Iterable[str]) -> tuple[tuple[str, str], ...]:
    parts = [text.partition("=") for text in given]
    if not all(name and equals for name, equals, _ in parts):
        raise click.BadParameter(f"it must be {option.metavar}")
    return tuple((name, value) for name, _, value in parts)


def _scales(context: click.Context, option: click.Parameter, given: Iterable[str]) -> list[tuple[str, int]]:
    scales = []
    for name, text in _pairs(context, option, given):
        if (replicas := parse_integer(text)) is None or not 0 <= replicas < 2**31:
            raise click.BadParameter(f"{text!r} is not a number of replicas")
        scales.append((name, replicas))
    return scales


@click.command("what-if")
@inputs.source
@click.option("--drain", multiple=True, metavar="CLUSTER", help="Drain it, as the drain command does.")
@click.option("--lose", multiple=True, metavar="LABEL=VALUE", callback=_pairs, help="Remove the matching clusters.")
@click.option("--unready", multiple=True, metavar="CLUSTER", help="Make it unready, for longer than Failover waits.")
@click.option("--apply", multiple=True, metavar="FILE", help="Add or replace these manifests.")
@click.option("--scale", multiple=True, metavar="NAMESPACE/NAME=N", callback=_scales, help="Set a replica count.")
@click.option("--each", metavar="LABEL", help="Lose each value of this label in turn.")
@click.option("--html", type=click.Path(dir_okay=False, path_type=Path), help="Also write a page for a change review.")
@options.max_evictions("Say how long the moves take under this limit.")
@options.output("json")
def command(
    source: inputs.Source,
    drain: tuple[str, ...],
    lose: tuple[tuple[str, str], ...],
    unready: tuple[str, ...],
    apply: tuple[str, ...],
    scale: list[tuple[str, int]],
    each: str | None,
    html: Path | None,
    max_evictions_per_minute: int | None,
    output: str,
) -> None:
    """Show what the controller would do after a change. The changes may be repeated and combined.

    Exits with 1 if anything is unplaced or overcommitted, or can no longer be scheduled.
    """
    if not (drain or lose or unready or apply or scale or each):
        raise click.UsageError("name a change: --drain, --lose, --unready, --apply, --scale or --each")
    if each and html:
        raise click.UsageError("--html shows one outcome, so give it --lose in place of --each")
    inventory, outage = source.read(), Outage(drain, unready, lose)
    with Runner(inventory.world, source.now) as runner:
        simulation = Simulation(inventory, runner, lambda keys, doing: render.progress(keys, doing, len(keys)))
        for key, why in simulation.failing_already.items():
            render.say("warning", f"{key} cannot be scheduled even before the change: {why}")
        if apply:
            said, unused = len(inventory.notes), room.unused_reports(inventory.world, source.now)
            simulation.apply(files.read(apply, recursive=source.recursive))
            newly_unused = [each for each in room.unused_reports(inventory.world, source.now) if each not in unused]
            for note in (*inventory.notes[said:], *newly_unused, *simulation.overruled()):
                render.say("warning", note)
        simulation.scale(scale)
        if each:
            is_fine = _report_each(each, simulation.each(each, outage), output)
        else:
            effects = simulation.run(outage)
            is_fine = not (effects.unplaced or effects.overcommitted or effects.failed)
            if html:  # before the report, since piping that into `head` can end the command early
                changes = [
                    *outage.steps(),
                    *(f"apply {path}" for path in apply),
                    *(f"scale {n} to {r}" for n, r in scale),
                ]
                _write(html, page.render(effects, changes, source.now, max_evictions_per_minute))
            _report(effects, output, max_evictions_per_minute)
            warn_of_stateful(effects.moves)
    if inventory.errors:
        raise SystemExit(2)
    raise SystemExit(0 if is_fine else 1)


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise Error(f"{path}: {error.strerror}") from None


def _as_json(effects: Effects) -> dict[str, object]:
    answer: dict[str, object] = {
        "moves": [{"object": move.object, "before": move.before, "after": move.after} for move in effects.moves],
        "unplaced": [{"object": each.object, "replicas": each.replicas} for each in effects.unplaced],
        "overcommitted": effects.overcommitted,
    }
    failed = [{"object": key, "reason": why} for key, why in effects.failed.items()]
    return answer | {"failed": failed} if failed else answer


def _report(effects: Effects, output: str, pace: int | None) -> None:
    if output == "json":
        render.as_json(_as_json(effects))
        return
    click.echo(summary.headline(effects, pace))
    show_tables(effects)
    click.echo(f"\n{summary.caveat(effects)}")


def _report_each(label: str, outcomes: Iterable[tuple[str, Effects]], output: str) -> bool:
    """Print the effects of losing each value of a label. True if the fleet survives them all."""
    losses, rows, is_fine, stateful = [], [], True, {}
    caveat = summary.CAVEAT
    for value, effects in outcomes:
        caveat = summary.caveat(effects)
        stateful.update({move.object: move for move in effects.moves if move.stateful})
        if not effects.is_survived:
            is_fine = False
        if output == "json":
            losses.append({"value": value, "survives": effects.is_survived} | _as_json(effects))
        newly_unplaced = sum(max(0, each.replicas - each.already) for each in effects.unplaced)
        verdict = "yes" if effects.is_survived else "NO"
        short = names_text(effects.overcommitted, 3) or "-"
        rows.append((f"{label}={value}", verdict, len(effects.moves), newly_unplaced, len(effects.failed), short))
    if output == "json":
        render.as_json({"label": label, "losses": losses})
    else:
        render.table(("LOSING", "SURVIVES", "MOVES", "UNPLACED", "FAILED", "OVERCOMMITTED"), rows)
        click.echo(f"\n{caveat}")
    warn_of_stateful(stateful.values())
    return is_fine
