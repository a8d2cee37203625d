"""Editors render messages as Markdown. Plain text from users and tools must stay text there."""

import re

from acp import schema

from midcourse.core.limits import sendable
from midcourse.session.stored import fenced

__all__ = ["block", "escaped", "fenced", "quoted", "shown", "unsent"]


def escaped(line: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&~]", r"\\\g<0>", " ".join(line.split()))


def quoted(text: str) -> str:
    """Set off from the model's own words."""
    return fenced(text) if "\n" in text.strip() else f"> {escaped(text)}"


def block(markdown: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=sendable(markdown))


def shown(markdown: str) -> schema.ContentToolCallContent:
    return schema.ContentToolCallContent(content=block(markdown))


def unsent(sent: str, text: str) -> str:
    """What `text` adds to `sent`. A finished reply may be spaced differently from its stream."""
    if text.startswith(sent):
        return text[len(sent) :]
    seen = re.match(rf"(?:\s*+\S){{{len(''.join(sent.split()))}}}+", text)
    return text[seen.end() :] if seen else ""
