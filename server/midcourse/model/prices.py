"""List prices of Anthropic's API. A model that is not listed has no price: it never borrows a relative's."""

from dataclasses import dataclass

from midcourse.core.content import TokenUsage
from midcourse.model.traits import claude_version

# For the five-minute cache, the only one that is used.
_CACHE_WRITE_FACTOR = 1.25
_HAIKU_5_5_SHORT_PROMPT = 100_000


@dataclass(frozen=True, slots=True)
class _Price:
    """US dollars for a million tokens."""

    input: float
    output: float
    cache_read: float


_PRICES = {
    **{(line, (5, 2)): _Price(8, 40, 0.2) for line in ("fable", "mythos")},
    **{(line, (5, 1)): _Price(10, 50, 0.25) for line in ("fable", "mythos")},
    **{(line, (5, 0)): _Price(10, 50, 1) for line in ("fable", "mythos")},
    **{("opus", version): _Price(4, 20, 0.2) for version in ((5, 5), (5, 6))},
    **{("opus", version): _Price(5, 25, 0.5) for version in ((4, 5), (4, 6), (4, 7), (4, 8), (5, 0))},
    **{("sonnet", version): _Price(2, 10, 0.1) for version in ((5, 5), (5, 6))},
    ("sonnet", (5, 0)): _Price(2, 10, 0.2),
    **{("sonnet", version): _Price(3, 15, 0.3) for version in ((4, 5), (4, 6))},
    ("haiku", (5, 5)): _Price(0.1, 0.5, 0.01),
    ("haiku", (4, 5)): _Price(1, 5, 0.1),
}
_HAIKU_5_5_LONG = _Price(0.5, 2.5, 0.05)


def cost(model: str, usage: TokenUsage) -> float | None:
    """In US dollars, for one request: a price may depend on the length of the prompt."""
    claude = claude_version(model)
    if claude is None or (price := _PRICES.get(claude)) is None:
        return None
    if claude == ("haiku", (5, 5)) and usage.total - usage.output > _HAIKU_5_5_SHORT_PROMPT:
        price = _HAIKU_5_5_LONG
    fresh = usage.input + usage.cache_write * _CACHE_WRITE_FACTOR
    return (fresh * price.input + usage.cache_read * price.cache_read + usage.output * price.output) / 1_000_000


def limit_problem(model: str, max_cost: float | None) -> str | None:
    """Why a spending limit could not be kept, with the next step."""
    if not max_cost or cost(model, TokenUsage()) is not None:
        return None
    return (
        f"No price is known for {model!r:.100}, so the spending limit of ${max_cost:g} cannot be kept. "
        "Remove maxCost and use maxSteps instead, or choose a model with a known price."
    )
