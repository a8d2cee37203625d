"""The commands of the command line, from process start, in a session of usual length and in one ten times as long.

Run: python -m bench.commands. `serve` and `acp` get an input that is closed at once, so theirs is the time to start
and end. `eval` and `tune` are timed where they need no model. `attach` stays for as long as the run, so is left out.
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
ON_THEIR_OWN = ("run Hello.", "demo", "serve", "acp", "eval --list", "tune --show")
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
        assert ended.returncode == (line == "serve"), ended  # LSP asks for 1 where no shutdown came first.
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
        for line in ON_THEIR_OWN:
            delays[line] = [await command_delay(setup, line) for _ in range(ROUNDS)]
    assert {line.split()[0] for line in delays} | {"attach"} >= set(COMMANDS)
    for line, times in delays.items():
        show(f"{steps:,} steps: midcourse {line.format(round='')}", times)


async def main():
    await measure(100)
    await measure(1000)


if __name__ == "__main__":
    run(main())
