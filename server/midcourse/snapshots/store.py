"""Snapshots of one workspace for one session. All methods block, and may be called from any thread."""

import contextlib
import os
import re
import stat
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from midcourse.core.changes import FileChange, Version, net_changes
from midcourse.core.errors import Refused
from midcourse.snapshots import listing, pruning
from midcourse.snapshots.catalog import Batch, Catalog, Damaged, Unusable, blobs_of, pin
from midcourse.snapshots.checkout import Checkout
from midcourse.snapshots.disk import normal_mode
from midcourse.snapshots.folders import Folders
from midcourse.snapshots.gitcmd import split_paths
from midcourse.snapshots.ignoring import Ignoring
from midcourse.snapshots.limits import MIB, Limits
from midcourse.snapshots.listing import GIT, IGNORED, UNSAVED, blob_id, parents
from midcourse.snapshots.memory import giving_back
from midcourse.snapshots.repository import Repository
from midcourse.snapshots.series import state_at
from midcourse.snapshots.survey import Abandoned, Site, TooLarge
from midcourse.snapshots.tracking import Findings, Tracking
from midcourse.snapshots.watcher import Watcher

__all__ = ["Capture", "Coverage", "Limits", "Store", "forget_session"]

LINKS_FILE = "midcourse-links"  # in a worktree's git folder: the symlinks to the workspace's dependency folders
_CONTENT_ID = re.compile("[0-9a-f]{40}")


@dataclass(frozen=True)
class Capture:
    checkpoint: str | None
    changes: tuple[FileChange, ...]
    uncovered: tuple[str, ...] = ()  # seen to change, but out of undo's reach


@dataclass(frozen=True)
class Coverage:
    complete: bool
    problem: str | None = None
    ignored_dirs: tuple[str, ...] = ()  # also folders that cannot be read
    oversized: tuple[str, ...] = ()  # also files that cannot be read
    git_dirs: tuple[str, ...] = ()


class Save(Protocol):
    def __call__(self, data: bytes, mode: int, blob: str = "") -> Version:
        """`blob` is the content's id, if that is known."""


class Store:
    def __init__(
        self,
        workspace: Path,
        folder: Path,
        session_id: str,
        limits: Limits = Limits(),  # noqa: B008 (frozen)
        exclude: Sequence[Path] = (),
    ) -> None:
        self.session_id = session_id
        self.limits = limits
        self.catalog = Catalog(folder.absolute())
        self.repository = Repository(folder.absolute())
        self._workspace = workspace
        self._root: Path | None = None
        self._exclude = (*exclude, folder)
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._tracking: Tracking | None = None
        self._coverage = Coverage(False, "The first snapshot is still being taken.")
        self._too_large = self._over_quota = self._lost_content = self._was_damaged = False
        self._pack_bytes = self._rebuilds = 0
        self._findings = Findings()

    @property
    def root(self) -> Path:
        self._root = self._root or self._workspace.resolve()
        return self._root

    @property
    def folders(self) -> Folders:
        return Folders(self.catalog, self.session_id, self.root)

    @property
    def coverage(self) -> Coverage:
        return self._coverage

    def open(self) -> None:
        """Take the first snapshot. A folder or a store that will not do is reported in `coverage`."""
        with self._lock, giving_back():
            if not self._tracking:
                self._refresh(full=False)

    def capture(self, *, full: bool = False) -> Capture:
        """What changed since the previous capture. `full` stats every file instead of trusting the watcher."""
        with self._lock, giving_back():
            self._refresh(full=full)
            found = self._findings
            changes, uncovered = tuple(net_changes(found.changes)), tuple(sorted(set(found.uncovered)))
            found.changes, found.uncovered = [], []
            return Capture(self._tracking.series.checkpoint if self._tracking else None, changes, uncovered)

    def record(self, path: str, before: tuple[bytes, int] | None, after: tuple[bytes, int] | None) -> FileChange:
        """Save both sides of a write that is about to happen."""
        missing = {parent: stat.S_IFDIR | 0o777 for parent in parents(path) if not os.path.isdir(self.root / parent)}

        def save() -> FileChange:
            with self.catalog.locked():
                batch = Batch(self.catalog)
                sides = [side and Version(batch.add(side[0]).hex(), normal_mode(side[1])) for side in (before, after)]
                change = FileChange(path, *sides)
                with self.catalog.writing() as db:
                    batch.flush(db)
                    pin(db, self.session_id, blobs_of([change]))
                    self.folders.note(db, missing, [path])
            return change

        if before is None:
            self._findings.recorded.add(path)
        began = time.time()
        try:
            change = save()
        except Damaged:
            change = save()
        self._keep_quota(began)  # no capture may follow, where the folder is too large
        return change

    @contextlib.contextmanager
    def saving(self) -> Iterator[Save]:
        """Gives a function that saves content for this session. It can be read once the block has ended."""
        batch, blobs = Batch(self.catalog), []

        def save(data: bytes, mode: int, blob: str = "") -> Version:
            blobs.append(batch.add(data, bytes.fromhex(blob)).hex())
            return Version(blobs[-1], mode)

        with self.catalog.locked():
            yield save
            with self.catalog.writing() as db:
                batch.flush(db)
                pin(db, self.session_id, blobs)

    def changes_since(self, checkpoint: str) -> tuple[FileChange, ...]:
        """A checkpoint, perhaps of an earlier process, against the workspace as it is now."""
        with self._lock, giving_back():
            self._refresh(full=True)
            if not self._tracking:
                raise Refused(self._coverage.problem)
            changes = tuple(listing.compare(state_at(self.catalog, checkpoint), self._tracking.tree))
            with self.catalog.writing() as db:
                pin(db, self.session_id, blobs_of(changes))
            return changes

    def read(self, version: Version) -> bytes:
        if not _CONTENT_ID.fullmatch(version.blob):
            raise Refused(f"{version.blob!r} is not a content id.")
        blob = bytes.fromhex(version.blob)
        if (data := self.catalog.get(blob)) is not None:
            return data
        if (data := self.repository.read(version.blob)) is not None and blob_id(data) == blob:
            return data
        with self.catalog.writing() as db:
            promised = db.execute("DELETE FROM pins WHERE blob = ?", (blob,)).rowcount
        if promised:
            self._lost_content = True
            raise Refused("The saved copy is damaged, so it cannot be restored. New steps are saved afresh.")
        raise Refused("The saved copy is no longer in the snapshot store: it was pruned, or the store was damaged.")

    def linked_folders(self) -> list[str]:
        """In a worktree of this store, the symlinks to another workspace's dependencies. They are never captured."""
        checkout = Checkout.at(self.root)
        if checkout and checkout.git_dir.is_relative_to(self.repository.path.resolve()):
            with contextlib.suppress(FileNotFoundError):
                return split_paths((checkout.git_dir / LINKS_FILE).read_bytes())
        return []

    def close(self) -> None:
        self._closing.set()
        with self._lock:
            self._stop("The session is closed.")
            self.repository.close()
            self.catalog.close()

    def _refresh(self, *, full: bool) -> None:
        if self._closing.is_set() or (self._too_large and not full):
            return
        began = time.time()
        try:
            try:
                grew = self._catch_up(full)
            except Damaged:
                self._lost_content = True
                grew = self._catch_up(full)
            if grew:
                self._keep_quota(began)
                self._describe()
        except Abandoned:
            pass
        except TooLarge as reason:
            self._too_large = True
            self._stop(
                f"This folder is too large for undo to cover commands: {reason}. "
                "Start in a project's folder, or list bulky folders in .gitignore."
            )
        except Refused as error:
            self._stop(str(error))
        except OSError as error:
            self._stop(f"No snapshot could be taken ({error}). Undo does not cover commands until that is mended.")

    def _catch_up(self, full: bool) -> bool:
        self.catalog.check()
        if self._tracking and not self._lost_content and self._rebuilds == self.catalog.rebuilds:
            return self._tracking.catch_up(full=full)
        self._start()
        return True

    def _start(self) -> None:
        """Begin a series with a snapshot of everything."""
        if self.root == Path(self.root.anchor):
            raise TooLarge("it is the whole file system")
        previous, afresh = self._tracking, self._lost_content
        self._was_damaged |= afresh or self.catalog.rebuilds > 0
        self.repository.close()
        pruning.sweep(self.catalog, self.repository)
        with self.catalog.locked(), contextlib.ExitStack() as on_failure:
            self.repository.create()
            watcher = on_failure.enter_context(contextlib.closing(Watcher(self.root, enabled=self.limits.watch)))
            ignoring = Ignoring(self.root, self.repository)
            site = Site(self.root, self.limits, self._excluded(), self.repository, ignoring, watcher, self._closing)
            tracking = on_failure.enter_context(contextlib.closing(Tracking(site, self.folders, self._findings)))
            rebuilds = self.catalog.rebuilds
            tracking.begin(previous.tree if previous else None, afresh=afresh)
            on_failure.pop_all()
        self._release()
        self._tracking, self._rebuilds, self._too_large, self._lost_content = tracking, rebuilds, False, False
        self._pack_bytes = self.repository.own_pack_bytes()

    def _excluded(self) -> frozenset[str]:
        paths = (path.resolve() for path in self._exclude)
        inside = (path.relative_to(self.root).as_posix() for path in paths if self.root in path.parents)
        return frozenset((*inside, *self.linked_folders()))

    def _keep_quota(self, keep_since: float) -> None:
        quota = self.limits.quota
        size = self.catalog.size() + self._pack_bytes
        if size > quota and pruning.prune(self.catalog, self.repository, quota * 3 // 4, keep_since):
            self._pack_bytes = self.repository.own_pack_bytes()
            size = self.catalog.size() + self._pack_bytes
            self._over_quota = size > quota
        self._over_quota &= size > quota

    def _describe(self) -> None:
        assert self._tracking
        problem = str(Damaged()) if self._was_damaged else None
        if self._over_quota:
            problem = (
                f"This folder alone needs more than the snapshot quota of {self.limits.quota // MIB:,} MiB, "
                "so earlier steps are not kept. List bulky folders in .gitignore."
            )
        holes = sorted(self._tracking.holes.items())
        ignored, oversized, git = (tuple(p for p, kind in holes if kind == each) for each in (IGNORED, UNSAVED, GIT))
        self._coverage = Coverage(not self._over_quota, problem, ignored, oversized, git)

    def _stop(self, problem: str) -> None:
        self._release()
        git_dirs = self._coverage.git_dirs or ((".git",) if os.path.lexists(self.root / ".git") else ())
        self._coverage = Coverage(False, problem, git_dirs=git_dirs)

    def _release(self) -> None:
        if self._tracking:
            self._tracking.close()
        self._tracking = None


def forget_session(folder: Path, session_id: str) -> None:
    """Let go of a deleted session's snapshots, and remove what no other session needs."""
    if not folder.is_dir():
        return
    with giving_back(), contextlib.closing(Catalog(folder)) as catalog, contextlib.suppress(Damaged, Unusable):
        with catalog.writing() as db:
            for table in ("pins", "series", "folders", "intents"):
                db.execute(f"DELETE FROM {table} WHERE session = ?", (session_id,))
        pruning.prune(catalog, Repository(folder.absolute()), target=1 << 62, keep_since=0)
