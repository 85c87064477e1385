"""A random history gives the same placements whether writes are skipped, across restarts, or all are made."""

import random

import pytest

from kubeadmiral_py.api import kinds
from tests.support.build import DRAIN, Scene, app, cluster, counts_of, policy, scaled

CLUSTERS, OBJECTS = "abcd", [f"web-{number}" for number in range(8)]
TAINTS = [[], [], [DRAIN], [{"key": "full", "effect": "NoSchedule"}]]
POLICIES = [
    policy("one", maxClusters=1),
    policy("two", maxClusters=2),
    policy("gold", "Duplicate", clusterSelector={"tier": "gold"}, maxClusters=1),
    policy("eager", maxClusters=1, reschedulePolicy={"rescheduleWhen": {"clusterLabelsChanged": True}}),
    policy("frozen", maxClusters=1, reschedulePolicy={"disableRescheduling": True}),
]


@pytest.mark.parametrize("seed", range(4))
async def test_skipping_writes_changes_no_placement(live, seed):
    """The offline engine, writing KubeAdmiral's record for every object, is the reference."""
    chance = random.Random(seed)
    fleet = {name: {"labels": {"tier": "gold"}, "free": chance.randint(1, 100), "taints": []} for name in CLUSTERS}
    objects = [app(name, policy=POLICIES[at % len(POLICIES)]["metadata"]["name"]) for at, name in enumerate(OBJECTS)]
    start = [*(cluster(name, **state) for name, state in fleet.items()), *POLICIES, *objects]
    reference, skips = Scene(*start, upstream_triggers=True), 0
    await live.start(*start)
    for step in range(40):
        reference.run()
        expected = {kinds.key_of(each): counts_of(each) for each in map(reference.object, OBJECTS)}
        assert await live.placements() == expected, f"step {step}"
        name, roll = chance.choice(CLUSTERS), chance.random()
        if roll < 0.15:
            skips += live.controller.metric("skipped_writes_total")
            await live.restart()
        elif roll < 0.25:
            await live.controller.notes.store(0)
        elif roll < 0.35:
            name, patch = chance.choice(OBJECTS), scaled(chance.randint(1, 20))
            reference.edit(patch, name)
            await live.edit(patch, name)
        else:
            field, value = chance.choice(
                [
                    *[("taints", chance.choice(TAINTS))] * 5,
                    *[("free", chance.randint(1, 100))] * 4,
                    ("labels", {"tier": chance.choice(["gold", "silver"])}),
                ]
            )
            fleet[name][field] = value
            reference.apply(cluster(name, **fleet[name]))
            await live.apply(cluster(name, **fleet[name]))
        await live.settle()
    assert skips + live.controller.metric("skipped_writes_total") > len(OBJECTS)
