"""The free resources that clusters report once a change has been made. Workloads that wait or are held go by those."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import replace

from kubeadmiral_py.api import kinds
from kubeadmiral_py.engine import Demand, FederatedObject, World, less, running

_MOST_REPORTS = 5  # each may let a workload move, and so change the next

_Pods = tuple[str, Demand, int]  # a cluster, the request of one replica, and the replicas that it gains


class LaterTotals:
    """Updates the totals in the clusters' statuses. A NodeReport stays as it is: it does not say where pods run.

    `reserved` has the objects whose pods the totals did not show yet, before the change.
    """

    def __init__(
        self, world: World, now: float, before: Mapping[str, FederatedObject], among: Iterable[str], reserved: Set[str]
    ) -> None:
        self._world, self._now, self._before, self._among, self._reserved = world, now, before, among, reserved
        # With no probe time, any change to the totals would end the reservations.
        fresh = world.capacity.reports.fresh_one
        self._clusters = {name: each for name, each in world.clusters.items() if each.probed and not fresh(name, now)}
        self._shown: list[_Pods] = []  # reservations that are counted in the totals instead
        self._reports = 0

    def report(self, has_holds: bool) -> bool:
        """Bring the totals up to date with the placements. False if that changes nothing that matters.

        A workload that waits needs room to be freed, while a hold may end with any change of scores.
        """
        gained = [pods for key in self._among for pods in self._gained(key)]
        if not (has_holds or any(replicas < 0 and name in self._clusters for name, _, replicas in gained)):
            return False
        self._reports += 1
        unshown, now = self._world.capacity.reservations.unshown, self._now
        shown = [(name, each.demand, each.replicas) for name in self._clusters for each in unshown(name, now)]
        return self._reports <= _MOST_REPORTS and self._put(shown, gained)

    def undo(self) -> None:
        if self._reports:
            self._put([], [])

    def _put(self, shown: list[_Pods], gained: list[_Pods]) -> bool:
        world, taken, is_changed = self._world, defaultdict[str, Counter[str]](Counter), False
        for sign, reservations in ((1, self._shown), (-1, shown)):
            for name, demand, replicas in reservations:
                world.capacity.charge(name, demand, sign * replicas)
        self._shown = shown
        for name, demand, replicas in (*shown, *gained):
            taken[name].update({resource: replicas * amount for resource, amount in demand.full.items()})
        for name, cluster in self._clusters.items():
            listed = {resource: amount for resource, amount in taken[name].items() if resource in cluster.available}
            if (available := less(cluster.available, listed)) != world.clusters[name].available:
                world.put(kinds.CLUSTER, name, replace(cluster, available=available))
                is_changed = True
        return is_changed

    def _gained(self, key: str) -> Iterator[_Pods]:
        """Those that have no reservation. Only pods that are reported as available can free room."""
        world, old, new = self._world, self._before.get(key), self._world.object(key)
        if not (obj := new or old) or (old and new and old.entries is new.entries and old.template is new.template):
            return
        if not (obj.holds_room and (config := world.type_config(obj.template.type_id))):
            return
        had, has = (running(each, config, world.status_of(obj)) if each else {} for each in (old, new))
        demand = obj.template.demand
        for name in had.keys() | has.keys():
            before, after = (pods[name].wanted if name in pods else 0 for pods in (had, has))
            if after > before and key not in world.capacity.reservations.holders:
                yield name, demand, after - before
            elif after < before and old and old.template.demand == demand and key not in self._reserved:
                yield name, demand, min(0, after - min(before, had[name].available or 0))
