"""LockPolicy."""

import pytest

from kubeadmiral_py.api import keys
from kubeadmiral_py.engine.reconcile.decision import Status
from tests.support.build import DRAIN, app, scaled
from tests.support.strategies import member, under

FLEET = [member("a"), member("b"), member("c", taints=[DRAIN])]
BY_POLICY = {"a": 4, "b": 4}
IN_SLOT_0 = {"matchExpressions": [{"key": "slot", "operator": "In", "values": ["0"]}]}
OVERRIDES = {
    "scheduling_mode": "Duplicate",
    "sticky_cluster": "true",
    "clusterSelector": {"slot": "0"},
    "tolerations": [{"operator": "Exists"}],
    "maxClusters": "1",
    "placements": [{"cluster": "b"}],
    "affinity": {
        "clusterAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"clusterSelectorTerms": [IN_SLOT_0]}}
    },
}


def placed(config, **annotations):
    scene = under("Spread", FLEET, config=config, workload=app(**annotations))
    scene.run()
    return scene.edit(scaled(8)).run(), scene


@pytest.mark.parametrize("name", OVERRIDES)
def test_every_override_is_ignored_by_default_with_a_warning(name):
    assert placed({}, **{name: OVERRIDES[name]})[0] != BY_POLICY
    counts, scene = placed({"LockPolicy": {}}, **{name: OVERRIDES[name]})
    assert counts == BY_POLICY
    full = keys.PREFIX + name.replace("_", "-")
    assert scene.warnings == [f"annotation {full} is ignored: SchedulingProfile x has LockPolicy"]


@pytest.mark.parametrize("spelling", [keys.TOLERATIONS, "tolerations"])
def test_only_the_listed_annotations_are_locked(spelling):
    config = {"LockPolicy": {"annotations": [spelling]}}
    counts, scene = placed(config, tolerations=OVERRIDES["tolerations"], scheduling_mode="Duplicate")
    assert (counts, len(scene.warnings)) == ({"a": None, "b": None}, 1)


def test_a_locked_sticky_annotation_does_not_stop_failover():
    _, scene = placed({"LockPolicy": {}, "Failover": {"after": "0s"}}, sticky_cluster="true")
    assert scene.apply(member("a", ready=False)).run() == {"b": 8}


def test_an_unknown_annotation_is_an_error():
    _, scene = placed({"LockPolicy": {"annotations": ["replicas"]}})
    assert scene.decision.status is Status.FAILED
    assert "args.annotations[0]" in scene.decision.message
