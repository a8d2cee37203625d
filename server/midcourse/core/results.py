"""What requests answer with, besides the view."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Accepted:
    """A message is on disk. `delivery` says how it will really reach the agent."""

    message_id: str
    delivery: Literal["started", "steered", "queued"]


@dataclass(frozen=True, slots=True)
class ChangedItem:
    """A changed file, with the previous and the new value of its first changed lines."""

    path: str
    step_id: str
    before: str
    after: str
    affected: bool


@dataclass(frozen=True, slots=True)
class Report:
    """Where a run stands. `text` is the same as plain text, cut to a screenful."""

    headline: str
    done: tuple[str, ...]
    in_flight: tuple[str, ...]
    remaining: tuple[str, ...]
    changes: tuple[ChangedItem, ...]
    output: str
    text: str


@dataclass(frozen=True, slots=True)
class FileDiff:
    """`before` and `after` are whole texts, given on request and null for a missing or binary side."""

    path: str
    change: Literal["added", "changed", "deleted"]
    diff: str
    before: str | None = None
    after: str | None = None


@dataclass(frozen=True, slots=True)
class UndoConflict:
    """`later` is the smallest set of later steps that would have to go too; it is empty for the user's own edit."""

    path: str
    reason: str
    later: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class UndoPreview:
    """What an undo or a redo does. `summary` says all of it but the diffs as plain text.

    `reverted`, `kept` and `stale` are step ids. `uncertain` are paths that something else may have changed while a
    reverted command ran.
    """

    applied: bool
    summary: str
    files: tuple[FileDiff, ...] = ()
    conflicts: tuple[UndoConflict, ...] = ()
    reverted: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()
    stale: tuple[str, ...] = ()
    uncertain: tuple[str, ...] = ()
    beyond_undo: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class LedgerRow:
    """One change by a step, an undo or a redo. `before` and `after` are git blob ids, or null where no file was."""

    path: str
    step: str
    before: str | None
    after: str | None


@dataclass(frozen=True, slots=True)
class SessionSummary:
    """`title` is the first task and `updated` the time of the last event, in seconds since 1970."""

    session_id: str
    title: str
    updated: float
    live: bool
