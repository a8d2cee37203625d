"""Tools, commands and requests on large inputs. Run: python -m bench.width [LARGE_REPOSITORY]"""

import asyncio
import base64
import io
import subprocess
import sys
import time

import psutil
from PIL import Image

from bench.harness import RUNS, bench, rest, run, show, timed
from bench.steering import mid_stream
from midcourse.model.scripted.script import call
from midcourse.session.layout import Home
from midcourse.session.live import live_sessions
from tests.support.product import MIDCOURSE
from tests.support.replies import bash, edit, start_and_hold, write
from tests.support.wire import Bare


async def tool_delay(session, model, each):
    """From the request that the call answers to the one that carries its result."""
    model.reply(each)
    await session.run()
    return model.requests[-1].at - model.requests[-2].at


async def command_delay(setup, *words):
    def go():
        began = time.perf_counter()
        subprocess.run([MIDCOURSE, *words], cwd=setup.workspace, env=setup.environment, check=True, capture_output=True)
        return time.perf_counter() - began

    await rest()
    return await asyncio.to_thread(go)


async def tools_on_a_tree(label, **where):
    async with bench(**where) as setup, setup.session(supervisor="off") as session:
        for name, params in (
            ("list_files", {}),
            ("list_files", {"glob": "**/*test*"}),
            ("search", {"pattern": "no_such_wo[r]d"}),
            ("search", {"pattern": "e"}),
        ):
            delays = [await tool_delay(session, setup.model, call(name, **params)) for _ in range(3)]
            show(f"{label}: {name} {' '.join(params.values())}", delays)


async def large_files_and_output():
    async with bench() as setup, setup.session(contextWindow=10_000_000, supervisor="off") as session:
        model, server = setup.model, psutil.Process(session.server.process.pid)
        for megabytes in (1, 10):
            lines = megabytes * 25_000
            (setup.workspace / "big.txt").write_text(
                "".join(f"line {n:>9} of a rather long file....\n" for n in range(lines))
            )
            for name, each in (
                ("read its end", call("read_file", path="big.txt", start=lines - 50)),
                ("edit", edit("big.txt", f"line {lines // 2:>9}", "changed")),
                ("edit that misses", edit("big.txt", "line 12 of a rather lang file", "")),
            ):
                show(f"{megabytes} MB file: {name}", [await tool_delay(session, model, each)])
            show(f"{megabytes} MB file: undo", [await timed(session("rollback"))])
        for megabytes in (50, 500):
            before = server.memory_info().rss
            flood = bash(f"yes a line of output | head -c {megabytes}000000")
            show(f"{megabytes} MB of command output", [await tool_delay(session, model, flood)])
            show("  memory gained", [(server.memory_info().rss - before) / 2**20], "MiB")
        picture = io.BytesIO()
        Image.effect_mandelbrot((3840, 2160), (-2, -1, 1, 1), 50).save(picture, "PNG")
        attachment = {"kind": "image", "data": base64.b64encode(picture.getvalue()).decode()}
        await session("queue/pause")
        show(
            "queue, with a 4K screenshot",
            [await timed(session("queue", text="See", attachments=[attachment])) for _ in range(3)],
        )
        show("queue, with 1 MB of text", [await timed(session("queue", text="x" * 10**6)) for _ in range(3)])


async def commands_and_clients():
    async with bench() as setup, setup.session() as session:
        model = setup.model
        model.reply(write("a"))
        await start_and_hold(session, model)
        for words in (["--help"], ["status"], ["steer", "--urgency", "step", "Hm."], ["queue", "Next."]):
            show(f"midcourse {words[0]}, from process start", [await command_delay(setup, *words) for _ in range(RUNS)])
        for words in ("timeline", "diff", "undo --dry-run", "ledger", "audit", "audit --verify", "sessions", "stats"):
            show(f"midcourse {words}", [await command_delay(setup, *words.split()) for _ in range(3)])
    async with bench() as setup, setup.session() as session:
        state, peers = setup.folder / "home/state", []
        (live,) = live_sessions(Home(state, state), setup.workspace)
        for _ in range(8):
            peers.append(peer := Bare(*await asyncio.open_unix_connection(live.socket)))
            await peer.ask(
                "initialize", {"capabilities": {}, "initializationOptions": {"token": live.tokens["observer"]}}
            )
            await peer.result("open")
        show("steer, with 8 clients attached", [await mid_stream(session, setup.model) for _ in range(RUNS)])
        for peer in peers:
            peer.writer.close()


async def main():
    await commands_and_clients()
    await large_files_and_output()
    await tools_on_a_tree("100 files", files=100)
    if len(sys.argv) > 1:
        await tools_on_a_tree("large repository", workspace=sys.argv[1])


if __name__ == "__main__":
    run(main())
