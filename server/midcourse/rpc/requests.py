"""What each request does: from wire types to a call on the session, and back."""

from dataclasses import replace
from typing import Any

import anyio

from midcourse.core.content import Attachment
from midcourse.core.events import Configured, Message
from midcourse.core.selection import UndoScope
from midcourse.rpc import wire
from midcourse.session import history, stored
from midcourse.session.host import Host
from midcourse.session.messages import new_message
from midcourse.session.session import Session
from midcourse.tools.attachments import load_attachment


async def perform_on_host(host: Host, name: str, params: Any) -> object:
    match name:
        case "session/export":
            return wire.TextResult(await host.export(params.session_id))
        case "session/delete":
            await host.delete(params.session_id)
            return wire.Done()
    return wire.Sessions(tuple(await anyio.to_thread.run_sync(stored.summaries, host.home, host.workspace)))


async def perform(session: Session, name: str, params: Any, actor: str, client: object) -> object:
    """`params` is of the type that `wire.REQUESTS` gives for `name`. None stands for `Done`."""
    messages, services = session.messages, session.services
    match name:
        case "state":
            return session.publisher.view()
        case "close":
            await session.close()
        case "start":
            return await messages.start(_message(session, params), actor)
        case "send":
            return await messages.send(_message(session, params), actor)
        case "steer":
            if params.attachments and params.urgency == "now":  # Scaling an image down takes a while.
                session.freeze_for_a_steer(params.agent_id)
            return await messages.steer(_message(session, params), actor, params.urgency, params.agent_id)
        case "queue":
            return await messages.queue(_message(session, params), actor)
        case "queue/edit":
            await messages.edit(params.message_id, params.text, actor)
        case "queue/move":
            await messages.move(params.message_id, params.index, actor)
        case "queue/hold":
            messages.hold(params.message_id, client if params.held else None)
        case "queue/remove":
            await messages.remove(params.message_id, actor)
        case "queue/sendNow":
            return await messages.send_now(params.message_id, actor)
        case "queue/pop":
            message = await messages.pop(actor)
            return wire.Popped(message.text, tuple(map(_to_send_again, message.attachments)))
        case "queue/pause":
            messages.pause_queue(actor)
        case "queue/resume":
            await messages.resume_queue(actor)
        case "pause":
            return await session.pause(actor, params.agent_id)
        case "resume":
            session.resume(actor, params.agent_id)
        case "interrupt":
            return wire.Interrupted(await session.interrupt(actor, params.agent_id, force=params.force))
        case "report":
            return await session.report()
        case "answer":
            await session.answer(
                params.approval_id, actor, allow=params.allow, always=params.always, reason=params.reason
            )
        case "command/continue":
            await session.continue_command(params.step_id, actor)
        case "command/stop":
            await session.stop_command(params.step_id, actor)
        case "output":
            return wire.OutputPage(*history.output_page(services, params.step_id, params.offset))
        case "directive/retract":
            await messages.retract(params.message_id, actor)
        case "directive/ignored":
            await messages.mark_ignored(params.message_id, actor)
        case "finding/answer":
            await messages.answer_finding(params.finding_id, actor, accept=params.accept, text=params.text)
        case "compact":
            session.compact()
        case "rollback":
            return await session.undo(_scope(params), actor, dry_run=params.dry_run)
        case "redo":
            return await session.redo(actor, dry_run=params.dry_run)
        case "diff":
            return wire.Diffs(await history.diff(services, params.target, params.path, contents=params.contents))
        case "ledger":
            return wire.Ledger(history.ledger_rows(services))
        case "checkpoint/stash":
            return wire.TextResult(await history.stash(services, params.target))
        case "checkpoint/worktree":
            return wire.TextResult(await history.worktree(services, params.target, params.path))
        case "configure":
            session.configure(Configured(params.model, params.effort, params.permissions), actor)
        case "trust":
            session.trust_folder(actor)
        case _:
            raise NotImplementedError(name)
    return None


def _message(session: Session, params: wire.MessageParams) -> Message:
    """Attachments are read without yielding, so that a later message cannot overtake this one."""
    files, is_resend = session.services.workspace.files, params.id in session.state.inbox.places
    attachments = [] if is_resend else [load_attachment(files, **dict(each)) for each in params.attachments]
    attachments = [replace(each, text=session.services.masked(each.text)) for each in attachments]
    return new_message(params.text, attachments, params.id)


def _to_send_again(attachment: Attachment) -> wire.AttachmentParams:
    if attachment.image:
        return wire.AttachmentParams(kind="image", name=attachment.name, data=attachment.image.base64)
    named = {"name" if attachment.kind == "file" else "path": attachment.name}
    lines = {"startLine": attachment.start_line, "endLine": attachment.end_line}
    return wire.AttachmentParams.model_validate({"kind": attachment.kind, "text": attachment.text, **named, **lines})


def _scope(params: wire.RollbackParams) -> UndoScope:
    targets = tuple(filter(None, [params.target, *params.also]))
    return UndoScope(
        targets, params.mode, "files" in params.dimensions, "conversation" in params.dimensions, params.path
    )
