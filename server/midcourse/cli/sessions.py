"""`midcourse sessions`: list, export and delete."""

from datetime import datetime

import click

from midcourse.cli.lines import Line, echo, echo_json
from midcourse.cli.locate import COMMAND_LINE, find_stored, stored_workspace
from midcourse.cli.options import confirm, json_option, yes_option
from midcourse.session import stored
from midcourse.session.layout import Home


@click.group("sessions", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List, export or delete this folder's sessions. `midcourse run --session ID` resumes one."""
    if context.invoked_subcommand is None:
        context.invoke(list_sessions, as_json=as_json)


@command.command("list")
@json_option
def list_sessions(as_json: bool) -> None:
    """List them, newest first."""
    workspace = stored_workspace()
    found = stored.summaries(Home.locate(), workspace)
    if as_json:
        echo_json([{"sessionId": e.session_id, "title": e.title, "updated": e.updated, "live": e.live} for e in found])
    elif not found:
        echo(f"{workspace} has no session yet.", err=True)
    else:
        for each in found:
            when = datetime.fromtimestamp(each.updated).isoformat(" ", "minutes")
            echo([Line("[live] " * each.live + each.title, "plain", f"{each.session_id}  {when}  ", "dim")])


@command.command()
@click.argument("session", required=False)
def export(session: str | None) -> None:
    """Print SESSION, or the newest one, as Markdown."""
    workspace, journal = find_stored(session)
    echo(stored.as_markdown(stored.replay(journal, workspace).board.view()).removesuffix("\n"))


@command.command()
@click.argument("sessions", nargs=-1, required=True)
@yes_option
def delete(sessions: tuple[str, ...], yes: bool) -> None:
    """Delete SESSIONS with their checkpoints. The workspace's files stay."""
    from midcourse.cli.child import start_server

    for session in sessions:
        workspace, _ = find_stored(session)
    confirm(f"Delete {', '.join(sessions)}? Those steps can then no longer be undone.", yes=yes)
    with start_server(workspace, {}, COMMAND_LINE) as client:
        for session in dict.fromkeys(sessions):
            client.ask("session/delete", sessionId=session)
            echo(f"Deleted {session}.")
