"""The parts that a scripted reply is made of."""

import json
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Say:
    text: str


@dataclass(frozen=True, slots=True)
class Think:
    text: str


@dataclass(frozen=True, slots=True)
class Call:
    id: str
    name: str
    json_text: str


@dataclass(frozen=True, slots=True)
class Cut:
    pass


@dataclass(frozen=True, slots=True)
class StreamError:
    type: str


class Hold:
    """The stream stops here until `release()` is called or the client hangs up."""

    def __init__(self) -> None:
        self.reached = threading.Event()
        self.aborted = threading.Event()
        self._lock = threading.Lock()
        self._released = False
        self._wakers: list[Callable[[], object]] = []

    def release(self) -> None:
        with self._lock:
            self._released = True
            for wake in self._wakers:
                wake()

    async def wait(self, timeout: float = 30) -> None:
        """Wait until the stream has reached this point."""
        import asyncio

        if not await asyncio.to_thread(self.reached.wait, timeout):
            raise TimeoutError(f"No stream reached the hold within {timeout} s.")

    @contextmanager
    def on_release(self, wake: Callable[[], object]) -> Iterator[None]:
        with self._lock:
            self._wakers.append(wake)
            if self._released:
                wake()
        try:
            yield
        finally:
            with self._lock:
                self._wakers.remove(wake)


Part = Say | Think | Call | Hold | Cut | StreamError


@dataclass(frozen=True, slots=True)
class Script:
    """One reply. `delay` is the time in seconds between its chunks."""

    parts: Sequence[Part]
    stop_reason: str | None = None
    input_tokens: int | None = None
    delay: float = 0


@dataclass(frozen=True, slots=True)
class Failure:
    """An HTTP error. `type` and `message` default to what the API sends with that status."""

    status: int
    retry_after: float | None = None
    message: str | None = None
    type: str | None = None
    details: dict[str, Any] | None = None
    headers: dict[str, str] | None = None


def say(text: str) -> Say:
    return Say(text)


def think(text: str) -> Think:
    """A thinking block, whose signature covers the request that it answers."""
    return Think(text)


def call(name: str, /, id: str | None = None, **input: Any) -> Call:
    return raw_call(name, json.dumps(input), id)


def raw_call(name: str, json_text: str, id: str | None = None) -> Call:
    """A call whose input is sent as given, valid or not."""
    return Call(f"toolu_{os.urandom(8).hex()}" if id is None else id, name, json_text)


def cut() -> Cut:
    """The body ends here, with no `message_stop`."""
    return Cut()


def stream_error(type: str = "overloaded_error") -> StreamError:
    return StreamError(type)
