"""How an MCP server is reached. Quick to import, unlike the `mcp` package."""

from collections.abc import Mapping, Sequence
from typing import Protocol

PREFIX = "mcp__"
"""Starts the name of every MCP tool that the model sees."""


class ServerConfig(Protocol):
    @property
    def command(self) -> str | None: ...
    @property
    def args(self) -> Sequence[str]: ...
    @property
    def env(self) -> Mapping[str, str]: ...
    @property
    def url(self) -> str | None: ...
    @property
    def headers(self) -> Mapping[str, str]: ...
    @property
    def type(self) -> str | None: ...
