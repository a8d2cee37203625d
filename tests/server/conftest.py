"""Tests through the real server process. Most share one server, and get an empty workspace and a new session."""

import json
import shutil

import pytest

from tests.support.product import Server, clean_environment, unasking_mode


@pytest.fixture(scope="session")
async def shared_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared").resolve()
    (folder / "work").mkdir()
    # With no URL in the environment, each test's user settings name its own model.
    async with Server(folder / "work", clean_environment(folder / "home", ANTHROPIC_BASE_URL=None)) as server:
        yield server


@pytest.fixture
def state_folder(shared_server):
    folder = shared_server.workspace.parent / "home" / "state"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder


@pytest.fixture
def workspace(shared_server):
    shutil.rmtree(shared_server.workspace, ignore_errors=True)
    shared_server.workspace.mkdir()
    return shared_server.workspace


@pytest.fixture
async def open_session(shared_server, state_folder, workspace, model):
    """`await open_session(permissions="ask")`. At the end, each client's copy of the view must match the server's."""
    opened = {}

    async def open_session(session_id=None, **settings):
        settings = {"baseUrl": model.url, "supervisor": "off", "permissions": unasking_mode()} | settings
        (state_folder / "config.toml").write_text(
            "".join(f"{key} = {_toml(value)}\n" for key, value in settings.items())
        )
        session = await shared_server.open(session_id)
        opened[session.id] = session
        return session

    yield open_session
    live = {path.stem for path in state_folder.glob("live/*.json")}
    views = [(each, await each("state"), _whole(each.view)) for each in opened.values() if each.id in live]
    for session, _, _ in views:
        await session("interrupt", force=True)
        await session("close")
    for _, state, copy in views:
        assert copy == state or copy["seq"] > state["seq"]


@pytest.fixture
async def session(open_session):
    return await open_session()


@pytest.fixture
def own_server(tmp_path, model):
    """`async with own_server() as server`, for tests that kill it or change how it starts."""
    (tmp_path / "work").mkdir()

    def own_server(capabilities=None, environment=None, **options):
        variables = clean_environment(tmp_path / "home", **{"ANTHROPIC_BASE_URL": model.url} | (environment or {}))
        return Server(
            tmp_path.resolve() / "work",
            variables,
            {"supervisor": "off", "permissions": unasking_mode()} | options,
            capabilities,
        )

    return own_server


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value)


def _whole(mirror):
    return {key: mirror[key] for key in (*mirror.fields, *mirror.lists)}
