"""`drain`: move everything off a cluster, and say when it is safe to power off."""

import click

from kubeadmiral_py.api.text import names_text
from kubeadmiral_py.cli import effects, render, writing
from kubeadmiral_py.maintenance.drain import Drain, DrainLiftedError, Plan

_CATCHING_UP = 1.0


@click.command("drain")
@click.argument("cluster")
@click.option("--force", is_flag=True, help="Go on though something is stateful, sticky or has no other place.")
@writing.flags
def command(cluster: str, force: bool, flags: writing.Flags) -> None:
    """Move every workload off a cluster, starting the new replicas before the old ones stop.

    Exits with 0 once the cluster is safe to power off, and with 1 if it refuses, times out or leaves something there.
    """
    with flags.fleet() as fleet:
        drain = Drain(fleet, cluster)
        plan = drain.plan()
        _show(plan, cluster)
        writing.warn_if_blind(fleet, plan.effects)
        if drain.was_begun:
            render.line(f"\n{cluster} is being drained already.")
        elif not force:
            _refuse_if_unsafe(plan, cluster)
        if flags.dry_run:
            click.echo("\nThis was a dry run: nothing was changed.")
            raise SystemExit(1 if plan.staying else 0)
        if not drain.was_begun and flags.confirm(f"Drain {cluster}?"):
            fleet.wait(_CATCHING_UP)  # the answer may have taken long
            plan = drain.plan()
            if not force:
                _refuse_if_unsafe(plan, cluster)
        drain.begin(plan)
        render.line(f"\nDraining {cluster}.")
        if flags.no_wait:
            render.line("Run this again without --no-wait to learn when it can be powered off.")
            staying = plan.staying
        else:
            try:
                staying = writing.wait_for(drain, fleet, flags.timeout)
            except DrainLiftedError as error:
                render.say("error", str(error))
                raise SystemExit(1) from None
    if staying:
        render.say("error", f"do not power {cluster} off: it still runs {names_text(sorted(staying))}")
        raise SystemExit(1)
    if not flags.no_wait:
        render.line(f"{cluster} is drained, and safe to power off.")


def _show(plan: Plan, cluster: str) -> None:
    effects.show_plan(plan.effects)
    writing.reasons("STAYS", plan.staying)
    if plan.finished:
        render.say("note", f"these have finished, so they stay and hold nothing up: {names_text(plan.finished)}")
    if plan.others:
        render.say(
            "note", f"other controllers list {cluster} for these, and decide when they go: {names_text(plan.others)}"
        )


def _refuse_if_unsafe(plan: Plan, cluster: str) -> None:
    if plan.staying:
        render.say("error", f"these would stay on {cluster}, even with --force: {names_text(sorted(plan.staying))}")
    if plan.stateful:
        stateful = names_text(sorted(plan.stateful))
        render.say("error", f"these are stateful, and would stop and start again without their data: {stateful}")
    if plan.staying or plan.stateful:
        render.say("error", f"{cluster} is not drained, and nothing was changed. --force moves all that can move")
        raise SystemExit(1)
