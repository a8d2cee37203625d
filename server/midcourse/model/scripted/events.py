"""A script as the events of a streamed reply."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from midcourse.core.content import Block
from midcourse.model.scripted.prompt import BYTES_PER_TOKEN, Prefix, signature
from midcourse.model.scripted.script import Call, Cut, Hold, Say, Script, StreamError, Think

Event = dict[str, Any]

_MAX_CHUNKS = 200


def events(script: Script, model: str, prompt: Prefix, usage: dict[str, int]) -> Iterator[Event | Hold]:
    message = {"id": f"msg_{os.urandom(8).hex()}", "type": "message", "role": "assistant", "model": model}
    yield {
        "type": "message_start",
        "message": {**message, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}},
    }
    yield {"type": "ping"}
    index = written = 0
    for part in script.parts:
        match part:
            case Hold():
                yield part
                continue
            case Cut():
                return
            case StreamError(kind):
                yield {"type": "error", "error": {"type": kind, "message": kind.replace("_", " ").capitalize()}}
                return
            case Say(text):
                yield from _block(index, {"type": "text", "text": ""}, _deltas("text_delta", "text", text))
            case Think(text):
                seal = {"type": "signature_delta", "signature": signature(prompt, text)}
                start = {"type": "thinking", "thinking": "", "signature": ""}
                yield from _block(index, start, [*_deltas("thinking_delta", "thinking", text), seal])
            case Call(id, name, text):
                deltas = _deltas("input_json_delta", "partial_json", text)
                yield from _block(index, {"type": "tool_use", "id": id, "name": name, "input": {}}, deltas)
        index += 1
        written += len(text)
    natural_stop = "tool_use" if any(isinstance(part, Call) for part in script.parts) else "end_turn"
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": script.stop_reason or natural_stop, "stop_sequence": None},
        "usage": {"output_tokens": 1 + written // BYTES_PER_TOKEN},
    }
    yield {"type": "message_stop"}


def _block(index: int, start: Block, deltas: Iterable[Event]) -> Iterator[Event]:
    yield {"type": "content_block_start", "index": index, "content_block": start}
    for delta in deltas:
        yield {"type": "content_block_delta", "index": index, "delta": delta}
    yield {"type": "content_block_stop", "index": index}


def _deltas(kind: str, key: str, text: str) -> list[Event]:
    """A word at a time, or several for a long text."""
    words = re.findall(r"\S+\s*|\s+", text)
    step = 1 + len(words) // _MAX_CHUNKS
    return [{"type": kind, key: "".join(words[at : at + step])} for at in range(0, len(words), step)]
