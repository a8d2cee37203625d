"""Telling a difference from noise, with methods that hold for small samples."""

import math
from collections import Counter
from collections.abc import Iterable
from statistics import NormalDist


def chance_of_gain(differences: Iterable[int]) -> float:
    """The exact one-sided p-value of a paired permutation test.

    Each difference belongs to one task, summed over its repeats, so repeats never pass for more tasks. If the two sides
    were alike, each difference would be as likely to have the other sign. With one repeat this is McNemar's exact test.
    """
    unequal = [difference for difference in differences if difference]
    ways = Counter({0: 1})
    for difference in unequal:
        ways = Counter({total + difference: count for total, count in ways.items()}) + Counter(
            {total - difference: count for total, count in ways.items()}
        )
    return sum(count for total, count in ways.items() if total >= sum(unequal)) / (1 << len(unequal))


def chance_of_difference(differences: Iterable[int]) -> float:
    """The two-sided p-value."""
    listed = list(differences)
    return min(1.0, 2 * min(chance_of_gain(listed), chance_of_gain(-each for each in listed)))


def wilson_interval(share: float, sample: int) -> tuple[float, float]:
    """The 95% interval of a share."""
    z = NormalDist().inv_cdf(0.975)
    centre, scale = share + z * z / (2 * sample), 1 + z * z / sample
    spread = z * math.sqrt(share * (1 - share) / sample + (z / (2 * sample)) ** 2)
    return max(0.0, (centre - spread) / scale), min(1.0, (centre + spread) / scale)
