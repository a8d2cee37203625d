"""Events to and from JSON."""

import json
from functools import cache
from typing import TYPE_CHECKING

from midcourse.core.errors import Refused
from midcourse.core.events import Event

if TYPE_CHECKING:
    from pydantic import TypeAdapter

_KINDS = {kind.__name__: kind for kind in Event.__subclasses__()}


def _fields(value: object) -> dict[str, object]:
    return {name: getattr(value, name) for name in value.__match_args__}  # type: ignore[attr-defined]


# The standard encoder keeps lone surrogates, which stand for the bytes of file names that are not UTF-8.
encode = json.JSONEncoder(default=_fields, separators=(",", ":")).encode


def decode(kind: str, data: str) -> Event:
    # Pydantic's own parser is faster, but refuses lone surrogates.
    return _adapter(kind).validate_python(json.loads(data)) if "\\ud" in data else _adapter(kind).validate_json(data)


@cache
def _adapter(kind: str) -> "TypeAdapter[Event]":
    from pydantic import TypeAdapter

    if kind not in _KINDS:
        raise Refused(f"This session holds an event ({kind}) from a newer Midcourse. Upgrade to open it.")
    return TypeAdapter(_KINDS[kind])
