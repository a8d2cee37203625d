"""The params and results of every `midcourse/` message. `protocol.md` and the TypeScript types are made from these."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from midcourse.core.limits import MAX_ATTACHMENTS, MAX_PATH_CHARS, checked_text
from midcourse.core.results import Accepted, FileDiff, LedgerRow, Report, SessionSummary, UndoPreview
from midcourse.core.roles import Role
from midcourse.core.view import Change, Permissions, Urgency, View

WIRE = ConfigDict(alias_generator=to_camel, serialize_by_alias=True, extra="forbid", defer_build=True)
Text = Annotated[str, AfterValidator(checked_text)]
Id = Annotated[str, Field(min_length=1, max_length=200)]
FilePath = Annotated[str, Field(max_length=MAX_PATH_CHARS)]


class Wire(BaseModel):
    model_config = WIRE


class AttachmentParams(Wire):
    """An `image` has base64 `data` or a `path`. A `file` has a `path`, or a `name` and its `text`. A `selection` has
    `path`, `text` and lines (from 1). A `cursor` has `path` and `startLine`: where the user is in the editor."""

    kind: Literal["image", "file", "selection", "cursor"]
    path: FilePath | None = None
    name: str | None = None
    data: str | None = None
    text: str | None = None
    start_line: int | None = None
    end_line: int | None = None


class NoParams(Wire):
    pass


class OpenParams(Wire):
    session_id: Id | None = None


class SessionParams(Wire):
    session_id: Id


class MessageParams(SessionParams):
    """Sending the same `id` again changes nothing."""

    text: Text
    id: Id | None = None
    attachments: list[AttachmentParams] = Field(default=[], max_length=MAX_ATTACHMENTS)


class SteerParams(MessageParams):
    urgency: Urgency = "now"
    agent_id: Id | None = None


class ItemParams(SessionParams):
    message_id: Id


class EditParams(ItemParams):
    text: Text


class MoveParams(ItemParams):
    index: int = Field(ge=0)


class HoldParams(ItemParams):
    held: bool


class AgentParams(SessionParams):
    agent_id: Id | None = None


class InterruptParams(AgentParams):
    force: bool = False


class AnswerParams(SessionParams):
    """`always` also allows the approval's `prefix` from now on. A denial's `reason` reaches the agent as a steer."""

    approval_id: Id
    allow: bool
    always: bool = False
    reason: Text | None = None


class RollbackParams(SessionParams):
    """With no `target`, the last step that changed a file. `path` limits it to one file; `also` names further steps,
    such as a conflict's `later`."""

    target: Id | None = None
    mode: Literal["only", "since"] = "only"
    dimensions: list[Literal["files", "conversation"]] = Field(default=["files"], min_length=1)
    dry_run: bool = False
    path: FilePath | None = None
    also: list[Id] = []


class RedoParams(SessionParams):
    dry_run: bool = False


class TargetParams(SessionParams):
    target: Id


class DiffParams(SessionParams):
    """With no `target`, the whole session. `contents` adds both whole texts, for an editor's own diff view."""

    target: Id | None = None
    path: FilePath | None = None
    contents: bool = False


class WorktreeParams(TargetParams):
    path: FilePath


class StepParams(SessionParams):
    step_id: Id


class OutputParams(StepParams):
    offset: int = Field(default=0, ge=0)


class FindingParams(SessionParams):
    """`text` replaces the finding's own when it is accepted."""

    finding_id: Id
    accept: bool
    text: Text | None = None


class ConfigureParams(SessionParams):
    model: Id | None = None
    effort: Literal["low", "medium", "high", "max"] | None = None
    permissions: Permissions | None = None


class Diagnostic(Wire):
    line: int
    message: str
    source: str | None = None


class DiagnosticsParams(Wire):
    """All the errors that the editor now shows in one file."""

    uri: str
    errors: list[Diagnostic]


class SaveParams(Wire):
    uri: str


@dataclass(frozen=True, slots=True)
class Opened:
    session_id: str
    role: Role


@dataclass(frozen=True, slots=True)
class Popped:
    """`attachments` can be sent again as they are."""

    text: str
    attachments: tuple[AttachmentParams, ...]


@dataclass(frozen=True, slots=True)
class Interrupted:
    """`waiting` is true when an irreversible step must finish first."""

    waiting: bool


@dataclass(frozen=True, slots=True)
class Diffs:
    files: tuple[FileDiff, ...]


@dataclass(frozen=True, slots=True)
class Ledger:
    changes: tuple[LedgerRow, ...]


@dataclass(frozen=True, slots=True)
class Sessions:
    sessions: tuple[SessionSummary, ...]


@dataclass(frozen=True, slots=True)
class TextResult:
    text: str


@dataclass(frozen=True, slots=True)
class OutputPage:
    """`next` is the offset of the following page, or null at the end."""

    text: str
    next: int | None


@dataclass(frozen=True, slots=True)
class Saved:
    saved: bool


@dataclass(frozen=True, slots=True)
class Done:
    pass


@dataclass(frozen=True, slots=True)
class Update:
    """`seq` rises by one with each update of a session."""

    session_id: str
    seq: int
    changes: tuple[Change, ...]


@dataclass(frozen=True, slots=True)
class Method:
    params: type[Wire]
    result: type
    role: Role
    meaning: str


REQUESTS: dict[str, Method] = {
    "open": Method(
        OpenParams, Opened, "observer", "Open a new session, or resume a stored one, and follow its updates."
    ),
    "close": Method(SessionParams, Done, "owner", "End the session's run and jobs, and let go of it."),
    "state": Method(SessionParams, View, "observer", "The whole view."),
    "start": Method(MessageParams, Accepted, "steerer", "Start a run. An error unless the session is `idle`."),
    "send": Method(MessageParams, Accepted, "steerer", "`start` when idle, else `queue`: what Enter does."),
    "steer": Method(SteerParams, Accepted, "steerer", "Correct the run. When idle, it goes to the queue's front."),
    "queue": Method(MessageParams, Accepted, "steerer", "Add a task to the end of the queue."),
    "queue/edit": Method(EditParams, Done, "steerer", "Change an item's text, and end its hold."),
    "queue/move": Method(MoveParams, Done, "steerer", "Move an item to `index`, from 0."),
    "queue/hold": Method(HoldParams, Done, "steerer", "Hold the queue while this client edits an item."),
    "queue/remove": Method(ItemParams, Done, "steerer", "Withdraw an item."),
    "queue/sendNow": Method(ItemParams, Accepted, "steerer", "Make an item a steer or, when idle, run it."),
    "queue/pop": Method(SessionParams, Popped, "steerer", "Take the newest item back. An error if there is none."),
    "queue/pause": Method(SessionParams, Done, "steerer", "Start no further item."),
    "queue/resume": Method(SessionParams, Done, "steerer", "Let the queue run again."),
    "pause": Method(AgentParams, Report, "steerer", "Stand the run, or one sub-agent, still."),
    "resume": Method(AgentParams, Done, "steerer", "Go on in place."),
    "interrupt": Method(InterruptParams, Interrupted, "steerer", "End the run, or one sub-agent. `force` needs owner."),
    "report": Method(SessionParams, Report, "observer", "What is done, in flight and remaining."),
    "answer": Method(AnswerParams, Done, "owner", "Allow or deny an approval."),
    "command/continue": Method(StepParams, Done, "steerer", "Let a frozen command go on without the agent's word."),
    "command/stop": Method(StepParams, Done, "steerer", "End a command, frozen or not, or a job."),
    "output": Method(OutputParams, OutputPage, "observer", "A page of a command's whole output."),
    "directive/retract": Method(ItemParams, Done, "steerer", "Take a steer back. The agent is told."),
    "directive/ignored": Method(ItemParams, Done, "steerer", "Record that a steer was ignored, and repeat it."),
    "finding/answer": Method(FindingParams, Done, "steerer", "Accept, edit or dismiss a flagged finding."),
    "compact": Method(SessionParams, Done, "steerer", "Summarise the conversation before the next request."),
    "rollback": Method(RollbackParams, UndoPreview, "owner", "Undo a node. A dry run or a conflict is not an error."),
    "redo": Method(RedoParams, UndoPreview, "owner", "Undo the latest undo."),
    "diff": Method(DiffParams, Diffs, "observer", "What a node changed."),
    "ledger": Method(SessionParams, Ledger, "observer", "Every change, in order."),
    "checkpoint/stash": Method(TargetParams, TextResult, "owner", "Export the files after a node as a stash entry."),
    "checkpoint/worktree": Method(WorktreeParams, TextResult, "owner", "Open the files after a node as a worktree."),
    "configure": Method(ConfigureParams, Done, "owner", "Change this session's model, effort or permissions."),
    "trust": Method(SessionParams, Done, "owner", "Trust the folder's settings, from the next `open` on."),
    "sessions": Method(NoParams, Sessions, "observer", "This workspace's sessions, newest first."),
    "session/export": Method(SessionParams, TextResult, "observer", "A session, open or stored, as Markdown."),
    "session/delete": Method(SessionParams, Done, "owner", "Delete a session that no server holds."),
}
"""What a client may ask, each under `midcourse/`."""

OTHER_TYPES: tuple[type, ...] = (Update, DiagnosticsParams, SaveParams, Saved)
"""The params of `midcourse/update` and `midcourse/diagnostics`, and the server's `midcourse/save` request."""
