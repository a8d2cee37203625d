"""Which steps an undo takes back, and what that means for the rest."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import dropwhile
from typing import Literal

from midcourse.core.changes import FileChange, net_changes
from midcourse.core.errors import Refused
from midcourse.core.ledger import StepRecord
from midcourse.core.state import SessionState


@dataclass(frozen=True)
class UndoScope:
    """With no targets, the last step whose changes still stand."""

    targets: tuple[str, ...] = ()
    mode: Literal["only", "since"] = "only"
    files: bool = True
    conversation: bool = False
    path: str | None = None


@dataclass(frozen=True)
class Selection:
    """`revert` and `kept` map step ids to changes, oldest first. `kept` has only steps after the first reverted one."""

    target: str
    title: str
    revert: Mapping[str, tuple[FileChange, ...]]
    kept: Mapping[str, tuple[FileChange, ...]] = field(default_factory=dict)
    stale: tuple[str, ...] = ()
    uncertain: tuple[str, ...] = ()
    beyond_undo: tuple[str, ...] = ()
    forgets: bool = False
    rewind_to: str | None = None


def select(state: SessionState, scope: UndoScope) -> Selection:
    ordered = state.ledger.in_order_of_change()
    targets = scope.targets or (_last_change(ordered),)
    first = targets[0]
    chosen = {step.id for target in targets for step in _steps_of(state, target, scope.mode)}

    def goes(step: StepRecord, change: FileChange) -> bool:
        return scope.files and step.id in chosen and scope.path in (None, change.path)

    revert: dict[str, tuple[FileChange, ...]] = {}
    kept: dict[str, tuple[FileChange, ...]] = {}
    for step in ordered:
        standing = step.standing
        if net_changes(going := tuple(change for change in standing if goes(step, change))):
            revert[step.id] = going
        elif revert and net_changes(standing):
            kept[step.id] = tuple(standing)
    if scope.path and not revert:
        raise Refused(f"{first} has no change to {scope.path} that is left to undo. Look at its diff for the paths.")
    paths = {change.path for changes in revert.values() for change in changes}
    steps = list(state.ledger.steps.values())
    later = steps[min((at for at, step in enumerate(steps) if step.id in revert), default=len(steps)) :]
    return Selection(
        target=", ".join(targets),
        title=_title(state, first) if len(targets) == 1 else ", ".join(targets),
        revert=revert,
        kept=kept,
        stale=tuple(step.id for step in later if step.id not in chosen and _used(step, paths)),
        uncertain=tuple(sorted({path for key in revert for path in state.ledger.steps[key].uncertain} & paths)),
        beyond_undo=tuple(
            f"{step.id} ({step.started.title}): {step.beyond_undo}"
            for step in steps
            if step.id in chosen and step.beyond_undo
        ),
        forgets=scope.conversation,
        rewind_to=_rewind_point(state, first) if scope.conversation and scope.mode == "since" else None,
    )


def _last_change(ordered: list[StepRecord]) -> str:
    for step in reversed(ordered):
        if net_changes(step.standing):
            return step.id
    raise Refused("No step has a change that is left to undo.")


def _steps_of(state: SessionState, target: str, mode: str) -> list[StepRecord]:
    own = state.ledger.under(target)
    if own and own[0].isolated and target in state.ledger.steps:
        raise Refused(f"{target} ran in a sub-agent's worktree. Undo its subtask, {own[0].parent}, instead.")
    if mode == "only":
        return own
    goals = [node.id for node in state.plan.nodes.values() if node.kind == "goal"]
    if target in goals:
        return [step for goal in goals[goals.index(target) :] for step in state.ledger.under(goal)]
    ids = {step.id for step in own if not step.isolated}
    return list(dropwhile(lambda step: step.id not in ids, state.ledger.in_order_of_change()))


def _rewind_point(state: SessionState, target: str) -> str | None:
    """A goal or a step. Where the conversation cannot be cut there, the model gets a notice instead."""
    candidates = [target, *(step.id for step in state.ledger.under(target)[:1])]
    return next((each for each in candidates if state.rewinds.reaches(each)), None)


def _used(step: StepRecord, paths: set[str]) -> bool:
    """Whether it read one of the files, edited it, or named it in a command."""
    if step.isolated:
        return False
    named = step.call.name == "bash" and any(word.removeprefix("./") in paths for word in step.started.title.split())
    return named or step.started.reads in paths or not paths.isdisjoint(step.paths)


def _title(state: SessionState, target: str) -> str:
    step = state.ledger.steps.get(target)
    return f"{target} ({step.started.title if step else state.plan.nodes[target].title})"
