import socket

import pytest

from midcourse.model.client import Model
from midcourse.model.scripted.script import Failure, Hold, call, cut, say, stream_error
from midcourse.model.scripted.server import ScriptedModel
from midcourse.model.types import Endpoint
from tests.model.helpers import KEY, MODEL, ask, failure, text, user

SPEND_CAP = {"error_code": "enforced_spend_limit_reached"}


@pytest.mark.parametrize(
    ("status", "fields", "kind", "words"),
    [
        (400, {"message": "max_tokens: too big"}, "fatal", "max_tokens: too big"),
        (400, {"message": "messages.1.content.0: Invalid `signature` in `thinking` block"}, "fatal", "new session"),
        (400, {"message": "Your credit balance is too low"}, "fatal", "add credit"),
        (400, {"message": "Input is too long for requested model."}, "too_long", "too long"),
        (400, {"message": "Too much media: 0 document pages + 101 images > 100"}, "too_long", "too long"),
        (400, {"details": {"error_code": "request_json_values_limit_exceeded"}}, "too_long", "too long"),
        (401, {}, "fatal", "ANTHROPIC_API_KEY"),
        (402, {}, "fatal", "add credit"),
        (403, {}, "fatal", "ANTHROPIC_API_KEY"),
        (404, {"message": f"model: {MODEL}"}, "fatal", "Choose another with --model"),
        (404, {}, "fatal", "--base-url"),
        (307, {}, "fatal", "--base-url"),
        (408, {}, "transient", "Try again"),
        (413, {}, "too_long", "too long"),
        (429, {}, "transient", "rate limit"),
        (429, {"details": SPEND_CAP}, "fatal", "Raise its limit"),
        (500, {}, "transient", "Try again"),
        (529, {}, "transient", "overloaded"),
    ],
)
async def test_an_http_error_is_classified_and_not_retried(scripted, model, status, fields, kind, words):
    scripted.fail(status, **fields)
    error = await failure(model)
    assert (error.kind, len(scripted.requests)) == (kind, 1)
    assert words in str(error)


@pytest.mark.parametrize(("header", "seconds"), [(None, None), (0, 0), (2.5, 2.5), (-1, None), ("nan", None)])
async def test_retry_after_is_passed_on_when_it_is_a_time(scripted, model, header, seconds):
    scripted.fail(429, retry_after=header)
    assert (await failure(model)).retry_after == seconds


@pytest.mark.parametrize(
    ("status", "headers", "kind", "seconds"),
    [
        (503, {"x-should-retry": "false"}, "fatal", None),
        (403, {"x-should-retry": "true", "retry-after-ms": "250", "retry-after": "1"}, "transient", 0.25),
    ],
)
async def test_the_servers_word_on_retrying_is_obeyed(scripted, model, status, headers, kind, seconds):
    scripted.respond = lambda request: Failure(status, headers=headers | {"request-id": "req_7"})
    error = await failure(model)
    assert (error.kind, error.retry_after) == (kind, seconds)
    assert "request req_7" in str(error)


@pytest.mark.parametrize(("type", "words"), [("invalid_request_error", "rejected"), ("billing_error", "add credit")])
async def test_an_error_in_mid_stream_that_would_only_recur_is_fatal(scripted, model, type, words):
    scripted.reply(stream_error(type))
    error = await failure(model)
    assert (error.kind, words in str(error)) == ("fatal", True)


async def test_a_reply_that_broke_a_schema_is_dropped_with_its_calls(scripted, model):
    scripted.reply(call("bash"), stop_reason="schema_enforcement_failed")
    assert (await failure(model)).kind == "transient"


@pytest.mark.parametrize(("ending", "words"), [(cut(), "cut short"), (stream_error(), "Overloaded")])
async def test_an_unfinished_reply_is_never_returned(scripted, model, ending, words):
    scripted.reply(say("I will"), call("bash", command="ls"), ending)
    error = await failure(model)
    assert error.kind == "transient"
    assert words in str(error)
    assert (await ask(model)).content == [text("Done.")]


async def test_a_connection_lost_in_mid_reply_is_transient():
    with ScriptedModel() as server:
        server.reply(say("Hello"), Hold())
        async with Model(Endpoint(base_url=server.url)) as model:
            error = await failure(model, on_text=lambda *_: server.__exit__())
    assert error.kind == "transient"
    assert "broke" in str(error)


async def test_a_stalled_stream_is_given_up(scripted):
    scripted.reply(say("Hello"), Hold())
    async with Model(Endpoint(base_url=scripted.url), stall_seconds=0.2) as model:
        error = await failure(model)
    assert error.kind == "transient"
    assert "stalled" in str(error)


@pytest.mark.parametrize(
    "data",
    [
        b"{not json",
        b'"\xff"',
        b'{"type": "message_start"}',
        b'{"type": "content_block_start"}',
        b'{"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": 5}}',
        b'{"type": "content_block_start", "index": 9, "content_block": {"type": "tool_use", "name": 5}}',
        b'{"type": "content_block_delta", "index": 9, "delta": {"type": "text_delta", "text": "a"}}',
    ],
)
async def test_a_garbled_stream_is_transient(scripted, model, data):
    frame = scripted.frame
    scripted.frame = lambda event: b"event: x\ndata: %b\n\n" % data if event["type"] == "ping" else frame(event)
    error = await failure(model)
    assert error.kind == "transient"
    assert "could not be read" in str(error)


async def test_a_closed_port_is_unreachable_and_its_password_is_not_shown():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        async with Model(Endpoint(base_url=f"http://me:hunter2@{address}")) as model:
            error = await failure(model)
    assert error.kind == "unreachable"
    assert f"http://{address}" in str(error)
    assert "hunter2" not in str(error)


async def test_a_base_url_that_ends_in_v1_is_pointed_out(scripted):
    async with Model(Endpoint(base_url=f"{scripted.url}/v1/")) as model:
        assert "must not include /v1" in str(await failure(model))


async def test_a_servers_words_are_quoted_on_one_short_line_without_the_key(scripted, model):
    scripted.fail(401, message=f"Bad key\n{KEY}\x1b[2J\ud800" + "!" * 10_000)
    message = str(await failure(model))
    assert "Bad key [key]" in message
    assert message.isprintable()
    assert len(message) < 600


async def test_a_request_over_the_size_limit_is_not_uploaded(scripted, model):
    error = await failure(model, messages=[user(text("x" * 32_000_000))])
    assert (error.kind, scripted.requests) == ("too_long", [])


async def test_the_context_window_is_learned_from_a_prompt_that_is_too_long(scripted, model):
    scripted.context_limit = 1000
    assert (await failure(model, messages=[user(text("word " * 2000))])).kind == "too_long"
    assert (model.context_window(MODEL), model.context_window("claude-opus-5-6")) == (1000, 200_000)


async def test_the_context_window_is_learned_from_llama_cpp(scripted, model):
    scripted.fail(400, message="request (5000 tokens) exceeds the available context size (4096 tokens), try more")
    assert (await failure(model, name="local")).kind == "too_long"
    assert model.context_window("local") == 4096
