"""What can happen to a fleet that Argo CD delivers to."""

from kubeadmiral_py.api import keys, kinds
from tests.simulator import events
from tests.simulator.events import do, for_a_while, some, some_member


def consent(sim, rng):
    clusters = rng.choice(("*", some_member(sim, rng).name))
    for obj in some(sim, rng, lambda obj: sim.hub.get(obj.kind, obj.key)):
        sim.note(f"{obj.own_key} may be discarded from {clusters}", obj.key)
        sim.hub.patch(obj.kind, obj.key, {"metadata": {"annotations": {keys.DISCARD_COPIES: clusters}}})


def replaced_by_an_export(sim, rng):
    """As by `kubectl replace --force`, with any version that the Placement has had."""
    (obj,) = some(sim, rng)
    export, gap = rng.choice(obj.exports), rng.choice((0, 1, 5))

    def create():
        if not sim.client.apart.get(kinds.PLACEMENT, obj.own_key):
            sim.scaled_down |= {obj.key} if export["spec"]["replicas"] < obj.replicas else set()
            obj.replicas = export["spec"]["replicas"]
            sim.create(export)

    record = export["metadata"].get("annotations", {}).get(keys.LAST_DECISIONS, "no record").partition(',"state"')[0]
    sim.note(f"{obj.own_key} is replaced after {gap} s by an export of {export['spec']['replicas']}: {record}", obj.key)
    sim.interrupt_commands()
    sim.client.apart.delete(kinds.PLACEMENT, obj.own_key)
    sim.later(gap, create)


def object_deleted(sim, rng):
    (obj,) = some(sim, rng)
    sim.interrupt_commands()
    do(sim, f"the scheduler's copy of {obj.own_key} is deleted", lambda: sim.hub.delete(obj.kind, obj.key), obj.key)


def second_secret(sim, rng):
    server, name = some_member(sim, rng), rng.choice(("{}-new", "0-{}"))
    if (name := name.format(server.name)) not in server.names:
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
    replaced_by_an_export: 6,
    object_deleted: 1,
    second_secret: 4,
    syncs_stall: 2,
    bridge_restarts: 2,
}
