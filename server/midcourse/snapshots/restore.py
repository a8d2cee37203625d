"""Writes an undo into the workspace: all of it or none, even if the process is killed halfway."""

import contextlib
import json
import os
from collections.abc import Container, Sequence

from midcourse.core.changes import FileChange, Version
from midcourse.core.errors import Refused
from midcourse.snapshots import disk
from midcourse.snapshots.catalog import blobs_of, pin
from midcourse.snapshots.listing import blob_id, split
from midcourse.snapshots.memory import giving_back
from midcourse.snapshots.store import Store

_CHANGED = "It changed in the meantime. Preview again."


@giving_back()
def apply(store: Store, changes: Sequence[FileChange], token: str) -> None:
    """Take every path from `before` to `after`, leaving an intent that `settle` or `recover` ends."""
    with store.catalog.locked():
        for change in changes:
            try:
                # Nothing is replaced without a good copy to go back to.
                if _read(store, change.path) != _saved(store, change.before):
                    raise Refused(_CHANGED)
            except (OSError, Refused) as error:
                raise Refused(f"Nothing was changed. {_explain(change.path, error)}") from error
        intend(store, changes, token)
    if failures := _write(store, changes, token, persist=False):
        stuck = _roll_back(store, changes, token)
        if stuck:  # the intent stays, so that the next resume tries again
            raise Refused(f"{failures[0]} Putting the other files back failed too. {stuck[0]}")
        settle(store, token)
        raise Refused(f"Nothing was changed. {failures[0]}")


def intend(store: Store, changes: Sequence[FileChange], token: str) -> None:
    """Note on disk that these changes are about to be made, so that `recover` can take them back."""
    rows = [(c.path, *(side and (side.blob, side.mode) for side in (c.before, c.after))) for c in changes]
    with store.catalog.writing(durable=True) as db:
        db.execute("REPLACE INTO intents VALUES (?, ?, ?, ?)", (*_owner(store), token, json.dumps(rows)))
        pin(db, store.session_id, blobs_of(changes))


def settle(store: Store, token: str) -> None:
    """The undo is journaled, so it stands."""
    with store.catalog.writing() as db:
        db.execute("DELETE FROM intents WHERE session = ? AND root = ? AND token = ?", (*_owner(store), token))


def recover(store: Store, journaled: Container[str]) -> None:
    """Roll back this session's undos that never reached the journal. Files changed since are left as they are."""
    query = "SELECT token, changes FROM intents WHERE session = ? AND root = ? ORDER BY rowid DESC"
    with contextlib.suppress(Refused):  # a store that cannot be read says so in its coverage
        with store.catalog.reading() as db:
            intents = db.execute(query, _owner(store)).fetchall()
        for token, rows in intents:
            changes = [FileChange(path, *(s and Version(*s) for s in sides)) for path, *sides in json.loads(rows)]
            if token in journaled or not _roll_back(store, changes, token):
                settle(store, token)


def _owner(store: Store) -> tuple[str, bytes]:
    return store.session_id, bytes(store.root)


def _temporary(token: str) -> str:
    return f".midcourse-{blob_id(os.fsencode(token)).hex()[:12]}.tmp"


def _explain(path: str, error: Exception) -> str:
    return f"{path}: {error.strerror}." if isinstance(error, OSError) else f"{path}: {error}"


def _read(store: Store, path: str) -> disk.Content | None:
    return disk.read_inside(store.root, path, limit=store.limits.covered_file_bytes)


def _saved(store: Store, version: Version | None) -> disk.Content | None:
    return disk.Content(store.read(version), version.mode) if version else None


def _on_disk(store: Store, path: str) -> Version | None:
    content = _read(store, path)
    return content and Version(blob_id(content.data).hex(), content.mode)


def _write(store: Store, changes: Sequence[FileChange], token: str, *, persist: bool) -> list[str]:
    """Returns what went wrong; unless told to `persist`, it stops at the first failure."""
    failures: list[str] = []
    temporary = _temporary(token)

    def put(some: list[FileChange]) -> None:
        for change in some:
            if failures and not persist:
                return
            try:
                wanted = _saved(store, change.after)
                if _on_disk(store, change.path) != change.before:
                    raise Refused(_CHANGED)
                if wanted:
                    disk.write(store.root, change.path, wanted, temporary)
                elif change.before:
                    disk.remove(store.root, change.path)
                written = _read(store, change.path)
                if (written and written.data) != (wanted and wanted.data):
                    raise Refused("It did not keep what was written. Stop whatever is changing it, and try again.")
            except (OSError, Refused) as error:
                failures.append(_explain(change.path, error))

    # Deletions come first: a file may stand where a folder is needed, and the other way round.
    put([change for change in changes if not change.after])
    with contextlib.suppress(Refused):
        if persist or not failures:
            store.folders.make(changes)
    put([change for change in changes if change.after])
    with contextlib.suppress(Refused):
        if persist or not failures:
            store.folders.tidy(changes)
    return failures


def _roll_back(store: Store, changes: Sequence[FileChange], token: str) -> list[str]:
    for folder in {split(change.path)[0] for change in changes}:
        with contextlib.suppress(OSError):
            disk.remove(store.root, folder + _temporary(token))
    landed = []
    for change in changes:
        with contextlib.suppress(OSError):
            if _on_disk(store, change.path) == change.after:
                landed.append(change.inverse())
    failures = _write(store, landed, token, persist=True)
    with contextlib.suppress(Refused):  # also the folders made for files that never landed
        store.folders.tidy([change.inverse() for change in changes])
    return failures
