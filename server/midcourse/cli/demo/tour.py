"""Setting the demo up, guiding the user through it, and checking its result."""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import anyio
import click

from midcourse.cli.child import open_session
from midcourse.cli.client import Client
from midcourse.cli.demo import orders
from midcourse.cli.demo.script import STEER, TASK, DemoModel
from midcourse.cli.lines import Line, echo
from midcourse.cli.options import PLACEHOLDER_KEY
from midcourse.cli.run import has_terminal
from midcourse.cli.unattended import Exit, Unattended
from midcourse.model.scripted.script import Hold
from midcourse.model.scripted.server import ScriptedModel
from midcourse.rpc.mirror import Mirror
from midcourse.workspace.sandbox.support import sandbox_problem

INTRO = (
    f"This tour runs in a temporary folder with {orders.ORDERS} order files. The server, the shell and the undo are "
    "real. The model is scripted, so no key is needed and nothing leaves this machine."
)
NEXT = "For real work, set ANTHROPIC_API_KEY or pass --local MODEL, and use `midcourse run` in your project."
STEER_AT = "orders/03.json"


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
        hold = Hold()
        model.respond = DemoModel(0.06 if guided else 0, hold)
        # The script's commands are fixed and stay in the folder, so the lack of a sandbox needs no question.
        mode = "auto" if anyio.run(sandbox_problem) else "reversible"
        settings = {"baseUrl": model.url, "apiKey": PLACEHOLDER_KEY, "model": "scripted", "permissions": mode}
        tour = _guide if guided else _steer_by_itself
        status = tour(lambda session_id: open_session(folder, settings, "demo", session_id), folder, hold)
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


def _steer_by_itself(connect: Callable[[None], Client], folder: Path, hold: Hold) -> Exit:
    echo(f"{INTRO} With no terminal, the tour steers by itself.")
    with connect(None) as client:

        def watch(view: Mirror) -> None:
            # By its id, a second sending changes nothing.
            if _has_printed(view, STEER_AT) and not view["directives"]:
                client.send("steer", {"text": STEER, "id": "tour"})
            if any(entry["kind"] == "report" for entry in view["thread"]):
                hold.release()

        follower = Unattended(client, as_json=False, watch=watch, hint="")
        return follower.run("start", text=TASK)


def _guide(connect: Callable[[str | None], Client], folder: Path, hold: Hold) -> int:
    from midcourse.cli.terminal.app import Terminal

    hold.release()  # The slow stream gives time enough to see the loop stand still.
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
    terminal.screen.print([Line(), Line(INTRO, "user", "Tour: "), Line()], redraw=False)
    return terminal.run(resumable=False)
