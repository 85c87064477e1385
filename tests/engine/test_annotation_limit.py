"""One workload on 2,000 clusters, against Kubernetes' limit on an object's annotations."""

import json

import pytest

from kubeadmiral_py.api import keys, limits
from kubeadmiral_py.engine import Status
from kubeadmiral_py.engine.store.stores import Options
from tests.support.build import annotation, cluster
from tests.support.large import long_names
from tests.support.moves import collected
from tests.support.strategies import ZONE, under

CLUSTERS, FAILED = 2000, 500


def names(length):
    return [name[:length] for name in long_names(CLUSTERS)]


def fleet(listed, **options):
    return [cluster(name, {ZONE: name[0]}, **options) for name in listed]


def everywhere(length):
    return under("EvenSpread", fleet(names(length)), 2 * CLUSTERS, config={"Failover": {}})


def after_an_outage(scene, listed, failed=FAILED):
    scene.now += 3600
    down = fleet(listed[:failed], ready=False, since=scene.now - 1000)
    return scene.apply(*down, *fleet(listed[failed:], probed=scene.now)).run()


def assert_fits(scene, *wanted):
    annotations = scene.object()["metadata"]["annotations"]
    assert limits.annotations_size(annotations) <= limits.MAX_ANNOTATIONS
    assert annotations.keys() >= {keys.SCHEDULING, keys.RESERVED_REPLICAS, *wanted}


def assert_refused(scene, largest):
    assert (scene.decision.status, scene.decision.patch) == (Status.FAILED, None)
    assert f"limit of 256 KiB, and the largest to be written is {largest}" in scene.decision.message


def test_with_usual_names_all_fits_through_an_outage():
    scene = everywhere(30)
    assert len(scene.run()) == CLUSTERS
    assert_fits(scene)
    assert "placement" in json.loads(annotation(scene.object(), keys.SCHEDULING))
    counts = after_an_outage(scene, names(30))
    assert (counts.keys(), sum(counts.values())) == (set(names(30)[FAILED:]), 2 * CLUSTERS)
    assert_fits(scene, keys.FAILED_OVER_FROM)


def test_a_failover_in_steps_fits_on_1500_clusters():
    listed = names(30)[:1500]
    scene = under("EvenSpread", fleet(listed), 3000, config={"Failover": {}})
    after_an_outage(scene.apply(collected(scene.run())), listed, 375)
    assert scene.decision.status is Status.SCHEDULED
    assert {keys.MOVE, keys.FAILED_OVER_FROM} <= scene.object()["metadata"]["annotations"].keys()


def test_with_long_names_the_summary_gives_way_and_a_failover_that_cannot_be_recorded_moves_nothing():
    scene = everywhere(63)
    assert len(before := scene.run()) == CLUSTERS
    assert_fits(scene)
    assert "placement" not in json.loads(annotation(scene.object(), keys.SCHEDULING))
    assert after_an_outage(scene, names(63)) == before
    assert_refused(scene, keys.FAILED_OVER_FROM)


@pytest.mark.parametrize(
    ("length", "upstream", "largest"), [(253, False, keys.RESERVED_REPLICAS), (30, True, keys.TRIGGERS)]
)
def test_what_cannot_fit_is_named(length, upstream, largest):
    scene = everywhere(length)
    scene.options = Options(upstream_triggers=upstream)
    assert scene.run() == {}
    assert_refused(scene, largest)
