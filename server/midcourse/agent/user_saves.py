"""Telling what the user saves in their editor from what a running command does to the same file."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from midcourse.core.errors import Refused
from midcourse.workspace.files import Files

OnDisk = tuple[bytes, int] | None
"""A file's bytes and mode, or None where there is no file."""

BLOCK = 4096


@dataclass
class UserSave:
    path: Path
    happened: bool = False
    after: OnDisk = None
    """The file after the user's last save."""
    before: OnDisk = None
    """The file just before their first save, if that is known."""
    _seen: deque[OnDisk] = field(default_factory=lambda: deque(maxlen=4))

    def typed(self, on_disk: OnDisk) -> None:
        if not self.happened and not (self._seen and self._seen[-1] == on_disk):
            self._seen.append(on_disk)

    def saved(self, on_disk: OnDisk) -> None:
        if not self.happened:
            self.before = next((each for each in reversed(self._seen) if not _is_on_the_way(each, to=on_disk)), None)
        self.happened, self.after = True, on_disk


class UserSaves:
    """Those made while one command runs."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._saves: dict[str, UserSave] = {}

    def note(self, path: Path, *, saved: bool) -> None:
        with suppress(Refused):
            loaded = self._files.load(path)
            on_disk = (loaded.disk, loaded.mode) if loaded and loaded.disk is not None else None
            save = self._saves.setdefault(self._files.name(path), UserSave(path))
            # The editor writes first and says so afterwards.
            if saved or (loaded and loaded.buffer and loaded.data == loaded.disk):
                save.saved(on_disk)
            else:
                save.typed(on_disk)

    def made(self) -> dict[str, UserSave]:
        for save in self._saves.values():
            if self._files.buffers.unsaved(save.path):
                self.note(save.path, saved=False)
        return {name: save for name, save in self._saves.items() if save.happened}


def _is_on_the_way(seen: OnDisk, to: OnDisk) -> bool:
    """A keystroke may be heard of late, when the save has moved the file aside, begun to write it, or finished."""
    return seen is None or seen == to or (to is not None and len(seen[0]) % BLOCK == 0 and to[0].startswith(seen[0]))
