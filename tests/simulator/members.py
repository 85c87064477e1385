"""A member cluster as it really is. Every pod takes one CPU."""

import math
from collections import Counter

from kubeadmiral_py.api import kinds, times
from tests.simulator.objects import GRACE_PERIOD
from tests.simulator.rollouts import PENDING, READY, REPORTED, STARTING, Pods

_PROBE_SECONDS = 35


class Copy:
    """One object in one cluster."""

    def __init__(self, obj):
        self.obj, self.generation = obj, 0
        self.sent = 0  # the count that was delivered, which is a floor if it has an autoscaler
        self.pods = Pods(obj.image, 0)
        self.ends_at, self.has_ended = math.inf, False
        self.believed_ready = 0  # at the last collection, less those that a delivery has stopped since
        self.reported_image = obj.image

    def __str__(self):
        state = " ended" if self.has_ended else " rolling" if self.pods.is_rolling else ""
        return f"{self.pods.count(READY)}/{self.pods.replicas}{state}"

    def collected(self):
        for pod in self.pods:
            if pod.state == READY:
                pod.state = REPORTED
        self.believed_ready, self.reported_image = self.pods.count(READY), self.pods.image


class Member:
    def __init__(self, sim, name, cpus, start_seconds, grows=False):
        self._sim, self._clock, self.name = sim, sim.clock, name
        self.cpus, self._start_seconds = cpus, start_seconds
        self._spare_cpus = 999 if grows else 0  # on the nodes that its autoscaler can add
        self.copies = {}  # by key
        self.terminating = []  # for each pod: its object's key, and when it is gone
        self.faults = Counter()  # "unreachable", "dead", "unprobed", "stuck" or "blank"; each may overlap itself
        self.is_ready = True  # as its FederatedCluster says
        self._ready_changed = self._clock.time() - 3600
        self.drained_at = math.inf  # when its latest drain began
        self._free = None

    @property
    def is_reachable(self):
        return not (self.faults["unreachable"] or self.faults["dead"])

    def apply(self, obj, replicas):
        """Create or update a copy. False if the API server refuses it, for lack of its Namespace or CRD."""
        if (copy := self.copies.get(obj.key)) is None:
            if any(obj.is_inside(other) and other.key not in self.copies for other in self._sim.objects.values()):
                return False
            copy = self.copies[obj.key] = Copy(obj)
            self._sim.delivery.look_again()
        if obj.by_argocd and replicas > obj.maximum > 0:
            return False  # an autoscaler's minimum must not be above its maximum
        if not (obj.retains_replicas and copy.generation):
            copy.sent = replicas if obj.sort.has_pods and not copy.has_ended else 0
        self.update(copy, obj.image)
        return True

    def update(self, copy, image):
        pods, replicas = copy.pods, copy.obj.autoscaled(self.name, 0 if copy.has_ended else copy.sent)
        if not copy.generation or (pods.image, pods.replicas) != (image, replicas):
            stopped = pods.count(READY) - pods.scaled(replicas).count(READY)
            copy.believed_ready = max(0, copy.believed_ready - stopped)
            pods.image, pods.replicas = image, replicas
            copy.generation += 1
            self._changed(copy)
            self.run()

    def delete(self, obj):
        for copy in [each for each in self.copies.values() if each.obj is obj or each.obj.is_inside(obj)]:
            del self.copies[copy.obj.key]
            self._terminate(copy, [pod for pod in copy.pods if pod.state != PENDING])
            self._changed(copy)
            self._sim.delivery.sync_soon(copy.obj)
        self.run()

    def crash(self, copy, count):
        """Some of a copy's pods are lost, and must start again."""
        for pod in list(copy.pods)[:count]:
            pod.state, pod.ready_at = PENDING, math.inf
        self._changed(copy)

    def fault(self, name, change):
        """Begin a fault with 1, and end it with -1."""
        self.faults[name] += change
        if self.faults["dead"]:
            self.terminating.clear()
            for copy in self.copies.values():
                self.crash(copy, None)
        self.run()
        self._clock.call_once(0 if name == "blank" else self._sim.lags.readiness, self._probe)
        self._sim.delivery.look_again()

    def leave(self):
        """It is taken out of the fleet for good."""
        self.faults["left"], self.is_ready = 1, False
        self.fault("dead", 1)
        self._probe()

    def run(self):
        """Let the cluster's controllers, scheduler and kubelets do all that is due."""
        if self.faults["dead"]:
            return
        now = self._clock.now
        self.terminating = [each for each in self.terminating if each[1] > now]
        for copy in self.copies.values():
            if copy.obj.sort.has_pods:
                self._run_copy(copy, now)
        free = self.cpus - len(self.terminating) - sum(copy.pods.count(STARTING) for copy in self.copies.values())
        for copy in self.copies.values():
            free -= self._bind(copy, max(0, free + self._spare_cpus), now)
        if free != self._free:
            self._free = free
            self._clock.call_once(_PROBE_SECONDS, self._probe_twice)

    def _run_copy(self, copy, now):
        pods = copy.pods
        started = [] if self.faults["stuck"] else [p for p in pods if p.state == STARTING and p.ready_at <= now]
        for pod in started:
            pod.state = READY
        if started and pods.is_rolling:
            self._sim.busy_until = max(self._sim.busy_until, now)  # the fleet is not at rest while a rollout goes on
        if started and copy.obj.sort.ending and copy.ends_at == math.inf:
            copy.ends_at = now + copy.obj.runs_for
            self._clock.call_later(copy.obj.runs_for, self.run)
        if ends := copy.ends_at <= now and not copy.has_ended:
            copy.has_ended, pods.replicas, pods.sets = True, 0, []
        pods.sync()
        if started or ends or pods.stopped:
            self._terminate(copy, pods.stopped)
            pods.stopped = []
            self._changed(copy)

    def _bind(self, copy, free, now):
        waiting = [(pod, each.image) for each in copy.pods.sets for pod in each.pods if pod.state == PENDING][:free]
        for position, (pod, image) in enumerate(waiting):
            seconds = self._start_seconds * copy.obj.slowness * (1 + position % 2)
            pod.state, pod.ready_at = STARTING, now + seconds if image > 0 else math.inf
            if position < 2:
                self._clock.call_later(seconds, self.run)
        return len(waiting)

    def _terminate(self, copy, pods):
        if pods:
            self.terminating += [(copy.obj.key, self._clock.now + GRACE_PERIOD)] * len(pods)
            self._clock.call_later(GRACE_PERIOD, self.run)

    def _changed(self, copy):
        self._sim.delivery.collect_soon(copy.obj)

    def _probe_twice(self):
        """Probes are played only around a change. The second ends the reservations of a recent placement."""
        self._probe()
        self._clock.call_once(_PROBE_SECONDS, self._probe)

    def _probe(self):
        is_ready = self.is_reachable and not self.faults["unprobed"]
        if is_ready != self.is_ready:
            self.is_ready, self._ready_changed = is_ready, self._clock.time()
            self._sim.note(f"{self.name} is now {'ready' if is_ready else 'unready'}")
            self._sim.delivery.look_again()
        self._sim.hub.put(kinds.CLUSTER, self._sim.hub.get(kinds.CLUSTER, self.name) | {"status": self.status()})

    def status(self):
        def condition(name, holds, since):
            at = {
                "lastProbeTime": times.format_time(self._clock.time()),
                "lastTransitionTime": times.format_time(since),
            }
            return {"type": name, "status": str(holds), "reason": name, "message": name} | at

        conditions = [
            condition("Joined", not self.faults["left"], 0),
            condition("Ready", self.is_ready, self._ready_changed),
        ]
        if self.faults["blank"]:
            return {"conditions": conditions}
        free = self.cpus if self._free is None else max(0, self._free)
        allocatable, available = ({"cpu": str(cpus), "memory": "1Ti"} for cpus in (self.cpus, free))
        resources = {"allocatable": allocatable, "available": available}
        return {"conditions": conditions, "resources": resources, "apiResourceTypes": self._sim.served}
