"""EvenSpread: level by level, keep the failure domains as equal as their room allows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from pydantic import Field

from kubeadmiral_py.api.schema import Model
from kubeadmiral_py.api.selectors import Requirement
from kubeadmiral_py.api.text import clipped, few
from kubeadmiral_py.engine.framework.apportion import apportion
from kubeadmiral_py.engine.framework.constraints import Verdict
from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.framework.hooks import ReportsProblems
from kubeadmiral_py.engine.framework.problem import Problem, ProblemKind
from kubeadmiral_py.engine.framework.strategy import Assignment, AssignmentInput
from kubeadmiral_py.engine.model.classes import classify
from kubeadmiral_py.engine.model.federated import namespace_of
from kubeadmiral_py.engine.model.fleet import Column, FleetIndex, Indices, Mask
from kubeadmiral_py.engine.plugins.affinity import meeting_all
from kubeadmiral_py.engine.plugins.replicas.room import room_of
from kubeadmiral_py.engine.plugins.replicas.sharing import Sharing, Window


class EvenSpreadArgs(Model):
    """The cluster labels that name the failure domains, the widest first."""

    topology_keys: list[str] = Field(["topology.kubernetes.io/zone"], min_length=1, max_length=10)


class _Member(NamedTuple):
    least: int
    most: int
    path: list[int]  # the cluster's domain at each level, followed by its index among the members


class EvenSpread(Sharing, ReportsProblems):
    """Splits replicas evenly between failure domains, so that losing one costs as few as possible."""

    name = "EvenSpread"

    def __init__(self, args: EvenSpreadArgs) -> None:
        self._keys = tuple(args.topology_keys)

    def filter(self, cycle: CycleState, standing: Mask) -> Verdict | None:
        if cycle.workload.total is None:
            return None  # for copies, the clusters without a label are simply one more domain
        passed = meeting_all(cycle.index, (Requirement(key, "Exists") for key in self._keys))
        return Verdict(passed, lambda _: f"lacks one of EvenSpread's topology labels ({few(self._keys)}): add it")

    def choose_copies(self, inputs: AssignmentInput, names: list[str]) -> list[str]:
        index, last_resort = inputs.cycle.index, inputs.last_resort
        clusters = np.array([index.positions[name] for name in names], np.intp)
        ordered = index.names_at(clusters[self.prefer(inputs, clusters, index.named(inputs.start)[clusters])])
        return sorted(ordered, key=lambda name: name in last_resort and name not in inputs.start)

    def problems(self, cycle: CycleState) -> Iterator[Problem]:
        """A workload that was squeezed into one domain stays there, so say when another could take a share."""
        workload, index, widest = cycle.workload, cycle.index, self._domains(cycle.index)[0]
        running = workload.source.running(workload.current)
        used = set(widest[index.named(name for name, count in running.items() if count)].tolist())
        parts = len(running) if workload.total is None else sum(running.values())
        if len(used) != 1 or parts < 2 or workload.settings.max_clusters == 1 or not self.applies(workload):
            return
        peer, needed = cycle.look_up(workload.source), workload.whole if workload.total is None else 1
        if peer is None or workload.is_sticky or classify(workload.source, workload.config).is_stateful:
            return
        if len(others := np.flatnonzero(peer.allowed() & (widest != used.pop()) & (room_of(cycle).most >= needed))):
            namespace = namespace_of(workload.source)
            message = (
                f"all its replicas have one value of {clipped(self._keys[0])}, though {few(index.names_at(others))}"
                f" has room now. Run `rebalance{f' -n {namespace}' if namespace else ''}` to spread it again"
            )
            yield Problem(workload.source.key, ProblemKind.UNPROTECTED, sum(running.values()), message)

    def prefer(self, inputs: AssignmentInput, clusters: Indices, is_current: Mask) -> Indices:
        """Order the clusters by taking one from each domain in turn: pinned ones first, then current, then new."""
        index = inputs.cycle.index
        pinned = np.array([index.positions[name] for name in inputs.pinned], np.intp)
        everyone = np.concatenate((pinned, clusters))
        tier = np.concatenate((np.zeros(len(pinned), np.int16), np.where(is_current, np.int16(1), np.int16(2))))
        places = tier.argsort(kind="stable")
        floors = tier.take(places) * np.int64(len(places))  # no sort below moves a cluster out of its tier
        for domains in self._domains(index)[::-1]:
            places = places.take(_stable_order(floors + turns(domains.take(everyone.take(places))), 3 * len(places)))
        return places[len(pinned) :] - len(pinned)

    def share(self, inputs: AssignmentInput, window: Window, assignment: Assignment) -> list[int]:
        index, pinned = inputs.cycle.index, list(inputs.pinned.values())
        positions = [*window.clusters.tolist(), *map(index.positions.__getitem__, inputs.pinned)]
        paths = self._domains(index)[:, positions].T.tolist()
        bounds = zip(window.least + pinned, window.most + pinned, paths, strict=True)
        members = [_Member(least, most, [*path, place]) for place, (least, most, path) in enumerate(bounds)]
        counts = [member.least for member in members]
        _spread(window.total + sum(pinned), members, 0, counts)
        return counts[: len(window.clusters)]

    def _domains(self, index: FleetIndex) -> Column:
        """Each cluster's domain, with a row for each level. Zones of one name in different regions are distinct."""

        def build() -> Column:
            rows = [np.zeros(len(index.names), np.int64)]
            for key in self._keys:
                values, codes = index.label_codes(key)
                rows.append(np.unique(rows[-1] * len(values) + codes, return_inverse=True)[1])
            return np.array(rows[1:], np.int64)

        return index.memo(("domains", self._keys), build)


def turns(domains: Column) -> Column:
    """For each entry, how many earlier entries are in the same domain."""
    sizes, turns = np.bincount(domains), np.empty(len(domains), np.int64)
    turns[_stable_order(domains, len(sizes))] = np.arange(len(domains)) - (sizes.cumsum() - sizes).repeat(sizes)
    return turns


def _stable_order(numbers: Column, bound: int) -> Indices:
    """NumPy sorts integers of up to 16 bits in linear time."""
    return numbers.astype(np.min_scalar_type(bound)).argsort(kind="stable")


def _spread(total: int, members: list[_Member], level: int, counts: list[int]) -> None:
    if len(members) == 1:
        counts[members[0].path[-1]] = total
        return
    domains: dict[int, list[_Member]] = {}
    for member in members:
        domains.setdefault(member.path[level], []).append(member)
    least = [sum(member.least for member in domain) for domain in domains.values()]
    most = [sum(member.most for member in domain) for domain in domains.values()]
    for share, low, domain in zip(
        apportion(total, [1] * len(least), least, most), least, domains.values(), strict=True
    ):
        if share > low:
            _spread(share, domain, level + 1, counts)
