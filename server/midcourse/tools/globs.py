"""Globs as models write them: `*.py`, `src/**/*.{ts,tsx}`, `!*.md`."""

import glob
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from midcourse.core.errors import Refused

_MAX_CHOICES = 64
_MAX_LENGTH = 1000


class Glob:
    """One without a slash matches a file's name at any depth."""

    def __init__(self, pattern: str) -> None:
        self._negated = pattern.startswith("!")
        choices = [each + "**" * each.endswith("/") for each in _without_braces(pattern.removeprefix("!"))]
        self._choices = [_parts(each) for each in choices]

    @property
    def names(self) -> list[str]:
        """Plain globs of which every matching file's name matches one; empty if there are none so simple."""
        names = [parts[-1] for parts in self._choices]
        simple = all(re.fullmatch(r"[\w.*-]+", name) and "**" not in name and name.isascii() for name in names)
        return names if simple and not self._negated else []

    def matches(self, *spellings: str) -> bool:
        """Whether one file, given by its paths from several folders, is wanted."""
        found = any(_matches(parts, path.split("/")) for path in spellings for parts in self._choices)
        return found != self._negated


def _parts(choice: str) -> list[str]:
    parts = [part for part in choice.split("/") if part not in ("", ".")] if "/" in choice else ["**", choice]
    return [*parts, "*"] if not parts or parts[-1] == "**" else parts


def _without_braces(pattern: str) -> list[str]:
    done: list[str] = []
    waiting = [pattern]
    while waiting:
        if len(pattern) > _MAX_LENGTH or len(done) + len(waiting) > _MAX_CHOICES:
            raise Refused("`glob` is too long or has too many choices. Give a simpler one, such as *.{c,h}.")
        each = waiting.pop()
        if braces := re.search(r"(?<!\\)\{([^{}]*)\}", each):
            waiting += [each[: braces.start()] + choice + each[braces.end() :] for choice in braces[1].split(",")]
        else:
            done.append(each)
    return done


def _matches(parts: Sequence[str], path: Sequence[str]) -> bool:
    if not _fits(path[-1], parts[-1]):
        return False
    reached = {0}
    for part in parts:
        if part == "**":
            reached = set(range(min(reached), len(path) + 1))
        elif not (reached := {at + 1 for at in reached if at < len(path) and _fits(path[at], part)}):
            return False
    return len(path) in reached


def _fits(name: str, part: str) -> bool:
    """A name such as `[id].tsx` also matches itself."""
    return name == part or fnmatchcase(name, _for_fnmatch(part))


@lru_cache(maxsize=256)
def _for_fnmatch(part: str) -> str:
    """It knows neither backslashes nor `[^a]`."""
    return re.sub(r"\\(.)|\[\^", lambda found: glob.escape(found[1]) if found[1] else "[!", part)
