"""Most tests share one agent process, and get their own folder, model and session."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from tests.acp.editor import Editor, Failed
from tests.support.product import clean_environment


def pytest_ignore_collect(config):
    """These need Node, so they run only when named, as `tests/acp/check test` does."""
    return not any("acp" in argument for argument in config.args) or None


@pytest.fixture(scope="session")
async def shared_editor(tmp_path_factory):
    assert shutil.which("node"), "These tests need Node."
    async with Editor(clean_environment(tmp_path_factory.mktemp("home"), ANTHROPIC_BASE_URL=None)) as editor:
        yield editor


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "my work").mkdir()
    return tmp_path.resolve() / "my work"


@pytest.fixture
async def open_thread(shared_editor, workspace, model):
    """`await open_thread({"permissions": "ask"})`; keywords go to `Editor.open`."""
    opened = []

    async def open_thread(settings=None, **more):
        settings = {"baseUrl": model.url, "supervisor": "off"} | (settings or {})
        state = shared_editor.environment["MIDCOURSE_HOME"]
        Path(state).mkdir(exist_ok=True)
        Path(state, "config.toml").write_text(
            "".join(f"{key} = {json.dumps(each)}\n" for key, each in settings.items())
        )
        opened.append(await shared_editor.open(workspace, **more))
        return opened[-1]

    yield open_thread
    for thread in opened:
        with suppress(Failed):
            await thread.prompt("/interrupt force")
            await thread.request("session/close")
    shared_editor.check_schema()


@pytest.fixture
async def thread(open_thread):
    return await open_thread()
