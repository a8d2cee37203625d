"""The Linux system calls that Python does not wrap. The guardian imports this, so it stays light."""

import ctypes
import os
import struct

PR_CAPBSET_DROP = 24
PR_SET_SECUREBITS = 28
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38

CLONE_NEWNS = 0x20000
CLONE_NEWIPC = 0x8000000
CLONE_NEWUSER = 0x10000000
CLONE_NEWPID = 0x20000000
CLONE_NEWNET = 0x40000000

# Calls as new as these have the same number on every architecture.
_OPEN_TREE, _MOVE_MOUNT, _FSCONFIG, _FSPICK, _PIDFD_GETFD, _MOUNT_SETATTR = 428, 429, 431, 433, 438, 442
_PIDFD_OPEN = 434

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _AT_EMPTY_PATH, _AT_RECURSIVE = -100, 0x100, 0x1000, 0x8000
_OPEN_TREE_CLONE = 1
_MOVE_MOUNT_F_EMPTY_PATH = 4
_MOUNT_ATTR_RDONLY = 1
_MS_NOSUID, _MS_NODEV, _MS_PRIVATE = 2, 4, 1 << 18
_FSCONFIG_CMD_RECONFIGURE = 7

_libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: int | bytes | ctypes.Array[ctypes.c_char] | None, about: str | None = None) -> int:
    widened = [ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments]
    result: int = getattr(_libc, function)(*widened)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number), about or function)
    return result


def prctl(option: int, value: int) -> None:
    call("prctl", option, value, 0, 0, 0)


def open_process(pid: int) -> int:
    """conda's and uv's builds of Python have no `os.pidfd_open`."""
    return call("syscall", _PIDFD_OPEN, pid, 0)


def borrow_descriptor(process: int, descriptor: int) -> int:
    return call("syscall", _PIDFD_GETFD, process, descriptor, 0)


def mount(kind: str, path: str, options: str) -> None:
    name = kind.encode()
    call("mount", name, os.fsencode(path), name, _MS_NOSUID | _MS_NODEV, os.fsencode(options), about=path)


def copy_mounts(path: str) -> int:
    """A detached view of `path` and of what is mounted below it. A link is not followed."""
    flags = _OPEN_TREE_CLONE | os.O_CLOEXEC | _AT_RECURSIVE | _AT_SYMLINK_NOFOLLOW
    return call("syscall", _OPEN_TREE, _AT_FDCWD, os.fsencode(path), flags, about=path)


def attach(copy: int, path: str) -> None:
    try:
        call("syscall", _MOVE_MOUNT, copy, b"", _AT_FDCWD, os.fsencode(path), _MOVE_MOUNT_F_EMPTY_PATH, about=path)
    finally:
        os.close(copy)


def _set_attributes(target: int | str, attributes: bytes, *, below: bool) -> None:
    flags = _AT_EMPTY_PATH | (_AT_RECURSIVE if below else 0)
    start, path = (target, b"") if isinstance(target, int) else (_AT_FDCWD, os.fsencode(target))
    call("syscall", _MOUNT_SETATTR, start, path, flags, attributes, len(attributes), about="mount_setattr")


def set_writable(target: int | str, writable: bool, *, below: bool) -> None:
    added, removed = (0, _MOUNT_ATTR_RDONLY) if writable else (_MOUNT_ATTR_RDONLY, 0)
    _set_attributes(target, struct.pack("4Q", added, removed, 0, 0), below=below)


def stop_propagation() -> None:
    """What the host mounts from now on would arrive writable."""
    _set_attributes("/", struct.pack("4Q", 0, 0, _MS_PRIVATE, 0), below=True)


def forget_lookups(path: str) -> None:
    """Reconfiguring a file system, even with no change, drops the names that it has cached."""
    context = call("syscall", _FSPICK, _AT_FDCWD, os.fsencode(path), 0, about=path)
    try:
        call("syscall", _FSCONFIG, context, _FSCONFIG_CMD_RECONFIGURE, None, None, 0, about=path)
    finally:
        os.close(context)
