"""Every endpoint here has an explicit token and a loopback URL, so no credential chain is consulted."""

import base64
import json
import struct
import zlib

import anyio
import pytest

from midcourse.model.client import Model
from midcourse.model.scripted.script import Hold, call, say, stream_error, think
from midcourse.model.scripted.server import ScriptedModel
from midcourse.model.types import Endpoint
from tests.model.helpers import KEY, MODEL, TASK, answered, ask, failure, text
from tests.support.product import PATIENCE

boto3 = pytest.importorskip("boto3")
google_auth = pytest.importorskip("google.auth")

TOKEN = "dummy-cloud-token"


class Cloud(ScriptedModel):
    def body_of(self, request):
        if request.path != self.path or "model" in request.body or "anthropic_version" not in request.body:
            return None
        return {"model": MODEL, "stream": True, **request.body}

    def endpoint(self, **fields):
        settings = {"api_key": KEY, "cloud_token": TOKEN, "region": "here-1", "project": "shop", **fields}
        return Endpoint(self.provider, self.url, **settings)


class Vertex(Cloud):
    provider = "vertex"
    path = f"/projects/shop/locations/here-1/publishers/anthropic/models/{MODEL}:streamRawPredict"


class Bedrock(Cloud):
    provider = "bedrock"
    path = f"/model/{MODEL}/invoke-with-response-stream"

    def frame(self, event):
        """AWS's binary event stream."""
        fields = {b":message-type": b"event", b":event-type": b"chunk"}
        headers = b"".join(
            bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value for name, value in fields.items()
        )
        payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
        prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
        message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
        return message + struct.pack(">I", zlib.crc32(message))


@pytest.fixture(autouse=True)
def no_credential_chain(monkeypatch):
    def forbidden(*args, **kwargs):
        pytest.fail("A credential chain was consulted.")

    monkeypatch.setattr(boto3, "Session", forbidden)
    monkeypatch.setattr(google_auth, "default", forbidden)


@pytest.fixture(params=[Bedrock, Vertex])
def cloud(request):
    with request.param(api_key=TOKEN) as server:
        yield server
    assert server.rejections == []


async def test_a_conversation_runs_without_the_anthropic_key(cloud):
    cloud.reply(think("Look."), call("bash", command="ls"))
    async with Model(cloud.endpoint()) as model:
        await model.warm(MODEL)
        first = await ask(model)
        second = await ask(model, answered(TASK, first))

    assert (first.content[1]["input"], second.content) == ({"command": "ls"}, [text("Done.")])
    assert second.usage.cache_read == first.usage.cache_write > 0
    assert KEY not in str(cloud.requests[0].headers)


@pytest.mark.parametrize(("name", "older"), [(MODEL, False), ("us.anthropic.claude-opus-4-6-v1", True)])
async def test_an_older_model_on_bedrock_gets_the_api_version_that_it_takes(name, older):
    with Bedrock() as cloud:
        cloud.path = cloud.path.replace(MODEL, name)
        async with Model(cloud.endpoint()) as model:
            await ask(model, name=name)
    assert (cloud.requests[0].body["anthropic_version"] == "bedrock-2023-05-31") == older


async def test_cancelling_closes_the_connection(cloud):
    cloud.reply(say("Hello"), hold := Hold())
    async with Model(cloud.endpoint()) as model:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(ask, model)
            await hold.wait()
            tasks.cancel_scope.cancel()
        assert hold.aborted.wait(PATIENCE)


async def test_an_error_in_mid_stream_is_transient(cloud):
    cloud.reply(say("Hello"), stream_error())
    async with Model(cloud.endpoint()) as model:
        assert (await failure(model)).kind == "transient"


async def test_refused_credentials_point_to_the_clouds_settings(cloud):
    async with Model(cloud.endpoint(cloud_token="wrong")) as model:
        error = await failure(model)
    assert error.kind == "fatal"
    assert "_REGION" in str(error)


@pytest.mark.parametrize(("field", "variable"), [("region", "CLOUD_ML_REGION"), ("project", "VERTEX_PROJECT_ID")])
async def test_a_missing_vertex_setting_is_named(field, variable):
    with Vertex() as cloud:
        async with Model(cloud.endpoint(**{field: None})) as model:
            error = await failure(model)
    assert (error.kind, cloud.requests) == ("fatal", [])
    assert variable in str(error)
