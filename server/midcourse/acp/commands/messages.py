"""Slash commands for the queue, directives and the supervisor's findings."""

from midcourse.acp.commands.table import Use, command, pick
from midcourse.acp.markup import fenced, quoted
from midcourse.acp.prompts import checked
from midcourse.core.limits import headline
from midcourse.session.session import Session


@command("queue [TASK]", "Add a task to run after this one, or list the queue")
async def _queue(use: Use) -> str | None:
    if use.text:
        if use.view.status == "idle" and not use.view.queue_paused and not use.view.queue:
            use.chat.feed.typed(use.message.id)
        if (await use.session.messages.queue(use.message, use.actor)).delivery == "started":
            return None
    return queue_list(use.session)


@command("queue-edit NUMBER TASK", "Replace the text of a queued task")
async def _queue_edit(use: Use) -> str:
    await use.session.messages.edit(pick(use.view.queue, use.first, "queue").id, checked(use.rest), use.actor)
    return queue_list(use.session)


@command("queue-move NUMBER PLACE", "Move a queued task")
async def _queue_move(use: Use) -> str:
    item, displaced = (pick(use.view.queue, number, "queue") for number in (use.first, use.rest))
    await use.session.messages.move(item.id, use.view.queue.index(displaced), use.actor)
    return queue_list(use.session)


@command("queue-remove NUMBER", "Take a task out of the queue, and show its text")
async def _queue_remove(use: Use) -> str:
    item = pick(use.view.queue, use.text, "queue")
    await use.session.messages.remove(item.id, use.actor)
    return f"Removed:\n\n{fenced(item.text)}\n\n{queue_list(use.session)}"


@command("queue-now NUMBER", "Send a queued task now: as a steer, or as a run")
async def _queue_now(use: Use) -> None:
    await use.session.messages.send_now(pick(use.view.queue, use.text, "queue").id, use.actor)


@command("queue-pause", "Keep queued tasks from starting")
async def _queue_pause(use: Use) -> str:
    use.session.messages.pause_queue(use.actor)
    return "The queue is paused. `/resume` lets it go on."


def queue_list(session: Session) -> str:
    items, why = list(session.state.board.items("queue").values()), session.state.inbox.pause_reason
    lines = [f"{at}. {headline(each.text)}{' (being edited)' * each.held}" for at, each in enumerate(items, 1)]
    listed = f"The queue:\n\n{fenced(chr(10).join(lines))}" if lines else "The queue is empty."
    return f"{listed}\n\n{quoted(f'The queue is paused. {why}')}\n\n`/resume` lets it go on." if why else listed


@command("directives", "List your steers, and whether they still apply")
async def _directives(use: Use) -> str:
    lines = [f"{at}. ({each.state}) {each.text}" for at, each in enumerate(use.view.directives, 1)]
    return fenced("\n".join(lines)) if lines else "You have not steered this session."


@command("retract NUMBER", "Take back a directive")
async def _retract(use: Use) -> str:
    directive = pick(use.view.directives, use.text, "directives")
    await use.session.messages.retract(directive.id, use.actor)
    return quoted(f"Taken back: {directive.text}")


@command("ignored NUMBER", "Tell the agent that it has not followed a directive")
async def _ignored(use: Use) -> str:
    directive = pick(use.view.directives, use.text, "directives")
    await use.session.messages.mark_ignored(directive.id, use.actor)
    return quoted(f"The agent is told to follow: {directive.text}")


@command("accept FINDING [TEXT]", "Send the supervisor's finding as your steer, or reword it")
async def _accept(use: Use) -> None:
    await use.session.messages.answer_finding(use.first, use.actor, accept=True, text=use.rest or None)


@command("dismiss FINDING", "Drop the supervisor's finding")
async def _dismiss(use: Use) -> str:
    await use.session.messages.answer_finding(use.text, use.actor, accept=False, text=None)
    return "Dismissed."
