"""Slash commands for the queue, directives and the supervisor's flags."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from midcourse.cli import describe
from midcourse.cli.lines import Line, one_line
from midcourse.cli.terminal.commands.table import Choices, Misused, among, command, first_word, show_list, the_one
from midcourse.core.errors import Refused
from midcourse.rpc.mirror import Json, Mirror

if TYPE_CHECKING:
    from midcourse.cli.terminal.app import Terminal


def _numbered(name: str) -> Choices:
    return lambda view: [(str(number), item["text"]) for number, item in enumerate(view[name], 1)]


def _pick(terminal: "Terminal", name: str, number: str) -> Json:
    """From the queue or the directives, by its number on the screen. With no number, the newest."""
    items: list[Json] = terminal.view[name]
    if not items:
        raise Refused("The queue is empty." if name == "queue" else "You have not steered yet.")
    if number and not (re.fullmatch(r"[0-9]{1,9}", number) and 1 <= int(number) <= len(items)):
        raise Refused(f"Give a number from 1 to {len(items)}. /{name} lists them.")
    return items[int(number or 0) - 1]


def _flagged(view: Mirror) -> Iterable[tuple[str, str]]:
    return [(each["id"], each["text"]) for each in view["findings"] if each["state"] == "flagged"]


@command("queue [pause|resume|TEXT]", "List, pause or resume the queue, or add to it", among("pause", "resume"))
async def _queue(terminal: "Terminal", rest: str) -> None:
    if rest in ("pause", "resume"):
        await terminal.ask(f"queue/{rest}")
        terminal.say(f"The queue is {rest}d.")
    elif rest:
        await terminal.send("queue", rest)
    else:
        show_list(terminal, describe.queue_lines(terminal.view), "The queue is empty.")


@command("edit [N]", "Edit a queued item, holding the queue meanwhile", _numbered("queue"))
async def _edit(terminal: "Terminal", rest: str) -> None:
    item = _pick(terminal, "queue", rest)
    await terminal.ask("queue/hold", messageId=item["id"], held=True)
    terminal.editing = item["id"]
    terminal.composer.put(item["text"])


@command("move N PLACE", "Move a queued item; place 1 is next", _numbered("queue"))
async def _move(terminal: "Terminal", rest: str) -> None:
    number, place = first_word(rest)
    if not place:
        raise Misused
    index = terminal.view["queue"].index(_pick(terminal, "queue", place))
    await terminal.ask("queue/move", messageId=_pick(terminal, "queue", number)["id"], index=index)


@command("now [N]", "Send a queued item now, as a steer", _numbered("queue"))
async def _now(terminal: "Terminal", rest: str) -> None:
    await terminal.ask("queue/sendNow", messageId=_pick(terminal, "queue", rest)["id"])


@command("remove [N]", "Take an item out of the queue", _numbered("queue"))
async def _remove(terminal: "Terminal", rest: str) -> None:
    item = _pick(terminal, "queue", rest)
    await terminal.ask("queue/remove", messageId=item["id"])
    terminal.say(f"Removed: {item['text']}")


@command("directives", "List your steers, and which still hold")
async def _directives(terminal: "Terminal", rest: str) -> None:
    lines = [
        Line(each["text"], "plain" if each["state"] == "active" else "dim", f"{number:>3}  {each['state']:<10}", "dim")
        for number, each in enumerate(terminal.view["directives"], 1)
    ]
    show_list(terminal, lines, "You have not steered yet.")


@command("retract [N]", "Take a steer back", _numbered("directives"))
async def _retract(terminal: "Terminal", rest: str) -> None:
    directive = _pick(terminal, "directives", rest)
    await terminal.ask("directive/retract", messageId=directive["id"])
    terminal.say(f"Retracted: {one_line(directive['text'])}")


@command("ignored [N]", "Say that a steer was ignored, and repeat it", _numbered("directives"))
async def _ignored(terminal: "Terminal", rest: str) -> None:
    directive = _pick(terminal, "directives", rest)
    await terminal.ask("directive/ignored", messageId=directive["id"])
    terminal.say(f"Marked as ignored, and repeated: {one_line(directive['text'])}")


@command("accept [ID] [TEXT]", "Steer with a supervisor's flag, or your wording of it", _flagged)
async def _accept(terminal: "Terminal", rest: str) -> None:
    finding, text = first_word(rest)
    if finding not in terminal.view.lists["findings"]:
        finding, text = the_one(_flagged(terminal.view), "flag"), rest
    await terminal.ask("finding/answer", findingId=finding, accept=True, text=text or None)


@command("dismiss [ID]", "Dismiss a supervisor's flag", _flagged)
async def _dismiss(terminal: "Terminal", rest: str) -> None:
    await terminal.ask("finding/answer", findingId=rest or the_one(_flagged(terminal.view), "flag"), accept=False)
