"""The list of commands. Each is imported when it is used, and `--help` imports none."""

import importlib
from typing import TYPE_CHECKING, Any

import click

from midcourse import __version__

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

SECTIONS = {
    "Work": {
        "run": ("run:run", "Do a task, in the terminal client or unattended."),
        "attach": ("run:attach", "Join the live session in the terminal client."),
        "demo": ("demo.tour:command", "Take a short tour that needs no key and no model."),
    },
    "Speak to the live session": {
        "steer": ("speak:steer", "Correct the running task."),
        "queue": ("speak:queue", "Add a task to run after this one."),
        "pause": ("speak:pause", "Stand the run still, and show where it is."),
        "resume": ("speak:resume", "Let a paused run, or the queue, go on."),
        "interrupt": ("speak:interrupt", "End the run, keeping its finished work."),
        "status": ("speak:status", "Show what the session is doing."),
    },
    "Look back and undo": {
        "timeline": ("history:timeline", "List the goals, subtasks and steps, with their ids."),
        "diff": ("history:diff", "Show what the session, or one part of it, changed."),
        "undo": ("history:undo", "Undo a step, a subtask or a goal, keeping other work."),
        "redo": ("history:redo", "Undo the latest undo."),
        "ledger": ("history:ledger", "Print every file change as JSON."),
        "stash": ("history:stash", "Export a checkpoint as a git stash entry."),
        "worktree": ("history:worktree", "Open a checkpoint as a git worktree."),
        "audit": ("audit:command", "Show who did what, or verify the journal."),
        "sessions": ("sessions:command", "List, export or delete this folder's sessions."),
    },
    "Set up": {
        "doctor": ("doctor:command", "Check the set-up, and say how to mend it."),
        "trust": ("setup:trust", "Let this folder's own settings apply."),
        "completion": ("setup:completion", "Print the completion script for a shell."),
        "serve": ("serve:command", "Serve an editor: LSP on standard input and output."),
        "acp": ("acp:command", "Serve an editor that speaks the Agent Client Protocol."),
    },
    "Measure": {
        "stats": ("stats:command", "Show how steering has gone, and where it failed."),
        "eval": ("eval:command", "Compare steering with queueing and restarting."),
        "tune": ("tune:command", "Search for a better steering policy."),
    },
}
COMMANDS = {name: entry for section in SECTIONS.values() for name, entry in section.items()}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, name = COMMANDS[cmd_name][0].partition(":")
        command: click.Command = getattr(importlib.import_module(f"midcourse.cli.{module}"), name)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            import difflib

            close = difflib.get_close_matches(args[0][:80], COMMANDS, 1)
            advice = f"Did you mean {close[0]!r}?" if close else "To give it a task, use `midcourse run TASK`."
            ctx.fail(f"There is no command {args[0]!r}. {advice}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), summary) for name, (_, summary) in section.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        names = [CompletionItem(name, help=entry[1]) for name, entry in COMMANDS.items() if name.startswith(incomplete)]
        return names + click.Command.shell_complete(self, ctx, incomplete)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (KeyboardInterrupt, click.Abort):
            ctx.exit(130)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="midcourse %(version)s")
def midcourse() -> None:
    """A coding agent that you can correct while it works.

    Start with `midcourse demo`, or `midcourse run` in a project's folder.
    """
