"""What an undoable step costs, from the end of one reply to the next request.

Run: python -m bench.steps [LARGE_REPOSITORY]. It makes and removes one file and one folder there.
"""

import shutil
import sys
import time

import psutil

from bench.harness import RUNS, bench, rest, run, show, timed
from midcourse.model.scripted.script import Hold
from tests.support.replies import bash, edit, write

NAME = "midcourse-bench.txt"
MANY = "mkdir -p midcourse-bench; cd midcourse-bench; for i in $(seq 5000); do echo $i $RANDOM > $i.txt; done"


async def step_delays(session, model, calls, thinking=0.1):
    """Each reply is held just before its end while the model "thinks", as a real one would."""
    holds, delays, asked = [Hold() for _ in calls], [], len(model.requests)
    for each, hold in zip(calls, holds, strict=True):
        model.reply(each, hold)
    await session("start", text="Change the file.")
    for number, hold in enumerate(holds):
        await hold.wait()
        await rest(thinking)
        began = time.perf_counter()
        hold.release()
        delays.append((await model.request(asked + number + 2, 120)).at - began)
    await session.idle()
    assert all(session.step(each)["files"] for each in calls)
    return delays


def edits(count):
    return [write(NAME, "step 0\n"), *(edit(NAME, f"step {n}\n", f"step {n + 1}\n") for n in range(count))]


async def measure(label, **where):
    async with bench(**where) as setup, setup.server() as server:
        model, began = setup.model, time.perf_counter()
        session = await server.open()
        await session.run("Say hello.")
        show(f"{label}: open to the first request, from a cold start", [model.requests[0].at - began])
        try:
            show(f"{label}: edit step", (await step_delays(session, model, edits(RUNS)))[1:])
            commands = [bash(f"echo {number} >> {NAME}") for number in range(RUNS)]
            show(f"{label}: shell step, sandboxed", await step_delays(session, model, commands))
            await session("configure", permissions="auto")
            commands = [bash(f"echo {number} >> {NAME}") for number in range(RUNS)]
            show(f"{label}: shell step, unsandboxed", await step_delays(session, model, commands))
            show(f"{label}: undo of one step", [await timed(session("rollback")) for _ in range(RUNS)])
            show(f"{label}: a step that writes 5,000 files", await step_delays(session, model, [bash(MANY)]))
            show(f"{label}: undo of that step", [await timed(session("rollback"))])
            show(f"{label}: resident memory", [psutil.Process(server.process.pid).memory_info().rss / 2**20], "MiB")
        finally:
            (setup.workspace / NAME).unlink(missing_ok=True)
            shutil.rmtree(setup.workspace / "midcourse-bench", ignore_errors=True)


async def growth():
    async with bench() as setup, setup.session(contextWindow=1_000_000) as session:
        server = psutil.Process(session.server.process.pid)
        before = server.memory_info().rss
        delays = await step_delays(session, setup.model, edits(1000), thinking=0.02)
        for at in (30, 300, 1000):
            show(f"edit step number {at}", delays[at - RUNS : at])
        show("memory gained over 1,000 steps", [(server.memory_info().rss - before) / 2**20], "MiB")


async def main():
    await measure("100 files", files=100)
    await measure("50,000 files", files=50_000)
    if len(sys.argv) > 1:
        await measure("large repository", workspace=sys.argv[1])
    await growth()


if __name__ == "__main__":
    run(main())
