"""`python -m tests.tuning.power`: how often a simulated search promotes, by the size of one candidate's true gain."""

import anyio

from tests.tuning.test_search import GOOD, play

SEARCHES = 500


async def main():
    for usual, best in ((0.5, 0.5), (0.5, 0.7), (0.3, 0.9)):
        for repeats in (1, 3):

            def chance(policy, name, usual=usual, best=best):
                return best if policy == GOOD else usual

            played = [await play(seed, chance, repeats) for seed in range(SEARCHES)]
            promoted = sum(round_.verdict == "confirmed" for round_, _, _ in played)
            most = max(trials for _, _, trials in played)
            print(f"{usual:.0%} to {best:.0%}, {repeats} repeats: {promoted} of {SEARCHES}, in at most {most} trials")


if __name__ == "__main__":
    anyio.run(main)
