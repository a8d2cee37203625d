"""Sending the view's changes to whoever follows a session."""

from collections.abc import Callable, Sequence

import anyio

from midcourse.agent.recorder import Recorder
from midcourse.core.view import Change, View

FRAME = 0.016
"""Seconds over which the changes of a stream are gathered into one update."""

Follower = Callable[[int, Sequence[Change]], None]
"""Gets each update's number and changes. It must not block."""


class Publisher:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder, self._board = recorder, recorder.state.board
        self.followers: list[Follower] = []

    def flush(self) -> None:
        if changes := self._board.drain():
            for follower in list(self.followers):
                follower(self._board.seq, changes)

    def view(self) -> View:
        self.flush()
        return self._board.view()

    async def run(self) -> None:
        while True:
            await self._recorder.until(lambda: self._board.has_news)
            self.flush()
            await anyio.sleep(FRAME)
