"""The promises about what the bridge publishes. They go by the servers' true state, whatever names those have."""

from kubeadmiral_py.api import keys
from tests.simulator import writes
from tests.simulator.catalog import STATEFUL, STATELESS, SUPPORTING
from tests.simulator.checks import promise
from tests.simulator.rollouts import READY, STARTING

ON_DECISION = []  # given a Change
AT_REST = []
ON_POWER_OFF = []


class Change:
    """A Placement's new decisions."""

    def __init__(self, sim, obj, decided):
        self.sim, self.obj = sim, obj
        self.before, self.after = _in_the_end(sim, obj, obj.decisions), _in_the_end(sim, obj, decided)
        self.dropped = [server for server in self.before if server not in self.after]


def _in_the_end(sim, obj, decisions):
    """Each server's count once Argo CD has acted. An Application takes its resources along, even shared ones."""
    counts = {}
    for name, count in decisions.items():
        counts[sim.server(name)] = max(count, counts.get(sim.server(name), 0))
    own = (each for each in sim.delivery.applications.values() if each.obj is obj)
    deleted = {each.server for each in own if each.is_deleting or each.cluster not in decisions}
    return {server: count for server, count in counts.items() if server not in deleted}


def consent_in(manifest):
    return set(manifest["metadata"]["annotations"].get(keys.DISCARD_COPIES, "").split(",")) if manifest else set()


def _has_consent(sim, obj, server):
    return not (obj.used_consent | consent_in(sim.hub.get(obj.kind, obj.key))).isdisjoint(("*", *server.names))


def _others_staying(change, server):
    """The parts of other Placements that are to stay on the server, and whether each is to have pods there."""
    for other in change.sim.objects.values():
        decided = _in_the_end(change.sim, other, other.decisions).get(server)
        for part in other.parts if other is not change.obj and decided is not None else ():
            if copy := server.copies.get(part.key):
                yield other, part, bool(copy.pods.count(STARTING) and other.count_of(part, decided))


@promise(ON_DECISION, "data")
def nothing_stateful_is_deleted(change):
    sim, obj = change.sim, change.obj
    for server in change.dropped:
        for part in obj.parts:
            if part.sort.object_class == STATEFUL and part.key in server.copies and not _has_consent(sim, obj, server):
                yield obj, f"{part.key} is deleted from {server.name} without consent"


@promise(ON_DECISION, "needed")
def no_other_placement_loses_what_it_needs(change):
    sim, obj = change.sim, change.obj
    only_supports = all(part.sort.object_class == SUPPORTING for part in obj.parts)
    for server in change.dropped:
        deleted = [part for part in obj.parts if part.key in server.copies]
        for other, part, has_pods in _others_staying(change, server) if deleted else ():
            is_lost = any(map(part.is_inside, deleted)) and (has_pods or part.sort.object_class == STATEFUL)
            if is_lost and not _has_consent(sim, other, server):
                yield obj, f"deleting its Namespace from {server.name} deletes {part.key}, without consent"
            if only_supports and has_pods and not _has_consent(sim, obj, server):
                yield obj, f"it is dropped from {server.name}, where pods of {part.key} run"


@promise(ON_DECISION, "ready pods")
def the_ready_pods_of_every_workload_stay(change):
    """No decision takes a workload's ready pods below what is wanted, or below what there was if that is less."""
    sim, obj = change.sim, change.obj
    is_scaling_down = obj.key in sim.scaled_down
    for part in (each for each in obj.parts if each.sort.has_pods):
        lost, left, wanted = 0, 0, obj.count_of(part, obj.replicas)
        for server in sim.members.values():
            if copy := server.copies.get(part.key):
                counts = (obj.count_of(part, each.get(server)) for each in (change.before, change.after))
                before, after = (writes.ready_under(copy, count) for count in counts)
                # Allowance: pods that have died since the last report count as left, and those that have become
                # ready since then do not count as lost.
                left += after.believed
                # Scaling down must take from an unready cluster first, though its pods may be running.
                if not (_has_consent(sim, obj, server) or (is_scaling_down and not sim.is_ready(server))):
                    lost += min(before.now - after.now, before.reported - after.reported)
        if lost > 0 and left < wanted:
            yield obj, f"it stops {lost} ready pods of {part.key}, which leaves {left} of the {wanted} that are wanted"


@promise(AT_REST, "wanted pods")
def pods_are_as_wanted_or_status_says_why(sim):
    for key, obj in sim.objects.items():
        has = [copy.pods.replicas for each in sim.members.values() if (copy := each.copies.get(obj.parts[0].key))]
        is_right = sum(has) == obj.replicas if writes.is_divided(sim, obj) else max(has, default=0) == obj.replicas
        if obj.parts[0].sort.has_pods and not is_right and not sim.scheduler.problems(key):
            yield obj, f"it has {has} for {obj.replicas} replicas, and `status` shows no problem"


@promise(ON_POWER_OFF, "drain")
def powering_off_loses_only_what_was_named(sim, server, named):
    for obj in sim.objects.values():
        if obj.key in named or _has_consent(sim, obj, server):
            continue
        for part in obj.parts:
            if not ((copy := server.copies.get(part.key)) and copy.pods.count(READY)):
                continue
            elsewhere = (each.copies.get(part.key) for each in sim.members.values() if each is not server)
            # Allowance: pods that have died since the last report count as left.
            left = sum(max(each.believed_ready, each.pods.count(READY)) for each in filter(None, elsewhere))
            if part.sort.object_class != STATELESS or left < obj.count_of(part, obj.replicas):
                yield obj, f"powering {server.name} off stops pods of {part.key}, and leaves {left} ready"
