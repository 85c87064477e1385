"""Applications: workloads, the claims and ConfigMaps that follow them, and Services under a policy of their own."""

from dataclasses import dataclass, field

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.mergepatch import merge
from tests.simulator.catalog import SORTS
from tests.simulator.objects import Object

COPIES = "-copies"  # ends the name of the Duplicate policy that chooses the same clusters as a workloads' policy


@dataclass(eq=False)
class Follower(Object):
    """It names no policy at first, and goes wherever any controller places it."""

    has_label: bool = False
    data_on: set[str] = field(default_factory=set)  # where a ready pod has mounted it
    sent_to: set[str] = field(default_factory=set)  # where a pod may have, for all that the hub shows

    @property
    def is_claim(self):
        return self.sort is SORTS["claim"]

    def volume(self):
        if self.is_claim:
            return {"name": self.name, "persistentVolumeClaim": {"claimName": self.name}}
        return {"name": self.name, "configMap": {"name": self.name}}

    def manifest(self):
        return merge(super().manifest(), {"metadata": {"labels": {keys.CLUSTER_POLICY_LABEL: None}}})

    def delivered(self, manifest):
        return {each["cluster"]: 1 for entry in manifest["spec"].get("placements", ()) for each in entry["placement"]}


@dataclass(eq=False)
class Leader(Object):
    mounts: tuple[Follower, ...] = ()
    handed_on: tuple[Follower, ...] = ()  # its mounts, when the scheduler last let it be delivered somewhere
    just_discarded: set[str] = field(default_factory=set)  # clusters, until the follower controller next looks
    calls: str = ""  # the Service that its pods name

    def mount(self, followers):
        """A Deployment is stateful for as long as it mounts a claim."""
        self.mounts = tuple(followers)
        # Allowance: a volume that is taken out and put back before the follower controller looks was never let go of.
        for each in self.mounts:
            each.forfeited |= self.just_discarded
        if self.sort.kind == "Deployment":
            self.sort = SORTS["wiki" if any(each.is_claim for each in self.mounts) else "web"]

    def _spec(self):
        spec = super()._spec()
        spec["template"]["spec"]["volumes"] = [each.volume() for each in self.mounts]
        if self.calls:
            spec["template"]["spec"]["containers"][0]["env"] = [{"name": "BACKEND", "value": self.calls}]
        return spec


def leaders(sim):
    return [obj for obj in sim.objects.values() if isinstance(obj, Leader)]


def followers(sim):
    return [obj for obj in sim.objects.values() if isinstance(obj, Follower)]


def some_objects(sim, rng):
    shared = list(sim.policies)

    def copies_policy():
        name = rng.choice(shared)
        chosen = {
            field: sim.policies[name][field]
            for field in ("clusterSelector", "placement")
            if field in sim.policies[name]
        }
        sim.policies[name + COPIES] = {"schedulingProfile": "", "schedulingMode": "Duplicate"} | chosen
        return name + COPIES

    claims = [
        Follower(f"data{number}", "shop", SORTS["claim"], shared[0], 1) for number in range(rng.choice((1, 1, 2)))
    ]
    settings = Follower("settings", "shop", SORTS["config"], shared[0], 1)
    yield from (*claims, settings)
    for number in range(rng.choice((1, 2, 2))):
        sort_name = rng.choice(("web", "web", "web", "db"))
        leader = Leader(f"{sort_name}{number}", "shop", SORTS[sort_name], rng.choice(shared), rng.choice((1, 2, 4, 6)))
        leader.mount([rng.choice(claims)] * (rng.random() < 0.65) + [settings] * (rng.random() < 0.5))
        sim.note(f"{leader.key} mounts {[each.name for each in leader.mounts]}", leader.key)
        yield leader
    yield Object("service", "shop", SORTS["service"], copies_policy(), 1)
    if rng.random() < 0.4:
        yield Object("shop", "", SORTS["namespace"], copies_policy(), 1)
