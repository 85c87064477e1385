"""What can happen to a fleet that Argo CD delivers to."""

from dataclasses import replace

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.argocd.clusters import TIME_TO_REPLACE
from tests.simulator import events
from tests.simulator.events import do, for_a_while, some, some_member


def consent(sim, rng):
    clusters = rng.choice(("*", some_member(sim, rng).name))
    for obj in some(sim, rng, lambda obj: sim.hub.get(obj.kind, obj.key)):
        sim.note(f"{obj.own_key} may be discarded from {clusters}", obj.key)
        sim.hub.patch(obj.kind, obj.key, {"metadata": {"annotations": {keys.DISCARD_COPIES: clusters}}})


def replaced_by_an_export(sim, rng):
    """As by `kubectl replace --force`, from git or with any version that the Placement has had."""
    (obj,) = some(sim, rng)
    export = rng.choice(obj.exports) if obj.exports and rng.random() < 0.7 else obj.manifest()
    gap = rng.choice((0, 1, 5))

    def create():
        if obj.own_key == kinds.key_of(export) and not sim.client.apart.get(kinds.PLACEMENT, obj.own_key):
            sim.scaled_down |= {obj.key} if export["spec"]["replicas"] < obj.replicas else set()
            obj.replicas = export["spec"]["replicas"]
            sim.create(export)

    record = export["metadata"].get("annotations", {}).get(keys.LAST_DECISIONS, "no record").partition(',"state"')[0]
    sim.note(f"{obj.own_key} is replaced after {gap} s by an export of {export['spec']['replicas']}: {record}", obj.key)
    sim.interrupt_commands()
    sim.client.apart.delete(kinds.PLACEMENT, obj.own_key)
    sim.later(gap, create)


def replaced_during_a_move(sim, rng):
    events.drain(sim, rng)
    sim.later(rng.choice((2, 8, 20)) + rng.random(), lambda: rng.choice((replaced_by_an_export, renamed))(sim, rng))


def renamed(sim, rng):
    """One change creates a Placement, switches the ApplicationSets to it and prunes the old one, in any order."""

    def create():
        if not sim.client.apart.get(kinds.PLACEMENT, new_key):
            do(sim, f"{new_key} is created", lambda: sim.create(replace(obj, name=name).manifest()))

    def switch():
        sim.interrupt_commands()
        do(sim, f"the ApplicationSets of {old_key} are switched to {new_key}", lambda: sim.rename(obj, name))

    def prune():
        do(sim, f"{old_key} is pruned", lambda: sim.client.apart.delete(kinds.PLACEMENT, old_key))

    for obj in some(sim, rng, lambda obj: not obj.is_renamed):
        obj.is_renamed, name, old_key, new_key = True, f"{obj.name}-new", obj.own_key, f"{obj.own_key}-new"
        gap = rng.choice((0.01, 2, 70))
        for position, step in enumerate(rng.sample((create, switch, prune), 3)):
            sim.later(position * gap, step)


def secret_renewed(sim, rng):
    """It is deleted and created again. Argo CD drops the cluster's Applications, unless it is too slow to notice."""
    server, is_slow, seconds = some_member(sim, rng), rng.randint(0, 1), rng.choice((2, 20, 200, 400, 900))

    def back():
        do(sim, f"{server.name} has its Secret again", lambda: server.register(server.name))
        sim.delivery.fault("not generating", -is_slow)

    if server.has_secret and len(server.names) == 1:
        sim.delivery.fault("not generating", is_slow)
        do(sim, f"{server.name} loses its Secret{', while nothing is generated' * is_slow}", server.unregister)
        sim.clock.call_later(seconds, back)
        sim.busy_until = max(sim.busy_until, sim.clock.now + seconds)
        if seconds > TIME_TO_REPLACE:
            sim.clock.call_later(TIME_TO_REPLACE - 1, sim.interrupt_commands)


def object_deleted(sim, rng):
    (obj,) = some(sim, rng)
    sim.interrupt_commands()
    do(sim, f"the scheduler's copy of {obj.own_key} is deleted", lambda: sim.hub.delete(obj.kind, obj.key), obj.key)


def second_secret(sim, rng):
    server, name = some_member(sim, rng), rng.choice(("{}-new", "0-{}"))
    if (name := name.format(server.name)) not in server.names and server.has_secret:
        do(sim, f"{server.name} gets a second Secret, as {name}", lambda: server.register(name))
        server.report()


def syncs_stall(sim, rng):
    begin, end = (lambda change=change: sim.delivery.fault("stalled", change) for change in (1, -1))
    for_a_while(sim, rng, "Argo CD syncs nothing", begin, end)


def bridge_restarts(sim, rng):
    do(sim, "the bridge restarts", sim.restart_bridge)


def pruned_for_a_while(sim, rng):
    """A Placement is deleted and its ApplicationSets stay. A cluster may be drained before it is applied again."""
    (obj,) = some(sim, rng)

    def create():
        if not sim.client.apart.get(kinds.PLACEMENT, obj.own_key):
            do(sim, f"{obj.own_key} is applied again", lambda: sim.create(obj.manifest()), obj.key)

    sim.interrupt_commands()
    do(sim, f"{obj.own_key} is pruned", lambda: sim.client.apart.delete(kinds.PLACEMENT, obj.own_key), obj.key)
    sim.later(rng.choice((12, 100, 400)), create)
    if rng.random() < 0.5:
        sim.later(5, lambda: events.drain(sim, rng))


def moved_elsewhere(sim, rng):
    """A workload's policy lists only one cluster, which it is not on. Returns that server, if there is one."""
    for obj in some(sim, rng, lambda obj: obj.parts[0].sort.has_pods):
        if others := [each for each in sim.members.values() if each.name not in obj.decisions]:
            server = rng.choice(others)
            sim.note(f"policy {obj.policy} lists only {server.name}")
            events.set_in_policy(sim, obj.policy, "clusterSelector", None)
            events.set_in_policy(sim, obj.policy, "placement", [{"cluster": server.name}])
            return server
    return None


def moved_where_services_are_refused(sim, rng):
    """As when their node port is taken. The sync then fails half-way."""
    if server := moved_elsewhere(sim, rng):
        begin, end = (lambda change=change: server.fault("no new Services", change) for change in (1, -1))
        for_a_while(sim, rng, f"{server.name} refuses new Services", begin, end)


def moved_after_a_repair(sim, rng):
    """Nothing has triggered the supporting objects to return to the repaired cluster."""
    events.taint_lifted_in_an_outage(sim, rng)
    sim.later(700, lambda: moved_elsewhere(sim, rng))


def more_and_smaller_copies(sim, rng):
    """One apply halves the replicas and duplicates them on every cluster. The scheduler sees both edits at once."""
    for obj in some(sim, rng, lambda obj: obj.replicas > 1 and obj.parts[0].sort.kind == "Deployment"):
        obj.replicas //= 2
        obj.is_resized = not obj.parts[0].maximum
        sim.scaled_down.add(obj.key)
        sim.note(f"{obj.own_key} is scaled to {obj.replicas}, and {obj.policy} duplicates it everywhere", obj.key)
        edits = {"schedulingMode": "Duplicate"} | dict.fromkeys(("placement", "clusterSelector", "maxClusters"))
        sim.edit(obj)
        sim.let_the_bridge_work()
        sim.hub.patch(kinds.CLUSTER_POLICY, obj.policy, {"spec": edits})
        sim.later(15, lambda obj=obj: setattr(obj, "is_resized", False))


EVENTS = {
    events.typo: 2,
    events.policy_edit: 10,
    events.scale: 5,
    events.paused: 1,
    events.taint: 7,
    events.outage: 4,
    events.pods_do_not_start: 2,
    events.pods_crash: 2,
    events.restart: 1,
    events.cordon: 1,
    events.drain: 6,
    events.rebalance: 2,
    consent: 6,
    replaced_by_an_export: 4,
    replaced_during_a_move: 2,
    renamed: 4,
    secret_renewed: 4,
    object_deleted: 1,
    second_secret: 4,
    syncs_stall: 2,
    bridge_restarts: 2,
}
RARE_EVENTS = EVENTS | {
    events.drain: 12,
    moved_elsewhere: 10,
    moved_after_a_repair: 6,
    pruned_for_a_while: 10,
    moved_where_services_are_refused: 8,
    more_and_smaller_copies: 8,
}
