"""A connection to a server. It blocks and imports little, so that `steer` can sit on a hotkey."""

import itertools
import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Self

from midcourse.core.errors import Refused
from midcourse.rpc.framing import BadFrame, Frames, frame
from midcourse.rpc.mirror import Json, Mirror

SESSIONLESS = ("open", "sessions")


class Lost(Refused):
    """The server has gone."""


def result_of(answer: Json) -> Any:
    if "error" in answer:
        raise Refused(answer["error"]["message"])
    return answer["result"]


class Client:
    """Reads from and writes to two descriptors. `release` closes them, and `gone` is what to say if the server does."""

    def __init__(self, incoming: int, outgoing: int, release: Callable[[], object], gone: str) -> None:
        self._incoming, self._outgoing, self._release, self._gone = incoming, outgoing, release, gone
        self._frames = Frames()
        self._ids = itertools.count(1)
        self._waiting: dict[int, Callable[[Json], object]] = {}
        self._in_step = False
        self.session_id = ""
        self.role = ""
        self.view: Mirror
        """The session's view, after `follow`."""
        self.on_change: Callable[[Json | None], object] = lambda update: None
        """Gets each update once it is applied, or None when the whole view was replaced."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._release()

    def fileno(self) -> int:
        return self._incoming

    def greet(self, name: str, workspace: str, options: Mapping[str, Any]) -> None:
        """`workspace` is a URI. The audit log records `name`."""
        params = {"capabilities": {}, "processId": os.getpid(), "rootUri": workspace, "clientInfo": {"name": name}}
        self._call(lambda then: self._request("initialize", params | {"initializationOptions": dict(options)}, then))
        self._write({"method": "initialized", "params": {}})

    def open(self, session_id: str | None = None) -> Self:
        opened = self.ask("open", sessionId=session_id)
        self.session_id, self.role = opened["sessionId"], opened["role"]
        return self

    def follow(self) -> Mirror:
        self._call(self.refresh)
        return self.view

    def ask(self, name: str, /, **params: Any) -> Any:
        return self._call(lambda then: self.send(name, params, then))

    def send(self, name: str, params: Json, then: Callable[[Json], object] = lambda answer: None) -> None:
        """Params that are None are left out. `pump` calls `then` with the answer."""
        params = params if name in SESSIONLESS else {"sessionId": self.session_id} | params
        self._request(f"midcourse/{name}", {key: value for key, value in params.items() if value is not None}, then)

    def pump(self) -> None:
        """Wait for the server to say something, and act on it."""
        try:
            data = os.read(self._incoming, 1 << 20)
        except ConnectionError:
            data = b""
        if not data:
            raise Lost(self._gone)
        for body in self._frames.feed(data):
            if isinstance(body, BadFrame):
                raise Lost(self._gone)
            message = json.loads(body)
            if message.get("method") == "midcourse/update":
                self._take(message["params"])
            elif "method" not in message and (then := self._waiting.pop(message["id"], None)):
                then(message)

    def _take(self, update: Json) -> None:
        if not self._in_step:
            return  # The view that is on its way includes it.
        if self.view.apply(update):
            self.on_change(update)
        else:
            self.refresh()

    def refresh(self, then: Callable[[Json], object] = lambda answer: None) -> None:
        """Ask for the whole view, without waiting for it."""

        def replace(answer: Json) -> None:
            self.view, self._in_step = Mirror(result_of(answer)), True
            self.on_change(None)
            then(answer)

        self._in_step = False
        self.send("state", {}, replace)

    def _call(self, request: Callable[[Callable[[Json], object]], None]) -> Any:
        answers: list[Json] = []
        request(answers.append)
        while not answers:
            self.pump()
        return result_of(answers[0])

    def _request(self, method: str, params: Json, then: Callable[[Json], object]) -> None:
        request_id = next(self._ids)
        self._waiting[request_id] = then
        self._write({"id": request_id, "method": method, "params": params})

    def _write(self, message: Json) -> None:
        data = memoryview(frame(json.dumps({"jsonrpc": "2.0"} | message).encode()))
        with suppress(ConnectionError):  # `pump` reports it.
            while data:
                data = data[os.write(self._outgoing, data) :]
