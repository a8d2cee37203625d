"""The rules, for one run of one agent. No I/O and no clock: moves go in and alarms come out.

A rule gathers evidence until it reaches its limit, and then strikes. The first strike is feedback, a later one a flag,
and a later one still a pause. Progress, as each rule sees it, wipes out its evidence and its strikes.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

from midcourse.agent.supervisor.checks import is_source
from midcourse.agent.supervisor.moves import EDITORS, Edit, Move
from midcourse.core.policy import Policy
from midcourse.core.view import Severity

_CALLS_REMEMBERED = 200
_RESULTS_REMEMBERED = 4
_MOST_CITED = 6

# They hold nothing that a file or a command wrote. Each must also read well as the user's steer, once accepted.
_ADVICE = {
    "repeat": "The same call has had the same result {count} times{cited}, with nothing new in between. "
    "Use the result that you have, try another way, or say what blocks you.",
    "fruitless": "A check has failed in the same way {count} times{cited}, whatever was edited in between. "
    "Find the cause before editing again, and make sure that the check runs the code that you change.",
    "flip": "Edits are taking a file back and forth between the same versions{cited}. "
    "Work out what each version gets wrong, and find one that meets both needs.",
    "failures": "{count} attempts in a row have failed{cited}. "
    "Read the errors and test the assumption that they share, or say what blocks you.",
    "unchecked": "Nothing has been run since source files were last changed{cited}. "
    "Run the project's tests or build, or say that the change is unchecked and why.",
    "failing": "The last check failed{cited}, and none has passed since. "
    "Fix it, or say plainly that it still fails and why.",
}


@dataclass(frozen=True, slots=True)
class Alarm:
    kind: str
    severity: Severity
    text: str
    moves: tuple[str, ...]


@dataclass
class _Case:
    """What one rule holds against the agent, by subject: a call, a result or a file."""

    kind: str
    evidence: defaultdict[Hashable, list[Move]] = field(default_factory=lambda: defaultdict(list))
    strikes: int = 0

    def add(self, subject: Hashable, move: Move, limit: int) -> list[Move] | None:
        self.evidence[subject].append(move)
        return self.evidence[subject] if len(self.evidence[subject]) >= limit else None

    def drop(self) -> None:
        self.evidence.clear()
        self.strikes = 0


class Loops:
    """The rules against going round in circles."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._repeat, self._fruitless, self._flip, self._failures = self._cases = (
            _Case("repeat"),
            _Case("fruitless"),
            _Case("flip"),
            _Case("failures"),
        )
        self._edits: set[Edit] = set()
        self._known: dict[int, deque[Move]] = {}
        """The latest results of each call since the files last changed."""
        self._last_checks: dict[int, tuple[Move, int]] = {}
        """Each failing check, and how many edits there had been by then."""
        self._failed_turn = self._warned_turn = -1

    def see(self, move: Move) -> Alarm | None:
        # A check's reports and caches differ each time, which is no progress.
        edits = {each for each in move.edits if move.purpose != "check" or is_source(each.path)}
        advanced = not edits <= self._edits
        self._edits |= edits
        found = [
            (self._flip, self._flipped(move, advanced)),
            (self._repeat, self._repeated(move, advanced)),
            (self._fruitless, self._fixed_in_vain(move)),
            (self._failures, self._failed_again(move, advanced)),
        ]
        case, moves = next((each for each in found if each[1]), found[0])
        # The calls of one reply were all written before the agent could read a warning about the first.
        unwarned = move.turn == self._warned_turn
        if moves or unwarned:
            for each in self._cases:
                each.evidence.clear()
        if not moves or unwarned:
            return None
        self._warned_turn = move.turn
        case.strikes += 1
        return _alarm(case.kind, self._severity(case.strikes), moves)

    def _severity(self, strikes: int) -> Severity:
        if strikes >= self._policy.supervisor_pause_at:
            return "severe"
        return "moderate" if strikes >= self._policy.supervisor_flag_at else "mild"

    def _flipped(self, move: Move, advanced: bool) -> list[Move] | None:
        """Only file tools count, as `git stash` and `git stash pop` go back and forth on purpose."""
        if advanced:
            self._flip.drop()
        elif move.tool in EDITORS and move.edits and move.edits[0].before is not None:
            return self._flip.add(move.edits[0].path, move, self._policy.supervisor_flips)
        return None

    def _repeated(self, move: Move, advanced: bool) -> list[Move] | None:
        if advanced:
            self._known.clear()
            self._repeat.drop()
            return None
        if len(self._known) > _CALLS_REMEMBERED:
            del self._known[next(iter(self._known))]
        known = self._known.setdefault(move.call, deque(maxlen=_RESULTS_REMEMBERED))
        first = next((each for each in known if each.outcome == move.outcome), None)
        if first is None:
            if known or not move.failed:
                self._repeat.drop()
            known.append(move)
        policy = self._policy
        limit = policy.supervisor_repeated_failures if move.failed else policy.supervisor_repeated_successes
        if move.purpose == "wait":
            limit = policy.supervisor_repeated_waits
        return self._repeat.add((first or move).id, move, limit)

    def _fixed_in_vain(self, move: Move) -> list[Move] | None:
        if move.purpose != "check" or not move.finished:
            return None
        last, edits_then = self._last_checks.pop(move.call, (None, -1))
        if last and not (move.failed and last.outcome == move.outcome):
            self._fruitless.drop()
        if not move.failed:
            return None
        self._last_checks[move.call] = (move, len(self._edits))
        if edits_then == len(self._edits):
            return None
        return self._fruitless.add(move.call, move, self._policy.supervisor_fruitless_fixes)

    def _failed_again(self, move: Move, advanced: bool) -> list[Move] | None:
        if advanced or not move.failed:
            self._failures.drop()
        elif move.turn != self._failed_turn and move.purpose not in ("look", "wait"):
            self._failed_turn = move.turn
            return self._failures.add(None, move, self._policy.supervisor_failures_in_a_row)
        return None


class Finish:
    """The rule against finishing with unchecked edits or a failing check. It speaks once at most."""

    def __init__(self, policy: Policy) -> None:
        self._silent = not policy.supervisor_checks_finish
        self._original: dict[str, Hashable] = {}
        self._changed: set[str] = set()
        self._unchecked: dict[str, tuple[Hashable, Move]] = {}
        """Each source file's content when something was last run, and the latest move to change it."""
        self._failing: Move | None = None

    def see(self, move: Move) -> None:
        for edit in move.edits:
            if is_source(edit.path):
                self._edited(edit, move)
        # A check that was denied or stopped counts too: asking for it again would be nagging.
        if move.purpose in ("check", "run", "wait"):
            self._unchecked.clear()
        if move.purpose == "check":
            self._failing = move if move.failed and move.finished else None

    def forget(self, paths: Sequence[str]) -> None:
        """These files were changed by an undo."""
        self._failing = None
        self._changed.difference_update(paths)
        for path in paths:
            self._unchecked.pop(path, None)

    def alarm(self, has_checks: Callable[[Sequence[str]], bool]) -> Alarm | None:
        """`has_checks` says whether there is something with which to check these files."""
        if self._silent or not self._changed:
            return None
        if self._unchecked and (self._failing or has_checks(list(self._unchecked))):
            found = _alarm("unchecked", "mild", list({move.id: move for _, move in self._unchecked.values()}.values()))
        elif self._failing:
            found = _alarm("failing", "mild", [self._failing])
        else:
            return None
        self._silent = True
        return found

    def _edited(self, edit: Edit, move: Move) -> None:
        checked = self._unchecked.pop(edit.path, (edit.before, move))[0]
        if self._original.setdefault(edit.path, edit.before) == edit.after:
            self._changed.discard(edit.path)  # Such as a scratch file that is cleared away.
            return
        self._changed.add(edit.path)
        if checked != edit.after:
            self._unchecked[edit.path] = (checked, move)


def _alarm(kind: str, severity: Severity, moves: list[Move]) -> Alarm:
    steps = [move.id for move in moves if move.started][-_MOST_CITED:]
    text = _ADVICE[kind].format(count=len(moves), cited=f" ({', '.join(steps)})" if steps else "")
    return Alarm(kind, severity, text, tuple(move.id for move in moves[-_MOST_CITED:]))
