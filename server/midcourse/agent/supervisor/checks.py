"""What counts as source, as checking it, and as a project that has something to check with.

Each doubt is settled in favour of silence: any unknown program may have tried the edits, but only a known kind of
command is a check whose failure matters.
"""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Literal

from midcourse.workspace.commands.syntax import Script

Purpose = Literal["check", "run", "wait", "look", "other"]
"""A `check` has a verdict, a `run` may have tried the code, and a `look` may fail just by finding nothing."""

_SOURCE = re.compile(
    r"\.(pyi?|pyx|[cm]?[jt]sx?|vue|svelte|rs|go|java|kts?|scala|swift|[ch](pp|xx)?|cc|hh|mm?|cs|fs|rb|php|lua|pl|dart"
    r"|exs?|erl|hs|ml|clj|zig|jl)$"
)
_LOOKS = re.compile(r"[ef]?grep|rg|ag|diff|cmp|test|\[|which|type|command|pgrep")
_INERT = re.compile(
    r"cd|pwd|ls|tree|find|fd|cat|head|tail|wc|sort|uniq|cut|tr|nl|sed|g?awk|jq|echo|printf|tee|true|false|exit|export"
    r"|set|git|rm|rmdir|mv|cp|ln|mkdir|touch|chmod|stat|file|du|date|patch|sleep|seq|basename|dirname"
)
_CHECKS = re.compile(
    r"py\.?test|unittest|tox|nox|mypy|pyright|flake8|pylint|jest|vitest|mocha|tsc|eslint|rspec|phpunit|busted|ctest"
    r"|g?make|ninja|mvnw?|gradlew?|clippy|vet|build|lint|typecheck"
    r"|(.*[_.:-])?((run)?tests?|check|spec|verify|repro(duce)?)([_.:-].*)?"
)
_INSTALLS = frozenset({"install", "add", "uninstall"})
_LEADING_WORDS = 5

_MARKS = re.compile(
    r"(?i)tests?|specs?|__tests__|test_.*\.py|.*(_test|\.test|\.spec)\.\w+|(GNU)?makefile|justfile|CMakeLists\.txt"
    r"|meson\.build|Cargo\.toml|go\.mod|pom\.xml|build\.(gradle(\.kts)?|sbt|zig)|.*\.(csproj|sln)|mix\.exs"
    r"|Package\.swift|tsconfig\.json|(tox|pytest)\.ini|noxfile\.py"
)
_NPM_SCRIPT = re.compile(rb'"(test|build)"\s*:\s*"(?!echo )')
_MOST_FOLDERS = 12
_MOST_ENTRIES = 500


def is_source(path: str) -> bool:
    return _SOURCE.search(path) is not None


def purpose_of(command: str) -> Purpose:
    commands = [[os.path.basename(word) for word in words[:_LEADING_WORDS]] for words in Script(command).all_commands()]
    runs = [words for words in commands if not (_INERT.fullmatch(words[0]) or _LOOKS.fullmatch(words[0]))]
    if any(map(_is_check, runs)):
        return "check"
    if any(words[0] == "sleep" for words in commands):
        return "wait"
    if runs:
        return "run"
    return "look" if any(_LOOKS.fullmatch(words[0]) for words in commands) else "other"


def has_checks(root: Path, edited: Iterable[str]) -> bool:
    """Whether tests or a build can be seen in the root, or on the way down to an edited file."""
    folders = dict.fromkeys(root / folder for path in edited for folder in reversed(Path(path).parents))
    return any(map(_shows_checks, islice(folders, _MOST_FOLDERS)))


def _is_check(words: list[str]) -> bool:
    names = [word for word in words if len(word) < 100 and " " not in word and not word.startswith("-")]
    return _INSTALLS.isdisjoint(names) and any(map(_CHECKS.fullmatch, names))


def _shows_checks(folder: Path) -> bool:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in islice(entries, _MOST_ENTRIES):
            if _MARKS.fullmatch(entry.name):
                return True
            if entry.name == "package.json" and entry.is_file() and _NPM_SCRIPT.search(Path(entry).read_bytes()):
                return True
    return False
