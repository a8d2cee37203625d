"""Most tests share one Neovim and one server for each version, and get an empty workspace and a new session."""

import json
import shutil

import pytest
from editor import VERSIONS, Editor, environment


@pytest.fixture(scope="session", params=VERSIONS)
def version(request):
    return request.param


@pytest.fixture(scope="session")
def shared_editor(version, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared").resolve()
    (folder / "work").mkdir()
    # With no URL in the environment, each test's user settings name its own model.
    with Editor(version, folder / "work", environment(folder / "home", ANTHROPIC_BASE_URL=None)) as editor:
        editor.lua("Probe.watch_pages()")
        yield editor


@pytest.fixture
def workspace(shared_editor):
    return shared_editor.workspace


@pytest.fixture
def editor(shared_editor, workspace, model):
    """At the end, the plugin's copy of the view must match the server's, and Neovim must have met no error."""
    editor = shared_editor
    editor.nvim.input("<C-\\><C-n>")
    editor.type("")
    editor.lua("Probe.reset()")
    for path in workspace.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    state = workspace.parent / "home" / "state"
    state.mkdir(exist_ok=True)
    (state / "config.toml").write_text(f'baseUrl = {json.dumps(model.url)}\npermissions = "auto"\n')
    editor.command("Midcourse! new")
    editor.settle()
    editor.run("toggle")
    yield editor
    editor.command("Midcourse! interrupt")
    editor.settle()
    state, copy = editor.get("{ Probe.state, require('midcourse').view() }")
    assert copy == state or copy["seq"] > state["seq"]
    assert editor.get("vim.v.errmsg") == ""
    assert "stack traceback" not in editor.get("vim.fn.execute('messages')")


@pytest.fixture
def fresh(version, tmp_path, model):
    """A Neovim that has started no server yet."""
    (tmp_path / "work").mkdir()
    variables = environment(tmp_path / "home", ANTHROPIC_BASE_URL=model.url)
    with Editor(version, tmp_path.resolve() / "work", variables) as editor:
        yield editor
