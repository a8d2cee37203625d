import json
import re
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import anyio

from midcourse.model.scripted.script import Hold
from tests.support.commands import waiting_command
from tests.support.product import Server
from tests.support.replies import acknowledge, bash, edit, plan, write

HEAVY = {"pydantic", "lsprotocol", "pygls", "anthropic", "rich", "prompt_toolkit", "asyncio", "anyio", "sqlite3"}


def imported(result):
    return set(re.findall(r"^import time:.*\| +(\w+)", result.stderr, re.MULTILINE))


async def test_any_terminal_can_speak_to_the_editors_session(midcourse, model, workspace, environment):
    (workspace / "sub").mkdir()
    (workspace / "sub" / "note.txt").write_text("A note.")
    async with Server(workspace, environment, {"permissions": "auto"}) as server:
        session, other = await server.open(), await server.open()
        listed = midcourse("steer", "Which?", status=1).stderr
        assert session.id in listed and other.id in listed and "--session" in listed
        assert "idle" in midcourse("status", "--session", other.id).stdout
        await other("close")

        model.reply(bash(waiting_command()))
        model.reply(hold := Hold(), acknowledge())
        await session("start", text="Work\x1b[31m.")
        await session.printed("waiting")
        midcourse("queue", "-", "--attach", "note.txt", input="Next\x1b[2J.", cwd=workspace / "sub")
        steered = midcourse("steer", "Use", "tabs.\nfake line", PYTHONPROFILEIMPORTTIME=1)
        assert steered.stdout == "Steer accepted.\n"
        await hold.wait()
        assert "Use tabs.\nfake line" in model.requests[1].tail_text
        status = midcourse("status", PYTHONPROFILEIMPORTTIME=1)
        assert all(each in status.stdout for each in ("running", "Work\\x1b[31m.", "[frozen]", "[+sub/note.txt]"))
        for quick in (steered, status, midcourse("--help", PYTHONPROFILEIMPORTTIME=1)):
            assert "click" in imported(quick) and not imported(quick) & HEAVY

        assert "no agent '7'" in midcourse("steer", "--agent", "7", "Hello", status=1).stderr
        assert midcourse("interrupt").stdout == "Interrupted.\n"
        view = json.loads(midcourse("status", "--json").stdout)
        assert (view["status"], view["queuePaused"]) == ("idle", True)
        assert "The queue is paused" in midcourse("steer", "Late.").stdout
        assert "open in another" in midcourse("run", "--continue", "--session", session.id, "x", status=1).stderr
        midcourse("resume")
        await session.until(lambda view: not view["queue"] and view["status"] == "idle")
        assert "A note." in model.requests[-1].text

    audit = midcourse("audit").stdout
    assert "(steerer, command line): steer Use tabs. ⏎ fake line" in audit
    assert "intact" in midcourse("audit", "--verify").stdout
    entry = next(each for each in json.loads(midcourse("audit", "--json").stdout) if each["action"] == "steer")
    (journal,) = Path(environment["MIDCOURSE_HOME"]).glob(f"workspaces/*/sessions/{session.id}/journal.sqlite")
    with closing(sqlite3.connect(journal)) as database, database:
        database.execute("UPDATE events SET data = '{' WHERE seq = ?", [entry["seq"]])
    assert f"entry {entry['seq']} was changed" in midcourse("audit", "--verify", status=1).stderr
    damaged = midcourse("audit", status=1)
    assert "start Work" in damaged.stdout and "tabs" not in damaged.stdout


async def test_history_commands_work_on_a_live_session_and_a_stored_one(midcourse, model, workspace, environment):
    git = ["git", "-c", "user.name=T", "-c", "user.email=t@example.com", "-C", workspace]
    await anyio.run_process([*git, "init"], env=environment)
    await anyio.run_process([*git, "commit", "--allow-empty", "-m", "Start"], env=environment)
    first, second = workspace / "a.txt", workspace / "b.txt"
    async with Server(workspace, environment) as server:
        session = await server.open()
        model.reply(plan("Letters:active"), write("a.txt", "one\n"), edit("a.txt", "one", "two"), write("b.txt"))
        await session.run("Write two files.")
        create, change, other = (step["id"] for step in session.view["steps"] if step["files"])
        assert re.search(
            rf"Write two files\..*Letters.*\n +✓ {create} Write a", midcourse("timeline").stdout, re.DOTALL
        )
        assert "-one\n+two\n" in midcourse("diff", change).stdout
        assert "a.txt" not in midcourse("diff", "./b.txt").stdout
        assert f"--also {change}" in midcourse("undo", create, "--yes", status=1).stdout
        assert "--yes" in midcourse("undo", change, status=1).stderr
        assert "-two\n+one\n" in midcourse("undo", change, "--dry-run").stdout
        assert first.read_text() == "two\n"
        midcourse("undo", change, "--since", "--yes")
        assert first.read_text() == "one\n" and not second.exists()
        midcourse("redo", "--yes")
        assert "no undo to redo" in midcourse("redo", "--yes", status=1).stdout
        assert [row["step"] for row in json.loads(midcourse("ledger").stdout)][:3] == [create, change, other]
        midcourse("stash", create)
        assert "Midcourse" in subprocess.check_output([*git, "stash", "list"], env=environment, text=True)
        midcourse("worktree", create, "../then")
        assert (workspace.parent / "then" / "a.txt").read_text() == "one\n"
        assert f"{session.id} " in (listed := midcourse("sessions").stdout) and "[live] Write two files." in listed

    (workspace / ".midcourse.toml").write_text("modle = [")
    assert f"{create} Write a" in midcourse("timeline").stdout
    midcourse("undo", create, "--also", change, "--yes")
    assert not first.exists() and second.exists()
    assert "## Task" in midcourse("sessions", "export").stdout
    assert "--yes" in midcourse("sessions", "delete", session.id, input="n\n", status=1).stderr
    midcourse("sessions", "delete", session.id, "--yes")
    assert json.loads(midcourse("sessions", "--json").stdout) == []
