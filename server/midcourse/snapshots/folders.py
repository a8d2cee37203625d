"""Lets folders follow files through undo and redo, although a change only ever names a file.

A folder that appeared or vanished together with a file has that file as its witness. When an undo brings the witness
back the folder is made; when it removes the witness, the folder may go as soon as it is empty.
"""

import os
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from midcourse.core.changes import FileChange
from midcourse.snapshots import disk
from midcourse.snapshots.catalog import Catalog
from midcourse.snapshots.listing import parents


@dataclass(frozen=True, slots=True)
class Folders:
    catalog: Catalog
    session: str
    root: Path

    def note(self, db: sqlite3.Connection, modes: Mapping[str, int], paths: Sequence[str]) -> None:
        """These folders came, or went, with these files."""
        if not modes or not paths:
            return
        below = {parent: path for path in paths for parent in parents(path)}
        for folder, mode in modes.items():
            nearest = (below[each] for each in (folder, *reversed(parents(folder))) if each in below)
            row = (self.session, bytes(self.root), os.fsencode(folder), mode, os.fsencode(next(nearest, paths[0])))
            db.execute("REPLACE INTO folders VALUES (?, ?, ?, ?, ?)", row)

    def make(self, changes: Sequence[FileChange]) -> None:
        created = {change.path for change in changes if change.before is None}
        for folder, mode, witness in self._notes() if created else ():
            if witness in created:
                disk.make_folder(self.root, folder, mode)

    def tidy(self, changes: Sequence[FileChange]) -> None:
        deleted = {change.path for change in changes if change.after is None}
        emptied = {parent for path in deleted for parent in parents(path)}
        waiting = []
        for folder, _, witness in reversed(self._notes()) if deleted else ():
            if witness in deleted or (not witness and folder in emptied):
                disk.remove_folder_if_empty(self.root, folder)
                if os.path.isdir(self.root / folder):
                    waiting.append((self.session, bytes(self.root), os.fsencode(folder)))
        if waiting:
            with self.catalog.writing() as db:
                db.executemany("UPDATE folders SET witness = x'' WHERE session = ? AND root = ? AND path = ?", waiting)

    def _notes(self) -> list[tuple[str, int, str]]:
        query = "SELECT path, mode, witness FROM folders WHERE session = ? AND root = ? ORDER BY path"
        with self.catalog.reading() as db:
            rows = db.execute(query, (self.session, bytes(self.root))).fetchall()
        return [(os.fsdecode(path), mode, os.fsdecode(witness)) for path, mode, witness in rows]
