import asyncio
import os
import random
import resource
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest
from pygls.exceptions import JsonRpcException

from midcourse.journal.journal import holding
from midcourse.model.scripted.script import Hold, say, think
from midcourse.session.layout import Home
from midcourse.session.stored import long_unused
from tests.support.agents import Agents, delegate
from tests.support.commands import descendants, running, waiting_command
from tests.support.crashes import Tally, crash_repeatedly
from tests.support.product import unasking_mode
from tests.support.replies import bash, start_and_hold, user_texts, write
from tests.support.soak import Soak


async def test_a_kill_during_a_frozen_command_loses_nothing_and_repeats_nothing(own_server, model):
    async with own_server() as server:
        session = await server.open()
        model.reply(
            think("Hm."),
            write("a"),
            command := bash(f"echo ran >> log; (setsid sleep 7030 &); {waiting_command()}"),
            write("held"),
        )
        model.reply(hold := Hold())
        await session("start", text="Task.")
        await session.printed("waiting")
        await session("queue", text="Queued.")
        await session("steer", text="Unanswered.")
        await hold.wait()
        await session.until(lambda view: session.entries("report"))
        (server.workspace / "mine").write_text("written while it stood frozen")
        children = descendants(server.process.pid)
        await server.kill()
    await asyncio.to_thread(psutil.wait_procs, children, 20)
    assert running(children) == []
    async with own_server() as server:
        session = await server.open(session.id)
        assert (session.view["status"], session.view["queuePaused"]) == ("idle", True)
        assert session.queued() == ["Unanswered.", "Queued."]
        assert (session.step(command)["state"], session.step(command)["files"]) == ("unknown", ["log"])
        await session("queue/resume")
        await session.idle()
        assert user_texts(model.requests[-1]) == ["Task.", "Unanswered.", "Queued."]
        assert "outcome is unknown" in model.requests[-1].result(command.id)
        assert (server.workspace / "log").read_text() == "ran\n"
        assert (await session("rollback", target="g1"))["applied"]
        assert [path.name for path in server.workspace.iterdir()] == ["mine"]


async def test_a_kill_expires_questions_and_clears_away_worktrees(own_server, model, tmp_path):
    async with own_server(permissions="reversible") as server:
        session = await server.open()
        Agents(
            model,
            main=[[delegate("A"), merged := delegate("B")]],
            A=[[bash("true", unsandboxed=True)]],
            B=[[write("b")]],
        )
        await session("start", text="main")
        approval = await session.approval()
        await session.until(lambda view: (session.step(merged) or {}).get("state") == "done")
        assert list(tmp_path.glob("home/state/workspaces/*/sessions/*/worktrees/1"))
        await server.kill()
    async with own_server() as server:
        session = await server.open(session.id)
        with pytest.raises(JsonRpcException, match="expired"):
            await session("answer", approvalId=approval["id"], allow=True)
        model.reply(bash("true"))
        await session.run()
        assert 'It changed "b"' in model.requests[-1].result(merged.id)
        assert not list(tmp_path.glob("home/state/workspaces/*/sessions/*/worktrees/1"))


async def test_kills_at_random_moments(own_server, model):
    await crash_repeatedly(own_server, model, random.Random(3), 4, tally := Tally())
    assert tally.accepted > 4
    assert (tally.lost, tally.doubled, tally.repeated, tally.invalid) == (0, 0, 0, 0)


async def test_a_full_disk_refuses_a_message_and_the_session_recovers(own_server, model):
    async with own_server() as server:
        session, limit = await server.open(), resource.RLIMIT_FSIZE
        hold = await start_and_hold(session, model, write("a"))
        resource.prlimit(server.process.pid, limit, (1, resource.RLIM_INFINITY))
        for verb in ("steer", "queue"):
            with pytest.raises(JsonRpcException, match="not accepted"):
                await session(verb, text="Refused.")
        hold.release()
        await session.idle()
        assert (session.queued(), session.entries("steer"), list(server.workspace.iterdir())) == ([], [], [])
        resource.prlimit(server.process.pid, limit, (resource.RLIM_INFINITY,) * 2)
        await session.run("Again.")
        before = await session("state")
        await session("close")
        assert (await server.open(session.id)).view["thread"] == before["thread"]


async def test_one_server_at_a_time_holds_a_session(own_server):
    async with own_server() as first, own_server() as second:
        session = await first.open()
        for method in ("open", "session/delete"):
            with pytest.raises(JsonRpcException, match="open in another"):
                await second.request(method, sessionId=session.id)


def test_a_session_is_let_go_of_even_while_a_starting_child_has_a_copy_of_its_lock(tmp_path, monkeypatch):
    copies = []
    with monkeypatch.context() as patch, holding(tmp_path):
        patch.setattr("midcourse.journal.journal.os", SimpleNamespace(close=copies.append))
    with holding(tmp_path):
        os.close(copies.pop())


async def test_sessions_are_listed_resumed_exported_and_deleted(open_session, model, workspace):
    await open_session()
    session = await open_session()
    model.reply(think("Hm."), say("See <img src=x> and `a<b`."), write("a", "```\n"))
    await session.run("First task\nwith more lines.")
    await session("configure", model="other-model", permissions="auto")
    await session("close")
    server = session.server
    assert [(each["title"], each["live"]) for each in (await server.request("sessions"))["sessions"]] == [
        ("First task…", False)
    ]
    markdown = (await server.request("session/export", sessionId=session.id))["text"]
    assert "> See &lt;img src=x> and `a<b`." in markdown
    assert "````\nWrite a" in markdown
    (workspace / "AGENTS.md").write_text("Use tabs.")
    session = await open_session(session.id)
    await session.run("Second task.")
    assert (model.requests[-1].body["model"], session.view["permissions"]) == ("other-model", unasking_mode())
    assert "Use tabs." in model.requests[-1].tail_text
    await session("close")
    await server.request("session/delete", sessionId=session.id)
    assert (await server.request("sessions"))["sessions"] == []


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("PRAGMA user_version = 2", "newer Midcourse"),
        ("UPDATE events SET data = '{' WHERE seq = 1", "Entry 1 .* damaged"),
    ],
)
async def test_a_newer_or_damaged_journal_is_refused_and_left_as_it_is(
    session, open_session, state_folder, damage, cause
):
    await session("close")
    (journal,) = state_folder.glob("workspaces/*/sessions/*/journal.sqlite")
    with closing(sqlite3.connect(journal)) as connection, connection:
        connection.execute(damage)
    before = journal.read_bytes()
    with pytest.raises(JsonRpcException, match=cause):
        await open_session(session.id)
    assert journal.read_bytes() == before


async def test_a_task_that_was_not_answered_before_the_editor_closed_waits_in_the_queue(open_session, model):
    session = await open_session()
    await start_and_hold(session, model, text="Keep me.")
    await session("close")
    assert (await open_session(session.id)).queued() == ["Keep me."]


async def test_only_sessions_in_which_nothing_was_said_are_cleared_away(open_session, state_folder):
    used, unused = await open_session(), await open_session()
    await used("queue/pause")
    await used("queue", text="Keep me.")
    for session in (used, unused):
        await session("close")
    for journal in state_folder.glob("workspaces/*/sessions/*/journal.sqlite"):
        os.utime(journal, (0, 0))
    assert long_unused(Home(state_folder, state_folder), used.workspace) == [unused.id]


async def test_random_use_with_injected_trouble_keeps_the_promises(own_server, model):
    assert await Soak(lambda: own_server(contextWindow=30_000), model, random.Random(1)).run(150) == []
