"""The protocol's lines of JSON. The library's own reader has no size limit, and some bad lines end it for good."""

import asyncio
import json
import re
from collections.abc import Callable
from contextlib import suppress
from types import NoneType
from typing import Any

from acp import RequestError

from midcourse.core.limits import MAX_FRAME_BYTES, MAX_FRAME_VALUES
from midcourse.core.unparsed import has_more_values, id_in

Json = dict[str, Any]
PARSE_ERROR, INVALID_REQUEST = -32700, -32600
_TOO_LARGE = f"The message is over the limit of {MAX_FRAME_BYTES >> 20} MB. Send less, or name large files instead."
_ANSWER = re.compile(rb'\s*\{[^{]{0,200}?"(?:result|error)"\s*:')


class BadLine(RequestError):
    def __init__(self, code: int, cause: str, line: bytes = b"") -> None:
        super().__init__(code, cause)
        self.id, self.is_answer = id_in(line), bool(_ANSWER.match(line))


class Lines:
    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, on_sent: Callable[[Json], None]
    ) -> None:
        self._reader, self._writer, self._on_sent = reader, writer, on_sent

    async def send(self, message: Json) -> None:
        if self._writer.is_closing():
            raise ConnectionError("The editor has gone.")
        self._writer.write(json.dumps(message, separators=(",", ":")).encode() + b"\n")
        self._on_sent(message)
        await self._writer.drain()

    async def receive(self) -> Json | None:
        while True:
            try:
                if not (line := await self._line()):
                    return None
                if not line.isspace():
                    return _checked(line)
            except BadLine as bad:
                error = {"jsonrpc": "2.0", "id": bad.id, "error": bad.to_error_obj()}
                if bad.is_answer:
                    return error  # A request of ours must not wait for ever.
                with suppress(ConnectionError):
                    await self.send(error)

    async def close(self) -> None:
        """The pipes belong to the process."""

    async def _line(self) -> bytes:
        pieces, size, ended = [], 0, False
        while not ended:
            try:
                piece, ended = await self._reader.readuntil(), True
            except asyncio.LimitOverrunError as overrun:
                piece = await self._reader.readexactly(overrun.consumed)
            except asyncio.IncompleteReadError as end:
                piece, ended = end.partial, True
            if size <= MAX_FRAME_BYTES:
                pieces.append(piece)
            size += len(piece)
        if size > MAX_FRAME_BYTES:
            raise BadLine(INVALID_REQUEST, _TOO_LARGE, pieces[0])
        return b"".join(pieces)


def _checked(line: bytes) -> Json:
    if has_more_values(line, MAX_FRAME_VALUES):
        raise BadLine(INVALID_REQUEST, f"The message holds over {MAX_FRAME_VALUES:,} values. Send less.", line)
    try:
        message = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise BadLine(PARSE_ERROR, f"The message is not valid JSON: {error}.", line) from None
    if not isinstance(message, dict) or type(message.get("id")) not in (int, str, NoneType):
        raise BadLine(INVALID_REQUEST, "A message must be one JSON object, whose id is a number or a string.")
    is_answer = "method" not in message and ("result" in message or isinstance(message.get("error"), dict))
    if not (is_answer or isinstance(message.get("method"), str)):
        raise BadLine(INVALID_REQUEST, "A message needs a method, a result or an error.", line)
    return message
