"""Why a workload is where it is, why it is not elsewhere, and why nothing happens to it."""

from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np

from kubeadmiral_py.api import gojson, keys, kinds, times
from kubeadmiral_py.engine import (
    Counts,
    DecideOptions,
    Decision,
    ResolvedObject,
    Status,
    Trace,
    pipeline,
    spread_weights,
)
from kubeadmiral_py.errors import SchedulingError
from kubeadmiral_py.offline.runner import Runner


@dataclass
class Standing:
    """One cluster's, in today's answer."""

    name: str
    feasible: bool = False
    plugin: str | None = None
    reason: str | None = None
    scores: dict[str, int] = field(default_factory=dict)
    selected: bool = False
    replicas: int | None = None
    weight: int | None = None
    limits: dict[str, int] = field(default_factory=dict)


@dataclass
class Explanation:
    key: str
    next_pass: Decision
    stored: Counts
    today: Counts | None  # if it were scheduled now; None if that fails
    today_note: str
    warnings: list[str]
    settings: list[tuple[str, str, str]] = field(default_factory=list)  # each name, value and source
    notes: list[str] = field(default_factory=list)
    clusters: list[Standing] = field(default_factory=list)

    @property
    def differs(self) -> bool:
        return self.today is not None and self.today != self.stored


def explain(runner: Runner, key: str) -> Explanation:
    world, obj = runner.world, runner.world.object(key)
    if obj and (profile := world.profile_of(obj)) and (profile.strategy or profile.reads_peers):
        for earlier in list(takewhile(key.__ne__, world.objects)):  # they go first, and may take its room
            runner.reconcile(earlier)
    next_pass = runner.preview(key)
    today = next_pass if next_pass.trace else runner.preview(key, DecideOptions(force=True))
    explanation = Explanation(
        key=key,
        next_pass=next_pass,
        stored=world.counts(obj) if obj else {},
        today=dict(today.result.counts) if today.result else None,
        today_note=today.message,
        warnings=list(dict.fromkeys(notice.message for notice in (*next_pass.warnings, *today.warnings))),
    )
    if today.trace:
        resolved = ResolvedObject.find(world, key)
        if today.trace.feasible is None and today.status is not Status.FAILED:  # sticky, so no plugin has run
            with suppress(SchedulingError):
                runner.finish(pipeline.filter_score_select(today.trace, resolved.profile))
        explanation.settings = _settings(resolved)
        explanation.notes = _failover_notes(resolved, today.trace)
        explanation.clusters = _standings(today.trace, explanation.today or {}, resolved.is_sticky)
    return explanation


def _standings(trace: Trace, counts: Counts, sticky: bool) -> list[Standing]:
    cycle, names = trace.cycle, trace.cycle.index.names
    workload, refusals = cycle.workload, trace.refusals()
    ranked = [] if trace.selected is None or cycle.arranges or sticky else trace.selected.clusters.tolist()
    selected = {*counts, *map(names.__getitem__, ranked)}
    standings = {name: Standing(name, selected=name in selected) for name in names}
    for place, position in enumerate([] if trace.feasible is None else trace.feasible.tolist()):
        standing = standings[names[position]]
        standing.feasible = True
        standing.scores = {p: int(s if isinstance(s, int) else s[place]) for p, s in trace.scores.items()}
    weights = _weights(trace, ranked)
    listed, migration, room = workload.settings.listed, workload.migration, trace.assignment and trace.assignment.room
    bounds = {
        "min": listed.minimums,
        "max": listed.maximums,
        "limit": migration.limits,
        "estimate": migration.estimates,
    }
    for position, (name, standing) in enumerate(standings.items()):
        standing.plugin, standing.reason = refusals.get(name, (None, None))
        if workload.total is not None:
            standing.replicas, standing.weight = counts.get(name, 0), weights.get(name)
            standing.limits = {
                kind: given[name]
                for kind, given in bounds.items()
                if given.get(name, 0) or (kind != "min" and name in given)
            }
            if room and standing.feasible and room.most[position] < 2**31:
                standing.limits["room"] = int(room.most[position])
        if name in listed.priorities:
            standing.limits["priority"] = listed.priorities[name]
    return list(standings.values())


def _weights(trace: Trace, ranked: list[int]) -> dict[str, int]:
    cycle = trace.cycle
    if trace.assignment or not ranked or cycle.workload.total is None or cycle.workload.settings.binpack:
        return trace.assignment.weights if trace.assignment else {}
    with suppress(SchedulingError):
        weights = spread_weights(cycle, np.sort(ranked))
        return dict(zip(map(cycle.index.names.__getitem__, sorted(ranked)), weights, strict=True))
    return {}


def _settings(resolved: ResolvedObject) -> list[tuple[str, str, str]]:
    settings, profile, policy_key = resolved.settings(), resolved.profile, resolved.obj.policy_key or ""
    policy = f"{kinds.policy_kind(policy_key).name} {policy_key}"
    affinity = {"required": settings.required_terms, "preferred": settings.preferred_terms or None}
    rows = []
    for name, annotation, value in (
        ("mode", keys.SCHEDULING_MODE, "Divide" if settings.divide else "Duplicate"),
        ("sticky", keys.STICKY_CLUSTER, settings.sticky or None),
        ("clusterSelector", keys.CLUSTER_SELECTOR, settings.selector or None),
        ("affinity", keys.AFFINITY, {part: terms for part, terms in affinity.items() if terms is not None} or None),
        ("tolerations", keys.TOLERATIONS, settings.tolerations or None),
        ("maxClusters", keys.MAX_CLUSTERS, settings.max_clusters),
        ("placement", keys.PLACEMENTS, ", ".join(settings.listed.clusters) or None),
    ):
        overridden = annotation in settings.overridden
        if value is not None or overridden:
            text = value if isinstance(value, str) else gojson.encode(value)
            rows.append((name, "none" if value is None else text, f"annotation {annotation}" if overridden else policy))
    of_profile = f"SchedulingProfile {profile.name}"
    if resolved.is_divided:
        classic = ("Binpack" if settings.binpack else "Spread", policy)
        rows.append(("strategy", *((profile.strategy_name, of_profile) if profile.strategy else classic)))
        rows.append(("avoidDisruption", gojson.encode(settings.avoid_disruption), policy))
    if failover := profile.failover:
        waits = f"after {times.seconds_text(failover.after)}, returnAfter {times.seconds_text(failover.return_after)}"
        rows.append(("Failover", waits, of_profile))
    if profile.locked:
        rows.append(("LockPolicy", ", ".join(name.removeprefix(keys.PREFIX) for name in profile.locked), of_profile))
    return rows


def _failover_notes(resolved: ResolvedObject, trace: Trace) -> list[str]:
    failover, constraints = resolved.profile.failover, trace.cycle.constraints
    if failover is None or resolved.is_sticky:
        return []
    notes = [
        f"{', '.join(sorted(clusters))}: {meaning}"
        for clusters, meaning in (
            (constraints.pinned - constraints.draining, "unready, so it keeps what it has and gains nothing"),
            (constraints.draining, "unready for too long, so replicas leave as far as they have somewhere to go"),
            (constraints.last_resort, "it failed over from here, and does not go back yet"),
            (constraints.returning, "ready again for long enough, so replicas go back"),
        )
        if clusters
    ]
    if failover.is_suspended(trace.cycle.index):
        notes.append(f"more than {failover.max_unready_percent}% of the fleet is unready, so nothing fails over")
    if constraints.next_deadline < float("inf"):
        notes.append(f"the next deadline is at {times.format_time(constraints.next_deadline)}")
    return notes
