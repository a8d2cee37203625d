"""Every step, what it changed, and what has been undone."""

from dataclasses import dataclass, field

from midcourse.core.board import Board
from midcourse.core.changes import FileChange, net_changes
from midcourse.core.conversation import Call
from midcourse.core.errors import Refused
from midcourse.core.events import Redone, StepCaptured, StepEnded, StepStarted, Undone
from midcourse.core.plan import Plan
from midcourse.core.view import Entry, Step, StepState


@dataclass
class StepRecord:
    started: StepStarted
    call: Call
    parent: str
    isolated: bool
    checkpoint: str | None
    beyond_undo: str | None
    state: StepState = "running"
    frozen: bool = False
    changes: list[FileChange] = field(default_factory=list)
    changed_at: int = 0
    """Orders steps by their last change: sub-agents merge in the order in which they finish."""
    reverted: set[str] = field(default_factory=set)
    uncertain: set[str] = field(default_factory=set)

    @property
    def id(self) -> str:
        return self.started.id

    @property
    def paths(self) -> list[str]:
        return [change.path for change in net_changes(self.changes)]

    @property
    def standing(self) -> list[FileChange]:
        """Its changes that are still in the workspace."""
        return [] if self.isolated else [change for change in self.changes if change.path not in self.reverted]


class Ledger:
    def __init__(self, board: Board, plan: Plan) -> None:
        self._board, self._plan = board, plan
        self.steps: dict[str, StepRecord] = {}
        self.history: list[tuple[str, FileChange]] = []
        """Each change to the workspace, with the step, undo or redo that made it."""
        self.undo_ids: set[str] = set()
        self.redoable: list[Undone] = []

    def next_step_id(self) -> str:
        return f"s{len(self.steps) + 1}"

    def next_undo_id(self) -> str:
        return f"u{len(self.undo_ids) + 1}"

    def in_order_of_change(self) -> list[StepRecord]:
        return sorted(self.steps.values(), key=lambda step: step.changed_at)

    def under(self, target: str) -> list[StepRecord]:
        """The steps of a node or a step, oldest first."""
        if target in self.steps:
            return [self.steps[target]]
        if target not in self._plan.nodes:
            raise Refused(f"There is no step or node {target!r}. The timeline gives their ids, such as s3 or t1.")
        inside = {node for node in self._plan.nodes if target in self._plan.ancestors(node)}
        return [step for step in self.steps.values() if step.parent in inside]

    def start(self, event: StepStarted, call: Call, parent: str, *, isolated: bool) -> None:
        self.steps[event.id] = StepRecord(
            event, call, parent, isolated, event.checkpoint, event.beyond_undo, changed_at=len(self.history)
        )
        self._plan.use(parent)
        step = Step(event.id, call.id, call.name, event.title, event.agent, parent, beyond_undo=event.beyond_undo)
        self._board.put("steps", step)
        self._board.put("thread", Entry(event.id, "step", event.title, event.agent))

    def move(self, step_id: str, parent: str) -> None:
        self.steps[step_id].parent = parent
        self._plan.use(parent)
        self._board.amend("steps", step_id, parent_id=parent)

    def capture(self, event: StepCaptured) -> None:
        step = self.steps[event.id]
        step.checkpoint, step.frozen = event.checkpoint or step.checkpoint, event.frozen
        if event.uncovered:
            self.mark_beyond_undo(step.id, f"its changes to {', '.join(event.uncovered[:5])}")
        if not event.changes:
            return
        step.changes += event.changes
        if event.uncertain:
            step.uncertain.update(change.path for change in event.changes)
        if not step.isolated:
            self.history += [(step.id, change) for change in event.changes]
            step.changed_at = len(self.history)
            for node in self._plan.ancestors(step.parent):
                self._board.amend("plan", node, undone=False)
        self._board.amend("steps", step.id, files=tuple(step.paths))

    def mark_beyond_undo(self, step_id: str, what: str) -> None:
        step = self.steps[step_id]
        step.beyond_undo = "; ".join(filter(None, [step.beyond_undo, what]))
        self._board.amend("steps", step_id, beyond_undo=step.beyond_undo)

    def end(self, event: StepEnded) -> None:
        self.steps[event.id].state = event.state
        self._board.amend("steps", event.id, state=event.state, output=event.output, diff=event.diff)

    def undo(self, event: Undone) -> None:
        self.redoable.append(event)
        for step_id, paths in event.reverted.items():
            self.steps[step_id].reverted.update(paths)
        self._show(event, event, stale=True)

    def redo(self, event: Redone) -> Undone:
        undone = self.redoable.pop()
        for step_id, paths in undone.reverted.items():
            self.steps[step_id].reverted.difference_update(paths)
        self._show(event, undone, stale=False)
        return undone

    def _show(self, event: Undone | Redone, undone: Undone, *, stale: bool) -> None:
        self.undo_ids.add(event.id)
        self.history += [(event.id, change) for change in event.changes]
        self._board.put("thread", Entry(event.id, "undo", event.summary))
        self._board.set(can_redo=bool(self.redoable))
        for step_id in undone.stale:
            self._board.amend("steps", step_id, stale=stale)
        steps = [self.steps[step_id] for step_id in undone.reverted]
        for step in steps:
            self._board.amend("steps", step.id, undone=bool(step.reverted) and not net_changes(step.standing))
        # The plan follows the files: a node is undone when none of its changes is left.
        standing = {step.parent for step in self.steps.values() if net_changes(step.standing)}
        alive = {node for parent in standing for node in self._plan.ancestors(parent)}
        for node in {node for step in steps for node in self._plan.ancestors(step.parent)}:
            self._board.amend("plan", node, undone=node not in alive)
