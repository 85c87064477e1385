"""What can happen to a fleet. To add an event, write a function under `@event`, with how often it is dealt.

Each has its own random numbers, so dropping one from a history leaves the others as they were.
"""

import json
from functools import partial

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.engine import LONGEST_RESTORE
from tests.simulator import checks, commands
from tests.simulator.fleets import REGIONS, coin, weights

EVENTS = {}  # each with its weight
_ANSWER_SECONDS = 0.15  # the controller sweeps 0.1 s after a cluster changes


def event(weight):
    def register(function):
        EVENTS[function] = weight
        return function

    return register


def do(sim, text, action, key=""):
    sim.note(text, key)
    action()


def for_a_while(sim, rng, text, begin, end, *, may_last=False, key=""):
    """A fault always ends. A mistake or a decision may last."""
    do(sim, text, begin, key)
    seconds = rng.choice((2, 20, 70, 200, 500)) + rng.random()
    if not (may_last and coin(rng)):
        sim.later(seconds, lambda: do(sim, f"undone: {text}", end, key))


def _fault(sim, rng, text, target, name):
    for_a_while(sim, rng, text, lambda: target.fault(name, 1), lambda: target.fault(name, -1))


def some_member(sim, rng):
    return rng.choice(list(sim.members.values()))


def some(sim, rng, matches=lambda obj: True):
    """One matching object, or none."""
    found = list(filter(matches, sim.objects.values()))
    return [rng.choice(found)] if found else []


def _has_replicas(obj):
    return obj.sort.replicas_field == "replicas"


def _is_deployment(obj):
    return obj.sort.kind == "Deployment"


# Policies and objects


def set_in_policy(sim, name, field, value):
    for obj in sim.objects.values():
        if obj.policy == name:
            obj.edits.add("policy")
    policy = sim.hub.get(kinds.CLUSTER_POLICY, name)
    spec = {k: v for k, v in (policy["spec"] | {field: value}).items() if v is not None}
    sim.hub.put(kinds.CLUSTER_POLICY, policy | {"spec": spec})


def edit_policy(sim, rng, field, value):
    name = rng.choice(list(sim.policies))
    put = partial(set_in_policy, sim, name, field)
    text, original = f"policy {name} gets {field}: {value}", sim.policies[name].get(field)
    for_a_while(sim, rng, text, lambda: put(value), lambda: put(original), may_last=True)


@event(4)
def typo(sim, rng):
    typos = (("clusterSelector", {"env": "prdo"}), ("maxClusters", 0), ("placement", [{"cluster": "nowhere"}]))
    edit_policy(sim, rng, *rng.choice(typos))


@event(6)
def policy_edit(sim, rng):
    edits = (
        ("clusterSelector", {"region": rng.choice(REGIONS)}),
        ("maxClusters", rng.choice((1, 2, None))),
        ("schedulingMode", rng.choice(("Divide", "Duplicate"))),
        ("placement", weights(rng, sim.members)),
        ("placement", [{"cluster": some_member(sim, rng).name}]),
    )
    edit_policy(sim, rng, *rng.choice(edits))


@event(2)
def label_removed(sim, rng):
    (obj,) = some(sim, rng)

    def put(has_label):
        obj.has_label = has_label
        obj.edits.add("object")
        sim.edit(obj, labels={keys.CLUSTER_POLICY_LABEL: obj.policy if has_label else None})

    if not obj.by_argocd:  # a Placement must name a policy
        text = f"{obj.key} loses its policy label"
        for_a_while(sim, rng, text, lambda: put(False), lambda: put(True), may_last=True, key=obj.key)


def _annotate(sim, rng, name, value, *, is_invalid):
    (obj,) = some(sim, rng)

    def put(value):
        obj.edits.add("object")
        (obj.invalid.add if value and is_invalid else obj.invalid.discard)(name)
        sim.edit(obj, annotations={name: value})

    text = f"{obj.key} gets {name}: {value}"
    for_a_while(sim, rng, text, lambda: put(value), lambda: put(None), may_last=True, key=obj.key)


@event(2)
def own_selector(sim, rng):
    selector = json.dumps({"region": rng.choice((*REGIONS, "esat"))})
    _annotate(sim, rng, keys.CLUSTER_SELECTOR, selector, is_invalid=False)


@event(2)
def application_moved(sim, rng):
    """One apply gives every object of a policy the same selector. It reaches those without pods first."""
    policy, selector = rng.choice(list(sim.policies)), json.dumps({"region": rng.choice(REGIONS)})
    objects = sorted((obj for obj in sim.objects.values() if obj.policy == policy), key=lambda obj: obj.sort.has_pods)

    def put(obj):
        obj.edits.add("policy" if objects[-1].sort.has_pods else "object")
        obj.invalid.discard(keys.CLUSTER_SELECTOR)
        sim.note(f"with all of {policy}, {obj.key} gets the selector {selector}", obj.key)
        sim.edit(obj, annotations={keys.CLUSTER_SELECTOR: selector})

    for seconds, obj in enumerate(objects):
        sim.later(seconds / 2, lambda obj=obj: put(obj))


@event(2)
def invalid_annotation(sim, rng):
    invalid = ((keys.CLUSTER_SELECTOR, "region=east"), (keys.MAX_CLUSTERS, "one"), (keys.TOLERATIONS, "[{"))
    _annotate(sim, rng, *rng.choice(invalid), is_invalid=True)


@event(7)
def scale(sim, rng):
    for obj in some(sim, rng, _has_replicas):
        replicas = rng.choice((0, obj.replicas // 2, max(0, obj.replicas - 1), obj.replicas + 1, obj.replicas + 4))
        if replicas < obj.replicas:
            sim.scaled_down.add(obj.key)
        obj.replicas = replicas
        sim.note(f"{obj.key} is scaled to {replicas}", obj.key)
        sim.edit(obj)


@event(2)
def paused(sim, rng):
    def put(obj, replicas):
        if replicas < obj.replicas:
            sim.scaled_down.add(obj.key)
        obj.replicas = replicas
        sim.edit(obj)

    for obj in some(sim, rng, _has_replicas):
        begin, end = (lambda obj=obj, replicas=replicas: put(obj, replicas) for replicas in (0, obj.replicas))
        for_a_while(sim, rng, f"{obj.key} is scaled to 0", begin, end, key=obj.key)


@event(5)
def rollout(sim, rng):
    def put(obj, is_good):
        obj.image = (abs(obj.image) + 1) * (1 if is_good else -1)
        sim.edit(obj)
        sim.delivery.sync_soon(obj)

    for obj in some(sim, rng, _is_deployment):
        if coin(rng):
            do(sim, f"{obj.key} gets a new image", lambda obj=obj: put(obj, True), obj.key)
        else:
            begin, end = (lambda obj=obj, is_good=is_good: put(obj, is_good) for is_good in (False, True))
            for_a_while(sim, rng, f"{obj.key} gets a bad image", begin, end, may_last=True, key=obj.key)


@event(1)
def override(sim, rng):
    for obj in some(sim, rng, lambda obj: _is_deployment(obj) and not (obj.by_argocd or obj.maximum)):
        name, replicas = some_member(sim, rng).name, rng.choice((0, 1, 2, 6))
        sim.note(f"an OverridePolicy gives {obj.key} {replicas} replicas on {name}", obj.key)
        obj.overrides[name] = replicas
        sim.delivery.override(obj)
        sim.delivery.sync_soon(obj)


@event(4)
def consent(sim, rng):
    clusters = rng.choice(("*", some_member(sim, rng).name))
    for obj in sim.objects.values() if rng.random() < 0.3 else some(sim, rng):
        sim.note(f"{obj.key} may be discarded from {clusters}", obj.key)
        sim.hub.patch(obj.kind, obj.key, {"metadata": {"annotations": {keys.DISCARD_COPIES: clusters}}})


@event(2)
def limit(sim, rng):
    region = {"matchLabels": {"region": rng.choice(REGIONS)}}
    spec = {"quota": {"cpu": str(rng.choice((0, 3, 6, 10, 20)))}} if rng.random() < 0.7 else {"clusterSelector": region}
    for_a_while(
        sim,
        rng,
        f"shop gets a PlacementLimit: {spec}",
        lambda: sim.hub.put(kinds.PLACEMENT_LIMIT, kinds.PLACEMENT_LIMIT.manifest("limit", "shop", spec=spec)),
        lambda: sim.hub.delete(kinds.PLACEMENT_LIMIT, "shop/limit"),
        may_last=True,
    )


# Clusters


@event(7)
def taint(sim, rng):
    names = list(sim.members) if rng.random() < 0.25 else [some_member(sim, rng).name]
    added = {"key": "maintenance", "effect": rng.choice(("NoExecute", "NoExecute", "NoSchedule"))}

    def put(*ours):
        for name in names:
            others = [each for each in sim.taints(name) if each["key"] != added["key"]]
            sim.hub.patch(kinds.CLUSTER, name, {"spec": {"taints": [*others, *ours] or None}})

    for_a_while(sim, rng, f"a {added['effect']} taint on {', '.join(names)}", lambda: put(added), put, may_last=True)


@event(2)
def taint_lifted_in_an_outage(sim, rng):
    """The trigger comes while the cluster may gain nothing, and its coming back is no trigger."""
    member, added = some_member(sim, rng), {"key": "repair", "effect": "NoExecute"}

    def put(*ours):
        others = [each for each in sim.taints(member.name) if each != added]
        sim.hub.patch(kinds.CLUSTER, member.name, {"spec": {"taints": [*others, *ours] or None}})

    do(sim, f"{member.name} is tainted for repair", lambda: put(added))
    sim.later(200, lambda: do(sim, f"{member.name} is dead", lambda: member.fault("dead", 1)))
    sim.later(400, lambda: do(sim, f"{member.name} loses that taint", put))
    sim.later(450, lambda: do(sim, f"{member.name} is back", lambda: member.fault("dead", -1)))
    sim.later(600, lambda: scale(sim, rng))


@event(3)
def relabel(sim, rng):
    name, (label, value) = some_member(sim, rng).name, rng.choice((("env", "test"), ("region", rng.choice(REGIONS))))
    original = sim.hub.get(kinds.CLUSTER, name)["metadata"]["labels"][label]

    def put(value):
        sim.hub.patch(kinds.CLUSTER, name, {"metadata": {"labels": {label: value}}})

    text = f"{name} is labelled {label}={value}"
    for_a_while(sim, rng, text, lambda: put(value), lambda: put(original), may_last=True)


@event(7)
def outage(sim, rng):
    """An unreachable or unprobed cluster goes on running its pods, and Argo CD can still reach an unprobed one."""
    member, name = some_member(sim, rng), rng.choice(("unreachable", "dead", "dead", "unprobed"))
    _fault(sim, rng, f"{member.name} is {name}", member, name)
    if rng.random() < 0.4:
        sim.later(sim.lags.readiness + 1 + rng.random(), lambda: scale(sim, rng))


@event(2)
def pods_do_not_start(sim, rng):
    member = some_member(sim, rng)
    _fault(sim, rng, f"no pod becomes ready on {member.name}", member, "stuck")


@event(4)
def pods_fail_for_long(sim, rng):
    member, count = some_member(sim, rng), rng.choice((1, 2, None))
    sim.note(f"on {member.name}, {count or 'all'} of each workload's pods fail, and no pod becomes ready")
    for copy in member.copies.values():
        member.crash(copy, count)
    member.fault("stuck", 1)
    # Survive tries such a cluster again after every `returnAfter`, and so rests only once the fault has ended.
    if coin(rng) or any(obj.survive for obj in sim.objects.values()):
        sim.later(rng.choice((400, 900, 1500)), lambda: do(sim, "pods start again", lambda: member.fault("stuck", -1)))


@event(3)
def load_changes(sim, rng):
    for obj in some(sim, rng, lambda obj: obj.maximum):
        member, pods = some_member(sim, rng), rng.choice((0, 3, 9, 20))
        sim.note(f"the load of {obj.key} on {member.name} needs {pods} pods", obj.key)
        obj.load[member.name] = pods
        if copy := member.copies.get(obj.key):
            member.update(copy, copy.pods.image)


@event(2)
def pods_crash(sim, rng):
    member, count = some_member(sim, rng), rng.randint(1, 6)
    sim.note(f"up to {count} pods of each workload are lost on {member.name}")
    for copy in member.copies.values():
        member.crash(copy, count)
    member.run()


# What the scheduler reads


@event(2)
def blank_lists(sim, rng):
    member = some_member(sim, rng)
    if member.is_ready == (member.is_reachable and not member.faults["unprobed"]):  # no other news in the same probe
        sim.unreadable_until = sim.clock.now + _ANSWER_SECONDS
    _fault(sim, rng, f"{member.name} lists no types and no resources", member, "blank")


@event(3)
def bad_record(sim, rng):
    (obj,) = some(sim, rng)
    senseless = json.dumps({"version": 1, "target": {}, "origin": {"nowhere": 1}, "progressed": 0, "generation": 0})
    records = ((keys.TRIGGERS, None), (keys.TRIGGERS, "{"), (keys.MOVE, None), (keys.MOVE, "{"), (keys.MOVE, senseless))
    name, value = rng.choice(records)
    sim.note(f"{obj.key} has {name} set to {value}", obj.key)
    sim.unreadable_until = sim.clock.now + _ANSWER_SECONDS
    sim.hub.patch(obj.kind, obj.key, {"metadata": {"annotations": {name: value}}})


@event(4)
def delivery_fault(sim, rng):
    name = rng.choice(("stalled", "no status", "no entries", "no fields", ("error", some_member(sim, rng).name)))
    _fault(sim, rng, f"the delivery has a fault: {name}", sim.delivery, name)


@event(3)
def restart(sim, rng):
    do(sim, "the scheduler restarts", sim.restart)


@event(1)
def restore(sim, rng):
    """From a backup of this moment: in any order, with no statuses, and with the scheduler started part-way."""
    sim.note("the hub is restored")
    sim.later(
        LONGEST_RESTORE, lambda: None
    )  # the fleet is not at rest before the scheduler stops waiting for late objects
    sim.interrupt_commands()
    backup = [(kind, manifest) for (kind, _), manifest in sim.hub.stored.items() if kind not in kinds.STATUSES]
    rng.shuffle(backup)
    backup.sort(key=lambda each: each[0] is not kinds.PLACEMENT_LIMIT)  # none can bind before it is back
    sim.hub.watchers.remove(sim.scheduler)
    for kind, key in list(sim.hub.stored):
        sim.hub.delete(kind, key)
    for kind, manifest in backup:
        sim.hub.put(kind, {k: v for k, v in manifest.items() if k != "status" or kind is kinds.CLUSTER})
    sim.hub.watchers.insert(0, sim.scheduler)
    order, part = list(sim.hub.stored), rng.randint(1, len(backup))
    sim.restart(order[:part])
    for kind, key in order[part:]:
        sim.scheduler.work()
        sim.scheduler.changed(kind, key)
    sim.delivery.look_again()


# Commands


@event(2)
def cordon(sim, rng):
    name = some_member(sim, rng).name
    begin, end = (lambda is_on=is_on: commands.set_cordon(sim, name, is_on) for is_on in (True, False))
    for_a_while(sim, rng, f"cordon {name}", begin, end, may_last=True)


@event(6)
def drain(sim, rng):
    for member in rng.sample(list(sim.members.values()), rng.choice((1, 1, 1, 2))):
        _drain(sim, rng, member)


def _drain(sim, rng, member):
    def power_off(named):
        checks.run(sim.on_power_off, sim, member, named)
        _fault(sim, rng, f"{member.name} is powered off", member, "dead")

    if not any(taint["key"] == keys.DRAIN_TAINT for taint in sim.taints(member.name)):
        member.drained_at = sim.clock.now
    flag = rng.choice(("", "force", "ignore_stateful"))
    flags = {name: name == flag for name in ("force", "ignore_stateful")}
    do(sim, f"drain {member.name} {flag}", lambda: commands.drain(sim, member.name, power_off, **flags))
    if coin(rng):
        uncordon = f"uncordon {member.name}", lambda: commands.set_cordon(sim, member.name, False)
        sim.later(rng.choice((10, 100, 600)) + rng.random(), lambda: do(sim, *uncordon))


@event(3)
def rebalance(sim, rng):
    do(sim, "rebalance", lambda: commands.rebalance(sim, rng.choice((1, 5))))
