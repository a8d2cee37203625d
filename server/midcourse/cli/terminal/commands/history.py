"""Slash commands for looking back and undoing."""

import os
import shlex
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from midcourse.cli import describe
from midcourse.cli.terminal.commands.table import Misused, command, first_word, show_list
from midcourse.cli.terminal.questions import Answer
from midcourse.cli.undoing import check_unchanged, does_something, later_steps, pinned, rollback_params, undo_options
from midcourse.core.errors import Refused
from midcourse.rpc.mirror import Json, Mirror

if TYPE_CHECKING:
    from midcourse.cli.terminal.app import Terminal

PREVIEW_LINES = 120


def _nodes(view: Mirror) -> Iterable[tuple[str, str]]:
    changing = [step for step in view["steps"] if step["files"]]
    return [(item["id"], item["title"]) for item in (*reversed(changing), *reversed(view["plan"]))]


@command("timeline", "List the goals, subtasks and steps, with their ids")
async def _timeline(terminal: "Terminal", rest: str) -> None:
    terminal.show(describe.timeline(terminal.view))


@command("diff [ID] [PATH]", "Show what the session, or one part, changed", _nodes)
async def _diff(terminal: "Terminal", rest: str) -> None:
    target, path = first_word(rest)
    if not path and os.path.isfile(terminal.folder / target):
        target, path = "", target
    changed = await terminal.ask("diff", target=target or None, path=path or None)
    show_list(terminal, describe.diffs(changed["files"]), "No file was changed.")


_UNDO = click.command(add_help_option=False)(undo_options(lambda **scope: None))


@command("undo [ID] [OPTIONS]", "Preview an undo: --since --path F --conversation", _nodes)
async def _undo(terminal: "Terminal", rest: str) -> None:
    try:
        scope = _UNDO.make_context("/undo", shlex.split(rest)).params
    except (click.ClickException, ValueError):
        raise Refused("Use it as: /undo [ID] [--since] [--path FILE] [--conversation] [--keep-files]") from None
    await _propose(terminal, "rollback", rollback_params(**scope))


@command("redo", "Preview undoing the latest undo")
async def _redo(terminal: "Terminal", rest: str) -> None:
    await _propose(terminal, "redo", {})


async def _propose(terminal: "Terminal", name: str, params: Json) -> None:
    preview = await terminal.ask(name, dryRun=True, **params)
    terminal.show(describe.preview(preview, PREVIEW_LINES if params else None))
    terminal.own_question = None
    params = pinned(params, preview) if params else params

    async def carry_out(_: str) -> None:
        check_unchanged(preview, await terminal.ask(name, dryRun=True, **params))
        if not (done := await terminal.ask(name, **params))["applied"]:
            terminal.say(done["summary"], "bad")

    if not preview["conflicts"] and does_something(params, preview):
        verb = "Undo" if params else "Redo"
        terminal.confirm(f"{verb} as shown?", Answer(f"{verb} it", carry_out))
    elif params and (later := later_steps(preview)):
        wider = Answer("Preview that", lambda _: _propose(terminal, name, params | {"also": params["also"] + later}))
        terminal.confirm(f"Undo {', '.join(later)} too?", wider)


@command("stash ID", "Export a checkpoint as a git stash entry", _nodes)
async def _stash(terminal: "Terminal", rest: str) -> None:
    terminal.say((await terminal.ask("checkpoint/stash", target=rest))["text"], "plain")


@command("worktree ID FOLDER", "Open a checkpoint as a git worktree", _nodes)
async def _worktree(terminal: "Terminal", rest: str) -> None:
    target, path = first_word(rest)
    if not path:
        raise Misused
    terminal.say((await terminal.ask("checkpoint/worktree", target=target, path=path))["text"], "plain")
