"""`midcourse run` and `midcourse attach`."""

import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click

from midcourse.cli.child import open_session
from midcourse.cli.client import Client
from midcourse.cli.lines import echo
from midcourse.cli.locate import find_stored, here, join, require_live
from midcourse.cli.options import attach_option, session_option, settings_options
from midcourse.cli.speak import message, text_from
from midcourse.cli.unattended import Exit, Unattended, look_on
from midcourse.core.errors import Refused
from midcourse.core.roles import ROLES
from midcourse.rpc.mirror import Json
from midcourse.session.layout import Home

TERMINAL = "terminal"


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


@click.command()
@click.argument("task", nargs=-1)
@click.option("--continue", "-c", "resume", is_flag=True, help="Resume this folder's newest session.")
@click.option("--session", metavar="ID", help="Resume this session.")
@click.option("--json", "as_json", is_flag=True, help="Run unattended, and print one JSON event a line.")
@attach_option
@settings_options
def run(
    task: tuple[str, ...],
    resume: bool,
    session: str | None,
    as_json: bool,
    files: tuple[str, ...],
    overrides: dict[str, Any],
) -> None:
    """Open the terminal client in this folder, and start TASK if one is given.

    With no terminal it does the task, denies every question and exits: 0 when done, 1 when it failed, 3 when it
    paused itself, 4 when someone interrupted it. TASK may then come from standard input.
    """
    workspace = here()
    if resume or session:
        workspace, journal = find_stored(session)
        session = journal.parent.name
    text = text_from(task or ("" if sys.stdin.isatty() else "-"))
    first = message(text, files) if text.strip() or task or files else None

    def connect(session_id: str | None) -> Client:
        return open_session(workspace, overrides, TERMINAL, session_id or session)

    if has_terminal() and not as_json:
        from midcourse.cli.terminal.app import Terminal

        sys.exit(Terminal(connect, owns_server=True, first=first).run())
    if first is None and session is None:
        raise click.UsageError("Give a TASK, as an argument or on standard input.")
    sys.exit(_run_unattended(connect, first, as_json=as_json, was_typed=bool(task) and task != ("-",)))


def _run_unattended(connect: Callable[[None], Client], first: Json | None, *, as_json: bool, was_typed: bool) -> Exit:
    try:
        with connect(None) as client:
            follower = Unattended(client, as_json=as_json)
            if first:
                return follower.run("start", **first)
            if not client.view["queue"]:
                raise click.UsageError("That session has nothing queued. Give a TASK, such as 'go on'.")
            return follower.run("queue/resume")
    except (Refused, KeyboardInterrupt):
        # What was typed is in the shell's history, but what was piped may be nowhere else.
        if first and not was_typed:
            _keep_unsent(first["text"])
        raise


def _keep_unsent(text: str) -> None:
    with suppress(OSError):
        (home := Home.locate()).create()
        with tempfile.NamedTemporaryFile("wb", prefix="unsent-", suffix=".txt", dir=home.state, delete=False) as file:
            file.write(text.encode())
        return echo(f"The task is saved. To try again: midcourse run < {file.name}", err=True)
    return echo(f"The task was:\n{text}", err=True)


@click.command()
@click.option("--role", type=click.Choice(ROLES), default="owner", show_default=True, help="What you may do there.")
@session_option
def attach(role: str, session: str | None) -> None:
    """Join the live session, such as your editor's, in the terminal client. Leaving does not end it.

    With no terminal it prints what happens until the session closes.
    """
    live = require_live(session)
    if has_terminal():
        from midcourse.cli.terminal.app import Terminal

        sys.exit(Terminal(lambda _: join(live, role, TERMINAL), owns_server=False).run())
    with join(live, role, TERMINAL) as client:
        look_on(client)
