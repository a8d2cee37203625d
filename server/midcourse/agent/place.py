"""A folder in which agents work, the workspace or a sub-agent's worktree, with its snapshots."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import anyio
import anyio.abc

from midcourse.agent.recorder import Recorder
from midcourse.agent.user_saves import UserSaves
from midcourse.core.errors import Refused
from midcourse.core.events import StepCaptured
from midcourse.snapshots.cover import Cover
from midcourse.snapshots.store import Capture
from midcourse.workspace.files import Files

T = TypeVar("T")


class Place:
    def __init__(self, files: Files, cover: Cover, recorder: Recorder) -> None:
        self.files, self.cover, self._recorder = files, cover, recorder
        self.store = cover.first
        """For reading saved content."""
        self.ready = False
        """The first snapshot is taken."""
        self.busy = 0
        """While an edit, an undo or its checkpoint is under way, no effect starts."""
        self.landing = 0
        """Writes that have passed the gate. A steer is answered only after them."""
        self._saves: UserSaves | None = None
        # One thread, so that captures happen in the order in which they were asked for.
        self._thread = ThreadPoolExecutor(1, "snapshots")

    async def in_order(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    async def open(self, after: Callable[[], None] | None = None) -> None:
        try:
            await self.in_order(self.cover.open)
            if after:
                await self.in_order(after)
        finally:
            self.ready = True
            self._recorder.changed()

    async def close(self) -> None:
        with anyio.CancelScope(shield=True):
            await self.in_order(self.cover.close)
        self._thread.shutdown()

    async def capture(self) -> Capture:
        return await self.in_order(self.cover.capture)

    def follow_the_editor(self) -> None:
        """From now until `capture_command`, what the editor saves is told apart from the command's work."""
        self._saves = UserSaves(self.files)

    def note_editing(self, path: Path, *, saved: bool) -> None:
        if self._saves and self.covers(path):
            self._saves.note(path, saved=saved)

    async def capture_command(self) -> tuple[Capture, bool]:
        """What a command changed, up to and from the user's saves, and whether there was such a save in its files."""
        capture = await self.capture()
        saves = self._saves.made() if self._saves else {}
        self._saves, changes = None, []
        for change in capture.changes:
            parts = [change]
            if save := saves.get(change.path):
                with suppress(Refused):
                    theirs = await self.in_order(partial(self.cover.record, change.path, save.before, save.after))
                    parts = [replace(change, after=theirs.before)] if save.before else []
                    parts.append(replace(change, before=theirs.after))
            changes += [part for part in parts if part.before != part.after]
        return replace(capture, changes=tuple(changes)), any(change.path in saves for change in changes)

    def covers(self, path: Path) -> bool:
        return any(path.is_relative_to(root) for root in self.cover.roots)

    @contextmanager
    def occupied(self) -> Iterator[None]:
        self.busy += 1
        try:
            yield
        finally:
            self.busy -= 1
            self._recorder.changed()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Enter straight after passing the gate. What is begun inside is finished."""
        self.landing += 1
        with self.occupied(), anyio.CancelScope(shield=True):
            try:
                yield
            finally:
                self.landing -= 1

    def checkpoint_soon(self, tasks: anyio.abc.TaskGroup, step_id: str) -> None:
        """A file tool knows what it changed, so its checkpoint is taken beside the next request."""

        async def take() -> None:
            try:
                self._recorder.note(StepCaptured(step_id, (await self.capture()).checkpoint))
            finally:
                self.busy -= 1
                self._recorder.changed()

        self.busy += 1
        tasks.start_soon(take)
