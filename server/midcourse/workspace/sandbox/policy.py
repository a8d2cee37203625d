"""What a sandboxed command may touch."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class SandboxPolicy:
    """All paths are absolute. Everything that is not named is read-only."""

    roots: tuple[Path, ...]
    """Writable: the workspace."""
    uncovered: tuple[Path, ...]
    """Inside the roots, but beyond undo. Read-only, except for what a build makes again or our commands made."""
    protected: tuple[Path, ...]
    """Always read-only. One that does not exist yet is set aside if the command makes it."""
    hidden: tuple[Path, ...]
    """Seen as empty. One may lie inside a root, or contain one."""
    readable: tuple[Path, ...] = ()
    """Visible and read-only, even under /tmp or a hidden folder."""
