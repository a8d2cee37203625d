"""A session's MCP servers. They start beside everything else, and their tools appear when they are ready."""

import importlib
import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from midcourse.core.content import Block
from midcourse.tools.mcp.config import ServerConfig

if TYPE_CHECKING:
    from midcourse.tools.mcp.server import Server

HEAD_START = 2.5
"""Seconds after they are started for which a session's first request waits for them."""


@dataclass(frozen=True)
class McpTool:
    server: str
    name: str
    connection: "Server"
    definition: Block


class McpServers:
    def __init__(self, configs: Mapping[str, ServerConfig]) -> None:
        self._configs = configs
        self._starting = set(configs)
        self.tools: dict[str, McpTool] = {}

    @property
    def worth_waiting_for(self) -> bool:
        return bool(self._starting)

    async def run(
        self, cwd: Path, secrets: Collection[str], on_change: Callable[[], None], on_problem: Callable[[str], None]
    ) -> None:
        if not self._configs:
            return
        await anyio.to_thread.run_sync(importlib.import_module, "midcourse.tools.mcp.server")
        from midcourse.tools.mcp.server import Server

        logging.getLogger("mcp").setLevel(logging.CRITICAL)  # Its failures reach the user as messages instead.

        def offer(server: Server) -> None:
            self.tools = {name: tool for name, tool in self.tools.items() if tool.server != server.name}
            for name, definition in server.definitions.items():
                self.tools[definition["name"]] = McpTool(server.name, name, server, definition)
            self._starting.discard(server.name)
            on_change()

        async with anyio.create_task_group() as servers:
            for name, config in self._configs.items():
                servers.start_soon(Server(name, offer, on_problem).keep, config, cwd, secrets)
            await anyio.sleep(HEAD_START)
            self._starting.clear()
            on_change()
