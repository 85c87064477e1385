"""ServiceAffinity: a group's workloads share one failure domain, and change it together.

A member that must leave its domain chooses one with room for the whole group, and stores that as a `GroupMove`. The
others follow it there. Supporting objects arrive first, and no old pod stops before every new one is available.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from pydantic import Field

from kubeadmiral_py.api import keys, workload_kinds
from kubeadmiral_py.api.schema import Model
from kubeadmiral_py.api.text import clipped
from kubeadmiral_py.engine.features.groups import record
from kubeadmiral_py.engine.features.groups.fitting import Domain, Fitting, Mover, domains
from kubeadmiral_py.engine.features.groups.peers import DEFAULT_LABEL, Group, Member, Peers
from kubeadmiral_py.engine.features.groups.record import GroupMove
from kubeadmiral_py.engine.formats import moves
from kubeadmiral_py.engine.framework.constraints import PlacementConstraints, Verdict
from kubeadmiral_py.engine.framework.cycle_state import CycleState, Peer, Trigger
from kubeadmiral_py.engine.framework.hooks import (
    ActsUntriggered,
    Amends,
    Constrains,
    Description,
    Due,
    Remembers,
    Scope,
)
from kubeadmiral_py.engine.framework.interfaces import Plugin, Ranking
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.guard.availability import availability
from kubeadmiral_py.engine.model.classes import classify, consent
from kubeadmiral_py.engine.model.fleet import FleetIndex, Mask
from kubeadmiral_py.engine.plugins.affinity import equal_to, meeting_all, unmet

_STATUS_POLL = 5.0  # another member's status wakes only that member
_ROOM_POLL = 60.0  # and room for the other members wakes none


class ServiceAffinityArgs(Model):
    """The cluster labels to agree on, and the workload label that defines a group."""

    labels: list[str] = Field(min_length=1)
    group_label: str = DEFAULT_LABEL


class _State(NamedTuple):
    """A member's view of its group. Only the workloads that have one take part in the group's moves."""

    args: ServiceAffinityArgs
    group: Group
    move: GroupMove | None
    began_it: bool


def plugin(_: str, args: ServiceAffinityArgs) -> Plugin:
    affinity = ServiceAffinity(args)
    return Plugin(filter=affinity.filter, narrow=affinity.narrow, hooks=affinity, reads_peers=True)


class ServiceAffinity(Constrains, ActsUntriggered, Amends, Remembers):
    name = "ServiceAffinity"

    def __init__(self, args: ServiceAffinityArgs) -> None:
        self._args, self._labels = args, tuple(args.labels)

    def constraints(self, cycle: CycleState) -> PlacementConstraints | None:
        obj = cycle.workload.source
        if (group := self._group(cycle)) is None:
            return None
        key, move = group.latest_move() or ("", None)
        if move and (move.group_label, set(move.to)) != (self._args.group_label, set(self._labels)):
            move = None
        cycle.write(_State(self._args, group, move, key == obj.key))
        cycle.companions = lambda: (each.obj for each in group.others(obj.key))
        cycle.wake_on(group.signal)
        cycle.watches_clusters = True
        if move and (outside := _outside(cycle.index, cycle.workload.current, move.to)):
            return PlacementConstraints(keeps=True, evicting=frozenset(outside))
        return None

    def due(self, cycle: CycleState) -> Due | None:
        if (
            (state := cycle.find(_State))
            and state.move
            and _outside(cycle.index, cycle.workload.current, state.move.to)
        ):
            return Due(Scope.ADJUST, Trigger(f"its group is moving to {_text(state.move.to)}"))
        if keys.GROUP_MOVE in cycle.workload.source.annotations and not (state and self._is_under_way(cycle, state)):
            return Due(Scope.ANSWER, Trigger("its group has moved"))
        return None

    def filter(self, cycle: CycleState, standing: Mask) -> Verdict:
        index, (wanted, since) = cycle.index, self._home(cycle)
        home = meeting_all(index, equal_to(wanted))
        choices, obstacle = self._new_homes(cycle, standing, home) if since else (None, "")

        def reason(position: int) -> str:
            if choices is not None and home[position]:
                return "is where its group must leave: the group moves as one"
            why = unmet(index, position, equal_to(wanted), "the service affinity")
            if not since:
                return f"{why}, as its clusterSelector does: change either"
            return f"{why}, since its group (label {self._args.group_label}) {since}{obstacle}"

        return Verdict(home if choices is None else choices, reason)

    def narrow(self, cycle: CycleState, ranking: Ranking) -> Ranking:
        """Keep to one domain if the filter has passed several: for the first member, and for one that begins a move."""
        if (group := self._group(cycle)) is None or cycle.workload.settings.max_clusters == 1:
            return ranking
        home = meeting_all(cycle.index, equal_to(self._home(cycle)[0]))
        has_choice = group.anchor(cycle.workload.source.key) is None or not home[ranking.clusters].all()
        return _one_domain(cycle, ranking, self._labels) if has_choice else ranking

    def amend(self, cycle: CycleState, target: ScheduleResult) -> ScheduleResult:
        state = cycle.find(_State)
        if state and (target.blocked_evictions or not cycle.constraints.draining.isdisjoint(target.counts)):
            cycle.wake_at(cycle.now + _ROOM_POLL)
        if not (state and (move := self._move(cycle, state, target))):
            return self._with_old_copies_kept(cycle, state.group, target) if state else target
        members = [cycle, *(peer.cycle for peer in self._fellows(cycle, state.group) if peer)]
        own_wait = "" if cycle.workload.current == target.counts else f"its own replicas in {_text(move.to)}"
        waits = [
            (_is_supporting(each), own_wait if each is cycle and own_wait else _lag(each, move)) for each in members
        ]
        first = next((what for is_supporting, what in waits[1:] if is_supporting and what), "")
        others = next((what for _, what in waits if what), "")
        if others:
            cycle.wake_at(cycle.now + _STATUS_POLL)
        target.gains_wait_for = first and f"it waits for {first}, which must arrive first"
        target.removals_wait_for = others and f"its group moves as one, so it waits for {others}"
        return target

    def remember(self, cycle: CycleState, target: ScheduleResult) -> Mapping[str, str]:
        state = cycle.find(_State)
        if not (state and (move := self._move(cycle, state, target))):
            return {}
        return record.write(move) if move is not state.move or self._is_under_way(cycle, state) else {}

    def describe(self, cycle: CycleState) -> Description:
        state = cycle.find(_State)
        return Description(notes=[f"its group is moving to {_text(state.move.to)}"] if state and state.move else [])

    def _with_old_copies_kept(self, cycle: CycleState, group: Group, target: ScheduleResult) -> ScheduleResult:
        """A move ends if its old cluster goes down. Once that is back, the copies there are cleared up as one too."""
        own = moves.left_behind(cycle.workload.source.annotations).keys()
        for peer in self._fellows(cycle, group) if own and target.counts == cycle.workload.current else ():
            obj = peer and peer.cycle.workload.source
            is_beside = obj and not own.isdisjoint(moves.left_behind(obj.annotations))
            if peer and obj and is_beside and not _is_supporting(peer.cycle) and _lacks_pods(peer.cycle):
                cycle.wake_at(cycle.now + _STATUS_POLL)
                target.removals_wait_for = f"its group moves as one, so it waits for {obj.key}"
        return target

    def _group(self, cycle: CycleState) -> Group | None:
        return cycle.assume_cache.of(Peers).group(cycle.workload.source, self._args.group_label)

    def _state(self, cycle: CycleState) -> _State | None:
        state = cycle.find(_State)
        return state if state and state.args == self._args else None

    def _home(self, cycle: CycleState) -> tuple[dict[str, str], str]:
        """The labels of the group's domain, and how it came to be that. The second is empty if there is no group."""
        index, state, group = cycle.index, self._state(cycle), self._group(cycle)
        anchor = group.anchor(cycle.workload.source.key) if group else None
        if state and state.move:
            known, since = state.move.to, f"is moving to {_text(state.move.to)}"
        elif anchor and (first := min(anchor.destination)) in index.positions:
            known, since = dict(index.traits[index.positions[first]].labels), f"began on {first}"
        else:
            known, since = {}, ""
        known = known | cycle.workload.settings.selector
        return {key: known[key] for key in self._labels if key in known}, since

    def _fellows(self, cycle: CycleState, group: Group) -> Iterator[Peer | None]:
        """The other members that take part, and None for one with pods that does not, or cannot be scheduled."""
        for member in group.others(cycle.workload.source.key):
            peer = cycle.look_up(member.obj)
            if peer and self._state(peer.cycle):
                if not peer.cycle.workload.frozen:
                    yield peer
            elif not member.is_supporting and member.obj.takes_room:
                yield None

    def _new_homes(self, cycle: CycleState, standing: Mask, home: Mask) -> tuple[Mask | None, str]:
        """The clusters that the whole group could move to, if it has cause to. Otherwise None, and what stops it."""
        state, index, workload = self._state(cycle), cycle.index, cycle.workload
        if state is None or not workload.written or not _may_lead(cycle, state.group):
            return None, ""
        is_open = index.ready & ~index.cordoned & ~index.named(cycle.constraints.draining | cycle.constraints.cordoned)
        own = Mover(cycle, standing & is_open)
        is_forced = _must_leave(cycle, own.allowed) and not (
            state.move and workload.move and (own.allowed & home).any()
        )
        is_forced = is_forced and bool(Fitting(cycle, [own]).lacking(np.flatnonzero(home).tolist()))
        going_back = index.named(cycle.constraints.returning) & ~home
        is_first = state.group.members.get(workload.source.key) is min(state.group.members.values(), key=_rank)
        is_rebalanced = not workload.current and is_first
        if not (is_forced or (not state.move and (is_rebalanced or going_back.any()))):
            return None, ""
        fellows = list(self._fellows(cycle, state.group))
        if obstacle := next(filter(None, map(_why_it_stays, (Peer(cycle, lambda: standing), *fellows))), ""):
            return None, f", and {obstacle}"
        fitting = Fitting(cycle, [own, *(Mover(each.cycle, each.allowed() & is_open) for each in fellows if each)])
        choices, lacking = index.none.copy(), ""
        for positions in domains(index, self._labels).values():
            if own.allowed[positions].any() and (is_forced or is_rebalanced or going_back[positions].any()):
                choices[positions] = not (key := fitting.lacking(positions))
                lacking = lacking or key
        if choices.any():
            return choices if is_forced or is_rebalanced else choices | home, ""
        return None, f", and no other domain has a place for {lacking} beside the rest of it" if lacking else ""

    def _move(self, cycle: CycleState, state: _State, target: ScheduleResult) -> GroupMove | None:
        """The group's move: a new one if this target leaves the group's domain, or else the one under way."""
        index, workload = cycle.index, cycle.workload
        chosen = target.counts.keys() & (target.counts if target.wanted is None else target.wanted)  # and not just held
        gained = sorted(chosen - workload.current.keys())
        home = self._home(cycle)[0]
        left = _outside(index, gained, home) if workload.written and state.group.others(workload.source.key) else []
        labels = index.traits[index.positions[left[0]]].labels if left else {}
        if not (left and labels.keys() >= set(self._labels)):
            return state.move
        since = max(math.ceil(cycle.now), state.move.since + 1 if state.move else 0)
        return GroupMove(1, self._args.group_label, {key: labels[key] for key in self._labels}, since)

    def _is_under_way(self, cycle: CycleState, state: _State) -> bool:
        """Whether this member's record is still needed, because some member has yet to arrive or to leave."""
        if not (state.move and state.began_it):
            return False
        members = (cycle, *(peer.cycle for peer in self._fellows(cycle, state.group) if peer))
        return any(each.workload.move or _is_away(each, state.move) for each in members)


def _rank(member: Member) -> tuple[bool, str, str]:
    return member.rank


def _text(labels: Mapping[str, str]) -> str:
    return clipped(", ".join(f"{key}={value}" for key, value in labels.items()))


def _outside(index: FleetIndex, clusters: Iterable[str], labels: Mapping[str, str]) -> list[str]:
    inside = meeting_all(index, equal_to(labels))
    return [name for name in clusters if name in index.positions and not inside[index.positions[name]]]


def _is_supporting(cycle: CycleState) -> bool:
    return Member(cycle.workload.source, {}).is_supporting


def _may_lead(cycle: CycleState, group: Group) -> bool:
    """A supporting object only follows, unless the group has no pods at all."""
    return bool(group.members) and (not _is_supporting(cycle) or min(group.members.values(), key=_rank).is_supporting)


def _must_leave(cycle: CycleState, allowed: Mask) -> bool:
    """Whether one of the workload's clusters is being emptied, has failed, or has come to refuse it."""
    index, constraints = cycle.index, cycle.constraints
    leaving = index.named(constraints.draining | constraints.evicting)
    if not constraints.untriggered:
        leaving |= ~allowed & index.ready & ~index.cordoned
    return bool((leaving & cycle.current).any())


def _why_it_stays(peer: Peer | None) -> str:
    """Why a member keeps the whole group where it is, or empty if it can move."""
    if peer is None:
        return "one of its workloads has a profile without this plugin, or cannot be scheduled"
    workload, obj = peer.cycle.workload, peer.cycle.workload.source
    if workload.is_sticky or obj.annotations.get(keys.NO_SCHEDULING):
        return f"{obj.key} may not be rescheduled"
    lacks_consent = workload.written.keys() - consent(obj, workload.written) - peer.cycle.constraints.consented
    is_stateful = (
        classify(obj, workload.config).is_stateful and not workload_kinds.of(obj.template.type_id).contains_others
    )
    return f"{obj.key} is stateful, and leaves only with consent" if is_stateful and lacks_consent else ""


def _is_away(cycle: CycleState, move: GroupMove) -> bool:
    """Whether a member has yet to be sent to the new domain. A supporting object's old copies may stay for long."""
    current = cycle.workload.current
    outside = _outside(cycle.index, current, move.to)
    return len(outside) == len(current) if _is_supporting(cycle) else bool(outside)


def _lag(cycle: CycleState, move: GroupMove) -> str:
    """The member's name, unless all of it has arrived in the new domain and is available there."""
    workload, obj = cycle.workload, cycle.workload.source
    if _is_away(cycle, move):
        return obj.key
    if _is_supporting(cycle) and not obj.delivery:
        return ""
    known = availability(cycle, workload.move.generation if workload.move else 0)
    written, wanted = obj.running(workload.written), obj.running(workload.current)
    there = wanted.keys() - _outside(cycle.index, wanted, move.to)
    return obj.key if any(written.get(name, -1) < wanted[name] or known[name].doubt for name in there) else ""


def _lacks_pods(cycle: CycleState) -> bool:
    return any(each.doubt for each in availability(cycle).values())


def _one_domain(cycle: CycleState, ranking: Ranking, labels: tuple[str, ...]) -> Ranking:
    """Keep a group's first workload to one value of each label, since the rest can follow it to only one.

    It loses no cluster by this: one that is spread already stays within the values that it is on.
    """
    index, workload = cycle.index, cycle.workload

    def domain(position: int) -> Domain:
        return tuple(index.traits[position].labels.get(key) for key in labels)

    domains = [domain(position) for position in ranking.clusters.tolist()]
    is_open = ~index.named(cycle.constraints.draining | cycle.constraints.cordoned)[ranking.clusters]
    places: dict[Domain, list[int]] = {}
    for place in np.flatnonzero(is_open).tolist():
        places.setdefault(domains[place], []).append(place)
    if not places:
        return ranking
    kept = {domain(position) for position in np.flatnonzero(cycle.current).tolist()} & places.keys()
    if not kept:
        demand, whole = workload.source.template.demand, workload.whole
        fitting = cycle.assume_cache.capacity.fitting(cycle.fleet, demand, whole, cycle.now).clip(max=whole)
        if workload.total is not None:
            fitting = np.minimum(fitting, index.column(workload.settings.listed.maximums, whole))
        weights = index.column(workload.settings.listed.weights)

        def merit(values: Domain) -> tuple[bool, int, int, int]:
            offered = ranking.take(np.array(places[values]))
            room = fitting[offered.clusters].max() if workload.total is None else fitting[offered.clusters].sum()
            has_weight = bool(weights[offered.clusters].any())
            # Prefer a domain that has every label, since the group is not bound by a label that this cluster lacks.
            return has_weight, min(int(room), whole), -values.count(None), int(offered.scores.max())

        kept = {max(places, key=merit)}
    # Keep the clusters that the workload runs on, or returns to after a failover.
    is_known = (cycle.current | index.named(cycle.constraints.returning))[ranking.clusters]
    return ranking.take(is_known | np.array([each in kept for each in domains]))
