"""A change as text for people and models."""

import stat
from collections.abc import Iterator

from midcourse.core.changes import FileChange, Version
from midcourse.core.errors import Refused
from midcourse.snapshots.gitcmd import quote
from midcourse.snapshots.lines import Hunk, common_start, hunks, is_binary, split_lines
from midcourse.snapshots.store import Store

_CONTEXT = 3
_SHORT = 120


def unified(store: Store, change: FileChange, *, limit: int = 100_000) -> str:
    """A git-style diff of at most `limit` characters, plus a note if it was cut."""
    parts: list[str] = []
    room = limit
    for part in _diff(store, change):
        if len(part) > room:
            kept = ("".join(parts) + part[:room]).removesuffix("\n")
            return f"{kept}\n[diff cut at {limit:,} characters]\n"
        parts.append(part)
        room -= len(part)
    return "".join(parts)


def first_difference(store: Store, change: FileChange) -> tuple[str, str]:
    """The previous and the new value of the first lines that changed. An absent side is empty."""
    before, after = change.before, change.after
    if before and after and before.blob == after.blob:
        return f"mode {stat.S_IMODE(before.mode):o}", f"mode {stat.S_IMODE(after.mode):o}"
    try:
        old, new = _data(store, before), _data(store, after)
    except Refused:
        return "(no saved copy)", "(no saved copy)"
    if is_binary(old) or is_binary(new):
        return f"binary, {len(old):,} bytes" if before else "", f"binary, {len(new):,} bytes" if after else ""
    old_lines, new_lines = split_lines(old), split_lines(new)
    head = common_start(old_lines, new_lines)
    old_lines, new_lines = old_lines[head : head + 50], new_lines[head : head + 50]
    first = next(iter(hunks(old_lines, new_lines)), Hunk(0, 0, 0, 0))
    was = _text(b"".join(old_lines[first.start : first.end][:3])).rstrip("\r\n")
    now = _text(b"".join(new_lines[first.new_start : first.new_end][:3])).rstrip("\r\n")
    same = next((n for n, (a, b) in enumerate(zip(was, now, strict=False)) if a != b), min(len(was), len(now)))
    skip = same - _SHORT // 4 if same > _SHORT * 3 // 4 else 0
    return _excerpt(was, skip), _excerpt(now, skip)


def _excerpt(text: str, skip: int) -> str:
    return "…" * (skip > 0) + text[skip : skip + _SHORT] + "…" * (len(text) > skip + _SHORT)


def _data(store: Store, version: Version | None) -> bytes:
    return store.read(version) if version else b""


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _mode(version: Version) -> str:
    return "120000" if stat.S_ISLNK(version.mode) else f"{version.mode:o}"


def _diff(store: Store, change: FileChange) -> Iterator[str]:
    before, after = change.before, change.after
    if before and after and stat.S_IFMT(before.mode) != stat.S_IFMT(after.mode):
        yield from _diff(store, FileChange(change.path, before, None))
        yield from _diff(store, FileChange(change.path, None, after))
        return
    old_name, new_name = quote(f"a/{change.path}"), quote(f"b/{change.path}")
    yield f"diff --git {old_name} {new_name}\n"
    if before and after:
        if before.mode != after.mode:
            yield f"old mode {_mode(before)}\nnew mode {_mode(after)}\n"
        if before.blob == after.blob:
            return
    elif after:
        old_name = "/dev/null"
        yield f"new file mode {_mode(after)}\n"
    elif before:
        new_name = "/dev/null"
        yield f"deleted file mode {_mode(before)}\n"
    try:
        old, new = _data(store, before), _data(store, after)
    except Refused as error:
        yield f"[{error}]\n"
        return
    if is_binary(old) or is_binary(new):
        yield f"Binary files {old_name} and {new_name} differ\n"
    elif old != new:
        yield f"--- {old_name}\n+++ {new_name}\n"
        yield from _body(split_lines(old), split_lines(new))


def _body(old: list[bytes], new: list[bytes]) -> Iterator[str]:
    groups: list[list[Hunk]] = []
    for hunk in hunks(old, new):
        if groups and hunk.start - groups[-1][-1].end <= 2 * _CONTEXT:
            groups[-1].append(hunk)
        else:
            groups.append([hunk])
    for group in groups:
        first, last = group[0], group[-1]
        above, below = min(_CONTEXT, first.start), min(_CONTEXT, len(old) - last.end)
        position = first.start - above
        yield f"@@ -{_span(position, last.end + below)} +{_span(first.new_start - above, last.new_end + below)} @@\n"
        for hunk in group:
            yield from _marked(" ", old[position : hunk.start])
            yield from _marked("-", old[hunk.start : hunk.end])
            yield from _marked("+", new[hunk.new_start : hunk.new_end])
            position = hunk.end
        yield from _marked(" ", old[position : position + below])


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def _marked(sign: str, lines: list[bytes]) -> Iterator[str]:
    for line in lines:
        yield sign + _text(line) + ("" if line.endswith(b"\n") else "\n\\ No newline at end of file\n")
