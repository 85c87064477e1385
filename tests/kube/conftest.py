import asyncio

import pytest

from kubeadmiral_py.api import crds
from kubeadmiral_py.sandbox.plane import ControlPlane
from tests.support.certificates import Authority
from tests.support.live import Live, install
from tests.support.proxy import Proxy


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("clients"))


@pytest.fixture(scope="session")
def uncached_plane(authority):
    with ControlPlane("--watch-cache=false", f"--client-ca-file={authority.certificate}") as started:
        asyncio.run(install(started, crds.definitions()))
        yield started


@pytest.fixture
async def uncached(uncached_plane):
    """It forgets what etcd compacts, and accepts the authority's client certificates."""
    async with Live(uncached_plane) as emptied:
        yield emptied


@pytest.fixture
async def proxy(live):
    async with Proxy(live.plane) as started:
        yield started
