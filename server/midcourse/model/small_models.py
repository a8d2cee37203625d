"""The slips of small local models: a call written out as text, and silence after an error."""

import json
import re
from collections.abc import Container
from typing import Any

from midcourse.model.traits import may_be_small

CALL_IN_WORDS = "Your reply has a tool call written as text, so nothing ran. If you meant it, call the tool now."
SILENT_AFTER_ERROR = "A call failed and you said nothing. Read its error and try again, or tell the user what is wrong."

WrittenCall = tuple[str, dict[str, Any]]

_BETWEEN = re.compile(r"(?:\s|</?tool_call>|```(?:json)?)*")
_TAG_ON_ITS_LINE = re.compile(r"^<tool_call>", re.MULTILINE)
_NAME = re.compile(r'"name"\s*:\s*"([\w-]+)"\s*,\s*"(?:arguments|parameters|input)"')


def written_calls(text: str, tools: Container[str]) -> tuple[str, list[WrittenCall]]:
    """The prose, and the calls that end the text. A call that may only be quoted stays prose.

    After prose, only a `<tool_call>` tag that starts a line outside a code block counts.
    """
    if calls := _only_calls(text, tools):
        return "", calls
    if tag := _TAG_ON_ITS_LINE.search(text):
        prose = text[: tag.start()]
        if prose.count("```") % 2 == 0 and (calls := _only_calls(text[tag.start() :], tools)):
            return prose, calls
    return text, []


def nudge(model: str, said: str, tools: Container[str], after_error: bool) -> str | None:
    """What to tell a model whose reply has no calls, if it has probably not finished."""
    if not may_be_small(model):
        return None
    if any(name in tools for name in _NAME.findall(said)):
        return CALL_IN_WORDS
    return SILENT_AFTER_ERROR if after_error and not said.strip() else None


def _only_calls(text: str, tools: Container[str]) -> list[WrittenCall]:
    calls, decoder, at = [], json.JSONDecoder(strict=False), 0
    while (gap := _BETWEEN.match(text, at)) and gap.end() < len(text):
        try:
            value, at = decoder.raw_decode(text, gap.end())
        except (ValueError, RecursionError):
            return []
        match value:
            case {"name": str(name), "arguments": dict(arguments)} if name in tools:
                calls.append((name, arguments))
            case _:
                return []
    return calls
