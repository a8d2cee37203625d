"""Trials run in this process, so its environment is replaced by a clean one."""

import json
import os
import subprocess
from contextlib import asynccontextmanager

import anyio
import pytest

from midcourse.session.host import Host
from midcourse.session.layout import Home
from midcourse.tuning.rig import Limits, open_rig
from tests.support.product import MIDCOURSE, clean_environment


@pytest.fixture
def home(tmp_path, model, monkeypatch):
    environment = clean_environment(tmp_path / "home", ANTHROPIC_BASE_URL=model.url, MIDCOURSE_SUPERVISOR="off")
    for name in [name for name in os.environ if not name.startswith("PYTEST")]:
        monkeypatch.delenv(name)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    return Home.locate()


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "project").mkdir()
    return (tmp_path / "project").resolve()


@pytest.fixture
def rig(home, workspace, sandbox):
    return lambda **limits: open_rig(home, workspace, {}, Limits(**limits))


@pytest.fixture
def user_session(home, workspace):
    @asynccontextmanager
    async def user_session():
        async with anyio.create_task_group() as tasks:
            host = Host(home, workspace, {}, tasks)
            try:
                session = await host.open(None, "user")
                # A run that changes nothing can end before the first snapshot, which its cases need.
                await session.recorder.until(lambda: session.services.workspace.ready)
                yield session
            finally:
                await host.close()

    return user_session


@pytest.fixture
def midcourse(home, workspace):
    def midcourse(*arguments, status=0, cwd=workspace, **environment):
        command = [MIDCOURSE, *map(str, arguments)]
        done = subprocess.run(command, cwd=cwd, env=os.environ | environment, input="", capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done.stderr if status else json.loads(done.stdout) if "--json" in arguments else done.stdout

    return midcourse
