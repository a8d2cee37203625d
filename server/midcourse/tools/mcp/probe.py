"""Trying an MCP server once."""

from collections.abc import Collection
from pathlib import Path

from midcourse.tools.mcp.config import ServerConfig
from midcourse.tools.mcp.connection import connect


async def probe(name: str, server: ServerConfig, cwd: Path, secrets: Collection[str]) -> list[str]:
    """The names of its tools. Raises `Refused` with the cause."""
    async with connect(name, server, cwd, secrets) as connection:
        return [tool.name for tool in connection.tools]
