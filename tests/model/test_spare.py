"""The spare connection, against the scripted model behind TLS."""

import asyncio
import ssl
import threading
from contextlib import suppress

import anyio
import pytest
import trustme

from midcourse.model.client import Model
from midcourse.model.scripted.script import Hold, say, stream_error
from midcourse.model.scripted.wire import Connection, Listener
from midcourse.model.spare import Spare
from midcourse.model.types import Endpoint
from tests.model.helpers import KEY, ask, failure, text
from tests.support.product import PATIENCE


class Heads(list):
    """Each HEAD request's port and headers. `settled` is released when the client has read an answer."""

    settled = None


@pytest.fixture
def heads(monkeypatch):
    seen = Heads()
    seen.settled, sleep_until = threading.Semaphore(0), anyio.sleep_until

    def head(connection):
        seen.append((connection.client_address[1], str(connection.headers)))
        connection.send_response(404)
        connection.send_header("content-length", "9")
        connection.end_headers()

    async def rest(deadline):
        if deadline > anyio.current_time():
            seen.settled.release()
        await sleep_until(deadline)

    monkeypatch.setattr(Connection, "do_HEAD", head, raising=False)
    monkeypatch.setattr(anyio, "sleep_until", rest)
    monkeypatch.setattr("midcourse.model.spare.FRESH_SECONDS", 3600)
    return seen


@pytest.fixture
async def secure(scripted, monkeypatch, tmp_path):
    authority, context, serve = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), Listener._serve
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")

    def serve_securely(listener, client, address):
        with suppress(OSError):
            serve(listener, context.wrap_socket(client, server_side=True), address)

    monkeypatch.setattr(Listener, "_serve", serve_securely)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    async with Model(Endpoint(base_url=scripted.url.replace("http", "https"), api_key=KEY)) as model:
        yield model


async def cut_a_reply(scripted, model, heads):
    scripted.reply(say("Hello"), hold := Hold())
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(ask, model)
        assert await asyncio.to_thread(heads.settled.acquire, timeout=PATIENCE)
        await hold.wait()
        tasks.cancel_scope.cancel()
    assert await asyncio.to_thread(hold.aborted.wait, PATIENCE)


async def test_each_request_after_a_cut_goes_over_a_connection_that_was_already_open(scripted, secure, heads):
    await cut_a_reply(scripted, secure, heads)
    await cut_a_reply(scripted, secure, heads)
    await ask(secure)
    assert [each.port for each in scripted.requests[1:]] == [port for port, _ in heads[:2]]
    assert KEY not in str(heads)


async def test_a_fresh_spare_is_not_opened_again(scripted, secure, heads):
    for _ in range(2):
        scripted.reply(hold := Hold(), say("Done."))
        asking = asyncio.ensure_future(ask(secure))
        assert await asyncio.to_thread(heads.settled.acquire, timeout=PATIENCE)
        hold.release()
        await asking
    assert len(heads) == 1


async def test_a_server_that_will_not_keep_a_spare_does_no_harm(scripted, secure, heads, monkeypatch):
    monkeypatch.setattr(Connection, "do_HEAD", lambda connection: setattr(connection, "close_connection", True))
    await cut_a_reply(scripted, secure, heads)
    assert (await ask(secure)).content == [text("Done.")]
    scripted.reply(stream_error())
    assert (await failure(secure)).kind == "transient"


async def test_plain_http_gets_no_spare(scripted, model, monkeypatch):
    monkeypatch.setattr(Spare, "_keep", None)
    assert (await ask(model)).content == [text("Done.")]
