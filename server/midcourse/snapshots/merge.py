"""Three-way merge of text, in which neighbouring lines do not overlap and repeated lines are never guessed at.

    base    current   wanted     result
    a       a         a          a
    b       b                    c        b goes although c touches it: they are different lines
            c

Among equal lines a difference does not say which copy came or went. Such an edit is tried at both ends of where it
could lie, and the merge stands only if that makes no difference.
"""

from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from midcourse.snapshots.lines import hunks, is_binary, slack, split_lines

T = TypeVar("T")


class _Edit(NamedTuple):
    start: int
    end: int
    lines: tuple[bytes, ...]


@dataclass(frozen=True, slots=True)
class _Range:
    """One edit, at its highest and at its lowest possible place."""

    highest: _Edit
    lowest: _Edit


def merge_text(base: bytes, current: bytes, wanted: bytes, *, strict: bool = False) -> bytes | None:
    """Carry the change from `base` to `wanted` over to `current`. None where they overlap.

    An edit that `current` has already is skipped, or if `strict`, is an overlap.
    """
    if current == base or (current == wanted and not strict):
        return wanted
    if wanted == base:
        return current
    texts = (base, current, wanted)
    if any(map(is_binary, texts)):
        return None
    # Line ends and the final newline are merged as properties of the file, or they would make lines look changed.
    crlf = [b"\r\n" in text if b"\n" in text else b"\r\n" in base + current + wanted for text in texts]
    uniform = all(text.count(b"\r\n") in (0, text.count(b"\n")) and b"\r\r\n" not in text for text in texts)
    plain = [text.replace(b"\r\n", b"\n") if uniform else text for text in texts]
    unended = [bool(text) and not text.endswith(b"\n") for text in plain]
    lines = [split_lines(text + b"\n" * cut) for text, cut in zip(plain, unended, strict=True)]
    merged = _merge_lines(lines[0], lines[1], lines[2], strict)
    if merged is None:
        return None
    result = b"".join(merged)
    result = result.removesuffix(b"\n") if _pick(*unended) else result
    return result.replace(b"\n", b"\r\n") if uniform and _pick(*crlf) else result


def _pick(base: T, current: T, wanted: T) -> T:
    return wanted if current == base else current


def _merge_lines(base: list[bytes], current: list[bytes], wanted: list[bytes], strict: bool) -> list[bytes] | None:
    kept, carried = _ranges(base, current), _ranges(base, wanted)
    done = set(kept) & set(carried)
    if done and strict:
        return None
    # Lines that are gone from their place but turn up elsewhere were moved, not already removed.
    added = {line for each in kept if each not in done for line in each.lowest.lines if line.strip()}
    for each in done:
        removed = {line for line in base[each.lowest.start : each.lowest.end] if line.strip()}
        if removed and removed <= added:
            return None
    sides = [(each, False) for each in kept] + [(each, True) for each in carried if each not in done]
    sides.sort(key=lambda item: item[0].highest.start)
    result: list[bytes] = []
    position = index = 0
    while index < len(sides):
        start = end = sides[index][0].highest.start
        group: tuple[list[_Range], list[_Range]] = ([], [])
        while index < len(sides) and sides[index][0].highest.start <= end:
            each, is_carried = sides[index]
            group[is_carried].append(each)
            end, index = max(end, each.lowest.end), index + 1
        lines = _resolve(base, start, end, *group)
        if lines is None:
            return None
        result += base[position:start]
        result += lines
        position = end
    return result + base[position:]


def _ranges(base: list[bytes], other: list[bytes]) -> list[_Range]:
    found, ranges = hunks(base, other), []
    for index, hunk in enumerate(found):
        low = found[index - 1].end + 1 if index else 0
        high = found[index + 1].start - 1 if index + 1 < len(found) else len(base)
        up, down = slack(hunk, base, other, low, high)
        places = (hunk.shifted(-up), hunk.shifted(down))
        ranges.append(_Range(*(_Edit(at.start, at.end, tuple(other[at.new_start : at.new_end])) for at in places)))
    return ranges


def _resolve(
    base: list[bytes], start: int, end: int, kept: list[_Range], carried: list[_Range]
) -> tuple[bytes, ...] | None:
    """Wherever the carried edits really lie, the kept ones must fit around them, and always to the same result."""
    if any(_may_contain(a, b) or _may_contain(b, a) or _may_meet(a, b) for a in kept for b in carried):
        return None
    results = set()
    for ours in _placings(carried):
        fitting = {_combine(base, start, end, ours + theirs) for theirs in _placings(kept)} - {None}
        if not fitting:
            return None
        results |= fitting
    return results.pop() if len(results) == 1 else None


def _placings(ranges: list[_Range]) -> set[tuple[_Edit, ...]]:
    return {tuple(each.highest for each in ranges), tuple(each.lowest for each in ranges)}


def _may_contain(outer: _Range, inner: _Range) -> bool:
    """Whether all the lines that one edit removes could be among those that the other removes."""
    fits = 0 < inner.lowest.end - inner.lowest.start <= outer.lowest.end - outer.lowest.start
    return fits and outer.highest.start <= inner.lowest.start and inner.highest.end <= outer.lowest.end


def _may_meet(one: _Range, other: _Range) -> bool:
    """Whether two insertions could be at one place, where they have no order."""
    inserts = one.lowest.start == one.lowest.end and other.lowest.start == other.lowest.end
    return inserts and one.highest.start <= other.lowest.start and other.highest.start <= one.lowest.start


def _combine(base: list[bytes], start: int, end: int, edits: tuple[_Edit, ...]) -> tuple[bytes, ...] | None:
    lines: list[bytes] = []
    for edit in sorted(edits):
        if edit.start < start:
            return None
        lines += base[start : edit.start]
        lines += edit.lines
        start = edit.end
    return (*lines, *base[start:end])
