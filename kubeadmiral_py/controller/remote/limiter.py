"""Limiting how many objects of one profile wait for remote plugins at once. The rest wait here, as bare keys."""

from collections import OrderedDict
from dataclasses import dataclass, field

from kubeadmiral_py.engine import QueueClass
from kubeadmiral_py.kube.queue import WorkQueue


@dataclass
class _Slots:
    """One profile's keys: those with a slot, and those in line for one, each with its queue class."""

    inside: set[str] = field(default_factory=set)
    waiting: OrderedDict[str, int] = field(default_factory=OrderedDict)


class ProfileLimiter:
    """Keeps one profile's slow plugin from piling up passes without limit."""

    def __init__(self, queue: WorkQueue) -> None:
        self._queue = queue
        self._by_profile: dict[str, _Slots] = {}

    def __len__(self) -> int:
        return sum(len(slots.waiting) for slots in self._by_profile.values())

    def enter(self, name: str, width: int, key: str, queue_class: int) -> bool:
        """Take one of the profile's `width` slots. If False, the key is queued again when its turn comes."""
        slots = self._by_profile.setdefault(name, _Slots())
        if key in slots.inside or len(slots.inside) < width:
            slots.inside.add(key)
            return True
        slots.waiting[key] = min(queue_class, slots.waiting.get(key, queue_class))
        if queue_class == QueueClass.EDIT:
            slots.waiting.move_to_end(key, last=False)
        return False

    def leave(self, key: str) -> None:
        """Give the key's slot, if it has one, to the next in line."""
        for name, slots in list(self._by_profile.items()):
            if key not in slots.inside:
                continue
            slots.inside.remove(key)
            if slots.waiting:
                following, queue_class = slots.waiting.popitem(last=False)
                slots.inside.add(following)
                self._queue.add(following, min(queue_class, QueueClass.AFFECTED))  # not the backlog: it holds a slot
            elif not slots.inside:
                del self._by_profile[name]

    def forget(self, key: str) -> None:
        for slots in self._by_profile.values():
            slots.waiting.pop(key, None)
        self.leave(key)
