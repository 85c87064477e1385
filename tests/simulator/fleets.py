"""Dealing a small fleet: its clusters, its policies and its objects."""

from kubeadmiral_py.api import keys, kinds
from tests.simulator import (
    catalog,
    groups,  # noqa: F401  (it registers its promises)
    survival,
)
from tests.simulator.catalog import SORTS
from tests.simulator.members import Member
from tests.simulator.objects import Object

REGIONS = ("east", "west")
_PROFILES = ("",) * 5 + ("service", "service", *(name for name in catalog.PROFILES if name != "ordinals"))
_WORKLOADS = ("web",) * 6 + ("db", "db", "job", "job", "wiki", "training", "operated", "cron", "claim")
_SUPPORTING = ("service", "config", "daemon", "role")


def deal(sim, rng, objects):
    """`objects` yields the objects, given the simulation with its first policies."""
    names = "abcd"[: rng.choice((2, 3, 3, 3, 4))]
    for number in range(rng.choice((1, 1, 2))):
        sim.policies[f"p{number}"] = some_policy(rng, names, rng.choice(_PROFILES))
    for obj in objects(sim, rng):
        sim.objects[obj.key] = obj
        if obj.sort.replicas_field == "replicas" and rng.random() < survival.ODDS:
            obj.survive = survival.some_arguments(rng)
    sorts = {obj.seen_as.kind: obj.seen_as for obj in sim.objects.values()}.values()
    sim.served += [sort.resource for sort in sorts]
    for sort in sorts:
        sim.hub.put(kinds.TYPE_CONFIG, sort.type_config())
    for name in sorted({spec["schedulingProfile"] for spec in sim.policies.values()} - {""}):
        sim.hub.put(kinds.PROFILE, catalog.profile(name))
    for name, spec in sim.policies.items():
        sim.hub.put(kinds.CLUSTER_POLICY, kinds.CLUSTER_POLICY.manifest(name, spec=spec))
        sim.note(f"policy {name}: {spec}")
    share = sum(obj.replicas for obj in sim.objects.values() if obj.sort.has_pods) // len(names) + 1
    for slot, name in enumerate(names):
        cpus = rng.choice((share, share + 2, 2 * share, 60, 60))
        _add_cluster(sim, rng, name, slot, cpus, grows=cpus == share and slot != 1)
    for obj in sim.objects.values():
        sim.hub.put(obj.kind, obj.manifest())
        autoscaled = f", autoscaled to {obj.load} of at most {obj.maximum}" if obj.maximum else ""
        extras = f"{autoscaled} {obj.survive or ''}"
        sim.note(f"{obj.key}: {obj.sort.kind} of {obj.replicas} under {obj.policy}{extras}", obj.key)


def _add_cluster(sim, rng, name, slot, cpus, *, grows):
    member = sim.members[name] = Member(sim, name, cpus, rng.choice((4, 4, 15, 50)), grows)
    labels = {"env": "prod", "region": REGIONS[slot % 2], "slot": str(slot % 3)}
    spec = {"apiEndpoint": "https://cluster.invalid", "secretRef": {"name": name}}
    metadata = {"labels": labels, "annotations": {keys.AUTOSCALED: "true"} if grows else {}}
    manifest = kinds.CLUSTER.manifest(name, metadata=metadata, spec=spec, status=member.status())
    sim.hub.put(kinds.CLUSTER, manifest)
    sim.note(f"cluster {name}: {cpus} CPUs{' and an autoscaler' if grows else ''}, {labels}")


def some_policy(rng, names, profile):
    spec = {"schedulingProfile": profile, "schedulingMode": rng.choice(("Divide", "Divide", "Duplicate"))}
    when = {"policyContentChanged": True, "clusterLabelsChanged": True, "clusterAPIResourcesChanged": True}
    options = (
        (0.5, "clusterSelector", rng.choice(({"env": "prod"}, {"env": "prod"}, {"region": "east"}))),
        (0.35, "maxClusters", rng.choice((1, 1, 2))),
        (0.15, "replicasStrategy", "Binpack"),
        (0.3, "placement", weights(rng, names)),
        (0.5, "reschedulePolicy", {"rescheduleWhen": when, "replicaRescheduling": {"avoidDisruption": coin(rng)}}),
    )
    spec |= {field: value for odds, field, value in options if rng.random() < odds}
    return spec | ({"reschedulePolicy": {"disableRescheduling": True}} if rng.random() < 0.03 else {})


def weights(rng, names):
    listed = sorted(rng.sample(list(names), rng.randint(max(1, len(names) - 1), len(names))))
    return [{"cluster": name, "preferences": {"weight": rng.randint(1, 3)}} for name in listed]


def coin(rng):
    return rng.random() < 0.5


def some_objects(sim, rng):
    shared = list(sim.policies)

    def new(sort_name, name, policy):
        sort = SORTS[sort_name]
        namespace = ("lab" if rng.random() < 0.1 else "shop") if sort.namespaced else ""
        replicas = rng.choice((1, 2, 3, 4, 6, 8, 12) if sort_name == "web" else (1, 2, 4)) if sort.replicas_field else 1
        obj = Object(name, namespace, sort, policy, replicas, sim.by_argocd, rng.choice((20, 100, 400, 5000)))
        if sort_name == "web" and rng.random() < (0.7 if sim.has_agents else 0 if sim.by_argocd else 0.1):
            obj.maximum = rng.choice((16, 50, 50))
            obj.load = {cluster: rng.choice((0, 2, 5, 13)) for cluster in "abcd"}
        return obj

    def own_policy(name, spec):
        sim.policies.setdefault(name, spec)
        return name

    chosen = rng.choices(("web", "web", "web", "db") if sim.by_argocd else _WORKLOADS, k=rng.randint(1, 3))
    for number, sort_name in enumerate(chosen):
        policy = rng.choice(shared)
        if sort_name == "db" and not sim.by_argocd and rng.random() < 0.25:
            policy = own_policy("ordinals", {"schedulingProfile": "ordinals", "schedulingMode": "Divide"})
        yield new(sort_name, f"{sort_name}{number}", policy)
    if sim.by_argocd:
        return
    extras = rng.sample(_SUPPORTING, rng.choice((0, 1, 1, 2)))
    extras += ["namespace"] * (rng.random() < 0.25) + ["crd"] * ("operated" in chosen)
    for sort_name in extras:
        everywhere = {"schedulingProfile": "", "schedulingMode": "Duplicate"}
        policy = own_policy("everywhere", everywhere) if rng.random() < 0.3 else rng.choice(shared)
        yield new(sort_name, {"namespace": "shop", "crd": "databases.example.org"}.get(sort_name, sort_name), policy)
