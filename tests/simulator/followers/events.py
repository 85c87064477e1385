"""What can happen to an application, besides all that can happen to any fleet."""

from functools import partial

from kubeadmiral_py.api import keys, kinds
from tests.simulator import events
from tests.simulator.events import do, edit_policy, for_a_while, set_in_policy, some_member
from tests.simulator.fleets import REGIONS
from tests.simulator.followers.objects import COPIES, Leader, followers, leaders


def _some_leader(sim, rng):
    return rng.sample(leaders(sim), min(1, len(leaders(sim))))


def _mount(sim, obj, mounts):
    obj.mount(mounts)
    obj.image += 1 if obj.image > 0 else -1
    sim.edit(obj)


def volumes_edited(sim, rng):
    """A workload lets go of a follower, or mounts another."""
    for obj in _some_leader(sim, rng):
        chosen = rng.choice((*obj.mounts, *followers(sim)))
        mounts = [each for each in followers(sim) if (each in obj.mounts) != (each is chosen)]
        text = f"{obj.key} mounts {[each.name for each in mounts]}"
        begin, end = (partial(_mount, sim, obj, each) for each in (mounts, obj.mounts))
        for_a_while(sim, rng, text, begin, end, may_last=True, key=obj.key)


def following_switched_off(sim, rng):
    edit_policy(sim, rng, "disableFollowerScheduling", True)


def workload_deleted(sim, rng):
    for obj in _some_leader(sim, rng):
        do(sim, f"{obj.key} is deleted", partial(sim.delete, obj), obj.key)


def workload_recreated(sim, rng):
    """It is applied again, at once or later, and may name another policy."""
    for obj in _some_leader(sim, rng):
        policy = rng.choice([each for each in sim.policies if not each.endswith(COPIES)])
        again = Leader(obj.name, obj.namespace, obj.sort, policy, obj.replicas, mounts=obj.mounts)
        do(sim, f"{obj.key} is deleted", partial(sim.delete, obj), obj.key)
        text = f"{obj.key} is created again, under {policy}"
        sim.later(rng.choice((0, 0.5, 20, 200)), partial(do, sim, text, partial(sim.create, again), obj.key))


def workload_renamed(sim, rng):
    """Its successor is applied with the same volumes, and then it is pruned."""
    for obj in _some_leader(sim, rng):
        successor = Leader(f"{obj.name}-new", obj.namespace, obj.sort, obj.policy, obj.replicas, mounts=obj.mounts)
        if successor.key not in sim.objects:
            do(sim, f"{successor.key} is created to replace {obj.key}", partial(sim.create, successor), obj.key)
            sim.later(rng.choice((1, 20)), lambda obj=obj: sim.objects.get(obj.key) is obj and sim.delete(obj))


def moved_without_its_volumes(sim, rng):
    """A typo makes it stateless, and is corrected once a taint may have moved it."""
    for obj in _some_leader(sim, rng):
        correct = partial(_mount, sim, obj, obj.mounts)
        do(sim, f"{obj.key} mounts nothing", partial(_mount, sim, obj, ()), obj.key)
        sim.later(5, partial(events.taint, sim, rng))
        sim.later(200, partial(do, sim, f"{obj.key} has its volumes again", correct, obj.key))


def both_policies_edited(sim, rng):
    """One apply gives the same clusters to an application's workloads and, by their own policy, to its Services."""
    name = rng.choice([each for each in sim.policies if each.endswith(COPIES)])
    selectors = ({"region": rng.choice(REGIONS)}, {"region": rng.choice(REGIONS)}, {"env": "prdo"})
    edits = (("clusterSelector", rng.choice(selectors)), ("placement", [{"cluster": some_member(sim, rng).name}]))
    (field, value), gap = rng.choice(edits), rng.choice((0, 0.5, 4))
    first, second = rng.sample((name, name.removesuffix(COPIES)), 2)
    sim.note(f"policy {first} gets {field}: {value}, as does {second} after {gap} s")
    set_in_policy(sim, first, field, value)
    sim.rest_of_apply[second] = {field: value}

    def finish():
        sim.rest_of_apply.pop(second, None)
        set_in_policy(sim, second, field, value)

    sim.later(gap, finish)


def cluster_given_up(sim, rng):
    """It is tainted, and all that names a policy may be discarded from it."""
    name = some_member(sim, rng).name
    sim.note(f"{name} is tainted for good, and what names a policy may be discarded from it")
    taints = [each for each in sim.taints(name) if each["key"] != "retired"]
    sim.hub.patch(kinds.CLUSTER, name, {"spec": {"taints": [*taints, {"key": "retired", "effect": "NoExecute"}]}})
    for obj in (each for each in sim.objects.values() if each.has_label):
        sim.hub.patch(obj.kind, obj.key, {"metadata": {"annotations": {keys.DISCARD_COPIES: name}}})


EVENTS = events.EVENTS | {
    volumes_edited: 16,
    following_switched_off: 6,
    workload_deleted: 4,
    workload_recreated: 8,
    moved_without_its_volumes: 6,
    both_policies_edited: 14,
    cluster_given_up: 8,
}
