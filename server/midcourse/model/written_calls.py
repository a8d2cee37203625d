"""Calls that a small model wrote out as text, so that its server did not recognise them."""

import json
import re
from collections.abc import Container
from typing import Any

_BETWEEN = re.compile(r"(?:\s|</?tool_call>)*")


def written_calls(text: str, tools: Container[str]) -> list[tuple[str, dict[str, Any]]]:
    """Each name and input, if the text holds nothing but calls to these tools. A call quoted in prose is not one."""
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
