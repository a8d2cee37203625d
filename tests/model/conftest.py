import os

import pytest

from midcourse.model.client import Model
from midcourse.model.scripted.server import ScriptedModel
from midcourse.model.types import Endpoint
from tests.model.helpers import KEY


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    """No real key, profile or proxy is within the SDK's reach."""
    for name in list(os.environ):
        if name != "PATH" and not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture
def scripted():
    with ScriptedModel() as server:
        yield server
    assert server.rejections == []


@pytest.fixture
async def model(scripted):
    async with Model(Endpoint(base_url=scripted.url, api_key=KEY)) as client:
        yield client
