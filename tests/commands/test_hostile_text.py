"""The command reader on random and on enormous text. Where it allows something, bash is the judge."""

import shutil
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from midcourse.core.errors import Refused
from midcourse.workspace.commands.reading import matches_prefix, read_command
from midcourse.workspace.commands.syntax import Script

seeded = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))

FRAGMENTS = [
    *(" ", " ", " ", "a", "é", "\u00a0", "\U000e0001", "'b c'", '"d"', " other ", "\\\n", "2>&1", ">/dev/null"),
    *("&&", "$'", '$"', "$(", "${", "<(", "<<", "{a}", *"'\"\\$#=~{},;|&()<>\n\r\t\f`!:-"),
]
WORDS = [
    *("git", "push", "npm", "run", "yarn", "workspace", "sh", "-c", "env", "find", "-exec", "timeout", "curl", "-X"),
    *("cd", "ls", "sed", "--", "-", "''", "*", "..", "if", "case", "[[", "<<<", "\0", "\ud800"),
]


def texts(pieces, most):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


@settings(seeded, max_examples=300)
@given(texts([*FRAGMENTS, *(f"{word} " for word in WORDS)], 14) | st.text())
def test_any_text_is_read_or_refused_and_an_offered_prefix_matches_it(tmp_path, text):
    with suppress(Refused):
        reading = read_command(text, tmp_path)
        assert reading.prefix is None or matches_prefix(text, reading.prefix)


@settings(seeded, max_examples=400)
@given(texts(FRAGMENTS, 7))
def test_behind_an_allowed_prefix_bash_runs_one_command_with_the_words_that_we_read(tmp_path, tail):
    if matches_prefix(script := f"show it {tail}", "show it"):
        prelude = """PATH=/nowhere; exec 7>&1; show() { printf '%s\\0' show "$@" >&7; }
            command_not_found_handle() { echo another >&7; }
        """
        bash = [shutil.which("bash"), "-c", prelude + script]
        result = subprocess.run(bash, cwd=tmp_path, env={}, capture_output=True, stdin=subprocess.DEVNULL)
        if b"syntax error" not in result.stderr or result.stdout:
            words = Script(script).plain_commands()[0]
            assert result.stdout.decode() == "".join(f"{word.text}\0" for word in words)
        assert list(tmp_path.iterdir()) == []


def test_a_long_command_is_read_to_its_end(tmp_path):
    assert read_command(f"cat > f <<END\n{'some text' * 10_000}\nEND\ngit push", tmp_path).irreversible
    assert read_command("true && " * 300 + "git push", tmp_path).irreversible


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")
def test_intricate_commands_are_refused_under_a_memory_cap_and_none_crashes_the_parser(tmp_path):
    script = r"""
import pathlib, resource
from midcourse.core.errors import Refused
from midcourse.workspace.commands.reading import read_command
resource.setrlimit(resource.RLIMIT_AS, (400 << 20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
assert not read_command("echo {\U000e0001} ${\U0010ffff}", pathlib.Path()).read_only
for text in "echo $(" * 12_000 + ")" * 12_000, "a&&" * 33_000 + "a", "a=(" * 33_000:
    try:
        print(read_command(text, pathlib.Path()))
    except Refused as refusal:
        print(refusal)
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.count("write it to a script file") == 3
