"""Copies that a member refuses, or whose pods stay unavailable. A prediction takes them to get no better."""

from collections.abc import Mapping

from kubeadmiral_py.api.text import names_text
from kubeadmiral_py.engine import Diagnosis, FederatedObject, Problem, ProblemKind, World, running

KINDS = (ProblemKind.UNDELIVERED, ProblemKind.UNAVAILABLE)


class FailingCopies:
    """Those of one workload. Create it before the change."""

    def __init__(self, world: World, obj: FederatedObject, found: Diagnosis) -> None:
        self._key, self._problems = obj.key, [each for each in found.problems if each.kind in KINDS]
        config = world.type_config(obj.template.type_id)
        pods = running(obj, config, world.status_of(obj)) if config else {}
        clusters = (name for each in self._problems for name in each.clusters)
        self._available = {name: (pods[name].available or 0) if name in pods else 0 for name in clusters}
        self._lacked = self._lacking(world, found.placement.running, obj.copy_size)

    def lasting(self, placed: Mapping[str, int]) -> list[Problem]:
        """The problems of the clusters that have replicas in this placement."""
        return [each for each in self._problems if any(map(placed.get, each.clusters))]

    def harm(self, world: World, placed: Mapping[str, int], needed: int) -> str:
        """A warning if they leave the workload with more replicas missing than before the change. Else empty."""
        failing, lacking = sorted(filter(placed.get, self._available)), self._lacking(world, placed, needed)
        if not failing or lacking <= self._lacked:
            return ""
        return (
            f"{self._key} is failing on {names_text(failing)} already, and would depend on that: "
            f"{lacking} of its {needed} replicas may not become available"
        )

    def _lacking(self, world: World, placed: Mapping[str, int], needed: int) -> int:
        live = ((name, count) for name, count in placed.items() if not world.fleet.index.is_down(name))
        sure = sum(min(count, self._available.get(name, count)) for name, count in live)
        return max(0, min(needed, sum(placed.values())) - sure)
