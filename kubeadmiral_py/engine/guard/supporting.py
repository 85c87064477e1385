"""Rule 4: supporting objects leave last. A Namespace or a CRD also waits for the objects inside it."""

from collections.abc import Iterable

import msgspec

from kubeadmiral_py.api import keys, kinds, podspec, workload_kinds
from kubeadmiral_py.api.workload_kinds import ObjectClass
from kubeadmiral_py.engine.formats.held import Edit, Rule
from kubeadmiral_py.engine.guard import followed_claims
from kubeadmiral_py.engine.guard.occupants import ANY_NAMESPACE, Occupants, occupancy
from kubeadmiral_py.engine.guard.situation import Situation, is_closed
from kubeadmiral_py.engine.model.classes import classify, consent, containers_needed, provided_container
from kubeadmiral_py.engine.model.entries import Counts
from kubeadmiral_py.engine.model.federated import FederatedObject, namespace_of

_LOOK_AGAIN = 10.0


def served_namespace(obj: FederatedObject) -> str:
    """The namespace whose pods may use the object. A DaemonSet serves the nodes, and so every namespace."""
    kind = workload_kinds.of(obj.template.type_id)
    if obj.template.type_id.kind == kinds.NAMESPACE.name and kind.contains_others:
        return obj.template.key
    return ANY_NAMESPACE if kind.may_have_pods else namespace_of(obj) or ANY_NAMESPACE


def watch_workloads(situation: Situation) -> None:
    """Decide the object again when the workloads that it serves come to a cluster, or leave one."""
    situation.cycle.assume_cache.of(Occupants)  # the signal is fired only once the tracker exists
    situation.cycle.wake_on(occupancy(served_namespace(situation.obj)))


def look_again(situation: Situation) -> None:
    """Decide the object again soon, since consent on the objects that depend on it wakes only those objects."""
    situation.cycle.wake_at(situation.cycle.now + _LOOK_AGAIN)


def in_use(situation: Situation, clusters: Iterable[str], *, if_unseen: bool = True) -> set[str]:
    """Those of these clusters that have a workload which the object may serve."""
    occupants, namespace = situation.cycle.assume_cache.of(Occupants), served_namespace(situation.obj)
    return {
        name
        for name in clusters
        if (if_unseen and _is_unseen(situation))
        or occupants.has_pods(
            name,
            namespace,
            daemons=not situation.kind.may_have_pods,
            lingering=not situation.cycle.instant or name in situation.index.unready,
        )
    }


def keep(situation: Situation, counts: Counts, edit: Edit) -> tuple[Counts, set[str]]:
    """The counts to aim for instead, and the clusters on which the object waits for workloads to leave."""
    if not (leaving := situation.dropped(counts)):
        return counts, set()
    if _is_deliberate(situation, edit):
        used = in_use(situation, leaving - situation.consent, if_unseen=False)
        held = situation.stored_hold.clusters if situation.stored_hold else {}  # so this edit did not rule them out
        needed = {name for name in used if name in held or _is_shared(situation, name)}
        situation.leaves_before_workloads = needed != used
    else:
        needed = in_use(situation, leaving - situation.consent)
    return counts | {name: situation.written[name] for name in needed}, needed


def under_leaving_workloads(situation: Situation) -> list[str]:
    """For a new supporting object: the open clusters on which workloads that use it are held, or still moving.

    Their rollout needs it there, as when a ConfigMap is named after its contents.
    """
    obj, cycle = situation.obj, situation.cycle
    is_supporting = situation.kind.object_class is ObjectClass.SUPPORTING and not situation.kind.may_have_pods
    if not (is_supporting and Rule.SUPPORTING_LAST in situation.rules and obj.stored is None and namespace_of(obj)):
        return []
    leaving = cycle.assume_cache.of(Occupants).leaving(namespace_of(obj))
    needed = {name for workload, clusters in leaving if uses(workload, obj) for name in clusters}
    opened = (name for name in sorted(needed) if not is_closed(cycle.index, name))
    return [n for n in opened if all(each.passed[cycle.index.positions[n]] for _, each in cycle.constraints.verdicts)]


def with_contents(situation: Situation, clusters: Iterable[str]) -> set[str]:
    """Those clusters on which deleting this Namespace or CRD would delete an object that has no consent."""
    container = provided_container(situation.obj)

    def is_lost(obj: FederatedObject, cluster: str) -> bool:
        is_inside = container in containers_needed(obj)
        # A finished job counts too: it would be created again with its Namespace, and so run twice.
        exists = obj.takes_room or keys.FINISHED in obj.annotations
        if not (is_inside and exists) or consent(obj, (cluster,)):
            return False
        if followed_claims.goes_with_its_leaders(obj, cluster, situation.cycle.assume_cache):
            return False
        return classify(obj, None).object_class is not ObjectClass.SUPPORTING

    placed_on = situation.cycle.assume_cache.of(Occupants).placed_on
    return {
        name for name in clusters if is_being_restored(situation) or any(is_lost(obj, name) for obj in placed_on(name))
    }


def _is_deliberate(situation: Situation, edit: Edit) -> bool:
    """Whether the user edited the object or its policy, and the edit does not apply to the workloads that it serves."""
    if not (edit and situation.cycle.trigger.edit):
        return False  # what was held does not leave just because the workloads' own settings change
    occupants, namespace = situation.cycle.assume_cache.of(Occupants), served_namespace(situation.obj)
    if edit == "object":
        return not occupants.are_placed_like(namespace, situation.obj)
    return not (_is_unseen(situation) or occupants.use_policy(namespace, situation.obj.policy_key))


def _is_shared(situation: Situation, cluster: str) -> bool:
    """Whether a workload there names the object, or is to leave the cluster too, by a policy of its own.

    One that is sticky or blocked, or whose policy defers edits, has no record of that. So its filters are asked.
    """
    cycle, namespace = situation.cycle, served_namespace(situation.obj)
    occupants = cycle.assume_cache.of(Occupants)
    if any(cluster in clusters for _, clusters in occupants.leaving(namespace)):
        return True
    for obj in occupants.placed_on(cluster):
        kind = workload_kinds.of(obj.template.type_id)
        is_workload = kind.may_have_pods and kind.object_class is not ObjectClass.SUPPORTING and obj.takes_room
        if is_workload and namespace == namespace_of(obj) and uses(obj, situation.obj):
            return True
        if is_workload and obj.policy_key and namespace in (ANY_NAMESPACE, namespace_of(obj)):
            peer = cycle.look_up(obj)
            if peer is None or not peer.allowed()[cycle.index.positions[cluster]]:
                return True
    return False


def uses(workload: FederatedObject, obj: FederatedObject) -> bool:
    """Whether the object's name is a value anywhere in the workload's spec, or its selector's labels are there."""
    spec = msgspec.json.encode(workload.template.manifest().get("spec"))
    selector = podspec.dig(obj.template.manifest(), ("spec", "selector"))
    labels = selector.get("matchLabels", selector) if isinstance(selector, dict) else None
    pairs = [msgspec.json.encode(dict([each]))[1:-1] for each in labels.items()] if isinstance(labels, dict) else []
    is_selected = bool(pairs) and all(pair in spec for pair in pairs)
    return is_selected or b":" + msgspec.json.encode(kinds.split_key(obj.template.key)[1]) in spec


def is_being_restored(situation: Situation) -> bool:
    situation.cycle.wake_at(situation.workload.restored_until)
    return situation.cycle.now < situation.workload.restored_until


def _is_unseen(situation: Situation) -> bool:
    """Whether the workloads that it serves may be in another shard, or not restored yet. They then count as present."""
    if is_being_restored(situation):
        return True
    own = kinds.split_key(situation.obj.key)[0]
    return situation.cycle.assume_cache.is_partial and served_namespace(situation.obj) != own
