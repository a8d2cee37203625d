"""Random operations with injected trouble. Run: python -m bench.soak [OPERATIONS] [SEED]"""

import random
import sys

from bench.harness import bench, run
from tests.support.soak import Soak


async def main(operations=2000, seed=0):
    async with bench(files=20) as setup:
        soak = Soak(lambda: setup.server(contextWindow=30_000), setup.model, random.Random(seed))
        problems = await soak.run(operations)
        print(dict(soak.done))
        print(f"{len(soak.owed)} messages, {len(setup.model.requests)} requests, {soak.descriptors} descriptors left")
    print(*problems, f"{len(problems)} problems", sep="\n")
    sys.exit(bool(problems))


if __name__ == "__main__":
    run(main(*map(int, sys.argv[1:])))
