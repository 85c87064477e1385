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
