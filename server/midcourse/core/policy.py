"""How the harness intervenes. It is data, so that it can be tuned; the gate and the permissions are not part of it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Policy:
    cut_stream: bool = True
    """Whether an urgent steer aborts the reply being written. If not, the reply's calls are held."""
    notice: str = (
        "The user's message above is a correction made while you worked, and it outranks earlier instructions. "
        "Call acknowledge first; further calls can follow in the same reply. "
        "If it is a question, answer it and go on with the task."
    )
    notice_place: Literal["after", "before"] = "after"
    attach_summary: bool = True
    """Whether the notice lists the run's progress."""
    compact_first_above: float | None = None
    """The share of the window above which the context is compacted before a steer is delivered."""
    repeat_directives_every: int | None = None
    """Steps between reminders of the active directives."""
    undo_reach: Literal["none", "step", "subtask"] = "subtask"
    """What the notice suggests undoing when finished work goes against the steer."""
