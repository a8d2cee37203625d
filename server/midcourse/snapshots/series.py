"""Checkpoints. A series is one full state followed by numbered patches; a checkpoint is `<series>-<number>`."""

import contextlib
import fcntl
import secrets
import sqlite3
import time

from midcourse.core.errors import Refused
from midcourse.snapshots import listing
from midcourse.snapshots.catalog import Catalog, Damaged
from midcourse.snapshots.listing import Listing, Tree, blob_id


class Series:
    """The series that one store is adding to. Its lock tells pruning that the latest state is still needed."""

    def __init__(self, catalog: Catalog) -> None:
        self.id = secrets.token_hex(6)
        self._number = 0
        self._catalog = catalog
        self._held = contextlib.ExitStack()
        self._held.enter_context(catalog.locked(f"series-{self.id}"))

    @property
    def checkpoint(self) -> str:
        return f"{self.id}-{self._number}"

    def begin(self, db: sqlite3.Connection, session: str, base: bytes) -> None:
        db.execute("INSERT INTO series VALUES (?, ?, ?, ?)", (self.id, session, base, time.time()))

    def append(self, db: sqlite3.Connection, patches: dict[str, Listing]) -> None:
        if not db.execute("UPDATE series SET at = ? WHERE id = ?", (time.time(), self.id)).rowcount:
            raise Damaged
        data = listing.dump(patches)
        db.execute("INSERT INTO patches VALUES (?, ?, ?)", (self.id, self._number + 1, blob_id(data) + data))
        self._number += 1

    def close(self) -> None:
        self._held.close()
        with contextlib.suppress(OSError):
            (self._catalog.folder / f"series-{self.id}.lock").unlink()


def is_live(catalog: Catalog, series: str) -> bool:
    try:
        with catalog.locked(f"series-{series}", fcntl.LOCK_EX | fcntl.LOCK_NB):
            (catalog.folder / f"series-{series}.lock").unlink(missing_ok=True)
            return False
    except BlockingIOError:
        return True


def state_at(catalog: Catalog, checkpoint: str) -> Tree:
    series, _, number = checkpoint.partition("-")
    lost = Refused(f"Checkpoint {checkpoint} is not in the snapshot store: it was pruned or damaged. Use a later one.")
    if not number.isdecimal() or len(number) > 12:
        raise lost
    with catalog.reading() as db:
        row = db.execute("SELECT base FROM series WHERE id = ?", (series,)).fetchone()
        query = "SELECT data FROM patches WHERE series = ? AND number <= ? ORDER BY number"
        patches = db.execute(query, (series, int(number))).fetchall()
    base = catalog.get(row[0]) if row else None
    if base is None or len(patches) != int(number) or any(blob_id(data[20:]) != data[:20] for (data,) in patches):
        raise lost
    tree = listing.load(base)
    for (data,) in patches:
        listing.update_tree(tree, listing.load(data[20:]))
    return tree
