"""Limiting how many objects of one profile wait for remote plugins at once. The rest wait here, as bare keys."""

from collections import OrderedDict
from dataclasses import dataclass, field

from kubeadmiral_py.engine import QueueClass
from kubeadmiral_py.kube.queue import WorkQueue


@dataclass
class _Lane:
    inside: set[str] = field(default_factory=set)
    waiting: OrderedDict[str, int] = field(default_factory=OrderedDict)


class ProfileLimiter:
    def __init__(self, queue: WorkQueue) -> None:
        self._queue = queue
        self._lanes: dict[str, _Lane] = {}

    def __len__(self) -> int:
        return sum(len(lane.waiting) for lane in self._lanes.values())

    def enter(self, name: str, width: int, key: str, queue_class: int) -> bool:
        """If False, the key is queued again when its turn comes."""
        lane = self._lanes.setdefault(name, _Lane())
        if key in lane.inside or len(lane.inside) < width:
            lane.inside.add(key)
            return True
        lane.waiting[key] = min(queue_class, lane.waiting.get(key, queue_class))
        if queue_class == QueueClass.EDIT:
            lane.waiting.move_to_end(key, last=False)
        return False

    def leave(self, key: str) -> None:
        for name, lane in list(self._lanes.items()):
            if key not in lane.inside:
                continue
            lane.inside.remove(key)
            if lane.waiting:
                following, queue_class = lane.waiting.popitem(last=False)
                lane.inside.add(following)
                self._queue.add(following, min(queue_class, QueueClass.AFFECTED))  # it holds a place while it is queued
            elif not lane.inside:
                del self._lanes[name]

    def forget(self, key: str) -> None:
        for lane in self._lanes.values():
            lane.waiting.pop(key, None)
        self.leave(key)
