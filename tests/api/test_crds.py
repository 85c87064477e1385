import copy
from pathlib import Path

import pytest
import yaml

from kubeadmiral_py.api import crds, kinds
from kubeadmiral_py.kube.transport import ApiError
from tests.support import recordings, upstream
from tests.support.build import TYPES, app, cluster, policy, profile
from tests.support.command import invoke
from tests.support.live import Live

DIRECTORY = Path(__file__).parents[2] / "crds"
WEBHOOK = kinds.WEBHOOK.manifest(
    "w", spec={"payloadVersions": ["v1alpha1"], "urlPrefix": "http://w.invalid", "tlsConfig": {"caData": "YQ=="}}
)
FULL_POLICY = policy(
    autoMigration={"when": {"podUnschedulableFor": "5m"}},
    reschedulePolicy={"rescheduleWhen": {"clusterJoined": True}, "replicaRescheduling": {}},
    placement=[{"cluster": "a", "preferences": {"weight": 1, "minReplicas": 1}}],
    clusterAffinity=[{"matchExpressions": [{"key": "a", "operator": "In", "values": ["b"]}]}],
)


def test_the_files_are_current():
    """`make crds` renews them."""
    expected = {f"{crd['spec']['names']['plural']}.yaml": crds.render(crd) for crd in crds.definitions()}
    assert {path.name: path.read_text() for path in DIRECTORY.iterdir()} == expected


def rules(schema):
    """A schema without its prose, and with its sets in order. Two patterns may spell one rule differently."""
    kept = {name: value for name, value in schema.items() if name != "description"}
    if "properties" in kept:
        kept["properties"] = {name: rules(inner) for name, inner in kept["properties"].items()}
    kept |= {name: rules(kept[name]) for name in ("items", "additionalProperties") if name in kept}
    kept |= {name: sorted(kept[name]) for name in ("required", "enum") if name in kept}
    return kept | {"pattern": True} if "pattern" in kept else kept


@upstream.is_present
@pytest.mark.parametrize("ours", crds.definitions(), ids=lambda crd: crd["spec"]["names"]["plural"])
def test_names_and_schemas_are_kubeadmirals(ours):
    def essence(crd):
        (version,) = crd["spec"]["versions"]
        schema = rules(version["schema"]["openAPIV3Schema"])
        return crd["spec"]["names"], crd["spec"]["scope"], version.get("subresources") or {}, schema

    theirs = next(crd for crd in upstream.definitions() if crd["metadata"]["name"] == ours["metadata"]["name"])
    assert essence(ours) == essence(theirs)


def mutations(manifest):
    """The manifest, and then with each field in turn removed, ill-typed, negative or given a stranger beside it."""

    def paths(value, path):
        for step, inner in (
            value.items() if isinstance(value, dict) else enumerate(value[:1]) if isinstance(value, list) else ()
        ):
            yield (*path, step)
            if step != "template":
                yield from paths(inner, (*path, step))

    yield manifest
    for *parents, last in paths({name: manifest[name] for name in ("spec", "status") if name in manifest}, ()):
        for replacement in (None, -1, "1e3", "1 Gi", {"stranger": 1}):
            mutated = parent = copy.deepcopy(manifest)
            for step in parents:
                parent = parent[step]
            parent[last] = replacement
            yield mutated


async def verdict(live, manifest):
    kind = kinds.BY_NAME[manifest["kind"]]
    try:
        await live.apply(manifest)
        stored = await live.client.get(kind, kinds.key_of(manifest))
    except ApiError as error:
        return error.status
    finally:
        await live.client.delete(kind, kinds.key_of(manifest))
    return stored.get("spec"), stored.get("status")


@upstream.is_present
async def test_they_accept_default_and_prune_as_kubeadmirals_do(live, upstream_plane):
    samples = [FULL_POLICY, cluster("a"), TYPES[0], profile(config={"A": {"b": 1}}, filter=["A"]), WEBHOOK, app()]
    recorded = [m for m in recordings.load("world-30")["steps"][0]["apply"] if "Policy" in m["kind"]]
    refused = 0
    async with Live(upstream_plane) as theirs:
        for manifest in (*recorded, *(mutated for sample in samples for mutated in mutations(sample))):
            expected = await verdict(theirs, manifest)
            assert await verdict(live, manifest) == expected, manifest
            refused += expected == 422
    assert refused > 100


def test_only_all_prints_the_optional_kinds():
    def printed(*flags):
        return {crd["spec"]["names"]["kind"] for crd in yaml.safe_load_all(invoke("crds", *flags).output)}

    assert len(printed()) == 8
    statuses = {"CollectedStatus", "ClusterCollectedStatus"}
    assert printed("--all") - printed() == {
        *statuses,
        "DeletionPermit",
        "NodeReport",
        "Placement",
        "PlacementLimit",
        "WorkloadReport",
    }
