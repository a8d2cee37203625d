"""A workspace's state, held as a few flat columns a folder so that a file costs bytes, not objects.

A folder is named `""` (the root) or `"a/b/"`, so that a folder plus a name is a path.
"""

import hashlib
import os
import struct
from array import array
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from midcourse.core.changes import FileChange, Version

_MARK = b"\0midcourse\0"


def _marker(name: str) -> bytes:
    return _MARK + name.encode().ljust(20 - len(_MARK))


# What stands in place of a blob id where an entry is not a saved file.
FOLDER = _marker("folder")
IGNORED = _marker("ignored")  # a folder that is not covered
UNSAVED = _marker("unsaved")  # a file too large to save, or unreadable
GIT = _marker("git")
FOREIGN = _marker("foreign")  # a socket, FIFO or device, or an excluded path
GONE = _marker("gone")  # only in an update
PENDING = _marker("pending")  # only during a survey
HOLES = (IGNORED, UNSAVED, GIT, FOREIGN)

_FEW = 8  # up to this many names are searched for one by one, rather than by unpacking the folder
_HEADER = struct.Struct("<III")


def blob_id(data: bytes) -> bytes:
    """Git's name for this content."""
    digest = hashlib.sha1(b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.digest()


def stamp(status: os.stat_result) -> int:
    """Changes whenever the file does. Git's index keeps the same four numbers."""
    return hash((status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino & 0xFFFFFFFF))


def split(path: str) -> tuple[str, str]:
    cut = path.rfind("/") + 1
    return path[:cut], path[cut:]


def parents(path: str) -> list[str]:
    """The paths above this one, topmost first."""
    return [path[:cut] for cut, char in enumerate(path) if char == "/"]


class Entry(NamedTuple):
    mode: int
    blob: bytes

    @property
    def version(self) -> Version | None:
        return None if self.blob.startswith(_MARK) else Version(self.blob.hex(), self.mode)


ABSENT = Entry(0, GONE)


@dataclass(slots=True)
class Listing:
    joined: str  # "/name/name/"
    stamps: "array[int]"
    modes: "array[int]"
    blobs: bytearray

    @staticmethod
    def of(names: Iterable[str], stamps: Iterable[int], modes: Iterable[int], blobs: Iterable[bytes]) -> "Listing":
        return Listing("/".join(("", *names, "")), array("q", stamps), array("H", modes), bytearray().join(blobs))

    @property
    def names(self) -> list[str]:
        return self.joined.split("/")[1:-1]

    def entry(self, index: int) -> Entry:
        return Entry(self.modes[index], bytes(self.blobs[index * 20 : index * 20 + 20]))

    def entries(self) -> Iterator[tuple[str, Entry]]:
        return ((name, self.entry(index)) for index, name in enumerate(self.names))

    def put(self, index: int, mode: int, blob: bytes, new_stamp: int) -> None:
        self.modes[index], self.stamps[index] = mode, new_stamp
        self.blobs[index * 20 : index * 20 + 20] = blob

    def positions(self, names: list[str]) -> list[int | None]:
        if len(names) > _FEW:
            index = {name: position for position, name in enumerate(self.names)}
            return [index.get(name) for name in names]
        found = (self.joined.find(f"/{name}/") for name in names)
        return [self.joined.count("/", 0, at) if at >= 0 else None for at in found]

    def lookup(self, names: list[str]) -> list[Entry]:
        return [ABSENT if index is None else self.entry(index) for index in self.positions(names)]

    def marked(self, marker: bytes) -> list[tuple[int, str]]:
        found, at = [], self.blobs.find(marker)
        names = self.names if at >= 0 else []
        while at >= 0:
            found.append((at // 20, names[at // 20]))
            at = self.blobs.find(marker, at + 20)
        return found

    def update(self, patch: "Listing") -> None:
        names, added = patch.names, []
        for source, index in enumerate(self.positions(names)):
            mode, blob = patch.entry(source)
            if index is not None:
                self.put(index, mode, blob, patch.stamps[source])
            else:
                added.append(f"{names[source]}/")
                self.stamps.append(patch.stamps[source])
                self.modes.append(mode)
                self.blobs += blob
        self.joined += "".join(added)
        if GONE in patch.blobs:
            self.compact()

    def compact(self) -> None:
        if gone := self.marked(GONE):
            names = self.names
            for index, _ in reversed(gone):
                del names[index], self.stamps[index], self.modes[index], self.blobs[index * 20 : index * 20 + 20]
            self.joined = "/".join(("", *names, ""))


def empty() -> Listing:
    return Listing.of((), (), (), ())


Tree = dict[str, Listing]


def update_tree(tree: Tree, patches: Mapping[str, Listing]) -> None:
    """Parents come first in `patches`, which are used up. A folder's listing lives as long as its entry does."""
    for folder, patch in patches.items():
        if listing := tree.get(folder):
            listing.update(patch)
        else:
            patch.compact()
            tree[folder] = patch
    for folder in patches:
        parent, name = split(folder[:-1])
        if folder and not tree[folder].modes and tree.get(parent, empty()).lookup([name])[0].blob != FOLDER:
            del tree[folder]


def files(tree: Tree) -> Iterator[tuple[str, Version]]:
    for folder, listing in tree.items():
        yield from ((folder + name, version) for name, entry in listing.entries() if (version := entry.version))


def marked(tree: Tree, *markers: bytes) -> dict[str, bytes]:
    return {
        folder + name: marker
        for folder, listing in tree.items()
        for marker in markers
        for _, name in listing.marked(marker)
    }


def compare(old: Tree, new: Tree) -> list[FileChange]:
    """What differs, among the paths that both states cover."""
    holes = marked(old, *HOLES).keys() | marked(new, *HOLES).keys()
    changes = []
    for folder in old.keys() | new.keys():
        first, second = old.get(folder, empty()), new.get(folder, empty())
        same = (first.joined, first.modes, first.blobs) == (second.joined, second.modes, second.blobs)
        if same or not holes.isdisjoint(parents(folder)):
            continue
        before, after = dict(first.entries()), dict(second.entries())
        for name in before.keys() | after.keys():
            change = FileChange(folder + name, before.get(name, ABSENT).version, after.get(name, ABSENT).version)
            if change.before != change.after and change.path not in holes:
                changes.append(change)
    return sorted(changes, key=lambda change: change.path)


def dump(tree: Tree) -> bytes:
    parts: list[bytes | bytearray] = []
    for folder, listing in tree.items():
        path, names = os.fsencode(folder), os.fsencode(listing.joined)
        parts += (_HEADER.pack(len(path), len(names), len(listing.modes)), path, names)
        parts += (listing.modes.tobytes(), listing.blobs)
    return b"".join(parts)


def load(data: bytes) -> Tree:
    tree, offset = {}, 0
    while offset < len(data):
        path_size, names_size, count = _HEADER.unpack_from(data, offset)
        offset += _HEADER.size
        parts = []
        for size in (path_size, names_size, 2 * count, 20 * count):
            parts.append(data[offset : offset + size])
            offset += size
        path, names, modes, blobs = parts
        stamps = array("q", bytes(8 * count))
        tree[os.fsdecode(path)] = Listing(os.fsdecode(names), stamps, array("H", modes), bytearray(blobs))
    return tree
