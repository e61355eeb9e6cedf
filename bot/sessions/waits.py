"""The reasons for which a turn stays in the queue."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Wait:
    """What a queued turn waits for."""

    reason: Literal[
        "in_line",
        "no_slot",
        "no_workspace",
        "checkout_busy",
        "checkout_taken",
        "command_first",
        "handing_over",
        "low_memory",
        "usage_limit",
        "host_silent",
        "host_draining",
        "stopping",
    ]
    place: int = 0
    behind: int | None = None
    """The number of the turn that has its folder."""
