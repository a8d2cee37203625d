"""Starting the real product with nothing of this machine's environment, and driving it as an editor would."""

import asyncio
import functools
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anyio
import pytest
from lsprotocol import types
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage, default_converter
from pytest_lsp import LanguageClient

from midcourse.rpc.mirror import Mirror
from midcourse.workspace.sandbox.support import sandbox_problem

MIDCOURSE = str(Path(sys.executable).with_name("midcourse"))
DUMMY_KEY = "sk-dummy-key-for-tests"
NOWHERE = "http://127.0.0.1:9"
PATIENCE = 60


@functools.cache
def missing_sandbox():
    """Why this machine has none. It is asked on a thread, as an event loop may be running on this one."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(anyio.run, sandbox_problem).result()


def skip_except_in_ci(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require_sandbox():
    if problem := missing_sandbox():
        skip_except_in_ci(problem)


def unasking_mode():
    """The permission mode in which commands just run: the default, where there is a sandbox."""
    return "auto" if missing_sandbox() else "reversible"


def clean_environment(home, **more):
    """`home` is a scratch folder. The product's state goes to its `state` subfolder."""
    Path(home).mkdir(parents=True, exist_ok=True)
    base = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "MIDCOURSE_HOME": str(Path(home, "state")),
        "ANTHROPIC_API_KEY": DUMMY_KEY,
        "ANTHROPIC_BASE_URL": NOWHERE,
    }
    return {key: str(value) for key, value in (base | more).items() if value is not None}


def _plain_json_converter():
    converter = default_converter()
    for kind in (JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage):
        converter.register_structure_hook(kind, lambda message, cls: cls(**message))
    return converter


class Server:
    """`midcourse serve` as a process, with pytest-lsp's client."""

    def __init__(self, workspace, environment, options=None, capabilities=None):
        self.workspace, self.environment, self._options = Path(workspace), environment, options
        self._capabilities = capabilities or types.ClientCapabilities()
        self.client = LanguageClient(converter_factory=_plain_json_converter)
        self.sessions, self.other_roots = {}, []
        self.client.feature("midcourse/update")(lambda params: self._update(params))

    async def __aenter__(self):
        await self.client.start_io(MIDCOURSE, "serve", env=self.environment, cwd=self.workspace.parent, limit=1 << 26)
        await self.client.initialize_session(
            types.InitializeParams(
                self._capabilities,
                root_uri=self.workspace.as_uri(),
                workspace_folders=[
                    types.WorkspaceFolder(each.as_uri(), each.name) for each in (self.workspace, *self.other_roots)
                ],
                initialization_options=self._options,
                client_info=types.ClientInfo("tests"),
            )
        )
        return self

    async def __aexit__(self, *_):
        if self.process.returncode is None:
            self.process.stdin.close()
            try:
                await asyncio.wait_for(self.process.wait(), PATIENCE)
            except TimeoutError:
                await self.kill()
                raise
        await self.client.stop()

    @property
    def process(self):
        return self.client._server

    async def kill(self):
        self.process.kill()
        await self.process.wait()

    async def request(self, method, **params):
        return await asyncio.wait_for(self.client.protocol.send_request_async(f"midcourse/{method}", params), PATIENCE)

    async def open(self, session_id=None):
        opened = await self.request("open", **({"sessionId": session_id} if session_id else {}))
        session = self.sessions[opened["sessionId"]] = Session(self, opened["sessionId"])
        session.follow(await session("state"))
        return session

    def _update(self, update):
        if session := self.sessions.get(update["sessionId"]):
            session.take(update)


class Session:
    """`await session("steer", text=...)` sends a request. `view` follows the updates, as a client's would."""

    def __init__(self, server, session_id):
        self.server, self.id, self.workspace = server, session_id, server.workspace
        self.view = None
        self.updates = []
        self._changed = asyncio.Event()

    async def __call__(self, method, **params):
        return await self.server.request(method, sessionId=self.id, **params)

    def follow(self, view):
        self.view = Mirror(view)
        for update in self.updates:
            self.view.apply(update)

    def take(self, update):
        self.updates.append(update)
        if self.view:
            assert self.view.apply(update), "an update was missed"
        self._changed.set()

    async def until(self, condition):
        """Wait until `condition(view)` is true, and return its value."""
        try:
            async with asyncio.timeout(PATIENCE):
                while not (value := condition(self.view)):
                    self._changed.clear()
                    await self._changed.wait()
                return value
        except TimeoutError:
            raise AssertionError(
                json.dumps(
                    self.view.fields
                    | {name: self.view[name][-5:] for name in ("thread", "steps", "approvals", "agents")},
                    indent=1,
                )
            ) from None

    async def idle(self):
        await self.until(lambda view: view["status"] == "idle")

    async def run(self, text="Do the task."):
        """Start a run and wait for its end."""
        await self("start", text=text)
        await self.idle()

    async def printed(self, text, call=None):
        """Wait for a command, or that of `call`, to print `text`, and return its step."""

        def has_printed(step):
            return text in step["output"] and (call is None or step["callId"] == call.id)

        return await self.until(lambda view: next(filter(has_printed, view["steps"]), None))

    async def approval(self):
        return (await self.until(lambda view: view["approvals"]))[0]

    def step(self, call):
        """The step of a scripted call, or None if it never started."""
        return next((each for each in self.view["steps"] if each["callId"] == call.id), None)

    def entries(self, kind):
        return [each for each in self.view["thread"] if each["kind"] == kind]

    def queued(self):
        return [each["text"] for each in self.view["queue"]]
