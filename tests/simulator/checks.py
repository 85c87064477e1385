"""The promises. Each is a function that yields what is wrong, and reads only the members and the stored manifests.

To add one, write it under `@promise`, with the moment at which it is checked. What a check excuses because no
scheduler could know it is marked "Allowance".
"""

from kubeadmiral_py.api import keys, kinds
from tests.simulator import writes
from tests.simulator.catalog import STATEFUL, STATELESS, SUPPORTING
from tests.simulator.objects import GRACE_PERIOD, patched
from tests.simulator.rollouts import READY, STARTING

ON_WRITE = []  # given a Write that changes a placement
AT_REST = []  # given the simulation, long after the last event
ON_POWER_OFF = []  # given the simulation, the member whose drain exits with 0, and the keys that it named


class Violation(BaseException):
    """A broken promise. It is no Exception, so that the controller does not catch it."""

    def __init__(self, check, key, message):
        super().__init__(f"{check}: {key}: {message}")
        self.check, self.key = check, key


def promise(moment, name):
    def register(function):
        moment.append((name, function))
        return function

    return register


def run(moment, *arguments):
    for name, function in moment:
        for obj, message in function(*arguments):
            raise Violation(name, obj.key, message)


@promise(ON_WRITE, "unreadable")
def what_cannot_be_read_changes_nothing(write):
    sim, obj = write.sim, write.obj
    if obj.invalid and obj.has_label:
        yield obj, f"it was moved though {min(obj.invalid)} is invalid"
    # A surplus goes in any case, as do the replicas on a cluster that is unready or has a NoExecute taint.
    has_too_many = len(write.before) > max(1, sim.policy_of(obj).get("maxClusters", len(sim.members)))
    if obj.survive:
        return  # it gains and gives back spares at any time, with no trigger
    has_surplus = sum(write.before.values()) > write.wanted if write.is_divided else has_too_many
    if sim.clock.now > sim.unreadable_until or has_surplus or obj.edits:  # an edit may be what it answers
        return
    evicting = [
        name
        for name in write.before
        if not sim.members[name].is_ready or any(taint["effect"] == "NoExecute" for taint in sim.taints(name))
    ]
    if taken := [name for name in write.losing if name not in evicting]:
        yield obj, f"what cannot be read took it from {taken}"
    if write.is_divided and not evicting and sum(write.after.values()) > obj.replicas:
        yield obj, "what cannot be read began a move"


@promise(ON_WRITE, "last copy")
def no_placement_is_emptied(write):
    if write.before and not write.after and not all(map(write.has_consent, write.before)):
        yield write.obj, "its placement was emptied without consent"


@promise(ON_WRITE, "data")
def nothing_stateful_is_deleted(write):
    sim, obj = write.sim, write.obj
    if obj.sort.object_class != STATEFUL:
        return
    losing = [name for name in write.losing if write.copy_on(name) and not write.has_consent(name)]
    if dropped := [name for name in losing if name in write.dropped]:
        yield obj, f"it was dropped from {dropped} without consent"
    taken = sum(write.before[name] - write.after[name] for name in losing)
    if write.is_divided and taken > writes.scaled_away(write):
        yield obj, f"replicas were taken from {losing}, and not by scaling down"
    for name, inside in staying(write, lambda other: other.is_inside(obj)):
        has_consent = writes.has_consent(sim, inside.obj, sim.hub.object(inside.obj.key), name)
        if inside.obj.sort.object_class != SUPPORTING and not has_consent:
            yield obj, f"deleting it from {name} deletes {inside.obj.key}, without consent"


@promise(ON_WRITE, "data")
def no_replica_starts_empty_while_volumes_are_idle(write):
    obj, had = write.obj, write.obj.volumes
    is_ordinal = write.sim.policy_of(obj)["schedulingProfile"] == "ordinals"
    if obj.sort.object_class != STATEFUL or obj.sort.ending or is_ordinal or not write.is_divided:
        had.clear()
        return
    idle = {
        name: had[name] - count
        for name, count in write.after.items()
        if had.get(name, 0) > count and not (write.has_consent(name) or name in obj.left_on)
    }
    empty = sum(max(0, count - had.get(name, 0)) for name, count in write.after.items())
    replaced = sum(count - write.after.get(name, 0) for name, count in write.before.items() if name in write.losing)
    obj.volumes = {name: max(count, had.get(name, 0)) for name, count in write.after.items()}
    has_to_spare = sum(write.after.values()) - replaced + sum(idle.values()) <= obj.replicas
    if idle and empty > replaced and not (has_to_spare or obj.survive):
        yield obj, f"{empty} replicas start empty, while the volumes of {idle} are idle"


@promise(ON_WRITE, "ready pods")
def ready_pods_stay(write):
    """No write takes the ready pods below what is wanted, or below what there was if that is less."""
    sim, obj, lost, left = write.sim, write.obj, 0, 0
    if not obj.sort.has_pods or obj.sort.ending or obj.retains_replicas:
        return  # a retained count is the member's own, and `pod_checks.py` has the promise about it
    if obj.maximum and write.before == write.after:
        return  # the floors return to their shares, and the rest is for the autoscalers to decide
    is_scaling_down = obj.key in sim.scaled_down or write.wanted < obj.replicas
    if is_scaling_down and sim.policy_of(obj)["schedulingProfile"] == "ordinals":
        return  # A StatefulSet loses its highest ordinals, whichever of its pods are ready.
    cuts_copies = not write.is_divided and sum(write.before.values()) > writes.quota_left(sim, obj)
    is_forced = cuts_copies or (is_scaling_down and obj.sort.object_class == STATEFUL)
    if is_forced and not writes.is_reported(sim, obj):
        return  # Allowance: such a cut cannot wait, and no status says which pods it should spare.
    if is_scaling_down and not (write.gaining or writes.has_any_count(sim, obj)):
        return  # Allowance: the user's own scale-down is not put off when no status tells of any pod.
    for name, member in sim.members.items():
        if not ((copy := write.copy_on(name)) and sim.delivery.reaches(member)):
            continue
        old, new = (writes.replicas_in_the_end(sim, copy, name, each) for each in (write.old, write.new))
        new = None if name in write.dropped else new
        before, after = writes.ready_under(copy, old), writes.ready_under(copy, new)
        # Allowance: a cluster gets its override only once it is listed, so nothing tells what that does to an old copy.
        if name in obj.overrides and name not in write.before:
            after = writes.Ready(*map(max, before, after))
        # Allowance: Argo CD takes images from Git, so only a report tells of a rollout.
        is_unforeseen = obj.by_argocd and copy.reported_image != copy.pods.image
        if (is_scaling_down or is_unforeseen) and new and copy.pods.is_rolling:
            # The user's own scaling down, in a rollout, loses what it would lose under Kubernetes alone.
            after = writes.Ready(*(min(count, new) for count in before))
        # Allowance: pods that have died since the last collection count as left, and those that have become ready
        # since then do not count as lost.
        left += after.believed
        # Scaling down must take from an unready cluster first, though its pods may be running.
        if not (write.has_consent(name) or (is_scaling_down and not member.is_ready)):
            lost += min(before.now - after.now, before.reported - after.reported)
    if lost > 0 and left < write.wanted:
        yield obj, f"the write stops {lost} ready pods, which leaves {left} of the {write.wanted} that are wanted"


@promise(ON_WRITE, "job")
def no_job_starts_twice(write):
    obj, added = (
        write.obj,
        [name for name in write.after if name not in write.before and not write.is_clearing_up(name)],
    )
    # Allowance: an ending counts only once a status has shown it.
    if obj.ended_on and added:
        yield obj, f"it has ended on {sorted(obj.ended_on)}, and starts again on {added}"
    if obj.sort.kind == "Job" and write.is_divided and added:
        shares = patched(write.new, "/spec/completions")
        if (total := sum(shares.get(name, obj.completions) for name in write.after)) > obj.completions:
            yield obj, f"its clusters are given {total} completions of {obj.completions}"


@promise(ON_WRITE, "supporting")
def no_running_pod_loses_support(write):
    obj = write.obj
    # The rule excepts a deliberate edit, to the object itself or to a policy that none of those workloads uses.
    if obj.sort.object_class != SUPPORTING or "object" in obj.edits:
        return
    for name, copy in staying(write, lambda other: obj.namespace in ("", other.namespace)):
        is_deliberate = "policy" in obj.edits and obj.policy != copy.obj.policy
        if copy.pods.count(STARTING) and not (is_deliberate or write.has_consent(name)):
            yield obj, f"it was dropped from {name}, where pods of {copy.obj.key} run"


def staying(write, matches):
    """The matching copies that are not on their way out, in the clusters from which the write deletes its object."""
    sim = write.sim
    for name in write.dropped:
        if write.copy_on(name) and sim.delivery.reaches(sim.members[name]):
            for key, copy in sim.members[name].copies.items():
                if matches(copy.obj) and writes.replicas_in_the_end(sim, copy, name, sim.hub.object(key)) is not None:
                    yield name, copy


@promise(ON_WRITE, "closed cluster")
def closed_clusters_gain_nothing(write):
    sim, selector = write.sim, writes.limit_of(write.sim, write.obj).get("clusterSelector", {"matchLabels": {}})
    for name in write.gaining:
        if write.is_clearing_up(name) or write.keeps_its_size(name):
            continue
        if not sim.members[name].is_ready:
            yield write.obj, f"it gains on {name}, which is unready"
        if any(taint["key"] in (keys.DRAIN_TAINT, keys.CORDON_TAINT) for taint in sim.taints(name)):
            yield write.obj, f"it gains on {name}, which is cordoned or draining"
        if not selector["matchLabels"].items() <= sim.hub.get(kinds.CLUSTER, name)["metadata"]["labels"].items():
            yield write.obj, f"it gains on {name}, which its PlacementLimit rules out"


@promise(ON_WRITE, "quota")
def quotas_hold(write):
    before, after = (writes.cpus(write.obj, each) for each in (write.old, write.new))
    if keys.HELD in write.new["metadata"]["annotations"] and not write.gaining:
        return  # The last copy outranks a quota: a move that has nowhere to go keeps the replicas that it had.
    if after > before and after > (left := writes.quota_left(write.sim, write.obj)):
        yield write.obj, f"it grows to {after} CPUs, where the quota leaves it {left}"


@promise(AT_REST, "rest")
def nothing_is_left_to_write(sim):
    """Neither a look at every object, which finds a missed wake-up, nor a restart leads to a write."""
    for cause, look in (("nothing woke it", sim.scheduler.wake_all), ("a restart wrote it", sim.restart)):
        before = {obj: sim.hub.object(key) for key, obj in sim.objects.items()}
        sim.note("at rest, every object is looked at again")
        look()
        sim.scheduler.work()
        for obj, manifest in before.items():
            old, new = manifest["metadata"]["annotations"], sim.hub.object(obj.key)["metadata"]["annotations"]
            if changed := sorted(name for name in old | new if old.get(name) != new.get(name)):
                yield obj, f"it had a write to come, of {changed}: {cause}"


@promise(AT_REST, "supporting")
def what_is_meant_for_every_cluster_is_under_every_workload(sim):
    for key, obj in sim.objects.items():
        manifest = sim.hub.object(key)
        is_plain = obj.has_label and manifest["metadata"]["annotations"].keys().isdisjoint(keys.OVERRIDES)
        if obj.sort.object_class != SUPPORTING or not is_plain or writes.limit_of(sim, obj):
            continue
        if sim.policy_of(obj) != {"schedulingProfile": "", "schedulingMode": "Duplicate"}:
            continue
        for other in sim.objects.values():
            if other.sort.has_pods and obj.namespace in ("", other.namespace) and not other.ended_on:
                lacking = other.written(sim.hub.object(other.key)).keys() - obj.written(manifest).keys()
                if lacking := sorted(name for name in lacking if not sim.taints(name)):
                    yield obj, f"it is missing from {lacking}, where {other.key} is"


@promise(AT_REST, "wanted pods")
def pods_are_as_wanted_or_status_says_why(sim):
    for key, obj in sim.objects.items():
        if not obj.has_label or obj.ended_on:
            continue
        written = obj.written(sim.hub.object(key))
        # The user's own override counts as the replicas that it replaces.
        has = {
            name: written[name]
            if (name in obj.overrides or obj.maximum) and name in written
            else member.copies[key].pods.replicas
            for name, member in sim.members.items()
            if key in member.copies
        }
        if writes.is_divided(sim, obj):
            is_right = sum(has.values()) >= obj.replicas if obj.survive else sum(has.values()) == obj.replicas
        else:
            is_right = (has or not obj.replicas) and (not obj.sort.has_pods or set(has.values()) <= {obj.replicas})
        is_placed = has.keys() == obj.delivered(sim.hub.object(key)).keys()
        is_placed |= obj.by_argocd and not written  # its Applications stay, with 0
        if not (is_right and is_placed) and not sim.scheduler.problems(key):
            yield obj, f"it has {has} for {obj.replicas} replicas placed as {written}, and `status` shows no problem"


@promise(ON_POWER_OFF, "drain")
def powering_off_loses_only_what_was_named(sim, member, named):
    # Allowance: a cluster that is listed as unready may have come back, and have only now begun to stop its pods.
    for key, gone_at in member.terminating if member.is_ready else ():
        # Allowance: a copy that was deleted before the drain began has left no trace on the hub.
        if key not in member.copies and key not in named and gone_at - GRACE_PERIOD >= member.drained_at:
            yield sim.objects[key], f"its pods on {member.name} are still within their grace period"
    for key, copy in member.copies.items():
        obj, manifest = copy.obj, sim.hub.object(key)
        if key in named or writes.has_consent(sim, obj, manifest, member.name):
            continue
        # Allowance: KubeAdmiral forgets a cluster that became unready between a removal and its delivery.
        if not (sim.by_argocd or member.is_ready) and sim.delivery.was_dropped_while_ready(key, member.name):
            continue
        if obj.sort.object_class == STATEFUL and copy.pods.count(STARTING):
            yield obj, f"it has pods on {member.name}, and was not named"
        elsewhere = [other.copies[key] for other in sim.members.values() if other is not member and key in other.copies]
        # Allowance: the same as for a write, for what has happened since the last collection.
        left = sum(max(each.believed_ready, each.pods.count(READY)) for each in elsewhere)
        is_serving = writes.ready_under(copy, copy.pods.replicas).reported
        if obj.sort.object_class == STATELESS and is_serving and left < writes.wanted(sim, obj):
            yield obj, f"powering {member.name} off leaves {left} of its pods ready; {sim.truth(key)}"
