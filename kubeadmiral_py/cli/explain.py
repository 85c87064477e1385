"""The `explain` command, and its text and JSON output."""

from collections import defaultdict

import click

from kubeadmiral_py.api import times
from kubeadmiral_py.api.text import names_text, placement_text
from kubeadmiral_py.cli import inputs, options, render
from kubeadmiral_py.engine import Status
from kubeadmiral_py.offline import names
from kubeadmiral_py.offline.explanation import Explanation, Standing, explain
from kubeadmiral_py.offline.followers import Follower
from kubeadmiral_py.offline.moving import Moving
from kubeadmiral_py.offline.room import ClusterRoom
from kubeadmiral_py.offline.runner import Runner
from kubeadmiral_py.offline.workload_state import problem_as_json

_CLUSTERS_LISTED = 20
_JSON_FIELDS = ("name", "feasible", "plugin", "reason", "scores", "selected", "replicas")


@click.command("explain")
@click.argument("name", metavar="NAME")
@options.namespace("The workload's namespace. Default: the context's.", or_all=False)
@inputs.source
@options.output("json")
@click.option("--all", "everything", is_flag=True, help="List every cluster, however large the fleet.")
def command(name: str, namespace: str | None, source: inputs.Source, output: str, everything: bool) -> None:
    """Say why a workload is where it is, why it is not elsewhere, and why nothing happens to it.

    The name is the workload's or its federated object's, as in `shop/web`, `web -n shop` or `deploy/web -n shop`.
    """
    inventory = source.read()
    key = names.object_key(inventory.world, name, namespace, inventory.namespace)
    with Runner(inventory.world, source.now) as runner:
        explanation = explain(runner, key, from_files=bool(source.paths))
    inputs.warn_of_unread(inventory)
    if output == "json":
        render.as_json(_as_json(explanation))
    else:
        _print(explanation, everything)
    raise SystemExit(2 if inventory.errors else 0)


def _as_json(explanation: Explanation) -> dict[str, object]:
    next_pass = explanation.next_pass
    return {
        "object": explanation.key,
        "status": next_pass.status,
        "message": next_pass.message,
        "trigger": next_pass.trigger.cause,
        "deferred": next_pass.trigger.deferred,
        "stored": explanation.stored,
        "today": explanation.today,
        "differs": explanation.differs,
        "move": explanation.move and _move_as_json(explanation.move),
        "failover": explanation.notes.get("Failover", []),
        "warnings": explanation.warnings,
        "problems": list(map(problem_as_json, explanation.problems)),
        "followers": [each._asdict() for each in explanation.followers],
        "clusters": [_cluster_as_json(each) for each in explanation.clusters],
    }


def _cluster_as_json(standing: Standing) -> dict[str, object]:
    source, replicas, why = standing.room or (None, None, None)
    room = {"roomFrom": source, "room": replicas, "whyNoRoom": why}
    return {name: getattr(standing, name) for name in _JSON_FIELDS} | room | {"ready": _state(standing) is None}


def _move_as_json(move: Moving) -> dict[str, object]:
    return {
        "origin": move.origin,
        "target": move.target,
        "cause": move.cause,
        "waitsFor": move.waits_for,
        "stalled": move.stalled,
    }


def _next_pass(explanation: Explanation) -> str:
    decision = explanation.next_pass
    if explanation.move and decision.result:
        step = placement_text(decision.result.counts) or "no cluster"
        if not decision.moves:
            return "moves nothing: its move is waiting"
        return f"takes a step to {step}, because {decision.trigger.cause}"
    match decision.status:
        case Status.SCHEDULED | Status.UNSCHEDULABLE if decision.trigger.cause:
            return f"schedules it, because {decision.trigger.cause}"
        case Status.DEFERRED:
            return f"moves nothing, because the policy defers a change ({decision.message})"
        case Status.FAILED | Status.BLOCKED:
            return f"keeps the placement, because {decision.message}"
    return f"moves nothing: {decision.message or 'nothing has triggered since it was scheduled'}"


def _print(explanation: Explanation, everything: bool) -> None:
    facts = [
        ("Object:", explanation.key),
        ("Stored:", placement_text(explanation.stored) or "no cluster"),
        *(("Problem:", f"{each.kind}: {each.message}") for each in explanation.problems),
        ("Next pass:", _next_pass(explanation)),
    ]
    if explanation.move:
        facts.append(("Move:", str(explanation.move)))
    if explanation.today is not None:
        verdict = "differs from what is stored" if explanation.differs else "as stored"
        answer = f"{placement_text(explanation.today) or 'no cluster'} ({verdict})"
        facts.append(("Today's answer:", "; ".join(filter(None, (answer, explanation.today_note)))))
    elif explanation.today_note != explanation.next_pass.message:
        facts.append(("Today's answer:", f"none, because {explanation.today_note}"))
    facts += [(f"{plugin}:", note) for plugin, notes in explanation.notes.items() for note in notes]
    facts += [("Warning:", warning) for warning in explanation.warnings]
    render.table((), facts)
    render.section(("SETTING", "VALUE", "FROM"), explanation.settings)
    render.section(("FOLLOWER", "CLUSTERS", "NOTE"), map(_follower_row, explanation.followers))

    listed = None if everything else _CLUSTERS_LISTED
    passed = [each for each in explanation.clusters if each.feasible or each.selected]
    passed.sort(key=lambda each: (not each.selected, not _state(each), -sum(each.scores.values())))
    render.section(("CLUSTER", "SELECTED", "REPLICAS", "WEIGHT", "LIMITS", "SCORE", "FROM"), map(_row, passed[:listed]))
    if len(passed) > len(passed[:listed]):
        click.echo(f"and {len(passed) - _CLUSTERS_LISTED} more that pass the filters; --all lists them")
    rooms = {each.name: each.room for each in passed[:listed] if each.room}
    if explanation.checks_room or "Room" in explanation.notes:
        render.section(("CLUSTER", "ROOM", "FROM", "WHY NO MORE FIT"), map(_room_row, rooms, rooms.values()))
    _print_refusals([each for each in explanation.clusters if each.plugin], listed)


def _row(each: Standing) -> tuple[object, ...]:
    return (
        each.name,
        ", but ".join(filter(None, ("yes", _state(each)))) if each.selected else "no",
        each.replicas if each.selected and each.replicas is not None else "-",
        "-" if each.weight is None else each.weight,
        " ".join(f"{kind}={amount}" for kind, amount in each.limits.items()) or "-",
        sum(each.scores.values()) if each.scores else "-",
        " ".join(f"{plugin.removeprefix('ClusterResources')}={score}" for plugin, score in each.scores.items()),
    )


def _state(each: Standing) -> str | None:
    """What is wrong with the cluster itself, if anything."""
    health = each.health
    if health is None or health.ready:
        return None
    if health.condition == "Unknown":
        return "its status is unknown"
    return "unready" if health.seconds is None else f"unready for {times.age_text(health.seconds)}"


def _follower_row(each: Follower) -> tuple[object, ...]:
    notes = (
        "" if each.follows else "the policy has disableFollowerScheduling, so it does not follow",
        "" if each.object else "no federated object for it was found",
        f"it is not placed on {names_text(each.missing, 3)}" if each.missing else "",
    )
    return f"{each.kind}/{each.name}", names_text(each.clusters, 4) or "-", "; ".join(filter(None, notes))


def _room_row(name: str, room: ClusterRoom) -> tuple[object, ...]:
    return name, "unlimited" if room.replicas is None else room.replicas, room.source, room.why or "-"


def _print_refusals(refused: list[Standing], listed: int | None) -> None:
    """One row for each cluster, or for each reason if there are too many."""
    if listed is None or len(refused) <= listed:
        render.section(("REFUSED", "PLUGIN", "REASON"), ((each.name, each.plugin, each.reason) for each in refused))
        return
    groups = defaultdict(list)
    for each in refused:
        groups[each.plugin, each.reason].append(each.name)
    largest = sorted(groups.items(), key=lambda group: -len(group[1]))
    rows = ((len(clusters), *why, names_text(clusters, 3)) for why, clusters in largest[:listed])
    render.section(("REFUSED", "PLUGIN", "REASON", "CLUSTERS"), rows)
    if len(largest) > listed:
        click.echo(f"and {len(largest) - listed} more reasons; --all lists them")
