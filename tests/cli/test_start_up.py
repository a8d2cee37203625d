import re
import subprocess
import sys
from pathlib import Path
from typing import Literal, get_args, get_origin

import click
import pytest

from midcourse import __version__
from midcourse.cli.group import COMMANDS
from midcourse.cli.group import midcourse as group
from midcourse.cli.options import SETTINGS
from midcourse.cli.terminal.keys import KEYS
from midcourse.cli.terminal.slash import ANSWERS
from midcourse.cli.terminal.slash import COMMANDS as SLASH_COMMANDS
from midcourse.model.scripted.server import ScriptedModel
from midcourse.session.settings import Settings
from tests.support.product import DUMMY_KEY, MIDCOURSE

ROOT = Path(__file__).parents[2]


def choices(annotation):
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return tuple(choice for each in get_args(annotation) for choice in choices(each))


def test_every_setting_has_a_flag_with_its_choices():
    flags = {name: value if isinstance(value, tuple) else () for name, (value, _) in SETTINGS.items()}
    assert flags == {name: choices(field.annotation) for name, field in Settings.model_fields.items()}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_listed_command_loads(name):
    assert group.get_command(click.Context(group), name).help


def test_the_manual_lists_every_command_and_key():
    manual = (ROOT / "docs/terminal.md").read_text()
    expected = [*(f"`midcourse {name}" for name in COMMANDS), *(f"`/{name}" for name in (*SLASH_COMMANDS, *ANSWERS))]
    assert [each for each in (*expected, *KEYS) if not re.search(re.escape(each) + r"\b", manual)] == []


def test_help_version_and_completion(midcourse):
    assert midcourse("--version").stdout == f"midcourse {__version__}\n"
    assert "Did you mean 'steer'?" in midcourse("stear", status=2).stderr
    assert "complete -o nosort" in midcourse("completion", "bash").stdout
    offered = midcourse(_MIDCOURSE_COMPLETE="bash_complete", COMP_WORDS="midcourse ste", COMP_CWORD=1).stdout
    assert offered == "plain,steer\n"


def test_a_command_with_no_session_says_so_in_one_line(midcourse):
    for arguments in (["steer", "Hello"], ["status"], ["undo"], ["audit"], ["run", "--continue", "x"], ["attach"]):
        (line,) = midcourse(*arguments, status=1).stderr.splitlines()
        assert "`midcourse run`" in line
    assert "Give a TASK" in midcourse("run", status=2).stderr
    assert "over the limit of 1 MB" in midcourse("run", input="x" * (2**20 + 1), status=1).stderr


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ('"$0" run <&-', "Give a TASK"),
        ('"$0" trust >&- && echo fine >&2', "fine"),
        ('rmdir "$PWD"; "$0" doctor', "folder no longer exists"),
    ],
)
def test_a_closed_stream_or_a_deleted_folder_gives_no_traceback(workspace, environment, script, said):
    done = subprocess.run(["sh", "-c", script, MIDCOURSE], cwd=workspace, env=environment, capture_output=True)
    assert said in done.stderr.decode() and b"Traceback" not in done.stderr


def test_trust_shows_what_the_folder_asks_for_and_can_be_revoked(midcourse, workspace):
    (workspace / ".midcourse.toml").write_bytes(b'\xef\xbb\xbfpermissions = "auto"\r\n')
    assert "--yes" in midcourse("trust", input="n\n", status=1).stderr
    assert 'set permissions to "auto"' in midcourse("trust", "--yes").stdout
    assert "is trusted" in midcourse("trust", "--show").stdout
    midcourse("trust", "--revoke")
    assert "asks to" in midcourse("trust", "--show").stdout


def test_local_pulls_the_model_and_withholds_the_users_key(midcourse, tmp_path):
    ollama = tmp_path / "bin" / "ollama"
    ollama.parent.mkdir()
    with ScriptedModel() as local:
        ollama.write_text(f'#!/bin/sh\ncd "{ROOT}"; exec "{sys.executable}" -m tests.cli.relay_ollama {local.url}\n')
        ollama.chmod(0o755)
        path = f"{ollama.parent}:{midcourse.environment['PATH']}"
        done = midcourse("run", "--local", "tiny", "--context-window", "9000", "--json", "Hello", PATH=path)
    assert "Pulling tiny" in done.stderr
    assert '"contextWindow": 9000' in done.stdout
    assert local.requests[0].body["model"] == "tiny"
    assert DUMMY_KEY not in str(local.requests[0].headers)
