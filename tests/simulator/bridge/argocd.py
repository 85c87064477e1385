"""Argo CD: an ApplicationSet for each Placement, and the controller that syncs and deletes their Applications."""

import math
from collections import Counter
from dataclasses import dataclass, field

from kubeadmiral_py.api import keys, kinds, placements, times
from kubeadmiral_py.argocd.applications import HEALTHY, PROGRESSING
from tests.simulator import checks
from tests.simulator.bridge.checks import ON_DECISION, Change
from tests.simulator.bridge.objects import NAMESPACE, Placement
from tests.simulator.bridge.servers import Server
from tests.simulator.objects import GRACE_PERIOD
from tests.simulator.rollouts import READY


@dataclass(eq=False)
class Application:
    obj: Placement
    cluster: str
    server: Server
    replicas: int
    status: dict = field(default_factory=dict)
    is_deleting: bool = False
    gone_at: float = math.inf  # when its last pods will have stopped

    @property
    def name(self):
        return f"{self.obj.name}-{self.cluster}"

    def source(self):
        counted = [{"name": self.obj.parts[0].name, "count": self.replicas}]
        return {"kustomize": {"namespace": "shop", "replicas": counted}}

    def manifest(self):
        metadata = {"labels": {keys.PLACEMENT_LABEL: self.obj.name}}
        metadata["annotations"] = {keys.APPLICATION_REPLICAS: str(self.replicas)}
        metadata |= {"deletionTimestamp": times.format_time(0)} if self.is_deleting else {}
        spec = {"destination": {"name": self.cluster}, "source": self.source()}
        return kinds.APPLICATION.manifest(self.name, NAMESPACE, metadata=metadata, spec=spec, status=self.status)


class ArgoCDControllers:
    """It creates a missing namespace, heals what was deleted, and reports from its cache on a dead cluster."""

    def __init__(self, sim):
        self._sim, self._clock, self._hub = sim, sim.clock, sim.client.apart
        self.faults = Counter()  # "stalled"
        self.applications = {}  # by Placement and cluster
        self._hub.watchers.append(self)

    def changed(self, kind, key):
        if kind is not kinds.PLACEMENT or not (manifest := self._hub.get(kind, key)):
            return
        (obj,) = (each for each in self._sim.objects.values() if each.own_key == key)
        obj.exports.append(manifest)
        if "decisions" in manifest["status"] and (decided := placements.decisions(manifest)) != obj.decisions:
            self._sim.note(f"  {key} is decided: {obj.decisions} -> {decided}; {self._sim.truth(obj.key)}", obj.key)
            checks.run(ON_DECISION, Change(self._sim, obj, decided))
            obj.decisions, obj.used_consent = decided, set()
        self._clock.call_once(self._sim.lags.delivery, self._generate)

    def fault(self, name, change):
        self.faults[name] += change
        self.look_again()

    def look_again(self):
        self._clock.call_once(self._sim.lags.delivery, self._sync)
        self._clock.call_once(self._sim.lags.status, self._refresh)

    def sync_soon(self, _):
        self.look_again()

    collect_soon = sync_soon

    def _generate(self):
        """A generator that finds no labelled list of decisions fails, which changes nothing."""
        for obj in self._sim.objects.values():
            manifest = self._hub.get(kinds.PLACEMENT, obj.own_key)
            if not (manifest and keys.DECIDED_LABEL in manifest["metadata"].get("labels", {})):
                continue
            for name, count in obj.decisions.items():
                self.applications.setdefault((obj, name), Application(obj, name, self._sim.server(name), count))
            for application in (each for each in self.applications.values() if each.obj is obj):
                application.is_deleting |= application.cluster not in obj.decisions
                if not application.is_deleting:
                    application.replicas = obj.decisions[application.cluster]
                self._store(application)

    def _sync(self):
        for application in [] if self.faults["stalled"] else list(self.applications.values()):
            if application.server.is_reachable:
                (self._delete if application.is_deleting else self._apply)(application)

    def _apply(self, application):
        obj, server, compared = application.obj, application.server, {"source": application.source()}
        is_synced = application.status.get("sync", {}).get("comparedTo") == compared
        if is_synced and all(part.key in server.copies for part in obj.parts):
            return
        for part in obj.parts:
            server.apply(part, obj.count_of(part, application.replicas))
        application.status = {
            "sync": {"status": "Synced", "comparedTo": compared},
            "operationState": {"phase": "Succeeded", "finishedAt": times.format_time(self._clock.time())},
            "resources": [
                {"group": part.sort.resource["group"], "kind": part.sort.kind}
                | {"namespace": part.namespace, "name": part.name}
                for part in obj.parts
            ],
        }
        self._assess(application)

    def _delete(self, application):
        if application.gone_at == math.inf:
            for part in application.obj.parts:
                application.server.delete(part)
            application.gone_at = self._clock.now + GRACE_PERIOD
            self._clock.call_later(GRACE_PERIOD, self.look_again)
        elif self._clock.now >= application.gone_at:
            del self.applications[application.obj, application.cluster]
            self._hub.delete(kinds.APPLICATION, kinds.make_key(NAMESPACE, application.name))
            self._clock.call_once(self._sim.lags.delivery, self._generate)

    def _refresh(self):
        for application in self.applications.values():
            if application.server.is_reachable and application.status:
                self._assess(application)

    def _assess(self, application):
        copies = [application.server.copies.get(part.key) for part in application.obj.parts]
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
