"""The points at which flows call other features."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bot.core.gateway import Gateway
from bot.core.places import Place
from bot.core.registry import Hook
from bot.link.repository import Propose, Proposed
from bot.router.call import Call


@dataclass(frozen=True, slots=True)
class Proposing:
    place: Place
    session: str
    person: str
    action: Propose
    """Its title and body are the task, which may be the words of a private chat."""


PROPOSE = Hook[Callable[[Gateway, str, Proposing], Awaitable[Proposed]]]()
"""Its one listener opens a pull request, once for each key. It may raise `Refusal` or `Failed`."""
TAKES_REVIEW = Hook[Callable[[Call, str, str | None], bool]]()
"""`/review` has this text, and perhaps names a reviewer. True means that a listener reviews it."""
