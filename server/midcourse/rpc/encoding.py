"""Our types as JSON, with the camelCase keys of the wire."""

import json
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

from midcourse.core.view import wire_name


@cache
def _keys(kind: Any) -> list[tuple[str, str]]:
    names = [each.name for each in fields(kind)] if is_dataclass(kind) else kind.model_fields
    return [(wire_name(name), name) for name in names]


def _fields(value: Any) -> dict[str, Any]:
    return {key: getattr(value, name) for key, name in _keys(type(value))}  # type: ignore[arg-type]


_ENCODER = json.JSONEncoder(default=_fields, ensure_ascii=False, separators=(",", ":"), check_circular=False)


def to_json(value: object) -> bytes:
    """A file name that is not UTF-8 gets a `?`, as some clients cannot parse a lone surrogate."""
    return _ENCODER.encode(value).encode(errors="replace")
