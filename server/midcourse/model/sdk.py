"""The SDK's clients, used by their cheapest public route: a ready body in, plain dictionaries out.

`messages.create` would walk the whole history and build a pydantic model for every event.
"""

import ssl
from contextlib import suppress
from typing import Any, TypeAlias, cast
from urllib.parse import quote

import anthropic
import anyio
import httpx2
from anthropic import AsyncAnthropic
from pydantic_core import from_json

from midcourse.model import failures
from midcourse.model.body import build_body, encode
from midcourse.model.reply import ReplyBuilder
from midcourse.model.spare import Spare
from midcourse.model.traits import Traits, claude_version
from midcourse.model.types import Endpoint, ModelError, OnText, Reply, Request, TextKind

# Given no key, the SDK would look in the environment and in a profile on disk.
PLACEHOLDER_KEY = "no-key"
MAX_REQUEST_BYTES = 32_000_000

_CONNECT_SECONDS = 10
_LOOK_UP_SECONDS = 5
_DRAIN_SECONDS = 1
# A step often takes longer than the default of 5 s, and a new connection costs a TLS handshake.
_KEEPALIVE_SECONDS = 120
_REHEARSAL_URL = "http://rehearsal.invalid"
_OLDER_BEDROCK_VERSION = "bedrock-2023-05-31"

# In quotes, as naming a cloud's client loads the whole SDK.
Client: TypeAlias = "AsyncAnthropic | anthropic.AsyncAnthropicBedrock | anthropic.AsyncAnthropicVertex"
Stream = anthropic.AsyncStream[object]


class Api:
    """Constructing one blocks, so do it on a thread."""

    def __init__(self, endpoint: Endpoint, stall_seconds: float) -> None:
        self._endpoint = endpoint
        self._llama_cpp = False
        try:
            http_client = _http_client(endpoint, stall_seconds)
            self._client, self._spare = _client(endpoint, http_client), Spare(http_client)
        except Exception as error:
            raise failures.explain(error, endpoint, "") from None

    async def close(self) -> None:
        await self._client.close()

    async def rehearse(self) -> None:
        """Pay for what the SDK sets up on its first request, with one that never leaves the process."""
        if self._endpoint.provider == "anthropic":
            async with await self._post(_REHEARSAL_URL, b"{}") as stream:
                await anext(stream, None)

    async def look_up(self, model: str) -> dict[str, Any]:
        path = f"/v1/models/{quote(model, safe='')}"
        info = await self._client.get(path, cast_to=object, options={"timeout": _LOOK_UP_SECONDS})
        return cast(dict[str, Any], info)

    async def ask(self, request: Request, traits: Traits, on_text: OnText) -> Reply:
        body = build_body(request, traits, results_apart=self._llama_cpp)
        if self._endpoint.provider == "bedrock" and not _is_recent(request.model):
            body["anthropic_version"] = _OLDER_BEDROCK_VERSION
        if len(content := encode(body)) > MAX_REQUEST_BYTES:
            raise failures.too_large(len(content))
        try:
            stream = await self._post("/v1/messages", content)
        except Exception as error:
            raise failures.explain(error, self._endpoint, request.model) from None
        builder = ReplyBuilder()
        try:
            return await self._gather(stream, builder, request, on_text)
        except BaseException:
            if builder.usage.total:
                request.on_unfinished(builder.usage)
            raise

    async def _gather(self, stream: Stream, builder: ReplyBuilder, request: Request, on_text: OnText) -> Reply:
        async with stream, self._spare.beside(stream.response.url):
            self._llama_cpp = stream.response.headers.get("server", "").startswith("llama.cpp")
            while not builder.complete:
                if words := await self._read(stream, builder, request.model):
                    on_text(*words)
            # Reading to the end keeps the connection for the next request. llama.cpp drops connections that are reused.
            if not self._llama_cpp:
                with anyio.move_on_after(_DRAIN_SECONDS), suppress(Exception):
                    await anext(stream, None)
        try:
            return builder.finish(request)
        except TypeError as error:
            raise failures.garbled(error, self._endpoint) from None

    async def _read(self, stream: Stream, builder: ReplyBuilder, model: str) -> tuple[TextKind, str] | None:
        try:
            return builder.feed(cast(dict[str, Any], await anext(stream)))
        except StopAsyncIteration:
            if stream.response.headers.get("content-type", "").startswith(("text/html", "application/json")):
                raise failures.not_the_api(self._endpoint) from None
            raise ModelError(f"The reply from {self._endpoint.label} was cut short. Try again.", "transient") from None
        except anthropic.APIError as error:
            raise failures.explain(error, self._endpoint, model) from None
        except Exception as error:
            raise failures.garbled(error, self._endpoint) from None

    async def _post(self, url: str, content: bytes) -> Stream:
        # The clouds' clients move the model from the body into the path, so they need it as a dictionary.
        payload = {"content": content} if self._endpoint.provider == "anthropic" else {"body": from_json(content)}
        return await self._client.post(url, cast_to=object, stream=True, stream_cls=Stream, **cast(Any, payload))


def _is_recent(model: str) -> bool:
    """Whether Bedrock is known to take the SDK's own API version for it. A profile's ARN names no model."""
    claude = claude_version(model)
    return claude is not None and claude[1] >= (4, 7)


def _http_client(endpoint: Endpoint, stall_seconds: float) -> httpx2.AsyncClient:
    plain = (endpoint.url or "").startswith("http://")
    return anthropic.DefaultAsyncHttpxClient(
        timeout=httpx2.Timeout(stall_seconds, connect=_CONNECT_SECONDS),
        limits=httpx2.Limits(max_keepalive_connections=8, keepalive_expiry=_KEEPALIVE_SECONDS),
        # The conversation goes where the user said, and to a local server without a detour through a proxy.
        follow_redirects=False,
        trust_env=not (plain and endpoint.loopback),
        # Plain HTTP has no use for the trust store, which is slow to load. An empty one trusts nobody.
        verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if plain else True,
        mounts={_REHEARSAL_URL: httpx2.MockTransport(lambda _: httpx2.Response(200, text="event: a\ndata: {}\n\n"))},
    )


def _client(endpoint: Endpoint, http_client: httpx2.AsyncClient) -> Client:
    shared: dict[str, Any] = {
        "base_url": endpoint.url,
        "http_client": http_client,
        "timeout": http_client.timeout,
        "max_retries": 0,
    }
    match endpoint.provider:
        case "anthropic":
            key = endpoint.secret or PLACEHOLDER_KEY
            # ANTHROPIC_CUSTOM_HEADERS may add a gateway's headers, but not another key. Some read only X-Api-Key.
            also = anthropic.omit if endpoint.hosted else key
            headers: dict[str, Any] = {"Authorization": f"Bearer {key}", "X-Api-Key": also}
            return AsyncAnthropic(api_key=key, default_headers=headers, **shared)
        case "bedrock":
            return anthropic.AsyncAnthropicBedrock(api_key=endpoint.secret, aws_region=endpoint.region, **shared)
        case "vertex":
            return anthropic.AsyncAnthropicVertex(
                access_token=endpoint.secret,
                region=endpoint.region or anthropic.not_given,
                project_id=endpoint.project or anthropic.not_given,
                **shared,
            )
