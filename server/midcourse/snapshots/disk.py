"""Reads and writes single workspace files without ever passing through a symlink."""

import contextlib
import errno
import os
import stat
from pathlib import Path
from typing import NamedTuple

from midcourse.workspace.files import read_bounded

LINK_MODE = stat.S_IFLNK | 0o777
OPEN_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
TICK = 20_000_000  # nanoseconds; some file systems round a file's times this far
_NO_NAMES = frozenset({"", ".", ".."})


class Content(NamedTuple):
    data: bytes
    mode: int


def normal_mode(mode: int) -> int:
    """A symlink's permissions mean nothing and differ between systems; bare permissions mean a regular file."""
    return LINK_MODE if stat.S_ISLNK(mode) else stat.S_IFREG | stat.S_IMODE(mode)


def read(path: str, *, limit: int, folder: int | None = None) -> Content | None:
    """None where there is nothing or a folder. Raises OSError for what exists but cannot be saved."""
    try:
        status = os.stat(path, dir_fd=folder, follow_symlinks=False)
        if stat.S_ISDIR(status.st_mode):
            return None
        if stat.S_ISLNK(status.st_mode):
            return Content(os.readlink(os.fsencode(path), dir_fd=folder), LINK_MODE)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "Not a regular file")
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        try:
            return Content(read_bounded(descriptor, status.st_size, limit), status.st_mode)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno in NOT_THERE:
            return None
        raise


class _Parent:
    """Opens the folder that holds `path`, and gives it with the name in it."""

    def __init__(self, root: Path, path: str, *, create: bool = False) -> None:
        *names, self._name = parts = path.split("/")
        if not _NO_NAMES.isdisjoint(parts):
            raise OSError(errno.EINVAL, "Not a path inside the workspace")
        if create and not root.exists():
            root.mkdir(parents=True)
        self._folder = os.open(root, OPEN_FOLDER)
        for name in names:
            outer = self._folder
            try:
                if create:
                    with contextlib.suppress(FileExistsError):
                        os.mkdir(name, dir_fd=outer)
                self._folder = os.open(name, OPEN_FOLDER, dir_fd=outer)
            finally:
                os.close(outer)

    def __enter__(self) -> tuple[int, str]:
        return self._folder, self._name

    def __exit__(self, *_: object) -> None:
        os.close(self._folder)


def read_inside(root: Path, path: str, *, limit: int) -> Content | None:
    try:
        with _Parent(root, path) as (folder, name):
            return read(name, limit=limit, folder=folder)
    except OSError as error:
        if error.errno in NOT_THERE:
            return None
        raise


def write(root: Path, path: str, content: Content, temporary: str) -> None:
    with _Parent(root, path, create=True) as (folder, name):
        try:
            if stat.S_ISLNK(content.mode):
                os.symlink(content.data, temporary, dir_fd=folder)
            else:
                with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as file:
                    file.write(content.data)
                    file.flush()
                    with contextlib.suppress(FileNotFoundError, PermissionError):
                        old = os.stat(name, dir_fd=folder, follow_symlinks=False)
                        os.fchown(file.fileno(), old.st_uid, old.st_gid)
                    os.fchmod(file.fileno(), stat.S_IMODE(content.mode))
            try:
                os.replace(temporary, name, src_dir_fd=folder, dst_dir_fd=folder)
            except IsADirectoryError:
                for inner, _, _ in os.walk(root / path, topdown=False):
                    os.rmdir(inner)  # fails if any file is left
                os.replace(temporary, name, src_dir_fd=folder, dst_dir_fd=folder)
        except OSError:
            with contextlib.suppress(OSError):
                os.unlink(temporary, dir_fd=folder)
            raise


def remove(root: Path, path: str) -> None:
    with _Parent(root, path) as (folder, name):
        os.unlink(name, dir_fd=folder)


def make_folder(root: Path, path: str, mode: int) -> None:
    with contextlib.suppress(OSError), _Parent(root, path, create=True) as (folder, name):
        os.mkdir(name, stat.S_IMODE(mode) | stat.S_IRWXU, dir_fd=folder)


def remove_folder_if_empty(root: Path, path: str) -> None:
    with contextlib.suppress(OSError), _Parent(root, path) as (folder, name):
        os.rmdir(name, dir_fd=folder)
