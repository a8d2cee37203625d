"""What git's index says about the files of a checkout: see gitformat-index(5).

Git's own comparison of the index with the disk may run a clean filter, so only the stored numbers are read. The usual
index is parsed here, which is quicker than having git print it. Git is asked for any other.
"""

import hashlib
import mmap
import os
import re
import struct
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from midcourse.snapshots.checkout import Checkout
from midcourse.snapshots.gitcmd import GitFailed

GITLINK = 0o160000
_SECOND = 1_000_000_000
_ENTRY = struct.Struct(">IIII4xII8xI20sH")
_EXTENDED, _UNMERGED, _NAME_LENGTH = 0x4000, 0x3000, 0xFFF
# Git does not promise the form of the --debug lines. If it changes, entries only lose their stamps.
_LISTED = re.compile(
    rb"([A-Z]) (\d{6}) ([0-9a-f]{40,64}) (\d)\t([^\0]+)\0"
    rb"(?:  ctime: (\d+):(\d+)\n  mtime: (\d+):(\d+)\n  dev: \d+\tino: (\d+)\n  uid: .*\n  size: (\d+)\t)?"
)


class Staged(NamedTuple):
    """`stamp` is that of the file from which git made the blob, or 0 if that is not known."""

    path: bytes
    stamp: int
    size: int
    blob: bytes
    sparse: bool


@dataclass(slots=True)
class Index:
    """The entries that have a stamp, in three columns, and the rows of each folder (`""` or `"a/b/"`).

    Few large objects go back to the system when freed, where many small ones would leave holes.
    """

    stamps: "array[int]" = field(default_factory=lambda: array("q"))
    sizes: "array[int]" = field(default_factory=lambda: array("I"))
    blobs: bytearray = field(default_factory=bytearray)
    folders: dict[str, tuple[range, ...]] = field(default_factory=dict)
    count: int = 0  # with or without a stamp

    def blobs_by_stamp(self, folder: str) -> dict[int, bytearray]:
        rows = (row for run in self.folders.get(folder, ()) for row in run)
        return {stamp: self.blobs[20 * row : 20 * row + 20] for row in rows if (stamp := self.stamps[row])}


class _Split(Exception):
    """Most entries are in the shared index of this name."""


def read_index(checkout: Checkout, prefix: str = "") -> Index:
    """The entries below `prefix`, which their folders are named without."""
    sound = False
    with suppress(OSError, ValueError, IndexError, struct.error):
        try:
            with _verified(checkout.git_dir / "index") as (data, written):
                return _by_folder(_parsed(data, written), prefix)
        except _Split as split:
            with _verified(checkout.git_dir / str(split)):
                sound = True
    # SHA-256 ids are of no use to the store, and git believes a damaged index. Those only tell what is tracked.
    with suppress(GitFailed):
        return _by_folder(((each.path, each.stamp * sound, each.size, each.blob) for each in staged(checkout)), prefix)
    return Index()


def staged(checkout: Checkout) -> Iterator[Staged]:
    """Every entry as git reads it, whatever the format."""
    try:
        written = os.stat(checkout.git_dir / "index").st_mtime_ns
    except OSError:
        return
    for found in _LISTED.finditer(checkout.git.run("ls-files", "-z", "-t", "--stage", "--debug")):
        tag, mode, blob, stage, path, *numbers = found.groups(b"0")
        csec, cnano, msec, mnano, inode, size = map(int, numbers)
        modified = msec * _SECOND + mnano
        usable = 0 < modified < written and tag == b"H" and stage == b"0" and int(mode, 8) != GITLINK
        stamp = hash((csec * _SECOND + cnano, modified, size, inode)) if usable else 0
        yield Staged(path, stamp, size, bytes.fromhex(blob.decode()), tag == b"S")


def _by_folder(entries: Iterable[tuple[bytes, int, int, bytes]], prefix: str) -> Index:
    index, wanted = Index(), os.fsencode(prefix)
    runs: list[tuple[bytes, int]] = []
    for path, stamp, size, blob in entries:
        if wanted and not path.startswith(wanted):
            continue
        index.count += 1
        folder = path[: path.rfind(b"/") + 1]
        if not runs or runs[-1][0] != folder:
            runs.append((folder, len(index.stamps)))
        if stamp:
            index.stamps.append(stamp)
            index.sizes.append(size)
            index.blobs += blob
    for (folder, start), (_, end) in pairwise([*runs, (b"", len(index.stamps))]):
        name = os.fsdecode(folder[len(wanted) :])
        index.folders[name] = (*index.folders.get(name, ()), range(start, end))
    return index


@contextmanager
def _verified(path: Path) -> Iterator[tuple[mmap.mmap, int]]:
    """The content of a SHA-1 index, and when it was written."""
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        written = os.fstat(file.fileno()).st_mtime_ns
        data = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)  # git never rewrites an index in place
    with data:
        if data[:4] != b"DIRC":
            raise ValueError("not an index")
        skipped = not any(data[-20:])  # index.skipHash
        if not skipped and hashlib.sha1(memoryview(data)[:-20], usedforsecurity=False).digest() != data[-20:]:
            raise ValueError("damaged, or not SHA-1")
        yield data, written


def _parsed(data: mmap.mmap, written: int) -> Iterator[tuple[bytes, int, int, bytes]]:
    """Each entry's path, stamp, size and blob. They count only if the end is reached."""
    version, count = struct.unpack_from(">II", data, 4)
    if version not in (2, 3, 4):
        raise ValueError("unknown version")
    offset, path = 12, b""
    for _ in range(count):
        csec, cnano, msec, mnano, inode, mode, size, blob, flags = _ENTRY.unpack_from(data, offset)
        start = offset + (64 if flags & _EXTENDED else 62)
        if version == 4:  # a name is stored as how much to drop from the previous one, and what to add
            drop = data[start] & 0x7F
            while data[start] & 0x80 and drop <= len(path):
                start += 1
                drop = (drop + 1) << 7 | data[start] & 0x7F
            end = data.find(b"\0", start + 1)
            path, offset = path[: max(len(path) - drop, 0)] + data[start + 1 : end], end + 1
        else:
            end = data.find(b"\0", start)
            path, offset = data[start:end], offset + ((end - offset + 8) & ~7)
        if end < 0 or (len(path) != flags & _NAME_LENGTH and len(path) < _NAME_LENGTH):
            raise ValueError("not a SHA-1 index")
        modified = msec * _SECOND + mnano
        # A file as young as the index may have changed again within the same tick of the clock.
        # The extended flags mark what a sparse checkout leaves out, and what is only meant to be added.
        usable = modified < written and not flags & (_EXTENDED | _UNMERGED) and mode != GITLINK
        yield path, hash((csec * _SECOND + cnano, modified, size, inode)) if usable else 0, size, blob
    _check_extensions(data, offset)


def _check_extensions(data: mmap.mmap, offset: int) -> None:
    """One whose name begins with a capital may be skipped. Any other changes what the entries mean."""
    while offset != len(data) - 20:
        name, size = struct.unpack_from(">4sI", data, offset)
        if name == b"link":
            raise _Split(f"sharedindex.{data[offset + 8 : offset + 28].hex()}")
        if not name[:1].isupper() and name != b"sdir":
            raise ValueError("unknown extension")
        offset += 8 + size
