"""Checks of NodeReports, PlacementLimits, and the resource requests and priority of a workload's pods."""

from collections.abc import Iterator

from kubeadmiral_py.api import keys, kinds, podsets, podspec, quantity, times
from kubeadmiral_py.api.resources import node_report
from kubeadmiral_py.api.schema import validate
from kubeadmiral_py.api.text import did_you_mean
from kubeadmiral_py.engine import FederatedObject, NodeReport, TypeConfig, World, meeting_all, namespace_of, per_replica
from kubeadmiral_py.engine.features.limits.limit import Limits, PlacementLimit
from kubeadmiral_py.engine.features.limits.status import overpromised
from kubeadmiral_py.errors import InputError
from kubeadmiral_py.inspect.pods import mappings
from kubeadmiral_py.manifests.findings import Finding, Where
from kubeadmiral_py.manifests.inventory import Inventory
from kubeadmiral_py.validate import feasibility

_BUILT_IN_CLASSES = ("system-cluster-critical", "system-node-critical")


def check(inventory: Inventory, now: float, *, has_fleet: bool) -> Iterator[Finding]:
    """All of this module's findings. Unreadable objects are skipped, since loading has already reported them."""
    world = inventory.world
    for name in world.node_reports:
        yield from _report(inventory, name, now)
        for message in feasibility.unknown_clusters(world, (name,) if has_fleet else ()):
            yield inventory.where(kinds.NODE_REPORT, name).warning("metadata.name", message)
    for key, limit in world.store(kinds.PLACEMENT_LIMIT).items():
        if isinstance(limit, PlacementLimit):
            yield from _limit(inventory.where(kinds.PLACEMENT_LIMIT, key), limit, world, has_fleet)
    for key, config in world.type_configs.items():
        if isinstance(config, TypeConfig):
            yield from _counts(inventory.where(kinds.TYPE_CONFIG, key), config, world)
    for obj in world.readable_objects():
        if obj.policy_key is not None and not obj.deleting:
            yield from _pods(
                inventory.where(obj.kind, obj.key), obj, world, kinds.PRIORITY_CLASS not in inventory.unread
            )


def _report(inventory: Inventory, name: str, now: float) -> Iterator[Finding]:
    where, report = inventory.where(kinds.NODE_REPORT, name), inventory.world.node_reports[name]
    try:
        # The scheduler ignores unknown fields, so a misspelt `free` would make the node look full.
        validate(node_report.NodeReport, inventory.manifest(kinds.NODE_REPORT, name), exact=True)
    except InputError as error:
        yield from where.errors(str(error), "status")
        return
    if not isinstance(report, NodeReport):
        yield from where.errors(report.problem, "status")
    elif not report.is_fresh(now):
        message = f"{times.format_time(report.observed)} is not in the last five minutes, so the report is not used"
        yield where.warning("status.observedAt", message)


def _limit(where: Where, limit: PlacementLimit, world: World, has_fleet: bool) -> Iterator[Finding]:
    if not (limit.requirements or limit.quota or limit.guaranteed or limit.weight):
        yield where.warning("spec", "has no clusterSelector, quota, guaranteed or weight, so it limits nothing")
    for resource, message in overpromised(world.assume_cache) if has_fleet else ():
        if limit.guaranteed.get(resource):
            yield where.warning(f"spec.guaranteed.{resource}", message)
    for resource, amount in limit.guaranteed.items():
        if amount > limit.quota.get(resource, amount):
            yield where.warning(
                f"spec.guaranteed.{resource}", "is more than the quota, so only the quota is guaranteed"
            )
    if has_fleet and limit.requirements and not meeting_all(world.fleet.index, limit.requirements).any():
        yield where.warning("spec.clusterSelector", "matches no cluster, so nothing in its namespace can be placed")
    for field, amounts in (("quota", limit.quota), ("guaranteed", limit.guaranteed)):
        for name in (name for name in amounts if name != keys.PODS and not podspec.is_counted(name)):
            yield where.warning(f"spec.{field}.{name}", "is no resource that a pod can request, so it limits nothing")


def _counts(where: Where, config: TypeConfig, world: World) -> Iterator[Finding]:
    """Warn of a pod set's count field that no workload of the type has, since it is probably misspelt."""
    if not config.pod_sets:
        return
    objects = filter(None, map(world.object, world.indexes.by_type[config.type_id]))
    workloads = [obj.template.manifest() for obj in objects]
    for entry in config.pod_sets:
        if workloads and entry.count and all(podsets.at(each, entry.count) is None for each in workloads):
            message = f"no {config.type_id.kind} has {entry.count}, so that pod set counts as one pod"
            yield where.warning(f"metadata.annotations.{keys.POD_SETS}", message)


def _pods(where: Where, obj: FederatedObject, world: World, knows_classes: bool) -> Iterator[Finding]:
    demand, config, profile = obj.template.demand, world.type_config(obj.template.type_id), world.profile_of(obj)
    prefix = "spec.template." if where.kind == obj.kind.name else ""
    of_namespace = world.assume_cache.of(Limits).by_namespace.get(namespace_of(obj), {})
    limits = [limit for limit in of_namespace.values() if isinstance(limit, PlacementLimit)]
    # KubeAdmiral's planners read neither pod sets nor priorities.
    caps = [cap for limit in limits for cap in limit.caps()]
    is_counted = bool(profile and profile.strategy) or bool(caps)
    if why := next(filter(None, (demand.why_unknown(cap.resource) for cap in caps)), ""):
        yield where.warning(f"{prefix}spec", f"its namespace has a quota, so it gains no cluster or replica: {why}")
    elif demand.uncounted and (is_counted or (config and config.pod_sets)):
        counted = "only part of its request counts" if demand.full else "its request counts as 0"
        yield where.warning(f"{prefix}spec", f"{counted}, since {demand.why_uncounted}")
    for cap in (cap for cap in caps if not (cap.is_guarantee and obj.is_preemptible)):
        if (each := per_replica(obj).get(cap.resource, 0)) > cap.most:
            requests = quantity.listed({cap.resource: each})
            yield where.warning(f"{prefix}spec", f"one replica requests {requests}, and {cap.text}")
    if obj.is_preemptible and profile and not world.room_unit(obj):
        why = "only a gang, or a workload that a replica strategy divides, can be evicted; use the batch profile"
        yield where.warning(f"{prefix}metadata.annotations.{keys.PREEMPTIBLE}", f"nothing can preempt it, since {why}")
    name, classes = demand.priority_class, world.priority_classes
    if name and name not in (*classes, *_BUILT_IN_CLASSES) and (is_counted or classes) and knows_classes:
        message = f"PriorityClass {name} does not exist{did_you_mean(name, classes)}"
        specs = (path for path, each in mappings(obj.template.manifest()) if each.get("priorityClassName") == name)
        field = next((f"{path}.priorityClassName".lstrip(".") for path in specs), "spec")
        yield where.warning(prefix + field, f"{message}, so its priority is 0")
