"""What was released stays: see "The public surface" in docs/testing.md."""

import json
import re
import shlex
from pathlib import Path

import click
import pytest
import yaml
from prometheus_client import generate_latest

from kubeadmiral_py import sdk, snapshot
from kubeadmiral_py.api import keys
from kubeadmiral_py.cli.main import cli
from kubeadmiral_py.engine.profiles import registry
from kubeadmiral_py.remote import discovery
from tests.deploy.chart import CHART
from tests.deploy.metrics import exercised_registries
from tests.support.build import DRAIN, TYPES, app, clusters, listed, policy
from tests.support.command import invoke
from tests.support.live import BOOKKEEPING, LEASES, until
from tests.support.replica import Replica
from tests.surface import facts
from tests.surface.compare import broken, requires

INPUTS = Path(__file__).with_name("inputs")
NOW = "--now 2026-06-01T00:00:00Z"
JSON_COMMANDS = [
    *(f"schedule -f {name}.yaml {NOW}" for name in ("shop", "pool", "ordinals", "failover")),
    f"explain shop/web -f shop.yaml {NOW}",
    f"what-if -f shop.yaml --lose region=us --max-evictions-per-minute 1 {NOW}",
    f"what-if -f shop.yaml --scale shop/web=1 {NOW}",
    f"what-if -f shop.yaml --each region {NOW}",
    f"advise -f pool.yaml {NOW}",
    f"queue -f teams.yaml {NOW}",
    f"diff -f shop.yaml {NOW}",
    f"diff -f failover.yaml {NOW}",
    "validate -f shop.yaml -f mistake.yaml",
    *(f"{name} -f {file}.yaml {NOW}" for name in ("status", "get") for file in ("shop", "failover", "stranded")),
    f"what-if -f shop.yaml --delete deployment/shop/web {NOW}",
    f"what-if -f shop.yaml --each region --outage {NOW}",
    *(f"{name} -f held.yaml {NOW}" for name in ("schedule", "schedule --no-guard", "status", "explain shop/web")),
]
OTHER_COMMANDS = [
    "--help",
    "--version",
    "no-such-command",
    "crds",
    "validate -f shop.yaml",
    "schedule -f stranded.yaml",
    "diff -f stranded.yaml",
    "explain shop/absent -f shop.yaml",
    "run --kubeconfig absent.yaml",
    *(f"{name} -f absent.yaml" for name in ("schedule", "validate", "advise", "diff", "what-if --each region")),
    *(f"{name} -f absent.yaml" for name in ("status", "get", "ui")),
    *(f"{name} --kubeconfig absent.yaml" for name in ("drain a", "cordon a", "uncordon a", "rebalance", "argocd")),
    "discard web --from a --kubeconfig absent.yaml",
]


def test_commands_and_flags(holds):
    context = click.Context(cli)
    commands = {"kubeadmiral-py": cli} | {name: cli.get_command(context, name) for name in cli.list_commands(context)}
    holds("commands", (fact for name, command in commands.items() for fact in facts.of_command(name, command)))


def test_exit_codes_and_json_keys(holds, monkeypatch):
    monkeypatch.chdir(INPUTS)
    manifests = [each for path in INPUTS.iterdir() for each in yaml.safe_load_all(path.read_text()) if each]
    names = {each["metadata"]["name"] for each in manifests if each["kind"] == "FederatedCluster"}
    found = [f"{command} exits with {invoke(*shlex.split(command)).exit_code}" for command in OTHER_COMMANDS]
    for command in JSON_COMMANDS:
        result, shown = invoke(*shlex.split(command), "-o", "json"), command.removesuffix(f" {NOW}")
        found.append(f"{shown} exits with {result.exit_code}")
        found.extend(f"{shown}: {fact}" for fact in facts.of_json(json.loads(result.stdout), names))
    holds("output", found)


def test_exports(holds):
    error = snapshot.PluginError("plugin", "filter", "reason")  # its attributes exist only on an instance
    attributes = [f"snapshot.PluginError.{name} is an attribute" for name in vars(error)]
    holds("exports", [*facts.of_module(sdk), *facts.of_module(snapshot), *attributes])


def test_plugins_and_their_arguments(holds):
    found = [f"the entry-point group is {discovery.GROUP}"]
    for name in registry.PLUGINS:
        found += [
            f"{name} is a plugin",
            *facts.of_schema(f"{name} args", registry.PLUGINS[name].args.model_json_schema()),
        ]
    holds("plugins", found)


def test_chart_values(holds):
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    schema = json.loads((CHART / "values.schema.json").read_text())
    defaults = [f"values{path} defaults to {json.dumps(value)}" for path, value in facts.leaves(values)]
    holds("chart", [*defaults, *facts.of_schema("values", schema)])


def test_labels_and_annotations(holds):
    names = [value for value in vars(keys).values() if isinstance(value, str) and re.search(r"\.io/\w", value)]
    holds("keys", (f"{name} is a known key" for name in names))


async def test_metrics(holds, live):
    found = []
    for each in await exercised_registries(live):
        types = re.findall(r"(?m)^# TYPE (kubeadmiral\w+) (\w+)", generate_latest(each).decode())
        found += [f"{name} has the type {kind}" for name, kind in types]
        samples = [sample for metric in each.collect() for sample in metric.samples]
        found += [f"{sample.name} is exported" for sample in samples]
        found += [f"{sample.name} has the label {label}" for sample in samples for label in sample.labels]
    holds("metrics", (fact for fact in found if fact.startswith("kubeadmiral") and "_created " not in fact))


async def test_routes_and_stored_objects(holds, live):
    async def stored():
        labels = {m["metadata"]["labels"][keys.BOOKKEEPING_LABEL]: m for m in await live.client.items(BOOKKEEPING)}
        return len(labels) >= 2 and labels

    await live.apply(*TYPES, *clusters("ab"), policy(placement=listed(a={})), app())
    with Replica(live.plane, "--enable-leader-elect") as replica:
        await replica.answers("/readyz")
        await live.reaches({"a": 6})
        await live.taint("b", DRAIN)  # it moves nothing, which takes a ConfigMap to remember
        found = []
        for label, manifest in (await until(stored, 60)).items():
            name = re.sub("[0-9a-f]{20}", "<id>", manifest["metadata"]["name"])
            where = f"ConfigMap {manifest['metadata']['namespace']}/{name}"
            found += [f"{where} is labelled {label}", *(f"{where} has data.{key}" for key in manifest["data"])]
        found += [f"Lease {lease['metadata']['name']} is held" for lease in await live.client.items(LEASES)]
        found += [f"GET {path} answers {(await replica.get(path))[0]}" for path in ("/livez", "/readyz", "/metrics")]
        found.append(f"run exits with {await replica.terminate()} on SIGTERM")
    holds("controller", found)


@pytest.mark.parametrize(
    ("today", "expected"),
    [
        ({"f exists", "g exists", requires("f", "a")}, []),
        ({"f exists", requires("f", "")}, []),
        ({"f exists", requires("f", "ab")}, ["f now requires b"]),
        (set(), ["no longer true: f exists"]),
    ],
    ids=["added", "relaxed", "newly required", "removed"],
)
def test_what_counts_as_a_break(today, expected):
    assert broken({"f exists", requires("f", "a")}, today) == expected
