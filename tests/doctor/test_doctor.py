"""`midcourse doctor` as a process."""

import json
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from midcourse.model.scripted.server import ScriptedModel
from midcourse.session.trust import Trust
from tests.support.product import DUMMY_KEY, MIDCOURSE, Server, clean_environment
from tests.support.replies import write


@pytest.fixture
def state(tmp_path):
    return tmp_path / "home" / "state"


@pytest.fixture
def doctor(workspace, state, model):
    """Gives the exit status, and the checks by name or with `plain` the text."""

    def doctor(*flags, plain=False, **variables):
        environment = clean_environment(state.parent, **{"ANTHROPIC_BASE_URL": model.url} | variables)
        command = [MIDCOURSE, "doctor", *flags, *([] if plain else ["--json"])]
        done = subprocess.run(command, cwd=workspace, env=environment, capture_output=True, text=True)
        assert done.stderr == ""
        assert DUMMY_KEY not in done.stdout
        if plain:
            return done.returncode, done.stdout
        report = json.loads(done.stdout)
        assert report["ok"] == (done.returncode == 0)
        assert all(each["remedy"] for each in report["checks"] if each["status"] in ("warning", "broken"))
        return done.returncode, {each["name"]: each for each in report["checks"]}

    return doctor


def test_a_sound_set_up_passes_with_one_tiny_request_and_leaves_nothing(doctor, model, state, workspace):
    status, checks = doctor("--model", "claude-opus-5-5")
    assert status == 0
    assert {checks[name]["status"] for name in ("settings", "git", "state", "store", "journals", "endpoint")} == {"ok"}
    (request,) = model.requests
    assert request.body["model"] == "claude-opus-5-5"
    assert request.body["max_tokens"] <= 16
    assert not state.exists()
    assert list(workspace.iterdir()) == []


def test_missing_programs_get_their_remedies_and_only_git_is_needed(doctor, tmp_path):
    (tmp_path / "bin").mkdir()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        status, checks = doctor(PATH=tmp_path / "bin", ANTHROPIC_BASE_URL=f"http://127.0.0.1:{deaf.getsockname()[1]}")
    assert status == 1
    assert (checks["git"]["status"], checks["ripgrep"]["status"]) == ("broken", "warning")
    assert "install git" in checks["git"]["remedy"]
    assert "Cannot reach" in checks["endpoint"]["remedy"]
    if sys.platform == "linux":
        assert "bubblewrap" in checks["sandbox"]["remedy"]
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    assert doctor(PATH=tmp_path / "bin")[0] == 0


def test_no_model_and_no_state_folder_are_both_told(doctor, tmp_path):
    (tmp_path / "file").touch()
    status, checks = doctor(ANTHROPIC_API_KEY=None, ANTHROPIC_BASE_URL=None, MIDCOURSE_HOME=tmp_path / "file/state")
    assert status == 1
    assert "Set ANTHROPIC_API_KEY" in checks["endpoint"]["remedy"]
    assert "MIDCOURSE_HOME" in checks["state"]["remedy"]


def test_neither_the_key_nor_an_escape_code_is_printed(doctor, model, workspace):
    model.fail(401, message=f"bad key {DUMMY_KEY}")
    (workspace / ".mcp.json").write_text(json.dumps({"mcpServers": {"s": {"command": "x", "args": [DUMMY_KEY]}}}))
    status, printed = doctor("--model", "red\x1b[31m", plain=True)
    assert status == 1
    assert "Check ANTHROPIC_API_KEY." in printed
    assert "[hidden key]" in printed
    assert "\x1b" not in printed
    assert r"red\x1b[31m" in printed


def test_a_mistake_in_the_settings_is_named_and_nothing_is_called(doctor, model, workspace):
    (workspace / ".midcourse.toml").write_bytes('\ufeff# café\r\nmodle = "x"\r\n'.encode())
    status, checks = doctor()
    assert status == 1
    assert '.midcourse.toml: "modle" is not a setting. Did you mean "model"?' in checks["settings"]["remedy"]
    assert (checks["endpoint"]["status"], checks["git"]["status"]) == ("skipped", "ok")
    assert model.requests == []


def test_a_folders_servers_and_endpoint_are_used_only_once_it_is_trusted(doctor, state, workspace, model):
    started = workspace / "started"
    servers = {
        "good": {"command": sys.executable, "args": [str(Path(__file__).with_name("greeter.py")), str(started)]},
        "absent": {"command": str(workspace / "absent")},
    }
    (workspace / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    state.mkdir(parents=True)
    (state / "config.toml").write_text(f'baseUrl = "{model.url}"\n')
    with ScriptedModel() as theirs:
        (workspace / ".midcourse.toml").write_text(f'baseUrl = "{theirs.url}"\n')
        status, checks = doctor(ANTHROPIC_BASE_URL=None)
        assert (status, checks["trust"]["status"], checks["mcp"]["status"]) == (0, "warning", "skipped")
        assert (started.exists(), len(model.requests), len(theirs.requests)) == (False, 1, 0)
        Trust(state).trust(workspace)
        status, checks = doctor(ANTHROPIC_BASE_URL=None)
        assert (started.exists(), len(model.requests), len(theirs.requests)) == (True, 1, 1)
    assert (status, checks["mcp good"]["status"], checks["mcp absent"]["status"]) == (1, "ok", "broken")
    assert "greet" in checks["mcp good"]["detail"]


async def test_a_damaged_store_and_a_changed_journal_are_found(doctor, state, workspace, model):
    async with Server(workspace, clean_environment(state.parent, ANTHROPIC_BASE_URL=model.url)) as server:
        session = await server.open()
        model.reply(write("a.txt"))
        await session.run()
        status, checks = doctor()
        assert (status, checks["journals"]["detail"]) == (0, "Verified: 1.")
        assert checks["store"]["detail"].startswith("Sound")
    (catalog,), (journal,) = state.glob("**/catalog.db"), state.glob("**/journal.sqlite")
    catalog.write_bytes(b"not a database" * 1000)
    with closing(sqlite3.connect(journal)) as database, database:
        database.execute("UPDATE events SET actor = 'someone else' WHERE seq = 2")
    status, checks = doctor()
    assert (status, checks["store"]["status"], checks["journals"]["status"]) == (1, "broken", "warning")
    assert f"{session.id} was changed from outside, from entry 2" in checks["journals"]["detail"]
    assert catalog.read_bytes() == b"not a database" * 1000
