import genai_prices
import pytest

from bot.link import prices
from bot.link.messages import Price, Result, Usage


def test_an_estimate_is_the_list_price_of_each_kind_of_token():
    usage = Usage("anthropic/claude-sonnet-4-5", 1000, 200, cache_read=5000, cache_write=300)
    listed = genai_prices.Usage(
        input_tokens=6300, output_tokens=200, cache_read_tokens=5000, cache_write_tokens=300
    )
    expected = float(genai_prices.calc_price(listed, "claude-sonnet-4-5").total_price)
    assert prices.estimate(Result(tokens=6500, usage=(usage,)), {}) == pytest.approx(expected)


def test_a_given_price_comes_first_and_an_unknown_model_has_none():
    result = Result(model="gpt-5", tokens=3_000_000, usage=(Usage("gpt-5", output=1_000_000),))
    assert prices.estimate(result, {"gpt-5": Price(1, 10, 0, 0)}) == 12
    assert prices.estimate(Result(model="home-made", tokens=5), {}) is None
    assert not prices.is_known("", {})
