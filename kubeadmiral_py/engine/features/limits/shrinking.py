"""The quota that the moves under way will give back when they end."""

from collections import defaultdict

from kubeadmiral_py.api import keys
from kubeadmiral_py.engine.formats import moves
from kubeadmiral_py.engine.model.federated import FederatedObject, namespace_of
from kubeadmiral_py.engine.sharing.entitlements import Pledged
from kubeadmiral_py.engine.sharing.usage import Usage, request_of
from kubeadmiral_py.engine.state.assume_cache import AssumeCache, Tracker


class Shrinking(Tracker):
    """The workloads that are in a move, by namespace and key."""

    def __init__(self, cache: AssumeCache) -> None:
        super().__init__(cache)
        self._moving: defaultdict[str, dict[str, FederatedObject]] = defaultdict(dict)

    def update(self, old: FederatedObject | None, new: FederatedObject | None) -> None:
        if old and keys.MOVE in old.annotations:
            self._moving[namespace_of(old)].pop(old.key, None)
        if new and keys.MOVE in new.annotations:
            self._moving[namespace_of(new)][new.key] = new

    def freed_beside(self, obj: FederatedObject) -> list[Pledged]:
        """The quota that each other moving workload of its namespace will free, as negative amounts."""
        freed = []
        for key, other in self._moving[namespace_of(obj)].items():
            if key != obj.key and (move := moves.move(other.annotations)) and move.target:
                needed = request_of(other, sum(other.running(move.target).values()))
                used = self.cache.of(Usage).own.get(key, {})
                freed.append(Pledged({name: needed[name] - used[name] for name in used}, other.is_preemptible))
        return freed
