"""Event handlers that turn each change in the cache into Placements and clusters to reconcile."""

import asyncio
import logging
from typing import Any

from kubeadmiral_py.api import kinds, placements
from kubeadmiral_py.api.kinds import Kind, Manifest
from kubeadmiral_py.api.podspec import dig
from kubeadmiral_py.argocd import clusters, conditions
from kubeadmiral_py.argocd.application_sets import Generator
from kubeadmiral_py.argocd.applications import Application
from kubeadmiral_py.argocd.cache import OBJECT_SUFFIX, PERMIT_NAME, Cache
from kubeadmiral_py.argocd.clusters import Clusters
from kubeadmiral_py.argocd.config import Config
from kubeadmiral_py.argocd.delivery import Deliveries
from kubeadmiral_py.argocd.last_copies import LastCopies
from kubeadmiral_py.argocd.loop import Loop, Reconcile
from kubeadmiral_py.argocd.permit import Permit
from kubeadmiral_py.argocd.placements import Placements
from kubeadmiral_py.argocd.record import DeferredWrites
from kubeadmiral_py.argocd.recovery import Recovery
from kubeadmiral_py.argocd.reports import Reports
from kubeadmiral_py.argocd.secrets import ClusterSecret
from kubeadmiral_py.argocd.traffic import Weights
from kubeadmiral_py.argocd.writer import Writer
from kubeadmiral_py.engine import QueueClass
from kubeadmiral_py.kube.client import Client
from kubeadmiral_py.kube.transport import Guard

log = logging.getLogger(__name__)

_SWEEP_DELAY = 0.1  # batches a burst of changes that each requeue every Placement


class Passes:
    """A loop each for Placements, clusters, reports, the permit and the type config. `begin` starts them."""

    def __init__(self, client: Client, cache: Cache, config: Config, may_write: Guard) -> None:
        self._cache, self._clock = cache, client.transport.clock
        self.is_active = self.sweep_is_due = False
        self._joining: set[str] = set()  # the clusters whose Secrets have yet to be acted on
        self._fleet_is_whole = asyncio.Event()

        writer = self._writer = Writer(client, cache, may_write)
        self.clusters = Clusters(cache, writer, config, self._clock)
        deferred_writes = DeferredWrites(self._clock, lambda name: self._placement_loop.add(name, QueueClass.BACKLOG))
        recovery = Recovery(cache, self.clusters, client)
        self.reports = Reports(
            cache.workload_reports, config.stale_after, self._clock, lambda name: self._placement_loop.add(name)
        )
        self._permit = Permit(cache, writer, self._clock, lambda name: self._permit_loop.add(name))
        self._placements = Placements(
            cache,
            writer,
            self.clusters,
            recovery,
            deferred_writes,
            LastCopies(self._clock),
            Deliveries(cache, self.reports),
            Weights(cache),
            self._permit,
            self._clock,
            self._fleet_is_whole,
        )

        def loop(what: str, reconcile: Reconcile) -> Loop:
            return Loop(what, reconcile, config.workers, lambda: self.is_active, self._clock)

        self._placement_loop: Loop = loop("placement", self._placements.reconcile)
        self._cluster_loop = loop("cluster", self._reconcile_cluster)
        self._type_loop = loop("typeConfig", self._keep_type_config)
        self._report_loop = loop("cluster", self.reports.reconcile)
        self._permit_loop: Loop = loop("permit", self._permit.reconcile)
        self.loops = (self._placement_loop, self._cluster_loop, self._report_loop, self._permit_loop, self._type_loop)
        cache.listeners.append(self._changed)

    def begin(self) -> None:
        """Start working, and queue every cluster and Placement."""
        self.is_active = True
        self._type_loop.add(placements.TYPE_CONFIG_NAME)
        for name in {*self._cache.placements, *self._cache.labelled()}:
            self._permit.update(name)
        self._permit_loop.add(PERMIT_NAME)
        self._fleet_is_whole.set()
        for name in {*self._cache.clusters, *(secret.cluster for secret in self._cache.secrets.values())} - {""}:
            self._join(name)
            if name not in self._cache.clusters:  # it may have been deleted while no bridge was running
                self._recreate_objects_on(name)
        for name in self._cache.workload_reports:
            self._report_loop.add(name)
        self._sweep()

    def pause(self) -> None:
        self.is_active = False
        self._joining.clear()
        self._fleet_is_whole.set()

    def _changed(self, kind: Kind, name: str, old: Any, new: Any) -> None:
        self._writer.seen(kind, name)
        if kind is kinds.PLACEMENT:
            self._placement_changed(name, old, new)
        elif kind in (kinds.OBJECT, kinds.STATUS):
            if kind is kinds.OBJECT:
                self._placements.last_copies.object_changed(name.removesuffix(OBJECT_SUFFIX), old, new)
            self._placement_loop.add(name.removesuffix(OBJECT_SUFFIX))
        elif kind is kinds.APPLICATION:
            self._application_changed(old, new)
        elif kind is kinds.APPLICATION_SET:
            if new is None:
                self._placements.recovery.remembered.pop(name, None)
            self._application_set_changed((*(old or ()), *(new or ())))
        elif kind is kinds.WORKLOAD_REPORT:
            self._report_loop.add(name)
        elif kind is kinds.DELETION_PERMIT:
            self._permit_loop.add(PERMIT_NAME)
        elif kind is kinds.SECRET:
            self._secret_changed(name, old, new)
        elif kind is kinds.NODE_REPORT:
            self._cluster_loop.add(name)
        elif kind is kinds.CLUSTER:
            self._cluster_changed(name, old, new)
        else:
            self._type_loop.add(placements.TYPE_CONFIG_NAME)
            self._sweep_soon()

    def _placement_changed(self, name: str, old: Manifest | None, new: Manifest | None) -> None:
        if new is None and self.is_active:
            self._placements.deleted.add(name)
        self._permit.update(name)  # Argo CD may read the decisions at once
        is_edit = not (old and new) or old["metadata"]["generation"] != new["metadata"]["generation"]
        self._placement_loop.add(name, QueueClass.AFFECTED if is_edit else QueueClass.BACKLOG)

    def _application_changed(self, old: Application | None, new: Application | None) -> None:
        for application in filter(None, (old, new)):
            selected = (each.placement for each in self._cache.application_sets.get(application.owner, ()))
            for placement in {application.placement, *selected} - {""}:
                self._placement_loop.add(placement)
        if new and new.contact != (old and old.contact):
            self._cluster_loop.add(self._cache.cluster_of(new))

    def _application_set_changed(self, generators: tuple[Generator, ...]) -> None:
        selected = {each.placement for each in generators}
        for placement in selected - {""}:
            self._placement_loop.add(placement)
        if "" in selected or len(self._cache.application_sets) <= 1:
            self._sweep_soon()

    def _cluster_changed(self, name: str, old: Manifest | None, new: Manifest | None) -> None:
        self._cluster_loop.add(name)
        if old and new is None and self.clusters.is_ours(old):
            self._cluster_deleted(name, old)
            for ignored in list(self.clusters.problems):  # one may have waited for this name to go
                self._cluster_loop.add(ignored)
        if not (old and new) or clusters.is_ready(old) != clusters.is_ready(new):
            self._sweep_soon()
        if _traffic_state(old) != _traffic_state(new):
            self._placements.weights.cluster_changed(name)
            for placement in self.reports.readers(name):
                self._placement_loop.add(placement)

    def _secret_changed(self, name: str, old: ClusterSecret | None, new: ClusterSecret | None) -> None:
        if new and not new.cluster:
            log.warning("a cluster Secret is ignored, as it has no name that can be read", extra={"secret": name})
        if old and old.cluster and self._cache.secret_name(old.cluster) is None:
            self.clusters.secret_went(old.cluster)
        if new and new.cluster and self.is_active and new.cluster not in self._cache.clusters:
            self._recreate_objects_on(new.cluster)  # it is back, and some decisions may have outlasted it
        for cluster in {*self.clusters.problems, *(secret.cluster for secret in (old, new) if secret)} - {""}:
            self._join(cluster)
        self._sweep_soon()

    def _cluster_deleted(self, cluster: str, manifest: Manifest) -> None:
        """Undo the deletion of a FederatedCluster whose Secret exists, and whatever the scheduler did about it."""
        if self.is_active and self.clusters.argo_name(cluster):
            self.clusters.keep_taints(manifest)
            self._join(cluster)
            self._recreate_objects_on(cluster)

    def _recreate_objects_on(self, cluster: str) -> None:
        argo_name = self.clusters.argo_name(cluster)
        for name, placement in self._cache.placements.items():
            if argo_name in placements.decisions(placement):
                self._placements.to_recreate.add(name)

    def _join(self, cluster: str) -> None:
        if self.is_active:
            self._joining.add(cluster)
            self._fleet_is_whole.clear()
            self._cluster_loop.add(cluster)

    def _sweep_soon(self) -> None:
        if self.is_active and not self.sweep_is_due:
            self.sweep_is_due = True
            self._clock.call_later(_SWEEP_DELAY, self._sweep)

    def _sweep(self) -> None:
        self.sweep_is_due = False
        left = (name.removesuffix(OBJECT_SUFFIX) for name in (*self._cache.objects, *self._cache.statuses))
        for name in (*self._cache.placements, *left, *self._cache.labelled()):
            self._placement_loop.add(name, QueueClass.BACKLOG)

    async def _reconcile_cluster(self, name: str) -> float | None:
        try:
            return await self.clusters.reconcile(name)
        finally:
            self._joining.discard(name)
            if not self._joining:
                self._fleet_is_whole.set()

    async def _keep_type_config(self, name: str) -> None:
        """Create the Placements' FederatedTypeConfig if it is missing. With the chart, Helm creates it instead."""
        if name not in self._cache.stores[kinds.TYPE_CONFIG]:
            await self._writer.create(kinds.TYPE_CONFIG, placements.type_config())


def _traffic_state(cluster: Manifest | None) -> object:
    """What the traffic weights read of a cluster."""
    taints, deleted = dig(cluster, ("spec", "taints")), dig(cluster, ("metadata", "deletionTimestamp"))
    return cluster and (taints, deleted, conditions.find(cluster, "Ready").get("status"))
