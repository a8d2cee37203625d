"""What changed in a file, in terms of the snapshot store's content ids."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Version:
    """One state of a path. `mode` is its `st_mode`, type and permission bits; a symlink's content is its target."""

    blob: str
    mode: int


@dataclass(frozen=True, slots=True)
class FileChange:
    """`path` is relative to the workspace, with `/`. A side is None where the file did not exist."""

    path: str
    before: Version | None
    after: Version | None

    def inverse(self) -> "FileChange":
        return FileChange(self.path, self.after, self.before)


def net_changes(changes: Iterable[FileChange]) -> list[FileChange]:
    """Each path's first and last state, leaving out paths that ended as they began."""
    spans: dict[str, FileChange] = {}
    for change in changes:
        first = spans.get(change.path)
        spans[change.path] = FileChange(change.path, first.before, change.after) if first else change
    return [change for change in spans.values() if change.before != change.after]
