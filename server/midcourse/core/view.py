"""What clients show. These types go over the wire as they are, with camelCase keys."""

from dataclasses import dataclass, field
from typing import Literal

MAIN = "main"
"""The id of the agent that the user talks to."""

Status = Literal["idle", "running", "waiting", "paused"]
Urgency = Literal["now", "step"]
Outcome = Literal["done", "interrupted", "failed"]
StepState = Literal["running", "frozen", "done", "failed", "stopped", "unknown"]
NodeState = Literal["pending", "active", "done"]
SteerState = Literal["accepted", "delivered", "understood", "queued"]
DirectiveState = Literal["active", "done", "retracted"]
Severity = Literal["mild", "moderate", "severe"]
FindingState = Literal["sent", "flagged", "accepted", "dismissed"]
ApprovalKind = Literal["command", "path", "tool", "irreversible", "plan"]
EntryKind = Literal["task", "steer", "reply", "thinking", "step", "notice", "error", "report", "undo", "finding"]
Permissions = Literal["ask", "reversible", "auto"]


def entry_id(message_id: str) -> str:
    """A client may choose a message id such as `s1`, which must not displace the step's entry in the thread."""
    return (
        f"message-{message_id}"
        if message_id[1:2].isdigit() and message_id[0] in "efrsu" and len(message_id) < 16
        else message_id
    )


def wire_name(field: str) -> str:
    return field[0] + field.title().replace("_", "")[1:]


@dataclass(frozen=True, slots=True)
class QueueItem:
    """A message that waits for its own run. `attachments` are names. `late` marks a steer that missed its run."""

    id: str
    text: str
    attachments: tuple[str, ...] = ()
    late: bool = False
    held: bool = False


@dataclass(frozen=True, slots=True)
class Step:
    """A tool call that started.

    `output` is the end of what it printed and `diff` the start of what a file tool changed. `stale` means that it read
    something since undone, and `affected` that the agent named it as touched by a steer. `beyondUndo` says what undo
    cannot reach.
    """

    id: str
    call_id: str
    tool: str
    title: str
    agent_id: str
    parent_id: str
    state: StepState = "running"
    files: tuple[str, ...] = ()
    output: str = ""
    diff: str = ""
    undone: bool = False
    stale: bool = False
    affected: bool = False
    beyond_undo: str | None = None


@dataclass(frozen=True, slots=True)
class Node:
    """A goal, a phase or a subtask. Steps hang under nodes by their `parentId`."""

    id: str
    kind: Literal["goal", "phase", "subtask"]
    title: str
    parent_id: str | None
    state: NodeState = "pending"
    undone: bool = False


@dataclass(frozen=True, slots=True)
class Approval:
    """A question. `items` lists a plan's irreversible steps; `prefix` is what "always" would allow in this folder."""

    id: str
    kind: ApprovalKind
    title: str
    detail: str
    agent_id: str
    items: tuple[str, ...] = ()
    prefix: str | None = None


@dataclass(frozen=True, slots=True)
class SubAgent:
    """`worktree` is where a writing sub-agent works; it stays after a conflict."""

    id: str
    task: str
    status: Literal["running", "paused", "done", "interrupted", "failed"]
    worktree: str | None = None


@dataclass(frozen=True, slots=True)
class Entry:
    """One item of the thread. `reply` and `thinking` are Markdown; all other text is plain.

    A `step` or `finding` entry has the id of its step or finding, and a `task` or `steer` that of its message (with
    `message-` in front where that looks like one of the server's, such as `s1`). A steer has `state`, the agent's
    `readBack`, and a `note` when it waits or was not delivered as a steer.
    """

    id: str
    kind: EntryKind
    text: str
    agent_id: str = MAIN
    attachments: tuple[str, ...] = ()
    state: SteerState | None = None
    read_back: str | None = None
    note: str | None = None


@dataclass(frozen=True, slots=True)
class Directive:
    """A steer, word for word, for as long as the session lasts."""

    id: str
    text: str
    state: DirectiveState = "active"


@dataclass(frozen=True, slots=True)
class Job:
    """A command that runs on in the background. Its id is that of the step that started it."""

    id: str
    command: str


@dataclass(frozen=True, slots=True)
class Finding:
    """What the supervisor noticed. A `flagged` one waits for the user to accept, edit or dismiss it."""

    id: str
    agent_id: str
    severity: Severity
    kind: str
    text: str
    steps: tuple[str, ...]
    state: FindingState


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens of the whole session. `contextTokens` is the size of the last request; `cost` is in US dollars."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    context_tokens: int = 0
    context_window: int = 0
    cost: float | None = None


@dataclass(frozen=True, slots=True)
class RunEnd:
    """How the last run ended. `id` is its goal's."""

    id: str
    outcome: Outcome
    reason: str | None


@dataclass(frozen=True, slots=True)
class View:
    """Everything that a client shows, as of update `seq`.

    `activity` says in a few words what is going on. `pausedItself` means that a limit, the supervisor or a missed
    steer has paused an agent. `draft` is the text last popped from the queue and not sent since. `uncovered` says what
    undo does not cover. `untrusted` lists what the folder's settings ask for and do not get.
    """

    session_id: str
    workspace: str
    seq: int = 0
    status: Status = "idle"
    activity: str = ""
    model: str = ""
    effort: str | None = None
    permissions: Permissions = "reversible"
    paused_itself: bool = False
    queue_paused: bool = False
    queue_pause_reason: str | None = None
    draft: str | None = None
    can_redo: bool = False
    last_run: RunEnd | None = None
    usage: Usage = field(default_factory=Usage)
    uncovered: str | None = None
    untrusted: tuple[str, ...] = ()
    thread: tuple[Entry, ...] = ()
    queue: tuple[QueueItem, ...] = ()
    steps: tuple[Step, ...] = ()
    plan: tuple[Node, ...] = ()
    approvals: tuple[Approval, ...] = ()
    agents: tuple[SubAgent, ...] = ()
    directives: tuple[Directive, ...] = ()
    jobs: tuple[Job, ...] = ()
    findings: tuple[Finding, ...] = ()


Item = Entry | QueueItem | Step | Node | Approval | SubAgent | Directive | Job | Finding
ListName = Literal["thread", "queue", "steps", "plan", "approvals", "agents", "directives", "jobs", "findings"]


@dataclass(frozen=True, slots=True)
class SetField:
    """Give one of the view's other fields a new value."""

    field: str
    value: str | bool | Usage | RunEnd | tuple[str, ...] | None
    op: Literal["set"] = "set"


@dataclass(frozen=True, slots=True)
class PutItem:
    """Replace the item with this id in place, or add it at the end. With `index`, take it out and insert it there."""

    list: ListName
    item: Item
    index: int | None = None
    op: Literal["put"] = "put"


@dataclass(frozen=True, slots=True)
class RemoveItem:
    list: ListName
    id: str
    op: Literal["remove"] = "remove"


@dataclass(frozen=True, slots=True)
class AppendText:
    """Add to the `text` of a thread entry that is being streamed."""

    id: str
    text: str
    op: Literal["append"] = "append"


Change = SetField | PutItem | RemoveItem | AppendText
