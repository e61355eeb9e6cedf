"""The points at which flows call other features."""

from collections.abc import Callable

from bot.core.registry import Hook
from bot.router.call import Call

TAKES_REVIEW = Hook[Callable[[Call, str, str | None], bool]]()
"""`/review` has this text, and perhaps names a reviewer. True means that a listener reviews it."""
