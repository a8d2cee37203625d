"""The agent's own uncovered output stays writable to it, and the user's does not become so."""

import os
import time
from dataclasses import replace

import pytest

from midcourse.workspace.files import file_clock
from midcourse.workspace.sandbox import made

BUILD = "mkdir -p site/pages && echo 1 > site/pages/a && echo 1 > app"


async def writable(harness, *names):
    """Those of these uncovered paths that the next command can change."""
    policy = replace(harness.policy, uncovered=tuple(harness.root / name for name in names))
    await harness.prepare(policy=policy)
    script = f"for name in {' '.join(names)}; do touch $name 2>&- && echo $name; done"
    return (await harness.run(script, sandbox=policy))[1].split()


def user_writes(path):
    """A person is not quick enough to act within the same tick of the clock as the command before or after."""
    path.parent.mkdir(parents=True, exist_ok=True)
    now = time.time_ns()
    while not path.exists() or path.stat().st_ctime_ns <= now:
        path.write_text("precious")
    while file_clock() <= path.stat().st_ctime_ns:
        pass


async def test_what_a_command_made_stays_writable_but_the_users_data_does_not(harness):
    user_writes(harness.root / "before/db")
    await harness.run(BUILD)
    user_writes(harness.root / "after/db")
    for _ in range(2):
        assert await writable(harness, "after", "app", "before", "site") == ["app", "site"]
        harness.shell.rest()


async def test_output_that_the_user_has_changed_is_theirs_from_then_on(harness):
    await harness.run(BUILD)
    assert await writable(harness, "app", "site") == ["app", "site"]
    user_writes(harness.root / "site/pages/a")
    for _ in range(2):
        assert await writable(harness, "app", "site") == ["app"]


async def test_the_users_data_stays_theirs_though_it_changes_or_moves_while_a_command_runs(harness):
    user_writes(harness.root / "live.db")
    for name in "old/db", "download", "locked":
        user_writes(harness.root / name)
    os.mkfifo(harness.root / "go")
    command = await harness.start(
        "chmod a-w locked; cat go", sandbox=replace(harness.policy, uncovered=(harness.root / "live.db",))
    )
    user_writes(harness.root / "live.db")
    (harness.root / "old").rename(harness.root / "moved")
    (harness.root / "download").rename(harness.root / "moved.bin")
    (harness.root / "go").write_text("")
    await command.wait()
    assert await writable(harness, "live.db", "moved", "moved.bin", "locked") == []


@pytest.mark.parametrize("beside", ["job", "frozen", "leftover", "unsandboxed"])
async def test_only_a_running_sandboxed_foreground_command_is_taken_for_the_maker(harness, beside):
    options = {"job": {"foreground": False}, "unsandboxed": {"sandbox": None}}.get(beside, {})
    command = await harness.start("sleep 600 &" if beside == "leftover" else "sleep 600", **options)
    if beside == "frozen":
        command.freeze()
    if beside == "leftover":
        await command.wait()
    user_writes(harness.root / "data.bin")
    await command.stop()
    assert await writable(harness, "data.bin") == []


async def test_a_new_repository_or_a_folder_too_large_to_check_is_read_only(harness, monkeypatch):
    monkeypatch.setattr(made, "MOST_FILES", 10)
    await harness.run("mkdir -p .git clone/.git big/{1..10} small/{1..3}")
    assert await writable(harness, ".git", "big", "clone", "small") == ["small"]
