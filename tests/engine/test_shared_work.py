"""Workloads share filter and score work only where the plugins could not tell them apart."""

import random

import pytest

from kubeadmiral_py.engine.scheduler import stages
from tests.support.build import Scene, app, cluster, counts_of, policy, scaled


def history(seed):
    r = random.Random(seed)

    def fleet():
        for name in "abcde":
            taints = [{"key": "k", "effect": r.choice(["NoSchedule", "PreferNoSchedule"])}] * (r.random() < 0.3)
            yield cluster(name, free=r.randint(1, 100), ready=r.random() < 0.8, taints=taints)

    away = {"workloadMigrations": [{"cluster": "a", "validUntil": "2030-01-01T00:00:00Z"}]}
    variants = [{}, {}, {}, {"maxClusters": "1"}, {"migration_configuration": away}, {"kind": "ConfigMap"}]
    scene, names = Scene(*fleet(), policy(maxClusters=3)), []
    for _ in range(5):
        for _ in range(4):
            names.append(f"w{len(names)}")
            scene.apply(app(names[-1], r.randint(1, 9), **r.choice(variants)))
        scene.edit(scaled(r.randint(1, 9)), r.choice(names)).run()
        yield [counts_of(scene.object(name)) for name in names]
        scene.apply(*fleet())


@pytest.mark.parametrize("seed", range(20))
def test_sharing_changes_no_answer(seed, monkeypatch):
    shared = list(history(seed))
    monkeypatch.setattr(stages, "_equivalence_key", lambda *_: None)
    assert shared == list(history(seed))
