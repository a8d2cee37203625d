"""A session's MCP servers. They start beside everything else, and their tools appear when they are ready."""

import hashlib
import importlib
import logging
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from midcourse.core.content import Block
from midcourse.core.errors import Refused
from midcourse.tools.mcp.config import ServerConfig

if TYPE_CHECKING:
    from midcourse.tools.mcp.connection import Connection

PREFIX = "mcp__"
HEAD_START = 2.5
"""Seconds after they are started for which a session's first request waits for them."""
LONGEST_NAME = 64


@dataclass(frozen=True)
class McpTool:
    server: str
    name: str
    connection: "Connection"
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
        await anyio.to_thread.run_sync(importlib.import_module, "midcourse.tools.mcp.connection")
        from midcourse.tools.mcp.connection import connect

        logging.getLogger("mcp").setLevel(logging.CRITICAL)  # Its failures reach the user as messages instead.

        async def keep(server: str, config: ServerConfig) -> None:
            outdated = anyio.Semaphore(0)
            try:
                async with connect(server, config, cwd, secrets, outdated.release) as connection:
                    while True:
                        self._offer(server, connection)
                        self._starting.discard(server)
                        on_change()
                        await outdated.acquire()
                        await connection.list_tools()
            except Refused as refusal:
                self.tools = {name: tool for name, tool in self.tools.items() if tool.server != server}
                self._starting.discard(server)
                on_problem(str(refusal))

        async with anyio.create_task_group() as servers:
            for server, config in self._configs.items():
                servers.start_soon(keep, server, config)
            await anyio.sleep(HEAD_START)
            self._starting.clear()
            on_change()

    def _offer(self, server: str, connection: "Connection") -> None:
        for tool in connection.tools:
            exact = f"{PREFIX}{server}__{tool.name}"
            name = re.sub(r"[^A-Za-z0-9_-]", "_", exact)
            if name != exact or len(name) > LONGEST_NAME:
                name = f"{name[: LONGEST_NAME - 7]}_{hashlib.sha256(ascii(exact).encode()).hexdigest()[:6]}"
            # The Messages API takes only a plain object at the top.
            schema = {key: value for key, value in tool.input_schema.items() if key not in ("anyOf", "oneOf", "allOf")}
            description = (tool.description or tool.name)[:2000]
            definition = {"name": name, "description": description, "input_schema": schema | {"type": "object"}}
            self.tools[name] = McpTool(server, tool.name, connection, definition)
