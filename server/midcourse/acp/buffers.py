"""Keeping an edit from landing under text that the user has not saved.

`fs/read_text_file` gives a buffer's text, but neither a version nor whether it is unsaved or merely behind the disk.
Writing such text back could undo a command's change. So it is never used, and a difference only refuses the edit.
"""

import hashlib
import re
import time
from collections import defaultdict
from pathlib import Path

import anyio
from acp import AgentSideConnection, RequestError
from pydantic import ValidationError

from midcourse.core.errors import Refused
from midcourse.workspace.buffers import NoBuffers

PATIENCE = 10
"""Seconds that an editor has to answer."""
RELOAD_SECONDS = 2
"""How long after a change on disk an editor may still be about to reload."""


class EditorBuffers(NoBuffers):
    def __init__(self, connection: AgentSideConnection) -> None:
        self.session_id = ""
        self._connection = connection
        self._once_saved: defaultdict[Path, set[bytes]] = defaultdict(set)

    async def check_saved(self, path: Path) -> None:
        if (age := await self._differs(path)) is None:
            return
        await anyio.sleep(RELOAD_SECONDS - min(max(age, 0), RELOAD_SECONDS))
        if await self._differs(path) is not None:
            raise Refused(
                f"The editor's text of {path.name} is not what is on disk, so nothing was written. "
                "Ask the user to save or reload it, then read it again."
            )

    async def _differs(self, path: Path) -> float | None:
        """Seconds since the file changed, if the editor has a text that was never seen on disk."""
        try:
            saved, status = await anyio.to_thread.run_sync(lambda: (_mark(path.read_text("utf-8")), path.stat()))
            self._once_saved[path].add(saved)
            with anyio.fail_after(PATIENCE):
                shown = await self._connection.read_text_file(session_id=self.session_id, path=str(path))
        except (
            OSError,
            UnicodeError,
            RequestError,
            ValidationError,
        ):  # A new file, or one that the editor cannot show.
            return None
        return None if _mark(shown.content) in self._once_saved[path] else time.time() - status.st_ctime


def _mark(text: str) -> bytes:
    """Editors drop a BOM and even out line ends on loading, and some add a last one."""
    plain = re.sub("\r\n?", "\n", text.removeprefix("\ufeff")).removesuffix("\n")
    return hashlib.sha256(plain.encode(errors="replace")).digest()
