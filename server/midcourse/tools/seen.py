"""What the model knows of a file, as one string that the journal keeps.

DIGEST                  all of that content
~DIGEST                 some of it
~DIGEST:1-20,31-40/90   these lines of its 90
"""

from collections.abc import Iterable, Mapping

Span = tuple[int, int]
PARTLY = "~"
JUST_READ = "~unsent"
"""Stands in for a mark until the model has been sent what it read."""


def digest_of(mark: str) -> str:
    return mark.removeprefix(PARTLY).partition(":")[0]


def lines_mark(digest: str, spans: Iterable[Span], total: int) -> str:
    merged: list[Span] = []
    for first, last in sorted(spans):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
        else:
            merged.append((first, last))
    if merged == [(1, total)]:
        return digest
    return PARTLY + digest + (f":{','.join(f'{first}-{last}' for first, last in merged)}/{total}" if merged else "")


def added_to(known: Mapping[str, str], read: Mapping[str, str]) -> dict[str, str]:
    """The marks of a read, together with what was known of the same content."""
    return {name: _sum(known.get(name, ""), mark) for name, mark in read.items()}


def first_unseen(mark: str) -> Span | None:
    """None if the mark names no lines."""
    spans, total = _lines(mark)
    if not spans:
        return None
    if spans[0][0] > 1:
        return 1, spans[0][0] - 1
    return spans[0][1] + 1, spans[1][0] - 1 if len(spans) > 1 else total


def _sum(old: str, new: str) -> str:
    digest = digest_of(new)
    if digest_of(old) != digest:
        return new
    if digest in (old, new):
        return digest
    (before, total), (now, same_total) = _lines(old), _lines(new)
    return lines_mark(digest, before + now, total or same_total)


def _lines(mark: str) -> tuple[list[Span], int]:
    listed, _, total = mark.partition(":")[2].partition("/")
    pairs = (each.split("-") for each in listed.split(",") if each)
    return [(int(first), int(last)) for first, last in pairs], int(total or 0)
