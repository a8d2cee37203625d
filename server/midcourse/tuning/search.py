"""One round of the search: race the candidates, then test the winner on what the race never saw.

The race is successive halving. It picks the luckiest of many, so its own p-value flatters the winner and only screens.
The guarantee comes from the held-out test, which is made once, on one candidate.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from midcourse.core.policy import Policy
from midcourse.tuning.significance import chance_of_gain

ALPHA = 0.05
FEWEST_WINS = 5
"""With fewer, not even a clean sweep is significant: 1/2^4 > ALPHA."""
FIRST_HEAT = 2

Measure = Callable[[Policy, Sequence[str]], Awaitable[list[int]]]
"""For each of these tasks or cases, how many of its repeats succeed under the policy."""
Verdict = Literal["unfinished", "too few failures", "no candidates", "within noise", "not confirmed", "confirmed"]


@dataclass(frozen=True)
class Comparison:
    """A candidate against the current policy. `better` and `worse` count tasks and cases, the others successes."""

    sample: int
    current: int
    candidate: int
    better: int
    worse: int
    p: float

    @property
    def gain(self) -> int:
        return self.candidate - self.current


@dataclass
class Round:
    """Filled in as it goes, so that a round that runs out of budget still has a report."""

    policy: Policy
    verdict: Verdict = "unfinished"
    baseline: dict[str, int] = field(default_factory=dict)
    raced: dict[Policy, Comparison] = field(default_factory=dict)
    winner: Policy | None = None
    held_out: Comparison | None = None


@dataclass(frozen=True)
class Search:
    measure: Measure
    propose: Callable[[Policy], Awaitable[list[Policy]]]
    searched: Sequence[str]
    held_out: Sequence[str]
    repeats: int = 1
    expect: Callable[[int], None] = lambda trials: None
    """Told how many more trials the round can take at most."""

    async def play(self, round_: Round) -> None:
        round_.verdict = await self._verdict(round_)

    async def _verdict(self, round_: Round) -> Verdict:
        self.expect(len(self.searched) * self.repeats)
        round_.baseline = dict(zip(self.searched, await self.measure(round_.policy, self.searched), strict=True))
        if sum(score < self.repeats for score in round_.baseline.values()) < FEWEST_WINS:
            return "too few failures"
        if not (candidates := await self.propose(round_.policy)):
            return "no candidates"
        self.expect(self._most_trials(len(candidates)))
        round_.winner = await self._race(round_, candidates)
        if round_.winner is None or round_.raced[round_.winner].p > ALPHA:
            return "within noise"
        current = await self.measure(round_.policy, self.held_out)
        round_.held_out = compare(current, await self.measure(round_.winner, self.held_out))
        return "confirmed" if round_.held_out.p <= ALPHA else "not confirmed"

    async def _race(self, round_: Round, field_: list[Policy]) -> Policy | None:
        # Failures first: only there can a candidate gain, and most drop out before they are tried on the rest.
        order = sorted(self.searched, key=round_.baseline.__getitem__)
        for size, places in self._heats(len(field_)):
            heat, field_ = order[:size], field_[:places]
            for candidate in field_:
                scores = await self.measure(candidate, heat)
                round_.raced[candidate] = compare([round_.baseline[each] for each in heat], scores)
            field_.sort(key=lambda each: -round_.raced[each].gain)
            if size >= FEWEST_WINS:
                field_ = [each for each in field_ if round_.raced[each].gain > 0]
        return field_[0] if field_ else None

    def _heats(self, candidates: int) -> list[tuple[int, int]]:
        """For each heat, how many tasks it covers and how many candidates run in it."""
        heats, size = [], FIRST_HEAT
        while size < len(self.searched):
            heats.append((size, candidates))
            size, candidates = size * 2, (candidates + 1) // 2
        return [*heats, (len(self.searched), candidates)]

    def _most_trials(self, candidates: int) -> int:
        trials, done = 2 * len(self.held_out), 0
        for size, places in self._heats(candidates):
            trials, done = trials + (size - done) * places, size
        return trials * self.repeats


def compare(current: Sequence[int], candidate: Sequence[int]) -> Comparison:
    gains = [new - old for old, new in zip(current, candidate, strict=True)]
    better, worse = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
    return Comparison(len(gains), sum(current), sum(candidate), better, worse, chance_of_gain(gains))
