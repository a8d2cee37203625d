"""The way to a model. Importing this is quick: the SDK, which is not, is loaded on a thread."""

import gc
import threading
from contextlib import suppress
from http import HTTPStatus
from typing import TYPE_CHECKING, Self

import anyio
import anyio.to_thread

from midcourse.model.lazy_sdk import load_lazily
from midcourse.model.traits import Traits, traits_from_api, traits_from_name, traits_from_refusal
from midcourse.model.types import Endpoint, ModelError, OnText, Reply, Request

if TYPE_CHECKING:
    from midcourse.model.sdk import Api

__all__ = ["Endpoint", "Model", "ModelError", "Reply", "Request", "preload"]

# Anthropic's API sends pings. Another server may be silent for as long as it takes to read the prompt on a CPU.
_STALL_SECONDS = 300
_STALL_SECONDS_ELSEWHERE = 900

_loading = threading.Lock()
_loaded = threading.Event()


def preload() -> None:
    """Import the SDK. Blocks for most of a second the first time."""
    with _loading:
        if _loaded.is_set():
            return
        # The SDK's thousands of classes are never garbage. Left in the collector's sight, they slow the import
        # and make each full collection a pause many times longer than a steer.
        collecting = gc.isenabled()
        gc.disable()
        try:
            load_lazily()
            import midcourse.model.sdk  # noqa: F401

            gc.freeze()
        finally:
            if collecting:
                gc.enable()
        _loaded.set()


class Model:
    """One endpoint's models. Several requests may be open at once."""

    def __init__(self, endpoint: Endpoint, stall_seconds: float | None = None) -> None:
        self._endpoint = endpoint
        self._stall_seconds = stall_seconds or (_STALL_SECONDS if endpoint.hosted else _STALL_SECONDS_ELSEWHERE)
        self._api: Api | None = None
        self._connecting = threading.Lock()
        self._traits: dict[str, Traits] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._api:
            with anyio.CancelScope(shield=True):
                await self._api.close()

    async def warm(self, model: str) -> None:
        """Get ready for the first request. Whatever fails here is reported by that request."""
        with suppress(Exception):
            api = await self._ready()
            await api.rehearse()
            # Other servers may lack the Models API, and are sent nothing but the requests themselves.
            if self._endpoint.hosted and model not in self._traits:
                self._traits[model] = traits_from_api(await api.look_up(model), traits_from_name(model))

    async def ask(self, request: Request, on_text: OnText) -> Reply:
        """One attempt, which raises ModelError. Cancelling it closes the connection."""
        api = await self._ready()
        traits = self._traits_of(request.model)
        try:
            return await api.ask(request, traits, on_text)
        except ModelError as error:
            if error.status != HTTPStatus.BAD_REQUEST or (learned := traits_from_refusal(str(error), traits)) == traits:
                raise
            self._traits[request.model] = learned
            if error.kind != "fatal":
                raise
            message = f"{request.model} does not accept an optional setting here. Try again: it is now left out."
            raise ModelError(message, "transient", retry_after=0) from None

    def context_window(self, model: str) -> int:
        """The best that is known now: from a refusal, the Models API, or the model's name."""
        return self._traits_of(model).context_window

    def _traits_of(self, model: str) -> Traits:
        return self._traits.get(model) or traits_from_name(model)

    async def _ready(self) -> "Api":
        return self._api or await anyio.to_thread.run_sync(self._connect, abandon_on_cancel=True)

    def _connect(self) -> "Api":
        if problem := self._endpoint.problem():
            raise ModelError(problem, "fatal")
        preload()
        from midcourse.model.sdk import Api

        with self._connecting:
            self._api = self._api or Api(self._endpoint, self._stall_seconds)
            return self._api
