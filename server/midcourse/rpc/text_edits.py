"""The LSP edits that turn one text into another."""

import re
from difflib import SequenceMatcher

from lsprotocol import types

MOST_LINES_COMPARED = 2000
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def edits_between(old: str, new: str) -> list[types.TextEdit]:
    """Whole lines only, so that the cursor, marks and folds elsewhere stay. Columns count UTF-16 units."""
    before, after = _LINE.findall(old), _LINE.findall(new)
    head = _common(before, after)
    tail = _common(before[head:][::-1], after[head:][::-1])
    old_middle, new_middle = before[head : len(before) - tail], after[head : len(after) - tail]
    spans = [(0, len(old_middle), 0, len(new_middle))]
    if len(old_middle) + len(new_middle) <= MOST_LINES_COMPARED:
        spans = [each[1:] for each in SequenceMatcher(None, old_middle, new_middle).get_opcodes() if each[0] != "equal"]

    def position(line: int) -> types.Position:
        if line == len(before) and before and before[-1][-1] not in "\r\n":
            return types.Position(line - 1, len(before[-1].encode("utf-16-le", "replace")) // 2)
        return types.Position(line, 0)

    return [
        types.TextEdit(types.Range(position(head + start), position(head + end)), "".join(new_middle[first:last]))
        for start, end, first, last in spans
    ]


def _common(one: list[str], other: list[str]) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
