import asyncio
import json
import random
import subprocess
from pathlib import Path

import jsonschema
import pytest
from lsprotocol import types

from midcourse.rpc.framing import BadFrame, Frames, frame
from midcourse.rpc.schema import json_schema, with_reference
from tests.support.product import MIDCOURSE, clean_environment
from tests.support.replies import acknowledge, plan, start_and_hold, write
from tests.support.wire import Bare

SESSIONS = b'{"jsonrpc":"2.0","id":77,"method":"midcourse/sessions"}'
HUGE = b'{"jsonrpc":"2.0","id":5,"method":"midcourse/steer","params":{"text":"' + b"x" * (17 << 20) + b'"}}'


@pytest.fixture(scope="module")
async def bare(tmp_path_factory):
    """A server with no key and no URL, whose log must stay empty."""
    folder = tmp_path_factory.mktemp("bare")
    environment = clean_environment(folder / "home", ANTHROPIC_API_KEY=None, ANTHROPIC_BASE_URL=None)
    (folder / "work").mkdir()
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        MIDCOURSE, "serve", stdin=pipe, stdout=pipe, stderr=pipe, env=environment, cwd=folder / "work"
    )
    peer = Bare(process.stdout, process.stdin)
    assert (await peer.ask("midcourse/open", {}))["error"]["code"] == -32002
    assert (await peer.ask("initialize", {"capabilities": 3}))["error"]["code"] == -32602
    assert "capabilities" in (await peer.ask("initialize", {"capabilities": {}}))["result"]
    peer.session = (await peer.result("open"))["sessionId"]
    yield peer
    assert (await peer.ask("shutdown", None))["result"] is None
    peer.send({"method": "exit"})
    assert (await process.stderr.read(), await process.wait()) == (b"", 0)


@pytest.mark.parametrize(
    ("data", "cause", "request_id"),
    [
        (frame(b"{not json"), "not valid JSON", None),
        (frame(b"\xff\xfe{"), "not valid JSON", None),
        (frame(b"[" * 90_000), "not valid JSON", None),
        (frame(b'{"jsonrpc":"2.0","id":6,"params":[' + b"{}," * 5_000_000), "100,000 values", 6),
        (frame(b""), "not valid JSON", None),
        (frame(b"[1]"), "one JSON object", None),
        (frame(b'{"id":4}'), "jsonrpc", 4),
        (frame(b'{"jsonrpc":"2.0","id":4,"method":"midcourse/nothing"}'), "no method", 4),
        (frame(b'{"jsonrpc":"2.0","id":4,"method":"textDocument/hover"}'), "no method", 4),
        (frame(b'{"jsonrpc":"2.0","id":4,"method":"midcourse/steer"}'), "sessionId", 4),
        (b"Content-Length: many\r\n\r\n{}", "not a number", None),
        (b"Content-Length: -5\r\n\r\n", "not a number", None),
        (b"Content-Length: 99999999999999999999\r\n\r\n", "16 MB", None),
        (b"Content-Type: text/plain\r\n\r\n{}", "Content-Length", None),
        (frame(HUGE), "16 MB", 5),
    ],
    ids=range(15),
)
async def test_a_bad_frame_gets_an_error_that_names_the_cause_and_the_server_goes_on(bare, data, cause, request_id):
    bare.writer.write(data)
    answer = await bare.answer()
    assert (cause in answer["error"]["message"], answer["id"]) == (True, request_id)
    bare.writer.write(b"content-type: application/json\r\ncontent-length: %d\r\n\r\n%b" % (len(SESSIONS), SESSIONS))
    assert (await bare.answer())["result"] == {"sessions": []}


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"text": 5}, "text"),
        ({"text": {"jsonrpc": "2.0"}}, "text"),
        ({"text": " \n"}, "empty"),
        ({"text": "é" * 600_000}, "1 MB"),
        ({"text": "a", "urgency": "soon"}, "'now' or 'step'"),
        ({"text": "a", "agentId": "7"}, "no agent"),
        ({"text": "a", "sessionId": "../.."}, "not open"),
        ({"text": "a", "attachments": [{"kind": "file", "path": "missing"}]}, "missing"),
        ({"text": "a", "attachments": [{"kind": "file", "path": "a/" * 3000}]}, "4096"),
    ],
    ids=range(9),
)
async def test_wrong_params_are_named(bare, params, cause):
    assert cause in await bare.refusal("steer", **{"sessionId": bare.session} | params)


async def test_bad_notifications_are_passed_over(bare):
    for method in ("textDocument/didChange", "textDocument/didOpen", "$/cancelRequest", "whatever"):
        bare.send(
            {
                "method": method,
                "params": {"textDocument": {"uri": "file:///a", "version": 1}, "contentChanges": [{"text": "a"}]},
            }
        )
    bare.send({"id": "never asked", "result": None})
    assert (await bare.result("state", sessionId=bare.session))["status"] == "idle"


async def test_with_no_model_a_start_is_refused_with_the_alternatives(bare):
    message = await bare.refusal("start", sessionId=bare.session, text="Go.")
    assert all(word in message for word in ("ANTHROPIC_API_KEY", "--local", "demo"))


def test_frames_survive_any_split_and_any_noise_between_them():
    chance = random.Random(1)
    for _ in range(300):
        bodies = [
            json.dumps(chance.choices("Content-Length: 3\r\n\r\n", k=chance.randrange(50))).encode() for _ in range(4)
        ]
        noise = [bytes(chance.choices(b"ab{}:\r\n 1", k=chance.choice([0, 0, 9, 9000]))) for _ in bodies]
        stream, frames, found = b"".join(a + frame(b) for a, b in zip(noise, bodies, strict=True)), Frames(1000), []
        while stream:
            cut = chance.choice([1, 7, 5000])
            found, stream = [*found, *frames.feed(stream[:cut])], stream[cut:]
        assert [each for each in found if not isinstance(each, BadFrame)] == bodies


def test_the_protocol_page_is_in_step_with_the_wire_types():
    page = (Path(__file__).parents[2] / "protocol.md").read_text(encoding="utf-8")
    assert page == with_reference(page), "run: python -m midcourse.rpc.schema protocol.md"


async def test_what_the_server_sends_matches_the_schema(session, model):
    schema = json_schema()

    def check(name, value):
        jsonschema.validate(value, {"$ref": f"#/$defs/{name}", "$defs": schema["$defs"]})

    model.reply(plan("A:active:P"), write("a"))
    await start_and_hold(session, model)
    model.reply(acknowledge())
    for method, params in [
        ("queue/pause", {}), ("queue", {"text": "b"}), ("pause", {}), ("state", {}), ("diff", {}), ("ledger", {}),
        ("rollback", {}), ("redo", {}), ("queue/pop", {}), ("steer", {"text": "s"}), ("interrupt", {}),
    ]:  # fmt: skip
        check(schema["requests"][method]["result"], await session(method, **params))
    for update in session.updates:
        check("Update", update)


async def test_a_run_shows_as_standard_progress(own_server):
    async with own_server(types.ClientCapabilities(window=types.WindowClientCapabilities(True))) as server:
        kinds = []
        server.client.feature(types.WINDOW_WORK_DONE_PROGRESS_CREATE)(lambda params: None)
        server.client.feature(types.PROGRESS)(lambda params: kinds.append(params.value["kind"]))
        session = await server.open()
        await session.run()
        await session("state")
    assert (kinds[0], kinds[-1]) == ("begin", "end")


def test_with_no_editor_on_its_input_the_server_says_so(tmp_path):
    ended = subprocess.run(
        [MIDCOURSE, "serve"], stdin=subprocess.DEVNULL, capture_output=True, env=clean_environment(tmp_path), timeout=60
    )
    assert (ended.returncode, b"midcourse run" in ended.stderr, b"Traceback" in ended.stderr) == (1, True, False)
