import pytest

from midcourse.workspace.processes import command
from tests.processes.harness import open_harness
from tests.support.product import PATIENCE


@pytest.fixture(params=[False, True], ids=["plain", "sandboxed"])
def sandboxed(request):
    return request.param


@pytest.fixture
def long_grace(monkeypatch):
    """On a busy machine, a process may not get its turn to handle TERM within the real one."""
    monkeypatch.setattr(command, "GRACE_SECONDS", PATIENCE)


@pytest.fixture
async def harness(tmp_path, sandboxed):
    async with open_harness(tmp_path, sandboxed) as opened:
        yield opened
