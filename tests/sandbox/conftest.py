import shutil
import tempfile
from pathlib import Path

import pytest

from tests.processes.harness import open_harness


@pytest.fixture
def outside():
    """A folder that is not under /tmp, where the sandbox would hide it anyway."""
    folder = Path(tempfile.mkdtemp(dir="/var/tmp"))
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def home(outside, monkeypatch):
    (outside / "home/.cache").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(outside / "home"))
    for name in "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "CARGO_HOME":
        monkeypatch.delenv(name, raising=False)
    return outside / "home"


@pytest.fixture
async def harness(tmp_path, home):
    async with open_harness(tmp_path, sandboxed=True) as opened:
        yield opened
