import pytest

from tests.surface.compare import RECORD, broken


@pytest.fixture
def holds(request):
    """Fails unless the facts include all that are in the named part of the record."""

    def holds(part, facts):
        path, today = RECORD / f"{part}.txt", set(facts)
        recorded = set(path.read_text().splitlines())
        if messages := broken(recorded, today):
            pytest.fail("\n".join([f"This breaks what was released ({path.name}):", *messages]), pytrace=False)
        if request.config.getoption("--record-surface"):
            path.write_text("".join(f"{fact}\n" for fact in sorted(recorded | today)))
        else:
            assert recorded, f"{path.name} is empty"

    return holds
