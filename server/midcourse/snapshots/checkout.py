"""A git working tree of the user's, which is only ever read."""

import mmap
import os
import struct
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from midcourse.snapshots.gitcmd import Git, join_paths, split_paths

_ENTRY = struct.Struct(">IIII4xII8xI20sH")
_EXTENDED, _UNMERGED = 0x4000, 0x3000
GITLINK = 0o160000


@dataclass(slots=True)
class Tracked:
    """One folder's index entries, in columns. A stamp of 0 matches no file."""

    stamps: "array[int]" = field(default_factory=lambda: array("q"))
    sizes: "array[int]" = field(default_factory=lambda: array("I"))
    blobs: bytearray = field(default_factory=bytearray)


@dataclass(frozen=True, slots=True)
class Checkout:
    root: Path
    git_dir: Path

    @staticmethod
    def at(root: Path) -> "Checkout | None":
        git_dir = root / ".git"
        try:
            if git_dir.is_file():
                git_dir = root / os.fsdecode(git_dir.read_bytes()).removeprefix("gitdir: ").rstrip("\r\n")
            return Checkout(root, git_dir.resolve()) if (git_dir / "HEAD").is_file() else None
        except (OSError, ValueError):
            return None

    @staticmethod
    def around(path: Path) -> "Checkout | None":
        return next(filter(None, map(Checkout.at, (path, *path.parents))), None)

    @property
    def git(self) -> Git:
        return Git(self.root, {"GIT_DIR": str(self.git_dir), "GIT_WORK_TREE": str(self.root)})

    @property
    def objects(self) -> Path:
        pointer = self.git_dir / "commondir"
        common = self.git_dir / os.fsdecode(pointer.read_bytes()).strip() if pointer.is_file() else self.git_dir
        return common.resolve() / "objects"

    def prefix(self, inside: Path) -> str:
        return "" if inside == self.root else f"{inside.relative_to(self.root).as_posix()}/"

    def tracked(self, prefix: str = "") -> dict[str, Tracked]:
        """The index below `prefix`, by folder (`""` or `"a/b/"`, without the prefix).

        It is parsed here because git's own comparison with the disk may run a clean filter. An index that cannot be
        understood yields nothing, and then every file is read from disk.
        """
        folders: dict[bytes, Tracked] = {}
        wanted = os.fsencode(prefix)
        try:
            with open(self.git_dir / "index", "rb") as file:
                written = os.fstat(file.fileno()).st_mtime_ns
                data = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)  # git never rewrites an index in place
            for path, (csec, cnano, msec, mnano, inode, mode, size, blob, flags) in _entries(data):
                if not path.startswith(wanted):
                    continue
                folder = path + b"/" if mode == GITLINK else path[: path.rfind(b"/") + 1]
                columns = folders.get(folder) or folders.setdefault(folder, Tracked())
                modified = msec * 1_000_000_000 + mnano
                # A file as young as the index may have changed again within the same tick of the clock.
                if mode != GITLINK and modified < written and not flags & _UNMERGED:
                    columns.stamps.append(hash((csec * 1_000_000_000 + cnano, modified, size, inode)))
                    columns.sizes.append(size)
                    columns.blobs += blob
        except (OSError, ValueError, IndexError, struct.error):
            return {}
        return {os.fsdecode(folder[len(wanted) :]): columns for folder, columns in folders.items()}


def ignored_by(git: Git, paths: list[str], *options: str) -> set[str]:
    # "./" keeps a name that starts with a colon from being read as a pattern.
    feed = join_paths(f"./{path}" for path in paths)
    return {path[2:] for path in split_paths(git.run("check-ignore", "-z", "--stdin", *options, feed=feed, ok=(0, 1)))}


def _entries(data: mmap.mmap) -> Iterator[tuple[bytes, tuple[int, int, int, int, int, int, int, bytes, int]]]:
    signature, version, count = struct.unpack_from(">4sII", data)
    if signature != b"DIRC" or version not in (2, 3, 4):
        raise ValueError("unknown index format")
    offset, path = 12, b""
    for _ in range(count):
        fields = _ENTRY.unpack_from(data, offset)
        start = offset + (64 if fields[8] & _EXTENDED else 62)
        if version == 4:  # a name is stored as how much to drop from the previous one, and what to add
            drop = data[start] & 0x7F
            while data[start] & 0x80:
                start += 1
                drop = (drop + 1) << 7 | data[start] & 0x7F
            end = data.find(b"\0", start + 1)
            path, offset = path[: len(path) - drop] + data[start + 1 : end], end + 1
        else:
            end = data.find(b"\0", start)
            path, offset = data[start:end], offset + ((end - offset + 8) & ~7)
        if len(path) != fields[8] & 0xFFF and len(path) < 0xFFF:
            raise ValueError("not a SHA-1 index")
        yield path, fields
