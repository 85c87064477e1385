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

    parts: list[Object] = field(default_factory=list)  # the first gets the count, and the others keep their own
    decisions: dict[str, int] = field(default_factory=dict)  # the last list that was published
    exports: list[dict] = field(default_factory=list)  # every version of it, as a user might have saved it
    used_consent: set[str] = field(default_factory=set)  # by the scheduler, since the decisions last changed

    def __post_init__(self):
        super().__post_init__()
        self.own_key, self.key = self.key, self.key + OBJECT_SUFFIX

    def count_of(self, part, decided):
        """A part's replicas under this decision. None stands for a deleted Application."""
        return decided if decided is None or part is self.parts[0] else part.replicas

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
