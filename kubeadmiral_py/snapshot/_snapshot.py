"""The snapshot: a fleet in memory, on which a program can try placements and undo them."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from kubeadmiral_py.api import kinds
from kubeadmiral_py.engine import Demand, FederatedObject, Options, ResolvedObject, Rule
from kubeadmiral_py.errors import InputError
from kubeadmiral_py.inspect.runner import Runner
from kubeadmiral_py.manifests import files, inventory, names
from kubeadmiral_py.manifests.inventory import Inventory
from kubeadmiral_py.remote import discovery
from kubeadmiral_py.snapshot import _admission
from kubeadmiral_py.snapshot._errors import MisuseError, NoClusterError, RefusedError


@dataclass(frozen=True)
class ClusterInfo:
    """A copy of one cluster's state. Amounts are millicores for `cpu`, and bytes or whole units for the rest."""

    name: str
    labels: Mapping[str, str]
    ready: bool
    allocatable: Mapping[str, int]
    free: Mapping[str, int]  # the available resources that the cluster reports, minus reservations


class Fork:
    """What `Snapshot.forked` yields."""

    def __init__(self) -> None:
        self._is_kept = False

    def commit(self) -> None:
        """Keep the changes when the block ends without an exception."""
        self._is_kept = True


class Snapshot:
    """A fleet and its workloads in memory. Make one with a `from_` method. It never writes, and is not thread-safe."""

    def __init__(self, _loaded: Inventory, _now: float | None) -> None:
        if _loaded.errors:
            raise InputError(*_loaded.errors)
        self._world, self._undo_log = _loaded.world, _loaded.world.undo_log
        self._runner = Runner(self._world, time.time() if _now is None else _now)
        self._keys: dict[str, str] = {}
        self._last_hit = ""

    @classmethod
    def from_manifests(
        cls,
        manifests: Iterable[Mapping[str, Any]],
        *,
        now: float | None = None,
        katalyst: bool = False,
        guard: bool = True,
    ) -> Self:
        """Load from parsed manifests. `now` is in Unix seconds, and defaults to the present."""
        return cls._of(files.given(manifests), now, _options(katalyst, guard))

    @classmethod
    def from_files(
        cls, *paths: str | Path, now: float | None = None, katalyst: bool = False, guard: bool = True
    ) -> Self:
        """Load from manifest files, as the commands do."""
        return cls._of(files.read(paths), now, _options(katalyst, guard))

    @classmethod
    def from_control_plane(
        cls,
        kubeconfig: str | Path | None = None,
        *,
        context: str | None = None,
        katalyst: bool = False,
        guard: bool = True,
    ) -> Self:
        """Read a control plane once."""
        from kubeadmiral_py.manifests import live  # aiohttp is slow to import

        return cls(live.read(None if kubeconfig is None else str(kubeconfig), _options(katalyst, guard), context), None)

    @classmethod
    def _of(cls, documents: Iterable[files.Document], now: float | None, options: Options) -> Self:
        loaded = Inventory(options)
        loaded.add(documents)
        return cls(loaded, now)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections to remote plugins."""
        self._runner.close()

    def fork(self) -> None:
        """Open a fork, which `revert` or `commit` closes. Forks nest."""
        self._undo_log.fork()

    def revert(self) -> None:
        """Undo everything since the latest open fork, and close it."""
        self._need_fork()
        self._undo_log.revert()

    def commit(self) -> None:
        """Close the latest open fork, and keep its changes. An outer fork can still undo them."""
        self._need_fork()
        self._undo_log.commit()

    @contextmanager
    def forked(self) -> Iterator[Fork]:
        """A fork that is reverted unless it is committed, by `Fork.commit` or by `Snapshot.commit`."""
        depth, fork, ended_well = len(self._undo_log.marks), Fork(), False
        self.fork()
        try:
            yield fork
            ended_well = True
        finally:
            while (still_open := len(self._undo_log.marks) - depth) > 0:
                # Inner forks that were left open are always reverted.
                if still_open == 1 and ended_well and fork._is_kept:
                    self.commit()
                else:
                    self.revert()

    def clusters(self) -> list[ClusterInfo]:
        """The joined clusters, by name."""
        return [self.cluster(name) for name in self._world.fleet.index.names if self._has_cluster(name)]

    def cluster(self, name: str) -> ClusterInfo:
        """One joined cluster."""
        self._need_cluster(name)
        found, free = self._world.clusters[name], self._world.capacity.free(name, self._runner.now)
        allocatable, _ = self._world.capacity.totals(name, self._runner.now)
        return ClusterInfo(name, dict(found.traits.labels), found.traits.ready, dict(allocatable), free)

    def add_cluster(self, manifest: Mapping[str, Any]) -> None:
        """Add a cluster from a FederatedCluster manifest, which is read as it would be from a file."""
        documents = list(files.given([manifest]))
        if len(documents) != 1:
            raise MisuseError("add_cluster takes one FederatedCluster")
        added = inventory.read_cluster(documents[0].manifest)
        if self._has_cluster(added.name):
            raise MisuseError(f"cluster {added.name} exists already")
        if not added.traits.joined:
            raise MisuseError(f"cluster {added.name} has a status, but no true Joined condition")
        self._world.put(kinds.CLUSTER, added.name, added)
        # An earlier cluster of that name may have left reservations behind.
        if reserved := self._world.capacity.reserved(added.name, self._runner.now):
            self._charge(added.name, Demand.of_request(reserved), -1)

    def remove_cluster(self, name: str) -> None:
        """Remove a cluster, together with its NodeReport and its part of every placement."""
        self._need_cluster(name)
        for obj in filter(None, map(self._world.object, list(self._world.indexes.by_cluster[name]))):
            self._shift(obj, name, -self._world.replicas_by_cluster(obj)[name], {})
        self._world.put(kinds.CLUSTER, name, None)
        self._world.put(kinds.NODE_REPORT, name, None)

    def workloads(self, cluster: str | None = None) -> list[str]:
        """The names of the federated objects, sorted: all of them, or those on one cluster."""
        if cluster is not None:
            self._need_cluster(cluster)
        return sorted(self._world.objects if cluster is None else self._world.indexes.by_cluster[cluster])

    def placement(self, workload: str) -> dict[str, int | None]:
        """Each cluster's replicas, or None where the workload is duplicated."""
        return self._world.counts(self._object(workload))

    def check(self, workload: str, cluster: str, replicas: int | None = None) -> None:
        """Raises `RefusedError` unless `schedule` would succeed."""
        resolved, count = self._request(workload, replicas)
        self._need_cluster(cluster)
        cycle = resolved.cycle(self._runner.now)
        asked = cycle.index.named([cluster])
        passed, selection = self._runner.finish(_admission.admit(resolved, cycle, asked, count))
        if not passed.any():
            raise _admission.refusals(cycle, selection, asked, count)[cluster]

    def schedule(self, workload: str, cluster: str, replicas: int | None = None) -> None:
        """Add replicas, one by default, or a whole copy of a duplicated workload, and reserve what they request."""
        self.check(workload, cluster, replicas)
        self._add(*self._request(workload, replicas), cluster)

    def schedule_anywhere(
        self, workload: str, replicas: int | None = None, *, accept: Callable[[ClusterInfo], bool] | None = None
    ) -> str:
        """Schedule on the first cluster that passes and is accepted. The search is round-robin, in order of name."""
        resolved, count = self._request(workload, replicas)
        cycle = resolved.cycle(self._runner.now)
        passed, selection = self._runner.finish(_admission.admit(resolved, cycle, cycle.index.all, count))
        passing = [cycle.index.names[position] for position in np.flatnonzero(passed).tolist()]
        for name in sorted(passing, key=lambda name: name <= self._last_hit):
            if accept is None or accept(self.cluster(name)):
                self._add(resolved, count, name)
                self._undo_log.record(partial(setattr, self, "_last_hit", self._last_hit))
                self._last_hit = name
                return name
        declined = {name: RefusedError(name, "accept", ("the caller's function declined it",)) for name in passing}
        refusals = _admission.refusals(cycle, selection, cycle.index.all, count) | declined
        raise NoClusterError(dict(sorted(refusals.items())))

    def unschedule(self, workload: str, cluster: str, replicas: int | None = None) -> None:
        """Take replicas off a cluster, all of them by default, and free what they request."""
        obj = self._object(workload)
        counts = self._world.counts(obj)
        if cluster not in counts:
            raise MisuseError(f"{workload} is not on cluster {cluster}")
        running = obj.running(counts)[cluster]
        if replicas is not None and (counts[cluster] is None or not _is_count(replicas) or replicas > running):
            has = "is duplicated" if counts[cluster] is None else f"has {running} replicas on {cluster}"
            raise MisuseError(f"{replicas!r} replicas cannot be taken off: {workload} {has}")
        left = running - (running if replicas is None else replicas)
        self._shift(obj, cluster, left - running, {cluster: left} if left else {})

    def _request(self, workload: str, replicas: int | None) -> tuple[ResolvedObject, int]:
        resolved = ResolvedObject.find(self._world, self._object(workload).key)
        if resolved.policy is None:
            raise MisuseError(f"{workload} has no policy label")
        if replicas is not None and not (resolved.is_divided and _is_count(replicas)):
            rule = "must be an integer, 1 or more" if resolved.is_divided else "is only for a divided workload"
            raise MisuseError(f"replicas {rule}")
        return resolved, (replicas or 1) if resolved.is_divided else resolved.obj.copy_size

    def _add(self, resolved: ResolvedObject, count: int, cluster: str) -> None:
        total = self._world.replicas_by_cluster(resolved.obj).get(cluster, 0) + count
        self._shift(resolved.obj, cluster, count, {cluster: total if resolved.is_divided else None})

    def _shift(self, obj: FederatedObject, cluster: str, gain: int, entry: Mapping[str, int | None]) -> None:
        """Replace the object's entry for a cluster (an empty one removes it), and charge the replicas gained."""
        world = self._world
        config = world.type_config(obj.template.type_id)
        counts = {name: count for name, count in world.counts(obj).items() if name != cluster} | dict(entry)
        spec = obj.entries.spec_patch(
            counts, config.replicas_pointer if config else "", obj.entries.starts(), obj.entries.completions()
        )
        world.put(obj.kind, obj.key, obj.patched({"spec": spec}))
        self._charge(cluster, obj.template.demand, gain)

    def _charge(self, cluster: str, demand: Demand, replicas: int) -> None:
        capacity = self._world.capacity
        capacity.charge(cluster, demand, replicas)
        self._undo_log.record(partial(capacity.charge, cluster, demand, -replicas))

    def _object(self, workload: str) -> FederatedObject:
        if workload not in self._keys:
            try:
                self._keys[workload] = names.object_key(self._world, workload)
            except InputError as error:
                raise MisuseError(str(error)) from None
        obj = self._world.objects[self._keys[workload]]
        if not isinstance(obj, FederatedObject):
            raise InputError(f"{workload} cannot be read: {obj.problem}")
        return obj

    def _has_cluster(self, name: str) -> bool:
        return name in self._world.clusters and self._world.clusters[name].traits.joined

    def _need_cluster(self, name: str) -> None:
        if not self._has_cluster(name):
            raise MisuseError(f"there is no joined cluster {name}")

    def _need_fork(self) -> None:
        if not self._undo_log.marks:
            raise MisuseError("no fork is open")


def _is_count(replicas: object) -> bool:
    return type(replicas) is int and 0 < replicas < 2**31


def _options(katalyst: bool, guard: bool) -> Options:
    return Options(
        katalyst, installed_plugins=frozenset(discovery.entry_points()), guard=frozenset(Rule if guard else ())
    )
