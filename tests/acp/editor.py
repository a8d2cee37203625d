"""`midcourse acp` as a process, behind the TypeScript SDK's client in editor.js."""

import asyncio
import functools
import itertools
import json
from pathlib import Path

import jsonschema

from tests.support.product import MIDCOURSE, PATIENCE

HERE = Path(__file__).parent
SCHEMA = HERE / "node_modules/@agentclientprotocol/sdk/schema/v1/schema.json"
TYPES = {
    "session/update": "SessionNotification",
    "session/request_permission": "RequestPermissionRequest",
    "fs/read_text_file": "ReadTextFileRequest",
    "$/cancel_request": "CancelRequestNotification",
    "initialize": "InitializeResponse",
    "session/new": "NewSessionResponse",
    "session/load": "LoadSessionResponse",
    "session/list": "ListSessionsResponse",
    "session/prompt": "PromptResponse",
    "session/set_config_option": "SetSessionConfigOptionResponse",
}


class Failed(Exception):
    """The agent answered with an error."""


@functools.cache
def _validator(method):
    definitions = json.loads(SCHEMA.read_text())["$defs"]
    return jsonschema.Draft202012Validator({"$ref": f"#/$defs/{TYPES[method]}", "$defs": definitions})


def blocks(*parts):
    return [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]


class Editor:
    def __init__(self, environment, *flags):
        self.environment, self._flags = environment, flags
        self.events = []
        self._ids = itertools.count(1)
        self._changed = asyncio.Event()
        self._checked = 0

    async def __aenter__(self):
        pipe, command = asyncio.subprocess.PIPE, ["node", HERE / "editor.js", MIDCOURSE, "acp", *self._flags]
        self.process = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, stderr=pipe, env=self.environment, limit=1 << 26
        )
        self._reading = asyncio.create_task(self._read())
        self._log = asyncio.create_task(self.process.stderr.read())
        us, able = {"name": "tests", "version": "1"}, {"fs": {"readTextFile": True}}
        self.hello = await self.request("initialize", protocolVersion=1, clientInfo=us, clientCapabilities=able)
        self.agent_pid = self.events[0]["pid"]
        return self

    async def __aexit__(self, *_):
        self.process.stdin.close()
        await asyncio.wait_for(asyncio.gather(self._reading, self.process.wait()), PATIENCE)
        assert (await self._log).decode() == ""
        assert self.process.returncode == 0
        self.check_schema()

    def check_schema(self):
        for event in self.events[self._checked :]:
            if "method" in event.get("raw", ()):
                _validator(event["raw"]["method"]).validate(event["raw"]["params"])
        self._checked = len(self.events)

    def order(self, **order):
        self.process.stdin.write(json.dumps(order).encode() + b"\n")

    def request(self, method, **params):
        """Sends at once. The task's name is the id by which it can be aborted."""
        number = str(next(self._ids))
        self.order(id=number, method=method, params=params)

        async def answer():
            event = await self.until(lambda: next((each for each in self.events if each.get("id") == number), None))
            if "error" in event:
                raise Failed(event["error"]["message"])
            if method in TYPES:
                _validator(method).validate(event["result"])
            return event["result"]

        return asyncio.create_task(answer(), name=number)

    async def until(self, condition):
        try:
            async with asyncio.timeout(PATIENCE):
                while not (value := condition()):
                    assert not self._reading.done(), await self._log
                    self._changed.clear()
                    await self._changed.wait()
                return value
        except TimeoutError:
            raise AssertionError(json.dumps([each for each in self.events if "raw" not in each][-12:])) from None

    async def open(self, workspace, session_id=None, method="session/load", **more):
        start, params = len(self.events), {"cwd": str(workspace), "mcpServers": []} | more
        if session_id:
            return Thread(self, session_id, start, await self.request(method, sessionId=session_id, **params))
        opened = await self.request("session/new", **params)
        return Thread(self, opened["sessionId"], start, opened)

    async def _read(self):
        async for line in self.process.stdout:
            self.events.append(json.loads(line))
            self._changed.set()
        self._changed.set()


class Thread:
    """One session, as the editor has seen it since it was opened."""

    def __init__(self, editor, session_id, start, opened):
        self.editor, self.id, self.opened, self._start = editor, session_id, opened, start
        self.until = editor.until
        self._questions = 0

    def request(self, method, **params):
        return self.editor.request(method, sessionId=self.id, **params)

    def prompt(self, *parts):
        return self.request("session/prompt", prompt=blocks(*parts))

    def steer(self, *parts, **more):
        return self.request("_session/steering", prompt=blocks(*parts), **more)

    def cancel(self):
        self.editor.order(method="session/cancel", params={"sessionId": self.id})

    async def ask(self, *parts):
        """Take a whole turn, and return what the agent said in it."""
        before = len(self.said())
        assert await self.prompt(*parts) == {"stopReason": "end_turn"}
        return self.said()[before:].strip()

    def updates(self, *kinds):
        return [each["update"] for each in self._events("notified") if each["update"]["sessionUpdate"] in kinds]

    def said(self, kind="agent_message_chunk"):
        return "".join(each["content"]["text"] for each in self.updates(kind))

    def calls(self):
        calls = {}
        for update in self.updates("tool_call", "tool_call_update"):
            assert (update["toolCallId"] in calls) == (update["sessionUpdate"] == "tool_call_update")
            calls[update["toolCallId"]] = calls.get(update["toolCallId"], {}) | update
        return calls

    async def printed(self, step, text):
        await self.until(lambda: text in json.dumps(self.calls().get(step, {}).get("content")))

    async def question(self):
        """The next one."""
        self._questions += 1
        return (await self.until(lambda: self._events("question")[self._questions - 1 :]))[0]

    def answer(self, question, option):
        outcome = {"outcome": "cancelled"} if option == "cancelled" else {"outcome": "selected", "optionId": option}
        self.editor.order(answer=question["toolCall"]["toolCallId"], outcome=option and outcome)

    async def withdrawn(self, question):
        await self.until(lambda: {"withdrawn": question["toolCall"]["toolCallId"]} in self.editor.events)

    def _events(self, kind):
        found = [each[kind] for each in self.editor.events[self._start :] if kind in each]
        return [each for each in found if each["sessionId"] == self.id]
