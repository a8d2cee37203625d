"""What the Messages API rejects with a 400."""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from midcourse.core.content import Block
from midcourse.model.scripted.prompt import blocks_of, prefixes, signature

MAX_BREAKPOINTS = 4
_TOOL_ID = re.compile(r"[a-zA-Z0-9_-]+")
_TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,128}")
_PROPERTY = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_THINKING = ("thinking", "redacted_thinking")
_BLOCK_TYPES = {
    "user": ("text", "image", "document", "tool_result"),
    "assistant": ("text", "tool_use", *_THINKING),
}

Body = dict[str, Any]


def violation(body: Body) -> str | None:
    """The first reason to reject this request, if there is one."""
    try:
        rules = (_envelope, _tools, _content, _pairing, _breakpoints, _signatures)
        return next((problem for rule in rules for problem in rule(body)), None)
    except UnicodeEncodeError:
        return "The request body is not valid JSON: it holds a lone surrogate"
    except KeyError as missing:
        return f"{missing.args[0]}: Field required"
    except (TypeError, AttributeError) as error:
        return f"A field has the wrong type: {error}"


def _envelope(body: Body) -> Iterator[str]:
    json.dumps(body, ensure_ascii=False).encode()
    if not body["model"]:
        yield "model: String should have at least 1 character"
    if body["max_tokens"] < 1:
        yield "max_tokens: Input should be greater than or equal to 1"
    yield from (f"{name}: Extra inputs are not permitted" for name in body.keys() & {"temperature", "top_p", "top_k"})
    if not body["messages"]:
        yield "messages: at least one message is required"
    elif body["messages"][-1]["role"] != "user":
        yield "This model does not support assistant message prefill. The conversation must end with a user message."
    if any(not block["text"].strip() for block in blocks_of(body.get("system"))):
        yield "system: text content blocks must contain non-whitespace text"


def _tools(body: Body) -> Iterator[str]:
    tools = body.get("tools", [])
    for index, tool in enumerate(tools):
        if not _TOOL_NAME.fullmatch(tool["name"]):
            yield f"tools.{index}.name: String should match pattern '^{_TOOL_NAME.pattern}$'"
        if tool["input_schema"]["type"] != "object":
            yield f"tools.{index}.input_schema.type: Input should be 'object'"
        if tool["input_schema"].keys() & {"oneOf", "allOf", "anyOf"}:
            yield f"tools.{index}.input_schema: oneOf, allOf and anyOf are not supported at the top level"
        if not all(map(_PROPERTY.fullmatch, tool["input_schema"].get("properties") or ())):
            yield f"tools.{index}.input_schema.properties: Property keys should match pattern '^{_PROPERTY.pattern}$'"
    if len({tool["name"] for tool in tools}) < len(tools):
        yield "tools: Tool names must be unique."


def _content(body: Body) -> Iterator[str]:
    for index, turn in enumerate(body["messages"]):
        if turn["role"] not in _BLOCK_TYPES:
            yield f"messages.{index}.role: Input should be 'user' or 'assistant'"
        if not turn["content"]:
            yield f"messages.{index}: all messages must have non-empty content"
        blocks = blocks_of(turn["content"])
        for place, block in enumerate(blocks):
            where = f"messages.{index}.content.{place}"
            if block["type"] not in _BLOCK_TYPES[turn["role"]]:
                yield f"{where}: `{block['type']}` blocks are not allowed in `{turn['role']}` messages"
            yield from (f"{where}: {problem}" for problem in _block(block))
        if blocks[-1]["type"] in _THINKING:
            yield f"messages.{index}: The final block in an assistant message cannot be `thinking`."


def _block(block: Block) -> Iterator[str]:
    match block["type"]:
        case "text" if not block["text"].strip():
            yield "text content blocks must contain non-whitespace text"
        case "tool_use" if not _TOOL_ID.fullmatch(block["id"]):
            yield f"tool_use.id: String should match pattern '^{_TOOL_ID.pattern}$'"
        case "tool_use" if not block["name"]:
            yield "tool_use.name: String should have at least 1 character"
        case "tool_use" if not isinstance(block["input"], dict):
            yield "tool_use.input: Input should be a valid dictionary"
        case "tool_result" if block.get("is_error") and not block.get("content"):
            yield "tool_result: content cannot be empty if `is_error` is true"
        case "tool_result" if isinstance(block.get("content"), list):
            for inner in block["content"]:
                if block.get("is_error") and inner["type"] != "text":
                    yield "tool_result: all content must be type `text` if `is_error` is true"
                yield from _block(inner)
        case "thinking" | "redacted_thinking" if "cache_control" in block:
            yield "thinking.cache_control: Extra inputs are not permitted"


def _pairing(body: Body) -> Iterator[str]:
    seen: set[str] = set()
    unanswered: list[str] = []
    # The API joins neighbouring messages of one role.
    for role, group in groupby(enumerate(body["messages"]), key=lambda item: item[1]["role"]):
        turns = list(group)
        where = f"messages.{turns[0][0]}"
        for block in (block for _, turn in turns for block in blocks_of(turn["content"])):
            if block["type"] == "tool_use":
                if block["id"] in seen:
                    yield f"{where}: `tool_use` ids must be unique: {block['id']}"
                seen.add(block["id"])
                unanswered.append(block["id"])
            elif block["type"] == "tool_result":
                if block["tool_use_id"] not in unanswered:
                    yield (
                        f"{where}: unexpected `tool_use_id` found in `tool_result` blocks: {block['tool_use_id']}. "
                        "Each `tool_result` block must answer its own `tool_use` block in the previous message."
                    )
                unanswered.remove(block["tool_use_id"])
            elif role == "user" and unanswered:
                break
        if role == "user" and unanswered:
            yield (
                f"{where}: `tool_use` ids were found without `tool_result` blocks immediately after: "
                f"{', '.join(unanswered)}. Results must come first in the next message."
            )


def _breakpoints(body: Body) -> Iterator[str]:
    blocks = [body, *body.get("tools", []), *blocks_of(body.get("system"))]
    blocks += [block for turn in body["messages"] for block in blocks_of(turn["content"])]
    if (count := sum("cache_control" in block for block in blocks)) > MAX_BREAKPOINTS:
        yield f"A maximum of {MAX_BREAKPOINTS} blocks with cache_control may be provided. Found {count}."


def _signatures(body: Body) -> Iterator[str]:
    turns = [blocks_of(turn["content"]) for turn in body["messages"]]
    if not any(block["type"] == "thinking" for blocks in turns for block in blocks):
        return
    prompt = prefixes(body)
    start = len(prompt) - sum(map(len, turns))
    for index, blocks in enumerate(turns):
        for place, block in enumerate(blocks):
            if block["type"] == "thinking" and block["signature"] != signature(prompt[start - 1], block["thinking"]):
                yield (
                    f"messages.{index}.content.{place}: Invalid `signature` in `thinking` block. "
                    "The block, the system prompt, the tools or an earlier message has changed since it was made."
                )
        start += len(blocks)
