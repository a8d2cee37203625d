"""One connection to an MCP server. The only module that imports `mcp`."""

import base64
import json
import os
import tempfile
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import IO, Any

import anyio
import httpx2
from mcp import Client, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from midcourse import __version__
from midcourse.core.conversation import clip
from midcourse.core.errors import Refused, first_cause
from midcourse.tools.base import ToolResult
from midcourse.tools.mcp.config import ServerConfig
from midcourse.workspace.images import prepare_image
from midcourse.workspace.processes.environment import child_environment

START_SECONDS = 120
CALL_SECONDS = 600
RESULT_CHARS = 30_000
MOST_TOOLS = 500

# Becomes the server, beside a watcher that ends their process group when we let go of the FIFO, however we die.
_TETHER = """exec 3<"$0"; (trap '' TERM; read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-"""


class Connection:
    def __init__(self, name: str, client: Client) -> None:
        self._name, self._client = name, client
        self.tools: list[types.Tool] = []

    async def list_tools(self) -> None:
        tools: list[types.Tool] = []
        cursor = None
        for _ in range(MOST_TOOLS):
            page = await self._client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                break
        self.tools = tools[:MOST_TOOLS]

    async def call(self, tool: str, arguments: dict[str, Any]) -> ToolResult:
        try:
            with anyio.fail_after(CALL_SECONDS):
                result = await self._client.call_tool(tool, arguments)
        except Exception as error:
            cause = f"no answer in {CALL_SECONDS} s" if isinstance(error, TimeoutError) else _describe(error)
            return ToolResult(f"The MCP server {self._name} failed: {cause}. The call may have taken effect.", True)
        texts, image = [], None
        for block in result.content:
            if isinstance(block, types.TextContent):
                texts.append(block.text)
            elif isinstance(block, types.ImageContent) and image is None:
                with suppress(Refused, ValueError):
                    image = await anyio.to_thread.run_sync(prepare_image, tool, base64.b64decode(block.data))
            elif isinstance(block, types.EmbeddedResource) and isinstance(block.resource, types.TextResourceContents):
                texts.append(block.resource.text)
            else:
                texts.append(f"[{block.type} {getattr(block, 'uri', 'left out')}]")
        if not texts and result.structured_content is not None:
            texts.append(json.dumps(result.structured_content, ensure_ascii=False))
        return ToolResult(clip("\n".join(texts), RESULT_CHARS), result.is_error, image)


@asynccontextmanager
async def connect(
    name: str,
    config: ServerConfig,
    cwd: Path,
    secrets: Collection[str],
    on_new_tools: Callable[[], object] | None = None,
) -> AsyncIterator[Connection]:
    """Raises `Refused`, with the end of what the server printed, if it cannot be reached or its connection breaks."""

    async def hear(message: object) -> None:
        if on_new_tools and isinstance(message, types.ToolListChangedNotification):
            on_new_tools()

    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        try:
            async with AsyncExitStack() as stack:
                starting = stack.enter_context(anyio.fail_after(START_SECONDS))
                transport = await _transport(stack, config, cwd, secrets, errors)
                us = types.Implementation(name="midcourse", version=__version__)
                client = await stack.enter_async_context(Client(transport, client_info=us, message_handler=hear))
                connection = Connection(name, client)
                await connection.list_tools()
                starting.deadline = float("inf")
                yield connection
        except Exception as error:
            size = os.fstat(errors.fileno()).st_size
            said = " ".join(os.pread(errors.fileno(), 400, max(0, size - 400)).decode(errors="replace").split())
            raise Refused(
                f"The MCP server {name} is not available: {said or _describe(error)}. Check its entry in mcpServers."
            ) from None


async def _transport(
    stack: AsyncExitStack, config: ServerConfig, cwd: Path, secrets: Collection[str], errors: IO[str]
) -> Any:
    if config.url and config.type == "sse":
        return sse_client(config.url, dict(config.headers))
    if config.url:
        http = httpx2.AsyncClient(headers=dict(config.headers), timeout=httpx2.Timeout(30, read=CALL_SECONDS))
        return streamable_http_client(config.url, http_client=await stack.enter_async_context(http))
    fifo = os.path.join(stack.enter_context(tempfile.TemporaryDirectory(prefix="midcourse-")), "tether")
    os.mkfifo(fifo, 0o600)
    stack.callback(os.close, os.open(fifo, os.O_RDWR))
    words = ["-c", _TETHER, fifo, config.command or "", *config.args]
    environment = child_environment(secrets) | dict(config.env)
    return stdio_client(StdioServerParameters(command="/bin/sh", args=words, env=environment, cwd=cwd), errors)  # type: ignore[arg-type]


def _describe(error: Exception) -> str:
    cause = first_cause(error)
    return str(cause).partition("\n")[0][:300].rstrip(".") or type(cause).__name__
