"""Commands that speak to the live session. They must start quickly, so they import nothing heavy."""

import sys
from collections.abc import Iterable

import click

from midcourse.cli import describe
from midcourse.cli.lines import echo, echo_json
from midcourse.cli.locate import current_view, join, require_live
from midcourse.cli.options import agent_option, attach_option, json_option, session_option
from midcourse.core.errors import Refused
from midcourse.core.limits import MAX_TEXT_BYTES, checked_text
from midcourse.rpc.mirror import Json, Mirror


def text_from(words: Iterable[str]) -> str:
    """The words of an argument, or standard input for `-`."""
    text = " ".join(words)
    if text != "-":
        return text
    # One character over the limit is enough to be refused. It is counted once the line ends are converted.
    with open(sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False) as piped:
        return piped.read(MAX_TEXT_BYTES + 1)


def message(text: str, files: Iterable[str]) -> Json:
    try:
        return {"text": checked_text(text), "attachments": [{"kind": "file", "path": path} for path in files]}
    except ValueError as error:
        raise Refused(f"Nothing was sent: {error}.") from None


def _say(name: str, session: str | None, params: Json) -> None:
    # Only an owner may attach a file from outside the workspace.
    with join(require_live(session), "owner" if params["attachments"] else "steerer") as client:
        delivery = client.ask(name, **params)["delivery"]
        if delivery != "queued":
            return echo(describe.DELIVERIES[delivery])
        said = "Nothing was running, so it is at the front of the queue." if name == "steer" else "Queued."
        view = client.ask("state")
        paused = f" The queue is paused: {view['queuePauseReason']} `midcourse resume` lets it run."
        return echo(said + paused * view["queuePaused"])


@click.command()
@click.argument("text", nargs=-1, required=True)
@agent_option
@click.option(
    "--urgency",
    type=click.Choice(["now", "step"]),
    default="now",
    show_default=True,
    help="Cut in at once, or let the current step finish.",
)
@attach_option
@session_option
def steer(text: tuple[str, ...], agent: str | None, urgency: str, files: tuple[str, ...], session: str | None) -> None:
    """Correct the running task. `-` reads TEXT from standard input."""
    _say("steer", session, message(text_from(text), files) | {"agentId": agent, "urgency": urgency})


@click.command()
@click.argument("text", nargs=-1, required=True)
@attach_option
@session_option
def queue(text: tuple[str, ...], files: tuple[str, ...], session: str | None) -> None:
    """Add a task to run after this one. `-` reads TEXT from standard input."""
    _say("queue", session, message(text_from(text), files))


@click.command()
@click.option("--force", is_flag=True, help="Kill even an irreversible step halfway.")
@agent_option
@session_option
def interrupt(force: bool, agent: str | None, session: str | None) -> None:
    """End the run. Finished work and the conversation are kept, and the queue is paused."""
    with join(require_live(session), "owner" if force else "steerer") as client:
        was_idle = client.ask("state")["status"] == "idle"
        if client.ask("interrupt", force=force, agentId=agent)["waiting"]:
            echo("The run ends once its irreversible step has finished. --force kills that step.")
        else:
            echo("Nothing was running." if was_idle else "Interrupted.")


@click.command()
@agent_option
@session_option
def pause(agent: str | None, session: str | None) -> None:
    """Stand the run still, and show what is done and what remains."""
    with join(require_live(session), "steerer") as client:
        echo(describe.report(client.ask("pause", agentId=agent)["text"]))
        echo(f"Paused. `midcourse resume{f' --agent {agent}' if agent else ''}` goes on.")


@click.command()
@agent_option
@session_option
def resume(agent: str | None, session: str | None) -> None:
    """Let a paused run go on or, if no run is paused, a paused queue."""
    with join(require_live(session), "steerer") as client:
        view = client.ask("state")
        if agent or view["status"] == "paused":
            client.ask("resume", agentId=agent)
            echo("Resumed.")
        elif view["queuePaused"]:
            client.ask("queue/resume")
            echo("The queue is resumed.")
        else:
            echo("Nothing is paused.")


@click.command()
@json_option
@session_option
def status(as_json: bool, session: str | None) -> None:
    """Show what the live session is doing, or else how the newest was left. --json prints the whole view."""
    view = current_view(session)
    if as_json:
        return echo_json(view, indent=None)
    echo(describe.status(Mirror(view)))
    if not view["live"]:
        echo(f"It is not live. `midcourse run --session {view['sessionId']}` resumes it.")
    return None
