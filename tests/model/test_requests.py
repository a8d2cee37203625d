import copy

import pytest

from midcourse.model.client import Model
from midcourse.model.scripted.script import call, think
from midcourse.model.scripted.server import ScriptedModel
from midcourse.model.types import Endpoint, Request
from tests.model.helpers import MODEL, TASK, answered, ask, assistant, failure, result, text, use, user

SUMMARIZED = {"type": "adaptive", "display": "summarized"}


@pytest.mark.parametrize("calls", [1, 30])
async def test_each_request_reads_all_of_the_last_one_from_the_cache(scripted, model, calls):
    scripted.respond = lambda request: [think("Next."), *(call("bash") for _ in range(calls))]
    history, sent = TASK, 0
    for _ in range(4):
        before = copy.deepcopy(history)
        reply = await ask(model, history)
        assert history == before
        assert (reply.usage.cache_read, reply.usage.input) == (sent, 0)
        sent = reply.usage.cache_read + reply.usage.cache_write
        history = answered(history, reply)


async def test_a_steer_added_to_the_last_turn_keeps_the_cache(model):
    history = [*TASK, assistant(use("a"))]
    first = await ask(model, [*history, user(result("a"))])
    second = await ask(model, [*history, user(result("a"), text("Not that file."))])
    assert second.usage.cache_read == first.usage.cache_write > 0


async def test_a_request_needs_no_system_prompt_tools_or_blocks(scripted, model):
    await model.ask(Request(MODEL, "", [], [{"role": "user", "content": "Hello."}], max_tokens=50), print)
    request = scripted.requests[0]
    assert (request.text, request.body["max_tokens"]) == ("Hello.", 50)
    assert not {"system", "tools"} & request.body.keys()


async def test_a_lone_surrogate_in_the_history_does_not_stop_the_session(scripted, model):
    await ask(model, [user(text("caf\udce9.txt é"))])
    assert scripted.requests[0].text == "caf?.txt é"


@pytest.mark.parametrize(
    ("name", "thinking", "effort"),
    [
        ("claude-sonnet-5-6", SUMMARIZED, "xhigh"),
        ("us.anthropic.claude-opus-4-6-v1", SUMMARIZED, "high"),
        ("anthropic/claude-sonnet-4.6", SUMMARIZED, "high"),
        ("claude-opus-4-5@20251101", None, "high"),
        ("claude-haiku-4-5-20251001", None, None),
        ("claude-sonnet-4-20250514", None, None),
        ("claude-3-5-haiku-20241022", None, None),
        ("qwen3-coder:30b", None, None),
    ],
)
async def test_thinking_and_effort_are_sent_only_where_they_are_supported(scripted, model, name, thinking, effort):
    await ask(model, name=name, effort="xhigh")
    body = scripted.requests[0].body
    assert body.get("thinking") == thinking
    assert body.get("output_config") == (effort and {"effort": effort})


async def test_an_unknown_effort_is_refused_before_any_request(scripted, model):
    error = await failure(model, effort="extreme")
    assert (error.kind, scripted.requests) == ("fatal", [])
    assert "low, medium, high" in str(error)


@pytest.mark.parametrize(
    ("complaint", "dropped", "kept"),
    [
        ("thinking: Extra inputs are not permitted", "thinking", "output_config"),
        ("adaptive thinking is not supported on this model", "thinking", "output_config"),
        ("output_config: Extra inputs are not permitted", "output_config", "thinking"),
    ],
)
async def test_a_setting_that_a_gateway_rejects_is_left_out_from_then_on(scripted, model, complaint, dropped, kept):
    scripted.fail(400, message=complaint)
    scripted.fail(400, message=complaint)
    error = await failure(model, effort="low")
    assert (error.kind, error.retry_after) == ("transient", 0)
    assert (await failure(model, effort="low")).kind == "fatal"
    assert {dropped, kept} & scripted.requests[1].body.keys() == {kept}


async def test_llama_cpp_gets_a_steer_in_its_own_message_on_a_new_connection():
    steered = [*TASK, assistant(use("a")), user(result("a"), text("Not that file."))]
    with ScriptedModel(name="llama.cpp") as server:
        async with Model(Endpoint(base_url=server.url)) as model:
            for history in (TASK, steered, steered):
                await ask(model, history)

    shapes = [[block["type"] for block in turn["content"]] for turn in server.requests[1].messages]
    assert shapes == [["text"], ["tool_use"], ["tool_result"], ["text"]]
    assert len({request.port for request in server.requests}) == 3
    assert server.rejections == []


async def test_other_servers_get_a_steer_after_the_results_on_the_same_connection(scripted, model):
    await ask(model)
    await ask(model, [*TASK, assistant(use("a")), user(result("a"), text("Not that file."))])
    first, second = scripted.requests
    assert (len(second.messages), second.port) == (3, first.port)
