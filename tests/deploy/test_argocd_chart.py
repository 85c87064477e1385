"""One `helm install` on a hub that has only Argo CD, and both processes under the chart's own accounts."""

import asyncio
import json
from contextlib import AsyncExitStack, suppress
from functools import partial

import pytest
import yaml

from kubeadmiral_py.api import crds, keys, kinds, placements
from kubeadmiral_py.api.kinds import Kind
from kubeadmiral_py.kube.client import Scope, connect
from kubeadmiral_py.kube.transport import ApiError
from kubeadmiral_py.sandbox import seed
from kubeadmiral_py.sandbox.argocd import manifests
from kubeadmiral_py.sandbox.plane import ControlPlane
from kubeadmiral_py.sandbox.resources import DEPLOYMENT
from tests.deploy.chart import CHART, NAME, Refused, helm, render
from tests.deploy.process import running
from tests.deploy.test_install import COMMAND
from tests.support.argocd import EVEN, applications, object_key, placement, policy, secrets
from tests.support.build import annotation
from tests.support.live import install, until

SYSTEM = keys.SYSTEM_NAMESPACE
FILES = CHART / "files"


def test_the_charts_copies_are_current():
    """`make crds` renews the CRDs."""
    optional = [crd for crd in crds.definitions(optional=True) if crd not in crds.definitions()]
    expected = {f"{crd['spec']['names']['plural']}.yaml": crds.render(crd) for crd in optional}
    assert {path.name: path.read_text() for path in (FILES / "optional-crds").iterdir()} == expected
    assert yaml.safe_load((FILES / "placement-type.yaml").read_text()) == placements.type_config()


@pytest.mark.parametrize("values", [{"shadow": True}, {"kubeconfig": {"existingSecret": "hub"}}])
def test_it_must_be_in_argo_cds_own_cluster(values):
    with pytest.raises(Refused, match="Argo CD's own cluster"):
        render(argocd={"enabled": True}, **values)


def test_its_values_reach_the_manifests():
    values = {"enabled": True, "namespace": "gitops", "applicationSetAccount": "sets", "defaultProfile": ""}
    text = helm("template", NAME, CHART, "--namespace=elsewhere", "--values=-", stdin=json.dumps({"argocd": values}))
    rendered = list(filter(None, yaml.safe_load_all(text)))
    assert {each["metadata"].get("namespace") for each in rendered} == {None, "gitops", "elsewhere", SYSTEM}
    assert [{"kind": "ServiceAccount", "name": "sets", "namespace": "gitops"}] in [m.get("subjects") for m in rendered]
    assert "Namespace" in {each["kind"] for each in rendered}
    assert {annotation(each, keys.DEFAULT_PROFILE) for each in rendered if each["kind"] == kinds.PROFILE.name} == {
        "false"
    }


async def kubeconfig_of(plane, client, namespace, account):
    tokens = Kind("TokenRequest", f"serviceaccounts/{account}/token", True, "v1")
    reply = await client.create(
        tokens, tokens.manifest(account, namespace, apiVersion="authentication.k8s.io/v1", spec={})
    )
    return plane.write_kubeconfig(account, {"token": reply["status"]["token"]})


async def test_one_install_gives_everything(tmp_path):
    async def decided(counts):
        async def matches():
            return placements.decisions(await admin.get(kinds.PLACEMENT, "argocd/web")) == counts

        await until(matches, 120)

    async def is_permitted():
        return (await admin.get(kinds.DELETION_PERMIT, "argocd/kubeadmiral-py"))["spec"]["applicationUids"]

    async def is_deleted(application):
        with suppress(ApiError):  # the admission policy refuses until the server knows its kind, within 30 s
            await admin.delete(kinds.APPLICATION, application)
        return await gone(kinds.APPLICATION, application)

    async def gone(kind, key):
        return not await admin.find(kind, key)

    async with AsyncExitStack() as stack:
        plane = stack.enter_context(ControlPlane())
        reports = next(crd for crd in crds.definitions(optional=True) if crd["spec"]["names"]["kind"] == "NodeReport")
        await install(plane, [*manifests.definitions(), reports])  # one that exists already is no obstacle
        admin = await stack.enter_async_context(connect(str(plane.kubeconfig)))
        await seed.apply(admin, secrets())
        for verb in ("install", "upgrade"):
            flags = (f"--namespace={SYSTEM}", "--set=argocd.enabled=true")
            await asyncio.to_thread(helm, verb, NAME, CHART, *flags, kubeconfig=plane.kubeconfig)
        for kind in (kinds.PLACEMENT, kinds.STATUS, kinds.DELETION_PERMIT):
            await seed.until_served(admin, kind)
        assert (await admin.get(kinds.PROFILE, "service"))["metadata"]["annotations"][keys.DEFAULT_PROFILE] == "true"
        await seed.apply(admin, [policy(), placement(), *applications(EVEN)])

        processes = {}
        for deployment in await admin.items(Scope(DEPLOYMENT, SYSTEM)):
            pod = deployment["spec"]["template"]["spec"]
            command, account = [COMMAND, *pod["containers"][0]["args"]], pod["serviceAccountName"]
            kubeconfig = await kubeconfig_of(plane, admin, SYSTEM, account)
            process = await stack.enter_async_context(running(command, kubeconfig, tmp_path / f"{command[1]}.log"))
            processes[command[1]] = process, kubeconfig
        bridge, as_bridge = processes["argocd"]
        await until(lambda: bridge.shows('kubeadmiral_py_argocd_placements{reason="Scheduled"} 1.0'), 120)
        assert await bridge.get("/livez") == await bridge.get("/readyz") == "ok\n"

        # A move by the policy is graceful, and the rest of each object's life takes no other right.
        await seed.apply(admin, [policy(placement=[{"cluster": "b"}, {"cluster": "c"}])])
        await decided({"a": 4, "b": 6, "c": 6})
        await seed.apply(admin, [placement(replicas=14)])
        await decided({"a": 4, "b": 7, "c": 7})
        await seed.apply(admin, applications({"b": 7, "c": 7}))
        await decided({"b": 7, "c": 7})
        await until(is_permitted, 120)
        await admin.delete(kinds.PLACEMENT, "argocd/web")
        for cluster in EVEN:
            await until(partial(is_deleted, f"argocd/web-{cluster}"), 120)
        await until(lambda: gone(kinds.OBJECT, object_key()), 120)
        assert 'code="403"' not in await bridge.get("/metrics")

        accounts = Kind("ServiceAccount", "serviceaccounts", True, "v1")
        await admin.create(accounts, accounts.manifest("argocd-applicationset-controller", "argocd"))
        as_generator = await kubeconfig_of(plane, admin, "argocd", "argocd-applicationset-controller")
        generator, limited = [await stack.enter_async_context(connect(str(p))) for p in (as_generator, as_bridge)]
        assert (await admin.get(kinds.CONFIG_MAP, "argocd/kubeadmiral-py"))["data"]["kind"] == kinds.PLACEMENT.plural
        assert await generator.items(Scope(kinds.PLACEMENT, "argocd")) == []
        for refused in (
            lambda: limited.items(Scope(kinds.SECRET, SYSTEM)),
            lambda: limited.delete(kinds.APPLICATION, "argocd/web-a"),
            lambda: generator.create(kinds.PLACEMENT, placement()),
        ):
            with pytest.raises(ApiError, match="403"):
                await refused()
