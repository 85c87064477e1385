import pytest

from tests.support import argocd_fleet, members


@pytest.fixture(scope="session")
def member_planes():
    with members.planes() as started:
        yield started


@pytest.fixture
async def fleet(member_planes):
    async with members.Fleet(*member_planes) as emptied:
        yield emptied


@pytest.fixture(scope="module")
def argo_cd(member_planes):
    with argocd_fleet.argo_cd(*member_planes) as started:
        yield started


@pytest.fixture
async def argo(member_planes, argo_cd):
    async with argocd_fleet.ArgoFleet(*member_planes, *argo_cd) as emptied:
        yield emptied
