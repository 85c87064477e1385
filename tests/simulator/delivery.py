"""KubeAdmiral's override, sync and status controllers. They write what tests/observed shows."""

from collections import Counter, defaultdict

from kubeadmiral_py.api import keys, kinds, placements, times
from tests.simulator.rollouts import PENDING, READY

_OVERRIDER = keys.PREFIX + "overridepolicy-controller"


class Delivery:
    """What both ways of delivery share. A subclass has `send`, `entries` and `reaches`."""

    def __init__(self, sim):
        self._sim, self._hub = sim, sim.hub
        self.faults = Counter()  # "stalled", "no status", "no entries", "no fields", or ("error", cluster)
        self.tracked = defaultdict(dict)  # by key: the clusters that it was sent to, and has not been seen to leave

    def changed(self, kind, key):
        if kind in kinds.OBJECTS and self._hub.get(kind, key):
            self.sync_soon(self._sim.objects[key])

    def wrote(self, write):
        """The scheduler has changed a placement."""

    def sync_soon(self, obj):
        self._sim.clock.call_once(self._sim.lags.delivery, self._sync, obj)

    def collect_soon(self, obj):
        self._sim.clock.call_once(self._sim.lags.status, self._collect, obj)

    def look_again(self):
        for obj in self._sim.objects.values():
            self.sync_soon(obj)
            self.collect_soon(obj)

    def fault(self, name, change):
        self.faults[name] += change
        self.look_again()

    def _sync(self, obj):
        if not self.faults["stalled"]:
            self.send(obj)

    def _collect(self, obj):
        self._publish(obj, self.entries(obj))

    def _publish(self, obj, entries):
        kind = kinds.STATUS if obj.namespace else kinds.CLUSTER_STATUS
        if self.faults["no status"]:
            self._hub.delete(kind, obj.key)
            return
        entries = [] if self.faults["no entries"] else [self._spoilt(entry) for entry in entries]
        placed = obj.written(self._hub.object(obj.key))  # the run of a copy that was discarded does not count
        for entry in entries:
            if entry["cluster"] in placed and "conditions" in entry.get("collectedFields", {}).get("status", {}):
                obj.ended_on.add(entry["cluster"])
        stored, now = self._hub.get(kind, obj.key) or {}, times.format_time(self._sim.clock.time())
        entries = placements.dated(entries, stored, now) if obj.by_argocd else entries
        if stored.get("clusters") != entries:
            renewed = {"lastUpdateTime": now} if obj.by_argocd else {}
            self._hub.put(kind, kind.manifest(obj.name, obj.namespace, clusters=entries, **renewed))

    def _spoilt(self, entry):
        if self.faults["error", entry["cluster"]]:
            return {"cluster": entry["cluster"], "error": "cannot read the object"}
        if self.faults["no fields"] and "collectedFields" in entry:
            return entry | {"collectedFields": {k: v for k, v in entry["collectedFields"].items() if k != "status"}}
        return entry

    def _set_status(self, obj, clusters):
        status = {"syncedGeneration": self._hub.object(obj.key)["metadata"]["generation"], "clusters": clusters}
        if not obj.by_argocd and self._hub.object(obj.key).get("status", {}).get("clusters") != clusters:
            status["conditions"] = [{"lastUpdateTime": times.format_time(self._sim.clock.time())}]
        self._hub.patch(obj.kind, obj.key, {"status": status}, by=self)


class KubeAdmiral(Delivery):
    """It skips an unready cluster, and forgets one that is dropped meanwhile."""

    def __init__(self, sim):
        super().__init__(sim)
        self._leaving = set()  # by key and cluster: the removals that were written while the cluster was ready
        self._cached = {}  # by key and cluster: the entry that was last read

    def reaches(self, member):
        """Whether a change to the placement will take effect on the cluster as it is now."""
        return member.is_ready

    def wrote(self, write):
        write.obj.left_on -= write.after.keys()
        write.obj.left_on |= {name for name in write.dropped if not self._sim.members[name].is_ready}
        self._leaving -= {(write.obj.key, name) for name in write.after}
        self._leaving |= {(write.obj.key, name) for name in write.dropped if self._sim.members[name].is_ready}

    def was_dropped_while_ready(self, key, cluster):
        return (key, cluster) in self._leaving

    def override(self, obj):
        manifest = self._hub.object(obj.key)
        clusters = [
            {"cluster": name, "patches": [{"op": "replace", "path": "/spec/replicas", "value": obj.overrides[name]}]}
            for name in obj.written(manifest)
            if name in obj.overrides
        ]
        entries = [each for each in manifest["spec"].get("overrides", ()) if each["controller"] != _OVERRIDER]
        entries += [{"controller": _OVERRIDER, "clusters": clusters}] if clusters else []
        self._hub.patch(obj.kind, obj.key, {"spec": {"overrides": entries or None}}, by=self)

    def send(self, obj):
        if self._hub.object(obj.key)["metadata"]["annotations"][keys.PENDING_CONTROLLERS] != "[]":
            return
        self.override(obj)
        wanted, listed = obj.delivered(self._hub.object(obj.key)), []
        for name in sorted({*wanted, *self.tracked[obj.key]}):
            member = self._sim.members[name]
            if state := self._send_to(member, obj, wanted.get(name)):
                copy = member.copies.get(obj.key) if state == "OK" else None
                generation = {"lastObservedGeneration": copy.generation} if copy else {}
                listed.append({"cluster": name, "status": state} | generation)
        # Not simulated: the real controller forgets a cluster that becomes unready between a removal and its delivery.
        # The scheduler saw a ready cluster when it wrote, so it has no record of the copy either.
        owed = [name for name in self.tracked[obj.key] if (obj.key, name) in self._leaving]
        owed = [name for name in owed if obj.key in self._sim.members[name].copies]
        self.tracked[obj.key] = dict.fromkeys([*owed, *(each["cluster"] for each in listed)])
        self._set_status(obj, listed)

    def _send_to(self, member, obj, replicas):
        if not member.is_ready:
            return None if replicas is None else "ClusterNotReady"
        if not member.is_reachable:
            return "DeletionFailed" if replicas is None else "UpdateFailed"
        if replicas is not None:
            return "OK" if member.apply(obj, replicas) else "CreationFailed"
        if obj.key in member.copies:
            member.delete(obj)
            return "WaitingForRemoval"
        return None

    def entries(self, obj):
        """Until a cluster is found to be unready, its entry stays as it was last read."""
        for name, member in self._sim.members.items():
            copy = member.copies.get(obj.key)
            if not member.is_ready or (member.is_reachable and copy is None):
                self._cached.pop((obj.key, name), None)
            elif member.is_reachable:
                copy.collected()
                self._cached[obj.key, name] = {"cluster": name, "collectedFields": collected_fields(copy)}
        return [self._cached[obj.key, name] for name in self._sim.members if (obj.key, name) in self._cached]


def collected_fields(copy):
    sort, pods = copy.obj.sort, copy.pods
    fields, ready, total = {"metadata": {"generation": copy.generation}}, pods.count(READY), pods.count(PENDING)
    if copy.has_ended:
        return fields | {"status": {"conditions": [{"type": sort.ending, "status": "True"}]}}
    if sort.ending:
        return fields | {"status": {"active": total, "ready": ready}}
    if not sort.replicas_field:
        return fields
    counts = {
        "observedGeneration": copy.generation,
        "replicas": total,
        "updatedReplicas": pods.updated,
        "readyReplicas": ready,
        "availableReplicas": ready,
        "unavailableReplicas": total - ready,
    }
    return fields | {"spec": {"replicas": pods.replicas}, "status": {name: n for name, n in counts.items() if n}}
