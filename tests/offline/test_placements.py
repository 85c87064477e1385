"""The commands read Placements from files."""

import pytest

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.mergepatch import merge
from tests.support import build
from tests.support.argocd import placement, policy
from tests.support.command import EXAMPLES, invoke


def healthy(name):
    return merge(build.cluster(name), {"status": None})


def schedule(*manifests):
    return invoke("schedule", "-f", "-", stdin=[*map(healthy, "abc"), *manifests])


def test_the_example_is_valid_and_can_be_drained():
    assert "0 errors, 0 warnings" in invoke("validate", "-f", EXAMPLES / "argocd").output
    assert "eu-1=5, eu-2=5   eu-2=10" in invoke("what-if", "--drain", "eu-1", "-f", EXAMPLES / "argocd").output


def test_it_needs_no_type_config_even_beside_others():
    assert "a=4, b=4, c=4" in schedule(*build.TYPES, policy(), placement()).output


def test_a_saved_placement_starts_from_its_decisions():
    decisions = [{"clusterName": "a", "replicas": 9}, {"clusterName": "b", "replicas": 3}]
    assert "a=9, b=3" in schedule(policy(), placement() | {"status": {"decisions": decisions}}).output


def test_its_annotations_override_the_policy():
    limited = merge(placement(), {"metadata": {"annotations": {keys.MAX_CLUSTERS: "1"}}})
    assert "=12" in schedule(policy(), limited).output


def test_its_requests_and_node_selector_count_against_the_nodes():
    def reported(name, pool):
        size = {"cpu": "5"}
        nodes = [{"count": 1, "labels": {"pool": pool}, "allocatable": size, "free": size}]
        return kinds.NODE_REPORT.manifest(name, status={"observedAt": "2026-01-01T00:00:00Z", "nodes": nodes})

    given = [*map(healthy, "ab"), reported("a", "web"), reported("b", "other"), policy(schedulingProfile="x")]
    given += [build.profile(config={"Proportional": {}}), placement(nodeSelector={"pool": "web"})]
    output = invoke("schedule", "-f", "-", "--now", "2026-01-01T00:00:00Z", stdin=given).output
    assert "a=5" in output and "7 of 12 replicas are pending" in output


@pytest.mark.parametrize(
    ("mistaken", "message"),
    [
        (placement(replica=3), "spec.replica: unknown field (did you mean replicas?)"),
        (placement(clusterPolicy="x"), "set policy or clusterPolicy, not both"),
        (placement(policy="Not/a name"), "spec.policy: 'Not/a name' cannot be the name of a policy"),
        (placement(requests={"cpus": 1}), "spec.requests: 'cpus' is not a resource"),
        (placement(replicas=-1), "spec.replicas: should be greater than or equal to 0"),
        (placement("x" * 64), "63 characters is the most"),
        (placement() | {"spec": None}, "spec: required"),
        (placement() | {"status": {"decisions": [{}]}}, "status.decisions[0].clusterName: required"),
        (placement() | {"apiVersion": "core.kubeadmiral.io/v1alpha1"}, "should be scheduler.kubeadmiral.io/v1alpha1"),
        (placement() | {"kind": "Placment"}, "did you mean Placement?"),
        (placement() | {"kind": "PLACEMENT"}, "did you mean Placement?"),
        (placement() | {"kind": "Quota"}, "kind: unknown in scheduler.kubeadmiral.io/v1alpha1"),
    ],
)
def test_a_mistake_is_named_and_stops_no_other(mistaken, message):
    done = schedule(policy(), mistaken, placement("other"))
    assert done.exit_code and message in done.output and "a=4, b=4, c=4" in done.output


def test_another_projects_placement_is_not_ours():
    done = schedule(placement() | {"apiVersion": "cluster.open-cluster-management.io/v1beta1"})
    assert "not scheduled: 1 Placement" in done.output
