"""Shared by the commands that write to the hub: their flags, the confirmation prompt, and waiting for moves."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Protocol

import click

from kubeadmiral_py.api import kinds, times
from kubeadmiral_py.cli import inputs, options, render
from kubeadmiral_py.inspect.waits import Wait
from kubeadmiral_py.maintenance.fleet import LiveFleet, follow
from kubeadmiral_py.whatif import summary
from kubeadmiral_py.whatif.effects import Effects

CATCHING_UP = 1.0  # seconds for the watches to catch up after a prompt
DRY_RUN = "This was a dry run: nothing was changed."
_TICK = 0.5
_PATIENCE = 15  # seconds that a due write may be missing before we warn that no controller is running
_ROWS_SHOWN = 20
_NO_CONTROLLER = (
    "no controller seems to act: a step is due, and nothing has been written. Check that `kubeadmiral-py run` is"
    " running, and is not in --shadow or held back by --max-evictions-per-minute"
)


@dataclass(frozen=True)
class Flags:
    """The flags of every command that writes."""

    kubeconfig: str | None
    context: str | None
    yes: bool
    dry_run: bool
    no_wait: bool
    timeout: float
    enable_katalyst_support: bool
    no_guard: bool

    def fleet(self) -> AbstractContextManager[LiveFleet]:
        return follow(self.kubeconfig, self.context, options.engine(self.enable_katalyst_support, self.no_guard))

    def confirm(self, question: str) -> bool:
        """Ask on a terminal, and exit unless the answer is yes. Returns False if the prompt was skipped."""
        if self.yes or not sys.stdin.isatty():
            return False
        ask(question)
        return True


def ask(question: str) -> None:
    """Ask, and exit with 1 unless the answer is yes."""
    try:
        if click.confirm(question, err=True):
            return
    except click.Abort:
        render.say("error", "there was no answer; give --yes to go on without one")
    click.echo("Nothing was changed.")
    raise SystemExit(1)


def _seconds(_: click.Context, __: click.Parameter, text: str) -> float:
    try:
        seconds = times.parse_duration(text) / times.SECOND
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    if seconds < 0:
        raise click.BadParameter("it must not be negative")
    return seconds or math.inf


flags = options.bundled(
    "flags",
    Flags,
    options.kubeconfig,
    click.option("-y", "--yes", is_flag=True, help="Do not ask. Only a terminal is ever asked."),
    click.option("--dry-run", is_flag=True, help="Show the plan, and change nothing."),
    click.option("--no-wait", is_flag=True, help="Do not wait for the moves to end."),
    click.option(
        "--timeout", default="0s", metavar="DURATION", callback=_seconds, help="Stop waiting after, say, 30m."
    ),
    options.katalyst,
    options.no_guard,
)


def show_plan(effects: Effects) -> None:
    """Print what the command would move, in the tables that `what-if` prints."""
    click.echo(f"{summary.moving(effects)}.")
    render.tables(summary.tables(effects))
    render.warn(summary.data_warnings(effects.moves))


def reasons(heading: str, by_key: Mapping[str, str], most: int | None = None) -> None:
    """A table of workloads, each with a reason."""
    render.section((heading, "WHY"), sorted(by_key.items())[:most], len(by_key))


def warn_if_blind(fleet: LiveFleet, effects: Effects) -> None:
    """Warn of the kinds that the plan had to do without. Without statuses, a graceful move never ends."""
    inputs.warn_of_unread(fleet.inventory)
    unread = fleet.inventory.unread
    needed = {kinds.STATUS if "/" in move.object else kinds.CLUSTER_STATUS for move in effects.moves}
    refusals = [unread[kind] for kind in kinds.STATUSES if kind in needed and kind in unread]
    if refusals or (needed and not fleet.world.statuses):
        moved = fleet.world.object(effects.moves[0].object)
        config = moved and fleet.world.type_config(moved.template.type_id)
        why = refusals[0] if refusals else "there is none" + (f"; is {config.reporter} running?" if config else "")
        consequence = "so new replicas are not seen to be available, and a graceful move keeps the old ones"
        render.say("warning", f"no workload's status can be read, {consequence}: {why}")


class Work(Protocol):
    """A drain or a rebalance in progress."""

    @property
    def done(self) -> Set[str]: ...

    def poll(self) -> Mapping[str, Wait] | None:
        """What each unfinished workload is waiting for, or None if that is not known yet."""


def wait_for(work: Work, fleet: LiveFleet, timeout: float) -> dict[str, str]:
    """Show progress until no workload can get further, and return the unfinished ones. A timeout exits with 1."""
    clock, shown, has_doubted = fleet.clock, dict[str, Wait](), False
    started = last_change = clock.monotonic()
    try:
        with _progress(fleet) as show:
            while True:
                fleet.wait(_TICK)
                polled, now = work.poll(), clock.monotonic()
                if polled is not None and polled != shown:
                    show(shown, polled, work.done)
                    shown, last_change, has_doubted = dict(polled), now, False
                if polled is not None and all(wait.is_hopeless for wait in shown.values()):
                    return {key: wait.why for key, wait in shown.items()}
                is_quiet = now >= last_change + min(_PATIENCE, timeout / 2)
                if is_quiet and not has_doubted and any(wait.is_due for wait in shown.values()):
                    render.say("warning", _NO_CONTROLLER)
                    has_doubted = True
                if now >= started + timeout:
                    ending = f"timed out after {times.seconds_text(timeout)}"
                    break
    except KeyboardInterrupt:
        ending = "interrupted"
    reasons("NOT DONE", {key: wait.why for key, wait in shown.items()}, _ROWS_SHOWN)
    render.say("error", f"{ending}. The controller continues the moves that have begun; run this again to resume")
    raise SystemExit(1)


@contextmanager
def _progress(fleet: LiveFleet) -> Iterator[Callable[[Mapping[str, Wait], Mapping[str, Wait], Set[str]], None]]:
    """Bars on a terminal, and otherwise a line for each change, which suits a log."""
    if not sys.stdout.isatty():
        yield _show_changes
        return
    from kubeadmiral_py.cli.move_bars import MoveBars  # rich is slow to import

    with MoveBars(fleet.runner) as bars:
        yield lambda _, waits, done: bars.show(waits, done)


def _show_changes(old: Mapping[str, Wait], new: Mapping[str, Wait], done: Set[str]) -> None:
    changes = [(key, "done") for key in old if key not in new and key in done]
    changes += [(key, wait.why) for key, wait in new.items() if old.get(key) != wait]
    count = f"[{len(done)}/{len(done | new.keys())}]"
    for key, text in changes[:_ROWS_SHOWN]:
        render.line(f"{count} {key}: {text}")
    if len(changes) > _ROWS_SHOWN:
        render.line(f"{count} and {len(changes) - _ROWS_SHOWN:,} more")
