"""Who did what, read from the journal."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from midcourse.core import events as ev
from midcourse.core.view import MAIN, Approval
from midcourse.journal.journal import read_events


@dataclass(frozen=True)
class AuditEntry:
    """`seq` is the journal entry's number, and `at` its time in seconds since 1970."""

    seq: int
    at: float
    actor: str
    action: str
    detail: str


def audit_log(journal: Path) -> Iterator[AuditEntry]:
    questions: dict[str, Approval] = {}
    for row, event in read_events(journal):
        if isinstance(event, ev.Asked):
            questions[event.approval.id] = event.approval
        if found := _describe(event, questions):
            yield AuditEntry(row.seq, row.at, row.actor, *found)


def _describe(event: ev.Event, questions: dict[str, Approval]) -> tuple[str, str] | None:
    match event:
        case ev.Opened():
            return "open", event.workspace
        case ev.Audited():
            return "refused" if event.refused else "act", event.what
        case ev.Configured():
            return "configure", ", ".join(f"{key} = {value}" for key, value in vars(event).items() if value)
        case ev.RunStarted():
            return "start", event.message.text
        case ev.Steered():
            return "steer", _of(event.agent) + event.message.text
        case ev.Queued():
            return "steer" if event.late else "queue", event.message.text
        case ev.QueueEdited():
            return "edit", f"{event.id}: {event.text}"
        case ev.QueueMoved():
            return "move", f"{event.id} to {event.index}"
        case ev.Withdrawn():
            return "withdraw", event.id
        case ev.QueuePaused():
            return "pause queue", event.reason
        case ev.QueueResumed():
            return "resume queue", ""
        case ev.DirectiveChanged():
            return "directive", f"{event.id} is {event.state}"
        case ev.MarkedIgnored():
            return "mark ignored", event.id
        case ev.Acknowledged():
            return "acknowledge", _of(event.agent) + event.understanding
        case ev.Paused():
            return "pause", _of(event.agent) + (event.reason or "")
        case ev.Resumed():
            return "resume", _of(event.agent)
        case ev.InterruptAsked():
            return "interrupt", _of(event.agent) + "forced" * event.force
        case ev.RunEnded():
            return "end", f"{_of(event.agent)}{event.outcome}{f': {event.reason}' if event.reason else ''}"
        case ev.StepStarted() if event.reads is None:
            return "step", f"{_of(event.agent)}{event.id} {event.title}"
        case ev.Decided():
            question = questions[event.id]
            action = {"allowed": "approve", "denied": "deny"}.get(event.verdict, event.verdict)
            always = f" (always for {question.prefix})" if event.always else ""
            subject = question.detail.partition("\n")[0] if question.kind == "path" else question.detail
            return action, f"{question.title} {subject or '; '.join(question.items)}{always}"
        case ev.Undone():
            return "undo", event.summary
        case ev.Redone():
            return "redo", event.summary
        case ev.Found():
            return "finding", f"{event.finding.id} ({event.finding.severity}): {event.finding.text}"
        case ev.FindingAnswered():
            return "finding", f"{event.id} {event.state}"
    return None


def _of(agent: str) -> str:
    return "" if agent == MAIN else f"agent {agent}: "
