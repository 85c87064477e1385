"""Finding the removals from a cluster that wait for consent, and what each of them would delete."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from kubeadmiral_py.api import kinds, podspec
from kubeadmiral_py.api.text import names_text
from kubeadmiral_py.engine import DecideOptions, FederatedObject, Status, World, kept_claim, moves, running
from kubeadmiral_py.inspect import pods
from kubeadmiral_py.inspect.runner import Runner
from kubeadmiral_py.manifests import names


@dataclass
class Plan:
    """What `discard` would do, by federated object's key."""

    deletes: dict[str, str] = field(default_factory=dict)  # what consent would delete
    passed_over: dict[str, str] = field(default_factory=dict)  # why consent would release nothing


def plan(runner: Runner, keys: Iterable[str], cluster: str) -> Plan:
    world, found = runner.world, Plan()
    for key in keys:
        obj = world.object(key)
        if obj and cluster in moves.left_behind(obj.annotations):
            found.deletes[key] = "; ".join(("the copy that was left behind", *_data(world, obj, cluster)))
            continue
        if obj and cluster in kept_claim.unmounted(obj.annotations) and cluster not in obj.entries.placed:
            found.deletes[key] = "; ".join(("the claim, which nothing there mounts", *_data(world, obj, cluster)))
            continue
        if obj and cluster not in obj.entries.placed:
            found.passed_over[key] = f"it is not placed on {cluster}"
            continue
        step = runner.preview(key, DecideOptions(out_of_turn=True))
        if obj is None or step.status in (Status.FAILED, Status.BLOCKED):
            found.passed_over[key] = f"it cannot be scheduled, so nothing would be removed: {step.message}"
            continue
        result, now = step.result, world.replicas_by_cluster(obj)[cluster]
        is_held = bool(result and result.hold and cluster in result.hold.clusters)
        target = result.target if result else None
        if result and is_held:  # the plugins' target keeps a cluster whose replicas have nowhere to go
            wanted = obj.running(dict(result.counts if result.wanted is None else result.wanted))
            target = {name: count for name, count in wanted.items() if name != cluster or count < now}
        if result is None or target is None or (cluster in target and obj.running(dict(target))[cluster] >= now):
            found.passed_over[key] = f"no removal from {cluster} is held or waiting"
        elif cluster in target:
            found.deletes[key] = f"{now - obj.running(dict(target))[cluster]} of its {now} replicas"
        else:
            config = world.type_config(obj.template.type_id)
            now = running(obj, config, world.status_of(obj))[cluster].wanted if config else now
            replicas = [f"{now} replica{'s' * (now != 1)}"] if pods.has_pods(world, obj, cluster) else []
            last = [] if target else ["no other cluster takes it"]
            parts = (f"the {obj.template.type_id.kind}", *replicas, *_data(world, obj, cluster), *last)
            found.deletes[key] = "; ".join(parts)
    return found


def candidates(world: World, cluster: str, namespace: str | None) -> list[str]:
    """The objects that have, or may have, a copy on the cluster."""
    within = filter(None, map(world.object, names.in_namespace(world.objects, namespace)))
    return sorted(
        obj.key
        for obj in within
        if cluster in (*obj.entries.placed, *moves.left_behind(obj.annotations), *kept_claim.unmounted(obj.annotations))
    )


def _data(world: World, obj: FederatedObject, cluster: str) -> Iterator[str]:
    """Descriptions of the data that is deleted along with the object's copy."""
    manifest, name = obj.template.manifest(), kinds.split_key(obj.template.key)[1]
    if claims := pods.claim_names(obj):
        yield f"any of its mounted claims that follow it: {names_text(claims, None)}"
    if isinstance(templates := podspec.dig(manifest, ("spec", "volumeClaimTemplates")), list) and templates:
        made = [f"{podspec.dig(each, ('metadata', 'name'))}-{name}-*" for each in templates]
        yield f"its claims {names_text(made, None)}, with their data"
    there = filter(None, map(world.object, world.indexes.by_cluster[cluster]))
    match obj.template.type_id.kind:
        case "PersistentVolumeClaim" | "PersistentVolume":
            yield "the volume's data, unless its reclaim policy is Retain"
        case "Namespace":
            inside = [each.key for each in there if kinds.split_key(each.key)[0] == name]
            yield f"everything in namespace {name}, federated or not{_once_gone(inside)}"
        case "CustomResourceDefinition":
            group, kind = (podspec.dig(manifest, ("spec", *path)) for path in (("group",), ("names", "kind")))
            types = ((each.key, each.template.type_id) for each in there)
            inside = [key for key, of in types if (of.group, of.kind) == (group, kind)]
            yield f"every {kind or name}, federated or not{_once_gone(inside)}"


def _once_gone(inside: list[str]) -> str:
    return f", once these objects have left or have consent too: {names_text(sorted(inside))}" if inside else ""
