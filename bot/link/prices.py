"""What tokens cost, for agents that do not say: by bot.yaml's prices, else by genai-prices."""

import re
from collections.abc import Iterable, Mapping

from bot.link.messages import Price, Result, Usage

_MILLION = 10**6
_SAMPLE = 1000
"""Tokens of a request that is too small for the higher rates of a long context."""


def is_known(model: str, given: Mapping[str, Price]) -> bool:
    """Whether a model has a price. The first call blocks."""
    return price_of(model, given) is not None


def is_exact_name(model: str) -> bool:
    """Whether the list of prices has a model under this very name, or with a date. Blocks."""
    import genai_prices

    name = re.sub(r"[-@]\d{4}-?\d\d-?\d\d$", "", model)
    try:  # It also finds a model by a name that only begins like the right one.
        return genai_prices.calc_price(genai_prices.Usage(), model).model.id in (model, name)
    except LookupError:
        return False


def estimate(result: Result, given: Mapping[str, Price]) -> float | None:
    """The cost in dollars of the models that have a price. Tokens with no detail are input."""
    undetailed = result.tokens - sum(usage.tokens for usage in result.usage)
    usages = *result.usage, Usage(result.model, input=undetailed)
    priced = [(usage, price_of(usage.model, given)) for usage in usages if usage.tokens > 0]
    costs = [_cost(usage, price) for usage, price in priced if price]
    return sum(costs) if costs else None


def cost_of(usages: Iterable[Usage], usual_model: str, given: Mapping[str, Price]) -> float | None:
    """The cost in dollars, where a model that has no price costs what the usual one does."""
    priced = ((it, price_of(it.model, given) or price_of(usual_model, given)) for it in usages)
    costs = [_cost(usage, price) for usage, price in priced if price]
    return sum(costs) if costs else None


def price_of(model: str, given: Mapping[str, Price]) -> Price | None:
    """A model's price, found with or without the provider that an agent puts before its name."""
    names = [name for name in (model, model.rpartition("/")[2]) if name]
    own = next((given[name] for name in names if name in given), None)
    return own or next(filter(None, map(_listed, names)), None)


def _cost(usage: Usage, price: Price) -> float:
    fresh = usage.input * price.input + usage.output * price.output
    cached = usage.cache_read * price.cache_read + usage.cache_write * price.cache_write
    return max(fresh + cached, 0) / _MILLION


def _listed(model: str) -> Price | None:
    import genai_prices  # It is large, and an agent that reports its cost never needs it.

    def rate(*kinds: str) -> float:
        usage = genai_prices.Usage(**{f"{kind}_tokens": _SAMPLE for kind in kinds})
        return float(genai_prices.calc_price(usage, model).total_price * _MILLION / _SAMPLE)

    try:  # There, cached tokens are a part of the input.
        cached = rate("input", "cache_read"), rate("input", "cache_write")
        return Price(rate("input"), rate("output"), *cached)
    except LookupError:
        return None
