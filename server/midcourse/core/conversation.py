"""One agent's history with the model.

`turns` is append-only, alternates user and assistant, and ends with a reply. What has happened since is the tail: the
results of that reply's calls, then the inputs. Only the tail is rebuilt, and it always answers every call.
"""

import json
import re
from dataclasses import dataclass, field, replace
from typing import Any

from midcourse.core.content import Attachment, Block, Image, Turn
from midcourse.core.events import Message
from midcourse.core.limits import headline, sendable

CHARS_PER_TOKEN = 4
IMAGE_CHARS = 2500 * CHARS_PER_TOKEN
_TAGS = re.compile(r"<(?=/?(?:harness|report))")
NEVER_RAN = "Not run: the run ended first."


@dataclass(frozen=True, slots=True)
class Call:
    """`turn` is the place in `turns` of the reply that made it, as of `epoch`."""

    id: str
    name: str
    input: dict[str, Any]
    turn: int = 0
    epoch: int = 0

    @property
    def label(self) -> str:
        """For the user, where it has no step to give it a title."""
        subject = next((self.input[key] for key in ("path", "command", "task") if key in self.input), "")
        return f"{self.name} {headline(str(subject), 80)}".strip()


@dataclass(frozen=True, slots=True)
class Result:
    text: str
    is_error: bool = False
    image: Image | None = None


@dataclass(frozen=True, slots=True)
class Input:
    """A user's message, or else a notice. `steer` is its number at the gate, if it shut the gate."""

    message: Message | None = None
    notice: str = ""
    steer: int | None = None
    wakes: bool = False
    report: str = ""


@dataclass
class Conversation:
    system: str = ""
    tools: list[Block] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    carried: list[Block] = field(default_factory=list)
    """The start of a user turn that no reply follows."""
    calls: dict[str, Call] = field(default_factory=dict)
    results: dict[str, Result] = field(default_factory=dict)
    inputs: list[Input] = field(default_factory=list)
    epoch: int = 0
    """Rises when turns are renumbered."""
    measured_tokens: int = 0
    _chars: int = 0
    _sized_turns: int = 0

    def tail(self, steer_notice: str | None = None, *, notice_first: bool = False) -> list[Block]:
        blocks = self.carried + [_result_block(call, self.results.get(call)) for call in self.calls]
        notice = [notice_block(steer_notice)] if steer_notice else []
        for before, each in zip([Input(), *self.inputs], self.inputs, strict=False):
            if notice_first and each.steer and notice:
                blocks, notice = blocks + notice, []
            elif before.message and each.message:
                blocks.append(notice_block("Then the user said:"))  # Ollama joins text blocks with nothing between.
            blocks += message_blocks(each.message) if each.message else [notice_block(each.notice)]
            if each.report:
                blocks.append(text_block(f"<report>{_TAGS.sub('<_', each.report)}</report>"))
        return blocks + notice or [notice_block("Go on.")]

    def tokens(self, tail: list[Block]) -> int:
        """About how large the next request is."""
        self._chars += size(self.turns[self._sized_turns :])
        self._sized_turns = len(self.turns)
        known = max(self.measured_tokens, (self._chars + len(self.system)) // CHARS_PER_TOKEN)
        return known + size(tail) // CHARS_PER_TOKEN

    def answer(self, call_id: str, result: Result) -> None:
        if earlier := self.results.get(call_id):
            result = Result(f"{earlier.text}\n\n{result.text}", earlier.is_error, result.image or earlier.image)
        self.results[call_id] = result

    def reply(self, sent: list[Block], inputs: int, content: list[Block]) -> list[Input]:
        """Close the tail, and return the inputs that it delivered."""
        delivered, self.inputs = self.inputs[:inputs], self.inputs[inputs:]
        self.carried, self.results = [] if content else sent, {}  # The API takes no empty turn back.
        if content:
            self.turns += [{"role": "user", "content": sent}, {"role": "assistant", "content": content}]
        self.calls = {
            block["id"]: Call(block["id"], block["name"], block["input"], len(self.turns) - 1, self.epoch)
            for block in content
            if block["type"] == "tool_use"
        }
        return delivered

    def brief(self, system: str, tools: list[Block]) -> None:
        self.system, self.tools = system, tools
        self.turns = [_without_thinking(turn) for turn in self.turns]

    def compact(self, opening: list[Block], keep_from: int, result_limit: int | None) -> None:
        """`keep_from` is the place of a reply, or the end of the turns."""
        kept = [_without_thinking(turn) for turn in self.turns[keep_from:]]
        if kept:
            self._restart([{"role": "user", "content": opening}, *kept], self.carried)
        else:
            self.calls, self.results = {}, {}
            self._restart([], opening + [block for block in self.carried if block["type"] != "tool_result"])
        self.epoch += 1
        if result_limit:
            self.results = {
                key: Result(clip(old.text, result_limit), old.is_error) for key, old in self.results.items()
            }

    def rewound(self, reply_turn: int, *, with_its_question: bool) -> "Conversation":
        """A copy that ends before this reply, or before the messages that it answered."""
        question: list[Block] = self.turns[reply_turn - 1]["content"]
        carried = [block for block in question if not with_its_question or block["type"] == "tool_result"]
        copy = replace(self, calls={}, results={}, inputs=[])
        copy._restart(self.turns[: reply_turn - 1], carried)
        return copy

    def _restart(self, turns: list[Turn], carried: list[Block]) -> None:
        self.turns, self.carried = turns, carried
        self.measured_tokens = self._chars = self._sized_turns = 0


def text_block(text: str) -> Block:
    return {"type": "text", "text": sendable(text)}


def notice_block(text: str) -> Block:
    return text_block(f"<harness>{_TAGS.sub('<_', text)}</harness>")


def message_blocks(message: Message) -> list[Block]:
    """The user's words stand alone and unaltered, followed by what they attached."""
    return [text_block(message.text), *map(_attachment_block, message.attachments)]


def text_of(blocks: list[Block], kind: str = "text") -> str:
    return "\n\n".join(block[kind] for block in blocks if block["type"] == kind and block[kind])


def clip(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n[{len(text) - limit} characters left out]\n{text[-(limit // 2) :]}"


def size(value: Any) -> int:
    """Characters of text in blocks, with a flat charge for an image."""
    if isinstance(value, str):
        return len(value)
    if isinstance(value, dict):
        return IMAGE_CHARS if value.get("type") == "image" else sum(map(size, value.values()))
    return sum(map(size, value)) if isinstance(value, list) else 4


def _image_block(image: Image) -> Block:
    return {"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.base64}}


def _attachment_block(attachment: Attachment) -> Block:
    if attachment.image:
        return _image_block(attachment.image)
    lines = "-".join(str(line) for line in (attachment.start_line, attachment.end_line) if line)
    place = f"path={json.dumps(attachment.name, ensure_ascii=False)}" + (f' lines="{lines}"' if lines else "")
    if attachment.kind == "cursor":
        return text_block(f"<cursor {place}/>")
    return text_block(f"<{attachment.kind} {place}>\n{attachment.text}\n</{attachment.kind}>")


def _result_block(call_id: str, result: Result | None) -> Block:
    result = result or Result(NEVER_RAN, is_error=True)
    text = sendable(result.text) if result.text.strip() else "(empty)"
    # The API takes no image in an error.
    content = [text_block(text), _image_block(result.image)] if result.image and not result.is_error else text
    block = {"type": "tool_result", "tool_use_id": call_id, "content": content}
    return block | {"is_error": True} if result.is_error else block


def _without_thinking(turn: Turn) -> Turn:
    """A signature holds only while everything before it is unchanged."""
    kept = [block for block in turn["content"] if block["type"] not in ("thinking", "redacted_thinking")]
    return turn if len(kept) == len(turn["content"]) else {"role": turn["role"], "content": kept or [text_block("…")]}
