"""Placements, and what their Applications deliver."""

from dataclasses import dataclass, field

from kubeadmiral_py.api import kinds
from kubeadmiral_py.argocd.cache import OBJECT_SUFFIX
from tests.simulator.catalog import PLACEMENT, SORTS
from tests.simulator.objects import Object

NAMESPACE = "argocd"


@dataclass(eq=False)
class Placement(Object):
    """Its `key` is its federated object's."""

    parts: list[Object] = field(default_factory=list)
    counted: list[Object] = field(default_factory=list)  # the first part of each ApplicationSet gets the count
    decisions: dict[str, int] = field(default_factory=dict)  # the last list that was published
    exports: list[dict] = field(default_factory=list)  # every version of it, as a user might have saved it
    after_floors: dict | None = None  # the scheduler's last write, if that only ended its raised floors
    is_resized: bool = False  # one apply has asked for more copies, and smaller ones, and is not decided yet
    is_renamed: bool = False
    ready_at_rest: dict = field(default_factory=dict)  # by server, when it last had no more than its replicas
    given_up: set = field(default_factory=set)  # the servers for which it has had consent
    used_consent: set[str] = field(default_factory=set)  # by the scheduler, for removals that are not published yet

    def __post_init__(self):
        super().__post_init__()
        self.set_keys()

    def set_keys(self):
        self.own_key = kinds.make_key(NAMESPACE, self.name)
        self.key = self.own_key + OBJECT_SUFFIX

    def count_of(self, part, decided):
        """What a part is sent under this decision. None stands for a deleted Application."""
        if decided is None or part not in self.counted:
            return None if decided is None else part.replicas
        return max(1, decided) if part.maximum else decided

    def pods_of(self, part, server, decided):
        """What it then runs there."""
        return None if decided is None else part.autoscaled(server.name, self.count_of(part, decided))

    def manifest(self):
        spec = {"clusterPolicy": self.policy, "replicas": self.replicas}
        spec |= {"requests": {"cpu": "1"}} if self.parts[0].sort.has_pods else {}
        return kinds.PLACEMENT.manifest(self.name, NAMESPACE, spec=spec)


def some_placements(sim, rng):
    def part(sort_name, name, replicas=1, **fields):
        sort = SORTS[sort_name]
        return Object(name, "shop" if sort.namespaced else "", sort, "", replicas, True, **fields)

    def placement(name, replicas, parts):
        return Placement(name, NAMESPACE, PLACEMENT, rng.choice(list(sim.policies)), replicas, True, parts=parts)

    dealt = []
    for number in range(rng.choice((1, 1, 2))):
        sort_name = rng.choice(("web", "web", "web", "db"))
        name = f"{sort_name}{number}"
        parts = [part(sort_name, name), part("service", f"{name}-service")]
        if sort_name == "web" and sim.has_agents and rng.random() < 0.4:
            load = {cluster: rng.choice((0, 2, 5, 8)) for cluster in "abc"}
            parts[0] = part(sort_name, f"{name}-front", maximum=50, load=load)
        if rng.random() < 0.5:
            parts.append(part("web", f"{name}-api", rng.choice((1, 2, 4)), slowness=rng.choice((1, 3))))
        dealt.append(placement(name, rng.choice((1, 2, 4, 6, 12) if sort_name == "web" else (1, 2, 4)), parts))
    if rng.random() < 0.4:
        dealt.append(placement("settings", 1, [part("config", "settings")]))
    if rng.random() < 0.3:
        dealt.append(placement("shop", 1, [part("namespace", "shop")]))
    elif rng.random() < 0.15:
        dealt[0].parts.append(part("namespace", "shop"))
    return dealt
