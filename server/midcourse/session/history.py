"""Looking back: diffs, the ledger, a command's output, and checkpoints as git objects."""

from dataclasses import replace
from pathlib import Path

import anyio

from midcourse.agent.services import Services
from midcourse.agent.undo import file_diff
from midcourse.core.changes import FileChange, Version, net_changes
from midcourse.core.errors import Refused
from midcourse.core.ledger import StepRecord
from midcourse.core.results import FileDiff, LedgerRow
from midcourse.snapshots import worktrees
from midcourse.snapshots.cover import Cover
from midcourse.snapshots.stash import add_to_stash
from midcourse.snapshots.store import Store
from midcourse.workspace.processes.output import Output
from midcourse.workspace.text import decode

OUTPUT_PAGE = 256 * 1024
LARGEST_CONTENTS = 5 * 1024 * 1024


async def diff(services: Services, target: str | None, path: str | None, *, contents: bool) -> tuple[FileDiff, ...]:
    ledger, store = services.recorder.state.ledger, services.workspace.store
    if target is None or target in ledger.undo_ids:
        changes = [change for made_by, change in ledger.history if target in (None, made_by)]
    else:
        steps = sorted(_steps_that_count(ledger.under(target)), key=lambda step: step.changed_at)
        changes = [change for step in steps for change in step.changes]

    def describe(change: FileChange) -> FileDiff:
        found = file_diff(store, change)
        return (
            replace(found, before=_text(store, change.before), after=_text(store, change.after)) if contents else found
        )

    chosen = [change for change in net_changes(changes) if path in (None, change.path)]
    return await anyio.to_thread.run_sync(lambda: tuple(map(describe, chosen)))


def ledger_rows(services: Services) -> tuple[LedgerRow, ...]:
    return tuple(
        LedgerRow(
            change.path,
            step,
            change.before.blob if change.before else None,
            change.after.blob if change.after else None,
        )
        for step, change in services.recorder.state.ledger.history
    )


def output_page(services: Services, step_id: str, offset: int) -> tuple[str, int | None]:
    step = services.recorder.state.ledger.steps.get(step_id)
    if step is None or step.call.name != "bash":
        raise Refused(f"{step_id!r} is not a command's step. The timeline gives their ids.")
    output = Output(services.folders.log(step_id))
    return output.read(offset, OUTPUT_PAGE), offset + OUTPUT_PAGE if offset + OUTPUT_PAGE < output.size else None


async def stash(services: Services, target: str) -> str:
    checkpoint, store = await _checkpoint(services, target), services.workspace.store
    commit = await anyio.to_thread.run_sync(add_to_stash, store, checkpoint, f"Midcourse, after {target}")
    return f"The files after {target} are in the stash ({commit}). `git stash apply` brings them back."


async def worktree(services: Services, target: str, path: str) -> str:
    checkpoint, place = await _checkpoint(services, target), services.workspace
    folder = (place.files.root / Path(path).expanduser()).resolve()
    await anyio.to_thread.run_sync(lambda: worktrees.open_worktree(place.store, checkpoint, folder, link_ignored=False))
    return f"The files after {target} are in the worktree {folder}."


async def _checkpoint(services: Services, target: str) -> str:
    await services.recorder.until(lambda: services.workspace.ready and not services.workspace.busy)
    for step in reversed(_steps_that_count(services.recorder.state.ledger.under(target))):
        if step.checkpoint:
            return Cover.of_first_root(step.checkpoint)
    raise Refused(f"{target} has no checkpoint, as it only read. Choose a step that edited a file or ran a command.")


def _steps_that_count(steps: list[StepRecord]) -> list[StepRecord]:
    """A sub-agent's steps are summed up by its merge. Where there was none, they are all that is left of its work."""
    own = [step for step in steps if not step.isolated]
    return own if any(step.changes or step.checkpoint for step in own) else steps


def _text(store: Store, version: Version | None) -> str | None:
    data = store.read(version) if version else None
    text = decode(data).text if data is not None and len(data) <= LARGEST_CONTENTS else None
    return None if text is None or "\0" in text else text
