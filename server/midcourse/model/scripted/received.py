"""A request as the scripted model received it."""

from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from midcourse.core.content import Block, Turn
from midcourse.model.scripted.prompt import blocks_of, text_of


@dataclass(frozen=True, slots=True)
class Received:
    body: dict[str, Any] = field(repr=False)
    size: int
    at: float
    """`time.perf_counter()` when the body had been read."""
    path: str
    headers: dict[str, str] = field(repr=False)
    """With names in lower case."""
    port: int
    """The client's port, which tells one connection from another."""

    @property
    def messages(self) -> list[Turn]:
        return list(self.body["messages"])

    @property
    def system(self) -> str:
        return text_of(self.body.get("system"))

    @property
    def tail(self) -> list[Block]:
        """The blocks since the model last spoke."""
        turns = list(takewhile(lambda turn: turn["role"] == "user", reversed(self.messages)))
        return [block for turn in reversed(turns) for block in blocks_of(turn["content"])]

    @property
    def tail_text(self) -> str:
        """The text and the results since the model last spoke."""
        return text_of(self.tail)

    @property
    def text(self) -> str:
        """The text and the results of all messages."""
        return "\n".join(text_of(turn["content"]) for turn in self.messages)

    def result(self, call_id: str) -> str:
        for turn in self.messages:
            for block in blocks_of(turn["content"]):
                if block.get("tool_use_id") == call_id:
                    return text_of(block.get("content"))
        raise KeyError(f"This request holds no result for {call_id}.")
