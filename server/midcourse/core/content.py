"""What users and tools hand to the model."""

from dataclasses import dataclass
from typing import Any, Literal

Block = dict[str, Any]
"""A content block of the Messages API, kept exactly as it was sent or received."""

Turn = dict[str, Any]
"""A message of the Messages API: a role and its blocks."""


@dataclass(frozen=True, slots=True)
class Image:
    media_type: str
    base64: str


@dataclass(frozen=True, slots=True)
class Attachment:
    """Read when its message is accepted, so that it says later what it said then.

    `text` is the file's or the selection's content; an image has `image`; a cursor has only a place.
    """

    kind: Literal["image", "file", "selection", "cursor"]
    name: str
    text: str = ""
    image: Image | None = None
    start_line: int | None = None
    end_line: int | None = None


@dataclass(frozen=True, slots=True)
class TokenUsage:
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def total(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write
