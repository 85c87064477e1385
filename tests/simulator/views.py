"""The views' promises: what `status`, `what-if` and `rebalance` say is what happens in the members.

A view reads the whole hub, which is slow. So `status` is run only when it has something to get wrong, and `what-if`
once, in some histories, after they have come to rest.
"""

from collections import Counter

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.engine import ProblemKind, Rule, parsing
from kubeadmiral_py.inspect import drain_record
from kubeadmiral_py.inspect.fleet_state import survey
from kubeadmiral_py.inspect.input_state import InputState
from kubeadmiral_py.whatif import edits, failing_copies, simulation, summary
from tests.simulator import checks, commands, writes
from tests.simulator.catalog import STATEFUL
from tests.simulator.checks import Violation
from tests.simulator.fleets import REGIONS
from tests.simulator.rollouts import READY

WHAT_IF_ODDS = 0.3
_TICKS_TO_START = 5  # minutes: the start-up time, and the longest that a status or a probe may lag


def status(sim):
    command = commands.Command(sim, "status")
    return survey(command.runner, command.world.objects, InputState(), command.inventory.encoded)


class ViewWatch:
    """What the promises need to remember."""

    def __init__(self, sim):
        self._sim = sim
        self._lacking = {}  # by key: its pods while it lacks some, and for how many ticks they have been so
        self._drained = set()  # the clusters that have been shown as safe to power off, since their drain began
        self._named = {}  # by draining cluster: what `drain` named as going down, when it exited with 0
        self._requests = Counter()  # by run of `rebalance`, and key
        self._planned = {}  # by key: where the plan of the run that last asked for it puts it

    def tick(self):
        """Called once a minute."""
        sim, is_blind = self._sim, any(self._sim.delivery.faults.values())
        for key, obj in sim.objects.items():
            # Allowance: pods get their start-up time again when their cluster comes back, and when the status that
            # dated their absence has been wiped.
            reach = [(each.is_reachable, each.is_ready) for each in sim.members.values() if key in each.copies]
            uids = [each and each["metadata"]["uid"] for each in (sim.hub.object(key), sim.hub.get(kinds.STATUS, key))]
            pods = sim.truth(key), obj.replicas, obj.image, reach, uids
            before, ticks = self._lacking.pop(key, (None, 0))
            # Allowance: with no status, nothing tells of the pods. Without agents, Argo CD gives no count.
            if _lacks_pods(sim, obj) and not is_blind and (sim.has_agents or not sim.by_argocd):
                self._lacking[key] = pods, (ticks := ticks + 1 if pods == before else 0)
                if ticks == _TICKS_TO_START and not status(sim).verdict.exit_code:
                    raise Violation("status", key, f"`status` exits with 0, though it has long lacked pods: {pods[0]}")
        draining = {name for name in sim.members if any(each["key"] == keys.DRAIN_TAINT for each in sim.taints(name))}
        self._drained &= draining
        self._named = {name: named for name, named in self._named.items() if name in draining}
        if any(sim.clock.now < sim.members[name].drained_at + 300 for name in draining - self._drained):
            for drain in (each for each in status(sim).drains if each.is_safe and each.cluster not in self._drained):
                sim.note(f"status: {drain}")
                self._drained.add(drain.cluster)
                member = sim.members[drain.cluster]
                # Allowance: pods that `drain` has named as going down need no grace period if they are deleted later.
                deleted = self._named.get(member.name, set()) - member.copies.keys()
                checks.run(checks.ON_POWER_OFF, sim, member, deleted.union(drain.down))

    def drain_succeeded(self, cluster, named):
        # Allowance: a finished drain keeps no list of the copies that an unready cluster has yet to delete.
        member = self._sim.members[cluster]
        self._named[cluster] = named if member.is_ready else named | member.copies.keys()

    def drain_ended(self, cluster, waits):
        """Two runs at once may have different flags, and `status` goes by the later one's."""
        sim = self._sim
        if sum(getattr(each, "name", "") == f"drain {cluster}" for each in sim.hub.watchers) > 1:
            return
        if waits and drain_record.read(sim.hub.get(kinds.CLUSTER, cluster)).finished:
            return  # a later run, which had less to follow, has ended before this one
        (shown,) = (each for each in status(sim).drains if each.cluster == cluster)
        if shown.is_safe != (not waits) and not (waits and all("s to stop" in each.why for each in waits.values())):
            raise Violation("status", cluster, f"`drain` ends with {waits or 'exit 0'}, and `status` shows {shown!r}")

    def requested(self, run, key, plan):
        self._requests[run, key] += 1
        if self._requests[run, key] > 1 or key not in plan.moves:
            raise Violation("rebalance", key, "it is asked to move twice, or was not in the plan")
        self._planned[key] = plan.moves[key].after

    def wrote(self, write, cause):
        if cause != "a rebalance was requested" or write.old["spec"] == write.new["spec"]:
            return
        obj, under_way = write.obj, writes.record(write.old, keys.MOVE).get("target")
        target = _sized(obj, writes.record(write.new, keys.MOVE).get("target", obj.written(write.new)))
        # Allowance: a supporting object stays on its old clusters until the workloads' copies there are deleted.
        held = writes.record(write.new, keys.HELD).get("clusters", {})
        target = {name: count for name, count in target.items() if held.get(name) != Rule.SUPPORTING_LAST}
        if not under_way and target != _sized(obj, self._planned[obj.key]) and _own(write.new, target) != write.before:
            raise Violation("rebalance", obj.key, f"it moves to {target}, and the plan said {self._planned[obj.key]}")


def _sized(obj, counts):
    return {name: obj.replicas if count is None else count for name, count in counts.items()}


def _own(manifest, counts):
    """Without the clusters that are listed only to clear an old copy up."""
    return {
        name: n
        for name, n in counts.items()
        if name not in writes.record(manifest, keys.LEFT_BEHIND).get("clusters", ())
    }


def _ready(sim, obj):
    members = (each for each in sim.members.values() if each.is_reachable and obj.key in each.copies)
    return sum(each.copies[obj.key].pods.count(READY) for each in members)


def _lacks_pods(sim, obj):
    if obj.sort.replicas_field != "replicas" or not obj.has_label or obj.overrides or obj.retains_replicas:
        return False
    return _ready(sim, obj) < obj.replicas


def try_what_if(sim, rng):
    """Predict a change to the fleet at rest, make it, and compare."""
    if rng.random() >= WHAT_IF_ODDS or any(keys.MOVE in _annotations(sim, obj) for obj in sim.objects.values()):
        return
    command = commands.Command(sim, "what-if")
    tried = simulation.Simulation(command.inventory, command.runner, lambda keys, _: keys)
    outage, make = rng.choice((_drain, _drain, _outage, _loss, _scale, _policy_edit))(sim, rng, command)
    effects = tried.run(outage)
    verdict, lacking = summary.verdict(effects), {obj for obj in sim.objects.values() if _lacks_pods(sim, obj)}
    had = {(name, key): copy for name, member in sim.members.items() for key, copy in member.copies.items()}
    sim.note(f"what-if: exit {verdict.exit_code}, {[(each.object, each.after) for each in effects.moves]}")
    sim.is_predicted, ended = True, _ended(sim)
    make()
    sim.come_to_rest()
    predicted = {key: _sized(sim.objects[key], command.world.counts(obj)) for key, obj in command.world.objects.items()}
    predicted |= {move.object: _sized(sim.objects[move.object], move.after) for move in effects.moves}
    # Allowance: pods that never start hold a move up, or fail over. `what-if` assumes that they do start.
    bad = {obj for obj in sim.objects.values() if _has_bad_pods(obj)} | lacking
    # Allowance: nothing tells that no pod starts on a cluster, before some have been sent there.
    gaining = {move.object: [sim.members[name] for name, n in move.gains.items() if n > 0] for move in effects.moves}
    bad |= {sim.objects[key] for key, members in gaining.items() if any(each.faults["stuck"] for each in members)}
    if not effects.overcommitted:
        _compare(sim, predicted, effects, bad, ended)
    for key, obj in () if verdict.exit_code else sim.objects.items():
        promised = -(-obj.replicas * obj.survive["percent"] // 100) if obj.survive else obj.replicas
        if obj not in bad and _lacks_pods(sim, obj) and _ready(sim, obj) < promised:
            raise Violation("what-if", key, f"it exits with 0, and pods are lost: {sim.truth(key)}")
        lost = [name for (name, at), copy in had.items() if at == key and sim.members[name].copies.get(key) is not copy]
        if obj.sort.object_class == STATEFUL and lost:
            raise Violation("what-if", key, f"it exits with 0, and its data on {lost} is deleted")


def _has_bad_pods(obj):
    return obj.image < 0 or obj.overrides or obj.retains_replicas or obj.maximum


def _ended(sim):
    return {
        (name, key) for name, member in sim.members.items() for key, copy in member.copies.items() if copy.has_ended
    }


def _compare(sim, predicted, effects, bad, ended):
    """Each object rests where it was predicted to, unless it is one of `bad` or has another excuse."""
    rests = {obj: _own(manifest := sim.hub.object(key), obj.written(manifest)) for key, obj in sim.objects.items()}
    astray = [obj for obj, counts in rests.items() if counts != _own(sim.hub.object(obj.key), predicted[obj.key])]
    excused = [obj for obj in astray if obj in bad or _is_held_up(sim, obj, predicted[obj.key], effects)]
    # Allowance: what serves workloads goes by where they really are, and nobody knows when a job will end.
    unforeseen = {name for name, _ in _ended(sim) - ended}
    unforeseen.update(*(rests[obj].keys() | predicted[obj.key].keys() for obj in excused))
    # Allowance: a copy that was left behind stays for as long as its replacement fails, which `what-if` lists.
    for key in {each.object for each in effects.problems if each.kind in failing_copies.KINDS}:
        if left := writes.record(sim.hub.object(key), keys.LEFT_BEHIND).get("clusters"):
            unforeseen.update(left, predicted[key])
    for obj in (each for each in astray if each not in excused):
        if obj.sort.cpu or not rests[obj].keys() ^ predicted[obj.key].keys() <= unforeseen:
            raise Violation("what-if", obj.key, f"it rests at {rests[obj]}, not {predicted[obj.key]}")


def _is_held_up(sim, obj, predicted, effects):
    """Whether it is on its way to where it was predicted to be, and waits for pods that do not start."""
    if _sized(obj, writes.record(sim.hub.object(obj.key), keys.MOVE).get("target", {})) != predicted:
        return False
    # Allowance: `what-if` gives a move's end. The move may wait for ever for a copy that `what-if` lists as failing,
    # for a cluster that it says strands replicas or lacks the Namespace, or for room that an autoscaler has taken.
    kinds_named = {each.kind for each in effects.problems if each.object == obj.key}
    is_warned_of = not kinds_named.isdisjoint((*failing_copies.KINDS, ProblemKind.STRANDED))
    is_warned_of |= any(each.startswith(f"{obj.key} goes to") for each in effects.missing_containers)
    copies = (copy for name in predicted for copy in sim.members[name].copies.values())
    return is_warned_of or any(copy.obj.maximum and copy.pods.replicas > copy.sent for copy in copies)


def _annotations(sim, obj):
    return sim.hub.object(obj.key)["metadata"]["annotations"]


def _drain(sim, rng, _):
    name = rng.choice(list(sim.members))
    taints = [*sim.taints(name), {"key": keys.DRAIN_TAINT, "effect": "NoExecute"}]
    sim.note(f"what if {name} is drained")
    return simulation.Outage(drained=(name,)), lambda: sim.hub.patch(kinds.CLUSTER, name, {"spec": {"taints": taints}})


def _outage(sim, rng, _):
    member = rng.choice(list(sim.members.values()))
    sim.note(f"what if {member.name} goes dark")
    return simulation.Outage(unready=(member.name,)), lambda: member.fault("dead", 1)


def _loss(sim, rng, _):
    slot = sim.hub.get(kinds.CLUSTER, rng.choice(list(sim.members)))["metadata"]["labels"]["slot"]
    lost = [
        each
        for name, each in sim.members.items()
        if sim.hub.get(kinds.CLUSTER, name)["metadata"]["labels"]["slot"] == slot
    ]
    sim.note(f"what if slot {slot} leaves the fleet")

    def make():
        for member in lost:
            member.leave()

    return simulation.Outage(lost=(("slot", slot),)), make


def _scale(sim, rng, command):
    scalable = [each for each in sim.objects.values() if each.sort.replicas_field == "replicas"]
    if not scalable:
        return _drain(sim, rng, command)
    obj = rng.choice(scalable)
    replicas = rng.choice((obj.replicas // 2, obj.replicas + 4))
    sim.note(f"what if {obj.key} is scaled to {replicas}")
    edits.scale(command.inventory, obj.key, None, replicas)

    def make():
        sim.scaled_down |= {obj.key} if replicas < obj.replicas else set()
        obj.replicas = replicas
        sim.edit(obj)

    return simulation.Outage(), make


def _policy_edit(sim, rng, command):
    name = rng.choice(list(sim.policies))
    spec = rng.choice(({"clusterSelector": {"region": rng.choice(REGIONS)}}, {"maxClusters": rng.choice((1, 2))}))
    edited = merge(sim.hub.get(kinds.CLUSTER_POLICY, name), {"spec": spec})
    sim.note(f"what if policy {name} gets {spec}")
    command.world.put(kinds.CLUSTER_POLICY, name, parsing.parse_live(kinds.CLUSTER_POLICY, edited))

    def make():
        for obj in (each for each in sim.objects.values() if each.policy == name):
            obj.edits.add("policy")
        sim.hub.put(kinds.CLUSTER_POLICY, edited)

    return simulation.Outage(), make
