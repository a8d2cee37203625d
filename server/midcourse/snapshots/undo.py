"""Works out what an undo or a merge would do, without touching the workspace.

Each path is taken from its present content back through the reverted changes, newest first. Every hop is a three-way
merge, so whatever else happened to the file stays.
"""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from midcourse.core.changes import FileChange, Version
from midcourse.core.errors import Refused
from midcourse.snapshots import disk
from midcourse.snapshots.lines import is_binary
from midcourse.snapshots.listing import blob_id, parents
from midcourse.snapshots.memory import giving_back
from midcourse.snapshots.merge import merge_text
from midcourse.snapshots.store import Store

Unsaved = Callable[[str], bytes | None]
MOST_MERGED_LINES = 1_000_000


@dataclass(frozen=True)
class Effect:
    """One step's changes in time order; a path may repeat."""

    id: str
    changes: tuple[FileChange, ...]


@dataclass(frozen=True)
class Conflict:
    """`later` is the smallest set of later effects that would have to go too; empty if none would help."""

    path: str
    reason: str
    later: tuple[str, ...]


@dataclass(frozen=True)
class UndoPlan:
    """`changes` lead from what is there now to the result, for the paths that have no conflict."""

    changes: tuple[FileChange, ...]
    conflicts: tuple[Conflict, ...]


class _Overlap(Exception):
    """The message is the reason shown to the user."""


@giving_back()
def plan_undo(store: Store, revert: Sequence[Effect], later: Sequence[Effect], unsaved: Unsaved) -> UndoPlan:
    """Both lists are oldest first; `later` holds the kept effects after the first reverted one."""
    return _Planner(store, revert, later, unsaved).plan()


def plan_merge(store: Store, changes: Sequence[FileChange], unsaved: Unsaved) -> UndoPlan:
    """Carry a worktree's net changes into this workspace, which is to undo their inverse."""
    return plan_undo(store, [Effect("", tuple(change.inverse() for change in reversed(changes)))], [], unsaved)


class _Planner:
    def __init__(self, store: Store, revert: Sequence[Effect], later: Sequence[Effect], unsaved: Unsaved) -> None:
        self._store = store
        self._unsaved = unsaved
        self._later = later
        self._reverted: dict[str, list[FileChange]] = {}
        for change in (change for effect in revert for change in effect.changes):
            self._reverted.setdefault(change.path, []).append(change)
        self._kept: dict[str, list[tuple[int, FileChange]]] = {}
        for index, effect in enumerate(later):
            for change in effect.changes:
                self._kept.setdefault(change.path, []).append((index, change))
        self._now: dict[str, Version | None] = {}
        self._seen: dict[str, Version | None] = {}
        self._texts: dict[str, bytes] = {}  # content that may not be in the store yet
        self._merges: dict[tuple[tuple[str, str, str], bool], str | None] = {}
        self._closures: dict[frozenset[int], frozenset[int]] = {}

    def plan(self) -> UndoPlan:
        results: dict[str, Version | None] = {}
        conflicts = []
        with self._store.saving() as save:
            for path in sorted(self._reverted):
                try:
                    now, result = self._current(path), self._result(path)
                    if result != now:
                        for side in filter(None, (now, result)):
                            save(self._data(side.blob), side.mode, side.blob)
                        results[path] = result
                except _Overlap as overlap:
                    conflicts.append(Conflict(path, str(overlap), self._ids(self._needed(path, frozenset()))))
                except Refused as error:
                    conflicts.append(Conflict(path, str(error), ()))
                self._forget_content(path)
        blocked = list(self._blocked(results, {conflict.path for conflict in conflicts}))
        for conflict in blocked:
            del results[conflict.path]
        changes = tuple(FileChange(path, self._seen[path], result) for path, result in results.items())
        return UndoPlan(changes, tuple(sorted(conflicts + blocked, key=lambda conflict: conflict.path)))

    def _forget_content(self, path: str) -> None:
        """Keeps memory to one path's worth."""
        self._seen[path] = self._now.get(path)
        self._now.clear()
        self._texts.clear()
        self._merges.clear()

    def _data(self, blob: str) -> bytes:
        if blob not in self._texts:
            self._texts[blob] = self._store.read(Version(blob, 0))
        return self._texts[blob]

    def _hold(self, data: bytes) -> str:
        blob = blob_id(data).hex()
        self._texts[blob] = data
        return blob

    def _current(self, path: str) -> Version | None:
        if path not in self._now:
            try:
                content = disk.read_inside(self._store.root, path, limit=self._store.limits.covered_file_bytes)
            except OSError as error:
                raise Refused(f"What is there now cannot be saved first: {error.strerror}.") from error
            if not (content and stat.S_ISLNK(content.mode)) and (text := self._unsaved(path)) is not None:
                content = disk.Content(text, content.mode if content else stat.S_IFREG | 0o644)
            self._now[path] = content and Version(self._hold(content.data), content.mode)
        return self._now[path]

    def _result(self, path: str) -> Version | None:
        """What the user already took out by hand is simply done. What a later step took out is an overlap with it:
        undoing that step afterwards would bring back work that had been undone.
        """
        try:
            return self._outcome(path, frozenset(), strict=True)
        except _Overlap:
            if self._fewest(path, frozenset(), strict=True):
                raise
        return self._outcome(path, frozenset(), strict=False)

    def _outcome(self, path: str, also: frozenset[int], *, strict: bool) -> Version | None:
        """The path once the reverted changes, and those of the later effects in `also`, are taken out."""
        state = self._current(path)
        extra = [change for index, change in self._kept.get(path, ()) if index in also]
        stacks = [extra, list(self._reverted.get(path, ()))]
        while stacks := [stack for stack in stacks if stack]:
            # How the two lists interleave is not given, but the content tells: an exact inverse goes first.
            exact = [stack for stack in stacks if stack[-1].after == state]
            for stack in exact or stacks:
                try:
                    state = self._pop(stack, state, strict)
                    break
                except _Overlap:
                    if stack is (exact or stacks)[-1]:
                        raise
        return state

    def _pop(self, stack: list[FileChange], state: Version | None, strict: bool) -> Version | None:
        """Revert the newest unbroken run of changes as one, or failing that the newest change alone."""
        first = len(stack) - 1
        while first and stack[first - 1].after == stack[first].before:
            first -= 1
        try:
            state = self._carry(stack[-1].after, state, stack[first].before, strict)
        except _Overlap:
            first = len(stack) - 1
            state = self._carry(stack[-1].after, state, stack[first].before, strict)
        del stack[first:]
        return state

    def _carry(self, base: Version | None, now: Version | None, wanted: Version | None, strict: bool) -> Version | None:
        if now == base or (now == wanted and not strict):
            return wanted
        if base == wanted:
            return now
        if now is None:
            raise _Overlap("It has since been deleted or moved.")
        if len({stat.S_IFMT(side.mode) for side in (base, now, wanted) if side}) > 1:
            raise _Overlap("It has since changed, and is a symlink on one side and a file on the other.")
        if base is None:
            if wanted and wanted.blob == now.blob and not strict:
                return now
            raise _Overlap("A different file has since been created there.")
        if wanted is None:
            if now.blob == base.blob and not strict:
                return None
            raise _Overlap("It would be deleted, but has since been changed.")
        flipped = base.mode ^ wanted.mode
        if strict and flipped & (base.mode ^ now.mode):
            raise _Overlap("Its permissions have since changed.")
        return Version(self._merge(base, now, wanted, strict), now.mode & ~flipped | wanted.mode & flipped)

    def _merge(self, base: Version, now: Version, wanted: Version, strict: bool) -> str:
        blobs = (base.blob, now.blob, wanted.blob)
        if base.blob in blobs[1:]:
            return wanted.blob if now.blob == base.blob else now.blob
        if stat.S_ISLNK(now.mode):
            raise _Overlap("The symlink has since been pointed elsewhere.")
        if (blobs, strict) not in self._merges:
            if any(self._data(blob).count(b"\n") > MOST_MERGED_LINES for blob in blobs):
                raise _Overlap(f"It has since changed, and at over {MOST_MERGED_LINES:,} lines is too long to merge.")
            merged = merge_text(*map(self._data, blobs), strict=strict)
            self._merges[blobs, strict] = None if merged is None else self._hold(merged)
        if blob := self._merges[blobs, strict]:
            return blob
        binary = any(is_binary(self._data(blob)) for blob in blobs)
        raise _Overlap("This binary file has since changed." if binary else "The same lines have since changed.")

    def _clean(self, path: str, also: frozenset[int], strict: bool) -> bool:
        try:
            self._outcome(path, also, strict=strict)
        except (_Overlap, Refused):
            return False
        return True

    def _needed(self, path: str, given: frozenset[int]) -> frozenset[int]:
        """The further later effects that must go for this path to revert; none if the user's edit is in the way."""
        for strict in (True, False):
            if self._clean(path, given, strict):
                break
            if chosen := self._fewest(path, given, strict=strict):
                return chosen
        return frozenset()

    def _fewest(self, path: str, given: frozenset[int], *, strict: bool) -> frozenset[int]:
        candidates = sorted({index for index, _ in self._kept.get(path, ())} - given)
        for index in candidates:
            if self._clean(path, given | {index}, strict):
                return frozenset({index})
        # Not simply all of them: the user may have built on a later effect that has no part in this overlap.
        prefixes = (frozenset(candidates[:count]) for count in range(2, len(candidates) + 1))
        chosen = next((prefix for prefix in prefixes if self._clean(path, given | prefix, strict)), frozenset())
        for index in sorted(chosen, reverse=True):
            if self._clean(path, given | chosen - {index}, strict):
                chosen -= {index}
        return chosen

    def _ids(self, start: frozenset[int]) -> tuple[str, ...]:
        """These effects, and those that their other files drag in."""
        if start not in self._closures:
            chosen, waiting = start, list(start)
            while waiting:
                for path in {change.path for change in self._later[waiting.pop()].changes}:
                    if any(index not in chosen for index, _ in self._kept[path]):
                        more = self._needed(path, chosen)
                        chosen, waiting = chosen | more, [*waiting, *more]
            self._closures[start] = chosen
        return tuple(self._later[index].id for index in sorted(self._closures[start]))

    def _blocked(self, results: dict[str, Version | None], conflicted: set[str]) -> Iterator[Conflict]:
        """Files that cannot come back because a file stands where their folder was, or a folder where they were."""
        for path in [path for path, result in results.items() if result and not self._seen[path]]:
            obstacles = [each for each in self._obstacles(path, results) if each not in conflicted]
            if obstacles:
                makers = [self._needed_to_remove(each) for each in obstacles]
                later = self._ids(frozenset().union(*makers)) if all(makers) else ()
                yield Conflict(path, f"{obstacles[0]} is in the way.", later)

    def _needed_to_remove(self, path: str) -> frozenset[int]:
        makers = frozenset(index for index, _ in self._kept.get(path, ()))
        goes = self._clean(path, makers, False) and self._outcome(path, makers, strict=False) is None
        return makers if goes else frozenset()

    def _obstacles(self, path: str, results: dict[str, Version | None]) -> Iterable[str]:
        root = self._store.root
        if above := [parent for parent in parents(path) if results.get(parent)]:
            return above
        for parent in parents(path):
            if parent in results or not os.path.lexists(root / parent):
                return []
            if not stat.S_ISDIR(os.lstat(root / parent).st_mode):
                return [parent]
        inside = (
            os.path.relpath(os.path.join(folder, name), root)
            for folder, subfolders, names in os.walk(root / path)
            for name in names + [each for each in subfolders if os.path.islink(os.path.join(folder, each))]
        )
        return [each for each in inside if results.get(each, True)]
