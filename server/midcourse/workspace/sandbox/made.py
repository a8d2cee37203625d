"""Tells the output of the agent's own sandboxed commands from the user's data, where undo covers neither.

An uncovered path is the agent's if it was not there to protect before, and everything in it was last written while a
sandboxed command was at work. A change at any other time, or a save in the editor, makes it the user's.
"""

import math
import os
import stat
import time
from bisect import bisect_right
from collections.abc import Callable, Container, Iterable
from dataclasses import replace
from pathlib import Path

from midcourse.workspace.files import file_clock
from midcourse.workspace.sandbox import places
from midcourse.workspace.sandbox.policy import SandboxPolicy

MOST_FILES = 5000
"""They are all looked at before each command."""


class Made:
    """What the commands of one set of roots have made."""

    def __init__(self, saved_by_user: Container[str]) -> None:
        self._saved_by_user = saved_by_user
        self._starts: list[int] = []
        self._ends: list[float] = []
        self._at_work: set[object] = set()
        self._uncovered: tuple[Path, ...] = ()
        self._own: set[Path] = set()
        self._files_left = 0

    def timer(self) -> Callable[[bool], None]:
        """For one command, to be told whenever it starts or stops being at work."""

        def note(at_work: bool) -> None:
            was_busy = bool(self._at_work)
            (self._at_work.add if at_work else self._at_work.discard)(note)
            if self._at_work and not was_busy:
                self._starts.append(file_clock())
                self._ends.append(math.inf)
            elif was_busy and not self._at_work:
                self._ends[-1] = time.time_ns()

        return note

    def expected(self, policy: SandboxPolicy) -> SandboxPolicy:
        """What `checked` will most likely say, without looking again at what was the agent's last time."""
        if policy.uncovered != self._uncovered:
            new = set(policy.uncovered).difference(self._uncovered) if self._starts else ()
            self._own.intersection_update(policy.uncovered)
            self._own |= self._untouched(path for path in new if not places.is_regenerable(str(path)))
            self._uncovered = policy.uncovered
        if not self._own:
            return policy
        return replace(policy, uncovered=tuple(path for path in policy.uncovered if path not in self._own))

    def checked(self, policy: SandboxPolicy) -> SandboxPolicy:
        """The policy, with the agent's own output writable."""
        self._own = self._untouched(self._own)
        return self.expected(policy)

    def _untouched(self, paths: Iterable[Path]) -> set[Path]:
        self._files_left = MOST_FILES
        # Files first, so that a large folder does not use up their share.
        return {path for path in sorted(paths, key=lambda path: (path.is_dir(), path)) if self._is_untouched(str(path))}

    def _is_untouched(self, top: str) -> bool:
        paths = [top]
        try:
            for path in paths:
                status = os.lstat(path)
                if len(paths) > self._files_left or path.endswith("/.git") or path in self._saved_by_user:
                    return False
                # Moving an old file, or changing its mode, renews only the first of these.
                if not (self._was_busy(status.st_ctime_ns) and self._was_busy(status.st_mtime_ns)):
                    return False
                if stat.S_ISDIR(status.st_mode):
                    paths += [f"{path}/{name}" for name in os.listdir(path)]
        except OSError:
            return False
        self._files_left -= len(paths)
        return True

    def _was_busy(self, moment: int) -> bool:
        after = bisect_right(self._starts, moment)
        return after > 0 and moment <= self._ends[after - 1]
