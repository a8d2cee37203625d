"""What the user has allowed for each folder: its own configuration, and command prefixes.

Each fact is a private file of its own, renamed into place, so several servers need no lock.
"""

import hashlib
import os
import shutil
from pathlib import Path

from midcourse.core.errors import Refused
from midcourse.session.config_files import FolderConfig
from midcourse.session.saving import save_whole


class Trust:
    def __init__(self, folder: Path) -> None:
        self._state = folder

    def is_trusted(self, workspace: Path, fingerprint: str | None = None) -> bool:
        """Whether the user trusted this folder with the configuration that it has now, or with `fingerprint`."""
        try:
            trusted = (self._of(workspace) / "trusted").read_bytes()
            return trusted == (fingerprint or FolderConfig.read(workspace).fingerprint).encode()
        except (OSError, Refused):
            return False

    def trust(self, workspace: Path, fingerprint: str | None = None) -> None:
        """Give the `fingerprint` of what the user was shown, so that a change made while they read is not covered."""
        self._put(self._of(workspace) / "trusted", fingerprint or FolderConfig.read(workspace).fingerprint)

    def revoke(self, workspace: Path) -> None:
        """Forget the folder's trust and its prefixes."""
        try:
            shutil.rmtree(self._of(workspace))
        except FileNotFoundError:
            pass
        except OSError as error:
            raise Refused(f"Cannot revoke trust: {error.strerror}. Delete {self._of(workspace)}.") from None

    def prefixes(self, workspace: Path) -> list[str]:
        try:
            return sorted(os.fsdecode(each.read_bytes()) for each in self._of(workspace).glob("prefix-*"))
        except OSError:
            return []

    def allow_prefix(self, workspace: Path, prefix: str) -> None:
        if not prefix.strip():
            raise Refused("An empty prefix would allow every command. Name the command, such as `npm install`.")
        self._put(self._of(workspace) / f"prefix-{_key(prefix)}", prefix)

    def _of(self, workspace: Path) -> Path:
        return self._state / "trust" / _key(os.path.realpath(workspace))

    def _put(self, path: Path, text: str) -> None:
        try:
            for folder in (self._state, path.parent.parent, path.parent):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            save_whole(path, os.fsencode(text))
        except OSError as error:
            raise Refused(f"Cannot save your answer: {error.strerror}. Check that {self._state} is writable.") from None


def _key(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]
