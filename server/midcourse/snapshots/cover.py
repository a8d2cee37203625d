"""The snapshots of a workspace with one or more root folders, as one.

A path in the first root is relative. A path in another is absolute, and goes to that root's store. All the stores share
one folder, so the first can read any content.
"""

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from midcourse.core.changes import FileChange
from midcourse.snapshots import restore
from midcourse.snapshots.store import Capture, Coverage, Store
from midcourse.snapshots.undo import Conflict, Effect, UndoPlan, Unsaved, plan_undo


class Cover:
    def __init__(self, stores: Sequence[Store]) -> None:
        self.first = stores[0]
        self._stores = {f"{store.root}/" if store is not self.first else "": store for store in stores}
        self._coverage: tuple[list[Coverage], Coverage] | None = None

    @property
    def roots(self) -> tuple[Path, ...]:
        return tuple(store.root for store in self._stores.values())

    @property
    def coverage(self) -> Coverage:
        """The same object for as long as nothing changes."""
        parts = [store.coverage for store in self._stores.values()]
        if self._coverage is None or self._coverage[0] != parts:
            named = list(zip(self._stores, parts, strict=True))
            whole = Coverage(
                all(part.complete for part in parts),
                " ".join(dict.fromkeys(part.problem for part in parts if part.problem)) or None,
                tuple(prefix + path for prefix, part in named for path in part.ignored_dirs),
                tuple(prefix + path for prefix, part in named for path in part.oversized),
                tuple(prefix + path for prefix, part in named for path in part.git_dirs),
            )
            self._coverage = parts, whole
        return self._coverage[1]

    def open(self) -> None:
        for store in self._stores.values():
            store.open()

    def close(self) -> None:
        for store in self._stores.values():
            store.close()

    def capture(self, *, full: bool = False) -> Capture:
        captures = {prefix: store.capture(full=full) for prefix, store in self._stores.items()}
        checkpoints = [each.checkpoint for each in captures.values() if each.checkpoint]
        return Capture(
            " ".join(checkpoints) if len(checkpoints) == len(captures) else None,
            tuple(change for prefix, each in captures.items() for change in _under(prefix, each.changes)),
            tuple(prefix + path for prefix, each in captures.items() for path in each.uncovered),
        )

    @staticmethod
    def of_first_root(checkpoint: str) -> str:
        return checkpoint.split()[0]

    def changes_since(self, checkpoint: str) -> tuple[FileChange, ...]:
        parts = checkpoint.split()
        stores = list(self._stores.items())[: None if len(parts) == len(self._stores) else 1]
        pairs = zip(stores, parts, strict=False)
        return tuple(change for (prefix, store), part in pairs for change in _under(prefix, store.changes_since(part)))

    def record(self, path: str, before: tuple[bytes, int] | None, after: tuple[bytes, int] | None) -> FileChange:
        """A path outside every root is saved too, so that it can be shown as a diff."""
        prefix = self._prefix(path) or ""
        return replace(self._stores[prefix].record(path.removeprefix(prefix).lstrip("/"), before, after), path=path)

    def plan_undo(self, revert: Sequence[Effect], later: Sequence[Effect], unsaved: Unsaved) -> UndoPlan:
        changes: list[FileChange] = []
        strays = {change.path for each in revert for change in each.changes if self._prefix(change.path) is None}
        conflicts = [Conflict(path, "Its folder is no longer part of the workspace.", ()) for path in sorted(strays)]
        for prefix, store in self._stores.items():
            sides = [[Effect(each.id, self._of(prefix, each.changes)) for each in side] for side in (revert, later)]
            plan = plan_undo(store, sides[0], sides[1], lambda path: unsaved(prefix + path))  # noqa: B023
            changes += _under(prefix, plan.changes)
            conflicts += [replace(each, path=prefix + each.path) for each in plan.conflicts]
        return UndoPlan(tuple(changes), tuple(conflicts))

    def intend(self, changes: Sequence[FileChange], token: str) -> None:
        """For changes that someone else writes: `recover` takes them back like those of `apply`."""
        for prefix, store in self._stores.items():
            if own := self._of(prefix, changes):
                restore.intend(store, own, token)

    def apply(self, changes: Sequence[FileChange], token: str) -> None:
        """If one root refuses, `recover` takes back the others."""
        for prefix, store in self._stores.items():
            if own := self._of(prefix, changes):
                restore.apply(store, own, token)

    def settle(self, token: str) -> None:
        for store in self._stores.values():
            restore.settle(store, token)

    def recover(self, journaled: Container[str]) -> None:
        for store in self._stores.values():
            restore.recover(store, journaled)

    def _prefix(self, path: str) -> str | None:
        if not path.startswith("/"):
            return ""
        return next((prefix for prefix in self._stores if prefix and path.startswith(prefix)), None)

    def _of(self, prefix: str, changes: Iterable[FileChange]) -> tuple[FileChange, ...]:
        own = (change for change in changes if self._prefix(change.path) == prefix)
        return tuple(FileChange(each.path.removeprefix(prefix), each.before, each.after) for each in own)


def separate(roots: Sequence[Path]) -> list[Path]:
    """The first root, and those that neither hold an earlier one nor lie inside it."""
    kept: list[Path] = []
    for root in roots:
        if not any(root.is_relative_to(each) or each.is_relative_to(root) for each in kept):
            kept.append(root)
    return kept


def _under(prefix: str, changes: Sequence[FileChange]) -> Sequence[FileChange]:
    return [FileChange(prefix + each.path, each.before, each.after) for each in changes] if prefix else changes
