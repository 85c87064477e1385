"""The watched objects that the bridge works from."""

import logging
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import msgspec

from kubeadmiral_py.api import kinds, placements
from kubeadmiral_py.api.kinds import Kind, Manifest
from kubeadmiral_py.api.podspec import Request, dig
from kubeadmiral_py.argocd import application_sets, secrets
from kubeadmiral_py.argocd.application_sets import Generator
from kubeadmiral_py.argocd.applications import Application
from kubeadmiral_py.argocd.config import Config
from kubeadmiral_py.argocd.reports import Report
from kubeadmiral_py.argocd.secrets import ClusterSecret
from kubeadmiral_py.engine import NodeReport, parsing
from kubeadmiral_py.kube.client import Client, Scope
from kubeadmiral_py.kube.reflector import Item
from kubeadmiral_py.runtime.informers import Informers, Watch

log = logging.getLogger(__name__)

PERMIT_NAME = "kubeadmiral-py"
OBJECT_SUFFIX = f"-{placements.TYPE_CONFIG_NAME}"


class Totals(NamedTuple):
    """A NodeReport, summed. One that cannot be read has no time."""

    observed: float | None
    allocatable: Request
    free: Request


def _manifest(body: msgspec.Raw) -> Manifest:
    manifest: Manifest = msgspec.json.decode(body)
    manifest["metadata"].pop("managedFields", None)
    return manifest


def _totals(body: msgspec.Raw) -> Totals:
    report = parsing.parse_live(kinds.NODE_REPORT, body)
    if not isinstance(report, NodeReport):
        return Totals(None, {}, {})
    return Totals(report.observed, report.total_allocatable, report.total_free)


def _profile_of(body: msgspec.Raw) -> str:
    return dig(_manifest(body), ("spec", "schedulingProfile")) or ""


class _Watched(NamedTuple):
    parse: Callable[..., Any]
    selector: str = ""
    optional: bool = False


_WATCHED = {
    kinds.PLACEMENT: _Watched(_manifest),
    kinds.OBJECT: _Watched(_manifest),
    kinds.STATUS: _Watched(_manifest),
    kinds.CLUSTER: _Watched(_manifest),
    kinds.SECRET: _Watched(ClusterSecret.of, secrets.SELECTOR),
    kinds.APPLICATION: _Watched(lambda body: Application.of(_manifest(body)), optional=True),
    kinds.APPLICATION_SET: _Watched(application_sets.generators, optional=True),
    kinds.NODE_REPORT: _Watched(_totals, optional=True),
    kinds.WORKLOAD_REPORT: _Watched(Report.of, optional=True),
    kinds.DELETION_PERMIT: _Watched(_manifest, optional=True),
    kinds.POLICY: _Watched(_profile_of),
    kinds.CLUSTER_POLICY: _Watched(_profile_of),
    kinds.PROFILE: _Watched(lambda _: True),
    kinds.TYPE_CONFIG: _Watched(lambda _: True),
}


class Cache(Informers):
    """A store for each kind. Objects are stored by name, since every namespaced one is in Argo CD's namespace."""

    def __init__(self, client: Client, config: Config) -> None:
        self.namespace = config.namespace
        watches = (
            Watch(Scope(kind, self.namespace if kind.namespaced else "", row.selector), row.optional)
            for kind, row in _WATCHED.items()
        )
        super().__init__(client, watches, config.watch_seconds)
        self.stores: dict[Kind, dict[str, Any]] = {kind: {} for kind in _WATCHED}
        self.placements: dict[str, Manifest] = self.stores[kinds.PLACEMENT]
        self.objects: dict[str, Manifest] = self.stores[kinds.OBJECT]
        self.statuses: dict[str, Manifest] = self.stores[kinds.STATUS]
        self.clusters: dict[str, Manifest] = self.stores[kinds.CLUSTER]
        self.secrets: dict[str, ClusterSecret] = self.stores[kinds.SECRET]
        self.reports: dict[str, Totals] = self.stores[kinds.NODE_REPORT]
        self.workload_reports: dict[str, Report] = self.stores[kinds.WORKLOAD_REPORT]
        self.application_sets: dict[str, tuple[Generator, ...]] = self.stores[kinds.APPLICATION_SET]
        self.permitted: frozenset[str] = frozenset()  # the UIDs in the DeletionPermit
        self._contacts: dict[str, float] = {}  # by cluster
        self._applications: dict[str, dict[str, Application]] = {}  # by Placement
        self._generated: dict[str, dict[str, Application]] = {}  # by ApplicationSet
        self._selectors: dict[str, dict[str, tuple[Generator, ...]]] = {}  # ApplicationSets, by `Generator.placement`
        self._secret_indexes: tuple[dict[str, str], dict[bytes, str]] | None = None

    def key(self, kind: Kind, name: str) -> str:
        return kinds.make_key(self.namespace if kind.namespaced else "", name)

    def applications(self, placement: str) -> list[Application]:
        return list(self._applications.get(placement, {}).values())

    def labelled(self) -> list[str]:
        """The Placements that Applications name, whether or not they exist."""
        return sorted(filter(None, self._applications))

    def generated_by(self, application_set: str) -> Iterable[Application]:
        return self._generated.get(application_set, {}).values()

    def is_being_deleted(self, application_set: str) -> bool:
        return any(each.is_being_deleted for each in self.application_sets.get(application_set, ()))

    def selecting(self, placement: str, labels: dict[str, str]) -> list[str]:
        """The ApplicationSets that select the Placement with this name and these labels."""
        found = self._selectors.get(placement, {}) | self._selectors.get("", {})
        return [name for name, generators in found.items() if any(g.selects(placement, labels) for g in generators)]

    def secret_name(self, cluster: str) -> str | None:
        """The Secret that a FederatedCluster of this name stands for. Of several, the first by name."""
        return self._indexes()[0].get(cluster)

    def destination(self, application: Application) -> str | None:
        """Argo CD's name for the Application's cluster. None if it gives an address that no Secret has."""
        return application.destination or self._indexes()[1].get(application.address)

    def cluster_of(self, application: Application) -> str:
        """The name of the FederatedCluster that the Application is for."""
        return placements.cluster_name(self.destination(application) or "")

    def last_contact(self, cluster: str) -> float:
        """The last time at which Argo CD certainly reached the cluster, or 0."""
        return self._contacts.get(cluster, 0)

    def _indexes(self) -> tuple[dict[str, str], dict[bytes, str]]:
        if self._secret_indexes is None:
            named = [(name, secret) for name, secret in sorted(self.secrets.items(), reverse=True) if secret.cluster]
            self._secret_indexes = {s.cluster: name for name, s in named}, {s.address: s.argo_name for _, s in named}
        return self._secret_indexes

    def put(self, kind: Kind, item: Item) -> None:
        name = kinds.split_key(item.key)[1]
        if kind in (kinds.OBJECT, kinds.STATUS) and not name.endswith(OBJECT_SUFFIX):
            return
        earlier = (self.workload_reports.get(name),) if kind is kinds.WORKLOAD_REPORT else ()
        try:
            value = _WATCHED[kind].parse(item.body, *earlier)
        except (ValueError, RecursionError) as error:
            # Keep the previous version. Log only the error's type, since its text might quote a Secret.
            why = type(error).__name__
            log.warning("an object cannot be read", extra={"kind": kind.name, "object": item.key, "why": why})
            return
        self._store(kind, name, value)

    def remove(self, kind: Kind, key: str) -> None:
        self._store(kind, kinds.split_key(key)[1], None)

    def known(self, kind: Kind) -> Iterable[str]:
        return [self.key(kind, name) for name in self.stores[kind]]

    def _store(self, kind: Kind, name: str, new: Any) -> None:
        store = self.stores[kind]
        if (old := store.get(name)) == new:
            return
        if new is None:
            del store[name]
        else:
            store[name] = new
        if kind is kinds.SECRET:
            self._secret_indexes = None
        elif kind is kinds.DELETION_PERMIT and name == PERMIT_NAME:
            self.permitted = frozenset(new["spec"]["applicationUids"] if new else ())
        elif kind is kinds.APPLICATION:
            _reindex(self._applications, name, new, [old.placement] if old else [], [new.placement] if new else [])
            _reindex(self._generated, name, new, [old.owner] if old else [], [new.owner] if new else [])
            if new and new.contact > self.last_contact(cluster := self.cluster_of(new)):
                self._contacts[cluster] = new.contact
        elif kind is kinds.APPLICATION_SET:
            _reindex(self._selectors, name, new, {g.placement for g in old or ()}, {g.placement for g in new or ()})
        self.notify(kind, name, old, new)


def _reindex(index: dict[str, dict[str, Any]], name: str, value: Any, old: Iterable[str], new: Iterable[str]) -> None:
    """Move an object from under its old keys in an index to under its new ones."""
    for key in old:
        del index[key][name]
        if not index[key]:
            del index[key]
    for key in new:
        index.setdefault(key, {})[name] = value
