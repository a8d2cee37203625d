"""One MCP server for as long as its session lasts. A call that finds it gone starts it again."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import anyio
from mcp import types

from midcourse.core.content import Block
from midcourse.core.errors import Refused
from midcourse.tools.base import ToolResult
from midcourse.tools.mcp.config import ServerConfig
from midcourse.tools.mcp.connection import Connection, connect
from midcourse.tools.mcp.definitions import definition, is_for_the_model


class Server:
    def __init__(self, name: str, on_change: Callable[["Server"], None], on_problem: Callable[[str], None]) -> None:
        self.name = name
        self.definitions: dict[str, Block] = {}
        """By the server's own names. They outlast its process, so that a call can start it again."""
        self._on_change, self._on_problem = on_change, on_problem
        self._connection: Connection | None = None
        self._problem = self._left_out = ""
        self._wanted, self._tried = anyio.Event(), anyio.Event()

    async def keep(self, config: ServerConfig, cwd: Path, secrets: Collection[str]) -> None:
        while True:
            try:
                async with connect(self.name, config, cwd, secrets) as connection:
                    await self._offer(connection)
                    self._settle(connection)
                    await connection.follow_tools(self._offer)
            except Refused as refusal:
                self._problem = str(refusal)
                self._on_problem(self._problem)
                self._settle(None)
            await self._wanted.wait()

    async def call(self, tool: str, arguments: dict[str, Any]) -> ToolResult:
        """A call is never sent after a restart: the gate may have shut meanwhile, and the server's state is gone."""
        said = f"The MCP server {self.name} had stopped, so the call was not made."
        if connection := self._live():
            result = await connection.call(tool, arguments)
            if not (result.is_error and connection.lost):
                return result
            said = result.text
        if not self._live():
            self._wanted.set()
            await self._tried.wait()
        now = "It has been started again, without its earlier state." if self._live() else self._problem
        return ToolResult(f"{said} {now}", is_error=True)

    def _live(self) -> Connection | None:
        return self._connection if self._connection and not self._connection.lost else None

    def _settle(self, connection: Connection | None) -> None:
        self._connection = connection
        self._tried.set()
        self._wanted, self._tried = anyio.Event(), anyio.Event()
        self._on_change(self)

    async def _offer(self, connection: Connection) -> None:
        self.definitions, reasons = await anyio.to_thread.run_sync(_define, self.name, connection.tools)
        if (left_out := "; ".join(reasons)) not in ("", self._left_out):
            self._on_problem(f"Some tools of the MCP server {self.name} are not offered: {left_out:.1000}.")
        self._left_out = left_out
        self._on_change(self)


def _define(server: str, tools: list[types.Tool]) -> tuple[dict[str, Block], list[str]]:
    definitions, reasons = {}, []
    for tool in filter(is_for_the_model, tools):
        try:
            definitions[tool.name] = definition(server, tool)
        except Refused as reason:
            reasons.append(f"{tool.name!r:.80}, as {reason}")
    return definitions, reasons
