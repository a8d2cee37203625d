"""The editor's unsaved text, as the rest of the server sees it. An edge implements this."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Buffer:
    text: str
    version: int


class Buffers(Protocol):
    def unsaved(self, path: Path) -> Buffer | None:
        """The buffer of this resolved path, if it has changes that are not on disk. Safe on any thread."""

    def unsaved_paths(self) -> list[Path]: ...

    async def replace(self, path: Path, buffer: Buffer, text: str) -> bool:
        """Change the buffer to `text` and say whether the editor also saved it.

        Raises `Refused`, with nothing changed, if the buffer has moved past `buffer.version` or the editor declines.
        """

    async def check_saved(self, path: Path) -> None:
        """Raises `Refused` if the editor has changes to this file that `unsaved` cannot show."""


class NoBuffers:
    """For sessions and worktrees that no editor has open."""

    def unsaved(self, path: Path) -> Buffer | None:
        return None

    def unsaved_paths(self) -> list[Path]:
        return []

    async def replace(self, path: Path, buffer: Buffer, text: str) -> bool:
        raise AssertionError("there is no buffer to replace")

    async def check_saved(self, path: Path) -> None:
        pass
