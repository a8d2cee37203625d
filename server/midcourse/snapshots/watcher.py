"""Which names may have changed, from inotify.

The kernel queues an event before the call that caused it returns, so reading the queue until it is empty is a complete
fence. Nothing reads in between: there is no thread, and an overflow only costs one full scan.
"""

import contextlib
import sys
from pathlib import Path

if sys.platform == "linux":
    from inotify_simple import INotify, flags

    _SELF = flags.DELETE_SELF | flags.MOVE_SELF | flags.UNMOUNT
    _CONTENT = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE
    _NAMES = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
    _MASK = _SELF | _CONTENT | _NAMES | flags.ONLYDIR | flags.DONT_FOLLOW | flags.EXCL_UNLINK


class Watcher:
    def __init__(self, root: Path, *, enabled: bool) -> None:
        self._root = root
        self._folders: dict[int, str] = {}
        self._watches: dict[str, int] = {}
        self.missed_nothing = False  # between the last two calls of `drain`
        self._inotify = None
        if enabled and sys.platform == "linux":
            with contextlib.suppress(OSError):
                self._inotify = INotify(nonblocking=True)

    def add(self, folder: str) -> None:
        """Call before listing the folder, so that nothing falls between the two."""
        if not self._inotify:
            return
        try:
            watch = self._inotify.add_watch(f"{self._root}/{folder}"[:-1], _MASK)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            self.remove(folder)
            return
        except OSError:  # out of watches: give them all back and scan from now on
            self.close()
            return
        if self._watches.get(folder) != watch:
            self.remove(folder)
        self._folders[watch], self._watches[folder] = folder, watch

    def remove(self, folder: str) -> None:
        watch = self._watches.pop(folder, -1)
        # A moved folder keeps its watch, which may already be known under the new name.
        if self._inotify and self._folders.get(watch) == folder:
            del self._folders[watch]
            with contextlib.suppress(OSError):
                self._inotify.rm_watch(watch)

    def drain(self) -> dict[str, set[str]]:
        """The names touched in each folder since the last call."""
        touched: dict[str, set[str]] = {}
        self.missed_nothing = "" in self._watches
        # One read takes everything that was queued when it began.
        for event in self._inotify.read(timeout=0) if self._inotify else ():
            folder = self._folders.get(event.wd)
            if event.mask & (flags.Q_OVERFLOW | flags.UNMOUNT) or (folder == "" and event.mask & _SELF):
                self.missed_nothing = False
            elif folder is not None and event.name:
                touched.setdefault(folder, set()).add(event.name)
        return touched

    def close(self) -> None:
        if self._inotify:
            self._inotify.close()
        self._inotify = None
        self._folders.clear()
        self._watches.clear()
