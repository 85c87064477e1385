"""What KubeAdmiral's own controllers wrote, replayed: tests/observed has the recordings."""

import json
from pathlib import Path

import pytest

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.engine import ResolvedObject, availability
from tests.support.build import DRAIN, START, Scene, annotation, app, cluster, clusters, counts_of, policy
from tests.support.moves import JOB_TYPE, job, serving_jobs

OBSERVED = Path(__file__).parents[1] / "observed"
RENAMED = {"metadata": {"name": "web", "namespace": "shop"}}


def replay(name, scene):
    """Put each recorded object into the scene, and yield its line's number, from 1, with the line."""
    for number, line in enumerate(map(json.loads, (OBSERVED / f"{name}.jsonl").read_text().splitlines()), 1):
        recorded = line.get("object", {})
        if recorded.get("kind") == kinds.STATUS.name:
            scene.apply(merge(recorded, RENAMED))
        elif recorded:
            generation = {"generation": recorded["metadata"]["generation"]}
            scene.edit({"status": None}).edit({"metadata": generation, "spec": recorded["spec"]})
            scene.edit({"status": recorded.get("status")})
        yield number, line


def known(scene, generation=0):
    cycle = ResolvedObject.find(scene.inventory().world, "shop/web").cycle(START)
    return availability(cycle, generation)


def history(name, generation=0):
    scene = Scene(*clusters("ab"), policy(), app())
    return {number: known(scene, generation) for number, _ in replay(name, scene)}


def available(found):
    return {name: each.available for name, each in found.items()}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        pytest.param(3, {"a": 0, "b": 0}, id="a status with no entries"),
        pytest.param(10, {"a": 0, "b": 0}, id="availableReplicas is absent"),
        pytest.param(11, {"a": 3, "b": 3}, id="the pods are ready"),
        pytest.param(14, {"a": 3, "b": 3}, id="scaled up, and not yet delivered"),
        pytest.param(15, {"a": 0, "b": 0}, id="delivered, and not yet collected"),
        pytest.param(16, {"a": 0, "b": 0}, id="observedGeneration is behind"),
        pytest.param(20, {"a": 0, "b": 3}, id="a member's generation rose by itself"),
        pytest.param(21, {"a": 5, "b": 5}, id="the added pods are ready"),
        pytest.param(26, {"a": 4, "b": 4}, id="a rolling update"),
        pytest.param(31, {"b": 5}, id="the taint has halved the pods"),
        pytest.param(36, {"b": 10}, id="the replacements are ready"),
    ],
)
def test_a_deployments_available_replicas(line, expected):
    assert available(history("deployment")[line]) == expected


@pytest.mark.parametrize("name", ["deployment", "outage"])
def test_what_is_believed_agrees_with_the_pods_that_were_ready(name):
    scene, believed = Scene(*clusters("ab"), policy(), app()), 0
    for number, line in replay(name, scene):
        for member, found in known(scene).items() if line.get("readyPods") else ():
            ready, written = line["readyPods"].get(member, 0), counts_of(scene.object())[member]
            believed += found.available
            assert found.available <= ready, number
            # In the outage's first lines, the status has yet to show pods that became ready before it was recorded.
            assert written - found.unavailable >= min(ready, written) or (name == "outage" and number <= 3), number
    assert believed


def test_the_status_of_a_dead_cluster_stays_as_it_was_and_is_not_believed():
    scene = Scene(*clusters("ab"), policy(), app())
    next(number for number, _ in replay("outage", scene) if number == 4)
    assert available(known(scene)) == {"a": 4}
    assert known(scene.apply(cluster("a", ready=False)))["a"][:3] == (0, 0, "it is not ready")


def test_a_returning_clusters_old_entry_counts_only_once_the_step_is_delivered_and_observed():
    found = history("outage", generation=6)
    assert [found[line]["a"].available for line in range(17, 27)] == [0] * 9 + [4]


@pytest.mark.parametrize(
    ("name", "last"), [("job", (1, 0, "")), ("job-refused", (0, 0, "its delivery is CreationFailed"))]
)
def test_a_job_is_available_once_it_is_delivered(name, last):
    scene = Scene(JOB_TYPE, *map(serving_jobs, clusters("ab")), policy(mode="Duplicate"), job())
    placed = [found for _ in replay(name, scene) if (found := known(scene).get("a"))]
    assert (placed[0].available, placed[-1][:3]) == (0, last)


@pytest.mark.parametrize(("name", "finishes_at"), [("job", 11), ("job-refused", None)])
def test_with_consent_a_taint_moves_a_job_until_it_has_finished(name, finishes_at):
    recorded = Scene(job())
    for number, _ in replay(name, recorded):
        scene = Scene(JOB_TYPE, *map(serving_jobs, clusters("ab")), policy(mode="Duplicate", maxClusters=1), job())
        assert scene.run() == {"a": None}
        scene.apply(*(each for each in recorded.manifests.values() if each["kind"] == kinds.STATUS.name))
        placed = scene.discard("a").apply(serving_jobs(cluster("a", taints=[DRAIN]))).run()
        is_marked = annotation(scene.object(), keys.FINISHED) is not None
        assert (list(placed), is_marked) == ((["a"], True) if number == finishes_at else (["b"], False)), number
    assert number >= (finishes_at or 1)
