"""A member that Argo CD knows by its Secrets, and whose agent reports its nodes and workloads."""

from kubeadmiral_py.api import kinds, reported_workloads, times
from kubeadmiral_py.api.reported_workloads import Autoscaler, Workload
from kubeadmiral_py.argocd.secrets import TYPE_LABEL
from tests.simulator.bridge.objects import NAMESPACE
from tests.simulator.members import Member
from tests.simulator.rollouts import PENDING, READY


class Server(Member):
    def __init__(self, sim, name, cpus, start_seconds, labels):
        super().__init__(sim, name, cpus, start_seconds)
        self._labels, self.names, self.has_secret = labels, [], False

    def register(self, name):
        """Give it a cluster Secret with this name."""
        self.names, self.has_secret = list(dict.fromkeys((*self.names, name))), True
        data = {"name": name.encode(), "server": f"https://{self.name}.invalid".encode()}
        metadata = {"labels": self._labels | {TYPE_LABEL: "cluster"}}
        secret = kinds.SECRET.manifest(f"cluster-{name}", NAMESPACE, metadata=metadata, data=data)
        self._sim.client.apart.put(kinds.SECRET, secret)

    def unregister(self):
        """Delete its only Secret."""
        self.has_secret = False
        self._sim.client.apart.delete(kinds.SECRET, kinds.make_key(NAMESPACE, f"cluster-{self.name}"))

    def refuses(self, part):
        return bool(self.faults["no new Services"]) and part.sort.kind == "Service" and part.key not in self.copies

    def report(self):
        """There is an agent for each of its names. The fault "unprobed" silences them."""
        if not (self._sim.has_agents and self.is_reachable) or self.faults["unprobed"]:
            return
        workloads, observed = {}, {"observedAt": times.format_time(self._clock.time())}
        for key, copy in self.copies.items():
            if copy.obj.sort.has_pods and not copy.obj.sort.ending:
                copy.collected()
                pods, name = copy.pods, reported_workloads.name_of(copy.obj.sort.kind, key)
                counts = pods.replicas, pods.count(PENDING), pods.updated, pods.count(READY), pods.count(READY)
                bounds = Autoscaler(copy.sent, copy.obj.maximum) if copy.obj.maximum else None
                workloads[name] = Workload(*counts, autoscaler=bounds)
        room = {name: amounts | {"pods": "110"} for name, amounts in self.status()["resources"].items()}
        nodes = {"nodes": [{"count": 1, "allocatable": room["allocatable"], "free": room["available"]}]}
        for kind, status in ((kinds.NODE_REPORT, nodes), (kinds.WORKLOAD_REPORT, reported_workloads.encode(workloads))):
            for name in self.names:
                self._sim.client.hub_of(kind).put(kind, kind.manifest(name, status=status | observed))

    def _changed(self, copy):
        super()._changed(copy)
        self._clock.call_once(self._sim.lags.status, self.report)

    def _probe_twice(self):
        """The agent reports every minute in any case."""

    def _probe(self):
        self.report()
