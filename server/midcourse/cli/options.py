"""Options that several commands share. The settings are listed here again because `Settings` is slow to import."""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from midcourse.cli.lines import printable
from midcourse.core.errors import Refused

EFFORTS = ("low", "medium", "high", "max")
PERMISSIONS = ("ask", "reversible", "auto")
LOCAL_CONTEXT_WINDOW = 32_768
PLACEHOLDER_KEY = "local"
"""Given in place of the user's key to a server on this machine that needs none."""

SETTINGS: dict[str, tuple[str | tuple[str, ...], str]] = {
    "model": ("ID", "The model's id."),
    "base_url": ("URL", "A server that speaks the Messages API, in place of the hosted one."),
    "provider": (("anthropic", "bedrock", "vertex"), "Who serves the model."),
    "effort": (EFFORTS, "How hard the model thinks, where it supports that."),
    "permissions": (PERMISSIONS, "What runs without a question: reads, whatever undo covers, or everything."),
    "supervisor": (("off", "rules", "model"), "What watches the agent for drift."),
    "supervisor_model": ("ID", "The reviewing model, if not the agent's own."),
    "supervisor_max_tokens": ("N", "The tokens that the reviewing model may use in one session."),
    "context_window": ("N", "The model's context size in tokens, where its server does not say."),
    "mcp_servers": ("JSON", "MCP servers by name, each {command, args, env} or {url, headers}."),
    "max_steps": ("N", "Pause after this many steps."),
    "max_cost": ("DOLLARS", "Pause after spending this many US dollars."),
    "max_agents": ("N", "The sub-agents that may work at once."),
    "snapshot_quota_mb": ("N", "The disk space for a workspace's checkpoints."),
}
"""For each field of `Settings`: its choices or the name of its value, and its help."""

_NUMBERS: dict[str, type] = {"N": int, "DOLLARS": float}

session_option = click.option("--session", metavar="ID", help="The session to act on, where there are several.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
agent_option = click.option("--agent", metavar="ID", help="Only this sub-agent.")
attach_option = click.option(
    "--attach",
    "-a",
    "files",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, resolve_path=True),
    help="Send a file or an image along. May be repeated.",
)


def confirm(question: str, *, yes: bool) -> None:
    """Returns only with the user's consent. Having no terminal is not consent."""
    if not yes and not sys.stdin.isatty():
        raise Refused("Nothing was changed, as there is no terminal to ask in. Add --yes to go ahead.")
    if not yes and not click.confirm(question, err=True):
        raise Refused("Nothing was changed.")


def settings_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds a flag for each setting, and `--local`. The command gets those given as `overrides`, by camelCase key.

    With `--local`, Ollama runs until the command returns, and `overrides` also has a placeholder `apiKey`.
    """

    @functools.wraps(command)
    def with_overrides(*args: Any, local: str | None, **given: Any) -> Any:
        from midcourse.core.view import wire_name  # Too slow for the commands that only want an option above.

        overrides = {wire_name(name): value for name in SETTINGS if (value := given.pop(name)) is not None}
        if local is None:
            return command(*args, overrides=overrides, **given)
        if overrides.keys() & {"model", "baseUrl", "provider"}:
            raise click.UsageError("--local chooses the model and its server. Drop --model, --base-url and --provider.")
        window = overrides.get("contextWindow", LOCAL_CONTEXT_WINDOW)
        with _ollama(local, window) as url:
            overrides |= {"provider": "anthropic", "baseUrl": url, "model": local, "contextWindow": window}
            return command(*args, overrides=overrides | {"apiKey": PLACEHOLDER_KEY}, **given)

    decorated: Callable[..., Any] = with_overrides
    for name, (value, meaning) in reversed(SETTINGS.items()):
        flag = f"--{name.replace('_', '-')}"
        if isinstance(value, tuple):
            decorated = click.option(flag, type=click.Choice(value), help=meaning)(decorated)
        else:
            decorated = click.option(flag, type=_NUMBERS.get(value, str), metavar=value, help=meaning)(decorated)
    return click.option("--local", metavar="MODEL", help="Run this model with Ollama, pulling it if need be.")(
        decorated
    )


@contextmanager
def _ollama(model: str, context_window: int) -> Iterator[str]:
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn

    from midcourse.model.ollama import local_model

    columns = TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn(), TimeRemainingColumn()
    progress = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = progress.add_task(model)

    def show(status: str, done: int, total: int) -> None:
        if not progress.live.is_started:
            click.echo(printable(f"Pulling {model} with Ollama."), err=True)
            progress.start()
        progress.update(task, description=printable(status), completed=done, total=total or None)

    with ExitStack() as stack:
        try:
            url = stack.enter_context(local_model(model, context_window, show))
        finally:
            if progress.live.is_started:
                progress.stop()
        yield url
