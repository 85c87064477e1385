"""What the guard knows of one object in one decision. Each fact is worked out when a rule first needs it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property

from kubeadmiral_py.api import keys, workload_kinds
from kubeadmiral_py.api.workload_kinds import ObjectClass, WorkloadKind
from kubeadmiral_py.engine.formats import held, moves, spares
from kubeadmiral_py.engine.formats.held import Hold, Rule
from kubeadmiral_py.engine.framework.apportion import apportion
from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.guard import jobs
from kubeadmiral_py.engine.model.classes import Classification, classify, consent, has_unlisted_applications
from kubeadmiral_py.engine.model.entries import Counts
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.fleet import FleetIndex


class Situation:
    """The placement before, the object's class, the user's consent, and the state of its clusters."""

    def __init__(self, cycle: CycleState, rules: frozenset[Rule]) -> None:
        self.cycle, self.rules = cycle, rules
        self.workload, self.obj, self.index = cycle.workload, cycle.workload.source, cycle.index
        self.written, self.total = cycle.workload.written, cycle.workload.total
        self.is_review = False  # nothing has triggered, and the guard is only looking at its records again
        self.leaves_before_workloads = False  # this supporting object leaves a cluster that may have workloads

    def count_spares(self, target: ScheduleResult) -> None:
        """Treat spare replicas as wanted: the target's, or the present ones if the target has nowhere to go."""
        has_spares = keys.SPARE_REPLICAS in target.annotations or keys.SPARE_REPLICAS in self.obj.annotations
        self.total = self.workload.total
        if has_spares and (wanted := self.total):
            is_stuck = bool(target.blocked_evictions) or sum(self.replicas(target.counts).values()) < wanted
            is_stuck = is_stuck or (self.has_own_data and bool(self.losing(target.counts)) and not self._is_scaled_down)
            self.total = wanted + spares.read(self.obj.annotations if is_stuck else target.annotations)

    @property
    def _is_scaled_down(self) -> bool:
        return self.obj.stored is None or self.obj.stored.record.replicas > (self.workload.total or 0)

    @cached_property
    def kind(self) -> WorkloadKind:
        return workload_kinds.of(self.obj.template.type_id)

    @cached_property
    def classification(self) -> Classification:
        return classify(self.obj, self.workload.config)

    @cached_property
    def has_own_data(self) -> bool:
        """Whether it is stateful for its own sake, unlike a Namespace or a CRD."""
        return self.classification.is_stateful and not self.kind.contains_others

    @cached_property
    def consent(self) -> frozenset[str]:
        """The clusters from which the user allows it to be deleted."""
        given = consent(self.obj, (*self.written, *moves.left_behind(self.obj.annotations)))
        yielded = self.cycle.constraints.yielded
        return given | yielded if yielded and jobs.may_yield(self.workload) else given

    @cached_property
    def stored_hold(self) -> Hold | None:
        return held.read(self.obj.annotations)

    @cached_property
    def had(self) -> dict[str, int]:
        """The replicas that are written for each cluster."""
        return self.obj.running(self.written)

    @cached_property
    def scaled_down_by(self) -> int:
        """How many replicas the user has given up since the last decision."""
        if self.total is None or None in self.written.values() or not self._is_scaled_down:
            return 0
        surplus, move = sum(self.had.values()) - self.total, self.workload.move
        if not self.total:
            return surplus
        if self.obj.stored:
            return max(0, min(surplus, self.obj.planned_replicas - self.total))
        if has_unlisted_applications(self.obj):
            return 0  # it counts as stateful for now, but its surplus may be the surge of a stateless move
        # With no trigger record, only a move's target tells its surge from what the user has given up.
        return max(0, min(surplus, sum(self.replicas(move.target).values()) - self.total) if move else surplus)

    def may_be_half_an_apply(self, result: ScheduleResult) -> bool:
        return self.leaves_before_workloads or self._awaits_a_count(result) or self._forgets_a_copy(result)

    def _forgets_a_copy(self, result: ScheduleResult) -> bool:
        """Whether it drops a deleted cluster, which `kubectl replace --force` would be about to create again."""
        is_gone = any(map(self.is_gone, self.written.keys() - result.counts.keys() - self.consent))
        return is_gone and Rule.DATA in self.rules and self.classification.object_class is not ObjectClass.STATELESS

    def _awaits_a_count(self, result: ScheduleResult) -> bool:
        """Whether an edit to its policy changes the mode or drops whole copies, with the replica count as it was."""
        is_edit = self.cycle.trigger.edit == "policy" and bool(self.written) and not self.workload.move
        if not (is_edit and Rule.NEW_PODS_FIRST in self.rules and self.workload.config.replicas_pointer):
            return False
        had_copies = None in self.written.values()
        needs_another_count = bool(self.losing(result.counts)) if had_copies else None in result.counts.values()
        return needs_another_count and self.obj.planned_replicas == self.workload.whole

    def replicas(self, counts: Mapping[str, int | None]) -> dict[str, int]:
        return self.obj.running(dict(counts))

    def losing(self, counts: Mapping[str, int | None]) -> list[str]:
        """The clusters that would lose replicas, or the whole copy, under these counts."""
        wanted = self.replicas(counts)
        return [name for name, count in self.had.items() if wanted.get(name, -1) < count]

    def dropped(self, counts: Mapping[str, int | None]) -> set[str]:
        """The clusters that these counts leave out, and that still exist."""
        return {name for name in self.written.keys() - counts.keys() if not self.is_gone(name)}

    def is_gone(self, cluster: str) -> bool:
        """Whether its FederatedCluster is deleted, or is being deleted."""
        position = self.index.positions.get(cluster)
        return position is None or self.index.traits[position].terminating

    def is_refused(self, cluster: str, target: ScheduleResult) -> bool:
        """Whether a filter refused the cluster. With no policy, every cluster counts as refused."""
        if target.feasible is None:
            return self.obj.policy_key is None
        return cluster not in self.index.positions or self.index.positions[cluster] not in target.feasible


def is_closed(index: FleetIndex, cluster: str) -> bool:
    """Whether the cluster may gain nothing: it is unready, cordoned, draining or gone."""
    position = index.positions.get(cluster)
    if position is None:
        return True
    traits = index.traits[position]
    return traits.cordoned or traits.terminating or not traits.ready


def capped(obj: FederatedObject, counts: Mapping[str, int | None], written: Counts, closed: Iterable[str]) -> Counts:
    """The counts, with none of the closed clusters above what is written for it."""
    result, had, wanted = dict(counts), obj.running(written), obj.running(dict(counts))
    for name in closed:
        if name not in written:
            del result[name]
        elif wanted[name] > had[name]:
            result[name] = written[name]
    return result


def share_out(amount: int, *tiers: Mapping[str, int]) -> Counter[str]:
    """Divide an amount among clusters, in proportion to the most that each may get. Earlier tiers fill first."""
    shares: Counter[str] = Counter()
    for tier in tiers:
        room = {name: most - shares[name] for name, most in sorted(tier.items()) if most > shares[name]}
        if (part := min(amount, sum(room.values()))) > 0:
            sizes = list(room.values())
            shares.update(dict(zip(room, apportion(part, sizes, [0] * len(sizes), sizes), strict=True)))
            amount -= part
    return +shares
