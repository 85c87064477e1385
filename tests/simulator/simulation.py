"""The whole closed loop: the hub, the scheduler, the delivery and the members, on one clock."""

from typing import NamedTuple

from kubeadmiral_py.api import keys, kinds
from tests.simulator import checks, fleets
from tests.simulator.argocd import ArgoCD, ArgoCDWithAgents
from tests.simulator.clock import VirtualClock
from tests.simulator.commands import Command
from tests.simulator.delivery import KubeAdmiral
from tests.simulator.events import EVENTS
from tests.simulator.hub import Hub
from tests.simulator.objects import OUR_TURN
from tests.simulator.pod_checks import PodWatch
from tests.simulator.scheduler import Scheduler
from tests.simulator.views import ViewWatch, try_what_if
from tests.simulator.writes import Write

_QUIET_SECONDS = 700  # longer than any deadline that a profile sets
_LONGEST_SETTLING = 7200
_RECORDS = tuple(
    keys.PREFIX + name
    for name in ("move", "held", "left-behind", "finished", "pending-replicas", "raised-floors", "unhealthy")
)


class Lags(NamedTuple):
    """In seconds."""

    delivery: int
    status: int
    readiness: int


class Line(NamedTuple):
    """One line of a history."""

    at: float
    text: str
    key: str  # the object that it is about, if it is about only one
    is_detail: bool


class Simulation:
    """A further kind of history is a subclass, with its own `events`, `_choose_delivery` and `_deal`."""

    events = EVENTS
    on_power_off = checks.ON_POWER_OFF

    def __init__(self, rng, options):
        self.options, self.clock, self.lines = options, VirtualClock(), []
        self.lags = Lags(rng.choice((1, 1, 3, 10)), rng.choice((1, 2, 5, 15)), rng.choice((5, 40, 100)))
        self.hub, self.members, self.objects, self.policies, self.served = Hub(self.clock), {}, {}, {}, []
        self.by_argocd = self.has_agents = False
        self.delivery = self._choose_delivery(rng)
        self.scaled_down = set()  # the keys that were given fewer replicas, until no more than those are written
        self.unreadable_until = -1.0  # until then, a write is the answer to something that cannot be read
        self.busy_until = 0.0  # the last write, or the end of the last event
        self.note(f"delivered by {type(self.delivery).__name__}; {self.lags}")
        self.pod_watch = PodWatch(self)
        self.views = ViewWatch(self)
        self.is_predicted = False  # it is playing a change that `what-if` has predicted, to check only that
        self._deal(rng)
        self.scheduler = Scheduler(self, self.hub.stored)
        self.hub.watchers += [self.scheduler, self.delivery]
        self.clock.call_later(0, self._tick)

    def _choose_delivery(self, rng):
        self.by_argocd = rng.random() < 0.3
        self.has_agents = self.by_argocd and rng.random() < 0.7
        return (ArgoCDWithAgents if self.has_agents else ArgoCD if self.by_argocd else KubeAdmiral)(self)

    def _deal(self, rng):
        fleets.deal(self, rng, fleets.some_objects)

    def note(self, text, key="", *, is_detail=False):
        self.lines.append(Line(self.clock.now, text, key, is_detail))

    def later(self, seconds, action):
        self.busy_until = max(self.busy_until, self.clock.now + seconds)
        self.clock.call_later(seconds, action)

    def edit(self, obj, *, labels=None, annotations=None):
        """Store a user's edit, as KubeAdmiral's federate controller does."""
        self.unreadable_until = -1.0  # the next write answers this edit
        metadata = {"labels": labels or {}, "annotations": (annotations or {}) | OUR_TURN}
        self.hub.patch(obj.kind, obj.key, {"metadata": metadata, "spec": {"template": obj.template()}})

    def policy_of(self, obj):
        return self.hub.get(kinds.CLUSTER_POLICY, obj.policy)["spec"]

    def taints(self, cluster):
        return self.hub.get(kinds.CLUSTER, cluster)["spec"].get("taints", [])

    def restart(self, stored=None):
        self.hub.watchers.remove(self.scheduler)
        self.scheduler = Scheduler(self, self.hub.stored if stored is None else stored)
        self.hub.watchers.insert(0, self.scheduler)

    def interrupt_commands(self):
        for command in [each for each in self.hub.watchers if isinstance(each, Command)]:
            command.stop("interrupted")

    def wrote(self, key, before, after, cause):
        """The scheduler has written an object."""
        write = Write(self, self.objects[key], before, after)
        self.busy_until = max(self.busy_until, self.clock.now)
        moves, annotations = before["spec"] != after["spec"], after["metadata"]["annotations"]
        records = [name.removeprefix(keys.PREFIX) for name in _RECORDS if name in annotations]
        change = f"{write.obj.written(before)} -> {write.obj.written(after)}"
        text = f"  {key} is written: {change} {records or ''} ({cause}); {self.truth(key)}"
        self.note(text, key, is_detail=not moves)
        if moves:
            checks.run([] if self.is_predicted else checks.ON_WRITE, write)
            self.delivery.wrote(write)
        self.pod_watch.wrote(write)
        self.views.wrote(write, cause)
        is_decided = before["metadata"]["annotations"].get(keys.TRIGGERS) != annotations.get(keys.TRIGGERS)
        if is_decided and keys.HELD not in annotations:
            write.obj.edits.clear()
        if sum(write.after.values()) <= write.obj.replicas or not write.is_divided:
            self.scaled_down.discard(key)

    def truth(self, key):
        copies = {name: member.copies[key] for name, member in self.members.items() if key in member.copies}
        return "ready: " + (", ".join(f"{name} {copy}" for name, copy in copies.items()) or "no copy")

    def run_until(self, end):
        def after_each():
            self.scheduler.work()
            self.pod_watch.sample()

        self.clock.run_until(end, after_each)

    def settle(self):
        self.come_to_rest()
        checks.run(checks.AT_REST, self)

    def play_out(self, rng):
        self.settle()
        try_what_if(self, rng)

    def come_to_rest(self):
        """Run until every event is over, and nothing has been written for a while."""
        self.busy_until = max(self.busy_until, self.clock.now)
        deadline = self.busy_until + _LONGEST_SETTLING
        while self.clock.now < self.busy_until + _QUIET_SECONDS:
            if self.clock.now > deadline:
                raise checks.Violation("rest", self.lines[-1].key, "the writes never end")
            self.run_until(self.busy_until + _QUIET_SECONDS)

    def _tick(self):
        """The scheduler works after every timer. This one lets it notice the reservations that have run out."""
        self.clock.call_later(60, self._tick)
        self.views.tick()
