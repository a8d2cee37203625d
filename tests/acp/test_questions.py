"""Permission requests, and the commands that ask before they act."""

import json
import os

import pytest

from midcourse.model.scripted.script import Hold
from tests.support.replies import acknowledge, bash, edit, write


@pytest.fixture
async def asked(open_thread, model):
    thread = await open_thread({"permissions": "ask"})
    model.reply(write("a.txt", "proposed\n"))
    turn = thread.prompt("Go.")
    return thread, turn, await thread.question()


@pytest.mark.parametrize(
    ("option", "files", "stop"),
    [
        ("allow_once", ["a.txt"], "end_turn"),
        ("reject_once", [], "end_turn"),
        ("allow_always", [], "end_turn"),  # It was not offered.
        (None, [], "end_turn"),  # The editor answers with an error.
        ("cancelled", [], "cancelled"),
    ],
)
async def test_only_an_offered_yes_lets_a_step_run(asked, workspace, option, files, stop):
    thread, turn, question = asked
    assert [each["kind"] for each in question["options"]] == ["allow_once", "reject_once"]
    assert "+proposed" in json.dumps(question["toolCall"]["content"])
    thread.answer(question, option)
    assert await turn == {"stopReason": stop}
    assert os.listdir(workspace) == files
    assert thread.calls()[question["toolCall"]["toolCallId"]]["status"] == ("completed" if files else "failed")


async def test_a_steer_withdraws_the_question(asked, model, workspace):
    thread, turn, question = asked
    model.reply(acknowledge())
    await thread.steer("Never mind.")
    await thread.withdrawn(question)
    assert await turn == {"stopReason": "end_turn"}
    assert thread.calls()[question["toolCall"]["toolCallId"]]["title"].endswith("(withdrawn)")
    assert os.listdir(workspace) == []


async def test_cancel_withdraws_the_question(asked):
    thread, turn, question = asked
    thread.cancel()
    assert await turn == {"stopReason": "cancelled"}
    assert thread.calls()[question["toolCall"]["toolCallId"]]["status"] == "failed"
    await thread.withdrawn(question)


async def test_a_question_comes_back_after_a_pause(asked, workspace):
    thread, turn, question = asked
    await thread.ask("/pause")
    await thread.withdrawn(question)
    await turn
    turn = thread.prompt("/resume")
    thread.answer(await thread.question(), "allow_once")
    await turn
    assert (workspace / "a.txt").read_text() == "proposed\n"


async def test_always_allows_the_prefix_from_then_on(thread, model, workspace):
    model.reply(bash("git init -q one", unsandboxed=True), bash("git init -q two", unsandboxed=True))
    turn = thread.prompt("Go.")
    question = await thread.question()
    assert "git init" in question["options"][1]["name"]
    thread.answer(question, "allow_always")
    await turn
    assert sorted(os.listdir(workspace)) == ["one", "two"]


async def test_undo_is_previewed_keeps_later_work_and_can_be_redone(thread, model, workspace):
    model.reply(write("a.txt", "first\n"), write("b.txt"))
    await thread.ask("Go.")
    assert "  Write a.txt (s1)" in await thread.ask("/timeline")
    for option, files in [("reject_once", ["a.txt", "b.txt"]), ("allow_once", ["b.txt"])]:
        turn = thread.prompt("/undo s1")
        question = await thread.question()
        summary, diff = (each["content"]["text"] for each in question["toolCall"]["content"])
        assert "Later steps kept: s2" in summary
        assert "-first" in diff
        thread.answer(question, option)
        await turn
        assert sorted(os.listdir(workspace)) == files
    assert thread.calls()["s1"]["title"] == "Write a.txt (s1, undone)"
    assert "Redid" in await thread.ask("/redo")
    assert (workspace / "a.txt").read_text() == "first\n"
    assert "no undo to redo" in await thread.ask("/redo")


async def test_a_conflict_is_shown_and_since_gets_past_it(thread, model, workspace):
    (workspace / "a.txt").write_text("one\n")
    model.reply(edit("a.txt", "one", "two"), edit("a.txt", "two", "three"))
    await thread.ask("Go.")
    assert "It works together with s2." in await thread.ask("/undo s1")
    turn = thread.prompt("/undo s1 --since")
    thread.answer(await thread.question(), "allow_once")
    await turn
    assert (workspace / "a.txt").read_text() == "one\n"


async def test_undo_does_only_what_was_previewed(thread, model, workspace):
    model.reply(write("a.txt"))
    model.reply(hold := Hold(), write("b.txt"))
    run = thread.prompt("Go.")
    await hold.wait()
    undo = thread.prompt("/undo")
    question = await thread.question()
    hold.release()
    await run
    thread.answer(question, "allow_once")
    await undo
    assert "nothing was undone" in thread.said()
    assert sorted(os.listdir(workspace)) == ["a.txt", "b.txt"]


async def test_a_slip_in_a_command_does_nothing_and_a_path_is_not_a_command(thread, model):
    for slip, answer in [
        ("/undoo", "Did you mean /undo?"),
        ("/undo s9", "There is no step"),
        ("/undo --sinse", "The usage is"),
        ("/undo 'open", "The usage is"),
        ("/queue-edit 1", "The usage is"),
        ("/redo everything", "The usage is"),
        ("/pause", "Nothing is running"),
        ("/accept f1", "No finding"),
    ]:
        assert answer in await thread.ask(slip)
    assert model.requests == []
    assert await thread.ask("/tmp is full") == "Done."


async def test_a_folders_settings_wait_for_trust(open_thread, workspace):
    (workspace / ".midcourse.toml").write_text('permissions = "auto"\n')
    thread = await open_thread()
    assert thread.opened["modes"]["currentModeId"] == "reversible"
    await thread.until(lambda: "`/trust`" in thread.said())
    turn = thread.prompt("/trust")
    question = await thread.question()
    assert "set permissions" in json.dumps(question)
    thread.answer(question, "allow_once")
    await turn
    assert (await open_thread()).opened["modes"]["currentModeId"] == "auto"
