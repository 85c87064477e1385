"""Keeping any plugin's scores in a range in which they can be weighted and added up without overflow."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kubeadmiral_py.engine.model.fleet import Column

# A profile's plugins (see `api/limits.py`) at this weight, each with twice this score, add up to less than 2**63.
MAX_WEIGHT = 10**6
_LARGEST_EXACT = 2**34


def scaled(scores: Column, times: int, over: int = 1) -> Column:
    """`scores * times / over`, truncated towards zero as in Go. Extreme results shrink, but keep their order."""
    if max(int(scores.max()), -int(scores.min())) * times <= _LARGEST_EXACT:
        return _scaled(scores, times, over)
    exact = _scaled(scores.astype(object), times, over)  # Python's integers do not overflow
    for sign in (1, -1):
        extreme = sign * exact > _LARGEST_EXACT
        _, ranks = np.unique(sign * exact[extreme], return_inverse=True)
        exact[extreme] = sign * (_LARGEST_EXACT + 1 + ranks)
    return exact.astype(np.int64)


def _scaled(scores: NDArray[Any], times: int, over: int) -> NDArray[Any]:
    result: NDArray[Any] = np.sign(scores) * (np.abs(scores) * times // over)
    return result
