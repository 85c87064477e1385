"""The promises about what the bridge publishes. They go by the servers' true state, whatever names those have."""

from kubeadmiral_py.api import keys
from tests.simulator import writes
from tests.simulator.catalog import STATEFUL, STATELESS, SUPPORTING
from tests.simulator.checks import promise
from tests.simulator.rollouts import READY, REPORTED, STARTING

EVERYWHERE = {"schedulingProfile": "", "schedulingMode": "Duplicate"}
ON_DECISION = []  # given a Change
AT_REST = []
ON_POWER_OFF = []


class Change:
    """A Placement's new decisions."""

    def __init__(self, sim, obj, decided):
        self.sim, self.obj, self.decided = sim, obj, decided
        self.before, self.after = _in_the_end(sim, obj, obj.decisions), _in_the_end(sim, obj, decided)
        obj.given_up |= {each for each in map(sim.server, obj.decisions) if _has_consent(sim, obj, each)}
        # Where Argo CD has dropped the Applications for lack of a Secret, there are none left to delete.
        managed = {each.server for each in _applications(sim, obj)}
        self.after = {each: n for each, n in self.before.items() if each not in managed} | self.after
        self.dropped = [server for server in self.before if server not in self.after]


def _applications(sim, obj):
    return [each for each in sim.delivery.applications.values() if each.obj is obj]


def _in_the_end(sim, obj, decisions):
    """Each server's count once Argo CD has acted. An Application takes its resources along, even shared ones."""
    counts = {}
    for name, count in decisions.items():
        counts[sim.server(name)] = max(count, counts.get(sim.server(name), 0))
    own = _applications(sim, obj)
    deleted = {each.server for each in own if each.is_deleting or each.cluster not in decisions}
    return {server: count for server, count in counts.items() if server not in deleted}


def _wanted(obj, part):
    return obj.replicas if part in obj.counted else part.replicas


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
    if change.decided == obj.after_floors:
        return  # they return to their shares, and the rest is for the autoscalers to decide
    is_scaling_down = obj.key in sim.scaled_down
    for part in (each for each in obj.parts if each.sort.has_pods):
        lost, left, wanted = 0, 0, _wanted(obj, part)
        for server in sim.members.values():
            if copy := server.copies.get(part.key):
                counts = (obj.pods_of(part, server, each.get(server)) for each in (change.before, change.after))
                before, after = (writes.ready_under(copy, count) for count in counts)
                # Allowance: pods that have died since the last report count as left, and those that have become
                # ready since then do not count as lost.
                left += after.believed
                # Scaling down must take from an unready cluster first, though its pods may be running.
                if not (_has_consent(sim, obj, server) or (is_scaling_down and not sim.is_ready(server))):
                    lost += min(before.now - after.now, before.reported - after.reported)
        if lost > 0 and left < wanted:
            yield obj, f"it stops {lost} ready pods of {part.key}, which leaves {left} of the {wanted} that are wanted"


@promise(ON_DECISION, "autoscaled pods")
def a_move_replaces_the_pods_that_an_autoscaler_added(change):
    """Before a cluster loses its pods, the others have gained as many as it had when the move began."""
    sim, obj, part = change.sim, change.obj, change.obj.parts[0]
    copies = {server: copy for server in change.before if (copy := server.copies.get(part.key))}
    ready = {server: copy.pods.count(REPORTED) for server, copy in copies.items() if change.before[server]}
    if obj.key in sim.scaled_down or not (part.maximum and writes.is_divided(sim, obj)):
        obj.ready_at_rest = {}
    elif sum(obj.decisions.values()) <= obj.replicas:
        obj.ready_at_rest = ready
    before = obj.ready_at_rest
    emptied = [each for each in ready if not change.after.get(each)]
    left = [each for each in emptied if sim.is_ready(each) and not _has_consent(sim, obj, each)]
    lost = sum(min(ready.get(each, 0), before.get(each, 0)) for each in left)
    staying = ((each, each.copies[part.key]) for each, n in change.after.items() if n and part.key in each.copies)
    # Allowance: pods that have died since the last report count as gained.
    after = {on: writes.ready_under(copy, obj.pods_of(part, on, change.after[on])).believed for on, copy in staying}
    if (gained := sum(max(0, count - before.get(server, 0)) for server, count in after.items())) < lost:
        yield obj, f"it loses {lost} ready pods on {[each.name for each in left]}, and has gained only {gained}"
    for server in emptied:
        before.pop(server, None)


@promise(ON_DECISION, "autoscaled pods")
def the_pods_that_a_second_autoscaler_added_stay(change):
    sim, obj = change.sim, change.obj
    for part in (each for each in obj.parts if each.maximum and each not in obj.counted):
        left = sum(obj.pods_of(part, server, count) for server, count in change.after.items())
        for server in change.dropped:
            had = copy.pods.count(REPORTED) if (copy := server.copies.get(part.key)) else 0
            if had > max(left, part.replicas) and sim.is_ready(server) and not _has_consent(sim, obj, server):
                yield obj, f"{part.key} loses {had} ready pods on {server.name}, and is left with {left}"


@promise(ON_DECISION, "service")
def no_move_ends_where_the_service_was_refused(change):
    sim, obj = change.sim, change.obj
    for part in obj.parts if obj.replicas and change.after else ():
        for server in change.dropped if all(each.refuses(part) for each in change.after) else ():
            if part.key in server.copies and not _has_consent(sim, obj, server):
                yield obj, f"the only {part.key} is deleted, from {server.name}"


@promise(ON_DECISION, "resized")
def smaller_copies_start_before_the_larger_ones_are_cut(change):
    sim, obj, part = change.sim, change.obj, change.obj.parts[0]
    was_resized, obj.is_resized = obj.is_resized, False
    if not was_resized or writes.is_divided(sim, obj) or change.after.keys() <= change.before.keys():
        return
    if any(each.sort.object_class == STATEFUL for each in obj.parts):
        return  # only a stateless workload moves in steps
    copies = {server: copy for server in change.before if (copy := server.copies.get(part.key))}
    if all(sim.is_ready(server) and not _has_consent(sim, obj, server) for server in copies):
        had = sum(writes.ready_under(copy, change.before[on]).reported for on, copy in copies.items())
        # Allowance: pods that have died since the last report count as left.
        left = sum(writes.ready_under(copy, change.after.get(on)).believed for on, copy in copies.items())
        if left < min(had, obj.replicas * len(change.after.keys() - change.before.keys()) + obj.replicas):
            yield obj, f"it goes from {had} ready pods to {left} before its new copies have started"


@promise(AT_REST, "supporting")
def what_is_meant_for_every_cluster_is_under_every_workload(sim):
    for obj in sim.objects.values():
        if all(part.sort.object_class == SUPPORTING for part in obj.parts) and sim.policy_of(obj) == EVERYWHERE:
            for other in (each for each in sim.objects.values() if each.parts[0].sort.has_pods):
                lacking = {name for name, count in other.decisions.items() if count} - obj.decisions.keys()
                if lacking := sorted(name for name in lacking if not sim.taints(name)):
                    yield obj, f"it is missing from {lacking}, where {other.key} is"


@promise(AT_REST, "wanted pods")
def pods_are_as_wanted_or_status_says_why(sim):
    for key, obj in sim.objects.items():
        part = obj.parts[0]
        # Allowance: Argo CD cannot stop the pods of a cluster that it does not know. `unmanaged` looks after data.
        managed = {each.server: each.replicas for each in _applications(sim, obj)}
        copies = {server: copy for server in managed if (copy := server.copies.get(part.key))}
        has = [managed[server] if part.maximum else copy.pods.replicas for server, copy in copies.items()]
        is_right = sum(has) == obj.replicas if writes.is_divided(sim, obj) else max(has, default=0) == obj.replicas
        if part.sort.has_pods and not is_right and not sim.scheduler.problems(key):
            yield obj, f"it has {has} for {obj.replicas} replicas, and `status` shows no problem"


@promise(AT_REST, "unmanaged")
def no_database_runs_without_an_application(sim):
    for obj in sim.objects.values():
        part, managed = obj.parts[0], {each.server for each in _applications(sim, obj)}
        for server in sim.members.values() if part.sort.object_class == STATEFUL and part.sort.has_pods else ():
            if part.key in server.copies and server not in managed and server not in obj.given_up:
                yield obj, f"{part.key} runs on {server.name} with no Application"


@promise(AT_REST, "permit")
def only_the_applications_of_dropped_clusters_may_be_deleted(sim):
    for obj in sim.objects.values():
        for each in _applications(sim, obj):
            if each.cluster not in obj.decisions and not each.is_deleting:
                yield obj, f"Argo CD may not delete {each.name}, though the decisions have dropped its cluster"
            if each.cluster in obj.decisions and not each.owner.is_plain and sim.delivery.is_admitted(each):
                yield obj, f"an edit of its ApplicationSet or its cluster could delete {each.name}"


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
            if part.sort.object_class != STATELESS or left < _wanted(obj, part):
                yield obj, f"powering {server.name} off stops pods of {part.key}, and leaves {left} ready"
