"""A second connection, opened while a reply streams, so that the request after a steer needs no handshake.

A steer closes the stream's connection. HTTP/2 would keep it, but httpx2 does not reset a stream that it leaves, so the
model would go on writing, and be paid for it.
"""

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio
import httpx2

FRESH_SECONDS = 50
"""Load balancers commonly close a connection that has been idle for a minute."""
_ANSWER_SECONDS = 10


class Spare:
    def __init__(self, http_client: httpx2.AsyncClient) -> None:
        self._http_client = http_client
        self._due = -math.inf

    @asynccontextmanager
    async def beside(self, url: httpx2.URL) -> AsyncIterator[None]:
        """For as long as a reply streams from `url`. Nothing is sent at any other time."""
        if url.scheme != "https":
            yield
            return
        finished = False
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._keep, url.join("/"))
                yield
                finished = True
                tasks.cancel_scope.cancel()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            if not finished:
                self._due = -math.inf  # The next request takes the spare.

    async def _keep(self, root: httpx2.URL) -> None:
        while True:
            await anyio.sleep_until(self._due)
            # The pool keeps the connection, whatever the answer. The request has no key.
            with suppress(Exception):
                await self._http_client.head(root, timeout=_ANSWER_SECONDS)
            self._due = anyio.current_time() + FRESH_SECONDS
