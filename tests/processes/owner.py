"""Stands in for a server: starts a command, names its processes once they are up, and waits to be killed."""

import sys
from pathlib import Path

import anyio

from tests.processes.harness import Awkward, open_harness


async def main(folder, *options):
    awkward = Awkward()
    async with open_harness(Path(folder), "sandboxed" in options) as harness:
        started = await harness.start(awkward.command)
        sleepers = await awkward.up()
        await harness.prepare()
        if "frozen" in options:
            started.freeze()
        print(*(process.pid for process in sleepers), flush=True)
        await anyio.sleep_forever()


if __name__ == "__main__":
    anyio.run(main, *sys.argv[1:])
