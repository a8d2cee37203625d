"""What a journal says about its runs, steers and failures."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from midcourse.core.events import Message, SteerKind

FailureKind = Literal["ignored", "late", "undo_too_far", "undo_conflict", "inconsistent", "dismissed_flag"]
FAILURE_KINDS: tuple[FailureKind, ...] = get_args(FailureKind)
Intervention = Literal["steered", "paused", "interrupted"]
INTERVENTIONS: tuple[Intervention, ...] = get_args(Intervention)

Sign = Literal[
    "missed", "supervisor", "repeated", "marked", "after_run", "unread", "redone", "conflict", "unknown_outcome",
    "half_done", "built_on_undone", "dismissed",
]  # fmt: skip
SIGNS: dict[Sign, str] = {
    "missed": "the agent went on without acknowledging it",
    "supervisor": "the supervisor found work that goes against it",
    "repeated": "you had to say it again",
    "marked": "you marked it as ignored",
    "after_run": "it came after the run had ended",
    "unread": "the run ended before it was read",
    "redone": "an undo was redone",
    "conflict": "an undo conflicted with later work",
    "unknown_outcome": "a step's outcome is unknown",
    "half_done": "a stopped command's changes were left in place",
    "built_on_undone": "changes that built on undone work were left in place",
    "dismissed": "you dismissed the supervisor's flag",
}


@dataclass
class SteerRecord:
    """`cut` is the first entry that a replay leaves out: the reply that read the steer. Delays are in seconds."""

    message: Message
    agent: str
    seq: int
    at: float
    cut: int
    number: int | None = None
    """Its number at the gate. None if it came after the run."""
    delivery: float | None = None
    acknowledgement: float | None = None
    kind: SteerKind | None = None
    retracted: bool = False


@dataclass
class RunRecord:
    task: Message
    first_reply: int
    last_reply: int = 0
    steps: int = 0
    steers: list[SteerRecord] = field(default_factory=list)
    interventions: list[tuple[Intervention, int]] = field(default_factory=list)
    """Each with the number of steps that had started by then."""
    kept: int = 0
    undone: int = 0
    """Both count the steps that changed files."""


@dataclass
class Case:
    """One failure. Its journal up to `cut` is the conversation's prefix, and names the checkpoint."""

    journal: Path
    workspace: str
    seq: int
    at: float
    kind: FailureKind
    signs: list[Sign]
    task: str
    steer: SteerRecord | None
    cut: int
    by_agent: bool = True
    """False where no policy could have helped, as with the user's own undo or a crash."""
    steps: tuple[str, ...] = ()
    """Those that were wrongly undone."""
    finding: str | None = None

    @property
    def id(self) -> str:
        return f"{self.journal.parent.name}-{self.seq}-{self.kind}"

    @property
    def why(self) -> str:
        return "; ".join(SIGNS[sign] for sign in self.signs)


@dataclass
class SessionRecord:
    runs: list[RunRecord] = field(default_factory=list)
    steers: list[SteerRecord] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
