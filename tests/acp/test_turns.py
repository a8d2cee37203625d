"""Prompts, and what the editor is shown while they run."""

import base64
import io
import json

import pytest
from PIL import Image

from midcourse.acp.markup import unsent
from midcourse.model.scripted.script import Hold, call, say, think
from tests.acp.editor import Failed
from tests.support.product import DUMMY_KEY
from tests.support.replies import bash, edit, plan, user_texts, write


async def test_text_and_thoughts_arrive_while_they_are_written(thread, model):
    model.reply(think("Hmm."), say("First half, "), hold := Hold(), say("second half."))
    turn = thread.prompt("Hello.")
    await thread.until(lambda: "First half" in thread.said())
    assert thread.said("agent_thought_chunk") == "Hmm."
    assert not turn.done()
    hold.release()
    assert await turn == {"stopReason": "end_turn"}
    assert thread.said().split() == ["First", "half,", "second", "half."]
    assert thread.said("user_message_chunk") == ""


@pytest.mark.parametrize(
    ("sent", "text", "rest"), [("a b", "a b c", " c"), ("ab c", "\nab\n\nc d", " d"), ("abc", "ab", ""), ("", "a", "a")]
)
def test_a_reply_that_is_spaced_anew_is_neither_repeated_nor_cut(sent, text, rest):
    assert unsent(sent, text) == rest


async def test_tool_calls_have_kinds_locations_and_diffs(thread, model, workspace):
    (workspace / "a.txt").write_text("one\ntwo\n")
    model.reply(call("read_file", path="a.txt"), edit("a.txt", "two", "2"), write("é.txt", "new\n"))
    model.reply(bash("echo '```hello'; rm é.txt; printf '\\0' > binary"), edit("a.txt", "absent", "x"))
    await thread.request("session/set_mode", modeId="auto")
    await thread.ask("Go.")
    calls, path, new = thread.calls(), str(workspace / "a.txt"), str(workspace / "é.txt")
    assert [(each["kind"], each["status"]) for each in calls.values()] == [
        ("read", "completed"),
        ("edit", "completed"),
        ("edit", "completed"),
        ("execute", "completed"),
        ("edit", "failed"),
    ]
    assert calls["s1"]["locations"] == [{"path": path}]
    assert calls["s2"]["title"] == "Edit a.txt (s2)"
    assert calls["s2"]["locations"] == [{"path": path, "line": 1}]
    assert calls["s2"]["content"] == [{"type": "diff", "path": path, "oldText": "one\ntwo\n", "newText": "one\n2\n"}]
    assert calls["s3"]["content"] == [{"type": "diff", "path": new, "newText": "new\n"}]
    output, binary, removed, beyond_undo = calls["s4"]["content"]
    assert output["content"]["text"].startswith("````\n```hello")
    assert "binary" in binary["content"]["text"]
    assert removed == {"type": "diff", "path": new, "oldText": "new\n", "newText": ""}
    assert "Undo does not reach" in beyond_undo["content"]["text"]


async def test_a_diff_does_not_show_the_key(thread, model, workspace):
    (workspace / "keys").write_text(f"{DUMMY_KEY}\nold\n")
    model.reply(edit("keys", "old", "new"))
    await thread.ask("Go.")
    shown = json.dumps(thread.calls()) + await thread.ask("/diff")
    assert "[hidden key]" in shown
    assert DUMMY_KEY not in shown


async def test_the_plan_and_the_usage_follow_the_run(open_thread, model):
    thread = await open_thread({"model": "claude-sonnet-4-5"})
    model.reply(plan("Read:done:Study", "Write:active", "Test:pending"))
    model.reply(say("Done."), input_tokens=5000)
    await thread.ask("Go.")
    assert [(each["content"], each["status"]) for each in thread.updates("plan")[-1]["entries"]] == [
        ("Study: Read (t1)", "completed"),
        ("Write (t2)", "in_progress"),
        ("Test (t3)", "pending"),
    ]
    usage = thread.updates("usage_update")[-1]
    assert 5000 <= usage["used"] < usage["size"]
    assert usage["cost"]["amount"] >= 0.015


async def test_images_resources_and_links_reach_the_model(thread, model, workspace):
    (workspace / "linked.txt").write_bytes("\ufeffcafé\r\nsecond\r\nthird\r\n".encode())
    (workspace / "folder").mkdir()
    Image.new("RGB", (4, 4)).save(picture := io.BytesIO(), "PNG")
    await thread.ask(
        "Compare ",
        {"type": "resource", "resource": {"uri": (workspace / "a.py").as_uri() + "#L3:4", "text": "unsaved text"}},
        " with ",
        {"type": "resource_link", "name": "linked", "uri": (workspace / "linked.txt").as_uri() + "#L1-L2"},
        " in ",
        {"type": "resource_link", "name": "folder", "uri": (workspace / "folder").as_uri()},
        {"type": "image", "mimeType": "image/png", "data": base64.b64encode(picture.getvalue()).decode()},
    )
    (request,) = model.requests
    assert "Compare @a.py with @linked.txt in @folder" in user_texts(request)
    assert "unsaved text" in request.text
    assert "café\nsecond" in request.text
    assert "third" not in request.text
    assert [block["source"]["media_type"] for block in request.tail if block["type"] == "image"] == ["image/png"]


@pytest.mark.parametrize(
    ("part", "reason"),
    [
        (" ", "empty"),
        ("x" * (2**20 + 1), "over the limit"),
        ({"type": "image", "mimeType": "image/png", "data": "?"}, "not base64"),
        ({"type": "audio", "mimeType": "audio/wav", "data": ""}, "Audio"),
    ],
    ids=["empty", "long", "image", "audio"],
)
async def test_a_bad_prompt_is_refused_with_its_reason(thread, model, part, reason):
    with pytest.raises(Failed, match=reason):
        await thread.prompt(part)
    assert model.requests == []


async def test_too_many_attachments_are_refused(thread):
    with pytest.raises(Failed, match="20 attachments at most"):
        await thread.prompt(*[{"type": "resource", "resource": {"uri": "note:1", "text": "x"}}] * 21)


async def test_a_failed_run_is_an_error_and_its_task_can_be_run_again(thread, model):
    model.fail(403, message="<b>not today</b>")
    with pytest.raises(Failed, match="not today"):
        await thread.prompt("The task.")
    assert r"\<b\>not today" in thread.said()
    assert "`/resume` runs it" in thread.said()
    assert (await thread.ask("/resume")).endswith("Done.")
    assert thread.said("user_message_chunk") == "The task."


async def test_a_sub_agent_shows_as_steps_and_its_words_stay_out_of_the_reply(thread, model, workspace):
    model.reply(call("delegate", task="Look around."))
    model.reply(call("list_files", path="."))
    model.reply(say("The child's report."))
    assert await thread.ask("Go.") == "Done."
    assert "agent" in thread.calls()["s2"]["title"]
    assert "The child's report." in json.dumps(thread.calls()["s1"]["content"])


async def test_an_edit_is_refused_under_unsaved_text_but_not_under_text_that_is_merely_behind(thread, model, workspace):
    buffers = {"typed": ["one\nunsaved\n"], "behind": ["one\n"], "reloading": ["zero\n", "one\n"]}
    for name, texts in buffers.items():
        (workspace / name).write_bytes(b"\xef\xbb\xbfone\r\n")
        thread.editor.order(buffer=str(workspace / name), texts=texts)
    edits = [edit(name, "one", "two") for name in reversed(buffers)]
    model.reply(*edits, edit("behind", "two", "three"))
    await thread.ask("Go.")
    assert "Ask the user to save" in model.requests[-1].result(edits[-1].id)
    assert [(workspace / name).read_text("utf-8-sig") for name in buffers] == ["one\n", "three\n", "two\n"]
