"""Everything that can happen in a session. Class and field names are the journal's format: add, but never rename."""

from dataclasses import dataclass, field
from typing import Literal

from midcourse.core.changes import FileChange
from midcourse.core.content import Attachment, Block, Image, TokenUsage
from midcourse.core.view import (
    MAIN,
    Approval,
    DirectiveState,
    Finding,
    FindingState,
    Node,
    Outcome,
    Permissions,
    StepState,
    Urgency,
)

SteerKind = Literal["correction", "addition", "question"]
Verdict = Literal["allowed", "denied", "withdrawn", "expired"]


@dataclass(frozen=True)
class Message:
    id: str
    text: str
    attachments: tuple[Attachment, ...] = ()


@dataclass(frozen=True)
class Event:
    pass


# The session


@dataclass(frozen=True)
class Opened(Event):
    """A server took hold of the session. Whatever was queued waits for the user's word."""

    workspace: str
    version: str


@dataclass(frozen=True)
class Configured(Event):
    model: str | None = None
    effort: str | None = None
    permissions: Permissions | None = None


@dataclass(frozen=True)
class Audited(Event):
    """Something that only the audit log needs: a client attached, was refused, trusted the folder."""

    what: str
    refused: bool = False


@dataclass(frozen=True)
class Shown(Event):
    """Text for the user that the model does not see."""

    kind: Literal["notice", "error", "report"]
    text: str
    agent: str = MAIN


@dataclass(frozen=True)
class Spent(Event):
    """Tokens used outside the conversation."""

    purpose: Literal["compaction", "supervisor", "unfinished"]
    usage: TokenUsage
    cost: float | None


# Messages


@dataclass(frozen=True)
class Queued(Event):
    message: Message
    late: bool = False


@dataclass(frozen=True)
class QueueEdited(Event):
    id: str
    text: str


@dataclass(frozen=True)
class QueueMoved(Event):
    id: str
    index: int


@dataclass(frozen=True)
class Withdrawn(Event):
    id: str
    popped: bool = False


@dataclass(frozen=True)
class QueuePaused(Event):
    reason: str


@dataclass(frozen=True)
class QueueResumed(Event):
    pass


@dataclass(frozen=True)
class Steered(Event):
    message: Message
    agent: str = MAIN
    urgency: Urgency = "now"


@dataclass(frozen=True)
class Noticed(Event):
    """The harness's words to the model.

    They ride on the next request. `wake` makes sure that there is one, and `gate` acts like a steer.
    A sub-agent's `report` follows in a block of its own, as it is not the harness's word.
    """

    agent: str
    text: str
    force: Literal["ride", "wake", "gate"] = "ride"
    report: str = ""


@dataclass(frozen=True)
class DirectiveChanged(Event):
    id: str
    state: DirectiveState


@dataclass(frozen=True)
class MarkedIgnored(Event):
    id: str


# Runs


@dataclass(frozen=True)
class RunStarted(Event):
    """Also takes the message out of the queue, so that it is always in one place or the other."""

    message: Message


@dataclass(frozen=True)
class Delegated(Event):
    agent: str
    step: str
    task: str
    writes: bool
    worktree: str | None = None


@dataclass(frozen=True)
class Paused(Event):
    """A user's own pause has no `reason`."""

    agent: str = MAIN
    reason: str | None = None


@dataclass(frozen=True)
class Resumed(Event):
    agent: str = MAIN


@dataclass(frozen=True)
class InterruptAsked(Event):
    agent: str = MAIN
    force: bool = False


@dataclass(frozen=True)
class RunEnded(Event):
    agent: str
    outcome: Outcome
    reason: str | None = None


# The conversation


@dataclass(frozen=True)
class Briefed(Event):
    """The system prompt and tools, kept because thinking signatures cover them."""

    agent: str
    system: str
    tools: list[Block]


@dataclass(frozen=True)
class Replied(Event):
    """A complete reply to the user turn `sent`, which held the first `inputs` inputs and the first `covers` steers."""

    agent: str
    entry: str
    sent: list[Block]
    inputs: int
    covers: int
    content: list[Block]
    stop_reason: str
    usage: TokenUsage
    cost: float | None = None


@dataclass(frozen=True)
class ReplyCut(Event):
    agent: str
    entry: str
    text: str
    why: str


@dataclass(frozen=True)
class Answered(Event):
    """Adds to a call's result."""

    agent: str
    call: str
    text: str
    is_error: bool = False
    image: Image | None = None


@dataclass(frozen=True)
class Held(Event):
    """The calls that now wait for an acknowledgement."""

    agent: str
    calls: tuple[str, ...]


@dataclass(frozen=True)
class Acknowledged(Event):
    agent: str
    covers: int
    understanding: str
    kind: SteerKind | None = None
    once: bool = False
    affects: tuple[str, ...] = ()


@dataclass(frozen=True)
class Missed(Event):
    """A reply went on as if the steers had not been made."""

    agent: str


@dataclass(frozen=True)
class Saw(Event):
    agent: str
    digests: dict[str, str]


@dataclass(frozen=True)
class Compacted(Event):
    """`opening` stands in for the turns before `keep_from`. `result_limit` cuts results that are not yet sent."""

    agent: str
    opening: list[Block]
    keep_from: int
    result_limit: int | None = None


@dataclass(frozen=True)
class Planned(Event):
    """The phases and subtasks of the current goal."""

    nodes: tuple[Node, ...]


# Steps


@dataclass(frozen=True)
class StepStarted(Event):
    """Journaled before the effect. A file tool gives the change that it `intends`, a command its `checkpoint`."""

    id: str
    agent: str
    call: str
    title: str
    checkpoint: str | None = None
    intends: FileChange | None = None
    reads: str | None = None
    beyond_undo: str | None = None


@dataclass(frozen=True)
class StepCaptured(Event):
    """What the step changed since its last checkpoint. `uncertain` if something else was writing too.

    `uncovered` are changed paths of which there is no saved copy. `frozen` if it stands still from here on.
    """

    id: str
    checkpoint: str | None
    changes: tuple[FileChange, ...] = ()
    uncertain: bool = False
    uncovered: tuple[str, ...] = ()
    frozen: bool = False


@dataclass(frozen=True)
class StepEnded(Event):
    id: str
    state: StepState
    output: str = ""
    diff: str = ""
    seen: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class JobStarted(Event):
    id: str
    command: str


@dataclass(frozen=True)
class JobEnded(Event):
    id: str


@dataclass(frozen=True)
class Asked(Event):
    approval: Approval


@dataclass(frozen=True)
class Decided(Event):
    id: str
    verdict: Verdict
    always: bool = False


@dataclass(frozen=True)
class Undone(Event):
    """`reverted` gives each step's paths. `rewind_to` names the node before which the conversation is cut."""

    id: str
    target: str
    reverted: dict[str, tuple[str, ...]]
    changes: tuple[FileChange, ...]
    summary: str
    stale: tuple[str, ...] = ()
    rewind_to: str | None = None
    by_model: bool = False


@dataclass(frozen=True)
class Redone(Event):
    id: str
    undo: str
    changes: tuple[FileChange, ...]
    summary: str


@dataclass(frozen=True)
class UndoConflicted(Event):
    target: str
    paths: tuple[str, ...]


# The supervisor


@dataclass(frozen=True)
class Found(Event):
    finding: Finding


@dataclass(frozen=True)
class FindingAnswered(Event):
    id: str
    state: FindingState
