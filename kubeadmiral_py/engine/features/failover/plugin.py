"""Failover: leave a cluster that has been unready for too long, and go back once it has been ready for long enough.

Times come from the clusters' conditions and the rest from the object's annotation, so a restart loses nothing.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, NamedTuple

import msgspec
from pydantic import AfterValidator, Field

from kubeadmiral_py.api import gojson, keys, times
from kubeadmiral_py.api.schema import Model
from kubeadmiral_py.api.selectors import NO_EXECUTE
from kubeadmiral_py.api.text import names_text
from kubeadmiral_py.engine.features.failover import unhealthy
from kubeadmiral_py.engine.formats.trigger_record import TriggerRecord
from kubeadmiral_py.engine.framework.constraints import PlacementConstraints
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Trigger, Workload
from kubeadmiral_py.engine.framework.hooks import (
    ActsUntriggered,
    Constrains,
    Description,
    Due,
    HandlesOutages,
    RecordsInputs,
    Remembers,
    Scope,
    TracksHealth,
)
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.model import migration
from kubeadmiral_py.engine.model.classes import classify
from kubeadmiral_py.engine.model.entries import Counts
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.fleet import FleetIndex
from kubeadmiral_py.engine.model.template import Template
from kubeadmiral_py.engine.plugins import taints

_NEVER = "never"


def _seconds(text: str) -> float:
    seconds = math.inf if text == _NEVER else times.parse_duration(text) / times.SECOND
    if seconds < 0:
        raise ValueError("it must not be negative")
    return seconds


def _checked(text: str) -> str:
    _seconds(text)
    return text


_Wait = Annotated[str, AfterValidator(_checked)]


class FailoverArgs(Model):
    """Failover's `pluginConfig` entry."""

    after: _Wait = "5m"
    return_after: _Wait = "10m"
    max_unready_percent: int = Field(50, ge=0, le=100)
    topology_key: str = "topology.kubernetes.io/region"
    stateful: bool = False
    unhealthy_after: _Wait = _NEVER


class FailoverRecord(msgspec.Struct):
    """The annotation that lets a workload go back: the clusters that it left, and its placement before the first."""

    version: int = 1
    clusters: list[str] = msgspec.field(default_factory=list)
    before: dict[str, gojson.Count | None] = msgspec.field(default_factory=dict)


class _State(NamedTuple):
    """What Failover works out once in a cycle."""

    record: FailoverRecord
    leaves_at: dict[str, float]  # for each of the workload's unready clusters
    failed: frozenset[str]  # the unready clusters that the workload is due to leave now
    deadline: float


class Failover(RecordsInputs, Constrains, ActsUntriggered, Remembers, HandlesOutages, TracksHealth):
    """Moves replicas off unready clusters and back. It also enforces `tolerationSeconds` and `validUntil`."""

    name = "Failover"

    def __init__(self, args: FailoverArgs) -> None:
        self._after, self._return_after = _seconds(args.after), _seconds(args.return_after)
        self._topology_key = args.topology_key
        self._max_unready_percent, self._moves_stateful = args.max_unready_percent, args.stateful
        self._unhealthy = unhealthy.Unhealthy(_seconds(args.unhealthy_after), self._return_after)
        self.tracks_health = self._unhealthy.after < math.inf

    def record(
        self, record: TriggerRecord, template: Template, annotations: Mapping[str, str], now: float
    ) -> TriggerRecord:
        applied = migration.read(annotations.get(keys.APPLIED_MIGRATION), None)
        ended = [name for name, until in applied.unavailable_until.items() if until <= now]
        return msgspec.structs.replace(record, ended_migrations=len(ended))

    def constraints(self, cycle: CycleState) -> PlacementConstraints:
        index, workload, now = cycle.index, cycle.workload, cycle.now
        stored = _stored(workload.source)
        leaves_at = self._leaving_times(cycle)
        away = [name for name in stored.clusters if name in index.positions and self._return_after < math.inf]
        returns_at = {name: _since(index, name) + self._return_after for name in away if _is_ready(index, name)}
        due_back = _due(returns_at, now)
        # Postpone the return while another cluster is unready, since that one could not give its replicas back.
        if due_back and (self.is_suspended(index) or any(when > now for when in leaves_at.values())):
            due_back = frozenset()
        deadlines = (*leaves_at.values(), *returns_at.values(), *workload.migration.unavailable_until.values())
        deadline = min((_next_toleration_end(cycle, workload.current), *(at for at in deadlines if at > now)))
        failed = _due(leaves_at, now)
        cycle.write(_State(stored, leaves_at, failed, deadline))
        cycle.wake_at(deadline)
        cycle.standing_warnings += self._warnings(leaves_at, index)
        return PlacementConstraints(
            pinned=frozenset(leaves_at),
            draining=failed,
            last_resort=frozenset(away) - due_back,
            returning=frozenset(n for n in due_back if not taints.gains_nothing(cycle)[index.positions[n]]),
            before={name: (workload.total or 0) if count is None else count for name, count in stored.before.items()},
            consented=self._consented(cycle, failed, due_back),
            expired=_due(_toleration_ends(cycle), now),
        ).merged(self._unhealthy.constraints(cycle, is_suspended=self.is_suspended(index)))

    def due(self, cycle: CycleState) -> Due | None:
        expired = cycle.constraints.expired.intersection(cycle.workload.current)
        if expired and "TaintToleration" in cycle.filter_names:
            source = cycle.workload.settings.source(keys.TOLERATIONS)
            scope, cause = Scope.RESCHEDULE, f"the tolerationSeconds in {source} ran out on {_listed(expired)}"
        elif failed := cycle.read(_State).failed:
            scope, cause = Scope.ADJUST, f"{_listed(failed)} has been unready for too long"
        elif returning := cycle.constraints.returning:
            scope, cause = Scope.ADJUST, f"{_listed(returning)} has been ready again for long enough"
        else:
            return self._unhealthy.due(cycle)
        return Due(scope, Trigger(cause, by_cluster=True))

    def remember(self, cycle: CycleState, target: ScheduleResult) -> Mapping[str, str]:
        stored, current = cycle.read(_State).record, cycle.workload.current
        failed = cycle.read(_State).failed & cycle.constraints.draining  # a pass without a cycle drains nothing
        cycle.wake_at(_next_toleration_end(cycle, target.counts))

        def has_less(name: str, count: int | None) -> bool:
            return name not in target.counts or (target.counts[name] or 0) < (count or 0)

        def is_back(name: str) -> bool:
            is_still_owed = name in target.lack_room and has_less(name, stored.before.get(name))
            return name in cycle.constraints.returning and not is_still_owed

        away = {name for name in stored.clusters if name in cycle.index.positions and not is_back(name)}
        before = stored.before
        if left := {name for name in failed & current.keys() if has_less(name, current[name])}:
            if not away or self._return_after == math.inf:
                away, before = set(), current
            away |= left & before.keys()
        # A cluster may lack room because of our own old copy. Leave it out of `will_return`, to have that deleted.
        expected = (cycle.constraints.last_resort | cycle.constraints.returning) - target.lack_room
        target.will_return = (frozenset(away) & expected) - cycle.index.draining
        record = FailoverRecord(1, sorted(away), gojson.sort_keys(before))
        records = {keys.FAILED_OVER_FROM: gojson.encode(record)} if away and target.counts else {}
        return records | self._unhealthy.remember(cycle, target)

    def describe(self, cycle: CycleState) -> Description:
        setting = f"after {times.seconds_text(self._after)}, returnAfter {times.seconds_text(self._return_after)}"
        if self.tracks_health:
            setting += f", unhealthyAfter {times.seconds_text(self._unhealthy.after)}"
        if cycle.workload.is_sticky:
            return Description(setting)
        constraints, state = cycle.constraints, cycle.read(_State)
        meanings = (
            (state.leaves_at.keys() - state.failed, "unready, so it keeps what it has and gains nothing"),
            (state.failed, "unready for too long, so replicas leave as far as they have somewhere to go"),
            (constraints.last_resort, "it failed over from here, and does not go back yet"),
            (constraints.returning, "ready again for long enough, so replicas go back"),
        )
        notes = [f"{_listed(clusters)}: {meaning}" for clusters, meaning in meanings if clusters]
        if why := _why_stateful(cycle.workload):
            fate = "fails over without its data" if self._moves_stateful else "does not fail over, as stateful is false"
            notes.append(f"{why}, and {fate}")
        if self.is_suspended(cycle.index):
            notes.append(self._suspension())
        if state.deadline < math.inf:
            notes.append(f"the next deadline is at {times.format_time(state.deadline)}")
        return Description(setting, notes + self._unhealthy.notes(cycle))

    def outlook(self, cycle: CycleState) -> str:
        leaves_at = min(cycle.read(_State).leaves_at.values(), default=math.inf)
        if self.is_suspended(cycle.index):
            return f"Failover is suspended: {self._suspension()} (maxUnreadyPercent)"
        if not self.moves(cycle.workload):
            return f"Failover has stateful: false, and {_why_stateful(cycle.workload)}"
        if leaves_at == math.inf:
            return "Failover cannot tell since when" if self.is_timed else "Failover has after: never"
        if leaves_at > cycle.now:
            return f"Failover moves it at {times.format_time(leaves_at)}"
        return "Failover is due, and moves only what has room elsewhere, as fast as the eviction limit allows"

    def unavailable_since(self, obj: FederatedObject) -> Mapping[str, float]:
        return {name: each.since for name, each in unhealthy.stored(obj).unavailable.items()}

    def health_outlook(self, obj: FederatedObject, now: float) -> str:
        return self._unhealthy.outlook(obj, now)

    def placement_before(self, obj: FederatedObject) -> Counts:
        return _stored(obj).before

    def _consented(self, cycle: CycleState, failed: frozenset[str], due_back: frozenset[str]) -> frozenset[str]:
        """The clusters that `stateful: true` lets a workload leave: failed ones, and later those that replaced them."""
        if not self._moves_stateful:
            return frozenset()
        before, workload = cycle.read(_State).record.before, cycle.workload
        had, has = workload.source.running(before), workload.source.running(workload.current)
        return failed.union(name for name, count in has.items() if due_back and count > had.get(name, -1))

    def _leaving_times(self, cycle: CycleState) -> dict[str, float]:
        """When the workload leaves each of its unready clusters."""
        index = cycle.index
        unready = [name for name in cycle.workload.current if name in index.positions and not _is_ready(index, name)]
        if unready and not self.moves(cycle.workload):
            return dict.fromkeys(unready, math.inf)
        resumed = self._resumed_at(index) if unready else -math.inf
        starts = {name: _since(index, name) for name in unready}
        # `what-if` gives a failure the time minus infinity, to see the state after every delay has passed.
        is_supposed = {name for name, since in starts.items() if since == -math.inf and resumed < math.inf}
        waits = {name: max(since, resumed) + self._after for name, since in starts.items()}
        return waits | dict.fromkeys(is_supposed if self._after < math.inf else (), -math.inf)

    @property
    def is_timed(self) -> bool:
        """False under `after: never`, when the workload waits for an unready cluster for ever."""
        return self._after < math.inf

    def moves(self, workload: Workload) -> bool:
        """Whether Failover may move this workload at all."""
        return self._moves_stateful or not _why_stateful(workload)

    def is_suspended(self, index: FleetIndex) -> bool:
        """Whether so many clusters look unready that the fault is more likely in the controller that reports them."""
        return self._resumed_at(index) == math.inf

    def _resumed_at(self, index: FleetIndex) -> float:
        """When the fleet last came back under `maxUnreadyPercent`, worked out from each cluster's last transition.

        A region's clusters recover one by one. The delay restarts, or the first would get all the others' replicas.
        """

        def build() -> float:
            joined = [traits for traits in index.traits if traits.joined]
            most = self._max_unready_percent * len(joined) // 100
            has_other_domains = len({traits.labels.get(key) for traits in joined}) > 1
            unready = Counter(traits.labels.get(key) for traits in joined if not traits.ready)

            def is_too_much() -> bool:
                """An outage within one domain is what Failover is for, however large that domain is."""
                is_one_domain = has_other_domains and len(+unready) == 1 and not unready[None]
                return unready.total() > most and not is_one_domain

            if is_too_much():
                return math.inf
            # Replay the transitions backwards in time, undoing those with the same timestamp together.
            changes: defaultdict[float, Counter[str | None]] = defaultdict(Counter)
            for traits in joined:
                if traits.ready_changed is not None:
                    changes[traits.ready_changed][traits.labels.get(key)] += 1 if traits.ready else -1
            for when in sorted(changes, reverse=True):
                unready.update(changes[when])
                if is_too_much():
                    return when
            return -math.inf

        key = self._topology_key
        return index.memo(("resumed", self._max_unready_percent, key), build)

    def _warnings(self, unready: Collection[str], index: FleetIndex) -> tuple[str, ...]:
        if unready and self.is_suspended(index):
            return (f"it stays on {_listed(unready)}, though unready: {self._suspension()} (maxUnreadyPercent)",)
        return ()

    def _suspension(self) -> str:
        return f"more than {self._max_unready_percent}% of the fleet is unready, so nothing fails over"


def _why_stateful(workload: Workload) -> str:
    return classify(workload.source, workload.config).why


def _stored(obj: FederatedObject) -> FailoverRecord:
    return gojson.stored(obj.annotations.get(keys.FAILED_OVER_FROM), FailoverRecord) or FailoverRecord()


def _due(deadlines: Mapping[str, float], now: float) -> frozenset[str]:
    return frozenset(name for name, when in deadlines.items() if when <= now)


def _listed(clusters: Iterable[str]) -> str:
    return names_text(sorted(clusters))


def _is_ready(index: FleetIndex, name: str) -> bool:
    return bool(index.ready[index.positions[name]])


def _since(index: FleetIndex, name: str) -> float:
    """When the cluster's readiness last changed. If that is unknown it is infinity, so no deadline ever comes."""
    since = index.traits[index.positions[name]].ready_changed
    return math.inf if since is None or name in index.unreadable else since


def _next_toleration_end(cycle: CycleState, clusters: Iterable[str]) -> float:
    ends = _toleration_ends(cycle)
    return min((ends[name] for name in clusters if name in ends and ends[name] > cycle.now), default=math.inf)


def _toleration_ends(cycle: CycleState) -> dict[str, float]:
    """By cluster, when the workload's `tolerationSeconds` for one of its NoExecute taints first runs out."""
    index, tolerations = cycle.index, cycle.workload.settings.tolerations

    def build() -> dict[str, float]:
        ends: dict[str, float] = {}
        for taint, holders in index.tainted.items():
            seconds = next((each.toleration_seconds for each in tolerations if each.tolerates(taint)), None)
            if taint.effect == NO_EXECUTE and taint.added is not None and seconds is not None:
                for position in holders:
                    name = index.names[position]
                    ends[name] = min(ends.get(name, math.inf), taint.added + seconds)
        return ends

    return index.memo(("toleration ends", tolerations), build)
