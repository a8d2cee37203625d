"""The one way in which state changes: journal an event, fold it, and wake whoever waits."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import anyio

from midcourse.core.events import Event
from midcourse.core.state import SessionState
from midcourse.journal.journal import Journal, NotWritten

AGENT = "agent"


class Recorder:
    def __init__(self, journal: Journal, state: SessionState) -> None:
        self.state = state
        self.listeners: list[Callable[[Event], None]] = []
        self._journal = journal
        self._unwritten: list[tuple[str, Event]] = []
        self._watchers: dict[object, Callable[[], None]] = {}

    def record(self, *events: Event, actor: str = AGENT) -> None:
        """For what must not happen unless it is on disk: raises `NotWritten`, and then nothing has changed."""
        self._journal.append([*self._unwritten, *((actor, event) for event in events)])
        self._unwritten.clear()
        self._apply(events)

    def note(self, *events: Event, actor: str = AGENT) -> None:
        """For what has happened already. On a full disk it is written later, ahead of the next event."""
        self._unwritten += [(actor, event) for event in events]
        with suppress(NotWritten):
            self._journal.append(self._unwritten)
            self._unwritten.clear()
        self._apply(events)

    async def sync(self) -> None:
        await anyio.to_thread.run_sync(self.sync_now)

    def sync_now(self) -> None:
        self._journal.sync()

    def changed(self) -> None:
        """Call after any change to something that may be waited for."""
        self.state.board.set(status=self.state.status)
        for key, watcher in list(self._watchers.items()):
            if key in self._watchers:
                watcher()

    @contextmanager
    def watch(self, watcher: Callable[[], None]) -> Iterator[None]:
        """Run `watcher` now and within every change, before anything else can happen."""
        key = object()
        self._watchers[key] = watcher
        try:
            watcher()
            yield
        finally:
            del self._watchers[key]

    @contextmanager
    def unless(self, condition: Callable[[], object]) -> Iterator[anyio.CancelScope]:
        """Cancel the block as soon as `condition` holds."""
        with anyio.CancelScope() as scope, self.watch(lambda: scope.cancel() if condition() else None):
            yield scope

    async def until(self, condition: Callable[[], object]) -> None:
        """Return with `condition` true, and without yielding if it already is."""
        while not condition():
            woken = anyio.Event()
            with self.watch(lambda: woken.set() if condition() else None):  # noqa: B023
                await woken.wait()

    def _apply(self, events: tuple[Event, ...]) -> None:
        for event in events:
            self.state.apply(event)
        for event in events:
            for listener in self.listeners:
                listener(event)
        self.changed()
