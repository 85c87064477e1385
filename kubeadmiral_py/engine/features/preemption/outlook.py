"""How many of the preemptor's replicas one cluster would fit, once some victims have gone.

A cluster's figures lag. They may or may not show the pods that were just sent, or the going of earlier victims and
of work that has ended. So there are two answers. A plan must fit by the sure one, and have no spare victim by the
hopeful one, or it waits.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import repeat

from kubeadmiral_py.api.pods import PodShape
from kubeadmiral_py.api.podspec import Request
from kubeadmiral_py.engine.features.preemption import locating
from kubeadmiral_py.engine.features.preemption.candidates import Candidate, Tenants
from kubeadmiral_py.engine.features.preemption.departures import Departures
from kubeadmiral_py.engine.features.preemption.freed_nodes import FreedNodes
from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.node_report import MAX_NODES, NodeId, NodeReport
from kubeadmiral_py.engine.sharing.line import WaitingLine
from kubeadmiral_py.engine.state.nodes import Nodes
from kubeadmiral_py.engine.state.reservations import Unshown

Leaving = list[tuple[FederatedObject, int]]  # workloads, each with the replicas that it loses

# Pods that were just sent may be on any node with room. The sure answer puts them most in the preemptor's way, and the
# hopeful one least. This outweighs any node's score.
_PULL = 1000.0


class Outlook:
    """One cluster, as one preemptor sees it."""

    def __init__(self, cycle: CycleState, cluster: str) -> None:
        self._cycle, self._cluster, self._cache = cycle, cluster, cycle.assume_cache
        self._demand, capacity = cycle.workload.source.template.demand, cycle.assume_cache.capacity
        self._size, self._free = capacity.totals(cluster, cycle.now)
        self._report = capacity.reports.fresh_one(cluster, cycle.now)
        self._reserved = list(capacity.reservations.unshown(cluster, cycle.now))
        preemptors = {each.obj.key: each for each in self._cache.of(WaitingLine).preemptors()}
        claims = [each for each in cycle.constraints.claims if each.holder in preemptors]
        self._claims = [each for each in claims if each.cluster == cluster]
        firm = {claim.holder for claim in claims if claim.is_firm}
        earlier = [each for key, each in preemptors.items() if key in firm]
        named = (
            (self._cache.object(v.key), v) for each in earlier for v in each.record.victims if v.cluster == cluster
        )
        self._going: Leaving = [(obj, victim.loses) for obj, victim in named if obj]
        departures = [] if cycle.instant else self._cache.of(Departures).recent(cluster)
        self._departed = {each.obj.key: each for each in departures}
        self._locations: dict[tuple[str, int], list[tuple[NodeId, Request]] | None] = {}

    def room(self, victims: Iterable[Candidate], *, hopeful: bool = False) -> int:
        lost: Counter[str] = Counter()
        objects = {}
        for each in victims:
            lost[each.obj.key] += each.replicas
            objects[each.obj.key] = each.obj
        leaving = [(objects[key], replicas) for key, replicas in lost.items()] + (self._ended if hopeful else [])
        if self._report is None:
            return self._by_totals(leaving, hopeful)
        return self._on_nodes(self._report, leaving, hopeful)

    def locates(self, obj: FederatedObject, replicas: int) -> bool:
        """Whether the report shows the nodes that the workload frees by losing these replicas."""
        return bool(self._located(obj, replicas))

    @cached_property
    def _ended(self) -> Leaving:
        """The workloads that have left of late, and that the figures may still count."""
        departures, victims, found = self._cache.of(Departures), {obj.key for obj, _ in self._going}, []
        for key, each in self._departed.items():
            is_back = (obj := self._cache.object(key)) and obj.holds_room and not obj.deleting and self._running(obj)
            is_counted = departures.is_unreported(self._cluster, each) or self.locates(each.obj, each.replicas)
            if is_counted and not is_back and key not in victims:
                found.append((each.obj, each.replicas))
        return found

    def _by_totals(self, leaving: Leaving, hopeful: bool) -> int:
        fitting = self._cycle.workload.whole
        for name, amount in self._demand.full.items():
            free = self._free.get(name, 0)
            taken = sum(
                r.demand.full.get(name, 0) * r.replicas for r in self._reserved if not (hopeful and r.may_be_shown)
            )
            taken += sum(claim.demand.full.get(name, 0) * claim.replicas for claim in self._claims)
            if hopeful:
                taken -= _amount(self._going, name)
            # What was reserved or claimed had room, so it takes no more than is free.
            left = max(min(free, 0), free - taken) + _amount(leaving, name)
            fitting = min(fitting, max(0, min(left, self._size.get(name, 0))) // amount)
        return fitting

    def _on_nodes(self, report: NodeReport, leaving: Leaving, hopeful: bool) -> int:
        unshown = [each for each in self._reserved if not self._is_shown(report, each, hopeful)]
        pending = Counter[str]()
        for each in unshown:
            pending[each.key] += each.replicas
        freed: locating.Freed = defaultdict(Counter)
        unlocated: Leaving = []
        for workloads, is_certain in ((leaving, True), (self._going, hopeful)):
            for obj, replicas in workloads:
                cancelled = min(replicas, pending[obj.key])
                pending[obj.key] -= cancelled
                if (found := self._located(obj, replicas)) is None:
                    unlocated += [(obj, replicas - cancelled)] * is_certain
                for node, request in found or ():
                    freed[node].update(request)
        if unlocated:
            gone = {obj.key for obj, _ in (*leaving, *self._going)} | pending.keys()
            others = (
                obj for obj in self._cache.of(Tenants).with_devices[self._cluster].values() if obj.key not in gone
            )
            staying = _pods(report, ((obj, self._running(obj)) for obj in others))
            wanted = report.admitted(self._demand.pods[0][0]).shape
            locating.add_worst_case(report, freed, _pods(report, unlocated), wanted, staying)
        nodes = FreedNodes(report, freed)
        sent = [(demand.pods, pending[key]) for key, demand in {each.key: each.demand for each in unshown}.items()]
        pull = 0.0 if self._cycle.instant else -_PULL if hopeful else _PULL  # a simulation gets no later report
        if sent and not nodes.add_earlier(sent, self._demand.pods[0][0], pull) and not hopeful:
            return 0  # its pods are not where we expect them, so we wait for a report that shows them
        for claim in self._claims:
            nodes.add(claim.demand.pods, claim.replicas)
        return min(nodes.fitting(self._demand.pods, self._cycle.workload.whole), self._cycle.workload.whole)

    def _is_shown(self, report: NodeReport, reserved: Unshown, hopeful: bool) -> bool:
        obj = self._cache.object(reserved.key)
        may_be_old_pods = reserved.key in self._departed and not hopeful
        if obj and not may_be_old_pods and (found := self._located(obj, self._running(obj))) is not None:
            scarce = reserved.demand.scarce
            listed = sum(request.get(scarce, 0) for _, request in found)
            if listed == reserved.demand.full[scarce] * self._running(obj):
                return True
        return reserved.may_be_shown and (hopeful or not Nodes(report).add(reserved.demand.pods, reserved.replicas))

    def _located(self, obj: FederatedObject, replicas: int) -> list[tuple[NodeId, Request]] | None:
        """Which of its pods a workload's controller removes is not known, unless it removes all."""
        if (asked := (obj.key, replicas)) not in self._locations:
            is_all = replicas >= self._running(obj)
            self._locations[asked] = locating.located(self._listed, obj, replicas) if is_all else None
        return self._locations[asked]

    def _running(self, obj: FederatedObject) -> int:
        return obj.running(self._cache.counts(obj)).get(self._cluster, 0)

    @cached_property
    def _listed(self) -> locating.Listed:
        return self._report.workloads() if self._report else {}


def _amount(workloads: Leaving, resource: str) -> int:
    return sum(obj.template.demand.full.get(resource, 0) * replicas for obj, replicas in workloads)


def _pods(report: NodeReport, workloads: Iterable[tuple[FederatedObject, int]]) -> Iterator[PodShape]:
    for obj, replicas in workloads:
        for shape, count in obj.template.demand.pods:
            yield from repeat(report.admitted(shape).shape, min(count * replicas, MAX_NODES))
