"""How fast a steer is heard, and what goes on regardless. Run: python -m bench.steering"""

import asyncio
import subprocess
import sys
import time

import psutil

from bench.harness import RUNS, bench, rest, run, show
from midcourse.model.scripted.script import Hold, Script, call, say
from midcourse.rpc.framing import frame
from midcourse.session.layout import Home
from midcourse.session.live import live_sessions
from tests.support.commands import AWKWARD, running, sleepers
from tests.support.product import MIDCOURSE
from tests.support.replies import acknowledge, bash, start_and_hold, write
from tests.support.wire import Bare

LOOP = "mkdir -p records; for i in $(seq 1000); do echo $RANDOM > records/$i; echo $i; sleep 0.1; done"
BARE_PYGLS = "from pygls.lsp.server import LanguageServer; LanguageServer('bare', '1').start_io()"
INITIALIZE = frame(b'{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{}}}')


async def steer_delay(session, model, *reply):
    """From sending the steer to the model having read the whole request that carries it."""
    model.reply(*reply)
    await rest()
    asked, began = len(model.requests), time.perf_counter()
    await session("steer", text="Not the cancelled orders.")
    request = await model.request(asked + 1)
    assert "Not the cancelled orders." in request.tail_text
    return request.at - began


async def mid_stream(session, model):
    await start_and_hold(session, model)
    delay = await steer_delay(session, model, acknowledge())
    await session.idle()
    return delay


async def start_loop(session, model):
    model.reply(loop := bash(LOOP))
    await session("start", text="Update the records.")
    await session.until(lambda view: "3" in (session.step(loop) or {}).get("output", ""))


async def mid_command(session, model):
    await start_loop(session, model)
    delay = await steer_delay(session, model, acknowledge(running="stop"))
    await session.idle()
    return delay


async def records_changed(session, model):
    def records():
        return {(path.name, path.stat().st_mtime_ns) for path in (session.workspace / "records").iterdir()}

    await start_loop(session, model)
    await steer_delay(session, model, Hold())
    before = records()
    await rest(2)
    changed = len(records() - before)
    await session("interrupt")
    await session("queue/pop")
    return changed


async def processes_left(session, model):
    model.reply(command := bash(AWKWARD))
    await session("start", text="Start them.")
    await session.until(lambda view: "started" in (session.step(command) or {}).get("output", ""))
    children = sleepers(session.server)
    assert len(children) >= 5
    await session("interrupt")
    return len(running(children))


async def start_delay(session, model):
    await rest()
    asked, began = len(model.requests), time.perf_counter()
    await session.run()
    return model.requests[asked].at - began


async def among_streaming_children(session, model):
    def respond(request):
        if "sub-agent" in request.system:
            return Script([say("word " * 50) for _ in range(400)], delay=0.02)
        return [say("Done.")]

    model.respond, asked = respond, len(model.requests)
    model.reply(*(call("delegate", task=f"Part {number}", read_only=True) for number in range(8)))
    await session("start", text="Split the work.")
    await model.request(asked + 9)
    delay = await steer_delay(session, model, acknowledge(running="stop"))
    await session.idle()
    return delay


async def with_clients_attached(setup, session, count):
    state, peers = setup.folder / "home/state", []
    (live,) = live_sessions(Home(state, state), setup.workspace)
    for _ in range(count):
        peers.append(peer := Bare(*await asyncio.open_unix_connection(live.socket)))
        await peer.ask("initialize", {"capabilities": {}, "initializationOptions": {"token": live.tokens["observer"]}})
        await peer.result("open")
    show(f"steer, with {count} clients attached", [await mid_stream(session, setup.model) for _ in range(RUNS)])
    for peer in peers:
        peer.writer.close()


def initialize_delay(command, environment):
    began = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as process:
        process.stdin.write(INITIALIZE)
        process.stdin.flush()
        assert process.stdout.readline().startswith(b"Content-Length")
        delay = time.perf_counter() - began
        process.kill()
    return delay


async def main():
    async with bench() as setup, setup.session(maxAgents=8) as session:
        model = setup.model
        show("first request, with prompt and all tools", [model.requests[0].size / 1000], "KB")
        for name, measure in (
            ("start to the first request", start_delay),
            ("steer to the new request, mid-stream", mid_stream),
            ("steer to the new request, mid-command", mid_command),
        ):
            show(name, [await measure(session, model) for _ in range(RUNS)])
        server = psutil.Process(session.server.process.pid)
        ours = [server, *server.children(recursive=True)]
        show("resident memory after those tasks, the server", [server.memory_info().rss / 2**20], "MiB")
        show("  with its helpers and its ready shell", [sum(each.memory_info().rss for each in ours) / 2**20], "MiB")
        await rest(1)
        switches = sum(each.num_ctx_switches().voluntary for each in ours), sum(server.cpu_times()[:2])
        await rest(5)
        show("idle for 5 s: CPU time", [sum(server.cpu_times()[:2]) - switches[1]])
        show("idle for 5 s: wake-ups", [sum(each.num_ctx_switches().voluntary for each in ours) - switches[0]], "times")
        show(
            "records changed in the 2 s after a steer",
            [await records_changed(session, model) for _ in range(5)],
            "files",
        )
        show(
            "processes left after an interrupt, of 5", [await processes_left(session, model) for _ in range(5)], "left"
        )
        show(
            "steer, with 8 sub-agents streaming", [await among_streaming_children(session, model) for _ in range(RUNS)]
        )

    async with bench() as setup, setup.session() as session:
        await with_clients_attached(setup, session, 8)

    async with bench() as setup, setup.session(contextWindow=1_000_000) as session:
        for number in range(150):
            setup.model.reply(say("Some words of explanation. " * 148), write(f"note{number}.txt"))
        await session.run()
        delays = [await mid_stream(session, setup.model) for _ in range(RUNS)]
        show(f"steer, with a history of {session.view['usage']['contextTokens']:,} tokens", delays)
        commands = {"Midcourse": [MIDCOURSE, "serve"], "a bare pygls server": [sys.executable, "-c", BARE_PYGLS]}
        rounds = [[initialize_delay(each, setup.environment) for each in commands.values()] for _ in range(RUNS)]
        for name, delays in zip(commands, zip(*rounds, strict=True), strict=True):
            show(f"process start to initialize answered, {name}", delays)


if __name__ == "__main__":
    run(main())
