"""Random use of the real server with trouble injected, and a check of the promises at the end."""

import asyncio
import itertools
import os
import resource
import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
from pygls.exceptions import JsonRpcException

from midcourse.model.scripted.script import Failure, Hold, Script, call, cut, raw_call, say, stream_error, think
from midcourse.session.layout import Home
from midcourse.session.live import live_sessions
from tests.support.commands import descendants, running
from tests.support.replies import acknowledge, bash, edit, plan, user_texts, write
from tests.support.wire import Bare

REFUSED = -32803
WEIGHTS = {
    "steer": 20, "send": 14, "arrange": 8, "pause": 5, "resume": 10, "interrupt": 4, "undo": 10, "redo": 4, "edit": 8,
    "answer": 4, "wait": 20, "stop_reading": 0.5, "fill_disk": 1, "delete_workspace": 0.3, "kill": 0.7,
}  # fmt: skip


class Soak:
    def __init__(self, new_server, model, chance):
        self._new_server, self._model, self._chance = new_server, model, chance
        self._numbers, self._calm = itertools.count(), False
        self.done, self.owed, self.heard, self.typed, self.deaf_clients = Counter(), set(), set(), [], []
        self.problems = []
        model.respond = self._respond

    async def run(self, operations):
        await self._start(None)
        try:
            self._seed_workspace()
            for name in self._chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=operations):
                self.done[name] += 1
                try:
                    await getattr(self, f"_{name}")()
                except JsonRpcException as error:
                    self.problems += [f"{name}: {error}"] * (error.code != REFUSED)
            await self._finish()
        finally:
            await self._server.__aexit__()
        return self.problems

    def _respond(self, request):
        chance, number = self._chance, next(self._numbers)
        self.heard.update(user_texts(request))
        if not request.body.get("tools"):
            return [say("A summary.")]
        steps = [f"s{chance.randrange(1, number + 2)}"] * (chance.random() < 0.1 and not self._calm)
        choices = {
            "held": chance.choice(["run", "drop"]),
            "running": chance.choice(["continue", "stop"]),
            "undo": steps,
        }
        first = [acknowledge(**choices)] * (
            "acknowledge" in request.tail_text and (self._calm or chance.random() < 0.9)
        )
        if self._calm or chance.random() < 0.2:
            return first or [say("Done.")]
        calls = [
            write(f"made/{number}"),
            edit("shared", "top\n", f"top\nagent {number}\n"),
            bash(f"mkdir -p made; for i in 1 2 3; do echo $i >> made/{number}; sleep 0.01; done"),
            bash("sleep 0.2", background=True),
            bash("true", unsandboxed=True),
            call("read_file", path="shared"),
            call("delegate", task=f"Part {number}", read_only=chance.random() < 0.5),
            plan(f"Part {number // 20}:active"),
            call("no_such_tool"),
            raw_call("bash", '{"command": '),
        ]
        good = Script([think("Hm."), say("Working."), *first, *chance.sample(calls, chance.randint(1, 3))])
        trouble = [
            Failure(429, 0),
            Failure(529, 0),
            Failure(400),
            [calls[0], cut()],
            [stream_error()],
            [say("Half"), Hold()],
        ]
        return chance.choice(trouble) if chance.random() < 0.15 else good

    async def _start(self, session_id):
        self._server = await self._new_server().__aenter__()
        self._session = await self._server.open(session_id)

    def _seed_workspace(self):
        self._server.workspace.mkdir(exist_ok=True)
        (self._server.workspace / "shared").write_text("top\nmiddle\n")
        self.typed.clear()

    async def _say(self, verb, **more):
        await self._session(verb, text=(text := f"message {next(self._numbers)}"), **more)
        self.owed.add(text)

    def _pick(self, name):
        items = self._session.view[name]
        return self._chance.choice(items[-8:]) if items else {"id": "none"}

    async def _steer(self):
        agent = self._pick("agents")["id"] if self._chance.random() < 0.15 else None
        await self._say("steer", urgency=self._chance.choice(["now", "now", "step"]), agentId=agent)

    async def _send(self):
        await self._say("send")

    async def _arrange(self):
        item, action = self._pick("queue"), self._chance.choice(["move", "remove", "sendNow", "resume"])
        params = {"move": {"messageId": item["id"], "index": 0}, "resume": {}}.get(action, {"messageId": item["id"]})
        await self._session(f"queue/{action}", **params)
        self.owed -= {item.get("text")} if action == "remove" else set()

    async def _pause(self):
        await self._session("pause")

    async def _resume(self):
        await self._session("resume")

    async def _interrupt(self):
        await self._session("interrupt")

    async def _answer(self):
        await self._session("answer", approvalId=self._pick("approvals")["id"], allow=self._chance.random() < 0.5)

    async def _undo(self):
        target = self._pick(self._chance.choice(["steps", "plan"]))["id"]
        await self._session("rollback", target=target, mode=self._chance.choice(["only", "since"]))

    async def _redo(self):
        await self._session("redo")

    async def _edit(self):
        """With everything standing still, as a change beside a running command cannot be told from the command's."""
        await self._session("queue/pause")
        if self._session.view["status"] != "idle":
            await self._session("pause")
        with open(self._server.workspace / "shared", "a") as file:
            self.typed.append(f"user {next(self._numbers)}")
            print(self.typed[-1], file=file)
        await self._session("resume")
        await self._session("queue/resume")

    async def _wait(self):
        await asyncio.sleep(self._chance.uniform(0, 0.15))  # So that operations meet the run at every stage.

    async def _stop_reading(self):
        state = Path(self._server.environment["MIDCOURSE_HOME"])
        (live,) = live_sessions(Home(state, state), self._server.workspace)
        self.deaf_clients.append(peer := Bare(*await asyncio.open_unix_connection(live.socket)))
        await peer.ask("initialize", {"capabilities": {}, "initializationOptions": {"token": live.tokens["observer"]}})
        await peer.result("open")
        peer.writer.transport.pause_reading()

    async def _fill_disk(self):
        pid, unlimited = self._server.process.pid, resource.RLIM_INFINITY
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, unlimited))
        try:
            await self._wait()
            await self._steer()
        finally:
            for each in running([psutil.Process(pid), *descendants(pid)]):
                with suppress(ProcessLookupError):
                    resource.prlimit(each.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))

    async def _delete_workspace(self):
        self._check_typed()
        shutil.rmtree(self._server.workspace, ignore_errors=True)
        await self._wait()
        await self._session("interrupt")
        self._seed_workspace()

    async def _kill(self):
        children = descendants(self._server.process.pid)
        await self._server.kill()
        await self._server.__aexit__()
        await asyncio.to_thread(psutil.wait_procs, children, 20)
        self.problems += [f"outlived the server: {each}" for each in running(children)]
        await self._start(self._session.id)

    def _check_typed(self):
        lines = (self._server.workspace / "shared").read_text().splitlines()
        self.problems += [f"lost the user's line: {line}" for line in self.typed if line not in lines]

    async def _finish(self):
        session, process, self._calm = self._session, psutil.Process(self._server.process.pid), True
        await session("interrupt")
        await session.run("The end.")
        await session("queue/resume")
        await session.idle()
        self._check_typed()
        self.problems += [f"never heard: {text}" for text in self.owed - self.heard]
        self.problems += [f"invalid request: {each}" for each in self._model.rejections]
        self.problems += [each["text"] for each in session.entries("error") if "fault of its own" in each["text"]]
        for peer in self.deaf_clients:
            peer.writer.close()
        await session("close")
        self.problems += [f"left running: {each}" for each in running(descendants(process.pid))]
        held = [os.readlink(path) for path in Path(f"/proc/{process.pid}/fd").iterdir()]
        self.problems += [
            f"left open: {each}"
            for each in held
            if each.startswith(str(self._server.workspace.parent)) or "inotify" in each
        ]
        self.descriptors = len(held)
