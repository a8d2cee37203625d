"""Undo and redo: which steps go, what that does to the files, and doing it as one journal entry."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from midcourse.agent.command import ForegroundCommand
from midcourse.agent.place import Place
from midcourse.agent.services import Services
from midcourse.core import wording
from midcourse.core.changes import FileChange
from midcourse.core.errors import Refused
from midcourse.core.events import Event, Noticed, Redone, UndoConflicted, Undone
from midcourse.core.results import FileDiff, UndoConflict, UndoPreview
from midcourse.core.selection import Selection, UndoScope, select
from midcourse.core.undo_text import describe
from midcourse.core.view import MAIN
from midcourse.snapshots.diffs import unified
from midcourse.snapshots.store import Store
from midcourse.snapshots.undo import Effect
from midcourse.workspace.files import Files

MOST_DIFFS = 200
IN_BUFFERS = "-buffers"


@dataclass(frozen=True)
class Proposal:
    preview: UndoPreview
    changes: tuple[FileChange, ...]


async def undo(
    services: Services,
    scope: UndoScope,
    *,
    actor: str,
    dry_run: bool = False,
    may_write: Callable[[], bool] | None = None,
) -> UndoPreview:
    """`may_write` is the gate, for the model's own undo. The user's shuts the gate instead."""
    recorder, place, state = services.recorder, services.workspace, services.recorder.state
    await recorder.until(lambda: place.ready and not place.busy)
    if not dry_run:
        _refuse_beside_a_command(services, even_frozen=may_write is None)
    with place.occupied():
        selection = select(state, scope)
        proposal = await place.in_order(lambda: _propose(place, selection, "Undo", scan=not dry_run))
        preview, by_model = proposal.preview, may_write is not None
        if preview.conflicts and not dry_run:
            recorder.note(UndoConflicted(selection.target, tuple(each.path for each in preview.conflicts)), actor=actor)
        if (
            dry_run
            or preview.conflicts
            or not (selection.revert or selection.forgets)
            or (may_write and not may_write())
        ):
            return preview
        preview = replace(preview, applied=True)
        preview = replace(preview, summary=describe(preview, selection, "Undid"))
        reverted = {
            step: tuple({change.path: None for change in changes}) for step, changes in selection.revert.items()
        }
        undo_id = state.ledger.next_undo_id()
        event = Undone(
            undo_id,
            selection.target,
            reverted,
            proposal.changes,
            preview.summary,
            preview.stale,
            selection.rewind_to,
            by_model,
        )
        notices = [] if by_model else [Noticed(MAIN, _undo_notice(selection, proposal), "gate")]
        await land(services, proposal.changes, undo_id, [event, *notices], actor)
        if selection.rewind_to and (reminder := wording.directives_reminder(state, state.main)):
            recorder.note(Noticed(MAIN, reminder))
        return preview


async def redo(services: Services, *, actor: str, dry_run: bool = False) -> UndoPreview:
    recorder, place, ledger = services.recorder, services.workspace, services.recorder.state.ledger
    await recorder.until(lambda: place.ready and not place.busy)
    if not ledger.redoable:
        return UndoPreview(False, "There is no undo to redo.")
    if not dry_run:
        _refuse_beside_a_command(services, even_frozen=True)
    with place.occupied():
        undone = ledger.redoable[-1]
        selection = Selection(undone.target, undone.target, {undone.id: undone.changes})
        proposal = await place.in_order(lambda: _propose(place, selection, "Redo", scan=not dry_run))
        preview = replace(proposal.preview, reverted=tuple(undone.reverted))
        if dry_run or preview.conflicts:
            return preview
        preview = replace(preview, applied=True)
        preview = replace(preview, summary=describe(preview, selection, "Redid"))
        event = Redone(ledger.next_undo_id(), undone.id, proposal.changes, preview.summary)
        paths = wording.paths([change.path for change in proposal.changes]) or "no files"
        notice = Noticed(MAIN, f"The user took back the undo of {undone.target}, restoring {paths}.", "gate")
        await land(services, proposal.changes, event.id, [event, notice], actor)
        return preview


async def land(services: Services, changes: Sequence[FileChange], token: str, events: list[Event], actor: str) -> None:
    """Write the changes and journal the events, or do neither. Unsaved buffers change through the editor."""
    place, files, cover = services.workspace, services.workspace.files, services.workspace.cover
    in_buffers = [change for change in changes if change.after and files.buffers.unsaved(files.root / change.path)]
    on_disk = [change for change in changes if change not in in_buffers]
    edited: list[FileChange] = []
    with place.writing():
        try:
            await place.in_order(lambda: cover.intend(in_buffers, token + IN_BUFFERS))
            for change in in_buffers:
                await _edit_buffer(files, place.store, change)
                edited.append(change)
            await place.in_order(lambda: cover.apply(on_disk, token))
            services.recorder.record(*events, actor=actor)
        except Refused:
            for change in edited:
                with suppress(Refused):
                    await _edit_buffer(files, place.store, change.inverse())
            await place.in_order(lambda: cover.recover(landed_tokens(services)))
            raise
        with suppress(Refused):  # It stands now, and the next resume settles it if need be.
            for each in (token, token + IN_BUFFERS):
                await place.in_order(partial(cover.settle, each))


def landed_tokens(services: Services) -> set[str]:
    ledger = services.recorder.state.ledger
    tokens = ledger.undo_ids | {step_id for step_id, _ in ledger.history}
    return tokens | {token + IN_BUFFERS for token in tokens}


def unsaved_bytes(files: Files, name: str) -> bytes | None:
    path = files.root / name
    loaded = files.load(path) if files.buffers.unsaved(path) else None
    return loaded.data if loaded else None


def file_diff(store: Store, change: FileChange, *, with_diff: bool = True) -> FileDiff:
    diff = unified(store, change) if with_diff else ""
    return FileDiff(change.path, "added" if not change.before else "changed" if change.after else "deleted", diff)


def _refuse_beside_a_command(services: Services, *, even_frozen: bool) -> None:
    worker = services.workers.get(MAIN)
    for work in worker.foreground if worker else ():
        if isinstance(work, ForegroundCommand) and work.result is None and (even_frozen or not work.process.frozen):
            raise Refused(f"The command {work.step_id} has not finished. Let it finish or stop it, then undo.")


async def _edit_buffer(files: Files, store: Store, change: FileChange) -> None:
    path = files.root / change.path
    loaded = files.load(path)
    if not (loaded and change.before and change.after) or loaded.data != store.read(change.before):
        raise Refused(f"{change.path} changed in the editor just now, so nothing was undone. Try again.")
    await files.replace(path, loaded, store.read(change.after))


def _propose(place: Place, selection: Selection, verb: str, *, scan: bool) -> Proposal:
    store = place.store
    if scan:
        place.cover.capture(full=True)  # Whatever the watcher missed is saved before anything is rewritten.
    plan = place.cover.plan_undo(
        [Effect(step, changes) for step, changes in selection.revert.items()],
        [Effect(step, changes) for step, changes in selection.kept.items()],
        lambda name: unsaved_bytes(place.files, name),
    )
    preview = UndoPreview(
        applied=False,
        summary="",
        files=tuple(file_diff(store, change, with_diff=at < MOST_DIFFS) for at, change in enumerate(plan.changes)),
        conflicts=tuple(UndoConflict(each.path, each.reason, each.later) for each in plan.conflicts),
        reverted=tuple(selection.revert),
        kept=tuple(selection.kept),
        stale=selection.stale,
        uncertain=selection.uncertain,
        beyond_undo=selection.beyond_undo,
    )
    return Proposal(replace(preview, summary=describe(preview, selection, verb)), plan.changes)


def _undo_notice(selection: Selection, proposal: Proposal) -> str:
    lines = []
    if selection.rewind_to:
        lines.append("The user took the conversation back to this point.")
    elif selection.forgets:
        lines.append(f"The user withdrew {selection.target}: disregard that part of the conversation.")
    if selection.revert:
        paths = wording.paths([change.path for change in proposal.changes]) or "no files"
        steps = ", ".join(selection.revert)
        lines.append(
            f"The user undid {selection.target} (steps {steps}), reverting {paths}. Do not redo it unless asked."
        )
    elif selection.forgets:
        lines.append("The files were left as they are, and may hold changes that you do not know of.")
    if selection.stale:
        lines.append(f"What steps {', '.join(selection.stale)} read is now stale.")
    return " ".join(lines)
