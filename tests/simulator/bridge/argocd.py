"""Argo CD: the ApplicationSets of each Placement, and the controller that syncs and deletes their Applications."""

import math
from collections import Counter
from dataclasses import dataclass, field

from kubeadmiral_py.api import keys, kinds, placements, times
from kubeadmiral_py.argocd.applications import HEALTHY, PROGRESSING
from kubeadmiral_py.argocd.cache import PERMIT_NAME
from tests.simulator import checks
from tests.simulator.bridge.checks import ON_DECISION, Change
from tests.simulator.bridge.objects import NAMESPACE, Placement
from tests.simulator.bridge.servers import Server
from tests.simulator.objects import GRACE_PERIOD
from tests.simulator.rollouts import READY
from tests.support.argocd import by_label, by_name

_AUTOSCALER = {"group": "autoscaling", "kind": "HorizontalPodAutoscaler", "namespace": "shop"}


@dataclass(eq=False)
class ApplicationSet:
    name: str
    obj: Placement
    parts: list
    delay: int  # until its generator's next poll
    is_plain: bool = False  # its template has no label, and takes no count


@dataclass(eq=False)
class Application:
    owner: ApplicationSet
    cluster: str
    server: Server
    replicas: int
    placement: str  # its label
    status: dict = field(default_factory=dict)
    is_deleting: bool = False
    gone_at: float = math.inf  # when its last pods will have stopped

    @property
    def obj(self):
        return self.owner.obj

    @property
    def name(self):
        return f"{self.owner.name}-{self.cluster}"

    def source(self):
        if self.owner.is_plain:
            return {"path": self.owner.name}
        if (counted := self.owner.parts[0]).maximum:
            return {"kustomize": {"patches": [{"patch": f"minReplicas: {self.replicas}"}]}}
        return {"kustomize": {"namespace": "shop", "replicas": [{"name": counted.name, "count": self.replicas}]}}

    def manifest(self):
        metadata = {"labels": {keys.PLACEMENT_LABEL: self.placement}}
        metadata["ownerReferences"] = [{"kind": kinds.APPLICATION_SET.name, "name": self.owner.name}]
        metadata["finalizers"] = ["resources-finalizer.argocd.argoproj.io"]
        metadata["annotations"] = {keys.APPLICATION_REPLICAS: str(self.replicas)}
        metadata |= {"labels": {}, "annotations": {}} if self.owner.is_plain else {}
        metadata |= {"deletionTimestamp": times.format_time(0)} if self.is_deleting else {}
        spec = {"destination": {"name": self.cluster}, "source": self.source()}
        return kinds.APPLICATION.manifest(self.name, NAMESPACE, metadata=metadata, spec=spec, status=self.status)


class ArgoCDControllers:
    """It creates a missing namespace, heals what was deleted, and reports from its cache on a dead cluster."""

    def __init__(self, sim, selects_by_name):
        self._sim, self._clock, self._hub = sim, sim.clock, sim.client.apart
        self.faults = Counter()  # "stalled" or "not generating"
        self._selects_by_name, self._sets = selects_by_name, []
        self.applications = {}  # by ApplicationSet and cluster
        self._hub.watchers.append(self)

    def add(self, application_set):
        self._sets.append(application_set)
        self.select(application_set.obj)

    def select(self, obj):
        """Point its ApplicationSets at the Placement's present name."""
        spec = {"generators": [(by_name if self._selects_by_name else by_label)(obj.name)]}
        for each in (each for each in self._sets if each.obj is obj):
            self._hub.put(kinds.APPLICATION_SET, kinds.APPLICATION_SET.manifest(each.name, NAMESPACE, spec=spec))
        self._read(obj)

    def changed(self, kind, key):
        if kind is kinds.DELETION_PERMIT:
            self._poll()
        if kind is kinds.SECRET:
            self._poll()
            self.look_again()
        for obj in self._sim.objects.values() if kind is kinds.PLACEMENT else ():
            if obj.own_key == key and (manifest := self._hub.get(kind, key)):
                obj.exports.append(manifest)
                self._read(obj)

    def _decisions(self, obj):
        """None if the generator fails, which changes nothing."""
        manifest = self._hub.get(kinds.PLACEMENT, obj.own_key)
        if not (manifest and "decisions" in manifest["status"]):
            return None
        is_selected = self._selects_by_name or keys.DECIDED_LABEL in manifest["metadata"].get("labels", {})
        return placements.decisions(manifest) if is_selected else None

    def _read(self, obj):
        if (decided := self._decisions(obj)) not in (None, obj.decisions):
            truth = self._sim.truth(obj.key)
            self._sim.note(f"  {obj.own_key} is decided: {obj.decisions} -> {decided}; {truth}", obj.key)
            checks.run(ON_DECISION, Change(self._sim, obj, decided))
            stored = self._sim.hub.get(obj.kind, obj.key)
            unpublished = decided.keys() - obj.written(stored).keys() if stored else set()
            obj.decisions = decided
            obj.used_consent = unpublished if "*" in obj.used_consent else unpublished & obj.used_consent
        self._poll()

    def _poll(self):
        for each in self._sets:
            self._clock.call_once(each.delay, self._generate, each)

    def fault(self, name, change):
        self.faults[name] += change
        self._poll()
        self.look_again()

    def look_again(self):
        self._clock.call_once(self._sim.lags.delivery, self._sync)
        self._clock.call_once(self._sim.lags.status, self._refresh)

    def sync_soon(self, _):
        self.look_again()

    collect_soon = sync_soon

    def _generate(self, owner):
        """A cluster that has no Secret gets no Application, and what the deleted one delivered is left running."""
        if self.faults["not generating"] or (decided := self._decisions(owner.obj)) is None:
            return
        for name, count in decided.items():
            if (server := self._sim.server(name)).has_secret:
                self.applications.setdefault((owner, name), Application(owner, name, server, count, owner.obj.name))
        for application in [each for each in self.applications.values() if each.owner is owner]:
            if not application.server.has_secret:
                self._forget(application)
                continue
            if application.cluster not in decided:
                application.is_deleting = application.is_deleting or self.is_admitted(application)
            elif not application.is_deleting:
                application.replicas, application.placement = decided[application.cluster], owner.obj.name
            self._store(application)

    def is_admitted(self, application):
        """What the chart's admission policy says to its deletion."""
        uid = self._hub.get(kinds.APPLICATION, kinds.make_key(NAMESPACE, application.name))["metadata"]["uid"]
        permitted = self._hub.get(kinds.DELETION_PERMIT, kinds.make_key(NAMESPACE, PERMIT_NAME))["spec"]
        return application.owner.is_plain or uid in permitted["applicationUids"]

    def _sync(self):
        for application in [] if self.faults["stalled"] else list(self.applications.values()):
            if application.server.is_reachable and application.server.has_secret:
                (self._delete if application.is_deleting else self._apply)(application)

    def _apply(self, application):
        obj, server, compared = application.obj, application.server, {"source": application.source()}
        parts = sorted(application.owner.parts, key=lambda part: part.name)
        is_synced = application.status.get("sync", {}).get("comparedTo") == compared
        refused = [part for part in parts if server.refuses(part)]
        if is_synced and all(part.key in server.copies or part in refused for part in parts):
            return
        for part in (each for each in parts if each not in refused):
            server.apply(part, obj.count_of(part, application.replicas))
        application.status = {
            "sync": {"status": "OutOfSync" if refused else "Synced", "comparedTo": compared},
            "operationState": {
                "phase": "Failed" if refused else "Succeeded",
                "finishedAt": times.format_time(self._clock.time()),
            },
            "resources": [
                {"group": part.sort.resource["group"], "kind": part.sort.kind}
                | {"namespace": part.namespace, "name": part.name}
                for part in parts
            ]
            + [_AUTOSCALER | {"name": part.name} for part in parts if part.maximum],
        }
        self._assess(application)

    def _delete(self, application):
        if application.gone_at == math.inf:
            for part in application.owner.parts:
                application.server.delete(part)
            application.gone_at = self._clock.now + GRACE_PERIOD
            self._clock.call_later(GRACE_PERIOD, self.look_again)
        elif self._clock.now >= application.gone_at:
            self._forget(application)
            self._poll()

    def _forget(self, application):
        del self.applications[application.owner, application.cluster]
        self._hub.delete(kinds.APPLICATION, kinds.make_key(NAMESPACE, application.name))

    def _refresh(self):
        for application in self.applications.values():
            if application.server.is_reachable and application.server.has_secret and application.status:
                self._assess(application)

    def _assess(self, application):
        copies = [application.server.copies.get(part.key) for part in application.owner.parts]
        for copy in () if self._sim.has_agents else filter(None, copies):
            copy.collected()
        is_healthy = all(copy and copy.pods.count(READY) >= copy.pods.replicas for copy in copies)
        health = HEALTHY if is_healthy else PROGRESSING if all(copies) else "Missing"
        application.status = application.status | {"health": {"status": health}}
        self._store(application)

    def _store(self, application):
        manifest = application.manifest()
        if stored := self._hub.get(kinds.APPLICATION, kinds.key_of(manifest)):
            is_changed = self._hub.patch(kinds.APPLICATION, kinds.key_of(manifest), manifest) is not stored
        else:
            is_changed = self._hub.put(kinds.APPLICATION, manifest)
        if is_changed:
            self.look_again()
