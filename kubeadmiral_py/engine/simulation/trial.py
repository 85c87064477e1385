"""Making decisions' writes in memory, where there is no API server to make them.

To take such writes back, use the world's undo log. A trial that may wait for a remote plugin cannot: the controller's
watches go on changing the world meanwhile. It works on an `excerpt` instead.
"""

from collections.abc import Collection, Iterator
from typing import Any

from kubeadmiral_py.api import kinds
from kubeadmiral_py.api.kinds import Kind
from kubeadmiral_py.engine.model.federated import namespace_of
from kubeadmiral_py.engine.reconcile.decision import Decision
from kubeadmiral_py.engine.store.affected import Affected
from kubeadmiral_py.engine.store.watched_kinds import WATCHED_KINDS
from kubeadmiral_py.engine.store.world import World

Contents = dict[Kind, dict[str, Any]]


def take_write(world: World, key: str, decision: Decision) -> None:
    """Change the world as the decision's write would."""
    patch, fleet = decision.patch, decision.revision
    if fleet and fleet.key not in world.bookkeeping:
        world.put(kinds.CONFIG_MAP, fleet.key, fleet)
    if (patch or fleet) and (obj := world.object(key)):
        world.put(obj.kind, key, obj.patched(patch or {}))
    if fleet:
        world.checkpoints.unsaved.pop(key, None)


def excerpt(world: World, wanted: Collection[str], now: float) -> World:
    """A copy of the world with only these objects, and the others that their scheduling can depend on."""
    copy, needed = World(world.options), {*wanted, *world.capacity.reservations.holders, *world.indexes.pending}
    copy.capacity.expire(now)
    for kind in WATCHED_KINDS:
        if kind not in (*kinds.OBJECTS, *kinds.STATUSES):
            for key in world.keys(kind):
                copy.put(kind, key, world.get(kind, key))
    copy.cached_fleet = world.cached_fleet
    copy.profile_cache.built.update(world.profile_cache.built)
    if shared := {namespace_of(obj) for obj in filter(None, map(world.object, wanted)) if world.reads_peers(obj)}:
        needed.update(obj.key for obj in world.readable_objects() if namespace_of(obj) in shared)
    for key in needed & world.objects.keys():
        copy.put(kinds.object_kind(key), key, world.objects[key])
    copy.statuses.update((key, world.statuses[key]) for key in needed & world.statuses.keys())
    unsaved = world.checkpoints.unsaved
    copy.checkpoints.unsaved = {key: unsaved[key] for key in needed & unsaved.keys()}
    return copy


def contents(world: World) -> Contents:
    """What each store holds now, to give to `queue_order` after a change."""
    return {kind: {key: world.get(kind, key) for key in world.keys(kind)} for kind in WATCHED_KINDS}


def queue_order(world: World, before: Contents) -> list[str]:
    """Every object, in the order in which the controller would reach them after the changes since `before`."""
    woken = sorted(_affected(world, before), key=lambda affected: affected.queue_class)
    return list(dict.fromkeys((*(key for affected in woken for key in affected.keys), *world.objects)))


def _affected(world: World, before: Contents) -> Iterator[Affected]:
    for kind, watched in WATCHED_KINDS.items():
        old, store = before[kind], world.store(kind)
        # The earlier order comes first, since undoing a deletion moves a key to the end of its store.
        for key in dict.fromkeys((*old, *world.keys(kind))):
            if old.get(key) is not store.get(key):
                yield watched.affects(world, key, old.get(key), store.get(key))
