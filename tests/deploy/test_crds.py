"""The chart never overwrites or deletes a CRD, under Helm 3, Helm 4 or Argo CD's rendering."""

import asyncio
import json

import pytest
import yaml

from kubeadmiral_py.api import crds, keys, kinds
from kubeadmiral_py.kube.client import Scope, connect
from kubeadmiral_py.sandbox import seed
from kubeadmiral_py.sandbox.plane import ControlPlane
from tests.deploy.chart import CHART, NAME, helm
from tests.support.build import annotation
from tests.support.live import install, until

HELMS = pytest.mark.parametrize("version", [3, 4])
CORE = {crd["spec"]["names"]["kind"] for crd in crds.definitions()}
ALL = {crd["spec"]["names"]["kind"] for crd in crds.definitions(optional=True)}
OURS_ALONE = {
    kind.name
    for kind in (
        kinds.PLACEMENT,
        kinds.PLACEMENT_LIMIT,
        kinds.NODE_REPORT,
        kinds.WORKLOAD_REPORT,
        kinds.DELETION_PERMIT,
    )
}
FOR_ARGO_CD = {"argocd": {"enabled": True}}


def rendered(served, version, **values):
    """As Argo CD renders a chart: with no `lookup`, but with the cluster's kinds. None is plain `helm template`."""
    known = [] if served is None else ["apps/v1/Deployment", *(f"{kinds.GROUP}/v1alpha1/{kind}" for kind in served)]
    flags = ["--include-crds", "--values=-", *(f"--api-versions={each}" for each in known)]
    text = helm("template", NAME, CHART, *flags, stdin=json.dumps(values), version=version)
    return list(filter(None, yaml.safe_load_all(text)))


@HELMS
@pytest.mark.parametrize(
    ("served", "values", "expected"),
    [
        (None, {}, set()),
        (None, FOR_ARGO_CD, ALL),
        (set(), {}, CORE),
        (set(), {"crds": None}, CORE),
        (set(), {"crds": {"create": False}} | FOR_ARGO_CD, set()),
        (set(), {"kubeconfig": {"existingSecret": "hub"}}, set()),
        (CORE - {kinds.PROFILE.name}, {}, {kinds.PROFILE.name}),
        (ALL, FOR_ARGO_CD, OURS_ALONE),
    ],
)
def test_without_lookup_no_crd_that_may_be_kubeadmirals_is_rendered(version, served, values, expected):
    manifests = rendered(served, version, **values)
    assert {each["spec"]["names"]["kind"] for each in manifests if each["kind"] == kinds.CRD.name} == expected


@HELMS
def test_argo_cd_may_not_prune_delete_or_recreate_what_holds_decisions(version):
    manifests = rendered(set(), version, **FOR_ARGO_CD)
    lasting = {kind.name for kind in (kinds.CRD, kinds.NAMESPACE, kinds.TYPE_CONFIG, kinds.PROFILE, kinds.CONFIG_MAP)}
    options = {(m["kind"], annotation(m, "argocd.argoproj.io/sync-options")) for m in manifests if m["kind"] in lasting}
    assert options == {(kind, "Prune=false,Delete=false") for kind in lasting}
    assert "helm.sh/hook" not in json.dumps(manifests)


@pytest.fixture(scope="module")
def own_plane():
    with ControlPlane() as started:
        yield started


@pytest.fixture
async def client(own_plane):
    """A client of an API server that has no CRD and no Helm release."""

    async def is_empty():
        return not await connected.items(Scope(kinds.CRD))

    async with connect(str(own_plane.kubeconfig)) as connected:
        for crd in await connected.items(Scope(kinds.CRD)):
            await connected.delete(kinds.CRD, crd["metadata"]["name"])
        for release in await connected.items(Scope(kinds.SECRET, keys.SYSTEM_NAMESPACE)):
            await connected.delete(kinds.SECRET, kinds.key_of(release))
        await until(is_empty)
        await seed.apply(connected, [kinds.NAMESPACE.manifest(name) for name in ("argocd", keys.SYSTEM_NAMESPACE)])
        yield connected


async def run_helm(plane, version, verb, *values):
    chart = [] if verb == "uninstall" else [CHART, *(f"--set={each}" for each in values)]
    arguments = (verb, NAME, *chart, f"--namespace={keys.SYSTEM_NAMESPACE}")
    await asyncio.to_thread(helm, *arguments, kubeconfig=plane.kubeconfig, version=version)


async def stored(client, kind):
    return {each["metadata"]["name"]: each for each in await client.items(Scope(kind))}


@HELMS
async def test_helm_adds_missing_crds_and_never_touches_existing_ones(own_plane, client, version):
    missing = {f"{kind.plural}.{kind.api_version.partition('/')[0]}" for kind in (kinds.PROFILE, kinds.PLACEMENT)}
    existing = json.loads(
        json.dumps([m for m in crds.definitions(optional=True) if m["metadata"]["name"] not in missing])
    )
    for crd in existing:
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"] = "Installed earlier."
    await install(own_plane, existing)
    before = await stored(client, kinds.CRD)
    for verb in ("install", "upgrade", "uninstall"):
        await run_helm(own_plane, version, verb, "argocd.enabled=true")
        after = await stored(client, kinds.CRD)
        assert after.keys() - before.keys() == missing
        assert {name: after[name] for name in before} == before


@HELMS
async def test_what_the_first_install_makes_follows_upgrades_and_outlives_the_release(own_plane, client, version):
    async def uids():
        lasting = (kinds.CRD, kinds.PROFILE, kinds.TYPE_CONFIG)
        return {each["metadata"]["uid"] for kind in lasting for each in await client.items(Scope(kind))}

    async def defaults():
        profiles = await stored(client, kinds.PROFILE)
        return [name for name, each in profiles.items() if annotation(each, keys.DEFAULT_PROFILE) == "true"]

    await run_helm(own_plane, version, "install", "argocd.enabled=true")
    before = await uids()
    assert (len(before), await defaults()) == (len(ALL) + 4, ["service"])  # three profiles and the type config
    await run_helm(own_plane, version, "upgrade", "argocd.enabled=true", "profiles.default=batch")
    assert await defaults() == ["batch"]
    assert len(before - await uids()) == (2 if version == 3 else 0)  # Helm 3 replaces the two that changed
    before = await uids()
    reinstall = ["install", "argocd.enabled=true", "profiles.default=batch"]
    for verb, *values in (["upgrade"], ["uninstall"], reinstall, ["uninstall"]):
        await run_helm(own_plane, version, verb, *values)
        assert await uids() == before
