import asyncio

import pytest

from kubeadmiral_py.api import crds
from kubeadmiral_py.sandbox.argocd import manifests
from kubeadmiral_py.sandbox.plane import ControlPlane
from tests.support.argocd import Hub
from tests.support.live import install


@pytest.fixture(scope="session")
def argocd_plane():
    with ControlPlane() as started:
        asyncio.run(install(started, [*crds.definitions(optional=True), *manifests.definitions()]))
        yield started


@pytest.fixture
async def hub(argocd_plane):
    async with Hub(argocd_plane) as emptied:
        yield emptied
