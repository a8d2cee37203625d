"""Steps that read or write files."""

import os
import stat
from dataclasses import dataclass, replace
from functools import partial

import anyio

from midcourse.agent.observations import mention_instructions
from midcourse.agent.permissions import permit_read, permit_write
from midcourse.agent.services import HIDDEN_KEY
from midcourse.agent.worker import Worker
from midcourse.core.changes import FileChange
from midcourse.core.conversation import Call
from midcourse.core.errors import Refused
from midcourse.core.events import StepCaptured
from midcourse.snapshots.diffs import unified
from midcourse.snapshots.memory import giving_back
from midcourse.tools.base import ToolResult
from midcourse.tools.editing import EDIT_FILE, WRITE_FILE, PendingWrite, prepare_edit, prepare_write
from midcourse.tools.reading import READ_FILE, read_file
from midcourse.tools.searching import LIST_FILES, SEARCH, list_files, search
from midcourse.tools.seen import JUST_READ, added_to

DIFF_IN_VIEW = 6000
CUT_SHORT = ToolResult("Cut short by a new message. Call it again if you still need it.", is_error=True)


async def read(worker: Worker, call: Call) -> ToolResult:
    """Reads need no gate, but a slow one must not keep a steer waiting."""
    files, hidden = worker.place.files, () if worker.agent.isolated else worker.services.folders.private
    if call.name == SEARCH.name:
        query = SEARCH.parse(call.input)
        name, title, run = query.path, f"Search for {query.pattern}", partial(search, files, query, hidden)
    elif call.name == LIST_FILES.name:
        listing = LIST_FILES.parse(call.input)
        name, title, run = listing.path, f"List {listing.path}", partial(list_files, files, listing, hidden)
    else:
        args = READ_FILE.parse(call.input)
        name, title = args.path, f"Read {args.path}"
        run = partial(anyio.to_thread.run_sync, read_file, files, args, abandon_on_cancel=True)
    path = files.resolve(name)
    await permit_read(worker, path)
    step_id = worker.start_step(call, title, reads=files.name(path))
    gate, result = worker.agent.gate, CUT_SHORT
    try:
        with worker.recorder.unless(lambda: gate.urgent > gate.delivered), giving_back():
            found = await run()
            # Only now, as other parts of the file may have been read side by side with this one.
            result = replace(found, seen=added_to(worker.agent.seen, found.seen))
    except Refused as refusal:
        result = ToolResult(str(refusal), is_error=True)
    finally:
        worker.recorder.note(worker.step_ended(step_id, result, state="stopped" if result is CUT_SHORT else None))
    mention_instructions(worker, path)
    return result


@dataclass(frozen=True)
class Prepared:
    write: PendingWrite
    change: FileChange
    diff: str


async def write(worker: Worker, call: Call) -> ToolResult:
    with giving_back():
        return await _write(worker, call)


async def _write(worker: Worker, call: Call) -> ToolResult:
    place, files, recorder = worker.place, worker.place.files, worker.recorder
    if call.name == EDIT_FILE.name:
        edit = EDIT_FILE.parse(call.input)
        name, title, prepare = edit.path, f"Edit {edit.path}", partial(prepare_edit, files, edit, worker.agent.seen)
    else:
        args = WRITE_FILE.parse(call.input)
        known = worker.agent.seen | dict.fromkeys(worker.agent.just_read, JUST_READ)
        name, title, prepare = args.path, f"Write {args.path}", partial(prepare_write, files, args, known)
    path = files.resolve(name)
    if os.path.lexists(path):
        await permit_read(worker, path)  # A miss quotes the file.
    await worker.pass_gate()
    try:
        prepared = await anyio.to_thread.run_sync(lambda: _save_both_sides(worker, prepare()))
    except Refused as refusal:
        result = ToolResult(str(refusal), is_error=True)
        recorder.note(worker.step_ended(worker.start_step(call, title), result))
        return result
    await permit_write(worker, path, prepared.diff)
    with recorder.unless(lambda: worker.agent.gate.unread):
        await files.buffers.check_saved(path)
    covered = place.covers(path)
    await worker.pass_gate()
    with place.writing():
        intends, beyond_undo = (prepared.change, None) if covered else (None, f"{path}, outside the workspace")
        step_id = worker.start_step(call, title, intends=intends, beyond_undo=beyond_undo)
        worker.services.diagnostics.follow([prepared.change.path])
        try:
            await files.replace(path, prepared.write.loaded, prepared.write.data)
        except Refused as refusal:
            result = ToolResult(str(refusal), is_error=True)
            recorder.note(worker.step_ended(step_id, result))
            return result
        result = replace(prepared.write.result, text=f"{prepared.write.result.text}\n[step {step_id}]")
        changes = (intends,) if intends and intends.before != intends.after else ()
        recorder.note(StepCaptured(step_id, None, changes), worker.step_ended(step_id, result, diff=prepared.diff))
        place.checkpoint_soon(worker.services.tasks, step_id)
    mention_instructions(worker, path)
    return result


def _save_both_sides(worker: Worker, write: PendingWrite) -> Prepared:
    cover, files, loaded = worker.place.cover, worker.place.files, write.loaded
    name = files.name(write.path)
    if (
        loaded
        and HIDDEN_KEY.encode() in write.data
        and any(key.encode() in loaded.data for key in worker.services.secrets)
    ):
        raise Refused(
            f"{name} holds a key that you see as {HIDDEN_KEY}, and this would overwrite it. Edit around that line."
        )
    mode = loaded.mode if loaded else files.new_file_mode()
    if loaded and loaded.buffer and loaded.disk is not None:
        cover.record(name, (loaded.disk, mode), (loaded.data, mode))  # Saving the buffer replaces these bytes too.
    change = cover.record(name, (loaded.data, mode) if loaded else None, (write.data, stat.S_IFREG | mode))
    texts = loaded.data if loaded else b"", write.data
    return Prepared(write, change, unified(cover.first, change, limit=DIFF_IN_VIEW, texts=texts))
