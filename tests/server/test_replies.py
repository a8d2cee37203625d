"""Replies that are cut, malformed or otherwise out of the ordinary."""

import pytest

from midcourse.model.scripted.script import call, cut, raw_call, say, stream_error
from tests.support.product import DUMMY_KEY
from tests.support.replies import bash, write


@pytest.mark.parametrize("ending", [cut(), stream_error()])
async def test_a_stream_that_breaks_runs_none_of_its_calls_and_is_retried(session, model, workspace, ending):
    model.reply(say("Half a"), write("stale"), ending)
    model.reply(write("fresh"))
    await session.run()
    assert [path.name for path in workspace.iterdir()] == ["fresh"]
    assert model.requests[1].messages == model.requests[0].messages


async def test_bad_calls_get_errors_that_say_what_to_do(session, model):
    calls = [raw_call("bash", '{"command": "ls'), call("run_tests"), call("edit_file", file="a"), bash("a\0b")]
    model.reply(*calls)
    await session.run()
    results = [model.requests[1].result(each.id) for each in calls]
    assert "JSON" in results[0]
    assert "read_file" in results[1]
    assert "It takes: path, old, new" in results[2]
    assert "command" in results[3]


async def test_a_reply_cut_at_the_output_limit_runs_nothing_and_goes_on(session, model, workspace):
    model.reply(first := write("a"), raw_call("write_file", '{"path": "b", "cont'), stop_reason="max_tokens")
    model.reply(say("And then"), stop_reason="max_tokens")
    model.reply(say("More"), stop_reason="pause_turn")
    await session.run()
    assert "output limit" in model.requests[1].result(first.id)
    assert (len(model.requests), list(workspace.iterdir()), session.view["lastRun"]["outcome"]) == (4, [], "done")


async def test_a_refusal_fails_the_run_and_the_next_request_is_valid(session, model, workspace):
    model.reply(write("a"), stop_reason="refusal")
    await session.run()
    assert "declined" in session.view["lastRun"]["reason"]
    await session.run("Something else.")
    assert (list(workspace.iterdir()), session.view["lastRun"]["outcome"]) == ([], "done")


async def test_an_empty_reply_ends_the_run_and_loses_no_result(session, model):
    model.reply(command := bash("echo kept"))
    model.reply()
    await session.run()
    await session.run("Next.")
    assert "kept" in model.requests[2].result(command.id)


async def test_an_unreachable_endpoint_is_named_and_the_task_is_kept(open_session):
    session = await open_session(baseUrl="http://127.0.0.1:9")
    await session.run("Keep me.")
    assert "127.0.0.1:9" in session.view["lastRun"]["reason"]
    assert session.queued() == ["Keep me."]


async def test_odd_names_and_lone_surrogates_do_not_poison_the_session(open_session, model, workspace):
    session = await open_session()
    model.reply(bash("printf '\\xff'; touch $'caf\\xe9'"))
    await session.run("bad \ud83d text")
    assert session.view["steps"][0]["files"] == ["caf?"]
    await session("close")
    session = await open_session(session.id)
    assert (await session("rollback"))["applied"]
    await session.run()
    assert (list(workspace.iterdir()), session.view["lastRun"]["outcome"]) == ([], "done")


async def test_the_key_reaches_no_child_no_model_and_no_state_file(session, model, workspace, state_folder):
    (workspace / "secrets.txt").write_text(f"KEY={DUMMY_KEY}\n")
    model.reply(call("read_file", path="secrets.txt"), bash("env; cat secrets.txt"), call("search", pattern="KEY"))
    await session.run()
    assert "KEY=" in model.requests[1].text
    assert DUMMY_KEY not in model.requests[1].text
    files = [path for path in state_folder.glob("workspaces/*/sessions/**/*") if path.is_file()]
    assert files
    assert [path for path in files if DUMMY_KEY.encode() in path.read_bytes()] == []
    assert state_folder.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("name", "before", "runs"),
    [("local", "", True), ("local", "The file says: ", False), ("claude-sonnet-5-6", "", False)],
)
async def test_a_small_models_call_written_as_nothing_but_text_is_taken_as_meant(
    open_session, model, workspace, name, before, runs
):
    session = await open_session(model=name)
    model.reply(say(before + '{"name": "write_file", "arguments": {"path": "a", "content": "b"}}\n</tool_call>'))
    await session.run()
    assert ((workspace / "a").exists(), "write_file" in session.entries("reply")[0]["text"]) == (runs, not runs)


async def test_a_masked_key_is_not_written_over_the_real_one(session, model, workspace):
    (workspace / ".env").write_text(f"KEY={DUMMY_KEY}\n")
    model.reply(call("read_file", path=".env"))
    model.reply(write(".env", "KEY=[hidden key]\nDEBUG=1\n"))
    await session.run()
    assert (workspace / ".env").read_text() == f"KEY={DUMMY_KEY}\n"


async def test_a_small_model_is_told_of_a_call_in_its_prose_but_only_twice(open_session, model):
    session = await open_session(model="local")
    model.respond = lambda request: [say('I will use {"name": "list_files", "arguments": {}} now.')]
    await session.run()
    assert ["written as text" in request.tail_text for request in model.requests] == [False, True, True]
    assert session.view["steps"] == []


async def test_a_small_model_that_is_silent_after_an_error_is_asked_again(open_session, model):
    session = await open_session(model="local")
    model.reply(call("read_file", path="absent"))
    model.reply()
    await session.run()
    assert "A call failed" in model.requests[2].tail_text
    assert session.entries("reply")[-1]["text"] == "Done."


async def test_a_spending_limit_pauses_the_default_model_and_needs_a_price(open_session, model):
    session = await open_session(maxCost=0.1, model="local")
    with pytest.raises(Exception, match="No price is known for 'local'"):
        await session("start", text="Go.")
    session = await open_session(maxCost=0.1)
    model.reply(call("list_files"), input_tokens=60_000)
    await session("start", text="Go.")
    await session.until(lambda view: view["status"] == "paused")
    assert len(model.requests) == 1
