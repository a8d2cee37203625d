"""A list of any number of files as one screen: where they are too many, folders with their counts."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator

MAX_ENTRIES = 200
_DEEPEST = 20
_CHUNK = 128 * 1024


def listed_rows(names: bytes, prefix: str, wants: Callable[[str], bool] | None) -> list[str]:
    """`names` are paths that each end with NUL. They are never all held as objects."""
    if wants:
        paths = (path for chunk in _chunks(names) for path in os.fsdecode(chunk).split("\0")[:-1])
        names = os.fsencode("".join(f"{path}\0" for path in paths if wants(path)))
    if (total := names.count(b"\0")) <= MAX_ENTRIES:
        return [prefix + path for path in sorted(os.fsdecode(names).split("\0")[:-1])]
    entries = _collapsed(names, 1)
    for depth in range(2, _DEEPEST):
        if len(entries) > MAX_ENTRIES or len(deeper := _collapsed(names, depth, most=MAX_ENTRIES)) > MAX_ENTRIES:
            break
        entries = deeper
    kept = sorted(sorted(entries, key=lambda entry: (not entry.endswith(b"/"), entry))[:MAX_ENTRIES])
    rows = [prefix + os.fsdecode(each) + f" ({entries[each]:,} files)" * each.endswith(b"/") for each in kept]
    left = f", of which {len(entries) - len(kept):,} entries are not shown" if len(entries) > len(kept) else ""
    return [*rows, f"[{total:,} files{left}. To see more, give a folder as `path`, or a narrower `glob`.]"]


def _collapsed(names: bytes, depth: int, most: int | None = None) -> Counter[bytes]:
    """Files down to `depth`, and the folders at that depth with the number of files in each. It stops past `most`."""
    start = re.compile(rb"((?:[^/\0]+/?){1,%d}+)[^\0]*\0" % depth)
    entries: Counter[bytes] = Counter()
    for chunk in _chunks(names):
        entries.update(start.findall(chunk))
        if most and len(entries) > most:
            break
    return entries


def _chunks(names: bytes) -> Iterator[bytes]:
    """Whole names only: the last may have been cut off at a limit."""
    start = 0
    while (end := names.rfind(b"\0", start, start + _CHUNK) + 1) > start:
        yield names[start:end]
        start = end
