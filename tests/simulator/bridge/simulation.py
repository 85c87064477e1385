"""`--bridge`: Placements, with the real bridge between the scheduler and Argo CD."""

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.argocd import clusters
from tests.simulator import catalog, fleets, writes
from tests.simulator.bridge import checks, events
from tests.simulator.bridge.api import Client
from tests.simulator.bridge.argocd import ApplicationSet, ArgoCDControllers
from tests.simulator.bridge.objects import NAMESPACE, Placement, some_placements
from tests.simulator.bridge.process import Bridge
from tests.simulator.bridge.servers import Server
from tests.simulator.checks import Violation, run
from tests.simulator.objects import Object
from tests.simulator.simulation import Simulation

_PROFILES = ("service", "service", "service", "", "proportional", "failover")
_MOST_PASSES = 1000
_SLOW_POLL = 45


class WithBridge(Simulation):
    events = events.EVENTS
    on_power_off = checks.ON_POWER_OFF

    def __init__(self, rng, options):
        super().__init__(rng, options)
        self._bridge = Bridge(self.client, (self.hub, self.client.apart))

    def _choose_delivery(self, rng):
        self.by_argocd, self.has_agents, self.client = True, rng.random() < 0.75, Client(self.hub, self.clock)
        return ArgoCDControllers(self, selects_by_name=rng.random() < 0.3)

    def _deal(self, rng):
        names = "abcd"[: rng.choice((2, 3, 3))]
        self.note(f"the clusters have {'' if self.has_agents else 'no '}agents")
        for name in ("p0", "p1"):
            spec = self.policies[name] = fleets.some_policy(rng, names, rng.choice(_PROFILES))
            if spec["schedulingProfile"]:
                self.hub.put(kinds.PROFILE, catalog.profile(spec["schedulingProfile"]))
            self.hub.put(kinds.CLUSTER_POLICY, kinds.CLUSTER_POLICY.manifest(name, spec=spec))
            self.note(f"policy {name}: {spec}")
        for slot, name in enumerate(names):
            cpus, labels = rng.choice((8, 16, 60, 60)), {"env": "prod", "region": fleets.REGIONS[slot % 2]}
            self.members[name] = Server(self, name, cpus, rng.choice((4, 4, 15, 50)), labels)
            self.members[name].register(name)
            self.members[name].report()
            self.note(f"cluster {name}: {cpus} CPUs, {labels}")
        for obj in self._placements(rng):
            self.objects[obj.key] = obj
            self.note(f"{obj.own_key}: {obj.replicas} under {obj.policy}", obj.key)
            apart = [part for part in obj.parts[1:] if part.sort.replicas_field == "replicas" and not part.maximum]
            apart = [part for part in apart if rng.random() < 0.4]
            self._add_set(obj.name, obj, [part for part in obj.parts if part not in apart], self.lags.delivery)
            if apart:
                self._add_set(f"{obj.name}-slow", obj, apart, _SLOW_POLL)
            self.create(obj.manifest())

    def _placements(self, rng):
        return some_placements(self, rng)

    def _add_set(self, name, obj, parts, delay):
        obj.counted.append(parts[0])
        self.delivery.add(ApplicationSet(name, obj, parts, delay))
        listed = ", ".join(f"{part.sort.kind} {part.name} {part.load or ''}".strip() for part in parts)
        self.note(f"ApplicationSet {name}: {listed}", obj.key)

    def later(self, seconds, action):
        """Events need every FederatedCluster, so they wait while one is missing."""

        def when_whole():
            if all(self.hub.get(kinds.CLUSTER, name) for name in self.members):
                action()
            else:
                self.later(30, action)

        super().later(seconds, when_whole)

    def server(self, name):
        return next(each for each in self.members.values() if name in each.names)

    def is_ready(self, server):
        return clusters.is_ready(self.hub.get(kinds.CLUSTER, server.name))

    def create(self, placement):
        """The API server gives it a status that has no list of decisions."""
        self.client.apart.put(kinds.PLACEMENT, placement | {"status": {"conditions": []}})

    def edit(self, obj):
        if self.client.apart.get(kinds.PLACEMENT, obj.own_key):
            self.client.apart.patch(kinds.PLACEMENT, obj.own_key, {"spec": obj.manifest()["spec"]})

    def rename(self, obj, name):
        """Switch its ApplicationSets to the Placement of this name."""
        was_scaled_down = obj.key in self.scaled_down
        del self.objects[obj.key]
        obj.name, obj.exports = name, []
        obj.set_keys()
        self.objects[obj.key] = obj
        self.scaled_down |= {obj.key} if was_scaled_down else set()
        self.edit(obj)
        self.delivery.select(obj)

    def let_the_bridge_work(self):
        for _ in range(_MOST_PASSES):
            if not self._bridge.step():
                return

    def restart_bridge(self):
        self._bridge.stop()
        self._bridge = Bridge(self.client, (self.hub, self.client.apart))

    def wrote(self, key, before, after, cause):
        self.busy_until = max(self.busy_until, self.clock.now)
        if key not in self.objects:
            return  # no ApplicationSet selects it
        obj, moves = self.objects[key], before["spec"] != after["spec"]
        self.note(f"  {obj.own_key} is written: {obj.written(after)} ({cause})", key, is_detail=not moves)
        if moves:
            obj.used_consent |= checks.consent_in(before)
            shares, was_raised = writes.shares(obj, before), writes.record(before, keys.RAISED_FLOORS).get("until")
            obj.after_floors = shares if was_raised and shares == obj.written(after) else None

    def truth(self, key):
        def copies(part):
            return ", ".join(
                f"{name} {on.copies[part.key]}" for name, on in self.members.items() if part.key in on.copies
            )

        return "; ".join(
            f"{part.name}: {copies(part) or 'none'}" for part in self.objects[key].parts if part.sort.has_pods
        )

    def run_until(self, end):
        self.clock.run_until(end, self._work)

    def _work(self):
        for _ in range(_MOST_PASSES):
            self.scheduler.work()
            if not self._bridge.step():
                self.scaled_down &= {
                    key for key, obj in self.objects.items() if sum(obj.decisions.values()) > obj.replicas
                }
                return
        raise Violation("rest", "", "the bridge reconciles without end")

    def play_out(self, _):
        self.come_to_rest()
        run(checks.AT_REST, self)

    def _tick(self):
        self.clock.call_later(60, self._tick)
        for server in self.members.values():
            server.report()


class WithRareSetUps(WithBridge):
    """Its Applications may also have a Job, a second autoscaler, or a database whose ApplicationSet has no label."""

    events = events.RARE_EVENTS

    def _placements(self, rng):
        first, *others = super()._placements(rng)
        if (extra := rng.choice(("job", "autoscaler", "", ""))) == "job":
            first.parts.append(_part("job", "import", runs_for=10**6))
        elif extra and self.has_agents:
            load = {name: rng.choice((0, 5)) for name in self.members}
            first.parts.append(_part("web", "worker", maximum=50, load=load))
        self.policies["everywhere"] = checks.EVERYWHERE
        self.hub.put(kinds.CLUSTER_POLICY, kinds.CLUSTER_POLICY.manifest("everywhere", spec=checks.EVERYWHERE))
        base = Placement("base", NAMESPACE, catalog.PLACEMENT, "everywhere", 1, True, parts=[_part("config", "base")])
        return [first, *others, base]

    def _deal(self, rng):
        super()._deal(rng)
        if rng.random() < 0.25:
            obj, part = next(iter(self.objects.values())), _part("db", "ledger")
            obj.parts.append(part)
            self.delivery.add(ApplicationSet("ledger", obj, [part], self.lags.delivery, is_plain=True))
            self.note("ApplicationSet ledger, with no label: StatefulSet ledger", obj.key)


def _part(sort_name, name, **fields):
    return Object(name, "shop", catalog.SORTS[sort_name], "", 1, True, **fields)
