"""A move is a call with its outcome. Unlike a step, it need not have started: a call to no known tool is a move."""

import json
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from midcourse.agent.control_tools import PLAN
from midcourse.agent.supervisor.checks import Purpose, purpose_of
from midcourse.tools.editing import EDIT_FILE, WRITE_FILE
from midcourse.tools.reading import READ_FILE
from midcourse.tools.searching import LIST_FILES, SEARCH
from midcourse.tools.shell import BASH, JOB

EDITORS = frozenset({EDIT_FILE.name, WRITE_FILE.name})
_RUN_NOTHING = EDITORS | {READ_FILE.name, SEARCH.name, LIST_FILES.name, PLAN.name}

# What differs between two runs of one thing: step ids, durations, times of day and addresses. Counts are progress.
_NOISE = re.compile(
    r"\d(?:(?<=tep s\d)\d*+|(?<=/s\d)\d*+\.log|(?<=0)x[0-9a-f]{6,}+"
    r"|(?<!\d\d)\d*+(?:(?:\.\d++)? ?(?:[mµn]?s|sec(?:ond)?s?)\b|:\d\d:\d\d(?:[.,]\d++)?))"
)


@dataclass(frozen=True, slots=True)
class Edit:
    """Each side stands for a file's content, and is None where there was no file."""

    path: str
    before: Hashable
    after: Hashable


@dataclass(frozen=True)
class Move:
    """`turn` numbers the reply that made the call, and `said` is that reply's text."""

    id: str
    turn: int
    tool: str
    input: Mapping[str, Any]
    result: str
    failed: bool = False
    edits: tuple[Edit, ...] = ()
    said: str = ""
    started: bool = True
    finished: bool = True
    """It ran to its own end, so its result is a verdict."""

    @cached_property
    def call(self) -> int:
        return hash((self.tool, json.dumps(self.input, sort_keys=True)))

    @cached_property
    def outcome(self) -> int:
        """Worked out only for a call that comes again, as it reads the whole result."""
        return hash(self.result if self.tool == READ_FILE.name else _NOISE.sub("", self.result))

    @cached_property
    def purpose(self) -> Purpose:
        if self.tool == BASH.name and isinstance(command := self.input.get("command"), str):
            return purpose_of(command)
        if self.tool == JOB.name and self.input.get("wait"):
            return "wait"
        return "run" if self.started and self.tool not in _RUN_NOTHING else "other"
