"""The table of slash commands, and what they share."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from midcourse.cli.lines import Line
from midcourse.core.errors import Refused
from midcourse.rpc.mirror import Mirror

if TYPE_CHECKING:
    from midcourse.cli.terminal.app import Terminal

Act = Callable[["Terminal", str], Awaitable[object]]
Choices = Callable[[Mirror], Iterable[tuple[str, str]]]
"""What a command's first word may be, each with its meaning."""


@dataclass(frozen=True)
class Command:
    arguments: str
    meaning: str
    act: Act
    choices: Choices


class Misused(Exception):
    """The words after a command do not fit it."""


COMMANDS: dict[str, Command] = {}


def command(usage: str, meaning: str, choices: Choices = lambda view: ()) -> Callable[[Act], Act]:
    name, _, arguments = usage.partition(" ")

    def register(act: Act) -> Act:
        COMMANDS[name] = Command(arguments, meaning, act, choices)
        return act

    return register


def first_word(rest: str) -> tuple[str, str]:
    first, *more = rest.split(None, 1) or [""]
    return first, "".join(more)


def among(*words: str) -> Choices:
    return lambda view: [(word, "") for word in words]


def the_one(choices: Iterable[tuple[str, str]], what: str) -> str:
    ids = [each for each, _ in choices]
    if len(ids) != 1:
        raise Refused(f"Say which {what}: {', '.join(ids)}." if ids else f"There is no {what} now.")
    return ids[0]


def show_list(terminal: "Terminal", lines: Iterable[Line], if_empty: str) -> None:
    terminal.show([line._replace(form="wrap") for line in lines] or [Line(if_empty, "dim")])
