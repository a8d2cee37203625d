"""HTTP on loopback: a thread a connection, and streams that notice when the client hangs up."""

import json
import selectors
import socket
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

from midcourse.model.scripted.events import Event
from midcourse.model.scripted.script import Failure, Hold

_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


class Connection(BaseHTTPRequestHandler):
    """Reads each POST and hands it to the listener's `answer`, which calls `fail` or `stream`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Any

    def do_POST(self) -> None:
        size = int(self.headers.get("content-length", 0))
        data = self.rfile.read(size)
        if len(data) < size:
            raise ConnectionAbortedError
        self.server.answer(self, data, time.perf_counter())

    def do_GET(self) -> None:
        self.fail(Failure(HTTPStatus.NOT_FOUND))

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def version_string(self) -> str:
        return str(self.server.name)

    def fail(self, failure: Failure) -> None:
        kind = failure.type or _ERROR_TYPES.get(failure.status, "api_error")
        error: Event = {"type": kind, "message": failure.message or kind.replace("_", " ").capitalize()}
        if failure.details:
            error["details"] = failure.details
        data = json.dumps({"type": "error", "error": error}).encode()
        self.send_response(failure.status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        if failure.retry_after is not None:
            self.send_header("retry-after", str(failure.retry_after))
        for name, value in (failure.headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def stream(self, events: Iterable[Event | Hold], delay: float, frame: Callable[[Event], bytes]) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for event in events:
            if isinstance(event, Hold):
                self._hold(event)
                continue
            if delay and event["type"] == "content_block_delta":
                self._stand(timeout=delay)
            data = frame(event)
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    def _hold(self, hold: Hold) -> None:
        bell, rope = socket.socketpair()
        with bell, rope, hold.on_release(rope.close):
            hold.reached.set()
            self._stand(bell)

    def _stand(self, *bells: socket.socket, timeout: float | None = None) -> None:
        with selectors.DefaultSelector() as selector:
            for each in (self.connection, *bells):
                selector.register(each, selectors.EVENT_READ)
            # A client says nothing during a reply, so a readable connection is a closed one.
            if any(key.fileobj is self.connection for key, _ in selector.select(timeout)):
                raise ConnectionAbortedError


class Listener:
    """Unlike `socketserver`, it does not poll, and closing it ends the open connections too."""

    def __init__(self, name: str, answer: Callable[[Connection, bytes, float], None]) -> None:
        self.name = name
        self.answer = answer
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._socket.getsockname()[1]
        self._open: set[socket.socket] = set()
        self._closing = False
        self._thread = threading.Thread(target=self._accept, name="scripted-model", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing = True
        with socket.socket() as knock:
            knock.connect_ex(("127.0.0.1", self.port))
        self._thread.join()
        self._socket.close()
        for client in self._open.copy():
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        while True:
            client, address = self._socket.accept()
            if self._closing:
                client.close()
                return
            self._open.add(client)
            threading.Thread(target=self._serve, args=(client, address), daemon=True).start()

    def _serve(self, client: socket.socket, address: tuple[str, int]) -> None:
        with client, suppress(ConnectionError):
            Connection(client, address, self)  # type: ignore[arg-type]
        self._open.discard(client)
