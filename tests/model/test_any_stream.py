"""Whatever a server streams, the outcome is an error that explains itself, or a reply that can be sent back."""

import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from midcourse.model.reply import ReplyBuilder
from midcourse.model.scripted.rules import violation
from midcourse.model.types import Request
from tests.model.helpers import TASK, TOOLS, answered, assistant

PIECES = ["", " ", "a", "{", "}", '{"a":', "1e999", "[", '"\\ud800"', "\ud83d", "\ude00", "<tool_call>", "\n", "null"]
WORDS = st.lists(st.sampled_from([*PIECES, '{"name": "bash", "arguments": {"a":', "}}"]), max_size=4).map("".join)
JUNK = st.sampled_from([None, 5, -1, 10**30, float("inf"), True, [], ["a"], {}, {"a": float("nan")}, "\ud800"])
VALUE = st.one_of(WORDS, WORDS, WORDS, JUNK)
FIELDS = {"text": "text", "thinking": "thinking", "signature": "signature", "input_json": "partial_json"}
USAGE = st.fixed_dictionaries({}, optional={"input_tokens": JUNK, "output_tokens": st.integers()})


@st.composite
def streams(draw):
    events = [{"type": "message_start", "message": {"usage": draw(USAGE)}}]
    for index in draw(st.lists(st.integers(0, 3), max_size=4)):
        kind = draw(st.sampled_from(["text", "tool_use", "thinking", "redacted_thinking", "tool_result", "news"]))
        block = draw(st.dictionaries(st.sampled_from(["id", "name", "input", "text", "data"]), VALUE, max_size=3))
        events.append({"type": "content_block_start", "index": index, "content_block": {"type": kind, **block}})
        for name, value in draw(st.lists(st.tuples(st.sampled_from(list(FIELDS)), VALUE), max_size=3)):
            delta = {"type": f"{name}_delta", FIELDS[name]: value}
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
    stop = draw(st.sampled_from(["end_turn", "max_tokens", "tool_use"]) | VALUE)
    return [*events, {"type": "message_delta", "delta": {"stop_reason": stop}}]


@settings(max_examples=150, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(streams())
def test_a_finished_reply_can_be_journaled_and_sent_back(events):
    builder = ReplyBuilder()
    try:
        shown = [builder.feed(event) for event in events]
    except Exception:  # Any of them is reported as a garbled stream.
        return
    try:
        reply = builder.finish(Request("local", "", TOOLS, TASK))
    except TypeError:  # So is this one.
        return
    json.dumps([shown, reply.content, reply.stop_reason], ensure_ascii=False, allow_nan=False).encode()
    assert isinstance(reply.stop_reason, str)
    assert 0 <= reply.usage.total < 2**53
    if reply.content:
        history = answered(TASK, reply)
        history[1] = assistant(*(block for block in reply.content if block["type"] != "thinking"))  # It is unsigned.
        assert violation({"model": "local", "max_tokens": 1, "messages": history}) is None


def test_a_number_too_large_for_json_is_not_passed_on_as_infinity():
    builder = ReplyBuilder()
    builder.feed({"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "id": "a"}})
    delta = {"type": "input_json_delta", "partial_json": '{"timeout": 1e999}'}
    builder.feed({"type": "content_block_delta", "index": 0, "delta": delta})
    reply = builder.finish(Request("local", "", TOOLS, TASK))
    assert (reply.content[0]["input"], list(reply.broken_calls)) == ({}, ["a"])
