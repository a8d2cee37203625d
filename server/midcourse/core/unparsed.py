"""What can be told of a JSON-RPC message that is too large or too broken to parse."""

import json
import re
from itertools import islice

_REQUEST_ID = re.compile(rb'\{[^{]{0,200}?"id"\s*:\s*(\d{1,18}|"[\w-]{1,64}")')
_VALUE = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[\[{]|[^\s"\[\]{},:]++')


def id_in(body: bytes | bytearray) -> int | str | None:
    """That of a request which cannot be parsed, where its start shows it."""
    found = _REQUEST_ID.match(body, max(body.find(b"{"), 0))
    return None if found is None else json.loads(found[1].lstrip(b"0") or b"0")


def has_more_values(body: bytes, limit: int) -> bool:
    """Counted without parsing, as millions of small values would take thirty times their size in memory."""
    return len(body) > limit and next(islice(_VALUE.finditer(body), limit, None), None) is not None
