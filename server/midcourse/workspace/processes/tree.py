"""Signalling everything below one process. The guardian imports this, so it stays light."""

import os
import signal
import time
from contextlib import suppress

_LISTS_CHILDREN = os.path.exists(f"/proc/self/task/{os.getpid()}/children")
_CHASE_SECONDS = 1.0
_DISK_SECONDS = 0.25
_VFORK_WAITS = (b"kernel_clone", b"_do_fork", b"wait_for_vfork_done")


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError:
        return b""


def _threads(pid: int) -> list[str]:
    try:
        return [f"/proc/{pid}/task/{thread}" for thread in os.listdir(f"/proc/{pid}/task")]
    except OSError:
        return []


def children(pid: int) -> list[int]:
    return [int(child) for thread in _threads(pid) for child in _read(f"{thread}/children").split()]


def descendants(root: int) -> list[int]:
    """Parents come before their children."""
    if not _LISTS_CHILDREN:
        return _scan(root)
    found = children(root)
    for pid in found:
        found.extend(children(pid))
    return found


def _scan(root: int) -> list[int]:
    """The portable way. Without a subreaper, an orphan is known by the session that it shares with `root`."""
    import psutil

    found: dict[int, None] = {}
    with suppress(psutil.Error):
        found = dict.fromkeys(child.pid for child in psutil.Process(root).children(recursive=True))
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if pid != root and pid not in found and os.getsid(pid) == root:
                found[pid] = None
                found.update(dict.fromkeys(child.pid for child in psutil.Process(pid).children(recursive=True)))
    return list(found)


def send(pids: list[int], number: int) -> list[int]:
    """Returns those that it reached, which leaves out another user's (sudo)."""
    reached = []
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)
            reached.append(pid)
    return reached


def _may_move(thread: str, *, patient: bool) -> bool:
    state = _read(f"{thread}/stat").rpartition(b") ")[2][:1]
    if state != b"D":
        return state in (b"R", b"S")
    # It is blocked in the kernel, perhaps half way through a fork or a write. But a parent stays so for as long as
    # the child that it made with vfork is stopped.
    return patient and not _read(f"{thread}/wchan").startswith(_VFORK_WAITS)


def halt(root: int) -> list[int]:
    """Stop every descendant, and return them, parents first.

    A walk can miss a process that is born or orphaned under it. So it is repeated until one walk, begun when
    everything known stood still, finds nothing new: then nobody was left to fork or exit.
    """
    stopped: dict[int, None] = {}
    began = time.monotonic()
    # Another user's processes (sudo) could be chased for ever, and a dead network mount never answers.
    while (moving := _stop_new(root, stopped)) and time.monotonic() - began < _CHASE_SECONDS:
        while moving and (waited := time.monotonic() - began) < _CHASE_SECONDS:
            patient = waited < _DISK_SECONDS
            moving = [pid for pid in moving if any(_may_move(each, patient=patient) for each in _threads(pid))]
            if moving := send(moving, signal.SIGSTOP):  # A sibling may have woken it again.
                time.sleep(0.00005)
    return list(stopped)


def _stop_new(root: int, stopped: dict[int, None]) -> list[int]:
    fresh = []
    found = children(root) if _LISTS_CHILDREN else _scan(root)
    for pid in found:
        if pid not in stopped:
            send([pid], signal.SIGSTOP)  # Before its children are listed, so that it adds none.
            stopped[pid] = None
            fresh.append(pid)
        if _LISTS_CHILDREN:
            found.extend(children(pid))
    return fresh


def resume(root: int) -> None:
    """Children go first, so that a parent with job control never sees one of them stopped."""
    send(descendants(root)[::-1], signal.SIGCONT)


def kill(root: int) -> None:
    """Children go first: the kernel wakes a stopped process group when it loses its parent."""
    send(halt(root)[::-1], signal.SIGKILL)
