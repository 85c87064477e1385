"""Where deleted StatefulSets ran. Their claims outlive them in the members, and nothing on the hub records those."""

from kubeadmiral_py.engine.model.federated import FederatedObject

_MOST_REMEMBERED = 10_000


class Predecessors:
    """It is kept in memory only, which is enough for `kubectl replace --force`, or a prune that is reverted."""

    def __init__(self) -> None:
        self._placed: dict[str, tuple[str, ...]] = {}

    def object_changed(self, old: FederatedObject | None, new: FederatedObject | None) -> None:
        if old and (new is None or new.deleting or new.uid != old.uid):
            if old.delivery and old.entries.placed and b"volumeClaimTemplates" in old.template.encoded():
                self._placed[old.key] = old.entries.placed
            if len(self._placed) > _MOST_REMEMBERED:
                del self._placed[next(iter(self._placed))]
        elif new and new.entries.placed and new.delivery:
            self._placed.pop(new.key, None)

    def clusters(self, key: str) -> tuple[str, ...]:
        return self._placed.get(key, ())
