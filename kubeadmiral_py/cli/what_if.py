"""`what-if`: try a change on a copy of the fleet, and report what it would move."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from kubeadmiral_py.api.selectors import parse_integer
from kubeadmiral_py.cli import inputs, options, render
from kubeadmiral_py.errors import Error
from kubeadmiral_py.inspect.input_state import InputState
from kubeadmiral_py.inspect.runner import Runner
from kubeadmiral_py.manifests import files
from kubeadmiral_py.whatif import as_json, markdown, page, second_core, summary
from kubeadmiral_py.whatif.effects import Effects
from kubeadmiral_py.whatif.losses import HEADERS, LEGEND, Losses
from kubeadmiral_py.whatif.simulation import Outage, Simulation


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


def _objects(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    if not all(len(parts := text.split("/")) in (2, 3) and all(parts) for text in given):
        raise click.BadParameter("it must be KIND/NAME or KIND/NAMESPACE/NAME")
    return given


def _withdraw_page(context: click.Context, _: click.Parameter, path: str | None) -> str | None:
    """Replace an earlier run's page before anything can fail, or a reviewer would take its verdict for this run's."""
    if path and path != "-" and not context.resilient_parsing and Path(path).is_file():
        _write(path, page.without_answer())
    return path


@click.command("what-if")
@inputs.source
@click.option("--drain", multiple=True, metavar="CLUSTER", help="Drain it, as the drain command does with no flags.")
@click.option("--lose", multiple=True, metavar="LABEL=VALUE", callback=_pairs, help="Remove the matching clusters.")
@click.option(
    "--unready", multiple=True, metavar="CLUSTER|LABEL=VALUE", help="Make it unready, for longer than Failover waits."
)
@click.option("--apply", multiple=True, metavar="FILE", help="Add or replace these manifests.")
@click.option("--prune", is_flag=True, help="With --apply, delete what the input has and the change lacks.")
@click.option("--delete", multiple=True, metavar="KIND/[NAMESPACE/]NAME", callback=_objects, help="Delete this object.")
@click.option("--scale", multiple=True, metavar="NAMESPACE/NAME=N", callback=_scales, help="Set a replica count.")
@options.namespace("The namespace of the names in --delete and --scale.", or_all=False)
@click.option("--allow-removal", is_flag=True, help="Do not fail because a workload, or its data, is deleted.")
@click.option("--each", metavar="LABEL", help="Try the loss, and the outage, of each value of this label in turn.")
@click.option("--outage", is_flag=True, help="With --each, base the exit code on the outages, not the losses.")
@click.option(
    "--html",
    type=click.Path(dir_okay=False, allow_dash=True),
    is_eager=True,
    callback=_withdraw_page,
    help="Also write a page for a change review. With -, print only the page.",
)
@options.max_evictions("Say how long the moves take under this limit.")
@options.output("json", "markdown")
def command(
    source: inputs.Source,
    drain: tuple[str, ...],
    lose: tuple[tuple[str, str], ...],
    unready: tuple[str, ...],
    apply: tuple[str, ...],
    prune: bool,
    delete: tuple[str, ...],
    scale: list[tuple[str, int]],
    namespace: str | None,
    allow_removal: bool,
    each: str | None,
    outage: bool,
    html: str | None,
    max_evictions_per_minute: int | None,
    output: str,
) -> None:
    """Show what the controller would do after a change. The changes may be repeated and combined.

    Exits with 1 if anything is unplaced, overcommitted, held or deleted with its data, or now fails to schedule.
    """
    for is_wrong, mistake in (
        (prune and not apply, "--prune needs --apply, with all that is to stay"),
        (outage and not each, "--outage needs --each; for one outage, give --unready"),
        (
            not (drain or lose or unready or apply or delete or scale or each),
            "name a change: --drain, --lose, --unready, --apply, --delete, --scale or --each",
        ),
        (each and html, "--html shows one outcome, so give it --lose in place of --each"),
        (html == "-" and output != "table", f"--html - and -o {output} cannot both have standard output"),
        ("-" in apply and "-" in source.paths, "-f and --apply cannot both read standard input"),
    ):
        if is_wrong:
            raise click.UsageError(mistake)
    inventory, faults = source.read(), Outage(drain, unready, lose)
    inputs.warn_of_unread(inventory)
    changes = [
        *faults.steps(),
        *(f"apply {'standard input' if path == '-' else path}" for path in apply),
        *(["prune"] if prune else []),
        *(f"delete {name}" for name in delete),
        *(f"scale {name} to {replicas}" for name, replicas in scale),
    ]
    said = InputState.of(inventory, source.now).warnings  # as the input was read
    with Runner(inventory.world, source.now) as runner:
        simulation = Simulation(inventory, runner, render.progress, allows_removal=allow_removal)
        if apply:
            simulation.apply(files.read(apply, recursive=source.recursive), prune=prune)
        simulation.delete(delete, namespace)
        simulation.scale(scale, namespace)
        if each:
            losses = Losses(each, simulation.input_state(), by_outage=outage)
            _report_each(simulation, faults, losses, [*changes, f"lose each {each}"], output)
            verdict, warnings = losses.verdict(), losses.warnings()
        else:
            effects = simulation.run(faults)
            verdict, warnings = summary.verdict(effects), summary.warnings(effects)
            if html:  # write the page first, since piping the report into `head` can end the command early
                _write(html, page.render(effects, changes, source.now, max_evictions_per_minute))
            if html != "-":
                _report(effects, changes, output, max_evictions_per_minute)
    render.warn(warning for warning in warnings if warning not in said)
    raise SystemExit(verdict.exit_code)


def _write(path: str, text: str) -> None:
    try:
        with click.open_file(path, "wb") as stream:
            stream.write(text.encode(errors="backslashreplace"))
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Error(f"{path}: {error.strerror}") from None


def _report(effects: Effects, changes: Sequence[str], output: str, pace: int | None) -> None:
    verdict = summary.verdict(effects)
    if output == "json":
        render.as_json(as_json.overall(verdict, effects.input, summary.warnings(effects)) | as_json.of(effects))
    elif output == "markdown":
        click.echo(markdown.of_effects(effects, changes, pace).encode())
    else:
        click.echo(summary.headline(effects, pace))
        render.tables(summary.tables(effects))
        render.line(f"\n{summary.caveat(effects)}")
        render.line(f"{verdict.text}. {verdict.check}")
    if (effects.meant_removals or effects.loses_data) and not effects.allows_removal:
        render.say("note", "if the removals are intended, give --allow-removal")


def _report_each(simulation: Simulation, faults: Outage, losses: Losses, changes: Sequence[str], output: str) -> None:
    listed = []
    for loss in simulation.each(losses.label, faults, may_fork=second_core.is_available()):
        losses.add(loss)
        if output == "json":
            listed.append(as_json.of_loss(loss))
    if losses.last.promises:
        losses.promises = simulation.run(faults).promises
    verdict = losses.verdict()
    if output == "json":
        answer = {"label": losses.label, "losses": listed, "survive": [each.as_json() for each in losses.promises]}
        render.as_json(as_json.overall(verdict, losses.last.input, losses.warnings()) | answer)
    elif output == "markdown":
        click.echo(losses.as_markdown(changes, simulation.edits()).encode())
    else:
        render.table(HEADERS, losses.rows)
        render.tables(losses.tables())
        click.echo(f"\n{losses.headline()}\n{LEGEND}")
        render.line(summary.caveat(losses.last))
        render.line(f"{verdict.text}. {verdict.check}")
