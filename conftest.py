"""Fixtures for the server's tests and the editors' alike."""

import pytest

from midcourse.model.scripted.server import ScriptedModel
from tests.support.product import DUMMY_KEY, require_sandbox


@pytest.fixture
def sandbox():
    """For a test that means nothing without it."""
    require_sandbox()


@pytest.fixture
def model():
    with ScriptedModel(api_key=DUMMY_KEY) as model:
        yield model
    assert model.rejections == []


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path.resolve() / "work"
