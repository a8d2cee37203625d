"""A change as text for people and models."""

import io
import stat
from collections.abc import Iterable, Iterator
from itertools import islice

from midcourse.core.changes import FileChange, Version
from midcourse.core.errors import Refused
from midcourse.snapshots.gitcmd import quote
from midcourse.snapshots.lines import Hunk, common_start, differing_part, hunks, is_binary, split_lines
from midcourse.snapshots.store import Store

Texts = tuple[bytes, bytes]

_CONTEXT = 3
_SHORT = 120
_MOST_LINES = 500_000  # on both sides together, from the first change to the last


def unified(store: Store, change: FileChange, *, limit: int = 100_000, texts: Texts | None = None) -> str:
    """A git-style diff of at most `limit` characters, plus a note if it was cut. `texts` spares reading them."""
    parts: list[str] = []
    room = limit
    for part in _diff(store, change, texts):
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
    old_lines, new_lines = (list(islice(io.BytesIO(part), 50)) for part in differing_part(old, new, 0)[1:])
    first = next(iter(hunks(old_lines, new_lines)), Hunk(0, 0, 0, 0))
    was = _text(b"".join(old_lines[first.start : first.end][:3])).rstrip("\r\n")
    now = _text(b"".join(new_lines[first.new_start : first.new_end][:3])).rstrip("\r\n")
    same = common_start(was, now)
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


def _diff(store: Store, change: FileChange, texts: Texts | None = None) -> Iterator[str]:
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
        old, new = texts or (_data(store, before), _data(store, after))
    except Refused as error:
        yield f"[{error}]\n"
        return
    if is_binary(old) or is_binary(new):
        yield f"Binary files {old_name} and {new_name} differ\n"
    elif old != new:
        # Without the tab, `patch` would end a name at its first space.
        old_name, new_name = (name + "\t" * (" " in name) for name in (old_name, new_name))
        yield f"--- {old_name}\n+++ {new_name}\n"
        yield from _body(*differing_part(old, new, _CONTEXT))


def _body(skipped: int, old: bytes, new: bytes) -> Iterator[str]:
    counts = [text.count(b"\n") + (text[-1:] not in (b"", b"\n")) for text in (old, new)]
    if old and new and sum(counts) <= _MOST_LINES:
        yield from _hunks(skipped, split_lines(old), split_lines(new))
    else:  # as one replacement, of which only what is shown is ever split
        yield f"@@ -{_span(skipped, skipped + counts[0])} +{_span(skipped, skipped + counts[1])} @@\n"
        yield from _marked("-", io.BytesIO(old))
        yield from _marked("+", io.BytesIO(new))


def _hunks(skipped: int, old: list[bytes], new: list[bytes]) -> Iterator[str]:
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
        shown = Hunk(position, last.end + below, first.new_start - above, last.new_end + below).shifted(skipped)
        yield f"@@ -{_span(shown.start, shown.end)} +{_span(shown.new_start, shown.new_end)} @@\n"
        for hunk in group:
            yield from _marked(" ", old[position : hunk.start])
            yield from _marked("-", old[hunk.start : hunk.end])
            yield from _marked("+", new[hunk.new_start : hunk.new_end])
            position = hunk.end
        yield from _marked(" ", old[position : position + below])


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def _marked(sign: str, lines: Iterable[bytes]) -> Iterator[str]:
    for line in lines:
        yield sign + _text(line) + ("" if line.endswith(b"\n") else "\n\\ No newline at end of file\n")
