import asyncio
import sqlite3
from contextlib import closing

import pytest

from midcourse.journal.rows import first_bad_row
from midcourse.model.scripted.script import say
from midcourse.session.audit import audit_log
from midcourse.session.layout import Home
from midcourse.session.live import live_sessions
from tests.support.replies import acknowledge, bash, start_and_hold, write
from tests.support.wire import Bare


@pytest.fixture
def home(state_folder):
    return Home(state_folder, state_folder)


@pytest.fixture
async def attach(session, home, workspace):
    (live,), peers = live_sessions(home, workspace / "sub" / "folder"), []

    async def attach(role):
        peers.append(peer := Bare(*await asyncio.open_unix_connection(live.socket)))
        options = {"token": live.tokens.get(role, "wrong")}
        peer.greeting = await peer.ask(
            "initialize", {"capabilities": {}, "initializationOptions": options, "clientInfo": {"name": "other"}}
        )
        return peer

    yield attach
    for peer in peers:
        peer.writer.close()


def audit(session, home):
    return [
        (each.actor.partition(" ")[2] or each.actor, each.action)
        for each in audit_log(home.journal(session.workspace, session.id))
    ]


@pytest.mark.usefixtures("sandbox")
async def test_each_role_may_do_its_own_part_and_the_audit_log_says_who_did_what(session, model, attach, home):
    observer, steerer, owner = [await attach(role) for role in ("observer", "steerer", "owner")]
    here = {"sessionId": session.id}
    assert await observer.result("open") == here | {"role": "observer"}
    await start_and_hold(session, model)
    model.reply(acknowledge(), write("a"), bash("true", unsandboxed=True))
    assert "steerer" in await observer.refusal("steer", **here, text="No.")
    await steerer.result("steer", **here, text="Yes.")
    answer = here | {"approvalId": (await session.approval())["id"], "allow": True}
    assert "owner" in await steerer.refusal("answer", **answer)
    assert "owner" in await steerer.refusal("interrupt", **here, force=True)
    assert "owner" in await steerer.refusal(
        "queue", **here, text="a", attachments=[{"kind": "file", "path": "/etc/hostname"}]
    )
    await owner.result("answer", **answer)
    await session.idle()
    await session("rollback")
    assert await observer.result("state", **here) == await session("state")
    assert "alone" in await observer.refusal("session/export", sessionId="abc")
    assert [each for each in audit(session, home) if each[0] != "agent"] == [
        ("(owner, tests)", "open"),
        ("(owner, tests)", "start"),
        ("(observer, other)", "refused"),
        ("(steerer, other)", "steer"),
        *[("(steerer, other)", "refused")] * 3,
        ("(owner, other)", "approve"),
        ("(owner, tests)", "undo"),
    ]


async def test_a_wrong_token_is_refused_logged_and_disconnected(session, attach, home):
    stranger = await attach("nobody")
    assert "token" in stranger.greeting["error"]["message"]
    with pytest.raises(EOFError):
        await stranger.receive()
    assert audit(session, home)[-1] == ("(none, other)", "refused")


async def test_a_hold_ends_when_its_client_goes_away(session, attach):
    await session("queue/pause")
    item, steerer = await session("queue", text="a"), await attach("steerer")
    await steerer.result("queue/hold", sessionId=session.id, messageId=item["messageId"], held=True)
    await session("queue/resume")
    assert session.queued() == ["a"]
    steerer.writer.close()
    await session.until(lambda view: view["lastRun"])


async def test_a_client_that_stops_reading_stalls_nothing_and_is_told_to_catch_up(session, model, attach):
    slow = await attach("observer")
    await slow.result("open")
    slow.writer.transport.pause_reading()
    await session("queue/pause")
    for _ in range(10):
        await session("queue", text="x" * 900_000)
    model.reply(say("Still going."))
    await session.run()
    slow.writer.transport.resume_reading()
    while (update := (await slow.receive())["params"])["changes"]:
        pass
    assert update["seq"] == session.view["seq"]


async def test_a_flood_of_messages_is_refused_clearly(session, attach):
    await session("queue/pause")
    steerer = await attach("steerer")
    for number in range(1000):
        steerer.send({"id": number, "method": "midcourse/queue", "params": {"sessionId": session.id, "text": "a"}})
    errors = [each["error"]["message"] for each in [await steerer.answer() for _ in range(1000)] if "error" in each]
    assert "Too many requests" in errors[0]
    assert len((await session("state"))["queue"]) == 1000 - len(errors)


@pytest.mark.parametrize(
    "tampering",
    [
        "UPDATE events SET actor = 'x' WHERE seq = 2",
        "UPDATE events SET data = replace(data, 'Go', 'No')",
        "DELETE FROM events WHERE seq = 2",
    ],
)
async def test_verification_names_the_first_entry_that_was_tampered_with(session, home, tampering):
    await session.run("Go.")
    await session("close")
    journal = home.journal(session.workspace, session.id)
    assert first_bad_row(journal) is None
    with closing(sqlite3.connect(journal)) as connection, connection:
        connection.execute(tampering)
    assert first_bad_row(journal) == 2
