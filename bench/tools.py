"""The tools and attachments on large inputs. Run: python -m bench.tools [LARGE_REPOSITORY]"""

import base64
import io
import sys

import psutil
from PIL import Image

from bench.harness import RUNS, bench, run, show, timed
from midcourse.model.scripted.script import call
from tests.support.replies import bash, edit, plan, write


async def tool_delay(session, model, each):
    """From the request that the call answers to the one that carries its result."""
    model.reply(each)
    await session.run()
    return model.requests[-1].at - model.requests[-2].at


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
        for kind, params in (("reads", {"read_only": True}), ("writes", {})):
            setup.model.reply(call("delegate", task="Say hello.", **params))
            await session.run()
            asked, child, told = (each.at for each in setup.model.requests[-3:])
            show(f"{label}: delegate that {kind}, to the sub-agent's first request", [child - asked])
            show("  from its last reply to the parent's next request", [told - child])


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


async def other_tools():
    async with bench() as setup, setup.session(supervisor="off") as session:
        await tool_delay(session, setup.model, bash("seq 100000"))
        for name, make in (
            ("read_file", lambda n: call("read_file", path=f"package0/module0/file{n}.py")),
            ("write_file", lambda n: write(f"new{n}")),
            ("job", lambda n: call("job", step="s1")),
            ("plan", lambda n: plan(f"Part {n}:done")),
        ):
            show(f"100 files: {name}", [await tool_delay(session, setup.model, make(n)) for n in range(RUNS)])


async def main():
    await other_tools()
    await large_files_and_output()
    await tools_on_a_tree("100 files", files=100)
    if len(sys.argv) > 1:
        await tools_on_a_tree("large repository", workspace=sys.argv[1])


if __name__ == "__main__":
    run(main())
