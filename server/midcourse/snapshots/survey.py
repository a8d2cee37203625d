"""Finds how the workspace differs from a known state, and saves the content that is new.

The walk comes first and only stats, so a folder that is too large is refused before anything is copied. The result is a
patch for each folder; the known state is untouched until the caller applies them.
"""

import contextlib
import os
import stat
import threading
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from midcourse.snapshots import disk
from midcourse.snapshots.borrowing import Loan
from midcourse.snapshots.checkout import Checkout
from midcourse.snapshots.gitcmd import GitFailed
from midcourse.snapshots.ignoring import Ignoring
from midcourse.snapshots.index import read_index
from midcourse.snapshots.limits import MIB, Limits
from midcourse.snapshots.listing import (
    ABSENT,
    FOLDER,
    FOREIGN,
    GIT,
    GONE,
    IGNORED,
    PENDING,
    UNSAVED,
    Entry,
    Listing,
    Tree,
    empty,
    parents,
    split,
    stamp,
)
from midcourse.snapshots.repository import Repository
from midcourse.snapshots.watcher import Watcher
from midcourse.workspace.files import file_clock

_SECOND = 1_000_000_000


class TooLarge(Exception):
    """The message says which limit was passed."""


class Abandoned(Exception):
    """The store was closed meanwhile."""


@dataclass(frozen=True, slots=True)
class Site:
    """What stays the same from one survey of a workspace to the next."""

    root: Path
    limits: Limits
    excluded: frozenset[str]
    repository: Repository
    ignoring: Ignoring
    watcher: Watcher
    closing: threading.Event


class Survey:
    def __init__(self, site: Site, tree: Tree, *, cover_new_folders: bool = True) -> None:
        self.patches: dict[str, Listing] = {}
        self.saw_hard_link = False
        self._site = site
        self._tree = tree
        self._cover_new_folders = cover_new_folders
        self._sizes: dict[str, array[int]] = {}
        self._room = site.limits.files
        self._began = file_clock()
        self._dropped: set[str] = set()
        self._quiet: set[str] = set()  # folders whose own stamp is unchanged
        self._on_checkout: Callable[[str], None] | None = None

    def first(self, *, afresh: bool) -> None:
        """Walk everything, taking from each repository's index what it can vouch for."""
        site = self._site
        loans: list[tuple[str, Loan]] = []

        def meet(folder: str) -> None:
            top = site.root / folder
            if not (checkout := Checkout.at(top) if folder else site.ignoring.checkout):
                return
            index = read_index(checkout, checkout.prefix(top))
            # Git need not be asked whether these are ignored.
            site.ignoring.kept.update(f"{parent}/" for inner in index.folders for parent in parents(folder + inner))
            self._room += index.count + len(index.folders)
            if not index.count and not folder:
                site.ignoring.disown_outer_checkout()
            if len(index.stamps) >= site.limits.borrow_from:
                with contextlib.suppress(GitFailed):
                    loan = Loan(checkout, index, site.repository)
                    stack.enter_context(loan.checking(afresh=afresh))
                    loans.append((folder, loan))

        with contextlib.ExitStack() as stack:
            self._on_checkout = meet
            meet("")
            self.walk({}, everything=True)
            self._on_checkout = None
            site.ignoring.kept.clear()
            for top, loan in loans:
                index = loan.confirmed()
                for folder in index.folders:
                    self._vouch(top + folder, index.blobs_by_stamp(folder))

    def walk(self, touched: dict[str, set[str]], *, everything: bool) -> None:
        """Look at the touched names and all below them, level by level so that git is asked about ignores in bulk."""
        levels: dict[int, dict[str, bool]] = defaultdict(dict)
        for folder in touched.keys() & self._tree.keys():
            levels[folder.count("/")][folder] = False
        if everything:
            levels[0][""] = True
        while levels:
            depth = min(levels)
            inner: list[str] = []
            for folder, whole in levels.pop(depth).items():
                if self._site.closing.is_set():
                    raise Abandoned
                if folder not in self._dropped:
                    inner += self._visit(folder, touched.get(folder, set()), whole)
            new = [path for path in inner if f"{path}/" not in self._tree]
            ignored = self._site.ignoring.folders(new) if self._cover_new_folders else set(new)
            for path in inner:
                if path in ignored:
                    self._leave_out(path)
                else:
                    levels[depth + 1][f"{path}/"] = True

    def cover(self, paths: set[str]) -> None:
        """Walk these folders, which were left out."""
        touched: dict[str, set[str]] = {}
        for folder, name in map(split, paths):
            touched.setdefault(folder, set()).add(name)
        self._site.ignoring.kept.update(f"{path}/" for path in paths)
        self.walk(touched, everything=False)

    def fill(self, save: Callable[[bytes], bytes]) -> None:
        """Read and save every file that the walk left pending."""
        limits = self._site.limits
        large = {
            folder + name: (patch, index, self._sizes[folder][index])
            for folder, patch in self.patches.items()
            if max(self._sizes.get(folder, ()), default=0) > limits.ignored_file_bytes
            for index, name in patch.marked(PENDING)
            if self._sizes[folder][index] > limits.ignored_file_bytes
        }
        new = {path for path in large if not self._known(path).version}
        ignored = self._site.ignoring.files([path for path in new if large[path][2] <= limits.file_bytes])
        for path, (patch, index, size) in large.items():
            if path in ignored or size > (limits.file_bytes if path in new else limits.covered_file_bytes):
                patch.put(index, patch.modes[index], UNSAVED, patch.stamps[index])
        if sum(self._sizes[folder][index] for folder, index, _ in self._pending()) > limits.new_bytes:
            raise TooLarge(f"more than {limits.new_bytes // MIB:,} MiB that git does not hold")
        for folder, index, name in self._pending():
            if self._site.closing.is_set():
                raise Abandoned
            patch = self.patches[folder]
            try:
                content = disk.read(f"{self._site.root}/{folder}{name}", limit=limits.covered_file_bytes)
            except OSError:
                patch.put(index, patch.modes[index], UNSAVED, patch.stamps[index])
                continue
            mode, blob = (content.mode, save(content.data)) if content else ABSENT
            patch.put(index, mode, blob, patch.stamps[index])

    def _pending(self) -> Iterator[tuple[str, int, str]]:
        return ((folder, *found) for folder, patch in self.patches.items() for found in patch.marked(PENDING))

    def _known(self, path: str) -> Entry:
        folder, name = split(path)
        return self._tree[folder].lookup([name])[0] if folder in self._tree else ABSENT

    def _visit(self, folder: str, touched: set[str], whole: bool) -> list[str]:
        """Patch one folder, and return the paths of the subfolders to enter."""
        old = self._tree.get(folder)
        if old and folder in self._quiet and not touched and self._is_untouched(folder, old):
            return self._quietly([folder + name for _, name in old.marked(FOLDER)])
        try:
            found = self._stat_folder(folder, None if whole else touched)
        except OSError as error:
            if error.errno not in disk.NOT_THERE:
                if not folder:
                    raise
                self._leave_out(folder[:-1])
                return []
            found = {}
        if self._on_checkout and folder and ".git" in found:
            self._on_checkout(folder)
        if old is None:
            return self._patch(folder, found, [])
        if not whole:
            return self._patch(folder, found, [name for name in touched if name not in found])
        known = dict(zip(old.names, old.stamps, strict=True))
        changed = {name: status for name, status in found.items() if known.pop(name, 0) != stamp(status)}
        changed.update((name, found[name]) for name in touched if name in found)
        inner = self._quietly([folder + n for _, n in old.marked(FOLDER) if n in found and n not in changed])
        return inner + self._patch(folder, changed, list(known)) if changed or known else inner

    def _quietly(self, paths: list[str]) -> list[str]:
        if self._site.watcher.missed_nothing:
            self._quiet.update(f"{path}/" for path in paths)
        return paths

    def _is_untouched(self, folder: str, old: Listing) -> bool:
        """The bulk of a full scan. Its stamp and the watcher agree that the folder has the same names: stat those."""
        try:
            descriptor = os.open(f"{self._site.root}/{folder}"[:-1], disk.OPEN_FOLDER)
            try:
                return old.stamps.tolist() == [stamp(os.lstat(name, dir_fd=descriptor)) for name in old.names]
            finally:
                os.close(descriptor)
        except OSError:
            return False

    def _stat_folder(self, folder: str, only: set[str] | None) -> dict[str, os.stat_result]:
        if only is None:
            self._site.watcher.add(folder)
        descriptor = os.open(f"{self._site.root}/{folder}"[:-1], disk.OPEN_FOLDER)
        try:
            room = self._room + (len(self._tree[folder].modes) if folder in self._tree else 0)
            names = _some_names(descriptor, room + 1) if only is None else list(only)
            if len(names) > room:
                raise self._too_many()
            found = {}
            for name in names:
                try:  # noqa: SIM105 (a context manager a file would slow a full scan)
                    found[name] = os.lstat(name, dir_fd=descriptor)
                except FileNotFoundError:
                    pass
            return found
        finally:
            os.close(descriptor)

    def _too_many(self) -> TooLarge:
        return TooLarge(f"more than {self._site.limits.files:,} files that git does not track")

    def _patch(self, folder: str, found: dict[str, os.stat_result], gone: list[str]) -> list[str]:
        names, statuses = [*found, *gone], found.values()
        modes = [disk.LINK_MODE if stat.S_ISLNK(each.st_mode) else each.st_mode for each in statuses]
        # A file may change again within the same tick of the clock, so a young stamp is not worth keeping.
        settled = self._began - 2 * _SECOND
        stamps = [stamp(each) if each.st_ctime_ns < settled or self._has_ticked(each) else 0 for each in statuses]
        blobs = [PENDING if stat.S_ISREG(mode) else _marker_for(mode) for mode in modes]
        padding = [0] * len(gone)
        patch = Listing.of(names, stamps + padding, modes + padding, blobs + [GONE] * len(gone))
        self.patches[folder] = patch
        self._sizes[folder] = array("q", [status.st_size for status in statuses])
        for path in (f"{folder}.git", *self._site.excluded):
            parent, name = split(path)
            if parent == folder and name in found:
                index = names.index(name)
                patch.put(index, modes[index], GIT if name == ".git" else FOREIGN, stamps[index])
        if old := self._tree.get(folder):
            self.saw_hard_link |= any(each.st_nlink > 1 and stat.S_ISREG(each.st_mode) for each in statuses)
            for index, before in enumerate(old.lookup(names)):
                self._room -= before.blob == GONE
                is_folder = patch.entry(index).blob == FOLDER
                if before.blob == FOLDER and not is_folder:
                    self._drop(f"{folder}{names[index]}/")
                elif before == (patch.modes[index], IGNORED) and not self._must_cover(folder + names[index]):
                    patch.put(index, before.mode, IGNORED, stamps[index])
        else:
            self._room -= len(names)
        if self._room < 0:
            raise self._too_many()
        return [folder + name for _, name in patch.marked(FOLDER)]

    def _must_cover(self, path: str) -> bool:
        return f"{path}/" in self._site.ignoring.kept

    def _has_ticked(self, status: os.stat_result) -> bool:
        keeps_fractions = status.st_ctime_ns % _SECOND != 0
        return keeps_fractions and status.st_ctime_ns < self._began - disk.TICK

    def _leave_out(self, path: str) -> None:
        folder, name = split(path)
        mark = Listing.of([name], [0], [stat.S_IFDIR], [IGNORED])
        patch = self.patches.setdefault(folder, empty())
        if (index := patch.positions([name])[0]) is None:
            patch.update(mark)
        else:
            patch.put(index, patch.modes[index], IGNORED, patch.stamps[index])
        self._drop(f"{path}/")

    def _drop(self, top: str) -> None:
        folders = [top] if top in self._tree else []
        for folder in folders:
            old = self._tree[folder]
            count = len(old.modes)
            self.patches[folder] = Listing.of(old.names, [0] * count, [0] * count, [GONE] * count)
            self._dropped.add(folder)
            self._site.watcher.remove(folder)
            self._site.ignoring.kept.add(folder)  # so that it is covered again when an undo brings it back
            folders += (f"{folder}{name}/" for _, name in old.marked(FOLDER))

    def _vouch(self, folder: str, offered: dict[int, bytearray]) -> None:
        if not (patch := self.patches.get(folder)):
            return
        blobs, limit = patch.blobs, self._site.limits.covered_file_bytes
        for at, found, size in zip(range(0, len(blobs), 20), patch.stamps, self._sizes[folder], strict=False):
            if found in offered and size <= limit and blobs.startswith(PENDING, at):
                blobs[at : at + 20] = offered[found]


def _some_names(folder: int, most: int) -> list[str]:
    with os.scandir(folder) as entries:
        return [entry.name for entry in islice(entries, most)]


def _marker_for(mode: int) -> bytes:
    return FOLDER if stat.S_ISDIR(mode) else PENDING if stat.S_ISLNK(mode) else FOREIGN
