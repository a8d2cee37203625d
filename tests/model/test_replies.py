import json

import pytest

from midcourse.core.content import TokenUsage
from midcourse.model.scripted.script import call, raw_call, say, think
from tests.model.helpers import TASK, answered, ask, text


def rewrite_events(scripted, change):
    frame = scripted.frame
    scripted.frame = lambda event: b"".join(map(frame, change(event)))


async def test_a_reply_is_streamed_and_can_be_sent_back_as_it_is(scripted, model):
    scripted.reply(think(""), think("Look first."), say(" \n"), say("Café ☕ next."), call("bash", "a", command="ls"))
    shown = {"text": "", "thinking": ""}
    reply = await ask(model, on_text=lambda kind, words: shown.update({kind: shown[kind] + words}))

    assert shown == {"text": " \nCafé ☕ next.", "thinking": "Look first."}
    assert [block["type"] for block in reply.content] == ["thinking", "thinking", "text", "tool_use"]
    assert reply.content[-1] == {"type": "tool_use", "id": "a", "name": "bash", "input": {"command": "ls"}}
    assert (reply.stop_reason, reply.broken_calls) == ("tool_use", {})
    assert (await ask(model, answered(TASK, reply))).content == [text("Done.")]


@pytest.mark.parametrize("parts", [[], [say("  ")], [think("Hm.")], [think("Hm."), say("")]])
async def test_a_reply_that_says_nothing_has_no_content(scripted, model, parts):
    scripted.reply(*parts)
    assert (await ask(model)).content == []


@pytest.mark.parametrize(
    ("json_text", "stop_reason", "why"),
    [
        ('{"command": "rm -rf build/ca', "max_tokens", "length limit"),
        ("", "max_tokens", "length limit"),
        ('{"command": "ls', "model_context_window_exceeded", "length limit"),
        ('{"command": ls}', None, "not valid JSON"),
        ('{"command": "ls"} and more', None, "not valid JSON"),
        ('{"timeout": NaN}', None, "not valid JSON"),
        ('{"command": "\\ud800"}', None, "not valid JSON"),
        ('{"a":' + "[" * 5000, None, "not valid JSON"),
        ('["ls"]', None, "not a JSON object"),
    ],
    ids=range(9),
)
async def test_a_broken_call_keeps_no_part_of_its_input(scripted, model, json_text, stop_reason, why):
    scripted.reply(raw_call("bash", "", "whole"), raw_call("bash", json_text, "broken"), stop_reason=stop_reason)
    reply = await ask(model)

    assert [block["input"] for block in reply.content] == [{}, {}]
    assert list(reply.broken_calls) == ["broken"]
    assert why in reply.broken_calls["broken"]
    await ask(model, answered(TASK, reply))


async def test_a_call_completed_just_at_the_length_limit_is_whole(scripted, model):
    scripted.reply(call("bash", command="ls"), stop_reason="max_tokens")
    reply = await ask(model)
    assert (reply.content[0]["input"], reply.broken_calls, reply.stop_reason) == ({"command": "ls"}, {}, "max_tokens")


async def test_missing_repeated_and_odd_call_ids_are_made_unique(scripted, model):
    history, ids = TASK, []
    for _ in range(2):
        scripted.reply(*(call("bash", id) for id in ("call_0", "call_0", "", "functions.bash:0")))
        reply = await ask(model, history)
        history = answered(history, reply)
        ids += [block["id"] for block in reply.content]
    await ask(model, history)

    assert ids[0] == "call_0"
    assert len(set(ids)) == 8


async def test_calls_stop_a_reply_for_tool_use_whatever_a_local_server_says(scripted, model):
    scripted.reply(call("bash"), stop_reason="end_turn")
    assert (await ask(model)).stop_reason == "tool_use"


async def test_input_given_whole_at_the_start_of_a_call_is_kept(scripted, model):
    def whole(event):
        event.get("content_block", {})["input"] = {"command": "ls"}
        return [event]

    rewrite_events(scripted, whole)
    scripted.reply(raw_call("bash", ""))
    assert (await ask(model)).content[0]["input"] == {"command": "ls"}


async def test_surrogates_are_joined_across_events_or_replaced(scripted, model):
    def split(event):
        if event["type"] != "content_block_delta":
            return [event]
        return [{**event, "delta": {"type": "text_delta", "text": half}} for half in ("\ud83d", "\ude00 \udc80")]

    rewrite_events(scripted, split)
    shown = []
    reply = await ask(model, on_text=lambda kind, words: shown.append(words.encode()))
    assert reply.content == [text("😀 \ufffd")]
    assert len(shown) == 2


async def test_unknown_events_and_deltas_are_skipped(scripted, model):
    news = [{"type": "weather"}, {"type": "content_block_delta", "index": 0, "delta": {"type": "smell_delta"}}]
    rewrite_events(scripted, lambda event: [event, *news] if event["type"] == "content_block_start" else [event])
    assert (await ask(model)).content == [text("Done.")]


async def test_final_usage_replaces_early_usage_except_where_it_is_null(scripted, model):
    def count(event):
        if event["type"] == "message_delta":
            event["usage"] = json.loads('{"input_tokens": null, "output_tokens": 7, "cache_read_input_tokens": 3}')
        return [event]

    rewrite_events(scripted, count)
    scripted.reply(say("Hi."), input_tokens=100)
    assert (await ask(model)).usage == TokenUsage(input=100, output=7, cache_read=3)


WRITTEN = '{"name": "bash", "arguments": {"command": "ls"}}'


@pytest.mark.parametrize(
    ("said", "kinds"),
    [
        (f"```json\n{WRITTEN}\n```", ["tool_use"]),
        (f"I will look.\n<tool_call>{WRITTEN}</tool_call>\n<tool_call>{WRITTEN}", ["text", "tool_use", "tool_use"]),
        (f"You could send:\n{WRITTEN}", ["text"]),
        (f"The file says <tool_call>{WRITTEN}</tool_call>", ["text"]),
        (f"The file says:\n```\n<tool_call>{WRITTEN}</tool_call>\n```", ["text"]),
        (f"Like this:\n<tool_call>{WRITTEN}</tool_call>\nShall I?", ["text"]),
    ],
    ids=range(6),
)
async def test_a_small_models_written_call_counts_unless_it_may_be_a_quotation(scripted, model, said, kinds):
    scripted.reply(say(said))
    assert [block["type"] for block in (await ask(model, name="local")).content] == kinds
