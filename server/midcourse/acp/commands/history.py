"""Slash commands for looking back and undoing."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

import click

from midcourse.acp.commands.table import COMMANDS, Use, command
from midcourse.acp.markup import fenced, quoted
from midcourse.acp.tool_calls import MOST_DIFFS, step_title
from midcourse.core.errors import Refused
from midcourse.core.results import FileDiff
from midcourse.core.selection import UndoScope
from midcourse.core.view import Node, Step
from midcourse.session import history
from midcourse.session.session import Session

_UNDO = click.Command(
    "undo",
    params=[
        click.Argument(["targets"], nargs=-1),
        click.Option(["--since", "mode"], flag_value="since", default="only"),
        click.Option(["--conversation"], is_flag=True),
        click.Option(["--files/--keep-files"], default=True),
        click.Option(["--path"]),
    ],
    add_help_option=False,
)


@command(
    "undo [ID...] [--since] [--conversation] [--keep-files] [--path FILE]",
    "Preview an undo of the last change, or of a step, subtask or goal, and confirm it",
)
async def _undo(use: Use) -> str | None:
    try:
        scope = UndoScope(**_UNDO.make_context("undo", shlex.split(use.text)).params)
    except (click.UsageError, ValueError) as error:
        raise Refused(f"{str(error).rstrip('.')}. The usage is: /undo {COMMANDS['undo'].takes}") from None
    scope = replace(scope, conversation=scope.conversation or not scope.files)
    if scope.path:
        files = use.session.services.workspace.files
        scope = replace(scope, path=files.name(files.resolve(scope.path)))
    preview = await use.session.undo(scope, use.actor, dry_run=True)
    if preview.conflicts or not (preview.reverted or scope.conversation):
        return quoted(preview.summary)
    detail = [preview.summary, *_diffs(use.session, preview.files)]
    if not await use.chat.confirm(use.turn, "Undo this?", detail, "Undo"):
        return "Nothing was undone."
    # A run may have gone on meanwhile, and "the last change" with it.
    if (await use.session.undo(scope, use.actor, dry_run=True)).reverted != preview.reverted:
        raise Refused("More work was done while you looked, so nothing was undone. Ask again, or name the step.")
    done = await use.session.undo(scope, use.actor)
    return None if done.applied else quoted(done.summary)


@command("redo", "Undo the latest undo")
async def _redo(use: Use) -> str | None:
    done = await use.session.redo(use.actor)
    return None if done.applied else quoted(done.summary)


@command("timeline", "List the goals, subtasks and steps, with their ids")
async def _timeline(use: Use) -> str:
    children: dict[str | None, list[Node | Step]] = {}
    items: list[Node | Step] = [*use.view.steps, *use.view.plan]
    for item in items:
        children.setdefault(item.parent_id, []).append(item)

    def lines(parent: str | None, indent: str) -> Iterator[str]:
        for item in children.get(parent, ()):
            if isinstance(item, Step):
                yield indent + step_title(item)
            else:
                yield f"{indent}{item.title} ({item.id}, {'undone' if item.undone else item.state})"
                yield from lines(item.id, indent + "  ")

    return fenced("\n".join(lines(None, ""))) if items else "Nothing has been done yet."


@command("diff [ID]", "Show what the session, or one part of it, changed")
async def _diff(use: Use) -> str:
    files = await history.diff(use.session.services, use.text or None, None, contents=False)
    return "\n\n".join(map(fenced, _diffs(use.session, files))) or "No file was changed."


def _diffs(session: Session, files: Sequence[FileDiff]) -> list[str]:
    diffs = [session.services.masked(each.diff) or each.path for each in files[:MOST_DIFFS]]
    return [*diffs, f"And {len(files) - MOST_DIFFS:,} more files."] if len(files) > MOST_DIFFS else diffs
