"""Failover's `unhealthyAfter`: moving the replicas that stay unavailable on a ready cluster.

It looks only at replica counts, so crashing, unschedulable and quota-refused pods are all treated the same.
"""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import msgspec

from kubeadmiral_py.api import gojson, keys, placements, times
from kubeadmiral_py.api.text import names_text
from kubeadmiral_py.api.workload_kinds import ObjectClass
from kubeadmiral_py.engine.framework.constraints import PlacementConstraints
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Trigger, Workload
from kubeadmiral_py.engine.framework.hooks import Due, Scope
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.guard.availability import Availability, availability
from kubeadmiral_py.engine.model.classes import classify
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.status import STARTING_SECONDS, USUAL_COUNTS, MemberStatus, Shortage

_LOOK_AGAIN = 60.0  # few changes of a status wake a workload, so one with a record is also polled


class Unavailable(msgspec.Struct, frozen=True, omit_defaults=True):
    """Since when a cluster has had unavailable replicas, and the most that were available in that time."""

    since: gojson.Time
    available: int = 0
    updated: int | None = None  # the pods of the new revision, if a rollout is stuck


class HealthRecord(msgspec.Struct, frozen=True, omit_defaults=True):
    """The annotation. A workload that is healthy has none."""

    version: int
    unavailable: dict[str, Unavailable] = msgspec.field(default_factory=dict)
    barred: dict[str, gojson.Time] = msgspec.field(default_factory=dict)  # clusters that it left, and until when
    tried: bool = False  # it has tried one more cluster, and has not been available anywhere since


_HEALTHY = HealthRecord(1)


def stored(obj: FederatedObject) -> HealthRecord:
    return gojson.stored(obj.annotations.get(keys.UNHEALTHY), HealthRecord) or _HEALTHY


class _State(NamedTuple):
    record: HealthRecord  # as it should be stored now
    due: frozenset[str] = frozenset()  # the clusters whose unavailable replicas move now
    is_a_try: bool = False  # the workload is available nowhere, so the move may not help


class Unhealthy:
    """The part of Failover that looks at the workload's own pods. Its methods are those of the plugin's hooks."""

    def __init__(self, after: float, return_after: float) -> None:
        self.after = after
        # Under `returnAfter: never` a cluster is an ordinary candidate again, and so must not be barred for ever.
        self._barred_for = after if return_after == math.inf else return_after

    def constraints(self, cycle: CycleState, *, is_suspended: bool) -> PlacementConstraints | None:
        workload, now = cycle.workload, cycle.now
        cycle.write(_State(_HEALTHY))
        if not self._may_be_unhealthy(workload):
            return None
        known, earlier = availability(cycle), stored(workload.source)
        unavailable = dict(self._unavailable(cycle, known, earlier))
        works = any(map(_proves_it_works, availability(cycle, workload.source.generation).values()))
        # Keep an expired bar until all replicas are available, so that failing replicas are not sent back there.
        is_whole = not any(each.doubt for each in known.values())
        barred = {
            name: min(until, int(now + self._barred_for))
            for name, until in earlier.barred.items()
            if name in cycle.index.positions and (until > now or not is_whole)
        }
        record = HealthRecord(1, unavailable, barred, earlier.tried and not works)
        deadlines = {name: each.since + self.after for name, each in unavailable.items()}
        cycle.wake_at(*deadlines.values(), *barred.values(), now if record == _HEALTHY else now + _LOOK_AGAIN)
        has_one_cluster = sum(1 for count in workload.source.running(workload.written).values() if count) == 1
        may_move = not is_suspended and (works or (has_one_cluster and not record.tried))
        due = frozenset(n for n, at in deadlines.items() if may_move and at <= now and _can_shed(workload, n, known[n]))
        cycle.write(_State(record, due, is_a_try=not works))
        closed = frozenset(name for name, until in barred.items() if due or until > now)
        is_growing = (workload.total or 0) > sum(map(workload.holding, workload.current))
        return PlacementConstraints(
            draining=due,
            healthy={name: known[name].available for name in due if known[name].available},
            cordoned=closed,
            pinned=closed.intersection(workload.current),
            last_resort=frozenset(unavailable if is_growing else ()),
        )

    def due(self, cycle: CycleState) -> Due | None:
        state = cycle.read(_State)
        if state.due:
            cause = f"its replicas on {names_text(sorted(state.due))} have been unavailable for too long"
            return Due(Scope.ADJUST, Trigger(cause, by_cluster=True))
        is_stored = _text(state.record) == cycle.workload.source.annotations.get(keys.UNHEALTHY)
        return None if is_stored else Due(Scope.RECORD, Trigger("the health of its replicas changed"))

    def remember(self, cycle: CycleState, target: ScheduleResult) -> dict[str, str]:
        record, due, is_a_try = cycle.read(_State)
        if left := [name for name in due if cycle.workload.loses(name, target.counts)]:
            barred = record.barred | dict.fromkeys(left, int(cycle.now + self._barred_for))
            record = HealthRecord(1, record.unavailable, barred, is_a_try)
        return {keys.UNHEALTHY: text} if (text := _text(record)) else {}

    def notes(self, cycle: CycleState) -> list[str]:
        record = cycle.read(_State).record
        since = {name: times.format_time(each.since) for name, each in record.unavailable.items()}
        until = {name: times.format_time(each) for name, each in record.barred.items() if each > cycle.now}
        return [
            *(f"{name}: it has had unavailable replicas since {when}" for name, when in sorted(since.items())),
            *(f"{name}: its replicas failed here, so it gains none until {at}" for name, at in sorted(until.items())),
        ]

    def outlook(self, obj: FederatedObject, now: float) -> str:
        record = stored(obj)
        if record.tried:
            return "Failover has tried one more cluster, and moves nothing until it is available somewhere"
        due_at = min((each.since for each in record.unavailable.values()), default=math.inf) + self.after
        condition = "if it is available on another cluster or has only one, and they have somewhere to go"
        if due_at == math.inf:
            return ""
        return f"Failover moves them{f' at {times.format_time(due_at)}' if due_at > now else ' only'} {condition}"

    def _may_be_unhealthy(self, workload: Workload) -> bool:
        """A quick check for every pass: the status needs decoding only if it shows a shortage or has a custom count."""
        obj, status, path = workload.source, workload.status, workload.config.available_path
        if self.after == math.inf or workload.is_sticky or not path:
            return False
        is_in_doubt = keys.UNHEALTHY in obj.annotations or (status and (status.shortages or path not in USUAL_COUNTS))
        return bool(is_in_doubt) and classify(obj, workload.config).object_class is ObjectClass.STATELESS

    def _unavailable(
        self, cycle: CycleState, known: Mapping[str, Availability], earlier: HealthRecord
    ) -> Iterator[tuple[str, Unavailable]]:
        workload, now, created = cycle.workload, cycle.now, cycle.workload.source.created_by(cycle.now)
        members = workload.status.members() if workload.status else {}
        for name, each in sorted(known.items()):
            before = earlier.unavailable.get(name)
            if cycle.index.is_down(name):
                continue
            shortage = workload.status.shortage_on(name) if workload.status else None
            if not each.unavailable:
                if shortage:
                    cycle.wake_at(now + _LOOK_AGAIN)  # poll, since time alone can make them count as unavailable
                if each.doubt and before:  # an unknown status neither ends the wait nor lets anything move
                    yield name, before
                continue
            began, updated = (shortage.began, shortage.updated) if shortage else (None, None)
            is_unchanged = before and before.updated == updated and each.available <= before.available
            before = before if before and is_unchanged and (began or 0) <= before.since <= now else None
            if each.is_rolling and not self._is_stuck(cycle, members[name], shortage, is_recorded=bool(before)):
                cycle.wake_at(now + _LOOK_AGAIN)
            elif before:
                yield name, before
            elif (starts_until := (began or created or 0) + min(STARTING_SECONDS, self.after)) > now:
                cycle.wake_at(starts_until)  # pods that are only starting cost no write
            else:
                recovered = cycle.index.traits[cycle.index.positions[name]].ready_changed or 0
                yield name, Unavailable(math.ceil(min(max(began or now, recovered), int(now))), each.available, updated)

    def _is_stuck(
        self, cycle: CycleState, member: MemberStatus, shortage: Shortage | None, *, is_recorded: bool
    ) -> bool:
        """Whether a rollout has stopped making progress. A Deployment's own deadline comes before ours."""
        if "Progressing" in member.conditions:
            return not member.conditions["Progressing"]
        if is_recorded or shortage is None:
            return is_recorded
        # The bridge to Argo CD renews the time of its status at every change.
        since = shortage.began or (shortage.reported if cycle.workload.config.type_id == placements.TYPE else None)
        return since is not None and since + self.after <= cycle.now


def _proves_it_works(known: Availability) -> bool:
    """During a rollout the available pods may be the old revision's, which prove nothing of the new one."""
    return known.available > 0 and not (known.doubt or known.is_rolling)


def _can_shed(workload: Workload, cluster: str, known: Availability) -> bool:
    """Whether replicas can leave the cluster. If an override sets its count, only all of them can."""
    if not known.unavailable or (known.is_overridden and known.available):
        return False
    return cluster in workload.current and (workload.total is None or known.available < workload.holding(cluster))


def _text(record: HealthRecord) -> str | None:
    return None if record == _HEALTHY else gojson.encode(msgspec.to_builtins(record, order="deterministic"))
