import pytest

from tests.processes.harness import open_harness


@pytest.fixture(params=[False, True], ids=["plain", "sandboxed"])
def sandboxed(request):
    return request.param


@pytest.fixture
async def harness(tmp_path, sandboxed):
    async with open_harness(tmp_path, sandboxed) as opened:
        yield opened
