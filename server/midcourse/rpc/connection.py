"""One client's JSON-RPC stream. pygls handles standard LSP; `midcourse/` messages go to a handler of ours.

They bypass pygls so that every request gets an answer, none is cancelled halfway and they start in the order sent.
"""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from functools import cache, partial
from types import NoneType
from typing import Any

import anyio
from anyio.abc import TaskGroup
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.protocol import default_converter

from midcourse import __version__
from midcourse.core.errors import Refused
from midcourse.core.limits import MAX_FRAME_BYTES, MAX_FRAME_VALUES
from midcourse.core.unparsed import has_more_values, id_in
from midcourse.rpc.encoding import to_json
from midcourse.rpc.framing import BadFrame, Frames, frame

PREFIX = "midcourse/"
PARSE_ERROR, INVALID_REQUEST, UNKNOWN_METHOD, INVALID_PARAMS, INTERNAL = -32700, -32600, -32601, -32602, -32603
NOT_INITIALIZED, REFUSED = -32002, -32803
BEHIND = 4 * 1024 * 1024
"""Unread bytes at which a client is sent no more updates until it has caught up."""
HOPELESS = 64 * BEHIND

Handler = Callable[[str, Any], Awaitable[object]]
log = logging.getLogger(__name__)
_shared_converter = cache(default_converter)


class Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        writer.transport.set_write_buffer_limits(BEHIND, 0)
        self.lsp = LanguageServer(
            "midcourse", __version__, types.TextDocumentSyncKind.Full, converter_factory=_shared_converter
        )
        self.lsp.protocol.set_writer(self, include_headers=False)
        self.initialization: dict[str, Any] | None = None
        """The params of `initialize`, once it has succeeded."""
        self.admit: Callable[[dict[str, Any]], object] = lambda params: None
        """May refuse an `initialize`, which ends the connection."""
        self.shut_down = False
        self._ended = False
        self._unanswered: set[anyio.Event] = set()

    def write(self, data: bytes) -> None:
        if self._writer.transport.get_write_buffer_size() > HOPELESS:
            self._writer.transport.abort()
        if not self._writer.is_closing():
            self._writer.write(frame(data))

    def close(self) -> None:
        self._ended = True
        self._reader.feed_eof()

    def notify(self, method: str, params: object) -> None:
        self.write(to_json({"jsonrpc": "2.0", "method": method, "params": params}))

    @property
    def is_behind(self) -> bool:
        return self._writer.transport.get_write_buffer_size() > BEHIND

    async def catch_up(self) -> None:
        await self._writer.drain()

    def supports(self, *path: str) -> bool:
        value: Any = (self.initialization or {}).get("capabilities")
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value is True

    async def serve(self, tasks: TaskGroup, handle: Handler) -> None:
        """Until the client goes. Requests run in `tasks`, so that one under way is finished even then."""
        frames = Frames(MAX_FRAME_BYTES)
        try:
            while not self._ended and (data := await self._reader.read(1 << 20)):
                for each in frames.feed(data):
                    if isinstance(each, BadFrame):
                        self._fail(each.request_id, INVALID_REQUEST, each.cause)
                    elif not self._ended:
                        self._receive(each, tasks, handle)
        except ConnectionError:
            pass

    async def answered(self) -> None:
        for each in list(self._unanswered):
            await each.wait()

    def _receive(self, body: bytes, tasks: TaskGroup, handle: Handler) -> None:
        if has_more_values(body, MAX_FRAME_VALUES):
            cause = f"The message holds over {MAX_FRAME_VALUES:,} values. Send less at a time."
            return self._fail(id_in(body), INVALID_REQUEST, cause)
        try:
            message = json.loads(body)
        except (ValueError, RecursionError) as error:
            return self._fail(None, PARSE_ERROR, f"The message is not valid JSON: {error}.")
        if not isinstance(message, dict) or type(message.get("id", 0)) not in (int, str, NoneType):
            return self._fail(
                None, INVALID_REQUEST, "A message must be one JSON object, whose id is a number or a string."
            )
        method, request_id = message.get("method"), message.get("id")
        is_answer = method is None and ("result" in message or "error" in message)
        if message.get("jsonrpc") != "2.0" or not (isinstance(method, str) or is_answer):
            return self._fail(request_id, INVALID_REQUEST, 'A message needs "jsonrpc": "2.0" and a method.')
        if method == "exit":
            self._ended = True
        elif method is not None and (problem := self._out_of_turn(method)):
            if request_id is not None:
                self._fail(request_id, *problem)
        elif method and (method.startswith(PREFIX) or method == "shutdown"):
            self.shut_down |= method == "shutdown"
            self._unanswered.add(answered := anyio.Event())
            tasks.start_soon(self._answer, request_id, partial(handle, method, message.get("params")), answered)
        elif method != "$/cancelRequest":
            self._pass_to_pygls(message)
        return None

    def _out_of_turn(self, method: str) -> tuple[int, str] | None:
        if self.shut_down:
            return INVALID_REQUEST, "The server has been shut down. Start a new one."
        if self.initialization is None:
            return None if method == "initialize" else (NOT_INITIALIZED, "Send initialize first.")
        return (INVALID_REQUEST, "initialize was already sent.") if method == "initialize" else None

    def _pass_to_pygls(self, message: dict[str, Any]) -> None:
        method, request_id, protocol = message.get("method"), message.get("id"), self.lsp.protocol
        is_request = method is not None and request_id is not None
        if is_request and method != "initialize":
            return self._fail(request_id, UNKNOWN_METHOD, f"There is no method {method!r:.100}. See protocol.md.")
        try:
            structured = protocol.structure_message(message)
            if is_request:
                self.admit(message["params"])
                self.initialization = message["params"]
                if general := structured.params.capabilities.general:
                    general.position_encodings = None  # Our edits count in UTF-16, which every client must take.
            protocol.handle_message(structured)
        except Refused as refusal:
            self._fail(request_id, REFUSED, str(refusal))
            self._ended = True
        except (JsonRpcException, KeyError):
            if is_request:
                self._fail(
                    request_id, INVALID_PARAMS, "The params of initialize are not LSP's; capabilities is required."
                )
        return None

    async def _answer(
        self, request_id: int | str | None, work: Callable[[], Awaitable[object]], answered: anyio.Event
    ) -> None:
        try:
            result = await work()
            if request_id is not None:
                self.write(to_json({"jsonrpc": "2.0", "id": request_id, "result": result}))
        except Exception as error:
            code, cause = _explain(error)
            if request_id is None:
                log.warning("%s", cause)
            else:
                self._fail(request_id, code, cause)
        finally:
            answered.set()
            self._unanswered.remove(answered)

    def _fail(self, request_id: int | str | None, code: int, cause: str) -> None:
        self.write(to_json({"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": cause}}))


def _explain(error: Exception) -> tuple[int, str]:
    if isinstance(error, JsonRpcException):
        return error.code, error.message
    if isinstance(error, Refused):
        return REFUSED, str(error)
    log.error("A request failed", exc_info=error)
    return INTERNAL, f"Midcourse met a fault of its own ({type(error).__name__}). The server's log has more."
