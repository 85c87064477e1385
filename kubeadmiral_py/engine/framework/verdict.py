"""What a filter answers."""

from collections.abc import Callable
from typing import NamedTuple

from kubeadmiral_py.api.text import clipped
from kubeadmiral_py.engine.model.fleet import Mask

_LONGEST = 500


class Verdict(NamedTuple):
    """A filter's answer: which clusters pass, and why the others do not."""

    passed: Mask
    # By position in the fleet, and worked out only when someone asks. It reads on from the cluster's name, and gives
    # the value at fault, whose rule that breaks, and what to do: "has taint x, which policy p does not tolerate: ...".
    reason: str | Callable[[int], str]

    def reason_for(self, position: int) -> str:
        return clipped(self.reason if isinstance(self.reason, str) else self.reason(position), _LONGEST)
