"""The workspace's files as the user sees them: an unsaved buffer counts before the disk."""

import errno
import hashlib
import os
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from midcourse.core.errors import Refused
from midcourse.core.limits import sendable
from midcourse.workspace.buffers import Buffer, Buffers
from midcourse.workspace.text import decode

MAX_FILE_BYTES = 32 * 1024 * 1024
_BOM = "\ufeff"
_COARSE_CLOCK = 5

# Reading the umask means setting it, so that is done once.
_UMASK = os.umask(0o077)
os.umask(_UMASK)


class TooLarge(Refused):
    """The file is over the limit for loading it whole."""


@dataclass(frozen=True)
class Loaded:
    """`data` is what the user sees: the unsaved buffer in the file's own encoding, else the bytes on disk."""

    data: bytes
    disk: bytes | None
    mode: int
    buffer: Buffer | None


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def file_clock() -> int:
    """The time that a file written now would get. On a busy Linux machine it can lag far behind the exact one."""
    return time.clock_gettime_ns(_COARSE_CLOCK) if sys.platform == "linux" else time.time_ns()


def read_bounded(descriptor: int, size: int, limit: int) -> bytes:
    """All of an open file that stat gave this size. It may be growing, or under /proc hold any amount."""
    parts: list[bytes] = []
    total = 0
    while max(size, total) <= limit:
        if not (part := os.read(descriptor, max(size - total, total - size, 4096))):
            return b"".join(parts)
        parts.append(part)
        total += len(part)
    raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))


class Files:
    def __init__(self, root: Path, buffers: Buffers, other_roots: Sequence[Path] = ()) -> None:
        self.root = root.resolve()
        self.buffers = buffers
        self.roots = tuple(dict.fromkeys([self.root, *(each.resolve() for each in other_roots)]))

    def resolve(self, path: str) -> Path:
        """Absolute, with symlinks resolved. A relative path starts at the root."""
        try:
            resolved = os.path.realpath(self.root / os.path.expanduser(path))
            # At a symlink loop realpath gives up and leaves the rest unresolved, which could hide a way out.
            if os.path.realpath(resolved) == resolved:
                return Path(resolved)
        except (ValueError, OSError, RecursionError):
            pass
        raise Refused(f"{path[:200]!r} is not a usable path. Give one relative to the workspace, such as src/main.py.")

    def contains(self, path: Path) -> bool:
        return any(path.is_relative_to(root) for root in self.roots)

    def name(self, path: Path) -> str:
        """Relative to the root if inside it, else absolute."""
        return sendable((path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix())

    def new_file_mode(self) -> int:
        return stat.S_IFREG | (0o666 & ~_UMASK)

    @contextmanager
    def refusing(self, verb: str, path: Path) -> Iterator[None]:
        """Turn an OSError into a message."""
        try:
            yield
        except OSError as error:
            raise Refused(f"Cannot {verb} {self.name(path)[:300]}: {error.strerror or error}.") from None

    def open(self, path: Path) -> BinaryIO:
        """The bytes on disk. Anything but a regular file is refused unopened, as opening a pipe can block."""
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise Refused(f"{self.name(path)} is a folder. Name a file in it; list_files shows them.")
        if not stat.S_ISREG(mode):
            raise Refused(f"{self.name(path)} is a pipe, socket or device, not a file.")
        return path.open("rb")

    def load(self, path: Path, limit: int = MAX_FILE_BYTES) -> Loaded | None:
        """None if there is no such file."""
        buffer = self.buffers.unsaved(path)
        disk, mode = self._on_disk(path, limit)
        if buffer is None:
            return None if disk is None else Loaded(disk, disk, mode, None)
        saved, text = decode(disk or b""), sendable(buffer.text)
        try:
            data = saved.encode(text.removeprefix(_BOM) if saved.bom else text)
        except Refused:  # the user typed something that the file's encoding lacks
            data = text.encode()
        return Loaded(data, disk, mode, buffer)

    async def replace(self, path: Path, loaded: Loaded | None, data: bytes) -> None:
        """Make `data` the file's content, provided that it is still `loaded`.

        Without a buffer this never yields, so nothing can come between the caller's last check and the write.
        """
        with self.refusing("write", path):
            stamp = _stamp(path)
            now = self.load(path)
            if _content(now) != _content(loaded) or self.resolve(str(path)) != path:
                raise self._changed(path)
            if now and now.disk is not None and not (now.mode & 0o222 and os.access(path, os.W_OK)):
                raise Refused(f"{self.name(path)} is read-only. Leave it, or ask the user whether it may be changed.")
            if now and now.buffer:
                mark = _BOM if now.buffer.text.startswith(_BOM) else ""
                if await self.buffers.replace(path, now.buffer, mark + decode(data).text):
                    return
                stamp = _stamp(path)
                if self._on_disk(path, MAX_FILE_BYTES)[0] not in (now.disk, now.data, data):
                    raise Refused(
                        f"The editor has the change to {self.name(path)}, but the file on disk changed meanwhile and "
                        "was left alone. Ask the user to save it."
                    )
            self._write(path, data, stamp)

    def _on_disk(self, path: Path, limit: int) -> tuple[bytes | None, int]:
        with self.refusing("read", path):
            try:
                with self.open(path) as file:
                    status = os.fstat(file.fileno())
                    if status.st_size > limit:
                        raise TooLarge(
                            f"{self.name(path)} has {status.st_size:,} bytes, over the limit of {limit:,}. "
                            "Use a command for it."
                        )
                    return read_bounded(file.fileno(), status.st_size, limit), status.st_mode
            except FileNotFoundError:
                return None, self.new_file_mode()

    def _write(self, path: Path, data: bytes, stamp: tuple[int, ...] | None) -> None:
        """Rename a finished copy into place, unless that would cut a hard link or change the owner."""
        status = path.stat() if stamp else None
        if status is None:
            path.parent.mkdir(parents=True, exist_ok=True)
        elif status.st_nlink > 1 or not os.access(path.parent, os.W_OK):
            return _overwrite(path, data)
        descriptor, copy = tempfile.mkstemp(prefix=".midcourse-", suffix=".tmp", dir=path.parent)
        try:
            with open(descriptor, "wb") as file:
                if status:
                    try:
                        os.fchown(descriptor, status.st_uid, status.st_gid)
                    except OSError:
                        return _overwrite(path, data)
                    with suppress(OSError):
                        shutil.copystat(path, copy)  # for access lists and other extended attributes
                file.write(data)
                file.flush()
                os.utime(descriptor)
                with suppress(PermissionError):  # FAT and some shares have no modes
                    os.fchmod(descriptor, stat.S_IMODE(status.st_mode if status else self.new_file_mode()))
                os.fsync(descriptor)
            if _stamp(path) != stamp:
                raise self._changed(path)
            os.replace(copy, path)
            return None
        finally:
            Path(copy).unlink(missing_ok=True)

    def _changed(self, path: Path) -> Refused:
        return Refused(f"{self.name(path)} changed just now, so nothing was written. Read it and try again.")


def _content(loaded: Loaded | None) -> tuple[bytes | None, Buffer | None]:
    return (loaded.disk, loaded.buffer) if loaded else (None, None)


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.lstat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _overwrite(path: Path, data: bytes) -> None:
    """Write in place, and put the old bytes back if that fails part-way, as on a full disk."""

    def put(content: bytes) -> None:
        with path.open("r+b") as file:
            file.write(content)
            file.truncate()
            os.fsync(file.fileno())

    before = path.read_bytes()
    try:
        put(data)
    except OSError:
        put(before)
        raise
