"""SIGKILL at random moments of a busy run. Run: python -m bench.crashes [KILLS] [SEED]"""

import random
import sys

from bench.harness import bench, run
from tests.support.crashes import Tally, crash_repeatedly

KILLS_A_SESSION = 10


async def main(kills=500, seed=0):
    tally, chance = Tally(), random.Random(seed)
    while tally.kills < kills:
        async with bench(files=20) as setup:
            await crash_repeatedly(
                lambda: setup.server(supervisor="off", contextWindow=10_000_000),
                setup.model,
                chance,
                KILLS_A_SESSION,
                tally,
            )
        print(tally, flush=True)
    sys.exit(bool(tally.lost or tally.doubled or tally.repeated or tally.invalid))


if __name__ == "__main__":
    run(main(*map(int, sys.argv[1:])))
