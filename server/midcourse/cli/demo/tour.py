"""Setting the demo up, guiding the user through it, and checking its result."""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import click

from midcourse.cli.child import open_session
from midcourse.cli.client import Client
from midcourse.cli.demo import orders
from midcourse.cli.demo.script import STEER, TASK, DemoModel
from midcourse.cli.lines import Line, echo
from midcourse.cli.options import PLACEHOLDER_KEY
from midcourse.cli.run import has_terminal
from midcourse.cli.unattended import Exit, Unattended
from midcourse.model.scripted.server import ScriptedModel
from midcourse.rpc.mirror import Mirror

INTRO = (
    f"This tour runs in a temporary folder with {orders.ORDERS} order files. The server, the shell and the undo are "
    "real. The model is scripted, so no key is needed and nothing leaves this machine."
)
NEXT = "For real work, set ANTHROPIC_API_KEY or pass --local MODEL, and use `midcourse run` in your project."
STEER_AT = "orders/12.json"


@click.command("demo")
def command() -> None:
    """Take a short tour that needs no key: stop a shell loop before it spoils the cancelled orders.

    With no terminal, the tour steers by itself, and exits 0 only if the files on disk end up right.
    """
    guided = has_terminal()
    with tempfile.TemporaryDirectory(prefix="midcourse-demo-") as scratch, ScriptedModel() as model:
        folder = Path(scratch).resolve() / "shop"
        orders.create(folder)
        _forget_the_users_settings(folder.with_name("state"))
        model.respond = DemoModel(pace=0.6, delay=0.04) if guided else DemoModel(pace=0.1, delay=0)
        # The script's commands are fixed and stay in the folder, so they need no sandbox and no question.
        settings = {"baseUrl": model.url, "apiKey": PLACEHOLDER_KEY, "model": "scripted", "permissions": "auto"}
        tour = _guide if guided else _steer_by_itself
        status = tour(lambda session_id: open_session(folder, settings, "demo", session_id), folder)
        result = orders.tally(folder)
    echo([Line(), _verdict(result), Line(NEXT)])
    sys.exit(status or int(not (guided or result.is_right)))


def _forget_the_users_settings(state: Path) -> None:
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "MIDCOURSE_")) or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ["MIDCOURSE_HOME"] = str(state)


def _verdict(result: orders.Tally) -> Line:
    return Line(str(result), "good", "✓ ") if result.is_right else Line(str(result), "warn", "✗ ")


def _has_printed(view: Mirror, text: str) -> bool:
    return any(step["state"] == "running" and text in step["output"] for step in view["steps"])


def _steer_by_itself(connect: Callable[[None], Client], folder: Path) -> Exit:
    echo(f"{INTRO} With no terminal, the tour steers by itself.")
    with connect(None) as client:

        def watch(view: Mirror) -> None:
            # By its id, a second sending changes nothing.
            if _has_printed(view, STEER_AT) and not view["directives"]:
                client.send("steer", {"text": STEER, "id": "tour"})

        follower = Unattended(client, as_json=False, watch=watch)
        client.ask("start", text=TASK)
        return follower.finish()


def _guide(connect: Callable[[str | None], Client], folder: Path) -> int:
    from midcourse.cli.terminal.app import Terminal

    told: set[str] = set()

    def tell(occasion: str, *lines: Line) -> bool:
        if is_new := occasion not in told:
            told.add(occasion)
            terminal.show(lines)
        return is_new

    def watch(view: Mirror) -> None:
        if _has_printed(view, "cancelled") and not view["directives"] and len(view["plan"]) == 1:
            advice = "It is changing cancelled orders too! Press Alt+Enter (or Ctrl+S) to steer with the text below."
            if tell("steer", Line(advice, "user", "Tour: ")) and not terminal.composer.buffer.text:
                terminal.composer.put(STEER)
        if view["status"] != "idle" and view["queue"]:
            tell("queued", Line("Enter queued that for after this run. /now sends it at once.", "user", "Tour: "))
        if view["status"] == "idle" and view["lastRun"]:
            result = orders.tally(folder)
            advice = (
                "Try /timeline, /diff, /undo and /redo. Ctrl+D leaves."
                if result.is_right
                else "Tell it to spare the cancelled orders and press Enter, or try /undo. Ctrl+D leaves."
            )
            tell(f"{view['lastRun']['id']} {result}", _verdict(result), Line(advice, "user", "Tour: "))

    terminal = Terminal(connect, owns_server=True, first={"text": TASK, "attachments": []}, watch=watch)
    terminal.screen.print([Line(INTRO, "user", "Tour: "), Line()], redraw=False)
    return terminal.run(resumable=False)
