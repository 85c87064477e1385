"""The promises about the pods that really run: autoscalers, a workload's own health, and traffic."""

from collections import Counter

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.engine.features import traffic
from tests.simulator import writes
from tests.simulator.catalog import PROFILES, STATELESS, TRAFFIC_DELAY
from tests.simulator.checks import AT_REST, ON_WRITE, Violation, promise
from tests.simulator.rollouts import READY


class PodWatch:
    """What the promises need to remember between writes."""

    def __init__(self, sim):
        self._sim = sim
        self.before_move = {}  # by key: the replicas that were wanted, each cluster's share, and its ready pods
        self.tries = Counter()  # by key and image: the failovers that were made while no copy had a good image
        self.weighted_until = {}  # by key and cluster: the last time at which its weight was above 0
        self._weights = {}

    def wrote(self, write):
        key = write.obj.key
        if not writes.record(write.new, keys.MOVE):
            self.before_move.pop(key, None)
        elif not writes.record(write.old, keys.MOVE):
            # A copy that has just been dropped, and is listed again before it is deleted, is a gain.
            own = {*write.before, *write.obj.left_on}
            ready = {name: count for name, count in _reported_ready(self._sim, write.obj).items() if name in own}
            self.before_move[key] = write.obj.replicas, write.before, ready

    def sample(self):
        """Read the weights as a load balancer would, whenever the hub has changed."""
        sim, world = self._sim, self._sim.scheduler.world
        for key, obj in sim.objects.items():
            if obj.sort.object_class != STATELESS or not (stored := world.object(key)):
                continue
            seen, weights = self._weights.get(key, (None, {}))
            self.weighted_until |= {(key, name): sim.clock.time() for name, weight in weights.items() if weight}
            if seen != (present := (stored, world.status_of(stored), world.fleet.index)):
                weights = {
                    name: each.weight for name, each in traffic.clusters(world, stored, sim.clock.time()).items()
                }
                self._weights[key] = present, weights
                self._check(obj, weights)

    def _check(self, obj, weights):
        ready = _reported_ready(self._sim, obj)
        for name, weight in weights.items():
            if weight and weight > ready.get(name, 0):
                raise Violation("traffic", obj.key, f"{name} has weight {weight}, and {ready.get(name, 0)} ready pods")
        manifest = self._sim.hub.object(obj.key)
        serving = [name for name, count in obj.delivered(manifest).items() if count and ready.get(name)]
        has_consent = keys.DISCARD_COPIES in manifest["metadata"]["annotations"]
        if serving and obj.replicas and set(weights.values()) == {0} and not has_consent:
            raise Violation("traffic", obj.key, f"no cluster has any weight, though {serving} have ready pods")


def _reported_ready(sim, obj):
    """By the hub's status, on the ready clusters."""
    entries = (sim.hub.get(kinds.STATUS, obj.key) or {}).get("clusters", ())
    statuses = {each["cluster"]: each.get("collectedFields", {}).get("status") for each in entries}
    known = {name: status for name, status in statuses.items() if status and sim.members[name].is_ready}
    return {name: status.get("availableReplicas", 0) for name, status in known.items()}


def _unconsented_drops(write):
    """The clusters from which the write takes the last pods, with the ready ones that the hub knows of."""
    ready = _reported_ready(write.sim, write.obj)
    emptied = (name for name, count in write.before.items() if count and not write.after.get(name))
    emptied = write.dropped if write.obj.retains_replicas else emptied  # a retained copy ignores a count of 0
    return {name: ready[name] for name in emptied if ready.get(name) and not write.has_consent(name)}


@promise(ON_WRITE, "autoscaled pods")
def a_move_never_lowers_the_ready_pods(write):
    """The clusters that stay have gained as many ready pods since the move began as those that are left lose."""
    sim, obj = write.sim, write.obj
    ready = _reported_ready(sim, obj)
    replicas, shares, before = sim.pod_watch.before_move.get(obj.key, (obj.replicas, write.before, ready))
    # An old copy that is being cleared up lost its traffic long ago. `ready pods` has the promise about it.
    left = list(
        _unconsented_drops(write).keys() - writes.record(write.old, keys.LEFT_BEHIND).get("clusters", {}).keys()
    )
    if write.is_divided and len(shares) > 1 and set(shares.values()) == {replicas}:
        # The user has given up whole copies for shares, and with them the pods that only a copy's floor asked for.
        left = [name for name in left if before.get(name, 0) > replicas]
    if not (obj.maximum and left) or write.wanted < replicas or obj.key in sim.scaled_down:
        return
    lost = sum(min(ready[name], before.get(name, 0)) for name in left)
    gained = sum(max(0, ready.get(name, 0) - before.get(name, 0)) for name in write.after)
    has_fewer_copies = not write.is_divided and len(write.after) < len(shares)  # by the user's own policy
    if gained < lost and not (has_fewer_copies or obj.survive):  # a spare replica may go without a replacement
        yield obj, f"it loses {lost} ready pods on {left}, and has gained only {gained} since it had {before}"


@promise(ON_WRITE, "traffic")
def the_weight_falls_before_the_pods_go(write):
    sim, obj = write.sim, write.obj
    profile = PROFILES.get(sim.policy_of(obj)["schedulingProfile"], {})
    if "trafficDelay" in profile.get("GracefulMove", {}) and any(write.after.values()) and obj.has_label:
        for name in _unconsented_drops(write):
            if (quiet := sim.clock.time() - sim.pod_watch.weighted_until.get((obj.key, name), 0)) < TRAFFIC_DELAY:
                yield obj, f"its pods on {name} are removed {quiet:.0f} s after its weight fell"


@promise(ON_WRITE, "unhealthy")
def a_bad_image_does_not_tour_the_fleet(write):
    sim, obj = write.sim, write.obj
    barred, now_barred = (writes.record(each, keys.UNHEALTHY).get("barred", {}) for each in (write.old, write.new))
    if gaining := [n for n in write.gaining if barred.get(n, 0) > sim.clock.time() and not write.is_clearing_up(n)]:
        yield obj, f"it gains on {gaining}, where its replicas have just failed"
    copies = [copy for name in sim.members if (copy := write.copy_on(name))]
    if any(until > barred.get(name, 0) for name, until in now_barred.items()) and all(c.pods.image < 0 for c in copies):
        sim.pod_watch.tries[obj.key, obj.image] += 1
        if sim.pod_watch.tries[obj.key, obj.image] > 1 or sum(map(bool, write.before.values())) > 1:
            yield obj, "it fails over, though its image is bad"


@promise(AT_REST, "unavailable")
def missing_pods_are_a_problem_and_move_if_they_can(sim):
    for key, obj in sim.objects.items():
        if obj.sort.replicas_field != "replicas" or not obj.has_label:
            continue
        manifest = sim.hub.object(key)
        pods = {n: copy.pods for n in obj.written(manifest) if (copy := sim.members[n].copies.get(key))}
        sent = obj.delivered(manifest)  # a scale-down may be waiting behind an invalid annotation
        wanted = {name: each.replicas if obj.maximum else min(each.replicas, sent[name]) for name, each in pods.items()}
        short = [name for name, each in pods.items() if sim.members[name].is_ready and each.count(READY) < wanted[name]]
        problems = {problem.kind for problem in sim.scheduler.problems(key)}
        if short and problems.isdisjoint(("unavailable", "stalled")) and (sim.has_agents or not sim.by_argocd):
            yield obj, f"pods are not ready on {short}, and `status` lists only {problems or 'nothing'}"
        if short and problems == {"unavailable"} and (taker := _could_take(sim, obj, pods)):
            yield obj, f"its pods on {short} are never ready, and have not moved to {taker}"


def _could_take(sim, obj, pods):
    """A cluster that plainly could run the workload's failed replicas, if Failover should move them."""
    policy = sim.policy_of(obj)
    is_plain = policy.keys().isdisjoint(("placement", "maxClusters", "reschedulePolicy")) and writes.is_divided(
        sim, obj
    )
    if "Failover" not in PROFILES.get(policy["schedulingProfile"], {}) or obj.sort.object_class != STATELESS:
        return None
    if not is_plain or obj.overrides or obj.maximum or writes.limit_of(sim, obj) or obj.by_argocd:
        return None
    if keys.CLUSTER_SELECTOR in sim.hub.object(obj.key)["metadata"]["annotations"]:
        return None
    for name, each in pods.items():
        member, labels = sim.members[name], sim.hub.get(kinds.CLUSTER, name)["metadata"]["labels"]
        is_open = (
            member.cpus == 60 and not sim.taints(name) and policy.get("clusterSelector", {}).items() <= labels.items()
        )
        if is_open and 0 < each.count(READY) == each.replicas and not each.is_rolling:
            return name
    return None
