import random
from collections import Counter

import pytest

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.mergepatch import merge
from tests.faults import convergence, faults, services, soak
from tests.faults.harness import running
from tests.faults.witness import MALFORMED, RIVAL, Witness, with_rival_turn
from tests.support.build import DRAIN, Scene, app, cluster, clusters, policy, scaled
from tests.support.moves import DRAINED, collected

SEED = 1


async def test_every_fault_is_survived():
    async with running(SEED) as harness:
        for fault in faults.deal(len(faults.WEIGHTS), random.Random(SEED)):
            print(fault.__name__)
            assert await harness.inject(fault) == [], fault.__name__
        assert harness.witness.versions > harness.edits / 2 > 0
        assert harness.witness.steps > harness.struck_in_a_move > 0


def scheduled():
    scene = Scene(*clusters("ab"), policy(), with_rival_turn(app(), 1))
    scene.run()
    return scene


@pytest.mark.parametrize(
    ("harm", "complaint"),
    [
        (lambda entries: [each for each in entries if each["controller"] == RIVAL], "emptied"),
        (lambda entries: [each for each in entries if each["controller"] == keys.SCHEDULER], "field was lost"),
    ],
)
def test_the_witness_notices_harm(harm, complaint):
    witness, good = Witness(None, "1"), merge(scheduled().object(), {"metadata": {"uid": "1", "resourceVersion": "2"}})
    witness.see(good)
    assert witness.violations == []
    witness.see(merge(good, {"spec": {"placements": harm(good["spec"]["placements"])}}))
    assert [complaint in violation for violation in witness.violations] == [True]


def test_the_witness_notices_a_malformed_object_moving():
    scene, witness = scheduled(), Witness(None, "1")
    identity = {"metadata": {"uid": "1", "resourceVersion": "2"}}
    witness.see(merge(scene.object(), identity))
    scene.edit(scaled(9)).run()
    witness.see(merge(scene.edit({"metadata": {"annotations": {MALFORMED: "true"}}}).object(), identity))
    assert witness.violations == ["web at version 2: it was moved while malformed"]


def test_the_witness_notices_a_needless_move():
    scene, witness = scheduled(), Witness(None, "1")
    identity = {"metadata": {"uid": "1", "resourceVersion": "2"}}
    witness.frozen = {"shop/web": {"a": 3, "b": 3}}
    witness.see(merge(scene.object(), identity))
    scene.apply(cluster("b", taints=[DRAIN])).run()
    witness.see(merge(scene.object(), identity))
    assert witness.violations == ["web at version 2: it moved for no reason"]


@pytest.mark.parametrize("change", [lambda s: s.edit(scaled(9)), lambda s: s.apply(cluster("b", taints=[DRAIN]))])
def test_a_state_that_lags_has_not_converged(change):
    scene = scheduled()
    assert convergence.differences(list(scene.manifests.values())) == []
    assert len(convergence.differences(list(change(scene).manifests.values()))) == 2


def serving(name):
    """A service whose replicas are all available, a witness of that, and a drain of one of its clusters."""
    (workload,) = (each for each in services.workloads() if each["metadata"]["name"] == name)
    workload = merge(with_rival_turn(workload, 0), {"metadata": {"uid": "1", "resourceVersion": "2", "generation": 1}})
    scene, witness = Scene(*clusters("abcd"), *services.fleet(), workload), Witness(None, "1")
    scene.run(name)
    witness.see(scene.object(name))
    pods = witness.pods[name]
    pods.running = dict(pods.written)
    pods.report()
    scene.apply(pods.collected(), *clusters("e", taints=[services.RESERVED, DRAINED]))
    return scene, witness


@pytest.mark.parametrize("name", ["shop", "feed"])
def test_the_witness_notices_a_step_that_does_not_wait(name):
    scene, witness = serving(name)
    scene.apply(cluster("b", taints=[DRAIN])).run(name)
    witness.see(scene.object(name))
    assert (witness.steps, witness.violations) == (1, [])
    scene.apply(collected(dict.fromkeys("af", 99), name)).run(name)  # no such status was given
    witness.see(scene.object(name))
    assert ["replicas available" in violation for violation in witness.violations] == [True]


def test_a_move_that_has_not_ended_has_not_converged():
    scene, _ = serving("shop")
    scene.run("shop")
    assert any("its move has not ended" in each for each in convergence.differences(list(scene.manifests.values())))


def test_a_soak_has_every_fault_several_times():
    dealt = Counter(faults.deal(1000, random.Random(SEED)))
    assert (dealt.total(), dealt.keys()) == (1000, faults.WEIGHTS.keys())
    assert min(dealt.values()) >= 5


def test_warming_up_is_not_growth_but_a_leak_is():
    assert soak.growth([1, 5, *[9] * 6]) == 0
    assert soak.growth(list(range(8))) == 4
