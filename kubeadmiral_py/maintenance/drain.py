"""Draining a cluster, and deciding when it is safe to power off."""

from kubeadmiral_py.api import kinds
from kubeadmiral_py.errors import Error
from kubeadmiral_py.inspect import drain_record
from kubeadmiral_py.inspect.departures import Departures, unreadable_keys
from kubeadmiral_py.inspect.waits import Wait
from kubeadmiral_py.maintenance import consent, taints
from kubeadmiral_py.maintenance.cordon import stored_record
from kubeadmiral_py.maintenance.drain_plan import Plan, Planner
from kubeadmiral_py.maintenance.fleet import LiveFleet
from kubeadmiral_py.maintenance.outstanding import Waits
from kubeadmiral_py.manifests import names


class DrainLiftedError(Error):
    """Someone removed the taint while the drain was being watched."""


class Drain:
    """The drain of one cluster. Call `plan`; unless that has refusals, `begin`; and then `poll`."""

    def __init__(self, fleet: LiveFleet, cluster: str, force: bool = False, ignore_stateful: bool = False) -> None:
        self._fleet, self._world, self.cluster = fleet, fleet.world, cluster
        self.was_begun = names.cluster(fleet.world, cluster).traits.draining
        self._planner = Planner(fleet, cluster, force, ignore_stateful)
        self._keeps_consent = self.was_begun and not ignore_stateful
        self._record = stored_record(fleet, cluster)
        self._has_seen_taint = False
        self._leaving = Departures(
            fleet.runner, cluster, fleet.inventory.encoded, accepts_downtime=self._planner.accepts_downtime
        )
        self._stopped_by: dict[str, float] = {}  # when the grace period of an object's removed pods ends
        self._was_ready = names.cluster(fleet.world, cluster).traits.ready
        self._versions: dict[str, int] = {}  # the resourceVersion of each consent that we wrote
        self._waits = Waits(fleet, self._look)
        self.done: set[str] = set()

    def plan(self) -> Plan:
        return self._planner.plan(set(self._record.consented), self._keeps_consent)

    def begin(self, plan: Plan) -> None:
        """Add the taint and the plan's consent. Later, `poll` adds to `plan.down` any other workload that stays."""
        if plan.refusals:
            raise Error(f"the drain of {self.cluster} was refused, so it cannot begin")
        fleet, self._leaving.down = self._fleet, plan.down
        for key in sorted(set(self._record.consented).difference(plan.consents)):
            self._versions[key] = consent.write(fleet, key, consent.remove, self.cluster)
        if self.was_begun:
            self._leaving.follow_recorded(self._record)
        else:
            self._record = drain_record.empty()
        for obj in self._world.readable_objects():
            self._leaving.follow(obj)
        self._record.consented = plan.consents
        fleet.call(taints.add(fleet.client, self.cluster, taints.DRAIN, self._annotations()))
        for key in plan.consents:  # after the record, so that `uncordon` finds them even if this is interrupted
            self._versions[key] = consent.write(fleet, key, consent.add, self.cluster)

    def poll(self) -> dict[str, Wait] | None:
        """What each unfinished object waits for. If empty, the cluster is safe to power off.

        It is None until the watch has delivered the taint.
        """
        fleet = self._fleet
        if not (traits := names.cluster(self._world, self.cluster).traits).draining:
            if self._has_seen_taint:
                raise DrainLiftedError(f"the drain of {self.cluster} was lifted, so it is not safe to power off")
            return None
        if traits.ready and not self._was_ready:
            self._stopped_by.clear()  # a removal may have reached it only now
        self._was_ready = traits.ready
        leaving, changed = self._leaving, fleet.take_changed()
        known = len(leaving.before)
        for obj in filter(None, map(self._world.object, sorted(changed))):
            leaving.follow(obj)
        if len(leaving.before) > known:  # the controller placed something there just before it saw the taint
            self._store(self._annotations())
        outstanding, now = self._waits.outstanding, fleet.clock.monotonic()
        stopped = {key for key in outstanding.keys() & self._stopped_by.keys() if self._stopped_by[key] <= now}
        if self._has_seen_taint:
            self._waits.update(changed | stopped)
        if all(wait.is_hopeless for wait in outstanding.values()):
            # Recheck everything before the verdict, as other drains may have begun.
            self._waits.update({*leaving.before, *unreadable_keys(self._world), *outstanding})
        self._has_seen_taint = True
        if not (outstanding or self._record.finished):
            self._record = drain_record.finished(self._record)
            self._store({drain_record.ANNOTATION: drain_record.text(self._record)})
        return outstanding

    def _store(self, annotations: taints.Annotations) -> None:
        self._fleet.call(
            self._fleet.client.patch(kinds.CLUSTER, self.cluster, {"metadata": {"annotations": annotations}})
        )

    def _annotations(self) -> taints.Annotations:
        """The annotation that records the followed objects. Origins that do not fit are dropped from this run too."""
        record, leaving = self._record, self._leaving
        record.workloads = sorted(leaving.before)
        record.origins = {key: counts for key, counts in sorted(leaving.before.items()) if counts is not None}
        record.grace_seconds = max(leaving.grace.values(), default=0)
        record.accepts_downtime, record.finished = self._planner.accepts_downtime, False
        self._record = drain_record.fitted(record)
        leaving.before = {key: self._record.origins.get(key) for key in leaving.before}
        return {drain_record.ANNOTATION: drain_record.text(self._record)}

    def _look(self, key: str) -> Wait | None:
        obj = self._world.object(key)
        if obj and key in self._versions and int(obj.resource_version) < self._versions[key]:
            return Wait("its consent is being written")
        wait, grace = self._leaving.look(key), self._wait_for_grace(key)
        if wait or grace:
            self.done.discard(key)
        elif key in self._waits.outstanding:
            self.done.add(key)
        return wait or grace

    def _wait_for_grace(self, key: str) -> Wait | None:
        """Wait out the pods' grace period. It counts from when this run saw the removal, by this run's own clock."""
        if key not in self._leaving.stopping:
            self._stopped_by.pop(key, None)
            return None
        now = self._fleet.clock.monotonic()
        is_over = now >= self._stopped_by.setdefault(key, now + self._leaving.grace[key])
        return None if is_over else self._leaving.for_grace(key)
