"""Being a server that an editor starts, whichever protocol they speak. Imports little, like `layout`."""

import asyncio
import logging
import os
import signal
import stat
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

import anyio

from midcourse.core.errors import Refused

SWITCH_INTERVAL = 0.001
"""Seconds for which a thread may keep the interpreter from a steer."""


@asynccontextmanager
async def editor_pipes(command: str) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
    """Move the protocol to private descriptors, so that no child and no stray print can touch it."""
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(name)s: %(message)s")
    sys.setswitchinterval(SWITCH_INTERVAL)
    incoming, outgoing = os.fdopen(os.dup(0), "rb", 0), os.fdopen(os.dup(1), "wb", 0)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(1 << 20)
    try:
        if stat.S_ISCHR(os.fstat(incoming.fileno()).st_mode) and not incoming.isatty():
            raise ValueError("/dev/null cannot be waited on")
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), incoming)
        transport, protocol = await loop.connect_write_pipe(
            lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), outgoing
        )
    except ValueError:
        raise Refused(
            f"`midcourse {command}` talks to an editor through pipes. For a task here, use `midcourse run`."
        ) from None
    writer = asyncio.StreamWriter(transport, protocol, None, loop)
    yield reader, writer
    with anyio.move_on_after(1), suppress(ConnectionError):
        writer.transport.set_write_buffer_limits(0)
        await writer.drain()


def on_stop_signal(stop: Callable[[], None]) -> None:
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop)
