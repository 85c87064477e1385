"""The chart's admission policies, on a real API server, with Argo CD in a namespace and an account of other names."""

import asyncio
import json
from contextlib import suppress

import pytest
import yaml

from kubeadmiral_py.api import crds, keys, kinds
from kubeadmiral_py.kube.client import connect
from kubeadmiral_py.kube.transport import ApiError
from kubeadmiral_py.sandbox import seed
from kubeadmiral_py.sandbox.argocd import manifests
from kubeadmiral_py.sandbox.plane import ControlPlane
from tests.deploy.chart import CHART, NAME, helm
from tests.support.live import install, until

NAMESPACE, ACCOUNT = "gitops", "sets"
VALUES = {"enabled": True, "namespace": NAMESPACE, "applicationSetAccount": ACCOUNT}
LABELLED = {"labels": {keys.PLACEMENT_LABEL: "web"}}
PRUNING = {"finalizers": ["resources-finalizer.argocd.argoproj.io/background"]}
LIST = {"list": {"elements": []}}
DECISIONS = {"clusterDecisionResource": {"configMapRef": "kubeadmiral-py", "name": "web"}}


def policies(**values):
    text = helm("template", NAME, CHART, "--values=-", stdin=json.dumps({"argocd": VALUES | values}))
    return [each for each in yaml.safe_load_all(text) if each and each["kind"].startswith("ValidatingAdmissionPolicy")]


def permit(*uids, namespace=NAMESPACE):
    return kinds.DELETION_PERMIT.manifest("kubeadmiral-py", namespace, spec={"applicationUids": list(uids)})


async def refusal(request):
    try:
        await request
    except ApiError as error:
        return str(error)
    return ""


@pytest.fixture(scope="module")
def plane():
    async def prepare():
        await install(started, [*crds.definitions(optional=True), *manifests.definitions()])
        async with connect(str(started.kubeconfig)) as admin:
            await seed.apply(admin, [permit(), permit(namespace="other"), *policies()])
            await until(lambda: is_enforced(admin), 90)  # the server looks for new kinds every 30 s

    async def is_enforced(admin):
        with suppress(ApiError):
            await admin.patch(kinds.APPLICATION, f"{NAMESPACE}/probe", {"metadata": {"finalizers": None}})
        await seed.apply(admin, [kinds.APPLICATION.manifest("probe", NAMESPACE, metadata=LABELLED | PRUNING)])
        async with connect(str(as_generator(started))) as generator:
            return "has not dropped" in await refusal(generator.delete(kinds.APPLICATION, f"{NAMESPACE}/probe"))

    with ControlPlane() as started:
        asyncio.run(prepare())
        yield started


def as_generator(plane):
    return plane.write_kubeconfig_as("generator", f"system:serviceaccount:{NAMESPACE}:{ACCOUNT}")


@pytest.fixture
async def admin(plane):
    async with connect(str(plane.kubeconfig)) as client:
        yield client


@pytest.fixture
async def generator(plane):
    async with connect(str(as_generator(plane))) as client:
        yield client


async def application(admin, name, metadata, namespace=NAMESPACE):
    created = await admin.create(kinds.APPLICATION, kinds.APPLICATION.manifest(name, namespace, metadata=metadata))
    return kinds.key_of(created), created["metadata"]["uid"]


async def test_an_application_set_deletes_only_what_is_permitted(admin, generator):
    async def is_deleted():
        return not await refusal(generator.delete(kinds.APPLICATION, dropped))

    dropped, uid = await application(admin, "dropped", LABELLED | PRUNING)
    kept, _ = await application(admin, "kept", LABELLED | PRUNING)
    assert not await is_deleted()
    await seed.apply(admin, [permit(uid)])
    await until(is_deleted)
    assert "has not dropped" in await refusal(generator.delete(kinds.APPLICATION, kept))
    assert await refusal(admin.delete(kinds.APPLICATION, kept)) == ""
    assert await refusal(generator.delete(kinds.APPLICATION, kept)) == "", "it is being deleted already"


@pytest.mark.parametrize(
    ("name", "metadata", "namespace"),
    [("unlabelled", PRUNING, NAMESPACE), ("preserving", LABELLED, NAMESPACE), ("far", LABELLED | PRUNING, "other")],
)
async def test_other_applications_are_left_to_argo_cd(admin, generator, name, metadata, namespace):
    key, _ = await application(admin, name, metadata, namespace)
    assert await refusal(generator.delete(kinds.APPLICATION, key)) == ""


@pytest.mark.parametrize(
    ("name", "reading"),
    [
        ("plain", DECISIONS),
        ("nested", {"merge": {"generators": [LIST, {"matrix": {"generators": [LIST, DECISIONS]}}]}}),
    ],
)
async def test_an_application_set_is_prepared_before_it_is_taken_over_or_renames_its_applications(admin, name, reading):
    async def edit(spec):
        return await refusal(admin.patch(kinds.APPLICATION_SET, f"{NAMESPACE}/{name}", {"spec": spec}))

    switch, label = {"generators": [reading]}, {"template": {"metadata": LABELLED}}
    await seed.apply(admin, [kinds.APPLICATION_SET.manifest(name, NAMESPACE, spec={"generators": [LIST]})])
    assert (await edit(switch), await edit({"generators": [LIST]})) == ("", ""), "it has no Applications yet"
    status = {"status": {"resources": [{"name": "db-a"}]}}
    await admin.patch(kinds.APPLICATION_SET, f"{NAMESPACE}/{name}", status, status=True)
    assert await edit({"generators": [{"clusterDecisionResource": {"configMapRef": "another"}}]}) == ""
    assert "first add the label" in await edit(switch | label)
    assert (await edit(label), await edit(switch)) == ("", "")

    rename = {"template": {"metadata": {"name": "new"}}}
    preserve = {"syncPolicy": {"preserveResourcesOnDeletion": True}}
    assert "renaming the Applications" in await edit(rename | preserve)
    assert (await edit(preserve), await edit(rename)) == ("", "")


def test_the_policies_can_be_left_out():
    assert (len(policies()), policies(admissionPolicies=False)) == (4, [])
