"""The scripted model: it checks each request as the real API would, then plays the next reply."""

import json
import threading
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, Self

from midcourse.core.content import Turn
from midcourse.model.scripted.events import Event, events
from midcourse.model.scripted.prompt import Prefix, PromptCache, prefixes
from midcourse.model.scripted.received import Received
from midcourse.model.scripted.rules import violation
from midcourse.model.scripted.script import Failure, Hold, Part, Script, say
from midcourse.model.scripted.wire import Connection, Listener

__all__ = ["Received", "ScriptedModel"]

Responder = Callable[[Received], Sequence[Part] | Script | Failure]


class ScriptedModel:
    """Serves at `url` while it is entered. A rejected request is recorded, and uses up no reply."""

    def __init__(self, api_key: str | None = None, context_limit: int | None = None, name: str = "scripted") -> None:
        self.api_key = api_key
        self.context_limit = context_limit
        self.respond: Responder = lambda request: [say("Done.")]
        """Asked when no reply is queued."""
        self.requests: list[Received] = []
        self.rejections: list[str] = []
        """The invalid requests. A wrong key or a prompt over `context_limit` is not the client's fault."""
        self._name = name
        self._queue: deque[Script | Failure] = deque()
        self._cache = PromptCache()
        self._turns: list[Turn] = []
        self._arrival = threading.Condition()

    def __enter__(self) -> Self:
        self._listener = Listener(self._name, self._answer)
        self.url = f"http://127.0.0.1:{self._listener.port}"
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.close()

    def reply(
        self, *parts: Part, stop_reason: str | None = None, input_tokens: int | None = None, delay: float = 0
    ) -> None:
        self._queue.append(Script(parts, stop_reason, input_tokens, delay))

    def fail(
        self,
        status: int,
        retry_after: float | None = None,
        message: str | None = None,
        type: str | None = None,
        details: dict[str, Any] | None = None,
    ) -> None:
        self._queue.append(Failure(status, retry_after, message, type, details))

    def wait_for_request(self, number: int, timeout: float = 30) -> Received:
        """The request of that number, counting from 1."""
        with self._arrival:
            if not self._arrival.wait_for(lambda: len(self.requests) >= number, timeout):
                raise TimeoutError(
                    f"Request {number} did not come within {timeout} s: "
                    f"{len(self.requests)} came, and these were rejected: {self.rejections}"
                )
            return self.requests[number - 1]

    async def request(self, number: int, timeout: float = 30) -> Received:
        import asyncio

        return await asyncio.to_thread(self.wait_for_request, number, timeout)

    def body_of(self, request: Received) -> dict[str, Any] | None:
        """The request in the Messages API's own form, or None for an unknown path. A cloud's dialect overrides it."""
        return request.body if request.path.partition("?")[0] == "/v1/messages" else None

    def frame(self, event: Event) -> bytes:
        return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()

    def _answer(self, connection: Connection, data: bytes, at: float) -> None:
        headers = {name.lower(): value for name, value in connection.headers.items()}
        try:
            sent = json.loads(data)
        except ValueError as error:
            return connection.fail(self._reject(f"The request body is not valid JSON: {error}"))
        request = Received(sent, len(data), at, connection.path, headers, connection.client_address[1])
        if (body := self.body_of(request)) is None:
            return connection.fail(Failure(404))

        # The reply is chosen before the request is announced, so one queued after a wait is for the next request.
        with self._arrival:
            prompt = self._admit(body, headers)
            queued = self._queue.popleft() if self._queue and not isinstance(prompt, Failure) else None
            respond = self.respond
            self.requests.append(request)
            self._arrival.notify_all()
        if isinstance(prompt, Failure):
            return connection.fail(prompt)
        reply = queued or self._improvise(respond, request)
        if isinstance(reply, Failure):
            return connection.fail(reply)
        return self._play(connection, reply, body["model"], prompt)

    def _admit(self, body: dict[str, Any], headers: dict[str, str]) -> list[Prefix] | Failure:
        key = headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer ")
        if self.api_key is not None and key != self.api_key:
            return Failure(401, message="invalid API key")
        if problem := violation(body):
            return self._reject(problem)
        if not body.get("stream"):
            return self._reject("stream: the scripted model only streams")
        self._share(body["messages"])
        prompt = prefixes(body)
        if self.context_limit is not None and prompt[-1].tokens > self.context_limit:
            return Failure(400, None, f"prompt is too long: {prompt[-1].tokens} tokens > {self.context_limit} maximum")
        return prompt

    def _share(self, turns: list[Turn]) -> None:
        """Every request is kept, and repeats the history: unshared, a long run's would fill the memory."""
        for at, (earlier, turn) in enumerate(zip(self._turns, turns, strict=False)):
            if earlier == turn:
                turns[at] = earlier
        self._turns = turns

    def _reject(self, problem: str) -> Failure:
        self.rejections.append(problem)
        return Failure(400, message=problem)

    def _improvise(self, respond: Responder, request: Received) -> Script | Failure:
        try:
            reply = respond(request)
        except Exception:
            return self._reject(f"The script failed:\n{traceback.format_exc()}")
        return reply if isinstance(reply, Script | Failure) else Script(reply)

    def _play(self, connection: Connection, script: Script, model: str, prompt: list[Prefix]) -> None:
        usage = self._cache.usage(prompt) if script.input_tokens is None else {"input_tokens": script.input_tokens}
        try:
            connection.stream(events(script, model, prompt[-1], usage), script.delay, self.frame)
        except ConnectionError:
            for part in script.parts:
                if isinstance(part, Hold):
                    part.aborted.set()
            raise
