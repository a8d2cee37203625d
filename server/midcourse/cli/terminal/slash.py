"""The slash commands: all of the protocol that has no key."""

import difflib
import re
import shlex
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from midcourse.cli import describe
from midcourse.cli.lines import Line, one_line
from midcourse.cli.options import EFFORTS, PERMISSIONS
from midcourse.cli.terminal.keys import KEYS
from midcourse.cli.terminal.questions import Answer
from midcourse.cli.transcript import BLANK
from midcourse.cli.undoing import does_something, later_steps, pinned, rollback_params, undo_options
from midcourse.core.errors import Refused
from midcourse.rpc.mirror import Json, Mirror

if TYPE_CHECKING:
    from midcourse.cli.terminal.app import Terminal

Act = Callable[["Terminal", str], Awaitable[object]]
Choices = Callable[[Mirror], Iterable[tuple[str, str]]]
"""What a command's first word may be, each with its meaning."""

ANSWERS = ("allow", "always", "deny", "yes", "no")
_TYPED = re.compile(r"/([a-z-]+)(?:\s+(.*))?", re.DOTALL)


@dataclass(frozen=True)
class Command:
    arguments: str
    meaning: str
    act: Act
    choices: Choices


class Misused(Exception):
    """The words after a command do not fit it."""


COMMANDS: dict[str, Command] = {}


def parse(text: str) -> tuple[str, str] | None:
    """A command's name and the rest. None for a message, which may begin with a path or, after a space, any slash."""
    found = _TYPED.fullmatch(text.rstrip())
    return (found[1], found[2] or "") if found else None


async def perform(terminal: "Terminal", name: str, rest: str) -> None:
    if name not in COMMANDS:
        close = "".join(f" Did you mean /{each}?" for each in difflib.get_close_matches(name[:40], COMMANDS, 1))
        raise Refused(f"There is no /{name}.{close} /help lists the commands; a leading space sends it as text.")
    command = COMMANDS[name]
    try:
        if bool(rest) > bool(command.arguments) or (not rest and command.arguments[:1] not in ("", "[")):
            raise Misused
        await command.act(terminal, rest)
    except Misused:
        raise Refused(f"Use it as: /{name} {command.arguments}") from None


def _command(usage: str, meaning: str, choices: Choices = lambda view: ()) -> Callable[[Act], Act]:
    name, _, arguments = usage.partition(" ")

    def register(act: Act) -> Act:
        COMMANDS[name] = Command(arguments, meaning, act, choices)
        return act

    return register


def _first_word(rest: str) -> tuple[str, str]:
    first, *more = rest.split(None, 1) or [""]
    return first, "".join(more)


def _among(*words: str) -> Choices:
    return lambda view: [(word, "") for word in words]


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


def _nodes(view: Mirror) -> Iterable[tuple[str, str]]:
    changing = [step for step in view["steps"] if step["files"]]
    return [(item["id"], item["title"]) for item in (*reversed(changing), *reversed(view["plan"]))]


def _commands(*states: str) -> Choices:
    def choices(view: Mirror) -> Iterable[tuple[str, str]]:
        steps = [step for step in reversed(view["steps"]) if step["tool"] == "bash"]
        return [(step["id"], step["title"]) for step in steps if not states or step["state"] in states]

    return choices


def _stoppable(view: Mirror) -> Iterable[tuple[str, str]]:
    return [*_commands("running", "frozen")(view), *((job["id"], job["command"]) for job in view["jobs"])]


def _agents(view: Mirror) -> Iterable[tuple[str, str]]:
    return [(each["id"], each["task"]) for each in view["agents"] if each["status"] in ("running", "paused")]


def _flagged(view: Mirror) -> Iterable[tuple[str, str]]:
    return [(each["id"], each["text"]) for each in view["findings"] if each["state"] == "flagged"]


def _the_one(choices: Iterable[tuple[str, str]], what: str) -> str:
    ids = [each for each, _ in choices]
    if len(ids) != 1:
        raise Refused(f"Say which {what}: {', '.join(ids)}." if ids else f"There is no {what} now.")
    return ids[0]


def _list(terminal: "Terminal", lines: Iterable[Line], if_empty: str) -> None:
    terminal.show([line._replace(form="wrap") for line in lines] or [Line(if_empty, "dim")])


# The run


@_command("steer TEXT", "Steer the run, as Alt+Enter does")
async def _steer(terminal: "Terminal", rest: str) -> None:
    await terminal.send("steer", rest)


@_command("after TEXT", "Steer once the current step has finished")
async def _after(terminal: "Terminal", rest: str) -> None:
    await terminal.send("steer", rest, urgency="step")


@_command("tell AGENT TEXT", "Steer one sub-agent", _agents)
async def _tell(terminal: "Terminal", rest: str) -> None:
    agent, text = _first_word(rest)
    await terminal.send("steer", text, agentId=agent)


@_command("pause [AGENT]", "Stand the run, or one sub-agent, still", _agents)
async def _pause(terminal: "Terminal", rest: str) -> None:
    await terminal.ask("pause", agentId=rest or None)


@_command("resume [AGENT]", "Go on after a pause", _agents)
async def _resume(terminal: "Terminal", rest: str) -> None:
    is_queue = not rest and terminal.view["status"] != "paused"
    if is_queue and not terminal.view["queuePaused"]:
        raise Refused("Nothing is paused.")
    await (terminal.ask("queue/resume") if is_queue else terminal.ask("resume", agentId=rest or None))


@_command("interrupt [AGENT] [--force]", "End the run, or one sub-agent", _agents)
async def _interrupt(terminal: "Terminal", rest: str) -> None:
    agent = rest.replace("--force", "").strip()
    if (await terminal.ask("interrupt", agentId=agent or None, force="--force" in rest))["waiting"]:
        terminal.say("/interrupt --force kills it now.", "warn")


@_command("report", "Show what is done, in flight and remaining")
async def _report(terminal: "Terminal", rest: str) -> None:
    terminal.show(describe.report((await terminal.ask("report"))["text"]))


@_command("continue [STEP]", "Let a frozen command go on", _commands("frozen"))
async def _continue(terminal: "Terminal", rest: str) -> None:
    step = rest or _the_one(_commands("frozen")(terminal.view), "frozen command")
    await terminal.ask("command/continue", stepId=step)


@_command("stop [STEP]", "End a command or a job", _stoppable)
async def _stop(terminal: "Terminal", rest: str) -> None:
    await terminal.ask("command/stop", stepId=rest or _the_one(_stoppable(terminal.view), "command or job"))


@_command("output [STEP] [OFFSET]", "Show a command's whole output", _commands())
async def _output(terminal: "Terminal", rest: str) -> None:
    step, offset = _first_word(rest)
    if not re.fullmatch(r"[0-9]{0,18}", offset):
        raise Misused
    step = step or _the_one(list(_commands()(terminal.view))[:1], "command")
    page = await terminal.ask("output", stepId=step, offset=int(offset or 0))
    more = [Line(f"/output {step} {page['next']} shows more.", "dim")] if page["next"] else []
    terminal.show([Line(page["text"].rstrip() or "(no output)"), *more])


@_command("jobs", "List the background jobs")
async def _jobs(terminal: "Terminal", rest: str) -> None:
    _list(terminal, map(describe.job_line, terminal.view["jobs"]), "No job is running.")


@_command("agents", "List the sub-agents")
async def _list_agents(terminal: "Terminal", rest: str) -> None:
    _list(terminal, map(describe.agent_line, terminal.view["agents"]), "There has been no sub-agent.")


# The queue


@_command("queue [pause|resume|TEXT]", "List, pause or resume the queue, or add to it", _among("pause", "resume"))
async def _queue(terminal: "Terminal", rest: str) -> None:
    if rest in ("pause", "resume"):
        await terminal.ask(f"queue/{rest}")
        terminal.say(f"The queue is {rest}d.")
    elif rest:
        await terminal.send("queue", rest)
    else:
        _list(terminal, describe.queue_lines(terminal.view), "The queue is empty.")


@_command("edit [N]", "Edit a queued item, holding the queue meanwhile", _numbered("queue"))
async def _edit(terminal: "Terminal", rest: str) -> None:
    item = _pick(terminal, "queue", rest)
    await terminal.ask("queue/hold", messageId=item["id"], held=True)
    terminal.editing = item["id"]
    terminal.composer.put(item["text"])


@_command("move N PLACE", "Move a queued item; place 1 is next", _numbered("queue"))
async def _move(terminal: "Terminal", rest: str) -> None:
    number, place = _first_word(rest)
    if not place:
        raise Misused
    index = terminal.view["queue"].index(_pick(terminal, "queue", place))
    await terminal.ask("queue/move", messageId=_pick(terminal, "queue", number)["id"], index=index)


@_command("now [N]", "Send a queued item now, as a steer", _numbered("queue"))
async def _now(terminal: "Terminal", rest: str) -> None:
    await terminal.ask("queue/sendNow", messageId=_pick(terminal, "queue", rest)["id"])


@_command("remove [N]", "Take an item out of the queue", _numbered("queue"))
async def _remove(terminal: "Terminal", rest: str) -> None:
    item = _pick(terminal, "queue", rest)
    await terminal.ask("queue/remove", messageId=item["id"])
    terminal.say(f"Removed: {item['text']}")


# Directives and findings


@_command("directives", "List your steers, and which still hold")
async def _directives(terminal: "Terminal", rest: str) -> None:
    lines = [
        Line(each["text"], "plain" if each["state"] == "active" else "dim", f"{number:>3}  {each['state']:<10}", "dim")
        for number, each in enumerate(terminal.view["directives"], 1)
    ]
    _list(terminal, lines, "You have not steered yet.")


@_command("retract [N]", "Take a steer back", _numbered("directives"))
async def _retract(terminal: "Terminal", rest: str) -> None:
    directive = _pick(terminal, "directives", rest)
    await terminal.ask("directive/retract", messageId=directive["id"])
    terminal.say(f"Retracted: {one_line(directive['text'])}")


@_command("ignored [N]", "Say that a steer was ignored, and repeat it", _numbered("directives"))
async def _ignored(terminal: "Terminal", rest: str) -> None:
    directive = _pick(terminal, "directives", rest)
    await terminal.ask("directive/ignored", messageId=directive["id"])
    terminal.say(f"Marked as ignored, and repeated: {one_line(directive['text'])}")


@_command("accept [ID] [TEXT]", "Steer with a supervisor's flag, or your wording of it", _flagged)
async def _accept(terminal: "Terminal", rest: str) -> None:
    finding, text = _first_word(rest)
    if finding not in terminal.view.lists["findings"]:
        finding, text = _the_one(_flagged(terminal.view), "flag"), rest
    await terminal.ask("finding/answer", findingId=finding, accept=True, text=text or None)


@_command("dismiss [ID]", "Dismiss a supervisor's flag", _flagged)
async def _dismiss(terminal: "Terminal", rest: str) -> None:
    await terminal.ask("finding/answer", findingId=rest or _the_one(_flagged(terminal.view), "flag"), accept=False)


# Looking back


@_command("timeline", "List the goals, subtasks and steps, with their ids")
async def _timeline(terminal: "Terminal", rest: str) -> None:
    terminal.show(describe.timeline(terminal.view))


@_command("diff [ID] [PATH]", "Show what the session, or one part, changed", _nodes)
async def _diff(terminal: "Terminal", rest: str) -> None:
    target, path = _first_word(rest)
    if not path and (terminal.folder / target).is_file():
        target, path = "", target
    changed = await terminal.ask("diff", target=target or None, path=path or None)
    _list(terminal, describe.diffs(changed["files"]), "No file was changed.")


_UNDO = click.command(add_help_option=False)(undo_options(lambda **scope: None))


@_command("undo [ID] [OPTIONS]", "Preview an undo: --since --path F --conversation", _nodes)
async def _undo(terminal: "Terminal", rest: str) -> None:
    try:
        scope = _UNDO.make_context("/undo", shlex.split(rest)).params
    except (click.ClickException, ValueError):
        raise Refused("Use it as: /undo [ID] [--since] [--path FILE] [--conversation] [--keep-files]") from None
    await _propose(terminal, "rollback", rollback_params(**scope))


@_command("redo", "Preview undoing the latest undo")
async def _redo(terminal: "Terminal", rest: str) -> None:
    await _propose(terminal, "redo", {})


async def _propose(terminal: "Terminal", name: str, params: Json) -> None:
    preview = await terminal.ask(name, dryRun=True, **params)
    terminal.show(describe.preview(preview))
    terminal.own_question = None
    params = pinned(params, preview) if params else params

    async def carry_out(_: str) -> None:
        if not (done := await terminal.ask(name, **params))["applied"]:
            terminal.say(done["summary"], "bad")

    if not preview["conflicts"] and does_something(params, preview):
        verb = "Undo" if params else "Redo"
        terminal.confirm(f"{verb} as shown?", Answer(f"{verb} it", carry_out))
    elif params and (later := later_steps(preview)):
        wider = Answer("Preview that", lambda _: _propose(terminal, name, params | {"also": params["also"] + later}))
        terminal.confirm(f"Undo {', '.join(later)} too?", wider)


@_command("stash ID", "Export a checkpoint as a git stash entry", _nodes)
async def _stash(terminal: "Terminal", rest: str) -> None:
    terminal.say((await terminal.ask("checkpoint/stash", target=rest))["text"], "plain")


@_command("worktree ID FOLDER", "Open a checkpoint as a git worktree", _nodes)
async def _worktree(terminal: "Terminal", rest: str) -> None:
    target, path = _first_word(rest)
    if not path:
        raise Misused
    terminal.say((await terminal.ask("checkpoint/worktree", target=target, path=path))["text"], "plain")


# The session


def _setting(key: str, meaning: str, values: tuple[str, ...] = ()) -> None:
    async def change(terminal: "Terminal", rest: str) -> None:
        if rest and values and rest not in values:
            raise Refused(f"Choose one of: {', '.join(values)}.")
        if rest:
            await terminal.ask("configure", **{key: rest})
        terminal.say(f"{key.capitalize()}: {terminal.view[key] or 'the default'}", "plain")

    _command(f"{key} [{'LEVEL' if key == 'effort' else 'MODE' if values else 'ID'}]", meaning, _among(*values))(change)


_setting("model", "Show or change the model")
_setting("effort", "Show or change how hard the model thinks", EFFORTS)
_setting("permissions", "Show or change what runs without a question", PERMISSIONS)


@_command("compact", "Summarise the conversation before the next request")
async def _compact(terminal: "Terminal", rest: str) -> None:
    await terminal.ask("compact")


@_command("status", "Show the session, its usage and what undo covers")
async def _status(terminal: "Terminal", rest: str) -> None:
    terminal.show(describe.status(terminal.view))


@_command("export [FILE]", "Save the session as Markdown")
async def _export(terminal: "Terminal", rest: str) -> None:
    text = (await terminal.ask("session/export"))["text"]
    path = terminal.folder / Path(rest or f"midcourse-{terminal.view['sessionId']}.md").expanduser()
    try:
        with path.open("x", encoding="utf-8", errors="replace") as file:
            file.write(text)
    except OSError as error:
        raise Refused(f"Cannot write {path}: {error.strerror}. Name another file.") from None
    terminal.say(f"Saved {path}.", "plain")


@_command("help", "List the keys and commands")
async def _help(terminal: "Terminal", rest: str) -> None:
    commands = {f"/{name} {each.arguments}": each.meaning for name, each in COMMANDS.items()}
    lines = []
    for title, rows in (("Commands", commands), ("Keys", KEYS)):
        width = max(map(len, rows)) + 1
        lines += [BLANK, Line(title, "strong")]
        lines += [Line(meaning, "plain", f"  {usage:<{width}}", "frozen") for usage, meaning in rows.items()]
    terminal.show(lines[1:])


@_command("quit", "Leave")
async def _quit(terminal: "Terminal", rest: str) -> None:
    terminal.leave("/quit")
