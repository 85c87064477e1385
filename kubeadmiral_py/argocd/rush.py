"""Letting first decisions go before the writes that nobody waits for."""

from collections.abc import Callable

from kubeadmiral_py.kube.clock import Clock

_CROWD = 16
_LONGEST_DELAY = 30.0


class Rush:
    """While many Placements wait for their first decisions, the others' records wait too, though not for long."""

    def __init__(self, clock: Clock, wake: Callable[[str], None]) -> None:
        self._clock, self._wake = clock, wake
        self._waiting: set[str] = set()
        self._put_off: dict[str, float] = {}  # until when

    def note(self, name: str, *, is_waiting: bool) -> None:
        if is_waiting:
            self._waiting.add(name)
            return
        self._waiting.discard(name)
        if len(self._waiting) <= _CROWD:
            put_off, self._put_off = self._put_off, {}
            for each in put_off:
                self._wake(each)

    def put_off(self, name: str) -> float | None:
        """The time until which a Placement's record should wait, or None if it is to be written now."""
        if len(self._waiting) > _CROWD:
            until = self._put_off.setdefault(name, self._clock.time() + _LONGEST_DELAY)
            if self._clock.time() < until:
                return until
        self._put_off.pop(name, None)
        return None

    def forget(self, name: str) -> None:
        self._put_off.pop(name, None)
        self.note(name, is_waiting=False)
