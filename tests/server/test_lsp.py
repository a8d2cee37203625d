"""What LSP itself asks of the server, seen by a client with no library to smooth it over."""

import asyncio
import json
import random
from contextlib import asynccontextmanager

import pytest

from midcourse.model.scripted.script import Hold
from midcourse.model.scripted.server import ScriptedModel
from midcourse.rpc.framing import frame
from tests.support.product import MIDCOURSE, clean_environment
from tests.support.wire import Bare

CAPABILITIES = {"general": {"positionEncodings": ["utf-8", "utf-16"]}, "window": {"workDoneProgress": True}}
JUNK = [None, True, -1, 1.5, "", "x", "\ud800", "file:///\0", "file://[", [], [None], {}, {"jsonrpc": "2.0"}]


def folder(path):
    return {"uri": path.as_uri(), "name": path.name}


@asynccontextmanager
async def started(root, url):
    pipe, environment = asyncio.subprocess.PIPE, clean_environment(root / "home", ANTHROPIC_BASE_URL=url)
    for name in ("work", "old", "new"):
        (root / name).mkdir()
    process = await asyncio.create_subprocess_exec(
        MIDCOURSE, "serve", stdin=pipe, stdout=pipe, stderr=pipe, env=environment, cwd=root / "work"
    )
    try:
        yield Bare(process.stdout, process.stdin)
    finally:
        process.stdin.close()
        _, log = await process.communicate()
    assert (log.decode(), process.returncode) == ("", 1), "there was no shutdown, so the status is 1"


@pytest.fixture(scope="module")
async def editor(tmp_path_factory):
    root = tmp_path_factory.mktemp("lsp").resolve()
    with ScriptedModel() as model:
        async with started(root, model.url) as editor:
            editor.root, editor.model = root, model
            params = {"capabilities": CAPABILITIES, "workspaceFolders": [folder(root / "work"), folder(root / "old")]}
            for wrong in (None, [], params | {"workspaceFolders": [None]}, params | {"workspaceFolders": 5}):
                assert (await editor.ask("initialize", wrong))["error"]["code"] == -32602
            editor.hello = (await editor.ask("initialize", params))["result"]
            yield editor


async def test_positions_are_utf_16_whatever_the_client_prefers(editor):
    assert editor.hello["capabilities"]["positionEncoding"] == "utf-16"


async def test_a_new_session_has_the_folders_that_the_editor_has_now(editor):
    change = {"added": [folder(editor.root / "new")], "removed": [folder(editor.root / "old")]}
    editor.send({"method": "workspace/didChangeWorkspaceFolders", "params": {"event": change}})
    asked, session = len(editor.model.requests), await editor.result("open")
    await editor.result("start", sessionId=session["sessionId"], text="Go.")
    system = (await editor.model.request(asked + 1)).system
    assert (str(editor.root / "new") in system, str(editor.root / "old") in system) == (True, False)


@pytest.mark.parametrize(
    ("answer", "kinds"), [({"result": None}, ["begin", "end"]), ({"error": {"code": -32603, "message": "No."}}, [])]
)
async def test_a_progress_token_is_used_only_once_the_client_has_accepted_it(editor, answer, kinds):
    session = {"sessionId": (await editor.result("open"))["sessionId"]}

    def told(method):
        sent = [each for each in editor.notifications if each["method"] == method]
        return [each for each in sent if session["sessionId"] in each["params"]["token"]]

    editor.model.respond = lambda request: [Hold()]
    await editor.result("start", **session, text="Go.")
    await editor.result("interrupt", **session)
    (create,) = told("window/workDoneProgress/create")
    assert told("$/progress") == []
    editor.send({"id": create["id"], **answer})
    await editor.result("state", **session)
    assert [each["params"]["value"]["kind"] for each in told("$/progress")] == kinds


def spoiled(value, chance):
    if not (isinstance(value, dict | list) and value and chance.random() < 0.8):
        return chance.choice(JUNK)
    value, key = value.copy(), chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = spoiled(value[key], chance)
    return value


async def test_no_malformed_notification_or_answer_ends_the_server(editor):
    document = {"uri": (editor.root / "work/a").as_uri(), "version": 1, "languageId": "c", "text": "a"}
    edit = {"textDocument": document, "contentChanges": [{"text": "b"}]}
    change = {"event": {"added": [], "removed": [folder(editor.root / "none")]}}
    messages = [
        *({"method": f"textDocument/did{what}", "params": edit} for what in ("Open", "Change", "Save", "Close")),
        {"method": "workspace/didChangeWorkspaceFolders", "params": change},
        {"method": "window/workDoneProgress/cancel", "params": {"token": "a"}},
        {"id": "a", "error": {"code": 1, "message": "a"}},
        {"id": "a", "result": {"applied": True}},
    ]
    chance = random.Random(1)
    for _ in range(500):
        editor.writer.write(frame(json.dumps(spoiled({"jsonrpc": "2.0"} | chance.choice(messages), chance)).encode()))
    editor.send({"id": "last", "method": "midcourse/sessions"})
    while (answer := await editor.answer())["id"] != "last":
        assert answer["error"]["code"] in (-32600, -32601)
    assert "sessions" in answer["result"]
