"""Stands in for a server: starts a command, says so once its five children are up, and waits to be killed."""

import sys
from pathlib import Path

import anyio

from tests.processes.harness import open_harness


async def main(folder, command, *options):
    async with open_harness(Path(folder), "sandboxed" in options) as harness:
        started = await harness.start(command)
        await harness.sees("up", times=5)
        harness.shell.prepare(harness.root, harness.policy)
        if "frozen" in options:
            started.freeze()
        print("ready", flush=True)
        await anyio.sleep_forever()


if __name__ == "__main__":
    anyio.run(main, sys.argv[1], sys.stdin.read(), *sys.argv[2:])
