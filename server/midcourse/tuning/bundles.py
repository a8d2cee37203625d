"""A case as a folder that stands by itself. Making one only reads the journal and the snapshot store.

case.json       what went wrong, and the steer
prefix.jsonl    the journal up to the reply that read the steer
files/          the workspace at that moment
saved/          both sides of each earlier change, so that a replay can undo it
"""

import json
import math
import re
import shutil
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Literal, NoReturn

from pydantic import BaseModel, Field

from midcourse.core import events as ev
from midcourse.core.changes import FileChange, Version
from midcourse.core.errors import Refused
from midcourse.core.view import MAIN
from midcourse.journal.codec import decode, encode
from midcourse.journal.journal import read_events
from midcourse.session.layout import Home
from midcourse.session.policy_store import first_problem
from midcourse.snapshots import disk
from midcourse.snapshots.catalog import Catalog
from midcourse.snapshots.cover import Cover
from midcourse.snapshots.listing import files
from midcourse.snapshots.series import state_at
from midcourse.snapshots.store import Store
from midcourse.tuning.records import Case, FailureKind, Sign

_NOT_THE_CONVERSATION = (ev.Opened, ev.Configured, ev.Audited, ev.Shown, ev.Spent)


class Manifest(BaseModel):
    format: Literal[1] = 1
    id: str = Field(pattern=r"^[\w-]+$")
    kind: FailureKind
    signs: list[Sign]
    why: str
    workspace: str
    checkpoint: str
    task: str
    steer: str | None
    steer_id: str | None
    agent: str
    wrongly_undone: tuple[str, ...]
    finding: str | None


class _ReadOnlyCatalog(Catalog):
    """The usual one mends and rebuilds what it finds damaged."""

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(f"{(self.folder / 'catalog.db').as_uri()}?mode=ro", uri=True)) as db:
                yield db
        except sqlite3.Error as error:
            raise Refused(f"The snapshot store cannot be read ({error}), so this case has no files.") from None

    def writing(self, *, durable: bool = False) -> NoReturn:
        raise Refused("A file of this case is no longer in the snapshot store. Choose a more recent case.")


def export_case(home: Home, case: Case, folder: Path) -> None:
    """All of it or none."""
    if folder.exists():
        raise Refused(f"{folder} already exists. Choose a new folder.")
    journal = [(row.seq, event) for row, event in read_events(case.journal)]
    prefix = [event for seq, event in journal if seq < case.cut and not isinstance(event, _NOT_THE_CONVERSATION)]
    if case.steer and case.steer.number is None:
        prefix.append(ev.Steered(case.steer.message))  # A late steer is replayed as if it had come just in time.
    store = Store(Path(case.workspace), home.store(Path(case.workspace)), case.journal.parent.name)
    store.catalog = _ReadOnlyCatalog(store.catalog.folder)
    try:
        with closing(store.repository), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            made = Path(scratch, "case")
            made.mkdir(mode=0o700)
            checkpoint, versions = _files_at(store, journal, case.cut)
            (made / "files").mkdir()
            for path, version in versions.items():
                disk.write(made / "files", path, disk.Content(store.read(version), version.mode), ".midcourse.tmp")
            (made / "saved").mkdir()
            for version in {side for each in prefix for change in _changes(each) for side in _sides(change)}:
                with suppress(Refused):  # An old change that was pruned could not be undone in the session either.
                    (made / "saved" / version.blob).write_bytes(store.read(version))
            (made / "prefix.jsonl").write_text(as_lines(prefix))
            (made / "case.json").write_text(json.dumps(_manifest(case, checkpoint).model_dump(), indent=2) + "\n")
            made.rename(folder)
    except OSError as error:
        raise Refused(f"{folder} cannot be written ({error.strerror}). Choose another place.") from None


def as_lines(events: Iterable[ev.Event]) -> str:
    return "".join(f'{{"kind":"{type(each).__name__}","data":{encode(each)}}}\n' for each in events)


def read_manifest(folder: Path) -> Manifest:
    with _as_a_case(folder):
        return Manifest.model_validate(json.loads((folder / "case.json").read_bytes()))


def unpack(folder: Path, workspace: Path) -> list[ev.Event]:
    """Copy the files to `workspace`, and return the prefix as if it had happened there."""
    old, new = (json.dumps(str(each))[1:-1] for each in (read_manifest(folder).workspace, workspace))
    with _as_a_case(folder):
        shutil.copytree(folder / "files", workspace, symlinks=True)
        lines = (folder / "prefix.jsonl").read_text(encoding="utf-8-sig").splitlines()
        entries = [json.loads(moved(line, old, new)) for line in lines if line.strip()]
        events = [decode(entry["kind"], json.dumps(entry["data"])) for entry in entries]
    return [event for event in events if not isinstance(event, _NOT_THE_CONVERSATION)]


def moved(line: str, old: str, new: str) -> str:
    """Only the whole path: /app is not the start of /application, nor the end of src/app."""
    whole = rf"(?:(?<![\w./-])|(?<=\\n)){re.escape(old)}(?![\w-]|\.\w)"
    return re.sub(whole, lambda _: new, line) if len(old) > 1 else line


@contextmanager
def _as_a_case(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise Refused(
            f"{folder} is not an exported case ({first_problem(error)}). `midcourse stats --export` makes one."
        ) from None


def _manifest(case: Case, checkpoint: str) -> Manifest:
    steer = case.steer
    return Manifest(
        id=case.id,
        kind=case.kind,
        signs=case.signs,
        why=case.why,
        workspace=case.workspace,
        checkpoint=checkpoint,
        task=case.task,
        steer=steer.message.text if steer else None,
        steer_id=steer.message.id if steer else None,
        agent=steer.agent if steer else MAIN,
        wrongly_undone=case.steps,
        finding=case.finding,
    )


def _changes(event: ev.Event) -> tuple[FileChange, ...]:
    return event.changes if isinstance(event, ev.StepCaptured | ev.Undone | ev.Redone) else ()


def _sides(change: FileChange) -> list[Version]:
    return [side for side in (change.before, change.after) if side]


def _files_at(store: Store, journal: list[tuple[int, ev.Event]], cut: int) -> tuple[str, dict[str, Version]]:
    """The nearest checkpoint, with the recorded changes between it and the cut played forwards or backwards."""
    in_worktrees = {each.agent for _, each in journal if isinstance(each, ev.Delegated) and each.worktree}
    apart = {each.id for _, each in journal if isinstance(each, ev.StepStarted) and each.agent in in_worktrees}
    own = [(seq, each) for seq, each in journal if getattr(each, "id", None) not in apart]
    taken = {
        seq: each.checkpoint
        for seq, each in own
        if isinstance(each, ev.StepStarted | ev.StepCaptured) and each.checkpoint
    }
    # The user edits between runs, so a checkpoint of the same run is better than an earlier one that is nearer.
    began = max(seq for seq, each in journal if seq < cut and isinstance(each, ev.RunStarted))
    ended = min((seq for seq, each in journal if seq >= cut and isinstance(each, ev.RunStarted)), default=math.inf)
    at = min(taken, key=lambda seq: (not began < seq < ended, seq >= cut, abs(seq - cut)), default=0)
    checkpoint = Cover.of_first_root(taken[at]) if at else _first_snapshot(store)
    versions = dict(files(state_at(store.catalog, checkpoint)))
    forwards = [change for seq, each in own if at < seq < cut for change in _changes(each)]
    backwards = [change.inverse() for seq, each in reversed(own) if cut <= seq <= at for change in _changes(each)]
    for change in forwards + backwards:
        if change.path.startswith("/"):  # In another root of the workspace.
            continue
        versions.pop(change.path, None)
        versions |= {change.path: change.after} if change.after else {}
    return checkpoint, versions


def _first_snapshot(store: Store) -> str:
    with store.catalog.reading() as db:
        row = db.execute("SELECT id FROM series WHERE session = ? ORDER BY at", (store.session_id,)).fetchone()
    if row is None:
        raise Refused("This case has no checkpoint: its folder was not covered, or the store was pruned since.")
    return f"{row[0]}-0"
