"""Opening, loading and configuring sessions, and the process around them."""

import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from midcourse.model.scripted.script import call, say, think
from tests.acp.editor import Editor, Failed
from tests.processes.harness import eventually
from tests.support.commands import running
from tests.support.product import MIDCOURSE, PATIENCE, clean_environment
from tests.support.replies import bash, write


async def test_commands_are_announced_only_once_the_editor_knows_the_session(thread):
    (listed,) = await thread.until(lambda: thread.updates("available_commands_update"))
    assert {"queue", "undo", "redo", "pause", "resume"} <= {each["name"] for each in listed["availableCommands"]}
    first = next(each["raw"] for each in thread.editor.events if thread.id in str(each.get("raw")))
    assert "result" in first


async def test_loading_replays_the_history_and_resuming_does_not(open_thread, thread, model, workspace):
    model.reply(think("Hmm."), say("Writing."), write("a.txt"))
    await thread.ask("The task.")
    diff = thread.calls()["s1"]["content"]
    await thread.request("session/close")
    for params in ({"cwd": str(workspace)}, {}):
        listed = (await thread.editor.request("session/list", **params))["sessions"][0]
        assert (listed["sessionId"], listed["title"], listed["cwd"]) == (thread.id, "The task.", str(workspace))

    loaded = await open_thread(session_id=thread.id)
    history = loaded.updates("user_message_chunk", "agent_thought_chunk", "agent_message_chunk", "tool_call")
    assert [each.get("title") or each["content"]["text"] for each in history] == [
        "The task.",
        "Hmm.",
        "Writing.",
        "Write a.txt (s1)",
        "Done.",
    ]
    assert loaded.calls()["s1"]["content"] == diff != []
    assert [each["title"] for each in thread.updates("session_info_update")] == ["The task."] * 2
    await loaded.request("session/close")

    resumed = await open_thread(session_id=thread.id, method="session/resume")
    assert resumed.said() == ""
    await resumed.ask("And then?")
    assert "The task." in model.requests[-1].text
    await resumed.request("session/delete")
    assert (await thread.editor.request("session/list", cwd=str(workspace)))["sessions"] == []


async def test_a_session_that_cannot_open_says_why(open_thread, workspace):
    with pytest.raises(Failed, match="has no session"):
        await open_thread(session_id="../elsewhere")
    with pytest.raises(Failed, match="not an absolute path"):
        await open_thread(cwd="relative")
    with pytest.raises(Failed, match='Did you mean "model"'):
        await open_thread({"modle": "x"})


async def test_the_mode_model_and_effort_can_be_chosen(thread, model):
    assert [each["id"] for each in thread.opened["modes"]["availableModes"]] == ["ask", "reversible", "auto"]
    for key, value in [("permissions", "ask"), ("model", "claude-opus-5-6"), ("effort", "low")]:
        options = (await thread.request("session/set_config_option", configId=key, value=value))["configOptions"]
    assert [each["currentValue"] for each in options] == ["ask", "claude-opus-5-6", "low"]
    await thread.ask("Go.")
    assert thread.updates("current_mode_update")[-1]["currentModeId"] == "ask"
    assert model.requests[0].body["model"] == "claude-opus-5-6"
    assert model.requests[0].body["output_config"] == {"effort": "low"}
    with pytest.raises(Failed, match="'ask', 'reversible' or 'auto'"):
        await thread.request("session/set_mode", modeId="reckless")
    with pytest.raises(Failed, match="no option"):
        await thread.request("session/set_config_option", configId="baseUrl", value="http://127.0.0.1:9")


async def test_additional_folders_need_no_question_until_a_resume_leaves_them_out(open_thread, model, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other/notes").write_text("from next door")
    thread = await open_thread(additionalDirectories=[str(tmp_path / "other")])
    model.reply(call("read_file", path=str(tmp_path / "other/notes")))
    await thread.ask("Go.")
    assert "from next door" in model.requests[-1].tail_text

    thread = await open_thread(session_id=thread.id, method="session/resume")
    model.reply(write(str(tmp_path / "other/new")))
    turn = thread.prompt("The folder is no longer yours.")
    thread.answer(await thread.question(), "reject_once")
    await turn


async def test_the_editors_mcp_servers_offer_their_tools(open_thread, model, tmp_path):
    greeter = [str(Path(__file__).parents[1] / "doctor/greeter.py"), str(tmp_path / "started")]
    thread = await open_thread(mcpServers=[{"name": "local", "command": sys.executable, "args": greeter, "env": []}])

    def greet_if_offered(request):
        names = [tool["name"] for tool in request.body["tools"] if "greet" in tool["name"]]
        return [call(names[0])] if names and "Greetings." not in request.text else [say("Done.")]

    model.respond = greet_if_offered
    await thread.request("session/set_mode", modeId="auto")
    async with asyncio.timeout(PATIENCE):
        while not thread.calls():  # A run does not wait for a server that is still starting.
            await thread.ask("Greet.")
            await asyncio.sleep(0.1)
    assert "Greetings." in model.requests[-1].tail_text
    assert "Undo does not reach" in str(thread.calls()["s1"]["content"])


@pytest.mark.parametrize("ending", ["pipe", "signal"])
async def test_children_never_hold_the_pipes_and_end_with_the_agent(tmp_path, workspace, model, ending):
    environment = clean_environment(tmp_path / "home", ANTHROPIC_BASE_URL=model.url)
    async with Editor(environment, "--permissions", "auto") as editor:
        thread = await editor.open(workspace)
        model.reply(bash("cat; echo started; sleep 600"))
        turn = thread.prompt("Go.")
        await thread.printed("s1", "started")
        children = psutil.Process(editor.agent_pid).children(recursive=True)
        if sys.platform == "linux":
            assert os.readlink(f"/proc/{editor.agent_pid}/fd/0") == os.devnull
            assert os.path.samefile(f"/proc/{editor.agent_pid}/fd/1", f"/proc/{editor.agent_pid}/fd/2")
        if ending == "signal":
            os.kill(editor.agent_pid, signal.SIGTERM)
            assert await turn == {"stopReason": "cancelled"}
        turn.cancel()
    await eventually(lambda: not running(children))
    assert list((tmp_path / "home/state/live").iterdir()) == []


def test_nothing_of_the_protocol_is_imported_until_it_serves(tmp_path):
    environment = clean_environment(tmp_path, PYTHONPROFILEIMPORTTIME="1")
    printed = subprocess.run([MIDCOURSE, "acp", "--help"], env=environment, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in printed.stderr.splitlines()}
    assert "midcourse.cli.options" in imported
    assert not imported & {"acp", "midcourse.acp", "midcourse.session.host"}
