import asyncio

import pytest

from kubeadmiral_py.api import crds
from kubeadmiral_py.sandbox.plane import ControlPlane
from tests.support import upstream
from tests.support.live import Live, install


def pytest_addoption(parser):
    parser.addoption("--every-world", action="store_true", help="replay all the recordings live, not just one")


def _plane_with(definitions):
    with ControlPlane() as started:
        asyncio.run(install(started, definitions))
        yield started


@pytest.fixture(scope="session")
def plane():
    yield from _plane_with(crds.definitions())


@pytest.fixture
async def live(plane):
    async with Live(plane) as emptied:
        yield emptied


@pytest.fixture(scope="session")
def upstream_plane():
    yield from _plane_with(upstream.definitions())
