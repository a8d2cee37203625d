"""Slash commands, for what the protocol has no request for."""

import difflib
import re
import shlex
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import click
from acp import schema

from midcourse.acp import options
from midcourse.acp.chat import Chat, Turn
from midcourse.acp.markup import fenced, quoted
from midcourse.acp.prompts import Block, checked, typed_text
from midcourse.acp.tool_calls import MOST_DIFFS, step_title
from midcourse.core.errors import Refused
from midcourse.core.events import Message
from midcourse.core.results import FileDiff
from midcourse.core.selection import UndoScope
from midcourse.core.state import headline
from midcourse.core.view import Directive, Node, QueueItem, Step, View
from midcourse.session import history
from midcourse.session.session import Session

Item = TypeVar("Item", QueueItem, Directive)


@dataclass(frozen=True)
class Use:
    """One use of a command. `message` has what follows the command's name, and the attachments."""

    chat: Chat
    session: Session
    actor: str
    turn: Turn
    view: View
    message: Message

    @property
    def text(self) -> str:
        return self.message.text

    @property
    def first(self) -> str:
        return "".join(self.text.split(maxsplit=1)[:1])

    @property
    def rest(self) -> str:
        return "".join(self.text.split(maxsplit=1)[1:])


Action = Callable[[Use], Awaitable[str | None]]
"""Returns Markdown for the user, unless the thread will show the outcome anyway."""


@dataclass(frozen=True)
class Command:
    """`takes` is the usage. A word outside square brackets is needed."""

    name: str
    takes: str
    description: str
    action: Action

    def check(self, text: str) -> None:
        needed = re.sub(r"\[.*?]", "", self.takes).split()
        if len(text.split(maxsplit=len(needed))) < len(needed) or (text and not self.takes):
            raise Refused(f"Nothing was done. The usage is: /{self.name} {self.takes}".strip())


COMMANDS: dict[str, Command] = {}


def available() -> schema.AvailableCommandsUpdate:
    def hint(takes: str) -> schema.AvailableCommandInput | None:
        return schema.AvailableCommandInput(schema.UnstructuredCommandInput(hint=takes)) if takes else None

    listed = [
        schema.AvailableCommand(name=each.name, description=each.description, input=hint(each.takes))
        for each in COMMANDS.values()
    ]
    return schema.AvailableCommandsUpdate(available_commands=listed)


async def perform(chat: Chat, turn: Turn, message: Message, blocks: Sequence[Block]) -> bool:
    """False if the message is for the agent, as "/tmp is full" is."""
    found = re.match(r"\s*/([a-z-]{1,30})(?!\S)", typed := typed_text(blocks))
    close = difflib.get_close_matches(found[1], COMMANDS, 1, 0.85) if found else None
    if not found or not close:
        return False
    # Some editors add the open file to every prompt, so mentions count only in words that are meant for the agent.
    command, rest = COMMANDS[close[0]], typed[found.end() :].strip()
    if rest and re.search("TASK|TEXT", command.takes) and message.text.startswith(found[0]):
        rest = message.text[found.end() :].strip()
    message = replace(message, text=rest)
    try:
        if command.name != found[1]:
            raise Refused(f"There is no /{found[1]}, so nothing was done. Did you mean /{command.name}?")
        command.check(message.text)
        said = await command.action(Use(chat, chat.session, chat.actor, turn, chat.session.publisher.view(), message))
    except Refused as refusal:
        said = quoted(str(refusal))
    if said:
        chat.feed.say(said)
    return True


def _command(usage: str, description: str) -> Callable[[Action], Action]:
    def register(action: Action) -> Action:
        name, _, takes = usage.partition(" ")
        COMMANDS[name] = Command(name, takes, description, action)
        return action

    return register


# The queue


@_command("queue [TASK]", "Add a task to run after this one, or list the queue")
async def _queue(use: Use) -> str | None:
    if use.text:
        if use.view.status == "idle" and not use.view.queue_paused and not use.view.queue:
            use.chat.feed.typed(use.message.id)
        if (await use.session.messages.queue(use.message, use.actor)).delivery == "started":
            return None
    return _queue_list(use.session)


@_command("queue-edit NUMBER TASK", "Replace the text of a queued task")
async def _queue_edit(use: Use) -> str:
    await use.session.messages.edit(_pick(use.view.queue, use.first, "queue").id, checked(use.rest), use.actor)
    return _queue_list(use.session)


@_command("queue-move NUMBER PLACE", "Move a queued task")
async def _queue_move(use: Use) -> str:
    item, displaced = (_pick(use.view.queue, number, "queue") for number in (use.first, use.rest))
    await use.session.messages.move(item.id, use.view.queue.index(displaced), use.actor)
    return _queue_list(use.session)


@_command("queue-remove NUMBER", "Take a task out of the queue, and show its text")
async def _queue_remove(use: Use) -> str:
    item = _pick(use.view.queue, use.text, "queue")
    await use.session.messages.remove(item.id, use.actor)
    return f"Removed:\n\n{fenced(item.text)}\n\n{_queue_list(use.session)}"


@_command("queue-now NUMBER", "Send a queued task now: as a steer, or as a run")
async def _queue_now(use: Use) -> None:
    await use.session.messages.send_now(_pick(use.view.queue, use.text, "queue").id, use.actor)


@_command("queue-pause", "Keep queued tasks from starting")
async def _queue_pause(use: Use) -> str:
    use.session.messages.pause_queue(use.actor)
    return "The queue is paused. `/resume` lets it go on."


def _queue_list(session: Session) -> str:
    items, why = list(session.state.board.items("queue").values()), session.state.inbox.pause_reason
    lines = [f"{at}. {headline(each.text)}{' (being edited)' * each.held}" for at, each in enumerate(items, 1)]
    listed = f"The queue:\n\n{fenced(chr(10).join(lines))}" if lines else "The queue is empty."
    return f"{listed}\n\n{quoted(f'The queue is paused. {why}')}\n\n`/resume` lets it go on." if why else listed


def _pick(items: Sequence[Item], number: str, listed_by: str) -> Item:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", number) or int(number) > len(items):
        raise Refused(f"There is no number {number:.40}. /{listed_by} lists them.")
    return items[int(number) - 1]


# The run


@_command("pause", "Stand the run still, and show where it is")
async def _pause(use: Use) -> None:
    await use.session.pause(use.actor)


@_command("resume", "Let a paused run go on, or else the queue")
async def _resume(use: Use) -> str | None:
    if paused := [agent for agent in use.session.state.agents.values() if agent.paused]:
        for agent in paused:
            use.session.resume(use.actor, agent.id)
        return "The run goes on."
    if not use.view.queue_paused:
        raise Refused("Nothing is paused.")
    use.chat.feed.say("The queue goes on.")
    await use.session.messages.resume_queue(use.actor)
    return None


@_command("interrupt [force]", "End the run. With force, an irreversible step is killed too")
async def _interrupt(use: Use) -> str | None:
    if use.text not in ("", "force"):
        raise Refused("Nothing was done. The usage is: /interrupt [force]")
    await use.session.interrupt(use.actor, force=bool(use.text))
    return "Nothing is running." if use.view.status == "idle" else None


@_command("status", "Show where the run stands")
async def _status(use: Use) -> str:
    view = use.view
    lines = [
        f"Session {view.session_id} is {view.status}. Model: {view.model}. Permissions: {view.permissions}.",
        (await use.session.report()).text if view.steps else None,
        *(f"Agent {each.id}, {each.status}: {headline(each.task)}" for each in view.agents),
        *(f"Job {each.id}: {headline(each.command)}" for each in view.jobs),
        *(f"Flagged {each.id}: {each.text}" for each in view.findings if each.state == "flagged"),
        view.uncovered,
    ]
    return f"{fenced(chr(10).join(filter(None, lines)))}\n\n{_queue_list(use.session)}"


@_command("steer-agent ID TEXT", "Steer one sub-agent")
async def _steer_agent(use: Use) -> str:
    use.chat.feed.typed(use.message.id)
    await use.session.messages.steer(replace(use.message, text=use.rest), use.actor, agent_id=use.first)
    return "Sent."


@_command("stop STEP", "Stop a command or a background job")
async def _stop(use: Use) -> str:
    await use.session.stop_command(use.text, use.actor)
    return "Stopped."


@_command("continue STEP", "Let a frozen command go on")
async def _continue(use: Use) -> str:
    await use.session.continue_command(use.text, use.actor)
    return "The command goes on."


# Looking back and undo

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


@_command(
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


@_command("redo", "Undo the latest undo")
async def _redo(use: Use) -> str | None:
    done = await use.session.redo(use.actor)
    return None if done.applied else quoted(done.summary)


@_command("timeline", "List the goals, subtasks and steps, with their ids")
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


@_command("diff [ID]", "Show what the session, or one part of it, changed")
async def _diff(use: Use) -> str:
    files = await history.diff(use.session.services, use.text or None, None, contents=False)
    return "\n\n".join(map(fenced, _diffs(use.session, files))) or "No file was changed."


def _diffs(session: Session, files: Sequence[FileDiff]) -> list[str]:
    diffs = [session.services.masked(each.diff) or each.path for each in files[:MOST_DIFFS]]
    return [*diffs, f"And {len(files) - MOST_DIFFS:,} more files."] if len(files) > MOST_DIFFS else diffs


# Directives and the supervisor


@_command("directives", "List your steers, and whether they still apply")
async def _directives(use: Use) -> str:
    lines = [f"{at}. ({each.state}) {each.text}" for at, each in enumerate(use.view.directives, 1)]
    return fenced("\n".join(lines)) if lines else "You have not steered this session."


@_command("retract NUMBER", "Take back a directive")
async def _retract(use: Use) -> str:
    directive = _pick(use.view.directives, use.text, "directives")
    await use.session.messages.retract(directive.id, use.actor)
    return quoted(f"Taken back: {directive.text}")


@_command("ignored NUMBER", "Tell the agent that it has not followed a directive")
async def _ignored(use: Use) -> str:
    directive = _pick(use.view.directives, use.text, "directives")
    await use.session.messages.mark_ignored(directive.id, use.actor)
    return quoted(f"The agent is told to follow: {directive.text}")


@_command("accept FINDING [TEXT]", "Send the supervisor's finding as your steer, or reword it")
async def _accept(use: Use) -> None:
    await use.session.messages.answer_finding(use.first, use.actor, accept=True, text=use.rest or None)


@_command("dismiss FINDING", "Drop the supervisor's finding")
async def _dismiss(use: Use) -> str:
    await use.session.messages.answer_finding(use.text, use.actor, accept=False, text=None)
    return "Dismissed."


# Settings


@_command("model ID", "Use a model that the picker does not list")
async def _model(use: Use) -> str:
    use.session.configure(options.choice("model", use.text), use.actor)
    return quoted(f"The model is now {use.session.settings.model}.")


@_command("compact", "Summarise the conversation before the next request")
async def _compact(use: Use) -> None:
    use.session.compact()


@_command("trust", "Let this folder's own settings apply")
async def _trust(use: Use) -> str | None:
    if not use.view.untrusted:
        return "This folder asks for nothing that needs trust."
    if not await use.chat.confirm(use.turn, "Trust this folder? It asks to:", use.view.untrusted, "Trust"):
        return "The folder is not trusted."
    use.session.trust_folder(use.actor)
    return None
