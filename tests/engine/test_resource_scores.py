"""The resource scores stay in range, whatever a workload requests and a cluster reports."""

from types import SimpleNamespace

import numpy as np
import pytest

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.engine.framework.interfaces import MAX_SCORE
from kubeadmiral_py.engine.plugins import resources
from tests.support.build import Scene, cluster

AMOUNTS = ["-1e30", "-1", "0", "1", "1e30"]


def reporting(name, allocatable, available):
    given = {"allocatable": allocatable, "available": available}
    amounts = {part: dict.fromkeys((keys.CPU, keys.MEMORY, keys.GPU), amount) for part, amount in given.items()}
    return merge(cluster(name), {"status": {"resources": amounts}})


@pytest.mark.parametrize("score", [resources.balanced_allocation, resources.least_allocated, resources.most_allocated])
@pytest.mark.parametrize("amount", [-(10**30), -5, 1, 10**30])
@pytest.mark.parametrize("resource", [keys.CPU, keys.GPU])
def test_a_score_stays_in_range(score, amount, resource):
    pairs = [(allocatable, available) for allocatable in AMOUNTS for available in AMOUNTS]
    fleet = Scene(*(reporting(f"c{n}", *pair) for n, pair in enumerate(pairs))).inventory().world.fleet
    cycle = SimpleNamespace(fleet=fleet, workload=SimpleNamespace(request={resource: amount}))
    scores = score(cycle, np.arange(len(pairs)))
    assert 0 <= scores.min() <= scores.max() <= MAX_SCORE
