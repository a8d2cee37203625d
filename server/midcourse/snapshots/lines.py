"""Line differences that are as small as possible, since undo places changes by them.

difflib takes the longest match first, which can pair the wrong copies of a repeated block, and is slow on large files.
"""

import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from midcourse.snapshots.gitcmd import NO_USER_CONFIG, Git, GitFailed

_MOST_EDITS = 400  # the search is quadratic in this; git takes over beyond it


class Hunk(NamedTuple):
    """Old lines `start:end` become new lines `new_start:new_end`."""

    start: int
    end: int
    new_start: int
    new_end: int

    def shifted(self, by: int) -> "Hunk":
        return Hunk(self.start + by, self.end + by, self.new_start + by, self.new_end + by)

    @property
    def growth(self) -> int:
        return (self.new_end - self.new_start) - (self.end - self.start)


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:8000]


def split_lines(data: bytes) -> list[bytes]:
    """Only LF ends a line, as in git."""
    return re.findall(rb"[^\n]*\n|[^\n]+", data) if b"\r" in data else data.splitlines(keepends=True)


def common_start(old: Sequence[object], new: Sequence[object]) -> int:
    return next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))


def differing_part(old: bytes, new: bytes, context: int) -> tuple[int, bytes, bytes]:
    """Both texts without the lines at either end that they share, but for `context`; and how many went from the top.

    A large file with one change then never has to be split into lines.
    """
    shorter = min(len(old), len(new))
    head = _agreement(shorter, lambda at, to: old[at:to] == new[at:to])
    head = old.rfind(b"\n", 0, head) + 1
    tail = _agreement(
        shorter - head, lambda at, to: old[len(old) - to : len(old) - at] == new[len(new) - to : len(new) - at]
    )
    end = len(old) - tail
    for _ in range(context + 1):
        end = old.find(b"\n", end) + 1 or len(old)
    for _ in range(context):
        head = old.rfind(b"\n", 0, max(head - 1, 0)) + 1
    return old.count(b"\n", 0, head), old[head:end], new[head : end + len(new) - len(old)]


def _agreement(most: int, same: Callable[[int, int], bool]) -> int:
    at, step = 0, 1 << 16
    while step:
        if at + step <= most and same(at, at + step):
            at += step
        else:
            step //= 2
    return at


def hunks(old: list[bytes], new: list[bytes]) -> list[Hunk]:
    head = common_start(old, new)
    tail = common_start(old[head:][::-1], new[head:][::-1])
    old_end, new_end = len(old) - tail, len(new) - tail
    # A line that only one side has cannot match, and leaving it out makes a rewrite cheap.
    shared = set(old[head:old_end]).intersection(new[head:new_end])
    old_at = [n for n in range(head, old_end) if old[n] in shared]
    new_at = [n for n in range(head, new_end) if new[n] in shared]
    left, right = [old[n] for n in old_at], [new[n] for n in new_at]
    runs = _shortest_path(left, right)
    found, x, y = [], head, head
    for run_x, run_y, length in _ask_git(left, right) if runs is None else runs:
        for a, b in zip(old_at[run_x : run_x + length], new_at[run_y : run_y + length], strict=True):
            if a > x or b > y:
                found.append(Hunk(x, a, y, b))
            x, y = a + 1, b + 1
    if old_end > x or new_end > y:
        found.append(Hunk(x, old_end, y, new_end))
    return _joined(found, old, new)


def slack(hunk: Hunk, old: list[bytes], new: list[bytes], low: int, high: int) -> tuple[int, int]:
    """How far a pure insertion or deletion could equally well lie up and down, within old lines `low:high`."""
    if hunk.start == hunk.end:
        side, start, end = new, hunk.new_start, hunk.new_end
    elif hunk.new_start == hunk.new_end:
        side, start, end = old, hunk.start, hunk.end
    else:
        return 0, 0
    up = down = 0
    while hunk.start - up > low and side[start - up - 1] == side[end - up - 1]:
        up += 1
    while hunk.end + down < high and side[start + down] == side[end + down]:
        down += 1
    return up, down


def _joined(found: list[Hunk], old: list[bytes], new: list[bytes]) -> list[Hunk]:
    """Among equal lines, a replacement can come out as an insertion here and a deletion there: bring them together."""
    result: list[Hunk] = []
    for hunk in found:
        if result and (last := result[-1]).growth * hunk.growth < 0:
            gap = hunk.start - last.end
            if slack(hunk, old, new, last.end, hunk.end)[0] == gap:
                result[-1] = Hunk(last.start, hunk.end - gap, last.new_start, hunk.new_end - gap)
                continue
            if slack(last, old, new, last.start, hunk.start)[1] == gap:
                result[-1] = Hunk(last.start + gap, hunk.end, last.new_start + gap, hunk.new_end)
                continue
        result.append(hunk)
    return result


def _shortest_path(old: list[bytes], new: list[bytes]) -> list[tuple[int, int, int]] | None:
    """Myers' search: the matching runs as (old start, new start, length), or None if the edits are too many."""
    rounds: list[dict[int, tuple[int, int, int]]] = []  # by diagonal: end of the run, its start, previous diagonal
    reach = {1: (0, 0, 0)}
    for edits in range(_MOST_EDITS):
        previous, reach = reach, {}
        rounds.append(reach)
        for diagonal in range(-edits, edits + 1, 2):
            inserts = diagonal == -edits or (
                diagonal != edits and previous[diagonal - 1][0] < previous[diagonal + 1][0]
            )
            source = diagonal + 1 if inserts else diagonal - 1
            start = x = previous[source][0] + (not inserts)
            while x < len(old) and x - diagonal < len(new) and old[x] == new[x - diagonal]:
                x += 1
            reach[diagonal] = (x, start, source)
            if x >= len(old) and x - diagonal >= len(new):
                runs = []
                for earlier in reversed(rounds):
                    x, start, source = earlier[diagonal]
                    runs.append((start, start - diagonal, x - start))
                    diagonal = source
                return runs[::-1]
    return None


def _ask_git(old: list[bytes], new: list[bytes]) -> list[tuple[int, int, int]]:
    numbers = {line: b"%d\n" % number for number, line in enumerate(old)}  # so no content lands in the temp folder
    with tempfile.TemporaryDirectory(prefix="midcourse-") as folder:
        for name, side in (("old", old), ("new", new)):
            Path(folder, name).write_bytes(b"".join(numbers[line] for line in side))
        git = Git(Path(folder), {**NO_USER_CONFIG, "GIT_DIR": folder})
        try:
            patch = git.run("diff", "--no-index", "--text", "-U0", "old", "new", ok=(0, 1))
        except GitFailed:
            return []
    runs, x, y = [], 0, 0
    for first, removed, added in re.findall(rb"(?m)^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@", patch):
        length = int(first) - (removed != b"0") - x
        runs.append((x, y, length))
        x, y = x + length + int(removed or 1), y + length + int(added or 1)
    return [*runs, (x, y, len(old) - x)]
