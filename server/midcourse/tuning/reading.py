"""Reading runs, steers and failure cases out of a journal, without loading its conversation."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from midcourse.core import events as ev
from midcourse.core.errors import Refused
from midcourse.core.view import MAIN
from midcourse.journal.codec import decode
from midcourse.journal.rows import reading
from midcourse.tuning.records import Case, FailureKind, Intervention, RunRecord, SessionRecord, Sign, SteerRecord

_EVENTS = """
SELECT seq, at, actor, kind, CASE kind
    WHEN 'Replied' THEN json_replace(data, '$.sent', json('[]'), '$.content', json('[]'))
    ELSE data END
FROM events
WHERE kind IN (
    'Opened', 'RunStarted', 'RunEnded', 'Delegated', 'Steered', 'Queued', 'Replied', 'Acknowledged', 'Missed',
    'MarkedIgnored', 'DirectiveChanged', 'Paused', 'InterruptAsked', 'StepStarted', 'Undone', 'Redone',
    'UndoConflicted', 'Found', 'FindingAnswered'
)
OR kind = 'Noticed' AND json_extract(data, '$.force') = 'gate'
OR kind = 'StepCaptured' AND json_array_length(data, '$.changes') > 0
OR kind = 'StepEnded' AND json_extract(data, '$.state') IN ('stopped', 'unknown')
ORDER BY seq
"""
AGAINST_A_STEER = ("breaks_terms", "loses_context")
"""The supervisor's findings that can mean that a directive was not followed."""
NOT_THE_USER = ("agent", "supervisor", "server")
REPEATS_LOOKED_AT = 10
_NAGGING = frozenset({"i", "said", "told", "you", "again", "please", "as", "already", "just", "the", "a"})


def read_sessions(journals: Iterable[Path]) -> tuple[list[SessionRecord], list[str]]:
    """The sessions, and why any journal was left out."""
    sessions, problems = [], []
    for path in sorted(journals):
        try:
            sessions.append(read_session(path))
        except Refused as refusal:
            problems.append(str(refusal))
    return sessions, problems


def read_session(path: Path) -> SessionRecord:
    reader = _Reader(path)
    with reading(path) as journal:
        for reader.seq, reader.at, reader.actor, kind, data in journal.execute(_EVENTS):
            try:
                reader.see(decode(kind, data))
            except (ValueError, LookupError):
                raise Refused(f"Entry {reader.seq} of {path} is damaged. Restore it, or delete that session.") from None
    return reader.finish()


def is_repeat(earlier: str, later: str) -> bool:
    """The same words in the same order, but for nagging. One other word, such as a file's name, makes it new."""
    first, second = (
        [word for word in re.findall(r"\w+", text.casefold()) if word not in _NAGGING] for text in (earlier, later)
    )
    return len(first) > 1 and first in (second, second[1:] if second[:1] == ["no"] else second)


@dataclass
class _Step:
    run: RunRecord
    isolated: bool
    paths: set[str] = field(default_factory=set)
    reverted: set[str] = field(default_factory=set)

    @property
    def stands(self) -> bool:
        return not self.paths <= self.reverted


class _Reader:
    def __init__(self, path: Path) -> None:
        self.seq, self.at, self.actor = 0, 0.0, ""
        self._path, self._workspace, self._record = path, "", SessionRecord()
        self._accepted: Counter[str] = Counter()
        self._running: set[str] = set()
        self._isolated: set[str] = set()
        self._steers: dict[str, SteerRecord] = {}
        self._waiting: list[SteerRecord] = []
        """Not yet acknowledged."""
        self._steps: dict[str, _Step] = {}
        self._runs_of: dict[str, RunRecord] = {}
        self._ignored: dict[str, Case] = {}
        self._if_redone: dict[str, tuple[ev.Undone, Case]] = {}
        self._if_dismissed: dict[str, Case] = {}
        self._unless_dismissed: dict[str, SteerRecord] = {}
        self._if_left: list[tuple[tuple[str, ...], str | None, Case]] = []
        """Cases that count only if one of these steps still stands at the end, and that undo was not redone."""
        self._redone: set[str] = set()

    @property
    def _run(self) -> RunRecord:
        return self._record.runs[-1]

    def see(self, event: ev.Event) -> None:
        match event:
            case ev.Replied():
                self._replied(event)
            case ev.StepStarted():
                self._run.steps += 1
                self._steps[event.id] = _Step(self._run, event.agent in self._isolated)
            case ev.StepCaptured() if not self._steps[event.id].isolated:
                self._steps[event.id].paths.update(change.path for change in event.changes)
            case ev.Opened():
                self._workspace = event.workspace
            case ev.RunStarted():
                self._look_for_repeat(event.message)
                self._running.add(MAIN)
                self._record.runs.append(RunRecord(event.message, self.seq + 1))
            case ev.Delegated():
                self._running.add(event.agent)
                self._isolated.update([event.agent] if event.worktree else [])
            case ev.RunEnded():
                self._run_ended(event.agent)
            case ev.Paused() if self.actor not in NOT_THE_USER:
                self._intervened("paused")
            case ev.InterruptAsked():
                self._intervened("interrupted")
            case _:
                self._see_steering(event)
                self._see_repairs(event)

    def finish(self) -> SessionRecord:
        for steer in self._unless_dismissed.values():
            self._ignore(steer, "supervisor")
        for steps, undo, case in self._if_left:
            if undo not in self._redone and any(self._steps[each].stands for each in steps):
                self._record.cases.append(case)
        for step in self._steps.values():
            step.run.kept += step.stands
            step.run.undone += bool(step.paths) and not step.stands
        self._record.cases.sort(key=lambda case: case.seq)
        return self._record

    def _see_steering(self, event: ev.Event) -> None:
        match event:
            case ev.Steered():
                self._accepted[event.agent] += 1
                number = self._accepted[event.agent]
                steer = self._add(SteerRecord(event.message, event.agent, self.seq, self.at, self.seq + 1, number))
                self._waiting.append(steer)
                self._run.steers.append(steer)
                self._intervened("steered")
            case ev.Queued(late=True) if self._record.runs:
                cut = self._run.last_reply or self._run.first_reply
                steer = self._add(SteerRecord(event.message, MAIN, self.seq, self.at, cut))
                self._record.cases.append(self._case("late", "after_run", steer, by_agent=False))
            case ev.Noticed() if event.agent in self._running:
                self._accepted[event.agent] += 1
            case ev.Acknowledged():
                for steer in self._read_by(event.agent):
                    if (steer.number or 0) <= event.covers:
                        steer.acknowledgement, steer.kind = self.at - steer.at, event.kind
                        self._waiting.remove(steer)
            case ev.Missed():
                for steer in self._read_by(event.agent):
                    self._ignore(steer, "missed")
            case ev.MarkedIgnored():
                self._ignore(self._steers[event.id], "marked")
            case ev.DirectiveChanged() if event.id in self._steers:
                self._steers[event.id].retracted = event.state == "retracted"

    def _see_repairs(self, event: ev.Event) -> None:
        match event:
            case ev.StepEnded(state="unknown"):
                self._record.cases.append(self._case("inconsistent", "unknown_outcome", by_agent=False))
            case ev.StepEnded(state="stopped"):
                case = self._case("inconsistent", "half_done", by_agent=bool(self._read_by(MAIN)))
                self._if_left.append(((event.id,), None, case))
            case ev.Undone():
                for step, paths in event.reverted.items():
                    self._steps[step].reverted.update(paths)
                case = self._case("undo_too_far", "redone", by_agent=event.by_model)
                case.steps = tuple(event.reverted)
                self._if_redone[event.id] = event, case
                stale = self._case("inconsistent", "built_on_undone", by_agent=event.by_model)
                self._if_left.append((event.stale, event.id, stale))
            case ev.Redone():
                undone, case = self._if_redone.pop(event.undo)
                for step, paths in undone.reverted.items():
                    self._steps[step].reverted.difference_update(paths)
                self._redone.add(undone.id)
                self._record.cases.append(case)
            case ev.UndoConflicted():
                self._record.cases.append(self._case("undo_conflict", "conflict", by_agent=self.actor == "agent"))
            case ev.Found(finding):
                case = self._if_dismissed[finding.id] = self._case("dismissed_flag", "dismissed")
                case.finding, steer = finding.kind, case.steer
                if finding.kind in AGAINST_A_STEER and steer and steer.agent == finding.agent_id:
                    self._unless_dismissed[finding.id] = steer
            case ev.FindingAnswered(state="dismissed"):
                self._unless_dismissed.pop(event.id, None)
                self._record.cases.append(self._if_dismissed[event.id])

    def _replied(self, event: ev.Replied) -> None:
        if event.agent == MAIN:
            self._run.first_reply = self._run.first_reply if self._run.last_reply else self.seq
            self._run.last_reply = self.seq
        for steer in self._waiting:
            if steer.agent == event.agent and steer.delivery is None and (steer.number or 0) <= event.covers:
                steer.delivery, steer.cut = self.at - steer.at, self.seq

    def _run_ended(self, agent: str) -> None:
        self._running.discard(agent)
        for steer in self._waiting:
            if steer.agent == agent and steer.delivery is None and not steer.retracted:
                case = self._case("late", "unread", steer, by_agent=False)
                case.seq = steer.seq
                self._record.cases.append(case)
        self._waiting = [steer for steer in self._waiting if steer.agent != agent]

    def _add(self, steer: SteerRecord) -> SteerRecord:
        self._look_for_repeat(steer.message)
        if steer.message.id not in self._steers:  # A late steer may be sent again from the queue.
            self._record.steers.append(steer)
        self._steers[steer.message.id], self._runs_of[steer.message.id] = steer, self._run
        return steer

    def _look_for_repeat(self, message: ev.Message) -> None:
        """Only of a steer of the latest run that the model had read: saying it twice in a burst is not its fault."""
        if message.id in self._steers or not self._record.runs:
            return
        for steer in self._run.steers[-REPEATS_LOOKED_AT:]:
            could_follow = steer.delivery is not None and not steer.retracted and steer.kind != "question"
            if could_follow and is_repeat(steer.message.text, message.text):
                self._ignore(steer, "repeated")

    def _read_by(self, agent: str) -> list[SteerRecord]:
        return [steer for steer in self._waiting if steer.agent == agent and steer.delivery is not None]

    def _intervened(self, how: Intervention) -> None:
        self._run.interventions.append((how, self._run.steps))

    def _ignore(self, steer: SteerRecord, sign: Sign) -> None:
        """A steer is one case, however many signs point to it."""
        if case := self._ignored.get(steer.message.id):
            case.signs += [sign] if sign not in case.signs else []
            return
        case = self._ignored[steer.message.id] = self._case("ignored", sign, steer)
        case.seq, case.at, case.task = steer.seq, steer.at, self._runs_of[steer.message.id].task.text
        self._record.cases.append(case)

    def _case(self, kind: FailureKind, sign: Sign, steer: SteerRecord | None = None, *, by_agent: bool = True) -> Case:
        """By default it is laid to the latest steer that the run had read, or else to the run's start."""
        steer = steer or next(self._read_steers(), None)
        cut = steer.cut if steer else self._run.first_reply
        return Case(
            self._path, self._workspace, self.seq, self.at, kind, [sign], self._run.task.text, steer, cut, by_agent
        )

    def _read_steers(self) -> Iterator[SteerRecord]:
        return (each for each in reversed(self._run.steers) if each.delivery is not None and not each.retracted)
