"""Making, adopting and burying child processes, as the guardian and its keepers both do."""

import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

from midcourse.workspace.processes import tree

if sys.platform == "linux":
    from midcourse.workspace.sandbox import kernel


def fork(work: Callable[[], None]) -> int:
    if pid := os.fork():
        return pid
    try:
        work()
        os._exit(0)
    finally:
        os._exit(1)


def adopt_orphans() -> None:
    if sys.platform == "linux":
        kernel.prctl(kernel.PR_SET_CHILD_SUBREAPER, 1)


def watch() -> int:
    """A descriptor that becomes readable when a child has ended."""
    deaths, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    return deaths


def reap() -> tuple[dict[int, int], bool]:
    """The statuses of the children that have ended, and whether any is left."""
    ended = {}
    try:
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            ended[child[0]] = child[1]
    except ChildProcessError:
        return ended, False
    return ended, True


def kill_all() -> None:
    with suppress(ChildProcessError):
        while True:
            tree.kill(os.getpid())
            os.wait()
            reap()
