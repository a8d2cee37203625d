"""Closing what a dead server left open. Nothing is run again."""

from contextlib import suppress

from midcourse.agent.delegation import KEPT_MARK
from midcourse.agent.services import Services
from midcourse.core import events as ev
from midcourse.core import wording
from midcourse.core.changes import FileChange
from midcourse.core.closing import closing_events
from midcourse.core.errors import Refused
from midcourse.core.ledger import StepRecord
from midcourse.core.state import SessionState
from midcourse.journal.journal import holding
from midcourse.snapshots.worktrees import remove_worktree
from midcourse.workspace.files import Files

SERVER = "server"


async def recover(services: Services) -> None:
    recorder, state, place = services.recorder, services.recorder.state, services.workspace
    for step in [step for step in state.ledger.steps.values() if step.state == "running"]:
        changes = await place.in_order(lambda: _changes_found(services, step))  # noqa: B023
        recorder.record(ev.StepCaptured(step.id, None, changes, uncertain=True), actor=SERVER)
        recorder.record(*_close_step(state, step), actor=SERVER)
    if events := closing_events(state):
        recorder.record(*events, actor=SERVER)


def sweep_worktrees(services: Services) -> None:
    """Remove those of this workspace's crashed sessions, except the ones that a conflict has kept."""
    own = services.folders.session
    for worktree in own.parent.glob("*/worktrees/*/"):
        session = worktree.parent.parent
        if worktree.is_dir() and not worktree.with_suffix(KEPT_MARK).exists():
            with suppress(Refused, OSError):
                if session == own:
                    remove_worktree(services.workspace.store, worktree)
                    continue
                with holding(session):
                    remove_worktree(services.workspace.store, worktree)


def _close_step(state: SessionState, step: StepRecord) -> list[ev.Event]:
    agent = state.agents[step.started.agent]
    found = f" These files changed: {wording.paths(step.paths)}." if step.paths else ""
    text = f"The server stopped during step {step.id}, so its outcome is unknown.{found} Check before you repeat it."
    is_open = step.call.id in agent.conversation.calls
    told = ev.Answered(agent.id, step.call.id, text, is_error=True) if is_open else ev.Noticed(agent.id, text)
    return [ev.StepEnded(step.id, "unknown", "The server stopped during this step, so its outcome is unknown."), told]


def _changes_found(services: Services, step: StepRecord) -> tuple[FileChange, ...]:
    store, intends = services.workspace.store, step.started.intends
    with suppress(Refused):
        if step.isolated or step.frozen:
            return ()
        if intends and intends.after and _holds(services.workspace.files, intends.path, store.read(intends.after)):
            return (intends,)
        if step.checkpoint and step.call.name == "bash":
            return services.workspace.cover.changes_since(step.checkpoint)
    return ()


def _holds(files: Files, name: str, data: bytes) -> bool:
    loaded = files.load(files.root / name)
    return loaded is not None and loaded.disk == data
