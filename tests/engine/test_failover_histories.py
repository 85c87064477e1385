"""Random histories of failures, recoveries, scaling and passing time."""

import random
from collections import Counter

import pytest

from kubeadmiral_py.api import keys
from kubeadmiral_py.engine.reconcile.decision import Status
from tests.support.build import START, annotation, listed, scaled
from tests.support.strategies import CLASSIC, STRATEGIES, UNSTABLE, blocks, member, pending, under

NAMES = ("a", "a2", "b", "b2", "c")
AFTER = 300


class History:
    def __init__(self, strategy, seed):
        rng = self.rng = random.Random(f"{strategy} {seed}")
        self.strategy, self.total, self.limit = strategy, rng.randint(1, 9), rng.choice([5, 5, 3, 2, 1])
        self.ready, self.since = dict.fromkeys(NAMES, True), dict.fromkeys(NAMES, START)
        self.size = {name: rng.choice([2, 4, 20]) for name in NAMES}
        self.maximum = {name: rng.choice([3, 99, 99]) for name in NAMES}
        self.counts = Counter()
        placement = listed(**{name: {"maxReplicas": most} for name, most in self.maximum.items()})
        spec = {"placement": placement, "maxClusters": self.limit} | rng.choice([{}, UNSTABLE])
        self.scene = under(strategy, [], self.total, config={"Failover": {}}, **spec)
        self.run()

    def run(self):
        """Each cluster reports the room that the workload leaves it."""
        for name in NAMES:
            state = {"ready": self.ready[name], "since": self.since[name], "probed": self.scene.now}
            self.scene.apply(member(name, free=self.size[name] - self.counts[name], **state))
        self.counts = Counter(self.scene.edit(scaled(self.total)).run())

    def advance(self):
        rng, name = self.rng, self.rng.choice(NAMES)
        self.scene.now += rng.choice([30, 30, 200, 400, 700])
        if (event := rng.random()) < 0.5:
            self.ready[name], self.since[name] = not self.ready[name], self.scene.now
        elif event < 0.7:
            self.total = rng.randint(1, 9)
        elif event < 0.8:
            self.size[name] = rng.choice([2, 4, 20])
        self.run()

    def may_be_left(self, name):
        return self.scene.now >= self.since[name] + AFTER and sum(self.ready.values()) * 2 >= len(NAMES)


def check_move(history, before, old_total):
    after, scene, total = history.counts, history.scene, history.total
    assert scene.decision.status is not Status.FAILED, scene.decision.message
    assert len(after) <= history.limit
    assert after.total() + pending(scene) <= total
    assert all(0 < count <= history.maximum[name] for name, count in after.items())
    if history.strategy in STRATEGIES:
        assert after.total() + pending(scene) == total
        assert all(count <= max(before[name], history.size[name]) for name, count in after.items())
    if total == old_total or (total > old_total and history.strategy in STRATEGIES):
        assert after.total() >= before.total()
    for name in (name for name in NAMES if not history.ready[name]):
        assert after[name] <= before[name]
        if total >= old_total and not history.may_be_left(name):
            assert after[name] == before[name]
    if history.strategy == "Ordinals":
        assert all(start == 3 * "abc".index(name[0]) for name, (start, _) in blocks(scene).items())
        assert len({name[0] for name in after}) == len(after)


@pytest.mark.parametrize("strategy", [*CLASSIC, *STRATEGIES])
@pytest.mark.parametrize("seed", range(12))
def test_no_history_loses_a_replica_or_leaves_a_cluster_early(strategy, seed):
    history = History(strategy, seed)
    scene = history.scene
    for _ in range(25):
        before, old_total = history.counts, history.total
        history.advance()
        check_move(history, before, old_total)
        scene.run()
        assert scene.decision.patch is None

    history.ready, history.since = dict.fromkeys(NAMES, True), dict.fromkeys(NAMES, scene.now)
    history.size = dict.fromkeys(NAMES, 20)
    scene.now += 600
    history.run()
    if history.limit == len(NAMES):  # otherwise the clusters that it left may be too few for its present size
        assert annotation(scene.object(), keys.FAILED_OVER_FROM) is None
