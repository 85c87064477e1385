"""The real `drain`, `rebalance`, `cordon` and `uncordon`, on the simulated hub."""

import math
from types import SimpleNamespace

import msgspec

from kubeadmiral_py.api import kinds
from kubeadmiral_py.inspect.runner import Runner
from kubeadmiral_py.kube.transport import ApiError
from kubeadmiral_py.maintenance import cordon
from kubeadmiral_py.maintenance.drain import Drain, DrainLiftedError
from kubeadmiral_py.maintenance.rebalance import Choice, Rebalance
from kubeadmiral_py.manifests.inventory import Inventory
from kubeadmiral_py.manifests.selector import Selector
from tests.simulator.clock import finish

_TIMEOUT = 240
_LONGEST_BETWEEN_POLLS = 20


class _Client:
    def __init__(self, sim):
        self._hub, self.transport = sim.hub, SimpleNamespace(clock=sim.clock)
        self.on_patch = lambda key: None

    async def get(self, kind, key):
        if (stored := self._hub.get(kind, key)) is None:
            raise ApiError(404, f"{key} is not found")
        return stored

    async def patch(self, kind, key, patch):
        self.on_patch(key)
        return self._hub.patch(kind, key, patch)


class Command:
    """One run of a command. To the command, it stands in for LiveFleet."""

    call = staticmethod(finish)

    def __init__(self, sim, name):
        self._sim, self.name, self.clock, self.client = sim, name, sim.clock, _Client(sim)
        self.inventory = Inventory(sim.options)
        self.world = self.inventory.world
        self._changed, self._arrived = set(), dict.fromkeys(sim.hub.stored)
        self._work, self._succeeded, self._deadline = None, None, math.inf
        self._catch_up()
        self.runner = Runner(self.world, self.clock.time())

    def take_changed(self):
        changed, self._changed = self._changed, set()
        return changed

    def changed(self, kind, key):
        self._arrived[kind, key] = None
        self.clock.call_once(1, self._poll)

    def follow(self, work, plan, succeeded):
        """Begin the work, and poll it as the command line does."""
        self._work, self._succeeded, self._deadline = work, succeeded, self.clock.now + _TIMEOUT
        self._sim.hub.watchers.append(self)
        work.begin(plan)
        self._poll_regularly()

    def stop(self, outcome):
        self._sim.note(f"{self.name}: {outcome}")
        if self._work:
            self._work = None
            self._sim.hub.watchers.remove(self)

    def _catch_up(self):
        hub = self._sim.hub
        for kind, key in self._arrived:
            value = hub.parsed(kind, key, self.world)
            if kind in kinds.OBJECTS:
                self.inventory.keep_encoded("hub", kind, key, msgspec.json.encode(hub.get(kind, key)), value)
            else:
                self.world.put(kind, key, value)
            if kind in (*kinds.OBJECTS, *kinds.STATUSES):
                self._changed.add(key)
        self._arrived = {}

    def _poll_regularly(self):
        if self._work:
            self.clock.call_once(1, self._poll)
            self.clock.call_later(_LONGEST_BETWEEN_POLLS, self._poll_regularly)

    def _poll(self):
        if not self._work:
            return
        self._catch_up()
        self.runner.now = self.clock.time()
        self.world.capacity.expire(self.runner.now)
        try:
            waits = self._work.poll()
        except DrainLiftedError:
            self.stop("exit 1, as the drain was lifted")
            return
        is_late = self.clock.now > self._deadline
        if waits is None or not (not waits or is_late or all(wait.is_hopeless for wait in waits.values())):
            return
        if isinstance(self._work, Drain):
            self._sim.views.drain_ended(self._work.cluster, waits)
        if waits == {}:
            self.stop("exit 0")
            self._succeeded()
        else:
            self.stop(f"exit 1 for {', '.join(waits)}")


def drain(sim, cluster, succeeded, **flags):
    """`succeeded` is given the keys of what the command has named as going down with the cluster."""
    command = Command(sim, f"drain {cluster}")
    work = Drain(command, cluster, **flags)
    plan = work.plan()
    if plan.refusals:
        command.stop(f"refused for {', '.join(plan.refusals)}")
    else:

        def on_success():
            sim.views.drain_succeeded(cluster, set(plan.down))
            succeeded(set(plan.down))

        command.follow(work, plan, on_success)


def rebalance(sim, concurrency):
    command = Command(sim, "rebalance")
    work = Rebalance(command, Choice(None, Selector(), None, 0), concurrency)
    plan = work.plan()
    command.client.on_patch = lambda key: sim.views.requested(command, key, plan)
    command.follow(work, plan, lambda: None)


def set_cordon(sim, cluster, is_on):
    fleet = SimpleNamespace(call=finish, client=_Client(sim))
    (cordon.cordon if is_on else cordon.uncordon)(fleet, cluster)
