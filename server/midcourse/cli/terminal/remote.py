"""The blocking client, driven from the event loop. It starts a server that died again."""

import time
from collections.abc import Callable
from typing import Any

import anyio

from midcourse.cli.client import Client, Lost, result_of
from midcourse.core.errors import Refused
from midcourse.rpc.mirror import Json

Connect = Callable[[str | None], Client]
"""Opens the session of that id, or the one that the user asked for."""

MOST_RESTARTS, WITHIN_SECONDS = 3, 60


class Remote:
    def __init__(self, connect: Connect, on_change: Callable[[Json | None], None]) -> None:
        self._connect, self._on_change = connect, on_change
        self._ready = anyio.Event()
        self._unanswered: set[anyio.Event] = set()
        self.client: Client | None = None

    async def serve(self, on_open: Callable[[], None], on_lost: Callable[[Lost], None] | None) -> None:
        """Until cancelled. Raises `Refused` if the session cannot be reached. With `on_lost`, it is resumed."""
        losses: list[float] = []
        while True:
            client = self.client = await anyio.to_thread.run_sync(self._open)
            client.on_change = self._on_change
            on_open()
            self._ready.set()
            try:
                while True:
                    await anyio.wait_readable(client)
                    client.pump()
            except Lost as lost:
                self._ready = anyio.Event()
                for answered in self._unanswered:
                    answered.set()
                losses = [*(at for at in losses if at > time.monotonic() - WITHIN_SECONDS), time.monotonic()]
                if on_lost is None or len(losses) > MOST_RESTARTS:
                    raise
                on_lost(lost)

    async def connected(self) -> Client:
        # Not awaited when it is set, so that requests leave in the order in which they were made.
        while not self._ready.is_set():
            await self._ready.wait()
        assert self.client
        return self.client

    async def ask(self, name: str, /, **params: Any) -> Any:
        """A message with an `id` is sent again after a restart, which is harmless. Nothing else is."""
        while True:
            if answer := await self._try(await self.connected(), name, params):
                return result_of(answer)
            if "id" not in params:
                raise Refused("The server stopped before it answered. See whether that took effect, then try again.")

    async def reopen(self) -> None:
        """So that the settings are read again."""
        session_id = (await self.connected()).session_id
        await self.ask("close")
        await self.ask("open", sessionId=session_id)
        (await self.connected()).refresh()

    async def _try(self, client: Client, name: str, params: Json) -> Json:
        answer: Json = {}
        answered = anyio.Event()

        def take(message: Json) -> None:
            answer.update(message)
            answered.set()

        self._unanswered.add(answered)
        try:
            client.send(name, params, take)
            await answered.wait()
        finally:
            self._unanswered.remove(answered)
        return answer

    def _open(self) -> Client:
        if self.client:
            self.client.close()
        client = self._connect(self.client.session_id if self.client else None)
        client.follow()
        return client
