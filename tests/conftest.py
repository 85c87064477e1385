import asyncio
import compileall

import pytest
from xdist.scheduler import LoadFileScheduling

import kubeadmiral_py
from kubeadmiral_py.api import crds
from kubeadmiral_py.sandbox.plane import ControlPlane
from tests.support import upstream
from tests.support.live import NO_GUARD, Live, install

# Everything in these starts a server, downloads a program, or replays thousands of recordings.
_SLOW_DIRECTORIES = {"conformance", "controller", "deploy", "faults", "members", "sandbox", "ui"}
_LONGEST_DIRECTORIES = {"faults", "members"}


def pytest_addoption(parser):
    parser.addoption("--every-world", action="store_true", help="replay all the recordings live, not just one")
    parser.addoption("--record-surface", action="store_true", help="add what is new to tests/surface/record")


def pytest_sessionstart():
    # Under PYTHONDONTWRITEBYTECODE, every command that a test starts would otherwise compile the package again.
    compileall.compile_dir(kubeadmiral_py.__path__[0], quiet=2)


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in filter(_is_slow, items):
        item.add_marker(pytest.mark.slow)
    # The long files go first, so that the workers end together on short ones.
    slow_files = {item.path for item in items if _is_slow(item)}
    items.sort(key=lambda item: (item.path.parent.name not in _LONGEST_DIRECTORIES, item.path not in slow_files))


class _MembersTogether(LoadFileScheduling):
    """A worker for each file, except that tests/argocd and tests/members each share one, and so their clusters."""

    def _split_scope(self, nodeid):  # xdist's documented way to group tests
        directory = nodeid.partition("::")[0].rpartition("/")[0]
        return directory if directory in ("tests/argocd", "tests/members") else super()._split_scope(nodeid)


def pytest_xdist_make_scheduler(config, log):
    return _MembersTogether(config, log)


def _is_slow(item):
    """Whether `make quick` leaves it out."""
    return (
        item.path.parent.name in _SLOW_DIRECTORIES
        or item.path.stem.endswith("_histories")  # long random sequences of events
        or any(name.endswith(("plane", "browser")) for name in item.fixturenames)
        or hasattr(item.module, "ControlPlane")  # the file starts its own
    )


def _plane_with(definitions):
    with ControlPlane() as started:
        asyncio.run(install(started, definitions))
        yield started


@pytest.fixture(scope="session")
def plane():
    yield from _plane_with(crds.definitions(optional=True))


@pytest.fixture
async def live(plane):
    async with Live(plane) as emptied:
        yield emptied


@pytest.fixture
def no_guard(live):
    live.options = NO_GUARD


@pytest.fixture(scope="session")
def upstream_plane():
    yield from _plane_with(upstream.definitions())
