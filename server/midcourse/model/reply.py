"""The events of a stream, gathered into a reply that the API will accept when it is sent back."""

import json
import re
import uuid
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import from_json

from midcourse.core.content import Block, TokenUsage
from midcourse.model.body import blocks_of, encode
from midcourse.model.small_models import written_calls
from midcourse.model.traits import may_be_small
from midcourse.model.types import ModelError, Reply, Request, TextKind

_DELTA_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}
_USAGE_FIELDS = {
    "input_tokens": "input",
    "output_tokens": "output",
    "cache_read_input_tokens": "cache_read",
    "cache_creation_input_tokens": "cache_write",
}
_MOST_TOKENS = 2**31
_OUT_OF_ROOM = ("max_tokens", "model_context_window_exceeded")
_TOOL_ID = re.compile(r"[a-zA-Z0-9_-]+")
_CUT = "The reply reached its length limit before this call's input was complete. Send it again in smaller pieces."


@dataclass(slots=True)
class _Draft:
    start: Block
    pieces: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def joined(self, name: str) -> str:
        return _well_formed((self.start.get(name) or "") + "".join(self.pieces[name]))


class ReplyBuilder:
    def __init__(self) -> None:
        self.complete = False
        self._drafts: dict[int, _Draft] = {}
        self._usage: dict[str, int] = {}
        self._stop_reason = "end_turn"

    @property
    def usage(self) -> TokenUsage:
        return TokenUsage(**self._usage)

    def feed(self, event: dict[str, Any]) -> tuple[TextKind, str] | None:
        """Returns the words to show, if the event has any. Unknown events and blocks are skipped."""
        match event:
            case {"type": "content_block_delta", "index": int(index), "delta": {"type": kind} as delta}:
                if name := _DELTA_FIELDS.get(kind):
                    self._drafts[index].pieces[name].append(delta.get(name) or "")
                    return _visible(delta)
            case {"type": "content_block_start", "index": int(index), "content_block": {"type": str()} as block}:
                self._drafts[index] = _Draft(block)
                return _visible(block)
            case {"type": "message_start"}:
                self._count(event["message"].get("usage"))
            case {"type": "message_delta"}:
                self._stop_reason = _well_formed(event["delta"].get("stop_reason") or self._stop_reason)
                self._count(event.get("usage"))
            case {"type": "message_stop"}:
                self.complete = True
            case {"type": "content_block_start" | "content_block_delta"}:
                raise ValueError("an event lacks its index or its content")
        return None

    def finish(self, request: Request) -> Reply:
        if self._stop_reason == "schema_enforcement_failed":
            raise ModelError("The reply did not match a tool's schema, so it was dropped. Try again.", "transient")
        content: list[Block] = []
        broken: dict[str, str] = {}
        taken = {block["id"] for turn in request.messages for block in blocks_of(turn) if block["type"] == "tool_use"}
        drafts = [each for draft in self._drafts.values() for each in _as_meant(draft, request)]
        for draft in drafts:
            match draft.start["type"]:
                case "text":
                    if (text := draft.joined("text")).strip():
                        content.append({"type": "text", "text": text})
                case "thinking":
                    thinking, signature = draft.joined("thinking"), draft.joined("signature")
                    content.append({"type": "thinking", "thinking": thinking, "signature": signature})
                case "tool_use":
                    id = _unique_id(draft.start.get("id"), taken)
                    input, problem = _input(draft, maybe_cut=draft is drafts[-1] and self._stop_reason in _OUT_OF_ROOM)
                    name = draft.joined("name") or "unnamed"
                    content.append({"type": "tool_use", "id": id, "name": name, "input": input})
                    if problem:
                        broken[id] = problem
                case "redacted_thinking":
                    content.append({"type": "redacted_thinking", "data": draft.joined("data")})
        # The API rejects a message that ends in thinking.
        while content and content[-1]["type"] in ("thinking", "redacted_thinking"):
            content.pop()
        stop_reason = self._stop_reason
        if stop_reason == "end_turn" and any(block["type"] == "tool_use" for block in content):
            stop_reason = "tool_use"
        return Reply(content, stop_reason, self.usage, broken)

    def _count(self, usage: dict[str, Any] | None) -> None:
        for theirs, ours in _USAGE_FIELDS.items():
            if usage and usage.get(theirs) is not None:
                self._usage[ours] = min(max(int(usage[theirs]), 0), _MOST_TOKENS)


def _as_meant(draft: _Draft, request: Request) -> list[_Draft]:
    if draft.start["type"] != "text" or not may_be_small(request.model):
        return [draft]
    prose, calls = written_calls(draft.joined("text"), [tool["name"] for tool in request.tools])
    uses = [_Draft({"type": "tool_use", "name": name, "input": input}) for name, input in calls]
    return [_Draft({"type": "text", "text": prose}), *uses]


def _visible(source: Block) -> tuple[TextKind, str] | None:
    kinds: tuple[TextKind, ...] = ("text", "thinking")
    return next(((kind, _well_formed(source[kind])) for kind in kinds if source.get(kind)), None)


def _well_formed(text: str) -> str:
    """Joins a surrogate pair that was split between two events, and replaces a lone half."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unique_id(given: object, taken: set[str]) -> str:
    """Local servers leave ids out, or number each reply's calls from zero."""
    id = given if isinstance(given, str) and _TOOL_ID.fullmatch(given) and given not in taken else None
    id = id or f"toolu_{uuid.uuid4().hex[:16]}"
    taken.add(id)
    return id


def _input(draft: _Draft, maybe_cut: bool) -> tuple[dict[str, Any], str | None]:
    """A call's input, or why there is none. A part of it is never passed off as the whole."""
    text = draft.joined("partial_json").strip()
    if not text and maybe_cut and not draft.start.get("input"):
        return {}, _CUT
    try:
        value = from_json(text or encode(draft.start.get("input") or {}), allow_inf_nan=False, cache_strings=False)
        json.dumps(value, allow_nan=False)  # 1e999 is read as infinity.
    except ValueError as error:
        return {}, _CUT if maybe_cut else f"This call's input is not valid JSON ({error}). Send it again."
    if not isinstance(value, dict):
        return {}, "This call's input is not a JSON object. Send it again as one."
    return value, None
