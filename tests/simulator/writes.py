"""What one write of the scheduler's means for the members. It is worked out from their true state, not the engine's."""

import json
import math
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from kubeadmiral_py.api import keys, kinds
from tests.simulator.catalog import BLOCK_SIZE, STATEFUL
from tests.simulator.objects import patched
from tests.simulator.rollouts import READY, REPORTED


class Write:
    def __init__(self, sim, obj, old, new):
        self.sim, self.obj, self.old, self.new = sim, obj, old, new
        self.before, self.after = shares(obj, old), shares(obj, new)
        self.dropped = [name for name in self.before if name not in self.after]
        self.gaining = [name for name, count in self.after.items() if count > self.before.get(name, -1)]
        self.losing = [name for name, count in self.before.items() if count > self.after.get(name, -1)]
        self.is_divided = is_divided(sim, obj)

    @cached_property
    def wanted(self):
        """An OverridePolicy may make every copy of a duplicated workload smaller, which is what the user wants."""
        largest = (
            0 if self.is_divided else max((self.obj.overrides.get(name, math.inf) for name in self.after), default=0)
        )
        return min(wanted(self.sim, self.obj), largest or math.inf)

    def has_consent(self, cluster):
        return has_consent(self.sim, self.obj, self.old, cluster)

    def is_clearing_up(self, cluster):
        """Allowance: a copy that was forgotten can only be deleted by listing its cluster again, which is no gain."""
        copy = self.copy_on(cluster)
        is_no_larger = not self.is_divided or self.after[cluster] <= (copy.pods.replicas if copy else 0)
        return cluster in self.obj.left_on and is_no_larger

    def keeps_its_size(self, cluster):
        """Whether a whole copy is given the count that it runs, in place of a scale-down that it has not been sent."""
        copy, counts = self.copy_on(cluster), patched(self.old, f"/spec/{self.obj.seen_as.replicas_field}")
        is_whole = cluster in self.before and cluster not in counts
        return is_whole and copy is not None and self.obj.written(self.new)[cluster] <= copy.sent

    def copy_on(self, cluster):
        return self.sim.members[cluster].copies.get(self.obj.key)


def is_divided(sim, obj):
    return bool(obj.sort.replicas_field) and sim.policy_of(obj)["schedulingMode"] == "Divide"


def has_consent(sim, obj, manifest, cluster):
    named = manifest["metadata"]["annotations"].get(keys.DISCARD_COPIES, "").split(",")
    # Failover's `stateful: true` is consent to leave a cluster that failed, and later to leave its stand-in.
    fails_over = sim.policy_of(obj)["schedulingProfile"] == "failover-stateful" and obj.sort.object_class == STATEFUL
    has_failed = not sim.members[cluster].is_ready or keys.FAILED_OVER_FROM in manifest["metadata"]["annotations"]
    return cluster in named or "*" in named or cluster in obj.forfeited or (fails_over and has_failed)


def limit_of(sim, obj):
    return (sim.hub.get(kinds.PLACEMENT_LIMIT, f"{obj.namespace}/limit") or {"spec": {}})["spec"]


def quota_left(sim, obj):
    """The CPUs of its namespace's quota that the other objects leave. A job holds none where it has finished."""
    if not (obj.sort.cpu and "quota" in limit_of(sim, obj)):
        return math.inf
    others = [each for each in sim.objects.values() if each.namespace == obj.namespace and each is not obj]
    return int(limit_of(sim, obj)["quota"]["cpu"]) - sum(cpus(each, sim.hub.object(each.key)) for each in others)


def record(manifest, name):
    """One of the scheduler's annotations, or nothing if it cannot be read."""
    with suppress(KeyError, ValueError):
        return json.loads(manifest["metadata"]["annotations"][name])
    return {}


def shares(obj, manifest):
    """The written counts, without what a move has added to an autoscaler's floor."""
    raised = record(manifest, keys.RAISED_FLOORS).get("shares", {})
    return obj.written(manifest) | {name: obj.replicas if count is None else count for name, count in raised.items()}


def cpus(obj, manifest):
    """A quota does not count a move's surge, so a workload in a move counts for no more than its target."""
    held = sum(count for name, count in shares(obj, manifest).items() if name not in obj.ended_on)
    with suppress(KeyError, ValueError):
        target = json.loads(manifest["metadata"]["annotations"][keys.MOVE])["target"]
        held = min(held, sum(obj.replicas if count is None else count for count in target.values()))
    return obj.sort.cpu * held


def wanted(sim, obj):
    """Of a duplicated workload, one whole copy. A quota below that lowers what is wanted."""
    return max(0, min(obj.replicas, quota_left(sim, obj)))


def scaled_away(write):
    """The replicas that are no longer wanted. Under Ordinals those are the highest, even if others are pending."""
    surplus = max(0, sum(write.before.values()) - write.wanted)
    if write.sim.policy_of(write.obj)["schedulingProfile"] != "ordinals":
        return surplus
    slots = {name: int(write.sim.hub.get(kinds.CLUSTER, name)["metadata"]["labels"]["slot"]) for name in write.before}
    ordinals = [slots[name] * BLOCK_SIZE + each for name, count in write.before.items() for each in range(count)]
    return max(surplus, sum(ordinal >= write.obj.replicas for ordinal in ordinals))


def is_reported(sim, obj):
    """Whether the hub's status has the latest generation and count of every copy on a ready cluster."""
    entries = (sim.hub.get(kinds.STATUS, obj.key) or {}).get("clusters", ())
    fields = {each["cluster"]: each.get("collectedFields", {}) for each in entries}
    return all(
        fields.get(name, {}).get("status", {"availableReplicas": -1}).get("availableReplicas", 0) == copy.believed_ready
        and (obj.by_argocd or fields[name]["metadata"]["generation"] == copy.generation)
        for name, member in sim.members.items()
        if member.is_ready and (copy := member.copies.get(obj.key))
    )


def has_any_count(sim, obj):
    entries = (sim.hub.get(kinds.STATUS, obj.key) or {}).get("clusters", ())
    return any("status" in each.get("collectedFields", {}) for each in entries)


class Ready(NamedTuple):
    """The ready pods of one copy."""

    now: int = 0
    reported: int = 0  # those that were ready at the last collection too
    believed: int = 0  # with those that have died since then


def ready_under(copy, replicas):
    """What is ready once a copy has been given so many replicas, or has been deleted for None."""
    if replicas is None:
        return Ready()
    pods = copy.pods if replicas == copy.pods.replicas else copy.pods.scaled(replicas)
    ready, died = pods.count(READY), max(0, copy.believed_ready - copy.pods.count(READY))
    return Ready(ready, pods.count(REPORTED), max(ready, min(replicas, ready + died)))


def replicas_in_the_end(sim, copy, cluster, manifest):
    """What delivering this manifest makes of a copy: its replicas, or None. One that was forgotten stays as it is."""
    is_tracked = cluster in sim.delivery.tracked[copy.obj.key]
    count = copy.obj.delivered(manifest).get(cluster, None if is_tracked else copy.pods.replicas)
    return (
        copy.pods.replicas if count is not None and copy.obj.retains_replicas else copy.obj.autoscaled(cluster, count)
    )
