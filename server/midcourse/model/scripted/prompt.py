"""A request as the API sees it: one sequence of blocks, of which signatures and the cache cover prefixes."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from midcourse.core.content import Block

BYTES_PER_TOKEN = 4
IMAGE_TOKENS = 1_600
CACHE_LOOKBACK = 20


@dataclass(frozen=True, slots=True)
class Prefix:
    """Everything up to and including `block`."""

    block: Block
    digest: str
    tokens: int


def blocks_of(content: str | list[Block] | None) -> list[Block]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def text_of(content: str | list[Block] | None) -> str:
    """The text blocks and the text of the tool results, in order."""
    return "\n".join(
        block["text"] if block["type"] == "text" else text_of(block.get("content"))
        for block in blocks_of(content)
        if block["type"] in ("text", "tool_result")
    )


def prefixes(body: dict[str, Any]) -> list[Prefix]:
    sections = [("tools", body.get("tools", [])), ("system", blocks_of(body.get("system")))]
    sections += [(turn["role"], blocks_of(turn["content"])) for turn in body["messages"]]
    found = []
    digest = hashlib.sha256()
    tokens = 0
    for role, blocks in sections:
        for block in blocks:
            bare = {key: value for key, value in block.items() if key != "cache_control"}
            data = json.dumps([role, bare], sort_keys=True).encode()
            digest.update(data)
            images = [each for each in (block, *blocks_of(block.get("content"))) if each.get("type") == "image"]
            image_bytes = sum(len(image["source"].get("data", "")) for image in images)
            tokens += (len(data) - image_bytes) // BYTES_PER_TOKEN + IMAGE_TOKENS * len(images)
            found.append(Prefix(block, digest.hexdigest(), tokens))
    return found


def signature(prompt: Prefix, thinking: str) -> str:
    return hashlib.sha256(json.dumps([prompt.digest, thinking]).encode()).hexdigest()


class PromptCache:
    """Entries are written at breakpoints, and found only from a breakpoint at most 20 blocks on."""

    def __init__(self) -> None:
        self._digests: set[str] = set()

    def usage(self, prompt: list[Prefix]) -> dict[str, int]:
        marks = [index for index, prefix in enumerate(prompt) if "cache_control" in prefix.block]
        in_reach = (prefix for mark in marks for prefix in prompt[max(0, mark + 1 - CACHE_LOOKBACK) : mark + 1])
        read = max((prefix.tokens for prefix in in_reach if prefix.digest in self._digests), default=0)
        cached = prompt[marks[-1]].tokens if marks else 0
        self._digests.update(prompt[mark].digest for mark in marks)
        return {
            "input_tokens": prompt[-1].tokens - cached,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": cached - read,
        }
