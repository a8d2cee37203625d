"""The commands of the command line, from process start, in a session of usual length and in one ten times as long.

Run: python -m bench.commands. Those that serve, or work with a model for as long as it takes, are left out.
"""

import asyncio
import subprocess
import time
from collections import defaultdict

from bench.harness import bench, rest, run, show, take_steps
from midcourse.cli.group import COMMANDS
from midcourse.model.scripted.script import Hold
from tests.support.product import MIDCOURSE
from tests.support.replies import start_and_hold

ROUNDS = 5
LEFT_OUT = {"attach", "demo", "serve", "acp", "eval", "tune"}
DURING_A_RUN = ("--help", "status", "steer Hm.", "queue Next.", "pause", "resume", "interrupt")
AFTERWARDS = (
    "timeline", "diff", "ledger", "undo --yes", "redo --yes", "stash s2", "worktree s2 ../tree{round}",
    "audit", "audit --verify", "sessions", "stats", "completion bash", "trust --yes", "doctor",
)  # fmt: skip


async def command_delay(setup, line):
    def go():
        began = time.perf_counter()
        ended = subprocess.run(
            [MIDCOURSE, *line.split()], cwd=setup.workspace, env=setup.environment, capture_output=True, input=b""
        )
        assert ended.returncode == 0, ended
        return time.perf_counter() - began

    await rest()
    return await asyncio.to_thread(go)


async def measure(steps):
    delays = defaultdict(list)
    async with bench() as setup:
        async with setup.session(contextWindow=10_000_000) as session:
            await take_steps(session, setup.model, steps)
            setup.model.respond, finish = lambda request: [Hold()], setup.model.respond
            for number in range(ROUNDS):
                await start_and_hold(session, setup.model)
                for line in DURING_A_RUN:
                    delays[line].append(await command_delay(setup, line))
                setup.model.respond = finish
                for line in AFTERWARDS:
                    delays[line].append(await command_delay(setup, line.format(round=number)))
                setup.model.respond = lambda request: [Hold()]
        setup.model.respond = finish
        delays["timeline, with no server running"] = [await command_delay(setup, "timeline") for _ in range(ROUNDS)]
        delays["run Hello."] = [await command_delay(setup, "run Hello.") for _ in range(ROUNDS)]
    assert {line.split()[0] for line in delays} | LEFT_OUT >= set(COMMANDS)
    for line, times in delays.items():
        show(f"{steps:,} steps: midcourse {line.format(round='')}", times)


async def main():
    await measure(100)
    await measure(1000)


if __name__ == "__main__":
    run(main())
