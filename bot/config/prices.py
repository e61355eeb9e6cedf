"""The `prices` section."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from bot.config.fields import Section
from bot.link import messages as link


def _without_sign(amount: Any) -> Any:
    return amount.strip().removeprefix("$") if isinstance(amount, str) else amount


Dollars = Annotated[float, BeforeValidator(_without_sign), Field(ge=0, allow_inf_nan=False)]


class Price(Section):
    """Of a million tokens. Cached ones cost as much as other input, unless this says otherwise."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None

    @property
    def spec(self) -> link.Price:
        given = self.cache_read, self.cache_write
        cached = (self.input if price is None else price for price in given)
        return link.Price(self.input, self.output, *cached)
