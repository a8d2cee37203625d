"""A bare JSON-RPC peer, for bytes that a well-behaved client would never send and for the attach socket."""

import asyncio
import itertools
import json

from midcourse.rpc.framing import Frames, frame
from tests.support.product import PATIENCE


class Bare:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer
        self.notifications = []
        self._frames, self._received, self._ids = Frames(), [], itertools.count(1)

    def send(self, message):
        self.writer.write(frame(json.dumps({"jsonrpc": "2.0"} | message).encode()))

    async def receive(self):
        while not self._received:
            data = await asyncio.wait_for(self.reader.read(1 << 20), PATIENCE)
            if not data:
                raise EOFError
            self._received += map(json.loads, self._frames.feed(data))
        return self._received.pop(0)

    async def answer(self):
        """The next response. What the server sends unasked goes to `notifications`."""
        while "method" in (message := await self.receive()):
            self.notifications.append(message)
        return message

    async def ask(self, method, params):
        self.send({"id": next(self._ids), "method": method, "params": params})
        return await self.answer()

    async def result(self, method, **params):
        answer = await self.ask(f"midcourse/{method}", params)
        assert "error" not in answer, answer
        return answer["result"]

    async def refusal(self, method, **params):
        return (await self.ask(f"midcourse/{method}", params))["error"]["message"]
