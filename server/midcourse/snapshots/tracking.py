"""Keeps the known state of a workspace in step with the disk, as one series of checkpoints."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass, field

from midcourse.core.changes import FileChange
from midcourse.snapshots import disk, listing
from midcourse.snapshots.catalog import Batch, blobs_of, pin
from midcourse.snapshots.folders import Folders
from midcourse.snapshots.listing import FOLDER, GIT, HOLES, IGNORED, UNSAVED, Entry, Tree, parents
from midcourse.snapshots.series import Series
from midcourse.snapshots.survey import Site, Survey, TooLarge
from midcourse.workspace.files import file_clock


@dataclass(slots=True)
class Findings:
    """What has come to light since the last capture. `recorded` are new files whose folders a file tool has noted."""

    changes: list[FileChange] = field(default_factory=list)
    uncovered: list[str] = field(default_factory=list)
    recorded: set[str] = field(default_factory=set)


class Tracking:
    """Exists only while the workspace is covered. It owns the site's watcher."""

    def __init__(self, site: Site, folders: Folders, findings: Findings) -> None:
        self._site, self._folders, self._findings = site, folders, findings
        self._catalog, self._session = folders.catalog, folders.session
        self._looked = 0
        self.tree: Tree = {}
        self.holes: dict[str, bytes] = {}
        self.series = Series(self._catalog)

    def begin(self, previous: Tree | None, *, afresh: bool) -> None:
        """Snapshot everything. What differs from a `previous` state counts as changed."""
        survey, batch = Survey(self._site, self.tree), Batch(self._catalog, compress=True)
        survey.first(afresh=afresh)
        survey.fill(batch.add)
        listing.update_tree(self.tree, survey.patches)
        self.holes = listing.marked(self.tree, *HOLES)
        changes = [] if previous is None else listing.compare(previous, self.tree)
        base = batch.add(listing.dump(self.tree))
        with self._catalog.writing() as db:
            batch.flush(db)
            self.series.begin(db, self._session, base)
            pin(db, self._session, blobs_of(changes))
        self._findings.changes += changes
        self._looked = file_clock()

    def catch_up(self, *, full: bool) -> bool:
        """False if there was nothing to look at."""
        touched, restaged = self._site.watcher.drain(), self._site.ignoring.restaged()
        everything = full or not self._site.watcher.missed_nothing
        if stirred := bool(touched or everything or restaged):
            with self._catalog.locked():
                try:
                    changes = self._advance(touched, everything)
                except TooLarge:  # the rest of what this step did can still be covered
                    changes = self._advance(touched, everything, cover_new_folders=False)
                if any(os.path.basename(change.path) == ".gitignore" for change in changes):
                    self._take_in(set(self._ignored()) - self._site.ignoring.folders(self._ignored()))
                elif restaged:
                    self._take_in(self._site.ignoring.tracked(self._ignored()))
        self._looked = file_clock()
        return stirred

    def close(self) -> None:
        self._site.watcher.close()
        self.series.close()

    def _ignored(self) -> list[str]:
        return [path for path, kind in self.holes.items() if kind == IGNORED]

    def _take_in(self, folders: set[str]) -> None:
        survey = Survey(self._site, self.tree)
        with contextlib.suppress(TooLarge):
            survey.cover(folders)
            self._commit(survey, report=False)

    def _advance(
        self, touched: dict[str, set[str]], everything: bool, *, cover_new_folders: bool = True
    ) -> list[FileChange]:
        survey = Survey(self._site, self.tree, cover_new_folders=cover_new_folders)
        survey.walk(touched, everything=everything)
        changes = self._commit(survey, report=True)
        if changes and survey.saw_hard_link and not everything:  # the file's other names got no event
            changes += self._advance({}, True)
        return changes

    def _commit(self, survey: Survey, *, report: bool) -> list[FileChange]:
        batch = Batch(self._catalog)
        survey.fill(batch.add)
        edits: dict[str, tuple[Entry, Entry]] = {}
        for folder, patch in survey.patches.items():
            olds = self.tree.get(folder, listing.empty()).lookup(patch.names)
            for (name, new), old in zip(patch.entries(), olds, strict=True):
                if old != new or new.blob == UNSAVED:
                    edits[folder + name] = old, new
        changes, uncovered = _sort_out(edits, self._is_old) if report else ([], [])
        if any(old != new for old, new in edits.values()):
            with self._catalog.writing() as db:
                batch.flush(db)
                self.series.append(db, survey.patches)
                pin(db, self._session, (old.blob.hex() for old, _ in edits.values() if old.version))
                pin(db, self._session, (change.after.blob for change in changes if change.after))
                made = {path: new.mode for path, (old, new) in edits.items() if new.blob == FOLDER != old.blob}
                lost = {path: old.mode for path, (old, new) in edits.items() if old.blob == FOLDER != new.blob}
                recorded, self._findings.recorded = self._findings.recorded, set()
                self._folders.note(db, made, [c.path for c in changes if not c.before and c.path not in recorded])
                self._folders.note(db, lost, [change.path for change in changes if not change.after])
        listing.update_tree(self.tree, survey.patches)
        for path, (_, new) in edits.items():
            if new.blob in HOLES:
                self.holes[path] = new.blob
            else:
                self.holes.pop(path, None)
        self._findings.changes += changes
        self._findings.uncovered += uncovered
        return changes

    def _is_old(self, path: str) -> bool:
        """Whether it was last written before the previous capture."""
        with contextlib.suppress(OSError):
            return os.lstat(self._site.root / path).st_mtime_ns < self._looked - disk.TICK
        return False


def _sort_out(
    edits: dict[str, tuple[Entry, Entry]], is_old: Callable[[str], bool]
) -> tuple[list[FileChange], list[str]]:
    """The changes that undo can reach, and the paths that it cannot. Moving in or out of cover is not a change."""
    veiled = {path for path, sides in edits.items() if {side.blob for side in sides} == {IGNORED, FOLDER}}
    changes, uncovered = [], []
    for path, (old, new) in sorted(edits.items()):
        if veiled and not veiled.isdisjoint(parents(path)):
            continue
        if UNSAVED in (old.blob, new.blob):
            uncovered.append(path)
            continue
        if old.blob != new.blob and not {IGNORED, GIT}.isdisjoint((old.blob, new.blob)):
            uncovered.append(path)
        if old.version != new.version:
            changes.append(FileChange(path, old.version, new.version))
    if any(old.blob in (IGNORED, UNSAVED) and new.blob != old.blob for old, new in edits.values()):
        # Something unsaved is gone, perhaps to a covered name. To undo its arrival would delete the only copy.
        saved = {change.before.blob for change in changes if change.before}
        arrived = {c.path for c in changes if not c.before and c.after and c.after.blob not in saved and is_old(c.path)}
        return [change for change in changes if change.path not in arrived], [*uncovered, *arrived]
    return changes, uncovered
