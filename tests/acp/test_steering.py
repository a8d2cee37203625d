"""Steering, pausing, the queue and cancelling. No turn may hang."""

import asyncio
import os
import re

import psutil
import pytest

from midcourse.model.scripted.script import Hold, call, say
from tests.acp.editor import Failed
from tests.support.product import MIDCOURSE
from tests.support.replies import acknowledge, bash, user_texts, write

ENDED, CANCELLED = {"stopReason": "end_turn"}, {"stopReason": "cancelled"}
WAITS = "echo $$ > pid; echo started; read -r < pipe; echo ended"


async def held(thread, model, *then):
    model.reply(say("Working."), hold := Hold(), *then)
    turn = thread.prompt("The task.")
    await thread.until(lambda: "Working." in thread.said())
    return turn, hold


async def in_a_command(thread, model, workspace, **more):
    os.mkfifo(workspace / "pipe")
    await thread.request("session/set_mode", modeId="auto")
    model.reply(bash(WAITS, **more))
    turn = thread.prompt("The task.")
    await thread.printed("s1", "started")
    return turn, psutil.Process(int((workspace / "pid").read_text()))


async def in_a_terminal(thread, workspace, *arguments):
    terminal = await asyncio.create_subprocess_exec(MIDCOURSE, *arguments, cwd=workspace, env=thread.editor.environment)
    assert await terminal.wait() == 0


async def test_a_steer_cuts_the_reply_and_nothing_stale_runs(thread, model, workspace):
    assert thread.editor.hello["_meta"] == {"steering": {"supported": True}}
    turn, _ = await held(thread, model, write("stale.txt"))
    model.reply(acknowledge(), write("right.txt"))
    assert await thread.steer("The other file.") == {"outcome": "injected"}
    assert await turn == ENDED
    assert os.listdir(workspace) == ["right.txt"]
    assert "> Cut short by a steer." in thread.said()
    assert "> Understood: As you say." in thread.said()
    assert thread.said("user_message_chunk") == ""
    assert "1. (" in await thread.ask("/directives")
    assert "Taken back: The other file." in await thread.ask("/retract 1")


async def test_a_steer_freezes_the_command(thread, model, workspace):
    turn, process = await in_a_command(thread, model, workspace)
    model.reply(hold := Hold(), acknowledge(running="stop"))
    await thread.steer("Wait.")
    await thread.until(lambda: "frozen" in thread.calls()["s1"]["title"])
    assert process.status() == psutil.STATUS_STOPPED
    hold.release()
    assert await turn == ENDED
    assert thread.calls()["s1"]["status"] == "failed"


async def test_a_command_goes_on_when_the_steer_that_froze_it_is_refused(thread, model, workspace):
    turn, _ = await in_a_command(thread, model, workspace)
    with pytest.raises(Failed, match="not base64"):
        await thread.steer({"type": "image", "mimeType": "image/png", "data": "?"})
    pipe = os.open(workspace / "pipe", os.O_RDWR)
    os.write(pipe, b"\n")
    assert await turn == ENDED
    os.close(pipe)
    assert "ended" in model.requests[-1].tail_text


async def test_a_steer_with_no_run_starts_one_unless_the_editor_would_rather_prompt(thread, model):
    declined = await thread.steer("Not this.", _meta={"steering": {"idleBehavior": "promptRequired"}})
    assert declined["outcome"] == "promptRequired"
    assert await thread.steer("Late.") == {"outcome": "startedNewTurn"}
    await thread.until(lambda: thread.said() == "Done.")
    assert [user_texts(each) for each in model.requests] == [["Late."]]
    with pytest.raises(Failed, match="Invalid params"):
        await thread.steer(None)
    with pytest.raises(Failed, match="Method not found"):
        await thread.request("_session/other")


async def test_a_second_prompt_steers_and_both_are_answered(thread, model):
    first, _ = await held(thread, model)
    model.reply(acknowledge())
    assert await asyncio.gather(first, thread.prompt("One more thing.")) == [ENDED, ENDED]
    assert "One more thing." in user_texts(model.requests[1])


async def test_a_steer_from_a_terminal_is_heard_and_shown(thread, model, workspace):
    turn, _ = await held(thread, model)
    model.reply(acknowledge())
    await in_a_terminal(thread, workspace, "steer", "From outside.")
    assert await turn == ENDED
    assert thread.said("user_message_chunk") == "From outside."
    assert "From outside." in user_texts(model.requests[1])


async def test_a_turn_lasts_through_the_queued_runs(thread, model):
    turn, hold = await held(thread, model)
    for command in ["/queue remove the dead code", "/queue b", "/queue c", "/queue-move 3 1", "/queue-edit 3 B\n2"]:
        await thread.ask(command)
    assert await thread.steer("/queue d") == {"outcome": "injected"}
    assert "Removed" in await thread.ask("/queue-remove 4")
    assert "There is no number 4" in await thread.ask("/queue-remove 4")
    hold.release()
    assert await turn == ENDED
    assert [user_texts(each)[-1] for each in model.requests] == ["The task.", "c", "remove the dead code", "B\n2"]
    assert thread.said("user_message_chunk") == "cremove the dead codeB\n2"
    assert thread.said().count("Done.") == 3


async def test_cancel_ends_the_command_and_keeps_the_queue(thread, model, workspace):
    turn, process = await in_a_command(thread, model, workspace)
    await thread.ask("/queue Next.")
    thread.cancel()
    assert await turn == CANCELLED
    assert not process.is_running()
    assert thread.calls()["s1"]["status"] == "failed"
    assert "`/resume` runs it" in thread.said()
    assert (await thread.ask("/resume")).endswith("Done.")


async def test_a_cancel_right_behind_its_prompt_is_not_missed(thread, model):
    model.reply(Hold())
    turn = thread.prompt("The task.")
    thread.cancel()
    assert await turn == CANCELLED


async def test_cancelling_the_request_itself_interrupts_too(thread, model):
    turn, _ = await held(thread, model)
    thread.editor.order(abort=turn.get_name())
    with pytest.raises(Failed, match="cancelled"):
        await turn
    await thread.until(lambda: "interrupted" in thread.said())


async def test_cancel_does_not_cut_an_irreversible_step_or_wait_for_it(thread, model, workspace):
    turn, process = await in_a_command(thread, model, workspace, irreversible=True)
    thread.cancel()
    assert await turn == CANCELLED
    assert "`/interrupt force`" in thread.said()
    assert process.is_running()
    await thread.ask("/interrupt force")
    assert not process.is_running()


async def test_a_pause_ends_the_turn_and_resume_takes_it_up(thread, model):
    turn, _ = await held(thread, model)
    await thread.ask("/pause")
    assert await turn == ENDED
    assert thread.said().count("`/resume` goes on") == 1
    assert "is paused" in await thread.ask("/status")
    assert (await thread.ask("/resume")).endswith("Done.")
    assert await thread.ask("/resume") == "> Nothing is paused."


async def test_a_limit_says_why_it_paused_and_a_message_goes_on(open_thread, model):
    thread = await open_thread({"maxSteps": 1})
    model.reply(write("a.txt"))
    said = await thread.ask("Go.")
    assert "> Paused: " in said
    assert "`/resume` goes on" in said
    model.reply(acknowledge())
    assert (await thread.ask("Carry on, briefly.")).endswith("Done.")


async def test_a_paused_sub_agent_ends_the_turn_too(thread, model, workspace):
    model.reply(call("delegate", task="Look around."))
    model.reply(hold := Hold())
    turn = thread.prompt("Go.")
    await hold.wait()
    (agent,) = re.findall(r"Agent (\S+), running", await thread.ask("/status"))
    await in_a_terminal(thread, workspace, "pause", "--agent", agent)
    assert await turn == ENDED
    assert "`/resume` goes on" in thread.said()
    assert (await thread.ask("/resume")).endswith("Done.")


async def test_one_sub_agent_can_be_steered(thread, model):
    model.reply(call("delegate", task="Look around."))
    model.reply(hold := Hold())
    turn = thread.prompt("Go.")
    await hold.wait()
    (agent,) = re.findall(r"Agent (\S+), running", await thread.ask("/status"))
    model.reply(acknowledge())
    await thread.ask(f"/steer-agent {agent} Only the docs.")
    assert await turn == ENDED
    assert user_texts(model.requests[2])[-2:] == ["Look around.", "Only the docs."]


async def test_a_frozen_command_can_be_continued_and_stopped(thread, model, workspace):
    turn, process = await in_a_command(thread, model, workspace)
    await thread.ask("/pause")
    await turn
    assert process.status() == psutil.STATUS_STOPPED
    await thread.ask("/continue s1")
    assert process.status() != psutil.STATUS_STOPPED
    await thread.ask("/stop s1")
    assert not process.is_running()


async def test_a_paused_queue_keeps_its_tasks_until_one_is_sent(thread, model):
    await thread.ask("/queue-pause")
    assert "1. Later." in await thread.ask("/queue Later.")
    await thread.ask("/model another")
    assert model.requests == []
    assert await thread.ask("/queue-now 1") == "Done."
    assert model.requests[0].body["model"] == "another"


async def test_the_supervisors_findings_and_its_pause_are_told(open_thread, model):
    thread = await open_thread({"supervisor": "rules", "maxSteps": 30})
    model.respond = lambda request: [call("read_file", path="absent")]
    said = await thread.ask("Go.")
    assert "`/resume` goes on" in said
    finding = re.findall(r"`/accept (\w+)`", said)[0]
    # Not queued, as the request that the pause cut may still arrive and take a reply.
    model.respond = lambda request: [acknowledge() if "Stop reading it." in request.tail_text else say("Done.")]
    assert (await thread.ask(f"/accept {finding} Stop reading it.")).endswith("Done.")
    assert "Stop reading it." in user_texts(model.requests[-1])
    assert "told to follow: Stop reading it." in await thread.ask("/ignored 1")
    assert "will be summarised" in await thread.ask("/compact")


async def test_a_file_that_the_editor_adds_does_not_spoil_a_command(thread, model, workspace):
    (workspace / "open.txt").write_text("the open file")
    link = {"type": "resource_link", "name": "open.txt", "uri": (workspace / "open.txt").as_uri()}
    assert "no undo to redo" in await thread.ask("/redo", link)
    assert await thread.ask("/queue", link) == "The queue is empty."
    assert await thread.ask("/queue Tidy", link) == "Done."
    assert "Tidy @open.txt" in user_texts(model.requests[0])
    assert "the open file" in model.requests[0].text


async def test_closing_a_session_answers_its_prompt(thread, model):
    turn, _ = await held(thread, model)
    await thread.request("session/close")
    assert await turn == CANCELLED
    with pytest.raises(Failed, match="not open here"):
        await thread.prompt("Hello?")
