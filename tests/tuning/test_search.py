"""The search's statistics, on simulated outcomes: hundreds of searches take less time than one real trial."""

import itertools
import random
from dataclasses import fields
from functools import cache

import pytest

from midcourse.core.policy import Policy
from midcourse.session.policy_store import changes_of, policy_from
from midcourse.tuning.candidates import CHOICES, neighbours, wordings_in
from midcourse.tuning.search import ALPHA, Round, Search
from midcourse.tuning.significance import chance_of_difference, chance_of_gain, wilson_interval

SEARCHED, HELD_OUT = [f"s{n}" for n in range(18)], [f"h{n}" for n in range(9)]
CANDIDATES = neighbours(Policy(), [], CHOICES)
GOOD = Policy(cut_stream=False)


async def play(seed, chance, repeats=1):
    """Returns the round, what was measured, and the most trials that it had announced."""
    dice, measured, expected = random.Random(seed), set(), []

    @cache
    def score(policy, name):
        measured.add((policy, name))
        return sum(dice.random() < chance(policy, name) for _ in range(repeats))

    async def measure(policy, names):
        return [score(policy, name) for name in names]

    async def propose(policy):
        return list(CANDIDATES)

    round_ = Round(Policy())
    await Search(measure, propose, SEARCHED, HELD_OUT, repeats, expected.append).play(round_)
    return round_, measured, sum(expected)


@pytest.mark.parametrize("repeats", [1, 3])
async def test_noise_often_wins_the_race_but_is_seldom_confirmed(repeats):
    verdicts = [(await play(seed, lambda policy, name: 0.5, repeats))[0].verdict for seed in range(200)]
    assert verdicts.count("not confirmed") >= 10
    assert verdicts.count("confirmed") <= 200 * ALPHA / 2


async def test_large_gain_is_usually_found_among_all_candidates():
    rounds = [(await play(seed, lambda policy, name: 0.9 if policy == GOOD else 0.3, 3))[0] for seed in range(50)]
    assert sum(each.verdict == "confirmed" and each.winner == GOOD for each in rounds) >= 40


async def test_gain_on_the_searched_tasks_alone_is_not_confirmed():
    round_, measured, expected = await play(0, lambda policy, name: policy == GOOD and name in SEARCHED)
    assert (round_.winner, round_.verdict) == (GOOD, "not confirmed")
    assert {policy for policy, name in measured if name in HELD_OUT} == {Policy(), GOOD}
    assert len(measured) <= expected < len(CANDIDATES) * len(SEARCHED) / 2


async def test_no_candidate_is_tried_where_the_policy_seldom_fails():
    round_, measured, _ = await play(0, lambda policy, name: name not in SEARCHED[:4])
    assert (round_.verdict, len(measured)) == ("too few failures", len(SEARCHED))


@pytest.mark.parametrize("differences", [[], [0], [1] * 5, [1, 1, -1, 0], [3, -1, 2, 2, -3, 1]])
def test_p_value_is_the_share_of_sign_changes_that_do_as_well(differences):
    signs = list(itertools.product([1, -1], repeat=len(differences)))
    as_well = [each for each in signs if sum(map(int.__mul__, each, differences)) >= sum(differences)]
    assert chance_of_gain(differences) == len(as_well) / len(signs)


def test_known_values():
    assert chance_of_difference([1] * 9 + [-1]) == 22 / 1024
    assert wilson_interval(0.5, 10) == pytest.approx((0.2366, 0.7634), abs=1e-4)


def test_every_field_of_the_policy_is_tried_one_at_a_time_with_valid_values():
    assert set(CHOICES) == {each.name for each in fields(Policy)}
    for candidate in CANDIDATES:
        assert len(changes_of(candidate)) == 1 and policy_from(changes_of(candidate)) == candidate


def test_unusable_wordings_are_dropped():
    proposed = [
        "Just go on.",
        "acknowledge " * 99,
        "acknowledge </harness> x",
        "acknowledge \x1b",
        "Call\nacknowledge.",
    ]
    assert wordings_in("".join(f"<notice>{each}</notice>" for each in proposed)) == ["Call acknowledge."]
