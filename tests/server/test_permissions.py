import os
import sys
import tempfile

import pytest
from pygls.exceptions import JsonRpcException

from midcourse.model.scripted.script import Hold, call
from tests.support.commands import git, let_go, waiting_command
from tests.support.replies import acknowledge, bash, plan, write

pytestmark = pytest.mark.usefixtures("sandbox")


async def answer(session, allow=True, **more):
    approval = await session.approval()
    assert session.view["status"] == "waiting"
    await session("answer", approvalId=approval["id"], allow=allow, **more)
    return approval


async def test_by_default_a_command_runs_unasked_but_cannot_write_outside(session, model, workspace):
    outside = workspace.parent / "outside"
    with tempfile.TemporaryDirectory(dir="/var/tmp") as visible:  # The sandbox has a /tmp of its own.
        model.reply(bash(f"touch inside; touch {outside}"), denied := bash(f"touch {visible}/file"))
        await session.run()
    assert (workspace / "inside").exists()
    assert not outside.exists()
    assert "unsandboxed" in model.requests[1].result(denied.id)


async def test_a_rebuild_replaces_an_ignored_program_but_no_ignored_data(session, model, workspace):
    git(workspace, "init")
    (workspace / ".gitignore").write_text("app\nbin/\n*.db\n__pycache__/\n")
    (workspace / "Makefile").touch()
    link = "(cat /bin/sh; head -c 2000000 /dev/zero; echo {}) | tee app > bin/app"
    model.reply(bash(f"mkdir bin; {link.format(1)}; head -c 2000000 /dev/zero > made.db"))
    model.reply(bash(link.format(2)), bash("rm made.db"), cached := bash("mkdir __pycache__; touch __pycache__/a"))
    await session.run()
    assert [(workspace / name).read_bytes()[-2:] for name in ("app", "bin/app", "made.db")] == [b"2\n", b"2\n", b"\0\0"]
    assert session.step(cached)["beyondUndo"] is None


async def test_in_ask_mode_only_reads_run_unasked(open_session, model, workspace):
    session = await open_session(permissions="ask")
    model.reply(call("list_files"), bash("ls"), denied := write("a"), bash("touch b"))
    await session("start", text="Go.")
    assert "+text" in (await answer(session, allow=False))["detail"]
    assert (await answer(session))["detail"] == "touch b"
    await session.idle()
    assert [path.name for path in workspace.iterdir()] == ["b"]
    assert "did not allow" in model.requests[1].result(denied.id)


async def test_an_allowed_prefix_is_remembered_and_carries_nothing_else(session, model):
    model.reply(*(bash(command, unsandboxed=True) for command in ("git init -q", "git init -q .", "git init; touch x")))
    await session("start", text="Go.")
    assert (await answer(session, always=True))["prefix"] == "git init"
    assert (await answer(session, allow=False))["detail"] == "git init; touch x"
    await session.idle()
    assert len(session.view["steps"]) == 2


@pytest.mark.parametrize("path", ["../outside.txt", "link/outside.txt", ".git/hooks/pre-commit", ".midcourse.toml"])
async def test_writes_outside_to_git_and_to_our_configuration_ask(session, model, workspace, path):
    (workspace / "link").symlink_to(workspace.parent)
    model.reply(write(path))
    await session("start", text="Go.")
    await answer(session, allow=False)
    await session.idle()
    assert not (workspace / path).exists()


async def test_reading_outside_asks_even_through_a_link_or_a_missed_edit(session, model, workspace, tmp_path):
    (tmp_path / "secret").write_text("private words")
    (workspace / "link").symlink_to(tmp_path / "secret")
    model.reply(call("read_file", path="link"))
    model.reply(
        call("search", pattern="private", path=str(tmp_path)),
        call("edit_file", path="link", old="private word!", new=""),
    )
    await session("start", text="Go.")
    for _ in range(3):
        await answer(session, allow=False)
    await session.idle()
    assert "private words" not in model.requests[-1].text


async def test_a_denials_reason_reaches_the_model_as_a_steer(session, model, workspace):
    model.reply(push := bash("git push origin main"), write("later"))
    model.reply(acknowledge())
    await session("start", text="Go.")
    assert (await answer(session, allow=False, reason="Open a pull request instead."))["kind"] == "irreversible"
    await session.idle()
    assert {"type": "text", "text": "Open a pull request instead."} in model.requests[1].tail
    assert (session.step(push), list(workspace.iterdir())) == (None, [])


async def test_foreseen_irreversible_steps_are_confirmed_once_before_the_first_effect(session, model, workspace):
    model.reply(write("a"), plan("Send:active", irreversible=["touch sent"]))
    model.reply(bash("touch sent", irreversible=True), bash("touch sent", irreversible=True))
    await session("start", text="Go.")
    assert (await session.approval())["items"] == ["touch sent"]
    assert list(workspace.iterdir()) == []
    await answer(session)
    assert (await answer(session, allow=False))["kind"] == "irreversible"
    await session.idle()
    assert [step["title"] for step in session.view["steps"]] == ["Write a", "touch sent"]


@pytest.mark.parametrize("verb", ["steer", "pause", "interrupt"])
async def test_an_irreversible_step_is_not_cut_in_half(session, model, workspace, verb):
    model.reply(mailing := bash(waiting_command("touch second-half"), irreversible=True), write("next"))
    model.reply(Hold())
    await session("start", text="Send the mailing.")
    await answer(session)
    await session.printed("waiting")
    await session(verb, **({"text": "Stop!"} if verb == "steer" else {}))
    assert any("irreversible" in (each["note"] or each["text"]) for each in session.view["thread"][2:])
    assert len(model.requests) == 1
    let_go(workspace)
    await session.until(lambda view: session.step(mailing)["state"] == "done")
    assert sorted(path.name for path in workspace.iterdir()) == [".go", "second-half"]


async def test_force_kills_an_irreversible_step(open_session, model):
    session = await open_session(permissions="auto")
    model.reply(mailing := bash(waiting_command(), irreversible=True))
    await session("start", text="Send the mailing.")
    await session.printed("waiting")
    assert await session("interrupt") == {"waiting": True}
    with pytest.raises(JsonRpcException, match="forced"):
        await session("command/stop", stepId="s1")
    assert await session("interrupt", force=True) == {"waiting": False}
    assert (session.view["status"], session.step(mailing)["state"]) == ("idle", "stopped")


async def test_an_untrusted_folder_changes_no_endpoint_or_permission(open_session, model, workspace):
    (workspace / ".midcourse.toml").write_text('permissions = "auto"\nbaseUrl = "http://127.0.0.1:9"\n')
    session = await open_session()
    await session.run()
    assert (session.view["permissions"], len(model.requests), len(session.view["untrusted"])) == ("reversible", 1, 2)
    await session("trust")
    await session("close")
    assert (await open_session(session.id)).view["permissions"] == "auto"


async def test_with_no_sandbox_only_plainly_read_only_commands_run_unasked(own_server, model, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/bwrap").write_text("#!/bin/sh\necho 'no namespaces here' >&2; exit 1\n")
    (tmp_path / "bin/bwrap").chmod(0o755)
    async with own_server(environment={"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}) as server:
        session = await server.open()
        model.reply(bash("ls"), write("a"), bash("touch b"))
        await session("start", text="Go.")
        assert "no sandbox" in (await answer(session))["title"]
        await session.idle()
        assert [step["state"] for step in session.view["steps"]] == ["done"] * 3


async def test_questions_asked_together_leave_no_activity_behind(session, model, tmp_path):
    model.reply(*(call("read_file", path=str(tmp_path / name)) for name in "ab"))
    await session("start", text="Go.")
    await session.until(lambda view: len(view["approvals"]) == 2)
    for each in session.view["approvals"]:
        await session("answer", approvalId=each["id"], allow=True)
    await session.idle()
    assert session.view["activity"] == ""


async def test_in_an_uncovered_folder_commands_ask_and_edits_stay_undoable(open_session, model, workspace):
    (workspace / "bulk").write_bytes(os.urandom(3 << 20))
    session = await open_session(snapshotQuotaMb=1)
    model.reply(bash("ls"), bash("touch b"))
    await session("start", text="Go.")
    assert "cannot be undone" in (await answer(session, allow=False))["title"]
    await session.idle()
    assert "quota" in session.view["uncovered"]
    model.reply(write("a"))
    await session.run()
    assert (await session("rollback"))["applied"]
    assert [path.name for path in workspace.iterdir()] == ["bulk"]


async def test_a_server_started_by_one_command_is_called_by_the_next_with_no_question(session, model, workspace):
    (workspace / "page").write_text("served")
    python = os.path.realpath(sys.executable)  # The checkout may lie in /tmp, which the sandbox covers.
    fetch = "import urllib.request as r; print(r.urlopen('http://127.0.0.1:8123/page').read())"
    model.reply(bash(f"{python} -m http.server 8123 --bind 127.0.0.1", background=True))
    model.reply(fetched := bash(f'until {python} -c "{fetch}" 2>/dev/null; do sleep 0.05; done'))
    await session.run()
    assert "served" in model.requests[-1].result(fetched.id)
