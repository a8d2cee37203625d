"""Slash commands for the session and its settings."""

import os
from typing import TYPE_CHECKING

from midcourse.cli import describe
from midcourse.cli.lines import Line
from midcourse.cli.options import EFFORTS, PERMISSIONS
from midcourse.cli.terminal.commands.table import (
    COMMANDS,
    among,
    command,
)
from midcourse.cli.terminal.keys import KEYS
from midcourse.cli.transcript import BLANK
from midcourse.core.errors import Refused

if TYPE_CHECKING:
    from midcourse.cli.terminal.app import Terminal


def _setting(key: str, meaning: str, values: tuple[str, ...] = ()) -> None:
    async def change(terminal: "Terminal", rest: str) -> None:
        if rest and values and rest not in values:
            raise Refused(f"Choose one of: {', '.join(values)}.")
        if rest:
            await terminal.ask("configure", **{key: rest})
        terminal.say(f"{key.capitalize()}: {terminal.view[key] or 'the default'}", "plain")

    command(f"{key} [{'LEVEL' if key == 'effort' else 'MODE' if values else 'ID'}]", meaning, among(*values))(change)


_setting("model", "Show or change the model")
_setting("effort", "Show or change how hard the model thinks", EFFORTS)
_setting("permissions", "Show or change what runs without a question", PERMISSIONS)


@command("compact", "Summarise the conversation before the next request")
async def _compact(terminal: "Terminal", rest: str) -> None:
    await terminal.ask("compact")


@command("status", "Show the session, its usage and what undo covers")
async def _status(terminal: "Terminal", rest: str) -> None:
    terminal.show(describe.status(terminal.view))


@command("export [FILE]", "Save the session as Markdown")
async def _export(terminal: "Terminal", rest: str) -> None:
    text = (await terminal.ask("session/export"))["text"]
    path = terminal.folder / os.path.expanduser(rest or f"midcourse-{terminal.view['sessionId']}.md")
    try:
        with path.open("x", encoding="utf-8", errors="replace") as file:
            file.write(text)
    except OSError as error:
        raise Refused(f"Cannot write {path}: {error.strerror}. Name another file.") from None
    terminal.say(f"Saved {path}.", "plain")


@command("help", "List the keys and commands")
async def _help(terminal: "Terminal", rest: str) -> None:
    commands = {f"/{name} {each.arguments}": each.meaning for name, each in COMMANDS.items()}
    lines = []
    for title, rows in (("Commands", commands), ("Keys", KEYS)):
        width = max(map(len, rows)) + 1
        lines += [BLANK, Line(title, "strong")]
        lines += [Line(meaning, "plain", f"  {usage:<{width}}", "frozen") for usage, meaning in rows.items()]
    terminal.show(lines[1:])


@command("exit", "Leave")
@command("quit", "Leave")
async def _quit(terminal: "Terminal", rest: str) -> None:
    terminal.leave("/quit or /exit")
