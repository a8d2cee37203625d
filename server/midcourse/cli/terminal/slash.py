"""Telling a slash command from a message, and carrying it out."""

import difflib
import importlib
import re
from typing import TYPE_CHECKING

from midcourse.cli.terminal.commands.table import COMMANDS, Misused
from midcourse.core.errors import Refused

if TYPE_CHECKING:
    from midcourse.cli.terminal.app import Terminal

ANSWERS = ("allow", "always", "deny", "yes", "no")
_TYPED = re.compile(r"/([a-z-]+)(?:\s+(.*))?", re.DOTALL)

for _subject in ("run", "messages", "history", "session"):  # Each adds to COMMANDS, in the order of /help.
    importlib.import_module(f"midcourse.cli.terminal.commands.{_subject}")


def parse(text: str) -> tuple[str, str] | None:
    """A command's name and the rest. None for a message, which may begin with a path or, after a space, any slash."""
    found = _TYPED.fullmatch(text.rstrip())
    return (found[1], found[2] or "") if found else None


async def perform(terminal: "Terminal", name: str, rest: str) -> None:
    if name not in COMMANDS:
        close = "".join(f" Did you mean /{each}?" for each in difflib.get_close_matches(name[:40], COMMANDS, 1))
        raise Refused(f"There is no /{name}.{close} /help lists the commands; a leading space sends it as text.")
    command = COMMANDS[name]
    try:
        if bool(rest) > bool(command.arguments) or (not rest and command.arguments[:1] not in ("", "[")):
            raise Misused
        await command.act(terminal, rest)
    except Misused:
        raise Refused(f"Use it as: /{name} {command.arguments}") from None
    except Refused as refusal:
        if rest:
            raise
        terminal.complain(refusal)  # A bare command has nothing to mend, so it leaves the input.
