import base64
import io

import pytest
from PIL import Image
from pygls.exceptions import JsonRpcException

from midcourse.model.scripted.script import Hold, say
from tests.support.replies import acknowledge, start_and_hold, user_texts, write


async def queue(session, *texts):
    return [(await session("queue", text=text))["messageId"] for text in texts]


def tasks(session):
    return [each["text"] for each in session.entries("task")]


async def test_items_run_in_their_arranged_order_with_no_idle_between(session, model):
    hold = await start_and_hold(session, model, say("Done."), text="first")
    a, b, c, _ = await queue(session, "a", "b", "c", "d")
    await session("queue/move", messageId=c, index=0)
    await session("queue/edit", messageId=a, text="a2")
    await session("queue/remove", messageId=b)
    assert (await session("queue/pop"))["text"] == session.view["draft"] == "d"
    assert session.queued() == ["c", "a2"]
    session.updates.clear()
    hold.release()
    await session.idle()
    assert user_texts(model.requests[-1]) == ["first", "c", "a2"]
    assert [
        each["value"] for update in session.updates for each in update["changes"] if each.get("field") == "status"
    ] == ["idle"]


async def test_pop_takes_the_newest_item_wherever_it_stands(session):
    await session("queue/pause")
    _, b = await queue(session, "a", "b")
    await session("queue/move", messageId=b, index=0)
    assert (await session("queue/pop"))["text"] == "b"


async def test_a_held_item_holds_the_queue_until_it_is_edited(session, model):
    hold = await start_and_hold(session, model, say("Done."))
    _, b = await queue(session, "a", "b")
    await session("queue/hold", messageId=b, held=True)
    hold.release()
    await session.idle()
    assert session.queued() == ["a", "b"]
    await session("queue/edit", messageId=b, text="b2")
    await session.idle()
    assert tasks(session)[1:] == ["a", "b2"]


async def test_an_interrupt_keeps_the_queue_paused_and_editable(session, model):
    await start_and_hold(session, model)
    (a,) = await queue(session, "a")
    await session("steer", text="unread", urgency="step")
    await session("interrupt")
    assert (session.view["status"], session.view["queuePaused"], session.queued()) == ("idle", True, ["unread", "a"])
    assert session.entries("steer")[0]["state"] == "queued"
    await session("queue/edit", messageId=a, text="a2")
    assert len(model.requests) == 1
    await session("queue/resume")
    await session.idle()
    assert tasks(session)[1:] == ["unread", "a2"]


async def test_a_new_task_after_an_interrupt_ends_the_pause_of_an_empty_queue(session, model):
    await start_and_hold(session, model)
    await session("interrupt")
    await session.run("again")
    assert not session.view["queuePaused"]


async def test_late_steers_go_to_the_front_in_order_and_the_user_is_told(session):
    await session("queue/pause")
    await queue(session, "a")
    assert [(await session("steer", text=text))["delivery"] for text in "st"] == ["queued"] * 2
    assert [(each["text"], each["late"]) for each in session.view["queue"]] == [("s", True), ("t", True), ("a", False)]
    assert "front of the queue" in session.entries("steer")[0]["note"]


async def test_send_now_makes_an_item_a_steer(session, model):
    await start_and_hold(session, model)
    model.reply(acknowledge())
    (a,) = await queue(session, "a")
    assert (await session("queue/sendNow", messageId=a))["delivery"] == "steered"
    await session.idle()
    assert (session.queued(), session.entries("steer")[0]["state"], len(tasks(session))) == ([], "understood", 1)
    with pytest.raises(JsonRpcException, match="already been sent"):
        await session("queue/edit", messageId=a, text="too late")


async def test_a_resent_message_is_taken_once(session, model):
    hold = await start_and_hold(session, model, say("Done."))
    for _ in range(2):
        assert await session("queue", text="a", id="one") == {"messageId": "one", "delivery": "queued"}
        assert await session("steer", text="s", id="two", urgency="step") == {"messageId": "two", "delivery": "steered"}
    hold.release()
    await session.idle()
    assert user_texts(model.requests[-1]) == ["Do the task.", "s", "a"]


@pytest.mark.parametrize("message_id", ["s1", "e3", "u1", "g1"])
async def test_a_message_id_like_one_of_the_servers_displaces_nothing(session, model, message_id):
    model.reply(write("a"))
    await session("start", text="Write.", id=message_id)
    await session.idle()
    await session("rollback")
    assert [each["kind"] for each in session.view["thread"]] == ["task", "step", "reply", "undo"]


async def test_start_is_refused_during_a_run_but_send_queues(session, model):
    await start_and_hold(session, model)
    with pytest.raises(JsonRpcException, match="A run is active"):
        await session("start", text="b")
    assert (await session("send", text="b"))["delivery"] == "queued"


async def test_a_start_that_is_rejected_for_a_while_is_retried(session, model):
    model.fail(529, retry_after=0)
    model.fail(429, retry_after=0)
    await queue(session, "a")
    await session.idle()
    assert (user_texts(model.requests[-1]), session.queued()) == (["a"], [])
    assert len([each for each in session.entries("notice") if "Retrying" in each["text"]]) == 2


@pytest.mark.parametrize(("status", "times", "reason"), [(401, 1, "key"), (404, 1, "model"), (529, 9, "overloaded")])
async def test_a_start_that_stays_rejected_goes_back_and_pauses_the_queue(session, model, status, times, reason):
    for _ in range(times):
        model.fail(status, retry_after=0)
    await session("queue/pause")
    await queue(session, "a", "b")
    await session("queue/resume")
    await session.idle()
    assert session.queued() == ["a", "b"]
    assert [each["text"] for each in session.entries("error")] == [session.view["queuePauseReason"]]
    assert reason in session.view["queuePauseReason"].lower()
    await session("queue/resume")
    await session.idle()
    assert user_texts(model.requests[-1]) == ["a", "b"]


async def test_attachments_travel_with_a_steer_as_they_were_when_queued(session, model, workspace):
    picture = io.BytesIO()
    Image.new("RGB", (4, 4)).save(picture, "PNG")
    (workspace / "notes.txt").write_text("as queued")
    attachments = [
        {"kind": "image", "data": base64.b64encode(picture.getvalue()).decode(), "name": "shot.png"},
        {"kind": "file", "path": "notes.txt"},
        {"kind": "selection", "path": "a.py", "text": "x = 1", "startLine": 3, "endLine": 3},
        {"kind": "cursor", "path": "a.py", "startLine": 3},
    ]
    await start_and_hold(session, model)
    model.reply(second := Hold())
    await session("queue", text="look", attachments=attachments)
    (workspace / "notes.txt").write_text("changed since")
    await session("steer", **await session("queue/pop"))
    await second.wait()
    assert [block["type"] for block in model.requests[1].tail[2:7]] == ["text", "image", "text", "text", "text"]
    assert "as queued" in model.requests[1].tail_text
    assert "x = 1" in model.requests[1].tail_text
    assert session.entries("steer")[0]["attachments"] == ["shot.png", "notes.txt", "a.py", "a.py"]
