"""What a filter answers."""

from collections.abc import Callable
from typing import NamedTuple

from kubeadmiral_py.engine.model.fleet import Mask


class Verdict(NamedTuple):
    """A filter's answer: which clusters pass, and why the others do not."""

    passed: Mask
    reason: str | Callable[[int], str]  # by position in the fleet, and worked out only when someone asks

    def reason_for(self, position: int) -> str:
        return self.reason if isinstance(self.reason, str) else self.reason(position)
