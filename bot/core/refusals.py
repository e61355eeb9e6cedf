"""How a request is turned down."""

from typing import Any


class Refusal(Exception):
    """A request is refused. The asker is told why, from the catalogue's `refusal` entries."""

    def __init__(self, reason: str, /, **values: Any) -> None:
        super().__init__(reason)
        self.reason = reason
        self.values = values


class Decided(Refusal):
    """A button was pressed after its matter was decided. The reply mentions `who` decided it."""

    def __init__(self, reason: str, /, *, who: str, **values: Any) -> None:
        super().__init__(reason, who=who, **values)
