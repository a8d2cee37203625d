"""Commands that look back and undo, on the live session or a stored one."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from midcourse.cli import describe
from midcourse.cli.client import Client
from midcourse.cli.lines import echo, echo_json
from midcourse.cli.locate import any_session, current_view, here
from midcourse.cli.options import confirm, json_option, session_option, yes_option
from midcourse.cli.undoing import check_unchanged, does_something, later_steps, pinned, rollback_params, undo_options
from midcourse.core.errors import Refused
from midcourse.rpc.mirror import Json, Mirror

dry_run_option = click.option("--dry-run", "-n", is_flag=True, help="Only show the preview.")


@click.command()
@json_option
@session_option
def timeline(as_json: bool, session: str | None) -> None:
    """List the goals, subtasks and steps, with the ids that diff and undo take."""
    view = current_view(session)
    if as_json:
        echo_json({"plan": view["plan"], "steps": view["steps"]})
    else:
        echo(describe.timeline(Mirror(view)))


@click.command()
@click.argument("target", required=False)
@click.option("--path", metavar="FILE", help="Only this file.")
@json_option
@session_option
def diff(target: str | None, path: str | None, as_json: bool, session: str | None) -> None:
    """Show what TARGET (a step, subtask, phase or goal) changed, or the whole session.

    TARGET may also be a file.
    """
    if target and not path and os.path.isfile(target):
        target, path = None, target
    with any_session(session, "observer") as client:
        changed = client.ask("diff", target=target, path=_in_workspace(client, path))
        if as_json:
            echo_json(changed)
        elif changed["files"]:
            echo(describe.diffs(changed["files"]))
        else:
            echo("No file was changed.", err=True)


@click.command()
@undo_options
@yes_option
@dry_run_option
@session_option
def undo(yes: bool, dry_run: bool, session: str | None, path: str | None, **scope: Any) -> None:
    """Undo TARGET (a step, subtask, phase or goal), or the last step that changed a file.

    Later steps and your own edits stay. It shows a preview, then asks.
    """
    with any_session(session, "owner") as client:
        params = rollback_params(path=_in_workspace(client, path), **scope)
        preview = client.ask("rollback", dryRun=True, **params)
        _finish(client, "rollback", pinned(params, preview), preview, yes=yes, dry_run=dry_run)


@click.command()
@yes_option
@dry_run_option
@session_option
def redo(yes: bool, dry_run: bool, session: str | None) -> None:
    """Undo the latest undo. It shows a preview, then asks."""
    with any_session(session, "owner") as client:
        _finish(client, "redo", {}, client.ask("redo", dryRun=True), yes=yes, dry_run=dry_run)


def _finish(client: Client, name: str, params: Json, preview: Json, *, yes: bool, dry_run: bool) -> None:
    echo(describe.preview(preview))
    if preview["conflicts"]:
        if name == "rollback" and (later := later_steps(preview)):
            echo(f"To undo those too, add: {' '.join(f'--also {step}' for step in later)}")
        sys.exit(1)
    if not does_something(params, preview):
        sys.exit(1)
    if dry_run:
        return
    confirm("Go ahead?", yes=yes)
    if not yes:
        check_unchanged(preview, client.ask(name, dryRun=True, **params))
    done = client.ask(name, **params)
    if not done["applied"]:
        raise Refused(done["summary"])
    echo("Undone. `midcourse redo` takes that back." if name == "rollback" else "Redone.")


@click.command()
@click.option("--json", is_flag=True, hidden=True, expose_value=False)
@session_option
def ledger(session: str | None) -> None:
    """Print every file change as JSON: its path, its step, and the git blob ids before and after."""
    with any_session(session, "observer") as client:
        echo_json(client.ask("ledger")["changes"])


@click.command()
@click.argument("target")
@session_option
def stash(target: str, session: str | None) -> None:
    """Export the files as they were after TARGET as a git stash entry."""
    with any_session(session, "owner") as client:
        echo(client.ask("checkpoint/stash", target=target)["text"])


@click.command()
@click.argument("target")
@click.argument("folder", type=click.Path(file_okay=False, resolve_path=True))
@session_option
def worktree(target: str, folder: str, session: str | None) -> None:
    """Open the files as they were after TARGET as a git worktree in FOLDER."""
    with any_session(session, "owner") as client:
        echo(client.ask("checkpoint/worktree", target=target, path=folder)["text"])


def _in_workspace(client: Client, path: str | None) -> str | None:
    """A path as the shell means it, from the current folder, in the server's terms."""
    return path and Path(os.path.relpath(here() / path, client.ask("state")["workspace"])).as_posix()
