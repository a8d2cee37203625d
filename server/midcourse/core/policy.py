"""How the harness intervenes. It is data, so that it can be tuned; the gate and the permissions are not part of it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Policy:
    cut_stream: bool = True
    """Whether an urgent steer aborts the reply being written. If not, the reply's calls are held."""
    notice: str = (
        "The user has just added these words, and they outrank earlier ones. Call acknowledge now. "
        "If they ask a question, answer it and go on."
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

    supervisor_repeated_failures: int = 3
    """How often a call fails in the same way, with nothing new in between, before the supervisor speaks."""
    supervisor_repeated_successes: int = 4
    """The same for a call that succeeds."""
    supervisor_repeated_waits: int = 12
    """The same for a call that waits for something."""
    supervisor_fruitless_fixes: int = 4
    """How often a check fails in the same way, with edits in between."""
    supervisor_flips: int = 2
    """How many edits to a file redo earlier ones that were taken back."""
    supervisor_failures_in_a_row: int = 5
    """How many replies in a row have only failures to show."""
    supervisor_flag_at: int = 2
    """The finding of one kind, counted since the last progress, that goes to the user instead of the agent."""
    supervisor_pause_at: int = 3
    """The one that pauses the run."""
    supervisor_checks_finish: bool = True
    """Whether finishing with unchecked edits or a failing check gets one reminder."""
    supervisor_review_every: int = 5
    """Steps between two model reviews."""
    supervisor_review_window: int = 8
    """How many steps a review reads."""
