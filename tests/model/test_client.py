import asyncio
import gc
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import anyio
import psutil
import pytest

from midcourse.model import types
from midcourse.model.client import Model
from midcourse.model.scripted.script import Hold, say
from midcourse.model.scripted.server import ScriptedModel
from midcourse.model.scripted.wire import Connection
from midcourse.model.types import Endpoint
from tests.model.helpers import KEY, MODEL, ask, failure, text
from tests.support.product import PATIENCE


def open_connections(server):
    port = int(server.url.rpartition(":")[2])
    return [each for each in psutil.Process().net_connections() if each.raddr and each.raddr.port == port]


def test_importing_the_client_does_not_import_the_sdk():
    modules = ", ".join(f"midcourse.model.{name}" for name in ("client", "prices", "ollama", "scripted.server"))
    code = f"import sys, {modules}; print(sorted({{'anthropic', 'httpx2', 'pydantic'}} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


async def test_cancelling_closes_the_connection_and_the_next_request_works(scripted, model):
    scripted.reply(say("Hello"), hold := Hold())
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(ask, model)
        await hold.wait()
        tasks.cancel_scope.cancel()
    assert hold.aborted.wait(PATIENCE)
    assert (await ask(model)).content == [text("Done.")]


async def test_cancelling_at_any_moment_leaves_no_connection_behind(scripted):
    scripted.respond = lambda request: [say("Hello"), Hold()]
    gc.disable()
    try:
        async with Model(Endpoint(base_url=scripted.url)) as model:
            await model.warm(MODEL)
            for turns_of_the_loop in range(60):
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(ask, model)
                    for _ in range(turns_of_the_loop):
                        await asyncio.sleep(0)
                    tasks.cancel_scope.cancel()
                for _ in range(10):  # A socket closes a few turns after it is asked to.
                    await asyncio.sleep(0)
                assert open_connections(scripted) == [], turns_of_the_loop
    finally:
        gc.enable()


async def test_an_error_in_on_text_is_the_callers_and_closes_the_connection(scripted, model):
    scripted.reply(say("Hello"), hold := Hold())
    with pytest.raises(ZeroDivisionError):
        await ask(model, on_text=lambda *_: 1 / 0)
    assert await asyncio.to_thread(hold.aborted.wait, PATIENCE)


async def test_one_request_does_not_wait_for_another(scripted, model):
    scripted.reply(say("Slow."), hold := Hold())
    slow = asyncio.ensure_future(ask(model))
    await hold.wait()
    assert (await ask(model)).content == [text("Done.")]
    hold.release()
    assert (await slow).content == [text("Slow.")]
    assert not hold.aborted.is_set()


@pytest.mark.parametrize(("key", "sent"), [(None, "no-key"), ("", "no-key"), (f"{KEY}\r\n", KEY)])
async def test_only_the_explicit_key_is_sent(scripted, monkeypatch, key, sent):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "ambient-key")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "ambient-token")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "x-api-key: ambient\nauthorization: ambient\nx-team: blue")
    async with Model(Endpoint(base_url=scripted.url, api_key=key)) as model:
        await ask(model)
    headers = scripted.requests[0].headers
    assert (headers["authorization"], headers["x-api-key"], headers["x-team"]) == (f"Bearer {sent}", sent, "blue")
    assert "ambient" not in str(headers)


async def test_a_wrong_key_is_fatal_and_the_right_one_works(scripted, model):
    scripted.api_key = "another"
    assert (await failure(model)).kind == "fatal"
    scripted.api_key = KEY
    assert (await ask(model)).content == [text("Done.")]


async def test_a_local_server_is_not_reached_through_a_proxy(scripted, model, monkeypatch):
    with ScriptedModel() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        await ask(model)
    assert len(scripted.requests) == 1


async def test_warming_sends_nothing_to_a_server_that_is_not_anthropics(scripted, model):
    await model.warm(MODEL)
    assert (scripted.requests, open_connections(scripted)) == ([], [])


@pytest.fixture
def models_api(scripted, monkeypatch):
    """Makes the scripted model the hosted API, with the models that are put in the dictionary."""
    known = {}

    def get(connection):
        data = json.dumps(known.get(connection.path.removeprefix("/v1/models/"))).encode()
        connection.send_response(404 if data == b"null" else 200)
        connection.send_header("content-type", "application/json")
        connection.send_header("content-length", str(len(data)))
        connection.end_headers()
        connection.wfile.write(data)

    monkeypatch.setattr(types, "HOSTED_URL", scripted.url)
    monkeypatch.setattr(Connection, "do_GET", get)
    return known


async def test_anthropics_api_gets_the_key_as_the_sdk_sends_it(scripted, model, models_api):
    await ask(model)
    headers = scripted.requests[0].headers
    assert (headers["authorization"], headers.get("x-api-key")) == (f"Bearer {KEY}", None)


async def test_the_models_api_overrules_the_name(scripted, model, models_api):
    yes, no = {"supported": True}, {"supported": False}
    capabilities = {"thinking": {"types": {"adaptive": no}}, "effort": {"low": yes, "high": no, "xhigh": None}}
    models_api[MODEL] = {"max_input_tokens": 1_000_000, "max_tokens": 4096, "capabilities": capabilities}
    await model.warm(MODEL)
    await ask(model, effort="max")

    body = scripted.requests[0].body
    assert model.context_window(MODEL) == 1_000_000
    assert (body["max_tokens"], body["output_config"], body.get("thinking")) == (4096, {"effort": "low"}, None)


@pytest.mark.parametrize("info", [None, [], {"max_input_tokens": None, "max_tokens": None, "capabilities": None}])
async def test_the_name_stands_when_the_models_api_knows_nothing(scripted, model, models_api, info):
    models_api[MODEL] = info
    await model.warm(MODEL)
    await ask(model)
    assert model.context_window(MODEL) == 200_000
    assert "thinking" in scripted.requests[0].body


async def test_a_web_page_at_the_base_url_is_fatal():
    class Page(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.wfile.write(b"HTTP/1.0 200 OK\r\ncontent-type: text/html\r\n\r\n<p>Sign in</p>")

    with HTTPServer(("127.0.0.1", 0), Page) as site:
        threading.Thread(target=site.handle_request, daemon=True).start()
        async with Model(Endpoint(base_url=f"http://127.0.0.1:{site.server_port}")) as model:
            error = await failure(model)
    assert error.kind == "fatal"
    assert "Check the base URL" in str(error)


async def test_an_endpoints_problem_is_raised_by_ask_and_not_by_warm(scripted):
    async with Model(Endpoint(base_url=scripted.url, api_key="two words")) as model:
        await model.warm(MODEL)
        error = await failure(model)
    assert (error.kind, scripted.requests) == ("fatal", [])
    assert "Copy it again" in str(error)
