import pytest

from tests.support import members


@pytest.fixture(scope="session")
def member_planes():
    with members.planes() as started:
        yield started


@pytest.fixture
async def fleet(member_planes):
    async with members.Fleet(*member_planes) as emptied:
        yield emptied
