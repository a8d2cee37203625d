"""Reading configuration files, before any key is checked. Trust needs this too, so it imports little."""

import hashlib
import json
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from midcourse.core.errors import Refused
from midcourse.workspace.sandbox.places import MCP_FILE, PROJECT_FILE
from midcourse.workspace.text import decode

__all__ = ["HARMLESS_KEYS", "MCP_FILE", "PROJECT_FILE", "USER_FILE", "FolderConfig", "read_toml"]

USER_FILE = "config.toml"
MAX_CONFIG_BYTES = 1024 * 1024

HARMLESS_KEYS = frozenset({"model", "effort", "contextWindow", "supervisorModel"})
"""What any folder may set. Every other key, a future one too, is a matter of trust."""


@dataclass(frozen=True)
class FolderConfig:
    """A folder's own files, read once so that what is checked for trust is what is used."""

    project: dict[str, Any]
    mcp: dict[str, Any]

    @classmethod
    def read(cls, workspace: Path) -> "FolderConfig":
        return cls(read_toml(workspace / PROJECT_FILE), _read(workspace / MCP_FILE, "JSON", json.loads))

    @property
    def fingerprint(self) -> str:
        """Changes with the values that need trust, and not with comments, order or layout."""
        sensitive = {key: value for key, value in self.project.items() if key not in HARMLESS_KEYS}
        return hashlib.sha256(json.dumps([sensitive, self.mcp], sort_keys=True, default=str).encode()).hexdigest()


def read_toml(path: Path) -> dict[str, Any]:
    return _read(path, "TOML", tomllib.loads)


def _read(path: Path, language: str, parse: Callable[[str], Any]) -> dict[str, Any]:
    try:
        if not path.exists():
            return {}
        if not path.is_file() or path.stat().st_size > MAX_CONFIG_BYTES:
            raise Refused(f"{path} must be a file of at most 1 MB. Shorten or remove it.")
        text = decode(path.read_bytes()).plain
        values = parse(text) if text.strip() else {}
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}. Make it readable or remove it.") from None
    except (ValueError, RecursionError) as error:
        raise Refused(f"{path} is not valid {language}: {error}. Correct it and try again.") from None
    if not isinstance(values, dict):
        raise Refused(f'{path} must hold an object, such as {{"mcpServers": {{}}}}.')
    return values
