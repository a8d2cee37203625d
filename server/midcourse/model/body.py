"""A request as the body that is sent. Whatever is added goes on copies: the history is never changed."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from midcourse.core.content import Block, Turn
from midcourse.model.traits import Traits
from midcourse.model.types import EFFORTS, ModelError, Request

_BREAKPOINT = {"cache_control": {"type": "ephemeral"}}


def build_body(request: Request, traits: Traits, results_apart: bool = False) -> dict[str, Any]:
    messages = list(_results_apart(request.messages) if results_apart else request.messages)
    _add_breakpoints(messages)
    body: dict[str, Any] = {
        "model": request.model,
        "max_tokens": min(request.max_tokens or traits.max_output, traits.max_output),
        "stream": True,
    }
    if traits.adaptive_thinking:
        # Without a summary the model's progress notes are empty, and nobody can steer what they cannot see.
        body["thinking"] = {"type": "adaptive", "display": "summarized"}
    if request.effort and request.effort not in EFFORTS:
        raise ModelError(f"There is no effort {request.effort!r}. Choose one of: {', '.join(EFFORTS)}.", "fatal")
    if request.effort and (effort := traits.effort(request.effort)):
        body["output_config"] = {"effort": effort}
    if request.tools:
        body["tools"] = list(request.tools)
    if request.system.strip():
        body["system"] = [{"type": "text", "text": request.system, **_BREAKPOINT}]
    body["messages"] = messages
    return body


def encode(body: dict[str, Any]) -> bytes:
    try:
        return to_json(body)
    except PydanticSerializationError:
        # A lone surrogate, as from a file name that is not UTF-8, would otherwise fail every later request too.
        return json.dumps(body, ensure_ascii=False).encode(errors="replace")


def blocks_of(turn: Turn) -> list[Block]:
    content: str | list[Block] = turn["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _add_breakpoints(messages: list[Turn]) -> None:
    """Mark where this request ends, and where the last one did.

    The cache is searched only 20 blocks back from a breakpoint, and one reply with its results may hold more.
    """
    last = len(messages) - 1
    earlier_ends = (at - 1 for at in range(last, 0, -1) if messages[at]["role"] != messages[at - 1]["role"] == "user")
    for at in {last, next(earlier_ends, last)}:
        if at >= 0 and (blocks := blocks_of(messages[at])):
            messages[at] = {**messages[at], "content": [*blocks[:-1], {**blocks[-1], **_BREAKPOINT}]}


def _results_apart(messages: Sequence[Turn]) -> Iterator[Turn]:
    """llama.cpp moves a message's text ahead of its tool results, where the model overlooks a steer."""
    for turn in messages:
        blocks = blocks_of(turn)
        results = sum(block["type"] == "tool_result" for block in blocks)
        if 0 < results < len(blocks):
            yield {**turn, "content": blocks[:results]}
            yield {**turn, "content": blocks[results:]}
        else:
            yield turn
