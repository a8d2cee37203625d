"""One connection to an MCP server, from its start until it is lost."""

import os
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import IO, Any

import anyio
import httpx2
from mcp import Client, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from midcourse import __version__
from midcourse.core.errors import Refused, first_cause
from midcourse.tools.base import ToolResult
from midcourse.tools.mcp.config import ServerConfig
from midcourse.tools.mcp.results import tool_result
from midcourse.workspace.processes.environment import child_environment

START_SECONDS = 120
CALL_SECONDS = 600
MOST_TOOLS = 500
QUOTED_BYTES = 400

# Becomes the server, beside a watcher that ends their process group when we let go of the FIFO, however we die.
_TETHER = """exec 3<"$0"; (trap '' TERM; read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-"""


class Connection:
    def __init__(self, name: str, transport: Any, errors: IO[str]) -> None:
        us = types.Implementation(name="midcourse", version=__version__)
        self.client = Client(transport, client_info=us, message_handler=self._hear, cache=None)
        self.tools: list[types.Tool] = []
        self.lost = False
        self._name, self._errors = name, errors
        self._news, self._used = anyio.Event(), anyio.Event()

    async def list_tools(self) -> None:
        tools: list[types.Tool] = []
        cursor = None
        for _ in range(MOST_TOOLS if self.client.server_capabilities.tools else 0):
            page = await self.client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor) or len(tools) >= MOST_TOOLS:
                break
        self.tools = tools[:MOST_TOOLS]

    async def follow_tools(self, on_change: Callable[["Connection"], Awaitable[None]]) -> None:
        """Until a call finds the connection lost."""
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._subscribe)
            while not self.lost:
                await self._news.wait()
                self._news = anyio.Event()
                if not self.lost:
                    with anyio.move_on_after(START_SECONDS), suppress(MCPError):  # The old list stands.
                        await self.list_tools()
                    await on_change(self)
            tasks.cancel_scope.cancel()

    async def call(self, tool: str, arguments: dict[str, Any]) -> ToolResult:
        self._used.set()
        try:
            with anyio.fail_after(CALL_SECONDS):
                result = await self.client.call_tool(tool, arguments)
        except TimeoutError:
            cause = f"no answer in {CALL_SECONDS} s"
        except (ConnectionClosedError, SessionNotFoundError) as error:
            self.lost, cause = True, _describe(error)
            if not self._errors.closed and (said := _last_words(self._errors)):
                cause += f" (it last printed: {said})"
            self._news.set()
        except Exception as error:
            cause = _describe(error)
        else:
            return await anyio.to_thread.run_sync(tool_result, result)
        return ToolResult(f"The MCP server {self._name} failed: {cause}. The call may have taken effect.", True)

    async def _hear(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._news.set()

    async def _subscribe(self) -> None:
        """From the protocol's version 2026-07-28 on, a server tells of changes only to a client that asks."""
        offered = self.client.server_capabilities.tools
        with suppress(ListenNotSupportedError):
            while offered and offered.list_changed:
                with suppress(MCPError, SubscriptionLost):
                    async with self.client.listen(tools_list_changed=True) as changes:
                        self._news.set()  # What changed before is not replayed.
                        async for _ in changes:
                            self._news.set()
                self._used = anyio.Event()
                await self._used.wait()


@asynccontextmanager
async def connect(name: str, config: ServerConfig, cwd: Path, secrets: Collection[str]) -> AsyncIterator[Connection]:
    """Raises `Refused`, with the end of what the server printed, if it cannot be reached or its connection breaks."""
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        try:
            async with AsyncExitStack() as stack:
                starting = stack.enter_context(anyio.fail_after(START_SECONDS))
                connection = Connection(name, await _transport(stack, config, cwd, secrets, errors), errors)
                await stack.enter_async_context(connection.client)
                await connection.list_tools()
                starting.deadline = float("inf")
                yield connection
        except Exception as error:
            cause = _last_words(errors) or _describe(error)
            raise Refused(f"The MCP server {name} is not available: {cause}. Check its entry in mcpServers.") from None


async def _transport(
    stack: AsyncExitStack, config: ServerConfig, cwd: Path, secrets: Collection[str], errors: IO[str]
) -> Any:
    if config.url and config.type == "sse":
        return sse_client(config.url, dict(config.headers))
    if config.url:
        http = httpx2.AsyncClient(headers=dict(config.headers), timeout=httpx2.Timeout(30, read=CALL_SECONDS))
        await stack.enter_async_context(http)
        return streamable_http_client(config.url, http_client=http, keep_open_on_network_error=True)
    fifo = os.path.join(stack.enter_context(tempfile.TemporaryDirectory(prefix="midcourse-")), "tether")
    os.mkfifo(fifo, 0o600)
    stack.callback(os.close, os.open(fifo, os.O_RDWR))
    words = ["-c", _TETHER, fifo, config.command or "", *config.args]
    environment = child_environment(secrets) | dict(config.env)
    return stdio_client(StdioServerParameters(command="/bin/sh", args=words, env=environment, cwd=cwd), errors)  # type: ignore[arg-type]


def _last_words(errors: IO[str]) -> str:
    start = max(0, os.fstat(errors.fileno()).st_size - QUOTED_BYTES)
    return " ".join(os.pread(errors.fileno(), QUOTED_BYTES, start).decode(errors="replace").split()).rstrip(".")


def _describe(error: Exception) -> str:
    cause = first_cause(error)
    if isinstance(cause, ConnectionClosedError):
        cause = cause.__cause__ or cause
    return str(cause).partition("\n")[0][:300].rstrip(".") or type(cause).__name__
