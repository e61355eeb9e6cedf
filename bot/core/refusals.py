"""How a request is turned down."""

from typing import Any


class Refusal(Exception):
    """What was asked is not done. The asker is told why, from the catalogue's `refusal` entries."""

    def __init__(self, reason: str, /, **values: Any) -> None:
        super().__init__(reason)
        self.reason = reason
        self.values = values


class Decided(Refusal):
    """A press came after its matter was settled. The reply mentions `who` settled it."""

    def __init__(self, reason: str, /, *, who: str, **values: Any) -> None:
        super().__init__(reason, who=who, **values)
