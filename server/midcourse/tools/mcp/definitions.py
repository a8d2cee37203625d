"""An MCP tool in the form that the Messages API takes. One that it rejects would fail every request of the session."""

import hashlib
import json
import re
from typing import Any

from jsonschema import Draft202012Validator
from mcp import types

from midcourse.core.content import Block
from midcourse.core.errors import Refused
from midcourse.tools.mcp.config import PREFIX

LONGEST_NAME = 64
LONGEST_DESCRIPTION = 2000
_CHOICES = ("anyOf", "oneOf", "allOf")
_ARGUMENT = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_SCHEMAS = Draft202012Validator(Draft202012Validator.META_SCHEMA)


def definition(server: str, tool: types.Tool) -> Block:
    """Raises `Refused` with the reason why the tool cannot be offered."""
    if tool.execution and tool.execution.task_support == "required":
        raise Refused("it runs only as an MCP task")
    description = (tool.description or tool.title or tool.name)[:LONGEST_DESCRIPTION]
    return {"name": _name(server, tool.name), "description": description, "input_schema": _schema(tool.input_schema)}


def is_for_the_model(tool: types.Tool) -> bool:
    """MCP Apps lets a server keep a tool for its own user interface."""
    match tool.meta:
        case {"ui": {"visibility": list(audience)}}:
            return "model" in audience
    return True


def _name(server: str, tool: str) -> str:
    exact = f"{PREFIX}{server}__{tool}"
    name = re.sub(r"[^A-Za-z0-9_-]", "_", exact)
    if name == exact and len(name) <= LONGEST_NAME and "__" not in f"{server}_":
        return name
    return f"{name[: LONGEST_NAME - 7]}_{hashlib.sha256(ascii((server, tool)).encode()).hexdigest()[:6]}"


def _schema(given: dict[str, Any]) -> dict[str, Any]:
    """A plain object in JSON Schema 2020-12. It may allow more than the server does, which checks the call itself."""
    schema = {key: value for key, value in given.items() if key not in (*_CHOICES, "$schema") and value is not None}
    branches = [each for key in _CHOICES if isinstance(given.get(key), list) for each in given[key]]
    arguments: dict[str, Any] = {}
    for part in (*branches, given):
        if isinstance(part, dict) and isinstance(part.get("properties"), dict):
            arguments |= part["properties"]
    if unusable := [name for name in arguments if not _ARGUMENT.fullmatch(name)]:
        raise Refused(f"the API takes no argument named {unusable[0]!r:.80}")
    schema |= {"type": "object", "properties": {name: _argument(each) for name, each in arguments.items()}}
    if not _SCHEMAS.is_valid(schema | {"properties": {}}):
        raise Refused("its input schema is not valid JSON Schema 2020-12")
    return schema


def _argument(schema: Any) -> Any:
    """One in an older dialect is only described."""
    return schema if _SCHEMAS.is_valid(schema) else {"description": json.dumps(schema, ensure_ascii=False)}
