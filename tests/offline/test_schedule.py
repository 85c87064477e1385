import json

import pytest
import yaml

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.mergepatch import merge
from tests.support.build import DRAIN, TYPES, annotation, app, cluster, clusters, counts_of, policy
from tests.support.command import EXAMPLES, invoke

CLEAN = "\n---\n".join((EXAMPLES / f"{name}.yaml").read_text() for name in ("fleet", "policies", "workloads"))
DOCUMENTS = list(yaml.safe_load_all(CLEAN))
AS_LIST = {"apiVersion": "v1", "kind": "List", "items": DOCUMENTS}
EXPECTED = {
    "web-deployments.apps": {"eu-1": 6, "eu-2": 4},
    "checkout-deployments.apps": {"eu-1": 2, "us-1": 4},
    "settings-configmaps": dict.fromkeys(["eu-1", "eu-2", "us-1", "us-2"]),
}
BARE = """
{apiVersion: core.kubeadmiral.io/v1alpha1, kind: FederatedCluster, metadata: {name: a}}
---
{apiVersion: core.kubeadmiral.io/v1alpha1, kind: PropagationPolicy, metadata: {name: p}, spec: {schedulingMode: Divide}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {kubeadmiral.io/propagation-policy-name: p, team: shop}
  annotations: {kubeadmiral.io/maxClusters: "1", released: 2026-01-01}
spec: {template: {spec: {containers: [{name: web}]}}}
"""


def schedule(stdin, *flags):
    return invoke("schedule", "-f", "-", "-o", "json", *flags, stdin=stdin)


def objects(result):
    return {item["metadata"]["name"]: item for item in json.loads(result.stdout)["items"] if "spec" in item}


def placements(result):
    return {name: counts_of(item) for name, item in objects(result).items()}


def dumped(document):
    server_set = {"uid": "1", "resourceVersion": "2", "creationTimestamp": None, "managedFields": [{"manager": "x"}]}
    return document | {"metadata": document["metadata"] | server_set}


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(CLEAN, id="documents"),
        pytest.param(f"---\n# only a comment\n---\n{CLEAN}\n---\n", id="empty documents"),
        pytest.param(CLEAN.replace("\n", "\r\n"), id="crlf"),
        pytest.param(CLEAN.encode("utf-8-sig"), id="bom"),
        pytest.param(CLEAN.encode("utf-16"), id="utf-16"),
        pytest.param(CLEAN.replace("  schedulingMode:", "  tolerations:\n  schedulingMode:"), id="empty field"),
        pytest.param(yaml.safe_dump(AS_LIST), id="yaml list"),
        pytest.param(json.dumps(AS_LIST, indent="\t").encode("utf-8-sig"), id="json list with a bom"),
        pytest.param(json.dumps(DOCUMENTS[::-1]), id="json array, backwards"),
        pytest.param(yaml.safe_dump_all(map(dumped, DOCUMENTS)), id="kubectl get"),
    ],
)
def test_every_way_of_saving_gives_the_same_answer(text):
    result = schedule(text)
    assert (result.exit_code, result.stderr, placements(result)) == (0, "", EXPECTED)


def test_the_table_shows_clusters_and_counts():
    result = invoke("schedule", "-f", EXAMPLES)
    assert result.stdout.splitlines()[1].split() == ["Deployment", "shop/web", "scheduled", "eu-1=6,", "eu-2=4"]


def test_a_bare_cluster_policy_and_deployment_are_enough():
    (wrapper,) = objects(schedule(BARE)).values()
    assert (wrapper["metadata"]["namespace"], counts_of(wrapper)) == ("default", {"a": 1})
    assert annotation(wrapper, keys.MAX_CLUSTERS) == "1"
    assert wrapper["spec"]["template"]["metadata"] == {
        "name": "web",
        "namespace": "default",
        "labels": {"team": "shop"},
        "annotations": {"released": "2026-01-01"},
    }


@pytest.mark.parametrize("form", ["json", "yaml"])
def test_output_read_back_is_left_as_it_is(form):
    first = invoke("schedule", "-f", EXAMPLES, "-o", form).stdout
    again = invoke(
        "schedule", "-f", EXAMPLES / "fleet.yaml", "-f", EXAMPLES / "policies.yaml", "-f-", "-o", form, stdin=first
    )
    assert again.stdout == first


def test_an_edited_workload_keeps_the_placement_of_its_federated_object(tmp_path):
    (tmp_path / "state.json").write_text(schedule(CLEAN).stdout)
    result = schedule(CLEAN.replace("replicas: 10", "replicas: 11").replace('cpu: "120"', 'cpu: "1"'), "-f", tmp_path)
    assert placements(result) == EXPECTED | {"web-deployments.apps": {"eu-1": 6, "eu-2": 5}}


def test_fitting_nowhere_exits_1_and_says_why_on_every_run():
    fleet = [*TYPES, cluster("a", taints=[DRAIN]), policy()]
    first = schedule([*fleet, app()])
    again = invoke("schedule", "-f", "-", stdin=[*fleet, *json.loads(first.stdout)["items"]])
    assert (first.exit_code, again.exit_code) == (1, 1)
    assert "0/1 clusters are available" in first.stderr
    assert "0/1 clusters are available" in again.stdout


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        ({"spec": {"template": "text"}}, "spec.template"),
        ({"spec": {"placements": [{"placement": []}]}}, "spec.placements[0].controller: required"),
        ({"metadata": {"annotations": {keys.MAX_CLUSTERS: 2}}}, "maxClusters: should be a string, not 2"),
        ({"spec": {"template": {"spec": {"template": None}}}}, "spec.template.spec is missing"),
    ],
)
def test_one_bad_object_does_not_stop_the_rest(patch, message):
    bad = merge(app("bad"), patch)
    result = schedule([*TYPES, *clusters("ab"), policy(), bad, app()])
    assert (result.exit_code, objects(result)["bad"]) == (1, bad)
    assert counts_of(objects(result)["web"]) == {"a": 3, "b": 3}
    assert "standard input" in result.stderr
    assert message in result.stderr


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"maxCluster": 1}, "spec.maxCluster: unknown field (did you mean maxClusters?)"),
        ({"maxClusters": "1"}, "spec.maxClusters: should be a valid integer, not '1'"),
        ({"placement": [{"cluster": "a", "preferences": {"wieght": 1}}]}, "placement[0].preferences.wieght: unknown"),
        ({"clusterSelector": {"gpu": True}}, "spec.clusterSelector.gpu: should be a string, not True"),
        ({"schedulingMode": "divide"}, "spec.schedulingMode: should be 'Duplicate' or 'Divide'"),
    ],
)
def test_a_bad_policy_field_is_named_with_its_file_and_object(tmp_path, spec, message):
    (path := tmp_path / "policy.yaml").write_text(yaml.safe_dump(policy(**spec)))
    result = schedule([*clusters("a"), app()], "-f", path)
    assert (result.exit_code, placements(result)) == (2, {"web": {}})
    assert f"{path}: PropagationPolicy shop/p: " in result.stderr
    assert message in result.stderr


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param(BOMB, "with its aliases expanded", id="alias bomb"),
        pytest.param(f"- &a {'x' * 2**20}\n" + "- *a\n" * 99, "aliases expand to more than", id="wide bomb"),
        pytest.param("a: &a [*a]", "refers to itself", id="cycle"),
        pytest.param("a: " + "[" * 100_000, "nest", id="deep yaml"),
        pytest.param("[" * 100_000 + "]" * 100_000, "nested more than 100", id="deep json"),
        pytest.param('{"a":' * 200 + "1" + "}" * 200, "nested more than 100", id="fairly deep json"),
        pytest.param("a: " + "x" * 2**22, "larger than 3 MiB", id="large yaml"),
        pytest.param(json.dumps({"a": "x" * 2**22}), "larger than 3 MiB", id="large json"),
        pytest.param(CLEAN.replace("---\n", "", 1), "'apiVersion' is given twice", id="missing separator"),
        pytest.param("a:\n\tb: 1", "line 2, column 1", id="tab"),
        pytest.param("a: é".encode("latin-1"), "UTF-8", id="latin-1"),
        pytest.param("just text", "should be a Kubernetes object", id="text"),
        pytest.param("a: !!python/object/apply:os.getcwd []", "could not determine a constructor", id="tag"),
        pytest.param("metadata: {name: a}", "document 1: kind: required", id="no kind"),
        pytest.param(CLEAN.replace('cpu: "200"', "cpu: 2 cores"), "eu-1: status.resources.allocatable.cpu", id="cpu"),
    ],
)
def test_unreadable_input_is_refused_with_its_cause(text, message):
    result = schedule(text)
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith("error: standard input: ")
    assert message in result.stderr


def test_a_missing_file_is_named():
    result = invoke("schedule", "-f", "absent.yaml")
    assert (result.exit_code, result.stderr) == (2, "error: absent.yaml: No such file or directory\n")


def test_names_cannot_drive_the_terminal():
    result = invoke("schedule", "-f", "-", stdin=[*clusters("a"), app("\x1b]0;x\x07[red]", policy="q\nforged")])
    assert "\\x1b]0;x\\x07[red]" in result.stdout
    assert "q\\nforged" in result.stdout


@pytest.mark.parametrize(
    ("now", "expected"), [("2026-05-31T00:00:00Z", {"b": 6}), ("2026-06-02T00:00:00Z", {"a": 3, "b": 3})]
)
def test_now_decides_whether_a_migration_still_holds(now, expected):
    migration = {"workloadMigrations": [{"cluster": "a", "validUntil": "2026-06-01T00:00:00Z"}]}
    result = schedule([*clusters("ab"), policy(), app(migration_configuration=migration)], "--now", now)
    assert placements(result) == {"web": expected}
