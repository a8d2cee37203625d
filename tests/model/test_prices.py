import pytest

from midcourse.core.content import TokenUsage
from midcourse.model.prices import cost, limit_problem
from midcourse.session.settings import Settings

USAGE = TokenUsage(input=1_000, output=2_000, cache_read=100_000, cache_write=4_000)


@pytest.mark.parametrize("name", ["claude-opus-4-5", "claude-opus-4-5-20251101", "anthropic.claude-opus-4-6-v1"])
def test_each_kind_of_token_has_its_own_price(name):
    assert cost(name, USAGE) == pytest.approx(0.005 + 0.05 + 0.05 + 0.025)


def test_a_long_prompt_costs_more_on_haiku_5_5():
    assert cost("claude-haiku-5-5", TokenUsage(input=100_000)) == pytest.approx(0.01)
    assert cost("claude-haiku-5-5", TokenUsage(input=100_000, cache_read=100_000)) == pytest.approx(0.055)


@pytest.mark.parametrize("name", ["claude-opus-5-9", "claude-opus-4-20250514", "qwen3", ""])
def test_an_unlisted_model_has_no_price(name):
    assert cost(name, USAGE) is None


def test_a_spending_limit_needs_a_price_which_the_default_model_has():
    assert limit_problem(Settings().model, 5) is limit_problem("qwen3", None) is None
    assert "maxSteps" in limit_problem("qwen3", 5)
